"""Class-weighted tree models on a table of features."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from vaxx.estimator import StanceEstimator
from vaxx.exceptions import VaxxError

if sys.platform == "darwin":
    # There, torch crashes if XGBoost's OpenMP library was loaded first (dmlc/xgboost#11500).
    import torch  # noqa: F401


def _xgboost(random_state: int) -> Any:
    try:
        from xgboost import XGBClassifier  # slow to import, and only this system needs it
    except ValueError as error:  # XGBoost's own error is one, and cannot be imported either
        raise VaxxError(
            "XGBoost could not load its library. On macOS, run: brew install libomp"
        ) from error
    # More threads would round differently, and gain nothing on tables this small.
    return XGBClassifier(random_state=random_state, n_jobs=1)


LEARNERS = {
    "xgboost": _xgboost,
    "random-forest": RandomForestClassifier,
    "decision-tree": DecisionTreeClassifier,
}


class Trees(StanceEstimator):
    """One of LEARNERS, with its library's defaults, on the `feature_columns` of the tweets."""

    def __init__(
        self, feature_columns: Sequence[str], learner: str = "xgboost", seed: int = 0
    ) -> None:
        self.feature_columns = feature_columns
        self.learner = learner
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        """Fit, giving each class the same total weight."""
        if self.learner not in LEARNERS:
            raise VaxxError(f"Unknown learner {self.learner!r}. Choose from {list(LEARNERS)}.")
        tweets, labels = self._training_set(X, y)
        codes = np.unique(labels, return_inverse=True)[1]
        self.trees_ = LEARNERS[self.learner](random_state=self.seed).fit(
            tweets[list(self.feature_columns)].to_numpy(float),
            codes,
            sample_weight=compute_sample_weight("balanced", codes),
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        return self.trees_.predict_proba(X[list(self.feature_columns)].to_numpy(float))
