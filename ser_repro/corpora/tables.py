"""The cells of a CSV, TSV, xlsx, JSON Lines or Parquet file, as text."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from ser_repro.audio.files import SUFFIXES
from ser_repro.corpora.parquet import parquet_rows
from ser_repro.errors import InputError

MAX_MEGABYTES = 256
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t|"
END = "\uffff"  # a last line that no text has
AUDIO_NAME = re.compile("|".join(rf"\w\{suffix}\b" for suffix in SUFFIXES), re.IGNORECASE)


def readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The ways to read the file as rows: one for each sheet of a workbook, or for each separator of a text."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        yield _as_text(path, parquet_rows(path))
        return
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{path} is too large for a manifest: the limit is {MAX_MEGABYTES} MB")
    data = path.read_bytes()
    if magic == b"PK\x03\x04":
        yield from _sheets(path, data)
        return
    import chardet

    encoding = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a manifest: expected CSV, TSV, xlsx, JSON Lines or Parquet, or a folder")
    _check_rows(path, max(data.count(b"\n"), data.count(b"\r")))
    text = data.decode(encoding, errors="replace")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        yield _as_text(path, _json_rows(path, text))
        return
    for separator in SEPARATORS:
        yield _rows(text, separator)


def _as_text(path: Path, rows: Iterable[Iterable[object]]) -> Iterator[list[str]]:
    for count, row in enumerate(rows, 1):
        _check_rows(path, count)
        # Hugging Face writes an audio column as {"path": ...}.
        values = (value.get("path") if isinstance(value, dict) else value for value in row)
        yield ["" if value is None else str(value) for value in values]


def _json_rows(path: Path, text: str) -> Iterator[list[object]]:
    """The keys, then the values of each object. The objects follow each other, or are the items of one array."""
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    records, position, text = [], 0, text.strip()
    try:
        while position < len(text):
            value, position = decoder.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
            position = space.match(text, position).end()  # type: ignore[union-attr]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON Lines: {error}") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'{path} must hold one object for each clip, such as {{"file": "1.wav", "label": "sad"}}')
    heading = list(dict.fromkeys(key for record in records for key in record))
    yield heading
    for record in records:
        yield [record.get(key) for key in heading]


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
                yield iter(list(_as_text(path, sheet.iter_rows(values_only=True))))
    except InputError:
        raise
    except Exception:  # openpyxl lets the errors of zipfile and its XML parsers through.
        raise InputError(f"{path} is not a readable xlsx workbook; if it is an archive, unpack it first") from None


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS + 1:
        raise InputError(f"{path} is too long for a manifest: the limit is {MAX_ROWS:,} rows")
