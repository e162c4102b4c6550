"""What a reader states about its corpus, and what it finds before any audio is opened."""

import itertools
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ser_repro.audio.files import SUFFIXES
from ser_repro.corpora.segments import Span
from ser_repro.errors import InputError


class Entry(NamedTuple):
    """A file or a segment, with what its name, folder or manifest row says about it, in that source's spelling."""

    id: str
    path: Path
    label: str
    speaker: str | None = None
    session: str | None = None
    fold: str | None = None
    fault: str | None = None  # why it cannot be used, where the listing already shows that
    span: Span | None = None
    corpus: str = ""  # where the source pools several
    row: str = ""  # of a manifest, as messages name it

    def shown(self, names: Mapping[Path, str]) -> str:
        """Its name in outputs, given those of the files."""
        return f"{names[self.path]}{self.span or ''}"


@dataclass
class Listing:
    """The entries of one source."""

    name: str
    root: Path
    entries: list[Entry]
    labels_from: str  # for `Corpus.origin`
    speakers_from: str = ""
    guessed: bool = False  # the labels are folders that nothing shows to be classes
    known: bool = False  # the name is a published corpus's, not just a folder's
    subsets: tuple[str, ...] = ()  # that the reader knows, and has applied
    final: bool = False  # written by `write_manifest`: no labelling rule applies again
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """A published corpus: how its files are named and what a complete copy holds."""

    name: str
    description: str
    obtain: str
    parse: Callable[[Path], Entry | None]  # None for a file that is not this corpus's
    labels: Mapping[str, int]
    speakers: Mapping[str, int]
    rate: int
    seconds: tuple[float, float]  # of the shortest and the longest clip
    digest: str | None = None  # see `identity.fingerprint`
    silent: tuple[str, ...] = ()  # ids that have no sound in the published corpus
    # From all parsed entries to those of the chosen subset.
    select: Callable[[list[Entry], str | None], list[Entry]] = lambda entries, subset: entries
    subsets: tuple[str, ...] = ()


def check_subset(name: str, subset: str | None, allowed: tuple[str, ...]) -> None:
    """Refuse a subset that the corpus does not have."""
    if subset is not None and subset not in allowed:
        advice = f"use {', '.join(allowed)}" if allowed else "it can only be read whole"
        raise InputError(f"{name} has no subset {subset!r}: {advice}")


def some(names: list[str], limit: int = 3) -> str:
    """The first few of many names, for a one-line message."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def shared_depth(paths: Sequence[Path]) -> int:
    """How many leading folders the files have in common."""
    levels = zip(*{path.parts[:-1] for path in paths}, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda names: len(set(names)) == 1, levels))


def path_ids(paths: Sequence[Path]) -> list[str]:
    """Ids for a user's own files: their paths below the folder that they share, without the extension."""
    depth = shared_depth(paths)
    names = (path.stem if path.suffix.lower() in SUFFIXES else path.name for path in paths)
    return [
        unicodedata.normalize("NFC", "/".join((*path.parts[depth:-1], name)))
        for path, name in zip(paths, names, strict=True)
    ]
