"""The cells of a CSV, TSV or xlsx file, as text."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from ser_repro.audio.files import SUFFIXES
from ser_repro.errors import InputError

MAX_MEGABYTES = 256
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t|"
END = "\uffff"  # a last line that no text has
AUDIO_NAME = re.compile("|".join(rf"\w\{suffix}\b" for suffix in SUFFIXES), re.IGNORECASE)


def readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The ways to read the file as rows: one for each sheet of a workbook, or for each separator of a text."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{path} is too large for a manifest: the limit is {MAX_MEGABYTES} MB")
    data = path.read_bytes()
    if data.startswith(b"PK\x03\x04"):
        yield from _sheets(path, data)
        return
    from charset_normalizer import from_bytes

    if (text := from_bytes(data).best()) is None:
        raise InputError(f"{path} is not a manifest: expected CSV, TSV or xlsx, or a corpus's folder")
    _check_rows(path, max(data.count(b"\n"), data.count(b"\r")))
    for separator in SEPARATORS:
        yield _rows(str(text), separator)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    """A stray quotation mark makes one cell of all the rows up to the next, or to the end. That must not pass."""
    lines = io.StringIO(f"{text}\n{END}", newline=None)
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        if cells == [END]:
            return
        for cell in cells:
            rest = cell.partition("\n")[2]
            if rest and (rest.endswith(END) or (separator in rest and AUDIO_NAME.search(rest))):
                raise csv.Error(f"a quotation mark before {cell.splitlines()[0][:40]!r} is not closed")
        yield cells


def _sheets(path: Path, data: bytes) -> Iterator[Iterator[list[str]]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers state them wrongly, which would drop rows.
                rows: list[list[str]] = []
                for row in sheet.iter_rows(values_only=True):
                    rows.append(["" if cell is None else str(cell) for cell in row])
                    _check_rows(path, len(rows))
                yield iter(rows)
    except InputError:
        raise
    except Exception:  # openpyxl lets the errors of zipfile and its XML parsers through.
        raise InputError(f"{path} is not a readable xlsx workbook; if it is an archive, unpack it first") from None


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS + 1:
        raise InputError(f"{path} is too long for a manifest: the limit is {MAX_ROWS:,} rows")
