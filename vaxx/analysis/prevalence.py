"""The prevalence of each class in each calendar period."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vaxx.analysis.calibration import calibrate_logits, predict_cross_fitted_logits
from vaxx.analysis.clustering import (
    compute_effective_sizes,
    estimate_author_correlation,
    get_clusters,
)
from vaxx.analysis.design import SamplingDesign, build_design, check_unrecorded_sample
from vaxx.analysis.estimation import estimate_prevalence
from vaxx.estimator import as_evidence
from vaxx.exceptions import VaxxError
from vaxx.io.conditions import normalize_values
from vaxx.labels import Classes, label_codes, label_set
from vaxx.systems.stacking import StanceClassifier

PERIOD_FREQUENCIES = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}
MIN_LABELS = 20
MAX_DEFAULT_PERIODS = 40
MAX_CELLS = 10_000  # pairs of period and group
# Any other column of a table of shares identifies a group.
COLUMNS = ["start", "end", "label", "share", "low", "high", "posts", "labels", "effective_posts"]


def shares_over_time(
    posts: pd.DataFrame,
    model: Any = None,
    random: Any = None,
    every: str | None = None,
    by: str | None = None,
    leave_out: Sequence[Any] = (),
    classes: Classes | None = None,
    others: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Estimate each class's prevalence in each period, with a 95% confidence interval.

    All labels train `model`. Only the random sample corrects its predictions.

    Parameters
    ----------
    posts : DataFrame
        All the posts, with `text`, `created_at`, and a `label` that is missing for most. Those from
        `sample_posts` should keep the sheet's columns, which record the sampling design.
    model : estimator, default=StanceClassifier()
    random : array-like of bool, optional
        Mask of a simple random sample of `posts`, which is taken on trust. By default the `sampled`
        column marks the sample, and draws without a `sampling_frame` are tested for randomness.
        A drawn post without a label is nonresponse.
    every : {"week", "month", "quarter", "year"}, optional
        By default, the shortest period in which most posts have 20 random labels.
    by : str, optional
        A column to group by. Case and spacing of its values are ignored, except in ids.
    leave_out : sequence, default=()
        Classes that count in no share and in no denominator.
    classes : sequence, optional
        By default, the label set of all the labels.
    others : DataFrame, optional
        Further labelled posts, which only train the model.

    Returns
    -------
    DataFrame
        The columns `start, end, label, share, low, high, posts, labels`, then `by`, then
        `effective_posts`: the number of independent posts, which `largest_changes` needs.

    Examples
    --------
    >>> posts = pd.DataFrame({"text": list("abcd"), "label": ["pro", "pro", "pro", "anti"]})
    >>> shares_over_time(posts.assign(created_at=pd.Timestamp("2021-03-04")))["share"].tolist()
    [0.25, 0.75]
    """
    posts, design = _prepare_study(posts, random, every, by)
    if not design.is_labelled.any() and others is None:
        raise VaxxError("posts has no labels. Join a filled sheet's `label` column to it.")
    classes = label_set(pd.concat([posts, others])["label"]) if classes is None else classes
    is_included = _get_included_classes(classes, leave_out)
    logits = np.zeros((len(posts), 1, len(classes)))
    if posts["label"].isna().any():
        model = StanceClassifier() if model is None else model
        logits = predict_cross_fitted_logits(model, posts, classes, others)
    every = every or choose_period(posts, design.is_drawn, [by] if by else [])
    return _tabulate_prevalence(posts, logits, design, classes, is_included, every, by)


def stance_shares(
    posts: pd.DataFrame,
    probabilities: np.ndarray,
    random: Any = None,
    min_labels: int = MIN_LABELS,
    classes: Classes | None = None,
    every: str | None = None,
) -> pd.DataFrame:
    """Estimate prevalence as `shares_over_time` does, from probabilities of your own.

    Parameters
    ----------
    posts : DataFrame
        All the posts, with `created_at`, and a `label` that is missing for most.
    probabilities : ndarray of shape (n_posts, n_classes)
        They must not have been fitted on a post's own label.
    random : array-like of bool, optional
        As for `shares_over_time`.
    min_labels : int, default=20
        The default period is the shortest in which most posts have this many random labels.
    classes : sequence, optional
        The classes of the columns of `probabilities`; by default, the label set of the labels.
    every : {"week", "month", "quarter", "year"}, optional

    Returns
    -------
    DataFrame
        The same columns as `shares_over_time` returns.

    Examples
    --------
    >>> posts = pd.DataFrame({"label": ["a", "b", "b", "b"], "created_at": pd.Timestamp("2021")})
    >>> stance_shares(posts, np.full((4, 2), 0.5))["share"].tolist()
    [0.25, 0.75]
    """
    posts, design = _prepare_study(posts, random, every, None)
    classes = label_set(posts["label"]) if classes is None else classes
    if np.shape(probabilities) != (len(posts), len(classes)):
        raise VaxxError(f"Give probabilities with a row for each post, and the columns {classes}.")
    logits = as_evidence(np.asarray(probabilities))[:, None]
    every = every or choose_period(posts, design.is_drawn, [], min_labels)
    return _tabulate_prevalence(posts, logits, design, classes, np.ones(len(classes), bool), every)


def choose_period(
    posts: pd.DataFrame, is_drawn: np.ndarray, by: Sequence[str], min_labels: int = MIN_LABELS
) -> str:
    """Choose the shortest period in which most posts have `min_labels` labels in their group."""
    is_labelled = posts["label"].notna()
    use_all_labels = is_labelled.all() or not is_drawn.any()
    is_counted = is_labelled if use_all_labels else is_labelled & is_drawn
    groups = [normalize_values(posts[name]) for name in by]
    for every in PERIOD_FREQUENCIES:
        periods = _get_periods(posts, every)
        label_counts = is_counted.groupby([*groups, periods]).transform("sum")
        has_enough_labels = label_counts.median() >= min_labels or periods.nunique() < 3
        if periods.nunique() <= MAX_DEFAULT_PERIODS and has_enough_labels:
            return every
    return "year"


def _prepare_study(
    posts: pd.DataFrame, random: Any, every: str | None, by: str | None
) -> tuple[pd.DataFrame, SamplingDesign]:
    """Validate the arguments, and reconstruct the sampling design."""
    if "created_at" not in posts or posts["created_at"].isna().all():
        raise VaxxError("Shares over time need dates, in a column named created_at.")
    if not pd.api.types.is_datetime64_any_dtype(posts["created_at"]):
        raise VaxxError("created_at must hold dates, not text. vaxx.read_tweets converts them.")
    if every not in (None, *PERIOD_FREQUENCIES):
        raise VaxxError(f"every must be one of {', '.join(PERIOD_FREQUENCIES)}, not {every!r}.")
    if by and (by not in posts or by in COLUMNS):
        raise VaxxError(f"by: {by!r} must be a column, and none of {', '.join(COLUMNS)}.")
    group_count = normalize_values(posts[by]).nunique() if by else 1
    if (cell_count := _get_periods(posts, every or "year").nunique() * group_count) > MAX_CELLS:
        raise VaxxError(
            f"That makes {cell_count:,} periods and groups, and the limit is {MAX_CELLS:,}. "
            "Choose longer periods, or a column with fewer values."
        )
    posts = posts.reset_index(drop=True)
    posts = posts.assign(label=posts.get("label"), text=posts.get("text", ""))
    design = build_design(posts, random)
    if random is None:
        check_unrecorded_sample(posts, design)
    return posts.assign(label=design.labels), design


def _get_included_classes(classes: Classes, leave_out: Sequence[Any]) -> np.ndarray:
    is_included = np.array([label not in leave_out for label in classes])
    if set(leave_out) - set(classes) or is_included.sum() < 2:
        names = ", ".join(map(str, classes))
        raise VaxxError(f"The classes to leave out must be among {names}, and leave two or more.")
    return is_included


def _tabulate_prevalence(
    posts: pd.DataFrame,
    logits: np.ndarray,
    design: SamplingDesign,
    classes: Classes,
    is_included: np.ndarray,
    every: str,
    by: str | None = None,
) -> pd.DataFrame:
    codes = label_codes(posts["label"], classes, allow_missing=True)
    labels = np.eye(len(classes) + 1, len(classes))[codes]
    is_labelled = labels.any(axis=1)
    weights = design.compute_weights() * is_labelled
    probabilities = calibrate_logits(logits, codes, weights if weights.any() else 1.0 * is_labelled)
    inclusion = np.where(is_labelled[:, None], labels, probabilities) @ is_included
    clusters = get_clusters(posts)
    is_included_label = is_labelled & (inclusion > 0)
    correlation = estimate_author_correlation(clusters[is_included_label], codes[is_included_label])

    groups = _merge_spellings(posts[by]) if by else pd.Series("", posts.index)
    periods = _get_periods(posts, every)
    effective_sizes = compute_effective_sizes(clusters, [groups, periods], inclusion, correlation)
    tables = []
    for (group, period), rows in posts.groupby([groups, periods]).indices.items():
        if pd.isna(period):
            continue
        share, low, high = estimate_prevalence(
            probabilities[rows], labels[rows], design.select(rows), is_included
        )
        table = {
            "start": period.start_time,
            "end": period.end_time.floor("D"),
            "label": np.array(classes)[is_included],
            "share": share,
            "low": low,
            "high": high,
            "posts": len(rows),
            "labels": is_labelled[rows].sum(),
            **({by: group} if by else {}),
            "effective_posts": effective_sizes[group, period],
        }
        tables.append(pd.DataFrame(table))
    shares = pd.concat(tables).dropna(subset="share")
    shares = shares.sort_values(["start", by] if by else "start", kind="stable", ignore_index=True)
    for name in ("start", "end"):  # daylight saving can skip or repeat a midnight
        shares[name] = shares[name].dt.tz_localize(
            posts["created_at"].dt.tz, np.ones(len(shares), bool), nonexistent="shift_forward"
        )
    return shares


def _merge_spellings(values: pd.Series) -> pd.Series:
    """Give the values that `normalize_values` makes equal their most frequent spelling."""
    spellings = values.astype("str").fillna("").str.strip()
    distinct = spellings.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    distinct = distinct.index.to_series(name=values.name).rename_axis(None)
    return spellings.map(distinct.groupby(normalize_values(distinct)).transform("first"))


def _get_periods(posts: pd.DataFrame, every: str) -> pd.Series:
    return posts["created_at"].dt.tz_localize(None).dt.to_period(PERIOD_FREQUENCIES[every])
