"""Tao et al. 2022 leave three things open. Does another reading beat the default one?

This is for RAVDESS, which the paper does not use. The schedules are short, and the Bi-LSTM narrow, so that it takes
under an hour on a CPU; `--epochs 200 --set learning_rate=1e-5 --set units=2048` gives the paper's.
"""

from dataclasses import replace

from ser_repro.cli import run_script
from ser_repro.methods import MscrnnA, Msfcn
from ser_repro.runs import Arm, Better, Experiment, Figure

CNN, BOTH = Msfcn(epochs=8, learning_rate=1e-4), MscrnnA(epochs=4, learning_rate=1e-4, units=256)
SCALINGS = [Arm(name, replace(CNN, scaling=name)) for name in ("band", "clip", "min-max")]
FUSIONS = [
    Arm("mean", replace(BOTH, pooling="mean")),
    *(Arm(name, replace(BOTH, attention=name)) for name in ("scalar", "features", "qkv")),
]

EXPERIMENT = Experiment(
    name="mscrnn_readings",
    title="MSCRNN-A: the open readings",
    arms=[Arm("plane", CNN), *SCALINGS, Arm("last-streams", BOTH), *FUSIONS],
    figures=[
        Figure("scaling", "means", "Input scaling", ["plane", *(arm.name for arm in SCALINGS)], sweep=True),
        Figure(
            "fusion", "means", "Pooling and attention", ["last-streams", *(arm.name for arm in FUSIONS)], sweep=True
        ),
    ],
    claims=[
        *(Better(f"{arm.name} beats the default", arm.name, than=["plane"]) for arm in SCALINGS),
        *(Better(f"{arm.name} beats the default", arm.name, than=["last-streams"]) for arm in FUSIONS),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
