"""The widths that the streams of MSCRNN can have. Builders and methods both check them here, without Keras."""

from ser_repro.errors import InputError

BANDS = {"global": 1, "time": 8}  # by `branch_pooling`: how many bands of frequency share a branch's units
DIRECTIONS = {"sum": 1, "concat": 2}  # by `merge`: how many directions share the Bi-LSTM's units


def check_units(units: int, *, merge: str = "sum", branch_pooling: str = "global") -> None:
    """Raise InputError unless `units` can be shared evenly."""
    for option, shares in (
        (f"branch_pooling={branch_pooling}", BANDS[branch_pooling]),
        (f"merge={merge}", DIRECTIONS[merge]),
    ):
        if units % shares:
            raise InputError(f"`units` must be a multiple of {shares} with {option}. Received: {units!r}")
