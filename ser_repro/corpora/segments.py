"""Segments of long recordings.

Compressed audio cannot be entered at an exact sample, so a recording is decoded once into the cache, as raw float32
at 16 kHz. A segment then costs only its own length, in any order and in any process.
"""

import hashlib
import math
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ser_repro import audio
from ser_repro.storage import atomic, cache_dir, digest_of, writing

OVERHANG_SECONDS = 0.1  # Times are rounded, so the last segment may end this much after its file.
# Seconds, or a time span as pandas and audformat write it: `1.5`, `01:02.5` or `0 days 00:01:02.500000`.
TIME = re.compile(r"(?:(\d+) days?,? ?)?(?:(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[-+]\d\d?)?|\.\d+) ?s?)?")


class Span(NamedTuple):
    """A part of a recording, in seconds."""

    start: float
    end: float = math.inf

    def __str__(self) -> str:
        """As it follows a file's name, in the notation of media fragments: `#t=1.5,3`."""
        return "#t=" + ",".join(f"{time:.12g}" for time in self if time != math.inf)


def parse_seconds(text: str) -> float | None:
    """A time in seconds, or None if the text is not one."""
    if not (match := TIME.fullmatch(re.sub(r",(?=\d)", ".", unicodedata.normalize("NFKC", text).lower()))):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 6)


def store_recording(path: str | Path) -> None:
    """Decode a recording of any length into the cache."""
    with atomic(_stored(path)) as partial, partial.open("wb") as file:
        for block in audio.stream(path):
            file.write(block.astype("<f4").data)


def cut(path: str | Path, span: Span) -> np.ndarray:
    """The samples of a span of a stored recording."""
    stored = _stored(path)
    seconds = stored.stat().st_size // 4 / audio.RATE
    if span.start >= seconds or seconds + OVERHANG_SECONDS < span.end < math.inf:
        advice = "times are in seconds, and --columns start=,end= takes whole files"
        raise audio.AudioError(f"{path}{span}", f"lies beyond the {seconds:.2f} s of its file ({advice})")
    first, last = (round(min(time, seconds) * audio.RATE) for time in span)
    return np.fromfile(stored, "<f4", count=last - first, offset=4 * first)


def samples_digest(samples: np.ndarray) -> str:
    """The digest that a 16 kHz mono file of these samples has."""
    return hashlib.sha256(samples.tobytes() + f"{audio.RATE} 1".encode()).hexdigest()[:32]


def read_segment(path: str, span: Span, digest: str) -> np.ndarray:
    """The samples of a segment. Its recording is decoded again only if the cache has lost them."""
    from filelock import FileLock

    if (samples := _intact(path, span, digest)) is not None:
        return samples
    lock = _stored(path).with_suffix(".lock")
    with writing(lock):
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):  # One thread or worker decodes, and the others wait for it.
            if _intact(path, span, digest) is None:
                store_recording(path)
    return cut(path, span)


def _intact(path: str, span: Span, digest: str) -> np.ndarray | None:
    with suppress(OSError, audio.AudioError):
        if samples_digest(samples := cut(path, span)) == digest:
            return samples
    return None


def _stored(path: str | Path) -> Path:
    return cache_dir() / "recordings" / f"{digest_of(str(path))}.f32"
