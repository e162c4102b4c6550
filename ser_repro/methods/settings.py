"""Checking and parsing a method's settings from their annotations."""

import math
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from ser_repro.errors import InputError

Share = Annotated[float, "share"]  # from 0 up to, and not including, 1; every other number must be positive


def _hints(method: type) -> dict[str, Any]:
    return get_type_hints(method, include_extras=True)


def _expected(hint: Any, value: Any) -> str | None:
    """What `value` should have been, or None if it is fine."""
    number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    if get_origin(hint) is Literal:
        return None if value in get_args(hint) else "one of " + ", ".join(map(str, get_args(hint)))
    if hint == Share:
        return None if number and 0 <= value < 1 else "at least 0 and below 1"
    if hint is bool:
        return None if isinstance(value, bool) else "true or false"
    if hint is int:
        return None if number and isinstance(value, int) and value > 0 else "a positive whole number"
    if hint is float:
        return None if number and value > 0 else "a positive number"
    return None


def check(method: Any) -> None:
    """Refuse a setting that its annotation does not allow."""
    hints = _hints(type(method))
    for name, value in method.settings().items():
        if expected := _expected(hints[name], value):
            raise InputError(f"{method.name}: {name} must be {expected}; got {value!r}.")


def parse(method: Any, name: str, text: str) -> Any:
    """The value that `--set name=text` stands for. Text that fits nothing is left for `check` to refuse."""
    hint = _hints(type(method))[name]
    if get_origin(hint) is Literal:
        return {str(choice).lower(): choice for choice in get_args(hint)}.get(text.lower(), text)
    if hint is bool:
        return {"true": True, "false": False}.get(text.lower(), text)
    try:
        return {int: int, float: float, Share: float}.get(hint, str)(text)
    except ValueError:
        return text
