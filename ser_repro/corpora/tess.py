"""TESS. `OAF_back_ps.wav` is the older speaker, the word "back", pleasant surprise. Folder names vary and are not read.

One of OAF's files is published as `OA_bite_neutral.wav`.
"""

import re
from pathlib import Path

from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import Entry, Layout

CODES = ("angry", "disgust", "fear", "happy", "neutral", "ps", "sad")
NAME = re.compile(rf"(oaf?|yaf)_([a-z]+)_({'|'.join(CODES)})")


def parse(path: Path) -> Entry | None:
    if not (match := NAME.fullmatch(path.stem.lower())):
        return None
    speaker = "YAF" if match[1] == "yaf" else "OAF"
    return Entry(f"{speaker}_{match[2]}_{match[3]}", path, canonical_label(match[3]), speaker)


LAYOUT = Layout(
    name="tess",
    description="TESS: 2800 English clips, 2 female speakers, 7 emotions",
    obtain="Free for non-commercial use (CC BY-NC-ND 4.0) from the University of Toronto: doi:10.5683/SP2/E8H2MF",
    parse=parse,
    labels=dict.fromkeys(map(canonical_label, CODES), 400),
    speakers={"OAF": 1400, "YAF": 1400},
    rate=24414,
    seconds=(1.25, 2.98),
)
