"""The stack, for a language in which no training text may be read."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import check_is_fitted

from vaxx.data.context import Context
from vaxx.data.ids import author_weights
from vaxx.estimator import StanceEstimator, as_evidence, as_features
from vaxx.systems.stacking import StanceClassifier

FOREIGN_WEIGHT = 0.5  # a model calibrated on one language is too sure of itself in another


class ZeroShotStack(StanceEstimator):
    """Two stacks multiplied: one reads text, the other the network.

    The first learns from `source`, labelled tweets in another language. The second learns from the
    authors and labels given to `fit`, whose text is thrown away. Where it knows nothing of an
    author, the classes' shares among those labels speak instead. Without a `context` there is no
    second stack, and nothing given to `fit` is used but the names of its classes.
    """

    def __init__(
        self,
        source: pd.DataFrame,
        context: Context | None = None,
        text_model: Any = None,
        folds: int = 5,
    ) -> None:
        self.source = source
        self.context = context
        self.text_model = text_model
        self.folds = folds

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the network's part from who wrote each tweet and its label."""
        tweets, labels = self._training_set(X, y)
        text = StanceClassifier(None, self.text_model, folds=self.folds)
        self.text_ = text.fit(self.source, self.source["label"])
        self.network_ = None
        if self.context is not None:
            silent = DummyClassifier(strategy="uniform")
            network = StanceClassifier(self.context, silent, folds=self.folds)
            self.network_ = network.fit(_authors_only(tweets), labels)
            counts = np.bincount(self.classes_.searchsorted(labels), author_weights(tweets))
            self.shares_ = counts / counts.sum()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        tweets = as_features(X)
        read = self.text_.predict_proba(tweets)
        columns = pd.DataFrame(read, columns=self.text_.classes_).reindex(columns=self.classes_)
        evidence = FOREIGN_WEIGHT * as_evidence(columns.fillna(0).to_numpy())
        if self.network_ is not None:
            network = as_evidence(self.network_.predict_proba(_authors_only(tweets)))
            evidence += np.where(
                network.any(axis=1, keepdims=True), network, as_evidence(self.shares_)
            )
        return softmax(evidence, axis=1)


def _authors_only(tweets: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"user_id": tweets["user_id"], "text": tweets["user_id"]})
