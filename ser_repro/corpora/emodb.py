"""EmoDB. `03a01Fa.wav` is speaker 03, sentence a01, emotion F, take a. The letters are German: A (Angst) is fear."""

import re
from pathlib import Path

from ser_repro.corpora.download import fetch_archive
from ser_repro.corpora.layout import Entry, Layout

URL = "https://zenodo.org/records/7447302/files/emodb.zip"
SHA256 = "1beeeee9276a43ab0c81fce3954ed7827afb677d2be5a336ac1ccac05e360155"
NAME = re.compile(r"(03|0[89]|1[0-6])([ab]\d\d)([WLEAFNT])([a-z])", re.IGNORECASE)
EMOTIONS = dict(zip("WLEAFNT", ("anger", "boredom", "disgust", "fear", "happiness", "neutral", "sadness"), strict=True))


def parse(path: Path) -> Entry | None:
    if not (match := NAME.fullmatch(path.stem)):
        return None
    speaker, sentence, emotion, take = match.groups()
    return Entry(
        f"{speaker}{sentence.lower()}{emotion.upper()}{take.lower()}", path, EMOTIONS[emotion.upper()], speaker
    )


def fetch() -> Path:
    """The corpus's folder in the cache, downloaded if it is not there yet."""
    return fetch_archive("emodb", URL, SHA256)


LAYOUT = Layout(
    name="emodb",
    description="Berlin EmoDB: 535 German clips, 10 speakers, 7 emotions; `emodb` downloads it",
    obtain=f"Free: {URL}",
    parse=parse,
    labels=dict(zip(EMOTIONS.values(), (127, 81, 46, 69, 71, 79, 62), strict=True)),
    speakers={"03": 49, "08": 58, "09": 43, "10": 38, "11": 55, "12": 35, "13": 61, "14": 69, "15": 56, "16": 71},
    rate=16000,
    seconds=(1.23, 8.98),
    digest="ea3f42b593fab4d30d226f51ae571692",
)
