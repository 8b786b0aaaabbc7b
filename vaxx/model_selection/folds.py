"""Folds that keep authors and copies apart, and results for the posts that each holds out."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from vaxx.data.copies import copy_codes
from vaxx.data.ids import author_codes
from vaxx.exceptions import VaxxError
from vaxx.threads import in_threads

TOO_FEW_AUTHORS = (
    "Too few authors to hold any out: label tweets by at least 4 different authors, "
    "or leave out the author column."
)


class Fold(NamedTuple):
    """Row positions on each side of one split."""

    train: np.ndarray
    test: np.ndarray


def author_folds(tweets: pd.DataFrame, n_folds: int = 5, seed: int = 0) -> list[Fold]:
    """Split tweets so that no author, and no copy of a tweet, is on both sides of a fold.

    A few people write most tweets, so a random split would reward recognising them. Authors who
    post the same text share a fold. Where too many do, the text leaves the training side of each
    fold that holds it out. The split never looks at labels or row order. With fewer authors than
    folds, each author is one fold.

    >>> tweets = pd.DataFrame({"user_id": list("aabc"), "text": list("wxyz")})
    >>> sorted(fold.test.tolist() for fold in author_folds(tweets, n_folds=2))
    [[0, 1], [2, 3]]
    """
    if n_folds < 2:
        raise VaxxError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    tweets = pd.DataFrame(tweets if isinstance(tweets, pd.DataFrame | Mapping) else list(tweets))
    if list(tweets.columns) == [0]:  # plain texts
        tweets = tweets.set_axis(["text"], axis="columns")
    if "text" not in tweets:
        raise VaxxError("Tweets need a column named text. vaxx.read_tweets gives a file that name.")
    copies = copy_codes(tweets["text"])
    groups = _groups(author_codes(tweets), copies, len(tweets) / n_folds)
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise VaxxError(TOO_FEW_AUTHORS)
    # Large groups go first, each to the emptiest fold; the jitter lets seeds differ.
    jitter = np.random.default_rng(seed).uniform(0.5, 1.5, len(sizes))
    loads, fold_of = [0] * min(n_folds, len(sizes)), np.empty(len(sizes), int)
    for group in np.argsort(-sizes * jitter):
        fold_of[group] = emptiest = loads.index(min(loads))
        loads[emptiest] += sizes[group]
    tests = [np.flatnonzero(fold_of[groups] == k) for k in range(len(loads))]
    return [Fold(np.flatnonzero(~np.isin(copies, copies[test])), test) for test in tests]


def development_fold(tweets: pd.DataFrame, folds: list[Fold]) -> Fold:
    """The fold to use when there is time for just one: the one that holds out most authors."""
    authors = author_codes(tweets)
    return max(folds, key=lambda fold: len(set(authors[fold.test])))


def cross_fit(
    compute: Callable[[Fold], np.ndarray], folds: list[Fold], threads: int = 1
) -> np.ndarray:
    """Compute rows for each fold's held-out tweets, and put them back in the tweets' order."""
    return in_order(in_threads(compute, folds, threads), folds)


def in_order(parts: list[np.ndarray], folds: list[Fold]) -> np.ndarray:
    """The rows for each fold's held-out tweets, put back in the tweets' order."""
    return np.concatenate(parts)[np.argsort(np.concatenate([fold.test for fold in folds]))]


def _groups(authors: np.ndarray, copies: np.ndarray, room: float) -> np.ndarray:
    """Number the groups of tweets that are joined by an author or, through authors, by a text."""
    if not len(authors):
        return authors
    posted = sparse.csr_array((np.ones(len(authors)), (authors, copies)))
    both = sparse.block_array([[None, posted], [posted.T, None]])
    joined = connected_components(both, directed=False)[1][authors]
    # A slogan that everyone posts chains the corpus into one group, which must then fall apart.
    too_large = np.bincount(joined)[joined] > max(2, room)
    return np.unique(np.where(too_large, len(joined) * 2 + authors, joined), return_inverse=True)[1]
