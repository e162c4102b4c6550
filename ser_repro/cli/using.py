"""The commands that use a saved model. Each returns its exit status."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ser_repro.cli.terminal import note, progress_bars
from ser_repro.errors import InputError
from ser_repro.methods import load
from ser_repro.recognizer import Prediction
from ser_repro.report.timeline import answers, timeline_plot, timeline_table
from ser_repro.storage import write_bytes


def _check_ours(path: Path, header: bytes, *, overwrite: bool) -> None:
    """A table that `predict` wrote may be written again; any other file only when asked."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a CSV file.")
    if path.is_file() and not overwrite:
        with path.open("rb") as file:
            if file.read(len(header)) not in (header, b""):
                raise InputError(f"{path} is not a table of predictions; choose another name, or pass --overwrite.")


def _write_timelines(long: Sequence[Prediction], labels: Sequence[str], folder: Path, *, overwrite: bool) -> None:
    seen: Counter[str] = Counter()
    for prediction in long:
        name = Path(prediction.file).name
        seen[name.lower()] += 1
        stem = f"{name}.{seen[name.lower()]}" if seen[name.lower()] > 1 else name
        _check_ours(folder / f"{stem}.csv", b"start,end,predicted,", overwrite=overwrite)
        write_bytes(folder / f"{stem}.csv", timeline_table(prediction, labels).csv())
        write_bytes(folder / f"{stem}.png", timeline_plot(prediction, labels))
        note(f"Timeline of {prediction.file}: {folder / stem}.csv and .png")


def predict(
    model: str, sources: list[str], out: str | None = None, timelines: str | None = None, overwrite: bool = False
) -> int:
    if out:
        _check_ours(Path(out), b"file,predicted,", overwrite=overwrite)
    recognizer = load(model)
    with progress_bars():
        predictions = recognizer.predict(sources)
    table = answers(predictions, recognizer.labels).csv()
    if out:
        write_bytes(Path(out), table)
        note(f"Predictions: {out}")
    else:
        sys.stdout.buffer.write(table)
        sys.stdout.flush()
    if recognizer.method.speaker_normalisation:
        note("This model normalises by speaker: all of these recordings were taken as one speaker's.")
    long = [prediction for prediction in predictions if len(prediction.timeline) > 1]
    folder = Path(timelines or (f"{Path(out).with_suffix('')}-timelines" if out else "out/timelines"))
    _write_timelines(long, recognizer.labels, folder, overwrite=overwrite)
    errors = [prediction.error for prediction in predictions if prediction.error]
    for error in errors:
        note(f"Error: {error}")
    return 1 if errors else 0


def export(model: str, out: str, overwrite: bool = False) -> int:
    if Path(model).resolve() == Path(out).resolve():
        raise InputError("--out is the model itself; name another folder.")
    os.environ["KERAS_BACKEND"] = "tensorflow"  # the converter reads TensorFlow graphs, whatever trained the model
    difference = load(model).export(out, overwrite=overwrite)
    print(f"Exported to {out}. Reloaded, it differs from the model by at most {difference:.1g} in probability.")
    return 0


COMMANDS: dict[str, Callable[..., int]] = {"predict": predict, "export": export}
