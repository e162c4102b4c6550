"""What a source holds and what is wrong with it, as plain text."""

import statistics
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ser_repro.corpora.copies import copy_sets
from ser_repro.corpora.corpus import IDENTITIES, Clip
from ser_repro.corpora.loading import Survey, survey

CLIPPED_SHARE = 0.001  # A recording that was normalised to full scale touches it less often than this.
SHOWN = 20


@dataclass(frozen=True)
class Inspection(Survey):
    """A source's readable clips (`corpus`) and a line for each bad file (`unreadable`)."""

    def text(self) -> str:
        """Counts, durations, rates and every fault, aligned for a terminal."""
        corpus, clips = self.corpus, self.corpus.clips
        facts = [["Corpus", corpus.name], ["Identity", IDENTITIES[corpus.identity]], ["Clips", str(len(clips))]]
        if clips:
            seconds = [clip.seconds for clip in clips]
            span = f"{min(seconds):.2f} to {max(seconds):.2f} s, mean {statistics.fmean(seconds):.2f} s"
            speakers = {clip.speaker for clip in clips} - {None}
            facts += [
                ["Origin", corpus.origin],
                ["Classes", str(len(corpus.labels))],
                ["Speakers", str(len(speakers) or "not known: add a speaker column, or use --speaker-regex")],
                ["Sessions", _tally(clip.session for clip in clips)],
                ["Folds", _tally(clip.fold for clip in clips)],
                ["Duration", f"{span}, {sum(seconds) / 60:.1f} min in all"],
                ["Rates", _tally(f"{probe.rate} Hz" for probe in self.probes.values())],
                ["Channels", _tally(str(probe.channels) for probe in self.probes.values())],
            ]
        clipped = [
            f"{clip.file}: {share:.1%} of samples at full scale"
            for clip in clips
            if (share := self.probes[clip.id].clipped) > CLIPPED_SHARE
        ]
        blocks = [
            [f"{name:<10}{value}" for name, value in facts if value],
            _section("Notes", list(corpus.notes)),
            _counts(clips, corpus.labels),
            _section("Copies, kept on one side of every split", _copies(clips), SHOWN),
            _section("Clipped, used as they are", clipped, SHOWN),
            _section("Left out", sorted(set(corpus.skipped) - set(self.unreadable)), SHOWN),
            _section("Unreadable or silent; --skip-unreadable leaves them out", list(self.unreadable))
            or ["No unreadable files."],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)


def inspect_corpus(
    source: str | Path,
    *,
    speaker_regex: str | None = None,
    subset: str | None = None,
    columns: Mapping[str, str] | None = None,
    label_level: int | None = None,
) -> Inspection:
    """Look a source over, as `load_corpus` would read it. Bad files are reported, not raised."""
    found = survey(source, speaker_regex, subset, columns, label_level)
    return Inspection(found.corpus, found.probes, found.unreadable)


def _tally(values: Iterable[str | None]) -> str:
    return ", ".join(f"{value} ({count})" for value, count in sorted(Counter(filter(None, values)).items()))


def _section(title: str, lines: list[str], limit: int | None = None) -> list[str]:
    shown = lines[:limit]
    if len(shown) < len(lines):
        shown.append(f"and {len(lines) - len(shown)} more")
    return [f"{title} ({len(lines)})", *(f"  {line}" for line in shown)] if lines else []


def _counts(clips: tuple[Clip, ...], labels: tuple[str, ...]) -> list[str]:
    """Clips by speaker and class. Without speakers, or with too many classes for a row, by class alone."""
    totals = Counter(clip.label for clip in clips)
    speakers = sorted({clip.speaker for clip in clips if clip.speaker})
    if speakers and len(labels) <= SHOWN:
        cells = Counter((clip.speaker, clip.label) for clip in clips)
        counts = [(speaker, [cells[speaker, label] for label in labels]) for speaker in speakers]
        counts.append(("all", [totals[label] for label in labels]))
        rows = [["speaker", *labels, "all"], *([name, *map(str, row), str(sum(row))] for name, row in counts)]
    else:
        rows = [["class", "clips"], *([label, str(totals[label])] for label in labels)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in rows] if clips else []


def _copies(clips: tuple[Clip, ...]) -> list[str]:
    return [
        " = ".join(clip.file for clip in group[:SHOWN])
        + (" (labels differ)" if len({clip.label for clip in group}) > 1 else "")
        for group in copy_sets(clips)
    ]
