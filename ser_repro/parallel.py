"""Threads and worker processes."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def cores() -> int:
    """The cores this process may use, after container limits and a worker's share."""
    import joblib

    return int(joblib.cpu_count())


def thread_limits(threads: int) -> dict[str, str]:
    """The environment that holds a new process to so many threads."""
    names = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
    return dict.fromkeys(names, str(threads))


def follow_parent(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end when the parent does, even a killed one."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def worker_options(environment: dict[str, str]) -> dict[str, Any]:
    """Arguments for a loky executor. Loky spawns without importing `__main__`, and sends its classes by value."""
    # Loky replaces a worker that has grown or idled, loses no job, and warns from a thread of its own.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs were given to the executor")
    return {"initializer": follow_parent, "initargs": (os.getpid(),), "env": environment}


def in_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on all cores, for work that releases the GIL."""
    if len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(function, items)


def in_processes[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on all cores, in single-threaded processes that stay for the next call."""
    import multiprocessing

    from loky import get_reusable_executor

    # A Dask worker is a daemon, and daemons may not have children.
    if cores() == 1 or multiprocessing.current_process().daemon:
        yield from map(function, items)
        return
    options = worker_options(thread_limits(1) | {"SER_REPRO_CACHE": os.environ.get("SER_REPRO_CACHE", "")})
    yield from get_reusable_executor(cores(), timeout=20, **options).map(function, items, chunksize=4)
