"""Beyond the papers: how many points do random folds, and choosing the epoch on test clips, add to a score?"""

from ser_repro.cli import run_script
from ser_repro.methods import Msfcn, Svm, Whisper
from ser_repro.runs import Arm, Experiment, Figure

METHODS = [Svm(), Msfcn(), Whisper()]

EXPERIMENT = Experiment(
    name="beyond_protocols",
    title="Beyond the papers: what each shortcut adds",
    arms=[*METHODS, *(Arm(f"{method.name}-random", method, split="cv5") for method in METHODS)],
    figures=[
        Figure("shortcuts", "shortcuts", "Points of UA that each shortcut adds"),
        Figure("protocols", "means", "The same methods on unseen speakers and on random folds"),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
