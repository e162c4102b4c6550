"""One decoder: any ordinary audio file, or an array, to 16 kHz mono float32."""

from ser_repro.audio.blocks import MAX_SECONDS, AudioError
from ser_repro.audio.files import find_audio
from ser_repro.audio.samples import FULL_SCALE, MIN_SECONDS, RATE, Probe, lasts_longer, load, prepare, probe, stream

__all__ = [
    "FULL_SCALE",
    "MAX_SECONDS",
    "MIN_SECONDS",
    "RATE",
    "AudioError",
    "Probe",
    "find_audio",
    "lasts_longer",
    "load",
    "prepare",
    "probe",
    "stream",
]
