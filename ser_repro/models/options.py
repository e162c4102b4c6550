"""Checks of builder and layer options."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


def check_choice(name: str, value: Any, allowed: Collection[Any]) -> None:
    """Raise ValueError unless `value` is among `allowed`."""
    if value not in list(allowed):
        raise ValueError(f"`{name}` must be one of {', '.join(map(repr, allowed))}. Received: {value!r}")


def check_count(name: str, value: Any, *, least: int = 1, multiple_of: int = 1) -> None:
    """Raise ValueError unless `value` is a whole number of at least `least`, and a multiple of `multiple_of`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least or int(value) % multiple_of:
        kind = "a whole number" if multiple_of == 1 else f"a multiple of {multiple_of}"
        raise ValueError(f"`{name}` must be {kind}, at least {least}. Received: {value!r}")
