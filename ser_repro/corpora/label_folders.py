"""Labels and partitions from the folders that hold the files."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ser_repro.corpora.known import LAYOUTS
from ser_repro.corpora.labels import EMOTIONS, canonical_label, printable
from ser_repro.corpora.layout import Entry, Listing, path_ids, some
from ser_repro.corpora.partitions import partition_of
from ser_repro.errors import InputError

EXPECTED = f"expected one subfolder per label, a manifest.csv (file, label, speaker) or a copy of {', '.join(LAYOUTS)}"
SEXES = {"male", "female", "males", "females", "man", "woman", "men", "women", "m", "f"}
Level = dict[Path, str]  # for each file that lies so deep, the name of its folder at one level


def folder_level(root: Path, files: Iterable[Path], number: int) -> Level:
    """Level 1 is the folders just below `root`, and level -1 those that hold the files."""
    depth, index = len(root.parts), number - 1 if number > 0 else number
    return {file: folders[index] for file in files if len(folders := file.parts[depth:-1]) >= abs(number)}


def folder_levels(root: Path, files: Sequence[Path]) -> tuple[dict[int, Level], Level]:
    """The levels that tell files apart, by number, and the level that names partitions, which is none of them."""
    depths = {len(file.parts) - len(root.parts) - 1 for file in files} - {0}
    numbers = [*range(1, min(depths, default=0) + 1), *([-1] if len(depths) > 1 else [])]
    levels: dict[int, Level] = {}
    partitions: Level = {}
    for number in numbers:
        level = folder_level(root, files, number)
        # A file that lies directly in `test` has no label.
        level = {file: name for file, name in level.items() if partitions.get(file) != name}
        names = set(level.values())
        if len(names) > 1 and all(map(partition_of, names)):
            partitions = partitions or level
        elif len(names) > 1:
            levels[number] = level
    return levels, partitions


def with_partitions(root: Path, entries: list[Entry]) -> list[Entry]:
    """The entries with the partitions that their folders name, if there are such folders."""
    _, partitions = folder_levels(root, [entry.path for entry in entries])
    return [entry._replace(fold=partitions.get(entry.path)) for entry in entries] if partitions else entries


def emotion_share(level: Level) -> float:
    """The share of a level's names that are emotions."""
    names = set(level.values())
    return sum(canonical_label(name) in EMOTIONS for name in names) / len(names)


def names_people(level: Level) -> bool:
    """Whether the folders are sexes, or are numbered as speakers and sessions are. Classes are counted from 0."""
    names = {name.lower() for name in set(level.values())}
    if names == set(map(str, range(len(names)))):
        return False
    return all(name in SEXES or (re.search(r"\d", name) and not name.startswith(("class", "label"))) for name in names)


def choices(levels: dict[int, Level]) -> str:
    """How to choose among the levels, for a message."""
    names = {number: some(sorted(map(printable, set(level.values())))) for number, level in levels.items()}
    return " or ".join(f"--label-level {number} for {shown}" for number, shown in names.items())


def read_label_folders(root: Path, files: Sequence[Path], number: int | None) -> Listing:
    """The files, labelled by their folders at the level of that number, or else at the one that is plainly meant."""
    levels, partitions = folder_levels(root, files)
    guessed = False
    if number is None:
        number = _plain_level(root, len(files), levels)
        guessed = emotion_share(levels[number]) < 0.5
    level = levels.get(number) or folder_level(root, files, number)
    if not level:
        raise InputError(f"{root} has no folders at --label-level {number}; pass {choices(levels) or 'a manifest'}")
    if level == partitions:
        partitions = {}
    entries = [
        Entry(id, file, label, fold=partitions.get(file))
        for id, (file, label) in zip(path_ids(list(level)), level.items(), strict=True)
    ]
    skipped = [f"{file.relative_to(root)}: is in no label's folder" for file in files if file not in level]
    return Listing(root.name, root, entries, f"the folders at level {number}", guessed=guessed, skipped=skipped)


def _plain_level(root: Path, count: int, levels: dict[int, Level]) -> int:
    """The level at which most of the names, and at least half, are emotions; or the only level, if it holds words."""
    levels = {number: level for number, level in levels.items() if len(level) >= count / 2}
    if not levels:
        raise InputError(f"{root} holds {count} audio files without labels: {EXPECTED}")
    shares = {number: emotion_share(level) for number, level in levels.items()}
    best = max(shares, key=shares.__getitem__)
    rivals = [number for number in levels if shares[number] == shares[best] and levels[number] != levels[best]]
    if not rivals and (shares[best] >= 0.5 or (len(levels) == 1 and not names_people(levels[best]))):
        return best
    raise InputError(f"It is open which folders of {root} are labels, if any: pass {choices(levels)}, or a manifest")
