"""How one clip becomes each input of a network. Nothing here needs Keras."""

from ser_repro.inputs.base import Input
from ser_repro.inputs.crops import Crops, Planes, Samples
from ser_repro.inputs.frames import FrameCrops, Frames
from ser_repro.inputs.image import Image, ImageCrops, ImageSegments, Scaling
from ser_repro.inputs.vectors import AllFunctionals, Embedding, SelectedFunctionals

__all__ = [
    "AllFunctionals",
    "Crops",
    "Embedding",
    "FrameCrops",
    "Frames",
    "Image",
    "ImageCrops",
    "ImageSegments",
    "Input",
    "Planes",
    "Samples",
    "Scaling",
    "SelectedFunctionals",
]
