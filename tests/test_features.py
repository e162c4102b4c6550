from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ser_repro import audio
from ser_repro.features import (
    MSCRNN_MEL,
    VGGISH,
    Functionals,
    LogMel,
    extract,
    mix_wav,
    multiples,
    three_planes,
    to_image,
)
from ser_repro.features.mixwav import draw_mixes
from ser_repro.features.scaling import moments
from ser_repro.features.selection import LightGBMSelector
from ser_repro.features.sounds import Levelled, Waveform, windows

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(0, 0.1, 16_000).astype(np.float32)


def test_vggish_gives_the_reference_values_for_a_sine():
    log_mel = VGGISH(np.sin(2 * np.pi * 1000 * np.arange(48_000) / 16_000))
    assert log_mel.shape == (298, 64)
    assert log_mel[0].argmax() == 19
    found = [log_mel.mean(), log_mel.std(), log_mel[0, 19], log_mel[0, 0], VGGISH.filters.sum()]
    np.testing.assert_allclose(found, [-3.429619, 2.126577, 4.811118, -4.483133, 230.913599], atol=2e-6)


def test_vggish_equals_tf_signal():
    tf = pytest.importorskip("tensorflow")
    magnitudes = tf.abs(tf.signal.stft(NOISE.astype(np.float64), 400, 160, 512))
    mel = magnitudes @ tf.signal.linear_to_mel_weight_matrix(64, 257, 16_000, 125, 7500, tf.float64)
    np.testing.assert_allclose(VGGISH(NOISE), np.log(mel + 0.01), atol=1e-6)


def test_the_planes_equal_librosas():
    import librosa

    # librosa centres the 400-sample window in its 512-sample frame.
    options = {"n_fft": 512, "win_length": 400, "hop_length": 160, "window": np.hamming(400), "center": False}
    power = librosa.feature.melspectrogram(y=np.pad(NOISE, 56), sr=16_000, n_mels=64, htk=True, norm=None, **options)
    static = np.log(power + 1e-6).T
    slope = librosa.feature.delta(static, width=5, axis=0, mode="nearest")
    expected = np.stack([static, slope, librosa.feature.delta(slope, width=5, axis=0, mode="nearest")], -1)
    np.testing.assert_allclose(three_planes(MSCRNN_MEL(NOISE)), expected, atol=1e-4)


@pytest.mark.parametrize("frames", [1, 5, 98, 600])
def test_the_image_equals_keras_resize_at_any_length(frames):
    import keras

    planes = three_planes(RANDOM.normal(size=(frames, 64)).astype(np.float32))
    np.testing.assert_allclose(to_image(planes), keras.ops.image.resize(planes.swapaxes(0, 1), (227, 227)), atol=5e-4)


@pytest.mark.parametrize(("name", "size"), [("IS09", 384), ("IS10", 1582), ("IS13", 6373), ("emobase", 988)])
def test_each_set_is_finite_and_hears_a_male_pitch(shared, name, size):
    front_end = Functionals(name, "25ms")
    values = front_end(audio.load(shared / "corpora/emodb/wav/03a01Nc.wav"))
    assert values.shape == (size,) and np.isfinite(values).all()
    pitch = values[[feature.startswith("F0") for feature in front_end.names]]
    assert np.count_nonzero(pitch) > len(pitch) / 2


def test_framing_changes_only_what_it_should(demo):
    import opensmile

    samples = demo.clips[0].samples()
    stock = opensmile.Smile(opensmile.FeatureSet.ComParE_2016)(samples, 16_000).ravel()
    np.testing.assert_array_equal(Functionals()(samples), stock)
    assert (Functionals("IS13", "25ms")(samples) != Functionals("IS13")(samples)).any()
    np.testing.assert_array_equal(Functionals("IS10", "25ms")(samples), Functionals("IS10")(samples))
    assert (Functionals("IS10", "all-25ms")(samples) != Functionals("IS10")(samples)).any()
    assert (Functionals("IS10")(samples) != opensmile.Smile(opensmile.FeatureSet.IS10)(samples, 16_000).ravel()).any()


def test_samples_past_full_scale_do_not_wrap():
    loud = NOISE * 20
    np.testing.assert_array_equal(Functionals("IS09")(loud), Functionals("IS09")(np.clip(loud, -1, 32767 / 32768)))


@pytest.mark.parametrize(
    ("before", "after"),
    [([1375, 1303, 853, 893], [2750, 2606, 2559, 2679]), ([1627, 1572, 1605, 1596], [3254, 3144, 3210, 3192])],
)
def test_the_rule_gives_the_papers_table_2(before, after):
    counts = dict(zip("nhsa", before, strict=True))
    assert [counts[label] * multiple for label, multiple in multiples(counts).items()] == after
    labels = [label for label, count in counts.items() for _ in range(count)]
    assert list(Counter(mix_wav([np.ones(1)] * len(labels), labels)[1]).values()) == after


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 9)), min_size=2, max_size=12), st.integers(0, 99))
def test_a_mix_is_the_weighted_sum_of_two_clips_of_its_class(rows, seed):
    sounds = [Waveform(np.full(length, i + 1, np.float32)) for i, (_, length) in enumerate(rows)]
    label_of = {sound: label for sound, (label, _) in zip(sounds, rows, strict=True)}
    for mix, label in zip(*draw_mixes(sounds, list(label_of.values()), alpha=0.2, seed=seed), strict=True):
        assert mix.first is not mix.second and label_of[mix.first] == label_of[mix.second] == label
        first, second = (np.pad(s.values, (0, 9 - len(s.values))) for s in (mix.first, mix.second))
        expected = np.trim_zeros(first + second).size
        np.testing.assert_allclose(mix.samples(), (mix.weight * first + (1 - mix.weight) * second)[:expected], 1e-5)


def test_the_cache_follows_content_and_settings_and_mends_itself(tmp_path, monkeypatch):
    from ser_repro import load_corpus

    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "one.wav"
    (tmp_path / "list.csv").write_text("file,label\none.wav,calm\n")
    for samples in (NOISE, NOISE[::-1]):
        soundfile.write(path, samples, 16_000)
        clips = load_corpus(tmp_path / "list.csv").clips
        for front_end in (VGGISH, replace(VGGISH, bands=40)):
            np.testing.assert_array_equal(extract(front_end, clips)[0], front_end(audio.load(path)))
    entries = list((tmp_path / "cache").rglob("features/*/*.npy"))
    assert len(entries) == 4
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:500] + b"\1\2" + entry.read_bytes()[502:])
    expected = VGGISH(audio.load(path))
    np.testing.assert_array_equal(extract(VGGISH, clips)[0], expected)
    monkeypatch.setattr(LogMel, "__call__", lambda self, samples: pytest.fail("computed again"))
    np.testing.assert_array_equal(extract(VGGISH, clips)[0], expected)


@given(st.integers(1, 70 * 16_000), st.integers(30_000, 500_000))
def test_windows_cover_a_stream_exactly_once(length, block):
    samples = np.arange(length, dtype=np.float32)
    found = list(windows(np.split(samples, range(block, length, block)), 3.0))
    np.testing.assert_array_equal(np.concatenate([window for _, window in found]), samples)
    assert all(window[0] == start for start, window in found)
    assert len(found) == 1 if length <= 40 * 16_000 else all(24_000 <= len(window) < 72_000 for _, window in found)


def test_levelling_removes_the_recording_level():
    np.testing.assert_allclose(Levelled(Waveform(NOISE / 10)).samples(), Levelled(Waveform(NOISE)).samples(), atol=1e-6)


def test_moments_are_exact_for_large_offsets_and_constants():
    rows = np.column_stack([1e6 + RANDOM.normal(size=50), np.full(50, 0.1)])
    mean, deviation = moments(np.split(rows, [7, 20]))
    np.testing.assert_allclose([mean, deviation], [rows.mean(0), [rows[:, 0].std(), 1]], rtol=1e-6)


@pytest.mark.parametrize("importance", ["split", "gain"])
def test_the_selector_finds_the_informative_columns_in_a_pipeline(importance):
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    features = np.random.default_rng(1).normal(size=(300, 12))
    labels = np.where(features[:, 3] + features[:, 8] > 0, "up", "down")
    pipeline = clone(make_pipeline(LightGBMSelector(2, importance=importance, rounds=10), LogisticRegression()))
    assert pipeline.fit(features, labels).score(features, labels) > 0.95
    assert list(pipeline[0].get_feature_names_out()) == ["x3", "x8"]
