"""Which names of folds, folders and tables stand for the train, dev and test parts of a corpus."""

import re
from collections.abc import Iterable

from ser_repro.corpora.layout import some
from ser_repro.errors import InputError

WORDS = {
    "train": ("train", "training", "trn"),
    "dev": ("dev", "devel", "develop", "development", "val", "valid", "validate", "validation"),
    "test": ("test", "testing", "tst"),
    "eval": ("eval", "evaluation"),  # the test part, unless there is one beside it
}
PARTS = {word: part for part, words in WORDS.items() for word in words}
NAME = re.compile(rf"({'|'.join(PARTS)})(?:set|data|split|\d+|[\W_].*)?")


def partition_of(name: str) -> str | None:
    """The part that a name such as `Training`, `Test2` or `dev_set` stands for, or None."""
    return PARTS[match[1]] if (match := NAME.fullmatch(name.lower())) else None


def partitions(folds: Iterable[str | None]) -> dict[str, str]:
    """ "train", "dev" or "test" for each fold name. It is empty if the folds are not partitions, but take turns."""
    parts = {name: partition_of(name) for name in set(folds) if name}
    found = set(parts.values())
    if len(found) < 2:
        return {}
    if None in found or "train" not in found:
        raise InputError(
            f"The partitions {some(sorted(parts), 6)} are unclear: call them train, dev and test, "
            "or pass --columns fold= to ignore them."
        )
    evaluation = "dev" if "test" in found and "dev" not in found else "test"
    return {name: evaluation if part == "eval" else str(part) for name, part in parts.items()}
