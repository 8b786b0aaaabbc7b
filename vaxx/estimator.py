"""The bases of our estimators and sources of evidence, and what any model may see."""

import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression

from vaxx.data.ids import author_keys
from vaxx.exceptions import VaxxError
from vaxx.io.columns import plain
from vaxx.labels import MAX_CLASSES, label_set, score_tally, tally

NEVER_FEATURES = ("label", "tweet_id", "created_at", "sampled")


class StanceEstimator(ClassifierMixin, BaseEstimator):
    """What our estimators share: they take any labels, and predict the most probable class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted labels seen in `fit`.
    vaxx_version_ : str
        Version of vaxx that fitted the model. Unpickling with another version issues a warning.
    """

    classes_: np.ndarray
    vaxx_version_: str

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # A user's subclass may implement `fit` without calling `_training_set`.
        return {"vaxx_version_": get_vaxx_version()} | state if "classes_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classes_" not in state:
            return
        self.vaxx_version_ = state.get("vaxx_version_", "0.2.0 or earlier")
        if self.vaxx_version_ != get_vaxx_version():
            warnings.warn(
                f"This model was fitted with vaxx {self.vaxx_version_}, but vaxx "
                f"{get_vaxx_version()} is installed, so it may fail or predict incorrectly. "
                "Refit it, or load it with the version that fitted it.",
                stacklevel=2,
            )

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each tweet."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the task's metric, `vaxx.score`, divided by 100.

        It is the mean of F1(AGAINST) and F1(FAVOR) for stances, and macro-F1 otherwise. The classes
        are those of `classes_` and `y` together, so every fold uses the same metric.

        Parameters
        ----------
        X : DataFrame or list of str
            Posts to predict.
        y : array-like of shape (n_posts,)
            Gold labels.
        sample_weight : array-like of shape (n_posts,), default=None
            Weight of each post in the confusion counts.
        """
        predicted, gold = self.predict(X), np.asarray(y, dtype=object).ravel()
        weights = np.ones(len(gold)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != gold.shape:
            raise VaxxError(f"sample_weight has shape {weights.shape}; expected {gold.shape}.")
        classes = label_set([*self.classes_.tolist(), *gold])
        counts_by_post = tally(gold, predicted, classes, groups=np.arange(len(gold)))
        return float(score_tally(np.tensordot(weights, counts_by_post, axes=1), classes)) / 100

    def _training_set(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """Check a training set, note its classes, and put its rows in order of content."""
        tweets, labels = in_content_order(as_features(X, self), y)
        self.classes_ = np.unique(labels)
        self.vaxx_version_ = get_vaxx_version()
        if not 2 <= len(self.classes_) <= MAX_CLASSES:
            raise VaxxError(
                f"Training needs labels of 2 to {MAX_CLASSES} classes, not {len(self.classes_)}."
            )
        return tweets, labels


class Source(BaseEstimator):
    """A source of evidence for the stack: it is fitted on labelled posts, and then judges others.

    `posts` has `user_id`, `text` and any `feature_columns`. `labels` is a `pandas.Categorical`,
    whose `categories` are all the classes, even those that a fold happens to lack.
    """

    def fit(self, posts: pd.DataFrame, labels: pd.Categorical) -> Self:
        """Learn from labelled posts."""
        raise NotImplementedError

    def evidence(self, posts: pd.DataFrame) -> np.ndarray:
        """Log-evidence, with a row per post and a column per class. Zeros mean "I know nothing"."""
        raise NotImplementedError

    def fit_and_judge(
        self, posts: pd.DataFrame, labels: pd.Categorical, new: pd.DataFrame
    ) -> np.ndarray:
        """The evidence on `new` from a fitted copy: one fold of cross-fitting."""
        return clone(self).fit(posts, labels).evidence(new)


@cache
def get_vaxx_version() -> str:
    """Return the installed version of vaxx, or "unknown" for an uninstalled source tree."""
    try:
        return metadata.version("vaxx")
    except metadata.PackageNotFoundError:
        return "unknown"


def make_logistic_regression(C: float, **parameters: Any) -> LogisticRegression:
    """Construct a `LogisticRegression` for the installed version of scikit-learn.

    Parameters
    ----------
    C : float
        Inverse regularization strength. scikit-learn 1.10 deprecates it for `alpha = 1 / C`.
    **parameters
        Other parameters of `LogisticRegression`.
    """
    # `alpha` is validated in `fit`, so C=0 raises the library's own error.
    alpha = 1 / C if C else np.inf
    penalty = {"alpha": alpha} if hasattr(LogisticRegression(), "alpha") else {"C": C}
    return LogisticRegression(**penalty, **parameters)


def as_evidence(probabilities: np.ndarray) -> np.ndarray:
    """Log-probabilities centred on zero, so that equal probabilities are no evidence.

    >>> as_evidence(np.array([[0.5, 0.5], [0.2, 0.8]])).round(2).tolist()
    [[0.0, 0.0], [-0.69, 0.69]]
    """
    logs = np.log(np.clip(probabilities, 1e-4, 1))
    logs -= logs[..., :1].copy()  # makes equal probabilities give exactly zero
    return logs - logs.mean(axis=-1, keepdims=True)


def as_features(tweets: Any, model: Any = None) -> pd.DataFrame:
    """What a model may see: `user_id`, `text`, and the columns that it asks for by name.

    A list of texts will do for `tweets`.

    >>> list(as_features({"text": ["hi"], "label": ["NONE"], "second_coder": ["NONE"]}))
    ['user_id', 'text']
    """
    if isinstance(tweets, str):
        raise VaxxError("Give a list of tweets, even for one: [text].")
    if not isinstance(tweets, pd.DataFrame | Mapping):
        rows = list(tweets)
        if any(isinstance(row, list | tuple | np.ndarray) and len(row) > 1 for row in rows):
            raise VaxxError(
                "Give a list of texts, or a DataFrame: other rows have no column names."
            )
        rows = [row[0] if isinstance(row, list | tuple | np.ndarray) else row for row in rows]
        tweets = rows if rows and isinstance(rows[0], Mapping) else {"text": rows}
    tweets = pd.DataFrame(tweets).reset_index(drop=True)
    if "text" not in tweets:
        raise VaxxError("Tweets need a column named text. vaxx.read_tweets gives a file that name.")
    asked = {plain(name) for name in _columns_asked(model)}
    if refused := [name for name in NEVER_FEATURES if plain(name) in asked]:
        raise VaxxError(f"A model may not read the column {refused[0]}: it would give labels away.")
    features = pd.DataFrame(
        {"user_id": author_keys(tweets), "text": tweets["text"].astype("str").fillna("")}
    )
    others = [name for name in tweets if plain(str(name)) in asked and name not in features]
    return features.join(tweets[others]) if others else features


def in_content_order(tweets: pd.DataFrame, labels: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """Check the labels and sort by content, so that a fit does not depend on a file's order."""
    values = np.asarray(labels, dtype=object)
    if values.shape != (len(tweets),):
        raise VaxxError(f"There are {len(tweets)} tweets but {values.size} labels.")
    if pd.isna(values).any():
        raise VaxxError("Some training tweets have no label. Leave those rows out.")
    label_set(values)  # refuses two spellings of one class
    labels = np.array(values.tolist())
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise VaxxError("Labels are classes, not amounts. Give them as text or whole numbers.")
    keys = tweets.reset_index(drop=True).assign(label=labels)
    order = keys.sort_values(["text", "user_id", "label"]).index.to_numpy()
    return tweets.iloc[order].reset_index(drop=True), labels[order]


def nested_estimators(model: Any) -> Iterator[Any]:
    """A model, and every estimator nested in its settings."""
    if isinstance(model, list | tuple | dict):
        for item in model.values() if isinstance(model, dict) else model:
            yield from nested_estimators(item)
    elif hasattr(model, "get_params") and not isinstance(model, type):
        yield model
        yield from nested_estimators(model.get_params(deep=False))


def _columns_asked(model: Any) -> Iterator[str]:
    """A model asks in its `feature_columns`, or by naming a column to a `ColumnTransformer`."""
    for part in nested_estimators(model):
        yield from getattr(part, "feature_columns", ())
        for _, _, columns in part.transformers if isinstance(part, ColumnTransformer) else ():
            yield from (name for name in np.ravel(columns) if isinstance(name, str))
