"""Which of a user's files `predict` may replace, and how it writes them."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ser_repro.errors import InputError
from ser_repro.storage import WriteError, atomic, cache_dir, digest_of, file_digest, write_bytes, writing


class Outputs:
    """Writes files, but never over a recording or the model, and over others' work only with `overwrite`."""

    def __init__(self, recordings: Iterable[Path], model: Path, *, overwrite: bool) -> None:
        self.recordings = _identities(recordings)
        self.model_files = _identities(model.rglob("*")) if (model / "model.json").is_file() else set()
        self.overwrite = overwrite

    def check(self, path: Path) -> None:
        """Refuse a path that may not or cannot be written."""
        with writing(path):
            _check_writable(path)
            if not path.is_file():
                return
            if _identities([path]) & self.recordings:
                raise InputError(f"{path} is one of the recordings; choose another name.")
            if _is_unchanged_output(path):
                return
            if _identities([path]) & self.model_files:
                raise InputError(f"{path} is part of the model; choose another name.")
            if path.stat().st_size and not self.overwrite:
                raise InputError(f"{path} is not as predict wrote it; choose another name, or pass --overwrite.")

    def write(self, path: Path, data: bytes) -> None:
        """Replace a plain file whole or not at all. A link, a pipe or a device is written through."""
        self.check(path)  # It may have been edited while the recordings were heard.
        if path.is_symlink() or (path.exists() and (not path.is_file() or path.stat().st_nlink > 1)):
            with writing(path):
                path.write_bytes(data)
        else:
            with atomic(path) as partial:
                partial.write_bytes(data)
                if path.exists():
                    shutil.copymode(path, partial)
        if path.is_file():
            with suppress(WriteError):  # Without its receipt, the file is only replaced with --overwrite.
                write_bytes(_receipt(path), hashlib.sha256(data).hexdigest().encode())


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What the files that exist are, under whichever name or link they are reached."""
    found = set()
    for path in paths:
        with suppress(OSError, UnicodeError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file.")
    if path.is_symlink() and not path.exists():
        target = Path(os.path.realpath(path))
        if target.is_symlink() or not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: this link leads nowhere.")
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if existing != path and not existing.is_dir():
        raise InputError(f"Cannot write {path}: {existing} is not a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write {path}: {existing} is read-only.")


def _receipt(path: Path) -> Path:
    """Where the digest of what was last written to `path` is kept."""
    return cache_dir() / "written" / digest_of(str(path.resolve()))


def _is_unchanged_output(path: Path) -> bool:
    with suppress(OSError):
        return _receipt(path).read_bytes() == file_digest(path).encode()
    return False
