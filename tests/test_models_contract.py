"""What every builder promises, on the current back end. test_models_jax.py reruns this."""

import re
import subprocess
import sys

import keras
import numpy as np
import pytest

from tests.network_helpers import SMALL, assert_close, batch_for, dtype_policy, small

LOAD = """
import sys, pathlib, keras, numpy as np
import ser_repro.models
for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model = keras.saving.load_model(path, compile=False, safe_mode=True)
    np.save(path.with_suffix(".npy"), model.predict_on_batch(dict(np.load(path.with_suffix(".npz")))))
"""


def layers_of(model):
    return [(type(layer), layer.get_config(), [w.shape for w in layer.weights]) for layer in model.layers]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with each builder's model, and those models."""
    folder = tmp_path_factory.mktemp("saved")
    made = {name: small(name, name=f"my_{name}") for name in SMALL}
    for name, model in made.items():
        model.set_weights([weight + 0.01 for weight in model.get_weights()])
        model.save(folder / f"{name}.keras")
    return folder, made


def test_every_builder_keeps_its_config_and_loads_in_a_fresh_process(saved):
    folder, made = saved
    for name, model in made.items():
        twin = keras.Model.from_config(model.get_config())
        assert (twin.name, layers_of(twin)) == (f"my_{name}", layers_of(model))
        np.savez(folder / f"{name}.npz", **batch_for(model))
    done = subprocess.run([sys.executable, "-c", LOAD, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name, model in made.items():
        found = np.load(folder / f"{name}.npy")
        assert_close(found, model.predict_on_batch(batch_for(model)))
        assert_close(found.sum(axis=1), np.ones(2))


@pytest.mark.parametrize("name", SMALL)
def test_a_saved_model_loads_under_another_number_of_classes(saved, name):
    folder, made = saved
    with pytest.warns(UserWarning, match="The classifier starts at random"):
        model = small(name, classes=5, weights=folder / f"{name}.keras")
    assert model.output.shape == (None, 5)
    for found, expected in zip(model.weights[:-2], made[name].weights[:-2], strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("name", SMALL)
def test_an_empty_batch_gives_no_rows(saved, name):
    model = saved[1][name]
    assert model.predict_on_batch(batch_for(model, lengths=())).shape == (0, 3)


@pytest.mark.parametrize("name", SMALL)
def test_it_trains_under_xla_in_float16(name):
    keras.utils.set_random_seed(0)
    with dtype_policy("mixed_float16"):
        model = small(name)
    assert (model.layers[-2].output.dtype, model.output.dtype) == ("float16", "float32")
    kernels = [w for w in model.weights if re.match(r"(conv1|lstm1?|predictions)/.*kernel", w.path)]
    before = [np.array(kernel) for kernel in kernels]
    model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy", jit_compile=True, auto_scale_loss=False)
    assert model.jit_compile is True
    assert np.isfinite(model.train_on_batch(batch_for(model), np.array([0, 2])))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    assert len(kernels) > 1 and not any(map(np.array_equal, kernels, before))


@pytest.mark.parametrize("name", ["MSCRNNA", "MHACRNN"])
def test_it_trains_in_bfloat16(name):
    with dtype_policy("mixed_bfloat16"):
        model = small(name)
    model.compile("sgd", "sparse_categorical_crossentropy")
    assert np.isfinite(model.train_on_batch(batch_for(model), np.array([0, 2])))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
