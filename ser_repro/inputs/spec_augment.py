"""SpecAugment (Park et al. 2019): stretches of time and of frequency are hidden from a training example."""

import numpy as np

MASKS = 2  # on each axis
WIDEST_TIME_MASK = 0.1  # as a share of the axis
WIDEST_BAND_MASK = 0.15


def masked(spectrogram: np.ndarray, time_axis: int, band_axis: int, random: np.random.Generator) -> np.ndarray:
    """A copy in which the hidden values are the spectrogram's mean."""
    mean = spectrogram.mean(axis=(time_axis, band_axis))
    spectrogram = spectrogram.copy()
    for axis, widest in ((time_axis, WIDEST_TIME_MASK), (band_axis, WIDEST_BAND_MASK)):
        rows = np.moveaxis(spectrogram, axis, 0)
        for _ in range(MASKS):
            width = random.integers(0, round(widest * len(rows)), endpoint=True)
            start = random.integers(0, len(rows) - width, endpoint=True)
            rows[start : start + width] = mean
    return spectrogram
