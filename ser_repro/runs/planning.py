"""From an experiment, corpora and options to a plan and its jobs. Nothing is trained or written here."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from ser_repro.corpora import Clip, Corpus
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import Fold, default_split, make_folds, with_validation
from ser_repro.methods import Method
from ser_repro.runs.experiment import Arm, Better, Converges, Experiment, Figure
from ser_repro.runs.facts import FACTS
from ser_repro.runs.job import Job
from ser_repro.runs.options import Options
from ser_repro.runs.plan import Plan, PlannedArm, PlannedCorpus, PlannedSplit
from ser_repro.storage import digest_of

PUBLISHED_IDENTITIES = ("verified", "counts", "declared")


def _check_names(option: str, asked: Iterable[Any], known: Sequence[Any]) -> None:
    if unknown := [name for name in asked if name not in known]:
        raise InputError(f"{option} {unknown[0]} does not exist here; choose from {', '.join(map(str, known))}.")


def _selection(experiment: Experiment, options: Options) -> tuple[list[Arm], list[Figure]]:
    arms = experiment.all_arms()
    _check_names("--only", options.only, [figure.name for figure in experiment.figures])
    _check_names("--arms", options.arms, [arm.name for arm in arms])
    figures = [figure for figure in experiment.figures if not options.only or figure.name in options.only]
    if options.only:
        arms = [arm for arm in arms if any(not figure.arms or arm.name in figure.arms for figure in figures)]
    if options.arms and not (arms := [arm for arm in arms if arm.name in options.arms]):
        raise InputError(f"None of --arms {','.join(options.arms)} is in {', '.join(options.only)}.")
    return arms, figures


def clips_digest(clips: Sequence[Clip]) -> str:
    return digest_of([(clip.digest, clip.label, clip.speaker) for clip in clips])


class _CorpusPlanner:
    """Plans the arms of one corpus, making each split and each side's digest once."""

    def __init__(self, name: str, corpus: Corpus, options: Options) -> None:
        self.name, self.corpus, self.options = name, corpus, options
        self.position = {clip.id: index for index, clip in enumerate(corpus.clips)}
        self.splits: dict[str, PlannedSplit] = {}
        self.folds, self.sides = cache(self._folds), cache(self._sides)

    def _positions(self, clips: Sequence[Clip]) -> list[int]:
        return [self.position[clip.id] for clip in clips]

    def _folds(self, split: str) -> list[Fold]:
        folds = make_folds(self.corpus, split)
        _check_names("--folds", self.options.folds, [fold.number for fold in folds])
        planned = [fold for fold in folds if not self.options.folds or fold.number in self.options.folds]
        tests = {str(fold.number): self._positions(fold.test) for fold in planned}
        independent = all(fold.speaker_independent for fold in folds)
        self.splits[split] = PlannedSplit(self.name, split, len(folds), independent, tests)
        return folds

    def numbers(self, split: str) -> list[int]:
        self.folds(split)
        return [int(number) for number in self.splits[split].tests]

    def _sides(self, split: str, number: int, validate: bool) -> tuple[list[tuple[Clip, ...]], list[str]]:
        """Training, validation and test clips, and their digests."""
        fold = self.folds(split)[number - 1]
        fitting = with_validation(fold.train, by_speaker=fold.speaker_independent) if validate else (fold.train, ())
        sides = [*fitting, fold.test]
        return sides, [clips_digest(side) for side in sides]

    def arm(self, arm: Arm, method: Method, split: str, paper_settings: dict[str, Any]) -> tuple[PlannedArm, list[Job]]:
        method.check_clips(self.corpus.clips)
        identity, departures, before = method.identity(), method.departures(), None
        if arm.before:
            folds = [(self._positions(fold.train), self._positions(fold.test)) for fold in self.folds(split)]
            before = cache(partial(arm.before, method, self.corpus.clips, folds))
            identity["before"] = digest_of(arm.before.__qualname__, clips_digest(self.corpus.clips), folds)
        jobs = []
        for number in self.numbers(split):
            (train, validation, test), digests = self.sides(split, number, method.needs_validation)
            for seed in range(self.options.seeds):
                key, about = digest_of(identity, digests, seed), {"method": identity, "departures": departures}
                jobs.append(Job(key, self.name, arm.name, number, seed, method, train, validation, test, about, before))
        keys = [[job.fold, job.seed, job.key] for job in jobs]
        return PlannedArm(self.name, arm.name, split, arm.before is not None, paper_settings, keys), jobs

    def planned_corpus(self, figures: Sequence[Figure], split: str) -> PlannedCorpus:
        corpus = self.corpus
        facts = {
            figure.name: FACTS[figure.kind](self.sides(split, self.numbers(split)[0], True)[0][0])
            for figure in figures
            if figure.kind in FACTS
        }
        return PlannedCorpus(
            name=self.name,
            known_as=corpus.name if corpus.identity in PUBLISHED_IDENTITIES else None,
            identity=corpus.identity,
            notes=list(corpus.notes),
            skipped=list(corpus.skipped),
            labels=list(corpus.labels),
            clips=[[clip.file, clip.speaker, clip.label] for clip in corpus.clips],
            facts=facts,
        )


def _paper_settings(experiment: Experiment, arm: Arm) -> dict[str, Any]:
    """What departures are measured from: a variant that the paper ran, or else the method's defaults."""
    variant = experiment.paper is not None and arm.name != arm.method.name
    shipped = type(arm.method).__module__.startswith("ser_repro.")
    return (type(arm.method)() if shipped and not variant else arm.method).settings()


def _resolved(method: Method, auto_precision: str) -> Method:
    automatic = method.settings().get("precision") == "auto"
    return (method.with_text({"precision": auto_precision}) if automatic else method).resolved()


def make_plan(
    experiment: Experiment, corpora: Sequence[Corpus], options: Options, auto_precision: str
) -> tuple[Plan, list[Job]]:
    """The plan, and its distinct jobs, ordered so that those with one network follow each other.

    `auto_precision` is what "auto" means where the jobs will run. If it is "auto" too, this machine decides.
    """
    arms, figures = _selection(experiment, options)
    methods = [_resolved(m, auto_precision) for m in options.applied([arm.method for arm in arms])] if arms else []
    planned_arms, planned_corpora = [], []
    splits: list[PlannedSplit] = []
    jobs: dict[str, Job] = {}
    for index, corpus in enumerate(corpora):
        repeats = [other.name for other in corpora[: index + 1]].count(corpus.name)
        planner = _CorpusPlanner(corpus.name + (f" ({repeats})" if repeats > 1 else ""), corpus, options)
        split = options.split or experiment.split or default_split(corpus)
        for arm, method in zip(arms, methods, strict=True):
            planned, its_jobs = planner.arm(arm, method, arm.split or split, _paper_settings(experiment, arm))
            planned_arms.append(planned)
            jobs.update({job.key: job for job in its_jobs if job.key not in jobs})
        planned_corpora.append(planner.planned_corpus(figures, split))
        splits.extend(planner.splits.values())
    context = digest_of(
        experiment.name,
        [(corpus.name, clips_digest(corpus.clips), [clip.fold for clip in corpus.clips]) for corpus in corpora],
        [str(getattr(options, name)) for name in ("split", "epochs", "folds", "seeds", "weights", "precision", "set")],
    )
    plan = Plan(
        experiment=experiment.name,
        title=experiment.title,
        paper=experiment.paper,
        paper_split=experiment.split,
        context=context,
        corpora=planned_corpora,
        splits=splits,
        arms=planned_arms,
        figures=figures,
        better=[claim for claim in experiment.claims if isinstance(claim, Better)],
        converges=[claim for claim in experiment.claims if isinstance(claim, Converges)],
    )
    return plan, list(jobs.values())
