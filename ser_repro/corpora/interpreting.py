"""From what any source says about its clips, in its own spelling, to classes, speakers, sessions and folds."""

import re
from collections.abc import Mapping
from pathlib import Path

from ser_repro.corpora.labels import canonical_label, check_classes, class_names, is_missing
from ser_repro.corpora.layout import Entry, Listing, some
from ser_repro.corpora.partitions import partitions
from ser_repro.corpora.speakers import is_unknown, name_speakers, usual_spellings
from ser_repro.errors import InputError

GROUPINGS = ("speaker", "session", "fold")


def with_speakers(entries: list[Entry], files: Mapping[Path, str], regex: str) -> list[Entry]:
    """The entries with the speakers that a pattern finds in their names, or else in their relative paths."""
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


def interpret(listing: Listing) -> None:
    """Give each class, person, session and fold one name. An entry that lacks what its fellows have gets a fault."""
    entries = listing.entries
    written = {label for label in {entry.label for entry in entries} if not is_missing(label)}
    published = listing.known and not listing.final
    classes = {label: canonical_label(label) for label in written} if published else class_names(written)
    check_classes(set(classes.values()), listing.name)

    values = {column: _known([getattr(entry, column) for entry in entries]) for column in GROUPINGS}
    corpora = [entry.corpus or (listing.name if listing.known else "") for entry in entries]
    values["speaker"] = name_speakers(list(zip(corpora, values["speaker"], strict=True)))
    for column in ("session", "fold"):
        spellings = usual_spellings(filter(None, values[column]))
        values[column] = [value and spellings[value] for value in values[column]]
    partitions(values["fold"])  # Unclear ones are refused now, by every command.
    required = {corpus: ["label"] for corpus in corpora}
    for column in GROUPINGS:
        for corpus in {corpus for corpus, value in zip(corpora, values[column], strict=True) if value}:
            required[corpus].append(column)

    interpreted = []
    for entry, corpus, speaker, session, fold in zip(entries, corpora, *values.values(), strict=True):
        entry = entry._replace(
            label=classes.get(entry.label, ""), speaker=speaker, session=session, fold=fold, corpus=corpus
        )
        lacking = next((column for column in required[corpus] if not getattr(entry, column)), None)
        if lacking and not entry.fault:
            entry = entry._replace(fault=f"has no {lacking} in {entry.row}" if entry.row else f"has no {lacking}")
        interpreted.append(entry)
    listing.entries = _without_repeats(interpreted)
    if repeats := len(entries) - len(listing.entries):
        listing.notes.append(f"{repeats} repeated rows count once.")
    _check_labels_are_not_speakers(listing)


def _known(values: list[str | None]) -> list[str | None]:
    known = {value: value for value in set(values) if value and not is_unknown(value)}
    return [known.get(value or "") for value in values]


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    first: dict[object, Entry] = {}
    for entry in entries:
        earlier = first.setdefault((entry.path, entry.span), entry)
        if earlier is not entry and any(getattr(earlier, c) != getattr(entry, c) for c in ("label", *GROUPINGS)):
            raise InputError(
                f"{earlier.row} and {entry.row} both list {entry.path.name}{entry.span or ''} and disagree about it; "
                "a manifest has one row for each file, or for each segment with its start and end"
            )
    return list(first.values())


def _check_labels_are_not_speakers(listing: Listing) -> None:
    pairs = {(entry.label, entry.speaker) for entry in listing.entries if entry.speaker}
    labels = {label for label, _ in pairs}
    if listing.guessed and pairs and len(pairs) == len(labels):
        raise InputError(
            f"Each of the folders {some(sorted(labels))} of {listing.root} holds one speaker, so they seem not to be "
            "labels: give a manifest, or pass --label-level N if they are"
        )
