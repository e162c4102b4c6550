import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile

import ser_repro
from ser_repro import InputError
from ser_repro.features.sounds import Waveform
from ser_repro.features.whisper import mel_filters, whisper_log_mel
from ser_repro.methods import Whisper
from ser_repro.methods.whisper import LAYER_MEANS
from ser_repro.weights.whisper import SIZES, resolve_encoder
from tests.data.make_whisper_reference import COLUMNS, STEPS, sweep
from tests.helpers import ROOT, python

REFERENCE = json.loads((Path(__file__).parent / "data" / "whisper_reference.json").read_text())


def encoder_or_skip(size):
    try:
        return resolve_encoder(size)
    except InputError as error:
        pytest.skip(f"needs Hugging Face: {error}")


@pytest.mark.parametrize("size", ["tiny", "small"])
def test_encoder_matches_the_pytorch_implementation_on_30_seconds(size):
    import keras

    from ser_repro.models import WhisperEncoder

    log_mel = whisper_log_mel(sweep(), mel_filters(encoder_or_skip(size).path))[None]
    model = WhisperEncoder(weights=size)
    means, sequence = map(
        np.asarray, keras.Model(model.input, [model.output, model.get_layer("layer_norm").output])([log_mel])
    )
    np.testing.assert_allclose(sequence[0, STEPS, COLUMNS], REFERENCE[size]["sequence"], atol=1e-3)
    np.testing.assert_allclose(means[0, COLUMNS], REFERENCE[size]["layer_means"], atol=1e-3)


def vector_of(**settings):
    encoder_or_skip("tiny")
    return Whisper(weights="tiny", **settings).front_ends()["vector"]


def test_the_onnx_graph_matches_it_too_and_8_bits_stay_close():
    plain = {"blocks": "all", "steps": "all"}
    exact = vector_of(**plain, encoder_precision="float32")(sweep())
    means = exact[: len(exact) // 2]
    np.testing.assert_allclose(means[COLUMNS], REFERENCE["tiny"]["layer_means"], atol=1e-3)
    assert np.linalg.norm(vector_of(**plain)(sweep()) - exact) < 0.1 * np.linalg.norm(exact)


def test_the_layer_means_are_the_same_in_keras_and_in_onnx_beyond_30_seconds():
    vector, long = vector_of(**LAYER_MEANS), np.resize(sweep(), 31 * 16_000 + 1)
    in_onnx = onnxruntime.InferenceSession(vector.graph()).run(None, {"samples": long[None]})[0][0]
    np.testing.assert_allclose(in_onnx, vector(long), atol=2e-3)


def test_8_bit_products_cannot_overflow_16_bits():
    tensors = map(onnx.numpy_helper.to_array, onnx.load_from_string(vector_of().graph()).graph.initializer)
    largest = max(np.abs(tensor.astype(int)).max() for tensor in tensors if tensor.dtype == np.int8)
    assert 2**14 < 2 * 255 * largest < 2**15


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model and its export, made from an empty cache in a process that must not import Keras or TensorFlow."""
    encoder_or_skip("tiny")
    folder = tmp_path_factory.mktemp("whisper")
    code = """
import sys, ser_repro
ser_repro.train("demo", weights="tiny", out=sys.argv[1] + "/model").export(sys.argv[1] + "/model-onnx")
ser_repro.evaluate("demo", weights="tiny", folds=[1], out=sys.argv[1] + "/run")
assert not {"keras", "tensorflow", "jax", "torch"} & set(sys.modules)
"""
    python("-c", code, folder, SER_REPRO_CACHE=str(folder / "cache"))
    return folder


def test_level_rate_channels_and_room_tone_keep_the_label(trained, demo):
    import soxr

    model, clips = ser_repro.load(trained / "model"), demo.clips[::8]
    waves, tone = [clip.samples() for clip in clips], np.random.default_rng(0).normal(0, 1e-3, 32_000)
    expected = [clip.label for clip in clips]
    assert [p.label for p in model.predict([wave / 10 for wave in waves], rate=16_000)] == expected
    assert [p.label for p in model.predict([np.r_[tone, wave, tone] for wave in waves], rate=16_000)] == expected
    stereo = [np.stack([np.zeros_like(w), w], axis=1) for w in (soxr.resample(wave, 16_000, 44_100) for wave in waves)]
    assert [p.label for p in model.predict(stereo, rate=44_100)] == expected


def test_model_onnx_runs_alone_and_answers_as_the_model_does(trained, demo):
    model = ser_repro.load(trained / "model")
    session = onnxruntime.InferenceSession((trained / "model-onnx" / "model.onnx").read_bytes())
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == list(model.labels)
    waves = [clip.samples() / 7 for clip in demo.clips[::32]] + [sweep()[:1600], np.resize(sweep(), 33 * 16_000)]
    found = [session.run(["probabilities"], {"waveform": wave[None]})[0][0] for wave in waves]
    np.testing.assert_allclose(found, model.classify([Waveform(wave) for wave in waves]), atol=1e-4)


def test_the_documented_program_needs_nothing_of_this_package(trained, demo):
    soundfile.write(trained / "clip.wav", np.pad(demo.clips[0].samples(), 1600), 16_000)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(encoding="utf-8"), re.DOTALL)
    start = f"import os, sys; os.chdir({str(trained)!r}); sys.modules['ser_repro'] = None"
    lines = python("-c", "\n".join([start, *blocks])).splitlines()
    assert [demo.clips[0].label in line for line in lines] == [True, True]


def test_a_saved_graph_refuses_other_settings(trained):
    method = replace(ser_repro.load(trained / "model").method, pooling="means")
    with pytest.raises(InputError, match="other settings"):
        method.features([Waveform(sweep()[:1600])])


def test_a_download_asks_for_the_pinned_commit(tmp_path, monkeypatch):
    asked = []

    def offline(repository, name, revision):
        asked.append(revision)
        raise OSError

    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match="Cannot download openai/whisper-small"):
        resolve_encoder("small")
    assert asked == [SIZES["small"]] and len(asked[0]) == 40


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="must be one of tiny"):
        resolve_encoder(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"nothing")
    with pytest.raises(InputError, match="does not hold a Whisper model"):
        resolve_encoder(tmp_path)
