"""What this machine can do, found without importing Keras."""

import os
import shutil
import subprocess
from functools import cache
from typing import Literal


def backend() -> str:
    return os.environ.get("KERAS_BACKEND", "tensorflow")


@cache
def gpus() -> dict[str, str]:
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


def auto_precision() -> Literal["float32", "bfloat16"]:
    """bfloat16 where it was measured to be faster and to score the same: TensorFlow on a CPU that has it."""
    from numpy._core._multiarray_umath import __cpu_features__

    native = __cpu_features__.get("AVX512BF16") and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "bfloat16" if native and backend() == "tensorflow" and not gpus() else "float32"
