"""A system's answers on one split, with their score and its uncertainty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from vaxx.data.copies import copy_codes
from vaxx.data.ids import author_codes
from vaxx.data.sheets import is_actively_selected
from vaxx.exceptions import VaxxError
from vaxx.labels import STANCES, Classes, f1_by_class, label_codes, most_likely, score_tally, tally

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """How to word a difference: "beats" only if the interval excludes zero."""
        if self.low > 0:
            return "beats"
        return "loses to" if self.high < 0 else "cannot be told apart from"

    def __str__(self) -> str:
        return f"{self.value:.1f} [{self.low:.1f}, {self.high:.1f}]"


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """Tweets, and probabilities for them: an array of seeds by tweets by `classes`.

    A row of zeros means that the system gave no answer. Tweets that were labelled because a model
    found them hard are no test of it, so they count in no score.
    """

    tweets: pd.DataFrame
    by_seed: np.ndarray
    classes: Classes = STANCES

    @classmethod
    def from_labels(cls, tweets: pd.DataFrame, labels: Any, classes: Classes = STANCES) -> Self:
        """Wrap plain labels, such as a published run's."""
        certain = np.eye(len(classes) + 1, len(classes))
        return cls(tweets, certain[label_codes(labels, classes, allow_missing=True)][None], classes)

    @property
    def probabilities(self) -> np.ndarray:
        """The mean over seeds, with one column per class."""
        return self.by_seed.mean(axis=0)

    @property
    def labels(self) -> np.ndarray:
        """The most probable class of each tweet."""
        return most_likely(self.probabilities, self.classes)

    @property
    def has_gold(self) -> bool:
        """Whether the tweets have labels to score against."""
        return "label" in self.tweets and bool(self.tweets["label"].notna().all())

    @cached_property
    def scored(self) -> np.ndarray:
        """Which tweets count in the score."""
        scored = ~is_actively_selected(self.tweets)
        if not scored.any():
            raise VaxxError(
                "Every label to score comes from a list of uncertain posts, which are no fair "
                "test. Label some posts drawn at random too."
            )
        return scored

    @cached_property
    def counts(self) -> np.ndarray:
        """A tally for each of the `independent_units`, and each seed."""
        tweets = self.tweets[self.scored]
        units, tallies = independent_units(tweets), []
        for each in self.by_seed[:, self.scored]:
            answers = pd.Series(most_likely(each, self.classes), dtype=object).where(each.any(1))
            tallies.append(tally(tweets["label"], answers, self.classes, units))
        return np.stack(tallies, axis=1)

    @property
    def f1(self) -> dict[Any, float]:
        """Each class's F1, averaged over seeds."""
        values = f1_by_class(self.counts.sum(axis=0)).mean(axis=0)
        return dict(zip(self.classes, values.tolist(), strict=True))

    @property
    def score(self) -> float:
        """The score, averaged over seeds."""
        return float(score_tally(self.counts.sum(axis=0), self.classes).mean())

    @cached_property
    def resampled_counts(self) -> np.ndarray:
        """The tallies of each bootstrap sample.

        The draws depend on the tweets alone, so two systems' samples are paired.
        """
        n_units, rng = len(self.counts), np.random.default_rng(0)
        flat = self.counts.reshape(n_units, -1).astype(float)
        draws = (rng.integers(n_units, size=n_units) for _ in range(RESAMPLES))
        totals = np.array([np.bincount(draw, minlength=n_units) @ flat for draw in draws])
        return totals.reshape(RESAMPLES, *self.counts.shape[1:])

    @property
    def resampled(self) -> np.ndarray:
        """The score on each bootstrap sample."""
        return score_tally(self.resampled_counts, self.classes).mean(axis=1)

    @property
    def estimate(self) -> Estimate:
        """The score with its interval."""
        return _estimate(self.score, self.resampled)

    def subset(self, rows: Any) -> "Predictions":
        """The same answers for some of the tweets, given by position or by mask."""
        rows = np.asarray(rows)
        return Predictions(self.tweets.iloc[rows], self.by_seed[:, rows], self.classes)

    def __repr__(self) -> str:
        return f"Predictions({len(self.tweets):,} tweets)"


def independent_units(tweets: pd.DataFrame) -> np.ndarray:
    """Number, from 0, the groups of tweets that succeed or fail together.

    A group is one author's tweets, or the copies of a text that several authors posted.
    """
    authors, copies = author_codes(tweets), copy_codes(tweets["text"])
    shared = pd.Series(authors).groupby(copies).transform("nunique") > 1
    return np.unique(np.where(shared, len(tweets) + copies, authors), return_inverse=True)[1]


def paired_difference(
    first: Predictions | list[Predictions], second: Predictions | list[Predictions]
) -> Estimate:
    """How much `first` scores above `second`, when both answer for the same resampled authors.

    Given two lists, one item per corpus, it is the mean of the differences.
    """
    sides = [side if isinstance(side, list) else [side] for side in (first, second)]
    pairs = list(zip(*sides, strict=True))
    if not all(isinstance(each, Predictions) for side in sides for each in side):
        raise VaxxError("Compare one split of each result, as in paired_difference(a.cv, b.cv).")
    if not all(np.array_equal(a.tweets["text"], b.tweets["text"]) for a, b in pairs):
        raise VaxxError("A paired test needs both systems' predictions for the same tweets.")
    return _estimate(
        np.mean([a.score - b.score for a, b in pairs]),
        np.mean([a.resampled - b.resampled for a, b in pairs], axis=0),
    )


def _estimate(value: Any, samples: np.ndarray) -> Estimate:
    return Estimate(float(value), *np.percentile(samples, [2.5, 97.5]).tolist())
