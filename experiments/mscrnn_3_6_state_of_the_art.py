"""Tao et al. 2022, section 3.6: MSCRNN-A against a baseline and the rivals that the paper quotes."""

from ser_repro.cli import run_script
from ser_repro.methods import Acrnn, DcnnDtpm, MscrnnA, Pcrn, Svm
from ser_repro.runs import Arm, Better, Experiment, Figure

# Chen et al. also publish this size, which needs no pretrained weights and fits a CPU.
ONE_CONVOLUTION = Arm("acrnn-1", Acrnn(conv_layers=1), title="3D ACRNN, 1 layer", in_paper=True)

EXPERIMENT = Experiment(
    name="mscrnn_3_6_state_of_the_art",
    title="MSCRNN-A, section 3.6: against the state of the art",
    paper="mscrnn",
    split="speaker",
    arms=[Svm(), DcnnDtpm(), Pcrn(), Acrnn(), ONE_CONVOLUTION, MscrnnA()],
    figures=[
        Figure("table3", "scores", "Table 3: MSCRNN-A and its rivals", paper_table="Table 3"),
        Figure("ladder", "ladder", "From our scores to the published ones"),
        Figure("fig7", "confusion", "Figure 7: confusion of MSCRNN-A, in percent of each true label", ["mscrnn-a"]),
    ],
    claims=[
        Better("MSCRNN-A beats the ComParE baseline", "mscrnn-a", than=["svm"]),
        Better("MSCRNN-A beats PCRN and 3D ACRNN", "mscrnn-a", than=["pcrn", "acrnn"]),
        Better("MSCRNN-A beats DCNN-DTPM", "mscrnn-a", than=["dcnn-dtpm"]),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
