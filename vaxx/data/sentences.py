"""The demo's tweets: readable sentences, put together at random from a file of phrases."""

import re
import tomllib
from pathlib import Path

import numpy as np

from vaxx.labels import STANCES

PHRASES = tomllib.loads(Path(__file__).with_name("demo_phrases.toml").read_text("utf-8"))
# For each stance: the kinds of sentence that express it, whose claim they hold, and how often.
KINDS = {
    "AGAINST": {("AGAINST", ""): 0.42, ("agree", "con"): 0.3, ("deny", "pro"): 0.12},
    "FAVOR": {("FAVOR", ""): 0.42, ("agree", "pro"): 0.3, ("deny", "con"): 0.12},
    "NONE": {("NONE", ""): 0.54, ("report", "pro"): 0.15, ("report", "con"): 0.15},
}
VAGUE = 0.16  # the share of tweets whose stance only their author's company can reveal


def write_tweets(
    rng: np.random.Generator, language: str, stance: np.ndarray, author: np.ndarray
) -> list[str]:
    """One tweet for each stance and author, both given as numbers."""
    phrases = PHRASES[language]

    def draw(name: str, claim: str = "") -> str:
        phrase = phrases[name][rng.integers(len(phrases[name]))]
        return re.sub(r"{(\w+)}", lambda slot: draw(slot[1].replace("claim", claim)), phrase)

    def sentence(name: str, claim: str = "") -> str:
        return re.sub(r"^\W?\w", lambda start: start[0].upper(), draw(name, claim))

    habits = {writer: draw("habit") for writer in np.unique(author)}
    tweets = []
    for label, writer in zip(np.array(STANCES)[stance], author, strict=True):
        kinds = KINDS[label] | {("vague", ""): VAGUE}
        parts = [sentence(*list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))])]
        parts.insert(rng.integers(2), sentence("aside"))
        parts += [habits[writer]] * (rng.random() < 0.5) + [draw("ending")] * (rng.random() < 0.4)
        tweets.append(" ".join(parts))
    return tweets
