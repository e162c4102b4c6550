"""The default method's commands beside release 0.1.0's: `python benchmarks/whisper_commands.py FOLDER RELEASE`.

FOLDER is a corpus, and RELEASE a checkout of that release. Each command is a new process. The weights are converted
beforehand, and `evaluate` starts with no features in its cache. Peak memory is in Linux's units.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from ser_repro import audio

COLD_STARTS = 3
PREPARE = "import numpy, ser_repro.methods as m; m.Whisper().front_ends()['vector'](numpy.ones(1600, 'f4'))"


def measure(source: Path, work: Path, *arguments: str | Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak gigabytes of one Python process that imports the package from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "SER_REPRO_CACHE": str(work / "cache")}
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], cwd=work, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def commands(source: Path, data: Path) -> dict[str, tuple[float, ...]]:
    files = audio.find_audio(data)
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments: str | Path) -> tuple[float, float, float]:
            return measure(source, Path(folder), "-m", "ser_repro", *arguments)

        measure(source, Path(folder), "-c", PREPARE)
        first = command("evaluate", data)
        command("train", data, "--out", "model")
        cold = [command("predict", "model", files[0]) for _ in range(COLD_STARTS)]
        return {
            "a first `evaluate`": first,
            f"`predict` on {len(files)} files": command("predict", "model", data),
            "`predict` on one file": tuple(map(median, zip(*cold, strict=True))),
        }


def main(data: Path, release: Path) -> None:
    before, now = commands(release, data), commands(Path(__file__).resolve().parents[1], data)
    print("| | Release, s | Now, s | Gain | Release, CPU s | Now, CPU s | Release, GB | Now, GB |")
    print("|---|" + "--:|" * 7)
    for name, (seconds, cpu, memory) in now.items():
        old_seconds, old_cpu, old_memory = before[name]
        print(
            f"| {name} | {old_seconds:.1f} | {seconds:.1f} | {old_seconds / seconds:.1f}x "
            f"| {old_cpu:.1f} | {cpu:.1f} | {old_memory:.2f} | {memory:.2f} |"
        )


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
