"""What this machine can do. Keras is imported only where a GPU is installed, to ask whether its back end can use it."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Literal

from ser_repro import parallel
from ser_repro.runtime import load_keras

CPU_FLAGS = Path("/proc/cpuinfo")


def backend() -> str:
    if "keras" in sys.modules:
        return str(load_keras().backend.backend())
    return os.environ.get("KERAS_BACKEND", "tensorflow")


@cache
def installed_gpus() -> dict[str, str]:
    """The visible NVIDIA GPUs: their value for `CUDA_VISIBLE_DEVICES`, and their name."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    names = {} if answer.returncode else dict(line.split(", ", 1) for line in answer.stdout.splitlines())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not names:
        return names
    return {gpu: names.get(gpu, "GPU") for gpu in visible.split(",") if gpu not in ("", "-1")}


def gpus() -> dict[str, str]:
    """The GPUs on which the back end computes."""
    if not installed_gpus() and "keras" not in sys.modules:
        return {}
    on_cpu = "cpu" in str(load_keras().ops.zeros(1).device).lower()
    return {} if on_cpu else installed_gpus() or {"0": "GPU"}


def cpu() -> str:
    return f"CPU, {parallel.cores()} cores"


def network_device() -> str:
    """Where this process trains networks."""
    return next(iter(gpus().values()), cpu())


def unused_gpu() -> str | None:
    """How to get a GPU that is installed, and that the back end cannot use."""
    if not installed_gpus() or gpus():
        return None
    install = 'pip install "jax[cuda12]"' if backend() == "jax" else 'pip install ".[gpu]"'
    where = "within WSL2, as Windows itself has no GPU build" if sys.platform == "win32" else "in the project's folder"
    return f"Keras cannot use this machine's {next(iter(installed_gpus().values()))}. To get it, run {install} {where}."


def gpu_arithmetic() -> dict[str, bool]:
    """The two switches by which a GPU's results differ from a CPU's, and from run to run."""
    if backend() == "jax":
        import jax

        return {
            "TF32": jax.config.jax_default_matmul_precision not in ("highest", "float32"),
            "op determinism": "xla_gpu_deterministic_ops=true" in os.environ.get("XLA_FLAGS", ""),
        }
    import tensorflow as tf

    return {
        "TF32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "op determinism": os.environ.get("TF_DETERMINISTIC_OPS", "").lower() in ("1", "true"),
    }


def has_bfloat16_kernels() -> bool:
    """Whether TensorFlow has oneDNN's bfloat16 kernels for this CPU. Only Linux says so."""
    native = CPU_FLAGS.exists() and "avx512_bf16" in CPU_FLAGS.read_text().split()
    return native and backend() == "tensorflow" and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"


def auto_precision() -> Literal["float32", "bfloat16"]:
    """bfloat16 where it was measured to be faster and to score the same."""
    return "bfloat16" if has_bfloat16_kernels() and not gpus() else "float32"
