"""SAVEE. `AudioData/DC/sa01.wav` is speaker DC, sadness, sentence 1; flat copies name it `DC_sa01` or `DCsa01`."""

import re
from pathlib import Path

from ser_repro.corpora.layout import Entry, Layout

NAME = re.compile(r"(?:^|/)(dc|je|jk|kl)[/_]?(sa|su|[adfhn])(\d\d)$")
EMOTIONS = {"a": "anger", "d": "disgust", "f": "fear", "h": "happiness", "n": "neutral", "sa": "sadness"}
EMOTIONS["su"] = "surprise"


def parse(path: Path) -> Entry | None:
    if not (match := NAME.search(f"{path.parent.name}/{path.stem}".lower())):
        return None
    speaker = match[1].upper()
    return Entry(f"{speaker}_{match[2]}{match[3]}", path, EMOTIONS[match[2]], speaker)


LAYOUT = Layout(
    name="savee",
    description="SAVEE: 480 English clips, 4 male speakers, 7 emotions",
    obtain="For research, after registering with the University of Surrey: http://kahlan.eps.surrey.ac.uk/savee/",
    parse=parse,
    labels=dict.fromkeys(EMOTIONS.values(), 60) | {"neutral": 120},
    speakers=dict.fromkeys(("DC", "JE", "JK", "KL"), 120),
    rate=44100,
    seconds=(1.63, 7.14),
)
