"""From what a user names to a checked Corpus."""

import os
from dataclasses import dataclass
from pathlib import Path

from ser_repro.audio import find_audio
from ser_repro.audio.files import SUFFIXES
from ser_repro.corpora import chse_db, demo, emodb
from ser_repro.corpora.choosing import choose, worth_probing
from ser_repro.corpora.columns import Columns, checked_columns
from ser_repro.corpora.copies import copy_sets, tied
from ser_repro.corpora.corpus import Clip, Corpus, Identity
from ser_repro.corpora.folders import read_folder
from ser_repro.corpora.identity import identify
from ser_repro.corpora.interpreting import interpret, with_speakers
from ser_repro.corpora.known import LAYOUTS, WHERE_TO_OBTAIN
from ser_repro.corpora.label_folders import EXPECTED
from ser_repro.corpora.labels import printable
from ser_repro.corpora.layout import Entry, Listing, check_subset, shared_depth, some
from ser_repro.corpora.manifest import read_manifests
from ser_repro.corpora.probes import Probe, probe_all
from ser_repro.errors import InputError

MOST_NAMED = 10  # bad files in one message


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
    columns: Columns | None = None,
    label_level: int | None = None,
) -> Corpus:
    """Read a corpus and check every file of it.

    Args:
        source: A published corpus's folder, a folder with one subfolder per label, a manifest, "emodb" (which is
            downloaded once) or "demo".
        skip_unreadable: Leave bad files out, listed in `Corpus.skipped`, instead of raising InputError.
        speaker_regex: Takes each speaker from the file's name or relative path: its first group, or the whole match.
        subset: For IEMOCAP "improvised", "scripted", "unmerged" or "all"; for CASIA "all"; for CHSE-DB "unmerged".
        columns: A table's own headings, such as `{"label": "mood"}`. An empty heading ignores that column.
        label_level: Which folders are the labels: 1 for those just below `source`, 2 for the next, -1 for those that
            hold the files, and 0 for none but a published corpus's file names. Tables in the folder are not read.

    >>> load_corpus("demo").labels
    ('anger', 'happiness', 'neutral', 'sadness')
    """
    found = survey(source, speaker_regex, subset, columns, label_level)
    bad = found.unreadable
    if not found.corpus.clips:
        raise InputError(f"None of the files of {source} can be used: {some(list(bad))}")
    if bad and not skip_unreadable:
        count = "1 file" if len(bad) == 1 else f"{len(bad)} files"
        named = "; ".join(bad[:MOST_NAMED])
        rest = f"; and {len(bad) - MOST_NAMED} more, which `ser-repro inspect` lists" if len(bad) > MOST_NAMED else ""
        raise InputError(f"{count} of {source} cannot be used (--skip-unreadable goes on without): {named}{rest}")
    return found.corpus


def survey(
    source: str | Path, speaker_regex: str | None, subset: str | None, columns: Columns | None, label_level: int | None
) -> Survey:
    """Read a source, setting bad files aside."""
    if not isinstance(label_level, int | None):
        raise InputError(f"--label-level must be a whole number, such as 1 or -1; got {label_level!r}")
    try:
        listing = _list(source, subset, checked_columns(columns), label_level)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror or error}") from None
    files = _shown_names(listing)
    if speaker_regex is not None:
        listing.entries = with_speakers(listing.entries, files, speaker_regex)
        listing.speakers_from = f"the pattern {speaker_regex}"
    interpret(listing)
    layout = LAYOUTS.get(listing.name) if listing.known else None
    probes = probe_all(worth_probing(listing.entries, layout), listing.root)
    chosen = choose(listing.entries, probes, files, layout)
    clips = tied([_clip(id, entry, probe, files) for id, (entry, probe) in sorted(chosen.clips.items())])
    kept = {id: probe for id, (_, probe) in chosen.clips.items()}

    identity: Identity = "unknown"
    notes: list[str] = []
    if listing.known:
        identity, notes = identify(listing.name, clips, {probe.rate for probe in kept.values()})
    if subset and identity == "differs":
        notes.insert(0, f"This is the subset {subset!r}, not the usual one.")
    if chosen.repeats:
        notes.append(f"{chosen.repeats} files are further copies of clips, which count once.")
    if copies := copy_sets(clips):
        example = " = ".join(clip.file for clip in copies[0][:2])
        notes.append(f"Sets of copies, each kept on one side of every split: {len(copies)}, such as {example}.")
    skipped = tuple(sorted(map(printable, listing.skipped + chosen.left_out + chosen.unreadable)))
    speakers = f"from {listing.speakers_from}" if any(clip.speaker for clip in clips) else "are not known"
    origin = f"Labels come from {listing.labels_from}, and speakers {speakers}."
    corpus = Corpus(listing.name, clips, identity, (*notes, *listing.notes), skipped, origin)
    return Survey(corpus, kept, tuple(sorted(chosen.unreadable)))


def _clip(id: str, entry: Entry, probe: Probe, files: dict[Path, str]) -> Clip:
    return Clip(
        id=id,
        path=str(entry.path),
        label=entry.label,
        speaker=entry.speaker,
        session=entry.session,
        fold=entry.fold,
        digest=probe.digest,
        seconds=probe.seconds,
        file=entry.shown(files),
        span=entry.span,
        corpus=entry.corpus,
        fingerprint=bytes.fromhex(probe.fingerprint),
    )


def _list(source: str | Path, subset: str | None, columns: Columns, label_level: int | None) -> Listing:
    """The words `demo` and `emodb` mean those corpora, unless a folder of that name holds audio."""
    if not str(source).strip():
        raise InputError(f"No data was named: {EXPECTED}")
    named = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for a name such as ~$book.xlsx)
    path = Path(os.path.realpath(named))
    word = source.lower() if isinstance(source, str) else ""
    if label_level and (path.is_file() or (word in (demo.NAME, "emodb") and not path.is_dir())):
        raise InputError(f"--label-level chooses among folders, and {source} is not a folder")
    if word in (demo.NAME, "emodb") and not (path.is_dir() and find_audio(path)):
        listing = demo.listing() if word == demo.NAME else read_folder(emodb.fetch().resolve(), subset, columns, 0)
    elif path.is_dir():
        listing = read_folder(path, subset, columns, label_level)
    elif not path.is_file():
        if word in WHERE_TO_OBTAIN:
            raise InputError(f"{source} is not downloaded for you: give the folder of a copy. {WHERE_TO_OBTAIN[word]}")
        raise InputError(f"{source} does not exist: expected a folder, a manifest, `emodb` or `demo`")
    elif path.suffix.lower() in SUFFIXES:
        raise InputError(f"{source} is one recording, not a corpus: {EXPECTED}")
    else:
        folder = named.parent.resolve()  # A link's paths start where the link is.
        listing = read_manifests([folder / named.name], folder, columns)
    if any(columns.values()) and not listing.entries[0].row:
        raise InputError(f"--columns names the headings of a table, and {source} is not read from one")
    if columns.get("fold") == "":
        listing.entries = [entry._replace(fold=None) for entry in listing.entries]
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
