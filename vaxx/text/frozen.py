"""A Hugging Face encoder left as it was pretrained, under a linear model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from vaxx.cache import worth_keeping
from vaxx.estimator import StanceEstimator, as_features, make_logistic_regression
from vaxx.exceptions import VaxxError
from vaxx.labels import label_set, score
from vaxx.model_selection.folds import author_folds
from vaxx.text import encoders
from vaxx.text.preprocessing import DEFAULT_STEPS, split_words
from vaxx.text.vectors import POOLED, Reader, iterate_chunks
from vaxx.threads import one_thread


class FrozenEncoder(StanceEstimator):
    """Logistic regression on the mean hidden state of one layer of the encoder `name`.

    With `layer=None`, author-grouped cross-validation inside `fit` chooses the layer: `layer_` is
    its choice and `layer_scores_` its evidence. `layer="pooled"` takes the encoder's own vector for
    the whole text, which is the one that LaBSE aligns across languages. `layer="words"` takes the
    mean of static word vectors, so that no word sees its neighbours.
    """

    def __init__(
        self,
        name: str,
        layer: int | str | None = None,
        C: float = 0.003,
        max_length: int = 256,
        precision: str = "auto",
        preprocessing: Sequence[str] = DEFAULT_STEPS,
    ) -> None:
        self.name = name
        self.layer = layer
        self.C = C
        self.max_length = max_length
        self.precision = precision
        self.preprocessing = preprocessing

    @property
    def fingerprint(self) -> Any:
        """The weights that `name` stands for, for cache keys."""
        return encoders.version(self.name)

    def fit(self, X: Any, y: Any) -> Self:
        """Encode the tweets, choose the layer and fit the linear model."""
        tweets, labels = self._training_set(X, y)
        self.reader_ = reader = Reader(
            self.name, self.max_length, self.precision, self.preprocessing
        )
        if self.layer not in (None, POOLED, "words", *range(1, reader.depth + 1)):
            raise VaxxError(f"{self.name} has layers 1 to {reader.depth}, and no {self.layer!r}.")
        self.layers_: list[Any] = [self.layer] if self.layer else reader.layers
        vectors = self._vectors(tweets["text"], self.layers_, store=True)
        if self.layer == POOLED and np.isnan(vectors).any():
            raise VaxxError(f"{self.name} has no pooled vector of its own. Choose a layer.")
        with one_thread():
            self.layer_scores_ = {} if self.layer else self._layer_scores(vectors, tweets, labels)
            self.layer_ = max(self.layers_, key=lambda layer: self.layer_scores_.get(layer, 0))
            self.linear_ = self._linear().fit(vectors[:, self.layers_.index(self.layer_)], labels)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        texts = as_features(X)["text"]
        probabilities = np.empty((len(texts), len(self.classes_)))
        for rows in iterate_chunks(texts):
            vectors = self._vectors(texts.iloc[rows], [self.layer_], worth_keeping(len(texts)))
            with one_thread():
                probabilities[rows] = self.linear_.predict_proba(vectors[:, 0].astype(float))
        return probabilities

    def _layer_scores(
        self, vectors: np.ndarray, tweets: pd.DataFrame, labels: np.ndarray
    ) -> dict[int, float]:
        folds = [fold for fold in author_folds(tweets, 3) if len(set(labels[fold.train])) > 1]
        scores = {}
        for i, layer in enumerate(self.layers_ if folds else []):
            gold, guesses = [], []
            for train, test in folds:
                linear = self._linear().fit(vectors[train, i], labels[train])
                gold += list(labels[test])
                guesses += list(linear.predict(vectors[test, i]))
            scores[layer] = score(gold, guesses, label_set(labels))
        return scores

    def _linear(self) -> Pipeline:
        linear = make_logistic_regression(
            C=self.C, class_weight="balanced", solver="newton-cg", tol=2e-3
        )
        return make_pipeline(StandardScaler(), linear)

    def _vectors(self, texts: pd.Series, layers: list[Any], store: bool) -> np.ndarray:
        """An array of tweets by `layers` by dimensions."""
        if layers != ["words"]:
            return self.reader_.vectors(texts, layers, store)
        by_word = self.reader_.word_vectors(split_words(texts, self.preprocessing), store)
        return np.stack([vectors.mean(axis=0, keepdims=True) for vectors in by_word])
