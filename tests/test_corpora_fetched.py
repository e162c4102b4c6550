"""The two corpora that the package provides itself: the EmoDB download, from a loopback server, and the demo."""

import hashlib
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from corpus_trees import grow

from ser_repro.corpora import emodb, load_corpus, write_manifest
from ser_repro.errors import InputError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.server.agent = self.headers["User-Agent"]
        answer = self.server.first_answers.pop(0) if self.server.first_answers else self.server.status
        if answer == "hang up":
            return
        self.send_response(200 if answer == "cut" else answer)
        if answer == 429:
            self.send_header("Retry-After", "7")
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: 100 if answer == "cut" else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    tree = grow(tmp_path / "tree", ["emodb/wav/03a01Fa.wav", "emodb/wav/08a01Wa.wav"])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body = Path(shutil.make_archive(str(tmp_path / "emodb"), "zip", tree)).read_bytes()
        server.status, server.first_answers, server.requests = 200, [], 0
        server.waits = []
        monkeypatch.setattr("time.sleep", server.waits.append)
        monkeypatch.setattr(emodb, "URL", f"http://127.0.0.1:{server.server_port}/emodb.zip")
        monkeypatch.setattr(emodb, "SHA256", hashlib.sha256(server.body).hexdigest())
        monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_processes_that_share_a_cache_download_once(server):
    code = f"from ser_repro.corpora.download import *; fetch_archive('emodb', {emodb.URL!r}, {emodb.SHA256!r})"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (load_corpus("emodb").labels, server.requests) == (("anger", "happiness"), 1)


@pytest.mark.parametrize(
    ("name", "value", "cause", "requests"),
    [
        ("status", "cut", "cut off", 3),
        ("body", b"<html>", "wrong digest", 3),
        ("status", 404, "404", 1),
        ("status", 503, "503", 6),
    ],
)
def test_a_failed_download_gives_one_line_and_leaves_nothing_behind(server, tmp_path, name, value, cause, requests):
    good = getattr(server, name)
    setattr(server, name, value)
    with pytest.raises(InputError, match=cause) as error:
        load_corpus("emodb")
    assert "\n" not in str(error.value)
    assert server.requests == requests
    assert not [path for path in (tmp_path / "cache" / "corpora").iterdir() if path.suffix != ".lock"]
    setattr(server, name, good)
    assert len(load_corpus("emodb").clips) == 2


@pytest.mark.parametrize("answers", [[429], [500, 502, 503], ["cut"], ["hang up"], [429, "cut", 504]], ids=str)
def test_a_passing_failure_is_waited_out(server, answers):
    server.first_answers = answers.copy()
    assert (len(load_corpus("emodb").clips), server.requests) == (2, len(answers) + 1)
    assert server.agent.startswith("ser_repro/")
    assert (7 in server.waits) == (429 in answers)


def test_no_network_gives_one_line(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(emodb, "URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/emodb.zip")
        with pytest.raises(InputError, match=r"cannot be reached.*give its folder"):
            load_corpus("emodb")


def test_a_local_folder_of_that_name_is_used_instead(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "tree")
    assert (len(load_corpus("emodb").clips), server.requests) == (2, 0)


def test_the_demo_is_seeded_and_stays_marked_synthetic(tmp_path, monkeypatch):
    first = load_corpus("demo")
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path))
    again = load_corpus("demo")
    assert [clip.digest for clip in again.clips] == [clip.digest for clip in first.clips]
    assert (again.identity, len({clip.digest for clip in again.clips})) == ("synthetic", 128)
    write_manifest(again, tmp_path / "copy.csv")
    assert load_corpus(tmp_path / "copy.csv").identity == "synthetic"


def test_the_demo_emotions_carry_over_to_an_unseen_speaker_whatever_the_level():
    clips = load_corpus("demo").clips
    spectra = np.log([scipy.signal.welch(clip.samples(), nperseg=64)[1] for clip in clips])
    spectra -= spectra.mean(axis=1, keepdims=True)
    labels, speakers = np.array([(clip.label, clip.speaker) for clip in clips]).T
    distances = np.linalg.norm(spectra[:, None] - spectra, axis=2)
    distances[speakers[:, None] == speakers] = np.inf
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.8
