"""The experiment behind `evaluate`: methods, users' models and lists of settings, side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from math import prod
from pathlib import Path

from ser_repro.errors import InputError
from ser_repro.methods import Method, OwnModel, method_class
from ser_repro.methods.own_model import Build
from ser_repro.runs.experiment import Arm, Experiment, Figure

type MethodLike = str | Method | Build
MOST_ARMS = 200


def arm_of(method: MethodLike) -> Arm:
    """A name or a function stands for settings that are made for use. A Method keeps its own, but finds speech."""
    if isinstance(method, Arm):
        return replace(method, method=method.method.detecting())
    if isinstance(method, Method):
        return Arm(method.name, method.detecting())
    if isinstance(method, str):
        return Arm(method, method_class(method)().for_use())
    if hasattr(method, "compile"):
        raise InputError("Each fold needs a new model: pass a function build(classes) that makes it, not the model.")
    if isinstance(method, type) or not callable(method):
        raise InputError(f"A method is a name, a Method object or a function build(classes); got {method!r}.")
    name = getattr(getattr(method, "func", method), "__name__", type(method).__name__)
    return Arm(name, OwnModel(function=method).for_use())


def sweeps_in(settings: Mapping[str, object]) -> dict[str, Sequence[object]]:
    """The settings that have several values: in a list, or in a text with commas that is not a path."""
    sweeps: dict[str, Sequence[object]] = {}
    for name, value in settings.items():
        if isinstance(value, list | tuple | range):
            sweeps[name] = value
        elif isinstance(value, str) and "," in value and not Path(value).exists():
            sweeps[name] = [item.strip() for item in value.split(",")]
    return sweeps


def _swept(arm: Arm, sweeps: Mapping[str, Sequence[object]]) -> list[Arm]:
    """One arm for each combination of the listed values of the settings that it has."""
    names = [name for name in sweeps if name in arm.method.settings()]
    if not names:
        return [arm]
    arms = []
    for values in product(*(sweeps[name] for name in names)):
        changes = dict(zip(names, map(str, values), strict=True))
        label = ", ".join(f"{name}={value}" for name, value in changes.items())
        arms.append(Arm(f"{arm.name} ({label})", arm.method.with_text(changes)))
    return arms


def comparison(methods: Sequence[MethodLike], sweeps: Mapping[str, Sequence[object]]) -> Experiment:
    given = [arm_of(method) for method in methods]
    if not given:
        raise InputError("Name at least one method.")
    for name, values in sweeps.items():
        if not values or not any(name in arm.method.settings() for arm in given):
            raise InputError(f"The setting {name!r} has no values, or none of these methods has it.")
    if sum(prod(len(v) for name, v in sweeps.items() if name in arm.method.settings()) for arm in given) > MOST_ARMS:
        raise InputError(f"These lists of settings make more than {MOST_ARMS} arms; sweep fewer at a time.")
    arms = []
    seen: Counter[str] = Counter()
    for arm in chain.from_iterable(_swept(each, sweeps) for each in given):
        seen[arm.name] += 1
        arms.append(arm if seen[arm.name] == 1 else replace(arm, name=f"{arm.name} {seen[arm.name]}"))
    figures = [
        Figure("table", "scores", "Scores"),
        Figure("means", "means", "UA with its 95% interval", sweep=bool(sweeps)),
        Figure("confusion", "confusion", "Confusion over all folds, in percent of each true label"),
    ]
    return Experiment(name="evaluate", title="Evaluation", arms=arms, figures=figures)
