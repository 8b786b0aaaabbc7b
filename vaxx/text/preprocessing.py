"""What every text model does to a tweet before reading it."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import regex

from vaxx.data.words import LINK, MENTION, as_arrow
from vaxx.exceptions import VaxxError

# Each pass peels the last word off a hashtag: #GotMyJab, #GotMy Jab, #Got My Jab.
PEEL = (r"(#[\pL\pN_]*\p{Ll})(\p{Lu})", r"\1 \2")
STEPS = {
    "links": [(LINK, " http ")],
    "mentions": [(MENTION, "@user")],
    "hashtags": [PEEL] * 5 + [("#", " ")],
    "emoji": [(r"(\p{So})[\x{FE0F}\x{1F3FB}-\x{1F3FF}\x{200D}]*", r" \1 ")],
}
DEFAULT_STEPS = ("links", "emoji")
# Unlike the standard library's, this \w takes in vowel signs, so a Hindi word stays whole.
WORD = regex.compile(r"[@#]?\w{1,24}|[^\w\s]")
MAX_WORDS = 128
Words = tuple[tuple[str, ...], ...]  # each tweet's words


def preprocess(texts: Any, steps: Sequence[str] = DEFAULT_STEPS) -> pa.Array:
    """Apply some of STEPS to each text.

    "links" and "mentions" replace each with a placeholder, "hashtags" splits them into words, and
    "emoji" makes each a word of its own.

    >>> preprocess(["@ana #GotMyJab https://example.org/x"], list(STEPS))[0].as_py().split()
    ['@user', 'Got', 'My', 'Jab', 'http']
    """
    if unknown := set(steps) - set(STEPS):
        raise VaxxError(f"Unknown preprocessing {sorted(unknown)}. Choose from {list(STEPS)}.")
    prepared = as_arrow(texts)
    for name, rules in STEPS.items():
        for pattern, replacement in rules if name in steps else []:
            prepared = pc.replace_substring_regex(prepared, pattern, replacement)
    return prepared


def split_words(texts: Any, steps: Sequence[str] = DEFAULT_STEPS) -> Words:
    """The first words and punctuation marks of each text. An empty one is a full stop."""
    prepared = preprocess(texts, steps).to_pylist()
    return tuple(tuple(WORD.findall(text)[:MAX_WORDS]) or (".",) for text in prepared)
