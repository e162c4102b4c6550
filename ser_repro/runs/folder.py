"""The output folder: the plan, one record per finished job, and what unfinished jobs have so far."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

from ser_repro.errors import InputError
from ser_repro.runs import plan
from ser_repro.runs.plan import Plan
from ser_repro.runs.record import FORMAT, KIND, Failure, Record
from ser_repro.storage import DamagedError, digest_of, read_document, visible, write_document, writing
from ser_repro.training.checkpoint import default_folder

REPORT_FILES = ("report.html", "scores.csv", "predictions.csv", "verdicts.csv")


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)


@dataclass(frozen=True)
class Folder:
    path: Path
    checkpoints: Path | None = None  # by default they are in the cache, as `path` may be a slow or metered drive

    def _record_path(self, key: str, *, failed: bool = False) -> Path:
        # A failure has a name of its own, so that merging folders by copying never replaces a result with one.
        return self.path / "records" / f"{key}{'.failed' if failed else ''}.json"

    def outcome(self, key: str) -> Record | Failure:
        """The job's record, or why there is none."""
        for failed in (False, True):
            path = self._record_path(key, failed=failed)
            if not path.is_file():
                continue
            try:
                content = read_document(path, KIND, FORMAT)
            except DamagedError:
                content = {}
            if content.get("key") != key:
                return Failure(key, f"records/{path.name} is damaged")
            return Failure(key, content["error"]) if failed else cast(Record, content)
        return Failure(key, "not run yet")

    def has(self, key: str) -> bool:
        return not isinstance(self.outcome(key), Failure)

    def keep(self, outcome: Record | Failure) -> None:
        if isinstance(outcome, Failure):
            write_document(self._record_path(outcome.key, failed=True), KIND, FORMAT, asdict(outcome))
            return
        key = outcome["key"]
        write_document(self._record_path(key), KIND, FORMAT, dict(outcome))
        self._record_path(key, failed=True).unlink(missing_ok=True)
        shutil.rmtree(self.scratch(key), ignore_errors=True)

    def scratch(self, key: str) -> Path:
        """Where an unfinished job keeps its checkpoint. A job is locked only within its folder, so each has its own."""
        return (self.checkpoints or default_folder()) / f"{key}-{digest_of(str(self.path.resolve()))[:8]}"

    def model_path(self, name: str, key: str) -> Path:
        return self.path / "models" / f"{re.sub(r'[^A-Za-z0-9-]+', '_', name)}-{key[:8]}"

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Keep other runs that share the folder out of one job, or of the plan and report."""
        from filelock import FileLock

        lock = FileLock(self.path / ".locks" / name)
        with writing(self.path):
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def earlier_plan(self, *, overwrite: bool) -> Plan | None:
        """The plan that is here, if any. A folder that is not a run's is refused unless `overwrite`."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file; name a folder.")
        names = {path.name for path in visible(self.path)} if self.path.exists() else set()
        if plan.FILE in names:
            try:
                return Plan.read(self.path)
            except DamagedError:
                pass
        if names - {"records"} and not overwrite and not (self.path / ".locks").is_dir():
            raise InputError(
                f"{self.path} holds other files; choose another --out, or pass --overwrite to write there."
            )
        return None

    def adopt(self, new: Plan) -> None:
        """Make `new` the folder's plan. An earlier one of the same context is kept in it. Outdated files go."""
        earlier = self.earlier_plan(overwrite=True)
        if earlier:
            adds_up = earlier.context == new.context
            new = new.after(earlier) if adds_up else new
            kept = {figure.name for figure in new.figures} if adds_up else set()
            outdated = [name for figure in earlier.figures if figure.name not in kept for name in figure.files]
            for name in outdated if adds_up else [*outdated, *REPORT_FILES]:
                (self.path / name).unlink(missing_ok=True)
        new.write(self.path)
