"""The plan: all that a report needs besides the records. It is stored as `plan.json`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from ser_repro.errors import InputError
from ser_repro.runs.experiment import Better, Converges, Figure
from ser_repro.storage import read_document, write_document

FILE, KIND, FORMAT = "plan.json", "ser_repro plan", 1


@dataclass(frozen=True)
class PlannedCorpus:
    """`name` is unique in the plan. `clips` are `[file, speaker, label]`; `facts` serve figures."""

    name: str
    known_as: str | None  # the published corpus that it is
    identity: str
    notes: list[str]
    skipped: list[str]
    labels: list[str]
    clips: list[list[Any]]
    facts: dict[str, Any]


@dataclass(frozen=True)
class PlannedSplit:
    """`tests` maps each planned fold's number to its positions in the corpus's `clips`."""

    corpus: str
    name: str
    folds: int  # how many the split has, planned or not
    speaker_independent: bool
    tests: dict[str, list[int]]


@dataclass(frozen=True)
class PlannedArm:
    """One arm on one corpus. `jobs` are `[fold, seed, key]`."""

    corpus: str
    name: str
    split: str
    leaks: bool
    paper_settings: dict[str, Any]
    jobs: list[list[Any]]


@dataclass(frozen=True)
class Plan:
    experiment: str
    title: str
    paper: str | None
    paper_split: str | None
    context: str  # equal for runs that differ only in which arms and figures they ask for
    corpora: list[PlannedCorpus]
    splits: list[PlannedSplit]
    arms: list[PlannedArm]
    figures: list[Figure]
    better: list[Better]
    converges: list[Converges]

    def write(self, folder: Path) -> None:
        write_document(folder / FILE, KIND, FORMAT, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} is not the output of a run: it has no {FILE}.")
        content = read_document(folder / FILE, KIND, FORMAT)
        parts: dict[str, type] = {
            "corpora": PlannedCorpus,
            "splits": PlannedSplit,
            "arms": PlannedArm,
            "figures": Figure,
            "better": Better,
            "converges": Converges,
        }
        content.update({name: [part(**item) for item in content[name]] for name, part in parts.items()})
        return cls(**content)

    def after(self, earlier: "Plan") -> Self:
        """This plan together with the arms and figures of an earlier one of the same context."""
        return replace(
            self,
            corpora=[replace(c, facts=e.facts | c.facts) for c, e in zip(self.corpora, earlier.corpora, strict=True)],
            splits=list({(split.corpus, split.name): split for split in earlier.splits + self.splits}.values()),
            arms=list({(arm.corpus, arm.name): arm for arm in earlier.arms + self.arms}.values()),
            figures=list({figure.name: figure for figure in earlier.figures + self.figures}.values()),
        )
