"""No label may reach the features that predict it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer

import vaxx
from vaxx.data import synthetic
from vaxx.data.copies import copy_codes
from vaxx.estimator import as_features
from vaxx.evaluation import evaluate as evaluation
from vaxx.model_selection.folds import Fold
from vaxx.systems.stacking import NETWORK_SOURCES
from vaxx.text import fitting

NEXT = {"AGAINST": "FAVOR", "FAVOR": "NONE", "NONE": "AGAINST"}
SMALL = synthetic.generate(tweets=150, authors=50, users=150, edges=700)
SYSTEMS = {
    "mlp": vaxx.ContextualMLP(vaxx.NgramClassifier(), SMALL.context, folds=2),
    "vote": vaxx.BoostedVote(None, SMALL.context, 5, "en", synthetic.lexicon("en"), folds=2),
    "stack": vaxx.StanceClassifier(SMALL.context, evidence=["author", *NETWORK_SOURCES], folds=2),
}


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """A result must never be compared with its own cached copy."""
    monkeypatch.setattr(fitting, "cache_key", lambda *_: None)


def flipped(tweets, rows):
    return tweets.assign(
        label=tweets["label"].mask(tweets.index.isin(rows), tweets["label"].map(NEXT))
    )


def held_out_labels_matter(model):
    fold = vaxx.author_folds(SMALL.train, 2)[0]
    before = vaxx.evaluate(model, SMALL, folds=2)
    cv = vaxx.evaluate(model, replace(SMALL, train=flipped(SMALL.train, fold.test)), folds=2).cv
    test = vaxx.evaluate(
        model, replace(SMALL, test=flipped(SMALL.test, SMALL.test.index)), folds=2
    ).test
    same_cv = np.array_equal(cv.by_seed[:, fold.test], before.cv.by_seed[:, fold.test])
    return not (same_cv and np.array_equal(test.by_seed, before.test.by_seed))


def own_labels_matter(model):
    author = SMALL.train["user_id"].mode()[0]
    theirs = SMALL.train.index[SMALL.train["user_id"] == author]
    features = []
    for train in (
        SMALL.train,
        SMALL.train.assign(label=SMALL.train["label"].mask(SMALL.train.index.isin(theirs), "NONE")),
        flipped(SMALL.train, theirs),
    ):
        fitted = clone(model).fit(train, train["label"])
        table = (
            fitted.evidence_
            if hasattr(fitted, "evidence_")
            else fitted.features_.select_dtypes("number")
        )
        features.append(np.asarray(table)[fitted.labelled_["user_id"] == author])
    return not all(np.array_equal(features[0], other, equal_nan=True) for other in features)


@pytest.mark.parametrize("name", SYSTEMS)
def test_flipping_held_out_labels_changes_no_prediction(name):
    assert not held_out_labels_matter(SYSTEMS[name])


@pytest.mark.parametrize("name", SYSTEMS)
def test_flipping_an_authors_labels_leaves_their_features(name):
    assert not own_labels_matter(SYSTEMS[name])


def leaky_folds(tweets, n_folds):
    return [Fold(np.arange(len(tweets)), f.test) for f in vaxx.author_folds(tweets, n_folds)]


def test_the_first_check_fails_if_held_out_rows_are_trained_on(monkeypatch):
    monkeypatch.setattr(evaluation, "author_folds", leaky_folds)
    assert held_out_labels_matter(SYSTEMS["stack"])


def test_the_first_check_fails_if_test_labels_reach_the_model(monkeypatch):
    class Peeking(vaxx.NgramClassifier):
        def predict_proba(self, X):
            return np.eye(3)[X["label"].map(vaxx.STANCES.index)]

    monkeypatch.setattr(fitting, "as_features", lambda tweets, _: tweets.reset_index(drop=True))
    assert held_out_labels_matter(Peeking())


class InSampleConfidences(vaxx.ContextualMLP):
    def training_confidences(self, tweets, labels):
        return self.text_.probabilities(tweets, self.classes_)


class OwnLabelInCloseness(vaxx.ContextualMLP):
    def closeness(self, tweets):
        """Measure from a twin of each author, to whom the author is just another user."""
        twins = pd.DataFrame({"source": "twin " + tweets["user_id"], "target": tweets["user_id"]})
        edges = pd.concat([SMALL.edges["friend"], twins])
        return vaxx.stance_closeness(edges, self.labelled_, twins["source"]).to_numpy()


@pytest.mark.parametrize("leak", [InSampleConfidences, OwnLabelInCloseness])
def test_the_second_check_fails_when_a_leak_is_put_back(leak):
    assert own_labels_matter(leak(vaxx.NgramClassifier(), SMALL.context, folds=2))


@pytest.mark.parametrize("name", SYSTEMS)
def test_row_order_changes_nothing(name):
    model = SYSTEMS[name]
    expected = clone(model).fit(SMALL.train, SMALL.train["label"]).predict_proba(SMALL.test)
    train, test = (part.sample(frac=1, random_state=1) for part in (SMALL.train, SMALL.test))
    found = clone(model).fit(train, train["label"]).predict_proba(test)
    np.testing.assert_allclose(found, expected[test.index], atol=1e-9)


def test_a_model_sees_only_the_columns_that_it_asks_for():
    seen = []

    class Spy(vaxx.NgramClassifier):
        def fit(self, X, y):
            seen.append(list(X))
            return super().fit(X, y)

    class Asking(Spy):
        feature_columns = ["likes"]

    wide = SMALL.train.assign(second_coder=SMALL.train["label"], post_date="2021", likes=1.0)
    for spy, expected in [(Spy(), []), (Asking(), ["likes"])]:
        seen.clear()
        vaxx.evaluate(spy, replace(SMALL, train=wide, test=wide[:0]), folds=2)
        vaxx.StanceClassifier(text_model=spy, folds=2).fit(wide, wide["label"])
        vaxx.BoostedVote(spy, model=3, folds=2).fit(wide, wide["label"])
        assert set(map(tuple, seen)) == {("user_id", "text", *expected)}
    assert list(as_features(wide, make_column_transformer(("passthrough", ["likes"]))))[2:] == [
        "likes"
    ]
    with pytest.raises(vaxx.VaxxError, match="may not read the column created_at"):
        as_features(wide, make_column_transformer(("passthrough", ["created_at"])))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([*"abcdefgh", None]), max_size=40), st.integers(2, 5))
def test_folds_partition_by_author_whatever_the_order(authors, n_folds):
    tweets = pd.DataFrame({"user_id": [*"ab", *authors]})
    tweets["text"] = tweets.index.astype(str)
    folds = vaxx.author_folds(tweets, n_folds)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(tweets.index)
    for fold, mirrored in zip(folds, vaxx.author_folds(tweets[::-1], n_folds), strict=True):
        assert set(tweets["user_id"][fold.train].dropna()).isdisjoint(tweets["user_id"][fold.test])
        assert sorted(fold.test) == sorted(len(tweets) - 1 - mirrored.test)


def test_copies_stay_together_but_a_slogan_does_not_swallow_the_corpus():
    pairs = pd.DataFrame({"user_id": range(100), "text": (np.arange(100) // 2).astype(str)})
    for fold in vaxx.author_folds(pairs):
        assert set(pairs["text"][fold.train]).isdisjoint(pairs["text"][fold.test])
    assert [len(fold.test) for fold in vaxx.author_folds(pairs.assign(text="yes"))] == [20] * 5


LONG = "Vaccines are the best thing that medicine has ever given to our children, says my nurse"


@pytest.mark.parametrize(
    "copy",
    [
        f"{LONG} https://example.org/1",
        f"RT @some_one: {LONG}",
        f"RT @ana.example.org: RT @bo: {LONG}",
        f"RT @some_one: {LONG[:75]}…",
        f"@ana {LONG}!",
        LONG.upper(),
        f" {LONG.replace(' ', '  ')}\n",
    ],
)
def test_disguised_copies_are_copies(copy):
    codes = copy_codes(
        [LONG, copy, LONG.replace("best", "worst"), "https://a.org/1", "https://a.org/2"]
    )
    assert codes[0] == codes[1] and len(set(codes)) == 4


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 8)), max_size=60), st.integers(2, 5))
def test_no_copy_is_on_both_sides_however_many_there_are(pairs, n_folds):
    author, text = np.array([(20, 20), (21, 21), (22, 22), *pairs]).T
    texts = [f"RT @u{i}: Post {t} https://example.org/{i}" for i, t in enumerate(text)]
    for train, test in vaxx.author_folds(pd.DataFrame({"user_id": author, "text": texts}), n_folds):
        expected = ~np.isin(author, author[test]) & ~np.isin(text, text[test])
        assert train.tolist() == np.flatnonzero(expected).tolist()


def test_a_corpus_built_by_hand_is_not_tested_on_its_training_tweets():
    def answers(train):
        corpus = vaxx.Corpus("mine", "en", train, SMALL.test, SMALL.unlabelled)
        return vaxx.evaluate(vaxx.NgramClassifier(), corpus, held_out=None).test.probabilities

    np.testing.assert_array_equal(answers(SMALL.tweets), answers(SMALL.train))
    with pytest.raises(vaxx.VaxxError, match="also a test tweet"):
        answers(SMALL.test)


def test_folds_take_columns_records_or_plain_texts():
    def held_out(tweets):
        return [fold.test.tolist() for fold in vaxx.author_folds(tweets)]

    table = SMALL.train[["user_id", "text"]]
    assert held_out(table.to_dict("list")) == held_out(table.to_dict("records")) == held_out(table)
    assert held_out(table["text"].tolist()) == held_out(table[["text"]])
    with pytest.raises(vaxx.VaxxError, match="column named text"):
        held_out(table[["user_id"]])


def test_one_author_is_too_few():
    with pytest.raises(vaxx.VaxxError, match="at least 4 different authors"):
        vaxx.author_folds(pd.DataFrame({"user_id": "a", "text": list("xyz")}))
