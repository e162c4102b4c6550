"""CREMA-D. `AudioWAV/1001_DFA_ANG_XX.wav` is actor, sentence, acted emotion and level.

`AudioMP3` repeats the names, and older copies have one level written `X`.
"""

import re
from pathlib import Path

from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import Entry, Layout

CODES = ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD")
NAME = re.compile(rf"(10\d\d)_([A-Z]{{3}})_({'|'.join(CODES)})_(LO|MD|HI|XX?)")


def parse(path: Path) -> Entry | None:
    if not (match := NAME.fullmatch(path.stem.upper())):
        return None
    actor, sentence, emotion, level = match.groups()
    return Entry(f"{actor}_{sentence}_{emotion}_{level:X<2}", path, canonical_label(emotion), actor)


LAYOUT = Layout(
    name="crema-d",
    description="CREMA-D: 7442 English clips, 91 speakers, 6 emotions",
    obtain="Free (ODbL 1.0): clone https://github.com/CheyneyComputerScience/CREMA-D with Git LFS installed",
    parse=parse,
    labels=dict.fromkeys(map(canonical_label, CODES), 1271) | {"neutral": 1087},
    speakers=dict.fromkeys(map(str, range(1001, 1092)), 82)
    | {"1002": 81, "1076": 81, "1008": 76, "1009": 76, "1019": 76},
    rate=16000,
    seconds=(1.27, 5.01),
    silent=("1076_MTI_SAD_XX",),
)
