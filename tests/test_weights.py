"""Reading, checking, caching and downloading pretrained weights."""

import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from ser_repro.errors import InputError
from ser_repro.weights import family_of, resolve
from ser_repro.weights.sources import SOURCES, Source
from tests.weight_files import write_torchvision, write_vggish_checkpoint, write_zoo_onnx

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))


def refusal(family, source):
    with pytest.raises(InputError) as caught:
        resolve(family, source)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "write", "family", "variant"),
    [
        ("a.onnx", write_zoo_onnx, "alexnet", "caffe"),
        ("a.safetensors", write_torchvision, "alexnet", "torchvision"),
        ("a.ckpt", write_vggish_checkpoint, "vggish", "vggish"),
    ],
)
def test_each_format_is_read_and_its_mistakes_are_named(tmp_path, name, write, family, variant):
    path = tmp_path / name
    write(path)
    pretrained = resolve(family, path)
    assert (pretrained.variant, pretrained.has_dense, pretrained.official) == (variant, False, False)
    assert family_of(path) == family
    assert resolve(family, pretrained.path) == pretrained
    assert f"holds {family} weights" in refusal("vggish" if family == "alexnet" else "alexnet", path)
    for damaged in (path.read_bytes()[:100_000], b"<html>Not found</html>", b""):
        path.write_bytes(damaged)
        assert refusal(family, path).startswith(f"Cannot use {path} as weights")


def test_the_digest_follows_the_tensors_and_not_the_format(tmp_path):
    write_zoo_onnx(tmp_path / "a.onnx")
    first = resolve("alexnet", tmp_path / "a.onnx")
    tensors = first.tensors()
    save_file(tensors, tmp_path / "b.safetensors")
    assert resolve("alexnet", tmp_path / "b.safetensors").digest == first.digest
    save_file(tensors | {"conv5.bias": tensors["conv5.bias"] + 1}, tmp_path / "b.safetensors")
    assert resolve("alexnet", tmp_path / "b.safetensors").digest != first.digest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features.8.bias": None}, "conv4.bias is missing"),
        ({"features.0.weight": None}, "neither AlexNet nor VGGish"),
        ({"features.8.bias": np.zeros(3, "float32")}, "conv4.bias has shape (3,), not (256,)"),
        ({"features.8.bias": np.full(256, np.nan, "float32")}, "not finite"),
        ({"classifier.1.bias": np.zeros(4096, "float32")}, "fc6.kernel is missing"),
    ],
)
def test_incomplete_weights_are_refused(tmp_path, change, message):
    path = tmp_path / "a.safetensors"
    tensors = write_torchvision(path) | change
    save_file({name: tensor for name, tensor in tensors.items() if tensor is not None}, path)
    assert message in refusal("alexnet", path)


def test_absent_files_folders_and_pickles_are_refused(tmp_path):
    (tmp_path / "alexnet.pth").write_bytes(b"PK")
    assert "No such file" in refusal("alexnet", tmp_path / "absent.onnx")
    assert "directory" in refusal("alexnet", tmp_path)
    assert ".safetensors" in refusal("alexnet", tmp_path / "alexnet.pth")


def test_a_damaged_conversion_is_made_again(tmp_path):
    write_zoo_onnx(tmp_path / "a.onnx")
    pretrained = resolve("alexnet", tmp_path / "a.onnx")
    whole = pretrained.path.read_bytes()
    for damaged in (whole[:-1], whole[:-4] + b"oops"):
        pretrained.path.write_bytes(damaged)
        assert resolve("alexnet", tmp_path / "a.onnx").path.read_bytes() == whole


def test_a_cache_that_cannot_be_written_says_how_to_move_it(tmp_path):
    write_zoo_onnx(tmp_path / "a.onnx")
    (tmp_path / "cache").write_text("a file")
    assert "SER_REPRO_CACHE" in refusal("alexnet", tmp_path / "a.onnx")


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", self.server.promised)
        self.end_headers()
        if self.server.status == 200:
            self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server that stands for the publisher of the default AlexNet."""
    write_zoo_onnx(tmp_path / "published.onnx")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.body, server.status, server.requests = (tmp_path / "published.onnx").read_bytes(), 200, 0
        server.promised = len(server.body)
        url = f"http://127.0.0.1:{server.server_port}/alexnet.onnx"
        monkeypatch.setitem(SOURCES, "alexnet", Source(url, f"sha256:{hashlib.sha256(server.body).hexdigest()}"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_default_is_downloaded_once_by_all_who_share_the_cache(server):
    with ThreadPoolExecutor(3) as pool:
        (pretrained,) = set(pool.map(resolve, ["alexnet"] * 3, ["default"] * 3))
    assert server.requests == 1
    assert pretrained.official
    assert resolve("alexnet", pretrained.path).official
    assert {path.suffix for path in pretrained.path.parent.iterdir()} <= {".safetensors", ".lock"}


def test_a_copy_of_the_published_file_serves_as_the_default(server, tmp_path):
    copy = resolve("alexnet", tmp_path / "published.onnx")
    assert copy.official
    assert resolve("alexnet", "default") == copy
    assert server.requests == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": b"only the start"}, "cut off"),
        ({"body": b"other", "promised": 5}, "wrong digest"),
        ({"status": 404}, "answered 404"),
    ],
)
def test_a_failed_download_is_one_line_and_leaves_nothing(server, tmp_path, fault, message):
    vars(server).update(fault)
    line = refusal("alexnet", "default")
    assert message in line
    assert "--weights" in line
    assert {path.suffix for path in (tmp_path / "cache" / "weights").iterdir()} <= {".lock"}


def test_an_unreachable_server_names_the_option(server):
    server.shutdown()
    server.server_close()
    assert "cannot be reached. Pass a copy with --weights" in refusal("alexnet", "default")


def test_the_script_converts_a_file_without_keras(tmp_path):
    write_zoo_onnx(tmp_path / "a.onnx")
    (tmp_path / "keras.py").write_text("raise SystemExit('Keras was imported')")
    command = [sys.executable, ROOT / "data_prep" / "fetch_weights.py", "alexnet", "--weights", tmp_path / "a.onnx"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert str(resolve("alexnet", tmp_path / "a.onnx").path) in done.stdout
