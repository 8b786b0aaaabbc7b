"""The stack's second stage: aggregation over each author's posts, and the opinion pool."""

from typing import Self

import numpy as np
import pandas as pd

from vaxx.data.ids import author_weights
from vaxx.systems.pooling import apply_pools, fit_pools

AUTHOR_SHRINKAGE = 10  # an author's other posts count half when there are this many


class SecondStage:
    """Maps the first stage's logits to probabilities.

    Logits have the shape (n_posts, n_sources, n_classes), and the text is the first source.

    Parameters
    ----------
    uses_author : bool
        Whether the aggregate of each author's other posts is a source, at index 1.
    """

    def __init__(self, uses_author: bool) -> None:
        self.uses_author = uses_author

    def fit(self, posts: pd.DataFrame, logits: np.ndarray, codes: np.ndarray) -> Self:
        """Fit on out-of-fold logits, which include the author's, and on the class indices."""
        self.aggregator_ = AuthorAggregator().fit(posts, logits[:, 0]) if self.uses_author else None
        self.class_indices_, codes = np.unique(codes, return_inverse=True)  # a fold may lack some
        self.pools_ = fit_pools(logits[..., self.class_indices_], codes, author_weights(posts))
        return self

    def transform(self, posts: pd.DataFrame, logits: np.ndarray) -> np.ndarray:
        """Add the author's logits to those of the first stage."""
        if self.aggregator_ is None:
            return logits
        return insert_author_logits(self.aggregator_, posts, logits)

    def predict_proba(self, logits: np.ndarray) -> np.ndarray:
        """Pool the result of `transform`. A class that was absent from the fit gets 0."""
        probabilities = np.zeros((len(logits), logits.shape[2]))
        class_logits = logits[..., self.class_indices_]
        probabilities[:, self.class_indices_] = apply_pools(class_logits, self.pools_)
        return probabilities


class AuthorAggregator:
    """Averages the text logits of an author's other posts, among the training and the new ones.

    The logits are centered on their training mean. Otherwise the text model's bias would add up
    over a prolific author's posts.
    """

    def fit(self, posts: pd.DataFrame, text_logits: np.ndarray) -> Self:
        """Store the mean of the logits, and each training post's deviation from it."""
        author_count = posts["user_id"].nunique() + posts["user_id"].isna().sum()
        # A mean over very few authors is mostly their stance, so it is shrunk.
        self.mean_ = text_logits.mean(axis=0) * (author_count - 1) / (author_count + 1)
        self.posts_, self.deviations_ = _hash_texts(posts), text_logits - self.mean_
        return self

    def transform(self, posts: pd.DataFrame, text_logits: np.ndarray) -> np.ndarray:
        """Compute each post's logits from its author's other posts."""
        all_posts = pd.concat([_hash_texts(posts), self.posts_])
        deviations = np.vstack([text_logits - self.mean_, self.deviations_])
        return compute_leave_one_out_mean(all_posts, deviations)[: len(posts)]


def insert_author_logits(
    aggregator: AuthorAggregator, posts: pd.DataFrame, logits: np.ndarray
) -> np.ndarray:
    """Aggregate the text logits, which are source 0, and insert the result as source 1."""
    return np.insert(logits, 1, aggregator.transform(posts, logits[:, 0]), axis=1)


def compute_leave_one_out_mean(posts: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Average `values` over each author's other posts, shrunk toward zero.

    The sum is divided by the number of other posts plus 10. Repeats of one text by one author
    count as one post.

    Parameters
    ----------
    posts : DataFrame
        With `user_id` and `text`. A post with an unknown author gets zeros.
    values : ndarray of shape (n_posts, n_columns)

    Examples
    --------
    >>> posts = pd.DataFrame({"user_id": ["a", "a", "b"], "text": ["x", "y", "z"]})
    >>> compute_leave_one_out_mean(posts, np.array([[11.0], [22.0], [33.0]])).ravel().tolist()
    [2.0, 1.0, 0.0]
    """
    authors = pd.factorize(posts["user_id"])[0] + 1  # 0 is for unknown authors
    pair_codes = authors * len(posts) + pd.factorize(posts["text"], sort=True)[0]
    _, first_rows, inverse = np.unique(pair_codes, return_index=True, return_inverse=True)
    authors, values = authors[first_rows], values[first_rows]
    totals = np.column_stack([np.bincount(authors, column) for column in values.T])
    other_counts = np.bincount(authors)[authors, None] - 1
    means = (totals[authors] - values) / (other_counts + AUTHOR_SHRINKAGE)
    return (means * (authors > 0)[:, None])[inverse]


def _hash_texts(posts: pd.DataFrame) -> pd.DataFrame:
    """Replace each text with its hash, so that a saved model holds no post."""
    texts = posts["text"].where(posts["user_id"].notna(), "").to_numpy(object)
    hashes = pd.util.hash_array(texts, categorize=False)
    return pd.DataFrame({"user_id": posts["user_id"].array, "text": hashes})
