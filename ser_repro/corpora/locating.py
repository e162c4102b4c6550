"""From the paths that a manifest gives to files."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ser_repro.audio import find_audio
from ser_repro.audio.files import SUFFIXES as AUDIO_SUFFIXES
from ser_repro.corpora.labels import normalise
from ser_repro.corpora.layout import some
from ser_repro.errors import InputError


def locate(cells: list[str], root: Path) -> tuple[dict[str, Path], list[str]]:
    """The file that each of these distinct cells means, and a note if some were found under another name.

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
        path = os.path.normpath(root / os.path.expanduser(cell))  # noqa: PTH111
        spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        if not (existing := next(filter(os.path.isfile, spellings), None)):
            missing.append(index)
        paths.append(Path(existing or path))
    candidates = defaultdict(list)
    with suppress(InputError):
        for file in find_audio(root) if missing else ():
            for start in range(len(root.parts), len(file.parts)):
                candidates[key(file.parts[start:])].append(file)
    moved, taken = [], set(paths)
    for index in missing:
        if len(found := candidates.get(key(Path(written[index]).parts), [])) == 1 and found[0] not in taken:
            paths[index] = found[0]
            moved.append(f"{cells[index]} as {found[0].relative_to(root).as_posix()}")
    return dict(zip(cells, paths, strict=True)), [f"Found under another name: {some(moved, 1)}."] if moved else []
