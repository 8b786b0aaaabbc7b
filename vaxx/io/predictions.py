"""The table of predictions that `vaxx predict` writes."""

from pathlib import Path

import numpy as np
import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.labels import Classes, most_likely


def build_prediction_table(
    ids: pd.Series,
    probabilities: np.ndarray,
    classes: Classes,
    human_labels: pd.Series | None = None,
    input_columns: pd.DataFrame | None = None,
    reasons: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Build `tweet_id, label`, a `p_CLASS` per class, any other columns, and `label_source`.

    Parameters
    ----------
    ids : Series
    probabilities : ndarray of shape (n_posts, n_classes)
    classes : sequence
    human_labels : Series, optional
        Each post's given label, or a missing value. It takes precedence over the model's.
    input_columns : DataFrame, optional
        Columns to copy. A name that is taken gets the prefix `input_`.
    reasons : DataFrame, optional
        The result of `vaxx.reasons`.
    """
    table = pd.DataFrame({"tweet_id": ids.array, "label": most_likely(probabilities, classes)})
    table[[f"p_{str(name).lower()}" for name in classes]] = probabilities.round(7)
    last_columns = table[[]] if reasons is None else reasons.reset_index(drop=True)
    last_columns = last_columns.assign(label_source="model")
    if human_labels is not None:
        is_human = human_labels.notna().to_numpy()
        table.loc[is_human, "label"] = human_labels[is_human].to_numpy()
        last_columns.loc[is_human, "label_source"] = "human"
    for canonical_name, column in () if input_columns is None else input_columns.items():
        name = column.attrs.get("original_names", {}).get(canonical_name, canonical_name)
        if name != "tweet_id" or canonical_name != "tweet_id":
            while name in table or name in last_columns:
                name = f"input_{name}"
            table[name] = column.array
    return table.join(last_columns)


def check_not_model_labelled(posts: pd.DataFrame, path: Path) -> None:
    """Refuse to train on an output of `vaxx predict` in which no model label was corrected."""
    if is_model_labelled(posts[posts.reindex(columns=["label_source"])["label_source"] != "human"]):
        raise VaxxError(
            f"{path}: its labels are a model's own guesses, as its p_ columns show, so they prove "
            "nothing. Train on labels that people gave. If you checked these, delete those columns."
        )


def is_model_labelled(table: pd.DataFrame) -> bool:
    """Whether the table has rows, and each label has the highest probability in its row."""
    if "label" not in table or table.empty:
        return False
    probabilities = table.filter(regex="^p_").apply(pd.to_numeric, errors="coerce")
    indices = probabilities.columns.get_indexer("p_" + table["label"].str.lstrip("'").str.lower())
    if (indices < 0).any():
        return False
    values = probabilities.to_numpy(float)
    maxima = np.where(values <= 1, values, 0).max(axis=1)
    return bool((values[np.arange(len(table)), indices] >= maxima).all())
