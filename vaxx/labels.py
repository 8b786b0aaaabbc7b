"""Label sets, and the one rule by which predictions are scored."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

STANCES = ("AGAINST", "FAVOR", "NONE")
MAX_CLASSES = 20

Classes: TypeAlias = Sequence[Any] | np.ndarray | pd.Index


def label_set(labels: Any) -> tuple[Any, ...]:
    """The classes that some labels belong to: STANCES if they all fit, or else their own.

    >>> label_set(["FAVOR", None]), label_set(["pro", "anti", "pro"])
    (('AGAINST', 'FAVOR', 'NONE'), ('anti', 'pro'))
    """
    distinct = pd.Series(np.asarray(labels, dtype=object)).dropna().unique().tolist()
    if set(distinct) <= set(STANCES):
        return STANCES
    if len({isinstance(label, str) for label in distinct}) > 1:
        raise ValueError("The labels mix text and numbers. Use one or the other.")
    for label in map(str, set(distinct) - set(STANCES)):
        if not label.strip():
            raise ValueError("Some labels are blank. Leave those rows out.")
        if stance := _find_misspelled_stance(label, set(STANCES) & set(distinct)):
            raise ValueError(
                f"The labels {stance!r} and {label!r} are one class. Spell them alike."
            )
    spellings: dict[str, Any] = {}
    for label in sorted(distinct):
        twin = spellings.setdefault(str(label).strip().casefold(), label)
        if twin != label:
            raise ValueError(f"The labels {twin!r} and {label!r} are one class. Spell them alike.")
    return tuple(spellings.values())


def _find_misspelled_stance(label: str, stances: set[str]) -> str | None:
    """Find the one of `stances` of which `label` is a misspelling, if any."""
    if not stances - {"NONE"}:  # NONE alone belongs to many label sets, such as NONE, ONE, MANY
        return None
    matches = get_close_matches(label.upper(), stances, cutoff=0.8)
    # A prefix of two or more letters makes another word, as in UNFAVOR.
    return next((s for s in matches if not label.strip().upper()[2:].endswith(s)), None)


def label_codes(labels: Any, classes: Classes, allow_missing: bool = False) -> np.ndarray:
    """Each label's position in `classes`. A missing label, where allowed, comes after them all."""
    values = np.asarray(labels, dtype=object)
    codes = pd.Index(classes, dtype=object).get_indexer(values)
    if allow_missing:
        codes[pd.isna(values)] = len(classes)
    if (codes < 0).any():
        known = ", ".join(map(str, classes))
        raise ValueError(f"The label {values[codes < 0][0]!r} is not one of the classes: {known}.")
    return codes


def most_likely(probabilities: np.ndarray, classes: Classes = STANCES) -> np.ndarray:
    """The class with the highest probability in each row."""
    return np.array(classes)[np.argmax(probabilities, axis=1)]


def are_stances(classes: Classes) -> bool:
    """Whether these are the three stances, in any order or case."""
    return sorted(str(label).upper() for label in classes) == list(STANCES)


def scored_classes(classes: Classes) -> list[Any]:
    """The classes whose F1 the score averages: all of them, except NONE among the stances."""
    if are_stances(classes):
        return [label for label in classes if label.upper() != "NONE"]
    return list(classes)


def score_name(classes: Classes) -> str:
    """What the score is, in words."""
    if are_stances(classes):
        return "the mean of F1(AGAINST) and F1(FAVOR)"
    return f"macro-F1, the mean F1 of the {len(classes)} classes"


def tally(gold: Any, predicted: Any, classes: Classes, groups: Any = None) -> np.ndarray:
    """Count each class's hits, misses and false alarms, as three rows.

    With `groups`, numbered from 0, the result holds one such table per group.
    """
    if len(gold) != len(predicted):
        raise ValueError(f"There are {len(gold)} gold labels but {len(predicted)} predictions.")
    truth = label_codes(gold, classes)
    guess = label_codes(predicted, classes, allow_missing=True)
    group = np.zeros(len(truth), int) if groups is None else groups
    wrong = truth != guess
    counts = np.zeros((group.max(initial=0) + 1, 3, len(classes) + 1), int)
    np.add.at(counts, (group, wrong.astype(int), truth), 1)
    np.add.at(counts, (group[wrong], 2, guess[wrong]), 1)
    counts = counts[..., :-1]  # giving no answer is a miss, but no false alarm
    return counts[0] if groups is None else counts


def f1_by_class(counts: np.ndarray) -> np.ndarray:
    """Each class's F1, from 0 to 100, for one tally or an array of them."""
    hits, misses, false_alarms = np.moveaxis(counts, -2, 0)
    return 200 * hits / np.maximum(2 * hits + misses + false_alarms, 1e-12)


def score_tally(counts: np.ndarray, classes: Classes) -> np.ndarray:
    """The score of one tally or an array of them."""
    return f1_by_class(counts)[..., label_codes(scored_classes(classes), classes)].mean(axis=-1)


def score(gold: Any, predicted: Any, classes: Classes | None = None) -> float:
    """The score, from 0 to 100. A missing prediction is a miss.

    Where the gold labels are stances, it is the mean of F1(AGAINST) and F1(FAVOR). For any other
    set it is macro-F1, over `classes` if they are given and otherwise over those that occur.

    >>> round(score(["AGAINST", "FAVOR", "NONE"], ["AGAINST", "FAVOR", "FAVOR"]), 1)
    83.3
    >>> round(score(["anti", "pro", "unsure"], ["anti", "pro", "pro"]), 1)
    55.6
    """
    if classes is None:
        classes = label_set(gold)
        if classes != STANCES:
            classes = label_set([*gold, *predicted])
    return float(score_tally(tally(gold, predicted, classes), classes))
