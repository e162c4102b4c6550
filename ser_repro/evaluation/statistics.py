"""Intervals, and verdicts on a paper's claims. The unit is a fold or a speaker, never a clip or a seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

ALPHA = 0.05
CONVERGED_WA = 95.0
ROUNDING = 1e-9
Verdict = Literal["holds", "cannot be told apart", "reversed", "not testable"]


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval and the two-sided p-value against zero.

    One fold gives the mean alone, and folds with equal values give no interval.
    """

    mean: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def estimate(by_fold: Sequence[float] | np.ndarray, overlap: float = 0.0) -> Estimate:
    """The t interval. `overlap` is test clips over training clips for the Nadeau-Bengio correction, or 0 without."""
    from scipy.special import stdtr, stdtrit

    count, mean = len(by_fold), float(np.mean(by_fold))
    if count < 2:
        return Estimate(mean)
    error = float(np.sqrt(np.var(by_fold, ddof=1) * (1 / count + overlap)))
    if error < ROUNDING:  # Equal values do not show their spread, only that each fold had the same sign.
        return Estimate(mean, p=2.0 ** (1 - count) if abs(mean) > ROUNDING else 1.0)
    half = float(stdtrit(count - 1, 1 - ALPHA / 2)) * error
    p = 2 * float(stdtr(count - 1, -abs(mean) / error))
    return Estimate(mean, mean - half, mean + half, p)


def pseudo_values(metric: Callable[[np.ndarray], float], by_unit: Sequence[np.ndarray]) -> np.ndarray:
    """The jackknife's value for each fold or speaker, from their confusion matrices, centred on the pooled score.

    Where all units have the same number of clips of each class, these are the units' own UA or WA. A class that only
    one unit has stays in when that unit is left out, so that every score is over the same classes.
    """
    total = np.sum(by_unit, axis=0)
    rests = (total - counts for counts in by_unit)
    without = np.array([metric(np.where(rest.any(1, keepdims=True), rest, total)) for rest in rests])
    return np.asarray(metric(total) + (len(by_unit) - 1) * (without.mean() - without))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(adjusted, 1)]


def verdict(differences: Sequence[Estimate]) -> Verdict:
    """On the claim that every one of these differences is positive."""
    p_values = [difference.p for difference in differences if difference.p is not None]
    if not differences or len(p_values) < len(differences):
        return "not testable"
    signs = [np.sign(d.mean) if p < ALPHA else 0 for d, p in zip(differences, holm(p_values), strict=True)]
    return "reversed" if min(signs) < 0 else "holds" if min(signs) > 0 else "cannot be told apart"


def convergence_epoch(training_wa: Sequence[float] | np.ndarray) -> int | None:
    """The first epoch, from 1, at which the training WA of it and the four before averages `CONVERGED_WA`."""
    for epoch in range(5, len(training_wa) + 1):
        if np.mean(training_wa[epoch - 5 : epoch]) >= CONVERGED_WA:
            return epoch
    return None
