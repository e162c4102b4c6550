"""Which files below a folder are meant as audio."""

import os
from pathlib import Path

from ser_repro.errors import InputError

LOSSLESS = frozenset(".wav .wave .bwf .w64 .rf64 .flac .aif .aiff .aifc .afc .au .snd .caf .sph .nist".split())
LOSSY = frozenset(
    ".mp3 .mp2 .mpa .m2a .mpga .ogg .oga .opus .spx .m4a .m4b .m4r .aac .adts .amr .awb .3ga .wma .mka .weba".split()
)
VIDEO = frozenset(
    ".webm .mkv .mp4 .m4v .f4v .mov .qt .3gp .3gpp .3g2 .avi .flv .wmv .asf .ogv .mpg .mpeg .ts .mts .m2ts".split()
)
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
