"""Tu et al. 2023, section 4.2: how many clips Mix-wav adds to each class. Nothing is trained."""

from ser_repro.cli import run_script
from ser_repro.runs import Experiment, Figure

EXPERIMENT = Experiment(
    name="mixwav_4_2_class_balance",
    title="Mix-wav, section 4.2: balancing the classes",
    paper="mixwav",
    split="cv5",
    figures=[
        Figure("table2", "class counts", "Table 2: training clips before and after Mix-wav", paper_table="Table 2"),
        Figure("mix", "mix", "The fold's most even mix and its parents; most mixes are close to one parent"),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
