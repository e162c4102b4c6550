"""Tu et al. 2023, section 5.2: does Mix-wav help?

The paper drops one fold as an outlier; all five count here. Mix-wav also balances the classes and lengthens each
epoch, so a control that the paper lacks repeats clips to the same size without mixing them.
"""

from ser_repro.cli import run_script
from ser_repro.methods import MhaCrnn
from ser_repro.runs import Arm, Better, Experiment, Figure

EXPERIMENT = Experiment(
    name="mixwav_5_2_augmentation",
    title="Mix-wav, section 5.2: with and without augmentation",
    paper="mixwav",
    split="cv5",
    arms=[
        Arm("mha-crnn", MhaCrnn(), title="Mix-wav"),
        Arm("no-mix-wav", MhaCrnn(augment="none"), title="No Mix-wav", in_paper=True),
        Arm("oversampling", MhaCrnn(augment="oversample"), title="Repeated clips"),
    ],
    figures=[
        Figure("fig4", "folds", "Figure 4: test UA in each fold"),
        Figure("fig5", "confusion", "Figure 5: confusion with and without Mix-wav", ["mha-crnn", "no-mix-wav"]),
    ],
    claims=[
        Better("Mix-wav helps", "mha-crnn", than=["no-mix-wav"]),
        Better("Mix-wav does more than repeating clips (the control)", "mha-crnn", than=["oversampling"]),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
