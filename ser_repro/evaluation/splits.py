"""Dividing a corpus into folds. Folds depend on the audio and its speakers, never on paths or listing order."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ser_repro.corpora import Clip, Corpus, canonical_label
from ser_repro.errors import InputError
from ser_repro.storage import digest_of

SPLITS = {
    "speaker": "leave one speaker out",
    "session": "leave one session out",
    "given": "the corpus's own folds",
    "cv5": "five random folds",
    "holdout": "a stratified random 80/20 split",
    "cross": "trained on one corpus, tested on another",
}
MOST_SPEAKER_FOLDS = 30  # with more speakers than this, they are left out in ten groups
VALIDATION_PARTS = 8  # an eighth of the 80% that is not tested makes 7:1:2


@dataclass(frozen=True)
class Fold:
    """`number` counts from 1."""

    number: int
    train: tuple[Clip, ...]
    test: tuple[Clip, ...]

    @property
    def speaker_independent(self) -> bool:
        trained, tested = ({clip.speaker for clip in side} for side in (self.train, self.test))
        return None not in trained | tested and not trained & tested


def _natural(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _shuffled(names: Iterable[str], purpose: str) -> list[str]:
    return sorted(set(names), key=lambda name: digest_of(purpose, name))


def _apart(clips: Sequence[Clip], held_out: Callable[[Clip], bool]) -> tuple[tuple[Clip, ...], tuple[Clip, ...]]:
    """The other clips and the held-out ones. A copy of held-out audio under another name is in neither."""
    out = tuple(clip for clip in clips if held_out(clip))
    digests = {clip.digest for clip in out}
    return tuple(clip for clip in clips if clip.digest not in digests), out


def _stratified(clips: Sequence[Clip], parts: int, purpose: str) -> set[str]:
    """The digests of one in `parts` of each label's clips."""
    label_of = {clip.digest: clip.label for clip in clips}
    return set(sorted(_shuffled(label_of, purpose), key=label_of.__getitem__)[parts // 2 :: parts])


def _test_folds(corpus: Corpus, split: str) -> list[int | None]:
    """For each clip, the number of the fold that tests it."""
    clips = corpus.clips
    if split == "cv5":
        number = {digest: i % 5 + 1 for i, digest in enumerate(_shuffled((clip.digest for clip in clips), split))}
        return [number[clip.digest] for clip in clips]
    if split == "holdout":
        tested = _stratified(clips, 5, split)
        return [1 if clip.digest in tested else None for clip in clips]
    if split == "cross":
        return [1 if clip.fold == "test" else None for clip in clips]
    column = "fold" if split == "given" else split
    groups = [getattr(clip, column) for clip in clips]
    if None in groups or len(set(groups)) < 2:
        found = f"{groups.count(None)} of its {len(clips)} clips have none" if None in groups else "it has one"
        raise InputError(
            f"Splitting {corpus.name} by {column} needs a {column} for every clip and at least two, but {found}. "
            "Name them in a manifest or with --speaker-regex, or pass --split cv5, which scores known speakers."
        )
    names = _natural(groups)
    if split == "given" and {name.lower() for name in names} >= {"train", "test"}:
        return [1 if group.lower() == "test" else None for group in groups]
    count = 10 if split == "speaker" and len(names) > MOST_SPEAKER_FOLDS else len(names)
    number = {name: index % count + 1 for index, name in enumerate(names)}
    return [number[group] for group in groups]


def make_folds(corpus: Corpus, split: str) -> list[Fold]:
    """The folds of one of `SPLITS`."""
    if split not in SPLITS:
        raise InputError(f"Unknown split {split!r}; choose one of {', '.join(SPLITS)}.")
    number_of = dict(zip((clip.id for clip in corpus.clips), _test_folds(corpus, split), strict=True))
    folds = [
        Fold(number, *_apart(corpus.clips, lambda clip, number=number: number_of[clip.id] == number))  # type: ignore[misc]
        for number in sorted(set(filter(None, number_of.values())))
    ]
    if not folds or any(len({clip.label for clip in fold.train}) < 2 for fold in folds):
        raise InputError(
            f"{corpus.name} is too small for the {split} split: each fold must train on two labels or more."
        )
    return folds


def default_split(corpus: Corpus) -> str:
    """The corpus's own folds where it has them, and otherwise speakers."""
    return "given" if any(clip.fold for clip in corpus.clips) else "speaker"


def with_validation(clips: Sequence[Clip], *, by_speaker: bool) -> tuple[tuple[Clip, ...], tuple[Clip, ...]]:
    """Training and validation clips, seven to one. `by_speaker` holds out whole speakers, where there are several."""
    speakers = {clip.speaker for clip in clips}
    if by_speaker and None not in speakers and len(speakers) > 1:
        names = _shuffled(map(str, speakers), digest_of(sorted(map(str, speakers))))
        chosen = set(names[: max(1, round(len(names) / VALIDATION_PARTS))])
        return _apart(clips, lambda clip: clip.speaker in chosen)
    digests = _stratified(clips, VALIDATION_PARTS, "validation")
    return _apart(clips, lambda clip: clip.digest in digests)


def across(train: Corpus, test: Corpus) -> Corpus:
    """Both corpora on their common labels, ready for the "cross" split."""
    labels = [{canonical_label(label) for label in corpus.labels} for corpus in (train, test)]
    common = labels[0] & labels[1]
    if len(common) < 2:
        raise InputError(f"{train.name} and {test.name} need two labels in common; they have {sorted(common)}.")
    # Two published corpora may each have a speaker "03". Anywhere else, one name is taken for one person.
    strangers = train.name != test.name and "unknown" not in (train.identity, test.identity)

    def moved(clip: Clip, side: str, corpus: Corpus) -> Clip:
        speaker = f"{corpus.name} {clip.speaker}" if strangers and clip.speaker else clip.speaker
        return replace(clip, id=f"{side}/{clip.id}", label=canonical_label(clip.label), speaker=speaker, fold=side)

    clips = [moved(clip, side, corpus) for side, corpus in (("test", test), ("train", train)) for clip in corpus.clips]
    left_out = sorted((labels[0] | labels[1]) - common)
    return Corpus(
        name=f"{train.name} to {test.name}",
        clips=tuple(clip for clip in clips if clip.label in common),
        identity="synthetic" if "synthetic" in (train.identity, test.identity) else "unknown",
        notes=(f"Labels left out, as only one corpus has them: {', '.join(left_out)}.",) if left_out else (),
        skipped=train.skipped + test.skipped,
    )
