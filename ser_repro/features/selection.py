"""Feature selection by LightGBM importance (Tu et al. 2023, section 3.3)."""

import hashlib
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_repro import parallel, progress
from ser_repro.features.cache import cached
from ser_repro.runtime import load_lightgbm
from ser_repro.storage import cache_dir, digest_of

if TYPE_CHECKING:
    from lightgbm import Booster

IMPORTANCES = ("split", "gain")


def boost(features: np.ndarray, targets: np.ndarray, *, rounds: int = 100) -> "Booster":
    """LightGBM at its defaults, repeatably. `targets` are class numbers from 0."""
    settings = {
        "objective": "multiclass",
        "num_class": max(int(targets.max()) + 1, 2),
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": parallel.cores(),
        "seed": 0,
        "verbosity": -1,
    }
    lightgbm = load_lightgbm()
    return lightgbm.train(settings, lightgbm.Dataset(features, targets), rounds)


class LightGBMSelector(SelectorMixin, BaseEstimator):
    """Keep the `k` features with the highest LightGBM importance, summed over the training parts of `cv`.

    `importance` is "split" (how often a feature is used) or "gain". `cv` is a number of shuffled folds or a list of
    `(train, test)` index pairs. With `cache`, the fits are stored, and serve every `k` and both importances.

    >>> make_pipeline(LightGBMSelector(k=1200), StandardScaler(), SVC()).fit(functionals, labels)  # doctest: +SKIP
    """

    def __init__(
        self,
        k: int = 1200,
        *,
        importance: Literal["split", "gain"] = "split",
        cv: Any = 5,
        rounds: int = 100,
        random_state: int = 0,
        cache: bool = False,
    ) -> None:
        self.k = k
        self.importance = importance
        self.cv = cv
        self.rounds = rounds
        self.random_state = random_state
        self.cache = cache

    def fit(self, X: Any, y: Any) -> Self:
        if self.importance not in IMPORTANCES:
            raise ValueError(f"importance must be one of {IMPORTANCES}; got {self.importance!r}")
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        targets = np.unique(y, return_inverse=True)[1]
        folds = self.cv
        if isinstance(folds, int):
            folds = KFold(min(folds, len(X)), shuffle=True, random_state=self.random_state).split(X)
        parts = [train for train, _ in folds]
        total = sum(self._importances(X[part], targets[part]) for part in progress.track(parts, "Ranking", len(parts)))
        self.feature_importances_ = np.asarray(total)[IMPORTANCES.index(self.importance)]
        self.ranking_ = np.argsort(-self.feature_importances_, kind="stable")  # ties at the cut are common
        return self

    def _importances(self, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        def compute() -> np.ndarray:
            booster = boost(features, targets, rounds=self.rounds)
            return np.array([booster.feature_importance(kind) for kind in IMPORTANCES], np.float64)

        if not self.cache:
            return compute()
        key = digest_of(hashlib.sha256(features.tobytes()).hexdigest(), targets.tolist(), self.rounds)
        return cached(cache_dir() / "importances" / f"{key}.npy", compute)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.ranking_)), self.ranking_[: self.k])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
