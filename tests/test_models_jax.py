"""The layers' and the builders' tests again, on JAX and with TensorFlow absent."""

import os
import subprocess
import sys
from pathlib import Path

# Each builder is traced for an empty batch. Between them, three have every kind of layer but the pyramid.
CHOSEN = "test_layers or empty or (xla and (MSCRNNA or ACRNN or MHACRNNFusion)) or (bfloat16 and MSCRNNA)"


def test_on_jax_without_tensorflow(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['tensorflow'] = None")
    # Compiling is most of the work on such small inputs.
    quick = "--xla_backend_optimization_level=0"
    environment = os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(tmp_path), "XLA_FLAGS": quick}
    modules = [Path(__file__).with_name(name) for name in ("test_layers.py", "test_models_contract.py")]
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}", "-k", CHOSEN, *modules]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
