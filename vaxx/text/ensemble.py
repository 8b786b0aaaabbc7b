"""An average of text models."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from vaxx.estimator import StanceEstimator
from vaxx.text.fitting import CachedFit, class_probabilities


class TextEnsemble(StanceEstimator):
    """The mean of several text models' probabilities.

    Unlike scikit-learn's `VotingClassifier`, it takes any text model, and caches each member's fit.
    """

    def __init__(self, models: Sequence[Any]) -> None:
        self.models = models

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a copy of each member."""
        tweets, labels = self._training_set(X, y)
        self.models_ = [CachedFit(model, tweets, labels).model for model in self.models]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        return np.mean([class_probabilities(m, X, self.classes_) for m in self.models_], axis=0)
