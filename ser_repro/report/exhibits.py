"""The tables that an experiment can ask for."""

from collections import Counter
from collections.abc import Callable, Sequence

from ser_repro.evaluation.metrics import ACCURACIES, METRICS
from ser_repro.report.findings import best_of, clearly_below_the_best
from ser_repro.report.ladder import ladder
from ser_repro.report.published import CORPUS_TITLES, Published, corpus_title, published
from ser_repro.report.results import Result, all_pooled
from ser_repro.report.scores import beside_paper, interval
from ser_repro.report.table import Below, Best, Cell, Table
from ser_repro.runs.experiment import Figure
from ser_repro.runs.plan import Plan

TOP_FEATURES = 15


def _papers_rows(plan: Plan, figure: Figure) -> list[Published]:
    """The rows of the paper's own table. A synthetic corpus is compared with nothing."""
    if all(corpus.identity == "synthetic" for corpus in plan.corpora):
        return []
    rows = [row for row in published() if (row.paper, row.where) == (plan.paper, figure.paper_table)]
    return [row for row in rows if row.corpus in {corpus.known_as for corpus in plan.corpora}] or rows


def _not_run(plan: Plan, figure: Figure, results: Sequence[Result]) -> dict[tuple[str, str], dict[str, Published]]:
    """The numbers of the paper's table that stand beside no arm, by corpus and model, and then by metric."""
    used = {result.published(metric) for result in results for metric in ACCURACIES}
    others: dict[tuple[str, str], dict[str, Published]] = {}
    for row in _papers_rows(plan, figure):
        if row not in used:
            others.setdefault((row.corpus, row.model), {})[row.metric] = row
    return others


def beside_the_paper(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    """Our arms beside the paper's numbers, then the rows of its table that were not run."""
    rows: list[list[Cell]] = []
    for result in results:
        papers = [row for metric in ACCURACIES if (row := result.published(metric))]
        cells = [cell for metric in ACCURACIES for cell in beside_paper(result, metric)]
        remarks = dict.fromkeys([*result.departures, *(row.remark for row in papers if row.remark)])
        rows.append([result.corpus.name, result.label, *cells, "; ".join(remarks), result.pooled("F1")])
    for (corpus, model), found in _not_run(plan, figure, results).items():
        values = [found[metric].value if metric in found else None for metric in ACCURACIES]
        cells = [cell for value in values for cell in (None, value, None)]
        remarks = dict.fromkeys(["not run here", *(row.remark for row in found.values() if row.remark)])
        rows.append([corpus, model, *cells, "; ".join(remarks), None])
    columns = [name for metric in ACCURACIES for name in (metric, f"published {metric}", f"{metric} difference")]
    return Table(["corpus", "arm", *columns, "differs from the paper", "F1"], rows)


def _marked_column(results: Sequence[Result], metric: str) -> list[Cell]:
    """The scores of one corpus's arms, with the best and those clearly below it marked."""
    best = best_of(results, metric) if len(results) > 1 else None
    below = clearly_below_the_best(results, metric)
    column: list[Cell] = []
    for result in results:
        score = result.score(metric, pooled=all_pooled(results, metric))
        kind = Best if result is best else Below if any(result is other for other in below) else float
        column.append(kind(score.mean) if score else None)
    return column


def for_a_paper(plan: Plan, figure: Figure, results: Sequence[Result]) -> Table:
    """The scores as a paper prints them. Published numbers stand only in the tables of the papers' experiments."""
    rows: list[list[Cell]] = []
    for corpus in plan.corpora:
        its = [result for result in results if result.corpus is corpus]
        for result, ua, wa, f1 in zip(its, *(_marked_column(its, metric) for metric in METRICS), strict=True):
            reach = interval(result.score("UA", pooled=all_pooled(its, "UA")))
            papers = [beside_paper(result, metric)[1] if plan.paper else None for metric in ACCURACIES]
            rows.append([corpus_title(corpus), result.title, ua, reach, wa, f1, *papers])
    for (name, model), found in _not_run(plan, figure, results).items():
        papers = [found[metric].value if metric in found else None for metric in ACCURACIES]
        rows.append([CORPUS_TITLES.get(name, name), model, None, None, None, None, *papers])
    if len({row[0] for row in rows}) == 1:
        rows = [[None, *row[1:]] for row in rows]

    form = "over all test clips" if all_pooled(results, "UA") else "UA and WA as the mean of the folds"
    notes = [f"In percent, {form}. F1 is macro F1."]
    if any(isinstance(cell, Below) for row in rows for cell in row):
        notes.append("†\u00a0Significantly below the best, which is bold (paired test, 5%).")
    if any(each.sweep for each in plan.figures):
        notes.append("The best of a sweep is optimistic.")
    columns = ["Corpus", "Model", "UA", "95% interval", "WA", "F1", "Published UA", "Published WA"]
    return Table(columns, rows, notes=notes).without_empty_columns()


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
        method, base = honest.jobs[0].record["method"], beside_paper(honest, metric)[0]
        twins = [r for r in complete if r.corpus is honest.corpus and r.jobs[0].record["method"] == method]
        random = next((twin for twin in twins if not twin.split.speaker_independent), None)
        reached = [
            ladder(honest, metric).best_epoch_on_test,
            beside_paper(random, metric)[0] if random else None,
            ladder(random, metric).best_epoch_on_test if random else None,
        ]
        gains = [None if score is None or base is None else score - base for score in reached]
        rows.append([honest.corpus.name, honest.label, base, *gains])
    columns = [f"{metric} on unseen speakers", "best epoch on test adds", "random folds add", "both add"]
    return Table(["corpus", "arm", *columns], rows)


TABLES: dict[str, Callable[[Plan, Figure, Sequence[Result]], Table]] = {
    "scores": beside_the_paper,
    "class counts": class_counts,
    "top features": top_features,
    "shortcuts": shortcuts,
}
