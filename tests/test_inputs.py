"""Each method's inputs, in NumPy and inside the exported models."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ser_repro
from ser_repro.features import three_planes
from ser_repro.features.cache import Lazy
from ser_repro.features.labelled import Labelled
from ser_repro.features.sounds import Waveform
from ser_repro.inputs import Image, ImageSegments
from ser_repro.inputs.image import PIXEL_DEVIATION, PIXEL_MEANS
from ser_repro.methods import Acrnn, DcnnDtpm, MhaCrnn, MscrnnA
from ser_repro.runs import Experiment, Figure
from ser_repro.training.linear import LinearClassifier

LOG_MELS = [
    np.random.default_rng(n).normal(np.arange(64), 1 + n, (70 + 30 * n, 64)).astype("float32") for n in range(3)
]
TRAIN = Labelled(Lazy(3, lambda index: {"log_mel": LOG_MELS[index]}), np.arange(3), [None] * 3, 3)


def scaled(scaling, **options):
    image = Image(scaling=scaling, **options)
    arrays, _ = image.measure(TRAIN, {})
    return [image.scaled_planes(log_mel, arrays, np) for log_mel in LOG_MELS]


@pytest.mark.parametrize(("scaling", "clips", "axes"), [("plane", 3, (0, 1)), ("band", 3, 0), ("clip", 1, (0, 1))])
def test_a_scaling_standardises_what_it_names(scaling, clips, axes):
    planes = np.concatenate(scaled(scaling)[:clips])
    np.testing.assert_allclose(planes.mean(axes), 0, atol=1e-4)
    np.testing.assert_allclose(planes.std(axes), 1, atol=1e-4)


def test_min_max_fills_a_pictures_range_around_imagenets_means():
    pixels = scaled("min-max", pixel_sized=True)[0] + PIXEL_MEANS
    np.testing.assert_allclose([pixels.min((0, 1)), pixels.max((0, 1))], [[0] * 3, [255] * 3], atol=1e-3)
    np.testing.assert_allclose(scaled("plane", pixel_sized=True)[0], PIXEL_DEVIATION * scaled("plane")[0], rtol=1e-5)


def test_segments_of_64_frames_start_every_30():
    segments = ImageSegments(rows=64, columns=64, scaling="band")
    arrays = {"mean": np.zeros((64, 3)), "deviation": np.ones((64, 3)), "gain": 1}
    found = segments.values(LOG_MELS[2], arrays)
    assert found["length"] == 3 and segments.values(LOG_MELS[0][:9], arrays)["length"] == 1
    np.testing.assert_allclose(found["segments"][2], three_planes(LOG_MELS[2])[60:124].swapaxes(0, 1), atol=1e-4)


def test_acrnn_has_its_papers_settings():
    method = Acrnn()
    assert (type(method.optimizer()).__name__, method.learning_rate, method.batch_size) == ("Nadam", 1e-4, 40)
    assert (method.batch_norm, method.level) == ("dense", "normalised")


def test_the_svm_as_layers_equals_the_linear_classifier():
    from ser_repro.training.linear_layers import keras, linear_classifier

    random = np.random.default_rng(0)
    arrays = {"mean": random.normal(size=5), "deviation": random.uniform(0.1, 1, 5), "classes": np.array(4)}
    arrays |= {"weights": random.normal(size=(6, 5)), "biases": random.normal(size=6), "sharpness": np.array(0.3)}
    vectors, x = 3 * random.normal(size=(9, 5)), keras.Input((5,))
    expected = LinearClassifier(arrays).probabilities(Lazy(9, lambda index: {"vector": vectors[index]}))
    np.testing.assert_allclose(keras.Model(x, linear_classifier(x, arrays))(vectors), expected, atol=1e-5)


SMALL = {"weights": "none", "epochs": 1, "level": "normalised", "epoch_choice": "last", "augment": "none"}


@pytest.mark.parametrize(
    "method",
    [
        MscrnnA(units=8, attention_size=2, **SMALL),
        MscrnnA(units=8, attention_size=2, fixed_time_scale=True, **SMALL),
        MhaCrnn(heads=1, head_size=4, **SMALL),
        Acrnn(conv_layers=1, frequency_pool=4, **SMALL),
    ],
    ids=lambda method: method.name,
)
def test_one_file_takes_a_waveform_and_answers_as_the_model(method, demo, tmp_path):
    pytest.importorskip("tf2onnx")
    import keras
    import onnxruntime

    model = method.fit(demo.clips[::32] + demo.clips[8:9])
    waveform = np.resize(demo.clips[0].samples(), 70_000)[None]
    expected = model.classify([Waveform(waveform[0])])
    model.export(tmp_path / "export")
    session = onnxruntime.InferenceSession(tmp_path / "export" / "model.onnx")
    np.testing.assert_allclose(session.run(["probabilities"], {"waveform": waveform})[0], expected, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == list(model.labels)
    model.to_keras().save(tmp_path / "whole.keras")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "whole.keras")(waveform), expected, atol=1e-4)


def test_at_a_fixed_time_scale_both_streams_hear_the_same_crops_and_all_of_the_clip():
    method = MscrnnA(weights="none", fixed_time_scale=True)
    arrays = {"mean": np.zeros((64, 3)), "deviation": np.ones((64, 3)), "gain": 1}
    clock = np.arange(300, dtype=np.float32)[:, None].repeat(64, axis=1)
    crops = method.examples({"log_mel": clock}, arrays)
    assert [(crop["frames"][0, 0], crop["frames"][-1, 0]) for crop in crops] == [(0, 113), (93, 206), (186, 299)]
    assert [(crop["image"][0, 0, 0], crop["image"][0, -1, 0]) for crop in crops] == [(0, 113), (93, 206), (186, 299)]
    (short,) = method.examples({"log_mel": clock[:57]}, arrays)
    assert short["image"][0, 112, 0] == pytest.approx(56, abs=0.5) and not short["image"][:, 115:].any()


def test_functionals_are_a_third_stream_that_is_saved_with_the_model(demo, tmp_path):
    model = MscrnnA(units=8, attention_size=2, functionals="IS09", **SMALL).fit(demo.clips[::32] + demo.clips[8:9])
    assert model.classifier.model.get_layer("embedding_linear").kernel.shape == (384, 8)
    assert model.classifier.model.get_layer("stack").output.shape == (None, 3, 8)
    model.save(tmp_path / "model")
    clips = demo.clips[:2]
    np.testing.assert_allclose(ser_repro.load(tmp_path / "model").probabilities(clips), model.probabilities(clips))
    with pytest.raises(ser_repro.InputError, match="without openSMILE"):
        model.to_keras()


def test_dcnn_dtpm_is_scored_by_its_svm_and_saves_whole(demo, tmp_path):
    clips = [clip for label in demo.labels[::3] for clip in [c for c in demo.clips if c.label == label][:2]]
    model = DcnnDtpm(weights="none", epochs=1, learning_rate=1e-6).fit(clips)
    probabilities = model.probabilities(clips)
    assert [model.labels[number] for number in probabilities.argmax(1)] == [clip.label for clip in clips]
    assert "C x features" in model.classifier.details
    model.save(tmp_path / "model")
    np.testing.assert_allclose(
        ser_repro.load(tmp_path / "model").probabilities(clips[:1]), probabilities[:1], atol=1e-5
    )


def test_the_streams_weights_are_recorded_and_drawn(demo, tmp_path):
    from ser_repro.report.canvas import canvas
    from ser_repro.report.panels import PANELS

    figure = Figure("streams", "stream weights", "Streams")
    experiment = Experiment(name="s", title="S", arms=[MscrnnA(units=8, attention_size=2, **SMALL)], figures=[figure])
    corpus = replace(demo, clips=demo.clips[::8])
    (result,) = ser_repro.run(experiment, corpus, folds=[1], out=tmp_path).results
    (job,) = result.jobs
    with canvas(1, 1, 3, 3) as (_, grid):
        PANELS["stream weights"](grid[0, 0], figure, [result])
        drawn = grid[0, 0].containers[0][0].get_xdata()
    weights = np.array(job.record["explained"]["CNN weight"])
    np.testing.assert_allclose(drawn.astype(float), [weights[job.truth == label].mean() for label in range(4)])
    assert len(job.record["with_batch_statistics"]["UA"]) == len(job.truth)


def test_the_weight_file_is_not_read_again_for_each_clip(monkeypatch):
    reads = []
    monkeypatch.setattr(MscrnnA, "pretrained", lambda self: reads.append(self))
    method = MscrnnA(weights="/weights.safetensors")
    method.batches(TRAIN, {"mean": np.zeros((64, 3)), "deviation": np.ones((64, 3)), "gain": 1}, 0, for_gpu=False)
    assert len(reads) == 1


def test_a_builders_batch_statistics_are_those_of_training_mode():
    from ser_repro.models import MSCRNN
    from ser_repro.training.batch_statistics import view_with_batch_statistics
    from tests.network_helpers import batch_for

    model = MSCRNN(weights=None, units=8)  # which has no dropout
    batch, before = batch_for(model), model.get_weights()
    found = view_with_batch_statistics(model).predict_on_batch(batch)
    np.testing.assert_equal(model.get_weights(), before)
    assert not np.allclose(found, model.predict_on_batch(batch), atol=1e-2)
    np.testing.assert_allclose(found, model(batch, training=True), atol=1e-4)
