"""Verdicts: on each of an experiment's claims, and for `evaluate` on each pair of arms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ser_repro.evaluation.statistics import Estimate, Verdict, convergence_epoch, estimate, holm, verdict
from ser_repro.report.results import Result, all_pooled
from ser_repro.runs.experiment import Better, Converges
from ser_repro.runs.plan import Plan

# A run that is not at the paper's settings says nothing of the paper's claim.
OF_THIS_RUN = {"holds": "true of this run", "reversed": "not true of this run"}


@dataclass(frozen=True)
class Judged:
    corpus: str
    claim: str
    verdict: str
    evidence: str


def difference(first: Result, second: Result, metric: str) -> Estimate:
    """By how much the first arm is better, paired by fold or by speaker."""
    pooled = all_pooled([first, second], metric)
    return estimate(first.values(metric, pooled=pooled) - second.values(metric, pooled=pooled), first.overlap)


def _evidence(metric: str, found: Estimate, rival: str) -> str:
    interval = "" if found.low is None else f" ({found.low:+z.2f} to {found.high:+z.2f})"
    return f"{metric} {found.mean:+z.2f} over {rival}{interval}"


def obstacle(first: Result, second: Result) -> str | None:
    """Why two arms cannot be paired, if they cannot."""
    if missing := [result.arm.name for result in (first, second) if not result.complete]:
        return f"no complete result for {', '.join(missing)}"
    if first.split.name != second.split.name:
        return "its arms have different splits"
    if first.arm.jobs == second.arm.jobs:
        return f"{first.arm.name} and {second.arm.name} have the same settings here"
    return None


def _better(claim: Better, arms: dict[str, Result]) -> tuple[Verdict, str]:
    for name in claim.than:
        if reason := obstacle(arms[claim.arm], arms[name]):
            return "not testable", reason
    differences = [difference(arms[claim.arm], arms[name], claim.metric) for name in claim.than]
    rivals = [arms[name].title for name in claim.than]
    parts = [_evidence(claim.metric, found, rival) for rival, found in zip(rivals, differences, strict=True)]
    if differences[0].p is None:
        parts.append("one fold gives no interval")
    return verdict(differences), "; ".join(parts)


def _converges(claim: Converges, arms: dict[str, Result]) -> tuple[Verdict, str]:
    outcomes = set()
    parts = []
    for name in claim.arms:
        curves = arms[name].curves("training WA")
        if curves is None:
            return "not testable", f"{name} has no epochs"
        epoch = convergence_epoch(curves.mean(0))
        trained = curves.shape[1]
        parts.append(f"{name} at epoch {epoch}" if epoch else f"{name} not within its {trained} epochs")
        undecided = epoch is None and trained < claim.epoch
        outcomes.add(None if undecided else (epoch is not None and epoch <= claim.epoch) == claim.converged)
    return "reversed" if False in outcomes else "not testable" if None in outcomes else "holds", "; ".join(parts)


def _worded(text: str, found: Verdict, evidence: str, compared: Sequence[Result]) -> Judged:
    corpus = compared[0].corpus
    if corpus.identity == "synthetic":
        return Judged(corpus.name, text, "not testable", f"synthetic corpus; {evidence}")
    if any(result.one_label_jobs for result in compared):
        return Judged(corpus.name, text, "not testable", f"an arm predicts a single label; {evidence}")
    if compared[0].plan.paper and any(each.scales_down for result in compared for each in result.differences):
        return Judged(corpus.name, text, OF_THIS_RUN.get(found, found), evidence)
    return Judged(corpus.name, text, found, evidence)


def corrected_differences(pairs: Sequence[tuple[Result, Result]], metric: str) -> dict[int, Estimate]:
    """By the number of each pair that can be compared. The p-values have Holm's correction over all that have one."""
    found = {index: difference(*pair, metric) for index, pair in enumerate(pairs) if not obstacle(*pair)}
    tested = {index: each.p for index, each in found.items() if each.p is not None}
    adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
    return {index: replace(each, p=adjusted.get(index)) for index, each in found.items()}


def _each_pair(results: Sequence[Result]) -> list[Judged]:
    """Whether the later arm beats the earlier one in UA."""
    pairs = [(later, earlier) for earlier, later in combinations(results, 2)]
    differences = corrected_differences(pairs, "UA")
    judged = []
    for index, (first, second) in enumerate(pairs):
        text = f"{first.arm.name} beats {second.arm.name}"
        if index not in differences:
            judged.append(Judged(first.corpus.name, text, "not testable", str(obstacle(first, second))))
            continue
        found = differences[index]
        judged.append(_worded(text, verdict([found]), _evidence("UA", found, second.arm.name), [first, second]))
    return judged


def judge(plan: Plan, results: Sequence[Result]) -> list[Judged]:
    judged = []
    claims: list[Better | Converges] = [*plan.better, *plan.converges]
    for corpus in plan.corpora:
        its_results = [result for result in results if result.corpus is corpus]
        if plan.is_evaluation:
            judged += _each_pair(its_results)
        arms = {result.arm.name: result for result in its_results if result.complete}
        for claim in claims:
            if missing := [name for name in claim.arms if name not in arms]:
                reason = f"no complete result for {', '.join(missing)}"
                judged.append(Judged(corpus.name, claim.text, "not testable", reason))
                continue
            found, evidence = _better(claim, arms) if isinstance(claim, Better) else _converges(claim, arms)
            judged.append(_worded(claim.text, found, evidence, [arms[name] for name in claim.arms]))
    return judged
