"""Dividing a corpus into folds. Folds depend on the audio and its speakers, never on paths or listing order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ser_repro.corpora import Clip, Corpus, canonical_label, join_corpora
from ser_repro.corpora.partitions import partitions
from ser_repro.corpora.pooling import pooled
from ser_repro.errors import InputError
from ser_repro.storage import digest_of

SPLITS = {
    "speaker": "leave one speaker out",
    "session": "leave one session out",
    "given": "the corpus's own folds or partitions",
    "cv5": "five random folds",
    "holdout": "a stratified random 80/20 split",
    "cross": "trained on one corpus, tested on another",
}
MOST_SPEAKER_FOLDS = 30  # with more speakers than this, they are left out in ten groups
VALIDATION_PARTS = 8  # an eighth of the 80% that is not tested makes 7:1:2
KEPT_TOGETHER = "copies of a recording, and one speaker's segments of one file, stay on one side"
Clips = tuple[Clip, ...]


@dataclass(frozen=True)
class Fold:
    """`number` counts from 1. `validation` is the corpus's dev partition, and is otherwise empty."""

    number: int
    train: Clips
    test: Clips
    validation: Clips = ()

    @property
    def speaker_independent(self) -> bool:
        trained, tested = ({clip.speaker for clip in side} for side in (self.train + self.validation, self.test))
        return None not in trained | tested and not trained & tested


def _natural(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _shuffled(names: Iterable[str], purpose: str) -> list[str]:
    return sorted(set(names), key=lambda name: digest_of(purpose, name))


def _stratified(clips: Sequence[Clip], parts: int, purpose: str) -> set[str]:
    """One in `parts` of each label's groups, and at least one group."""
    label_of = {clip.group: clip.label for clip in clips}
    groups = sorted(_shuffled(label_of, purpose), key=label_of.__getitem__)
    return set(groups[parts // 2 :: parts] or groups[-1:])


def _test_folds(corpus: Corpus, split: str) -> list[int | None]:
    """For each clip, the number of the fold that tests it."""
    clips = corpus.clips
    if split == "cv5":
        number = {group: i % 5 + 1 for i, group in enumerate(_shuffled((clip.group for clip in clips), split))}
        return [number[clip.group] for clip in clips]
    if split == "holdout":
        tested = _stratified(clips, 5, split)
        return [1 if clip.group in tested else None for clip in clips]
    column = split if split in ("speaker", "session") else "fold"
    values = [getattr(clip, column) for clip in clips]
    if None in values or len(set(values)) < 2:
        found = f"{values.count(None)} of its {len(clips)} clips have none" if None in values else "it has one"
        raise InputError(
            f"Splitting {corpus.name} by {column} needs a {column} for every clip and at least two, but {found}. "
            "Name them in a manifest or with --speaker-regex, or pass --split cv5, which scores known speakers."
        )
    names = _natural(values)
    count = 10 if split == "speaker" and len(names) > MOST_SPEAKER_FOLDS else len(names)
    number = {name: index % count + 1 for index, name in enumerate(names)}
    return [number[value] for value in values]


def _parts(corpus: Corpus) -> dict[str, Clips]:
    """The clips of each partition that the corpus has."""
    part_of = partitions(clip.fold for clip in corpus.clips)
    return {
        part: tuple(clip for clip in corpus.clips if part_of.get(clip.fold or "") == part)
        for part in set(part_of.values())
    }


def _without(clips: Sequence[Clip], others: Sequence[Clip]) -> Clips:
    """The clips that share no group with the others."""
    groups = {clip.group for clip in others}
    return tuple(clip for clip in clips if clip.group not in groups)


def _train_part(corpus: Corpus, parts: dict[str, Clips]) -> Clips:
    """The train partition, or all of a corpus without partitions."""
    if parts and "train" not in parts:
        raise InputError(f"{corpus.name} has dev and test parts but no train part; --columns fold= ignores them.")
    return parts.get("train", corpus.clips)


def _partitioned_fold(corpus: Corpus, parts: dict[str, Clips]) -> Fold:
    """Train on train, validate on dev, test on test. Where there is no test part, dev is tested."""
    test = parts.get("test") or parts["dev"]
    validation = _without(parts.get("dev", ()), test)
    return Fold(1, _without(_train_part(corpus, parts), test + validation), test, validation)


def _rotating_folds(corpus: Corpus, split: str) -> list[Fold]:
    tests: dict[int, list[Clip]] = {}
    for clip, number in zip(corpus.clips, _test_folds(corpus, split), strict=True):
        if number:
            tests.setdefault(number, []).append(clip)
    return [Fold(n, _without(corpus.clips, test), tuple(test)) for n, test in sorted(tests.items())]


def make_folds(corpus: Corpus, split: str) -> list[Fold]:
    """The folds of one of `SPLITS`."""
    if split not in SPLITS:
        raise InputError(f"Unknown split {split!r}; choose one of {', '.join(SPLITS)}.")
    parts = _parts(corpus) if split in ("given", "cross") else {}
    folds = [_partitioned_fold(corpus, parts)] if parts else _rotating_folds(corpus, split)
    for fold in folds:
        if len({clip.label for clip in fold.train}) >= 2:
            continue
        if len(fold.train + fold.validation + fold.test) < len(corpus.clips) or not fold.train:
            raise InputError(
                f"{corpus.name} would be tested on the same recordings that it trains on: {KEPT_TOGETHER}, which "
                "leaves fewer than two labels for training. Test on other recordings, or name each segment's speaker."
            )
        raise InputError(
            f"{corpus.name} is too small for the {split} split: each fold must train on two labels or more."
        )
    return folds


def default_split(corpus: Corpus) -> str:
    """The corpus's own folds or partitions where it has them, and otherwise speakers."""
    folds = {clip.fold for clip in corpus.clips}
    return "given" if partitions(folds) or (len(folds) > 1 and None not in folds) else "speaker"


def with_validation(clips: Sequence[Clip], *, by_speaker: bool) -> tuple[Clips, Clips]:
    """Training and validation clips, seven to one. `by_speaker` holds out whole speakers, where there are several."""
    speakers = {clip.speaker for clip in clips}
    if by_speaker and None not in speakers and len(speakers) > 1:
        names = _shuffled(map(str, speakers), digest_of(sorted(map(str, speakers))))
        chosen = set(names[: max(1, round(len(names) / VALIDATION_PARTS))])
        validation = tuple(clip for clip in clips if clip.speaker in chosen)
    else:
        groups = _stratified(clips, VALIDATION_PARTS, "validation")
        validation = tuple(clip for clip in clips if clip.group in groups)
    if not (train := _without(clips, validation)):
        raise InputError(
            f"No clips can be set aside for validation: {KEPT_TOGETHER}. "
            "Add recordings, name each segment's speaker, or pass --set epoch_choice=last."
        )
    return train, validation


def fitting_sides(fold: Fold, validate: bool) -> tuple[Clips, Clips]:
    """The training and validation clips of a fold. `validate` says whether the method needs the latter."""
    if not validate:
        return fold.train, ()
    if fold.validation:
        return fold.train, fold.validation
    return with_validation(fold.train, by_speaker=fold.speaker_independent)


def training_sides(corpus: Corpus, validate: bool) -> tuple[Clips, Clips]:
    """The training and validation clips of a model that is made for use. A test partition is left out."""
    parts = _parts(corpus)
    test = parts.get("test", ())
    dev = _without(parts.get("dev", ()), test)
    train = _without(_train_part(corpus, parts), dev + test)
    if not train:
        raise InputError(f"Nothing of {corpus.name} is left for training: {KEPT_TOGETHER}.")
    if not validate:
        return train, ()
    return (train, dev) if dev else with_validation(train, by_speaker=True)


def across(train_corpora: Sequence[Corpus] | Corpus, test: Corpus) -> Corpus:
    """The corpora on the labels that both sides have, ready for the "cross" split.

    Of a corpus with partitions, training uses the train and dev parts, and testing the test part.
    """
    train = train_corpora if isinstance(train_corpora, Corpus) else join_corpora(train_corpora)
    trained, tested = _parts(train), _parts(test)
    sides = {
        "train": _train_part(train, trained),
        "dev": trained.get("dev", ()),
        "test": tested.get("test") or tested.get("dev") or test.clips,
    }
    labels = [{canonical_label(clip.label) for clip in sides[side]} for side in ("train", "test")]
    common = labels[0] & labels[1]
    if len(common) < 2:
        raise InputError(f"{train.name} and {test.name} need two labels in common; they have {sorted(common)}.")

    clips = [
        replace(clip, id=f"{side}/{clip.id}", label=label, fold=side)
        for side in ("test", "dev", "train")
        for clip in sides[side]
        if (label := canonical_label(clip.label)) in common
    ]
    notes = [f"Of {train.name}, the train part is trained on."] if trained else []
    notes += [f"Of {test.name}, only the {'test' if 'test' in tested else 'dev'} part is tested."] if tested else []
    if left_out := sorted((labels[0] | labels[1]) - common):
        notes.append(f"Labels left out, as only one side has them: {', '.join(left_out)}.")
    return Corpus(
        name=f"{train.name} to {test.name}",
        clips=pooled(clips),
        identity="synthetic" if "synthetic" in (train.identity, test.identity) else "unknown",
        notes=tuple(notes),
        skipped=train.skipped + test.skipped,
        origin=f"Training: {train.origin} Test: {test.origin}",
    )
