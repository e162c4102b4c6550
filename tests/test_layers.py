"""Each layer against the stock layer or a NumPy statement that it must equal. test_models_jax.py reruns this."""

import keras
import numpy as np
import pytest
from keras import layers, ops
from scipy.special import expit, softmax

from benchmarks import baseline
from ser_repro.models import (
    AttentionFusion,
    AttentionPooling,
    GroupedConv2D,
    LocalResponseNormalization,
    PackedLSTM,
    PooledProjection,
    SelfAttention,
    TemporalPyramid,
)
from ser_repro.models.fast import WideOrthogonal, convolution, packing, winograd
from ser_repro.models.layers.normalization import BatchNormalization
from tests.network_helpers import assert_close, assert_same_function, normal, output_and_gradients

LENGTHS = np.array([3, 7, 1, 7, 5], "int32")


def on(shape, layer):
    x = keras.Input(shape, name="x")
    return keras.Model([x], layer(x))


def on_frames(function):
    frames, length = keras.Input((None, 6), name="x"), keras.Input((), dtype="int32", name="length")
    return keras.Model([frames, length], function(frames, length))


def stock_lstm(frames, length, merge, pooling):
    mask = baseline.LengthMask()(frames, length)
    lstm = layers.LSTM(4, return_sequences=pooling != "last", zero_output_for_mask=pooling != "last")
    y = (layers.Bidirectional(lstm, merge_mode=merge) if merge else lstm)(frames, mask=mask)
    return ops.sum(y, axis=1) / ops.cast(length[:, None], "float32") if pooling == "mean" else y


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize(("merge", "pooling"), [("sum", "last"), ("concat", "mean"), ("concat", None), (None, "last")])
def test_lstm_equals_keras(merge, pooling):
    """By the kernel, and by the loop for exports (on TensorFlow) or the stock layers within (on JAX)."""
    fast = on_frames(PackedLSTM(4, merge=merge, pooling=pooling))
    stock = on_frames(lambda frames, length: stock_lstm(frames, length, merge, pooling))
    assert_same_function(fast, stock, {"x": normal(5, 9, 6), "length": LENGTHS})


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("rows", [1, 6])
def test_lstm_equals_keras_when_its_gradient_is_formed_in_stretches(rows, monkeypatch):
    monkeypatch.setattr(packing, "STRETCH_BYTES", rows * 16 * 4)
    fast = on_frames(PackedLSTM(4))
    stock = on_frames(lambda frames, length: stock_lstm(frames, length, "sum", "last"))
    assert_same_function(fast, stock, {"x": normal(5, 9, 6), "length": LENGTHS})


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("steps", [9, 12])
def test_lstm_equals_keras_when_it_skips_blocks_of_padding(steps, monkeypatch):
    """The longest clip, of 7, ends with the first step of a block. Of 12 steps, the last block is skipped."""
    monkeypatch.setattr(packing, "BLOCK_STEPS", 3)
    fast = on_frames(PackedLSTM(4, pooling="mean"))
    stock = on_frames(lambda frames, length: stock_lstm(frames, length, "sum", "mean"))
    assert_same_function(fast, stock, {"x": normal(5, steps, 6), "length": LENGTHS})


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="the tape is TensorFlow's")
def test_lstm_has_the_same_gradients_in_an_eager_loop():
    import tensorflow as tf

    model, batch = on_frames(PackedLSTM(4)), {"x": normal(5, 9, 6), "length": LENGTHS}
    with tf.GradientTape() as tape:
        loss = ops.sum(model(batch) * (1 + np.cos(np.arange(20, dtype="float32"))).reshape(5, 4))
    traced = output_and_gradients(model, batch, training=True)[1][1:]
    for actual, expected in zip(tape.gradient(loss, model.trainable_variables), traced, strict=True):
        assert_close(actual, expected)


def test_lstm_without_lengths_reads_every_frame():
    fast, stock = on((5, 6), PackedLSTM(4, merge="concat")), on((5, 6), layers.Bidirectional(layers.LSTM(4)))
    assert_same_function(fast, stock, {"x": normal(3, 5, 6)})


@pytest.mark.parametrize(("pooling", "training"), [("last", True), ("mean", True), ("mean", False)])
def test_padding_and_batch_mates_change_nothing(pooling, training):
    model, frames = on_frames(PackedLSTM(4, pooling=pooling)), normal(5, 9, 6)
    frames[np.arange(9) >= LENGTHS[:, None]] = np.nan
    together, gradients = output_and_gradients(model, {"x": frames, "length": LENGTHS}, training)
    assert all(np.isfinite(gradient).all() for gradient in gradients)
    for clip in (0, 2):
        alone = model.predict_on_batch({"x": frames[clip, None, : LENGTHS[clip]], "length": LENGTHS[clip, None]})
        assert_close(together[clip], alone[0])


def test_lengths_are_brought_within_the_frames():
    model, frames = on_frames(PackedLSTM(4)), normal(2, 5, 6)
    outside, within = (model.predict_on_batch([frames, np.array(pair, "int32")]) for pair in ([0, 99], [1, 5]))
    assert_close(outside, within)


def test_lstm_starts_as_keras_does():
    kernel, recurrent, bias, _, other_recurrent, _ = on_frames(PackedLSTM(64)).get_weights()
    assert_close(recurrent @ recurrent.T, np.eye(64))
    assert not np.allclose(recurrent, other_recurrent)
    assert np.abs(kernel).max() == pytest.approx((6 / (6 + 256)) ** 0.5, rel=0.02)
    assert bias.tolist() == [0] * 64 + [1] * 64 + [0] * 128


def test_the_orthogonal_start_is_the_q_of_a_gaussian_matrix():
    q, r = np.linalg.qr(np.random.default_rng(3).standard_normal((32, 128), dtype=np.float32).T)
    assert_close(WideOrthogonal(seed=3)((32, 128), "float32"), (q * np.sign(np.diag(r))).T)


def test_grouped_convolution_equals_keras():
    options = {"filters": 6, "kernel_size": 3, "groups": 2, "padding": "same", "activation": "relu"}
    fast, stock = on((5, 5, 4), GroupedConv2D(**options)), on((5, 5, 4), layers.Conv2D(**options))
    assert_same_function(fast, stock, {"x": normal(2, 5, 5, 4)})


def test_response_normalisation_equals_the_plain_one():
    fast, stock = on((3, 3, 8), LocalResponseNormalization()), on((3, 3, 8), baseline.LocalResponseNormalization())
    assert_same_function(fast, stock, {"x": 200 * normal(2, 3, 3, 8)})


def test_branch_equals_convolution_and_global_pooling():
    stock = on((5, 3, 4), lambda x: layers.GlobalAveragePooling2D()(layers.Conv2D(6, 1, activation="relu")(x)))
    assert_same_function(on((5, 3, 4), PooledProjection(6)), stock, {"x": normal(2, 5, 3, 4)})


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="these gradients are TensorFlow's alone")
@pytest.mark.parametrize("groups", [1, 2])
def test_the_gradient_written_for_bfloat16_is_exact_in_float32(groups, monkeypatch):
    monkeypatch.setattr(convolution.GroupedConv2D, "_suits_rectified_conv", lambda self, x: True)
    options = {"filters": 6, "kernel_size": 3, "groups": groups, "padding": "same", "activation": "relu"}
    ours, stock = on((5, 3, 4), GroupedConv2D(**options)), on((5, 3, 4), layers.Conv2D(**options))
    assert_same_function(ours, stock, {"x": normal(2, 5, 3, 4)})


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="this kernel is TensorFlow's alone")
def test_winograd_equals_keras_in_parts_of_any_size(monkeypatch):
    monkeypatch.setattr(convolution, "FEWEST_WINOGRAD_CHANNELS", 1)
    monkeypatch.setattr(winograd, "PART_BYTES", 2 * 9 * 9 * 7 * 6)  # two clips
    ours, stock = (on((9, 7, 4), kind(6, 3, padding="same")) for kind in (GroupedConv2D, layers.Conv2D))
    x = normal(5, 9, 7, 4)
    assert_same_function(ours, stock, {"x": x})
    _, gradients = output_and_gradients(ours, {"x": x[:0]}, training=True)
    assert [gradient.any() for gradient in gradients] == [False] * 3


def test_bands_are_the_same_by_the_kernel_and_without_it():
    model = on((5, 3, 4), PooledProjection(6, bands=2))
    assert_same_function(model, model, {"x": normal(2, 5, 3, 4)})


@pytest.mark.parametrize("shape", [(5, 4), (5, 3, 4)])
def test_batch_norm_equals_keras_and_learns_nothing_from_an_empty_batch(shape):
    ours, stock, x = BatchNormalization(), layers.BatchNormalization(momentum=0.9), 3 + 2 * normal(*shape)
    assert_close(ours(x, training=True), stock(x, training=True))
    assert ours(x[:0], training=True).shape == (0, *shape[1:])
    for pair in zip(ours.get_weights(), stock.get_weights(), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("p", [1, 1.5, 40])
def test_pyramid_equals_numpy_on_clips_of_any_length(p):
    x, lengths = 100 * np.abs(normal(5, 9, 6)), np.array([8, 1, 2, 3, 5], "int32")
    x[np.arange(9) >= lengths[:, None]] = np.nan
    x[..., 0] = 0
    pooled, gradients = output_and_gradients(on_frames(TemporalPyramid(p)), {"x": x, "length": lengths})
    assert np.isfinite(gradients).all()
    for clip, length, found in zip(x, lengths, pooled, strict=True):
        fine = clip[:length].astype(float).repeat(4, axis=0)  # Now every cut falls between two rows.
        parts = [(part, weight) for n, weight in ((1, 0.25), (2, 0.25), (4, 0.5)) for part in np.split(fine, n)]
        assert_close(found, np.hstack([weight * np.mean(part**p, axis=0) ** (1 / p) for part, weight in parts]))


def test_a_row_on_the_edge_of_two_bands_counts_half_in_each():
    layer, x = PooledProjection(4, bands=2), normal(2, 3, 5, 6)
    output = layer(x)
    rows = np.maximum(x @ layer.get_weights()[0][0, 0], 0).mean(axis=2)
    assert_close(output, np.hstack([rows[:, 0] + rows[:, 1] / 2, rows[:, 1] / 2 + rows[:, 2]]) / 1.5)


def test_self_attention_equals_keras_without_its_output_projection():
    fast, stock = on((5, 6), SelfAttention(2, 4)), on((5, 6), baseline.SelfAttention(2, 4))
    x = normal(3, 5, 6)
    assert_same_function(fast, stock, {"x": x})
    keras_layer = layers.MultiHeadAttention(2, 4, use_bias=False, output_shape=8)
    keras_layer(x, x)
    keras_layer.set_weights([*(w.reshape(6, 2, 4) for w in fast.get_weights()), np.eye(8).reshape(2, 4, 8)])
    output, weights = keras_layer(x, x, return_attention_scores=True)
    assert_close(fast([x]), output)
    assert_close(fast.layers[-1](x, give_weights=True), weights)


@pytest.mark.parametrize("attention", ["paper", "code"])
def test_attention_pooling_equals_numpy(attention):
    layer, x = AttentionPooling(attention=attention), normal(3, 4, 6)
    layer.build(x.shape)
    layer.set_weights([normal(*w.shape) for w in layer.weights])
    kernel, *rest = layer.get_weights()
    scores = x @ kernel[:, 0] if attention == "paper" else rest[1] * expit(x @ kernel[:, 0] + rest[0])
    pooled, weights = layer(x)
    assert_close(weights, softmax(scores, axis=1))
    assert_close(pooled, np.einsum("bt,btn->bn", softmax(scores, axis=1), x))


def fusion_head(attention, weights, head, f):
    """One head of three, with an inner width of 4, on one clip: its output and its weight on each stream."""
    if attention == "qkv":
        query, key, value = (f @ np.split(w, 3, axis=1)[head] for w in weights)
        a = softmax(query @ key.T / 2, axis=1)
        return a @ value, a.mean(axis=0)
    scores = np.tanh(f @ np.split(weights[0], 3, axis=1)[head]) @ weights[1][head]
    a = softmax(scores, axis=1 if attention == "features" else 0)
    return a * f, a.sum(axis=1) / a.sum()


@pytest.mark.parametrize("attention", ["streams", "scalar", "features", "qkv"])
def test_fusion_equals_numpy(attention):
    layer, x = AttentionFusion(3, 4, attention=attention), normal(2, 2, 6)
    for f, fused, shares in zip(x, *layer(x), strict=True):
        heads = [fusion_head(attention, layer.get_weights(), head, f) for head in range(3)]
        assert_close(fused, f + sum(output for output, _ in heads))
        assert_close(shares, np.mean([share for _, share in heads], axis=0))


def test_fusion_drops_each_head_on_its_own_and_never_the_shortcut():
    keras.utils.set_random_seed(0)
    layer, x = AttentionFusion(4, 2), np.ones((50, 2, 100), "float32")
    heads_kept = np.asarray(layer(x, training=True)[0]) - 1  # Equal streams weigh 1/2 each, and dropout doubles that.
    assert np.bincount(heads_kept.round().astype(int).ravel()) / x.size == pytest.approx(
        np.array([1, 4, 6, 4, 1]) / 16, abs=0.02
    )


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda dtype: PackedLSTM(8, pooling="mean", dtype=dtype), normal(3, 600, 6)),
        (lambda dtype: PooledProjection(8, dtype=dtype), 1 + normal(8, 27, 27, 6)),
        (lambda dtype: LocalResponseNormalization(dtype=dtype), 200 * normal(2, 5, 5, 16)),
        (lambda dtype: GroupedConv2D(8, 1, groups=2, dtype=dtype), normal(8, 27, 27, 6)),
        (lambda dtype: GroupedConv2D(8, 3, padding="same", activation="relu", dtype=dtype), 1 + normal(32, 75, 16, 6)),
    ],
    ids=["lstm", "branch", "lrn", "groups", "narrow"],
)
def test_long_sums_stay_accurate_in_bfloat16(make, x):
    keras.utils.set_random_seed(0)
    exact, mixed = on(x.shape[1:], make("float32")), on(x.shape[1:], make("mixed_bfloat16"))
    mixed.set_weights(exact.get_weights())
    results = (keras.tree.flatten(output_and_gradients(model, {"x": x}, training=True)) for model in (exact, mixed))
    for expected, actual in zip(*results, strict=True):
        assert np.linalg.norm(actual - expected) < 0.08 * np.linalg.norm(expected)
