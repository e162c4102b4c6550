"""Where the cache lives, how things are named by content, and how files are written whole or not at all."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ser_repro.errors import InputError


def cache_dir() -> Path:
    """The folder for features, downloads and converted weights. `SER_REPRO_CACHE` moves it."""
    return Path(os.environ.get("SER_REPRO_CACHE") or "~/.cache/ser_repro").expanduser()


def digest_of(*parts: Any) -> str:
    """32 hex digits that stand for JSON-like values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def seed_from(*parts: Any) -> int:
    """A 31-bit seed that depends on `parts` alone."""
    return int(digest_of(*parts), 16) % 2**31


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class WriteError(InputError):
    """A file could not be written: the disk is full, or the folder is read-only."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It becomes `path` only if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        hint = " (SER_REPRO_CACHE moves the cache)" if path.is_relative_to(cache_dir()) else ""
        raise WriteError(f"Cannot write {path}: {error.strerror or error}{hint}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file atomically."""
    with atomic(path) as partial:
        partial.write_bytes(data)
