"""Does training in bfloat16 change the scores? Run it with several seeds, on a corpus whose score is not reported."""

from dataclasses import replace

from ser_repro.cli import run_script
from ser_repro.methods import MhaCrnn, MscrnnA
from ser_repro.runs import Arm, Experiment, Figure

METHODS = [
    MscrnnA(epochs=4, learning_rate=1e-4, units=256),
    MhaCrnn(epochs=2, learning_rate=5e-3, batch_size=16, epoch_choice="last", augment="none", weights="none"),
]

EXPERIMENT = Experiment(
    name="precision",
    title="bfloat16 against float32",
    arms=[
        Arm(f"{method.name}-{precision}", replace(method, precision=precision))
        for method in METHODS
        for precision in ("bfloat16", "float32")
    ],
    figures=[Figure("loss", "curves", "Training loss", measure="training loss")],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
