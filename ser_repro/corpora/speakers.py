"""Who is who: one name for each person, whatever the source and however it is spelled."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ser_repro.corpora.labels import is_missing, normalise, plain_number, whole_number

Key = tuple[str, ...]


def is_unknown(name: str) -> bool:
    """Whether a speaker, session or fold is not given. Clips marked `Unknown` are not by one person."""
    return is_missing(name) or name.lower() == "unknown"


def name_key(name: str) -> Key:
    """The words and numbers of a name, without case, separators and leading zeros.

    >>> name_key("Actor_03") == name_key("actor3"), name_key("1_12") == name_key("11_2")
    (True, False)
    """
    parts = re.findall(r"\d+|[^\d\s_.-]+", plain_number(normalise(name)).casefold())
    return tuple(part.lstrip("0") or "0" for part in parts)


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name of a speaker, session or fold, the most frequent of its spellings."""
    counts = Counter(names)
    keys = {name: name_key(name) for name in counts}
    usual = {keys[name]: whole_number(name) for name in sorted(counts, key=lambda name: (counts[name], name))}
    return {name: usual[keys[name]] for name in counts}


def name_speakers(speakers: Sequence[tuple[str, str | None]]) -> list[str | None]:
    """One name for each person, from pairs of a corpus ("" if it is not stated) and a speaker as written there.

    Two stated corpora may each have a speaker 03: these become `emodb 03` and `ravdess 03`. A name that also occurs
    without a corpus is taken for one person throughout, since that can cost training clips but cannot leak.
    """
    corpora = {corpus for corpus, _ in speakers}
    names: dict[str, list[str]] = {corpus: [] for corpus in corpora}
    for corpus, name in speakers:
        if name:
            names[corpus].append(name)
    anywhere = usual_spellings(name for _, name in speakers if name)
    shared = {anywhere[name] for name in names.get("", ())}
    people: dict[tuple[str, str | None], str] = {}
    for corpus, written in names.items():
        for name, usual in usual_spellings(written).items():
            qualified = len(corpora) > 1 and anywhere[name] not in shared
            people[corpus, name] = f"{corpus} {usual}" if qualified else anywhere[name]
    return [people.get(speaker) for speaker in speakers]


def own_name(corpus: str, speaker: str | None) -> str | None:
    """A speaker's name within their corpus."""
    return speaker and speaker.removeprefix(f"{corpus} ")
