"""Manifests: tables with a row for each clip, giving its file and label, and optionally its speaker, fold and times."""

import csv
import io
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ser_repro.corpora.columns import Columns, read_table
from ser_repro.corpora.corpus import Corpus
from ser_repro.corpora.known import KNOWN_CORPORA
from ser_repro.corpora.labels import is_missing, normalise, printable
from ser_repro.corpora.layout import Entry, Listing, path_ids, some
from ser_repro.corpora.locating import locate
from ser_repro.corpora.partitions import partition_of
from ser_repro.corpora.segments import Span, parse_seconds
from ser_repro.corpora.speakers import own_name
from ser_repro.errors import InputError
from ser_repro.storage import write_bytes

OWN_NAMES = ("manifest", "metadata")  # A table of such a name stands for its folder.


def read_manifests(paths: Sequence[Path], root: Path, columns: Columns) -> Listing:
    """The rows of one table, or of several below `root`, as entries. Relative paths start at each table's folder."""
    alone = len(paths) == 1 and paths[0].stem.lower() not in OWN_NAMES
    listing = Listing(paths[0].stem if alone else root.name, root, [], "")
    names = [printable(path.relative_to(root).as_posix()) for path in paths]
    for path, name in zip(paths, names, strict=True):
        headings, rows = read_table(path, columns)
        rows = [(number, row) for number, row in rows if _lists_a_file(path, number, row)]
        if not rows:
            raise InputError(f"{path} lists no files")
        files, notes = locate(list(dict.fromkeys(row["file"] for _, row in rows)), path.parent)
        listing.notes += notes
        # As in Hugging Face's `train/metadata.csv` and `test-00000-of-00001.parquet`.
        partition = partition_of(name) if len(paths) > 1 else None
        listing.entries += [
            Entry(
                id=row.get("clip_id", ""),
                path=files[row["file"]],
                label=row["label"],
                speaker=row.get("speaker"),
                session=row.get("session"),
                fold=row.get("fold", partition),
                span=_span(path, number, row),
                corpus=row.get("corpus", ""),
                row=f"row {number} of {name}",
            )
            for number, row in rows
        ]
        listing.labels_from = f"the column {headings['label']!r} of {some(names)}"
        if "speaker" in headings:
            listing.speakers_from = f"the column {headings['speaker']!r}"
    _name_clips_and_corpora(listing)
    return listing


def write_manifest(corpus: Corpus, path: str | Path) -> None:
    """Write a CSV manifest that loads back to the same clips. Its paths are relative, so it can move with the audio."""
    path = Path(path)
    folder = path.parent.resolve()
    # A folder that is merely called emodb must not come back as a claim to be that corpus.
    name = "" if corpus.identity == "unknown" and corpus.name.lower() in KNOWN_CORPORA else corpus.name
    pooled = len({clip.corpus for clip in corpus.clips}) > 1
    segmented = any(clip.span for clip in corpus.clips)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "label", "speaker", "session", "fold", "clip_id", "corpus"] + ["start", "end"] * segmented)
    for clip in corpus.clips:
        file = Path(os.path.relpath(clip.path, folder)).as_posix()
        speaker = own_name(clip.corpus, clip.speaker)
        row = [file, clip.label, speaker, clip.session, clip.fold, clip.id, clip.corpus if pooled else name]
        times = [f"{time:.12g}" if time < math.inf else "" for time in clip.span or Span(0)]
        writer.writerow(row + times * segmented)
    if printable(text.getvalue()) != text.getvalue():
        raise InputError(f"Cannot write {path}: some file names are not UTF-8; rename those files")
    # The mark tells Excel, and this reader, that the text is UTF-8.
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


def _lists_a_file(path: Path, number: int, row: dict[str, str]) -> bool:
    """False for a row with neither file nor label, such as a remark."""
    if "\n" in row["file"] + row["label"]:
        raise InputError(f"{path}: row {number} has a file or label of several lines")
    if row["file"] and "\0" not in row["file"]:
        return True
    if not is_missing(row["label"]):
        raise InputError(f"{path}: row {number} names no file")
    return False


def _span(path: Path, number: int, row: dict[str, str]) -> Span | None:
    """None for a whole file, which audformat writes as a start of 0 without an end."""

    def seconds(column: str, default: float) -> float:
        if is_missing(cell := row.get(column, "")):
            return default
        if (time := parse_seconds(cell)) is None:
            raise InputError(f"{path}: the {column} {cell[:40]!r} in row {number} is not a time such as 1.5 or 0:01.5")
        return time

    if "start" not in row and "end" not in row:
        return None
    start = seconds("start", 0)
    end = seconds("end", math.inf) if "end" in row else round(start + seconds("duration", math.inf), 6)
    if end < math.inf and is_missing(row.get("start", "0")):
        raise InputError(f"{path}: row {number} has an end but no start")
    if end <= start:
        raise InputError(f"{path}: row {number} ends at {end:g} s, which is not after its start at {start:g} s")
    return None if (start, end) == Span(0) else Span(start, end)


def _name_clips_and_corpora(listing: Listing) -> None:
    """Clips without ids of their own are named by their paths. One name in the `corpus` column names the whole."""
    entries = listing.entries
    ids = [entry.id for entry in entries]
    has_ids = len(set(ids) - {""}) == len(ids)
    if not has_ids:
        files = path_ids([entry.path for entry in entries])
        ids = [f"{file}{entry.span or ''}" for file, entry in zip(files, entries, strict=True)]
    corpora = {name: "" if is_missing(name) else normalise(name) for name in {entry.corpus for entry in entries}}
    if len(set(corpora.values()) - {""}) == 1:
        name = max(name for name in corpora if corpora[name])
        if not re.search(r"[/\\]", name):
            listing.known, listing.final = name.lower() in KNOWN_CORPORA, has_ids
            listing.name = name.lower() if listing.known else name
        corpora = dict.fromkeys(corpora, "")
    listing.entries = [
        entry._replace(id=id, corpus=corpora[entry.corpus]) for entry, id in zip(entries, ids, strict=True)
    ]
