"""Significance tests for changes in prevalence between periods."""

import numpy as np
import pandas as pd
from scipy import stats

from vaxx.analysis.design import SamplingDesign
from vaxx.analysis.prevalence import COLUMNS, MIN_LABELS

CHANGE_COLUMNS = ["from", "to", "before", "after", "real"]
MAX_REPORTED_CHANGES = 12


def largest_changes(shares: pd.DataFrame) -> pd.DataFrame:
    """Find each label's largest statistically significant change between two periods.

    The test is at the 5% level, with a Bonferroni correction for all pairs of periods, labels and
    groups. Its variance has two parts: the estimate's own, and that of a period with few
    independent posts. Duplicates, and posts by one author, are not independent.

    Parameters
    ----------
    shares : DataFrame
        The result of `shares_over_time` or `stance_shares`. In a table without `effective_posts`,
        all `posts` count as independent.

    Returns
    -------
    DataFrame
        One row per group and label, with `from, to, before, after` and `real`, which says whether
        the change is significant. If none is, the row has the largest change between periods with
        20 labels or more.

    Examples
    --------
    >>> import vaxx
    >>> posts = vaxx.load_corpus("demo", "en").tweets
    >>> largest_changes(vaxx.shares_over_time(posts, every="quarter"))["label"].tolist()
    ['AGAINST', 'FAVOR', 'NONE']
    """
    keys = [*shares.columns.difference(COLUMNS), "label"]
    series = [rows.reset_index(drop=True) for _, rows in shares.groupby(keys, sort=False)]
    series = [rows for rows in series if len(rows) > 1]
    pair_count = sum(len(rows) * (len(rows) - 1) / 2 for rows in series)
    changes = []
    for rows in series:
        share = rows["share"].to_numpy()
        is_significant = _is_significantly_higher(rows, 0.05 / pair_count)
        min_labels = min(MIN_LABELS, rows["labels"].nlargest(2).min())
        is_well_labelled = (rows["labels"] >= min_labels).to_numpy()
        is_eligible = is_significant
        if not is_significant.any():
            is_eligible = np.outer(is_well_labelled, is_well_labelled)
        differences = np.where(is_eligible, share[:, None] - share, -np.inf)
        np.fill_diagonal(differences, -np.inf)
        first, second = sorted(np.unravel_index(differences.argmax(), differences.shape))
        changes.append(
            [
                *rows.loc[0, keys],
                *rows["start"][[first, second]],
                *share[[first, second]],
                bool(is_significant.any()),
            ]
        )
    return pd.DataFrame(changes, columns=[*keys, *CHANGE_COLUMNS])


def _is_significantly_higher(rows: pd.DataFrame, alpha: float) -> np.ndarray:
    """Return a matrix whose entry (i, j) says whether period i is above period j."""
    share, low, high = rows[["share", "low", "high"]].to_numpy().T
    sizes = rows.get("effective_posts", rows["posts"]).to_numpy()
    estimation_variance = ((share - low)[:, None] ** 2 + (high - share) ** 2) / 1.96**2
    counts = share * sizes
    pooled = (counts[:, None] + counts + 1) / (sizes[:, None] + sizes + 2)
    inverse_sizes = 1 / sizes[:, None] + 1 / sizes
    variance = estimation_variance + pooled * (1 - pooled) * inverse_sizes
    z_scores = (share[:, None] - share - inverse_sizes / 2) / np.sqrt(variance)  # Yates' correction
    # Worst-case bounds are not random errors, so overlapping intervals are never significant.
    return (z_scores > stats.norm.isf(alpha / 2)) & (low[:, None] > high)


def count_labels_to_halve(label_count: int, post_count: int) -> int:
    """Estimate how many more random labels would halve the confidence intervals.

    Their width is proportional to the square root of 1 / label_count - 1 / post_count.

    >>> count_labels_to_halve(100, 10**9), count_labels_to_halve(100, 200)
    (300, 60)
    """
    return round(4 / (1 / label_count + 3 / post_count)) - label_count


def summarize_trends(shares: pd.DataFrame, design: SamplingDesign) -> list[str]:
    """Describe the largest changes in `shares`, and what more labels would gain."""
    changes = largest_changes(shares).sort_values("real", ascending=False, kind="stable")
    group_keys = changes.columns.difference(["label", *CHANGE_COLUMNS])
    sentences = []
    for row in changes[:MAX_REPORTED_CHANGES].to_dict("records"):
        group = "".join(f" where {key} is {row[key]!r}" for key in group_keys)
        scope = "that the labels can confirm" if row["real"] else "between well-labelled periods"
        verdict = "statistically significant" if row["real"] else "not significant"
        sentences.append(
            f"Largest change in {row['label']}{group} {scope}: from {row['before']:.1%} in the "
            f"period from {row['from']:%Y-%m-%d} to {row['after']:.1%} in that from "
            f"{row['to']:%Y-%m-%d}. That is {verdict}."
        )
    if sentences:
        sentences.append(
            "These tests have a Bonferroni correction for selecting the largest of all the changes."
        )
    is_labelled = design.is_labelled
    unlabelled_count, label_count = (~is_labelled).sum(), (design.is_drawn & is_labelled).sum()
    if not unlabelled_count:
        sentences.append("Every post is labelled, so the shares are the labels' own.")
    elif not label_count:
        sentences.append(
            f"No label is known to be a random draw, so the {unlabelled_count:,} unlabelled posts "
            "count as the model predicts, uncorrected, and each interval spans all that they "
            "could be."
        )
    elif design.is_drawn.sum() == label_count and design.strata.min() >= 0:
        needed = min(unlabelled_count, count_labels_to_halve(label_count, len(is_labelled)))
        rounded = float(f"{needed:.2g}")
        sentences.append(f"About {rounded:,.0f} more random labels would halve the intervals.")
    return sentences
