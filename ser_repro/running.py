"""Work that has been planned and checked, and has not begun: a `Run` of jobs, or one `Training`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ser_repro.corpora import Clip, Corpus
from ser_repro.errors import InputError
from ser_repro.methods import Method, Recognizer
from ser_repro.methods.fine_tuning import is_saved_model
from ser_repro.report import Report, write_report
from ser_repro.runs.baselines import with_baselines
from ser_repro.runs.execution import cluster_precision, connected, execute
from ser_repro.runs.experiment import Experiment
from ser_repro.runs.folder import Folder
from ser_repro.runs.job import Job
from ser_repro.runs.options import Options, listed
from ser_repro.runs.plan import Plan
from ser_repro.runs.planning import clips_digest, make_plan, planners_of
from ser_repro.runs.record import Failure, Record
from ser_repro.storage import digest_of
from ser_repro.training.checkpoint import Checkpoint, default_folder


@dataclass(frozen=True)
class Run:
    """A planned run that has not written anything yet. `borrowed` are the records that it takes from other folders."""

    plan: Plan
    jobs: list[Job]
    folder: Folder
    options: Options
    client: Any  # of Dask, if the jobs go to a cluster
    borrowed: Sequence[Record] = ()

    def pending(self) -> list[Job]:
        at_hand = set() if self.options.keep_models else {record["key"] for record in self.borrowed}
        return [job for job in self.jobs if job.key not in at_hand and not job.done_in(self.folder, self.options)]

    def finish(self, on_job: Callable[[Job, Record | Failure], None] = lambda job, outcome: None) -> Report:
        """Do the jobs that have no record yet, and write the report."""
        pending = self.pending()
        with self.folder.lock("report"):
            self.folder.adopt(self.plan)
        for record in self.borrowed:
            if not self.folder.has(record["key"]):
                self.folder.keep(record)
        if pending:
            execute(pending, self.folder, self.options, self.client, on_job)
        with self.folder.lock("report"):
            self.folder.adopt(self.plan)  # another run may have put its own here meanwhile
            return write_report(self.folder.path)


@dataclass(frozen=True)
class Training:
    """A model that is made for use."""

    method: Method
    corpus: Corpus
    train: Sequence[Clip]
    validation: Sequence[Clip]
    options: Options

    def finish(self) -> Recognizer:
        """Train, or go on from a checkpoint, and save the model if `out` is given."""
        name = digest_of(self.method.identity(), clips_digest(self.train), clips_digest(self.validation))
        path = _absolute(self.options.checkpoint_dir or default_folder()) / f"{name}.safetensors"
        checkpoint = Checkpoint(path, self.options.checkpoint_seconds)
        recognizer = self.method.fit(self.train, self.validation, checkpoint=checkpoint)
        recognizer = recognizer.with_estimate(self.train, self.validation)
        if self.options.out:
            recognizer.save(self.options.out, overwrite=self.options.overwrite)
        if path.exists():
            path.unlink()
        return recognizer


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


@contextmanager
def planned(experiment: Experiment, corpora: Sequence[Corpus], options: Options, default_out: str) -> Iterator[Run]:
    if any(map(is_saved_model, options.weight_sources)):
        raise InputError("A saved model may have heard the test clips, so only train takes one as --weights.")
    checkpoints = _absolute(options.checkpoint_dir) if options.checkpoint_dir else None
    folder = Folder(_absolute(options.out or Path("out", default_out)), checkpoints)
    options.keras_options.check(sorted({label for corpus in corpora for label in corpus.labels}))
    folder.earlier_plan(overwrite=options.overwrite)
    with connected(options.scheduler) if options.scheduler else nullcontext() as client:
        plan, jobs = make_plan(experiment, corpora, options, cluster_precision(client) if client else "auto")
        sources = [_absolute(path) for path in listed(options.baseline)]
        plan, borrowed = with_baselines(plan, planners_of(corpora, options), sources)
        yield Run(plan, jobs, folder, options, client, borrowed)
