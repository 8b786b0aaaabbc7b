"""What the network's sources of evidence share."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import NamedTuple, Self, TypeAlias, TypeVar
from weakref import finalize

import numpy as np
import pandas as pd
from scipy import sparse

from vaxx.data.context import Context
from vaxx.data.ids import author_weights
from vaxx.estimator import Source, as_evidence
from vaxx.threads import one_thread

T = TypeVar("T")
Graph: TypeAlias = sparse.csr_array


class Authors(NamedTuple):
    """One entry for each author and each of their labels. `rows` are those of the graph."""

    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


class NetworkSource(Source):
    """A source that judges a post by its author's place in the `context`.

    It says nothing of an author who has no edge, nor of a class that no linked author holds.
    """

    def __init__(self, context: Context) -> None:
        self.context = context

    @one_thread()
    def fit(self, posts: pd.DataFrame, labels: pd.Categorical) -> Self:
        """Learn from the labelled authors who are in the network."""
        labels = pd.Categorical(labels)
        rows, width = self.context.rows(posts["user_id"]), len(labels.categories)
        linked = self.context.row_degrees()[rows] > 0
        pairs, which = np.unique((rows * width + labels.codes)[linked], return_inverse=True)
        weights = np.bincount(which, author_weights(posts)[linked])
        authors = Authors(pairs // width, pairs % width, weights)
        self.classes_, self.seen_ = labels.categories, np.unique(authors.labels)
        if len(self.seen_) > 1:
            self._learn(authors)
        return self

    @one_thread()
    def evidence(self, posts: pd.DataFrame) -> np.ndarray:
        """One row per post, the same for all of an author's."""
        which, users = pd.factorize(posts["user_id"], use_na_sentinel=False)
        evidence = np.zeros((len(users), len(self.classes_)))
        rows = self.context.rows(users)
        linked = self.context.row_degrees()[rows] > 0
        if len(self.seen_) > 1 and linked.any():
            support = self._support(rows[linked])
            shares = support / np.maximum(support.sum(axis=1, keepdims=True), 1e-300)
            evidence[np.ix_(linked, self.seen_)] = as_evidence(shares)
        return evidence[which]

    def _learn(self, authors: Authors) -> None:
        """Learn from the labelled authors."""
        raise NotImplementedError

    def _support(self, rows: np.ndarray) -> np.ndarray:
        """For the users in these rows of the graph, how strongly each of `seen_` is supported."""
        raise NotImplementedError


def once_per_graph(compute: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Keep what `compute` derives from a matrix for as long as that lives: folds share it."""
    kept: dict[int, T] = {}
    locks: dict[int, Lock] = {}

    @wraps(compute)
    def shared(graph: Graph) -> T:
        with locks.setdefault(key := id(graph), Lock()):
            if key not in kept:
                kept[key] = compute(graph)
                finalize(graph, lambda: (kept.pop(key), locks.pop(key)))
        return kept[key]

    return shared


def links(graph: Graph) -> Graph:
    """1 where two users are tied, in either direction and whatever the weight."""
    both_ways = graph + graph.T
    both_ways.data[:] = 1
    return both_ways
