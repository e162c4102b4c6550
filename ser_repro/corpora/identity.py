"""Whether a copy is the published corpus, and if not, how it differs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ser_repro.corpora import chse_db, demo
from ser_repro.corpora.corpus import Clip, Identity
from ser_repro.corpora.known import LAYOUTS
from ser_repro.corpora.layout import some
from ser_repro.storage import digest_of

TOLERANCE_SECONDS = 0.02  # The published durations are rounded.


def fingerprint(clips: Sequence[Clip]) -> str:
    """One digest for the audio of all clips, each with its label and speaker."""
    return digest_of(sorted((clip.digest, clip.label, clip.speaker or "") for clip in clips))


def identify(name: str, clips: Sequence[Clip], rates: Collection[int]) -> tuple[Identity, list[str]]:
    """The identity of clips that claim to be the corpus `name`, with a sentence for each difference."""
    if name == demo.NAME:
        return "synthetic", ["Synthetic sounds, not speech: scores on them say nothing about real recordings."]
    if name == chse_db.NAME:
        return chse_db.identify(clips)
    layout = LAYOUTS[name]
    if layout.digest == fingerprint(clips):
        return "verified", []
    present = {clip.id for clip in clips}
    silent = [entry for id in layout.silent if id not in present and (entry := layout.parse(Path(id)))]
    labels = Counter(layout.labels) - Counter(entry.label for entry in silent)
    speakers = Counter(layout.speakers) - Counter(entry.speaker or "" for entry in silent)
    notes = [f"{entry.id} is left out: it has no sound in the published corpus." for entry in silent]

    differences = []
    if len(clips) != labels.total():
        differences.append(f"It has {len(clips)} clips, not the published {labels.total()}.")
    differences += _count_differences("class", Counter(clip.label for clip in clips), labels)
    differences += _count_differences("speaker", Counter(clip.speaker or "unknown" for clip in clips), speakers)
    if clips:
        shortest, longest = min(clip.seconds for clip in clips), max(clip.seconds for clip in clips)
        below, above = layout.seconds[0] - shortest, longest - layout.seconds[1]
        # A part of the corpus may span less than the whole; the whole must span the same.
        if (max(below, above) if differences else max(abs(below), abs(above))) > TOLERANCE_SECONDS:
            differences.append(
                f"The audio is altered: clips last {shortest:.2f} to {longest:.2f} s, "
                f"not the published {layout.seconds[0]:.2f} to {layout.seconds[1]:.2f} s."
            )
        if layout.rate not in rates:
            # Every clip is resampled to 16 kHz anyway, so only a lower rate loses anything.
            (differences if min(rates) < 16000 else notes).append(
                f"It is stored at {some([str(rate) for rate in sorted(rates)])} Hz, not the published {layout.rate} Hz."
            )
    if layout.digest and not differences:
        differences.append("The counts match, but the audio or its labels are not the published ones.")
    return ("differs" if differences else "counts"), differences + notes


def _count_differences(kind: str, found: Mapping[str, int], published: Mapping[str, int]) -> list[str]:
    counts = {name: (found.get(name, 0), published.get(name, 0)) for name in sorted({*found, *published})}
    wrong = [f"{name} {ours} (published {theirs})" for name, (ours, theirs) in counts.items() if ours != theirs]
    return [f"Clips by {kind}: {some(wrong, 4)}."] if wrong else []
