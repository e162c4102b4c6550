"""Ctrl-C and SIGTERM as a KeyboardInterrupt that cannot get lost."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

REPEAT_SECONDS = 0.2


def _stopping_already() -> bool:
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `KeyboardInterrupt(signal number)` in the block until it ends.

    Once is not enough: an exception that is raised inside a finaliser or a native library's callback is dropped.
    """
    ended = threading.Event()

    def repeat(number: int) -> None:
        if not ended.wait(REPEAT_SECONDS):
            signal.raise_signal(number)

    def interrupt(number: int, frame: FrameType | None) -> None:
        if not ended.is_set():
            threading.Thread(target=repeat, args=[number], daemon=True).start()
            if not _stopping_already():
                raise KeyboardInterrupt(number)

    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    before = [signal.signal(number, interrupt) for number in numbers]
    report = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if dropped.exc_type is KeyboardInterrupt else report(dropped)
    try:
        yield
    finally:
        ended.set()
        sys.unraisablehook = report
        if not _stopping_already():  # otherwise a repeat may still be on its way
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)
