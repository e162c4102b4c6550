"""What an experiment script declares: arms, a split, figures and the paper's claims."""

import re
import runpy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal, get_args

from ser_repro.corpora import Clip
from ser_repro.errors import InputError
from ser_repro.evaluation.metrics import ACCURACIES, METRICS
from ser_repro.methods import Method
from ser_repro.methods.boosting import IndexFolds

TableKind = Literal["scores", "top features", "class counts", "shortcuts"]
PlotKind = Literal["means", "bars", "trend", "folds", "curves", "boxes", "ladder", "confusion", "stream weights", "mix"]
CURVES = ("training loss", "training WA", "validation UA", "test UA", "test WA")


def _check_choice(owner: str, name: str, value: object, allowed: Collection[str]) -> None:
    if value not in list(allowed):
        raise InputError(f"{owner}: {name} must be one of {', '.join(allowed)}; got {value!r}.")


@dataclass(frozen=True)
class Arm:
    """One method under a name. `split` overrides the experiment's, and `title` is the name that figures show.

    `in_paper` declares that the paper ran these very settings, so that they are no departures.

    `before(method, clips, folds)` gives the method that the jobs use. It sees the whole corpus, test clips included,
    so an arm that has it is labelled as leaking wherever it appears.
    """

    name: str
    method: Method
    split: str | None = None
    before: Callable[[Any, Sequence[Clip], IndexFolds], Method] | None = None
    title: str | None = None
    in_paper: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.method, Method):
            raise InputError(f"Arm {self.name}: its method must be a Method object, as Svm(); got {self.method!r}.")


@dataclass(frozen=True)
class Figure:
    """A table or a plot, saved under `name`. No `arms` means all of them.

    `measure` is one of `METRICS`, or for curves and boxes one of `CURVES`. `paper_table` names the paper's table whose
    other rows are listed below ours. `sweep` marks the best arm as an optimistic choice. For "bars" and "trend", each
    of `series` has one arm for each of `ticks`, and `axis` says what the ticks are.
    """

    name: str
    kind: TableKind | PlotKind
    caption: str
    arms: Sequence[str] = ()
    measure: str = "UA"
    paper_table: str | None = None
    sweep: bool = False
    series: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ticks: Sequence[str] = ()
    axis: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name) or self.name in ("scores", "predictions", "verdicts"):
            raise InputError(f"A figure cannot be called {self.name!r}: it needs a plain file name of its own.")
        _check_choice(f"Figure {self.name}", "kind", self.kind, get_args(TableKind) + get_args(PlotKind))
        if self.kind in ("curves", "boxes") and self.measure in ACCURACIES:
            object.__setattr__(self, "measure", f"test {self.measure}")
        measures = CURVES if self.kind in ("curves", "boxes") else ACCURACIES if self.kind == "ladder" else METRICS
        _check_choice(f"Figure {self.name}", "measure", self.measure, measures)
        if self.kind in ("bars", "trend"):
            if {len(arms) for arms in self.series.values()} != {len(self.ticks)}:
                raise InputError(f"Figure {self.name}: each of its series needs one arm for each of its ticks.")
            object.__setattr__(self, "arms", list(dict.fromkeys(chain(*self.series.values()))))

    @property
    def is_table(self) -> bool:
        return self.kind in get_args(TableKind)

    @property
    def files(self) -> list[str]:
        return [f"{self.name}.{suffix}" for suffix in (("csv", "tex") if self.is_table else ("png", "pdf"))]


@dataclass(frozen=True)
class Better:
    """The claim that `arm` scores above each arm of `than`."""

    text: str
    arm: str
    than: Sequence[str]
    metric: Literal["UA", "WA", "F1"] = "UA"

    @property
    def arms(self) -> list[str]:
        return [self.arm, *self.than]


@dataclass(frozen=True)
class Converges:
    """The claim that each of `arms` has converged by `epoch`, or with `converged=False` that none has."""

    text: str
    arms: Sequence[str]
    epoch: int
    converged: bool = True


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """One section of a paper. A bare method in `arms` is an arm under the method's name.

    `paper` is "mixwav" or "mscrnn", and brings in the numbers that it published under `split`.
    """

    name: str
    title: str
    arms: Sequence[Arm | Method] = ()
    split: str | None = None
    figures: Sequence[Figure] = ()
    claims: Sequence[Better | Converges] = ()
    paper: str | None = None

    def __post_init__(self) -> None:
        if self.paper is not None:
            _check_choice(self.name, "paper", self.paper, ("mixwav", "mscrnn"))
        for claim in self.claims:
            if isinstance(claim, Better):
                _check_choice(claim.text, "metric", claim.metric, METRICS)
            if len(claim.arms) < (2 if isinstance(claim, Better) else 1):
                raise InputError(f"{self.name}: the claim {claim.text!r} names too few arms.")
        names = [arm.name for arm in self.all_arms()]
        if len(set(names)) < len(names):
            raise InputError(f"{self.name}: two arms have one name in {', '.join(names)}.")
        parts: list[Figure | Better | Converges] = [*self.figures, *self.claims]
        if unknown := {arm for part in parts for arm in part.arms} - set(names):
            raise InputError(f"{self.name}: a figure or claim names {', '.join(sorted(unknown))}, which is no arm.")

    def all_arms(self) -> list[Arm]:
        return [arm if isinstance(arm, Arm) else Arm(getattr(arm, "name", "?"), arm) for arm in self.arms]


def scripts() -> dict[str, Path]:
    """The experiment scripts that came with the package, in a wheel or in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "_experiments" if (package / "_experiments").is_dir() else package.parent / "experiments"
    return {path.stem: path for path in sorted(folder.glob("*.py"))}


def find_experiment(name: str | Path) -> Experiment:
    """The `EXPERIMENT` of a shipped script, by name, or of any script, by path."""
    path = Path(name) if Path(name).is_file() else scripts().get(str(name).removesuffix(".py"))
    if path is None or path.suffix != ".py":
        raise InputError(f"Unknown experiment {str(name)!r}; give a script's path or one of {', '.join(scripts())}.")
    experiment = runpy.run_path(str(path), run_name="ser_repro_experiment").get("EXPERIMENT")
    if not isinstance(experiment, Experiment):
        raise InputError(f"{path} does not define EXPERIMENT = Experiment(...).")
    return experiment
