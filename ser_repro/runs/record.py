"""What a job leaves behind: a record of its result, or the cause of its failure."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

KIND, FORMAT = "ser_repro record", 1


class Record(TypedDict):
    """Predictions are positions in `labels`, one for each test clip."""

    key: str
    method: dict[str, Any]  # `Method.identity()`
    departures: list[str]  # those that the method's settings do not show
    seed: int
    labels: list[str]
    predicted: list[int]
    probabilities: list[list[float]]
    curves: dict[str, list[float]]
    # Predictions with batch norm on the test clips' own statistics: at the "last" epoch, and at that with the best
    # test "UA" or "WA". They are shortcuts, and enter no score or verdict.
    with_batch_statistics: NotRequired[dict[str, list[int]]]
    explained: dict[str, list[float]]
    details: dict[str, Any]
    versions: dict[str, str]
    device: str
    gpu_arithmetic: NotRequired[dict[str, bool]]
    seconds: float


@dataclass(frozen=True)
class Failure:
    """Why a job has no record, in one line."""

    key: str
    error: str
