"""Tu et al. 2023, section 5.4: the number and size of attention heads, and fusion with openSMILE functionals."""

from ser_repro.cli import run_script
from ser_repro.methods import MhaCrnn, MhaCrnnFusion
from ser_repro.runs import Arm, Better, Experiment, Figure

# The head sweep keeps the input's width of 2048. So heads-8 and size-256 are one model, and share their jobs.
COUNTS = (1, 4, 8, 16)
WIDTHS = (128, 256, 512, 1024)
HEADS = [Arm(f"heads-{heads}", MhaCrnn(heads=heads, head_size=2048 // heads), in_paper=True) for heads in COUNTS]
SIZES = [Arm(f"size-{size}", MhaCrnn(head_size=size), in_paper=True) for size in WIDTHS]
FINAL = ["mha-crnn", "mha-crnn-fusion"]

EXPERIMENT = Experiment(
    name="mixwav_5_4_attention_and_fusion",
    title="Mix-wav, section 5.4: attention heads and feature fusion",
    paper="mixwav",
    split="cv5",
    arms=[MhaCrnn(), MhaCrnnFusion(), *HEADS, *SIZES],
    figures=[
        Figure(
            "fig8",
            "trend",
            "Figure 8: the number of heads",
            series={"MHA-CRNN": [arm.name for arm in HEADS]},
            ticks=[str(heads) for heads in COUNTS],
            axis="heads",
            sweep=True,
        ),
        Figure(
            "fig9",
            "trend",
            "Figure 9: the size of each of 8 heads",
            series={"MHA-CRNN": [arm.name for arm in SIZES]},
            ticks=[str(size) for size in WIDTHS],
            axis="head size",
            sweep=True,
        ),
        Figure("fig10", "folds", "Figure 10: test UA in each fold, with and without fusion", FINAL),
        Figure("fig11", "confusion", "Figure 11: confusion over all folds, not the best one", FINAL),
        Figure("table3", "scores", "Table 3: both models and their rivals", FINAL, paper_table="Table 3"),
    ],
    claims=[
        Better("8 heads are best", "heads-8", than=["heads-1", "heads-4", "heads-16"]),
        Better("Heads of 512 are best", "size-512", than=["size-128", "size-256", "size-1024"]),
        Better("Fusion helps", "mha-crnn-fusion", than=["mha-crnn"]),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
