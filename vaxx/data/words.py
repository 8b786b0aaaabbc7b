"""Links, mentions and words, in many texts at once."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Both end at the first character that they cannot hold, since Chinese leaves no space after them.
# Some exports write a line break as a backslash and an n, which goes with the link before it.
LINK = r"https?://[\p{Latin}0-9._~:/?#@!$&'()*+,;=%\[\]-]+(?:\\[nr])*"
MENTION = r"@[\p{Latin}0-9_]+"


class Words(NamedTuple):
    """For each word in turn, its text's position and its number among the `distinct` words."""

    owners: np.ndarray
    numbers: np.ndarray
    distinct: pa.Array

    def totals(self, values: np.ndarray, n_texts: int) -> np.ndarray:
        """Add up, for each text, a value given for each distinct word."""
        return np.bincount(self.owners, values[self.numbers], minlength=n_texts)


def as_arrow(texts: Any) -> pa.Array:
    """Texts in the form that Arrow's string functions take. A missing text is empty."""
    if isinstance(texts, pa.Array):
        return texts
    return pa.table({"text": pd.array(texts, "str")})["text"].combine_chunks().fill_null("")


def prose(texts: Any) -> pa.Array:
    """Texts without links and mentions, whose letters and digits are not the writer's own."""
    return pc.replace_substring_regex(as_arrow(texts), f"{LINK}|{MENTION}", " ")


def blocks(texts: pd.Series, rows: int, characters: int) -> list[slice]:
    """Cut texts into runs of at most `rows` texts and about `characters` characters."""
    ends = np.cumsum(texts.str.len().fillna(0).to_numpy(int))
    starts = [0]
    while (start := starts[-1]) < len(texts):
        fitting = int(np.searchsorted(ends, ends[start] + characters, side="right"))
        starts.append(min(start + rows, fitting))
    return [slice(start, end) for start, end in pairwise(starts)]


def split_at_spaces(texts: pa.Array) -> Words:
    """Words with their punctuation attached."""
    lists = pc.utf8_split_whitespace(texts)
    words = lists.flatten()
    real = pc.not_equal(words, "")
    encoded = words.filter(real).dictionary_encode()
    owners = pc.list_parent_indices(lists).filter(real).to_numpy().astype(np.int32)
    # In alphabetical order, sums over a text's words round the same whatever its company.
    order = pc.sort_indices(encoded.dictionary)
    numbers = np.argsort(order.to_numpy()).astype(np.int32)[encoded.indices.to_numpy()]
    return Words(owners, numbers, encoded.dictionary.take(order))


def split_words(texts: pa.Array) -> Words:
    """Runs of letters and digits, with their accents and vowel signs."""
    return split_at_spaces(pc.replace_substring_regex(texts, r"[^\pL\pM\pN_ ]+", " "))


def word_lists(texts: Any) -> list[list[str]]:
    """Each text's own words: runs of letters, with their accents and vowel signs.

    >>> word_lists(["@ana ¿Qué tal? https://example.org/a"])
    [['Qué', 'tal']]
    """
    spaced = pc.replace_substring_regex(prose(texts), r"[^\pL\pM]+", " ")
    return [text.split() for text in spaced.to_pylist()]
