"""How many independent observations some posts amount to: Kish's design effect for clusters."""

import numpy as np
import pandas as pd

from vaxx.data.copies import copy_codes
from vaxx.data.ids import author_keys

# The estimate starts from this many pairs of posts with a correlation of 1, the cautious value.
PRIOR_PAIR_COUNT = 5


def get_clusters(posts: pd.DataFrame) -> pd.DataFrame:
    """Return each post's integer `duplicate` and `author` code. A missing value is unique."""
    unique_codes = -1 - np.arange(len(posts))
    has_text = (posts["text"].astype("str").fillna("") != "").to_numpy()
    authors = pd.factorize(author_keys(posts))[0]
    return pd.DataFrame(
        {
            "duplicate": np.where(has_text, copy_codes(posts["text"]), unique_codes),
            "author": np.where(authors >= 0, authors, unique_codes),
        }
    )


def estimate_author_correlation(clusters: pd.DataFrame, codes: np.ndarray) -> float:
    """Estimate the intraclass correlation of labels within authors: chance-corrected agreement.

    Each author with several distinct labelled posts contributes the fraction of their pairs that
    agree, weighted by the number of posts minus one.
    """
    posts = clusters.assign(code=codes).drop_duplicates()
    counts = posts.groupby(["author", "code"]).size()
    sizes = counts.groupby("author").sum()
    agreement = (counts * (counts - 1)).groupby("author").sum() / sizes
    pair_count = (sizes - 1).sum()
    observed = (agreement.sum() + PRIOR_PAIR_COUNT) / (pair_count + PRIOR_PAIR_COUNT)
    expected = (posts["code"].value_counts(normalize=True) ** 2).sum()
    return float(np.clip(1 - (1 - observed) / max(1 - expected, 1e-9), 0, 1))


def compute_effective_sizes(
    clusters: pd.DataFrame, cells: list[pd.Series], inclusion: np.ndarray, correlation: float
) -> pd.Series:
    """Compute the effective number of independent posts in each cell.

    Parameters
    ----------
    clusters : DataFrame
        The result of `get_clusters`.
    cells : list of Series
        The keys by which the posts are grouped, such as their period.
    inclusion : ndarray of shape (n_posts,)
        Probability that each post is of a class that counts in the denominator.
    correlation : float
        Correlation between the labels of an author's posts. That between duplicates is 1.
    """
    cell_codes = clusters.groupby(cells, dropna=False).ngroup()
    may_count = pd.Series(inclusion > 0)

    def count_posts(*names: str) -> pd.Series:
        return may_count.groupby([cell_codes, *(clusters[name] for name in names)]).transform("sum")

    author_peers = count_posts("author") - count_posts("author", "duplicate")
    covariances = inclusion * (count_posts("duplicate") + correlation * author_peers)
    sizes = pd.Series(inclusion).groupby(cells).sum()
    return sizes**2 / covariances.groupby(cells).sum()
