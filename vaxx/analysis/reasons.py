"""Why the stack gave each post its label."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from vaxx.data.words import blocks, split_at_spaces
from vaxx.systems.pooling import pool_weights
from vaxx.systems.stacking import StanceClassifier
from vaxx.text.ngrams import BLOCK_CHARACTERS, BLOCK_ROWS, NgramFeatures
from vaxx.text.preprocessing import preprocess

WORDS = 3


def reasons(stack: StanceClassifier, posts: pd.DataFrame, evidence: Any = None) -> pd.DataFrame:
    """For each post, the `runner_up` to its label, and what put the label ahead of that.

    `why_text` and the like give each source's part. They add up to the logarithm of how many times
    likelier the label is, and a negative one argued for the runner-up. `why_words` lists the words
    whose n-grams did most for the label. `evidence` saves calling `stack.weigh_up(posts)` again.
    """
    evidence = stack.weigh_up(posts) if evidence is None else evidence
    weighed = evidence * pool_weights(evidence, stack.pools_)[:, :, None]
    first, second = np.argsort(-weighed.sum(axis=1), axis=1, kind="stable")[:, :2].T
    rows = np.arange(len(posts))
    parts = (weighed[rows, :, first] - weighed[rows, :, second]).round(3) + 0.0
    table = pd.DataFrame(parts, posts.index, [f"why_{name}" for name in stack.sources_])
    table.insert(0, "runner_up", stack.classes_[second])
    text = stack.text_model_
    text = getattr(text, "models_", [text])[0]  # of an ensemble, the first member
    if hasattr(text, "ngram_weights"):
        linear = text.ngrams_, text.ngram_weights()
        texts, found = posts["text"], []
        for block in blocks(texts, 4 * BLOCK_ROWS, 4 * BLOCK_CHARACTERS):
            found += _weightiest(*linear, texts.iloc[block], first[block], second[block])
        table["why_words"] = pd.array(found, "str")
    return table


def _weightiest(
    ngrams: NgramFeatures, weights: list[np.ndarray], texts: pd.Series, first: Any, second: Any
) -> list[str]:
    words = split_at_spaces(pc.utf8_lower(preprocess(texts, ngrams.steps)))
    leans = sum(
        counter.count(words.distinct) @ (tfidf.idf_[:, None] * its_weights)
        for (counter, tfidf), its_weights in zip(ngrams.kinds, weights, strict=False)
    )
    used = pd.DataFrame({"post": words.owners, "word": words.numbers}).drop_duplicates()
    post, word = used["post"].to_numpy(), used["word"].to_numpy()
    used["push"] = np.asarray(leans)[word, first[post]] - np.asarray(leans)[word, second[post]]
    top = used[used["push"] > 0].sort_values("push", ascending=False, kind="stable")
    spelled, found = words.distinct.to_pylist(), [[] for _ in texts]  # type: ignore[var-annotated]
    for owner, number in top.groupby("post").head(WORDS)[["post", "word"]].to_numpy().tolist():
        found[owner].append(spelled[number][:40])
    return [" ".join(each) for each in found]
