"""A researcher's own Keras code: build functions, batches, callbacks and fine-tuning."""

from dataclasses import dataclass, replace

import keras
import numpy as np
import pytest

import ser_repro
from ser_repro import InputError, progress
from ser_repro.evaluation.splits import make_folds
from ser_repro.methods import MhaCrnn, OwnModel
from ser_repro.training.keras_options import KerasOptions
from tests.helpers import Tiny, rows_of


def spectrum(classes):
    log_mel = keras.Input((None, 64), name="log_mel")
    x = keras.layers.BatchNormalization(momentum=0.5)(keras.layers.GlobalAveragePooling1D()(log_mel))
    return keras.Model(log_mel, keras.layers.Dense(classes, "softmax")(x))


def model_of(classes, activation="softmax", **shapes):
    inputs = [
        keras.Input(shape, name=name, dtype="int32" if name == "length" else "float32")
        for name, shape in shapes.items()
    ]
    floats = [x for x in inputs if x.name != "length"]
    means = [keras.ops.sum(x, axis=list(range(1, len(x.shape))))[:, None] / 1e3 for x in floats]
    parts = means + [keras.ops.cast(x, "float32")[:, None] / 100 for x in inputs if x.name == "length"]
    return keras.Model(inputs, keras.layers.Dense(classes, activation)(keras.ops.concatenate(parts, axis=1)))


def weights(recognizer):
    return np.concatenate([array.ravel() for array in recognizer.classifier.model.get_weights()])


@pytest.fixture(scope="module")
def few(demo):
    return replace(demo, clips=demo.clips[::3])


def test_a_build_function_stands_beside_the_svm_and_its_callbacks_log_each_fold(demo, tmp_path):
    seen = []
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.TensorBoard(tmp_path / "board", write_graph=False),
        keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: seen.append(sorted(logs))),
    ]
    settings = {"feature_set": "IS09", "learning_rate": 0.05}
    report = ser_repro.evaluate(
        demo, [spectrum, "svm"], epochs=3, folds=[1, 2], set=settings, callbacks=callbacks, out=tmp_path / "out"
    )
    assert [result.arm.name for result in report.results] == ["spectrum", "svm"] and report.complete
    assert report.results[0].pooled("UA") > 60
    assert report.verdicts.rows[0][1] == "svm beats spectrum"
    assert seen == [["accuracy", "loss"]] * 6  # and so nothing of the test clips
    recorded = [loss for job in report.results[0].jobs for loss in job.record["curves"]["training loss"]]
    assert [float(row["loss"]) for row in rows_of(tmp_path / "log.csv")] == pytest.approx(recorded, abs=1e-4)
    assert len(list(tmp_path.glob("board/*fold_[12]*/train/events*"))) == 2


def test_every_named_input_is_fed_and_goes_into_the_keras_model(few):
    shapes = {"image": (20, 30, 3), "frames": (None, 12), "length": (), "planes": (50, 8, 3)}
    for its in (shapes, {"waveform": (8000,)}):
        model = ser_repro.train(
            few, lambda classes, its=its: model_of(classes, **its), epochs=1, set={"detector": "none"}
        )
        batch = np.stack([np.resize(clip.samples(), 20_000) for clip in few.clips[:2]])
        expected = [list(answer.probabilities.values()) for answer in model.predict(list(batch), rate=16_000)]
        np.testing.assert_allclose(model.to_keras()(batch), expected, atol=1e-4)
    train, _ = ser_repro.datasets(few, lambda classes: model_of(classes, functionals=(384,)))
    assert train[0][0]["functionals"].shape[1:] == (384,)


SHARED = keras.layers.Dense(3, "softmax")


def sharing(classes):
    x = keras.Input((384,), name="functionals")
    return keras.Model(x, SHARED(x))


@dataclass(frozen=True, kw_only=True)
class Noisy(Tiny):
    def examples(self, clip, arrays):
        return [{"moments": np.random.default_rng().normal(size=128).astype("float32")}]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (lambda: spectrum(4), {}, "pass a function build"),
        (lambda: lambda classes: model_of(classes, None, waveform=(99,)), {}, "not logits"),
        (lambda: lambda classes: model_of(9, waveform=(99,)), {}, "it gives"),
        (lambda: lambda classes: model_of(classes, mfcc=(9, 13)), {}, "'mfcc' of shape"),
        (lambda: lambda classes: None, {}, "must return a keras.Model"),
        (lambda: sharing, {}, "carry one fold into the next"),
        (Noisy, {}, "augment in augment_example"),
        (Tiny, {"optimizer": "adamm"}, "not a Keras optimizer"),
        (Tiny, {"class_weight": {"angst": 2}}, "class_weight takes"),
        (Tiny, {"set": {"spec_augment": True}}, "finds no spectrogram"),
    ],
)
def test_a_model_that_cannot_work_is_refused_in_one_line(method, options, message, few, tmp_path):
    with pytest.raises(InputError, match=message):
        ser_repro.evaluate(few, method(), out=tmp_path, **options)
    assert not list(tmp_path.glob("records/*"))


def test_augmentation_is_fresh_in_each_epoch_and_never_touches_test_clips(few):
    train, test = ser_repro.datasets(few, spectrum, set={"spec_augment": True, "batch_size": 99})
    plain_train, plain_test = ser_repro.datasets(few, spectrum, set={"batch_size": 99})
    np.testing.assert_equal(test[0], plain_test[0])
    hidden = []
    for _ in range(2):
        masked, plain = train[0][0]["log_mel"], plain_train[0][0]["log_mel"]
        assert 0.05 < np.mean(masked != plain) < 0.4
        hidden.append(np.sum(masked != plain))
        np.testing.assert_array_equal(train[0][0]["log_mel"], masked)
        train.on_epoch_end()
        plain_train.on_epoch_end()
    assert hidden[0] != hidden[1]


def test_datasets_are_the_batches_that_the_package_trains_on(few, tmp_path, monkeypatch):
    fed = []
    monkeypatch.setattr(MhaCrnn, "build", lambda self, classes, arrays: spectrum(classes))
    step = keras.Model.train_on_batch
    monkeypatch.setattr(
        keras.Model, "train_on_batch", lambda self, x, y, *a, **k: fed.append((x, y)) or step(self, x, y, *a, **k)
    )
    ser_repro.evaluate(few, "mha-crnn", weights="none", epochs=2, folds=[2], out=tmp_path)
    train, test = ser_repro.datasets(few, "mha-crnn", fold=2, weights="none")
    first = [train[index] for index in range(len(train))]
    train.on_epoch_end()
    np.testing.assert_equal(fed, first + [train[index] for index in range(len(train))])
    fold = make_folds(few, "speaker")[1]
    assert len(train.targets) > len(fold.train) and train.labels == test.labels == few.labels  # with Mix-wav
    assert [test.labels[number] for number in test.targets] == [clip.label for clip in fold.test]


def test_keras_fits_on_frames_of_any_length(few):
    train, test = ser_repro.datasets(few, "mscrnn-a", weights="none", set={"batch_size": 4})
    model = model_of(len(train.labels), image=(227, 227, 3), frames=(None, 64), length=())
    model.compile("adam", "sparse_categorical_crossentropy")
    assert np.isfinite(model.fit(train, validation_data=test, verbose=0).history["val_loss"]).all()


def test_a_loss_an_optimiser_and_class_weights_are_used_and_are_in_the_key(few):
    def trained(**options):
        method = Tiny(epochs=2, keras_options=KerasOptions(**options))
        return method.fit(few.clips).classifier.details["curves"]["training loss"], str(method.identity())

    plain, plain_key = trained()
    doubled, doubled_key = trained(class_weight=dict.fromkeys(few.labels, 2))
    constant, constant_key = trained(loss=lambda truth, found: 0 * found[:, 0] + 7)
    still, still_key = trained(optimizer=keras.optimizers.SGD(0.0))
    assert doubled == pytest.approx(2 * np.array(plain), rel=0.01) and constant == [7, 7] and still[1] > 1.2 * plain[1]
    assert len({plain_key, doubled_key, constant_key, still_key}) == 4
    assert KerasOptions(class_weight="balanced").weight_of_each_class("ab", np.array([0, 1, 1, 1])) == pytest.approx(
        [2, 2 / 3]
    )


def test_a_callback_may_stop_a_training_and_no_fold_inherits_its_state(demo, tmp_path):
    stop = keras.callbacks.EarlyStopping("loss", min_delta=99, patience=2)
    report = ser_repro.evaluate(demo, Tiny(epochs=9), callbacks=[stop], folds=[1, 2], out=tmp_path)
    assert [len(job.record["curves"]["test UA"]) for job in report.results[0].jobs] == [3, 3]


def test_progress_shows_the_epoch_the_loss_and_the_time_left(few, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    ser_repro.train(few, Tiny(epochs=2))
    assert any(
        line.startswith("Epoch 2 of 2, loss ") and line.endswith(" left")
        for line in capsys.readouterr().err.splitlines()
    )


def test_a_saved_model_is_fine_tuned_on_other_labels(few, tmp_path):
    first = ser_repro.train(few, spectrum, epochs=2, out=tmp_path / "first")
    assert isinstance(ser_repro.load(tmp_path / "first").method, OwnModel)
    renamed = {first.labels[0]: "zeal", first.labels[1]: "zeal"}
    other = replace(few, clips=tuple(replace(clip, label=renamed.get(clip.label, clip.label)) for clip in few.clips))
    tuned = ser_repro.train(
        other, weights=tmp_path / "first", epochs=1, set={"learning_rate": 1e-9}, out=tmp_path / "new"
    )
    assert ser_repro.load(tmp_path / "new").labels == (*first.labels[2:], "zeal")
    old, new = (each.classifier.model.layers[-1].get_weights()[0] for each in (first, tuned))
    np.testing.assert_allclose(new[:, :2], old[:, 2:], atol=1e-6)
    with pytest.raises(InputError, match="cannot start a msfcn"):
        ser_repro.train(few, "msfcn", weights=tmp_path / "first")
    with pytest.raises(InputError, match="keeps the saved model's level"):
        ser_repro.train(few, weights=tmp_path / "first", set={"level": "recorded"})
    with pytest.raises(InputError, match="may have heard the test clips"):
        ser_repro.evaluate(few, spectrum, weights=tmp_path / "first", out=tmp_path / "out")


def test_a_fold_depends_on_no_fold_before_it(demo, tmp_path):
    @dataclass(frozen=True, kw_only=True)
    class BuiltOnArrays(Tiny):
        def measure(self, task):
            return {"mean": np.mean([self.examples(clip, {})[0]["moments"] for clip in task.train.features], 0)}, {}

        def build(self, classes, arrays):
            x = keras.Input((128,), name="moments")
            return keras.Model([x], keras.layers.Dense(classes, "softmax")(x - arrays["mean"]))

    alone, second = (
        ser_repro.evaluate(demo, BuiltOnArrays(epochs=1), folds=folds, out=tmp_path / str(folds)).results[0].jobs[-1]
        for folds in ([2], [1, 2])
    )
    assert (
        alone.record["probabilities"] == second.record["probabilities"]
        and alone.record["curves"] == second.record["curves"]
    )


def test_the_ladder_uses_the_test_folds_statistics_and_cannot_change_the_weights(demo, tmp_path):
    method = Tiny(epochs=3, learning_rate=0.003, detector="none")
    report = ser_repro.evaluate(demo, method, folds=[1], keep_models=True, out=tmp_path)
    fold, (job,) = make_folds(demo, "speaker")[0], report.results[0].jobs
    model = ser_repro.load(next((tmp_path / "models").iterdir()))
    np.testing.assert_array_equal(weights(model), weights(method.fit(fold.train)))

    x = np.stack([method.examples(clip, {})[0]["moments"] for clip in method.features(fold.test)])
    gamma, beta, _, _, kernel, bias, last_kernel, last_bias = model.classifier.model.get_weights()
    hidden = np.maximum(((x - x.mean(0)) / np.sqrt(x.var(0) + 1e-3) * gamma + beta) @ kernel + bias, 0)
    predicted = (hidden @ last_kernel + last_bias).argmax(1)
    assert job.record["with_batch_statistics"]["last"] == predicted.tolist() != job.record["predicted"]
    wa = report.scores.set_index("metric").loc["WA"]
    assert wa.test_batch_statistics == pytest.approx(100 * np.mean(predicted == job.truth))
    assert wa.all_shortcuts >= wa.test_batch_statistics


def test_mixed_float16_trains_and_gives_a_float32_model(demo):
    model = Tiny(precision="float16").fit(demo.clips)
    losses = model.classifier.details["curves"]["training loss"]
    assert losses[-1] < 0.7 * losses[0] and {layer.compute_dtype for layer in model.classifier.model.layers} == {
        "float32"
    }
