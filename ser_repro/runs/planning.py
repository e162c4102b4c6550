"""From an experiment, corpora and options to a plan and its jobs. Nothing is trained or written here."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from ser_repro.corpora import Clip, Corpus
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import Fold, default_split, fitting_sides, make_folds
from ser_repro.fingerprint import digest_of_value, is_ours
from ser_repro.methods import Method, OwnModel
from ser_repro.runs.experiment import Arm, Better, Converges, Experiment, Figure
from ser_repro.runs.facts import FACTS
from ser_repro.runs.job import Job
from ser_repro.runs.options import METHOD_OPTIONS, Options
from ser_repro.runs.plan import Plan, PlannedArm, PlannedClip, PlannedCorpus, PlannedJob, PlannedSplit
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


class Sides(NamedTuple):
    train: tuple[Clip, ...]
    validation: tuple[Clip, ...]
    test: tuple[Clip, ...]
    digests: list[str]


class CorpusPlanner:
    """Plans the arms of one corpus, making each split and each side's digest once."""

    def __init__(self, name: str, corpus: Corpus, options: Options) -> None:
        self.name = name
        self.corpus = corpus
        self.options = options
        self.splits: dict[str, PlannedSplit] = {}
        self._position = {clip.id: index for index, clip in enumerate(corpus.clips)}
        self.folds = cache(self._folds)
        self.sides = cache(self._sides)

    def _positions(self, clips: Sequence[Clip]) -> list[int]:
        return [self._position[clip.id] for clip in clips]

    def _folds(self, split: str) -> dict[int, Fold]:
        folds = make_folds(self.corpus, split)
        _check_names("--folds", self.options.folds, [fold.number for fold in folds])
        planned = [fold for fold in folds if not self.options.folds or fold.number in self.options.folds]
        tests = {str(fold.number): self._positions(fold.test) for fold in planned}
        independent = all(fold.speaker_independent for fold in folds)
        self.splits[split] = PlannedSplit(self.name, split, len(folds), independent, tests)
        return {fold.number: fold for fold in folds}

    def numbers(self, split: str) -> list[int]:
        self.folds(split)
        return [int(number) for number in self.splits[split].tests]

    def _sides(self, split: str, number: int, validate: bool) -> Sides:
        fold = self.folds(split)[number]
        train, validation = fitting_sides(fold, validate)
        return Sides(train, validation, fold.test, [clips_digest(side) for side in (train, validation, fold.test)])

    def keys(self, identity: dict[str, Any], split: str, seeds: Iterable[int], *, validate: bool) -> list[PlannedJob]:
        """The jobs of a method with this identity."""
        return [
            PlannedJob(number, seed, digest_of(identity, self.sides(split, number, validate).digests, seed))
            for number in self.numbers(split)
            for seed in seeds
        ]

    def arm(self, arm: Arm, method: Method, split: str) -> tuple[PlannedArm, list[Job]]:
        """`method` is the arm's, with the options applied and resolved."""
        method.check_clips(self.corpus.clips)
        identity = method.identity()
        before = None
        if arm.before:
            folds = [(self._positions(fold.train), self._positions(fold.test)) for fold in self.folds(split).values()]
            before = cache(partial(arm.before, method, self.corpus.clips, folds))
            identity["before"] = digest_of(_step_name(arm.before), clips_digest(self.corpus.clips), folds)
        keys = self.keys(identity, split, range(self.options.seeds), validate=method.needs_validation)
        departures = method.departures()
        jobs = []
        for number, seed, key in keys:
            train, validation, test, _ = self.sides(split, number, method.needs_validation)
            job = Job(key, self.name, arm.name, number, seed, method, train, validation, test, identity, departures)
            jobs.append(replace(job, before=before))
        planned = PlannedArm(
            corpus=self.name,
            name=arm.name,
            split=split,
            leaks=arm.before is not None,
            paper_settings=_paper_settings(arm),
            jobs=keys,
            settings=method.settings() | identity["settings"],
            title=arm.title,
        )
        return planned, jobs

    def planned_corpus(self, figures: Sequence[Figure], split: str) -> PlannedCorpus:
        corpus = self.corpus
        facts = {
            figure.name: FACTS[figure.kind](self.sides(split, self.numbers(split)[0], True).train)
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
            clips=[PlannedClip(clip.file, clip.speaker, clip.label) for clip in corpus.clips],
            facts=facts,
            origin=corpus.origin,
        )


def _step_name(before: Any) -> str:
    """What stands for an arm's step before the folds in its keys. The package's own has a fixed name."""
    ours = getattr(before, "__module__", "").startswith("ser_repro.") and before.__name__ == "ranked_over"
    return "Selecting.ranked_over" if ours else digest_of_value(before)


def _paper_settings(arm: Arm) -> dict[str, Any]:
    """What departures are measured from. A user's own method has no paper, and so none."""
    cls = type(arm.method)
    if not is_ours(cls) or cls is OwnModel:
        return {}
    return (arm.method if arm.in_paper else cls()).settings()


def _resolved(method: Method, auto_precision: str) -> Method:
    automatic = method.settings().get("precision") == "auto"
    return (method.with_text({"precision": auto_precision}) if automatic else method).resolved()


def _context(experiment: Experiment, corpora: Sequence[Corpus], options: Options) -> str:
    """A digest of all that decides the folds, and of the options that all arms share."""

    def placing(clip: Clip) -> tuple[str | None, ...]:
        return clip.id, clip.digest, clip.label, clip.speaker, clip.session, clip.fold, clip.group

    shared = [str(getattr(options, name)) for name in ("split", "folds", "seeds", *METHOD_OPTIONS[:4])]
    clips = [(corpus.name, [placing(clip) for clip in corpus.clips]) for corpus in corpora]
    return digest_of(experiment.name, experiment.split, clips, shared, options.keras_options.identity())


def _declared(experiment: Experiment) -> dict[str, str]:
    arms = {f"arm {arm.name}": digest_of_value(arm) for arm in experiment.all_arms()}
    return arms | {f"figure {figure.name}": digest_of_value(figure) for figure in experiment.figures}


def planners_of(corpora: Sequence[Corpus], options: Options) -> list[CorpusPlanner]:
    """One for each corpus, under a name of its own."""
    planners = []
    for index, corpus in enumerate(corpora):
        repeats = [other.name for other in corpora[: index + 1]].count(corpus.name)
        planners.append(CorpusPlanner(corpus.name + (f" ({repeats})" if repeats > 1 else ""), corpus, options))
    return planners


def make_plan(
    experiment: Experiment, corpora: Sequence[Corpus], options: Options, auto_precision: str
) -> tuple[Plan, list[Job]]:
    """The plan, and its distinct jobs.

    `auto_precision` is what "auto" means where the jobs will run. If it is "auto" too, this machine decides.
    """
    arms, figures = _selection(experiment, options)
    # Options are checked against all arms, so that the same ones serve each part of a run that --arms divides.
    everyone = experiment.all_arms()
    applied = options.applied([arm.method for arm in everyone]) if everyone else []
    methods = [_resolved(applied[everyone.index(arm)], auto_precision) for arm in arms]
    planned_arms = []
    planned_corpora = []
    splits: list[PlannedSplit] = []
    jobs: dict[str, Job] = {}
    for planner in planners_of(corpora, options):
        split = options.split or experiment.split or default_split(planner.corpus)
        for arm, method in zip(arms, methods, strict=True):
            planned, its_jobs = planner.arm(arm, method, arm.split or split)
            planned_arms.append(planned)
            jobs.update({job.key: job for job in its_jobs if job.key not in jobs})
        planned_corpora.append(planner.planned_corpus(figures, split))
        splits.extend(planner.splits.values())
    plan = Plan(
        experiment=experiment.name,
        title=experiment.title,
        paper=experiment.paper,
        paper_split=experiment.split,
        context=_context(experiment, corpora, options),
        corpora=planned_corpora,
        splits=splits,
        arms=planned_arms,
        figures=figures,
        better=[claim for claim in experiment.claims if isinstance(claim, Better)],
        converges=[claim for claim in experiment.claims if isinstance(claim, Converges)],
    )
    return plan if plan.is_evaluation else replace(plan, declared=_declared(experiment)), list(jobs.values())
