"""The one kind of error that is the user's to mend."""

import importlib.util


class InputError(ValueError):
    """The call or its input is unusable. The message is one line that names the cause; commands exit with 2."""


class MethodError(InputError):
    """A user's own method cannot work on any fold, so the run ends at once."""


def require(module: str, extra: str) -> None:
    """Say which extra to install if `module` is absent."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f'This needs {module}: install ser_repro with its extra, as in pip install ".[{extra}]".')
