"""DeepReading's five models (SardiStance 2020)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from vaxx.data.context import Context
from vaxx.estimator import StanceEstimator, as_features
from vaxx.exceptions import VaxxError
from vaxx.labels import most_likely, score
from vaxx.model_selection.folds import author_folds, cross_fit
from vaxx.network.closeness import context_closeness
from vaxx.systems.trees import Trees
from vaxx.systems.votes import majority_vote, weighted_vote
from vaxx.text.fitting import CachedFit, class_probabilities, out_of_fold
from vaxx.text.ngrams import NgramClassifier
from vaxx.traits.account import ACCOUNT, account_features
from vaxx.traits.emotion import emotion_features
from vaxx.traits.style import PSYCHOLOGICAL, style_features

GROUPS = ("psychological", "emotion", "account", "network", "text")
FEATURE_SETS = {1: GROUPS[:3], 2: GROUPS[:4], 3: GROUPS}


class BoostedVote(StanceEstimator):
    """One of DeepReading's five models, chosen by `model`.

    1. Class-weighted XGBoost on psychological, emotion and account features.
    2. Those, and closeness.
    3. Those, and the first text model's probabilities: with three classes, 18 features in all.
    4. A majority vote of models 1 to 3 and the `text_models`.
    5. The same voters' probabilities, averaged with their out-of-fold scores as weights.

    A feature group is left out if `without` names it, or if its source is absent: the `lexicon`
    (a table of `word, valence, arousal`), or the context's users or edges. `groups_` lists the
    groups used, and `features_` the training rows, cross-fitted by author.

    >>> import vaxx
    >>> corpus = vaxx.load_corpus("demo", "en")
    >>> model = BoostedVote(context=corpus.context, model=3, language="en")
    >>> list(model.fit(corpus.train, corpus.train["label"]).groups_)
    ['psychological', 'account', 'network', 'text']
    """

    feature_columns = PSYCHOLOGICAL

    def __init__(
        self,
        text_models: Any = None,
        context: Context | None = None,
        model: int = 5,
        language: str | None = None,
        lexicon: pd.DataFrame | None = None,
        relation: str | None = None,
        learner: str = "xgboost",
        without: Sequence[str] = (),
        folds: int = 5,
        random_state: int = 0,
    ) -> None:
        self.text_models = text_models
        self.context = context
        self.model = model
        self.language = language
        self.lexicon = lexicon
        self.relation = relation
        self.learner = learner
        self.without = without
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Compute the features and fit the voters that this model needs."""
        if self.model not in range(1, 6) or not set(self.without) <= set(GROUPS):
            raise VaxxError(f"model must be 1 to 5, and `without` must name some of {GROUPS}.")
        tweets, labels = self._training_set(X, y)
        folds = author_folds(tweets, self.folds)
        text_models = NgramClassifier() if self.text_models is None else self.text_models
        text_models = text_models if isinstance(text_models, list | tuple) else [text_models]
        self.labelled_ = tweets[["user_id"]].assign(label=labels)
        # Models 1 and 2 read no text, and model 3 has one text model.
        text_models = text_models[: {1: 0, 2: 0, 3: 1}.get(self.model)]
        self.text_ = [CachedFit(each, tweets, labels) for each in text_models]
        # Leaving out one author at a time shifts a mean by that author's label, and trees find it.
        groups = self._groups(
            tweets,
            network=lambda: cross_fit(
                lambda f: self._closeness(f.train, tweets.iloc[f.test]), folds
            ),
            text=lambda: out_of_fold(text_models[0], tweets, labels, folds, self.classes_),
        )
        self.groups_ = {name: list(table) for name, table in groups.items()}
        self.features_ = pd.concat([tweets[["user_id", "text"]], *groups.values()], axis="columns")
        trees = [self._trees(n) for n in (FEATURE_SETS if self.model > 3 else [self.model])]
        self.trees_ = [CachedFit(each, self.features_, labels).model for each in trees]
        if self.model == 5:
            voters = [(each, self.features_) for each in trees] + [(m, tweets) for m in text_models]
            held_out = [out_of_fold(m, rows, labels, folds, self.classes_) for m, rows in voters]
            guesses = [most_likely(each, self.classes_) for each in held_out]
            self.weights_ = np.array([score(labels, guess) for guess in guesses])
        return self

    def features(self, X: Any) -> pd.DataFrame:
        """The features of new tweets, after their `user_id` and `text`."""
        check_is_fitted(self)
        tweets = as_features(X, self)
        groups = self._groups(
            tweets,
            network=lambda: self._closeness(slice(None), tweets),
            text=lambda: self.text_[0].probabilities(tweets, self.classes_),
        )
        return pd.concat([tweets[["user_id", "text"]], *groups.values()], axis="columns")

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        table = self.features(X)
        if lacking := set(self.features_) - set(table):
            raise VaxxError(
                f"New tweets must supply the same columns as training: {sorted(lacking)}."
            )
        votes = [class_probabilities(trees, table, self.classes_) for trees in self.trees_]
        if self.model <= 3:
            return votes[0]
        voters = np.array(votes + [text.probabilities(X, self.classes_) for text in self.text_])
        return majority_vote(voters) if self.model == 4 else weighted_vote(voters, self.weights_)

    def _trees(self, number: int) -> Trees:
        columns = [name for group in FEATURE_SETS[number] for name in self.groups_.get(group, [])]
        if not columns:
            raise VaxxError(f"Model {number} has no features left. Name fewer in `without`.")
        return Trees(columns, self.learner, self.random_state)

    def _groups(self, tweets: pd.DataFrame, network: Any, text: Any) -> dict[str, pd.DataFrame]:
        """The feature groups that this model uses and the corpus can give."""
        context = self.context or Context()
        makers = {"psychological": lambda: style_features(tweets, self.language)}
        if (lexicon := self.lexicon) is not None:
            makers["emotion"] = lambda: emotion_features(tweets["text"], lexicon, self.language)
        if (users := context.users) is not None and set(ACCOUNT) & set(users):
            makers["account"] = lambda: account_features(
                users, context.resolve_accounts(tweets["user_id"])
            )
        if context.matrices:
            makers["network"] = lambda: self._by_class("closeness", network())
        makers["text"] = lambda: self._by_class("text", text())
        wanted = set(FEATURE_SETS.get(self.model, GROUPS)) - set(self.without)
        return {name: make() for name, make in makers.items() if name in wanted}

    def _closeness(self, rows: Any, tweets: pd.DataFrame) -> np.ndarray:
        assert self.context is not None
        relation = self.relation or self.context.follow_relation
        return context_closeness(
            self.context, relation, self.labelled_.iloc[rows], tweets["user_id"], self.classes_
        )

    def _by_class(self, prefix: str, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=[f"{prefix}_{c}".lower() for c in self.classes_])
