import os
import sys

import pytest

from ser_repro import hardware
from tests.helpers import QUICK_SVM, call, python


@pytest.fixture
def useless_gpu(tmp_path, monkeypatch):
    """A driver's tool that lists a GPU, on a machine whose back end has none."""
    if hardware.gpus() or sys.platform == "win32":
        pytest.skip("needs a shell, and a back end without a GPU")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '0, Tesla T4'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    hardware.installed_gpus.cache_clear()
    yield
    hardware.installed_gpus.cache_clear()


def test_a_gpu_that_the_back_end_cannot_use_is_not_claimed(useless_gpu, tmp_path, monkeypatch, capsys):
    (tmp_path / "cpuinfo").write_text("flags : avx2 avx512_bf16 amx\n")
    monkeypatch.setattr(hardware, "CPU_FLAGS", tmp_path / "cpuinfo")
    dry = ["evaluate", "demo", "--dry-run", "--out", tmp_path / "out"]
    assert call(*dry, "--method", "acrnn") == 0
    said = capsys.readouterr().out
    assert "Device: CPU" in said and "cannot use this machine's Tesla T4" in said and ".[gpu]" in said
    assert "bfloat16" in said
    assert call(*dry, *QUICK_SVM) == 0 and "Tesla" not in capsys.readouterr().out


def test_gpu_memory_grows_even_if_tensorflow_was_imported_first(monkeypatch):
    for name in ("TF_FORCE_GPU_ALLOW_GROWTH", "XLA_PYTHON_CLIENT_PREALLOCATE"):
        monkeypatch.delenv(name, raising=False)
    code = """
import os, sys, types
sys.modules["keras"] = types.ModuleType("keras")
from ser_repro.runtime import load_keras
load_keras()
print(os.environ["TF_FORCE_GPU_ALLOW_GROWTH"], os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
"""
    assert python("-c", code) == "true false\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads what GNU OpenMP reports")
def test_the_threads_of_lightgbm_do_not_spin_while_they_wait(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    code = """
import ctypes, os, numpy as np
from ser_repro.features.selection import boost
boost(np.eye(4), np.arange(4), rounds=1)
os.dup2(1, 2)
ctypes.CDLL("libgomp.so.1").omp_display_env(1)
"""
    assert "GOMP_SPINCOUNT = '0'" in python("-c", code)


def test_records_of_a_gpu_name_tf32_and_determinism(demo, tmp_path, monkeypatch):
    import ser_repro
    from tests.helpers import Tiny

    monkeypatch.setattr(hardware, "gpus", lambda: {"0": "Tesla T4"})
    report = ser_repro.evaluate(demo, Tiny(epochs=1), folds=[1], out=tmp_path)
    assert report.results[0].how_it_ran()["device"] == "Tesla T4, TF32 on, op determinism off"
