"""The fast text model: a linear classifier on TF-IDF of character and word n-grams."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.validation import check_is_fitted

from vaxx.data.ids import author_weights
from vaxx.data.words import blocks
from vaxx.estimator import StanceEstimator, as_features, make_logistic_regression
from vaxx.exceptions import VaxxError
from vaxx.text.ngram_counts import CharacterCounter, WordCounter
from vaxx.text.preprocessing import DEFAULT_STEPS, preprocess
from vaxx.threads import one_thread

# How much is featurised at a time, which bounds memory.
BLOCK_ROWS, BLOCK_CHARACTERS = 5000, 1_000_000


class NgramFeatures:
    """TF-IDF of character 1-5-grams and of word 1-2-grams, as one matrix each.

    They equal those of scikit-learn's `TfidfVectorizer` with `sublinear_tf=True`.
    """

    def __init__(self, min_df: int, steps: Sequence[str]) -> None:
        self.min_df, self.steps = min_df, steps

    def fit_transform(self, texts: pd.Series) -> list[sparse.csr_array]:
        """Learn the n-grams that occur in `min_df` of the texts, and weigh them."""
        lowered = self._lowered(texts)
        counters: list[Any] = [CharacterCounter(self.min_df), WordCounter(self.min_df)]
        counts = [counter.count(lowered) for counter in counters]
        if not counts[0].shape[1]:
            raise VaxxError("The training tweets have no text to learn from.")
        # Where no word occurs twice there are no word n-grams, and the characters must do.
        self.kinds = [
            (counter, TfidfTransformer(sublinear_tf=True).fit(matrix))
            for counter, matrix in zip(counters, counts, strict=True)
            if matrix.shape[1]
        ]
        return [tfidf.transform(m) for (_, tfidf), m in zip(self.kinds, counts, strict=False)]

    def transform(self, texts: pd.Series) -> list[sparse.csr_array]:
        """Weigh the same n-grams in other texts."""
        lowered = self._lowered(texts)
        return [
            tfidf.transform(counter.count(lowered), copy=False) for counter, tfidf in self.kinds
        ]

    def _lowered(self, texts: pd.Series) -> pa.Array:
        return pc.utf8_lower(preprocess(texts, self.steps))


class NgramClassifier(StanceEstimator):
    """A linear classifier on character 1-5-grams and word 1-2-grams.

    Its weights blend class-balanced logistic regression with a share `bayes` of naive Bayes, which
    makes better use of rare n-grams when labels are few. In the regression, an author counts as
    the square root of their number of tweets.

    An n-gram must occur in `min_df` training tweets. `preprocessing` names steps of `preprocess`.

    >>> model = NgramClassifier().fit(["so safe", "safe!", "poison", "a poison"],
    ...                               ["FAVOR", "FAVOR", "AGAINST", "AGAINST"])
    >>> model.predict(["pure poison"]).tolist()
    ['AGAINST']
    """

    def __init__(
        self,
        C: float = 3.0,
        bayes: float = 0.3,
        min_df: int = 2,
        preprocessing: Sequence[str] = DEFAULT_STEPS,
    ) -> None:
        self.C = C
        self.bayes = bayes
        self.min_df = min_df
        self.preprocessing = preprocessing

    @one_thread()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the vocabulary and the weights."""
        tweets, labels = self._training_set(X, y)
        self.ngrams_ = NgramFeatures(self.min_df, self.preprocessing)
        weighed = self.ngrams_.fit_transform(tweets["text"])
        features = sparse.hstack(weighed, format="csr")
        features.data = features.data.astype(float)  # the matrix's own `astype` would sort it too
        weights = author_weights(tweets)
        logistic = make_logistic_regression(
            C=self.C, class_weight="balanced", solver="newton-cg", tol=1e-3
        ).fit(features, labels, weights / weights.mean())
        bayes = MultinomialNB(alpha=0.05).fit(features, labels)
        # With two classes, logistic regression keeps one row of weights: the second class's.
        rows = [[0], [1]] if len(self.classes_) == 2 else 1
        self.intercept_ = (1 - self.bayes) * (rows * logistic.intercept_[:, None]).ravel()
        self.coef_ = (1 - self.bayes) * (rows * logistic.coef_)
        self.coef_ += self.bayes * (bayes.feature_log_prob_ - bayes.feature_log_prob_.mean(axis=0))
        return self

    def features(self, X: Any) -> list[sparse.csr_array]:
        """Two TF-IDF matrices: of character n-grams, and of word n-grams."""
        check_is_fitted(self)
        return self.ngrams_.transform(as_features(X)["text"])

    def ngram_weights(self) -> list[np.ndarray]:
        """For each matrix of `features`, a row per n-gram and a column per class."""
        return np.split(self.coef_.T, [self.ngrams_.kinds[0][1].n_features_in_])

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        tweets = as_features(X)
        halves = [weights.astype("f", order="C") for weights in self.ngram_weights()]
        logits = np.tile(self.intercept_, (len(tweets), 1))
        for block in blocks(tweets["text"], BLOCK_ROWS, BLOCK_CHARACTERS):
            for matrix, weights in zip(self.features(tweets[block]), halves, strict=False):
                logits[block] += matrix @ weights
        return softmax(logits, axis=1) if len(logits) else logits
