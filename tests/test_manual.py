"""The manual's Python runs, and so does that of the first release's manual."""

import re

import pytest

import vaxx
from vaxx.data.locations import PROJECT

FIRST_RELEASE = """
import vaxx

corpus = vaxx.load_corpus("demo", "en")  # .train .test .unlabelled .users .edges .context
ngrams = vaxx.evaluate(vaxx.NgramClassifier(), corpus)
stack = vaxx.evaluate(vaxx.StanceClassifier(corpus.context), corpus)
print(stack.scores, vaxx.paired_difference(stack.cv, ngrams.cv))
"""
FIRST_MODEL = """
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline


class Bayes(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = make_pipeline(CountVectorizer(), MultinomialNB()).fit(X["text"], y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X["text"])
"""
FIRST_NAMES = """
load_corpus load_corpora read_tweets read_edges Corpus Context NgramClassifier FlairLSTM
FrozenEncoder FineTunedEncoder TextEnsemble ContextualMLP BoostedVote StanceClassifier score
author_folds evaluate paired_difference stance_closeness stance_shares STANCES Report VaxxError
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a page's Python from top to bottom, and return the names that it defined."""
    monkeypatch.chdir(tmp_path)

    def run_page(name):
        page, names = (PROJECT / "docs" / name).read_text("utf-8"), {"__name__": "__main__"}
        for example in re.findall(r"(?s)```python\n(.*?)```", page):
            exec(example, names)
        return names

    return run_page


def test_saving_a_model_and_labelling_tomorrows_posts(run):
    made = run("python.md")
    assert vaxx.score(made["posts"]["label"], made["labels"]) > 60


def test_adding_a_model_a_source_and_a_corpus(run):
    made = run("extending.md")
    assert list(made["stack"].sources_)[-2:] == ["hashtag", "svm"]
    assert made["stack"].predict(made["corpus"].test).shape == (len(made["corpus"].test),)
    assert made["mine"].classes == ("anti", "hesitant", "pro")
    assert vaxx.evaluate(made["Bayes"](), made["mine"]).test.score == 100


def test_the_first_releases_examples_and_names(command, write, tmp_path, monkeypatch):
    exec(FIRST_RELEASE, made := {})
    assert vaxx.paired_difference(made["stack"].cv, made["ngrams"].cv).verdict == "beats"
    assert set(FIRST_NAMES.split()) <= set(vaxx.__all__)
    monkeypatch.chdir(write(FIRST_MODEL, "mine.py").parent)
    status, printed = command(
        "run", "demo", "--language=en", "--only=04", "-p", "text_model", "mine:Bayes"
    )
    assert status == 0, printed
    assert "text model is Bayes" in (tmp_path / "reports/demo/quick/04_results_en.md").read_text()
