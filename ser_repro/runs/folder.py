"""The output folder: the plan, one record per finished job, and what unfinished jobs have so far."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ser_repro.errors import InputError
from ser_repro.runs import plan
from ser_repro.runs.plan import Plan
from ser_repro.storage import DamagedError, read_document, visible, write_document, writing

KIND, FORMAT = "ser_repro record", 1
REPORT_FILES = ("report.html", "scores.csv", "predictions.csv", "verdicts.csv")
Record = dict[str, Any]


@dataclass(frozen=True)
class Folder:
    path: Path

    def _record_path(self, key: str, *, failed: bool = False) -> Path:
        # A failure has a name of its own, so that merging folders by copying never replaces a result with one.
        return self.path / "records" / f"{key}{'.failed' if failed else ''}.json"

    def record(self, key: str) -> Record:
        """The job's result, or `{"error": why there is none}`."""
        for path in (self._record_path(key), self._record_path(key, failed=True)):
            if path.is_file():
                try:
                    record = read_document(path, KIND, FORMAT)
                except DamagedError:
                    record = {}
                return record if record.get("key") == key else {"error": f"records/{path.name} is damaged"}
        return {"error": "not run yet"}

    def has(self, key: str) -> bool:
        return "error" not in self.record(key)

    def keep(self, record: Record) -> None:
        """Store a job's result or its failure."""
        key, failed = record["key"], "error" in record
        write_document(self._record_path(key, failed=failed), KIND, FORMAT, record)
        if not failed:
            self._record_path(key, failed=True).unlink(missing_ok=True)
            shutil.rmtree(self.scratch(key), ignore_errors=True)

    def scratch(self, key: str) -> Path:
        """Where an unfinished job keeps its checkpoint."""
        return self.path / ".unfinished" / key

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
        """Make `new` the folder's plan. An earlier one of the same context is kept in it; any other's report goes."""
        earlier = self.earlier_plan(overwrite=True)
        if earlier and earlier.context == new.context:
            new = new.after(earlier)
        elif earlier:
            for name in [*REPORT_FILES, *(name for figure in earlier.figures for name in figure.files)]:
                (self.path / name).unlink(missing_ok=True)
        new.write(self.path)
