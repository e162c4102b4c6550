"""What a folder holds: a published corpus, tables with their audio, or one subfolder per label."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ser_repro.audio import find_audio
from ser_repro.audio.files import LOSSLESS
from ser_repro.corpora.columns import Columns
from ser_repro.corpora.folder_tables import FolderTables, tables_in
from ser_repro.corpora.known import LAYOUTS
from ser_repro.corpora.label_folders import (
    EXPECTED,
    Level,
    choices,
    emotion_share,
    folder_level,
    folder_levels,
    names_people,
    read_label_folders,
    with_partitions,
)
from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import Entry, Listing, check_subset
from ser_repro.corpora.manifest import read_manifests
from ser_repro.errors import InputError

STRAYS = 0.02  # More foreign files than this share of emotion folders were put there on purpose.
REGROUPED = 0.8  # Folders regroup the emotions if this share of the files lies in its emotion's main folder.
Claims = dict[str, list[Entry]]  # for each published corpus, the files that are named as its own


def read_folder(root: Path, subset: str | None, columns: Columns, label_level: int | None) -> Listing:
    """Without a `label_level`, tables come first, then a published corpus's file names, then the folders."""
    files = find_audio(root)
    if not files:
        if label_level is None and (tables := sorted(root.rglob("[!.]*.parquet"))):  # They may hold the audio.
            return read_manifests(tables, root, columns)
        raise InputError(f"{root} holds no audio files (unpack archives first): {EXPECTED}")
    claims = {name: [entry for file in files if (entry := layout.parse(file))] for name, layout in LAYOUTS.items()}
    claims = {name: entries for name, entries in claims.items() if entries}
    if label_level == 0:
        return _published(root, files, claims, subset)
    if label_level:
        listing = read_label_folders(root, files, label_level)
    else:
        listing = _recognised(root, files, claims, subset, columns)
    if not listing.speakers_from and "speaker" not in columns:
        _add_published_speakers(listing, claims)
    return listing


def _recognised(root: Path, files: list[Path], claims: Claims, subset: str | None, columns: Columns) -> Listing:
    tables = FolderTables(root, files, columns)
    claimed = [entry for entries in claims.values() for entry in entries]
    published = len(claimed) > len(files) / 2 and not _resorted(root, files, claims)
    names_suffice = published and not any(columns.values()) and tables.only_repeat(claimed)
    if not names_suffice and (listing := tables.read()):
        if not any(entry.fold for entry in listing.entries):
            listing.entries = with_partitions(root, listing.entries)
        return listing
    if published:
        listing = _published(root, files, claims, subset)
        if (level := _own_classes(root, listing.entries)) is None:
            return listing
        return read_label_folders(root, files, level)
    nearby = tables_in([root, *(path for path in root.glob("[!.]*") if path.is_dir())])
    try:
        listing = read_label_folders(root, files, None)
    except InputError:
        tables.refuse(nearby)
        raise
    if listing.guessed:
        tables.refuse(nearby)
    return listing


def _published(root: Path, files: list[Path], claims: Claims, subset: str | None) -> Listing:
    if not claims:
        raise InputError(f"--label-level 0 reads a published corpus's file names, and {root} holds none")
    if len(claims) > 1:
        raise InputError(
            f"{root} holds several corpora ({', '.join(claims)}): give the folder of one, "
            "or pass --label-level N if its folders are labels"
        )
    [(name, entries)] = claims.items()
    layout = LAYOUTS[name]
    check_subset(name, subset, layout.subsets)
    selected = layout.select(entries, subset)
    if not selected:
        raise InputError(f"{root} holds files of {name}, but none of the part that is used ({layout.description})")
    selected = with_partitions(root, selected)
    labels_from = f"the {'annotations' if not entries[0].label else 'file names'} of {name}"
    listing = Listing(name, root, selected, labels_from, "the file names", known=True, subsets=layout.subsets)
    if unused := len(entries) - len(selected):
        listing.notes.append(f"{unused} files are outside the {subset or 'usual'} subset and are not used.")
    named = {entry.path for entry in entries}
    listing.skipped = [f"{file.relative_to(root)}: is not named as in {name}" for file in files if file not in named]
    return listing


def _resorted(root: Path, files: Sequence[Path], claims: Claims) -> bool:
    """Whether files of a published corpus lie in emotion folders with other files, or under other emotions."""
    level = folder_level(root, files, -1)
    if len(set(level.values())) < 2 or emotion_share(level) < 1:
        return False
    entries = max(claims.values(), key=len)
    pairs = {(level[entry.path], entry.label) for entry in entries if entry.path in level}
    return len(entries) < (1 - STRAYS) * len(files) or any(canonical_label(name) != label for name, label in pairs)


def _own_classes(root: Path, entries: list[Entry]) -> int | None:
    """The level of folders that regroups a published corpus's emotions, such as into `positive` and `negative`.

    Folders that neither do that nor follow the speakers or the emotions leave the labels open, and are refused.
    """
    copies_first = sorted(entries, key=lambda e: (e.path.suffix.lower() in LOSSLESS, -len(e.path.parts)))
    by_path = {entry.path: entry for entry in {entry.id: entry for entry in copies_first}.values()}
    levels, _ = folder_levels(root, list(by_path))
    new = {number: level for number, level in levels.items() if not _follows_names(level, by_path)}
    if len(regrouping := [number for number, level in new.items() if _regroups(level, by_path)]) == 1:
        return regrouping[0]
    if unclear := {number: level for number, level in new.items() if regrouping or not names_people(level)}:
        raise InputError(
            f"It is open whether the file names or the folders of {root} give the labels: "
            f"pass --label-level 0 for the file names, or {choices(unclear)}"
        )
    return None


def _follows_names(level: Level, entries: dict[Path, Entry]) -> bool:
    """Whether each folder holds one speaker, or all the files of one emotion."""
    speakers = {(name, entries[file].speaker) for file, name in level.items()}
    if len(speakers) == len(set(level.values())):
        return True
    written = {(name, entries[file].label) for file, name in level.items()}
    pairs = {(canonical_label(name), label) for name, label in written}
    return len(pairs) == len({name for name, _ in pairs}) == len({label for _, label in pairs})


def _regroups(level: Level, entries: dict[Path, Entry]) -> bool:
    """Whether most files of each emotion lie in one folder, which is not the same for all emotions."""
    homes: dict[str, Counter[str]] = defaultdict(Counter)
    for file, name in level.items():
        homes[entries[file].label][name] += 1
    main = [counts.most_common(1)[0] for counts in homes.values()]
    return len({name for name, _ in main}) > 1 and sum(count for _, count in main) >= REGROUPED * len(entries)


def _add_published_speakers(listing: Listing, claims: Claims) -> None:
    """Files of published corpora under the user's own labels keep their speakers."""
    speakers = {entry.path: (name, entry.speaker) for name, entries in claims.items() for entry in entries}
    if all(entry.path in speakers for entry in listing.entries):
        listing.entries = [e._replace(corpus=speakers[e.path][0], speaker=speakers[e.path][1]) for e in listing.entries]
        listing.speakers_from = f"the file names of {' and '.join(claims)}"
