"""What the commands do, as functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ser_repro.corpora import Corpus
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import across, with_validation
from ser_repro.methods import Method, Recognizer, method_class
from ser_repro.recognizer.saving import check_destination
from ser_repro.report import Report, write_report
from ser_repro.runs.execution import cluster_precision, connected, execute
from ser_repro.runs.experiment import Experiment, Figure, find_experiment
from ser_repro.runs.folder import Folder, Record
from ser_repro.runs.job import Job
from ser_repro.runs.options import Data, Options
from ser_repro.runs.plan import Plan
from ser_repro.runs.planning import clips_digest, make_plan
from ser_repro.storage import cache_dir, digest_of
from ser_repro.training.checkpoint import Checkpoint


@dataclass(frozen=True)
class Run:
    """A planned run that has not written anything yet."""

    plan: Plan
    jobs: list[Job]
    folder: Folder
    options: Options
    client: Any

    def pending(self) -> list[Job]:
        return [job for job in self.jobs if not job.done_in(self.folder, self.options)]

    def finish(self, on_job: Callable[[Job, Record], None] = lambda job, record: None) -> Report:
        """Do the jobs that have no record yet, and write the report."""
        pending = self.pending()
        with self.folder.lock("report"):
            self.folder.adopt(self.plan)
        if pending:
            execute(pending, self.folder, self.options, self.client, on_job)
        with self.folder.lock("report"):
            self.folder.adopt(self.plan)  # another run may have put its own here meanwhile
            return write_report(self.folder.path)


@contextmanager
def planned(experiment: Experiment, corpora: Sequence[Corpus], options: Options, default_out: str) -> Iterator[Run]:
    folder = Folder(Path(options.out or Path("out", default_out)).expanduser().absolute())
    folder.earlier_plan(overwrite=options.overwrite)
    with connected(options.scheduler) if options.scheduler else nullcontext() as client:
        auto_precision = cluster_precision(client) if client else "auto"
        yield Run(*make_plan(experiment, corpora, options, auto_precision), folder, options, client)


def plan_experiment(
    experiment: Experiment | str | Path, data: Sequence[Data], options: Options
) -> AbstractContextManager[Run]:
    found = experiment if isinstance(experiment, Experiment) else find_experiment(experiment)
    return planned(found, [options.corpus(source) for source in data], options, found.name)


def _for_use(method: Method | str) -> Method:
    """A name stands for the method's settings made for use; a Method is taken as it is."""
    return method_class(method)().for_use() if isinstance(method, str) else method


def plan_evaluation(
    data: Data, method: Method | str, test: Data | None, options: Options
) -> AbstractContextManager[Run]:
    method, corpus = _for_use(method), options.corpus(data)
    if test is not None:
        if options.split:
            raise InputError("Pass --test or --split, not both.")
        corpus, options = across(corpus, options.corpus(test)), replace(options, split="cross")
    experiment = Experiment(
        name="evaluate",
        title=f"Evaluation on {corpus.name}",
        arms=[method],
        figures=[Figure("confusion", "confusion", "Confusion over all folds, in percent of each true label")],
    )
    return planned(experiment, [corpus], options, f"{corpus.name}-{method.name}".replace(" ", "-"))


def run(experiment: Experiment | str | Path, data: Data | Sequence[Data], **options: Any) -> Report:
    """`ser-repro run`. `options` are the fields of `ser_repro.runs.Options`."""
    sources = [data] if isinstance(data, Data) else data
    with plan_experiment(experiment, sources, Options(**options)) as planned_run:
        return planned_run.finish()


def evaluate(data: Data, method: Method | str = "whisper", *, test: Data | None = None, **options: Any) -> Report:
    """`ser-repro evaluate`: cross-validate on `data`, or train on it and score on `test`."""
    with plan_evaluation(data, method, test, Options(**options)) as planned_run:
        return planned_run.finish()


def train(data: Data, method: Method | str = "whisper", **options: Any) -> Recognizer:
    """`ser-repro train`: fit on all of `data`, and save to `out` if it is given. A stopped training goes on."""
    chosen = Options(**options)
    if chosen.out:
        check_destination(Path(chosen.out).expanduser(), overwrite=chosen.overwrite)
    (applied,) = chosen.applied([_for_use(method)])
    clips, resolved = chosen.corpus(data).clips, applied.resolved()
    sides = with_validation(clips, by_speaker=True) if resolved.needs_validation else (clips, ())
    path = cache_dir() / "unfinished" / f"{digest_of(resolved.identity(), clips_digest(clips))}.safetensors"
    recognizer = resolved.fit(*sides, checkpoint=Checkpoint(path, chosen.checkpoint_seconds))
    if chosen.out:
        recognizer.save(Path(chosen.out).expanduser(), overwrite=chosen.overwrite)
    if path.exists():
        path.unlink()
    return recognizer
