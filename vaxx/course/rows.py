"""The text models that each profile compares: the rows of notebook 2."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from sklearn.base import clone

from vaxx.course.profiles import Profile
from vaxx.data.corpus import UNKNOWN_LANGUAGE, Corpus
from vaxx.exceptions import VaxxError
from vaxx.text.ensemble import TextEnsemble
from vaxx.text.names import LABSE, MBERT, MINILM, XLMR
from vaxx.text.ngrams import NgramClassifier

MULTILINGUAL = {"mbert": MBERT, "xlmr": XLMR}
FROZEN = MULTILINGUAL | {"labse": LABSE}
MONOLINGUAL = {
    "eu": {"berteus": "ixa-ehu/berteus-base-cased", "elhberteu": "orai-nlp/ElhBERTeu"},
    "es": {"beto": "dccuchile/bert-base-spanish-wwm-cased"},
    "it": {
        "alberto": "m-polignano-uniba/bert_uncased_L-12_H-768_A-12_italian_alb3rt0",
        "gilberto": "idb-ita/gilberto-uncased-from-camembert",
        "umberto": "Musixmatch/umberto-commoncrawl-cased-v1",
        "italian-bert-xxl": "dbmdz/bert-base-italian-xxl-cased",
    },
}
# Where DeepReading departs from 5 epochs, batches of 32 and a rate of 5e-5.
DEEPREADING: dict[str, dict[str, Any]] = {
    "gilberto": {"epochs": 10},
    "xlmr": {"epochs": 10, "batch_size": 16, "learning_rate": 2e-5},
}
SQYQP_EPOCHS = 20
STANDARD: tuple[str, ...] = (
    *("ngrams", "lstm-char", "frozen-static", "lstm-static"),
    *("frozen-mbert", "lstm-mbert", "frozen-xlmr", "lstm-xlmr"),
    *("frozen-labse", "frozen-nli", "ensemble", "topic-ensemble"),
)
TITLES = {"mbert": "mBERT", "xlmr": "XLM-R", "labse": "LaBSE", "minilm": "MiniLM"}
TITLES |= {"char": "characters", "static": "static words", "word": "fastText", "flair": "Flair"}
MISSING_TOPIC_MESSAGE = "Say what the stance is toward, in the parameter `topic`."
OUR_NAMES = (
    r"majority|ngrams|(topic-)?ensemble|best-text|best-fine-tuned|(frozen|lstm|fine-tuned)-.*"
    r"|stack|sqyqp-mlp|text\+has-edge|deepreading-\d"
)


class Row(NamedTuple):
    """How to `make` a model, and the `split` that scores it: "cv", "dev" or None (test alone).

    Models are made on demand, since importing torch and Flair takes seconds. `reads` is how a tweet
    becomes numbers, and `training` is what learns from the labels. A row with a `skip_reason`
    does not apply to the corpus, and is not evaluated.
    """

    make: Callable[[], Any]
    reads: str = "your own"
    training: str = "your own"
    split: str | None = "cv"
    seeds: int = 1
    skip_reason: str | None = None


def line_up(
    profile: Profile, corpus: Corpus, own: Mapping[str, Any] | None = None
) -> dict[str, Row]:
    """The rows of a profile's table by name, with your `own` models after them."""
    rows = every_row(profile, corpus)
    shown = STANDARD if profile.name != "quick" else ("ngrams", "lstm-char-tiny")
    if profile.name != "quick" and corpus.language == "it":
        # The second paper rests on its Italian encoders, so they do not wait for `paper`.
        shown += tuple(f"frozen-{short}" for short in MONOLINGUAL["it"])
    if profile.name == "paper":
        shown += tuple(name for name in rows if name.startswith("fine-tuned-"))
        shown += ("lstm-word", "lstm-flair", "lstm-char+flair", "lstm-char+word+flair")
    rows = {name: rows[name] for name in shown if name in rows}
    for name, model in (own or {}).items():
        if re.fullmatch(OUR_NAMES, name):
            raise VaxxError(f"The name {name!r} clashes with one of our rows. Rename yours.")
        rows[name] = Row(partial(clone, model))
    return rows


def every_row(profile: Profile, corpus: Corpus) -> dict[str, Row]:
    """Our rows that a profile can run by name, whether or not its table shows them."""
    rows = {"ngrams": Row(NgramClassifier, "n-grams", "linear")}
    if profile.name == "quick":
        tiny = partial(_lstm, "char", hidden_size=32, epochs=8, dropout=0.1)
        return rows | {"lstm-char-tiny": Row(tiny, "characters", "LSTM", "dev")}
    rows |= _frozen_rows(corpus) | _lstm_rows(profile, corpus.language)
    return rows | (_fine_tuned_rows(profile, corpus.language) if profile.name == "paper" else {})


def transfer_model(profile: Profile) -> Any:
    """The text model for zero-shot runs.

    It is fixed in advance: LaBSE's own sentence vector was trained to be the same for a sentence
    and its translation.
    """
    return NgramClassifier() if profile.name == "quick" else frozen(LABSE, layer="pooled")


def download(name: str) -> str:
    """Fetch a pretrained model unless it is here, and return its name.

    Without a connection this gives one short message, where transformers would give pages.
    """
    from vaxx.text.encoders import load_encoder, load_tokenizer

    load_tokenizer(name)
    load_encoder(name)
    return name


def subwords(name: str, words: list[str]) -> list[str]:
    """The pieces into which the encoder `name` cuts some words."""
    from vaxx.text.encoders import load_tokenizer

    return load_tokenizer(name).tokenize(" ".join(words), verbose=False)


def frozen(name: str, **settings: Any) -> Any:
    """A `FrozenEncoder`."""
    from vaxx.text.frozen import FrozenEncoder

    return FrozenEncoder(name, **settings)


def _frozen_rows(corpus: Corpus) -> dict[str, Row]:
    encoders = FROZEN | {"minilm": MINILM} | MONOLINGUAL.get(corpus.language, {})
    rows = {
        f"frozen-{short}": Row(partial(frozen, name), TITLES.get(short, short), "linear")
        for short, name in encoders.items()
    }
    make_topic_row = partial(Row, skip_reason=None if corpus.has_topic else MISSING_TOPIC_MESSAGE)
    return rows | {
        "frozen-static": Row(partial(frozen, LABSE, layer="words"), TITLES["static"], "linear"),
        "frozen-nli": make_topic_row(partial(_on_topic, "TopicEncoder", corpus), "NLI", "linear"),
        "ensemble": Row(_ensemble, "n-grams, 3 encoders", "averaged"),
        "topic-ensemble": make_topic_row(
            partial(_on_topic, "TopicEnsemble", corpus), "n-grams, LaBSE, NLI", "linear"
        ),
    }


def _on_topic(kind: str, corpus: Corpus) -> Any:
    from vaxx.text import topic

    if not corpus.has_topic:
        raise VaxxError(MISSING_TOPIC_MESSAGE)
    return getattr(topic, kind)(corpus.topic)


def _ensemble() -> TextEnsemble:
    return TextEnsemble([NgramClassifier(), TextEnsemble([*map(frozen, FROZEN.values())])])


def _lstm_rows(profile: Profile, language: str) -> dict[str, Row]:
    """The first paper's embeddings, alone and in every combination; and the encoders' words."""
    flairs = {"char": "char", "word": f"word:{language}", "flair": f"flair:{language}"}
    kinds = ["char"] if language == UNKNOWN_LANGUAGE else list(flairs)
    stacks = [stack for size in (1, 2, 3) for stack in combinations(kinds, size)]
    embeddings = flairs | {"static": f"static:{LABSE}"}
    embeddings |= {short: f"transformer:{name}" for short, name in MULTILINGUAL.items()}
    settings = {"epochs": SQYQP_EPOCHS, "patience": profile.patience}
    return {
        f"lstm-{'+'.join(stack)}": Row(
            partial(
                _lstm,
                [embeddings[kind] for kind in stack],
                learning_rate=3e-3 if "char" in stack else 1e-3,
                **settings,
            ),
            ", ".join(TITLES[kind] for kind in stack),
            "LSTM",
            "dev",
            # Flair's language models are run afresh for each fit, which takes minutes.
            1 if "flair" in stack else profile.seeds,
        )
        for stack in [*stacks, ("static",), *zip(MULTILINGUAL)]
    }


def _lstm(embeddings: Any, **settings: Any) -> Any:
    from vaxx.text.flair_lstm import FlairLSTM

    return FlairLSTM(embeddings, **settings)


def _fine_tuned_rows(profile: Profile, language: str) -> dict[str, Row]:
    """The papers' document-level encoders."""
    rows, split = {}, "dev" if profile.cross_validate else None
    wanted = set(re.findall(r"[\w-]+", profile.fine_tune))
    known = [short for encoders in (MULTILINGUAL, *MONOLINGUAL.values()) for short in encoders]
    if unknown := wanted - set(known):
        raise VaxxError(
            f"fine_tune: there is no {min(unknown)!r}. Choose from: {', '.join(known)}."
        )
    for short, name in (MULTILINGUAL | MONOLINGUAL.get(language, {})).items():
        if wanted and short not in wanted:
            continue
        settings = {"epochs": 5} | DEEPREADING.get(short, {})
        if language != "it":
            settings["epochs"] = SQYQP_EPOCHS
        if profile.epochs is not None:
            settings["epochs"] = profile.epochs
        make = partial(_fine_tuned, name, **settings)
        rows[f"fine-tuned-{short}"] = Row(make, TITLES.get(short, short), "fine-tuned", split)
    return rows


def _fine_tuned(name: str, **settings: Any) -> Any:
    from vaxx.text.fine_tuned import FineTunedEncoder

    return FineTunedEncoder(name, freeze_words=False, **settings)
