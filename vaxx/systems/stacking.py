"""Stacking of text, author and network models with a logarithmic opinion pool."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from vaxx.data.context import Context
from vaxx.estimator import Source, StanceEstimator, as_features
from vaxx.exceptions import VaxxError
from vaxx.model_selection.folds import TOO_FEW_AUTHORS, Fold, author_folds, cross_fit, in_order
from vaxx.network.base import NetworkSource
from vaxx.network.closeness import Closeness
from vaxx.network.neighbours import Embedding, Neighbours
from vaxx.network.propagation import Propagation
from vaxx.systems.second_stage import AuthorAggregator, SecondStage, insert_author_logits
from vaxx.systems.sources import ModelSource
from vaxx.text.ngrams import NgramClassifier
from vaxx.threads import in_threads

NETWORK_SOURCES = {
    "neighbours": Neighbours,
    "embedding": Embedding,
    "propagation": Propagation,
    "closeness": Closeness,
}
DEFAULT_EVIDENCE = ("author", "neighbours", "embedding", "propagation")
MIN_LINKED_AUTHORS = 15  # with fewer labelled authors in the graph, its weights cannot be fitted
MAX_SOURCES = 10  # each one doubles the number of pools


class StanceClassifier(StanceEstimator):
    """A stacking classifier over a post's text, its author's other posts and the network.

    In the first stage, each source predicts centered log-probabilities (logits). The second stage
    averages the text logits over each author's other posts, and combines all the logits with
    weights that are fitted on out-of-fold predictions. A post's prediction depends on its author's
    other posts in `X`, and on no other row.

    Parameters
    ----------
    context : Context, optional
        The network. It is used if it contains at least 15 labelled authors.
    text_model : estimator, default=NgramClassifier()
    evidence : sequence of str, default=("author", "neighbours", "embedding", "propagation")
        The built-in sources besides the text. "closeness" is also available.
    folds : int, default=5
        Number of author-grouped folds for the out-of-fold predictions.
    sources : dict of str to Source or estimator, optional
        Additional sources, by name.
    n_jobs : int, default=1
        Number of threads, for folds and for chunks. Use 1 for a model that trains in torch.
    chunk_size : int, optional
        Maximum number of posts per call to the text model when predicting. The chunks run on
        joblib's active backend. By default there is one call, whose result is cached.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    sources_ : dict
        The fitted sources by name, in the order of the second axis of `weigh_up`.
    text_model_ : estimator
        The fitted text model.
    weights_ : Series
        Each source's combination weight, for a post on which every source has non-zero logits.
    pools_ : dict of tuple to ndarray
        The weights for each pattern of sources with non-zero logits.
    evidence_ : ndarray of shape (n_posts, n_sources, n_classes)
        The training posts' out-of-fold logits.

    Examples
    --------
    >>> import vaxx
    >>> corpus = vaxx.load_corpus("demo", "en")
    >>> model = StanceClassifier(corpus.context).fit(corpus.train, corpus.train["label"])
    >>> list(model.sources_)
    ['text', 'author', 'neighbours', 'embedding', 'propagation']
    """

    def __init__(
        self,
        context: Context | None = None,
        text_model: Any = None,
        evidence: Sequence[str] = DEFAULT_EVIDENCE,
        folds: int = 5,
        sources: Mapping[str, Any] | None = None,
        n_jobs: int = 1,
        chunk_size: int | None = None,
    ) -> None:
        self.context = context
        self.text_model = text_model
        self.evidence = evidence
        self.folds = folds
        self.sources = sources
        self.n_jobs = n_jobs
        self.chunk_size = chunk_size

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the sources on all the posts, and the second stage on their out-of-fold logits."""
        posts, label_values = self._training_set(X, y)
        labels, folds = pd.Categorical(label_values), author_folds(posts, self.folds)
        self.labelled_ = posts[["user_id"]].assign(label=labels)
        self.first_stage_ = self._build_first_stage(posts)
        # The full fits come first, since the folds reuse their text vectors and graph statistics.
        in_threads(
            lambda source: source.fit(posts, labels), self.first_stage_.values(), self.n_jobs
        )
        predict_fold = partial(self._predict_fold_logits, self.first_stage_, posts, labels)
        self.evidence_ = cross_fit(predict_fold, folds, self.n_jobs)
        self.second_stage_ = SecondStage(self._uses_author).fit(posts, self.evidence_, labels.codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities, with one column for each of `classes_`."""
        return self.combine_logits(self.weigh_up(X))

    def weigh_up(self, X: Any) -> np.ndarray:
        """Predict each source's logits, as an array of shape (n_posts, n_sources, n_classes)."""
        check_is_fitted(self)
        posts = as_features(X, self)
        shape = len(posts), len(self.classes_)
        logits = [
            _check_logits(name, source.evidence(posts), shape)
            for name, source in self.first_stage_.items()
        ]
        return self.second_stage_.transform(posts, np.stack(logits, axis=1))

    def combine_logits(self, logits: np.ndarray) -> np.ndarray:
        """Convert the result of `weigh_up` to probabilities."""
        check_is_fitted(self)
        return self.second_stage_.predict_proba(logits)

    def cross_val_predict_proba(
        self,
        X: Any,
        y: Any,
        folds: Sequence[Fold],
        test_authors: pd.Series | None = None,
        get_context: Callable[[Fold], Context] | None = None,
    ) -> np.ndarray:
        """Predict each post by nested cross-validation. The estimator need not be fitted.

        A fold's second stage is fitted on the other folds, each predicted by sources that saw
        neither of the two. One fit serves both folds of a pair, so five folds need 15 fits, not 30.

        Parameters
        ----------
        X, y : array-like
            The labelled posts and their labels.
        folds : sequence of Fold
            At least three, as from `author_folds`.
        test_authors : Series, optional
            The author under which each post is aggregated when it is held out.
        get_context : callable, optional
            Returns the network with which a fold's held-out posts are predicted.

        Returns
        -------
        ndarray of shape (n_posts, n_classes)
            Probabilities, with the classes in sorted order.
        """
        if len(folds) < 3:
            raise VaxxError(TOO_FEW_AUTHORS)
        posts, labels = as_features(X, self), pd.Categorical(np.asarray(y))
        test_posts = posts if test_authors is None else posts.assign(user_id=test_authors.array)
        sources, class_count = self._build_first_stage(posts), len(labels.categories)
        pair_folds = {
            (i, j): Fold(np.intersect1d(a.train, b.train), np.union1d(a.test, b.test))
            for (i, a), (j, b) in combinations(enumerate(folds), 2)
        }
        predict_pair = partial(self._predict_fold_logits, sources, posts, labels)
        pair_logits = in_threads(predict_pair, pair_folds.values(), self.n_jobs)

        def predict_fold(index: int) -> np.ndarray:
            fold = folds[index]
            if not len(fold.train):  # every other post is a duplicate of a held-out one
                return np.full((len(fold.test), class_count), 1 / class_count)
            inner_logits = np.zeros((len(posts), *pair_logits[0].shape[1:]))
            for (pair, pair_fold), logits in zip(pair_folds.items(), pair_logits, strict=True):
                if index in pair:
                    inner_logits[pair_fold.test] = logits
            second_stage = SecondStage(self._uses_author).fit(
                posts.iloc[fold.train], inner_logits[fold.train], labels.codes[fold.train]
            )
            fold_sources = _replace_context(sources, get_context(fold)) if get_context else sources
            logits = _fit_predict_first_stage(fold_sources, posts, labels, fold)
            logits = second_stage.transform(test_posts.iloc[fold.test], logits)
            return second_stage.predict_proba(logits)

        return in_order(in_threads(predict_fold, range(len(folds)), self.n_jobs), list(folds))

    def with_edges(self, edges: Mapping[str, pd.DataFrame] | pd.DataFrame) -> Self:
        """Return a copy of the fitted model whose graph also has these edges, by relation.

        The built-in network sources are refitted on the same labelled authors. All else is kept.
        """
        check_is_fitted(self)
        if self.context is None or not self.uses_network:
            raise VaxxError("This model was fitted without a network. Fit it again, with one.")
        updated = copy(self)
        updated.context = self.context.with_edges(edges)
        updated.first_stage_ = _replace_context(self.first_stage_, updated.context)
        for source in updated.first_stage_.values():
            if isinstance(source, NetworkSource):
                source.fit(self.labelled_.assign(text=""), self.labelled_["label"].array)
        return updated

    def get_text_model(self) -> Any:
        """Return the unfitted text model: `text_model`, or its default."""
        return NgramClassifier() if self.text_model is None else self.text_model

    @property
    def sources_(self) -> dict[str, Any]:
        """The fitted sources by name, including the author aggregation of the second stage."""
        text, *others = self.first_stage_.items()
        aggregator = self.second_stage_.aggregator_
        return dict([text, *([("author", aggregator)] if aggregator else []), *others])

    @property
    def text_model_(self) -> Any:
        """The fitted text model."""
        return self.first_stage_["text"].fit_.model

    @property
    def pools_(self) -> dict[tuple[bool, ...], np.ndarray]:
        """The combination weights for each pattern of sources with non-zero logits."""
        return self.second_stage_.pools_

    @property
    def weights_(self) -> pd.Series:
        """The combination weights when every source has non-zero logits."""
        return pd.Series(self.pools_[(True,) * len(self.sources_)], list(self.sources_))

    @property
    def uses_network(self) -> bool:
        """Whether the fitted model has a network source."""
        return any(isinstance(source, NetworkSource) for source in self.first_stage_.values())

    @property
    def _uses_author(self) -> bool:
        return "author" in self.evidence

    def _build_first_stage(self, posts: pd.DataFrame) -> dict[str, Any]:
        """Validate the parameters, and build the unfitted sources. The text comes first."""
        built_in_names = ["author", *NETWORK_SOURCES]
        if not set(self.evidence) <= set(built_in_names):
            raise VaxxError(f"evidence must be a list of some of {built_in_names}.")
        if not isinstance(self.context, Context | None):
            raise VaxxError("context must be a Context, as in vaxx.Context(edges), or None.")
        text_source = ModelSource(self.get_text_model(), self.chunk_size, self.n_jobs)
        sources: dict[str, Source] = {"text": text_source}
        authors = posts["user_id"].unique()
        if self.context and self.context.has_edge(authors).sum() >= MIN_LINKED_AUTHORS:
            for name, source_class in NETWORK_SOURCES.items():
                if name in self.evidence:
                    sources[name] = source_class(self.context)
        for name, source in (self.sources or {}).items():
            if name in ("text", *built_in_names):
                raise VaxxError(f"The stack already has a source called {name!r}. Rename yours.")
            sources[name] = clone(source) if isinstance(source, Source) else ModelSource(source)
        if (source_count := len(sources) + self._uses_author) > MAX_SOURCES:
            raise VaxxError(f"The stack takes at most {MAX_SOURCES} sources, not {source_count}.")
        return sources

    def _predict_fold_logits(
        self, sources: Mapping[str, Source], posts: pd.DataFrame, labels: pd.Categorical, fold: Fold
    ) -> np.ndarray:
        """Predict the logits of a fold's held-out posts, on which the second stage is fitted."""
        logits = _fit_predict_first_stage(sources, posts, labels, fold)
        if not self._uses_author:
            return logits
        # Each fold has its own text model, so its logits are centered on its own mean.
        test_posts = posts.iloc[fold.test]
        return insert_author_logits(
            AuthorAggregator().fit(test_posts, logits[:, 0]), test_posts, logits
        )


def _fit_predict_first_stage(
    sources: Mapping[str, Source], posts: pd.DataFrame, labels: pd.Categorical, fold: Fold
) -> np.ndarray:
    train, test = (posts.iloc[rows].reset_index(drop=True) for rows in fold)
    shape = len(test), len(labels.categories)
    logits = [
        _check_logits(name, source.fit_and_judge(train, labels[fold.train], test), shape)
        for name, source in sources.items()
    ]
    return np.stack(logits, axis=1)


def _replace_context(sources: Mapping[str, Source], context: Context) -> dict[str, Any]:
    """Replace each network source with an unfitted one on `context`."""
    return {
        name: type(source)(context) if isinstance(source, NetworkSource) else source
        for name, source in sources.items()
    }


def _check_logits(name: str, logits: Any, shape: tuple[int, int]) -> np.ndarray:
    logits = np.asarray(logits, float)
    if logits.shape != shape or not np.isfinite(logits).all():
        raise VaxxError(f"The source {name!r} must give a finite number per post and class.")
    return logits
