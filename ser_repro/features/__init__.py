"""From 16 kHz samples to what the models read: log-mel spectra, images, openSMILE functionals and Mix-wav."""

from ser_repro.features.cache import FrontEnd, extract
from ser_repro.features.image import three_planes, to_image
from ser_repro.features.mel import ACRNN_MEL, MSCRNN_MEL, VGGISH, LogMel
from ser_repro.features.mixwav import mix_wav, multiples
from ser_repro.features.smile import Functionals

__all__ = [
    "ACRNN_MEL",
    "MSCRNN_MEL",
    "VGGISH",
    "FrontEnd",
    "Functionals",
    "LogMel",
    "extract",
    "mix_wav",
    "multiples",
    "three_planes",
    "to_image",
]
