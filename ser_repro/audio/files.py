"""Which files below a folder are meant as audio."""

import os
from pathlib import Path

from ser_repro.errors import InputError

LOSSLESS = frozenset({".wav", ".wave", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".sph"})
LOSSY = frozenset({".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".amr", ".3gp", ".wma", ".mka", ".weba"})
VIDEO = frozenset({".webm", ".mp4", ".mov", ".mkv"})
SUFFIXES = LOSSLESS | LOSSY | VIDEO


def find_audio(folder: str | Path) -> list[Path]:
    """The audio files below `folder`, sorted. Dot files and `__MACOSX` are skipped; links are followed, once each."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}")

    found: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        found += (here / name for name in names if name[0] != "." and name[name.rfind(".") :].lower() in SUFFIXES)
    return sorted(found, key=Path.as_posix)
