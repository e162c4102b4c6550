"""The numbers that the two papers print, from `published.csv`."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ser_repro.runs.plan import PlannedCorpus

PAPERS = {
    "mixwav": "Tu et al., Applied Sciences 13(7), 4124, 2023",
    "mscrnn": "Tao et al., Entropy 24(8), 1025, 2022",
}


# The names that the papers use, for the package's methods and corpora.
TITLES = {
    "svm": "SVM",
    "lightgbm": "LightGBM",
    "alexnet": "AlexNet",
    "msfcn": "MSFCN",
    "pcrn": "PCRN",
    "mscrnn": "MSCRNN",
    "mscrnn-sa": "MSCRNN-SA",
    "mscrnn-a": "MSCRNN-A",
    "acrnn": "3D ACRNN",
    "dcnn-dtpm": "DCNN-DTPM",
    "mha-crnn": "MHA-CRNN",
    "mha-crnn-fusion": "MHA-CRNN + fusion",
    "whisper": "Whisper",
}
CORPUS_TITLES = {"emodb": "EmoDB"} | {
    name: name.upper() for name in ("casia", "savee", "iemocap", "chse-db", "ravdess", "crema-d", "tess")
}


def corpus_title(corpus: PlannedCorpus) -> str:
    title = " ".join(CORPUS_TITLES.get(word, word) for word in corpus.name.split(" "))
    return title + {"synthetic": " (synthetic)", "differs": " (not as published)"}.get(corpus.identity, "")


@dataclass(frozen=True)
class Published:
    """`arm`, `method` and `split` are set where an arm of ours reproduces the number. `source` is "ran" or "quoted"."""

    paper: str
    where: str
    corpus: str
    protocol: str
    split: str
    arm: str
    method: str
    model: str
    metric: str
    printed: str
    source: str
    corrected: str
    note: str

    @property
    def value(self) -> float:
        return float(self.corrected or self.printed)

    @property
    def remark(self) -> str:
        parts = [self.source == "quoted" and "quoted by the paper", self.corrected and f"printed as {self.printed}"]
        return "; ".join(part for part in [*parts, self.note] if part)


@cache
def published() -> list[Published]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return [Published(**row) for row in csv.DictReader(file)]
