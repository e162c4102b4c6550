"""The plan: all that a report needs besides the records. It is stored as `plan.json`."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from ser_repro.errors import InputError
from ser_repro.runs.experiment import Better, Converges, Figure
from ser_repro.storage import read_document, write_document

FILE, KIND, FORMAT = "plan.json", "ser_repro plan", 2  # format 1 lacks the fields that have defaults


class PlannedClip(NamedTuple):
    file: str
    speaker: str | None
    label: str


class PlannedJob(NamedTuple):
    fold: int
    seed: int
    key: str


@dataclass(frozen=True)
class PlannedCorpus:
    """`name` is unique in the plan. `facts` serve the figures that train nothing."""

    name: str
    known_as: str | None  # the published corpus that it is
    identity: str
    notes: list[str]
    skipped: list[str]
    labels: list[str]
    clips: list[PlannedClip]
    facts: dict[str, Any]
    origin: str = ""  # where its labels and speakers came from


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
    """One arm on one corpus. Its departures are the `settings` that differ from `paper_settings`."""

    corpus: str
    name: str
    split: str
    leaks: bool
    paper_settings: dict[str, Any]
    jobs: list[PlannedJob]
    settings: dict[str, Any] = field(default_factory=dict)
    title: str | None = None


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
    # A digest of each arm and figure that the script declares, run or not. `evaluate` has no script.
    declared: dict[str, str] | None = None

    @property
    def is_evaluation(self) -> bool:
        return self.experiment == "evaluate"

    def write(self, folder: Path) -> None:
        write_document(folder / FILE, KIND, FORMAT, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} is not the output of a run: it has no {FILE}.")
        content = read_document(folder / FILE, KIND, FORMAT)
        for corpus in content["corpora"]:
            corpus["clips"] = [PlannedClip(*clip) for clip in corpus["clips"]]
        for arm in content["arms"]:
            arm["jobs"] = [PlannedJob(*job) for job in arm["jobs"]]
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
        """This plan with those arms and figures of an earlier one, of the same context, that are still declared so."""

        def unchanged(entry: str) -> bool:
            return (self.declared or {}).get(entry) == (earlier.declared or {}).get(entry)

        arms = [arm for arm in earlier.arms if unchanged(f"arm {arm.name}")] + self.arms
        figures = [figure for figure in earlier.figures if unchanged(f"figure {figure.name}")] + self.figures
        return replace(
            self,
            corpora=[replace(c, facts=e.facts | c.facts) for c, e in zip(self.corpora, earlier.corpora, strict=True)],
            splits=list({(split.corpus, split.name): split for split in earlier.splits + self.splits}.values()),
            arms=list({(arm.corpus, arm.name): arm for arm in arms}.values()),
            figures=list({figure.name: figure for figure in figures}.values()),
        )
