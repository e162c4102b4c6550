"""One file for each clip, where a source holds several: a corpus nested twice, or wavs beside their MP3s."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ser_repro.audio.files import LOSSLESS
from ser_repro.corpora.layout import Entry, Layout
from ser_repro.corpora.probes import Key, Probe

SAME_TAKE_SECONDS = 0.15  # Lossy encoders pad a recording by less than this.
Copies = list[tuple[Entry, Probe | str]]  # entries of one id, each with its probe or the cause for which it has none


@dataclass
class Chosen:
    """What became of a source's entries."""

    names: Mapping[Path, str]
    clips: dict[str, tuple[Entry, Probe]] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    repeats: int = 0

    def add_published(self, id: str, copies: Copies, *, known_silent: bool) -> None:
        """The name settles what is a copy. An intact one stands in for a bad one, but never an MP3 for a wav."""
        self.repeats += len(copies) - 1
        first, cause = copies[0]
        for entry, probe in copies:
            if isinstance(probe, Probe) and _is_lossy(entry) == _is_lossy(first):
                self.clips[id] = entry, probe
                return
        lines = self.left_out if known_silent and cause == "is silent" else self.unreadable
        lines.append(f"{first.shown(self.names)}: {cause}")

    def add_own(self, id: str, copies: Copies) -> None:
        """Files that differ only in extension are one recording if they have the same label, speaker and length."""
        takes: list[tuple[Entry, Probe]] = []
        for entry, probe in copies:
            if isinstance(probe, str):
                self.unreadable.append(f"{entry.shown(self.names)}: {probe}")
            elif same := [
                other
                for other, known in takes
                if (other.label, other.speaker) == (entry.label, entry.speaker)
                and abs(probe.seconds - known.seconds) <= SAME_TAKE_SECONDS
            ]:
                self.left_out.append(f"{entry.shown(self.names)}: is taken for a copy of {same[0].shown(self.names)}")
            else:
                takes.append((entry, probe))
        for entry, probe in takes:
            self.clips[id if len(takes) == 1 else f"{id}~{entry.label}~{probe.digest[:8]}"] = entry, probe


def worth_probing(entries: list[Entry], layout: Layout | None) -> list[Key]:
    """A published corpus's MP3s and videos are never used beside its wavs, so they need not be opened."""
    lossless = {entry.id for entry in entries if not _is_lossy(entry)} if layout else set()
    return [(e.path, e.span) for e in entries if not e.fault and not (e.id in lossless and _is_lossy(e))]


def choose(
    entries: list[Entry], probes: Mapping[Key, Probe | str], names: Mapping[Path, str], layout: Layout | None
) -> Chosen:
    """Among copies, prefer a lossless file, then the least deeply nested."""
    by_id: dict[str, Copies] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (_is_lossy(entry), len(entry.path.parts), names[entry.path])):
        by_id[entry.id].append((entry, entry.fault or probes.get((entry.path, entry.span), "was not opened")))
    chosen = Chosen(names)
    for id, copies in by_id.items():
        if layout:
            chosen.add_published(id, copies, known_silent=id in layout.silent)
        else:
            chosen.add_own(id, copies)
    return chosen


def _is_lossy(entry: Entry) -> bool:
    return entry.path.suffix.lower() not in LOSSLESS
