"""What `predict` may replace, and commands whose standard streams are closed, full or not UTF-8."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from audio_files import SPEECH, write

from tests.helpers import ROOT, call, rows_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and a POSIX shell")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with a model and a recording."""
    shutil.copytree(ROOT / "tests/release/stored/models/svm", tmp_path / "model")
    write(tmp_path / "in" / "a.wav")
    monkeypatch.chdir(tmp_path)


def predict(*options):
    return call("predict", "model", "in", *options)


@pytest.fixture
def assert_refused(monkeypatch, capsys):
    """The options are refused in one line before the model is loaded, and no file changes."""

    def check(*options, cause):
        before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr("ser_repro.cli.using.load", lambda model: pytest.fail("the work began"))
            assert predict(*options) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
        assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before

    return check


def test_its_own_unchanged_output_is_replaced_and_stays_private():
    assert predict("--out", "x.csv", "--timelines", "t") == 0
    Path("x.csv").chmod(0o600)
    write(Path("in/b/a.wav"))
    assert predict("--out", "x.csv", "--timelines", "t") == 0
    assert len(rows_of("x.csv")) == 2
    assert Path("x.csv").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir("t")) == ["a.wav.2.csv", "a.wav.2.png", "a.wav.csv", "a.wav.png"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["x.csv", "t/a.wav.csv", "t/a.wav.png"])
def test_an_edited_output_is_replaced_only_when_asked(assert_refused, name):
    options = ("--out", "x.csv", "--timelines", "t")
    assert predict(*options) == 0
    written = Path(name).read_bytes()
    Path(name).write_bytes(written[:-3] + b"!" + written[-2:])
    assert_refused(*options, cause="--overwrite")
    assert predict(*options, "--overwrite") == 0
    assert Path(name).read_bytes() == written


def test_a_kept_copy_of_an_output_is_the_users(assert_refused):
    assert predict("--out", "x.csv") == 0
    assert_refused("--out", shutil.copy("x.csv", "kept.csv"), cause="--overwrite")


@pytest.mark.parametrize(("target", "cause"), [("in/a.wav", "recordings"), ("model/model.json", "the model")])
def test_no_input_is_replaced_under_any_name(assert_refused, target, cause):
    Path("soft").symlink_to(target)
    Path("a.wav.png").hardlink_to(target)
    for options in (["--out", target], ["--out", "soft"], ["--timelines", "."]):
        assert_refused(*options, "--overwrite", cause=cause)


def test_places_that_cannot_be_written_are_refused_first(assert_refused):
    assert_refused("--out", "in", cause="is a folder")
    assert_refused("--out", "in/a.wav/x.csv", cause="not a folder")
    assert_refused("--timelines", "in/a.wav", cause="not a folder")
    for name, target in (("loop", "loop"), ("dangling", "absent/x.csv")):
        Path(name).symlink_to(target)
        assert_refused("--out", name, cause="leads nowhere")
    assert_refused("--out", "t", "--timelines", "t", cause="timelines")
    assert_refused("--out", "t/a.wav.csv", "--timelines", "t", cause="timelines")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_is_written_through(link):
    Path("real.csv").touch()
    link(Path("link.csv"), "real.csv")
    assert predict("--out", "link.csv") == predict("--out", "link.csv") == 0
    assert Path("link.csv").samefile("real.csv")
    assert len(rows_of("real.csv")) == 1


def test_a_pipe_is_written_through():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert predict("--out", "pipe") == 0
        assert reader.read().startswith(b"file,predicted,")
    assert Path("pipe").is_fifo()


def test_unasked_only_a_recording_over_40_seconds_gets_a_timeline(assert_refused):
    write(Path("in/long.wav"), np.r_[SPEECH, np.zeros(40 * 16000)])
    Path("x-timelines").mkdir()
    for name in ("a.wav.png", "long.wav.png"):
        Path("x-timelines", name).write_text("mine")
    assert_refused("--out", "x.csv", cause="long.wav.png")
    assert predict("--out", "x.csv", "--overwrite") == 0
    assert rows_of("x-timelines/long.wav.csv")
    assert Path("x-timelines/a.wav.png").read_text() == "mine"


def shell(command, stdout=subprocess.PIPE, **environment):
    line = f'exec "{sys.executable}" -m ser_repro {command}'
    variables = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.run(line, shell=True, env=variables, stdout=stdout, stderr=subprocess.PIPE)


def test_text_that_the_output_cannot_encode_is_escaped():
    write(Path("data/怒/a.wav"))
    write(Path("data/悲/b.wav"), SPEECH[::-1])
    done = shell("inspect data", PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u6012" in done.stdout


def test_closed_streams_lose_no_answer():
    done = shell("predict model in >&-")
    assert (done.returncode, done.stderr) == (2, b"Error: Standard output is closed; pass --out.\n")
    assert shell("predict model in --out x.csv <&- >&- 2>&-").returncode == 0
    assert len(rows_of("x.csv")) == 1
    assert shell("report absent 2>&-").stdout == b""


@pytest.mark.parametrize("command", ["--help", "inspect demo"])
def test_a_reader_that_has_left_ends_the_command_quietly(command, demo):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(command, stdout=writer, PYTHONUNBUFFERED="")
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
