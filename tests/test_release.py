"""What users stored with release 0.1.0 still opens, and gives the same numbers. `release/make.py` wrote it."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from ser_repro.cli import main
from ser_repro.methods.whisper import LAYER_MEANS
from tests.release import hollow, inputs

STORED = Path(__file__).parent / "release" / "stored"
KEYS, PROBABILITIES, BUILDERS = (
    json.loads((STORED / f"{name}.json").read_text()) for name in ("keys", "probabilities", "builders")
)
# Newer settings, at the values that the changelog gives for the released behaviour, by method class.
RELEASED_SETTINGS = {"Acrnn": {"nesterov": False, "batch_norm": "linear"}, "Whisper": LAYER_MEANS}


def columns_of(path, names):
    with path.open(encoding="utf-8", newline="") as file:
        return [[row[name] for name in names] for row in csv.DictReader(file) if row.get("metric") != "F1"]


@pytest.fixture
def scratch(tmp_path):
    """A folder that is emptied at once, as a filled network takes up to 230 MB."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    arms = {
        name: arm | {"settings": arm["settings"] | RELEASED_SETTINGS.get(arm["class"], {})}
        for name, arm in KEYS.items()
    }
    return inputs.plan_of(arms, tmp_path_factory.mktemp("keys"))


@pytest.mark.parametrize("arm", KEYS)
def test_job_key_is_unchanged(plan, arm):
    assert KEYS[arm]["key"] in plan


def test_plan_and_records_give_the_same_report(tmp_path):
    out = shutil.copytree(STORED / "run", tmp_path / "run", ignore=shutil.ignore_patterns("*.csv"))
    with pytest.raises(SystemExit) as stop:
        main(["report", str(out)])
    assert stop.value.code == 0
    compared = {
        "scores.csv": ["corpus", "arm", "split", "metric", "score", "pooled", "best_epoch_on_test"],
        "predictions.csv": ["arm", "fold", "seed", "file", "speaker", "label", "predicted", "p_anger", "p_sadness"],
    }
    for name, columns in compared.items():
        assert columns_of(out / name, columns) == columns_of(STORED / "run" / name, columns)
    assert {"table.csv", "loss.png", "verdicts.csv", "report.html"} <= {path.name for path in out.iterdir()}


@pytest.mark.parametrize("name", PROBABILITIES)
def test_saved_or_exported_model_gives_the_same_probabilities(name, scratch):
    found = inputs.probabilities_of(hollow.filled(STORED / "models" / name, scratch / "model"))
    assert found == [pytest.approx(expected, abs=1e-4) for expected in PROBABILITIES[name]]


@pytest.mark.parametrize("builder", BUILDERS)
def test_keras_file_loads_alone_and_as_the_weights_of_its_builder(builder, scratch):
    import keras

    from ser_repro import models

    stored, path = BUILDERS[builder], scratch / "released.keras"
    hollow.fill_keras(STORED / stored["file"], path)
    loaded = [keras.saving.load_model(path, compile=False)]
    if stored["options"] is not None:
        loaded.append(getattr(models, builder)(weights=path, **stored["options"]))
    for model in loaded:
        outputs = np.ravel(keras.tree.flatten(model(inputs.batch_for(model)))[-1])[-16:]
        np.testing.assert_allclose(outputs, stored["outputs"], rtol=1e-4, atol=1e-5)
