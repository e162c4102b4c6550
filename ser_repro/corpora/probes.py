"""Open every file of a corpus once, and remember the answers for as long as the files stay untouched."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ser_repro import audio, parallel, progress
from ser_repro.audio.decode import decode
from ser_repro.corpora import segments
from ser_repro.corpora.copies import Fingerprint
from ser_repro.corpora.segments import Span
from ser_repro.storage import WriteError, cache_dir, digest_of, write_bytes

REVISION = 4  # Raise it when a probe would answer differently.
BATCH = 32
Key = tuple[Path, Span | None]


class Probe(NamedTuple):
    """What a usable file or segment holds. See `audio.Probe`."""

    digest: str
    seconds: float
    rate: int
    channels: int
    clipped: float
    fingerprint: str  # in hexadecimal digits


def probe_all(keys: Iterable[Key], root: Path) -> dict[Key, Probe | str]:
    """The probe of each file or segment, or the cause for which it is unusable."""
    store = cache_dir() / "probes" / f"{digest_of(REVISION, str(root))}.json"
    remembered = _read(store)
    stamps = {key: _stamp(*key) for key in keys}
    found: dict[Key, Probe | str] = {key: remembered[stamp] for key, stamp in stamps.items() if stamp in remembered}
    missing = defaultdict(list)
    for path, span in stamps:
        if (path, span) not in found:
            missing[path].append(span)
    if not missing:
        return found

    def probe_batch(paths: list[Path]) -> dict[Key, Probe | str]:
        return {key: answer for path in paths for key, answer in _probe_file(path, missing[path]).items()}

    paths = list(missing)
    size = max(1, BATCH * len(paths) // (len(stamps) - len(found)))  # about `BATCH` clips, and whole files
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    try:
        with progress.bar("Checking audio", len(stamps) - len(found)) as advance:
            for answers in parallel.in_threads(probe_batch, batches):
                found |= answers
                advance(len(answers))
    finally:  # An interrupted check keeps what it has learned.
        good = {stamps[key]: probe for key, probe in found.items() if not isinstance(probe, str)}
        with suppress(WriteError):  # A read-only cache only costs time.
            write_bytes(store, json.dumps({"probes": good, "check": digest_of(good)}).encode())
    return found


def _probe_file(path: Path, spans: Sequence[Span | None]) -> dict[Key, Probe | str]:
    """The file is decoded once for all its segments."""
    try:
        if any(spans):
            segments.store_recording(path)
            first = next(decode(path))
    except audio.AudioError as error:
        return {(path, span): error.cause for span in spans}
    answers: dict[Key, Probe | str] = {}
    for span in spans:
        try:
            answers[path, span] = (
                _probe_segment(path, span, first.rate, first.frames.shape[1]) if span else _probe(path)
            )
        except audio.AudioError as error:
            answers[path, span] = error.cause
    return answers


def _probe(path: Path) -> Probe:
    fingerprint = Fingerprint()
    found = audio.probe(path, fingerprint.add)
    return Probe(found.digest, found.seconds, found.rate, found.channels, found.clipped, fingerprint.digest().hex())


def _probe_segment(path: Path, span: Span, rate: int, channels: int) -> Probe:
    samples = audio.prepare(segments.cut(path, span), audio.RATE)
    fingerprint = Fingerprint()
    fingerprint.add(samples, audio.RATE)
    clipped = float(np.mean(np.abs(samples) >= audio.FULL_SCALE))
    seconds = len(samples) / audio.RATE
    return Probe(segments.samples_digest(samples), seconds, rate, channels, clipped, fingerprint.digest().hex())


def _stamp(path: Path, span: Span | None) -> str | None:
    """The change time catches an edit that keeps the size and restores the modification time."""
    try:
        status = path.stat()
    except (OSError, UnicodeError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {span or ''} {path}"


def _read(store: Path) -> dict[str, Probe]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(store.read_bytes())
        if stored["check"] == digest_of(stored["probes"]):
            return {stamp: Probe(*values) for stamp, values in stored["probes"].items()}
    return {}
