"""What a report says first: the best arm, the arms that are clearly below it, and each departure once."""

from collections.abc import Sequence
from itertools import combinations

from ser_repro.evaluation.statistics import verdict
from ser_repro.report.claims import corrected_differences
from ser_repro.report.results import Result, all_pooled


def best_of(results: Sequence[Result], metric: str) -> Result | None:
    """The complete arm with the highest score. One that leaks is never the best."""
    honest = [result for result in results if result.complete and not result.arm.leaks]
    pooled = all_pooled(results, metric)
    return max(honest, key=lambda result: result.values(metric, pooled=pooled).mean(), default=None)


def clearly_below_the_best(results: Sequence[Result], metric: str) -> list[Result]:
    """By a paired test at 5%, with Holm's correction. The best was picked among all pairs, so all are counted."""
    best = best_of(results, metric)
    if best is None:
        return []
    ranked = [best, *(result for result in results if result is not best)]
    pairs = list(combinations(ranked, 2))
    won = [index for index, found in corrected_differences(pairs, metric).items() if verdict([found]) == "holds"]
    return [pairs[index][1] for index in won if pairs[index][0] is best]


def finding(results: Sequence[Result], metric: str) -> str:
    """The result on one corpus, in a few sentences."""
    best = best_of(results, metric)
    score = best.score(metric, pooled=all_pooled(results, metric)) if best else None
    if best is None or score is None:
        return "No arm has a score yet."
    sentences = [f"{best.title} scores {metric} {score.mean:.1f}"]
    if score.low is not None:
        sentences[0] += f" (95% interval {score.low:.1f} to {score.high:.1f})"
    if not all_pooled(results, metric) and (paper := best.published(metric)):
        departing = "with the differences listed below" if best.departures else "at the paper's settings"
        sentences[0] += f" {departing}; the published figure is {paper.value}"
    if len(results) > 1:
        below = clearly_below_the_best(results, metric)
        ahead = f"clearly ahead of {', '.join(each.title for each in below)}" if below else "not clearly ahead of any"
        sentences.append(f"It is the highest of {len(results)} arms, and is {ahead}")
        if best.plan.paper and any(each.scales_down for result in results for each in result.differences):
            sentences.append("This run departs from the paper, so that is no test of the paper's ranking")
        if any(figure.sweep for figure in best.plan.figures):
            sentences.append("The best of a sweep is picked on the test clips, so its score is optimistic")
    return ". ".join(sentences) + "."


def departures_once(results: Sequence[Result], *, routine: bool = True) -> list[tuple[str, list[str]]]:
    """Who departs, and how. Departures that the same arms share stand together.

    Without `routine`, what `evaluate` does to every method is left out.
    """
    several_corpora = len({result.corpus.name for result in results}) > 1
    names_of: dict[str, list[str]] = {}
    for result in results:
        for text in (each.text for each in result.differences if routine or not each.routine):
            names_of.setdefault(text, []).append(
                result.title + (f" on {result.corpus.name}" if several_corpora else "")
            )
    grouped: dict[str, list[str]] = {}
    for text, names in sorted(names_of.items(), key=lambda item: -len(item[1])):
        grouped.setdefault("All arms" if len(names) == len(results) > 1 else ", ".join(names), []).append(text)
    return list(grouped.items())
