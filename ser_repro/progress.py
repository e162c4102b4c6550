"""Progress that library code reports and a command may choose to show. Silent by default."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any, Protocol

LINE_SECONDS = 30
_displays: list[Any] = []


class Advance(Protocol):
    def __call__(self, amount: float, description: str | None = None, /) -> None: ...


class Lines:
    """A display for log files and notebooks, which cannot redraw a bar: a line now and then, with the time left."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def add_task(self, description: str, total: float | None) -> dict[str, Any]:
        return {"description": description, "total": total, "done": 0, "started": time.monotonic()}

    def remove_task(self, task: dict[str, Any]) -> None:
        pass

    def update(self, task: dict[str, Any], *, advance: float, description: str | None) -> None:
        task["done"] += advance
        now = time.monotonic()
        if task["total"] and 0 < task["done"] < task["total"] and now - self._shown_at >= LINE_SECONDS:
            left = timedelta(seconds=round((now - task["started"]) * (task["total"] / task["done"] - 1)))
            print(f"{description or task['description']}: {left} left", file=sys.stderr, flush=True)
            self._shown_at = now


@contextmanager
def shown_on(display: Any) -> Iterator[None]:
    """Send progress to a `rich.progress.Progress` or to `Lines` within the block."""
    _displays.append(display)
    try:
        with display:
            yield
    finally:
        _displays.pop()


@contextmanager
def shown() -> Iterator[None]:
    """Show progress within the block as `Lines`, unless it is shown already."""
    with shown_on(Lines()) if not _displays else nullcontext():
        yield


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Advance]:
    """Yield a function that advances a bar by some amount, and may describe it anew."""
    if not _displays:
        yield lambda amount, description=None: None
        return
    display = _displays[-1]
    task = display.add_task(description, total=total)
    try:
        yield lambda amount, description=None: display.update(task, advance=amount, description=description)
    finally:
        display.remove_task(task)


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Pass `items` through, advancing a bar for each."""
    with bar(description, total) as advance:
        for item in items:
            yield item
            advance(1)
