"""Tu et al. 2023, section 5.3: which openSMILE set, and which of its features?

The paper ranks the features over all five folds and then scores the same folds. Its procedure is the leaking arms;
the others rank within each fold's training clips.
"""

from ser_repro.cli import run_script
from ser_repro.features.smile import FeatureSet
from ser_repro.methods import LightGBM
from ser_repro.runs import Arm, Better, Experiment, Figure

NAMES: dict[str, FeatureSet] = {"IS09": "IS09", "lightgbm": "IS10", "IS13": "IS13", "emobase": "emobase"}
PLAIN = [Arm(arm, LightGBM(feature_set=name), title=name, in_paper=True) for arm, name in NAMES.items()]
MIXED = [
    Arm(f"{name}-mix-wav", LightGBM(feature_set=name, augment="mix-wav"), title=f"{name} + Mix-wav", in_paper=True)
    for name in NAMES.values()
]
SIZES = (1500, 1200, 800)
SUBSETS = {
    f"{importance}{suffix}": [
        Arm(f"{importance}-{keep}{suffix}", LightGBM(keep=keep, importance=importance), before=before, in_paper=True)
        for keep in SIZES
    ]
    for importance in ("split", "gain")
    for suffix, before in (("", None), ("-leaking", LightGBM.ranked_over))
}
PAIRS = {"without Mix-wav": [arm.name for arm in PLAIN], "with Mix-wav": [arm.name for arm in MIXED]}
TRENDS = {ranking: ["lightgbm", *(arm.name for arm in arms)] for ranking, arms in SUBSETS.items()}

EXPERIMENT = Experiment(
    name="mixwav_5_3_feature_selection",
    title="Mix-wav, section 5.3: choosing features with LightGBM",
    paper="mixwav",
    split="cv5",
    arms=[*PLAIN, *MIXED, *(arm for arms in SUBSETS.values() for arm in arms)],
    figures=[
        Figure(
            "fig6",
            "bars",
            "Figure 6: four feature sets",
            measure="WA",
            series=PAIRS,
            ticks=list(NAMES.values()),
            axis="feature set",
            sweep=True,
        ),
        Figure(
            "fig7",
            "trend",
            "Figure 7: subsets of IS10",
            measure="WA",
            series=TRENDS,
            ticks=["1582 (all)", *map(str, SIZES)],
            axis="features kept",
            sweep=True,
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
