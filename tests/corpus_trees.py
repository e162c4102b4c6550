"""The published corpora's file names, and trees of them whose audio is a few linked noise files."""

import itertools

from audio_files import noise

CASIA_SPEAKERS = ("liuchanhg", "wangzhe", "zhaoquanyin", "ZhaoZuoxiang")
CASIA_EMOTIONS = ("angry", "fear", "happy", "neutral", "sad", "surprise")
CASIA = list(itertools.product(CASIA_SPEAKERS, CASIA_EMOTIONS, range(201, 251)))
SAVEE = [
    (speaker, code, f"{number + 1:02}")
    for speaker in ("DC", "JE", "JK", "KL")
    for code in ("a", "d", "f", "h", "n", "sa", "su")
    for number in range(30 if code == "n" else 15)
]
RAVDESS = [
    (f"03-01-{emotion:02}-{intensity:02}-{statement:02}-{take:02}-{actor:02}", f"Actor_{actor:02}")
    for actor, emotion, intensity, statement, take in itertools.product(range(1, 25), range(1, 9), *[(1, 2)] * 3)
    if (emotion, intensity) != (1, 2)
]
WORDS = ["bite", *map("".join, itertools.product("bcdfg", "aeiou", "klmnprst"))][:200]
TESS = [
    ("OA" if (speaker, word, emotion) == ("OAF", "bite", "neutral") else speaker, word, emotion, speaker)
    for speaker in ("OAF", "YAF")
    for word in WORDS
    for emotion in ("angry", "disgust", "fear", "happy", "neutral", "ps", "sad")
]


def crema_d():
    emotions = ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD")
    takes = [f"{text}_{e}_XX" for text in "DFA IOM ITH ITS IWL IWW MTI TAI TIE TSI WSI".split() for e in emotions]
    takes += [f"IEO_{e}_{level}" for e in emotions for level in (("XX",) if e == "NEU" else ("LO", "MD", "HI"))]
    absent = {f"{actor}_WSI_{emotion}_XX" for actor in (1008, 1009, 1019) for emotion in emotions}
    absent |= {"1002_MTI_NEU_XX", "1076_MTI_NEU_XX"}
    names = [name for actor in range(1001, 1092) for take in takes if (name := f"{actor}_{take}") not in absent]
    return [name.replace("1040_ITH_SAD_XX", "1040_ITH_SAD_X") for name in names]


def iemocap(root):
    """Write the label files of 10,039 utterances, with their decoys, and return the audio's names."""
    used = ["neu"] * 1708 + ["ang"] * 1103 + ["sad"] * 1084 + ["exc"] * 1041 + ["hap"] * 595
    unused = ["xxx"] * 2507 + ["fru"] * 1849 + ["sur"] * 107 + ["fea"] * 40 + ["oth"] * 3 + ["dis"] * 2
    people = list(itertools.product(range(1, 6), "FM"))
    counts = (528, 557, 481, 542, 522, 629, 528, 503, 590, 651)
    speakers = [person for person, count in zip(people, counts, strict=True) for _ in range(count)]
    utterances = [*zip(used, speakers, strict=True), *zip(unused, itertools.cycle(people))]
    dialogs, names = {}, []
    for index, (code, (session, sex)) in enumerate(utterances):
        scenes = ("impro01", "impro05a") if index < 2943 else ("script01_1b", "script03_2")
        dialog = f"Ses0{session}{'FM'[index % 2]}_{scenes[index // 2 % 2]}"
        lines = dialogs.setdefault((session, dialog), ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n"])
        name = f"{dialog}_{sex}{len(lines):03}"
        lines.append(
            f"[1.2500 - 3.7500]\t{name}\t{code}\t[2.0, 3.5, 4.0]\nC-E1:\tAnger;\t()\nA-E3:\tval 2; act 3;\t()\n"
        )
        names.append(f"Session{session}/sentences/wav/{dialog}/{name}.wav")
    for (session, dialog), lines in dialogs.items():
        folder = root / f"Session{session}" / "dialog"
        for decoy in (f"EmoEvaluation/._{dialog}.txt", f"EmoEvaluation/Attribute/{dialog}.txt", f"lab/{dialog}.txt"):
            (folder / decoy).parent.mkdir(parents=True, exist_ok=True)
            (folder / decoy).write_bytes(b"\0\5\26\7\xff")
        (folder / "EmoEvaluation" / f"{dialog}.txt").write_text("\n".join(lines), newline="\r\n")
        names += [f"Session{session}/dialog/wav/{dialog}.wav", f"Session{session}/dialog/avi/DivX/{dialog}.avi"]
    return names


def grow(root, names, seconds=(0.1, 0.1), rate=16000):
    """Make the named files. The first is the longest clip, and all others the shortest."""
    shortest, longest = (
        noise(root / f".source{index}.wav", index, length, rate) for index, length in enumerate(seconds)
    )
    for folder in {name.rpartition("/")[0] for name in names}:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        (root / name).hardlink_to(shortest if index else longest)
    return root
