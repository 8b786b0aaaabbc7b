"""How one model, or an experiment, fits another: on a copy, and through the cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from vaxx.cache import cache_key, remember
from vaxx.estimator import as_features, in_content_order
from vaxx.exceptions import VaxxError
from vaxx.labels import Classes, label_codes, label_set
from vaxx.model_selection.folds import Fold, cross_fit
from vaxx.text.adapters import adapted


class CachedFit:
    """A fitted copy of a model, as `model`. The fit and its predictions go through the cache."""

    def __init__(self, model: Any, tweets: Any, labels: Any) -> None:
        model, training = _prepared(model, tweets, labels)
        self.key = cache_key(CachedFit, model, *training)
        self.model = remember(self.key, lambda: _fit(model, *training), shelf="models")

    def probabilities(self, tweets: Any, classes: Classes) -> np.ndarray:
        """One row per tweet and one column for each of `classes`."""
        tweets = as_features(tweets, self.model)
        key = self.key and cache_key(self.key, tweets, list(classes))
        return remember(key, lambda: class_probabilities(self.model, tweets, classes))

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "key": None}  # a saved model owes nothing to any cache


def fit_copy(model: Any, tweets: Any, labels: Any) -> Any:
    """A fitted copy of a model, made without the cache."""
    model, training = _prepared(model, tweets, labels)
    return _fit(model, *training)


def class_probabilities(fitted: Any, tweets: Any, classes: Classes) -> np.ndarray:
    """A fitted model's probabilities, with a column for each of `classes`: 0 if it never saw it."""
    tweets = as_features(tweets, fitted)
    probabilities = np.zeros((len(tweets), len(classes)))
    if len(tweets):
        probabilities[:, label_codes(fitted.classes_, classes)] = fitted.predict_proba(tweets)
    if not np.isfinite(probabilities).all():
        raise VaxxError(f"{type(fitted).__name__} gave probabilities that are not numbers.")
    return probabilities


def fit_and_predict(
    model: Any, tweets: pd.DataFrame, labels: Any, sets: Sequence[pd.DataFrame], classes: Classes
) -> list[np.ndarray]:
    """Probabilities for each of `sets`, from one fit, which is made only if the cache lacks them.

    A fold may have lost all its training tweets to copies. Every class is then equally likely.
    Where the tweets have several topics, each gets a fit of its own.
    """
    if "target" in tweets and tweets["target"].nunique() > 1:
        return _topic_by_topic(model, tweets, np.asarray(labels), sets, classes)
    if not len(tweets):
        return [np.full((len(new), len(classes)), 1 / len(classes)) for new in sets]
    model, training = _prepared(model, tweets, labels)
    sets = [as_features(new, model).sort_values(["text", "user_id"]) for new in sets]
    ordered = [new.reset_index(drop=True) for new in sets]
    key = cache_key(CachedFit, model, *training)

    def compute() -> list[np.ndarray]:
        # A system may have kept this very fit. Ours is not kept, or folds would flood the shelf.
        fitted = remember(key, lambda: _fit(model, *training), shelf="models", store=False)
        return [class_probabilities(fitted, new, classes) for new in ordered]

    found = remember(key and cache_key(key, ordered, list(classes)), compute)
    return [rows[np.argsort(new.index)] for rows, new in zip(found, sets, strict=True)]


def out_of_fold(
    model: Any, tweets: pd.DataFrame, labels: Any, folds: list[Fold], classes: Classes | None = None
) -> np.ndarray:
    """Each tweet's probabilities from a copy of `model` that never saw its fold.

    The columns are `classes`, by default the label set of `labels`.
    """
    labels, columns = np.asarray(labels), label_set(labels) if classes is None else classes

    def held_out(fold: Fold) -> np.ndarray:
        known = tweets.iloc[fold.train], labels[fold.train]
        return fit_and_predict(model, *known, [tweets.iloc[fold.test]], columns)[0]

    return cross_fit(held_out, folds)


def _topic_by_topic(
    model: Any,
    tweets: pd.DataFrame,
    labels: np.ndarray,
    sets: Sequence[pd.DataFrame],
    classes: Classes,
) -> list[np.ndarray]:
    if not all("target" in new and new["target"].notna().all() for new in sets):
        raise VaxxError("The training posts have several topics, so every post needs its `target`.")
    found = [np.empty((len(new), len(classes))) for new in sets]
    for topic in pd.concat([new["target"] for new in sets]).unique():
        known, *asked = ((table["target"] == topic).to_numpy() for table in (tweets, *sets))
        parts = [new[rows] for new, rows in zip(sets, asked, strict=True)]
        answers = fit_and_predict(model, tweets[known], labels[known], parts, classes)
        for whole, rows, part in zip(found, asked, answers, strict=True):
            whole[rows] = part
    return found


def _prepared(model: Any, tweets: Any, labels: Any) -> tuple[Any, tuple[pd.DataFrame, np.ndarray]]:
    """An unfitted copy of a model, and its training set as it may see it."""
    model = adapted(model)
    return model, in_content_order(as_features(tweets, model), labels)


def _fit(model: Any, tweets: pd.DataFrame, labels: np.ndarray) -> Any:
    """A small fold may hold one class alone, which is then all that it can predict."""
    model = DummyClassifier() if len(set(labels)) == 1 else model
    model.fit(tweets, labels)
    return model
