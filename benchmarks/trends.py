"""How often `largest_changes` is significant when nothing changes, on synthetic posts.

Each study has 1,200 posts over six months. "Sampled" studies label 300 of them at random.

Usage: trends.py [STUDY_COUNT]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

import vaxx

CLASSES = ["pro", "anti", "off"]
SCENARIOS = {
    "independent posts": {},
    "80% left out": {"off_topic_share": 0.8},
    "60% retweets": {"retweet_share": 0.6},
    "60% retweets, 50% left out": {"retweet_share": 0.6, "off_topic_share": 0.5},
    "authors who post in one month": {"posts_per_author": 15},
}


def simulate_posts(
    seed, off_topic_share=0.0, retweet_share=0.0, posts_per_author=1, change=0.0, size=1200
):
    """Generate labelled posts. In the last month, `change` is added to the share of "anti"."""
    rng = np.random.default_rng(seed)
    original_count = round(size * (1 - retweet_share))
    authors = np.arange(original_count) // posts_per_author
    months = rng.integers(1, 7, original_count)[authors]
    is_anti = rng.random(original_count)[authors] < 0.4 + change * (months == 6)
    codes = np.where(rng.random(original_count) < off_topic_share, 2, is_anti)
    originals = pd.DataFrame(
        {
            "user_id": authors,
            "text": [f"post {index}" for index in range(original_count)],
            "label": np.array(CLASSES)[codes],
            "created_at": pd.to_datetime([f"2021-{month:02}-15" for month in months]),
        }
    )
    popularity = rng.pareto(1.0, original_count)
    retweeted = rng.choice(original_count, size - original_count, p=popularity / popularity.sum())
    retweets = originals.iloc[retweeted]
    retweets = retweets.assign(
        user_id=size + np.arange(len(retweets)), text="RT @author: " + retweets["text"]
    )
    return pd.concat([originals, retweets], ignore_index=True)


def has_significant_change(posts, label_count=None):
    is_drawn = posts.index.isin(posts.sample(label_count or len(posts), random_state=0).index)
    posts = posts.assign(label=posts["label"].where(is_drawn))
    shares = vaxx.shares_over_time(
        posts, DummyClassifier(), is_drawn, "month", leave_out=["off"], classes=CLASSES
    )
    return vaxx.largest_changes(shares)["real"].any()


if __name__ == "__main__":
    seeds = range(1000, 1000 + (int(sys.argv[1]) if sys.argv[1:] else 200))
    for name, options in (SCENARIOS | {"a real change of 30 points": {"change": 0.3}}).items():
        rates = [
            np.mean([has_significant_change(simulate_posts(s, **options), count) for s in seeds])
            for count in (None, 300)
        ]
        print(f"{name}: fully labelled {rates[0]:.1%}, sampled {rates[1]:.1%}", flush=True)
