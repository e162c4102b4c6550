"""Open every file of a corpus once, and remember the answers for as long as the files stay untouched."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ser_repro import audio, progress
from ser_repro.storage import WriteError, cache_dir, digest_of, write_bytes

REVISION = 1  # Raise it when `audio.probe` would answer differently.
BATCH = 32


def probe_all(paths: Sequence[Path], root: Path) -> dict[Path, audio.Probe | str]:
    """Each file's probe, or the cause for which it is unusable."""
    store = cache_dir() / "probes" / f"{digest_of(REVISION, str(root))}.json"
    remembered = _read(store)
    stamps = {path: _stamp(path) for path in paths}
    found: dict[Path, audio.Probe | str] = {
        path: remembered[stamp] for path, stamp in stamps.items() if stamp in remembered
    }
    if not (missing := [path for path in stamps if path not in found]):
        return found
    batches = [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        with progress.bar("Checking audio", len(missing)) as advance:
            for answers in pool.map(lambda batch: {path: _probe(path) for path in batch}, batches):
                found |= answers
                advance(len(answers))
    finally:  # An interrupted check keeps what it has learned.
        pool.shutdown(cancel_futures=True)
        good = {stamps[path]: probe for path, probe in found.items() if not isinstance(probe, str)}
        with suppress(WriteError):  # A read-only cache only costs time.
            write_bytes(store, json.dumps({"probes": good, "check": digest_of(good)}).encode())
    return found


def _probe(path: Path) -> audio.Probe | str:
    try:
        return audio.probe(path)
    except audio.AudioError as error:
        return error.cause


def _stamp(path: Path) -> str | None:
    """The change time catches an edit that keeps the size and restores the modification time."""
    try:
        status = path.stat()
    except (OSError, UnicodeError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"


def _read(store: Path) -> dict[str, audio.Probe]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(store.read_bytes())
        if stored["check"] == digest_of(stored["probes"]):
            return {stamp: audio.Probe(*values) for stamp, values in stored["probes"].items()}
    return {}
