"""A Hugging Face encoder, fine-tuned at document level."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from transformers import MODEL_FOR_MASKED_LM_MAPPING

from vaxx.cache import cache_key
from vaxx.estimator import StanceEstimator, as_features
from vaxx.text.encoders import (
    get_text_config,
    load_encoder,
    load_tokenizer,
    mean_state,
    padded,
    token_ids,
    version,
)
from vaxx.text.preprocessing import DEFAULT_STEPS
from vaxx.text.training import probabilities, seeded, train

ROWS_PER_PASS = 8


class FineTunedEncoder(StanceEstimator):
    """Fine-tune the encoder `name`, from the Hugging Face hub or a folder.

    A linear layer reads the tweet's vector: see `EncoderClassifier`. It trains on every tweet for
    all the `epochs`, while the learning rate warms up and then falls to zero.
    `freeze_words` leaves the subword table as it was pretrained.
    `precision` is "float32", "bfloat16", or "auto" for the faster of them.
    """

    def __init__(
        self,
        name: str,
        epochs: int = 5,
        batch_size: int = 32,
        learning_rate: float = 5e-5,
        max_length: int = 256,
        freeze_words: bool = True,
        precision: str = "auto",
        preprocessing: Sequence[str] = DEFAULT_STEPS,
        random_state: int = 0,
    ) -> None:
        self.name = name
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_length = max_length
        self.freeze_words = freeze_words
        self.precision = precision
        self.preprocessing = preprocessing
        self.random_state = random_state

    @property
    def fingerprint(self) -> Any:
        """The weights that `name` stands for, for cache keys."""
        return version(self.name)

    def fit(self, X: Any, y: Any) -> Self:
        """Load the encoder and fine-tune it. On a processor, a stopped fit resumes."""
        tweets, labels = self._training_set(X, y)
        with seeded(self.random_state):
            encoder = load_encoder(self.name, for_training=True)
            self.tokenizer_ = load_tokenizer(self.name)
            examples = self._examples(tweets, encoder)
            seen = set() if self.freeze_words else {token for ids in examples for token in ids}
            self.network_ = EncoderClassifier(encoder, len(self.classes_), sorted(seen))
            epochs = train(
                self.network_,
                examples,
                self.classes_.searchsorted(labels),
                epochs=self.epochs,
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
                decay=True,
                precision=self.precision,
                seed=self.random_state,
                key=cache_key(clone(self), tweets, labels),
            )
            self.n_iter_ = max(epochs)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        examples = self._examples(X, self.network_.encoder)
        return probabilities(self.network_, examples, self.precision)

    def _examples(self, X: Any, encoder: torch.nn.Module) -> list[list[int]]:
        texts = as_features(X)["text"]
        return token_ids(
            self.tokenizer_, encoder.config, texts, self.preprocessing, self.max_length
        )


class EncoderClassifier(torch.nn.Module):
    """An encoder with a linear layer on top.

    A model like BERT sums a tweet up in its first token. In any other, such as GPT-2, that token
    may have seen nothing after it, so the layer reads the mean of all the tokens.

    Training can move only the vectors of the subwords that it has `seen`, which are a twentieth of
    a multilingual table. So the table stays fixed, and a small one holds the changes to it.
    """

    def __init__(self, encoder: torch.nn.Module, n_classes: int, seen: Sequence[int] = ()) -> None:
        super().__init__()
        config = get_text_config(encoder.config)
        self.encoder = encoder
        self.head = torch.nn.Linear(config.hidden_size, n_classes).to(encoder.device)
        is_decoder = getattr(config, "is_decoder", False)
        self.first_token = type(config) in MODEL_FOR_MASKED_LM_MAPPING and not is_decoder
        table = encoder.get_input_embeddings().requires_grad_(False).weight
        zeros = table.new_zeros(len(seen) + 1, table.shape[1])  # row 0 is for all the unseen
        self.changes = torch.nn.Embedding.from_pretrained(zeros, freeze=False, padding_idx=0)
        self.register_buffer("row", table.new_zeros(len(table), dtype=torch.long))
        self.row[list(seen)] = torch.arange(1, len(zeros), device=table.device)

    def forward(self, batch: Sequence[list[int]]) -> torch.Tensor:
        ids, mask = padded(batch, self.encoder).values()
        words = self.encoder.get_input_embeddings()(ids) + self.changes(self.row[ids])
        # Padding would double a processor's work on a random batch, so it goes through in a few
        # passes of like length. The gradient is the same.
        order = np.argsort([len(tokens) for tokens in batch], kind="stable")
        split = self.training and self.encoder.device.type == "cpu"
        vectors = []
        for rows in np.array_split(order, max(1, len(batch) // ROWS_PER_PASS) if split else 1):
            width = len(batch[rows[-1]])
            vectors.append(self._vectors(words[rows, :width], mask[rows, :width]))
        with torch.autocast("cuda" if words.is_cuda else "cpu", enabled=False):
            return self.head(torch.cat(vectors)[np.argsort(order)])

    def _vectors(self, words: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(inputs_embeds=words, attention_mask=mask).last_hidden_state
        if self.first_token:
            return states[:, 0].float()
        # A decoder's states are large enough to saturate the softmax before it has learned.
        mean = mean_state(states, mask)
        return torch.nn.functional.layer_norm(mean, mean.shape[1:])
