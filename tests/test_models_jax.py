"""The layers' and the builders' tests again, on JAX and with TensorFlow absent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("module", ["test_layers.py", "test_models_contract.py"])
def test_on_jax_without_tensorflow(module, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['tensorflow'] = None")
    # Compiling is most of the work on such small inputs.
    quick = "--xla_backend_optimization_level=0"
    environment = os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(tmp_path), "XLA_FLAGS": quick}
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}", Path(__file__).parent / module]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
