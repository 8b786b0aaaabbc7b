"""SQYQP's contextual system (VaxxStance 2021)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted

from vaxx.data.context import Context
from vaxx.estimator import StanceEstimator, as_features
from vaxx.model_selection.folds import author_folds
from vaxx.network.closeness import context_closeness
from vaxx.text.fitting import CachedFit, out_of_fold
from vaxx.threads import one_thread


class ContextualMLP(StanceEstimator):
    """A text confidence and a closeness value for each class, into a multilayer perceptron.

    The perceptron trains on confidences from `folds` author-grouped folds, and on closeness that
    leaves each author's own labels out; `features_` holds those rows. `relation` picks the graph.
    By default it is the follow graph, as in the paper, or all relations if there is none.

    With `relative`, an author's closeness values are divided by their largest. Raw values
    mostly measure how well connected an author is, which the perceptron memorises.

    >>> import vaxx
    >>> corpus = vaxx.load_corpus("demo", "en")
    >>> model = ContextualMLP(vaxx.NgramClassifier(), corpus.context)
    >>> model.fit(corpus.train, corpus.train["label"]).predict_proba(corpus.test).shape[1]
    3
    """

    def __init__(
        self,
        text_model: Any,
        context: Context,
        relation: str | None = None,
        directed: bool = False,
        relative: bool = True,
        folds: int = 5,
        random_state: int = 0,
    ) -> None:
        self.text_model = text_model
        self.context = context
        self.relation = relation
        self.directed = directed
        self.relative = relative
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Cross-fit the text model, then train the perceptron."""
        tweets, labels = self._training_set(X, y)
        self.text_ = CachedFit(self.text_model, tweets, labels)
        self.labelled_ = tweets[["user_id"]].assign(label=labels)
        values = [self.training_confidences(tweets, labels), self.network_features(tweets)]
        self.features_ = pd.DataFrame(np.hstack(values), pd.Index(tweets["user_id"]))
        self.mlp_ = MLPClassifier((100, 200, 100), max_iter=20000, random_state=self.random_state)
        with one_thread():
            self.mlp_.fit(self.features_.to_numpy(np.float32), labels)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        tweets = as_features(X, self)
        values = [self.text_.probabilities(tweets, self.classes_), self.network_features(tweets)]
        with one_thread():
            return self.mlp_.predict_proba(np.hstack(values))

    def training_confidences(self, tweets: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
        """Confidences for the training tweets, each from a model that never saw its author."""
        folds = author_folds(tweets, self.folds)
        return out_of_fold(self.text_model, tweets, labels, folds, self.classes_)

    def closeness(self, tweets: pd.DataFrame) -> np.ndarray:
        """Each author's closeness to the other training authors of each stance."""
        relation = self.relation or self.context.follow_relation
        return context_closeness(
            self.context, relation, self.labelled_, tweets["user_id"], self.classes_, self.directed
        )

    def network_features(self, tweets: pd.DataFrame) -> np.ndarray:
        """The perceptron's inputs from the network."""
        values = self.closeness(tweets)
        return values / values.max(axis=1, keepdims=True).clip(1e-12) if self.relative else values


class TextPlusEdge(ContextualMLP):
    """A control that knows only whether an author has any edge, and not to whom.

    What it gains over text alone comes from how the data was collected, not from homophily.
    """

    def network_features(self, tweets: pd.DataFrame) -> np.ndarray:
        """One bit."""
        relation = self.relation or self.context.follow_relation
        return self.context.has_edge(tweets["user_id"], relation)[:, None].astype(float)
