"""The columns in which an annotation sheet records how its posts were selected."""

import numpy as np
import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.columns import plain
from vaxx.io.values import parse_counts

# The sampling design of a random sheet. `vaxx.analysis.design` writes and interprets the frame.
DESIGN_COLUMNS = ["sampling_frame", "inclusion_probability", "draw_order"]
# What a post receives from the sheets that list it. `merged` derives `checked` and `tied`.
ANNOTATION_COLUMNS = ["label", "sampled", *DESIGN_COLUMNS, "checked", "tied"]

# Accepted values of the `sampled` column.
RANDOM_VALUES = ["random", "yes", "y", "true", "1", "1.0", "x"]
ACTIVE_LEARNING_VALUES = ["informative", "uncertain"]
UNSPECIFIED_VALUES = ["", "suspect"]  # a review does not say how the post was first selected
NON_RANDOM_VALUES = [*ACTIVE_LEARNING_VALUES, "no", "n", "false", "0", "0.0"]


def is_random_draw(posts: pd.DataFrame) -> np.ndarray:
    """Return the mask of the posts that `sampled` marks as random, with or without a label."""
    kinds = _get_sample_kinds(posts)
    invalid = kinds[~kinds.isin(RANDOM_VALUES + UNSPECIFIED_VALUES + NON_RANDOM_VALUES)]
    if len(invalid):
        raise VaxxError(
            f"The column `sampled` has the value {invalid.iloc[0]!r}. Write random for a post "
            "that was drawn at random, and leave the others empty."
        )
    return kinds.isin(RANDOM_VALUES).to_numpy()


def is_actively_selected(posts: pd.DataFrame) -> np.ndarray:
    """Return the mask of the posts that active learning selected. They are never scored."""
    return _get_sample_kinds(posts).isin(ACTIVE_LEARNING_VALUES).to_numpy()


def is_reviewed(posts: pd.DataFrame) -> np.ndarray:
    """Return the mask of the labels from a `suspect` sheet, which replace earlier ones."""
    has_label = _get_text_column(posts, "label") != ""
    return ((_get_sample_kinds(posts) == "suspect") & has_label).to_numpy()


def mark_as_random(posts: pd.DataFrame, include_unlabelled: bool = False) -> pd.DataFrame:
    """Set `sampled` to "random" for the annotated posts whose selection is unspecified.

    A post on which the coders tie counts as annotated.
    """
    is_annotated = posts["label"].notna() | (_get_text_column(posts, "tied") == "yes")
    is_unspecified = _get_sample_kinds(posts).isin(UNSPECIFIED_VALUES)
    rows = is_unspecified & (is_annotated | include_unlabelled)
    return posts.assign(sampled=_get_text_column(posts, "sampled").mask(rows, "random"))


def merge_sample_kinds(rows: pd.DataFrame) -> pd.Series:
    """Reduce `sampled` to one value per `post` of the index. A random draw takes precedence."""
    kinds = _get_sample_kinds(rows)
    priority = np.select([kinds.isin(RANDOM_VALUES), kinds.isin(UNSPECIFIED_VALUES)], [0, 2], 1)
    return rows["sampled"].iloc[np.argsort(priority, kind="stable")].groupby(level="post").first()


def normalize_sheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """Parse one file's design columns, and unmark the draws that its coder did not reach.

    A prefix of a random sample is a random sample, so the unlabelled rows after the last label are
    not part of it. Earlier unlabelled rows are nonresponse. Without `draw_order` the row order
    stands in, unless the rows are sorted by label: every unlabelled draw is then nonresponse.
    """
    canonical_names = {plain(name): name for name in DESIGN_COLUMNS}
    sheet = sheet.rename(columns=lambda name: canonical_names.get(plain(name), name))
    if "sampled" not in sheet:
        return sheet
    is_drawn = _get_sample_kinds(sheet).isin(RANDOM_VALUES).to_numpy()
    is_kept = is_drawn.copy()
    draws = sheet[is_drawn]
    if "draw_order" in sheet:
        is_kept[is_drawn] = is_reached(draws)
    elif not _is_sorted_by_label(draws["label"].dropna()):
        is_kept[is_drawn] = is_reached(draws.assign(draw_order=np.arange(len(draws))))
    design = {
        name: _get_text_column(sheet, name).replace("", None).where(is_kept)
        for name in sheet.columns.intersection(DESIGN_COLUMNS)
    }
    return sheet.assign(sampled=sheet["sampled"].mask(is_drawn & ~is_kept, ""), **design)


def is_reached(draws: pd.DataFrame) -> np.ndarray:
    """Return the mask of the random draws up to the last labelled one of their sampling frame."""
    order = parse_counts(_get_text_column(draws, "draw_order"))
    frames = _get_text_column(draws, "sampling_frame")
    last_labelled = order.where(draws["label"].notna()).groupby(frames).transform("max")
    return ((order <= last_labelled) | order.isna()).to_numpy()


def _is_sorted_by_label(labels: pd.Series) -> bool:
    run_count = (labels != labels.shift()).sum()
    return bool(run_count == labels.nunique() < len(labels))


def _get_sample_kinds(posts: pd.DataFrame) -> pd.Series:
    return _get_text_column(posts, "sampled").str.lower()


def _get_text_column(posts: pd.DataFrame, name: str) -> pd.Series:
    column = posts[name] if name in posts else pd.Series("", posts.index, name=name)
    return column.astype("str").fillna("").str.strip()
