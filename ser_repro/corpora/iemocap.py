"""IEMOCAP. `Session2/sentences/wav/<dialog>/<dialog>_F004.wav` is labelled in `Session2/dialog/EmoEvaluation/`.

The speaker is the session and the letter of the last field: the letter in the dialog's name only says who wore the
markers. The default is the usual 5531 clips: four classes, with excitement merged into happiness.
"""

import re
from pathlib import Path

from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import Entry, Layout
from ser_repro.errors import InputError

NAME = re.compile(r"Ses0([1-5])[FM]_(?:impro\d\d[ab]?|script\d\d_\db?)(?:_([FM])\d{3})?")
SUMMARY = re.compile(r"^\[[^\]]*\]\s+(Ses\w+)\s+([a-z]{3})\b", re.MULTILINE)
FOUR = {"ang": "ang", "hap": "hap", "exc": "hap", "neu": "neu", "sad": "sad"}
CLASSES = {
    "unmerged": {code: code for code in FOUR if code != "exc"},
    "all": {code: code for code in (*FOUR, "fru", "sur", "fea", "dis")},
}
CLIPS_BY_SESSION = ((528, 557), (481, 542), (522, 629), (528, 503), (590, 651))


def parse(path: Path) -> Entry | None:
    """Whole conversations get no speaker. Labels come later, in `select`."""
    if not (match := NAME.fullmatch(path.stem)):
        return None
    return Entry(path.stem, path, "", match[2] and f"Ses0{match[1]}{match[2]}", session=match[1])


def select(entries: list[Entry], subset: str | None) -> list[Entry]:
    kind = {"improvised": "_impro", "scripted": "_script"}.get(subset or "", "")
    classes = CLASSES.get(subset or "", FOUR)
    codes: dict[str, dict[str, str]] = {}
    chosen = []
    for entry in entries:
        if not entry.speaker or kind not in entry.id:
            continue
        dialog = entry.id.rpartition("_")[0]
        if not codes.get(dialog):
            codes[dialog] = _read_codes(entry, dialog)
        if (code := codes[dialog].get(entry.id)) is None:
            chosen.append(entry._replace(fault=f"has no label in dialog/EmoEvaluation/{dialog}.txt"))
        elif code in classes:
            chosen.append(entry._replace(label=canonical_label(classes[code])))
    if not any(codes.values()):
        raise InputError(
            f"{entries[0].path.parent} holds IEMOCAP audio, but no labelled utterances: "
            "each SessionN folder needs both sentences/wav and dialog/EmoEvaluation"
        )
    return chosen


def _read_codes(entry: Entry, dialog: str) -> dict[str, str]:
    """The agreed label of each utterance of a dialog, from the nearest label file above the audio."""
    for folder in entry.path.parents[:4]:
        file = folder / "dialog" / "EmoEvaluation" / f"{dialog}.txt"
        if file.is_file():
            return dict(SUMMARY.findall(file.read_text("utf-8-sig", errors="replace")))
    return {}


LAYOUT = Layout(
    name="iemocap",
    description="IEMOCAP: the usual 5531 English clips, 10 speakers in 5 sessions, 4 emotions",
    obtain="For research, after signing USC's release form: https://sail.usc.edu/iemocap/",
    parse=parse,
    select=select,
    subsets=("improvised", "scripted", "unmerged", "all"),
    labels={"anger": 1103, "happiness": 1636, "neutral": 1708, "sadness": 1084},
    speakers={
        f"Ses0{session}{sex}": count
        for session, counts in enumerate(CLIPS_BY_SESSION, 1)
        for sex, count in zip("FM", counts, strict=True)
    },
    rate=16000,
    seconds=(0.58, 34.14),
)
