"""One side of a row on clip vectors: `python benchmarks/vectors.py plain|ours selection|whisper DATA`."""

import os
import sys
import tempfile
import time

import numpy as np

from ser_repro import load_corpus
from ser_repro.evaluation.splits import make_folds
from ser_repro.features.labelled import vectors_of
from ser_repro.features.sounds import Waveform
from ser_repro.features.whisper import LONGEST_SAMPLES
from ser_repro.methods import LightGBM, Whisper

SUBSETS = [(importance, keep) for importance in ("split", "gain") for keep in (1500, 1200, 800)]
PADDED_CLIPS = 20  # every padded clip costs the same, so a few stand for the corpus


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


def whisper(side: str, data: str) -> float:
    """Embedding the corpus, with the model loaded, at true length or padded to 30 s."""
    waves, method = [clip.samples() for clip in load_corpus(data).clips], Whisper().resolved()
    heard = waves if side == "ours" else [np.pad(w, (0, LONGEST_SAMPLES - len(w))) for w in waves[:PADDED_CLIPS]]
    method.features([Waveform(wave) for wave in heard[:2]])
    started = time.perf_counter()
    method.features([Waveform(wave) for wave in heard])
    return (time.perf_counter() - started) * len(waves) / len(heard)


if __name__ == "__main__":
    print({"selection": selection, "whisper": whisper}[sys.argv[2]](sys.argv[1], sys.argv[3]))
