"""Labels other than the three stances."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from studies import follows, posts, predict

import vaxx
from vaxx.course import by_class

CODEBOOK = ["pro", "Anti", "hesitant", "off-topic", "=spam"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=40))
def test_any_other_set_is_scored_by_macro_f1(pairs):
    for gold, predicted in (np.array(pairs).T, np.array(pairs).T.astype(str)):
        expected = 100 * f1_score(gold, predicted, average="macro")
        assert vaxx.score(gold, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [CODEBOOK[:2], CODEBOOK, [f"c{i}" for i in range(20)]], ids=len)
def test_predict_and_score_follow_the_codebook(classes, tmp_path, command):
    rng = np.random.default_rng(0)
    train, new = (posts(rng, 300, 3, prefix, classes, signal=0.5) for prefix in "tn")
    typed = train.assign(label=train["label"].str.upper())
    option = "--classes=" + ",".join(classes)
    printed, out = predict(tmp_path, typed, new, follows(rng, pd.concat([train, new]), 5), option)
    assert list(out) == [
        "tweet_id",
        "label",
        *(f"p_{name.lower()}" for name in classes),
        "label_source",
    ]
    labels = np.array(classes)[out.iloc[:, 2:-1].to_numpy().argmax(axis=1)]
    assert out["label"].str.lstrip("'").tolist() == labels.tolist() and "macro-F1" in printed
    new.to_csv(tmp_path / "gold.csv", index=False)
    found = json.loads(
        command("score", tmp_path / "out.csv", tmp_path / "gold.csv", option, "--json")[1]
    )
    assert found["score"] == pytest.approx(100 * f1_score(new["label"], labels, average="macro"))
    assert found["score"] > 70 and sum(name.startswith("f1_") for name in found) == len(classes)


@pytest.mark.parametrize("classes", [[False, True], [10, 2, 7, -1], CODEBOOK], ids=len)
def test_every_system_takes_any_y(classes):
    rng = np.random.default_rng(0)
    train, new = (posts(rng, 150, 3, prefix, classes, signal=0.5) for prefix in "tn")
    corpus = vaxx.Corpus("x", "en", train, new, new[:0], edges={"a": follows(rng, train, 5)})
    text = vaxx.NgramClassifier()
    for model in [
        vaxx.StanceClassifier(corpus.context, folds=2),
        vaxx.ContextualMLP(text, vaxx.Context(follows(rng, corpus.tweets, 5)), folds=2),
        vaxx.BoostedVote(text, corpus.context, folds=2),
    ]:
        found = model.fit(train, train["label"]).predict(new)
        assert model.classes_.tolist() == sorted(classes) and np.mean(found == new["label"]) > 0.6
    test = vaxx.evaluate(text, corpus, held_out=None).test
    assert test.score == pytest.approx(100 * f1_score(new["label"], test.labels, average="macro"))
    assert test.estimate.low < test.score <= test.estimate.high
    assert len(set(by_class(corpus)["palette"].values())) == len(classes)


def test_a_typo_never_becomes_a_class(write):
    path = write("text,label\na,pro\nb,antti\nc,NA\n")
    with pytest.raises(vaxx.VaxxError, match=r"'antti' \(row 3\).*--labels.*--classes") as caught:
        vaxx.read_tweets(path, classes=["pro", "anti"])
    assert "antti=" not in str(caught.value)  # only its author knows what it means
    tweets = vaxx.read_tweets(path, {"antti": "anti", "NA": ""}, classes=["pro", "anti"])
    assert tweets["label"].fillna("?").tolist() == ["pro", "anti", "?"]
    with pytest.raises(ValueError, match="are one class"):
        vaxx.NgramClassifier().fit(list("abc"), ["pro", "Pro ", "anti"])
    for slip in ("FAVOUR", "AGAINTS", "favor", " "):
        with pytest.raises(ValueError, match="one class|blank"):
            vaxx.NgramClassifier().fit(list("abcd"), [*vaxx.STANCES, slip])
    with pytest.raises(vaxx.VaxxError, match="2 to 20 classes, not 21"):
        vaxx.NgramClassifier().fit(["a"] * 21, range(21))


def test_the_stances_keep_their_score_however_they_are_listed(write, command):
    files = write("id,label\n5,favor\n7,favor\n", "run.csv"), write("id,label\n5,favor\n7,none\n")
    plain, listed = (
        command("score", *files, "--json", *o)[1] for o in ([], ["--classes=none,favor,against"])
    )
    assert json.loads(plain) | {"confusion": 0} == json.loads(listed) | {"confusion": 0}


def test_shares_follow_the_classes():
    table = pd.DataFrame(
        {"created_at": pd.Timestamp("2021-01-01"), "label": ["b"] * 30 + ["a"] * 10}
    )
    shares = vaxx.stance_shares(table, np.full((40, 4), 0.25), [True] * 40, classes=list("bcad"))
    assert shares.set_index("label")["share"].to_dict() == {"b": 0.75, "c": 0, "a": 0.25, "d": 0}
