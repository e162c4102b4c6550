"""Terminal output. Results go to standard output; progress and notes go to standard error."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from ser_repro import progress

if TYPE_CHECKING:
    from ser_repro.report.table import Table


@contextmanager
def standard_streams() -> Iterator[None]:
    """Let any text be printed, whatever the streams' encoding, and even if they are closed.

    Output that cannot be delivered raises OSError when the block ends, and not while Python shuts down.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The null device takes its descriptor, which the next file would get otherwise.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # so that the rest can be dropped
            raise


def stdout_is_closed() -> bool:
    """Whether `standard_streams` had to put the null device in its place."""
    return getattr(sys.stdout, "name", None) == os.devnull


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def progress_bars() -> AbstractContextManager[None]:
    """Bars with the time left, on a terminal. A log file gets a line now and then instead."""
    if not sys.stderr.isatty():
        return progress.shown()
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    # Jobs take up to hours, so the pace is taken over all of them and not over the last half minute.
    options = {"transient": True, "redirect_stdout": False, "refresh_per_second": 2, "speed_estimate_period": 1e6}
    return progress.shown_on(Progress(*columns, console=Console(stderr=True), **options))  # type: ignore[arg-type]


def print_table(table: "Table") -> None:
    """Aligned plain text, with numbers to the right."""
    from ser_repro.report.table import shown

    rows = [list(table.columns), *([shown(cell, table.decimals) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric = [table.is_numeric(column) for column in range(len(widths))]
    for row in rows:
        cells = (text.rjust(w) if n else text.ljust(w) for text, w, n in zip(row, widths, numeric, strict=True))
        print("  ".join(cells).rstrip())
    print()
