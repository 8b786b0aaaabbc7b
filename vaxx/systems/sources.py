"""Any classifier as a source of the stack."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from vaxx.data.words import blocks
from vaxx.estimator import Source, as_evidence
from vaxx.progress import progress
from vaxx.text.fitting import CachedFit, class_probabilities, fit_and_predict

MAX_CHUNK_CHARACTERS = 5_000_000  # long posts make for shorter chunks


class ModelSource(Source):
    """A classifier's centered log-probabilities. They are 0 for a class that it never saw.

    Parameters
    ----------
    model : estimator
    chunk_size : int, optional
        Maximum number of posts per prediction. By default there is one, through the cache.
    n_jobs : int, default=1
        Number of chunks that are predicted at once.
    """

    def __init__(self, model: Any, chunk_size: int | None = None, n_jobs: int = 1) -> None:
        self.model = model
        self.chunk_size = chunk_size
        self.n_jobs = n_jobs

    def fit(self, posts: pd.DataFrame, labels: pd.Categorical) -> Self:
        """Fit a copy of the model."""
        self.classes_ = pd.Categorical(labels).categories
        self.fit_ = CachedFit(self.model, posts, labels)
        return self

    def evidence(self, posts: pd.DataFrame) -> np.ndarray:
        """Predict the logits."""
        if self.chunk_size is None or posts.empty:
            probabilities = self.fit_.probabilities(posts, self.classes_)
        else:
            probabilities = self._predict_chunks(posts, self.chunk_size)
        return _convert_to_logits(probabilities, self.classes_.isin(self.fit_.model.classes_))

    def fit_and_judge(
        self, posts: pd.DataFrame, labels: pd.Categorical, new: pd.DataFrame
    ) -> np.ndarray:
        """Fit a copy and predict `new`. The cache stores the predictions, and not the model."""
        probabilities = fit_and_predict(self.model, posts, labels, [new], labels.categories)[0]
        is_seen = np.isin(range(len(labels.categories)), labels.codes)
        return _convert_to_logits(probabilities, is_seen)

    def _predict_chunks(self, posts: pd.DataFrame, chunk_size: int) -> np.ndarray:
        # Inside a tuple, a chunk travels with its task, so Dask can rerun it if a worker is lost.
        tasks = (
            delayed(_predict_chunk)(self.fit_.model, (posts.iloc[rows], self.classes_))
            for rows in blocks(posts["text"], chunk_size, MAX_CHUNK_CHARACTERS)
        )
        parallel = Parallel(self.n_jobs, prefer="threads", return_as="generator", batch_size=1)
        results = []
        with progress("Predicting", total=len(posts), unit="post") as bar:
            for result in parallel(tasks):
                results.append(result)
                bar.update(len(result))
        return np.concatenate(results)


def _predict_chunk(model: Any, arguments: tuple[pd.DataFrame, pd.Index]) -> np.ndarray:
    return class_probabilities(model, *arguments)


def _convert_to_logits(probabilities: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    logits = np.zeros_like(probabilities)
    if is_seen.any():
        logits[:, is_seen] = as_evidence(probabilities[:, is_seen])
    return logits
