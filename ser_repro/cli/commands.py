"""The commands that read corpora and train. Each returns its exit status."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import count
from typing import Any

from ser_repro import api, hardware
from ser_repro.cli.terminal import note, print_table, progress_bars
from ser_repro.corpora import KNOWN_CORPORA, Corpus, inspect_corpus
from ser_repro.errors import InputError
from ser_repro.methods import METHODS, Method, Network
from ser_repro.report import Report, scores, write_report
from ser_repro.report.findings import departures_once, finding
from ser_repro.report.table import Table
from ser_repro.report.writing import main_metric
from ser_repro.running import Run
from ser_repro.runs.experiment import Experiment, find_experiment, scripts
from ser_repro.runs.job import Job
from ser_repro.runs.options import Options
from ser_repro.runs.plan import PlannedCorpus
from ser_repro.runs.record import Failure, Record


def list_all() -> int:
    experiments = [find_experiment(path) for path in scripts().values()]
    rows = [[each.name, each.title, ", ".join(figure.name for figure in each.figures)] for each in experiments]
    print_table(Table(["experiment", "", "figures"], rows))
    print_table(Table(["method", ""], [[name, str(inspect.getdoc(m)).splitlines()[0]] for name, m in METHODS.items()]))
    print_table(Table(["corpus", ""], list(KNOWN_CORPORA.items())))
    return 0


def describe(corpora: Sequence[Corpus | PlannedCorpus]) -> None:
    """Say where labels and speakers came from, and what was left out."""
    for corpus in corpora:
        note(" ".join([f"{corpus.name}: {len(corpus.clips)} clips.", corpus.origin, *corpus.notes]))
        for line in corpus.skipped:
            note(f"Left out {line}")


def _device(methods: Sequence[Method], options: Options) -> str:
    """Where these methods will train, and how to get a GPU that cannot be used."""
    if options.scheduler:
        return f"Device: the workers of {options.scheduler}."
    if not any(isinstance(method, Network) for method in methods):
        return f"Device: {hardware.cpu()}."
    return f"Device: {hardware.network_device()}. {hardware.unused_gpu() or ''}".strip()


def note_device(methods: Sequence[Method], options: Options) -> None:
    note(_device(methods, options))
    for name in options.idle(methods):
        note(f"--{name} has no effect here, as it is for networks.")


def _show(report: Report) -> int:
    if not report.results:
        for table in report.tables.values():
            print_table(table)
    else:
        print_table(scores.summary(report.results))
        if (ladders := scores.ladders(report.results)).rows:
            print("With shortcuts, which are optimistic and no results:")
            print_table(ladders)
        plan = report.results[0].plan
        for corpus in plan.corpora:
            print(f"{corpus.name}: {finding([r for r in report.results if r.corpus is corpus], main_metric(plan))}")
    for who, texts in departures_once(report.results):
        print(f"{who}: {'; '.join(texts)}")
    for result in report.results:
        for cause, jobs in Counter(hole.cause for hole in result.holes).items():
            print(f"{result.corpus.name} {result.arm.name}, {jobs} missing: {cause}")
    for corpus_name, claim, verdict, evidence in report.verdicts.rows:
        print(f"{corpus_name}: {claim}: {verdict} ({evidence})")
    print(f"Report: {report.path}")
    return 0 if report.complete else 1


def _show_plan(run: Run) -> int:
    pending = {job.key for job in run.pending()}
    rows = []
    for arm in run.plan.arms:
        done = sum(job.key not in pending for job in arm.jobs)
        rows.append([arm.corpus, arm.name, arm.split, arm.settings.get("precision"), len(arm.jobs), done])
    print_table(Table(["corpus", "arm", "split", "precision", "jobs", "done"], rows).without_empty_columns())
    device = _device([job.method for job in run.jobs], run.options)
    print(f"{len(run.jobs)} distinct jobs, {len(pending)} to run. {device} Folder: {run.folder.path}")
    return 0


def carry_out(run: Run) -> int:
    """Do a run's jobs, with a line for each, and show its report."""
    pending = len(run.pending())
    finished = count(1)
    if run.jobs:
        note(f"{len(run.jobs)} jobs: {len(run.jobs) - pending} already done, {pending} to run.")

    def log(job: Job, outcome: Record | Failure) -> None:
        said = f"failed: {outcome.error}" if isinstance(outcome, Failure) else f"done in {outcome['seconds']:.1f} s"
        note(f"[{next(finished)}/{pending}] {job.title} {said}")

    with progress_bars():
        report = run.finish(log)
    _show(report)
    return 1 if run.pending() else 0


def _plan_and_run(planning: Callable[[], AbstractContextManager[Run]], dry_run: bool) -> int:
    with ExitStack() as stack:
        with progress_bars():
            run = stack.enter_context(planning())
        describe(run.plan.corpora)
        if dry_run:
            return _show_plan(run)
        note_device([job.method for job in run.jobs], run.options)
        return carry_out(run)


def run(experiment: Experiment | str, data: list[str], dry_run: bool = False, **options: Any) -> int:
    return _plan_and_run(lambda: api.plan_experiment(experiment, data, Options(**options)), dry_run)


def evaluate(
    data: list[str], method: Sequence[str] = (), test: Sequence[str] = (), dry_run: bool = False, **options: Any
) -> int:
    methods = method or api.DEFAULT_METHOD
    return _plan_and_run(lambda: api.plan_evaluation(data, methods, test, Options(**options)), dry_run)


def report(folder: str) -> int:
    return _show(write_report(folder))


def inspect_data(data: str, **options: Any) -> int:
    with progress_bars():
        inspection = inspect_corpus(data, **options)
    print(inspection.text())
    return 1 if inspection.unreadable else 0


def train(data: list[str], method: str | None = None, **options: Any) -> int:
    with progress_bars():
        training = api.plan_training(data, method, Options(**options))
        describe([training.corpus])
        note_device([training.method], training.options)
        try:
            recognizer = training.finish()
        except (FloatingPointError, MemoryError) as error:
            raise InputError(f"Training failed: {error or 'out of memory'}") from error
    kind = " synthetic" if training.corpus.identity == "synthetic" else ""
    caveat = f" ({training.method.caveat})" if training.method.caveat else ""
    print(
        f"Trained {training.method.name}{caveat} on {len(training.train)}{kind} clips: {', '.join(recognizer.labels)}"
    )
    print(f"Model: {options['out']}")
    print(recognizer.estimate)
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    "list": list_all,
    "run": run,
    "evaluate": evaluate,
    "report": report,
    "inspect": inspect_data,
    "train": train,
}
