"""Which column of a table is which, and the table's rows under the package's own column names."""

import csv
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import some
from ser_repro.corpora.partitions import partition_of
from ser_repro.corpora.tables import readings
from ser_repro.errors import InputError

# Headings without case, spaces or punctuation.
HEADINGS = {
    "file": "filepath audiofilepath audiopath wavpath path file filename audiofile wavfile audio wav recording clip",
    "label": "label emotion emotionlabel labels emotions class category target emoclass",
    "speaker": "speaker speakerid speakername spk spkid spkrid actor actorid subject subjectid participant "
    "participantid clientid",
    "session": "session sessionid",
    "fold": "fold foldid testfold split splitset partition",
    "start": "start starttime starts startsec startseconds begin begintime onset offset",
    "end": "end endtime ends endsec endseconds stop stoptime",
    "duration": "duration",
    "clip_id": "clipid",
    "corpus": "corpus",
}
MAX_TITLE_ROWS = 50
Columns = Mapping[str, str]  # the user's heading for some of `HEADINGS`; an empty one ignores that column
Lines = Iterator[tuple[int, list[str]]]


class Table(NamedTuple):
    """A manifest's rows, each with its number in the file."""

    headings: dict[str, str]  # as they are written, for each column that the table has
    rows: list[tuple[int, dict[str, str]]]


def checked_columns(columns: Columns | None) -> Columns:
    """The user's `--columns`, where `split` is another word for `fold`."""
    columns = {} if columns is None else columns
    if not isinstance(columns, Mapping) or not all(isinstance(heading, str) for heading in columns.values()):
        raise InputError(f"columns must map names to headings, as {{'label': 'mood'}} does; got {columns!r}")
    columns = {"fold" if name == "split" else name: heading.strip() for name, heading in columns.items()}
    if unknown := [name for name in columns if name not in HEADINGS]:
        raise InputError(f"--columns has no {unknown[0]!r}; choose from {', '.join(HEADINGS)}")
    return columns


def columns_of(path: Path, columns: Columns) -> set[str]:
    """The columns of a file that may be a manifest. A file that is no table has none."""
    with suppress(InputError):
        heading, _ = _heading(path, columns)
        return set(_candidates(heading, columns))
    return set()


def read_table(path: Path, columns: Columns) -> Table:
    """The rows below the heading. A table that leaves the choice of a column open is refused."""
    heading, lines = _heading(path, columns)
    candidates = _candidates(heading, columns)
    _check_headings(path, heading, candidates, columns)
    body = _body(path, heading, lines)
    if "fold" not in columns:  # Partitions are known by their names, under any heading.
        others = set(range(len(heading))).difference(*candidates.values())
        if found := [index for index in sorted(others) if all(partition_of(cells[index]) for _, cells in body)]:
            candidates["fold"] = candidates.get("fold", []) + found
    for column, (first, *rivals) in candidates.items():
        for other in rivals:
            if column != "file" and not _agree(column, {(cells[first], cells[other]) for _, cells in body}):
                raise InputError(
                    f"{path} has two {column} columns that differ: pass --columns {column}={heading[first]} "
                    f"or --columns {column}={heading[other]}"
                )
    chosen = {column: indices[0] for column, indices in candidates.items()}
    if body:  # Of a path, a bare name and embedded audio, the one that leads to a file.
        _, first_row = body[0]
        chosen["file"] = max(candidates["file"], key=lambda index: os.path.isfile(path.parent / first_row[index]))  # noqa: PTH113
    rows = [(number, {column: cells[index] for column, index in chosen.items()}) for number, cells in body]
    return Table({column: heading[index] for column, index in chosen.items()}, rows)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower()) or heading.strip()


def _candidates(cells: list[str], columns: Columns) -> dict[str, list[int]]:
    """For each column that this row names, its possible positions, the likeliest first."""
    names = [_plain(cell) for cell in cells]
    given = {column: _plain(heading) for column, heading in columns.items()}
    candidates = {}
    for column, usual in HEADINGS.items():
        wanted = [given[column]] if column in given else [name for name in usual.split() if name not in given.values()]
        if found := [index for heading in wanted for index, name in enumerate(names) if name and name == heading]:
            candidates[column] = found
    return candidates


def _heading(path: Path, columns: Columns) -> tuple[list[str], Lines]:
    """The first row that names a file and a label column, and the rows below. Failing that, the likeliest row."""
    likeliest: tuple[tuple[bool, int], list[str]] = (False, 0), []
    for reading in readings(path):
        lines = ((number, cells) for number, cells in enumerate(reading, 1) if "".join(cells).strip())
        with suppress(csv.Error):
            for _, cells in itertools.islice(lines, MAX_TITLE_ROWS):
                heading, found = [cell.strip() for cell in cells], _candidates(cells, columns)
                if "file" in found and "label" in found:
                    return heading, lines
                if (likelihood := ("file" in found, len(cells))) > likeliest[0]:
                    likeliest = likelihood, heading
    return likeliest[1], iter(())


def _check_headings(path: Path, heading: list[str], candidates: dict[str, list[int]], columns: Columns) -> None:
    seen = some([repr(cell[:40]) for cell in heading if cell], 12) or "none"
    if absent := [name for column, name in columns.items() if name and column not in candidates]:
        raise InputError(f"{path} has no column {absent[0]!r}; its headings seem to be {seen}")
    if lacking := [column for column in ("file", "label") if column not in candidates]:
        raise InputError(
            f"{path} has no heading row that names a {' and a '.join(lacking)} column; its headings seem to be {seen}. "
            f"Pass --columns {','.join(f'{column}=HEADING' for column in lacking)}"
        )
    # Times under headings such as `start_ms` must not be passed over.
    words = {word for cell in heading for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", cell)}
    timed = {"start", "end"} <= {word.lower() for word in words}
    starts, ends = "start" in candidates, "end" in candidates or "duration" in candidates
    if not {"start", "end"} & columns.keys() and (starts or timed) and not (starts and ends):
        raise InputError(
            f"{path} seems to list segments: name the columns of their times, in seconds, with "
            "--columns start=HEADING,end=HEADING, or take whole files with --columns start=,end="
        )


def _body(path: Path, heading: list[str], lines: Lines) -> list[tuple[int, list[str]]]:
    """The rows that are neither comments nor the heading again, each as wide as the heading."""
    body = []
    try:
        for number, written in lines:
            cells = [cell.strip() for cell in written]
            if cells == heading or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[len(heading) :]):
                raise InputError(f"{path}: row {number} has more cells than the heading; quote text with separators")
            body.append((number, cells + [""] * (len(heading) - len(cells))))
    except csv.Error as error:
        raise InputError(f"{path} is not a valid table: {error}") from None
    return body


def _agree(column: str, pairs: set[tuple[str, str]]) -> bool:
    """Whether it makes no difference which of two columns is taken, given the pairs of their values."""
    if column in ("speaker", "session", "fold"):  # An id and a name may group the clips alike.
        return len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs})
    return all(canonical_label(first) == canonical_label(second) for first, second in pairs)
