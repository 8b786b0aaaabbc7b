"""The first paper's text model: Flair's embeddings into an LSTM and a linear layer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from vaxx.cache import worth_keeping
from vaxx.estimator import StanceEstimator, as_features
from vaxx.exceptions import VaxxError
from vaxx.model_selection.folds import author_folds, development_fold
from vaxx.text.embeddings import KINDS, FixedEmbedding, characters, require_flair, weights_version
from vaxx.text.hardware import best_device
from vaxx.text.preprocessing import DEFAULT_STEPS, Words, split_words
from vaxx.text.spelling import cut, spell
from vaxx.text.training import probabilities, seeded, train

if TYPE_CHECKING:
    from flair.data import Dictionary

INNER_FOLDS = 8
MAX_REPROJECTION = 256
BLOCK = 2000  # tweets whose word vectors are in memory at once during prediction


class FlairLSTM(StanceEstimator):
    """Stack `embeddings`, run an LSTM over the words, and classify its last state.

    `embeddings` is one of these, or a list of them:

    - "char": character embeddings, learned with the task;
    - "word:eu", "flair:eu": Flair's pretrained word vectors or character language models, by
      language code, by any other name that Flair knows, or from a file;
    - "transformer:NAME": a Hugging Face encoder at word level;
    - "static:NAME": one vector per word, which is what that encoder makes of the word alone;
    - any Flair `TokenEmbeddings`.

    All but "static:NAME" require the `flair` extra; without it, `fit` raises an error.

    All but "char" stay fixed, and are standardised. It trains on every tweet for all the `epochs`.
    With `patience`, a trial run on most of the authors first finds the best number of epochs. The
    trial ends after that many epochs without a gain.
    """

    def __init__(
        self,
        embeddings: Any = "char",
        hidden_size: int = 128,
        epochs: int = 20,
        patience: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 3e-3,
        dropout: float = 0.5,
        preprocessing: Sequence[str] = DEFAULT_STEPS,
        random_state: int = 0,
    ) -> None:
        self.embeddings = embeddings
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.preprocessing = preprocessing
        self.random_state = random_state

    @property
    def fingerprint(self) -> Any:
        """The weights that the embeddings' names stand for, for cache keys."""
        return [weights_version(name) for name in self._names() if isinstance(name, str)]

    def fit(self, X: Any, y: Any) -> Self:
        """Load or train the embeddings, then train the network."""
        tweets, labels = self._training_set(X, y)
        names = self._names()
        if not names:
            raise VaxxError(f"FlairLSTM needs at least one embedding: {KINDS}.")
        if not all(isinstance(name, str) and name.startswith("static:") for name in names):
            require_flair()
        self.fixed_ = [FixedEmbedding(name) for name in names if name != "char"]
        examples = self._examples(split_words(tweets["text"], self.preprocessing), store=True)
        # An encoder's vectors share a large mean, which would saturate the LSTM's gates.
        some = np.vstack([example.vectors for example in examples[:: 1 + len(examples) // 500]])
        self.mean_, self.spread_ = (torch.tensor(v) for v in (some.mean(0), some.std(0) + 1e-3))
        self._standardise(examples)
        codes = self.classes_.searchsorted(labels)
        epochs = self.epochs if self.patience is None else self._trial(tweets, examples, codes)
        with seeded(self.random_state):
            self.n_iter_ = max(self._train(examples, codes, epochs))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        words = split_words(as_features(X)["text"], self.preprocessing)
        parts = (words[i : i + BLOCK] for i in range(0, len(words) or 1, BLOCK))
        blocks = (self._standardise(self._examples(p, worth_keeping(len(words)))) for p in parts)
        return np.concatenate([probabilities(self.network_, block, "float32") for block in blocks])

    def _trial(self, tweets: Any, examples: list["Example"], codes: np.ndarray) -> int:
        """The best epoch on held-out authors. `history_` lists how each epoch did.

        The measure is the probability given to the right class, averaged by class. On so few
        tweets, the task's own score jumps about too much to choose by.
        """
        inner = development_fold(tweets, author_folds(tweets, INNER_FOLDS))
        known, aside = ([examples[i] for i in rows] for rows in inner)
        truth = codes[inner.test]
        self.history_: list[float] = []
        with seeded(self.random_state):
            for epoch in self._train(known, codes[inner.train], self.epochs):
                right = probabilities(self.network_, aside, "float32")[range(len(truth)), truth]
                self.history_.append(np.average(right, weights=1 / np.bincount(truth)[truth]))
                best = int(np.argmax(self.history_)) + 1
                if epoch - best >= max(1, self.patience or 0):
                    break
        return best

    def _train(self, examples: list["Example"], codes: np.ndarray, epochs: int) -> Iterator[int]:
        """Start a new `network_`, and train it an epoch at a time."""
        spelled = "char" in self._names()
        self.network_ = DocumentLSTM(
            characters(tuple(example.words for example in examples)) if spelled else None,
            examples[0].vectors.shape[1],
            self.hidden_size,
            len(self.classes_),
            self.dropout,
        ).to(best_device())
        return train(
            self.network_,
            examples,
            codes,
            epochs=epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            decay=False,
            precision="float32" if spelled else "auto",
            seed=self.random_state,
        )

    def _standardise(self, examples: list["Example"]) -> list["Example"]:
        for example in examples:
            example.vectors.sub_(self.mean_).div_(self.spread_)
        return examples

    def _names(self) -> Sequence[Any]:
        return self.embeddings if isinstance(self.embeddings, list | tuple) else [self.embeddings]

    def _examples(self, tweets: Words, store: bool) -> list["Example"]:
        """Embed each tweet once, rather than once an epoch."""
        parts = [embedding.vectors(tweets, store) for embedding in self.fixed_]
        return [
            Example(words, torch.from_numpy(np.hstack([np.empty((len(words), 0), "f"), *vectors])))
            for words, *vectors in zip(tweets, *parts, strict=True)
        ]


@dataclass
class Example:
    """One tweet's words, and the fixed part of their embeddings."""

    words: tuple[str, ...]
    vectors: torch.Tensor

    def __len__(self) -> int:
        return len(self.words)


class DocumentLSTM(torch.nn.Module):
    """The network of Flair's `DocumentRNNEmbeddings` and `TextClassifier`, on whole batches."""

    def __init__(
        self,
        alphabet: "Dictionary | None",
        fixed_width: int,
        hidden_size: int,
        n_classes: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.characters = None
        if alphabet is not None:
            from flair.embeddings import CharacterEmbeddings

            self.characters = CharacterEmbeddings(alphabet)
        width = fixed_width + (0 if self.characters is None else self.characters.embedding_length)
        self.reproject = torch.nn.Linear(width, min(width, MAX_REPROJECTION))
        torch.nn.init.xavier_uniform_(self.reproject.weight)
        self.lstm = torch.nn.LSTM(self.reproject.out_features, hidden_size, batch_first=True)
        self.dropout = torch.nn.Dropout(dropout)
        self.head = torch.nn.Linear(hidden_size, n_classes)

    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        device = self.head.weight.device
        vectors = torch.cat([example.vectors for example in batch]).to(device)
        if self.characters is not None:
            spelled = spell(self.characters, [word for example in batch for word in example.words])
            vectors = torch.cat([spelled, vectors], dim=1)
        lengths = torch.tensor([len(example) for example in batch])
        inputs = cut(self.reproject(self.dropout(vectors)), lengths)
        last = self.lstm(inputs)[0][torch.arange(len(batch)), lengths - 1]
        return self.head(self.dropout(last))
