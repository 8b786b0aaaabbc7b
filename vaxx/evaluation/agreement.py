"""Two sets of labels for the same posts: a model's and the gold, or two coders'."""

from typing import Any

import numpy as np
import pandas as pd

from vaxx.data.topics import about, topics_of
from vaxx.evaluation.predictions import Predictions
from vaxx.labels import Classes, label_codes


def agreement(gold: pd.DataFrame, given: pd.Series, classes: Classes) -> dict[str, Any]:
    """The score, each class's F1 and Cohen's kappa; the confusion table; and each topic's figures.

    `gold` has `label`, and any of `user_id`, `text` and `target`. The intervals come from drawing
    authors, or posts where they have none.
    """
    rows = pd.Series(np.arange(len(gold)), gold.index).astype("str")
    posts = gold.filter(["label", "user_id", "target"]).assign(text=gold.get("text", rows))
    posts = posts.assign(text=posts["text"].mask(posts["text"] == "", rows), given=given)
    found = _figures(posts, classes)
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, (label_codes(gold["label"], classes), label_codes(given, classes, True)), 1)
    table = pd.DataFrame(counts, classes, [*classes, "(empty)"])
    found["confusion"] = table.iloc[:, : len(classes) + counts[:, -1].any()].to_dict("index")
    if "target" in posts:
        posts["target"] = posts["target"].str.strip().replace("", "(no topic)")
        topics = list(topics_of({"gold": posts}).values())  # type: ignore[dict-item]
        if len(topics) > 1:
            found["topics"] = {topic: _figures(about(topic, posts), classes) for topic in topics}
    return found


def _figures(posts: pd.DataFrame, classes: Classes) -> dict[str, Any]:
    answers = Predictions.from_labels(posts, posts["given"], classes)
    value, low, high = answers.estimate
    # A coder who stopped early has not disagreed, so kappa takes the posts that both labelled.
    both = posts["given"].notna().to_numpy()
    coded = answers if both.all() or not both.any() else answers.subset(both)
    kappas = np.percentile(_kappa(coded.resampled_counts[:, 0]), [2.5, 97.5]).tolist()
    found = {"score": value} | {f"f1_{str(name).lower()}": f1 for name, f1 in answers.f1.items()}
    found |= {"low": low, "high": high, "kappa": float(_kappa(coded.counts.sum(axis=0)[0]))}
    return found | {"kappa_low": kappas[0], "kappa_high": kappas[1], "posts": len(posts)}


def _kappa(counts: np.ndarray) -> np.ndarray:
    """Cohen's kappa from tallies. If both sides only ever give one same label, it is taken as 0."""
    hits, misses, false_alarms = np.moveaxis(counts, -2, 0)
    total = (hits + misses).sum(axis=-1)
    luck = ((hits + misses) * (hits + false_alarms)).sum(axis=-1) / total**2
    return (hits.sum(axis=-1) / total - luck) / np.maximum(1 - luck, 1e-12)
