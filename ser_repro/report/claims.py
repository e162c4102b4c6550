"""A verdict on each of the paper's claims, for each corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from ser_repro.evaluation.statistics import Estimate, Verdict, convergence_epoch, estimate, verdict
from ser_repro.report.results import Result
from ser_repro.runs.experiment import Better, Converges
from ser_repro.runs.plan import Plan


@dataclass(frozen=True)
class Judged:
    corpus: str
    claim: str
    verdict: Verdict
    evidence: str


def _difference(first: Result, second: Result, metric: str) -> Estimate:
    ours, theirs = first.by_fold(metric), second.by_fold(metric)
    return estimate([ours[fold] - theirs[fold] for fold in ours], first.overlap)


def _better(claim: Better, arms: dict[str, Result]) -> tuple[Verdict, str]:
    if len({arms[name].split.name for name in claim.arms}) > 1:
        return "not testable", "its arms have different splits"
    differences = [_difference(arms[claim.arm], arms[name], claim.metric) for name in claim.than]
    parts = [
        f"{claim.metric} {d.mean:+.2f} over {name}" + ("" if d.low is None else f" ({d.low:+.2f} to {d.high:+.2f})")
        for name, d in zip(claim.than, differences, strict=True)
    ]
    return verdict(differences), "; ".join(parts + (["one fold gives no interval"] if differences[0].p is None else []))


def _converges(claim: Converges, arms: dict[str, Result]) -> tuple[Verdict, str]:
    outcomes, parts = set(), []
    for name in claim.arms:
        curves = arms[name].curves("training WA")
        if curves is None:
            return "not testable", f"{name} has no epochs"
        epoch, trained = convergence_epoch(curves.mean(0)), curves.shape[1]
        parts.append(f"{name} at epoch {epoch}" if epoch else f"{name} not within its {trained} epochs")
        undecided = epoch is None and trained < claim.epoch
        outcomes.add(None if undecided else (epoch is not None and epoch <= claim.epoch) == claim.converged)
    return "reversed" if False in outcomes else "not testable" if None in outcomes else "holds", "; ".join(parts)


def judge(plan: Plan, results: Sequence[Result]) -> list[Judged]:
    judged = []
    claims: list[Better | Converges] = [*plan.better, *plan.converges]
    for corpus in plan.corpora:
        arms = {result.arm.name: result for result in results if result.corpus is corpus and result.complete}
        for claim in claims:
            found: tuple[Verdict, str]
            if missing := [name for name in claim.arms if name not in arms]:
                found = "not testable", f"no complete result for {', '.join(missing)}"
            else:
                found = _better(claim, arms) if isinstance(claim, Better) else _converges(claim, arms)
                if corpus.identity == "synthetic":
                    found = "not testable", f"synthetic corpus; {found[1]}"
                elif any(arms[name].one_label_jobs for name in claim.arms):
                    found = "not testable", f"an arm predicts a single label; {found[1]}"
            judged.append(Judged(corpus.name, claim.text, *found))
    return judged
