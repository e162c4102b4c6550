"""Several corpora as one."""

from collections.abc import Sequence
from dataclasses import replace

from ser_repro.corpora.copies import tied
from ser_repro.corpora.corpus import Clip, Corpus
from ser_repro.corpora.labels import class_names
from ser_repro.corpora.partitions import partitions
from ser_repro.corpora.speakers import name_speakers, own_name


def join_corpora(corpora: Sequence[Corpus]) -> Corpus:
    """One corpus of all the clips, in their order, with its classes, speakers and copies settled across the parts.

    Partitions are kept, and a corpus without them then counts as training data. Folds that take turns are dropped.
    """
    if len(corpora) == 1:
        return corpora[0]
    parts = [partitions(clip.fold for clip in corpus.clips) for corpus in corpora]
    unpartitioned = "train" if any(parts) else None
    classes = class_names(label for corpus in corpora for label in corpus.labels)
    clips = [
        replace(
            clip,
            id=f"{index:03}/{clip.id}",
            label=classes[clip.label],
            fold=parts[index].get(clip.fold or "", unpartitioned),
            file=f"{corpus.name}/{clip.file}",
        )
        for index, corpus in enumerate(corpora)
        for clip in corpus.clips
    ]
    return Corpus(
        name=" and ".join(corpus.name for corpus in corpora),
        clips=pooled(clips),
        identity="synthetic" if any(corpus.identity == "synthetic" for corpus in corpora) else "unknown",
        notes=tuple(f"{corpus.name}: {note}" for corpus in corpora for note in corpus.notes),
        skipped=tuple(line for corpus in corpora for line in corpus.skipped),
        origin=" ".join(f"{corpus.name}: {corpus.origin}" for corpus in corpora if corpus.origin),
    )


def pooled(clips: Sequence[Clip]) -> tuple[Clip, ...]:
    """Clips from several corpora, with one name for each person and with copies found across the corpora."""
    speakers = name_speakers([(clip.corpus, own_name(clip.corpus, clip.speaker)) for clip in clips])
    return tied([replace(clip, speaker=speaker) for clip, speaker in zip(clips, speakers, strict=True)])
