"""Who an author's neighbours are: read like the words of a document."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from vaxx.data.context import Context
from vaxx.estimator import make_logistic_regression
from vaxx.network.base import Authors, NetworkSource, links, once_per_graph

RANK = 32
MOST_SAMPLED = 20_000  # users whose ties define the embedding's axes


class Neighbours(NetworkSource):
    """Logistic regression on the TF-IDF of an author's neighbours."""

    def _learn(self, authors: Authors) -> None:
        self.profiles_ = list(map(profiles, self.context.matrices.values()))
        features = self._features(authors.rows)
        self.used_ = np.unique(features.indices)
        self.linear_ = _regression(self.context, features[:, self.used_], authors)

    def _support(self, rows: np.ndarray) -> np.ndarray:
        return _opinion(self.linear_, self._features(rows)[:, self.used_])

    def _features(self, rows: np.ndarray) -> sparse.csr_array:
        return sparse.hstack([profile[rows] for profile in self.profiles_], format="csr")


class Embedding(NetworkSource):
    """The same on a low-rank embedding, which also relates users with no neighbour in common."""

    def _learn(self, authors: Authors) -> None:
        self.relations_ = [(p, axes(p)) for p in map(profiles, self.context.matrices.values())]
        self.linear_ = _regression(self.context, self._features(authors.rows), authors)

    def _support(self, rows: np.ndarray) -> np.ndarray:
        return _opinion(self.linear_, self._features(rows))

    def _features(self, rows: np.ndarray) -> np.ndarray:
        parts = [profile[rows] @ axis for profile, axis in self.relations_]
        return np.hstack([p / (np.linalg.norm(p, axis=1, keepdims=True) + 1e-6) for p in parts])


@once_per_graph
def profiles(graph: sparse.csr_array) -> sparse.csr_array:
    """In one relation, every user's TF-IDF over their neighbours and themselves.

    A user with a single tie is nobody's common neighbour, so is left out of every profile.
    """
    tied = links(graph)
    degree = np.diff(tied.indptr)
    tied = tied + sparse.diags_array((degree > 0).astype("f"), format="csr")
    tied.data *= (degree > 1)[tied.indices]
    tied.eliminate_zeros()
    return sparse.csr_array(TfidfTransformer().fit(tied).transform(tied, copy=False))


@once_per_graph
def axes(profile: sparse.csr_array) -> np.ndarray:
    """The leading singular vectors of the best-connected users' profiles."""
    degree = np.diff(profile.indptr)
    core = np.argsort(-degree, kind="stable")[: max(1, min(MOST_SAMPLED, np.sum(degree > 0)))]
    sample = profile[core]
    used = np.flatnonzero(sample.count_nonzero(axis=0))  # most columns are empty
    found = np.zeros((profile.shape[1], min(RANK, len(core), len(used))), "f")
    if len(used):
        found[used] = randomized_svd(sample[:, used], RANK, n_iter=3, random_state=0)[2].T
    return found


def _regression(context: Context, features: Any, authors: Authors) -> Any:
    """A fitted model, or None where the labelled authors have no neighbour to go by."""
    # Each relation adds a block of length 1; dividing C keeps the penalty the same.
    linear = make_logistic_regression(
        C=1 / len(context.matrices), class_weight="balanced", solver="newton-cg"
    )
    usable = features.shape[1] and abs(features).max() > 0
    return linear.fit(features.astype(float), authors.labels, authors.weights) if usable else None


def _opinion(linear: Any, features: Any) -> np.ndarray:
    """Probabilities, or zeros for a user with no features: an intercept says nothing of them."""
    if linear is None:
        return np.zeros((features.shape[0], 1))
    return linear.predict_proba(features.astype(float)) * (abs(features).sum(axis=1) > 0)[:, None]
