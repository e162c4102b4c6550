"""A small synthetic corpus for trying the package: vowels from a source-filter model, with prosody by emotion.

It is not speech, and a score on it says nothing about real emotion recognition.
"""

import io
import itertools
from typing import NamedTuple

import numpy as np
import soundfile

from ser_repro.audio import RATE
from ser_repro.corpora.layout import Entry, Listing
from ser_repro.storage import cache_dir, seed_from, write_bytes

NAME = "demo"
DESCRIPTION = "Synthetic, made on the spot: 128 speech-like clips, 4 voices, 4 emotions"
REVISION = 1  # Raise it when the sound changes, so that cached clips are not reused.
TAKES = 8


class Prosody(NamedTuple):
    pitch: float  # times the voice's own
    swing: float  # of the pitch, in octaves
    syllables_per_second: float
    tilt: float  # harmonic k has amplitude k ** -tilt
    breath: float
    peak: float


EMOTIONS = {
    "anger": Prosody(1.3, 0.10, 6.5, 0.2, 0.060, 0.8),
    "happiness": Prosody(1.9, 0.40, 4.5, 0.9, 0.004, 0.5),
    "neutral": Prosody(1.0, 0.06, 3.5, 1.4, 0.008, 0.25),
    "sadness": Prosody(0.8, 0.02, 1.8, 2.5, 0.002, 0.1),
}
VOICES = {"s1": (115, 0.95), "s2": (130, 1.0), "s3": (150, 1.05), "s4": (170, 1.1)}  # pitch in hertz, formant scale
VOWEL_FORMANTS = np.array([(730, 1090, 2440), (530, 1840, 2480), (300, 2290, 3010), (570, 840, 2410), (320, 870, 2240)])


def synthesize(speaker: str, emotion: str, take: int) -> np.ndarray:
    """One to two seconds of syllables, the same on every call."""
    random = np.random.default_rng(seed_from(NAME, speaker, emotion, take))
    (hertz, formant_scale), prosody = VOICES[speaker], EMOTIONS[emotion]
    time = np.arange(int(RATE * random.uniform(1, 2))) / RATE
    melody = np.sin(2 * np.pi * (random.uniform(1.5, 2.5) * time + random.random()))
    pitch = hertz * prosody.pitch * random.uniform(0.95, 1.05) * 2 ** (prosody.swing * melody - 0.08 * time)
    # One period of the source, read at the pitch's speed. Its harmonics stay below the Nyquist frequency.
    harmonics = np.arange(1, int(RATE / 2 / pitch.max())) ** -prosody.tilt
    period = np.fft.irfft(np.r_[0, -1j * harmonics], 4096)
    source = period[(np.cumsum(pitch / RATE) % 1 * 4096).astype(int)]
    frequencies = np.fft.rfftfreq(2**14, 1 / RATE)[:, None]
    syllables = []
    for part in np.array_split(source, max(2, round(time[-1] * prosody.syllables_per_second))):
        formants = random.choice(VOWEL_FORMANTS) * formant_scale
        tract = 0.1 + (1 / (1 + ((frequencies - formants) / 110) ** 2)).sum(axis=1)
        vowel = np.fft.irfft(np.fft.rfft(part, 2**14) * tract)[: len(part)]
        voiced = vowel / np.abs(vowel).max() + prosody.breath * random.standard_normal(len(part))
        syllables.append(voiced * np.hanning(len(part)) * random.uniform(0.7, 1))
    speech = np.concatenate(syllables) * prosody.peak * random.uniform(0.8, 1)
    return speech + 2e-4 * random.standard_normal(len(speech))


def listing() -> Listing:
    """The clips in the cache, made where they are missing."""
    root = cache_dir().resolve() / "corpora" / f"{NAME}-{REVISION}"
    entries = []
    for speaker, emotion, take in itertools.product(VOICES, EMOTIONS, range(1, TAKES + 1)):
        path = root / emotion / f"{speaker}_{take}.wav"
        if not path.is_file():
            file = io.BytesIO()
            soundfile.write(file, synthesize(speaker, emotion, take), RATE, "PCM_16", format="WAV")
            write_bytes(path, file.getvalue())
        entries.append(Entry(f"{emotion}/{path.stem}", path, emotion, speaker))
    return Listing(NAME, root, entries, "the synthesizer", "its four voices", known=True)
