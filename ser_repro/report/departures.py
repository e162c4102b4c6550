"""How a run differs from its paper. All of it is derived from the plan and the records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ser_repro.evaluation.splits import SPLITS
from ser_repro.report.published import published
from ser_repro.runs.plan import Plan, PlannedArm, PlannedCorpus, PlannedSplit
from ser_repro.runs.record import Record

FILES = ("weights", "whisper")  # settings that name files, whose departures the method words itself
FOR_USE = ("level", "detector", "crop")  # what `evaluate` changes
MEANT: dict[tuple[str, object], str] = {("precision", "auto"): "float32", ("detector", "default"): "none"}  # in a paper

# Settings whose default is our reading, as we know no value from the paper: in every method, and in some only.
OPEN = {
    "scaling",
    "pooling",
    "merge",
    "attention",
    "attention_size",
    "attention_input",
    "lstm_layers",
    "join",
    "rounds",
}
OPEN_IN = {
    "batch_size": {"alexnet", "msfcn", "pcrn", "mscrnn", "mscrnn-sa", "mscrnn-a", "dcnn-dtpm"},
    "epoch_choice": {"alexnet", "msfcn", "pcrn", "mscrnn", "mscrnn-sa", "mscrnn-a", "dcnn-dtpm"},
    "epochs": {"acrnn", "dcnn-dtpm"},
    "learning_rate": {"dcnn-dtpm"},
    "momentum": {"dcnn-dtpm"},
    "p": {"dcnn-dtpm"},
}


class Departure(NamedTuple):
    text: str
    scales_down: bool = True  # whether a run that has it cannot test the paper's claims
    routine: bool = False  # whether it goes without saying in a table of `evaluate`


def of_corpus(plan: Plan, corpus: PlannedCorpus) -> list[Departure]:
    found = []
    papers_corpora = {row.corpus for row in published() if row.paper == plan.paper}
    if corpus.identity == "synthetic":
        found.append("synthetic corpus, compared with nothing")
    elif corpus.identity == "differs":
        found.append("the corpus differs from the published one")
    elif plan.paper and corpus.known_as not in papers_corpora:
        found.append("not a corpus of the paper")
    if corpus.skipped:
        found.append(f"{len(corpus.skipped)} unreadable files left out")
    return [Departure(text) for text in found]


def of_protocol(
    corpus: PlannedCorpus, split: PlannedSplit, arm: PlannedArm, paper_split: str | None
) -> list[Departure]:
    found = []
    if paper_split is not None and paper_split != split.name:
        found.append(Departure(f"split {split.name} (paper: {paper_split}, {SPLITS[paper_split]})"))
    if len(split.tests) < split.folds:
        found.append(Departure(f"{len(split.tests)} of {split.folds} folds"))
    tested = {corpus.clips[position].label for positions in split.tests.values() for position in positions}
    if len(tested) < len(corpus.labels):
        found.append(Departure(f"the test clips have only {len(tested)} of the {len(corpus.labels)} labels"))
    if arm.leaks:
        found.append(Departure("leaking: a step before the folds saw the test clips", scales_down=False))
    return found


def of_settings(
    method: str | None, settings: Mapping[str, object], paper_settings: Mapping[str, object]
) -> list[Departure]:
    """A method without a paper has no `paper_settings`."""
    found = []
    for name, value in settings.items():
        if name == "speaker_normalisation" and value:
            found.append(Departure("speaker normalisation, which uses the test speakers' unlabelled audio"))
        elif name in paper_settings and name not in FILES:
            ours, paper = (MEANT.get((name, each), each) for each in (value, paper_settings[name]))
            if ours != paper:
                source = "our reading" if name in OPEN or method in OPEN_IN.get(name, ()) else "paper"
                text = f"{name} {ours} ({source}: {paper})"
                found.append(Departure(text, scales_down=name != "precision", routine=name in FOR_USE))
    return found


def of_record(record: Record, caveats: Sequence[str | None]) -> list[Departure]:
    """What the method said of itself. A caveat holds for every run of its method, and so scales none down."""
    routine = record["method"]["name"] == "whisper"  # which has no paper to depart from
    return [Departure(text, text not in caveats, routine) for text in record["departures"]]
