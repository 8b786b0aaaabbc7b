"""Vectors from an encoder that stays as it was pretrained. Each text is read once, then cached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha1
from random import Random
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import torch

from vaxx.cache import Entry, cache_key, charge, keep, recall, work_clock
from vaxx.data.words import blocks
from vaxx.exceptions import VaxxError
from vaxx.progress import progress
from vaxx.text import encoders
from vaxx.text.hardware import arithmetic
from vaxx.text.ngrams import BLOCK_CHARACTERS
from vaxx.text.preprocessing import DEFAULT_STEPS
from vaxx.text.training import by_length

DEPTHS = (1 / 3, 1 / 2, 2 / 3, 5 / 6, 1)  # the layers worth reading, as shares of the depth
POOLED = "pooled"  # in place of a layer's number: the encoder's own vector for the whole text
BLOCK = 2000  # texts read between two writes to the cache
CHUNK_SIZE = 256  # a few seconds of work
_ONE_READER = Lock()  # threads share a loaded model, which uses every core in any case


def iterate_chunks(texts: pd.Series) -> Iterator[np.ndarray]:
    """Yield the positions of chunks of texts, which bounds memory, with a progress bar.

    A chunk has texts of similar length, so little is padded. The chunks come in random order, so
    the first ones predict the remaining time. A small input keeps its order.
    """
    order, chunk_size = np.arange(len(texts)), BLOCK
    if len(texts) > BLOCK:
        order, chunk_size = np.argsort(texts.str.len().to_numpy(), kind="stable"), CHUNK_SIZE
    chunks = [order[rows] for rows in blocks(texts.iloc[order], chunk_size, BLOCK_CHARACTERS)]
    Random(0).shuffle(chunks)
    with progress("Predicting", total=len(texts), unit="post") as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))


def cached_rows(
    settings: Any, texts: Iterable[str], read: Callable[[list[str]], Any], store: bool
) -> list[np.ndarray]:
    """What `read` gives for each text. It is called only on those that the cache lacks."""
    texts, prefix = list(texts), cache_key(cached_rows, settings)
    keys = {text: sha1(f"{prefix}{text}".encode()).hexdigest() for text in texts}
    known = recall(keys.values(), "vectors") if prefix else {}
    charge(sum(entry.seconds for entry in known.values()))
    found = {key: entry.value for key, entry in known.items()}
    missing = [text for text, key in keys.items() if key not in found]
    for block in (missing[start : start + BLOCK] for start in range(0, len(missing), BLOCK)):
        with _ONE_READER, torch.no_grad():
            start = work_clock()
            fresh = dict(zip(map(keys.__getitem__, block), read(block), strict=True))
            seconds = (work_clock() - start) / len(block)
        if store and prefix:
            keep({key: Entry(row, seconds) for key, row in fresh.items()}, "vectors")
        found |= fresh
    return [found[keys[text]] for text in texts]


class Reader:
    """The encoder `name`, held to the weights that it had when this reader was made.

    A reader holds no weights itself, so a saved model stays small.
    """

    def __init__(
        self,
        name: str,
        max_length: int = 256,
        precision: str = "auto",
        steps: Sequence[str] = DEFAULT_STEPS,
    ) -> None:
        self.name, self.max_length, self.precision, self.steps = name, max_length, precision, steps
        self.revision, self.files = encoders.hub_revision(name), encoders.file_checksums(name)
        self.depth = encoders.get_text_config(encoders.load_config(name)).num_hidden_layers
        self.layers = sorted({self.layer_at(share) for share in DEPTHS})

    @property
    def fingerprint(self) -> Any:
        """Everything that the vectors depend on, for cache keys."""
        if encoders.file_checksums(self.name) != self.files:
            raise VaxxError(f"{self.name}: its files have changed since the fit. Fit again.")
        return vars(self)

    def layer_at(self, share: float) -> int:
        """The layer that lies this share of the way up."""
        return max(1, round(self.depth * share))

    def vectors(self, texts: Any, layers: Sequence[int | str], store: bool) -> np.ndarray:
        """Each text's mean hidden states: an array of texts by `layers` by dimensions.

        What is stored holds all the usual layers, so that every model on this encoder can share it.
        """
        usual = [*self.layers, POOLED]
        read = usual if store and set(layers) <= set(usual) else list(layers)
        rows = cached_rows([self, read], texts, lambda block: self._read(block, read), store)
        wanted = [read.index(layer) for layer in layers]
        return np.stack([row[wanted] for row in rows])

    def word_vectors(self, tweets: Sequence[Sequence[str]], store: bool) -> Iterator[np.ndarray]:
        """Static vectors for each tweet's words: what the encoder makes of each word alone.

        This is the method of model2vec, without its compression. It works in any language that the
        encoder knows, and for any word.
        """
        words = [word.lower() for tweet in tweets for word in tweet]
        rows = cached_rows(self, words, lambda block: self._read(block, [self.depth]), store)
        ends = np.cumsum([len(tweet) for tweet in tweets])
        return (np.vstack(rows[end - len(t) : end]) for t, end in zip(tweets, ends, strict=True))

    def _read(self, texts: list[str], layers: Sequence[Any]) -> np.ndarray:
        depth = None if POOLED in layers or self.depth in layers else max(layers)
        tokenizer, encoder = _loaded(self.name, self.revision, tuple(self.files), depth)
        ids = encoders.token_ids(tokenizer, encoder.config, texts, self.steps, self.max_length)
        hidden_size = encoders.get_text_config(encoder.config).hidden_size
        # Half precision would not do: some models' states pass its largest number.
        states = np.full((len(ids), len(layers), hidden_size), np.nan, np.float32)
        with arithmetic(encoder.device, self.precision):
            for batch in by_length(ids, "encoding"):
                inputs = encoders.padded([ids[i] for i in batch], encoder)
                output, mask = (
                    encoder(**inputs, output_hidden_states=True),
                    inputs["attention_mask"],
                )
                for place, layer in enumerate(layers):
                    if layer != POOLED:
                        states[batch, place] = encoders.mean_state(
                            output.hidden_states[layer], mask
                        ).cpu()
                    elif "pooler_output" in output:
                        states[batch, place] = output.pooler_output.float().cpu()
        return states


@lru_cache(maxsize=1)
def _loaded(name: str, revision: str | None, files: Any, depth: int | None) -> tuple[Any, Any]:
    encoder = encoders.load_encoder(name, revision, depth).eval()
    return encoders.load_tokenizer(name, revision), encoder
