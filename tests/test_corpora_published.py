import dataclasses
import shutil
from collections import Counter

import corpus_trees as trees
import numpy as np
import pytest
import soundfile
from audio_files import noise, write
from corpus_trees import CASIA, RAVDESS, SAVEE, TESS, grow

from ser_repro.corpora import inspect_corpus, load_corpus, write_manifest
from ser_repro.errors import InputError

SIX = ("anger", "disgust", "fear", "happiness", "sadness", "surprise")
PUBLISHED = {
    "savee": ((1.63, 7.14), dict.fromkeys(SIX, 60) | {"neutral": 120}, [120] * 4),
    "casia": ((0.96, 4.93), dict.fromkeys({*SIX, "neutral"} - {"disgust"}, 200), [300] * 4),
    "tess": ((1.25, 2.98), dict.fromkeys((*SIX, "neutral"), 400), [1400] * 2),
    "ravdess": ((2.94, 5.27), dict.fromkeys((*SIX, "calm"), 192) | {"neutral": 96}, [60] * 24),
}
LAYOUTS = [
    ("savee", SAVEE, ["AudioData/{0}/{1}{2}.wav"]),
    ("savee", SAVEE, ["{0}/{1}{2}.wav", "AudioData/{0}/{1}{2}.wav", "__MACOSX/{0}/._{1}{2}.wav"]),
    ("savee", SAVEE, ["ALL/{0}_{1}{2}.wav"]),
    ("savee", SAVEE, ["{1}/{0}{1}{2}.wav"]),
    ("casia", CASIA, ["{0}/{1}/{2}.wav", "{0}/{1}/{2}.peak"]),
    ("casia", CASIA, ["相同文本50/{1}/{2}-{1}-{0}.wav"]),
    ("casia", CASIA, ["相同文本300_{0}_{1}_{2}.wav"]),
    ("tess", TESS, ["{0}_{1}_{2}.wav"]),
    ("tess", TESS, ["TESS/{3}_{2}/{0}_{1}_{2}.wav", "tess/TESS/{3}_{2}/{0}_{1}_{2}.wav"]),
    ("ravdess", RAVDESS, ["{1}/{0}.wav", "audio_speech_actors_01-24/{1}/{0}.wav"]),
]


def tally(corpus, field):
    return Counter(getattr(clip, field) for clip in corpus.clips)


def assert_manifest_loads_back(corpus, path):
    write_manifest(corpus, path)
    again = load_corpus(path)
    assert (again.name, again.identity) == (corpus.name, corpus.identity)
    assert [dataclasses.replace(clip, file="") for clip in again.clips] == [
        dataclasses.replace(clip, file="") for clip in corpus.clips
    ]


@pytest.mark.parametrize(("name", "fields", "patterns"), LAYOUTS, ids=[layout[2][0] for layout in LAYOUTS])
def test_each_layout_gives_the_published_counts(tmp_path, name, fields, patterns):
    seconds, labels, speakers = PUBLISHED[name]
    corpus = load_corpus(grow(tmp_path, [pattern.format(*row) for pattern in patterns for row in fields], seconds))
    assert (corpus.name, corpus.identity, corpus.skipped) == (name, "counts", ())
    assert tally(corpus, "label") == labels
    assert list(tally(corpus, "speaker").values()) == speakers


def test_savee_sadness_and_surprise_are_not_anger(tmp_path):
    corpus = load_corpus(grow(tmp_path, ["DC/a01.wav", "DC/sa01.wav", "DC/su01.wav", "JE_sa01.wav"]))
    assert [clip.label for clip in corpus.clips] == ["anger", "sadness", "surprise", "sadness"]


def test_the_full_casia_has_four_speakers_and_yields_the_usual_part(tmp_path):
    names = [f"相同文本300/{speaker}/{emotion}/{n}.wav" for speaker, emotion, n in CASIA]
    names += [f"相同文本300/{speaker}/sad/251.wav" for speaker in trees.CASIA_SPEAKERS]
    names += [f"不同文本100/{s}/normal/201.wav" for s in ("Chang.Liu", "Zhe.Wang", "Quanyin.Zhao", "Zuoxiang.Zhao")]
    assert load_corpus(grow(tmp_path, names, (0.96, 4.93))).identity == "counts"
    whole = load_corpus(tmp_path, subset="all")
    assert (whole.identity, list(tally(whole, "speaker").values())) == ("differs", [302] * 4)


def test_crema_d_loads_as_published_with_its_silent_file_and_its_mp3s(tmp_path):
    names = [f"AudioWAV/{name}.wav" for name in trees.crema_d()]
    assert len(names) == 7442
    names.remove("AudioWAV/1076_MTI_SAD_XX.wav")
    grow(tmp_path, [*names, "AudioMP3/1001_DFA_DIS_XX.mp3", "VideoFlash/1076_MTI_SAD_XX.flv"], (1.27, 5.01))
    write(tmp_path / "AudioWAV/1076_MTI_SAD_XX.wav", np.zeros(32000))
    corpus = load_corpus(tmp_path)
    assert (corpus.identity, corpus.skipped) == ("counts", ("AudioWAV/1076_MTI_SAD_XX.wav: is silent",))
    assert tally(corpus, "label") == dict.fromkeys(SIX[:4], 1271) | {"sadness": 1270, "neutral": 1087}
    assert len(tally(corpus, "speaker")) == 91
    assert all(clip.file.startswith("AudioWAV") for clip in corpus.clips)


def test_lfs_pointers_are_named_and_mp3s_do_not_stand_in(tmp_path):
    grow(tmp_path, ["AudioMP3/1001_DFA_ANG_XX.mp3"])
    (tmp_path / "1001_DFA_ANG_XX.wav").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match="git lfs pull"):
        load_corpus(tmp_path, skip_unreadable=True)


@pytest.fixture(scope="module")
def iemocap(tmp_path_factory):
    root = tmp_path_factory.mktemp("iemocap") / "IEMOCAP_full_release"
    return grow(root, trees.iemocap(root), (0.58, 34.14)).parent


def test_iemocap_gives_the_usual_5531_with_speakers_from_the_last_field(iemocap):
    corpus = load_corpus(iemocap)
    assert (corpus.name, corpus.identity, corpus.skipped) == ("iemocap", "counts", ())
    assert tally(corpus, "label") == {"neutral": 1708, "happiness": 1636, "anger": 1103, "sadness": 1084}
    assert tally(corpus, "session") == {"1": 1085, "2": 1023, "3": 1151, "4": 1031, "5": 1241}
    assert {clip.speaker for clip in corpus.clips if clip.id.startswith("Ses02M") and clip.id[-4] == "F"} == {"Ses02F"}


@pytest.mark.parametrize(("subset", "count"), [("improvised", 2943), ("scripted", 2588), ("unmerged", 4490)])
def test_iemocap_subsets_are_marked_as_different(iemocap, subset, count):
    corpus = load_corpus(iemocap, subset=subset)
    assert (len(corpus.clips), corpus.identity) == (count, "differs")
    assert subset in corpus.notes[0]


def test_iemocap_without_labels_or_with_a_wrong_subset_is_refused(tmp_path):
    grow(tmp_path, ["Session1/sentences/wav/Ses01F_impro01/Ses01F_impro01_F000.wav"])
    with pytest.raises(InputError, match="dialog/EmoEvaluation"):
        load_corpus(tmp_path)
    with pytest.raises(InputError, match="use improvised"):
        load_corpus(tmp_path, subset="impro")


def test_chse_db_merges_strengths_and_is_declared(tmp_path):
    labels = ("neutral", "happy", "very happy", "sad_1", "sad_2", "Angry-weak", "Angry-strong")
    root = grow(tmp_path / "CHSE-DB", [f"{label}/{speaker}_1.wav" for label in labels for speaker in "abcd"])
    corpus = load_corpus(root, speaker_regex="(.)_")
    assert (corpus.name, corpus.identity) == ("chse-db", "declared")
    assert tally(corpus, "label") == {"neutral": 4, "happiness": 8, "sadness": 8, "anger": 8}
    seven = load_corpus(root, subset="unmerged")
    assert (len(seven.labels), seven.identity) == (7, "differs")
    assert_manifest_loads_back(corpus, tmp_path / "four.csv")
    assert_manifest_loads_back(seven, tmp_path / "seven.csv")
    (root / "own.csv").write_text("file,label,corpus\n" + "".join(f"{x}/a_1.wav,{x},CHSE-DB\n" for x in labels))
    assert load_corpus(root / "own.csv").labels == corpus.labels


def test_songs_and_strays_are_left_out_and_said_to_be(tmp_path):
    corpus = load_corpus(grow(tmp_path, ["03-01-05-01-01-01-01.wav", "03-02-05-01-01-01-01.wav", "test.wav"]))
    assert [(clip.label, clip.speaker, clip.fold) for clip in corpus.clips] == [("anger", "01", "1")]
    assert (corpus.identity, corpus.skipped) == ("differs", ("test.wav: is not named as in ravdess",))


def test_two_corpora_are_refused_unless_pooled_in_emotion_folders(tmp_path):
    with pytest.raises(InputError, match=r"several corpora \(emodb, savee\)"):
        load_corpus(grow(tmp_path / "both", ["one/03a01Fa.wav", "two/DC_a01.wav"]))
    pooled = load_corpus(grow(tmp_path / "pooled", ["happy/03a01Fa.wav", "angry/DC_a01.wav"]))
    assert [(clip.label, clip.speaker) for clip in pooled.clips] == [("angry", "savee DC"), ("happy", "emodb 03")]


def test_folders_that_regroup_emotions_give_the_labels_but_partitions_do_not(tmp_path):
    corpus = load_corpus(grow(tmp_path / "a", ["high/03a01Fa.wav", "high/08a01Wa.wav", "low/03a02Ta.wav"]))
    assert (corpus.labels, corpus.identity, set(tally(corpus, "speaker"))) == (("high", "low"), "unknown", {"03", "08"})
    corpus = load_corpus(grow(tmp_path / "b", ["train/03a01Fa.wav", "train/08a01Aa.wav", "test/03a02Ta.wav"]))
    assert corpus.labels == ("fear", "happiness", "sadness")


def test_real_emodb_is_verified_also_as_flac_in_emotion_folders(shared, tmp_path):
    corpus = load_corpus(shared / "corpora/emodb")
    assert (corpus.identity, len(corpus.clips), corpus.notes) == ("verified", 535, ())
    assert (tally(corpus, "label")["fear"], tally(corpus, "label")["anger"]) == (69, 127)
    assert_manifest_loads_back(corpus, tmp_path / "emodb.csv")
    root = tmp_path / "copy"
    for clip in corpus.clips:
        write(root / clip.label / f"{clip.id}.flac", soundfile.read(clip.path, dtype="int16")[0], compression_level=0)
    copy = load_corpus(root)
    assert copy.identity == "verified"
    assert [(clip.id, clip.digest) for clip in copy.clips] == [(clip.id, clip.digest) for clip in corpus.clips]

    noise(root / "anger/03a01Wa.flac", seconds=2)
    assert "audio or its labels are not the published" in load_corpus(root).notes[0]
    shutil.rmtree(root / "boredom")
    assert "boredom 0 (published 81)" in inspect_corpus(root).text()


def test_right_names_with_altered_audio_are_caught(shared, tmp_path):
    names = [path.name for path in (shared / "corpora/emodb/wav").iterdir()]
    corpus = load_corpus(grow(tmp_path, names, (2, 2), 22050))
    assert corpus.identity == "differs"
    assert "2.00 to 2.00 s" in corpus.notes[0] and "22050 Hz" in corpus.notes[1]


def test_real_ravdess_has_six_folds_of_four_actors_and_keeps_its_twin(shared, tmp_path):
    corpus = load_corpus(shared / "corpora/ravdess")
    assert (corpus.identity, len(corpus.clips), len(tally(corpus, "digest"))) == ("counts", 1440, 1439)
    assert tally(corpus, "fold") == dict.fromkeys("123456", 240)
    assert {clip.speaker for clip in corpus.clips if clip.fold == "3"} == {"08", "09", "19", "23"}
    assert_manifest_loads_back(corpus, tmp_path / "ravdess.csv")
