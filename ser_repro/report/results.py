"""Result: one arm on one corpus, from the plan and the records alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ser_repro.evaluation.metrics import METRICS, confusion
from ser_repro.evaluation.splits import SPLITS
from ser_repro.evaluation.statistics import Estimate, estimate
from ser_repro.report.published import Published, published
from ser_repro.runs.folder import Folder, Record
from ser_repro.runs.plan import Plan, PlannedArm, PlannedCorpus, PlannedSplit


@dataclass(frozen=True)
class Scored:
    """One finished job. `truth` and `predicted` are positions in the corpus's labels."""

    fold: int
    seed: int
    record: Record
    clips: list[list[Any]]
    truth: np.ndarray
    predicted: np.ndarray

    def score(self, metric: str) -> float:
        return METRICS[metric](self.truth, self.predicted)


@dataclass(frozen=True)
class Result:
    """While a planned job lacks its record, the arm has no score: a mean of the rest would hide the hole."""

    plan: Plan
    corpus: PlannedCorpus
    split: PlannedSplit
    arm: PlannedArm
    jobs: list[Scored]
    holes: list[tuple[int, int, str]]  # fold, seed and cause

    @property
    def complete(self) -> bool:
        return not self.holes

    @property
    def label(self) -> str:
        """The arm's name, with what a reader must not miss."""
        marks = {
            "leaking": self.arm.leaks and "leaking" not in self.arm.name,
            "beyond the papers": any(text.startswith("beyond the papers") for text in self._of_method()),
            "incomplete": not self.complete,
        }
        return self.arm.name + "".join(f" ({mark})" for mark, applies in marks.items() if applies)

    def _grouped(self, values: list[float], by: str) -> dict[int, float]:
        groups: dict[int, list[float]] = {}
        for job, value in zip(self.jobs, values, strict=True):
            groups.setdefault(getattr(job, by), []).append(value)
        return {name: float(np.mean(group)) for name, group in groups.items()}

    def by_fold(self, metric: str) -> dict[int, float]:
        """Each fold's score, with its seeds averaged."""
        return self._grouped([job.score(metric) for job in self.jobs], "fold")

    @property
    def overlap(self) -> float:
        """Test over training clips where the Nadeau-Bengio correction applies: in folds of the same speakers."""
        shuffled = self.split.name == "cv5" or (self.split.name == "given" and not self.split.speaker_independent)
        return 1 / (self.split.folds - 1) if shuffled and self.split.folds > 1 else 0.0

    def score(self, metric: str) -> Estimate | None:
        """The mean of folds with its interval."""
        if not self.complete:
            return None
        found = estimate(list(self.by_fold(metric).values()), self.overlap)
        if found.low is None or found.high is None:
            return found
        return Estimate(found.mean, max(found.low, 0.0), min(found.high, 100.0))

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        return np.concatenate([job.truth for job in self.jobs]), np.concatenate([job.predicted for job in self.jobs])

    def pooled(self, metric: str) -> float | None:
        return METRICS[metric](*self._pooled) if self.complete else None

    def seed_deviation(self, metric: str) -> float | None:
        """The standard deviation of the score from seed to seed."""
        scores = list(self._grouped([job.score(metric) for job in self.jobs], "seed").values())
        return float(np.std(scores, ddof=1)) if self.complete and len(scores) > 1 else None

    def best_epoch_on_test(self, metric: str) -> float | None:
        """An optimistic bound: each job's best epoch, chosen on its test clips."""
        curves = self.curves(f"test {metric}")
        if curves is None:
            return None
        return float(np.maximum(curves.max(1), [job.score(metric) for job in self.jobs]).mean())

    def curves(self, name: str) -> np.ndarray | None:
        """`(jobs, epochs)`."""
        found = [job.record["curves"].get(name) for job in self.jobs]
        return np.array(found) if self.complete and all(found) else None

    def confusion(self) -> np.ndarray:
        """Each true label's predictions in percent. A label that was never tested has a row of NaN."""
        counts = confusion(*self._pooled, len(self.corpus.labels))
        return np.asarray(100 * counts / np.where(counts.any(1), counts.sum(1), np.nan)[:, None])

    def by_speaker(self, metric: str) -> dict[str, float]:
        speakers = np.array([clip[1] or "" for job in self.jobs for clip in job.clips])
        truth, predicted = self._pooled
        order = np.argsort(speakers, kind="stable")
        names, starts = np.unique(speakers[order], return_index=True)
        groups = zip(names.tolist(), np.split(order, starts[1:]), strict=True)
        return {name: METRICS[metric](truth[rows], predicted[rows]) for name, rows in groups if name}

    @cached_property
    def _papers_numbers(self) -> list[Published]:
        """What a paper published for this arm under the experiment's protocol, on any corpus."""
        plan = self.plan
        if plan.paper is None and plan.experiment != "evaluate":
            return []
        return [
            row
            for row in published()
            if row.arm == self.arm.name and plan.paper in (row.paper, None) and plan.paper_split in (row.split, None)
        ]

    def published(self, metric: str) -> Published | None:
        """The paper's number, on the same corpus only."""
        same = (row for row in self._papers_numbers if (row.corpus, row.metric) == (self.corpus.known_as, metric))
        return next(same, None)

    @property
    def one_label_jobs(self) -> int:
        """How many jobs gave every test clip the same label."""
        return sum(len(set(job.predicted)) == 1 < len(set(job.truth)) for job in self.jobs)

    def _of_corpus(self) -> list[str]:
        corpus, found = self.corpus, []
        if corpus.identity == "synthetic":
            found.append("synthetic corpus, compared with nothing")
        elif corpus.identity == "differs":
            found.append("the corpus differs from the published one")
        elif self.plan.paper and not any(
            row.corpus == corpus.known_as and row.paper == self.plan.paper for row in published()
        ):
            found.append("not a corpus of the paper")
        if corpus.skipped:
            found.append(f"{len(corpus.skipped)} unreadable files left out")
        return found

    def _of_protocol(self) -> list[str]:
        split, found = self.split, []
        papers = self.plan.paper_split if self.plan.paper else next((row.split for row in self._papers_numbers), None)
        if papers not in (None, split.name):
            found.append(f"split {split.name} (paper: {papers}, {SPLITS[str(papers)]})")
        if len(split.tests) < split.folds:
            found.append(f"{len(split.tests)} of {split.folds} folds")
        if self.holes:
            found.append(f"no score: {len(self.holes)} of {len(self.arm.jobs)} jobs are missing")
        if self.arm.leaks:
            found.append("leaking: a step before the folds saw the test clips")
        if self.one_label_jobs:
            found.append(f"predicts a single label in {self.one_label_jobs} of {len(self.jobs)} jobs")
        return found

    def _of_method(self) -> list[str]:
        if not self.jobs:
            return []
        record, found = self.jobs[0].record, []
        for name, value in record["method"]["settings"].items():
            paper = "float32" if name == "precision" else self.arm.paper_settings.get(name, value)
            if name == "speaker_normalisation" and value:
                found.append("speaker normalisation, which uses the test speakers' unlabelled audio")
            elif name not in ("weights", "whisper") and value != paper:
                found.append(f"{name} {value} (paper: {paper})")
        return found + list(record["departures"])

    @cached_property
    def departures(self) -> list[str]:
        """Every way in which this run is not the paper's."""
        return self._of_corpus() + self._of_protocol() + self._of_method()

    def how_it_ran(self) -> dict[str, str]:
        """Precision, epoch choice, devices and versions."""
        records = [job.record for job in self.jobs]
        settings = records[0]["method"]["settings"] if records else {}
        epoch = {"last": "the last", "validation": "the best on validation clips"}.get(settings.get("epoch_choice", ""))
        versions = Counter(f"{name} {version}" for record in records for name, version in record["versions"].items())
        return {
            "precision": settings.get("precision", "float32"),
            "epoch scored": epoch or "",
            "device": ", ".join(sorted({record["device"] for record in records})),
            "job seconds": f"{sum(record['seconds'] for record in records):.0f}",
            "versions": ", ".join(versions),
        }


def read_results(plan: Plan, folder: Folder) -> list[Result]:
    """One result per corpus and arm. Only the records that the plan's keys name are read."""
    splits, results = {(split.corpus, split.name): split for split in plan.splits}, []
    for corpus in plan.corpora:
        number = {label: index for index, label in enumerate(corpus.labels)}
        for arm in (arm for arm in plan.arms if arm.corpus == corpus.name):
            split, jobs, holes = splits[corpus.name, arm.split], [], []
            for fold, seed, key in arm.jobs:
                record = folder.record(key)
                if "error" in record:
                    holes.append((fold, seed, record["error"]))
                    continue
                clips = [corpus.clips[position] for position in split.tests[str(fold)]]
                truth = np.array([number[label] for _, _, label in clips])
                predicted = np.array([number[record["labels"][index]] for index in record["predicted"]])
                jobs.append(Scored(fold, seed, record, clips, truth, predicted))
            results.append(Result(plan, corpus, split, arm, jobs, holes))
    return results
