"""Which topic each post is about. Topics are never pooled."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from vaxx.exceptions import VaxxError


def topic_key(name: str) -> str:
    """The form in which topics are compared: case and spacing make no difference."""
    return " ".join(name.split()).casefold()


def topics_of(files: Mapping[Path, pd.DataFrame]) -> dict[str, str]:
    """The topics that some files name: each one's key, and how it is first spelled.

    A file may name none. One that names a topic in only some of its rows is refused.
    """
    found: dict[str, str] = {}
    for path, posts in files.items():
        if not names_topics(posts):
            continue
        if (blank := posts["target"] == "").any():
            raise VaxxError(
                f"{path}: {blank.sum():,} of its {len(posts):,} rows have no topic, from row "
                f"{blank.idxmax()} on. Fill in the topic of every row, or remove that column."
            )
        for name in posts["target"].unique():
            found.setdefault(topic_key(name), name)
    return dict(sorted(found.items()))


def names_topics(posts: pd.DataFrame) -> bool:
    """Whether any row says what it is about."""
    return "target" in posts and bool((posts["target"] != "").any())


def about(topic: str | None, posts: pd.DataFrame) -> pd.DataFrame:
    """The rows about `topic`, which they all then spell alike. A file that names none is whole."""
    if topic is None or not names_topics(posts):
        return posts.drop(columns="target", errors="ignore")
    spellings = [name for name in posts["target"].unique() if topic_key(name) == topic_key(topic)]
    return posts[posts["target"].isin(spellings)].assign(target=topic)
