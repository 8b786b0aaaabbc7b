"""`TopicEncoder` reading Spanish VaxxStance tweets, against transformers' own pipeline."""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

from timing import timed
from transformers import pipeline

import vaxx
from vaxx.text import inference
from vaxx.text.preprocessing import preprocess

texts = vaxx.load_corpus("vaxxstance", "es").train["text"].sample(256, random_state=0)
model = vaxx.TopicEncoder("vaccines")


def ours():
    with TemporaryDirectory() as cache, patch.dict(os.environ, VAXX_CACHE=cache):
        inference._loaded.cache_clear()
        model.verdicts(["This loads the model."])
        return timed(lambda: model.verdicts(texts))


stock = pipeline("text-classification", model.name, dtype="float32", batch_size=32)
hypothesis = model.hypothesis("vaccines")
pairs = [{"text": text, "text_pair": hypothesis} for text in preprocess(texts).to_pylist()]
theirs, slow = timed(lambda: stock(pairs))
found, fast = ours()
with patch.object(inference, "skip_unreached_positions"):
    unskipped = ours()[1]
names = ["contradiction", "entailment", "neutral"]
same = sum(
    names[row.argmax()] == answer["label"] for row, answer in zip(found, theirs, strict=True)
)
print(f"pipeline {slow:.1f} s, vaxx {fast:.1f} s: {slow / fast:.1f} times; {same} of 256 agree")
print(f"with all relative positions {unskipped:.1f} s: skipping gains {unskipped / fast:.1f} times")

others = [vaxx.load_corpus("vaxxstance", "eu"), vaxx.load_corpus("semeval", target="abortion")]
for corpus in others:
    some = corpus.train.sample(300, random_state=0)
    reduced, exact = (
        vaxx.TopicEncoder(corpus.topic, precision=precision).verdicts(some).argmax(axis=1)
        for precision in ("bfloat16", "float32")
    )
    print(f"{corpus.title}: bfloat16 agrees with float32 on {sum(reduced == exact)} of 300")
