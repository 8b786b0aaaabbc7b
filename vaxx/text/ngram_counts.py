"""Counting n-grams with array operations, once per distinct word rather than per occurrence.

An n-gram is numbered by the pair (number of its first n - 1 symbols, its last symbol). So a whole
level of n-grams is looked up in one call, and no n-gram is ever built as a string.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from vaxx.data.words import split_at_spaces, split_words

BREAK = -1  # a symbol that no n-gram contains


class _Levels:
    """The known n-grams of a sequence of symbols, for n from 1 to `longest`."""

    def __init__(self, longest: int, min_df: int) -> None:
        self.longest, self.min_df = longest, min_df
        self.known: list[pa.Array] = []  # a pandas index would be unsafe to share between threads

    def tally(
        self, symbols: np.ndarray, owners: np.ndarray, n_owners: int, uses: sparse.csr_array | None
    ) -> sparse.csr_array:
        """Count n-grams by tweet. `uses` maps tweets to owners, where owners are words.

        The first call learns the n-grams, and keeps those that `min_df` tweets have.
        """
        learning = not self.known
        starts = np.flatnonzero(symbols != BREAK)
        prefixes = np.zeros(len(starts), np.int64)
        rows, columns, width = [], [], 0
        for n in range(self.longest):
            last = symbols[starts + n]
            keys = np.where(last == BREAK, -1, (prefixes << 32) | last)
            if learning:
                codes, distinct = pd.factorize(keys, sort=True)
                counts = _matrix(owners[starts], codes, (n_owners, len(distinct)), uses)
                tweets = np.bincount(counts.indices, minlength=len(distinct))
                kept = (tweets >= self.min_df) & (distinct >= 0)
                self.known.append(pa.array(distinct[kept]))
                numbers = np.where(kept, kept.cumsum() - 1, -1)[codes]
            else:
                numbers = pc.index_in(keys, self.known[n]).fill_null(-1).to_numpy()
            starts, prefixes = starts[numbers >= 0], numbers[numbers >= 0].astype(np.int64)
            rows.append(owners[starts])
            columns.append(prefixes + width)
            width += len(self.known[n])
        return _matrix(np.concatenate(rows), np.concatenate(columns), (n_owners, width), uses)


class CharacterCounter:
    """Character 1-5-grams inside words, each word padded with spaces ("char_wb")."""

    def __init__(self, min_df: int) -> None:
        self.levels = _Levels(5, min_df)

    def count(self, texts: pa.Array) -> sparse.csr_array:
        """One row per text, one column per n-gram. The first call learns the n-grams."""
        owners, numbers, words = split_at_spaces(texts)
        uses = _matrix(owners, numbers, (len(texts), len(words)))
        lengths = pc.utf8_length(words).to_numpy() + 3
        padded = "".join([f" {word} \n" for word in words.to_pylist()])
        symbols = np.frombuffer(padded.encode("utf-32-le"), np.int32).copy()
        symbols[lengths.cumsum() - 1] = BREAK
        word_of = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
        return self.levels.tally(symbols, word_of, len(words), uses)


class WordCounter:
    """Words and pairs of words, where a word is a run of letters and digits."""

    def __init__(self, min_df: int) -> None:
        self.levels = _Levels(2, min_df)
        self.vocabulary: pa.Array | None = None

    def count(self, texts: pa.Array) -> sparse.csr_array:
        """One row per text, one column per n-gram. The first call learns the n-grams."""
        owners, numbers, words = split_words(texts)
        if self.vocabulary is None:
            self.vocabulary = words
        known = pc.index_in(words, self.vocabulary).fill_null(BREAK).to_numpy()
        # A break goes after each text's last word.
        places = np.arange(len(owners)) + owners
        symbols = np.full(len(owners) + len(texts), BREAK, np.int32)
        text_of = np.zeros(len(symbols), np.int32)
        symbols[places], text_of[places] = known[numbers], owners
        return self.levels.tally(symbols, text_of, len(texts), None)


def _matrix(
    rows: np.ndarray,
    columns: np.ndarray,
    shape: tuple[int, int],
    uses: sparse.csr_array | None = None,
) -> sparse.csr_array:
    counts = sparse.csr_array((np.ones(len(rows), "f"), (rows, columns.astype(np.int32))), shape)
    return counts if uses is None else uses @ counts
