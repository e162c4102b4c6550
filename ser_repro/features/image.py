"""The three-plane image that MSCRNN-A's convolutional stream reads.

These functions take one clip as a NumPy array. With `xp=keras.ops`, they take a batch of clips inside a Keras model.
"""

from types import ModuleType
from typing import Any

import numpy as np

type Array = Any  # a NumPy array, or a tensor of Keras's back end
IMAGE_SIZE = 227


def delta(frames: Array, xp: ModuleType = np) -> Array:
    """The regression slope over two frames on each side. Edge frames repeat, so any length works."""
    count = xp.shape(frames)[-2]

    def shifted(steps: int) -> Array:
        return xp.take(frames, xp.clip(xp.arange(count) + steps, 0, count - 1), axis=-2)

    return (shifted(1) - shifted(-1) + 2 * (shifted(2) - shifted(-2))) / 10


def three_planes(log_mel: Array, xp: ModuleType = np) -> Array:
    """`(frames, bands)` to `(frames, bands, 3)`: static, delta and delta-delta."""
    slope = delta(log_mel, xp)
    return xp.stack([log_mel, slope, delta(slope, xp)], axis=-1)


def _resize_rows(picture: Array, size: int, xp: ModuleType) -> Array:
    rows = xp.shape(picture)[-3]
    centres = (np.arange(size) + 0.5) / size
    position = xp.maximum(xp.array(rows, "float32") * centres.astype("float32") - 0.5, 0)
    below = xp.array(position, "int32")
    share = position - xp.array(below, "float32")
    low = xp.take(picture, below, axis=-3)
    high = xp.take(picture, xp.minimum(below + 1, rows - 1), axis=-3)
    return low + share[:, None, None] * (high - low)


def to_image(planes: Array, size: int | tuple[int, int] = IMAGE_SIZE, xp: ModuleType = np) -> Array:
    """`(frames, bands, 3)` to `(size, size, 3)` with frequency as rows, the lowest band first.

    Bilinear with half-pixel centres and no antialiasing, as `keras.ops.image.resize` does it.
    """
    rows, columns = (size, size) if isinstance(size, int) else size
    return _resize_rows(xp.swapaxes(_resize_rows(planes, columns, xp), -3, -2), rows, xp)
