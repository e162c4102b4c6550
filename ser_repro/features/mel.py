"""The papers' log-mel front ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ser_repro.audio import RATE
from ser_repro.features.cache import FrontEnd

WINDOW_SAMPLES = 400  # 25 ms
HOP_SAMPLES = 160  # 10 ms


def spectrum(samples: np.ndarray, window: np.ndarray, fft_size: int) -> np.ndarray:
    """Magnitudes `(frames, fft_size // 2 + 1)`. Frames are not centred, and a partial last one is dropped."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(window))[::HOP_SAMPLES]
    return np.abs(np.fft.rfft(frames * window, fft_size))


def periodic_hann() -> np.ndarray:
    return np.hanning(WINDOW_SAMPLES + 1)[:-1]


def _htk_mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


@dataclass(frozen=True)
class LogMel(FrontEnd):
    """`ln(mel + offset)` of 25 ms frames every 10 ms on the HTK scale, shaped `(frames, bands)`."""

    bands: int = 64
    lower_edge_hertz: float = 0.0
    upper_edge_hertz: float = 8000.0
    window: Literal["hamming", "hann"] = "hamming"
    exponent: Literal[1, 2] = 2  # magnitude or power
    offset: float = 1e-6
    linear_in: Literal["hertz", "mel"] = "hertz"  # the axis along which a filter's slopes are straight
    min_samples: int = WINDOW_SAMPLES  # shorter input gets zeros at its end
    fft_size: int = 512

    @cached_property
    def filters(self) -> np.ndarray:
        """The mel matrix, `(fft_size // 2 + 1, bands)`, without area normalisation."""
        low, high = self.lower_edge_hertz, self.upper_edge_hertz
        if self.linear_in == "hertz":
            from librosa.filters import mel

            return np.asarray(
                mel(sr=RATE, n_fft=self.fft_size, n_mels=self.bands, fmin=low, fmax=high, htk=True, norm=None).T
            )
        bins = _htk_mel(np.fft.rfftfreq(self.fft_size, 1 / RATE))
        edges = np.linspace(_htk_mel(low), _htk_mel(high), self.bands + 2)
        return np.stack([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(self.bands)], axis=1)

    @property
    def window_values(self) -> np.ndarray:
        return periodic_hann() if self.window == "hann" else np.hamming(WINDOW_SAMPLES)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        samples = np.pad(samples, (0, max(0, self.min_samples - len(samples))))
        mel = spectrum(samples, self.window_values, self.fft_size) ** self.exponent @ self.filters
        return np.log(mel + self.offset).astype(np.float32)


VGGISH = LogMel(lower_edge_hertz=125, upper_edge_hertz=7500, window="hann", exponent=1, offset=0.01, linear_in="mel")
MSCRNN_MEL = LogMel()
ACRNN_MEL = LogMel(bands=40)
