"""Log-linear pooling: several sources' evidence, added up with one learned weight each.

Evidence is an array of posts by sources by classes.
"""

from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from vaxx.threads import one_thread

PENALTY = 3.0  # how strongly the weights are drawn toward where they start
Pattern = tuple[bool, ...]  # for each source, whether it knows anything about a post


def pool(evidence: np.ndarray, weights: Any) -> np.ndarray:
    """Each post's probabilities: the softmax of the weighted sum of its evidence.

    >>> pool(np.log([[[0.2, 0.8], [0.9, 0.1]]]), [1, 0]).round(2).tolist()
    [[0.2, 0.8]]
    """
    return softmax(_weighted_sum(evidence, weights), axis=1)


@one_thread()
def fit_pool(
    evidence: np.ndarray, codes: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The weights that make the labels most likely, which is what calibrates the probabilities.

    `codes` numbers each post's class, and `counts` says how much the post weighs. No weight is
    negative, and each is drawn toward `start`, so a hundred labels are enough.
    """
    # The first weight stays above zero, so that it still ranks the classes when all else is silent.
    bounds = [(0.01, None)] + [(0, None)] * (len(start) - 1)
    return minimize(pool_loss, start, (evidence, codes, counts, start), jac=True, bounds=bounds).x


def pool_loss(
    weights: np.ndarray,
    evidence: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    start: np.ndarray,
) -> tuple[float, np.ndarray]:
    """What `fit_pool` minimises, and its gradient."""
    truth = np.eye(evidence.shape[2])[codes] * counts[:, None]
    logs, drift = log_softmax(_weighted_sum(evidence, weights), axis=1), weights - start
    error = np.exp(logs) * counts[:, None] - truth
    loss = PENALTY * drift @ drift / 2 - np.sum(logs * truth)
    return loss, PENALTY * drift + np.einsum("psc,pc->s", evidence, error)


def fit_pools(
    evidence: np.ndarray, codes: np.ndarray, counts: np.ndarray
) -> dict[Pattern, np.ndarray]:
    """One set of weights for each pattern of what can be known about a post.

    Each learns from every post that has those sources, with the other sources hidden. So lacking a
    source is never itself taken as evidence. A pattern starts from the one without its rarest
    source, and so stays there if no training post shows it.
    """
    known = _known(evidence)
    pools: dict[Pattern, np.ndarray] = {}
    for pattern in product([True], *[(False, True)] * (evidence.shape[1] - 1)):
        used = np.flatnonzero(pattern)
        rarest = min(used[::-1], key=lambda source: known[:, source].sum())
        simpler = (*pattern[:rarest], False, *pattern[rarest + 1 :])
        weights = pools[simpler].copy() if simpler in pools else np.eye(len(pattern))[0]
        rows = known[:, used].all(axis=1)
        weights[used] = fit_pool(evidence[rows][:, used], codes[rows], counts[rows], weights[used])
        pools[pattern] = weights
    return pools


def apply_pools(evidence: np.ndarray, pools: dict[Pattern, np.ndarray]) -> np.ndarray:
    """Each post's probabilities, by the weights of its own pattern."""
    return pool(evidence, pool_weights(evidence, pools))


def pool_weights(evidence: np.ndarray, pools: dict[Pattern, np.ndarray]) -> np.ndarray:
    """The weights of each post's pattern."""
    known = _known(evidence)
    weights = np.empty(known.shape)
    for pattern, its_weights in pools.items():
        weights[(known == pattern).all(axis=1)] = its_weights
    return weights


def _known(evidence: np.ndarray) -> np.ndarray:
    """Which sources say anything of each post. The first always counts."""
    known = np.asarray(evidence.any(axis=2))
    known[:, 0] = True
    return known


def _weighted_sum(evidence: np.ndarray, weights: Any) -> np.ndarray:
    return np.einsum("...sc,...s->...c", evidence, np.asarray(weights, float))
