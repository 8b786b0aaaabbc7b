"""Published test scores, and the winner's published predictions. None of this is our result."""

from typing import NamedTuple

from vaxx.data.corpus import Corpus
from vaxx.data.locations import data_folder
from vaxx.evaluation.predictions import Predictions
from vaxx.io.options import Reading
from vaxx.io.pairing import match_labels
from vaxx.io.readers import read_labels


class Published(NamedTuple):
    """One system's figures on one track, as its paper or the task's organisers gave them."""

    system: str
    track: str
    score: float
    against: float | None = None
    favor: float | None = None


SCORES = {
    ("vaxxstance", "eu"): [
        Published("SQYQP", "text", 42.56, 38.81, 46.31),
        Published("SQYQP", "context", 59.06, 65.17, 52.94),
        Published("WordUp", "text", 57.34),
        Published("WordUp", "context", 77.71),
        Published("WordUp", "zero-shot", 66.30),
        Published("BERTeus", "text", 59.30),
        Published("ElhBERTeu", "text", 63.81),
        Published("BERnaT-diverse base", "text", 66.67),
        Published("BERnaT-diverse large", "text", 68.46),
    ],
    ("vaxxstance", "es"): [
        Published("SQYQP", "text", 67.38, 57.14, 77.61),
        Published("SQYQP", "context", 73.17, 66.27, 80.06),
        Published("WordUp", "text", 80.92),
        Published("WordUp", "context", 89.13),
        Published("WordUp", "zero-shot", 67.08),
    ],
    # TweetEval's leaderboard, with the five topics pooled. We have not checked how the last
    # figure, from a prompted LLM (arXiv:2408.04649), was averaged.
    ("semeval", "en"): [
        Published("SVM", "text", 67.3),
        Published("RoBERTa", "text", 68.0),
        Published("BERTweet", "text", 71.2),
        Published("TimeLMs", "text", 72.9),
        Published("Chain of Stance, its averaging unchecked", "text", 79.84),
    ],
    ("sardistance", "it"): [
        Published("DeepReading", "text", 66.21),
        Published("DeepReading", "context", 74.45),
    ],
}
WINNING_RUNS = {
    ("eu", "text"): "Close-Textual-track_eu_01",
    ("es", "text"): "Close-Textual-track_es_02",
    ("eu", "context"): "Close-Contextual-track_eu_02",
    ("es", "context"): "Close-Contextual-track_es_02",
    ("eu", "zero-shot"): "Zero-Shot-track_eu_01",
    ("es", "zero-shot"): "Zero-Shot-track_es_01",
}


def published(corpus: Corpus, *tracks: str, system: str | None = None) -> list[Published]:
    """The published figures for a corpus's benchmark, on the given tracks.

    With a `system`, they are its own and the highest that we know of on each track.
    """
    found = [p for p in SCORES.get((corpus.task or "", corpus.language), []) if p.track in tracks]
    highest = {p.track: p for p in sorted(found, key=lambda p: p.score)}.values()
    return [p for p in found if system in (None, p.system) or p in highest]


def winning_run(corpus: Corpus, track: str) -> Predictions | None:
    """WordUp's best run on a VaxxStance track, if this is that test set and the run is fetched."""
    name = WINNING_RUNS.get((corpus.language, track))
    path = data_folder() / "official-runs" / f"WordUp_{name}.csv"
    if corpus.task != "vaxxstance" or not corpus.has_gold or not path.exists():
        return None
    run = read_labels(path, Reading())
    if set(run["tweet_id"]) != set(corpus.test["tweet_id"]):
        return None
    return Predictions.from_labels(corpus.test, match_labels(corpus.test, run, path))
