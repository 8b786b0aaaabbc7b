"""DeepReading's text-derived features (emotion and style), on synthetic Spanish tweets."""

import nonsense
from timing import timed

from vaxx.data import synthetic
from vaxx.traits.emotion import emotion_features
from vaxx.traits.style import style_features


def features(tweets):
    return emotion_features(tweets["text"], synthetic.lexicon("es"), "es"), style_features(
        tweets, "es"
    )


print(f"first call: {timed(lambda: features(nonsense.generate('es').train))[1]:.1f} s")
for size in (10_000, 100_000, 1_000_000):
    tweets = nonsense.generate("es", size, size // 5, size // 4, seed=size).tweets
    print(f"{size:,} tweets: {timed(lambda: features(tweets))[1]:.1f} s")  # noqa: B023
