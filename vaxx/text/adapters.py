"""What a plain scikit-learn classifier needs to serve as a text model."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from vaxx.data.ids import author_codes
from vaxx.estimator import StanceEstimator, as_features, nested_estimators
from vaxx.exceptions import VaxxError
from vaxx.model_selection.folds import author_folds


def adapted(model: Any) -> Any:
    """An unfitted copy of `model` that takes a table of tweets and gives probabilities."""
    answers = hasattr(model, "predict") or hasattr(model, "predict_proba")
    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise VaxxError(f"A model must be a scikit-learn classifier, and {model!r} is not one.")
    if not answers and not hasattr(model, "estimators"):
        raise VaxxError(f"{type(model).__name__} needs predict_proba or predict.")
    model = clone(model)
    for part in nested_estimators(model):
        for seeded in (part, getattr(part, "cv", part)):
            if getattr(seeded, "random_state", 0) is None:
                seeded.random_state = 0  # or no run could be repeated
    plain = type(model).__module__.startswith("sklearn.") or not hasattr(model, "predict_proba")
    return Adapter(model) if plain else model


class Adapter(StanceEstimator):
    """A scikit-learn classifier, given the input that it expects and made to give probabilities.

    One that has only margins, such as `LinearSVC`, gets the softmax of those times one number,
    `scale_`. That is fitted on held-out authors, which `CalibratedClassifierCV` cannot do if a fold
    lacks a class. Either way, the classifier's own labels stand.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier, and calibrate it if it has no probabilities."""
        tweets, labels = self._training_set(X, y)
        # XGBoost takes only classes numbered from 0.
        numbered = any(
            type(part).__module__.startswith("xgboost.") for part in nested_estimators(self.model)
        )
        self.answers_ = np.arange(len(self.classes_)) if numbered else self.classes_
        answers = self.answers_[self.classes_.searchsorted(labels)]
        self.model_ = self._fit(tweets, answers)
        if not hasattr(self.model_, "predict_proba"):
            self.scale_ = self._scale(tweets, answers)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        inputs = self._inputs(as_features(X, self))
        if hasattr(self.model_, "predict_proba"):
            found = np.array(self.model_.predict_proba(inputs), float)
        else:
            found = softmax(self.scale_ * self._margins(self.model_, inputs), axis=1)
        # A tuned threshold can choose a less likely class, which then trades places with the first.
        if hasattr(self.model_, "predict"):
            rows, first = np.arange(len(found)), found.argmax(axis=1)
            chosen = self.answers_.searchsorted(self.model_.predict(inputs))
            found[rows, first], found[rows, chosen] = found[rows, chosen], found[rows, first]
        return found

    def _fit(self, tweets: pd.DataFrame, answers: np.ndarray) -> Any:
        by_group = "Group" in type(getattr(self.model, "cv", None)).__name__
        options = {"groups": author_codes(tweets)} if by_group else {}
        return clone(self.model).fit(self._inputs(tweets), answers, **options)

    def _scale(self, tweets: pd.DataFrame, answers: np.ndarray) -> float:
        """The factor on the margins that makes held-out labels most likely."""
        held_out = []
        for train, test in author_folds(tweets, 3):
            if len(set(answers[train])) == len(self.classes_):
                fitted = self._fit(tweets.iloc[train], answers[train])
                margins = self._margins(fitted, self._inputs(tweets.iloc[test]))
                held_out.append((margins, answers[test, None] == self.answers_))

        def loss(log_scale: float) -> float:
            logs = [log_softmax(np.exp(log_scale) * m, axis=1)[truth] for m, truth in held_out]
            return log_scale**2 / 2 - sum(map(np.sum, logs))  # with no evidence, the scale is 1

        return np.exp(minimize_scalar(loss, bounds=(-10, 10)).x)

    def _margins(self, fitted: Any, inputs: Any) -> np.ndarray:
        by_pairs = any(
            getattr(p, "decision_function_shape", "") == "ovo" for p in nested_estimators(fitted)
        )
        if by_pairs or not hasattr(fitted, "decision_function"):
            return 1.0 * (np.asarray(fitted.predict(inputs))[:, None] == self.answers_)
        margins = fitted.decision_function(inputs)
        # With two classes there is one margin, the second class's.
        return np.outer(margins, [-0.5, 0.5]) if margins.ndim == 1 else margins

    def _inputs(self, tweets: pd.DataFrame) -> Any:
        return tweets["text"] if _takes_texts(self.model) else tweets


def _takes_texts(model: Any) -> bool:
    """Whether a model starts with a vectoriser, which would read a table as its column names."""
    if isinstance(model, FunctionTransformer):
        return not _takes_a_table(model)
    first = []
    if isinstance(model, Pipeline):
        first = [step for _, step in model.steps if step not in (None, "passthrough")][:1]
    elif isinstance(model, FeatureUnion):
        first = [step for _, step in model.transformer_list]
    elif type(model).__module__.startswith("sklearn."):  # a search, a calibration or a vote
        first = [
            getattr(model, "estimator", None),
            *dict(getattr(model, "estimators", ())).values(),
        ]
        first += nested_estimators(getattr(model, "param_grid", None))
    return hasattr(model, "build_analyzer") or any(map(_takes_texts, first))


def _takes_a_table(function: FunctionTransformer) -> bool:
    """A function does not say what it takes, so we show it three tweets."""
    try:
        answer = clone(function).fit_transform(as_features(["one", "two", "three"]))
    except (AttributeError, TypeError, ValueError):
        return False
    return np.shape(answer)[0] == 3
