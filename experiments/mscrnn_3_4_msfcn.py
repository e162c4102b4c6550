"""Tao et al. 2022, section 3.4: do MSFCN's three branches beat plain AlexNet?"""

from ser_repro.cli import run_script
from ser_repro.methods import AlexNet, Msfcn
from ser_repro.runs import Better, Experiment, Figure

EXPERIMENT = Experiment(
    name="mscrnn_3_4_msfcn",
    title="MSCRNN-A, section 3.4: MSFCN against AlexNet",
    paper="mscrnn",
    split="speaker",
    arms=[AlexNet(), Msfcn()],
    figures=[
        Figure("table2", "scores", "Table 2: MSFCN and AlexNet", paper_table="Table 2"),
        Figure("ladder", "ladder", "From our scores to the published ones"),
    ],
    claims=[
        Better("MSFCN beats AlexNet in UA", "msfcn", than=["alexnet"]),
        Better("MSFCN beats AlexNet in WA", "msfcn", than=["alexnet"], metric="WA"),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
