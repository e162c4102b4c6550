import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import ser_repro
from ser_repro.methods import Svm
from ser_repro.runs.experiment import scripts
from tests.helpers import QUICK_SVM, ROOT, call, python, rows_of

MSFCN = ["run", "mscrnn_3_4_msfcn", "--data", "demo"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nothing", "--data", "demo"], "Unknown experiment"),
        (["run", "mscrnn_3_4_msfcn"], "--data"),
        ([*MSFCN, "--weights", "absent.onnx"], "absent.onnx"),
        ([*MSFCN, "--only", "fig9"], "choose from table2"),
        ([*MSFCN, "--arms", "svm"], "choose from alexnet, msfcn"),
        ([*MSFCN, "--epochs", "0"], "at least 1"),
        ([*MSFCN, "--set", "speed=9"], "Unknown setting 'speed'"),
        ([*MSFCN, "--set", "units=-1"], "positive whole number"),
        ([*MSFCN, "--set", "units"], "NAME=VALUE"),
        ([*MSFCN, "--weights", "none", "--folds", "9"], "choose from 1, 2, 3, 4"),
        (["evaluate", "demo", "--method", "magic"], "Unknown method"),
        (["evaluate", "no/such/folder", "--method", "svm"], "no/such/folder"),
        (["evaluate", "demo", "--method", "svm", "--weights", "/nonexistent"], "is no file or folder"),
        (["evaluate", "demo", "--method", "acrnn", "--weights", "tiny"], "does not fit acrnn"),
        (["evaluate", "demo", "--split", "cv5", "--split", "speaker"], "--split was given twice"),
        (["evaluate", "demo", "--set", "keep=1", "--set", "keep=2"], "--set keep was given twice"),
        (["train", "demo", "--method", "svm", "--method", "acrnn", "--out", "m"], "--method was given twice"),
        (["report", "."], "has no plan.json"),
        (["predict", ".", "x.wav"], "not a saved model"),
    ],
)
def test_a_bad_call_gets_one_line_and_writes_nothing(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert call(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())


def test_light_commands_never_load_keras(tmp_path):
    code = f"""
import sys
from tests.helpers import QUICK_SVM, call
out = {str(tmp_path)!r}
calls = [["--help"], ["list"], ["inspect", "demo"], ["evaluate", "demo", *QUICK_SVM, "--out", out], ["report", out]]
print([call(*arguments) for arguments in calls], {{"keras", "tensorflow", "jax"}} & set(sys.modules))
"""
    output = python("-c", code)
    assert output.endswith("[0, 0, 0, 0, 0] set()\n") and all(name in output for name in scripts())


def test_a_second_run_trains_nothing_and_a_changed_one_trains_again(demo, tmp_path, monkeypatch, capsys):
    arguments = ["evaluate", "demo", *QUICK_SVM, "--out", tmp_path]
    assert call(*arguments, "--folds", "1,2") == call(*arguments, "--dry-run") == 0
    assert "4 distinct jobs, 2 to run" in capsys.readouterr().out
    assert call(*arguments) == 0
    scores = (tmp_path / "scores.csv").read_bytes()
    monkeypatch.setattr(Svm, "learn", lambda self, task: 1 / 0)
    assert call(*arguments) == 0 and (tmp_path / "scores.csv").read_bytes() == scores
    assert call(*arguments, "--set", "level=recorded") == 1
    other_audio = replace(demo, clips=(replace(demo.clips[0], digest="0" * 32), *demo.clips[1:]))
    assert len(ser_repro.evaluate(other_audio, "svm", set={"feature_set": "IS09"}, out=tmp_path).results[0].holes) == 4


def test_records_of_two_machines_merge_by_copying(tmp_path, capsys):
    for folds in ("1,2", "3,4"):
        assert call("evaluate", "demo", *QUICK_SVM, "--folds", folds, "--out", tmp_path / folds) == 0
        shutil.copytree(tmp_path / folds / "records", tmp_path / "all" / "records", dirs_exist_ok=True)
    assert call("evaluate", "demo", *QUICK_SVM, "--out", tmp_path / "all") == 0
    assert "4 already done, 0 to run" in capsys.readouterr().err


def test_only_runs_what_a_figure_needs_and_adds_to_the_folder(tmp_path, capsys):
    attention = ["run", "mixwav_5_4_attention_and_fusion", "--data", "demo", "--weights", "none", "--dry-run"]
    assert call(*attention, "--only", "fig8", "--out", tmp_path) == call(*attention, "--out", tmp_path) == 0
    output = capsys.readouterr().out
    assert "20 distinct jobs" in output and "40 distinct jobs" in output
    for name in ("table2", "mix"):
        python(ROOT / "experiments/mixwav_4_2_class_balance.py", "--data", "demo", "--only", name, "--out", tmp_path)
    total = rows_of(tmp_path / "table2.csv")[-1]
    assert int(total["after Mix-wav"]) >= 2 * int(total["before Mix-wav"]) and (tmp_path / "mix.png").exists()
    assert "Table 2" in (tmp_path / "report.html").read_text()


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    assert call("evaluate", "demo", *QUICK_SVM, "--out", tmp_path) == 2
    assert call("train", "demo", *QUICK_SVM, "--out", tmp_path, "--overwrite") == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_label_folders_need_cv5_and_bad_files_are_listed(demo, tmp_path, capsys):
    for index, clip in enumerate(demo.clips[::2]):
        (tmp_path / "data" / clip.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, tmp_path / "data" / clip.label / f"{index}{Path(clip.path).suffix}")
    (tmp_path / "data" / "anger" / "empty.wav").touch()
    arguments = ["evaluate", tmp_path / "data", *QUICK_SVM, "--out", tmp_path / "out"]
    assert call(*arguments) == 2 and "empty.wav" in capsys.readouterr().err
    assert call(*arguments, "--skip-unreadable") == 2 and "--split cv5" in capsys.readouterr().err
    assert call(*arguments, "--skip-unreadable", "--split", "cv5") == 0
    assert "empty.wav" in (tmp_path / "out" / "report.html").read_text()


def test_the_cache_can_be_filled_beforehand(tmp_path):
    python(ROOT / "data_prep/fill_cache.py", "demo", "--methods", "mha-crnn", SER_REPRO_CACHE=str(tmp_path))
    assert len(list(tmp_path.glob("features/*/*.npy"))) == 128


def test_the_svm_on_real_emodb(shared, tmp_path):
    scores = ser_repro.evaluate(shared / "corpora/emodb", "svm", out=tmp_path).scores.set_index("metric")
    assert scores.loc["UA", "pooled"] >= 77 and scores.loc["UA", "published"] == 80.17


def test_several_methods_values_and_test_corpora_are_all_used(demo, tmp_path, capsys):
    tables = []
    for speaker in sorted({clip.speaker for clip in demo.clips}):
        tables.append(tmp_path / f"{speaker}.csv")
        lines = [f"{clip.path},{clip.label},{speaker}" for clip in demo.clips if clip.speaker == speaker]
        tables[-1].write_text("\n".join(["name,mood,speaker", *lines]))
    data = [*tables[:2], "--test", tables[2], "--test", tables[3], "--columns", "file=name,label=mood"]
    methods = ["--method", "svm", "--method", "lightgbm", "--set", "feature_set=IS09", "--set", "rounds=2,3"]
    assert call("evaluate", *data, *methods, "--out", tmp_path / "out") == 0
    rows = [row for row in rows_of(tmp_path / "out" / "scores.csv") if row["metric"] == "F1"]
    assert [row["arm"] for row in rows] == ["svm", "lightgbm (rounds=2)", "lightgbm (rounds=3)"] * 2
    assert len(rows_of(tmp_path / "out" / "verdicts.csv")) == 6 and "mood" in capsys.readouterr().err


def test_each_of_several_weights_goes_to_the_methods_that_it_fits():
    from ser_repro.methods import Msfcn, Whisper
    from ser_repro.runs import Options

    network, whisper = Options(weights=["none", "tiny"]).applied([Msfcn(), Whisper()])
    assert (network.weights, whisper.weights) == ("none", "tiny")
    assert Options(weights="tiny").applied([Msfcn(), Whisper()])[0].weights == "default"


def test_reproduce_says_its_cost_shares_jobs_and_leaves_out_what_lacks_weights(tmp_path, monkeypatch, capsys):
    from ser_repro.cli import reproducing
    from ser_repro.methods import MhaCrnn
    from ser_repro.runs import Experiment
    from tests.helpers import Tiny

    def absent(self):
        raise ser_repro.InputError("Cannot fetch it.")

    shared = {"title": "T", "paper": "mixwav", "split": "holdout"}
    sections = {
        "one": Experiment(name="one", arms=[Svm(feature_set="IS09"), MhaCrnn()], **shared),
        "two": Experiment(name="two", arms=[Svm(feature_set="IS09"), Tiny(epochs=1)], **shared),
    }
    monkeypatch.setattr(reproducing, "scripts", lambda: {name: name for name in sections})
    monkeypatch.setattr(reproducing, "find_experiment", sections.get)
    monkeypatch.setattr(MhaCrnn, "pretrained", absent)
    assert call("reproduce", "--data", "demo", "--out", tmp_path) == 0
    said = capsys.readouterr()
    assert said.out.index("hours in one process") < said.out.index("Report:") and "vggish are left out" in said.err
    assert "2 jobs: 1 already done, 1 to run" in said.err and len(list(tmp_path.glob("two/records/*"))) == 2
    assert call("reproduce", "--data", "demo", "--out", tmp_path) == 0
    assert "done in" not in capsys.readouterr().err
