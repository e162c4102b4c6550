"""What a folder holds: a published corpus, a manifest with its audio, or one subfolder per label."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ser_repro.audio import find_audio
from ser_repro.corpora import manifest
from ser_repro.corpora.known import LAYOUTS
from ser_repro.corpora.labels import EMOTIONS, canonical_label, normalise
from ser_repro.corpora.layout import Entry, Listing, check_subset, path_ids, shared_depth, some
from ser_repro.errors import InputError

EXPECTED = f"expected one subfolder per label, a manifest.csv (file, label, speaker) or a copy of {', '.join(LAYOUTS)}"
STRAYS = 0.02  # More foreign files than this share of emotion folders were put there on purpose.
PARTITIONS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}


def read_folder(root: Path, subset: str | None) -> Listing:
    """Recognise the folder by the names of its files."""
    files = find_audio(root)
    if not files:
        raise InputError(f"{root} holds no audio files (unpack archives first): {EXPECTED}")
    claims = {name: [entry for file in files if (entry := layout.parse(file))] for name, layout in LAYOUTS.items()}
    claims = {name: entries for name, entries in claims.items() if entries}
    claimed = sum(map(len, claims.values()))
    if claimed > len(files) / 2 and not _sorted_by_hand(files, claims):
        if len(claims) > 1:
            raise InputError(f"{root} holds several corpora ({', '.join(claims)}): give the folder of one")
        [(name, entries)] = claims.items()
        return _published(name, root, entries, files, subset)
    if table := manifest.find_in(root):
        listing = manifest.read_manifest(table)
        listing.notes.append(f"Read from {table.name}.")
        listed = {entry.path for entry in listing.entries}
        listing.skipped += [f"{file.relative_to(root)}: is not in {table.name}" for file in files if file not in listed]
        return listing
    listing = _label_folders(root, files)
    if claimed == len(files):
        speakers = {entry.path: entry.speaker for entries in claims.values() for entry in entries}
        listing.entries = [entry._replace(speaker=speakers[entry.path]) for entry in listing.entries]
        listing.notes.append(f"Files of {', '.join(claims)}, labelled by their folders; speakers come from the names.")
    return listing


def _published(name: str, root: Path, entries: list[Entry], files: list[Path], subset: str | None) -> Listing:
    layout = LAYOUTS[name]
    check_subset(name, subset, layout.subsets)
    listing = Listing(name, root, layout.select(entries, subset), known=True, subsets=layout.subsets)
    if not listing.entries:
        raise InputError(f"{root} holds files of {name}, but none of the part that is used ({layout.description})")
    if unused := len(entries) - len(listing.entries):
        listing.notes.append(f"{unused} files are outside the {subset or 'usual'} subset and are not used.")
    if table := manifest.find_in(root):
        listing.notes.append(f"{table.name} is not read; name that file to use its labels instead.")
    named = {entry.path for entry in entries}
    listing.skipped = [f"{file.relative_to(root)}: is not named as in {name}" for file in files if file not in named]
    return listing


def _sorted_by_hand(files: Sequence[Path], claims: dict[str, list[Entry]]) -> bool:
    """Whether files of published corpora were pooled with others in emotion folders, or regrouped into classes."""
    folders = {file.parent.name for file in files}
    if len(folders) < 2 or {normalise(folder) for folder in folders} <= PARTITIONS:
        return False
    entries = max(claims.values(), key=len)
    if all(canonical_label(folder) in EMOTIONS for folder in folders):
        own = [(canonical_label(entry.path.parent.name), entry.label) for entry in entries]
        return len(entries) < (1 - STRAYS) * len(files) or any(folder != label for folder, label in own)
    homes = defaultdict(set)
    for entry in entries:
        homes[entry.label].add(entry.path.parent.name)
    # Say, `positive` and `negative`: each emotion lies in one folder, and some share theirs.
    return all(len(home) == 1 for home in homes.values()) and 1 < len(set.union(*homes.values())) < len(homes)


def _label_folders(root: Path, files: list[Path]) -> Listing:
    inside = [file for file in files if file.parent != root]
    depth = shared_depth(inside)
    folders = {file: parts for file in inside if (parts := file.parts[depth:-1])}
    levels = [
        [parts[level] for parts in folders.values()] for level in range(min(map(len, folders.values()), default=0))
    ]
    levels.append([parts[-1] for parts in folders.values()])
    levels = [[normalise(name) for name in names] for names in levels]
    levels = [names for names in levels if len(set(names)) > 1 and not set(names) <= PARTITIONS]
    if not levels or len(folders) < len(files) / 2:
        tables = sorted(path.name for path in root.iterdir() if path.suffix.lower() in manifest.SUFFIXES)
        hint = f"; if {some(tables)} lists them, give that file" if tables else ""
        raise InputError(f"{root} holds {len(files)} audio files without labels: {EXPECTED}{hint}")
    # The level that names the most emotions, so that speaker/label and label/speaker both work; else the outermost.
    labels = max(levels, key=lambda names: len({canonical_label(name) for name in set(names)} & EMOTIONS.keys()))
    entries = [Entry(*fields) for fields in zip(path_ids(list(folders)), folders, labels, strict=True)]
    skipped = [f"{file.relative_to(root)}: is in no label's folder" for file in files if file not in folders]
    return Listing(root.name, root, entries, skipped=skipped)
