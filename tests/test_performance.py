"""The score that we print must be true of the labels that we write."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import estimates, follows, outcome, posts, predict, study

import vaxx
from vaxx.course import estimate_performance, majority_baseline
from vaxx.evaluation.conditions import author_groups, edge_limits, thinned
from vaxx.model_selection.shift import compare_scores, detect_shift


def test_the_printed_interval_holds_the_true_score(tmp_path):
    said, low, high, true = np.array([outcome(tmp_path, *study(s)) for s in range(1000, 1030)]).T
    assert np.mean((low <= true) & (true <= high)) >= 0.9
    assert np.median(high - low) < 40  # any interval would hold it, if it were wide enough


@pytest.mark.parametrize("name", ["copies_links", "copies_exact", "thin"])
def test_copies_and_thin_context(cases, tmp_path, name):
    kind = name.partition("_")[0]
    train, new, gold = (
        pd.read_csv(cases / f"faults/{part}.csv")
        for part in (f"{name}_train", f"{kind}_new", f"{kind}_gold")
    )
    _, low, high, true = outcome(tmp_path, train, new.merge(gold))
    assert low <= true <= high < 70


@pytest.mark.parametrize(
    "lacking", ["other posts", "most other posts", "authors", "edges", "most edges"]
)
def test_the_score_falls_with_the_new_posts_context(tmp_path, lacking):
    rng = np.random.default_rng(0)
    per_author = 1 if "edges" in lacking else 12
    train, rich = (posts(rng, 480, per_author, prefix, signal=0.12) for prefix in "tn")
    poor, graphs = rich, [None, None]
    if "edges" in lacking:
        known = follows(rng, train, 12)
        graphs = [pd.concat([known, follows(rng, rich, n)]) for n in (12, int(lacking != "edges"))]
    else:
        authors = {"other posts": rich.index, "most other posts": rich.index // 2, "authors": None}
        poor = rich.assign(user_id=authors[lacking])
    with_it, without = (
        outcome(tmp_path, train, *each) for each in zip([rich, poor], graphs, strict=True)
    )
    assert without[0] < with_it[0] - 8
    for _, low, high, true in (with_it, without):
        assert low <= true <= high


def test_the_text_only_score_comes_second(tmp_path, demo):
    printed = predict(tmp_path, demo.train, demo.test, demo.edges["friend"])[0]
    stack, text, majority = (found[0] for found in estimates(printed))
    assert text == round(vaxx.evaluate(vaxx.NgramClassifier(), demo).cv.score, 1)
    assert majority < text < stack and "cannot be told" not in printed


def test_the_order_of_the_labelled_rows_changes_nothing(tmp_path):
    rng = np.random.default_rng(0)
    train, new = posts(rng, 200, 10, "t", signal=0.12), posts(rng, 100, 2, "n")
    first, second = (
        predict(tmp_path, rows, new)[0] for rows in (train, train.sample(frac=1, random_state=0))
    )
    assert first == second


def test_held_out_authors_lose_only_what_new_ones_lack():
    rng = np.random.default_rng(0)
    train, new = posts(rng, 200, 10, "t"), posts(rng, 200, 10, "n")
    half_lone = new.assign(user_id=new["user_id"].mask(new.index >= 100, new["tweet_id"] + "x"))
    assert author_groups(train, new).nunique() == 20
    assert author_groups(train, half_lone).value_counts().value_counts().to_dict() == {
        1: 100,
        10: 10,
    }
    edges = pd.concat([follows(rng, train, 30), follows(rng, new, 1, share=0.5)])
    context = vaxx.Context(edges)
    limits = edge_limits(context, train, new)
    thin = thinned(context, train["user_id"], limits)
    assert sorted(thin.degree(train["user_id"])) == sorted(context.degree(new["user_id"]))
    assert edge_limits(context, train, train).empty


def test_posts_picked_for_being_hard_train_but_are_not_scored(tmp_path):
    rng = np.random.default_rng(0)
    hard = posts(rng, 300, 1, "h", signal=0).assign(sampled="uncertain")
    train = pd.concat([posts(rng, 200, 1, "t", signal=0.4), hard], ignore_index=True)
    new = posts(rng, 500, 1, "n", signal=0.4)
    _, low, high, true = outcome(tmp_path, train, new)
    assert low <= true <= high
    cv = vaxx.evaluate(vaxx.NgramClassifier(), vaxx.Corpus("x", "en", train, new[:0], new)).cv
    assert len(cv.labels) == 500 and cv.score == vaxx.score(train["label"][:200], cv.labels[:200])


def test_the_majority_baseline_is_one_constant_label(tmp_path):
    """The folds here have different majorities, and together those would beat every constant."""
    train = posts(np.random.default_rng(3), 120, 30, "t")
    train["label"] = np.repeat(["AGAINST", "FAVOR"] * 2, 30)
    train.loc[0, "label"] = "FAVOR"
    expected = vaxx.score(train["label"], ["FAVOR"] * 120)
    assert estimates(predict(tmp_path, train, train)[0])[2][0] == round(expected, 1)
    result = majority_baseline(vaxx.Corpus("x", "en", train, train, train))
    assert result.cv.score == result.test.score == expected


@pytest.mark.parametrize("shares", [[0.3, 0.4, 0.3], [0.25, 0.25, 0.5]], ids=["FAVOR", "NONE"])
def test_noise_is_called_noise_even_where_the_majority_scores_zero(tmp_path, shares):
    noise = posts(np.random.default_rng(0), 600, 1, "t", shares=shares, signal=0)
    assert "cannot be told apart from" in predict(tmp_path, noise, noise[:50])[0]


def test_a_folds_labels_play_no_part_in_its_own_answers(demo):
    stack, train = vaxx.StanceClassifier(demo.context), demo.train.reset_index(drop=True)
    rows = vaxx.author_folds(train)[2].test
    changed = train.copy()
    changed.loc[rows, "label"] = train["label"].iloc[rows].to_numpy()[::-1]
    before, after = (
        estimate_performance(
            stack.fit(table, table["label"]), table, demo.test, demo.classes
        ).probabilities
        for table in (train, changed)
    )
    np.testing.assert_allclose(before[rows], after[rows])
    assert not np.allclose(before, after)


def test_author_level_labels_withhold_the_score_and_the_advice_measures_it(
    cases, command, tmp_path
):
    case = cases / "defaults/author-level-labels"
    files = [case / "posts.csv", "--train", case / "train.csv", "--out", tmp_path / "out.csv"]
    printed = command("predict", *files)[1]
    assert "not estimated" in printed and "mix stances" in printed and not estimates(printed)
    sample, score = map(shlex.split, re.findall(r"(?m)^ +vaxx (.*)", printed))
    assert command(*sample)[0] == 0
    sheet, truth = pd.read_excel(sample[-1]), pd.read_csv(case / "truth.csv")["label"]
    sheet.assign(label=truth.array[sheet["tweet_id"] - 1]).to_excel(sample[-1], index=False)
    _, low, high = estimates(command(*score)[1])[0]
    assert low < vaxx.score(truth, pd.read_csv(tmp_path / "out.csv")["label"]) < high < 70


def test_new_vocabulary_withholds_the_score(tmp_path):
    rng = np.random.default_rng(0)
    train, new = posts(rng, 200, 2, "t"), posts(rng, 300, 2, "n")
    assert "not estimated" not in predict(tmp_path, train, new)[0]
    new["text"] = new["text"].str.replace(r"\b[a-c]", "z", regex=True)
    printed = predict(tmp_path, train, new)[0]
    assert "not estimated" in printed and "in their text" in printed and not estimates(printed)


def test_shift_test_matches_scikit_learn_and_is_calibrated_under_clustering():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 5
    is_new = groups % 4 > 0
    scores = rng.integers(10, size=400) + is_new
    assert compare_scores(scores, is_new, groups).auc == pytest.approx(
        roc_auc_score(is_new, scores)
    )
    z_scores = [
        detect_shift(
            rng.normal(size=(80, 50))[groups] + rng.normal(size=(400, 50)), is_new, groups
        ).z_score
        for _ in range(200)
    ]
    assert abs(np.mean(z_scores)) < 0.25 and 0.75 < np.std(z_scores) < 1.15
