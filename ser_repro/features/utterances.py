"""Cutting a recording into the pieces that are classified: utterances, or fixed windows where there is no detector."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ser_repro.audio import MIN_SECONDS, RATE
from ser_repro.features.cache import FrontEnd, extract
from ser_repro.features.detectors import DETECTORS, FRAME_SAMPLES, FRAMES_PER_SECOND, runs
from ser_repro.features.sounds import WHOLE_CLIP_SECONDS, Sound, Window, decoded, windows

PAUSE_SECONDS = 0.3  # a shorter gap never ends an utterance
LONG_PAUSE_SECONDS = 0.9  # a longer gap always does
PHRASE_SECONDS = 1.0  # a gap between those two does so if there is this much speech on each side
SHORTEST_SECONDS = 0.18
LONGEST_SECONDS = 20.0
MARGIN_SECONDS = 0.13  # kept on each side, as a detector misses soft first and last sounds
SILENCE_SAMPLES = 400  # 25 ms; a shorter run of zeros may be a quiet room at 16 bits
STRETCH_SAMPLES = 60 * RATE  # how much of a recording is searched at a time
MOST_UNHEARD = 0.5  # a detector that finds nothing in more of a label's clips is the wrong one for the corpus

Span = tuple[int, int]


def _joined(spans: list[Span], gap_seconds: float, unless_seconds: float = np.inf) -> list[Span]:
    """Join spans of frames that are less than `gap_seconds` apart, unless both last `unless_seconds`."""
    joined = spans[:1]
    for start, stop in spans[1:]:
        last_start, last_stop = joined[-1]
        close = start - last_stop < gap_seconds * FRAMES_PER_SECOND
        both_long = min(last_stop - last_start, stop - start) >= unless_seconds * FRAMES_PER_SECOND
        if close and not both_long:
            joined[-1] = (last_start, stop)
        else:
            joined.append((start, stop))
    return joined


def _divided(start: int, stop: int, speech: np.ndarray) -> list[Span]:
    """Cut a span of frames that is too long where it is least like speech, away from its ends."""
    if stop - start <= LONGEST_SECONDS * FRAMES_PER_SECOND:
        return [(start, stop)]
    edge = round(LONGEST_SECONDS / 4 * FRAMES_PER_SECOND)
    cut = start + edge + int(speech[start + edge : stop - edge].argmin())
    return _divided(start, cut, speech) + _divided(cut, stop, speech)


def utterance_spans(speech: np.ndarray) -> list[Span]:
    """The start and stop of each utterance in samples, from a detector's value for each frame."""
    phrases = _joined(runs(speech > 0), PAUSE_SECONDS)
    margin = round(MARGIN_SECONDS * FRAMES_PER_SECOND)
    spans = []
    for start, stop in _joined(phrases, LONG_PAUSE_SECONDS, PHRASE_SECONDS):
        if stop - start >= SHORTEST_SECONDS * FRAMES_PER_SECOND:
            spans += _divided(max(start - margin, 0), min(stop + margin, len(speech)), speech)
    return [(start * FRAME_SAMPLES, stop * FRAME_SAMPLES) for start, stop in spans]


def _trimmed(start: int, utterance: np.ndarray) -> tuple[int, np.ndarray]:
    """Drop the digital silence of an edited recording from the margins. Its logarithm is far from any room's."""
    sounding = np.flatnonzero(np.abs(utterance) > 1e-5 * np.abs(utterance).max())
    if not len(sounding) or sounding[-1] - sounding[0] < MIN_SECONDS * RATE:
        return start, utterance.copy()
    first = int(sounding[0]) if sounding[0] >= SILENCE_SAMPLES else 0
    stop = sounding[-1] + 1 if len(utterance) - sounding[-1] > SILENCE_SAMPLES else len(utterance)
    return start + first, utterance[first:stop].copy()


def utterances(blocks: Iterable[np.ndarray], detector: str) -> Iterator[tuple[int, np.ndarray]]:
    """Cut a stream at its pauses into `(first sample, utterance)` pairs, in bounded memory."""
    detect = DETECTORS[detector]
    held, offset = np.empty(0, np.float32), 0
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) > STRETCH_SAMPLES:
            # What ends near the end of the stretch may go on, so it is searched again with the next stretch.
            settled = STRETCH_SAMPLES - 4 * RATE
            spans = utterance_spans(detect(held[:STRETCH_SAMPLES]))
            finished = [(start, stop) for start, stop in spans if stop <= settled]
            for start, stop in finished:
                yield _trimmed(offset + start, held[start:stop])
            unfinished = min([settled] + [start for start, stop in spans if stop > settled])
            done = max([unfinished - RATE] + [stop for _, stop in finished])
            held, offset = held[done:], offset + done
    for start, stop in utterance_spans(detect(held)):
        yield _trimmed(offset + start, held[start:stop])


@dataclass(frozen=True)
class UtteranceBounds(FrontEnd):
    """`(utterances, 2)`: the start and stop of each in samples. As a front end, it is cached with the features."""

    detector: str

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        bounds = [(start, start + len(utterance)) for start, utterance in utterances([samples], self.detector)]
        return np.array(bounds, np.int64).reshape(-1, 2)


def suitable_detector(sounds: Sequence[Sound], labels: Sequence[str]) -> str:
    """The first detector that hears most sounds of every label, or "none". Silero does not hear cries or tones."""
    _, classes = np.unique(labels, return_inverse=True)
    for detector in DETECTORS:
        unheard = [len(bounds) == 0 for bounds in extract(UtteranceBounds(detector), sounds)]
        if np.all(np.bincount(classes, unheard) <= MOST_UNHEARD * np.bincount(classes)):
            return detector
    return "none"


def _utterances_of(sounds: Sequence[Sound], detector: str) -> list[list[Sound]]:
    found = extract(UtteranceBounds(detector), sounds)
    return [[Window(sound, *span) for span in bounds.tolist()] for sound, bounds in zip(sounds, found, strict=True)]


def _windows_of(sound: Sound, seconds: float) -> list[Sound]:
    if sound.seconds <= WHOLE_CLIP_SECONDS:
        return [sound]
    return [Window(sound, start, start + len(part)) for start, part in windows([decoded(sound)], seconds)]


def pieces(sounds: Sequence[Sound], detector: str, window_seconds: float) -> list[list[Sound]]:
    """The utterances of each labelled sound. One without any is kept: whole, or in windows if it is long."""
    found = _utterances_of(sounds, detector) if detector in DETECTORS else [[] for _ in sounds]
    return [spoken or _windows_of(sound, window_seconds) for sound, spoken in zip(sounds, found, strict=True)]
