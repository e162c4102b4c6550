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
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the file system within the block into one line that names `path`."""
    try:
        yield
    except OSError as error:
        in_cache = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(cache_dir()))  # even in a loop of links
        hint = " (SER_REPRO_CACHE moves the cache)" if in_cache else ""
        raise WriteError(f"Cannot write {path}: {error.strerror or error}{hint}") from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It becomes `path` only if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file atomically."""
    with atomic(path) as partial:
        partial.write_bytes(data)


def visible(folder: Path) -> list[Path]:
    """What a folder holds, hidden names aside."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


class DamagedError(InputError):
    """A stored file is not as it was written."""


def write_document(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    """Write JSON that says what it is, in which format version, and carries a checksum."""
    document = {"kind": kind, "format": version, **content, "checksum": digest_of(content)}
    lines = (f"{json.dumps(name)}: {json.dumps(value, separators=(',', ':'))}" for name, value in document.items())
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_document(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The content that `write_document` wrote, in this format version or an older one."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        if content.pop("kind") == kind:
            if (found := content.pop("format")) > version:
                raise InputError(
                    f"{path} has format {found}, and this release reads up to {version}: upgrade ser_repro."
                )
            if content.pop("checksum") == digest_of(content):
                return content
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise DamagedError(f"{path} is damaged, or is not a {kind}.")
