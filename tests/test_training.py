import gc
import json
import weakref
from dataclasses import replace

import numpy as np
import pytest

import ser_repro
from ser_repro import InputError, load
from ser_repro.evaluation.splits import make_folds, with_validation
from ser_repro.features import selection
from ser_repro.features.cache import Lazy
from ser_repro.features.labelled import Labelled
from ser_repro.features.sounds import Waveform
from ser_repro.methods import LightGBM, MhaCrnn, MhaCrnnFusion, MscrnnA, Svm
from ser_repro.runs import Arm, Experiment, Options
from ser_repro.runs.planning import make_plan
from ser_repro.training import batches, linear
from ser_repro.training.batches import collate
from ser_repro.training.checkpoint import Checkpoint
from ser_repro.training.hyperplanes import LDA, SVM
from tests.helpers import Tiny, python


def weights(recognizer):
    return b"".join(array.tobytes() for array in recognizer.classifier.model.get_weights())


def test_test_labels_cannot_change_the_weights(demo, tmp_path):
    tested = make_folds(demo, "speaker")[0].test
    shuffled = dict(zip(tested, np.roll([clip.label for clip in tested], 11).tolist(), strict=True))
    permuted = replace(demo, clips=tuple(replace(clip, label=shuffled.get(clip, clip.label)) for clip in demo.clips))
    experiment = Experiment(name="leak", title="Leak", arms=[Tiny(epoch_choice="validation")], split="speaker")
    found = []
    for name, corpus in {"true": demo, "permuted": permuted}.items():
        report = ser_repro.run(experiment, corpus, out=tmp_path / name, folds=[1], keep_models=True)
        (folder,) = (tmp_path / name / "models").iterdir()
        found.append((weights(load(folder)), report.results[0].pooled("UA")))
        recorded = report.results[0].jobs[0].record["probabilities"]
        np.testing.assert_allclose(load(folder).probabilities(tested), recorded, atol=1e-6)
    assert found[0][0] == found[1][0]
    assert found[0][1] > found[1][1]


def test_one_seed_gives_one_result_whatever_ran_before(demo):
    first, other, again = (weights(Tiny().fit(demo.clips, seed=seed)) for seed in (1, 2, 1))
    assert first == again != other


def test_the_models_of_finished_jobs_are_freed(demo):
    method = MscrnnA(weights="none", units=8, attention_size=2, epochs=1)
    references = []
    model = method.fit(
        demo.clips[::32] + demo.clips[8:9],
        on_epoch=lambda epoch, current: references.append(weakref.ref(current.classifier.model)),
    )
    model.probabilities(demo.clips[:1])
    references.append(weakref.ref(model.classifier.model))
    del model
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_examples_need_not_fit_in_memory(demo, monkeypatch):
    held = weights(Tiny().fit(demo.clips))
    monkeypatch.setattr(batches, "HELD_BYTES", 2000)
    assert weights(Tiny().fit(demo.clips)) == held


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_training_ends_as_an_uninterrupted_one(demo, tmp_path, damaged):
    class Stopping(Checkpoint):
        def save(self, arrays, progress):
            super().save(arrays, progress)
            if (progress["epoch"], progress["step"]) == (2, 3):
                raise KeyboardInterrupt

    method, sides = Tiny(epoch_choice="validation"), with_validation(demo.clips, by_speaker=True)
    whole, path, epochs = method.fit(*sides), tmp_path / "state", []
    with pytest.raises(KeyboardInterrupt):
        method.fit(*sides, checkpoint=Stopping(path, 0))
    if damaged:
        path.write_bytes(path.read_bytes()[:-3] + b"xyz")
    resumed = method.fit(*sides, checkpoint=Checkpoint(path), on_epoch=lambda epoch, predict: epochs.append(epoch))
    assert epochs == ([1, 2, 3, 4] if damaged else [3, 4])
    assert weights(resumed) == weights(whole) and resumed.classifier.details == whole.classifier.details


def test_the_best_validation_epoch_is_kept(demo):
    train, validation = with_validation(demo.clips, by_speaker=True)
    chosen = Tiny(epoch_choice="validation", epochs=8).fit(train, validation)
    details = chosen.classifier.details
    assert details["epoch"] == np.argmax(details["curves"]["validation UA"]) + 1 < 8
    assert weights(chosen) == weights(Tiny(epochs=details["epoch"]).fit(train))


def test_no_mix_scaler_or_ranking_sees_a_validation_or_test_clip(demo, monkeypatch):
    """Whatever audio the other sides hold, the training examples and the ranking's input stay the same."""
    fold = make_folds(demo, "cv5")[0]
    train, validation = with_validation(fold.train, by_speaker=False)
    train, ranked, boost = train[::3], [], selection.boost
    monkeypatch.setattr(selection, "boost", lambda x, y, **options: ranked.append(x) or boost(x, y, **options))
    monkeypatch.setattr(MhaCrnnFusion, "learn", lambda method, task: (task, method.measure(task)[0]))
    method = MhaCrnnFusion(weights="none", feature_set="IS09", keep=20, rounds=3)
    (task, arrays), (other_task, other_arrays) = (
        method.fit(train, side).classifier for side in (validation, fold.test)
    )
    np.testing.assert_equal(arrays, other_arrays)
    np.testing.assert_equal(list(task.train.features), list(other_task.train.features))
    own = {method.selection.front_end(clip.samples()).tobytes() for clip in train}
    assert ranked and all(row.tobytes() in own for rows in ranked for row in rows)
    mixes = method.augmented(train, [clip.label for clip in train], 0)[0][len(train) :]
    assert len(task.train.targets) == len(train) + len(mixes) > len(train)
    assert {parent for mix in mixes for parent in (mix.first, mix.second)} <= set(train)
    last = task.train.features[len(task.train.targets) - 1]
    np.testing.assert_array_equal(last["vector"], method.selection.front_end(mixes[-1].samples()))


def test_a_part_that_is_off_is_not_in_the_key_and_one_that_is_on_is_read():
    assert "whisper" in MscrnnA().settings() and "whisper" not in MscrnnA().identity()["settings"]
    method = MscrnnA(whisper="tiny", weights="none", units=8, attention_size=2)
    arrays = {"mean": np.zeros((64, 3)), "deviation": np.ones((64, 3)), "gain": 1}
    arrays |= {"embedding_mean": np.full(5, 1.0), "embedding_deviation": np.full(5, 2.0)}
    examples = [method.examples({"log_mel": np.ones((9, 64)), "embedding": np.full(5, x)}, arrays)[0] for x in (1.0, 5)]
    assert examples[1]["embedding"].tolist() == [2] * 5
    model = method.build(3, arrays)
    assert not np.allclose(*model.predict_on_batch(collate(examples)), atol=1e-3)
    assert method.explainers(model)["CNN weight"].output.shape == (None, 3)


def test_sgd_decays_as_keras_2_did():
    optimizer = MhaCrnn().optimizer()
    optimizer.iterations.assign(49_800)
    assert float(optimizer.learning_rate) == pytest.approx(9.526e-4, abs=1e-7) and optimizer.momentum == 0.9


def test_for_use_hears_every_frame_and_the_paper_one_crop():
    clip = {"log_mel": np.arange(700, dtype=np.float32)[:, None]}
    assert [len(example["log_mel"]) for example in MhaCrnn().examples(clip, {})] == [298]
    heard = np.concatenate([example["log_mel"] for example in MhaCrnn().for_use().examples(clip, {})])
    assert len(np.unique(heard)) == 700


@pytest.mark.parametrize("buckets", [False, True])
def test_each_epoch_has_every_example_once_and_no_batch_of_one(buckets):
    lengths = np.random.default_rng(0).integers(5, 300, 33)
    features = Lazy(33, lambda i: {"log_mel": np.ones((lengths[i], 64), np.float32)})
    arrays = {"mean": np.zeros((64, 3)), "deviation": np.ones((64, 3)), "gain": 1}
    method = MscrnnA(batch_size=8, length_buckets=buckets)
    order = method.batches(Labelled(features, np.zeros(33, int), [], 33), arrays, 0, for_gpu=False).order(0)
    assert sorted(np.concatenate(order)) == list(range(33)) and min(map(len, order)) == 8
    assert (sum(lengths[batch].max() for batch in order) < 3 * lengths.max()) == buckets


@pytest.mark.parametrize("classes", [2, 4])
def test_the_stored_svm_equals_scikit_learns_and_its_large_corpus_form_agrees(classes):
    from sklearn.svm import SVC

    random, targets = np.random.default_rng(0), np.arange(200) % classes
    vectors = (random.normal(size=(200, 30)) + 3 * np.eye(30)[targets]).astype(np.float32)
    train = Labelled(Lazy(200, lambda i: {"vector": vectors[i]}), targets, [None] * 200, 200)
    arrays, details = linear.fit_linear(SVM, train, classes, 0)
    scaled = linear.standardised(vectors, arrays)
    reference = SVC(kernel="linear", C=details["C x features"] / 30, decision_function_shape="ovo").fit(scaled, targets)
    margins = reference.decision_function(scaled).reshape(200, -1) * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(scaled @ arrays["weights"].T + arrays["biases"], margins, atol=5e-3)
    for found in (arrays, linear.fit_linear(replace(SVM, kernel_rows=100), train, classes, 0)[0]):
        assert np.mean(linear.LinearClassifier(found).probabilities(train.features).argmax(1) == targets) > 0.93


def test_both_forms_of_the_discriminant_agree_and_tend_to_scikit_learns():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    random, targets = np.random.default_rng(0), np.arange(90) % 3
    vectors = random.normal(size=(90, 8)) @ random.normal(size=(8, 8)) + np.eye(8)[targets]
    coefficients, biases = LDA.on_kernel(vectors @ vectors.T / 8, targets, 1.0)
    weights, offsets = LDA.on_vectors(vectors, targets, 1.0)
    np.testing.assert_allclose(coefficients @ vectors / 8, weights, atol=1e-6)
    np.testing.assert_allclose(biases, offsets, atol=1e-6)
    weights, offsets = LDA.on_vectors(vectors, targets, 1e-9)
    scores = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit(vectors, targets).decision_function(vectors)
    assert np.corrcoef(vectors @ weights[0] + offsets[0], scores[:, 0] - scores[:, 1])[0, 1] > 0.9999


def test_speaker_normalisation_uses_only_the_speakers_own_clips(demo):
    model = Svm(feature_set="IS09", speaker_normalisation=True).fit(demo.clips)
    first, second = (fold.test for fold in make_folds(demo, "speaker")[:2])
    np.testing.assert_allclose(model.probabilities(first + second)[: len(first)], model.probabilities(first))
    with pytest.raises(InputError, match="at least 4 clips"):
        model.probabilities([Waveform(first[0].samples())])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("keep", "0", "positive whole"), ("alpha", "nan", "positive number"), ("importance", "x", "one of split, gain")],
)
def test_a_bad_setting_names_what_is_allowed(name, text, message):
    with pytest.raises(InputError, match=message):
        LightGBM().with_text({name: text})


def test_jax_trains_resumes_keeps_the_best_epoch_and_saves_with_tensorflow_absent(demo, tmp_path):
    pytest.importorskip("jax")
    code = """
import sys
sys.modules["tensorflow"] = None
import ser_repro
from ser_repro.training.checkpoint import Checkpoint
from tests.helpers import Tiny
from pathlib import Path

folder, clips = Path(sys.argv[1]), ser_repro.load_corpus("demo").clips
whole = Tiny().fit(clips).probabilities(clips)
Tiny(epochs=2).fit(clips, checkpoint=Checkpoint(folder / "state", 0))
Tiny().fit(clips, checkpoint=Checkpoint(folder / "state")).save(folder / "model")

seen = []
watch = lambda epoch, model: seen.append(model.probabilities(clips))
chosen = Tiny(epoch_choice="validation", epochs=12).fit(clips, clips[::7], on_epoch=watch)
assert chosen.classifier.details["epoch"] < 12
assert (chosen.probabilities(clips) == seen[chosen.classifier.details["epoch"] - 1]).all()
print((ser_repro.load(folder / "model").probabilities(clips) == whole).all(), whole.argmax(1).tolist())
"""
    same, predicted = python("-c", code, tmp_path, KERAS_BACKEND="jax").split(" ", 1)
    assert same == "True"
    on_this_backend = load(tmp_path / "model").probabilities(demo.clips).argmax(1)
    assert on_this_backend.tolist() == json.loads(predicted)
    assert np.mean(np.array(demo.labels)[on_this_backend] == [clip.label for clip in demo.clips]) > 0.9


def test_where_one_shape_pays_all_batches_are_padded_alike_and_the_result_is_the_same(demo, monkeypatch):
    from ser_repro.models import PackedLSTM
    from ser_repro.training.loop import fast, keras

    def build(classes):
        inputs = [keras.Input((None, 8), name="frames"), keras.Input((), dtype="int32", name="length")]
        return keras.Model(inputs, keras.layers.Dense(classes, "softmax")(PackedLSTM(2)(*inputs)))

    def trained():
        lengths.clear()
        model = ser_repro.train(few, build, epochs=1, set={"detector": "none", "batch_size": 2})
        return model.probabilities(few.clips), set(lengths)

    def noting(model, inputs, *arguments, **options):
        lengths.append(inputs["frames"].shape[1])
        return step(model, inputs, *arguments, **options)

    few, lengths, step = replace(demo, clips=demo.clips[::7]), [], keras.Model.train_on_batch
    monkeypatch.setattr(keras.Model, "train_on_batch", noting)
    monkeypatch.setattr("ser_repro.training.batches.FRAME_STEP", 1)
    expected, several = trained()
    monkeypatch.setattr(fast, "one_shape_pays", lambda: True)
    found, one = trained()
    assert len(several) > 1 and one == {max(several)}
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_checkpoint_reads_variables_without_copying_them():
    from ser_repro.training.loop import keras, view_of

    variable = keras.Variable(np.ones((64, 64), np.float32))
    assert np.shares_memory(view_of(variable), view_of(variable))
    assert view_of(variable).sum() == 64 * 64


def test_a_clusters_precision_replaces_only_auto(demo):
    arms = [Tiny(), Arm("exact", Tiny(precision="float32"))]
    _, jobs = make_plan(Experiment(name="n", title="n", arms=arms), [demo], Options(folds=[1]), "bfloat16")
    assert [job.method.precision for job in jobs] == ["bfloat16", "float32"]
