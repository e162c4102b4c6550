"""The values in a Parquet file, as audformat and Hugging Face write them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ser_repro.errors import InputError
from ser_repro.storage import cache_dir, digest_of, write_bytes

BATCH_ROWS = 256  # Rows may hold their audio.


def parquet_rows(path: Path) -> Iterator[list[object]]:
    """The heading, then each row. Class numbers become their names, and embedded audio a file in the cache."""
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            heading = file.schema_arrow.names
            classes = _class_names(file.schema_arrow.metadata or {})
            yield heading
            records = (record for batch in file.iter_batches(BATCH_ROWS) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                for name, value in record.items():
                    if name in classes and isinstance(value, int):
                        record[name] = classes[name].get(value)  # -1 is an unlabelled row
                    elif isinstance(value, dict) and isinstance(value.get("bytes"), bytes):
                        record[name] = _unpacked(path, number, str(value.get("path") or "audio"), value["bytes"])
                yield [record[name] for name in heading]
    except pyarrow.ArrowException:
        raise InputError(f"{path} is not a readable Parquet file; it may be cut off") from None


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """The names of each of Hugging Face's ClassLabel columns."""
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {name: dict(enumerate(feature["names"])) for name, feature in features.items() if "names" in feature}
    return {}


def _unpacked(table: Path, row: int, name: str, data: bytes) -> Path:
    folder = cache_dir().resolve() / "corpora" / "embedded" / digest_of(str(table.parent)) / table.stem / str(row)
    file = folder / (PureWindowsPath(name).name.strip(". ") or "audio")
    if not file.is_file() or file.read_bytes() != data:
        write_bytes(file, data)
    return file
