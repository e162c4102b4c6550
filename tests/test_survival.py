import errno
import os
import random
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

import ser_repro
from ser_repro.methods import Svm
from ser_repro.runs import Arm, Experiment
from ser_repro.runs.execution import worker_environments
from tests import killing
from tests.helpers import QUICK_SVM, Tiny, call, python, rows_of, start

# A method of a user's own script. The first process that meets seed 1 is killed, midway through the run.
OWN_SCRIPT = """
import os, pathlib
from dataclasses import dataclass
from ser_repro.cli import run_script
from ser_repro.methods import Svm
from ser_repro.runs import Experiment

MARK = os.environ.get("MARK")

@dataclass(frozen=True, kw_only=True)
class Mortal(Svm):
    def learn(self, task):
        if MARK and task.seed == 1 and not os.path.exists(MARK):
            pathlib.Path(MARK).touch()
            os.kill(os.getpid(), 9)
        return super().learn(task)

run_script(Experiment(name="own", title="Own", arms=[Mortal(feature_set="IS09", augment="mix-wav")], split="speaker"))
"""


def own(out, *more):
    return "-c", OWN_SCRIPT, "--data", "demo", "--seeds", "2", "--out", out, *more


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    python(*own(out))
    return (out / "predictions.csv").read_bytes()


def test_killed_and_stopped_runs_end_as_an_unbroken_one(tmp_path):
    folder, chance = tmp_path / "killed", random.Random(0)
    assert killing.interrupt(folder, "extraction", chance)[0] == -signal.SIGKILL
    status, said = killing.interrupt(folder, "training", chance, signal.SIGTERM)
    assert status == 143 and "run the same command again" in said and "Traceback" not in said
    assert killing.interrupt(folder, "training", chance)[0] == -signal.SIGKILL
    assert killing.outputs(folder) == killing.outputs(tmp_path / "whole")
    assert not list(folder.glob("cache/unfinished/*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_a_library_swallows_still_stops(number):
    code = f"""
import contextlib, signal, time
from ser_repro.cli import exit_with

def command():
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal({number})
    for _ in range(2000):
        time.sleep(0.01)
    return 0

signal.signal(signal.SIGINT, signal.default_int_handler)
exit_with(command)
"""
    process = start("-c", code)
    assert process.communicate(timeout=60)[1].startswith("Stopped.") and process.returncode == 128 + number


def test_a_dead_worker_costs_one_job_and_the_next_run_does_it(local, tmp_path):
    process = start(*own(tmp_path / "out", "--workers", "2"), MARK=str(tmp_path / "mark"))
    assert "worker process died" in process.communicate(timeout=300)[0] and process.returncode == 1
    assert rows_of(tmp_path / "out" / "scores.csv")[0]["score"] == ""
    assert 6 <= len([path for path in (tmp_path / "out" / "records").iterdir() if "failed" not in path.name]) < 8
    python(*own(tmp_path / "out", "--workers", "2"))
    assert (tmp_path / "out" / "predictions.csv").read_bytes() == local


def test_a_worker_that_has_grown_is_replaced_in_silence():
    pytest.importorskip("psutil")
    code = """
import os, time
from loky import ProcessPoolExecutor
from ser_repro.parallel import worker_options

def hoard(size):
    os.hoard = b"x" * size
    time.sleep(1.1)  # loky looks at most once a second
    return os.getpid()

with ProcessPoolExecutor(1, **worker_options({})) as executor:
    print(len(set(executor.map(hoard, [0, 400_000_000, 0]))))
"""
    assert start("-c", code).communicate(timeout=120) == ("2\n", "")


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_result(local, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 60}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        python(*own(tmp_path / "out", "--scheduler", cluster.scheduler_address), MARK=str(tmp_path / "mark"))
    assert (tmp_path / "mark").exists() and (tmp_path / "out" / "predictions.csv").read_bytes() == local


def test_two_runs_share_a_cache_and_an_output_folder(local, tmp_path):
    processes = [start(*own(tmp_path / "out"), SER_REPRO_CACHE=str(tmp_path / "cache")) for _ in range(2)]
    errors = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], errors
    assert (tmp_path / "out" / "predictions.csv").read_bytes() == local


def test_workers_get_a_gpu_each_or_a_share_of_the_cores():
    assert [each["CUDA_VISIBLE_DEVICES"] for each in worker_environments(3, ["4", "6"], 8)] == ["4", "6", "4"]
    assert [each["TF_NUM_INTRAOP_THREADS"] for each in worker_environments(2, [], 9)] == ["4", "4"]


@dataclass(frozen=True, kw_only=True)
class Greedy(Svm):
    def learn(self, task):
        return bytearray(2**60)


def test_a_failed_job_gives_its_cause_and_the_others_go_on(demo, tmp_path):
    arms = [Greedy(feature_set="IS09"), Arm("wild", Tiny(learning_rate=1e38)), Svm(feature_set="IS09")]
    report = ser_repro.run(Experiment(name="fail", title="Fail", arms=arms), demo, out=tmp_path, folds=[1])
    greedy, wild, svm = report.results
    assert "out of memory" in greedy.holes[0][2] and "not finite" in wild.holes[0][2] and svm.complete
    assert "the loss is not finite" in report.path.read_text()


@pytest.mark.parametrize(("place", "code"), [("records", errno.ENOSPC), ("features", errno.EROFS)])
def test_a_full_disk_or_a_read_only_cache_is_one_line_and_loses_nothing(place, code, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))
    arguments, write, written = ["evaluate", "demo", *QUICK_SVM, "--out", tmp_path / "out"], Path.write_bytes, []

    def failing(path, data):
        if place in path.parts and written.append(path) is None and len(written) > 2:
            write(path, data[:10])
            raise OSError(code, os.strerror(code))
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", failing)
        assert call(*arguments) == 2
    assert os.strerror(code) in capsys.readouterr().err.splitlines()[-1]
    finished = {path: path.stat().st_mtime_ns for path in written[0].parent.iterdir()}
    assert len(finished) == 2 and call(*arguments) == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
