"""From an embedding's name to a vector for each word, mostly through Flair's own classes."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from vaxx.exceptions import UnavailableResourceError, VaxxError
from vaxx.text.encoders import (
    file_checksums,
    is_network_error,
    is_uncased,
    load_encoder,
    load_tokenizer,
    version,
)
from vaxx.text.hardware import arithmetic, best_device
from vaxx.text.preprocessing import Words
from vaxx.text.training import by_length
from vaxx.text.vectors import Reader, cached_rows

try:
    from flair.data import Dictionary, Sentence
    from flair.embeddings import FlairEmbeddings, TransformerWordEmbeddings, WordEmbeddings
except ImportError as error:  # not installed, or installed with transformers 5
    FLAIR_IMPORT_ERROR: ImportError | None = error
else:
    FLAIR_IMPORT_ERROR = None

KINDS = "char, word:NAME, flair:NAME, static:NAME or transformer:NAME"
FROM_AN_ENCODER = ("static", "transformer")

# Flair logs downloads and dictionaries to standard output, which ends up in notebooks.
logging.getLogger("flair").setLevel(logging.ERROR)


def require_flair() -> None:
    """Raise `UnavailableResourceError` if the optional dependency Flair cannot be imported."""
    if FLAIR_IMPORT_ERROR is not None:
        raise UnavailableResourceError(
            "FlairLSTM requires Flair with transformers 4. To install both, run "
            'pip install ".[flair]" in a clone of vaxx.'
        ) from FLAIR_IMPORT_ERROR


def characters(tweets: Words) -> "Dictionary":
    """Flair's dictionary of the characters in some tweets."""
    dictionary = Dictionary()
    for character in sorted({*" \n", *"".join(word for words in tweets for word in words)}):
        dictionary.add_item(character)
    return dictionary


def weights_version(name: str) -> Any:
    """What changes when the weights behind an embedding's name do."""
    kind, _, model = name.partition(":")
    return version(model) if kind in FROM_AN_ENCODER else file_checksums(model)


class FixedEmbedding:
    """An embedding that training leaves alone: one of KINDS, or any Flair `TokenEmbeddings`.

    An encoder is kept by name, since Flair cannot unpickle one.
    """

    def __init__(self, name: Any) -> None:
        self.kind, _, model = name.partition(":") if isinstance(name, str) else ("own", "", name)
        if self.kind in FROM_AN_ENCODER and model:
            self.reader = Reader(model)
        elif self.kind in ("word", "flair") and model:
            self.flair = _download(self.kind, model)
        elif isinstance(name, str):
            raise VaxxError(f"Unknown embedding {name!r}. Use {KINDS}.")
        else:
            self.flair = [name]

    def vectors(self, tweets: Words, store: bool) -> Iterable[np.ndarray]:
        """For each tweet, a row per word. With `store`, an encoder's work is cached."""
        if self.kind == "static":
            return self.reader.word_vectors(tweets, store)
        if self.kind == "transformer":
            return cached_rows([self.reader, self.kind], map(" ".join, tweets), self._read, store)
        return _embed(self.flair, tweets, "float32")

    def _read(self, texts: list[str]) -> list[np.ndarray]:
        embedding = _transformer(self.reader.name, tuple(self.reader.files))
        texts = [text.lower() for text in texts] if is_uncased(embedding.tokenizer) else texts
        return _embed([embedding], tuple(tuple(text.split(" ")) for text in texts), "auto")


def _embed(embeddings: list[Any], tweets: Words, precision: str) -> list[np.ndarray]:
    found = {}
    for batch in by_length(tweets, "embedding"):
        sentences = [Sentence(list(tweets[i])) for i in batch]
        with torch.no_grad(), arithmetic(best_device(), precision):
            for embedding in embeddings:
                embedding.embed(sentences)
        for i, sentence in zip(batch, sentences, strict=True):
            vectors = torch.stack([token.get_embedding() for token in sentence])
            found[i] = vectors.float().cpu().numpy()
    return [found[i] for i in range(len(tweets))]


@lru_cache(maxsize=1)
def _transformer(name: str, files: Any) -> "TransformerWordEmbeddings":
    require_flair()  # an unpickled model has not called `fit` in this environment
    load_encoder(name)  # Flair would take one whose weights do not match its class
    load_tokenizer(name)  # classifies a failed download, which Flair would not
    return TransformerWordEmbeddings(name, fine_tune=False)


def _download(kind: str, model: str) -> list[Any]:
    try:
        if kind == "word":
            return [WordEmbeddings(model)]
        both_ways = [f"{model}-forward", f"{model}-backward"] if len(model) == 2 else [model]
        return [FlairEmbeddings(way) for way in both_ways]
    except ImportError as error:
        if "gensim" not in str(error):
            raise
        raise UnavailableResourceError(
            "Flair's word vectors need gensim, which vaxx installs only on Python 3.13 or earlier. "
            "Use such a Python, or try pip install gensim."
        ) from error
    except OSError as error:
        # Flair raises a plain OSError for an HTTP error status.
        if not is_network_error(error) and "HEAD request failed" not in str(error):
            raise VaxxError(
                f"The embedding {kind}:{model} could not be opened ({error}). "
                "Replace its file with an intact copy."
            ) from error
        raise UnavailableResourceError(
            "Flair's pretrained embeddings could not be downloaded. "
            "Try again when their host can be reached, or name a local file."
        ) from error
    except ValueError as error:
        if "is not available" not in str(error):
            raise
        if len(model) == 2:
            raise UnavailableResourceError(
                f"Flair has no pretrained embedding to download for the language {model!r}."
            ) from error
        raise VaxxError(
            f"The embedding {kind}:{model} is neither a Flair model nor a file. Check its name."
        ) from error
