"""How long jobs will take on this machine, from a short trial of each method."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ser_repro.corpora import Clip
from ser_repro.methods import Method, Network
from ser_repro.runs.job import Job
from ser_repro.runtime import load_keras
from ser_repro.training.keras_options import KerasOptions

TRIAL_CLIPS = 128  # for a method without batches
QUICK_SETTINGS = {"augment": "none", "speaker_normalisation": "false"}


def _some(clips: Sequence[Clip], count: int) -> list[Clip]:
    """Clips of every label and of every length."""
    ordered = sorted(clips, key=lambda clip: (clip.label, clip.seconds))
    count = min(count, len(ordered))
    return [ordered[index * len(ordered) // count] for index in range(count)]


def _network_seconds_per_clip(method: Network, clips: Sequence[Clip]) -> float:
    """From the second epoch on one batch of clips, as the first one compiles."""
    ends: list[float] = []
    clock = load_keras().callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: ends.append(time.perf_counter()))
    trial = method.with_text(QUICK_SETTINGS | {"epochs": "2", "epoch_choice": "last", "rounds": "1"})
    some = _some(clips, method.batch_size)
    replace(trial, keras_options=KerasOptions(callbacks=[clock])).fit(some)
    return (ends[1] - ends[0]) / len(some) * method.epochs


def _seconds_per_clip(method: Method, clips: Sequence[Clip]) -> float:
    if isinstance(method, Network):
        return _network_seconds_per_clip(method, clips)
    some = _some(clips, TRIAL_CLIPS)
    method.fill_cache(some)
    started = time.perf_counter()
    method.with_text(QUICK_SETTINGS).fit(some)
    return (time.perf_counter() - started) / len(some)


class Cost:
    """A rough estimate. It leaves out feature extraction, test curves and the start of each job."""

    def __init__(self) -> None:
        self._per_clip: dict[tuple[str, str], float] = {}

    def seconds(self, job: Job) -> float:
        """Each method is tried once on each corpus, and its arms are taken to be as fast as the first."""
        trial = job.corpus, job.method.name + str(job.method.settings().get("conv_layers", ""))
        if trial not in self._per_clip:
            self._per_clip[trial] = _seconds_per_clip(job.method, job.train)
        sounds, _ = job.method.augmented(job.train, [clip.label for clip in job.train], job.seed)
        return self._per_clip[trial] * len(sounds)
