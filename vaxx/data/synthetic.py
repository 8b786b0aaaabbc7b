"""The demo corpus: invented tweets, authors and networks, of any size, from a seed.

It has what makes the real task hard. A few authors write most tweets and have verbal habits of
their own; the words that reveal a stance are often missing or misleading; people mostly, but not
only, follow those who agree with them; and the mix of stances drifts over time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from vaxx.data.corpus import Corpus
from vaxx.data.sentences import PHRASES, write_tweets
from vaxx.labels import STANCES

LANGUAGES = tuple(PHRASES)
FIRST_DAY = pd.Timestamp("2020-09-01", tz="UTC")


def generate(
    language: str = "en",
    tweets: int = 640,
    authors: int = 200,
    users: int = 900,
    edges: int = 3600,
    test_share: float = 0.25,
    seed: int = 0,
    write: Callable[..., Any] = write_tweets,
) -> Corpus:
    """Make a corpus. The first `authors` of the `users` write; `edges` counts the follows."""
    rng = np.random.default_rng([seed, *language.encode()])
    camp = rng.choice(3, users, p=[0.3, 0.4, 0.3])
    user_ids = _labelled_numbers("u", rng.permutation(users))

    author = (authors * rng.random(tweets) ** 2).astype(int)
    stance = np.where(
        rng.random(tweets) < 0.78, camp[author], rng.choice(3, tweets, p=[0.1, 0.2, 0.7])
    )
    # Opponents grow louder as the year goes on.
    moment = rng.beta(np.array([1.7, 1.0, 1.0])[stance], np.array([1.0, 1.3, 1.0])[stance])
    table = pd.DataFrame(
        {
            "tweet_id": _labelled_numbers("t", np.arange(tweets)),
            "user_id": user_ids.take(author),
            "text": pd.array(write(rng, language, stance, author), "str"),
            "label": pd.array(STANCES, "str").take(stance),
            "created_at": FIRST_DAY + pd.to_timedelta((moment * 365 * 86400).astype(int), "s"),
        }
    )
    held_out = (rng.random(authors) < test_share)[author]

    def relation(count: int, agreement: float) -> pd.DataFrame:
        source, target = _ties(rng, camp, authors, count, agreement)
        weight = rng.geometric(0.7, count).astype(float)
        return pd.DataFrame(
            {"source": user_ids.take(source), "target": user_ids.take(target), "weight": weight}
        )

    age = rng.uniform(100, 4000, authors) * np.array([0.75, 1.0, 1.0])[camp[:authors]]
    accounts = pd.DataFrame(
        {
            "user_id": user_ids[:authors],
            "statuses_count": rng.lognormal(8, 1.2, authors).round(),
            "friends_count": rng.lognormal(6, 0.8, authors).round(),
            "followers_count": rng.lognormal(5.5 + 0.4 * camp[:authors], 1.2).round(),
            "created_at": FIRST_DAY - pd.to_timedelta(age.round(), "D"),
        }
    )
    return Corpus(
        name="demo",
        language=language,
        train=table[~held_out].reset_index(drop=True),
        test=table[held_out].reset_index(drop=True),
        unlabelled=table[:0],
        users=accounts,
        edges={"friend": relation(edges, 0.55), "retweet": relation(edges // 6, 0.7)},
        task="synthetic",
        topic="vaccines",
    )


def lexicon(language: str) -> pd.DataFrame:
    """Invented valence and arousal norms, on the usual scale of 1 to 9, for the demo's words."""
    rng = np.random.default_rng(0)
    moods = {"unpleasant": (2.8, 6.3), "pleasant": (7.3, 5.2), "calm": (5.0, 3.9)}
    rows = [
        (word, *np.clip(rng.normal(mood, 1.0), 1, 9))
        for name, mood in moods.items()
        for word in PHRASES[language][name].split()
    ]
    return pd.DataFrame(rows, columns=["word", "valence", "arousal"])


def _labelled_numbers(prefix: str, numbers: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return (prefix + pd.Series(numbers).astype("str").str.zfill(7)).array


def _ties(
    rng: np.random.Generator, camp: np.ndarray, authors: int, count: int, agreement: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ties run mostly from authors, mostly within a camp, and mostly to the popular."""
    users = len(camp)
    # The last tenth of the authors keep to themselves.
    source = np.where(
        rng.random(count) < 0.6,
        rng.integers(0, max(1, int(0.9 * authors)), count),
        rng.integers(min(authors, users - 1), users, count),
    )
    wanted = np.where(rng.random(count) < agreement, camp[source], rng.integers(0, 3, count))
    by_fame = rng.permutation(users)
    by_camp = by_fame[np.argsort(camp[by_fame], kind="stable")]
    sizes = np.bincount(camp, minlength=3)
    rank = (sizes[wanted] * rng.random(count) ** 2.5).astype(int)
    return source, by_camp[np.minimum((sizes.cumsum() - sizes)[wanted] + rank, users - 1)]
