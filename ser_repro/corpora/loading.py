"""From what a user names to a checked Corpus."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ser_repro.audio import Probe, find_audio
from ser_repro.audio.files import LOSSLESS, SUFFIXES
from ser_repro.corpora import chse_db, demo, emodb
from ser_repro.corpora.corpus import Clip, Corpus, Identity
from ser_repro.corpora.folders import EXPECTED, read_folder
from ser_repro.corpora.identity import identify
from ser_repro.corpora.known import LAYOUTS, WHERE_TO_OBTAIN
from ser_repro.corpora.layout import Entry, Listing, check_subset, some
from ser_repro.corpora.manifest import read_manifest
from ser_repro.corpora.probes import probe_all
from ser_repro.errors import InputError

SAME_TAKE_SECONDS = 0.15  # Lossy encoders pad a recording by less than this.


@dataclass(frozen=True)
class Survey:
    """The readable part of a source, with what was learned on the way."""

    corpus: Corpus
    probes: dict[str, Probe]  # by clip id
    unreadable: tuple[str, ...]


def load_corpus(
    source: str | Path, *, skip_unreadable: bool = False, speaker_regex: str | None = None, subset: str | None = None
) -> Corpus:
    """Read a corpus and check every file of it.

    Args:
        source: A published corpus's folder, a folder with one subfolder per label, a manifest, "emodb" (which is
            downloaded once) or "demo".
        skip_unreadable: Leave bad files out, listed in `Corpus.skipped`, instead of raising InputError.
        speaker_regex: Takes each speaker from the file's name or relative path: its first group, or the whole match.
        subset: For IEMOCAP "improvised", "scripted", "unmerged" or "all"; for CASIA "all"; for CHSE-DB "unmerged".

    >>> load_corpus("demo").labels
    ('anger', 'happiness', 'neutral', 'sadness')
    """
    found = survey(source, speaker_regex, subset)
    bad = found.unreadable
    if not found.corpus.clips:
        raise InputError(f"None of the files of {source} can be used: {some(list(bad))}")
    if bad and not skip_unreadable:
        count = "1 file" if len(bad) == 1 else f"{len(bad)} files"
        raise InputError(f"{count} of {source} cannot be used (--skip-unreadable goes on without): {'; '.join(bad)}")
    return found.corpus


def survey(source: str | Path, speaker_regex: str | None, subset: str | None) -> Survey:
    """Read a source, setting bad files aside."""
    try:
        listing = _list(source, subset)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror or error}") from None
    files = _shown_names(listing)
    if speaker_regex is not None:
        listing.entries = _with_speakers(listing.entries, files, speaker_regex)
    probes = probe_all([entry.path for entry in listing.entries if not entry.fault], listing.root)
    layout = LAYOUTS.get(listing.name) if listing.known else None

    copies = defaultdict(list)
    for entry in listing.entries:
        copies[entry.id].append(entry)
    clips, kept, unreadable, repeats = [], {}, [], 0
    for id, entries in copies.items():
        answers = [(entry, entry.fault or probes[entry.path]) for entry in sorted(entries, key=_preference)]
        good = [(entry, answer) for entry, answer in answers if isinstance(answer, Probe)]
        bad = [f"{files[entry.path]}: {answer}" for entry, answer in answers if isinstance(answer, str)]
        takes = good[:1] if layout else _distinct(good)
        if layout and id in layout.silent and answers[0][1] == "is silent":
            listing.skipped += bad[:1]
            continue
        if not layout:
            unreadable += bad
        elif not good or good[0][0].path.suffix != answers[0][0].path.suffix:
            # An intact second copy stands in for a bad one, but an MP3 does not stand in for a wav.
            unreadable += bad[:1]
            continue
        repeats += (len(answers) if layout else len(good)) - len(takes)
        for entry, probe in takes:
            name = id if len(takes) == 1 else f"{id}~{probe.digest[:8]}"
            kept[name] = probe
            clips.append(Clip(name, str(entry.path), *entry[2:6], probe.digest, probe.seconds, files[entry.path]))
    clips.sort(key=lambda clip: clip.id)

    identity: Identity = "unknown"
    notes: list[str] = []
    if listing.known:
        identity, notes = identify(listing.name, clips, {probe.rate for probe in kept.values()})
    if subset:
        identity, notes = "differs", [f"This is the subset {subset!r}, not the usual one.", *notes]
    if repeats:
        notes.append(f"{repeats} files are further copies of a clip, which counts once.")
    skipped = tuple(sorted(listing.skipped + unreadable))
    corpus = Corpus(listing.name, tuple(clips), identity, (*notes, *listing.notes), skipped)
    return Survey(corpus, kept, tuple(sorted(unreadable)))


def _list(source: str | Path, subset: str | None) -> Listing:
    """The words `demo` and `emodb` mean those corpora, unless a folder of that name holds audio."""
    if not str(source).strip():
        raise InputError(f"No data was named: {EXPECTED}")
    path = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111 (pathlib raises for a name such as ~$book.xlsx)
    word = source.lower() if isinstance(source, str) else ""
    if word in (demo.NAME, "emodb") and not (path.is_dir() and find_audio(path)):
        listing = demo.listing() if word == demo.NAME else read_folder(emodb.fetch().absolute(), subset)
    elif path.is_dir():
        listing = read_folder(path, subset)
    elif not path.is_file():
        if word in WHERE_TO_OBTAIN:
            raise InputError(f"{source} is not downloaded for you: give the folder of a copy. {WHERE_TO_OBTAIN[word]}")
        raise InputError(f"{source} does not exist: expected a folder, a manifest, `emodb` or `demo`")
    elif path.suffix.lower() in SUFFIXES:
        raise InputError(f"{source} is one recording, not a corpus: {EXPECTED}")
    else:
        listing = read_manifest(Path(source).expanduser().absolute().parent.resolve() / Path(source).name)
    if chse_db.is_named(listing.name):
        check_subset(chse_db.NAME, subset, chse_db.SUBSETS)
        listing.name, listing.known, listing.entries = chse_db.NAME, True, chse_db.select(listing.entries, subset)
    elif not listing.selected:
        check_subset(str(source), subset, ())
    return listing


def _shown_names(listing: Listing) -> dict[Path, str]:
    """Paths below the root; for a manifest whose audio lies elsewhere, below the folder that the files share."""
    paths = [entry.path for entry in listing.entries]
    shared = os.path.commonprefix([path.parts[:-1] for path in paths])
    depth = len(listing.root.parts) if tuple(shared[: len(listing.root.parts)]) == listing.root.parts else len(shared)
    return {path: "/".join(path.parts[depth:]).replace("//", "/") for path in paths}


def _with_speakers(entries: list[Entry], files: dict[Path, str], regex: str) -> list[Entry]:
    try:
        pattern = re.compile(regex)
    except re.error as error:
        raise InputError(f"The speaker pattern {regex!r} is not a regular expression: {error}") from None
    group = pattern.groupindex.get("speaker", min(pattern.groups, 1))

    def speakers(names: list[str]) -> list[str | None]:
        return [match[group] if (match := pattern.search(name)) else None for name in names]

    found = speakers([entry.path.name for entry in entries])
    if not any(found):
        found = speakers([files[entry.path] for entry in entries])
    if unmatched := [files[entry.path] for entry, speaker in zip(entries, found, strict=True) if not speaker]:
        raise InputError(f"The speaker pattern {regex} finds no speaker in {some(unmatched)}")
    return [entry._replace(speaker=speaker) for entry, speaker in zip(entries, found, strict=True)]


def _preference(entry: Entry) -> tuple[bool, int, str]:
    """Among copies of a clip: lossless first, then the least deeply nested."""
    return entry.path.suffix.lower() not in LOSSLESS, len(entry.path.parts), entry.path.as_posix()


def _distinct(files: list[tuple[Entry, Probe]]) -> list[tuple[Entry, Probe]]:
    """Of files that differ only in extension, those that are not one recording saved twice."""
    takes: list[tuple[Entry, Probe]] = []
    for entry, probe in files:
        if all(abs(probe.seconds - other.seconds) > SAME_TAKE_SECONDS for _, other in takes):
            takes.append((entry, probe))
    return takes
