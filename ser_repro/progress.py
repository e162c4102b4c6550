"""Progress that library code reports and a command may choose to show. Silent by default."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_displays: list[Any] = []


@contextmanager
def shown_on(display: Any) -> Iterator[None]:
    """Send progress to a `rich.progress.Progress` within the block."""
    _displays.append(display)
    try:
        with display:
            yield
    finally:
        _displays.pop()


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar by some amount."""
    if not _displays:
        yield lambda amount: None
        return
    display = _displays[-1]
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Pass `items` through, advancing a bar for each."""
    with bar(description, total) as advance:
        for item in items:
            yield item
            advance(1)
