"""Which names of folds, folders and tables stand for the train, dev and test parts of a corpus."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ser_repro.corpora.layout import some
from ser_repro.errors import InputError

WORDS = {
    "train": ("train", "training", "trn"),
    "dev": ("dev", "devel", "develop", "development", "val", "valid", "validate", "validation"),
    "test": ("test", "testing", "tst", "holdout", "heldout"),
    "eval": ("eval", "evaluation"),  # the test part, unless there is one beside it
}
PARTS = {word: part for part, words in WORDS.items() for word in words}
WORD = re.compile(rf"(?<![a-z])({'|'.join(PARTS)})(?:set|data|split)?(?![a-z])")


@lru_cache(maxsize=1024)
def partition_of(name: str) -> str | None:
    """The one part that a name such as `Training`, `Test2` or `audio_dev` stands for, or None."""
    parts = {PARTS[word] for word in WORD.findall(name.lower())}
    return parts.pop() if len(parts) == 1 else None


def partitions(folds: Iterable[str | None]) -> dict[str, str]:
    """The part (train, dev or test) of each fold name. It is empty for folds that take turns."""
    parts = {name: partition_of(name) for name in set(folds) if name}
    found = set(parts.values())
    if len(found) < 2:
        return {}
    if None in found:
        raise InputError(
            f"The partitions {some(sorted(parts), 6)} are unclear: call them train, dev and test, "
            "or pass --columns fold= to ignore them."
        )
    evaluation = "dev" if "test" in found and "dev" not in found else "test"
    return {name: evaluation if part == "eval" else str(part) for name, part in parts.items()}
