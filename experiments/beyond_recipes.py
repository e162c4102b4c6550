"""Beyond the papers: which changes improve each paper's model? Choose on RAVDESS, and run only the winner elsewhere.

The schedules are short enough for a CPU. The arms of one model take about the same number of steps.
"""

from dataclasses import replace

from ser_repro.cli import run_script
from ser_repro.methods import MhaCrnnFusion, MscrnnA
from ser_repro.runs import Arm, Better, Experiment, Figure

MSCRNN = MscrnnA(epochs=4, learning_rate=1e-4, units=256)
MHA = MhaCrnnFusion(epochs=2, epoch_choice="last", augment="none", keep=1582)
OVER_TIME = replace(MSCRNN, branch_pooling="time")
FUNCTIONALS = replace(OVER_TIME, functionals="ComParE")
CHANGES = [
    Arm("time-pooling", OVER_TIME),
    Arm("time-functionals", FUNCTIONALS),
    Arm("time-crops-functionals", replace(FUNCTIONALS, fixed_time_scale=True, epochs=2)),
    Arm("mix-wav", replace(MSCRNN, augment="mix-wav", epochs=2)),
    Arm("mscrnn-a-whisper", replace(MSCRNN, whisper="small", level="normalised")),
]

EXPERIMENT = Experiment(
    name="beyond_recipes",
    title="Beyond the papers: better recipes for their models",
    arms=[
        Arm("mscrnn-a-short", MSCRNN),
        *CHANGES,
        Arm("mha-crnn-short", MHA),
        Arm("mha-crnn-whisper", replace(MHA, whisper="small", level="normalised")),
    ],
    figures=[
        Figure(
            "mscrnn", "means", "Changes to MSCRNN-A", ["mscrnn-a-short", *(arm.name for arm in CHANGES)], sweep=True
        ),
        Figure("mixwav", "means", "Changes to MHA-CRNN", ["mha-crnn-short", "mha-crnn-whisper"], sweep=True),
    ],
    claims=[
        *(Better(f"{arm.name} helps", arm.name, than=["mscrnn-a-short"]) for arm in CHANGES),
        Better("mha-crnn-whisper helps", "mha-crnn-whisper", than=["mha-crnn-short"]),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
