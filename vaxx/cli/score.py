"""`vaxx score`: predictions against gold labels, or one coder against another."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vaxx.evaluation.agreement import agreement
from vaxx.exceptions import VaxxError
from vaxx.io.columns import TWEETS, plain
from vaxx.io.options import Reading
from vaxx.io.pairing import match_rows
from vaxx.io.readers import check_where, has_ids, read_labels


def score_files(predictions: Path, gold: Path, reading: Reading, as_json: bool) -> Iterator[str]:
    """Yield the figures of `agreement`, as lines or as one JSON object.

    Only posts that have a gold label and a prediction not made by a human are scored.
    """
    given, truth = read_labels(predictions, reading), read_labels(gold, reading)
    check_where(reading, [given, truth], gold)
    if reading.where and has_ids(given) and has_ids(truth) and not truth.attrs["where"]:
        # A gold file that lacks the column keeps the rows that the predictions have kept.
        truth = truth[truth["tweet_id"].isin(given["tweet_id"])]
    has_gold_label = truth["label"].notna()
    if not has_gold_label.any():
        selection = " that --where selects" if reading.where else ""
        raise VaxxError(f"{gold}: no row{selection} has a label. Fill in its label column.")
    indices = match_rows(truth, given, predictions, allow_subset=True)
    is_human = _get_human_mask(given)
    is_scored = ~is_human[indices]
    if not is_scored.any():
        raise VaxxError(
            f"{predictions}: label_source is human for all {len(indices):,} posts that {gold.name} "
            "labels, so no prediction is left to score. Use gold labels that were not in --train."
        )
    truth = truth[has_gold_label][is_scored]
    predicted = given["label"].iloc[indices[is_scored]].set_axis(truth.index)
    row_counts = {
        "prediction_rows": len(given),
        "human_rows": int(is_human.sum()),
        "unlabelled_gold_rows": int((~has_gold_label).sum()),
    }
    if empty := predicted.isna().sum():
        print(
            f"{predictions}: {empty} empty labels count as wrong, except in kappa.", file=sys.stderr
        )
    found = agreement(_with_our_names(truth, reading), predicted, reading.classes)
    if as_json:
        yield json.dumps(found | row_counts)
        return
    first = {name: value for name, value in found.items() if name.startswith(("score", "f1_"))}
    width = max(10, *map(len, first))
    yield from (f"{name:<{width}} {value:6.2f}" for name, value in first.items())
    if len(truth) < len(given) or row_counts["unlabelled_gold_rows"]:
        yield f"\nScored {len(truth):,} of the {len(given):,} rows of {predictions.name}."
    if count := row_counts["human_rows"]:
        yield (
            f"Rows left out, since their label_source is human: {count:,}, of which "
            f"{(~is_scored).sum():,} have a gold label."
        )
    if count := row_counts["unlabelled_gold_rows"]:
        yield f"Rows of {gold.name} left out, since they have no label: {count:,}."
    yield f"\nWith 95% intervals: {_brief(found)}"
    for topic, figures in found.get("topics", {}).items():
        yield f"  {topic!r}: {_brief(figures)}"
    yield f"\nRows are the labels of {gold.name}, and columns those of {predictions.name}:"
    yield pd.DataFrame(found["confusion"]).T.to_string()


def _get_human_mask(predictions: pd.DataFrame) -> np.ndarray:
    """Return whether each row's `label_source` is "human"; all False without that column."""
    for name in predictions:
        if plain(name) == plain("label_source"):
            return (predictions[name].str.strip().str.lower() == "human").to_numpy()
    return np.zeros(len(predictions), bool)


def _brief(found: dict[str, Any]) -> str:
    return (
        "score {score:.1f} [{low:.1f}, {high:.1f}], Cohen's kappa {kappa:.2f} "
        "[{kappa_low:.2f}, {kappa_high:.2f}], on {posts:,} posts"
    ).format(**found)


def _with_our_names(gold: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The labels, and the first column that fits each of author, text and topic."""
    table, columns = gold[["label"]], {plain(name): name for name in gold}
    for role in ("user_id", "text", "target"):
        names = [reading.columns.get(role, role), *" ".join(TWEETS[role]).split()]
        if found := [columns[plain(name)] for name in names if plain(name) in columns]:
            table = table.assign(**{role: gold[found[0]]})
    return table
