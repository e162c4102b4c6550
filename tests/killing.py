"""Kill a run at random moments until it finishes. `python -m tests.killing DIR 20` is the long version."""

import random
import sys
import time
from pathlib import Path

from tests.helpers import start

SCRIPT = """
from ser_repro.cli import run_script
from ser_repro.methods import Svm
from ser_repro.runs import Experiment, Figure
from tests.helpers import Tiny

figures = [Figure(kind, kind, kind) for kind in ("means", "folds", "confusion")]
run_script(Experiment(name="kill", title="Kill", arms=[Svm(), Tiny(epochs=12)], split="speaker", figures=figures))
"""
# What shows that a phase has begun, and for how many seconds after that a kill may come.
PHASES = {
    "extraction": ("cache/features/*/*.npy", 0.2),
    "training": ("cache/unfinished/*/training.safetensors", 0.3),
    "reporting": ("out/scores.csv", 0.5),
}


def started(folder):
    arguments = ["--data", "demo", "--out", folder / "out", "--checkpoint-seconds", "0.02"]
    return start("-c", SCRIPT, *arguments, SER_REPRO_CACHE=str(folder / "cache"))


def outputs(folder):
    """The files of a run that is left to finish."""
    process = started(folder)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    return [(folder / "out" / name).read_bytes() for name in ("predictions.csv", "scores.csv", "means.png")]


def interrupt(folder, phase, chance, signal=9):
    """Signal a run soon after it first writes in this phase. Returns its exit status and what it said."""
    pattern, seconds = PHASES[phase]
    began, process = time.time(), started(folder)

    def written():
        try:
            return any(p.stat().st_mtime > began for p in folder.glob(pattern) if not p.name.startswith("."))
        except FileNotFoundError:  # a job has just finished
            return False

    while process.poll() is None and not written():
        time.sleep(0.005)
    time.sleep(chance.uniform(0, seconds))
    process.send_signal(signal)
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


if __name__ == "__main__":
    root, kills, chance = Path(sys.argv[1]), int(sys.argv[2]), random.Random(1)
    phases = ["extraction"] * (kills // 4) + ["training"] * (kills // 2)
    phases += ["reporting"] * (kills - len(phases))
    statuses = [(phase, interrupt(root / "killed", phase, chance)[0]) for phase in phases]
    print(statuses)
    assert outputs(root / "killed") == outputs(root / "whole")
    print(f"Killed {sum(status == -9 for _, status in statuses)} times; the results are those of an unbroken run.")
