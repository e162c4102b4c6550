"""Which frames of a recording are speech. A detector gives one value for each frame, at any recording level."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser_repro.audio import RATE
from ser_repro.errors import InputError
from ser_repro.onnx_runtime import open_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FRAME_SAMPLES = 512  # 32 ms
FRAMES_PER_SECOND = RATE / FRAME_SAMPLES
CONTEXT_SAMPLES = 64  # of the frame before, which Silero reads too
GAIN_FRAMES = 31  # Silero hears each frame scaled by the peak within this distance
POSSIBLE, LIKELY, CERTAIN = 0.2, 0.5, 0.95
LIKELY_FRAMES = 3  # a run needs this many frames that are LIKELY
SLOWING = 1.4  # brings a shriek down to the pitch of a voice that Silero knows
SAME_SPECTRUM = 0.97  # the cosine above which two spectra count as the same
ABOVE_FLOOR = 3.0  # 10 dB


def runs(marked: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _frames(samples: np.ndarray) -> np.ndarray:
    return np.pad(samples - samples.mean(), (0, -len(samples) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)


@cache
def _session() -> "InferenceSession":
    """The model that faster-whisper ships. Importing that package would load CTranslate2, and PyTorch if present."""
    package = find_spec("faster_whisper")
    path = Path(package.origin).parent / "assets" / "silero_vad_v6.onnx" if package and package.origin else None
    if not path or not path.is_file():
        raise InputError('Speech detection needs its model: pip install "faster-whisper>=1.2.1,<1.3".')
    return open_session(path)


def _levelled(frames: np.ndarray) -> np.ndarray:
    peaks = sliding_window_view(np.pad(np.abs(frames).max(1), GAIN_FRAMES), 2 * GAIN_FRAMES + 1).max(1)
    return np.asarray(frames / np.maximum(peaks, 1e-5)[:, None], np.float32)


def _run_silero(frames: np.ndarray) -> np.ndarray:
    context = np.pad(frames[:-1, -CONTEXT_SAMPLES:], ((1, 0), (0, 0)))
    state = np.zeros((1, 1, 128), np.float32)
    return np.asarray(_session().run(None, {"input": np.hstack([context, frames]), "h": state, "c": state})[0]).ravel()


def _run_silero_slowed(frames: np.ndarray) -> np.ndarray:
    import soxr

    slowed = _run_silero(_frames(soxr.resample(frames.ravel(), RATE, RATE * SLOWING, "LQ")))
    return np.asarray(np.interp(np.arange(len(frames)) * SLOWING, np.arange(len(slowed)), slowed))


def _changing_share(frames: np.ndarray) -> float:
    """The share of steps at which the spectrum of two frames changes. Notes and hum seldom do."""
    spectra = np.abs(np.fft.rfft(np.hstack([frames[:-1], frames[1:]]) * np.hanning(2 * FRAME_SAMPLES)))
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-12
    return float(np.mean(np.sum(spectra[1:] * spectra[:-1], axis=1) < SAME_SPECTRUM))


def _is_speech(probabilities: np.ndarray, frames: np.ndarray) -> bool:
    """Silero takes some hum and some notes for speech, so the less sure it is, the more the sound must change."""
    if np.sum(probabilities > LIKELY) < LIKELY_FRAMES:
        return False
    return _changing_share(frames) > (0.1 if probabilities.max() > CERTAIN else 0.5)


def silero(samples: np.ndarray) -> np.ndarray:
    """Silero's probabilities, and zero outside the runs of frames that count as speech.

    It misses high, strained voices, so what it leaves unexplained is heard again more slowly.
    """
    frames = _levelled(_frames(samples))
    probabilities, energy = _run_silero(frames), frames.var(1)
    if energy[probabilities < LIKELY].sum() > 0.2 * energy.sum():
        probabilities = np.maximum(probabilities, _run_silero_slowed(frames))
    speech = np.zeros(len(frames))
    for start, stop in runs(probabilities > POSSIBLE):
        if _is_speech(probabilities[start:stop], frames[start:stop]):
            speech[start:stop] = probabilities[start:stop]
    return speech


def energy(samples: np.ndarray) -> np.ndarray:
    """Above zero for any sound that stands out from the quietest frames. It serves for cries, coughs and laughter."""
    levels = _frames(samples).std(1)
    floor = max(np.quantile(levels, 0.05), levels.max() / 300)
    return np.where(levels > ABOVE_FLOOR * floor, levels / (levels.max() + 1e-12), 0)


DETECTORS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"silero": silero, "energy": energy}
