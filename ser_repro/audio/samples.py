"""From decoded blocks to what every model hears: checked, mono, 16 kHz, within 16-bit full scale."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ser_repro.audio.blocks import BLOCK_SAMPLES, MAX_SECONDS, AudioError, Block
from ser_repro.audio.decode import decode

RATE = 16000
MIN_SECONDS = 0.1
MIN_RATE, MAX_RATE = 1000, 768000
MAX_CHANNELS = 64
FULL_SCALE = 32767 / 32768  # openSMILE wraps anything higher round to -1
SILENCE = 2.5 / 32768  # peak to peak: digital silence, even with an offset or 16-bit dither
MAX_PEAK = 256  # beyond any overload: these are integers stored as floats, and clipping would leave a square wave
INVERTED = -0.5  # Below this correlation, the mean of two channels would lose more than three quarters of their power.


class Probe(NamedTuple):
    """What a usable file holds, before resampling."""

    digest: str  # of the samples, rate and channel count: lossless copies agree
    seconds: float
    rate: int
    channels: int
    clipped: float  # the share of samples at full scale


def load(path: str | Path) -> np.ndarray:
    """A whole file as float32 mono at 16 kHz. Raises AudioError if it is unusable or longer than MAX_SECONDS."""
    return np.concatenate(list(_resampled(_checked(decode(path), path, MAX_SECONDS))))


def stream(path: str | Path) -> Iterator[np.ndarray]:
    """The samples of `load` in blocks, for recordings of any length. AudioError may come as late as the last block."""
    return _resampled(_checked(decode(path), path, np.inf))


def prepare(samples: ArrayLike, rate: float) -> np.ndarray:
    """An array as `load` would give it: integers or floats, shaped (frames,), (frames, channels) or the reverse."""
    source = "The audio array"
    try:
        array, rate = np.asarray(samples), float(rate)
    except (TypeError, ValueError):
        raise AudioError(source, "needs a rectangular array of numbers and a sample rate in hertz") from None
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(source, f"must hold real numbers in 1 or 2 dimensions, not {array.dtype} {array.shape}")
    if not array.size:
        raise AudioError(source, "holds no samples")
    _check_rate(rate, source)
    array = array.reshape(len(array), -1)
    if array.shape[1] > array.shape[0]:
        array = array.T
    if array.shape[1] > MAX_CHANNELS:
        raise AudioError(source, f"has {array.shape[1]} channels, more than {MAX_CHANNELS}; pass one clip at a time")
    offset, scale = _integer_scale(array)
    size = BLOCK_SAMPLES // array.shape[1]
    blocks = (
        Block((array[start : start + size].astype(np.float32) - offset) / scale, round(rate), len(array) / rate)
        for start in range(0, len(array), size)
    )
    return np.concatenate(list(_resampled(_checked(blocks, source, MAX_SECONDS))))


def probe(path: str | Path, listen: Callable[[np.ndarray, int], None] | None = None) -> Probe:
    """Check a file as `load` does and describe it, without resampling or keeping its samples.

    `listen(samples, rate)` gets each mono block in order, at the file's own rate.
    """
    digest, count, clipped = hashlib.sha256(), 0, 0
    for block, mono in _checked(decode(path), path, MAX_SECONDS):
        if listen:
            listen(mono, block.rate)
        digest.update(np.ascontiguousarray(block.frames, "<f4").data)
        count += len(block.frames)
        clipped += int(np.count_nonzero(np.abs(block.frames) >= FULL_SCALE))
    channels = block.frames.shape[1]
    digest.update(f"{block.rate} {channels}".encode())
    return Probe(digest.hexdigest()[:32], count / block.rate, block.rate, channels, clipped / (count * channels))


def lasts_longer(path: str | Path, seconds: float) -> bool:
    """Whether a file can be opened and is longer than `seconds`. No more of it is read than is needed to tell."""
    count = 0
    with suppress(AudioError):
        for block in decode(path):
            count += len(block.frames)
            if block.stated_seconds > seconds or count > seconds * block.rate:
                return True
    return False


def _integer_scale(array: np.ndarray) -> tuple[int, int]:
    """The zero and the full scale of an array. Wide integers that fit 16 bits, as from a list, are 16-bit samples."""
    if array.dtype.kind == "f":
        return 0, 1
    bits = min(8 * array.dtype.itemsize, 32)
    if array.dtype.kind == "u":
        return 2 ** (bits - 1), 2 ** (bits - 1)
    if bits == 32 and array.min() >= -32768 and array.max() <= 32767:
        bits = 16
    return 0, 2 ** (bits - 1)


def _check_rate(rate: float, source: str | Path) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(source, f"has a sample rate of {rate:g} Hz, outside {MIN_RATE} to {MAX_RATE} Hz")


def _in_phase(frames: np.ndarray) -> np.ndarray:
    """The frames with each inverted channel turned over, so that it does not cancel the first loud one."""
    if frames.shape[1] == 1:
        return frames
    channels = np.ascontiguousarray(frames.T)
    channels = channels - channels.mean(axis=1, keepdims=True)
    levels = np.sqrt(np.einsum("ct,ct->c", channels, channels))
    first = np.argmax(levels >= levels.max() / 2)
    inverted = np.einsum("ct,t->c", channels, channels[first]) < INVERTED * levels * levels[first]
    return np.where(inverted, -frames, frames) if inverted.any() else frames


def _mean_of_channels(frames: np.ndarray) -> np.ndarray:
    """`frames.mean(axis=1)`, which NumPy takes ten times as long for."""
    return frames[:, 0] if frames.shape[1] == 1 else reduce(np.add, frames.T) / frames.shape[1]


def _checked(blocks: Iterable[Block], source: str | Path, max_seconds: float) -> Iterator[tuple[Block, np.ndarray]]:
    """Each block with the mean of its channels. Refuses whatever would give meaningless features."""
    count = 0
    low, high = np.inf, -np.inf
    for block in blocks:
        _check_rate(block.rate, source)
        count += len(block.frames)
        seconds = count / block.rate
        if max(seconds, block.stated_seconds) > max_seconds:
            raise AudioError(source, f"is too long: a clip may last {max_seconds / 60:g} minutes; cut it into parts")
        peak = np.abs(block.frames).max()
        if not np.isfinite(peak):
            raise AudioError(source, "has samples that are not finite (NaN or infinity)")
        if peak > MAX_PEAK:
            raise AudioError(source, f"has float samples as large as {peak:.0f}; scale them to between -1 and 1")
        block = block._replace(frames=_in_phase(block.frames))
        mono = _mean_of_channels(block.frames)
        low, high = min(low, mono.min()), max(high, mono.max())
        yield block, mono
    if not count:
        raise AudioError(source, "is empty: it holds no samples")
    if seconds < MIN_SECONDS:
        raise AudioError(source, f"is too short: {int(seconds * 1000)} ms, and {MIN_SECONDS * 1000:g} ms are needed")
    if high - low <= SILENCE:
        raise AudioError(source, "is silent")


def _resampled(blocks: Iterable[tuple[Block, np.ndarray]]) -> Iterator[np.ndarray]:
    resampler = None
    for block, mono in blocks:
        if block.rate != RATE:
            import soxr

            resampler = resampler or soxr.ResampleStream(block.rate, RATE, 1, dtype="float32", quality="HQ")
            mono = resampler.resample_chunk(np.ascontiguousarray(mono))
        if len(mono):
            yield np.clip(mono, -1, FULL_SCALE)
    if resampler and len(rest := resampler.resample_chunk(np.zeros(0, np.float32), last=True)):
        yield np.clip(rest, -1, FULL_SCALE)
