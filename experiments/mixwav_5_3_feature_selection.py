"""Tu et al. 2023, section 5.3: which openSMILE set, and which of its features?

The paper ranks the features over all five folds and then scores the same folds. Its procedure is the leaking arms;
the others rank within each fold's training clips.
"""

from ser_repro.cli import run_script
from ser_repro.methods import LightGBM
from ser_repro.runs import Arm, Better, Experiment, Figure

SETS = [
    Arm("IS09", LightGBM(feature_set="IS09")),
    Arm("lightgbm", LightGBM()),  # IS10
    Arm("IS13", LightGBM(feature_set="IS13")),
    Arm("emobase", LightGBM(feature_set="emobase")),
    *(
        Arm(f"{name}-mix-wav", LightGBM(feature_set=name, augment="mix-wav"))
        for name in ("IS09", "IS10", "IS13", "emobase")
    ),
]
SUBSETS = [
    Arm(f"{importance}-{keep}{suffix}", LightGBM(keep=keep, importance=importance), before=before)
    for importance in ("split", "gain")
    for keep in (1500, 1200, 800)
    for suffix, before in (("", None), ("-leaking", LightGBM.ranked_over))
]

EXPERIMENT = Experiment(
    name="mixwav_5_3_feature_selection",
    title="Mix-wav, section 5.3: choosing features with LightGBM",
    paper="mixwav",
    split="cv5",
    arms=SETS + SUBSETS,
    figures=[
        Figure("fig6", "means", "Figure 6: four sets (lightgbm is IS10)", [arm.name for arm in SETS], "WA", sweep=True),
        Figure(
            "fig7", "means", "Figure 7: subsets of IS10", ["lightgbm", *(a.name for a in SUBSETS)], "WA", sweep=True
        ),
        Figure("top_features", "top features", "The most important features of IS10", ["split-1200", "gain-1200"]),
    ],
    claims=[
        Better("IS13 is the best set", "IS13", than=["IS09", "lightgbm", "emobase"], metric="WA"),
        Better("IS10 is the second best", "lightgbm", than=["IS09", "emobase"], metric="WA"),
        Better("The best 1200 by split beat all 1582", "split-1200", than=["lightgbm"], metric="WA"),
        Better("The same with the paper's leaking ranking", "split-1200-leaking", than=["lightgbm"], metric="WA"),
    ],
)

if __name__ == "__main__":
    run_script(EXPERIMENT)
