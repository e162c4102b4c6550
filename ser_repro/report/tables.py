"""The tables of a report."""

from collections import Counter
from collections.abc import Callable, Sequence

from ser_repro.evaluation.metrics import METRICS
from ser_repro.report.published import Published, published
from ser_repro.report.results import Result
from ser_repro.report.table import Cell, Table
from ser_repro.runs.experiment import Figure
from ser_repro.runs.plan import Plan

TOP_FEATURES = 15


def _beside_paper(result: Result, metric: str) -> tuple[float | None, float | None, float | None]:
    """Our score, the paper's, and the difference."""
    score, paper = result.score(metric), result.published(metric)
    return (
        score.mean if score else None,
        paper.value if paper else None,
        score.mean - paper.value if score and paper else None,
    )


def scores(results: Sequence[Result]) -> Table:
    """`scores.csv`."""
    rows: list[list[Cell]] = []
    for result in results:
        for metric in METRICS:
            score, (ours, paper, difference) = result.score(metric), _beside_paper(result, metric)
            rows.append(
                [
                    *(result.corpus.name, result.arm.name, result.split.name, metric, ours, result.pooled(metric)),
                    *((score.low, score.high) if score else (None, None)),
                    *(paper, difference, "; ".join(result.departures)),
                    *(result.seed_deviation(metric), result.best_epoch_on_test(metric)),
                ]
            )
    columns = "corpus arm split metric score pooled ci_low ci_high published difference differs_from_paper"
    return Table([*columns.split(), "seed_sd", "best_epoch_on_test"], rows)


def summary(results: Sequence[Result]) -> Table:
    """The scores as people read them."""
    rows: list[list[Cell]] = []
    for result in results:
        for metric in METRICS:
            score, (ours, paper, difference) = result.score(metric), _beside_paper(result, metric)
            interval = f"{score.low:.1f} to {score.high:.1f}" if score and score.low is not None else None
            rows.append(
                [
                    *(result.corpus.name, result.label, metric, ours, interval, result.pooled(metric)),
                    *(paper, difference, result.seed_deviation(metric), result.best_epoch_on_test(metric)),
                ]
            )
    columns = ["corpus", "arm", "metric", "score", "95% interval", "pooled", "published", "difference", "seed sd"]
    return Table([*columns, "best epoch on test (optimistic)"], rows).without_empty_columns()


def predictions(results: Sequence[Result]) -> Table:
    """`predictions.csv`."""
    labels = sorted({label for result in results for label in result.corpus.labels})
    rows: list[list[Cell]] = []
    for result in results:
        for job in result.jobs:
            for clip, predicted, row in zip(job.clips, job.predicted, job.record["probabilities"], strict=True):
                known = dict.fromkeys(result.corpus.labels, 0.0) | dict(zip(job.record["labels"], row, strict=True))
                place: list[Cell] = [result.corpus.name, result.arm.name, job.fold, job.seed]
                rows.append([*place, *clip, result.corpus.labels[predicted], *map(known.get, labels)])
    columns = ["corpus", "arm", "fold", "seed", "file", "speaker", "label", "predicted"]
    return Table(columns + [f"p_{label}" for label in labels], rows, decimals=6)


def _papers_rows(plan: Plan, figure: Figure) -> list[Published]:
    """The rows of the paper's own table. A synthetic corpus is compared with nothing."""
    if all(corpus.identity == "synthetic" for corpus in plan.corpora):
        return []
    rows = [row for row in published() if (row.paper, row.where) == (plan.paper, figure.paper_table)]
    return [row for row in rows if row.corpus in {corpus.known_as for corpus in plan.corpora}] or rows


def beside_the_paper(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    """Our arms beside the paper's numbers, then the rows of its table that were not run."""
    rows: list[list[Cell]] = []
    used = set()
    for result in results:
        papers = [row for metric in METRICS if (row := result.published(metric))]
        used.update(papers)
        cells = [cell for metric in METRICS for cell in _beside_paper(result, metric)]
        remarks = dict.fromkeys([*result.departures, *(row.remark for row in papers if row.remark)])
        rows.append([result.corpus.name, result.label, *cells, "; ".join(remarks)])
    others: dict[tuple[str, str], dict[str, Published]] = {}
    for row in _papers_rows(plan, figure):
        if row not in used:
            others.setdefault((row.corpus, row.model), {})[row.metric] = row
    for (corpus, model), found in others.items():
        cells = [cell for metric in METRICS for cell in (None, found[metric].value if metric in found else None, None)]
        remarks = dict.fromkeys(["not run here", *(row.remark for row in found.values() if row.remark)])
        rows.append([corpus, model, *cells, "; ".join(remarks)])
    columns = [name for metric in METRICS for name in (metric, f"published {metric}", f"{metric} difference")]
    return Table(["corpus", "arm", *columns, "differs from the paper"], rows)


def class_counts(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    rows: list[list[Cell]] = []
    for corpus in plan.corpora:
        counts = corpus.facts[figure.name]
        totals = [sum(column) for column in zip(*counts.values(), strict=True)]
        name = corpus.name + (" (synthetic)" if corpus.identity == "synthetic" else "")
        rows += [[name, label, *pair, "ours: one fold's 70%"] for label, pair in [*counts.items(), ("all", totals)]]
    papers = _papers_rows(plan, figure)
    for before, after in zip(papers[::2], papers[1::2], strict=True):
        rows.append([before.corpus, before.model, int(before.value), int(after.value), f"published: {before.protocol}"])
    return Table(["corpus", "label", "before Mix-wav", "after Mix-wav", "source"], rows)


def top_features(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    """The features that most folds rank among their best, and then by rank."""
    rows: list[list[Cell]] = []
    for result in results:
        rankings = [job.record["details"].get("top features", []) for job in result.jobs]
        points: Counter[str] = Counter()
        for ranking in rankings:
            points.update({name: len(ranking) - place for place, name in enumerate(ranking)})
        for place, (name, _) in enumerate(points.most_common(TOP_FEATURES), 1):
            share = f"{sum(name in ranking for ranking in rankings)} of {len(rankings)}"
            rows.append([result.corpus.name, result.label, place, name, share])
    return Table(["corpus", "arm", "rank", "feature", "jobs with it in their best 30"], rows)


def shortcuts(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    """For each method, the points that each shortcut adds to its score on unseen speakers."""
    rows: list[list[Cell]] = []
    complete, metric = [result for result in results if result.complete], figure.measure
    for honest in (result for result in complete if result.split.speaker_independent):
        method, base = honest.jobs[0].record["method"], _beside_paper(honest, metric)[0]
        twins = [r for r in complete if r.corpus is honest.corpus and r.jobs[0].record["method"] == method]
        random = next((twin for twin in twins if not twin.split.speaker_independent), None)
        reached = [
            honest.best_epoch_on_test(metric),
            _beside_paper(random, metric)[0] if random else None,
            random.best_epoch_on_test(metric) if random else None,
        ]
        gains = [None if score is None or base is None else score - base for score in reached]
        rows.append([honest.corpus.name, honest.label, base, *gains])
    columns = [f"{metric} on unseen speakers", "best epoch on test adds", "random folds add", "both add"]
    return Table(["corpus", "arm", *columns], rows)


def by_group(results: Sequence[Result], heading: str, values: Callable[[Result], dict]) -> Table:
    """One row per arm, and one column per fold or speaker."""
    found = [values(result) if result.jobs else {} for result in results]
    groups = sorted({group for row in found for group in row})
    rows = [[result.label, *map(row.get, groups)] for result, row in zip(results, found, strict=True)]
    return Table([heading, *map(str, groups)], rows, decimals=1)


TABLES: dict[str, Callable[[Plan, Figure, Sequence[Result]], Table]] = {
    "scores": beside_the_paper,
    "class counts": class_counts,
    "top features": top_features,
    "shortcuts": shortcuts,
}
