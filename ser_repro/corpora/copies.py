"""Finding the clips that hold one recording, though they differ in channels, gain, sample rate or codec.

The fine structure of a whole clip's spectrum is a random pattern that belongs to its waveform. Gain, delay, padding
and filters leave the pattern as it is, and codecs blur it a little. Another take of the sentence has another pattern.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ser_repro.corpora.corpus import Clip

BITS = 512
LOWEST_HERTZ, STEP_HERTZ = 200, 2  # up to 1224 Hz, where speech is strong and low bit rates keep it best
# The correlation of unrelated fingerprints has a standard deviation of 0.86 / sqrt(turns), where `turns` counts the
# changes between rising and falling. A very short sound has few of them. Copies lie seven such deviations above 0.
LEAST_SCORE = 7 * 0.86
ORDERS = 96


class Fingerprint:
    """Takes a recording in blocks. Each bit says whether its spectrum rises from one frequency to the next."""

    def __init__(self) -> None:
        self._sum = np.zeros(0, np.float32)
        self._count = self._rate = 0
        self._energy = 0.0

    def add(self, mono: np.ndarray, rate: int) -> None:
        """Stretches of 0.5 s are added up. Their sum has the spectrum of the whole at each multiple of 2 Hz."""
        period = rate // math.gcd(rate, STEP_HERTZ)
        offset = self._count % period
        padded = np.zeros(-(-(offset + len(mono)) // period) * period, np.float32)
        padded[offset : offset + len(mono)] = mono
        total = padded.reshape(-1, period).sum(axis=0)
        self._sum = self._sum + total if self._count else total
        self._count += len(mono)
        self._energy += float(mono @ mono)
        self._rate = rate

    def digest(self) -> bytes:
        """The bits, or nothing if the sound has no such pattern."""
        step = STEP_HERTZ * len(self._sum) // self._rate
        spectrum = np.abs(np.fft.rfft(self._sum)[LOWEST_HERTZ // STEP_HERTZ * step :: step][: BITS + 1])
        if len(spectrum) <= BITS or spectrum.max() ** 2 < 1e-4 * self._energy:  # Only rounding noise is in the band.
            return b""
        rises = spectrum[1:] > spectrum[:-1]
        # A steady tone, or the edges of a very short clip, give a pattern that repeats itself and that others share.
        signs = np.where(rises, 1.0, -1.0)
        if np.correlate(signs[16:], signs[:384]).max() > 0.35 * 384:
            return b""
        return np.packbits(rises, bitorder="little").tobytes()


def tied(clips: Sequence[Clip]) -> tuple[Clip, ...]:
    """The clips with their `group`: the least digest among their copies and their speaker's segments of their file."""
    fingerprints = {clip.digest: clip.fingerprint for clip in clips if clip.fingerprint}
    pairs = list(_similar_pairs(fingerprints))
    pairs += [(clip.digest, clip.tied_to) for clip in clips if clip.tied_to]
    segmented = {clip.path for clip in clips if clip.span}
    anonymous = {clip.path for clip in clips if not clip.speaker}
    first: dict[tuple[str, str | None], str] = {}
    for clip in clips:
        if clip.path in segmented:
            speaker = None if clip.path in anonymous else clip.speaker
            pairs.append((clip.digest, first.setdefault((clip.path, speaker), clip.digest)))
    least = _least_of_sets(pairs)
    return tuple(replace(clip, tied_to=least[clip.digest]) if clip.digest in least else clip for clip in clips)


def copy_sets(clips: Sequence[Clip]) -> list[list[Clip]]:
    """The groups of several whole files, which are copies of each other."""
    groups = defaultdict(list)
    for clip in clips:
        if not clip.span:
            groups[clip.group].append(clip)
    return [group for group in groups.values() if len(group) > 1]


def _similar_pairs(fingerprints: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Sort by four bytes of the fingerprints and compare neighbours, many times over. Copies soon meet."""
    digests = sorted(fingerprints)
    rows = np.frombuffer(b"".join(map(fingerprints.__getitem__, digests)), np.uint8).reshape(-1, BITS // 8)
    words = rows.view("<u8")
    turns = np.bitwise_count(words ^ (words >> 1)).sum(axis=1)
    most_different = BITS * (1 - LEAST_SCORE / np.sqrt(turns + 1)) / 2
    random = np.random.RandomState(0)  # NumPy keeps this generator's numbers the same in every version.
    found = []
    for _ in range(ORDERS):
        keys = rows.take(random.permutation(BITS // 8)[:4], axis=1).view("<u4")[:, 0]
        order = np.argsort(keys.astype(np.int64) * len(keys) + np.arange(len(keys)))  # without ties
        ordered, limits = words.take(order, axis=0), most_different[order]
        different = np.einsum("ij->i", np.bitwise_count(ordered[1:] ^ ordered[:-1]), dtype=np.int16)
        close = np.flatnonzero(different <= np.minimum(limits[1:], limits[:-1]))
        found.append(order[close] * len(digests) + order[close + 1])
    for pair in np.unique(np.concatenate(found)).tolist():
        yield digests[pair // len(digests)], digests[pair % len(digests)]


def _least_of_sets(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each name in the pairs, the least name that a chain of pairs leads to."""
    if not pairs:
        return {}
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(name for pair in pairs for name in pair)
    for pair in pairs:
        sets.merge(*pair)
    least: dict[str, str] = {}
    for members in sets.subsets():
        least |= dict.fromkeys(members, min(members))
    return least
