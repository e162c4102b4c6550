"""One side of the row on feature selection: `python benchmarks/feature_selection.py plain|ours DATA`."""

import os
import sys
import tempfile
import time

import numpy as np

from ser_repro import load_corpus
from ser_repro.evaluation.splits import make_folds
from ser_repro.features.labelled import vectors_of
from ser_repro.methods import LightGBM

SUBSETS = [(importance, keep) for importance in ("split", "gain") for keep in (1500, 1200, 800)]


def selection(side: str, data: str) -> float:
    """The clean arms of Figure 7 on one fold: five fits to rank, and one for each subset."""
    import lightgbm
    from sklearn.model_selection import KFold

    train = make_folds(load_corpus(data), "cv5")[0].train
    with tempfile.TemporaryDirectory() as os.environ["SER_REPRO_CACHE"]:
        vectors, labels = vectors_of(LightGBM().features(train)), np.array([clip.label for clip in train])
        started = time.perf_counter()
        if side == "ours":
            for importance, keep in SUBSETS:
                LightGBM(importance=importance, keep=keep).fit(train)
        else:
            parts = [part for part, _ in KFold(5, shuffle=True, random_state=0).split(vectors)]
            fits = [lightgbm.LGBMClassifier(verbosity=-1).fit(vectors[part], labels[part]) for part in parts]
            for importance, keep in SUBSETS:
                best = np.argsort(-sum(fit.booster_.feature_importance(importance) for fit in fits))[:keep]
                lightgbm.LGBMClassifier(verbosity=-1).fit(vectors[:, best], labels)
        return time.perf_counter() - started


if __name__ == "__main__":
    print(selection(*sys.argv[1:]))
