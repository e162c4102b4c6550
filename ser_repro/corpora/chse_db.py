"""CHSE-DB, the Mix-wav paper's own corpus. No layout is published, so its owner declares it: by calling the folder or
manifest `CHSE-DB`, or in a manifest's `corpus` column.

It has seven labels: neutral, and happiness, sadness and anger at two strengths each. The paper uses four classes and
does not say which strengths, so the strengths that are present are merged. The subset "unmerged" keeps them apart.
"""

import re
from collections.abc import Sequence

from ser_repro.corpora.corpus import Clip, Identity
from ser_repro.corpora.labels import EMOTIONS, is_missing
from ser_repro.corpora.layout import Entry, some
from ser_repro.errors import InputError

NAME = "chse-db"
DESCRIPTION = "CHSE-DB: Mandarin, 4 speakers, 4 emotions; label folders or a manifest called CHSE-DB"
OBTAIN = "Not published: ask the Mix-wav paper's authors at the Communication University of China"
SUBSETS = ("unmerged",)
LABELS = {"anger", "happiness", "neutral", "sadness"}


def is_named(name: str) -> bool:
    return re.sub(r"[-_ ]", "", name.lower()) == "chsedb"


def select(entries: list[Entry], subset: str | None) -> list[Entry]:
    """Labels such as `very angry`, `angry_high` and `angry2` become `anger`."""
    if subset == "unmerged":
        return entries
    labels = {entry.label for entry in entries if not is_missing(entry.label)}
    emotions = {
        label: LABELS & {EMOTIONS.get(word) for word in re.findall("[a-z]+", label.lower())} for label in labels
    }
    if unclear := sorted(label for label, found in emotions.items() if len(found) != 1):
        raise InputError(f"Each CHSE-DB label must name one of angry, happy, neutral or sad, unlike {some(unclear)}")
    return [entry._replace(label=min(emotions.get(entry.label, {""}))) for entry in entries]


def identify(clips: Sequence[Clip]) -> tuple[Identity, list[str]]:
    labels = {clip.label for clip in clips}
    if labels != LABELS:
        return "differs", [f"It has {len(labels)} classes; the paper uses anger, happiness, neutral and sadness."]
    if len(clips) not in (6400, 8000):
        return "declared", [f"It has {len(clips)} clips; the paper's text implies 6400 and its table 8000."]
    return "declared", []
