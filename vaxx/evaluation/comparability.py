"""Whether a score that was cross-validated on labelled posts carries over to new ones."""

from typing import Any

import numpy as np
import pandas as pd

from vaxx.evaluation.predictions import independent_units
from vaxx.labels import Classes
from vaxx.model_selection.shift import (
    MAX_POSTS,
    MIN_GROUPS,
    Shift,
    detect_shift,
    subsample_posts,
    vectorize_texts,
)
from vaxx.text.fitting import class_probabilities

# A shift matters if it is significant at the 1% level, one-sided, and is also this large.
MIN_Z_SCORE = 2.33
MIN_AUC = 0.7
MAX_CORRELATION_RATIO = 0.7
MAX_POSTS_PER_AUTHOR = 20


def describe_text_shift(labelled: pd.DataFrame, new: pd.DataFrame) -> str | None:
    """Describe a difference in wording that is large enough to matter, or return None."""
    shift = measure_text_shift(labelled, new)
    if shift.z_score <= MIN_Z_SCORE or shift.auc < MIN_AUC:
        return None
    return (
        "The posts to label differ from the labelled ones in their text: a classifier tells them "
        f"apart with an AUC of {shift.auc:.2f}, where 0.50 is chance."
    )


def measure_text_shift(labelled: pd.DataFrame, new: pd.DataFrame) -> Shift:
    """Run the two-sample test on the texts, grouped by author."""
    if new.empty:
        return Shift()
    labelled = subsample_posts(labelled)
    posts = pd.concat([labelled, subsample_posts(new)], ignore_index=True)
    is_new = posts.index >= len(labelled)
    return detect_shift(vectorize_texts(posts["text"]), is_new, independent_units(posts))


def describe_consistency_shift(
    labelled: pd.DataFrame,
    residuals: np.ndarray,
    new: pd.DataFrame,
    text_model: Any,
    classes: Classes,
) -> str | None:
    """Describe new authors who are materially less consistent than labelled ones, or return None.

    Parameters
    ----------
    labelled, new : DataFrame
    residuals : ndarray of shape (n_labelled, n_classes)
        The text model's out-of-fold probabilities, centered.
    text_model : estimator
        Fitted on the labelled posts.
    classes : sequence
    """
    rows = _select_author_posts(labelled)
    new = new.iloc[_select_author_posts(new)]
    if not len(rows) or new.empty:
        return None
    probabilities = class_probabilities(text_model, new, classes)
    reference, reference_error = _estimate_correlation(
        labelled["user_id"].iloc[rows], residuals[rows]
    )
    correlation, error = _estimate_correlation(new["user_id"], probabilities)
    z_score = (reference - correlation) / np.hypot(reference_error, error)
    if not (z_score > MIN_Z_SCORE and max(correlation, 0) < MAX_CORRELATION_RATIO * reference):
        return None
    return (
        "The authors to label mix stances more than the labelled authors do, whose labels may have "
        "been assigned per author: the text model's predictions for one author's posts have a "
        f"correlation of {correlation:.2f}, against {reference:.2f} among the labelled posts."
    )


def _select_author_posts(posts: pd.DataFrame) -> np.ndarray:
    """Return the positions of a sample of distinct posts whose authors have at least two."""
    posts = posts[["user_id", "text"]].reset_index(drop=True)
    post_counts = posts["user_id"].value_counts()
    authors = post_counts[post_counts > 1].sort_index().sample(frac=1, random_state=0)
    authors = authors[authors.clip(upper=MAX_POSTS_PER_AUTHOR).cumsum() <= MAX_POSTS]
    posts = posts[posts["user_id"].isin(authors.index)].sort_values(["text", "user_id"])
    posts = posts.drop_duplicates().sample(frac=1, random_state=0)
    posts = posts.groupby("user_id").head(MAX_POSTS_PER_AUTHOR)
    return posts.index[posts["user_id"].duplicated(keep=False)].to_numpy()


def _estimate_correlation(authors: pd.Series, probabilities: np.ndarray) -> tuple[float, float]:
    """Estimate the intraclass correlation within authors, and its clustered standard error."""
    codes = pd.factorize(authors)[0]
    if codes.max() + 1 < MIN_GROUPS:
        return np.nan, np.nan
    deviations = probabilities - probabilities.mean(axis=0)
    squares = np.bincount(codes, (deviations**2).sum(axis=1))
    totals = pd.DataFrame(deviations).groupby(codes).sum().to_numpy()
    # Each author's mean product over pairs of posts, times their number of posts.
    products = ((totals**2).sum(axis=1) - squares) / (np.bincount(codes) - 1)
    total_square = max(squares.sum(), 1e-12)
    correlation = products.sum() / total_square
    standard_error = np.linalg.norm(products - correlation * squares) / total_square
    return float(correlation), max(float(standard_error), 1e-9)
