"""From what a user names to a checked Corpus."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ser_repro.audio import Probe, find_audio
from ser_repro.audio.files import SUFFIXES
from ser_repro.corpora import chse_db, demo, emodb
from ser_repro.corpora.choosing import choose
from ser_repro.corpora.corpus import Clip, Corpus, Identity
from ser_repro.corpora.folders import EXPECTED, read_folder
from ser_repro.corpora.identity import identify
from ser_repro.corpora.known import LAYOUTS, WHERE_TO_OBTAIN
from ser_repro.corpora.labels import printable
from ser_repro.corpora.layout import Entry, Listing, check_subset, shared_depth, some
from ser_repro.corpora.manifest import read_manifest
from ser_repro.corpora.probes import probe_all
from ser_repro.errors import InputError


@dataclass(frozen=True)
class Survey:
    """The readable part of a source, with what was learned on the way."""

    corpus: Corpus
    probes: dict[str, Probe]  # by clip id
    unreadable: tuple[str, ...]


def load_corpus(
    source: str | Path,
    *,
    skip_unreadable: bool = False,
    speaker_regex: str | None = None,
    subset: str | None = None,
    columns: Mapping[str, str] | None = None,
    label_level: int | None = None,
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
    chosen = choose(listing.entries, probes, files, layout)
    clips = tuple(
        Clip(
            id,
            str(e.path),
            e.label,
            e.speaker,
            e.session,
            e.fold,
            probe.digest,
            probe.seconds,
            files[e.path],
            corpus=listing.name if listing.known else "",
        )
        for id, (e, probe) in sorted(chosen.clips.items())
    )
    kept = {id: probe for id, (_, probe) in chosen.clips.items()}

    identity: Identity = "unknown"
    notes: list[str] = []
    if listing.known:
        identity, notes = identify(listing.name, clips, {probe.rate for probe in kept.values()})
    if subset and identity == "differs":
        notes.insert(0, f"This is the subset {subset!r}, not the usual one.")
    if chosen.repeats:
        notes.append(f"{chosen.repeats} files are further copies of clips, which count once.")
    skipped = tuple(sorted(map(printable, listing.skipped + chosen.left_out + chosen.unreadable)))
    corpus = Corpus(listing.name, clips, identity, (*notes, *listing.notes), skipped)
    return Survey(corpus, kept, tuple(sorted(chosen.unreadable)))


def _list(source: str | Path, subset: str | None) -> Listing:
    """The words `demo` and `emodb` mean those corpora, unless a folder of that name holds audio."""
    if not str(source).strip():
        raise InputError(f"No data was named: {EXPECTED}")
    named = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for a name such as ~$book.xlsx)
    path = Path(os.path.realpath(named))
    word = source.lower() if isinstance(source, str) else ""
    if word in (demo.NAME, "emodb") and not (path.is_dir() and find_audio(path)):
        listing = demo.listing() if word == demo.NAME else read_folder(emodb.fetch().resolve(), subset)
    elif path.is_dir():
        listing = read_folder(path, subset)
    elif not path.is_file():
        if word in WHERE_TO_OBTAIN:
            raise InputError(f"{source} is not downloaded for you: give the folder of a copy. {WHERE_TO_OBTAIN[word]}")
        raise InputError(f"{source} does not exist: expected a folder, a manifest, `emodb` or `demo`")
    elif path.suffix.lower() in SUFFIXES:
        raise InputError(f"{source} is one recording, not a corpus: {EXPECTED}")
    else:
        listing = read_manifest(named.parent.resolve() / named.name)  # A link's paths start where the link is.
    if chse_db.is_named(listing.name) and not listing.final:
        listing.name, listing.known, listing.subsets = chse_db.NAME, True, chse_db.SUBSETS
        listing.entries = chse_db.select(listing.entries, subset)
    check_subset(str(source), subset, listing.subsets)
    return listing


def _shown_names(listing: Listing) -> dict[Path, str]:
    """Paths below the root; for a manifest whose audio lies elsewhere, below the folder that the files share."""
    paths = [entry.path for entry in listing.entries]
    depth, root = shared_depth(paths), listing.root.parts
    if paths[0].parts[:depth][: len(root)] == root:
        depth = len(root)
    return {path: printable("/".join(path.parts[depth:]).replace("//", "/")) for path in paths}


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
