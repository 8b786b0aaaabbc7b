"""Choosing posts to label. The three kinds serve different ends, and a sheet records its kind."""

import re
from collections.abc import Sequence
from hashlib import sha1
from typing import Any

import numpy as np
import pandas as pd

from vaxx.analysis.calibration import calibrate_logits, predict_cross_fitted_logits
from vaxx.analysis.frames import compute_random_numbers, draw_random_sample, get_post_keys
from vaxx.data.copies import copy_codes
from vaxx.data.sheets import DESIGN_COLUMNS
from vaxx.estimator import nested_estimators
from vaxx.exceptions import VaxxError
from vaxx.io.conditions import match_conditions, parse_conditions
from vaxx.labels import STANCES, Classes, label_codes, label_set, most_likely
from vaxx.systems.stacking import StanceClassifier
from vaxx.text.fitting import class_probabilities, fit_copy

KINDS = ("random", "informative", "suspect")
MOST_READ, MOST_READ_SLOWLY = 50_000, 2_000  # random candidates, for n-grams and for encoders
FOR_THE_RAREST = 3 / 8


def sample_posts(
    posts: pd.DataFrame,
    size: int,
    kind: str = "random",
    model: Any = None,
    classes: Classes | None = None,
    others: pd.DataFrame | None = None,
    seed: int = 0,
    where: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Select up to `size` posts to label. The result does not depend on the order of the rows.

    Parameters
    ----------
    posts : DataFrame
        All the posts, with `text`, and a `label` for those that have one.
    size : int
    kind : {"random", "informative", "suspect"}, default="random"
        "random" is a simple random sample of the unlabelled posts, as is any prefix of it. Only
        this kind corrects prevalence estimates. "informative" is active learning; with no labels,
        `model` must know the topic, as `TopicEnsemble` does. "suspect" is label-error detection:
        it lists labelled posts, the likeliest error first, with `given_label` and `model_label`.
    model : estimator, default=StanceClassifier()
    classes : sequence, optional
        By default, the label set of all the labels.
    others : DataFrame, optional
        Further labelled posts, which train the model.
    seed : int, default=0
    where : str or sequence of str, default=()
        Conditions that restrict `posts`, such as "lang=es". The sheet records them.

    Returns
    -------
    DataFrame
        The columns `tweet_id, text, label, sampled`, and the design of a random sample:
        `sampling_frame, inclusion_probability, draw_order`.

    Examples
    --------
    >>> sheet = sample_posts(pd.DataFrame({"text": ["a", "b"], "label": ["NONE", None]}), 5)
    >>> sheet[["tweet_id", "text", "sampled", "inclusion_probability", "draw_order"]]
      tweet_id text sampled  inclusion_probability  draw_order
    0        2    b  random                    1.0           1
    """
    if kind not in KINDS or size < 1:
        raise VaxxError(f"kind must be one of {', '.join(KINDS)}, and size at least 1.")
    conditions = parse_conditions(where)
    posts = posts.reset_index(drop=True).drop(columns=DESIGN_COLUMNS, errors="ignore")
    posts = posts.assign(label=posts.get("label"), tweet_id=posts.get("tweet_id", posts.index + 1))
    posts = posts[match_conditions(posts, conditions)].replace({"label": {"": None}})
    labelled = pd.concat([posts, others], ignore_index=True).dropna(subset="label")
    size = min(size, len(posts) + len(labelled))
    classes = label_set(labelled["label"]) if classes is None else classes
    model = StanceClassifier() if model is None else model
    extra_columns = []
    if kind == "random":
        selected = draw_random_sample(posts, size, seed, conditions)
        extra_columns = DESIGN_COLUMNS
    elif kind == "suspect":
        selected = _rank_label_errors(_shuffle_posts(labelled, seed), model, classes)[:size]
        extra_columns = ["given_label", "model_label"]
    elif len(selected := _shuffle_posts(posts[posts["label"].isna()], seed)):
        selected = _shuffle_posts(_informative(selected, labelled, size, model, classes), seed)
    sheet = selected.filter(["tweet_id", "target", "text"]).assign(label="", sampled=kind)
    sheet = sheet.astype("str").join(selected.filter(extra_columns)).reset_index(drop=True)
    sheet = sheet.assign(**{name: sheet.get(name, "") for name in DESIGN_COLUMNS})
    sheet.attrs = {"choices": [str(label) for label in classes]}
    return sheet


def _shuffle_posts(posts: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Shuffle independently of the row order, and of the random sample with the same seed."""
    keys = get_post_keys(posts, "text")
    numbers = compute_random_numbers(keys, posts["tweet_id"], f"shuffle {seed}")
    return posts.iloc[np.argsort(numbers)].reset_index(drop=True)


def _rank_label_errors(labelled: pd.DataFrame, model: Any, classes: Classes) -> pd.DataFrame:
    """Sort the unreviewed labelled posts by the cross-fitted probability of their label."""
    if labelled["label"].nunique() < 2:
        raise VaxxError("Finding suspect labels needs labels of at least two classes.")
    codes = label_codes(labelled["label"], classes)
    logits = predict_cross_fitted_logits(model, labelled, classes)
    probabilities = calibrate_logits(logits, codes, np.ones(len(codes)))
    labelled = labelled.assign(
        given_label=labelled["label"].astype("str"),
        model_label=most_likely(probabilities, classes).astype(str),
    )
    ranked = labelled.iloc[np.argsort(probabilities[np.arange(len(codes)), codes], kind="stable")]
    return ranked[ranked.reindex(columns=["checked"])["checked"] != "yes"]


def _informative(
    unlabelled: pd.DataFrame, labelled: pd.DataFrame, size: int, model: Any, classes: Classes
) -> pd.DataFrame:
    """The likeliest posts of a rare class, and those on which the model is most torn."""
    told = next((part for part in nested_estimators(model) if hasattr(part, "verdicts")), None)
    pool = unlabelled[: max(4 * size, MOST_READ if told is None else MOST_READ_SLOWLY)]
    copies = pd.Series(copy_codes(pd.concat([labelled["text"], pool["text"]])))
    pool = pool[~copies.duplicated().to_numpy()[len(labelled) :]]
    counts = np.bincount(label_codes(labelled["label"], classes), minlength=len(classes))
    if pool.empty:
        return pool
    if told is not None and (counts == 0).any() and tuple(classes) == STANCES:
        # Until each stance has a label, take turns among each one's likeliest posts.
        place = (-told.verdicts(pool)).argsort(axis=0).argsort(axis=0).min(axis=1)
        return pool.iloc[np.argsort(place, kind="stable")[:size]]
    if (counts > 0).sum() < 2:
        raise VaxxError(
            "Informative posts need labels of two classes to start from, or else --topic with the "
            "three stances. Label a random sheet first."
        )
    chances = class_probabilities(fit_copy(model, labelled, labelled["label"]), pool, classes)
    rarest = np.where(counts > 0, counts, np.inf).argmin()
    wanted = round(size * FOR_THE_RAREST * (counts[rarest] < counts.max() / 2))
    likeliest = np.argsort(-chances[:, rarest], kind="stable")[:wanted]
    torn = np.argsort(np.diff(np.sort(chances, axis=1)[:, -2:]).ravel(), kind="stable")
    return pool.iloc[pd.unique(np.append(likeliest, torn))[:size]]


def list_name(kind: str, language: str, posts: pd.DataFrame) -> str:
    """A list's file name. Another topic's list, or one drawn after more labels, has another."""
    topics = posts.get("target", pd.Series()).dropna()[:1]
    topic = [_slug(topic) for topic in topics]
    return "_".join(["label_next", kind, language, *topic, str(posts["label"].count())]) + ".xlsx"


def _slug(topic: str) -> str:
    """A topic as part of a file's name. If that loses anything, a digest tells topics apart."""
    slug = re.sub(r"[\W_]+", "-", topic)[:40]
    return slug if slug == topic else f"{slug}-{sha1(topic.encode()).hexdigest()[:8]}"
