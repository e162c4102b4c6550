"""Users' own data: label folders, manifests, bad files, and what `inspect` says of them."""

import csv
import io
import os
import shutil
import sys
import tracemalloc
import unicodedata

import numpy as np
import openpyxl
import pytest
from audio_files import SPEECH, noise, write
from corpus_trees import grow
from hypothesis import given
from hypothesis import strategies as st

from data_prep import prepare_corpus
from ser_repro import audio
from ser_repro.corpora import WHERE_TO_OBTAIN, canonical_label, inspect_corpus, load_corpus, tables
from ser_repro.errors import InputError

ROWS = [
    ("angry/café 1.wav", "angry", "03"),
    ("angry/a,b.wav", "angry", "4"),
    ("very sad/语音.wav", "very sad", "03"),
    ("very sad/2.wav", "very sad", "Nan"),
]


@pytest.fixture
def own(tmp_path):
    for seed, (file, _, _) in enumerate(ROWS):
        noise(tmp_path / "own" / file, seed)
    return tmp_path / "own"


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    root = tmp_path_factory.mktemp("fixed")
    for seed, (file, _, _) in enumerate(ROWS):
        noise(root / file, seed)
    return root


def listed(root, text, **options):
    (root / "list.csv").write_text(text, encoding="utf-8")
    return load_corpus(root / "list.csv", **options)


def rows_of(corpus):
    return sorted((clip.file, clip.label, clip.speaker) for clip in corpus.clips)


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    heading=st.sampled_from([("file", "label", "speaker"), ("File Name", "EMOTION", "Speaker_ID")]),
    title=st.sampled_from([[], [["Recordings, spring; final"], []], [["sep=;"]]]),
    case=st.sampled_from([str, str.upper, str.title]),
    pad=st.sampled_from(["", " ", "\xa0"]),
    slash=st.sampled_from("/\\"),
    order=st.permutations(ROWS),
)
def test_a_manifest_reads_alike_however_it_is_saved(
    fixed, separator, encoding, line_end, heading, title, case, pad, slash, order
):
    text = io.StringIO()
    body = [[f"{pad}{cell}{pad}" for cell in (case(f).replace("/", slash), case(e), s)] for f, e, s in order]
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerows([*title, heading, *body[:2], [], ["", "", ""], *body[2:], []])
    (fixed / "list.csv").write_bytes(text.getvalue().encode(encoding))
    corpus = load_corpus(fixed / "list.csv")
    assert rows_of(corpus) == sorted(ROWS)
    assert [clip.id for clip in corpus.clips] == [clip.id for clip in load_corpus(fixed).clips]


@pytest.mark.parametrize(
    ("encoding", "files"),
    [
        ("cp1252", ["Müller/Ärger für später.wav", "Müller/schön.wav"]),
        ("gbk", ["录音/生气的声音.wav", "录音/高兴.wav"]),
    ],
)
def test_manifests_in_windows_code_pages(tmp_path, encoding, files):
    grow(tmp_path, files)
    (tmp_path / "list.csv").write_text("file;label\n" + "".join(f"{file};x\n" for file in files), encoding=encoding)
    assert {clip.file for clip in load_corpus(tmp_path / "list.csv").clips} == set(files)


@pytest.mark.parametrize("seed", range(20))
def test_utf8_with_rare_characters_is_utf8(tmp_path, seed):
    random = np.random.default_rng(seed)
    names = ["".join(map(chr, random.integers(0x3400, 0x9FA5, random.integers(1, 9)))) for _ in range(seed % 5 + 1)]
    (tmp_path / "list.csv").write_text("".join(f"{name}.wav,{name}\n" for name in names), encoding="utf-8")
    assert [row[1] for row in next(tables.readings(tmp_path / "list.csv")) if row] == names


def test_a_workbook_with_a_cover_sheet_and_numbers(own):
    book = openpyxl.Workbook()
    book.active.append(["About these recordings"])
    sheet = book.create_sheet()
    for row in [["Study 2"], [], [None, "Path", "Emotion", "Speaker", "Fold"], *([None, *row, 2.0] for row in ROWS)]:
        sheet.append(row)
    book.save(own / "list.xlsx")
    corpus = load_corpus(own / "list.xlsx")
    assert (rows_of(corpus), {clip.fold for clip in corpus.clips}) == (sorted(ROWS), {"2"})


def test_paths_may_be_absolute_decomposed_or_bare(own):
    cells = [own / ROWS[2][0], unicodedata.normalize("NFD", str(own / ROWS[0][0])), "2"]
    corpus = listed(own, "file,label\n" + "".join(f"{cell},x\n" for cell in cells))
    assert {clip.file for clip in corpus.clips} == {ROWS[index][0] for index in (0, 2, 3)}


def test_a_missing_file_is_never_replaced_by_one_of_another_folder(own):
    noise(own / "other" / "2.wav")
    corpus = listed(own, "file,label\nangry/2.wav,x\n2.wav,x\n语音.wav,x\n", skip_unreadable=True)
    assert corpus.skipped == ("2.wav: does not exist", "angry/2.wav: does not exist")


def test_speakers_that_differ_in_case_are_one_person_and_repeated_rows_count_once(own):
    corpus = listed(own, "file,label,speaker\n2,x,Anna\n语音,x,anna\ncafé 1,y,Anna\n2,X,Anna\n")
    assert [clip.speaker for clip in corpus.clips] == ["Anna"] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no heading row"),
        ("2.wav,sad\n", "no heading row"),
        ("file,label\n", "lists no files"),
        ("file,label\n2,sad\n2,angry\n", "row 2 of list.csv and row 3"),
        ("file,label\nangry/a,b.wav,angry\n", "row 2 has more cells"),
        ('file,label\n2,"sad\n语音,sad\n', "quotation mark"),
        ('file,label,text\n2,sad,"so\n语音,sad,no\n', "quotation mark"),
        ('file,label,text\n2,sad,"so\n语音.wav,sad,no"\n', "quotation mark"),
        ("file,label\n,sad\n", "row 2 names no file"),
        ("file,label\n2,sad\n语音,NaN\n", "no label in row 3"),
        ("file,label,speaker\n2,sad,a\n语音,sad,\n", "no speaker in row 3"),
    ],
)
def test_unusable_manifests_are_refused_in_one_line(own, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        listed(own, text)
    assert "\n" not in str(error.value)


def test_oversized_manifests_are_refused(own):
    with pytest.raises(InputError, match="1,000,000 rows"):
        listed(own, "file,label\n" + "a,b\n" * (tables.MAX_ROWS + 1))
    os.truncate(own / "list.csv", tables.MAX_MEGABYTES * 2**20 + 1)
    with pytest.raises(InputError, match="256 MB"):
        load_corpus(own / "list.csv")


@pytest.mark.parametrize("pattern", ["{e}/{s}.wav", "{e}/{s}/1.wav", "{s}/{e}/1.wav", "x/train/{e}/{s}.wav"])
def test_label_folders_at_any_level(tmp_path, pattern):
    names = [pattern.format(e=emotion, s=speaker) for emotion in ("Angry", "so  Tired") for speaker in ("p1", "p2")]
    corpus = load_corpus(grow(tmp_path / "emodb", names), speaker_regex=r"(p\d)")
    assert (corpus.name, corpus.identity, corpus.labels) == ("emodb", "unknown", ("angry", "so tired"))
    assert {clip.speaker for clip in corpus.clips} == {"p1", "p2"}


def test_whole_numbers_saved_with_a_point_name_the_same_fold(own):
    corpus = listed(own, "file,label,fold\n2,Sad.,1.0\n语音,sad,1\n")
    assert {(clip.label, clip.fold) for clip in corpus.clips} == {("sad", "1")}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_are_read_and_shown_escaped(own):
    (own / ROWS[3][0]).rename(own / os.fsdecode(b"angry/\xfc.wav"))
    assert "angry/\\xfc.wav" in {clip.file for clip in load_corpus(own).clips}


def test_a_corpus_holds_no_audio_and_costs_the_same_for_each_clip(tmp_path):
    def peak_bytes(count):
        root = grow(tmp_path / str(count), [f"{index % 4}/{index}.wav" for index in range(count)], (1, 1))
        tracemalloc.start()
        assert len(load_corpus(root).clips) == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(100)  # Libraries are imported at the first load.
    assert (peak_bytes(2000) - peak_bytes(200)) / 1800 < 6400  # a tenth of one clip's samples


def test_a_folder_with_its_manifest_is_read_through_it(own):
    (own / "metadata.csv").write_text("file_name,label\nvery sad/2.wav,calm\n")
    corpus = load_corpus(own)
    assert (corpus.name, corpus.labels, len(corpus.skipped)) == ("own", ("calm",), 3)


def test_ids_and_digests_survive_moving_and_converting(own, tmp_path):
    before = load_corpus(own)
    for clip in before.clips:
        write((tmp_path / "moved" / clip.file).with_suffix(".flac"), (clip.samples() * 32768).astype(np.int16))
    after = load_corpus(tmp_path / "moved")
    assert [(clip.id, clip.digest) for clip in after.clips] == [(clip.id, clip.digest) for clip in before.clips]


def test_one_name_with_two_extensions_is_one_clip_only_if_it_is_one_recording(own):
    write(own / "angry/x.wav"), write(own / "angry/x.mp3"), noise(own / "angry/x.flac")
    corpus = load_corpus(own)
    assert corpus.skipped == ("angry/x.mp3: is taken for a copy of angry/x.wav",)
    assert len({clip.id for clip in corpus.clips}) == 6


def test_wrong_sources_name_the_path_and_the_cause(own, tmp_path):
    (tmp_path / "empty").mkdir()
    cases = {
        tmp_path / "empty": "no audio files.*one subfolder per label",
        own / "angry": "without labels.*manifest",
        grow(tmp_path / "parts", ["train/1.wav", "test/1.wav"]): "without labels",
        own / ROWS[0][0]: "one recording",
        tmp_path / "gone": "does not exist",
        shutil.make_archive(str(tmp_path / "own"), "zip", own): "unpack it",
        "iemocap": "release form",
    }
    for source, cause in cases.items():
        with pytest.raises(InputError, match=cause) as error:
            load_corpus(source)
        assert str(source) in str(error.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"speaker_regex": "("}, "not a regular"),
        ({"speaker_regex": r"\d"}, "no speaker in"),
        ({"subset": "a"}, "whole"),
    ],
)
def test_wrong_options_are_refused(own, options, cause):
    with pytest.raises(InputError, match=cause):
        load_corpus(own, **options)


def test_all_bad_files_are_listed_at_once_and_inspect_shows_every_fault(own):
    write(own / "angry/quiet.wav", np.zeros(8000))
    write(own / "angry/short.wav", SPEECH[:800])
    (own / "angry/empty.wav").touch()
    write(own / "angry/loud.wav", np.clip(SPEECH * 20, -1, 1), 8000)
    shutil.copy(own / ROWS[3][0], own / "angry/twin.wav")
    with pytest.raises(InputError, match=r"--skip-unreadable.*empty.wav.*quiet.wav: is silent.*short.wav"):
        load_corpus(own)
    corpus, inspection = load_corpus(own, skip_unreadable=True), inspect_corpus(own)
    assert (len(corpus.clips), len(corpus.skipped), inspection.unreadable) == (6, 3, corpus.skipped)
    for fact in ("angry/twin.wav = very sad/2.wav (labels differ)", "loud.wav: ", "8000 Hz (1)", *corpus.skipped):
        assert fact in inspection.text()
    assert "angry         4" in inspection.text()


def test_a_message_names_ten_of_many_missing_files(own):
    with pytest.raises(InputError, match=r"^5000 files.*and 4990 more") as error:
        listed(own, "file,label\n2,sad\n" + "".join(f"gone{index}.wav,sad\n" for index in range(5000)))
    assert len(str(error.value)) < 1000


def test_files_are_opened_again_only_if_they_or_the_cache_changed(own, tmp_path, monkeypatch):
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))
    before, opened, probe = load_corpus(own), [], audio.probe
    monkeypatch.setattr(audio, "probe", lambda path, listen: opened.append(path) or probe(path, listen))
    assert (load_corpus(own), opened) == (before, [])
    [store] = (tmp_path / "cache" / "probes").iterdir()
    for damage in ("[1", store.read_text().replace(before.clips[0].digest, "0" * 32)):
        store.write_text(damage)
        assert load_corpus(own) == before
    opened.clear()
    path = own / ROWS[3][0]
    status = path.stat()
    noise(path, seed=9)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (load_corpus(own) != before, opened) == (True, [path])


def test_an_unwritable_cache_only_costs_time(own, monkeypatch):
    monkeypatch.setenv("SER_REPRO_CACHE", str(own / ROWS[0][0]))
    assert len(load_corpus(own).clips) == 4


def test_synonyms_meet_in_one_name():
    assert [canonical_label(word) for word in ("Angry", "Pleasant_surprise", " Tired")] == [
        "anger",
        "surprise",
        "tired",
    ]


def test_prepare_corpus_writes_a_manifest_that_loads_back(own):
    arguments = [str(own), "--speaker-regex", "^.", "--out", str(own / "list.csv")]
    assert prepare_corpus.main(arguments) == 0
    assert load_corpus(own / "list.csv") == load_corpus(own, speaker_regex="^.")
    with pytest.raises(InputError, match="--force"):
        prepare_corpus.main(arguments)
    (own / "angry/empty.wav").touch()
    (own / "list.csv").unlink()
    assert prepare_corpus.main([str(own)]) == 1


def test_prepare_corpus_says_where_corpora_are_obtained(capsys):
    assert prepare_corpus.main([]) == 0
    printed = capsys.readouterr().out
    assert all(source in printed for source in WHERE_TO_OBTAIN.values())
