"""CASIA. `liuchanhg/angry/201.wav` is speaker, emotion and sentence; repackaged copies put the three in any order.

The full corpus has a second part, whose sentences differ by emotion and which spells the same four people otherwise.
The default is the part that the literature uses: shared sentences 201 to 250. The subset "all" keeps every file.
"""

import re
from pathlib import Path

from ser_repro.corpora.labels import EMOTIONS
from ser_repro.corpora.layout import Entry, Layout

SECOND_PART = {"chang.liu": "liuchanhg", "zhe.wang": "wangzhe", "quanyin.zhao": "zhaoquanyin"}
SECOND_PART["zuoxiang.zhao"] = "zhaozuoxiang"
SPEAKERS = {name: name for name in SECOND_PART.values()} | SECOND_PART | {"liuchang": "liuchanhg"}
LABELS = ("anger", "fear", "happiness", "neutral", "sadness", "surprise")


def parse(path: Path) -> Entry | None:
    words = re.split(r"[-_/ ]", "/".join((*path.parts[-4:-1], path.stem)).lower())[::-1]  # nearest the file first
    if not (name := next((word for word in words if word in SPEAKERS), None)):
        return None
    label = next((EMOTIONS[word] for word in words if EMOTIONS.get(word) in LABELS), None)
    numbers = [word for word in re.split(r"[-_]", path.stem) if word.isdecimal()]
    if not label or len(numbers) != 1:
        return None
    part = "different" if name in SECOND_PART or any(word.startswith("不同文本") for word in words) else "shared"
    return Entry(f"{SPEAKERS[name]}_{label}_{part}_{int(numbers[0]):03}", path, label, SPEAKERS[name])


def select(entries: list[Entry], subset: str | None) -> list[Entry]:
    common = [entry for entry in entries if re.search(r"shared_2(0[1-9]|[1-4]\d|50)$", entry.id)]
    return entries if subset == "all" or not common else common


LAYOUT = Layout(
    name="casia",
    description="CASIA: the usual 1200 Mandarin clips, 4 speakers, 6 emotions",
    obtain="Sold under licence by ChineseLDC for the Institute of Automation, Chinese Academy of Sciences",
    parse=parse,
    select=select,
    subsets=("all",),
    labels=dict.fromkeys(LABELS, 200),
    speakers=dict.fromkeys(SECOND_PART.values(), 300),
    rate=16000,
    seconds=(0.96, 4.93),
)
