"""The commands that use a saved model. Each returns its exit status."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from ser_repro import audio
from ser_repro.cli.outputs import Outputs
from ser_repro.cli.terminal import note, progress_bars, stdout_is_closed
from ser_repro.errors import InputError
from ser_repro.methods import load
from ser_repro.recognizer.export import WHOLE_GRAPH
from ser_repro.recognizer.sources import expand
from ser_repro.report.timeline import TIMELINE_SECONDS, answers, timeline_plot, timeline_table


def _default_timelines(table: Path | None) -> Path:
    """Beside the table, unless that goes to a stream."""
    if table is None or table.is_relative_to("/dev") or (table.exists() and not table.is_file()):
        return Path("out/timelines")
    return Path(f"{table.with_suffix('')}-timelines")


def _timeline_files(recordings: Sequence[Path], folder: Path) -> dict[str, tuple[Path, Path]]:
    """Each recording's CSV and PNG file. Recordings of one name are numbered."""
    seen: Counter[str] = Counter()
    files = {}
    for recording in dict.fromkeys(recordings):
        seen[recording.name.lower()] += 1
        count = seen[recording.name.lower()]
        stem = f"{recording.name}.{count}" if count > 1 else recording.name
        files[str(recording)] = (folder / f"{stem}.csv", folder / f"{stem}.png")
    return files


def predict(
    model: str, sources: list[str], out: str | None = None, timelines: str | None = None, overwrite: bool = False
) -> int:
    recordings = [path for path in expand(sources, rate=None) if isinstance(path, Path)]
    outputs = Outputs(recordings, Path(model).expanduser(), overwrite=overwrite)
    table = Path(out).expanduser() if out else None
    if table:
        outputs.check(table)
    elif stdout_is_closed():
        raise InputError("Standard output is closed; pass --out.")
    folder = Path(timelines).expanduser() if timelines else _default_timelines(table)
    timed = [each for each in recordings if timelines or audio.lasts_longer(each, TIMELINE_SECONDS)]
    timeline_files = _timeline_files(timed, folder)
    for path in chain(*timeline_files.values()):
        outputs.check(path)
        if table and path.resolve().is_relative_to(table.resolve()):
            raise InputError(f"--out {out} is needed for the timelines; choose another name.")

    recognizer = load(model)
    with progress_bars():
        predictions = recognizer.predict(recordings)

    rows = answers(predictions, recognizer.labels).csv()
    if table:
        outputs.write(table, rows)
        note(f"Predictions: {out}")
    else:
        sys.stdout.buffer.write(rows)
        sys.stdout.flush()
    if recognizer.method.speaker_normalisation:
        note("This model normalises by speaker: all of these recordings were taken as one speaker's.")
    for prediction in predictions:
        if prediction.timeline and prediction.file in timeline_files:
            csv, png = timeline_files[prediction.file]
            outputs.write(csv, timeline_table(prediction, recognizer.labels).csv())
            outputs.write(png, timeline_plot(prediction, recognizer.labels))
            note(f"Timeline of {prediction.file}: {csv} and .png")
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
    if Path(out, WHOLE_GRAPH).expanduser().is_file():
        print(f"Its {WHOLE_GRAPH} takes a waveform, and runs with onnxruntime alone.")
    else:
        print(f"It has no single {WHOLE_GRAPH}, as it needs openSMILE, a speaker's other clips or code of your own.")
    return 0


COMMANDS: dict[str, Callable[..., int]] = {"predict": predict, "export": export}
