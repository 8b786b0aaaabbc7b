"""Ridge regression on several groups of features, some dense and some sparse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from vaxx.threads import one_thread


class Scale:
    """Centres a group of dense features, and gives the group a total variance of 1.

    Thirty posts say little about one feature's spread, so each is drawn toward the usual one.
    """

    def __init__(self, features: np.ndarray) -> None:
        variance = features.var(axis=0, dtype=float)
        steadied = variance + np.median(variance) / 2 + 1e-12
        self.mean = features.mean(axis=0)
        self.spread = np.sqrt(steadied * max(np.sum(variance / steadied), 1)).astype(np.float32)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.spread


@one_thread()
def ridge(
    groups: Sequence[Any], shares: Sequence[float], targets: np.ndarray, penalties: np.ndarray
) -> list[np.ndarray]:
    """Each group's weights. A group with a larger share is penalised less.

    A row's entry in `penalties` is scikit-learn's `alpha` divided by the row's weight. The answer
    is that of its `Ridge` on the groups side by side, each times the root of its share. But no
    dense group is made sparse, and no matrix of rows by rows is formed, so time and memory grow in
    step with the rows.
    """

    def weights(dual: np.ndarray) -> list[np.ndarray]:
        dual = dual.reshape(targets.shape).astype(np.float32)
        return [share * (group.T @ dual) for group, share in zip(groups, shares, strict=True)]

    def explained(dual: np.ndarray) -> np.ndarray:
        fitted = sum(group @ w for group, w in zip(groups, weights(dual), strict=True))
        return (fitted + penalties[:, None] * dual.reshape(targets.shape)).ravel()

    system = LinearOperator((targets.size, targets.size), explained, dtype=float)
    return weights(cg(system, targets.ravel(), rtol=1e-4)[0])
