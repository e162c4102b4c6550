"""A reconstruction of DCNN-DTPM (Zhang et al. 2018), from its abstract and from other people's code."""

import keras
from keras import ops

from ser_repro.models.alexnet import IMAGE_SHAPE, alexnet_dense, alexnet_maps, choose_trunk
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.pyramid import GroupByClip, TemporalPyramid
from ser_repro.models.starting_weights import StartingWeights, Weights


def DCNNDTPM(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    p: float = 1.0,
    name: str = "dcnn_dtpm",
) -> keras.Model:
    """AlexNet through fc7 on every segment of a clip, then a temporal pyramid.

    Inputs: right-padded "segments" (any number, 227, 227, 3) and "length", the number of real ones. The layers have
    the names that they have in `AlexNet`.

    Args:
        include_top: If False, give the pyramid's vector, 7 * 4096 wide, on which the paper trains a linear SVM.
        p: The power of the pyramid's Lp pooling. The paper learns it, in a way that is not known here.

    The other arguments are `AlexNet`'s.

    >>> import numpy as np
    >>> encoder = DCNNDTPM(weights=None, include_top=False)
    >>> encoder.predict_on_batch({"segments": np.zeros((1, 2, 227, 227, 3)), "length": np.array([2])}).shape
    (1, 28672)
    """
    starting = StartingWeights.read(weights, "alexnet")
    segments = keras.Input((None, *IMAGE_SHAPE), name="segments")
    length = keras.Input((), dtype="int32", name="length")
    images = ops.reshape(segments, (-1, *IMAGE_SHAPE))
    x = alexnet_dense(alexnet_maps(images, choose_trunk(trunk, starting))[-1])
    x = GroupByClip(name="by_clip")(x, segments)
    x = TemporalPyramid(p, name="pyramid")(x, length)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional([segments, length], x, name=name))
