"""The sampling design of a study: which posts were drawn, and from which stratum."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from vaxx.analysis.frames import (
    SamplingFrame,
    compute_random_numbers,
    find_frame_members,
    get_post_keys,
)
from vaxx.data.sheets import ANNOTATION_COLUMNS, is_actively_selected, is_random_draw, is_reached
from vaxx.exceptions import VaxxError
from vaxx.io.conditions import match_conditions, normalize_values, parse_conditions
from vaxx.io.values import parse_numbers
from vaxx.model_selection.shift import detect_shift, subsample_posts, vectorize_texts

NO_FRAME = -1
# An approximate frame is accepted if at most this fraction of its draws are not on the sheet.
MAX_UNLISTED_FRACTION = 0.05
# A refusal stops the command, so its false-positive rate must be negligible: 3 in 100,000 per test.
REFUSAL_Z_SCORE = 4
NEW_SHEET_ADVICE = "draw a new sheet from these posts (vaxx sample, or vaxx.sample_posts)"


class SamplingDesign(NamedTuple):
    """A stratified random sample of some posts.

    Posts that belong to the same sampling frames had the same chance of being drawn, and form a
    stratum. A draw's inclusion probability is the fraction of its stratum that was drawn.

    Attributes
    ----------
    strata : ndarray of shape (n_posts,)
        Integer code of each post's stratum; NO_FRAME if it could not have been drawn.
    is_drawn : ndarray of shape (n_posts,)
        Mask of the sample. A drawn post without a label is nonresponse.
    is_unrecorded : ndarray of shape (n_posts,)
        Mask of the draws without a recorded frame, which are assumed to be from all the posts.
    labels : ndarray of shape (n_posts,)
        Each post's label, or a missing value. A draw may have received that of an exact duplicate.
    """

    strata: np.ndarray
    is_drawn: np.ndarray
    is_unrecorded: np.ndarray
    labels: np.ndarray

    @property
    def is_labelled(self) -> np.ndarray:
        """Mask of the posts that have a label."""
        return pd.notna(self.labels)

    def select(self, rows: np.ndarray) -> "SamplingDesign":
        """Restrict the design to some posts."""
        return SamplingDesign(*(values[rows] for values in self))

    def compute_weights(self) -> np.ndarray:
        """Compute each draw's inverse inclusion probability; 0 for the other posts."""
        probabilities = pd.Series(self.is_drawn).groupby(self.strata).transform("mean").to_numpy()
        return np.divide(1, probabilities, out=np.zeros(len(self.strata)), where=self.is_drawn)


def build_design(posts: pd.DataFrame, random: Any = None) -> SamplingDesign:
    """Reconstruct the sampling design from the sheets' columns in `posts`.

    Parameters
    ----------
    posts : DataFrame
        All the posts, with `label`, and with the sheets' other columns for the drawn ones.
    random : array-like of bool, optional
        Mask of the random draws, in place of the `sampled` column.

    Raises
    ------
    VaxxError
        If a recorded frame cannot be reconstructed from `posts`.
    """
    posts = posts.reset_index(drop=True)
    is_random = is_random_draw(posts) if random is None else np.array(random)
    if is_random.shape != (len(posts),) or is_random.dtype != bool:
        raise VaxxError('random needs True or False for each post: posts["sampled"] == "random".')
    posts = posts.assign(label=posts["label"].astype(object).replace("", None))
    labels = posts["label"].copy()
    is_drawn, is_unrecorded = np.zeros((2, len(posts)), bool)
    if labels.notna().all():  # a census needs no frame
        return SamplingDesign(
            np.zeros(len(posts), int), is_random, is_unrecorded, labels.to_numpy()
        )
    draws = posts[is_random]
    draws = draws[is_reached(draws)]
    cells = draws.reindex(columns=["sampling_frame"])["sampling_frame"].astype("str").fillna("")
    memberships = [np.zeros(len(posts), bool)]
    for cell, sheet in draws.groupby(cells):
        if cell:
            members, sample = _reconstruct_sample(posts, sheet, SamplingFrame.parse(cell))
            labels[sample] = _look_up_labels(posts.loc[sample], sheet).fillna(labels[sample])
        else:
            _check_equal_probabilities(sheet)
            members, sample = posts.index, sheet.index
            is_unrecorded[sample] = True
        memberships.append(posts.index.isin(members))
        is_drawn[sample] = True
    patterns = pd.DataFrame(np.column_stack(memberships))
    strata = patterns.groupby(list(patterns)).ngroup().where(patterns.any(axis=1), NO_FRAME)
    return SamplingDesign(strata.to_numpy(), is_drawn, is_unrecorded, labels.to_numpy())


def check_unrecorded_sample(posts: pd.DataFrame, design: SamplingDesign) -> None:
    """Refuse draws without a recorded frame that differ detectably from the other posts."""
    # Posts that were labelled before the draw may have been excluded from it.
    is_other = ~design.is_unrecorded & (~design.is_labelled | is_actively_selected(posts))
    if not design.is_unrecorded.any() or not is_other.any():
        return
    drawn, others = subsample_posts(posts[design.is_unrecorded]), subsample_posts(posts[is_other])
    both = pd.concat([drawn, others], ignore_index=True)
    is_other = both.index >= len(drawn)
    for description, features in _iterate_feature_sets(both, is_other):
        # Under random sampling single posts are exchangeable, so none are grouped.
        shift = detect_shift(features, is_other, np.arange(len(both)))
        if shift.z_score > REFUSAL_Z_SCORE:
            raise VaxxError(
                f"The {design.is_unrecorded.sum():,} posts marked as random have no recorded "
                "sampling frame, and are not a random sample of these posts: they differ from the "
                f"others in {description} (two-sample test, AUC {shift.auc:.2f}). Give only the "
                "posts from which they were drawn. Or write no in their `sampled` column, so that "
                f"they only train the model, and {NEW_SHEET_ADVICE}."
            )


def describe_design(design: SamplingDesign) -> list[str]:
    """Describe the random sample, and whatever limits the intervals' precision."""
    is_labelled = design.is_labelled
    sentences = [
        f"Labels drawn at random from these posts: {(design.is_drawn & is_labelled).sum():,}."
    ]
    if nonresponse_count := (design.is_drawn & ~is_labelled).sum():
        sentences.append(
            f"Drawn posts without a label (nonresponse): {nonresponse_count:,}. They were skipped, "
            "deleted or tied, or their sheet was not given. The intervals cover every class that "
            "they could have, so label them to narrow the intervals."
        )
    unframed_count = ((design.strata == NO_FRAME) & ~is_labelled).sum()
    if unframed_count and design.is_drawn.any():
        sentences.append(
            f"Unlabelled posts in no sampling frame: {unframed_count:,}. The intervals cover every "
            f"class that they could have. To narrow them, {NEW_SHEET_ADVICE}."
        )
    return sentences


def _reconstruct_sample(
    posts: pd.DataFrame, sheet: pd.DataFrame, frame: SamplingFrame
) -> tuple[pd.Index, pd.Index]:
    """Return the index of a frame's posts, and that of its sample."""
    description = f"The sampling frame of {frame.posts:,} posts"
    description += f" with {frame.where}" if frame.where else ""
    try:
        candidates = posts[match_conditions(posts, parse_conditions(frame.where))]
    except VaxxError as error:
        if find_frame_members(candidates := posts, frame) is None:
            raise VaxxError(f"{description} cannot be reconstructed: {error}") from error
    if (positions := find_frame_members(candidates, frame)) is not None:
        members = candidates.iloc[positions]
        return members.index, _recompute_sample(members, sheet, frame)
    # Posts have been filtered out or deleted since the draw. What remains of the sample is a random
    # sample of what remains of the frame, provided that no other posts have been mixed in.
    approximations = [candidates]
    if "created_at" in posts:
        dates = sheet["created_at"]
        approximations.append(
            candidates[candidates["created_at"].between(dates.min(), dates.max())]
        )
    for members in approximations:
        sample = _recompute_sample(members, sheet, frame)
        unlisted = _look_up_labels(posts.loc[sample.difference(sheet.index)], sheet)
        if len(sample) and unlisted.isna().sum() <= MAX_UNLISTED_FRACTION * len(sample):
            return members.index, sample
    raise VaxxError(
        f"{description} cannot be reconstructed: these {len(posts):,} posts include others that "
        "cannot be separated from it. Give the posts from which the sheet was drawn, with every "
        "sheet drawn before it. Or write no in its `sampled` column, so that it only trains the "
        f"model, and {NEW_SHEET_ADVICE}."
    )


def _recompute_sample(members: pd.DataFrame, sheet: pd.DataFrame, frame: SamplingFrame) -> pd.Index:
    """Return the posts whose random numbers lie in the range that the coder has worked through.

    They are the sheet's posts, those that were labelled before the draw, and those whose rows have
    been deleted. The sheet's rows are compared by text, since a row without a usable id may have
    been matched to another duplicate than the one that was drawn.
    """
    ids = members.get("tweet_id", pd.Series(range(len(members))))
    numbers = compute_random_numbers(get_post_keys(members, frame.key), ids, frame.seed)
    numbers_in_range = pd.Series(numbers, members.index)[
        lambda n: n.between(frame.first, frame.last)
    ]
    draws = members.loc[numbers_in_range.sort_values().index]
    texts = get_post_keys(draws, "text")
    row_counts = texts.map(get_post_keys(sheet, "text").value_counts())
    listed_positions = np.flatnonzero(texts.groupby(texts).cumcount() < row_counts)
    return draws.index[: listed_positions.max(initial=-1) + 1]


def _look_up_labels(posts: pd.DataFrame, sheet: pd.DataFrame) -> pd.Series:
    """Return each post's own label, or else that of an exact duplicate on the sheet."""
    labels_by_text = sheet["label"].groupby(get_post_keys(sheet, "text").array).first()
    return posts["label"].fillna(
        get_post_keys(posts, "text").map(labels_by_text).set_axis(posts.index)
    )


def _check_equal_probabilities(sheet: pd.DataFrame) -> None:
    if "inclusion_probability" not in sheet:
        return
    cells = sheet["inclusion_probability"].astype("str").fillna("")
    if parse_numbers(cells, decimals=True).round(4).nunique() > 1:
        raise VaxxError(
            "The random draws have unequal values of inclusion_probability but no sampling_frame, "
            "so their strata are unknown. Keep that column of every sheet."
        )


def _iterate_feature_sets(posts: pd.DataFrame, is_other: np.ndarray) -> Iterator[tuple[str, Any]]:
    """Yield a description and a feature matrix for the dates, each category and the texts."""
    for name in posts.columns.difference([*ANNOTATION_COLUMNS, "tweet_id", "text"]):
        column = posts[name]
        if column.dtype.kind == "M":
            column = (10 * column.rank(pct=True)).round()
        codes = pd.factorize(normalize_values(column))[0]
        # A column such as a coder's name is filled in by labelling, and says nothing of the frame.
        is_covariate = np.isin(codes[~is_other], codes[is_other]).mean() > 0.5
        if is_covariate and codes.max() > 0:
            yield f"the column {name!r}", sparse.eye_array(codes.max() + 1, format="csr")[codes]
    yield "their text", vectorize_texts(posts["text"])
