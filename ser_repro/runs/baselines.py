"""The finished arms of other output folders, as baselines of this run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser_repro.errors import InputError
from ser_repro.runs.folder import Folder
from ser_repro.runs.plan import Plan, PlannedArm
from ser_repro.runs.planning import CorpusPlanner
from ser_repro.runs.record import Failure, Record


def _on_our_folds(arm: PlannedArm, source: Folder, planner: CorpusPlanner, split: str) -> PlannedArm | None:
    """The arm, if it has finished every planned fold. Keys are made anew, and agree only for the very same clips."""
    first = next((source.outcome(job.key) for job in arm.jobs if source.has(job.key)), None)
    if first is None or isinstance(first, Failure):
        return None
    validate = first["method"]["settings"].get("epoch_choice") == "validation"
    jobs = planner.keys(first["method"], split, sorted({job.seed for job in arm.jobs}), validate=validate)
    return replace(arm, corpus=planner.name, split=split, jobs=jobs) if all(source.has(j.key) for j in jobs) else None


def with_baselines(plan: Plan, planners: Sequence[CorpusPlanner], paths: Sequence[Path]) -> tuple[Plan, list[Record]]:
    """The plan with those arms of the folders that were trained and tested on its folds, and their records."""
    arms = list(plan.arms)
    records: list[Record] = []
    planner_of = {planner.name: planner for planner in planners}
    for path in paths:
        source = Folder(path)
        candidates = Plan.read(path).arms
        found = [
            fitting
            for split in plan.splits
            for arm in candidates
            if (fitting := _on_our_folds(arm, source, planner_of[split.corpus], split.name))
        ]
        if not found:
            raise InputError(f"--baseline {path} has no finished arm on these clips, labels, speakers and folds.")
        for arm in found:
            outcomes = [source.outcome(job.key) for job in arm.jobs]
            records += [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
            rivals = [other for other in arms if other.corpus == arm.corpus]
            if any(other.jobs == arm.jobs for other in rivals):
                continue
            taken = any(other.name == arm.name for other in rivals)
            arms.append(replace(arm, name=f"{arm.name} ({path.resolve().name})", title=None) if taken else arm)
    return replace(plan, arms=arms), records
