"""Tables as data sets ship them, and what their cells mean."""

import datetime
import json

import pyarrow
import pytest
from audio_files import noise
from pyarrow import parquet

from ser_repro.corpora import join_corpora, load_corpus, write_manifest
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import across, default_split, make_folds, training_sides

LABELS = ["sad", "angry"] * 4


@pytest.fixture
def root(tmp_path):
    for index in range(8):
        noise(tmp_path / f"{index}.wav", index, 0.5)
    return tmp_path


def table(root, name="list.csv", first=0, **columns):
    """A manifest of the numbered files, with as many rows as the columns have."""
    count = len(next(iter(columns.values())))
    columns = {"file": [f"{first + index}.wav" for index in range(count)], "label": LABELS[:count]} | columns
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    (root / name).write_text("".join(";".join(row) + "\n" for row in rows), encoding="utf-8")
    return root / name


def column(clips, name):
    return [getattr(clip, name) for clip in clips]


@pytest.mark.parametrize(
    "spellings",
    [("03", "3", "3e+00", "3.000"), ("Anna", "anna", "ANNA"), ("spk_01", "Spk1", "spk 01"), ("é", "e\u0301")],
)
def test_spellings_of_a_name_are_one_person(root, spellings):
    corpus = load_corpus(table(root, speaker=[*spellings, spellings[0], "1_12", "11_2"]))
    assert set(column(corpus.clips, "speaker")) == {spellings[0], "1_12", "11_2"}


def test_a_pattern_and_a_test_corpus_spell_speakers_as_a_table_does(root):
    for index, name in enumerate(["sad/Anna_1.wav", "angry/anna_2.wav"]):
        noise(root / "folders" / name, 20 + index)
    corpus = load_corpus(root / "folders", speaker_regex="^([A-Za-z]+)_")
    assert len(set(column(corpus.clips, "speaker"))) == 1
    (fold,) = make_folds(across([load_corpus(table(root, speaker=["ANNA", "Bo"]))], corpus), "cross")
    assert not fold.speaker_independent


@pytest.mark.parametrize("mark", ["NA", "<NA>", "nan", "None", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("name", ["label", "speaker", "fold"])
def test_a_missing_value_is_no_name(root, name, mark):
    with pytest.raises(InputError, match=f"2.wav: has no {name} in row 4"):
        load_corpus(table(root, **{name: ["a", "b", mark]}))


def test_speakers_of_pooled_corpora_stay_apart(root):
    pooled = load_corpus(table(root, speaker=["03", "03", "3", "4"], corpus=["EmoDB", "emodb", "ravdess", "ravdess"]))
    assert column(pooled.clips, "speaker") == ["emodb 03", "emodb 03", "ravdess 3", "ravdess 4"]
    write_manifest(pooled, root / "again.csv")
    assert load_corpus(root / "again.csv").clips == pooled.clips
    # Without a corpus, a speaker 4 may be either's.
    joined = join_corpora([pooled, load_corpus(table(root, "more.csv", 4, speaker=["4", "5"]))])
    assert column(joined.clips, "speaker") == ["emodb 03", "emodb 03", "ravdess 3", "4", "4", "5"]
    assert len(set(column(joined.clips, "id"))) == 6


def test_spellings_of_a_label_are_one_class(root):
    corpus = load_corpus(table(root, label=["3", "3.0", "angry", "Anger", "sad", "so_tired", "so tired", "none"]))
    assert corpus.labels == ("3", "anger", "none", "sad", "so tired")


@pytest.mark.parametrize("labels", [[f"{1 + i / 7:.2f}" for i in range(21)], [str(i) for i in range(101)]])
def test_ratings_are_refused_before_any_file_is_opened(tmp_path, labels):
    with pytest.raises(InputError, match=f"{len(labels)} different labels.*--columns label="):
        load_corpus(table(tmp_path, label=labels))


def test_columns_are_chosen_by_the_user_where_the_table_leaves_it_open(root):
    path = table(root, emotion=["calm", "calm"], who=["a", "b"])
    with pytest.raises(InputError, match="--columns label=label or --columns label=emotion"):
        load_corpus(path)
    corpus = load_corpus(path, columns={"label": "Emotion", "speaker": "who"})
    assert (corpus.labels, column(corpus.clips, "speaker")) == (("calm",), ["a", "b"])
    assert corpus.origin == "Labels come from the column 'emotion' of list.csv, and speakers from the column 'who'."
    path.write_text("name,mood\n0.wav,sad\n")
    with pytest.raises(InputError, match=r"'name', 'mood'\. Pass --columns file=HEADING,label=HEADING"):
        load_corpus(path)
    assert load_corpus(path, columns={"label": "mood", "file": "name"}).labels == ("sad",)
    for columns, cause in [
        ({"mood": "label"}, "choose from"),
        ({"speaker": "x"}, "no column 'x'"),
        ("a=b", "must map"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_corpus(path, columns=columns)


@pytest.mark.parametrize("name", ["list.jsonl", "list.json", "list.parquet"])
def test_json_and_parquet_read_as_csv_does(root, name):
    records = [{"audio": {"path": f"{i}.wav"}, "label": LABELS[i], "speaker": i // 2} for i in range(4)]
    if name == "list.parquet":
        parquet.write_table(pyarrow.Table.from_pylist(records), root / name)
    else:
        (root / name).write_text("\r\n".join(map(json.dumps, records)) if name[-1] == "l" else json.dumps(records))
    assert load_corpus(root / name) == load_corpus(table(root, speaker=list("0011")))
    (root / name).write_bytes((root / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"not valid JSON|not a readable Parquet"):
        load_corpus(root / name)


def test_hugging_face_shards_with_their_audio_and_class_numbers(root):
    features = {"label": {"names": ["sad", "angry"], "_type": "ClassLabel"}}
    (root / "hub/data").mkdir(parents=True)
    for part, numbers in [("train", range(4)), ("test", range(4, 6))]:
        sounds = [{"bytes": (root / f"{i}.wav").read_bytes(), "path": f"../{i}.wav"} for i in numbers]
        shard = pyarrow.table(
            {"file": [f"/gone/{i}.wav" for i in numbers], "audio": sounds, "label": [i % 2 for i in numbers]},
            metadata={"huggingface": json.dumps({"info": {"features": features}})},
        )
        parquet.write_table(shard, root / f"hub/data/{part}-00000-of-00001.parquet")
    (fold,) = make_folds(load_corpus(root / "hub"), "given")
    plain = load_corpus(table(root, label=LABELS[:6])).clips
    assert [(c.digest, c.label) for c in fold.train + fold.test] == [(c.digest, c.label) for c in plain]


def test_audformat_time_spans_in_parquet(root):
    times = [datetime.timedelta(seconds=seconds) for seconds in (0, 0.25)]
    columns = {"file": ["0.wav", "1.wav"], "start": times, "end": [times[1], None], "emotion": LABELS[:2]}
    parquet.write_table(pyarrow.table(columns), root / "db.emotion.parquet")
    clips = load_corpus(root / "db.emotion.parquet").clips
    assert [(clip.file, clip.seconds) for clip in clips] == [("0.wav#t=0,0.25", 0.25), ("1.wav#t=0.25", 0.25)]


@pytest.mark.parametrize(
    ("heading", "names", "sizes"),
    [
        ("fold", ["training"] * 6 + ["testing"] * 2, (6, 0, 2)),
        ("split", ["train"] * 6 + ["dev"] * 2, (6, 0, 2)),
        ("Split_Set", ["Train"] * 4 + ["Development"] * 2 + ["Test1", "Test2"], (4, 2, 2)),
        ("usage", ["train"] * 3 + ["val"] * 2 + ["eval"] * 3, (3, 2, 3)),
        ("partition", ["train"] * 3 + ["eval"] * 2 + ["test"] * 3, (3, 2, 3)),
    ],
)
def test_partitions_do_not_take_turns(root, heading, names, sizes):
    corpus = load_corpus(table(root, **{heading: names}))
    (fold,) = make_folds(corpus, default_split(corpus))
    assert tuple(map(len, (fold.train, fold.validation, fold.test))) == sizes
    assert fold.train + fold.validation + fold.test == corpus.clips
    assert training_sides(corpus, validate=False) == (fold.train, ())
    if fold.validation:
        assert training_sides(corpus, validate=True) == (fold.train, fold.validation)
    assert set(column(load_corpus(root / "list.csv", columns={"fold": ""}).clips, "fold")) == {None}


def test_unclear_partitions_are_refused_and_a_single_one_is_none(root):
    with pytest.raises(InputError, match="--columns fold="):
        load_corpus(table(root, split=["train", "train", "other", "test"]))
    assert default_split(load_corpus(table(root, split=["train"] * 4))) == "speaker"
    with pytest.raises(InputError, match="no train part"):
        make_folds(load_corpus(table(root, split=["dev", "dev", "test", "test"])), "given")


def test_a_test_corpus_that_is_the_training_corpus_is_named_as_such(root):
    corpus = load_corpus(table(root, speaker=list("aabb")))
    with pytest.raises(InputError, match="same recordings"):
        make_folds(across([corpus], corpus), "cross")
