"""The commands that read corpora and train. Each returns its exit status."""

import inspect
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

from ser_repro import api, hardware, parallel
from ser_repro.cli.terminal import note, print_table, progress_bars
from ser_repro.corpora import KNOWN_CORPORA, inspect_corpus
from ser_repro.errors import InputError
from ser_repro.methods import METHODS
from ser_repro.report import Report, tables, write_report
from ser_repro.report.table import Table
from ser_repro.runs.experiment import Experiment, find_experiment, scripts
from ser_repro.runs.folder import Record
from ser_repro.runs.job import Job
from ser_repro.runs.options import Options


def list_all() -> int:
    experiments = [find_experiment(path) for path in scripts().values()]
    rows = [[each.name, each.title, ", ".join(figure.name for figure in each.figures)] for each in experiments]
    print_table(Table(["experiment", "", "figures"], rows))
    print_table(Table(["method", ""], [[name, str(inspect.getdoc(m)).splitlines()[0]] for name, m in METHODS.items()]))
    print_table(Table(["corpus", ""], list(KNOWN_CORPORA.items())))
    return 0


def _show(report: Report) -> int:
    if report.results:
        print_table(tables.summary(report.results))
    else:
        for table in report.tables.values():
            print_table(table)
    for result in report.results:
        if result.departures:
            print(f"{result.corpus.name} {result.arm.name}: {'; '.join(result.departures)}")
        for cause, jobs in Counter(cause for _, _, cause in result.holes).items():
            print(f"  {jobs} missing: {cause}")
    for corpus, claim, verdict, evidence in report.verdicts.rows:
        print(f"{corpus}: {claim}: {verdict} ({evidence})")
    print(f"Report: {report.path}")
    return 0 if report.complete else 1


def _show_plan(run: api.Run) -> int:
    pending = {job.key for job in run.pending()}
    precision = {job.key: job.method.settings().get("precision") for job in run.jobs}
    rows = []
    for arm in run.plan.arms:
        keys = [key for _, _, key in arm.jobs]
        rows.append([arm.corpus, arm.name, arm.split, precision[keys[0]], len(keys), len(set(keys) - pending)])
    print_table(Table(["corpus", "arm", "split", "precision", "jobs", "done"], rows).without_empty_columns())
    device = run.options.scheduler or ", ".join(hardware.gpus().values()) or f"CPU, {parallel.cores()} cores"
    print(f"{len(run.jobs)} distinct jobs, {len(pending)} to run. Device: {device}. Folder: {run.folder.path}")
    return 0


def _carry_out(planning: Callable[[], AbstractContextManager[api.Run]], dry_run: bool) -> int:
    with progress_bars(), planning() as run:
        if not dry_run:
            pending, finished = len(run.pending()), count(1)
            if run.jobs:
                note(f"{len(run.jobs)} jobs: {len(run.jobs) - pending} already done, {pending} to run.")

            def log(job: Job, record: Record) -> None:
                outcome = f"failed: {record['error']}" if "error" in record else f"done in {record['seconds']:.1f} s"
                note(f"[{next(finished)}/{pending}] {job.title} {outcome}")

            report = run.finish(log)
    if dry_run:
        return _show_plan(run)
    _show(report)
    return 1 if run.pending() else 0


def run(experiment: Experiment | str, data: list[str], dry_run: bool = False, **options: Any) -> int:
    return _carry_out(lambda: api.plan_experiment(experiment, data, Options(**options)), dry_run)


def evaluate(data: str, method: str, test: str | None = None, dry_run: bool = False, **options: Any) -> int:
    return _carry_out(lambda: api.plan_evaluation(data, method, test, Options(**options)), dry_run)


def report(folder: str) -> int:
    return _show(write_report(folder))


def inspect_data(data: str, **options: Any) -> int:
    with progress_bars():
        inspection = inspect_corpus(data, **options)
    print(inspection.text())
    return 1 if inspection.unreadable else 0


def train(data: str, method: str, **options: Any) -> int:
    with progress_bars():
        corpus = Options(**options).corpus(data)
        for line in corpus.skipped:
            note(f"Left out {line}")
        try:
            recognizer = api.train(corpus, method, **options)
        except (FloatingPointError, MemoryError) as error:
            raise InputError(f"Training failed: {error or 'out of memory'}") from error
    kind = " synthetic" if corpus.identity == "synthetic" else ""
    caveat = f" ({METHODS[method].caveat})" if METHODS[method].caveat else ""
    print(f"Trained {method}{caveat} on {len(corpus.clips)}{kind} clips: {', '.join(recognizer.labels)}")
    print(f"Model: {options['out']}")
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    "list": list_all,
    "run": run,
    "evaluate": evaluate,
    "report": report,
    "inspect": inspect_data,
    "train": train,
}
