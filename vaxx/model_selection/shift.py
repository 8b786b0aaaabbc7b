"""A classifier two-sample test for distribution shift (Lopez-Paz and Oquab, 2017).

If a classifier ranks held-out posts of one sample above those of the other, the samples differ.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from vaxx.data.words import prose

MAX_POSTS = 2000  # per sample
MIN_GROUPS = 10  # per sample; with fewer, the standard error cannot be estimated
FOLD_COUNT = 10
TOKEN = r"[\u3040-\u9fff]|[^\s\u3040-\u9fff.,;:!?¡¿()\"]+"


class Shift(NamedTuple):
    """The result of a two-sample test.

    Attributes
    ----------
    auc : float
        Probability that a new post scores above a reference post: 0.5 if they do not differ.
    z_score : float
        Number of standard errors by which `auc` exceeds 0.5.
    """

    auc: float = 0.5
    z_score: float = 0.0


def subsample_posts(posts: pd.DataFrame) -> pd.DataFrame:
    """Select at most MAX_POSTS posts at random, independently of the row order."""
    ordered = posts.sort_values([name for name in ("text", "user_id") if name in posts])
    return ordered.sample(min(MAX_POSTS, len(posts)), random_state=0)


def vectorize_texts(texts: pd.Series) -> Any:
    """Compute TF-IDF vectors of words. In Chinese and Japanese, each character counts as one."""
    vectorizer = HashingVectorizer(token_pattern=TOKEN, n_features=2**16, norm=None, binary=True)
    return TfidfTransformer().fit_transform(vectorizer.transform(prose(texts).to_pylist()))


def detect_shift(features: Any, is_new: np.ndarray, groups: np.ndarray) -> Shift:
    """Test whether a cross-validated nearest-centroid classifier separates two samples.

    Parameters
    ----------
    features : ndarray or sparse matrix of shape (n_posts, n_features)
    is_new : ndarray of shape (n_posts,)
        True for the new sample, and False for the reference sample.
    groups : ndarray of shape (n_posts,)
        Integer codes from 0 of dependent posts, such as an author's. A group is in one fold.
    """
    if _has_too_few_groups(is_new, groups):
        return Shift()
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLD_COUNT
    scores = np.zeros(len(is_new))
    for fold in range(FOLD_COUNT):
        is_test = folds == fold
        new_weights, reference_weights = (
            rows / max(1, rows.sum()) for rows in (is_new & ~is_test, ~is_new & ~is_test)
        )
        projections = features @ (features.T @ (new_weights - reference_weights))
        # Centering makes the scores of different folds comparable.
        scores[is_test] = (projections - projections.mean())[is_test]
    shift = compare_scores(scores, is_new, groups)
    # Each pair of posts enters twice, once with each held out, which doubles the variance.
    return shift._replace(z_score=shift.z_score / np.sqrt(2))


def compare_scores(scores: np.ndarray, is_new: np.ndarray, groups: np.ndarray) -> Shift:
    """Test whether the new sample's `scores` are higher than the reference sample's.

    The standard error of the AUC is DeLong's, clustered by `groups` (Obuchowski, 1997).

    >>> compare_scores(np.arange(40), np.arange(40) % 4 > 1, np.arange(40)).auc
    0.55
    """
    if _has_too_few_groups(is_new, groups):
        return Shift()
    ranks, new_count, reference_count = rankdata(scores), is_new.sum(), (~is_new).sum()
    # A post's placement is the fraction of the other sample with which it is correctly ordered.
    new_placements = (ranks[is_new] - rankdata(scores[is_new])) / reference_count
    reference_placements = 1 - (ranks[~is_new] - rankdata(scores[~is_new])) / new_count
    auc = new_placements.mean()
    influence = np.empty(len(scores))
    influence[is_new] = (new_placements - auc) / new_count
    influence[~is_new] = (reference_placements - auc) / reference_count
    standard_error = np.linalg.norm(np.bincount(groups, influence))
    return Shift(round(float(auc), 9), float((auc - 0.5) / max(standard_error, 1e-9)))


def _has_too_few_groups(is_new: np.ndarray, groups: np.ndarray) -> bool:
    return min(len(np.unique(groups[rows])) for rows in (is_new, ~is_new)) < MIN_GROUPS
