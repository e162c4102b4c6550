"""Manifests: tables with a row for each file, giving its label and optionally its speaker, session and fold."""

import csv
import io
import itertools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ser_repro.audio import find_audio
from ser_repro.audio.files import SUFFIXES as AUDIO_SUFFIXES
from ser_repro.corpora.corpus import Corpus
from ser_repro.corpora.known import KNOWN_CORPORA
from ser_repro.corpora.labels import canonical_label, normalise, printable
from ser_repro.corpora.layout import Entry, Listing, path_ids, some
from ser_repro.corpora.tables import readings
from ser_repro.errors import InputError
from ser_repro.storage import write_bytes

SUFFIXES = (".csv", ".tsv", ".xlsx")
# Headings without case, spaces or punctuation. Where a table has several for one column, the earlier wins.
HEADINGS = {
    "file": "filepath audiopath wavpath path file filename audiofile wavfile audio wav recording clip",
    "label": "label emotion emotionlabel labels emotions class category target",
    "speaker": "speaker speakerid speakername spk spkid actor actorid subject subjectid participant participantid",
    "session": "session sessionid",
    "fold": "fold foldid testfold",
    "id": "clipid",
    "corpus": "corpus",
}
NO_LABEL = {"nan", "na", "n/a", "#n/a", "null", "-", "?"}  # how pandas, R, Excel and people leave a cell empty
MAX_TITLE_ROWS = 50
Row = dict[str, str]


def find_in(folder: Path) -> Path | None:
    """The folder's own manifest: a table called `manifest` or `metadata` that has the columns of one."""
    for path in sorted(folder.iterdir()):
        if path.stem.lower() in ("manifest", "metadata") and path.suffix.lower() in SUFFIXES and _table(path):
            return path
    return None


def read_manifest(path: Path) -> Listing:
    """The rows as entries. Relative paths start at the manifest's folder."""
    rows = _read_rows(path)
    listing = Listing(path.parent.name if path.stem.lower() in ("manifest", "metadata") else path.stem, path.parent, [])
    paths = _locate([row["file"] for row in rows], listing)
    ids = [row.get("id", "") for row in rows]
    has_ids = len(set(ids) - {""}) == len(rows)
    ids = ids if has_ids else path_ids(paths)
    declared = {row.get("corpus", "") for row in rows} - {""}
    if len(declared) == 1 and not re.search(r"[/\\]", name := declared.pop()):
        listing.known, listing.final = name.lower() in KNOWN_CORPORA, has_ids
        listing.name = name.lower() if listing.known else name
    label_of = canonical_label if listing.known and not listing.final else normalise
    groups = {column: _one_spelling(row.get(column, "") for row in rows) for column in ("speaker", "session", "fold")}
    required = ["label", *(column for column, spellings in groups.items() if spellings)]
    first: dict[Path, tuple[Entry, Row]] = {}
    for row, id, file in zip(rows, ids, paths, strict=True):
        speaker, session, fold = (spellings.get(row.get(column, "")) for column, spellings in groups.items())
        blank = next((column for column in required if not row[column]), None)
        fault = blank and f"has no {blank} in row {row['number']} of {path.name}"
        entry = Entry(id, file, label_of(row["label"]), speaker, session, fold, fault)
        earlier, earlier_row = first.setdefault(file, (entry, row))
        if earlier[2:6] != entry[2:6]:
            raise InputError(
                f"{path}: rows {earlier_row['number']} and {row['number']} both list {row['file']} and disagree about "
                "it; a manifest has one row for each file"
            )
    listing.entries = [entry for entry, _ in first.values()]
    if len(first) < len(rows):
        listing.notes.append(f"{len(rows) - len(first)} repeated rows count once.")
    return listing


def write_manifest(corpus: Corpus, path: str | Path) -> None:
    """Write a CSV manifest that loads back to the same clips. Its paths are relative, so it can move with the audio."""
    path = Path(path)
    folder = path.parent.resolve()
    # A folder that is merely called emodb must not come back as a claim to be that corpus.
    name = "" if corpus.identity == "unknown" and corpus.name.lower() in KNOWN_CORPORA else corpus.name
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "label", "speaker", "session", "fold", "clip_id", "corpus"])
    for clip in corpus.clips:
        file = Path(os.path.relpath(clip.path, folder)).as_posix()
        writer.writerow([file, clip.label, clip.speaker, clip.session, clip.fold, clip.id, name])
    if printable(text.getvalue()) != text.getvalue():
        raise InputError(f"Cannot write {path}: some file names are not UTF-8; rename those files")
    # The mark tells Excel, and this reader, that the text is UTF-8.
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


def _table(path: Path) -> tuple[list[str], dict[str, int], Iterator[tuple[int, list[str]]]] | None:
    """The heading row, the position of each known column, and the numbered rows below."""
    for reading in readings(path):
        rows = ((number, cells) for number, cells in enumerate(reading, 1) if "".join(cells).strip())
        with suppress(csv.Error):
            for _, cells in itertools.islice(rows, MAX_TITLE_ROWS):
                names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
                columns = {
                    column: found[0]
                    for column, headings in HEADINGS.items()
                    if (found := [names.index(heading) for heading in headings.split() if heading in names])
                }
                if "file" in columns and "label" in columns:
                    return cells, columns, rows
    return None


def _read_rows(path: Path) -> list[Row]:
    if not (table := _table(path)):
        raise InputError(
            f"{path} has no heading row that names a file column (file, path, filename) and a label column "
            "(label, emotion, class)"
        )
    heading, columns, lines = table
    rows = []
    try:
        for number, cells in lines:
            if cells == heading or (cells[0].startswith("#") and not "".join(cells[1:]).strip()):
                continue
            if "".join(cells[len(heading) :]).strip():
                raise InputError(f"{path}: row {number} has more cells than the heading; quote text with separators")
            row = {column: cells[index].strip() if index < len(cells) else "" for column, index in columns.items()}
            if "\n" in row["file"] + row["label"]:
                raise InputError(f"{path}: row {number} has a file or label of several lines")
            if row["label"].lower() in NO_LABEL:
                row["label"] = ""
            if row["file"] and "\0" not in row["file"]:
                rows.append(row | {"number": str(number)})
            elif row["label"]:
                raise InputError(f"{path}: row {number} names no file")
    except csv.Error as error:
        raise InputError(f"{path} is not a valid table: {error}") from None
    if not rows:
        raise InputError(f"{path} lists no files")
    return rows


def _one_spelling(names: Iterable[str]) -> dict[str, str]:
    """`Anna` and `anna` are one speaker, under the more frequent spelling. So are `3.0` and `3`, but not `03`."""
    counts = Counter(filter(None, names))
    plain = {name: re.sub(r"^(\d+)\.0$", r"\1", name) for name in counts}
    usual = {normalise(plain[name]): plain[name] for name in sorted(counts, key=lambda name: (counts[name], name))}
    return {name: usual[normalise(plain[name])] for name in counts}


def _locate(cells: list[str], listing: Listing) -> list[Path]:
    """The file that each cell means.

    A path that does not exist may still mean exactly one file below the manifest: in another case, as Windows and
    macOS allow, or without its extension or leading folders, as label tables often have it.
    """

    def key(parts: Iterable[str]) -> str:
        stem, dot, suffix = (text := normalise("/".join(parts))).rpartition(".")
        return stem if dot + suffix in AUDIO_SUFFIXES else text

    written = [cell.replace("\\", "/") for cell in cells]
    paths, missing = [], []
    for index, cell in enumerate(written):
        # os.path, unlike pathlib, does not raise for an unknown ~user or an impossible name.
        path = os.path.normpath(listing.root / os.path.expanduser(cell))  # noqa: PTH111
        spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        if not (existing := next(filter(os.path.isfile, spellings), None)):
            missing.append(index)
        paths.append(Path(existing or path))
    candidates = defaultdict(list)
    with suppress(InputError):
        for file in find_audio(listing.root) if missing else ():
            for start in range(len(listing.root.parts), len(file.parts)):
                candidates[key(file.parts[start:])].append(file)
    moved, taken = [], set(paths)
    for index in missing:
        if len(found := candidates.get(key(Path(written[index]).parts), [])) == 1 and found[0] not in taken:
            paths[index] = found[0]
            moved.append(f"{cells[index]} as {found[0].relative_to(listing.root).as_posix()}")
    if moved:
        listing.notes.append(f"Found under another name: {some(moved, 1)}.")
    return paths
