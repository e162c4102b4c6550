"""The three-plane image that MSCRNN-A's convolutional stream reads."""

import numpy as np

IMAGE_SIZE = 227


def delta(frames: np.ndarray) -> np.ndarray:
    """The regression slope over two frames on each side. Edge frames repeat, so any length works."""
    padded = np.pad(frames, [(2, 2), (0, 0)], mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10


def three_planes(log_mel: np.ndarray) -> np.ndarray:
    """`(frames, bands)` to `(frames, bands, 3)`: static, delta and delta-delta."""
    slope = delta(log_mel)
    return np.stack([log_mel, slope, delta(slope)], axis=-1)


def _resize_rows(array: np.ndarray, size: int) -> np.ndarray:
    position = np.clip((np.arange(size) + 0.5) * len(array) / size - 0.5, 0, len(array) - 1)
    below = position.astype(int)
    share = (position - below).astype(array.dtype)[:, None, None]
    low = array[below]
    return low + share * (array[np.minimum(below + 1, len(array) - 1)] - low)


def to_image(planes: np.ndarray, size: int = IMAGE_SIZE) -> np.ndarray:
    """`(frames, bands, 3)` to `(size, size, 3)` with frequency as rows, the lowest band first.

    Bilinear with half-pixel centres and no antialiasing, as `keras.ops.image.resize` does it.
    """
    return _resize_rows(np.ascontiguousarray(_resize_rows(planes, size).swapaxes(0, 1)), size)
