"""Pairing the rows of two files about the same posts, such as predictions and gold."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.columns import TWEETS, known_names, plain
from vaxx.io.readers import has_ids

TEXT_NAMES = known_names({"text": TWEETS["text"]})
ID_COLUMN = plain("tweet_id")
ROW_NUMBER_PATTERN = r"\d{1,9}"
# These describe how a row was sampled or labelled, so they do not identify a post.
METADATA_COLUMNS = {
    plain(name)
    for name in (
        *("sampled", "sampling_frame", "inclusion_probability", "draw_order"),
        *("label_source", "given_label", "model_label"),
    )
}

logger = logging.getLogger("vaxx")


def match_labels(tweets: pd.DataFrame, labelled: pd.DataFrame, source: str | Path) -> pd.Series:
    """Each tweet's label in `labelled`. Both must list the same posts; see `match_rows`."""
    return labelled["label"].iloc[match_rows(tweets, labelled, source)].set_axis(tweets.index)


def match_rows(
    posts: pd.DataFrame, labelled: pd.DataFrame, source: str | Path, allow_subset: bool = False
) -> np.ndarray:
    """Find the row of `labelled` that describes each of `posts`.

    Rows are joined on the id. If the ids may be row numbers, another shared column can replace
    them as the key. A table without ids is never joined to ids that differ from its row numbers,
    unless a shared column confirms that join.

    Parameters
    ----------
    posts, labelled : DataFrame
        Tables with `tweet_id` and `label`, as returned by the readers.
    source : str or Path
        The file of `labelled`, for error messages.
    allow_subset : bool, default=False
        If True, only the posts that have a label are matched, and `labelled` may have other rows.

    Returns
    -------
    ndarray of shape (n_matched_posts,)
        Positional indices into `labelled`.
    """
    left, right = _comparable(posts), _comparable(labelled)
    key_column = _select_key_column(left, right, has_ids(posts) and has_ids(labelled))
    if key_column is None:
        _check_unverified_ids(posts, labelled, source, "text" in left and "text" in right)
        key_column = ID_COLUMN
    key_name = "tweet id" if key_column == ID_COLUMN else f"{key_column} value"
    left, right = (
        pd.DataFrame(
            {
                "key": keys if key_column == ID_COLUMN else _normalize_keys(keys),
                "label": table["label"].array,
            }
        )
        for keys, table in ((left[key_column], posts), (right[key_column], labelled))
    )
    if allow_subset:
        left = left.dropna(subset="label")
    indices = _find_key_indices(left["key"], right["key"])
    unmatched_keys = {"missing": left["key"][indices < 0]}
    if not allow_subset:
        surplus_keys = right["key"].drop(indices, errors="ignore")
        is_repeated = surplus_keys.isin(left["key"])
        unmatched_keys |= {
            "repeated": surplus_keys[is_repeated],
            "extra": surplus_keys[~is_repeated],
        }
    if mismatches := [
        f"{len(keys)} {kind} (such as {keys.iloc[0][:60]})"
        for kind, keys in unmatched_keys.items()
        if len(keys)
    ]:
        remedy = (
            "Every post that has a gold label needs a prediction. To compare two coders, give the "
            "one with fewer posts second."
            if allow_subset
            else "Give exactly one label for each tweet."
        )
        raise VaxxError(
            f"{source}: the {key_name}s do not match: {', '.join(mismatches)}. {remedy}"
        )
    if len(ambiguous_keys := _find_ambiguous_keys(left, right)):
        raise VaxxError(
            f"{source}: the {key_name} {ambiguous_keys[0][:60]} is repeated with different labels, "
            "so its rows cannot be paired. Give each row its own id, or each topic its own file."
        )
    return indices


def counts_rows(ids: pd.Series) -> bool:
    """Whether some ids are small numbers that go up in ones, as a file's own numbering does."""
    if not len(ids) or not ids.str.fullmatch(ROW_NUMBER_PATTERN).all():
        return False
    return bool((np.diff(ids.astype(int)) == 1).all())


def nth_to_nth(wanted: pd.Series, given: pd.Series) -> np.ndarray:
    """Where each of `wanted` is in `given`, or -1. A key's second copy goes with its second."""
    ours, theirs = (
        pd.MultiIndex.from_arrays([keys, keys.groupby(keys).cumcount()]) for keys in (wanted, given)
    )
    return theirs.get_indexer(ours)


def _find_key_indices(left_keys: pd.Series, right_keys: pd.Series) -> np.ndarray:
    """Compute `nth_to_nth`, indexing only the `right_keys` that a small subset can match."""
    if len(right_keys) < 2 * len(left_keys):
        return nth_to_nth(left_keys, right_keys)
    candidates = np.flatnonzero(right_keys.isin(left_keys))
    return np.append(candidates, -1)[nth_to_nth(left_keys, right_keys.iloc[candidates])]


def _comparable(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of text other than the label, under names that two files would share."""
    text = table.drop(columns="label").select_dtypes("str")
    names = ["text" if plain(name) in TEXT_NAMES else plain(name) for name in text]
    text = text.set_axis(names, axis="columns").reset_index(drop=True).fillna("")
    return text.loc[:, ~text.columns.duplicated()]


def _normalize_keys(values: pd.Series) -> pd.Series:
    """Collapse whitespace, and strip the apostrophe that guards a formula in CSV."""
    return values.str.replace(r"\s+", " ", regex=True).str.strip().str.lstrip("'")


def _select_key_column(left: pd.DataFrame, right: pd.DataFrame, both_have_ids: bool) -> str | None:
    """Select the column to join on. Return None if no shared column can verify the ids."""
    ids = left[ID_COLUMN], right[ID_COLUMN]
    if not any(column.str.fullmatch(ROW_NUMBER_PATTERN).all() for column in ids):
        return ID_COLUMN
    shared_columns = [
        name
        for name in left
        if name in right and name not in {ID_COLUMN, *METADATA_COLUMNS}
        if not counts_rows(left[name])
    ]
    if both_have_ids and not any(map(counts_rows, ids)):
        # These are probably real ids, which only the text may overrule.
        shared_columns = [name for name in shared_columns if name == "text"]
    indices = _find_key_indices(*ids)
    for name in sorted(shared_columns, key=lambda name: (name != "text", -left[name].nunique())):
        left_values, right_values = _normalize_keys(left[name]), _normalize_keys(right[name])
        joined_values = right_values.reindex(indices).set_axis(left.index)
        is_mismatch = left_values != joined_values
        if not is_mismatch.any():
            if right_values.nunique() > len(right_values) / 2:
                return ID_COLUMN
            continue
        # The ids pair different posts if the mismatched values occur in other rows.
        unique_mismatches = left_values[is_mismatch].drop_duplicates(keep=False)
        relocated_count = unique_mismatches.isin(right_values.drop_duplicates(keep=False)).sum()
        is_permutation = left_values.sort_values().array.equals(joined_values.sort_values().array)
        if is_permutation or relocated_count > is_mismatch.sum() / 2:
            return name
        # Text that was merely preprocessed differs too, but then the files have the same rows.
        has_same_rows = len(left) == len(right) and (indices >= 0).all()
        if name == "text" and not has_same_rows and is_mismatch.mean() > 0.5:
            return name
    if not both_have_ids and "text" in shared_columns and not ids[0].equals(ids[1]):
        return "text"
    return None


def _check_unverified_ids(
    posts: pd.DataFrame, labelled: pd.DataFrame, source: str | Path, both_have_text: bool
) -> None:
    """Raise an error if joining on `tweet_id` would pair row numbers with ids."""
    left_ids, right_ids = (
        table["tweet_id"].fillna("").reset_index(drop=True) for table in (posts, labelled)
    )
    if not (has_ids(posts) and has_ids(labelled)):
        if not left_ids.equals(right_ids):
            if has_ids(posts) or has_ids(labelled):
                subject = "the other file" if has_ids(labelled) else "this file"
                cause = f"{subject} has no id column, and row numbers cannot be joined to ids"
            else:
                cause = "the files have no id column, and their row numbers differ"
            raise VaxxError(
                f"{source}: {cause} (this file has {len(labelled):,} rows, the other "
                f"{len(posts):,}). Give both files an id or text column. To pair rows in order, "
                "give both the same rows and no id column."
            )
        if not both_have_text:
            logger.warning(f"{source}: with no ids, rows are paired in order.")
        return
    # The ids of a sheet are those of its posts, whether or not they are row numbers.
    is_sheet = "sampled" in posts or "sampled" in labelled
    if is_sheet or left_ids.equals(right_ids) or not any(map(counts_rows, (left_ids, right_ids))):
        return
    indices = _find_key_indices(left_ids, right_ids)
    if (indices >= 0).all():
        left_labels, right_labels = (table["label"].to_numpy(object) for table in (posts, labelled))
        agrees_by_row = left_labels == right_labels[: len(left_labels)]
        agrees_by_id = left_labels == right_labels[indices]
        # McNemar's test, at two standard errors. A wrong pairing agrees only by chance.
        standard_error = np.sqrt((agrees_by_row != agrees_by_id).sum())
        if agrees_by_row.sum() - agrees_by_id.sum() > 2 * standard_error:
            raise VaxxError(
                f"{source}: one file's ids are consecutive and appear to be row numbers: "
                f"{agrees_by_row.sum():,} labels agree in row order, but {agrees_by_id.sum():,} "
                "by id. To pair rows in order, remove both id columns. If both hold real ids, "
                "sort both files by id."
            )
    if counts_rows(right_ids) and any(name.startswith("p_") for name in labelled):
        logger.warning(
            f"{source}: tweet_id holds consecutive numbers. If the posts given to `vaxx predict` "
            "had no ids, these are row numbers, and the gold ids must be the same row numbers."
        )


def _find_ambiguous_keys(left: pd.DataFrame, right: pd.DataFrame) -> pd.Index:
    """Find the repeated keys for which the order of pairing would change the result."""
    repeated = right[right["key"].duplicated(keep=False)].groupby("key")["label"]
    keys = repeated.size().index[repeated.nunique(dropna=False) > 1].intersection(left["key"])
    left_labels = left[left["key"].isin(keys)].groupby("key")["label"]
    is_symmetric = (left_labels.nunique()[keys] == 1) & (
        left_labels.size()[keys] == repeated.size()[keys]
    )
    return keys[~is_symmetric.to_numpy()]
