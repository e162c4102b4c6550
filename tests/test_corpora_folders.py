"""Which of a folder's levels, tables and file names give the labels."""

import pytest
from corpus_trees import grow

from ser_repro.corpora import load_corpus
from ser_repro.errors import InputError

EMODB = [f"{speaker}a0{text}{code}a.wav" for speaker in ("03", "08") for text in (1, 2) for code in "WFTN"]


def tree(root, pattern, first, second=("a", "b")):
    return grow(root, [pattern.format(one, other) for one in first for other in second])


@pytest.mark.parametrize("names", [("spk03", "spk08"), ("Male", "Female"), ("Session1", "Session2"), ("03", "08")])
def test_people_and_sessions_are_labels_only_on_request(tmp_path, names):
    with pytest.raises(InputError, match=f"--label-level 1 for {min(names)}"):
        load_corpus(tree(tmp_path, "{}/{}.wav", names))
    assert set(load_corpus(tmp_path, label_level=1).labels) == {name.lower() for name in names}


def test_of_two_levels_of_words_the_user_chooses(tmp_path):
    tree(tmp_path, "{}/{}/1.wav", ("Anna", "Joy", "Bo"), ("positive", "negative"))
    with pytest.raises(InputError, match="--label-level 2 for negative, positive"):
        load_corpus(tmp_path)
    for level in (2, -1):
        corpus = load_corpus(tmp_path, label_level=level)
        assert corpus.labels == ("negative", "positive")
    assert corpus.origin == "Labels come from the folders at level -1, and speakers are not known."
    with pytest.raises(InputError, match="no folders at --label-level 3"):
        load_corpus(tmp_path, label_level=3)


def test_one_level_of_words_is_labels_unless_it_equals_the_speakers(tmp_path):
    assert load_corpus(tree(tmp_path, "{0}/{0}_{1}.wav", ("high", "low"))).labels == ("high", "low")
    with pytest.raises(InputError, match="one speaker"):
        load_corpus(tmp_path, speaker_regex="^([a-z]+)_")


def test_partition_folders_set_the_split_and_are_never_labels(tmp_path):
    names = [f"{part}/{label}/1.wav" for part in ("train", "val") for label in ("high", "low")]
    corpus = load_corpus(grow(tmp_path, [*names, "test/1.wav"]))
    assert (corpus.labels, {clip.fold for clip in corpus.clips}) == (("high", "low"), {"train", "val"})
    assert corpus.skipped == ("test/1.wav: is in no label's folder",)


@pytest.mark.parametrize("name", ["labels.csv", "metadata.csv", "study 2.tsv"])
def test_a_table_beside_the_audio_is_read_or_refused_by_name(tmp_path, name):
    tree(tmp_path, "{}/{}.wav", ("angry", "sad"), "a")
    (tmp_path / name).write_text("file,label\nangry/a.wav,high\nsad/a.wav,low\n")
    assert load_corpus(tmp_path).labels == ("high", "low")
    (tmp_path / name).write_text("file,mood\nangry/a.wav,high\nsad/a.wav,low\n")
    with pytest.raises(InputError, match=name):
        load_corpus(tmp_path)
    assert load_corpus(tmp_path, columns={"label": "mood"}).labels == ("high", "low")
    assert load_corpus(tmp_path, label_level=1).labels == ("angry", "sad")


def test_a_table_of_some_files_does_not_stand_for_the_folder(tmp_path):
    tree(tmp_path, "{}/{}.wav", ("angry", "sad"))
    (tmp_path / "few.csv").write_text("file,label\nangry/a.wav,high\n")
    with pytest.raises(InputError, match=r"few.csv in .* does not list angry/b.wav"):
        load_corpus(tmp_path)


def test_a_table_that_names_no_files_only_stops_a_guess(tmp_path):
    for root, names in [(tmp_path / "emotions", ("angry", "sad")), (tmp_path / "words", ("anna", "bo"))]:
        tree(root, "{}/{}.wav", names)
        (root / "notes.csv").write_text("id,rating\n1,3\n")
    assert load_corpus(tmp_path / "emotions").labels == ("angry", "sad")
    with pytest.raises(InputError, match=r"notes\.csv"):
        load_corpus(tmp_path / "words")


def test_hugging_face_folders_with_a_table_each(tmp_path):
    tree(tmp_path, "{}/{}/1.wav", ("train", "test"), ("anna", "bo"))
    (tmp_path / "train/metadata.csv").write_text("file_name,label\nanna/1.wav,high\nbo/1.wav,low\n")
    (tmp_path / "test/metadata.jsonl").write_text('{"file_name": "bo/1.wav", "label": "high"}\n')
    assert [(clip.file, clip.label, clip.fold) for clip in load_corpus(tmp_path).clips] == [
        ("test/bo/1.wav", "high", "test"),
        ("train/anna/1.wav", "high", "train"),
        ("train/bo/1.wav", "low", "train"),
    ]
    (tmp_path / "test/metadata.jsonl").write_text('{"file_name": "bo/1.wav", "mood": "high"}\n')
    with pytest.raises(InputError, match=r"test/metadata\.jsonl"):
        load_corpus(tmp_path)
    (tmp_path / "metadata.csv").write_text("file_name,label\ntrain/anna/1.wav,high\ntest/bo/1.wav,low\n")
    assert [clip.fold for clip in load_corpus(tmp_path).clips] == ["test", "train"]


def test_published_files_in_own_classes_take_those_even_with_an_exception(tmp_path):
    names = [f"{'high' if name[5] in 'WF' and name != EMODB[0] else 'low'}/{name}" for name in EMODB]
    corpus = load_corpus(grow(tmp_path, names))
    assert (corpus.labels, {clip.speaker for clip in corpus.clips}) == (("high", "low"), {"03", "08"})


def test_published_files_in_folders_that_cut_across_emotions_are_left_to_the_user(tmp_path):
    grow(tmp_path, [f"{'clear' if name[4] == '1' else 'hoarse'}/{name}" for name in EMODB])
    with pytest.raises(InputError, match="--label-level 0 for the file names, or --label-level 1 for clear, hoarse"):
        load_corpus(tmp_path)
    assert [len(load_corpus(tmp_path, label_level=level).labels) for level in (0, 1)] == [4, 2]


def test_a_table_beside_published_files_counts_where_it_says_something_new(tmp_path):
    path = grow(tmp_path, EMODB) / "ratings.csv"
    words = {"W": "angry", "F": "happy", "T": "sad", "N": "neutral"}
    path.write_text("file,emotion\n" + "".join(f"{name},{words[name[5]]}\n" for name in EMODB))
    assert load_corpus(tmp_path).name == "emodb"
    path.write_text(path.read_text().replace("happy", "angry"))
    corpus = load_corpus(tmp_path)
    assert (corpus.labels, {clip.speaker for clip in corpus.clips}) == (("angry", "neutral", "sad"), {"03", "08"})


def test_options_that_cannot_apply_are_refused(tmp_path):
    with pytest.raises(InputError, match="not read from one"):
        load_corpus(tree(tmp_path, "{}/{}.wav", ("angry", "sad")), columns={"label": "mood"})
    with pytest.raises(InputError, match="not a folder"):
        load_corpus("demo", label_level=1)
