"""`ser-repro reproduce`: every section of both papers, for the corpora and weights at hand."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from ser_repro.cli.commands import carry_out, describe, note_device
from ser_repro.cli.terminal import note, print_table, progress_bars
from ser_repro.errors import InputError
from ser_repro.methods import Network
from ser_repro.report.table import Cell, Table
from ser_repro.running import Run, planned
from ser_repro.runs.cost import Cost
from ser_repro.runs.experiment import Experiment, find_experiment, scripts
from ser_repro.runs.options import Options
from ser_repro.runs.record import Failure


def _families_at_hand(experiments: list[Experiment], options: Options) -> set[str | None]:
    """Those whose pretrained weights were passed, are in the cache or can be downloaded."""
    methods = options.applied([arm.method for experiment in experiments for arm in experiment.all_arms()])
    families: set[str | None] = {None}
    for family, method in {each.family: each for each in methods if isinstance(each, Network)}.items():
        try:
            method.pretrained()
            families.add(family)
        except InputError as error:
            note(f"The networks that start from {family} are left out. {error}")
    return families


def _options_for(experiment: Experiment, options: Options, families: set[str | None]) -> Options | None:
    """The options of one section, or None if it has only arms that cannot run."""
    everyone = experiment.all_arms()
    arms = [arm.name for arm in everyone if getattr(arm.method, "family", None) in families]
    if everyone and not arms:
        return None
    weights = [each for each in options.weight_sources if any(arm.method.takes_weights(each) for arm in everyone)]
    return replace(options, arms=arms, weights=weights, out=Path(options.out or "out", experiment.name))


def _sharing_records(run: Run, runs: list[Run]) -> Run:
    """Sections have jobs in common, and each is done once."""
    outcomes = [other.folder.outcome(job.key) for job in run.pending() for other in runs]
    return replace(run, borrowed=[outcome for outcome in outcomes if not isinstance(outcome, Failure)])


def _show_cost(runs: list[Run]) -> None:
    note("Timing a few steps of each method on this machine.")
    cost = Cost()
    counted: set[str] = set()
    rows: list[list[Cell]] = []
    total = 0.0
    for run in runs:
        pending = [job for job in _sharing_records(run, runs).pending() if job.key not in counted]
        counted.update(job.key for job in pending)
        hours = sum(map(cost.seconds, pending)) / 3600
        total += hours
        rows.append([run.plan.experiment, len(run.jobs), len(pending), hours])
    print_table(Table(["experiment", "jobs", "to run", "hours"], rows, decimals=1))
    print(f"About {total:.1f} hours in one process. Stop it at any time; the same command goes on.", flush=True)


def reproduce(data: list[str], dry_run: bool = False, **given: Any) -> int:
    options = Options(**given)
    experiments = [each for each in map(find_experiment, scripts().values()) if each.paper]
    with ExitStack() as stack:
        with progress_bars():
            corpora = options.corpora(data)
            families = _families_at_hand(experiments, options)
        runs = []
        for experiment in experiments:
            if its_options := _options_for(experiment, options, families):
                runs.append(stack.enter_context(planned(experiment, corpora, its_options, experiment.name)))
        describe(corpora)
        note_device([job.method for run in runs for job in run.jobs], options)
        _show_cost(runs)
        return 0 if dry_run else max(carry_out(_sharing_records(run, runs)) for run in runs)


COMMANDS: dict[str, Callable[..., int]] = {"reproduce": reproduce}
