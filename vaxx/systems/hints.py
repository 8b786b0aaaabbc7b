"""Another model's labels as a source of evidence."""

from typing import Self

import numpy as np
import pandas as pd

from vaxx.estimator import Source, as_evidence
from vaxx.io.values import STANCE_SPELLINGS

HEAD_START = 2  # a hint that names a class starts as though it had been right this often


class Hint(Source):
    """The labels that another model, such as an LLM, has left in `column`. They are never truth.

    What each answer means is learned from the labelled posts. So the answers may be in any words,
    a model that is often wrong counts for little, and an empty cell says nothing.
    """

    def __init__(self, column: str = "hint") -> None:
        self.column = column

    @property
    def feature_columns(self) -> list[str]:
        """The columns that it reads."""
        return [self.column]

    def fit(self, posts: pd.DataFrame, labels: pd.Categorical) -> Self:
        """Count how the posts with each answer were labelled."""
        said, truth = _answers(posts[self.column]), pd.get_dummies(labels).astype(float)
        names = _answers(pd.Series(labels.categories))
        counts = truth.groupby(said.to_numpy()).sum()
        counts = counts.reindex(counts.index.union(names.dropna().unique()), fill_value=0)
        usual = (counts.sum() + 1) / (counts.sum() + 1).sum()
        counts += HEAD_START * (counts.index.to_numpy()[:, None] == names.to_numpy())
        # How much commoner each class is under an answer than in general.
        lift = (counts + usual).div(counts.sum(axis=1) + 1, axis=0) / usual
        lift = lift.div(lift.sum(axis=1), axis=0)
        self.evidence_ = pd.DataFrame(as_evidence(lift.to_numpy()), lift.index)
        return self

    def evidence(self, posts: pd.DataFrame) -> np.ndarray:
        """What each post's answer has meant before."""
        return self.evidence_.reindex(_answers(posts[self.column])).fillna(0).to_numpy()


def _answers(cells: pd.Series) -> pd.Series:
    tidy = cells.astype("str").str.lower().str.strip(" \t\r\n.*\"'")
    return tidy.replace(STANCE_SPELLINGS).mask(tidy == "")
