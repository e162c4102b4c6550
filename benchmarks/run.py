"""Time commands and selection beside nkululeko and plain LightGBM, and print one table. Use an idle machine."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from ser_repro import load_corpus

HERE = Path(__file__).parent
Measured = tuple[float, float]  # seconds, and the peak memory of the largest process in GB
Side = Callable[[], Measured] | None
NKULULEKO = """[EXP]
root = {folder}/
name = peer
[DATA]
databases = ['corpus']
corpus = {folder}/corpus.csv
corpus.type = csv
corpus.absolute_path = True
corpus.split_strategy = train
target = emotion
labels = {labels}
[FEATS]
type = ['os']
set = ComParE_2016
scale = standard
[MODEL]
type = svm
kernel = linear
logo = {speakers}
n_jobs = {cores}
"""


def process(*arguments: object, says_seconds: bool = False, **environment: str) -> Measured:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{arguments} failed:\n{errors.read()}")
        return float(output.read().split()[-1]) if says_seconds else seconds, usage.ru_maxrss / 2**20


@cache
def script(name: str, *arguments: object) -> Measured:
    return process(sys.executable, HERE / name, *arguments, says_seconds=True)


command = partial(process, sys.executable, "-m", "ser_repro")


def command_rows(data: str, folder: Path, peer_python: str | None) -> Iterator[tuple[str, Side, Side]]:
    corpus = load_corpus(data)
    lines = [f"{Path(clip.path).resolve()},{clip.label},s{clip.speaker}" for clip in corpus.clips]
    (folder / "corpus.csv").write_text("\n".join(["file,emotion,speaker", *lines]))
    speakers = len({clip.speaker for clip in corpus.clips})
    config = NKULULEKO.format(folder=folder, labels=list(corpus.labels), speakers=speakers, cores=os.cpu_count())
    (folder / "peer.ini").write_text(config)
    peer = partial(process, peer_python, "-m", "nkululeko.nkululeko", "--config", folder / "peer.ini")
    svm = ["evaluate", data, "--method", "svm", "--split", "speaker", "--out"]
    for state in ("cold", "cached"):
        ours = partial(command, *svm, folder / state, SER_REPRO_CACHE=str(folder / "cache"))
        yield f"evaluate svm, features {state}", peer if peer_python else None, ours

    def redraw() -> Measured:
        if not (folder / "cached").exists():
            command(*svm, folder / "cached")
        return command("report", folder / "cached")

    def answer(form: str) -> Measured:
        if not (folder / "onnx").exists():
            command(
                "train", "demo", "--method", "mha-crnn", "--weights", "none", "--epochs", 1, "--out", folder / "keras"
            )
            command("export", folder / "keras", "--out", folder / "onnx")
        return min(command("predict", folder / form, corpus.clips[0].path) for _ in range(3))

    yield "report", None, redraw
    yield "--help", None, partial(command, "--help")
    yield "one file, MHA-CRNN exported against saved", partial(answer, "keras"), partial(answer, "onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", action="append", required=True, help="a corpus with speakers; may be repeated")
    parser.add_argument("--peer-python", help="a Python that has nkululeko")
    parser.add_argument("--only", default="", help="a regular expression for the rows to measure")
    arguments = parser.parse_args()
    print("| Corpus | Work | Baseline, s | Ours, s | Ratio | Baseline, GB | Ours, GB |\n|---|---|--:|--:|--:|--:|--:|")
    for data in arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            selection = [partial(script, "feature_selection.py", side, data) for side in ("plain", "ours")]
            commands = command_rows(data, Path(folder), arguments.peer_python)
            for title, baseline, ours in [("feature selection, one fold", *selection), *commands]:
                if re.search(arguments.only, title):
                    theirs, (seconds, memory) = baseline() if baseline else None, ours()
                    other = (
                        [f"{theirs[0]:.2f}", f"{theirs[0] / seconds:.1f}x", f"{theirs[1]:.1f}"] if theirs else [""] * 3
                    )
                    cells = [Path(data).name, title, other[0], f"{seconds:.2f}", other[1], other[2], f"{memory:.1f}"]
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
