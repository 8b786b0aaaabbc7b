"""One way to score every model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from vaxx.cache import work_clock
from vaxx.data.copies import copies_of
from vaxx.data.corpus import Corpus
from vaxx.data.sheets import is_actively_selected
from vaxx.estimator import StanceEstimator
from vaxx.evaluation.predictions import Predictions
from vaxx.exceptions import VaxxError
from vaxx.labels import Classes
from vaxx.model_selection.folds import author_folds, development_fold
from vaxx.text.adapters import adapted
from vaxx.text.fitting import fit_and_predict, out_of_fold


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `evaluate` found. A split that was not run is None.

    `seconds` is the mean processor time of one fit with its predictions, from an empty cache.
    """

    cv: Predictions | None
    dev: Predictions | None = None
    test: Predictions | None = None
    seeds: int = 1
    seconds: float = 0

    @property
    def splits(self) -> dict[str, Predictions]:
        """The splits that were run and have gold labels."""
        splits = {"cv": self.cv, "dev": self.dev, "test": self.test}
        return {name: p for name, p in splits.items() if p and p.has_gold}

    @property
    def scores(self) -> pd.DataFrame:
        """The score of each split, with its 95% interval."""
        rows = {name: predictions.estimate for name, predictions in self.splits.items()}
        return pd.DataFrame(rows.values(), pd.Index(rows, name="split"), ["score", "low", "high"])

    def __repr__(self) -> str:
        return f"Result({', '.join(f'{n}: {p.estimate}' for n, p in self.splits.items())})"


def evaluate(
    model: Any, corpus: Corpus, seeds: int = 1, folds: int = 5, held_out: str | None = "cv"
) -> Result:
    """Score a scikit-learn classifier on held-out training authors and on the test set.

    As in the folds, copies of test tweets are not trained on, except in a public benchmark.
    Where a corpus has several topics, each gets its own fit, and the score pools their answers.

    `held_out` sets the cost. "cv" cross-validates by author, then refits on everything for the
    test set. "dev" holds out just one of those folds, and None holds out nothing; the test set is
    always answered by a fit on everything. `seeds` repeats the experiment with the
    model's own `random_state` counted up, and leaves the text model inside a system alone.

    >>> import vaxx
    >>> result = evaluate(vaxx.NgramClassifier(), vaxx.load_corpus("demo", "en"))
    >>> result.scores.index.tolist()
    ['cv', 'dev', 'test']
    """
    if held_out not in ("cv", "dev", None) or seeds < 1:
        raise VaxxError("held_out must be 'cv', 'dev' or None, and seeds at least 1.")
    adapted(model)  # refuses what is no classifier
    start, train, classes = work_clock(), corpus.train, corpus.classes
    models = _reseeded(model, seeds)
    tests = [corpus.test] if len(corpus.test) else []

    def predict(known: pd.DataFrame, sets: list[pd.DataFrame]) -> list[Predictions]:
        if tests and not corpus.task:  # a benchmark stays as its published scores had it
            known = _without_copies(known, corpus.test)
        found = [fit_and_predict(each, known, known["label"], sets, classes) for each in models]
        by_set = zip(sets, *found, strict=True)
        return [Predictions(new, np.array(by_seed), classes) for new, *by_seed in by_set]

    cv = dev = None
    splits = author_folds(train, folds) if held_out else []
    test = predict(train, tests) if tests else []
    if held_out == "dev":
        splits = [fold := development_fold(train, splits)]
        (dev,) = predict(train.iloc[fold.train], [train.iloc[fold.test]])
    if held_out == "cv":
        found = [out_of_fold(each, train, train["label"], splits, classes) for each in models]
        cv = Predictions(train, np.array(found), classes)
        dev = cv.subset(development_fold(train, splits).test)
    fits = len(models) * max(1, len(splits) + len(tests))
    return Result(cv, dev, next(iter(test), None), len(models), (work_clock() - start) / fits)


def majority_baseline(corpus: Corpus, folds: int = 5) -> Result:
    """The result of always answering the commonest training label.

    It is one label throughout. Were each fold to choose its own, it would no longer be a constant.
    """
    train, classes = corpus.train, corpus.classes
    cv = majority_answers(train, train, classes)
    dev = cv.subset(development_fold(train, author_folds(train, folds)).test)
    test = majority_answers(train, corpus.test, classes) if len(corpus.test) else None
    return Result(cv, dev, test)


def majority_answers(train: pd.DataFrame, tweets: pd.DataFrame, classes: Classes) -> Predictions:
    """The commonest label in `train`, as the answer for each of `tweets`."""
    fair = train["label"][~is_actively_selected(train)]
    commonest = (fair if len(fair) else train["label"]).mode().iloc[0]
    return Predictions.from_labels(tweets, [commonest] * len(tweets), classes)


def _without_copies(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    leaked = copies_of(train["text"], test["text"])
    if leaked.all():
        raise VaxxError("Every training tweet is also a test tweet. Keep the two sets apart.")
    return train[~leaked]


def _reseeded(model: Any, seeds: int) -> list[Any]:
    settings = model.get_params(deep=not isinstance(model, StanceEstimator))
    first = {name: seed or 0 for name, seed in settings.items() if name.endswith("random_state")}
    if not first or seeds == 1:
        return [model]
    return [clone(model).set_params(**{n: s + i for n, s in first.items()}) for i in range(seeds)]
