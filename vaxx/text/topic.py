"""Text models that are told what the stance is toward, and so need fewer labels.

Cross-validation on eight topics chose the constants: see docs/methods.md.
"""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from vaxx.cache import worth_keeping
from vaxx.estimator import StanceEstimator, as_features
from vaxx.exceptions import VaxxError
from vaxx.labels import STANCES, Classes
from vaxx.text import encoders
from vaxx.text.inference import PairReader
from vaxx.text.names import LABSE, NLI
from vaxx.text.ngrams import NgramFeatures
from vaxx.text.preprocessing import DEFAULT_STEPS
from vaxx.text.ridge import Scale, ridge
from vaxx.text.vectors import Reader, iterate_chunks
from vaxx.threads import one_thread

WORDING = "The author of this text supports {}."
# How a verdict's name begins, for each stance. Some models have only entailment and its opposite.
VERDICTS = {"AGAINST": "contradict", "FAVOR": "entail", "NONE": "neutral"}
# Each group of features' share of the say: the two layers and the verdicts; then the ensemble's.
PAIR_SHARES, ENCODER_SHARE, NGRAM_SHARES = (1, 0.5, 0.15), 0.8, (4, 0.5)
PRIOR = 0.04  # how much the model's own verdict counts before the labels correct it
RARE, UNSCORED = 0.15, 0.05  # how far the decision leans toward rare classes, and away from NONE
SHARPNESS = 4  # turns the ridge's outputs into logits that are about calibrated


class TopicEncoder(StanceEstimator):
    """A frozen inference model reads each post beside a sentence about `topic`.

    The sentence is `wording` with the topic filled in, so give a topic that one can support, such
    as "the legalization of abortion". English will do for posts in any language that the model
    knows. With `topic=None`, each post's `target` column says it.

    `name` is any NLI model on the Hugging Face hub or in a folder. Class-balanced ridge regression,
    with the penalty `alpha`, learns any labels from its hidden states. Where the labels are the
    three stances, it starts from the model's own `verdicts`. If the model's outputs are unnamed,
    such as LABEL_0, `fit` warns that it cannot.
    """

    def __init__(
        self,
        topic: str | None = None,
        name: str = NLI,
        wording: str = WORDING,
        alpha: float = 1.0,
        max_length: int = 256,
        precision: str = "auto",
        preprocessing: Sequence[str] = DEFAULT_STEPS,
    ) -> None:
        self.topic = topic
        self.name = name
        self.wording = wording
        self.alpha = alpha
        self.max_length = max_length
        self.precision = precision
        self.preprocessing = preprocessing

    @property
    def feature_columns(self) -> list[str]:
        """The columns that it reads besides the text."""
        return ["target"] if self.topic is None else []

    @property
    def fingerprint(self) -> Any:
        """The weights that `name` stands for, for cache keys."""
        return encoders.version(self.name)

    def hypothesis(self, topic: str) -> str:
        """The sentence that a post about `topic` is read beside."""
        return self.wording.replace("{}", " ".join(topic.split()).rstrip("."))

    def verdicts(self, X: Any) -> np.ndarray:
        """The inference model's own probabilities of AGAINST, FAVOR and NONE. It needs no fit."""
        reader, tweets = self._reader(), as_features(X, self)
        if not (meaning := _meaning(reader.verdicts, STANCES)).any(axis=0).all():
            raise VaxxError(f"{self.name} does not answer contradiction, entailment and neutral.")
        if not len(tweets):
            return np.empty((0, len(STANCES)))
        logits = self._pairs(reader, tweets, worth_keeping(len(tweets)))[-1]
        return softmax(logits @ meaning, axis=1)

    def fit(self, X: Any, y: Any) -> Self:
        """Read the posts, and fit the linear model."""
        tweets, labels = self._training_set(X, y)
        self.reader_ = self._reader()
        shares = np.array(self._prepare(tweets))
        dense, sparse = self._features(tweets, store=True)
        self._warn_if_labels_unnamed()
        self.scales_ = [Scale(group) for group in dense]
        groups = self._groups(dense, sparse)
        truth = labels[:, None] == self.classes_
        frequency = truth.mean(axis=0)
        # The verdict is a first guess, and the ridge learns what it gets wrong. So it decides where
        # the labels say little, and fades as they grow.
        meaning = _meaning(self.reader_.verdicts, self.classes_)
        prior = PRIOR * np.sqrt(len(meaning)) * meaning
        targets = truth - 1 / len(frequency) - groups[0] @ prior
        penalties = self.alpha * len(frequency) * (truth @ frequency)  # balances the classes
        self.coefs_ = ridge(groups, [*shares / shares.sum(), 0.3], targets, penalties)
        self.coefs_[0] = self.coefs_[0] + prior
        # The score weighs a rare class as much as a common one, and gives NONE no F1 of its own.
        unscored = meaning.any() & (self.classes_.astype(str) == "NONE")
        self.intercept_ = -RARE * frequency - UNSCORED * unscored
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        tweets = as_features(X, self)
        outputs = np.tile(self.intercept_, (len(tweets), 1))
        for rows in iterate_chunks(tweets["text"]):
            groups = self._groups(*self._features(tweets.iloc[rows], worth_keeping(len(tweets))))
            with one_thread():
                outputs[rows] += sum(g @ w for g, w in zip(groups, self.coefs_, strict=True))
        return softmax(SHARPNESS * outputs, axis=1) if len(outputs) else outputs

    def _warn_if_labels_unnamed(self) -> None:
        nli_labels = self.reader_.verdicts
        if set(self.classes_) <= set(STANCES) and not _meaning(nli_labels, STANCES).any():
            warnings.warn(
                f"name={self.name!r}: its output labels are {nli_labels}, so its zero-shot prior "
                "is not used, which matters most with few labelled posts. Save a copy whose "
                "id2label names its outputs entailment, neutral and contradiction, and use that.",
                stacklevel=3,
            )

    def _prepare(self, tweets: pd.DataFrame) -> list[float]:
        """Set up whatever else makes features. Returns the share of each group."""
        return [PAIR_SHARES[-1], *PAIR_SHARES[:-1]]

    def _features(self, tweets: pd.DataFrame, store: bool) -> tuple[list[Any], list[Any]]:
        """The dense groups, of which the verdicts come first, and the sparse groups."""
        *states, verdicts = self._pairs(self.reader_, tweets, store)
        return [verdicts, *states], []

    def _groups(self, dense: list[np.ndarray], sparse: list[Any]) -> list[Any]:
        scaled = [scale(group) for scale, group in zip(self.scales_, dense, strict=True)]
        return [*scaled, *sparse, np.ones((len(dense[0]), 1), np.float32)]

    def _reader(self) -> PairReader:
        if "{}" not in self.wording:
            raise VaxxError(f"The wording needs a {{}} for the topic, as in {WORDING!r}.")
        if self.topic is not None and not (isinstance(self.topic, str) and self.topic.strip()):
            raise VaxxError('The topic must be a few words, such as "vaccines".')
        return PairReader(self.name, self.max_length, self.precision, self.preprocessing)

    def _pairs(self, reader: PairReader, tweets: pd.DataFrame, store: bool) -> list[np.ndarray]:
        topics = pd.Series(self.topic or tweets.get("target"), tweets.index, "str").fillna("")
        if (topics.str.strip() == "").any():
            raise VaxxError("Some posts have no topic. Give `topic`, or fill in a `target` column.")
        places, rows = [], []
        for topic, its_places in topics.groupby(topics).indices.items():
            places.append(its_places)
            rows.append(reader.read(tweets["text"].iloc[its_places], self.hypothesis(topic), store))
        return reader.split(np.vstack(rows)[np.argsort(np.concatenate(places))])


class TopicEnsemble(TopicEncoder):
    """One ridge regression on `TopicEncoder`'s features, n-grams and a frozen `encoder`'s vectors.

    This is what `vaxx predict --topic` runs. Few posts share rare n-grams, so with 30 labels the
    pretrained models decide; with thousands, the n-grams count for most. A plain average would let
    the n-grams, which are sure of themselves from the start, outvote the others.
    """

    def __init__(
        self,
        topic: str | None = None,
        name: str = NLI,
        encoder: str = LABSE,
        wording: str = WORDING,
        alpha: float = 0.8,
        max_length: int = 256,
        precision: str = "auto",
        preprocessing: Sequence[str] = DEFAULT_STEPS,
    ) -> None:
        super().__init__(topic, name, wording, alpha, max_length, precision, preprocessing)
        self.encoder = encoder

    @property
    def fingerprint(self) -> Any:
        """The weights that `name` and `encoder` stand for, for cache keys."""
        return [super().fingerprint, encoders.version(self.encoder)]

    def ngram_weights(self) -> list[np.ndarray]:
        """For characters and then words, a row per n-gram and a column per class."""
        return self.coefs_[-1 - len(self.ngrams_.kinds) : -1]

    def _prepare(self, tweets: pd.DataFrame) -> list[float]:
        self.encoder_ = Reader(self.encoder, self.max_length, self.precision, self.preprocessing)
        self.ngrams_ = NgramFeatures(2, self.preprocessing)
        kinds = len(self.ngrams_.fit_transform(tweets["text"]))
        return [*super()._prepare(tweets), ENCODER_SHARE, *NGRAM_SHARES[:kinds]]

    def _features(self, tweets: pd.DataFrame, store: bool) -> tuple[list[Any], list[Any]]:
        dense, texts = super()._features(tweets, store)[0], tweets["text"]
        vectors = self.encoder_.vectors(texts, [self.encoder_.layer_at(5 / 6)], store)
        return [*dense, vectors[:, 0]], self.ngrams_.transform(texts)


def _meaning(verdicts: list[str], classes: Classes) -> np.ndarray:
    """Which of the classes each verdict stands for: none, unless they are stances."""
    if not set(classes) <= set(STANCES):
        return np.zeros((len(verdicts), len(classes)))
    return np.array([[v.startswith(VERDICTS[c]) for c in classes] for v in verdicts], float)
