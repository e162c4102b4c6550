"""Copies of a training clip as another voice might say it, and as another room or line might carry it."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ser_repro.audio import FULL_SCALE, RATE
from ser_repro.features.sounds import Sound, derived_digest
from ser_repro.storage import seed_from

REVISION = 1  # raise it when a copy sounds otherwise
COPIES = 3
SPEED_CHANGE = (0.04, 0.14)
MARGIN_SECONDS = (0.01, 0.15)  # added on each side, as a detector's cuts vary; noise and echo fill them
NOISE_DECIBELS = (8.0, 28.0)  # below the speech
REVERBERATION_SECONDS = (0.15, 0.9)  # until the echo is 60 dB down
ECHO_DECIBELS = (-6.0, 10.0)  # below the direct sound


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
    spectrum, hertz = _spectrum(random.standard_normal(length), length)
    octaves = np.log2(np.maximum(hertz, 62.5) / 62.5)
    decibels = random.uniform(-6, 1.5) * octaves + np.interp(octaves, np.arange(8), random.normal(0, 3, 8))
    return np.fft.irfft(spectrum * 10 ** (decibels / 20))[:length]


def _swelling_noise(length: int, random: Generator) -> np.ndarray:
    """Noise that comes and goes, as wind and traffic do."""
    levels = random.lognormal(0, 0.7, 2 + 3 * length // RATE)
    return np.asarray(
        _coloured_noise(length, random) * np.interp(np.linspace(0, len(levels) - 1, length), range(len(levels)), levels)
    )


def _murmur(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Distant voices, made of the clip itself played backwards, so that no other clip is heard in it."""
    voices = [change_speed(samples[::-1], random.uniform(0.7, 1.4)) for _ in range(4)]
    return np.sum([np.resize(np.roll(voice, random.integers(len(voice))), len(samples)) for voice in voices], axis=0)


def add_noise(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Add steady noise, swelling noise or a murmur."""
    kind = random.random()
    if kind < 0.5:
        noise = _coloured_noise(len(samples), random)
    elif kind < 0.7:
        noise = _swelling_noise(len(samples), random)
    else:
        noise = _murmur(samples, random)
    gain = samples.std() / max(noise.std(), 1e-12) / 10 ** (random.uniform(*NOISE_DECIBELS) / 20)
    return np.asarray(samples + gain * noise)


def add_echo(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Add a room's reverberation, modelled as noise that dies away."""
    length = int(random.uniform(*REVERBERATION_SECONDS) * RATE)
    response = random.standard_normal(length) * np.geomspace(1, 1e-3, length)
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


# For each copy: whether it is slower (-1), faster (1) or either (0), and each change with its probability.
RECIPES = (
    (-1, [(add_noise, 1.0)]),
    (1, [(add_echo, 1.0), (add_noise, 0.3)]),
    (0, [(add_noise, 0.4), (telephone_band, 0.5)]),
)


def perturb(samples: np.ndarray, copy: int) -> np.ndarray:
    """Copy 0, 1 or 2 of a clip, at its loudness. The samples seed it, so every fold finds its features in the cache."""
    random = np.random.default_rng(seed_from(hashlib.sha256(samples.tobytes()).hexdigest(), copy))
    direction, changes = RECIPES[copy]
    direction = direction or int(random.choice([-1, 1]))
    changed = change_speed(samples, 1 + direction * random.uniform(*SPEED_CHANGE))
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
