"""What an experiment script declares: arms, a split, figures and the paper's claims."""

import re
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from ser_repro.corpora import Clip
from ser_repro.errors import InputError
from ser_repro.methods import Method

IndexFolds = Sequence[tuple[list[int], list[int]]]
TableKind = Literal["scores", "top features", "class counts", "shortcuts"]
PlotKind = Literal["means", "folds", "curves", "boxes", "confusion", "stream weights", "mix"]


@dataclass(frozen=True)
class Arm:
    """One method under a name. `split` overrides the experiment's.

    `before(method, clips, folds)` gives the method that the jobs use. It sees the whole corpus, test clips included,
    so an arm that has it is labelled as leaking wherever it appears.
    """

    name: str
    method: Method
    split: str | None = None
    before: Callable[[Any, Sequence[Clip], IndexFolds], Method] | None = None


@dataclass(frozen=True)
class Figure:
    """A table or a plot, saved under `name`. No `arms` means all of them.

    `measure` is "UA" or "WA", or for curves and boxes a curve such as "training WA" or "test WA". `paper_table` names
    the paper's table whose other rows are listed below ours. `sweep` marks the best arm as an optimistic choice.
    """

    name: str
    kind: TableKind | PlotKind
    caption: str
    arms: Sequence[str] = ()
    measure: str = "UA"
    paper_table: str | None = None
    sweep: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name) or self.name in ("scores", "predictions", "verdicts"):
            raise InputError(f"A figure cannot be called {self.name!r}: it needs a plain file name of its own.")
        if self.kind not in (kinds := get_args(TableKind) + get_args(PlotKind)):
            raise InputError(f"Figure {self.name}: kind must be one of {', '.join(kinds)}; got {self.kind!r}.")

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
    metric: Literal["UA", "WA"] = "UA"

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
        names = [arm.name for arm in self.arms]
        if len(set(names)) < len(names):
            raise InputError(f"{self.name}: two arms have one name in {', '.join(names)}.")
        parts: list[Figure | Better | Converges] = [*self.figures, *self.claims]
        if unknown := {arm for part in parts for arm in part.arms} - set(names):
            raise InputError(f"{self.name}: a figure or claim names {', '.join(sorted(unknown))}, which is no arm.")

    def all_arms(self) -> list[Arm]:
        return [arm if isinstance(arm, Arm) else Arm(arm.name, arm) for arm in self.arms]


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
