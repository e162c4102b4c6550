"""The methods: features, a model and a training recipe under one name."""

from pathlib import Path
from typing import Any

from ser_repro.errors import InputError
from ser_repro.methods.base import Method
from ser_repro.methods.boosting import LightGBM
from ser_repro.methods.mixwav import MhaCrnn, MhaCrnnFusion
from ser_repro.methods.mscrnn import AlexNet, Mscrnn, MscrnnA, MscrnnSA, Msfcn
from ser_repro.methods.network import Network
from ser_repro.methods.own_model import OwnModel
from ser_repro.methods.rivals import Acrnn, DcnnDtpm, Pcrn
from ser_repro.methods.svm import Svm
from ser_repro.methods.whisper import Whisper
from ser_repro.recognizer import Recognizer

__all__ = [
    "METHODS",
    "Acrnn",
    "AlexNet",
    "DcnnDtpm",
    "LightGBM",
    "Method",
    "MhaCrnn",
    "MhaCrnnFusion",
    "Mscrnn",
    "MscrnnA",
    "MscrnnSA",
    "Msfcn",
    "Network",
    "OwnModel",
    "Pcrn",
    "Recognizer",
    "Svm",
    "Whisper",
    "load",
    "method_class",
]

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        Svm,
        LightGBM,
        AlexNet,
        Msfcn,
        Pcrn,
        Mscrnn,
        MscrnnSA,
        MscrnnA,
        Acrnn,
        DcnnDtpm,
        MhaCrnn,
        MhaCrnnFusion,
        Whisper,
    )
}


def method_class(name: str, users_class: str | None = None) -> type[Method]:
    """The package's method of this name, or the user's class that a saved model names."""
    if users_class is None and name == OwnModel.name:
        return OwnModel
    if users_class is None:
        if name not in METHODS:
            raise InputError(f"Unknown method {name!r}; choose one of {', '.join(METHODS)}.")
        return METHODS[name]
    candidates = Method.__subclasses__()
    for candidate in candidates:
        if (candidate.name, candidate.__qualname__) == (name, users_class):
            return candidate
        candidates.extend(candidate.__subclasses__())
    raise InputError(f"This model's method is the class {users_class}; import the module that defines it first.")


def _saved_method(identity: dict[str, Any]) -> Method:
    return method_class(identity["name"], identity["class"])(**identity["settings"])


def load(folder: str | Path) -> Recognizer:
    """The model that `train`, `export` or `Recognizer.save` wrote to `folder`."""
    return Recognizer.read(Path(folder).expanduser().resolve(), _saved_method)
