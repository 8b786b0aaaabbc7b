import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

import vaxx
from vaxx.data import synthetic
from vaxx.labels import most_likely
from vaxx.systems.votes import majority_vote, weighted_vote
from vaxx.text.fitting import out_of_fold
from vaxx.traits.account import account_features
from vaxx.traits.emotion import emotion_features, read_lexicon
from vaxx.traits.style import style_features


def test_account_features_keep_missing_values():
    users = pd.DataFrame(
        {
            "user_id": ["a"],
            "statuses_count": 5,
            "friends_count": 6,
            "followers_count": np.nan,
            "created_at": pd.Timestamp("1971-01-01", tz="UTC"),
        }
    )
    found = account_features(vaxx.Context(users=users).users, ["a", "stranger", None])
    np.testing.assert_array_equal(found, [[5, 6, np.nan, 365], [np.nan] * 4, [np.nan] * 4])


def test_emotion_matches_inflected_words():
    norms = pd.DataFrame(
        [("miedo", 2, 8), ("dormir", 8, 2), ("triste", 1, 3), ("Ganar", 9, 7)],
        columns=["word", "valence", "arousal"],
    )
    texts = [
        "Mis MIEDOS",
        "durmieron",
        "tristes",
        "ganamos",
        "miedo, miedo y dormir",
        "@miedo nada",
    ]
    found = emotion_features(texts, norms, "es")
    np.testing.assert_array_equal(found["valence"], [2, 8, 1, 9, 4, np.nan])
    np.testing.assert_array_equal(found["arousal"], [8, 2, 3, 7, 6, np.nan])
    regions = ("tired", "tense", "pleased", "excited")
    assert [regions[int(r)] for r in found["region"][:4]] == [
        "tense",
        "pleased",
        "tired",
        "excited",
    ]
    assert emotion_features(texts, norms, "und")["valence"].notna().tolist() == [False] * 4 + [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("language", "text", "counts"),
    [
        ("en", "We MUST stop!! My 2 doses? https://example.org/1?x", [2, 2, 2, 1, 2]),
        ("es", "¿Cuándo? Mira, yo tengo 3,5 dosis 💉 @user9", [1, 2, 1, 1, 1]),
        ("eu", "Nire txertoa jarri dut! Irakurri mesedez", [1, 2, 0, 0, 2]),
        ("it", "Io penso... perché? Guardate 10 e 20", [0, 2, 2, 1, 1]),
        ("und", "Ich? 1!", [1, np.nan, 1, 1, np.nan]),
        ("en", "", [0] * 5),
    ],
)
def test_style_stand_ins(language, text, counts):
    found = style_features(pd.DataFrame({"text": [text]}), language)
    np.testing.assert_array_equal(found.iloc[0], counts)
    assert all(name.endswith("_stand_in") for name in found)


def test_supplied_columns_replace_stand_ins():
    tweets = pd.DataFrame(
        {"text": "!", "Emotional": ["rational", "emotional"], "self-revealing": ["0,25", ""]}
    )
    found = style_features(tweets, "en")
    np.testing.assert_array_equal(found[["emotional", "self_revealing"]], [[0, 0.25], [1, np.nan]])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b;high;3", "not a number"),
        ("b;0,4;3", "from 1 to 9"),
        ("b;2;", "from 1 to 9"),
        (";2;3", "needs its word"),
    ],
)
def test_a_broken_lexicon_is_explained(write, row, cause):
    good = "Word;Valence;Arousal\na;7,125;3\n"
    assert read_lexicon(write(good)).iloc[0].tolist() == ["a", 7.125, 3]
    with pytest.raises(vaxx.VaxxError, match=f"file.csv: row 3 .*{cause}"):
        read_lexicon(write(good + row))


def test_votes():
    lukewarm, sure, neither = [[0.4, 0.3, 0.3]], [[0.0, 1.0, 0.0]], [[0.0, 0.49, 0.51]]
    assert most_likely(majority_vote(np.array([lukewarm, lukewarm, sure]))) == "AGAINST"
    assert most_likely(majority_vote(np.array([lukewarm, sure]))) == "FAVOR"
    # FAVOR has the highest mean probability here, but is not among the tied.
    assert (
        most_likely(majority_vote(np.array([lukewarm, lukewarm, neither, neither, sure]))) == "NONE"
    )
    np.testing.assert_allclose(
        weighted_vote(np.array([lukewarm, sure]), np.array([60, 20])), [[0.3, 0.475, 0.225]]
    )


def test_the_five_models_against_plain_xgboost(demo):
    options = {
        "context": demo.context,
        "language": "en",
        "lexicon": synthetic.lexicon("en"),
        "folds": 3,
    }
    models = {
        n: vaxx.BoostedVote(model=n, **options).fit(demo.train, demo.train["label"])
        for n in range(1, 6)
    }
    full, labels = models[3], models[3].labelled_["label"]
    train, test = (
        table.iloc[:, 2:].to_numpy() for table in (full.features_, full.features(demo.test))
    )
    codes = labels.map(vaxx.STANCES.index).to_numpy()
    assert train.shape[1] == 18

    def boosted(rows, width):
        weights = compute_sample_weight("balanced", codes[rows])
        return XGBClassifier().fit(train[rows, :width], codes[rows], sample_weight=weights)

    folds, voters, scores = vaxx.author_folds(full.features_, 3), [], []
    for number, width in [(1, 12), (2, 15), (3, 18)]:
        voters.append(boosted(slice(None), width).predict_proba(test[:, :width]))
        np.testing.assert_allclose(models[number].predict_proba(demo.test), voters[-1], atol=1e-6)
        guesses = np.empty(len(codes), int)
        for fold in folds:
            guesses[fold.test] = boosted(fold.train, width).predict(train[fold.test, :width])
        scores.append(vaxx.score(labels, np.array(vaxx.STANCES)[guesses]))
    voters.append(test[:, 15:])
    scores.append(
        vaxx.score(
            labels,
            most_likely(
                out_of_fold(
                    vaxx.NgramClassifier(), full.features_[["user_id", "text"]], labels, folds
                )
            ),
        )
    )
    np.testing.assert_allclose(
        models[4].predict_proba(demo.test), majority_vote(np.array(voters)), atol=1e-6
    )
    np.testing.assert_allclose(
        models[5].predict_proba(demo.test), np.average(voters, 0, scores), atol=1e-6
    )


def test_absent_groups_are_left_out(demo):
    model = vaxx.BoostedVote(model=4, folds=2).fit(demo.train, demo.train["label"])
    assert list(model.groups_) == ["psychological", "text"]
    assert set(model.predict(demo.test)) == set(vaxx.STANCES)


def test_on_macos_torch_is_loaded_before_xgboost_and_libomp_is_named():
    script = """
import sys, pytest, vaxx.estimator, sklearn.ensemble, torch.nn
class Finder:
    def find_spec(self, name, *_):
        if name == "xgboost":
            raise ValueError("XGBoost Library (libxgboost.dylib) could not be loaded.")
sys.meta_path.insert(0, Finder())
sys.platform = "darwin"
from vaxx.systems import trees
assert trees.torch
with pytest.raises(vaxx.VaxxError, match="brew install libomp"):
    trees.LEARNERS["xgboost"](0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
