"""What the commands do, as functions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ser_repro import progress
from ser_repro.corpora import join_corpora
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import across, training_sides
from ser_repro.methods import Recognizer
from ser_repro.methods.fine_tuning import check_only_schedule_changed, fine_tuning, is_saved_model
from ser_repro.recognizer.saving import check_destination
from ser_repro.report import Report
from ser_repro.running import Run, Training, planned
from ser_repro.runs.comparing import MethodLike, arm_of, comparison, sweeps_in
from ser_repro.runs.experiment import Experiment, find_experiment
from ser_repro.runs.folder import file_name
from ser_repro.runs.options import CORPUS_OPTIONS, METHOD_OPTIONS, Data, Options, listed

DEFAULT_METHOD = "whisper"
TRAIN_OPTIONS = ("out", "overwrite", "checkpoint_seconds", "checkpoint_dir", *METHOD_OPTIONS, *CORPUS_OPTIONS)


def plan_experiment(
    experiment: Experiment | str | Path, data: Data | Sequence[Data], options: Options
) -> AbstractContextManager[Run]:
    found = experiment if isinstance(experiment, Experiment) else find_experiment(experiment)
    return planned(found, options.corpora(data), options, found.name)


def plan_evaluation(
    data: Data | Sequence[Data],
    methods: MethodLike | Sequence[MethodLike],
    test: Data | Sequence[Data] | None,
    options: Options,
) -> AbstractContextManager[Run]:
    sweeps = sweeps_in(options.settings)
    options = replace(options, set={name: v for name, v in options.settings.items() if name not in sweeps})
    experiment = comparison(listed(methods), sweeps)
    if not listed(data):
        raise InputError("Name at least one corpus.")
    if test and options.split:
        raise InputError("Pass --test or --split, not both.")
    loaded = options.corpora(listed(data) + listed(test))
    corpora = [join_corpora(loaded[: len(listed(data))])]
    if test:
        corpora = [across(corpora[0], other) for other in loaded[len(listed(data)) :]]
        options = replace(options, split="cross")
    names = ", ".join(corpus.name for corpus in corpora)
    method_names = dict.fromkeys(arm.name.partition(" ")[0] for arm in experiment.all_arms())
    default_out = file_name("-".join([names, *method_names]).replace(" ", "-"))
    return planned(replace(experiment, title=f"Evaluation on {names}"), corpora, options, default_out)


def run(experiment: Experiment | str | Path, data: Data | Sequence[Data], **options: Any) -> Report:
    """Run an experiment on one corpus or several, as `ser-repro run` does. `ser_repro.runs.Options` has the options."""
    with progress.shown(), plan_experiment(experiment, data, Options.of("run", options)) as planned_run:
        return planned_run.finish()


def evaluate(
    data: Data | Sequence[Data],
    method: MethodLike | Sequence[MethodLike] = DEFAULT_METHOD,
    *,
    test: Data | Sequence[Data] | None = None,
    **options: Any,
) -> Report:
    """Cross-validate on `data`, or train on it and score on `test`, as `ser-repro evaluate` does.

    Args:
        data: A corpus, or several that are joined.
        method: A method's name, a `Method`, a function `build(classes)` that returns a Keras model, or a list of these.
        test: Another corpus, or several, each of which is scored on its own.
        options: The fields of `ser_repro.runs.Options`. A list as a value of `set` gives one arm for each item.
    """
    with progress.shown(), plan_evaluation(data, method, test, Options.of("evaluate", options)) as planned_run:
        return planned_run.finish()


def plan_training(data: Data | Sequence[Data], method: MethodLike | None, options: Options) -> Training:
    if options.out:
        check_destination(Path(options.out).expanduser(), overwrite=options.overwrite)
    if start := next(filter(is_saved_model, options.weight_sources), None):
        if len(options.weight_sources) > 1:
            raise InputError(f"--weights {start} is a whole saved model; pass no other --weights.")
        saved = fine_tuning(start, None if method is None else arm_of(method).method)
        settings = {name: value for name, value in options.settings.items() if name != "weights"}
        (applied,) = replace(options, weights=None, set=settings).applied([saved])
        check_only_schedule_changed(saved, applied)
    else:
        (applied,) = options.applied([arm_of(DEFAULT_METHOD if method is None else method).method])
    corpus = join_corpora(options.corpora(data))
    resolved = applied.resolved()
    options.keras_options.check(corpus.labels)
    return Training(resolved, corpus, *training_sides(corpus, resolved.needs_validation), options)


def train(data: Data | Sequence[Data], method: MethodLike | None = None, **options: Any) -> Recognizer:
    """Fit on `data`, and save the model to `out` if that is given, as `ser-repro train` does.

    `weights` may name a saved model, which is then fine-tuned, and whose method is the default. Otherwise the default
    is "whisper". A training that was stopped goes on where it was.
    """
    with progress.shown():
        return plan_training(data, method, Options.of("train", options, TRAIN_OPTIONS)).finish()
