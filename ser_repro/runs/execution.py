"""Where jobs run: in this process, in worker processes, or on a Dask cluster."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from ser_repro import hardware, parallel, progress
from ser_repro.errors import InputError, require
from ser_repro.runs.folder import Folder
from ser_repro.runs.job import Job, run_job
from ser_repro.runs.options import Options
from ser_repro.runs.record import Failure, Record

type Outcomes = Generator[tuple[Job, Record | Failure]]
DIED = "its worker process died, most often for lack of memory"
CONNECT_SECONDS = 10


def _prepared(job: Job) -> Job:
    """The job as plain data, with its arm's step before the jobs done."""
    return replace(job, method=job.before(), before=None) if job.before else job


def _here(jobs: Sequence[Job], folder: Folder, options: Options) -> Outcomes:
    for job in jobs:
        yield job, run_job(_prepared(job), folder, options)


def worker_environments(workers: int, gpus: Sequence[str], cores: int) -> list[dict[str, str]]:
    """One environment per worker: its share of the cores, and the GPUs dealt in turn."""
    threads = parallel.thread_limits(max(1, cores // workers))
    return [threads | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {}) for i in range(workers)]


def _in_workers(jobs: Sequence[Job], folder: Folder, options: Options) -> Outcomes:
    """Each worker has an executor of its own, so that one that dies takes only its job along."""
    import loky

    gpus = list(hardware.installed_gpus())
    environments = worker_environments(min(options.workers or 1, len(jobs)), gpus, parallel.cores())
    waiting = iter(jobs)
    running: dict[Future[Record | Failure], tuple[Job, Any, dict[str, str]]] = {}
    with ExitStack() as stack:

        def start_next(executor: Any, environment: dict[str, str]) -> None:
            if job := next(waiting, None):
                if executor is None:
                    executor = loky.ProcessPoolExecutor(1, **parallel.worker_options(environment))
                    stack.callback(executor.shutdown, kill_workers=True)
                running[executor.submit(run_job, _prepared(job), folder, options)] = job, executor, environment

        for environment in environments:
            start_next(None, environment)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, executor, environment = running.pop(future)
                try:
                    record = future.result()
                except loky.BrokenProcessPool:
                    record, executor = job.failure(DIED), None
                start_next(executor, environment)
                yield job, record


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client whose scheduler has at least one worker."""
    require("distributed", "cluster")
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        with progress.bar("Waiting for a worker", None):
            client.wait_for_workers(1)
        yield client


def cluster_precision(client: Any) -> str:
    """What `--precision auto` means on these workers: bfloat16 only if all of them have it."""
    return "bfloat16" if set(client.run(hardware.auto_precision).values()) == {"bfloat16"} else "float32"


def _on_cluster(jobs: Sequence[Job], folder: Folder, options: Options, client: Any) -> Outcomes:
    from distributed import KilledWorker, as_completed

    running = {client.submit(run_job, _prepared(job), folder, options, pure=False): job for job in jobs}
    for future in as_completed(running, loop=client.loop):
        try:
            yield running[future], future.result()
        except KilledWorker:
            yield running[future], running[future].failure(DIED)
        except CancelledError as error:
            raise InputError(f"Lost the Dask scheduler at {options.scheduler}; the same command goes on.") from error


def execute(
    jobs: Sequence[Job], folder: Folder, options: Options, client: Any, on_job: Callable[[Job, Record | Failure], None]
) -> None:
    """Run the jobs and keep their records. A failed job leaves its cause, and the others go on."""
    if client:
        outcomes = _on_cluster(jobs, folder, options, client)
    else:
        for job in {(job.corpus, job.arm): job for job in jobs}.values():  # once, on all cores
            job.method.fill_cache(job.train, job.validation + job.test)
        outcomes = (_in_workers if options.workers else _here)(jobs, folder, options)
    with closing(outcomes):
        for job, record in progress.track(outcomes, "Jobs", len(jobs)):
            if folder.outcome(job.key) != record:  # its worker died, or does not share this folder
                folder.keep(record)
            on_job(job, record)
