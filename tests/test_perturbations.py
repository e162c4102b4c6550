"""Perturbed copies, and the inner folds that they must not cross."""

from dataclasses import replace

import numpy as np
import pytest

from ser_repro.features import perturbations
from ser_repro.features.labelled import Labelled
from ser_repro.features.perturbations import COPIES, perturb
from ser_repro.methods import Svm, Whisper, base, whisper
from ser_repro.training.hyperplanes import LDA
from ser_repro.training.linear import fit_linear
from ser_repro.training.scatter import reweighted
from tests.helpers import Tiny

TIME = np.arange(16_000) / 16_000


def tone(hertz):
    return np.sin(2 * np.pi * hertz * TIME) / 10


def test_each_change_does_what_its_name_says():
    random = np.random.default_rng(0)
    faster = perturbations.change_speed(tone(400), 1.25)
    assert len(faster) == 12_800 and np.abs(np.fft.rfft(faster, 16_000)).argmax() == 500
    for _ in range(10):
        noise = perturbations.add_noise(tone(400), random) - tone(400)
        assert 8 <= 20 * np.log10(tone(400).std() / noise.std()) <= 28
        murmur = perturbations.add_murmur(tone(400), random) - tone(400)
        assert 8 <= 20 * np.log10(tone(400).std() / murmur.std()) <= 20
    kept = [perturbations.telephone_band(tone(hertz), random).std() / tone(hertz).std() for hertz in (40, 1000, 6000)]
    assert kept == pytest.approx([0, 1, 0], abs=0.05)
    echo = perturbations.add_echo(np.eye(1, 16_000, 1000)[0], random)
    assert np.abs(echo[:1000]).max() < 1e-9 and echo[1000] == pytest.approx(1) and echo[1001:2000].std() > 1e-3
    assert np.mean(np.abs(echo[1001:1101]) > 1e-9) < 0.2 and np.all(np.abs(echo[2700:3000]) > 1e-9)


@pytest.mark.parametrize("length", [1600, 16_000])
def test_copies_repeat_differ_and_keep_the_loudness(length):
    clip = tone(300)[:length].astype(np.float32)
    copies = [perturb(clip, copy) for copy in range(COPIES)]
    assert len({copy.tobytes() for copy in copies}) == COPIES and np.array_equal(copies[0], perturb(clip, 0))
    assert all(len(copy) >= 1600 and copy.std() == pytest.approx(clip.std(), rel=0.01) for copy in copies)


def test_a_network_gets_copies_of_its_training_clips_only(demo, monkeypatch):
    train, validation = demo.clips[::16], demo.clips[1::32]
    task = Tiny(augment="perturb").task(train, validation, 0)
    assert (len(task.train.features), len(task.validation.features)) == ((1 + COPIES) * len(train), len(validation))
    assert np.array_equal(task.train.targets[len(train) :], task.train.targets[task.train.originals])
    copies = Svm(augment="perturb").augmented(train, [clip.label for clip in train], 0)[0][len(train) :]
    assert [copy.source for copy in copies] == [train[row] for row in task.train.originals]
    monkeypatch.setattr(base, "MOST_PERTURBED", 3)
    assert len(Tiny(augment="perturb").task(train, [], 0).train.features) == len(train) + 3 * COPIES


@pytest.mark.parametrize("speakers", [1, 6])
def test_copies_and_pieces_of_a_clip_stay_in_its_inner_fold(speakers):
    """The labels are random, so only a leak can take the inner score above chance."""
    random, clips = np.random.default_rng(0), np.repeat(np.arange(120), 2)
    originals = np.repeat(np.arange(240), 2)
    rows = np.concatenate([clips, clips[originals]])
    vectors = (random.normal(size=(120, 300))[rows] + random.normal(0, 0.1, (len(rows), 300))).astype(np.float32)
    train = Labelled(
        features=[{"vector": vector} for vector in vectors],
        targets=random.integers(2, size=120)[rows],
        speakers=[str(clip % speakers) for clip in rows],
        real=240,
        groups=[str(clip) for clip in clips],
        originals=originals.tolist(),
    )
    assert fit_linear(LDA, train, 2, 0)[1]["inner UA"] < 65
    assert fit_linear(LDA, train, 2, 0, reweight=reweighted)[1]["inner UA"] < 65


def clips_with_a_copy(vectors, speakers):
    """The first half of the vectors are recordings, of two labels in turn, and the second half their copies."""
    real = len(vectors) // 2
    features = [{"vector": vector} for vector in vectors.astype(np.float32)]
    return Labelled(features, np.arange(2 * real) % 2, speakers * 2, real, originals=range(real))


def test_reweighting_parts_copies_joins_speakers_and_keeps_the_labels_apart():
    row = np.arange(400)
    label, speaker, copy = row % 2, row % 200 // 100, row // 200
    vectors = np.stack([label, speaker, copy], axis=1) - 0.5
    train = clips_with_a_copy(vectors, ["a"] * 100 + ["b"] * 100)
    factors = [1, 1 - 0.75 * 200 / 220, 3**0.5]
    np.testing.assert_allclose(reweighted(vectors, train, row), vectors * factors)
    nameless = replace(train, speakers=[None] * 400)
    np.testing.assert_allclose(reweighted(vectors, nameless, row)[:, :2], vectors[:, :2])


def test_reweighting_a_kernel_equals_reweighting_the_vectors():
    train = clips_with_a_copy(np.random.default_rng(0).normal(size=(300, 280)), list("abcde") * 30)
    on_kernel, _ = fit_linear(LDA, train, 2, 0, reweight=reweighted)
    on_vectors, _ = fit_linear(replace(LDA, kernel_rows=0), train, 2, 0, reweight=reweighted)
    for name in ("weights", "biases"):
        np.testing.assert_allclose(on_kernel[name], on_vectors[name], atol=1e-6)
    assert not np.allclose(on_kernel["weights"], fit_linear(LDA, train, 2, 0)[0]["weights"], atol=1e-5)


@pytest.mark.parametrize(
    ("module", "revision", "changed"),
    [
        (perturbations, "REVISION", [False, True, False, False]),
        (whisper, "DISCRIMINANT_REVISION", [False, False, False, True]),
    ],
)
def test_a_revision_changes_the_keys_of_the_jobs_that_it_concerns(module, revision, changed, monkeypatch):
    monkeypatch.setattr(Whisper, "front_ends", lambda self: {})
    methods = [Svm(), Svm(augment="perturb"), Whisper(**whisper.LAYER_MEANS), Whisper(augment="none")]
    before = [method.identity() for method in methods]
    monkeypatch.setattr(module, revision, -1)
    assert [method.identity() != old for method, old in zip(methods, before, strict=True)] == changed
