"""What `predict` may be given: files, folders and arrays, alone or in any collection."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ser_repro import audio
from ser_repro.audio.samples import MAX_CHANNELS
from ser_repro.errors import InputError

type Source = str | os.PathLike[str] | ArrayLike | tuple[int, ArrayLike] | Mapping[str, Any]


@dataclass(frozen=True)
class Samples:
    """An array, a tensor, a Series or a list of numbers, with its rate."""

    values: ArrayLike
    rate: float


def _holds_samples(source: object) -> bool:
    """Whether this is one waveform, and not a collection of sources."""
    if isinstance(source, list | tuple):
        first = source[0] if source else None
        is_frame = isinstance(first, list | tuple) and len(first) <= MAX_CHANNELS and _holds_samples(first)
        return isinstance(first, Number) or is_frame
    holds_text_or_objects = getattr(getattr(source, "dtype", None), "kind", None) in ("O", "U", "T")
    return hasattr(source, "__array__") and not holds_text_or_objects


def expand(source: Any, rate: float | None) -> list[Path | Samples]:
    """The recordings in `source`, in order. A folder without audio stays, to get its error."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return [*(audio.find_audio(path) if path.is_dir() else [])] or [path]
    if isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], Number) and _holds_samples(source[1]):
        return [Samples(source[1], np.asarray(source[0]).item())]  # as Gradio gives it
    if isinstance(source, Mapping) and {"array", "sampling_rate"} <= set(source):
        return [Samples(source["array"], source["sampling_rate"])]  # as Hugging Face's datasets give it
    if _holds_samples(source):
        if rate is None:
            raise InputError("An array needs its sampling rate: predict(samples, rate=16000).")
        return [Samples(source, rate)]
    if not isinstance(source, Iterable) or isinstance(source, bytes | bytearray | Mapping):
        raise InputError(f"predict takes files, folders and arrays of samples; got {type(source).__name__}.")
    return [recording for item in source for recording in expand(item, rate)]


def blocks_of(recording: Path | Samples) -> Iterator[np.ndarray]:
    """The recording as a stream of 16 kHz mono samples."""
    if isinstance(recording, Samples):
        yield audio.prepare(recording.values, recording.rate)
    elif recording.is_dir():
        raise InputError(f"{recording}: this folder holds no audio files")
    else:
        yield from audio.stream(recording)
