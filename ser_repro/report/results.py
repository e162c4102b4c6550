"""Result: one arm on one corpus, from the plan and the records alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ser_repro.evaluation.metrics import METRICS, confusion
from ser_repro.evaluation.statistics import Estimate, estimate, pseudo_values
from ser_repro.methods import METHODS
from ser_repro.report import departures
from ser_repro.report.departures import Departure
from ser_repro.report.published import TITLES, Published, published
from ser_repro.runs.folder import Folder
from ser_repro.runs.plan import Plan, PlannedArm, PlannedClip, PlannedCorpus, PlannedSplit
from ser_repro.runs.record import Failure, Record


@dataclass(frozen=True)
class Scored:
    """One finished job. `truth` and `predicted` are positions in the corpus's `labels`."""

    fold: int
    seed: int
    record: Record
    clips: list[PlannedClip]
    labels: list[str]

    def in_corpus_labels(self, predicted: Sequence[int]) -> np.ndarray:
        return np.array([self.labels.index(label) for label in self.record["labels"]])[list(predicted)]

    @cached_property
    def truth(self) -> np.ndarray:
        number = {label: index for index, label in enumerate(self.labels)}
        return np.array([number[clip.label] for clip in self.clips])

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.in_corpus_labels(self.record["predicted"])

    def counts(self, predicted: np.ndarray | None = None) -> np.ndarray:
        """The confusion matrix of the job's predictions, or of others."""
        return confusion(self.truth, self.predicted if predicted is None else predicted, len(self.labels))

    def score(self, metric: str) -> float:
        return METRICS[metric](self.counts())


class Hole(NamedTuple):
    fold: int
    seed: int
    cause: str


@dataclass(frozen=True)
class Result:
    """While a planned job lacks its record, the arm has no score: a mean of the rest would hide the hole."""

    plan: Plan
    corpus: PlannedCorpus
    split: PlannedSplit
    arm: PlannedArm
    jobs: list[Scored]
    holes: list[Hole]

    @property
    def complete(self) -> bool:
        return not self.holes

    # What was run.

    @property
    def method(self) -> str | None:
        """The name of the package's method. It is None for a user's own, whatever that is called."""
        identity = self.jobs[0].record["method"] if self.jobs else None
        return identity["name"] if identity and identity["class"] is None and "source" not in identity else None

    @property
    def settings(self) -> dict[str, object]:
        return self.arm.settings or (self.jobs[0].record["method"]["settings"] if self.jobs else {})

    def _marked(self, name: str) -> str:
        marks = {
            "leaking": self.arm.leaks and "leaking" not in name,
            "beyond the papers": self.plan.paper and self.uses_whisper,
            "incomplete": not self.complete,
        }
        return name + "".join(f" ({mark})" for mark, applies in marks.items() if applies)

    @property
    def uses_whisper(self) -> bool:
        return self.method == "whisper" or self.settings.get("whisper", "none") != "none"

    @property
    def label(self) -> str:
        """The arm's name, with what a reader must not miss."""
        return self._marked(self.arm.name)

    @property
    def title(self) -> str:
        """The same under the name that the papers use."""
        first_word, space, rest = self.arm.name.partition(" ")
        known = TITLES.get(first_word, first_word) + space + rest if first_word == self.method else self.arm.name
        return self._marked(self.arm.title or known)

    @cached_property
    def _papers_numbers(self) -> list[Published]:
        """What a paper published for this arm and method under the experiment's protocol, on any corpus."""
        plan = self.plan
        if plan.paper is None and not plan.is_evaluation:
            return []
        rows = [row for row in published() if (row.arm, row.method) == (self.arm.name, self.method)]
        return [row for row in rows if plan.paper in (row.paper, None) and plan.paper_split in (row.split, None)]

    def published(self, metric: str) -> Published | None:
        """The paper's number, on the same corpus only."""
        same = (row for row in self._papers_numbers if (row.corpus, row.metric) == (self.corpus.known_as, metric))
        return next(same, None)

    @property
    def one_label_jobs(self) -> int:
        """How many jobs gave every test clip the same label."""
        return sum(len(set(job.predicted)) == 1 < len(set(job.truth)) for job in self.jobs)

    @cached_property
    def differences(self) -> list[Departure]:
        paper_split = self.plan.paper_split if self.plan.paper else next((r.split for r in self._papers_numbers), None)
        found = departures.of_corpus(self.plan, self.corpus)
        found += departures.of_protocol(self.corpus, self.split, self.arm, paper_split)
        if self.holes:
            found.append(Departure(f"no score: {len(self.holes)} of {len(self.arm.jobs)} jobs are missing"))
        if self.one_label_jobs:
            found.append(Departure(f"predicts a single label in {self.one_label_jobs} of {len(self.jobs)} jobs"))
        if not self.jobs:
            return found
        if self.plan.paper and not self.method:
            found.append(Departure("the user's own method"))
        found += departures.of_settings(self.method, self.settings, self.arm.paper_settings if self.method else {})
        return found + departures.of_record(self.jobs[0].record, [method.caveat for method in METHODS.values()])

    @property
    def departures(self) -> list[str]:
        """Every way in which this run is not the paper's."""
        return [departure.text for departure in self.differences]

    def how_it_ran(self) -> dict[str, str]:
        """Precision, epoch choice, devices and versions."""
        records = [job.record for job in self.jobs]
        epochs = {"last": "the last", "validation": "the best on validation clips"}
        versions = Counter(f"{name} {version}" for record in records for name, version in record["versions"].items())
        switches = {item for record in records for item in record.get("gpu_arithmetic", {}).items()}
        devices = sorted({record["device"] for record in records})
        return {
            "precision": str(self.settings.get("precision", "")),
            "epoch scored": epochs.get(str(self.settings.get("epoch_choice")), ""),
            "device": ", ".join(devices + sorted(f"{name} {'on' if on else 'off'}" for name, on in switches)),
            "job seconds": f"{sum(record['seconds'] for record in records):.0f}",
            "versions": ", ".join(versions),
        }

    # Scores.

    def is_mean_of_folds(self, metric: str) -> bool:
        """The papers average their folds, and so does a score that stands beside one of theirs. Others are pooled.

        A fold may lack classes, and then the mean of the folds' UA is no mean of the classes' recalls.
        """
        protocol = (self.plan.paper, self.corpus.known_as, self.split.name, metric)
        in_papers_table = any((row.paper, row.corpus, row.split, row.metric) == protocol for row in published())
        return in_papers_table or self.published(metric) is not None

    def _mean_by(self, group: Callable[[Scored], int], metric: str) -> dict[int, float]:
        scores: dict[int, list[float]] = {}
        for job in self.jobs:
            scores.setdefault(group(job), []).append(job.score(metric))
        return {name: float(np.mean(values)) for name, values in scores.items()}

    def by_fold(self, metric: str) -> dict[int, float]:
        """Each fold's score, with its seeds averaged."""
        return self._mean_by(lambda job: job.fold, metric)

    def _counts_by(self, group: Callable[[Scored, PlannedClip], Hashable]) -> dict[Hashable, np.ndarray]:
        size = len(self.corpus.labels)
        counts: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros((size, size), np.int32))
        for job in self.jobs:
            for clip, truth, predicted in zip(job.clips, job.truth, job.predicted, strict=True):
                counts[group(job, clip)][truth, predicted] += 1
        return counts

    @cached_property
    def _counts_by_speaker(self) -> dict[Hashable, np.ndarray]:
        return self._counts_by(lambda job, clip: clip.speaker)

    def by_speaker(self, metric: str) -> dict[str, float]:
        return {str(name): METRICS[metric](counts) for name, counts in self._counts_by_speaker.items() if name}

    @property
    def unit(self) -> str:
        """What an interval is taken over: folds, or the test speakers of a single fold that did not train on them."""
        unheard = self.split.speaker_independent or self.split.name == "cross"
        return "speaker" if len(self.split.tests) == 1 and unheard and None not in self._counts_by_speaker else "fold"

    @cached_property
    def _counts_by_unit(self) -> list[np.ndarray]:
        by_unit = self._counts_by_speaker if self.unit == "speaker" else self._counts_by(lambda job, clip: job.fold)
        return list(by_unit.values())

    @cached_property
    def _pseudo_values(self) -> dict[str, np.ndarray]:
        return {name: pseudo_values(metric, self._counts_by_unit) for name, metric in METRICS.items()}

    def values(self, metric: str, *, pooled: bool) -> np.ndarray:
        """One number for each unit. Their mean is the score, and their spread gives its interval."""
        if pooled or self.unit == "speaker":
            return self._pseudo_values[metric]
        return np.array(list(self.by_fold(metric).values()))

    @property
    def overlap(self) -> float:
        """Test over training clips where the Nadeau-Bengio correction applies: in folds of the same speakers."""
        shuffled = self.split.name == "cv5" or (self.split.name == "given" and not self.split.speaker_independent)
        return 1 / (self.split.folds - 1) if shuffled and self.split.folds > 1 else 0.0

    def score(self, metric: str, *, pooled: bool = False) -> Estimate | None:
        """The score with its interval. `pooled` insists on that form, for a comparison with arms that have it."""
        if not self.complete:
            return None
        found = estimate(self.values(metric, pooled=pooled or not self.is_mean_of_folds(metric)), self.overlap)
        if found.low is None or found.high is None:
            return found
        return Estimate(found.mean, max(found.low, 0.0), min(found.high, 100.0))

    def pooled(self, metric: str) -> float | None:
        return METRICS[metric](np.sum(self._counts_by_unit, axis=0)) if self.complete else None

    def combined(self, metric: str, by_job: Sequence[np.ndarray]) -> float:
        """One score from these confusion matrices of jobs, formed as the arm's own is."""
        if self.is_mean_of_folds(metric):
            return float(np.mean([METRICS[metric](counts) for counts in by_job]))
        return METRICS[metric](np.sum(by_job, axis=0))

    def seed_deviation(self, metric: str) -> float | None:
        """The standard deviation of the score from seed to seed."""
        seeds = {job.seed for job in self.jobs}
        if not self.complete or len(seeds) < 2:
            return None
        scores = [self.combined(metric, [job.counts() for job in self.jobs if job.seed == seed]) for seed in seeds]
        return float(np.std(scores, ddof=1))

    def curves(self, name: str) -> np.ndarray | None:
        """`(jobs, epochs)`. A training that a callback stopped early keeps its last value."""
        found = [job.record["curves"].get(name, []) for job in self.jobs]
        if not self.complete or not all(found):
            return None
        epochs = max(map(len, found))
        return np.array([np.pad(curve, (0, epochs - len(curve)), mode="edge") for curve in found])

    def confusion(self) -> np.ndarray:
        """Each true label's predictions in percent. A label that was never tested has a row of NaN."""
        counts = np.sum(self._counts_by_unit, axis=0)
        return np.asarray(100 * counts / np.where(counts.any(1), counts.sum(1), np.nan)[:, None])


def all_pooled(results: Sequence[Result], metric: str) -> bool:
    """Whether these arms are compared by their pooled scores: unless each is a mean of folds."""
    return not all(result.is_mean_of_folds(metric) for result in results)


def read_results(plan: Plan, folder: Folder) -> list[Result]:
    """One result per corpus and arm. Only the records that the plan's keys name are read."""
    splits = {(split.corpus, split.name): split for split in plan.splits}
    results = []
    for corpus in plan.corpora:
        for arm in (arm for arm in plan.arms if arm.corpus == corpus.name):
            result = Result(plan, corpus, splits[corpus.name, arm.split], arm, [], [])
            for fold, seed, key in arm.jobs:
                outcome = folder.outcome(key)
                if isinstance(outcome, Failure):
                    result.holes.append(Hole(fold, seed, outcome.error))
                else:
                    clips = [corpus.clips[position] for position in result.split.tests[str(fold)]]
                    result.jobs.append(Scored(fold, seed, outcome, clips, corpus.labels))
            results.append(result)
    return results
