"""`vaxx predict --topic` on text alone, against the plain n-gram pipeline, on eight test sets.

Both get the same random draws of training labels. Test labels only score them.
"""

import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

import vaxx
from vaxx.cli.main import main
from vaxx.data.semeval import TOPICS

DRAWS = {30: 5, 100: 5, "all": 1}


def plain(train, test):
    features = make_union(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    )
    model = make_pipeline(features, LogisticRegression(C=10, class_weight="balanced"))
    return model.fit(train["text"], train["label"]).predict(test["text"])


def ours(train, test, *options):
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        known, new, out = (str(Path(folder, f"{name}.csv")) for name in ("known", "new", "out"))
        train[["text", "label"]].to_csv(known, index=False)
        test[["text"]].to_csv(new, index=False)
        assert main(["predict", new, "--train", known, "--out", out, *options]) == 0
        return pd.read_csv(out)["label"]


corpora = [vaxx.load_corpus("semeval", target=topic) for topic in TOPICS]
corpora += [*vaxx.load_corpora("vaxxstance").values(), vaxx.load_corpus("cic-es")]
rows = []
for corpus in corpora:
    for size, seed in ((size, seed) for size, draws in DRAWS.items() for seed in range(draws)):
        train = corpus.train if size == "all" else corpus.train.sample(size, random_state=seed)
        answers = {
            "plain": plain(train, corpus.test),
            "n-grams": ours(train, corpus.test),
            "--topic": ours(train, corpus.test, "--topic", corpus.topic),
        }
        scores = {name: vaxx.score(corpus.test["label"], found) for name, found in answers.items()}
        rows.append({"labels": size, "corpus": corpus.title} | scores)
by_corpus = pd.DataFrame(rows).groupby(["labels", "corpus"], sort=False).mean()
means = by_corpus.groupby("labels", sort=False).mean()
print(by_corpus.round(1), means.assign(gain=means["--topic"] - means["plain"]).round(1), sep="\n\n")
