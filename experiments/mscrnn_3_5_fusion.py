"""Tao et al. 2022, section 3.5: four ways to join a CNN and an LSTM, on one random 80/20 split.

One split gives no interval. With `--split cv5` or `--split speaker`, the rankings get a verdict.
"""

from ser_repro.cli import run_script
from ser_repro.methods import Mscrnn, MscrnnA, MscrnnSA, Pcrn
from ser_repro.runs import Better, Converges, Experiment, Figure

# The paper reads "about 80" and "about 170" epochs off its curves. The claims draw the line at 100.
EXPERIMENT = Experiment(
    name="mscrnn_3_5_fusion",
    title="MSCRNN-A, section 3.5: how the streams are fused",
    paper="mscrnn",
    split="holdout",
    arms=[Pcrn(), Mscrnn(), MscrnnSA(), MscrnnA()],
    figures=[
        Figure("fig4", "curves", "Figure 4: training curves", measure="training WA"),
        Figure("fig5", "curves", "Figure 5: test curves", measure="test WA"),
        Figure("fig6", "boxes", "Figure 6: test WA over the second half of the epochs", measure="test WA"),
        Figure("streams", "stream weights", "Not in the paper: each stream's weight", ["mscrnn-sa", "mscrnn-a"]),
    ],
    claims=[
        Better("MSCRNN-A is the best", "mscrnn-a", than=["pcrn", "mscrnn", "mscrnn-sa"], metric="WA"),
        Better("MSCRNN beats PCRN and MSCRNN-SA", "mscrnn", than=["pcrn", "mscrnn-sa"], metric="WA"),
        Converges("PCRN, MSCRNN and MSCRNN-A converge within 100 epochs", ["pcrn", "mscrnn", "mscrnn-a"], epoch=100),
        Converges("MSCRNN-SA does not converge within 100 epochs", ["mscrnn-sa"], epoch=100, converged=False),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
