"""RAVDESS speech. `03-01-05-01-02-01-12.wav`: audio only, speech, emotion, intensity, statement, repetition, actor.

Songs and videos share the pattern and are not used. The folds are EmoBox's six groups of actors.
"""

import re
from pathlib import Path

from ser_repro.corpora.layout import Entry, Layout

NAME = re.compile(r"0[123]-0[12]-0([1-8])-0[12]-0[12]-0[12]-(0[1-9]|1\d|2[0-4])")
EMOTIONS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
TEST_ACTORS = ((1, 11, 20, 21), (4, 10, 12, 14), (8, 9, 19, 23), (3, 5, 7, 24), (2, 15, 16, 18), (6, 13, 17, 22))
FOLDS = {f"{actor:02}": str(fold) for fold, actors in enumerate(TEST_ACTORS, 1) for actor in actors}


def parse(path: Path) -> Entry | None:
    if not (match := NAME.fullmatch(path.stem)):
        return None
    return Entry(path.stem, path, EMOTIONS[int(match[1]) - 1], match[2], fold=FOLDS[match[2]])


LAYOUT = Layout(
    name="ravdess",
    description="RAVDESS audio-only speech: 1440 English clips, 24 speakers, 8 emotions",
    obtain="Free for non-commercial use (CC BY-NC-SA 4.0): the speech audio at https://zenodo.org/record/1188976",
    parse=parse,
    select=lambda entries, subset: [entry for entry in entries if entry.id.startswith("03-01-")],
    labels=dict.fromkeys(EMOTIONS, 192) | {"neutral": 96},
    speakers=dict.fromkeys(FOLDS, 60),
    rate=48000,
    seconds=(2.94, 5.27),
)
