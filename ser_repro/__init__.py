"""Two speech emotion recognition papers, reproduced in Keras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ser_repro.errors import InputError

if TYPE_CHECKING:
    from ser_repro.api import evaluate, run, train
    from ser_repro.corpora import load_corpus
    from ser_repro.keras_data import datasets
    from ser_repro.methods import load

__version__ = "0.1.0"
__all__ = ["InputError", "datasets", "evaluate", "load", "load_corpus", "run", "train"]

_HOMES = {
    "datasets": "keras_data",
    "evaluate": "api",
    "run": "api",
    "train": "api",
    "load": "methods",
    "load_corpus": "corpora",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` loads nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'ser_repro' has no attribute {name!r}")
    return getattr(import_module(f"ser_repro.{_HOMES[name]}"), name)
