"""What every builder promises, on the current back end. test_models_jax.py reruns this."""

import subprocess
import sys

import keras
import numpy as np

from tests.network_helpers import SMALL, assert_close, batch_for, small

LOAD = """
import sys, pathlib, keras, numpy as np
import ser_repro.models
for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model = keras.saving.load_model(path, compile=False, safe_mode=True)
    np.save(path.with_suffix(".npy"), model.predict_on_batch(dict(np.load(path.with_suffix(".npz")))))
    path.unlink()
"""


def layers_of(model):
    return [(type(layer), layer.get_config(), [w.shape for w in layer.weights]) for layer in model.layers]


def test_every_builder_fits_keeps_its_config_and_loads_in_a_fresh_process(tmp_path):
    expected = {}
    for name in SMALL:
        keras.utils.set_random_seed(0)
        model = small(name, name=f"my_{name}")
        batch, before = batch_for(model), [np.array(w) for w in model.trainable_weights]
        model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
        assert np.isfinite(model.train_on_batch(batch, np.array([0, 2]))), name
        unmoved = [w.path for w, old in zip(model.trainable_weights, before, strict=True) if np.array_equal(w, old)]
        assert not unmoved, name

        twin = keras.Model.from_config(model.get_config())
        assert (twin.name, layers_of(twin)) == (f"my_{name}", layers_of(model))

        expected[name] = model.predict_on_batch(batch)
        assert_close(expected[name].sum(axis=1), np.ones(2))
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / f"{name}.npz", **batch)

    done = subprocess.run([sys.executable, "-c", LOAD, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name, output in expected.items():
        assert_close(np.load(tmp_path / f"{name}.npy"), output)


def test_mixed_precision_follows_the_global_policy_and_ends_in_float32():
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        both = small("MSCRNNA"), small("MHACRNN")
    finally:
        keras.config.set_dtype_policy("float32")
    for model in both:
        assert (model.layers[-2].output.dtype, model.output.dtype) == ("bfloat16", "float32")
        model.compile("sgd", "sparse_categorical_crossentropy")
        assert np.isfinite(model.train_on_batch(batch_for(model), np.array([0, 2])))
        assert all(np.isfinite(w).all() for w in model.get_weights())
