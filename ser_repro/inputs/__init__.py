"""How one clip becomes each input of a network. Nothing here needs Keras."""

from ser_repro.inputs.base import Input
from ser_repro.inputs.crops import Crops, Planes, Samples
from ser_repro.inputs.frames import Frames
from ser_repro.inputs.image import Image, ImageSegments, Scaling
from ser_repro.inputs.vectors import Embedding, SelectedFunctionals

__all__ = [
    "Crops",
    "Embedding",
    "Frames",
    "Image",
    "ImageSegments",
    "Input",
    "Planes",
    "Samples",
    "Scaling",
    "SelectedFunctionals",
]
