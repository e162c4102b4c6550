"""Per-clip features on disk, keyed on the audio's content and the front end's settings."""

import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from ser_repro import parallel, progress
from ser_repro.features.sounds import Sound
from ser_repro.fingerprint import is_ours, source_of
from ser_repro.storage import cache_dir, digest_of, write_bytes

WORTH_PROCESSES_SECONDS = 50  # less audio is done sooner than worker processes start


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Settings that turn samples into one array. Raise `revision` when equal settings give other numbers."""

    revision: ClassVar[int] = 1
    spread: ClassVar[Literal["threads", "processes", "itself"]] = "threads"

    @abstractmethod
    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """The features of 16 kHz mono float samples."""

    @cached_property
    def key(self) -> str:
        settings = {field.name: getattr(self, field.name) for field in fields(self) if field.compare}
        source = [] if is_ours(type(self)) else [source_of(type(self))]
        return f"{type(self).__name__}-{digest_of(self.revision, settings, *source)}"


class Lazy[T]:
    """A list whose items are made when they are read, so that a corpus need not fit in memory."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> T:
        return self._item(index)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(self._length))

    def at(self, indices: Sequence[int]) -> "Lazy[T]":
        """The items at these places."""
        return Lazy(len(indices), lambda index: self[indices[index]])


def store(path: Path, array: np.ndarray) -> None:
    """Write an array as `.npy`, followed by its CRC-32."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    write_bytes(path, buffer.getvalue() + zlib.crc32(buffer.getvalue()).to_bytes(4))


def cached(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The stored array; a missing or damaged one is computed and stored."""
    data = path.read_bytes() if path.is_file() else b""
    if len(data) > 4 and zlib.crc32(memoryview(data)[:-4]) == int.from_bytes(data[-4:]):
        return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    array = compute()
    store(path, array)
    return array


def _compute(front_end: FrontEnd, sound: Sound) -> np.ndarray:
    return front_end(sound.samples())


def extract(front_end: FrontEnd, sounds: Sequence[Sound]) -> Lazy[np.ndarray]:
    """The features of each sound. What the cache lacks is computed now, on all cores; the rest is read on demand."""
    folder = cache_dir() / "features" / front_end.key
    paths = [folder / f"{digest}.npy" if (digest := sound.digest) else None for sound in sounds]
    missing = {path or index: sounds[index] for index, path in enumerate(paths) if not (path and path.is_file())}
    in_memory: dict[int, np.ndarray] = {}
    if missing:
        compute, pending = partial(_compute, front_end), list(missing.values())
        if front_end.spread == "threads":
            arrays = parallel.in_threads(compute, pending)
        elif front_end.spread == "processes" and sum(sound.seconds for sound in pending) > WORTH_PROCESSES_SECONDS:
            arrays = parallel.in_processes(compute, pending)
        else:
            arrays = map(compute, pending)
        for place, array in zip(missing, progress.track(arrays, "Features", len(missing)), strict=True):
            if isinstance(place, int):
                in_memory[place] = array
            else:
                store(place, array)

    def read(index: int) -> np.ndarray:
        path = paths[index]
        return cached(path, partial(_compute, front_end, sounds[index])) if path else in_memory[index]

    return Lazy(len(sounds), read)
