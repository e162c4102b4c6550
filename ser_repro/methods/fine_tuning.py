"""`train --weights MODEL`: a saved model's method, set to go on from that model."""

from dataclasses import replace
from pathlib import Path

from ser_repro.errors import InputError
from ser_repro.methods import Method, Network, load
from ser_repro.recognizer.saving import DESCRIPTION
from ser_repro.storage import file_digest
from ser_repro.training.fine_tuning import SavedNetwork
from ser_repro.training.networks import KERAS_FILE

# The settings that say how to train. All others describe the network and its inputs, and stay the saved model's.
SCHEDULE = (
    *("epochs", "batch_size", "learning_rate", "momentum", "decay", "nesterov", "epoch_choice"),
    *("length_buckets", "augment", "alpha", "spec_augment", "detector"),
)


def is_saved_model(source: str) -> bool:
    return (Path(source).expanduser() / DESCRIPTION).is_file()


def fine_tuning(source: str, asked: Method | None) -> Network:
    """The saved model's method, with the schedule of `asked`."""
    folder = Path(source).expanduser().resolve()
    recognizer = load(folder)
    method = recognizer.method
    if not isinstance(method, Network) or not (folder / KERAS_FILE).is_file():
        raise InputError(f"{source} holds no Keras network to fine-tune; train anew on all of the clips.")
    if asked is not None and asked.name != method.name:
        raise InputError(f"{source} is a {method.name} model, and cannot start a {asked.name}.")
    schedule = {name: value for name, value in (asked or method).settings().items() if name in SCHEDULE}
    saved = SavedNetwork(
        folder / KERAS_FILE, file_digest(folder / KERAS_FILE), recognizer.labels, recognizer.classifier.arrays
    )
    return replace(method, saved=saved, weights="none", precision="float32", **schedule)


def check_only_schedule_changed(before: Method, after: Method) -> None:
    for name, value in before.settings().items():
        if name not in SCHEDULE and after.settings()[name] not in (value, "auto"):
            raise InputError(
                f"Fine-tuning keeps the saved model's {name}={value}; it cannot be {after.settings()[name]}."
            )
