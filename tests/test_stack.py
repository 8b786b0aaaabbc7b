import subprocess
import sys
from dataclasses import replace

import joblib
import nonsense
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.calibration import calibration_curve
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import vaxx
from vaxx.data import synthetic
from vaxx.model_selection.folds import Fold
from vaxx.systems import stacking
from vaxx.systems.cross_lingual import ZeroShotStack
from vaxx.systems.pooling import PENALTY, apply_pools, fit_pool, fit_pools, pool_loss
from vaxx.systems.second_stage import AUTHOR_SHRINKAGE, compute_leave_one_out_mean
from vaxx.systems.stacking import NETWORK_SOURCES
from vaxx.text import fitting

NOISE = 2.0  # points of score, on about 2,000 test tweets


@pytest.fixture(scope="module")
def world():
    return synthetic.generate(tweets=3000, authors=900, users=2500, edges=14_000, test_share=0.7)


def scores(corpus):
    labels, gold = corpus.train["label"], corpus.test["label"]
    models = vaxx.StanceClassifier(corpus.context), vaxx.NgramClassifier()
    return [vaxx.score(gold, m.fit(corpus.train, labels).predict(corpus.test)) for m in models]


def tweets(corpus, change):
    return replace(corpus, train=change(corpus.train), test=change(corpus.test))


def strangers(corpus):
    """Each tweet gets an author of its own, so that only the graph can help or harm."""
    return tweets(corpus, lambda part: part.drop_duplicates("user_id"))


def useless_graph(corpus):
    rng = np.random.default_rng(0)
    ends = rng.choice(corpus.context.ids, (14_000, 2))
    return replace(corpus, edges={"friend": pd.DataFrame(ends, columns=["source", "target"])})


def mostly_absent(corpus):
    """In training, having an edge goes with AGAINST. New authors have none for another reason."""
    against = corpus.train["user_id"][corpus.train["label"] == "AGAINST"]
    gone = set(corpus.train["user_id"][::2]) - set(against) | set(
        corpus.test["user_id"].unique()[60:]
    )
    edges = corpus.edges["friend"]
    return replace(
        corpus, edges={"friend": edges[~edges["source"].isin(gone) & ~edges["target"].isin(gone)]}
    )


HARD_CASES = {
    "no graph": lambda c: replace(c, edges={}),
    "no authors": lambda c: tweets(c, lambda part: part.assign(user_id=None)),
    "two classes": lambda c: tweets(c, lambda part: part[part["label"] != "NONE"]),
    "no FAVOR": lambda c: tweets(c, lambda part: part[part["label"] != "FAVOR"]),
    "100 labels": lambda c: replace(c, train=c.train[:100]),
    "a rare stance": lambda c: useless_graph(
        tweets(c, lambda p: p[(p["label"] != "AGAINST") | (p.index % 6 == 0)])
    ),
    "useless graph": lambda c: useless_graph(strangers(c)),
    "useless graph, 100 labels": lambda c: useless_graph(
        replace(strangers(c), train=strangers(c).train[:100])
    ),
    "mostly absent": lambda c: mostly_absent(strangers(c)),
}


@pytest.mark.parametrize("case", HARD_CASES)
def test_no_worse_than_its_text_model(world, case):
    stack, text = scores(HARD_CASES[case](world))
    # With 100 labels, a useless graph can look useful by chance.
    assert stack >= text - (2 * NOISE if case == "useless graph, 100 labels" else NOISE)


def test_beats_its_text_model_on_new_and_on_known_authors(world):
    known = replace(world, train=world.tweets[::3], test=world.tweets.drop(world.tweets.index[::3]))
    for corpus in (world, known):
        stack, text = scores(corpus)
        assert stack > text + 4


def test_probabilities_are_calibrated(world):
    model = vaxx.StanceClassifier(world.context).fit(world.train, world.train["label"])
    happened = world.test["label"].to_numpy(str)[:, None] == model.classes_
    observed, said = calibration_curve(
        happened.ravel(), model.predict_proba(world.test).ravel(), strategy="quantile"
    )
    assert np.abs(observed - said).max() < 0.06


def test_text_alone_keeps_the_text_models_labels(demo):
    texts, labels = demo.train["text"].tolist(), demo.train["label"]
    stack, text = (m.fit(texts, labels) for m in (vaxx.StanceClassifier(), vaxx.NgramClassifier()))
    np.testing.assert_array_equal(stack.predict(demo.test["text"]), text.predict(demo.test["text"]))


def test_a_stance_with_one_tweet(demo):
    train = pd.concat(
        [
            demo.train[demo.train["label"] != "NONE"][:40],
            demo.train[demo.train["label"] == "NONE"][:1],
        ]
    )
    probabilities = (
        vaxx.StanceClassifier(demo.context).fit(train, train["label"]).predict_proba(demo.test)
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_other_posts_skips_copies_and_unknown_authors():
    table = pd.DataFrame({"user_id": ["a", "a", "a", "b", None, None], "text": list("xxyzvw")})
    values = np.array([[1.0], [1], [8], [5], [2], [3]])
    expected = np.array([8, 8, 1, 0, 0, 0]) / (1 + AUTHOR_SHRINKAGE)
    np.testing.assert_allclose(compute_leave_one_out_mean(table, values).ravel(), expected)


def test_zero_shot_reads_no_target_text_and_strict_no_labels(demo):
    source, train = vaxx.load_corpus("demo", "es").train, demo.train

    def answers(context, tweets):
        model = ZeroShotStack(source, context, folds=3).fit(tweets, tweets["label"])
        return model.predict_proba(demo.test)

    track, strict = answers(demo.context, train), answers(None, train)
    hidden = answers(demo.context, train.assign(text="hidden"))
    np.testing.assert_allclose(hidden, track, rtol=1e-12)
    scrambled = train.assign(text="hidden", label=train["label"].to_numpy()[::-1])
    np.testing.assert_array_equal(answers(None, scrambled), strict)
    gold = demo.test["label"].map(vaxx.STANCES.index)
    assert np.mean(track.argmax(axis=1) == gold) > np.mean(strict.argmax(axis=1) == gold)


def test_zero_shot_uses_the_targets_class_shares_for_authors_outside_the_network(demo):
    source, new = vaxx.load_corpus("demo", "es").train, demo.test.assign(user_id="a stranger")
    mostly_none = demo.train[(demo.train["label"] == "NONE") | (demo.train.index % 5 == 0)]
    with_labels, strict = (
        ZeroShotStack(source, context, folds=3).fit(mostly_none, mostly_none["label"]).predict(new)
        for context in (demo.context, None)
    )
    assert np.mean(with_labels == "NONE") > np.mean(strict == "NONE") + 0.2


@pytest.mark.parametrize("linked", [1, 3, 16, 30])
def test_a_graph_that_holds_few_of_the_labelled_authors(world, linked):
    train, edges = world.train[:400], world.edges["friend"]
    gone = train["user_id"].unique()[linked:]
    cut = edges[~edges["source"].isin(gone) & ~edges["target"].isin(gone)]
    with_it, without = (
        scores(replace(world, train=train, edges=graph))[0] for graph in ({"friend": cut}, {})
    )
    assert with_it >= without - NOISE


def test_the_author_still_counts_when_each_fold_is_one_author():
    corpus = nonsense.generate(tweets=2500, authors=100)
    busiest = corpus.train["user_id"].value_counts().index[:5]
    train = corpus.train[corpus.train["user_id"].isin(busiest)]
    stack, text = scores(replace(corpus, train=train, edges={}))
    assert stack > text + 4


def test_plain_python_inputs_and_a_vectoriser_pipeline(demo):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = vaxx.StanceClassifier(None, pipeline).fit(demo.train, demo.train["label"])
    pipeline.set_params(logisticregression__C=1e-6)  # too late to matter
    table = demo.test[["user_id", "text"]]
    assert vaxx.score(demo.test["label"], model.predict(table)) > 50
    for rows in (table.to_dict("list"), table.to_dict("records")):
        np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(table))
    with pytest.raises(vaxx.VaxxError, match="list of tweets"):
        model.predict("one tweet")
    with pytest.raises(vaxx.VaxxError, match="ids are floats"):
        model.predict({"text": ["a", "b"], "user_id": [1350000000000000123, np.nan]})


def test_a_tweet_with_no_other_evidence_keeps_the_text_models_label():
    """Training on a few prolific authors must not skew the labels of strangers."""
    corpus = synthetic.generate(tweets=1500, authors=60)
    models = vaxx.StanceClassifier(corpus.context), vaxx.NgramClassifier()
    new = corpus.test.assign(user_id="stranger " + corpus.test["tweet_id"])
    stack, text = (m.fit(corpus.train, corpus.train["label"]).predict(new) for m in models)
    np.testing.assert_array_equal(stack, text)


def test_the_pools_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(50, 3, 4)), rng.integers(4, size=50), rng.random(50), rng.random(3)
    weights = rng.random(3)
    expected = approx_fprime(weights, lambda values: pool_loss(values, *data)[0])
    np.testing.assert_allclose(pool_loss(weights, *data)[1], expected, rtol=1e-4)


def test_a_pool_of_two_classes_equals_logistic_regression():
    rng = np.random.default_rng(0)
    codes, counts = rng.integers(2, size=200), rng.random(200)
    margins = rng.normal(size=(200, 2)) + np.outer(codes - 0.5, [2, 1])
    expected = (
        LogisticRegression(C=1 / PENALTY, fit_intercept=False).fit(margins, codes, counts).coef_[0]
    )
    found = fit_pool(margins[:, :, None] * [-0.5, 0.5], codes, counts, np.zeros(2))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_lacking_a_source_is_no_evidence():
    """The second source speaks of every post of class 1, and of no other."""
    rng = np.random.default_rng(0)
    codes = rng.integers(2, size=300)
    evidence = np.stack([rng.normal(codes - 0.5), codes], axis=1)[:, :, None] * [-1, 1]
    found = apply_pools(evidence, fit_pools(evidence, codes, np.ones(300))).argmax(axis=1)
    np.testing.assert_array_equal(found[codes == 0], evidence[codes == 0, 0].argmax(axis=1))


def test_a_pattern_that_training_never_showed_keeps_what_was_learned():
    """Each labelled author has one post. A new one with several still gains from the network."""
    rng = np.random.default_rng(0)
    codes = rng.integers(2, size=300)
    margins = np.stack([rng.normal(codes - 0.5), 0 * codes, rng.normal(2 * codes - 1)], axis=1)
    pools = fit_pools(margins[:, :, None] * [-1, 1], codes, np.ones(300))
    assert pools[True, True, True].tolist() == pools[True, False, True].tolist()
    assert pools[True, True, True][2] > 0.5


def test_unrelated_posts_change_no_probability(world):
    model = vaxx.StanceClassifier(world.context).fit(world.train, world.train["label"])
    ours = world.test[world.test["user_id"].isin(world.test["user_id"].unique()[:40])]
    linked = world.test.drop(ours.index)[:1000]
    lone = synthetic.generate(tweets=1000, seed=5).tweets.assign(user_id=lambda t: t["tweet_id"])
    both = pd.concat([linked, ours, lone.assign(user_id=lone["user_id"][:500])])
    assert len(both) == len(ours) + 2000
    found = model.predict_proba(both)[1000:-1000]
    np.testing.assert_allclose(found, model.predict_proba(ours), rtol=0, atol=1e-12)


def systems(demo):
    text = vaxx.TextEnsemble(
        [vaxx.NgramClassifier(), make_pipeline(TfidfVectorizer(), LinearSVC())]
    )
    return [
        vaxx.StanceClassifier(demo.context, text, ["author", *NETWORK_SOURCES], folds=2),
        vaxx.ContextualMLP(text, demo.context, folds=2),
        vaxx.BoostedVote(text, demo.context, folds=2),
        ZeroShotStack(demo.train[200:400], demo.context, text, folds=2),
    ]


def test_a_fitted_system_predicts_without_fitting_even_in_another_process(
    demo, tmp_path, monkeypatch
):
    train = demo.train[:200]
    models = [model.fit(train, train["label"]) for model in systems(demo)]
    joblib.dump((models, demo.test), tmp_path / "models.joblib")
    monkeypatch.setattr(fitting, "_fit", None)
    monkeypatch.setattr(LogisticRegression, "fit", None)
    expected = [model.predict_proba(demo.test) for model in models]
    code = (
        "import joblib, sklearn.linear_model as m; m.LogisticRegression.fit = None;"
        "models, test = joblib.load('models.joblib');"
        "joblib.dump([model.predict_proba(test) for model in models], 'found.joblib')"
    )
    monkeypatch.setenv("VAXX_CACHE", str(tmp_path / "cache"))
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    np.testing.assert_allclose(joblib.load(tmp_path / "found.joblib"), expected, atol=1e-6)
    assert not (tmp_path / "cache").exists()


def test_a_saved_stack_holds_no_post(demo, tmp_path):
    model = vaxx.StanceClassifier(demo.context).fit(demo.train, demo.train["label"])
    joblib.dump(model, tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert not any(text.encode() in saved for text in demo.train["text"])
    assert demo.train["user_id"][0].encode() in saved  # as the manual warns


def test_tomorrows_edges_reach_a_fitted_stack(world):
    corpus, edges = strangers(world), world.edges["friend"]
    late = edges["source"].isin(corpus.test["user_id"]) | edges["target"].isin(
        corpus.test["user_id"]
    )
    model = vaxx.StanceClassifier(vaxx.Context({"friend": edges[~late]}))
    before = model.fit(corpus.train, corpus.train["label"]).predict(corpus.test)
    tomorrow = model.with_edges(edges[late])
    assert tomorrow.context.fingerprint == vaxx.Context({"friend": edges}).fingerprint
    gold = corpus.test["label"]
    assert vaxx.score(gold, tomorrow.predict(corpus.test)) > vaxx.score(gold, before) + 2
    np.testing.assert_array_equal(model.predict(corpus.test), before)
    with pytest.raises(vaxx.VaxxError, match="no relation 'reply'"):
        model.with_edges({"reply": edges})


def test_a_source_of_ones_own_is_checked(demo):
    class Short(vaxx.Source):
        def fit(self, posts, labels):
            return self

        def evidence(self, posts):
            return np.zeros((len(posts), 2))

    for sources, complaint in [
        ({"short": Short()}, "per post and class"),
        ({"author": Short()}, "already"),
    ]:
        with pytest.raises(vaxx.VaxxError, match=complaint):
            vaxx.StanceClassifier(sources=sources).fit(demo.train, demo.train["label"])


def test_a_source_sees_a_plain_index_and_may_never_say_nan(demo):
    class Likes(vaxx.Source):
        feature_columns = ["likes"]

        def fit(self, posts, labels):
            assert posts.index.equals(pd.RangeIndex(len(labels)))
            return self

        def evidence(self, posts):
            return np.outer(posts["likes"], [1, 0, 0])

    model = vaxx.StanceClassifier(sources={"likes": Likes()})
    model.fit(demo.train.assign(likes=1.0), demo.train["label"])
    with pytest.raises(vaxx.VaxxError, match="finite number"):
        model.predict(demo.test.assign(likes=np.nan))


def test_threads_change_no_probability(demo, empty_cache):
    """BLAS splits only long sums, so the texts get enough n-grams for that."""
    rng, train = np.random.default_rng(0), demo.train.copy()
    words = ["".join(rng.choice(list("abcdefghij"), 7)) for _ in range(2000)]
    train["text"] += [" " + " ".join(rng.choice(words, 12)) for _ in range(len(train))]
    found = []
    for threads in (1, 2):
        empty_cache()
        models = [
            vaxx.ContextualMLP(vaxx.NgramClassifier(), demo.context, folds=2),
            vaxx.BoostedVote(context=demo.context, model=3, language="en", folds=2),
            vaxx.StanceClassifier(demo.context, folds=2, n_jobs=threads),
        ]
        with threadpool_limits(threads):
            found.append([m.fit(train, train["label"]).predict_proba(demo.test) for m in models])
    np.testing.assert_array_equal(*found)


def test_nested_cross_validation_equals_refitting_the_stack_on_the_same_inner_folds(
    demo, monkeypatch
):
    posts = demo.train[:200].sort_values(["text", "user_id"], ignore_index=True)
    folds, model = vaxx.author_folds(posts, 3), vaxx.StanceClassifier(demo.context)
    actual = model.cross_val_predict_proba(posts, posts["label"], folds)
    # With three folds, a pair's model trains on the third, and predicts both of the pair.
    train, test = (posts.iloc[rows] for rows in folds[0])
    inner = [np.flatnonzero(np.isin(folds[0].train, fold.test)) for fold in folds[1:]]
    monkeypatch.setattr(stacking, "author_folds", lambda *_: [Fold(*inner), Fold(*inner[::-1])])
    expected = model.fit(train, train["label"]).predict_proba(test)
    # The author logits of the inner folds are centered over a pair, and so differ slightly.
    np.testing.assert_allclose(actual[folds[0].test], expected, atol=0.05)
