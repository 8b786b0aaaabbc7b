"""Tiny stand-ins for Flair's pretrained embeddings. They run the same code, and prove no score."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from flair.embeddings import FlairEmbeddings, WordEmbeddings
from flair.models import LanguageModel

from vaxx.text.embeddings import characters
from vaxx.text.training import seeded

WORDS = ("poison", "safe", "report", *"abcdefgh")


def word_vectors():
    vectors = pytest.importorskip("gensim.models").KeyedVectors(20)
    vectors.add_vectors(list(WORDS), np.random.default_rng(0).normal(size=(len(WORDS), 20)))
    with TemporaryDirectory() as folder:
        vectors.save(path := str(Path(folder) / "words.gensim"))
        return WordEmbeddings(path, name="word-stand-in")


def language_model():
    with seeded(0):
        model = LanguageModel(characters((WORDS,)), True, 64, 1, embedding_size=32, dropout=0.0)
        model.encoder.weight.data.normal_()
    return FlairEmbeddings(model.eval())
