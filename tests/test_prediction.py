import json
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile

import ser_repro
from ser_repro import InputError
from ser_repro.evaluation.splits import with_validation
from ser_repro.methods import METHODS
from tests.helpers import QUICK_SVM, call, python, rows_of

SMALL = {
    **{"epochs": "1", "batch_size": "8", "precision": "float32", "units": "16", "attention_size": "4"},
    **{"heads": "2", "head_size": "8", "conv_layers": "2", "feature_set": "IS09", "keep": "50", "rounds": "3"},
}
EXPORTED = ["svm", "lightgbm", "mscrnn-a", "mha-crnn-fusion", "whisper", "mscrnn-a+whisper"]


@pytest.fixture(scope="module")
def saved(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    assert call("train", "demo", *QUICK_SVM, "--out", folder) == 0
    return folder


def test_every_method_answers_the_same_in_a_fresh_process_and_exports_run_without_keras(demo, tmp_path):
    files, expected = [clip.path for clip in demo.clips[1::40]], {}
    for name in [*METHODS, "mscrnn-a+whisper", "mha-crnn-fusion+whisper"]:
        kind, _, stream = name.partition("+")
        starts = {"weights": "tiny" if name == "whisper" else "none", "whisper": "tiny" if stream else "none"}
        method = METHODS[kind]().for_use().with_text(SMALL | starts | {"detector": "energy"})  # the demo is no speech
        try:
            method = method.resolved()
        except InputError:  # Hugging Face is out of reach
            assert name.endswith("whisper")
            continue
        clips = demo.clips[:: 16 if hasattr(method, "epochs") else 2][::-1]
        clips = tuple(
            clip for label in demo.labels[:2] for clip in [c for c in demo.clips if c.label == label][: len(clips) // 2]
        )
        model = method.fit(*with_validation(clips, by_speaker=False))
        expected[name] = model.probabilities(demo.clips[1::40])
        np.testing.assert_allclose(model.probabilities(demo.clips[1:2])[0], expected[name][0], atol=1e-5)
        model.save(tmp_path / "models" / name)
        if name in EXPORTED:
            model.export(tmp_path / "exports" / name)
    code = """
import json, pathlib, sys, ser_repro
found = {f.name: [list(p.probabilities.values()) for p in ser_repro.load(f).predict(sys.argv[2:])]
         for f in pathlib.Path(sys.argv[1]).iterdir()}
print(json.dumps([found, "keras" in sys.modules]))
"""
    for folder, names, tolerance in (("models", expected, 1e-6), ("exports", set(EXPORTED) & set(expected), 1e-3)):
        output = python("-c", code, tmp_path / folder, *files, SER_REPRO_CACHE=str(tmp_path / "empty"))
        found, used_keras = json.loads(output)
        assert set(found) == set(names) and used_keras == (folder == "models")
        for name in names:
            np.testing.assert_allclose(found[name], expected[name], atol=tolerance, err_msg=name)
    assert not (tmp_path / "empty").exists()
    shutil.rmtree(tmp_path)


def test_bad_files_get_their_error_and_the_rest_an_answer(saved, demo, tmp_path):
    folder = tmp_path / "音 声"
    folder.mkdir()
    soundfile.write(folder / "good.wav", demo.clips[0].samples(), 16_000)
    soundfile.write(folder / "short.wav", demo.clips[0].samples()[4000:4800], 16_000)
    soundfile.write(folder / "silent.wav", np.zeros(16_000), 16_000)
    (folder / "cut.wav").write_bytes((folder / "good.wav").read_bytes()[:9000])
    assert call("predict", saved, folder, tmp_path / "absent.wav", "--out", tmp_path / "x.csv") == 1
    cut, good, *others = rows_of(tmp_path / "x.csv")
    assert list(good) == ["file", "predicted", *(f"p_{label}" for label in demo.labels), "error"]
    assert (good["predicted"], good["error"]) == (demo.clips[0].label, "")
    assert len(others) == 3 and all(row["error"] and not row["predicted"] + row["p_anger"] for row in [cut, *others])


def test_files_and_arrays_agree(saved, demo):
    model, clip = ser_repro.load(saved), demo.clips[5]
    file, array, quiet = model.predict([clip.path, clip.samples(), clip.samples() / 10], rate=16_000)
    assert file.probabilities == array.probabilities == pytest.approx(quiet.probabilities, abs=1e-3)
    with pytest.raises(InputError, match="sampling rate"):
        model.predict(clip.samples())


def test_one_waveform_in_any_container_gets_one_answer(saved, demo):
    class Tensor:
        """As those of TensorFlow, PyTorch and JAX: it converts to an array, and it can be iterated."""

        def __array__(self, dtype=None, copy=None):
            return wave

        def __iter__(self):
            return iter(wave)

    model, path, wave = ser_repro.load(saved), demo.clips[5].path, demo.clips[5].samples()
    expected = model.predict(path)[0].probabilities
    for source in (Tensor(), pd.Series(wave), wave.tolist(), tuple(wave), np.stack([wave, wave], 1).tolist()):
        assert [answer.probabilities for answer in model.predict(source, rate=16_000)] == [expected]
    for source in ((16_000, (wave * 32768).astype(np.int16)), {"array": wave, "sampling_rate": 16_000}):
        assert [answer.probabilities for answer in model.predict(source)] == [expected]
    for several in (pd.Series([path, path]), np.array([path, path]), [wave.tolist(), (16_000, wave)]):
        assert [answer.probabilities for answer in model.predict(several, rate=16_000)] == [pytest.approx(expected)] * 2
    for wrong in (b"RIFF", None, 3.5):
        with pytest.raises(InputError, match="files, folders and arrays"):
            model.predict(wrong, rate=16_000)


def test_a_conversation_gets_a_row_for_each_turn_in_bounded_memory(saved, demo, tmp_path):
    turns = [demo.clips[index] for index in np.random.default_rng(0).permutation(len(demo.clips))[:28]]
    parts = [np.pad(turn.samples(), (16_000, 0)) for turn in turns]
    talk = np.concatenate(parts)
    soundfile.write(tmp_path / "talk.wav", talk, 16_000)
    assert call("predict", saved, tmp_path / "talk.wav", "--out", tmp_path / "x.csv") == 0
    timeline = rows_of(tmp_path / "x-timelines" / "talk.wav.csv")
    assert [row["predicted"] for row in timeline] == [turn.label for turn in turns]
    ends = np.cumsum([len(part) for part in parts]) / 16_000
    assert [float(row["end"]) for row in timeline] == pytest.approx(ends, abs=0.2)
    assert [float(row["start"]) for row in timeline] == pytest.approx(ends - [t.seconds for t in turns], abs=0.2)
    assert (tmp_path / "x-timelines" / "talk.wav.png").stat().st_size
    assert len(ser_repro.load(saved).predict(np.concatenate(parts[:2]), rate=16_000)[0].timeline) == 2
    peaks, model = [], ser_repro.load(saved)
    for repeats in (6, 18):
        soundfile.write(tmp_path / "long.wav", np.tile(talk, repeats), 16_000)
        tracemalloc.start()
        model.predict(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_long_clips_of_a_corpus_are_heard_as_predict_hears_them(demo, tmp_path):
    for label in demo.labels[:2]:
        (tmp_path / label).mkdir()
        wave = np.concatenate([clip.samples() for clip in demo.clips if clip.label == label])
        soundfile.write(tmp_path / label / "long.wav", np.resize(wave, 45 * 16_000), 16_000)
    model, clips = ser_repro.train(tmp_path, "svm", set={"feature_set": "IS09"}), ser_repro.load_corpus(tmp_path).clips
    predictions = model.predict(tmp_path)
    assert [prediction.label for prediction in predictions] == list(demo.labels[:2])
    np.testing.assert_allclose(model.probabilities(clips), [list(p.probabilities.values()) for p in predictions])


@pytest.mark.parametrize("out", [".", "../file/model"])
def test_a_place_that_cannot_take_a_model_is_refused_before_training(out, tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr("ser_repro.methods.Method.fit", None)
    assert call("train", "demo", *QUICK_SVM, "--out", out) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1 and (tmp_path / "here").is_dir()


def test_nothing_is_overwritten_unasked(saved, demo, tmp_path, capsys):
    folder = shutil.copytree(saved, tmp_path / "model")
    assert call("train", "demo", *QUICK_SVM, "--out", folder) == 2 and "--overwrite" in capsys.readouterr().err
    assert call("train", "demo", *QUICK_SVM, "--set", "level=recorded", "--out", folder, "--overwrite") == 0
    assert ser_repro.load(folder).method.level == "recorded" and list(tmp_path.iterdir()) == [folder]
    (tmp_path / "manifest.csv").write_text("file,label\n")
    assert call("predict", folder, demo.clips[0].path, "--out", tmp_path / "manifest.csv") == 2
    assert (tmp_path / "manifest.csv").read_text() == "file,label\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("arrays.safetensors", b"mean", b"meat", "arrays.safetensors is missing or damaged"),
        ("model.json", b"anger", b"angst", "model.json is damaged"),
        ("model.json", b'"format": 2', b'"format": 3', "upgrade ser_repro"),
    ],
)
def test_a_damaged_or_newer_model_is_named(saved, tmp_path, name, old, new, message):
    folder = shutil.copytree(saved, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        ser_repro.load(folder)
