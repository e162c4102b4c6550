"""Copies of a training clip as another voice might say it, and as another room or line might carry it."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ser_repro.audio import FULL_SCALE, RATE
from ser_repro.features.sounds import Sound, derived_digest
from ser_repro.storage import seed_from

REVISION = 2  # raise it when a copy sounds otherwise
COPIES = 3
SPEED_CHANGE = (0.04, 0.14)
MARGIN_SECONDS = (0.01, 0.15)  # added on each side, as a detector's cuts vary; noise and echo fill them
NOISE_DECIBELS = (8.0, 28.0)  # below the speech
MURMUR_DECIBELS = (8.0, 20.0)  # below the speech
MURMUR_OCTAVES = (-0.7, 0.8)  # from the speaker's voice to each of the others
REVERBERATION_SECONDS = (0.25, 0.9)  # until the echo is 60 dB down
SPARSE_SECONDS = (0.03, 0.1)  # until single reflections have merged
ECHO_DECIBELS = (-14.0, 2.0)  # below the direct sound; a metre or more from the mouth, the echo is the louder


def _spectrum(samples: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The spectrum of at least `length` samples, and its frequencies in hertz. A round size keeps it fast."""
    size = -(-length // 4096) * 4096
    return np.fft.rfft(samples, size), np.fft.rfftfreq(size, 1 / RATE)


def change_speed(samples: np.ndarray, factor: float) -> np.ndarray:
    """Play `factor` times as fast, which also moves the pitch and the formants."""
    import soxr

    return np.asarray(soxr.resample(samples, RATE * factor, RATE))


def _coloured_noise(length: int, random: Generator) -> np.ndarray:
    """Anything from hiss to rumble: a random slope, with random bumps on it."""
    slope = random.uniform(-6, 1.5)
    spectrum, hertz = _spectrum(random.standard_normal(length), length)
    octaves = np.log2(np.maximum(hertz, 62.5) / 62.5)
    decibels = slope * octaves + np.interp(octaves, np.arange(8), random.normal(0, 3, 8))
    return np.fft.irfft(spectrum * 10 ** (decibels / 20))[:length]


def _swell(length: int, random: Generator) -> np.ndarray:
    """A level that comes and goes, as that of wind and traffic does."""
    levels = random.lognormal(0, 0.7, 2 + 3 * length // RATE)
    return np.asarray(np.interp(np.linspace(0, len(levels) - 1, length), range(len(levels)), levels))


def _mixed(samples: np.ndarray, noise: np.ndarray, decibels: float) -> np.ndarray:
    gain = samples.std() / max(noise.std(), 1e-12) / 10 ** (decibels / 20)
    return np.asarray(samples + gain * noise)


def add_noise(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Add steady or swelling noise."""
    noise = _coloured_noise(len(samples), random)
    if random.random() < 0.3:
        noise *= _swell(len(samples), random)
    return _mixed(samples, noise, random.uniform(*NOISE_DECIBELS))


def add_murmur(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Add other voices. Each is the clip at another speed, forwards or backwards, so that no other clip is heard."""
    murmur = np.zeros(len(samples))
    for _ in range(random.integers(3, 8)):
        voice = change_speed(samples[:: random.choice([-1, 1])], 2 ** random.uniform(*MURMUR_OCTAVES))
        murmur += np.resize(np.roll(voice, random.integers(len(voice))), len(samples))
    return _mixed(samples, murmur, random.uniform(*MURMUR_DECIBELS))


def add_echo(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Add a room's reverberation: single reflections that thicken into noise and die away."""
    length = int(random.uniform(*REVERBERATION_SECONDS) * RATE)
    density = 0.01 + (np.arange(length) / RATE / random.uniform(*SPARSE_SECONDS)) ** 2
    reflections = random.standard_normal(length) * (random.random(length) < density)
    response = reflections * np.geomspace(1, 1e-3, length)
    response *= 10 ** (-random.uniform(*ECHO_DECIBELS) / 20) / np.linalg.norm(response)
    response[0] = 1
    spectrum, _ = _spectrum(samples, len(samples) + length)
    return np.fft.irfft(spectrum * _spectrum(response, len(samples) + length)[0])[: len(samples)]


def telephone_band(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Keep about 300 to 3400 Hz, with the slopes of Butterworth filters."""
    spectrum, hertz = _spectrum(samples, len(samples))
    low, high = random.uniform(100, 400), random.uniform(3200, 3900)
    power = (1 - 1 / (1 + (hertz / low) ** 8)) / (1 + (hertz / high) ** 32)
    return np.fft.irfft(spectrum * np.sqrt(power))[: len(samples)]


# For each copy: whether it may be slower (-1), as fast (0) or faster (1), and each change with its probability.
RECIPES = (
    ([0], [(add_murmur, 1.0)]),
    ([1], [(add_echo, 1.0), (add_noise, 0.3)]),
    ([-1, 1], [(add_noise, 0.4), (telephone_band, 0.5)]),
)


def perturb(samples: np.ndarray, copy: int) -> np.ndarray:
    """Copy 0, 1 or 2 of a clip, at its loudness. The samples seed it, so every fold finds its features in the cache."""
    random = np.random.default_rng(seed_from(hashlib.sha256(samples.tobytes()).hexdigest(), copy))
    directions, changes = RECIPES[copy]
    changed = change_speed(samples, 1 + random.choice(directions) * random.uniform(*SPEED_CHANGE))
    changed = np.pad(changed, (random.uniform(*MARGIN_SECONDS, size=2) * RATE).astype(int))
    for change, probability in changes:
        if random.random() < probability:
            changed = change(changed, random)
    changed = changed * (samples.std() / max(changed.std(), 1e-12))
    return np.asarray(np.clip(changed, -1, FULL_SCALE), np.float32)


@dataclass(frozen=True)
class Perturbed:
    """One perturbed copy of a sound. Its `seconds` are the original's, which differ a little."""

    source: Sound
    copy: int

    @property
    def digest(self) -> str | None:
        return derived_digest([self.source], "perturbed", REVISION, self.copy)

    @property
    def seconds(self) -> float:
        return self.source.seconds

    @property
    def speaker(self) -> str | None:
        """Another voice, so speaker normalisation keeps it apart from the original's."""
        return self.source.speaker and f"{self.source.speaker} (copy {self.copy})"

    def samples(self) -> np.ndarray:
        return perturb(self.source.samples(), self.copy)
