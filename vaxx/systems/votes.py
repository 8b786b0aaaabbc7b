"""Two ways to vote. Both take an array of voters by tweets by classes."""

import numpy as np


def majority_vote(probabilities: np.ndarray) -> np.ndarray:
    """Shares of the votes. A tie goes to the tied class with the highest mean probability.

    That mean counts as one more vote, split among the classes: enough to settle a tie, and never
    enough to overturn a majority.
    """
    votes = np.eye(probabilities.shape[2])[probabilities.argmax(axis=2)].sum(axis=0)
    return (votes + probabilities.mean(axis=0)) / (len(probabilities) + 1)


def weighted_vote(probabilities: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean of the voters' probabilities, each weighted by its score."""
    return np.average(probabilities, axis=0, weights=scores if np.any(scores) else None)
