"""Which posts are copies of one another."""

from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from vaxx.data.words import as_arrow, prose

RETWEET = r"^(?:\s*rt\s+@[\w.-]+:?)+"
CUT_SHORT = RETWEET + r".*(?:…|\.\.\.)\s*$"
LAST_WORD = r"\S*\s*(?:…|\.\.\.)\s*$"
SHORTEST_OPENING = 40  # characters that a cut retweet must share with its original


def wording(texts: Any) -> pd.Series:
    """What copies have in common: a post's own words, without case, spaces or punctuation.

    >>> wording(["RT @ana: So  SAFE! https://example.org/1", "so safe"]).tolist()
    ['sosafe', 'sosafe']
    """
    plain = pc.utf8_lower(pc.utf8_normalize(as_arrow(texts), "NFKC"))
    words = prose(pc.replace_substring_regex(plain, RETWEET, ""))
    bare = pc.replace_substring_regex(words, r"&amp;|\\n|[\pP\pZ\pC\x{FE0F}]+", "")
    return pd.Series(bare, dtype="str")


def copy_codes(texts: Any) -> np.ndarray:
    """Number the posts from 0 so that copies share a number, whatever the order of the rows.

    A retweet that a platform cut short is a copy of the post that starts as it does. A post with no
    words of its own, such as a bare link, is a copy only of its exact repeats.
    """
    texts = pd.Series(as_arrow(texts), dtype="str")
    keys = wording(texts)
    cut = texts.str.contains("(?is)" + CUT_SHORT)
    if cut.any():
        whole = sorted(set(keys[~cut]))
        openings = wording(texts[cut].str.replace(LAST_WORD, "", regex=True))
        keys[cut] = [_completed(opening, whole) for opening in openings]
    return pd.factorize(keys.mask(keys == "", " " + texts), sort=True)[0]


def copies_of(texts: pd.Series, others: pd.Series) -> np.ndarray:
    """Which of `texts` are copies of one of the `others`."""
    ours, theirs = np.split(copy_codes(pd.concat([texts, others])), [len(texts)])
    return np.isin(ours, theirs)


def _completed(opening: str, whole: list[str]) -> str:
    """The first of the sorted `whole` texts that starts with `opening`, or else the opening."""
    place = bisect_left(whole, opening)
    found = whole[place] if place < len(whole) else ""
    return found if len(opening) >= SHORTEST_OPENING and found.startswith(opening) else opening
