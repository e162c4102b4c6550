"""The tables of scores and predictions that every report has."""

from collections.abc import Callable, Sequence

from ser_repro.evaluation.metrics import METRICS
from ser_repro.evaluation.statistics import Estimate
from ser_repro.report.ladder import STEPS, ladder
from ser_repro.report.results import Result
from ser_repro.report.table import Cell, Table

CONFIDENT_ERRORS = 10


def interval(score: Estimate | None) -> str | None:
    return f"{score.low:.1f} to {score.high:.1f}" if score and score.low is not None else None


def beside_paper(result: Result, metric: str) -> tuple[float | None, float | None, float | None]:
    """Our score, the paper's, and the difference."""
    score = result.score(metric)
    paper = result.published(metric)
    return (
        score.mean if score else None,
        paper.value if paper else None,
        score.mean - paper.value if score and paper else None,
    )


def _table_of(rows: Sequence[dict[str, Cell]], columns: Sequence[str]) -> Table:
    return Table(columns, [[row[name] for name in columns] for row in rows])


def _rows(results: Sequence[Result]) -> list[dict[str, Cell]]:
    rows: list[dict[str, Cell]] = []
    for result in results:
        for metric in METRICS:
            score = result.score(metric)
            _, paper, difference = beside_paper(result, metric)
            row: dict[str, Cell] = {
                "corpus": result.corpus.name,
                "arm": result.arm.name,
                "label": result.label,
                "split": result.split.name,
                "metric": metric,
                "ci_low": score.low if score else None,
                "ci_high": score.high if score else None,
                "interval": interval(score),
                "published": paper,
                "difference": difference,
                "differs_from_paper": "; ".join(result.departures),
                "seed_sd": result.seed_deviation(metric),
                "scored_as": "mean of folds" if result.is_mean_of_folds(metric) else "pooled",
            }
            rows.append(row | ladder(result, metric)._asdict())
    return rows


def scores(results: Sequence[Result]) -> Table:
    """`scores.csv`."""
    columns = (
        "corpus arm split metric score pooled ci_low ci_high published difference differs_from_paper seed_sd "
        "best_epoch_on_test test_batch_statistics all_shortcuts scored_as"
    )
    return _table_of(_rows(results), columns.split())


def summary(results: Sequence[Result]) -> Table:
    """The scores as people read them. The pooled score has a column where some score is a mean of folds."""
    rows = _rows(results)
    headings = {"corpus": "corpus", "label": "arm", "metric": "metric", "score": "score", "interval": "95% interval"}
    if any(row["scored_as"] != "pooled" for row in rows):
        headings |= {"scored_as": "scored as", "pooled": "pooled"}
    headings |= {"published": "published", "difference": "difference", "seed_sd": "seed sd"}
    return Table(list(headings.values()), _table_of(rows, list(headings)).rows).without_empty_columns()


def ladders(results: Sequence[Result], metric: str = "UA") -> Table:
    """What the shortcuts would give each arm that has epochs."""
    found = [(result, ladder(result, metric)) for result in results]
    rows: list[list[Cell]] = [
        [result.corpus.name, result.label, *steps, beside_paper(result, metric)[1]]
        for result, steps in found
        if steps.best_epoch_on_test is not None
    ]
    return Table(["corpus", "arm", metric, *map(str, STEPS[1:]), "published"], rows).without_empty_columns()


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


def confident_errors(result: Result) -> Table:
    """The wrong answers that the arm was surest of. A clip that was mislabelled is often among them."""
    errors = [
        (max(row), clip, result.corpus.labels[predicted])
        for job in result.jobs
        for clip, predicted, row in zip(job.clips, job.predicted, job.record["probabilities"], strict=True)
        if result.corpus.labels[predicted] != clip.label
    ]
    errors.sort(key=lambda error: error[0])
    surest = {clip.file: [*clip, predicted, probability] for probability, clip, predicted in errors}
    rows = sorted(surest.values(), key=lambda row: -row[-1])[:CONFIDENT_ERRORS]  # type: ignore[operator]
    return Table(["file", "speaker", "label", "predicted", "probability"], rows, decimals=3).without_empty_columns()


def by_group(results: Sequence[Result], heading: str, values: Callable[[Result], dict]) -> Table:
    """One row per arm, and one column per fold or speaker."""
    found = [values(result) if result.jobs else {} for result in results]
    groups = sorted({group for row in found for group in row})
    rows = [[result.title, *map(row.get, groups)] for result, row in zip(results, found, strict=True)]
    return Table([heading, *map(str, groups)], rows, decimals=1)
