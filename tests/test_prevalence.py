import numpy as np
import pandas as pd
import pytest
from ppi_py import ppi_mean_ci
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from trends import SCENARIOS, has_significant_change, simulate_posts

import vaxx
from vaxx.analysis.calibration import predict_cross_fitted_logits
from vaxx.analysis.design import SamplingDesign
from vaxx.analysis.estimation import estimate_prevalence
from vaxx.data.sheets import is_random_draw


def invented(seed=0, size=3000, drift=0.0):
    """Posts over four quarters, and the probabilities of a biased model that sees no drift."""
    rng = np.random.default_rng(seed)
    day = rng.integers(365, size=size)
    against = rng.random(size) < 0.1 + drift * (day >= 273)
    codes = np.where(against, 0, rng.integers(1, 3, size))
    dates = pd.Timestamp("2021-01-01", tz="UTC") + pd.to_timedelta(day, "D")
    posts = pd.DataFrame({"created_at": dates, "label": np.array(vaxx.STANCES)[codes]})
    says = np.exp(2 * np.eye(3)[codes] + rng.normal(size=(size, 3)) + [1, 0, 0])
    return posts.assign(text=posts.index.astype(str)), says / says.sum(axis=1, keepdims=True)


def covered(shares, posts):
    truth = pd.crosstab(posts["created_at"].dt.quarter, posts["label"], normalize="index").stack()
    actual = truth[zip(shares["start"].dt.quarter, shares["label"], strict=True)].to_numpy()
    return (shares["low"] <= actual + 1e-9) & (actual - 1e-9 <= shares["high"])


def test_it_agrees_with_ppi_python_on_a_large_sample():
    posts, says = invented(size=40_000)
    posts["created_at"], random = posts["created_at"][0], posts.index < 2000
    ours = vaxx.stance_shares(posts.assign(label=posts["label"].where(random)), says, random).iloc[
        1
    ]
    truth = (posts["label"][random] == "FAVOR").to_numpy(float)
    low, high = np.ravel(ppi_mean_ci(truth, says[random, 1], says[~random, 1], alpha=0.05))
    assert ours["share"] == pytest.approx((low + high) / 2, abs=(high - low) / 3)
    assert 0.7 < (ours["high"] - ours["low"]) / (high - low) < 1.05


@pytest.mark.parametrize("model", ["biased", "sure and useless"])
@pytest.mark.parametrize("picked", ["never", "before", "after"])
def test_intervals_hold_whatever_the_model_and_the_other_labels(model, picked):
    """150 posts may be picked for being AGAINST, before the random draw or after it."""
    hits = []
    for seed in range(12):
        posts, says = invented(seed, drift=0.3)
        rng = np.random.default_rng(seed + 100)
        says = says if model == "biased" else rng.dirichlet([0.05] * 3, len(posts))
        random = rng.random(len(posts)) < 0.1
        eligible = (posts["label"] == "AGAINST") & ~(random & (picked == "after"))
        by_hand = eligible & (eligible.cumsum() <= 150) & (picked != "never")
        random &= ~by_hand.to_numpy()
        known = posts.assign(label=posts["label"].where(random | by_hand))
        hits += list(covered(vaxx.stance_shares(known, says, random, every="quarter"), posts))
    assert np.mean(hits) >= 0.91


def test_fully_labelled_shares_are_the_labels_own():
    posts = invented()[0].assign(side=["a", "b", "b"] * 1000)
    shares = vaxx.shares_over_time(posts, every="month", by="side", leave_out=["NONE"])
    kept = posts[posts["label"] != "NONE"]
    truth = pd.crosstab(
        [kept["created_at"].dt.month, kept["side"]], kept["label"], normalize="index"
    )
    for column in ("share", "low", "high"):
        np.testing.assert_allclose(shares[column], truth.stack())
    assert str(shares["end"][4].date()) == "2021-02-28" and shares["posts"].sum() == 2 * len(posts)


def test_a_period_with_few_labels_keeps_its_row_and_a_wide_interval():
    posts, says = invented()
    random = (posts["created_at"].dt.quarter == 1).to_numpy() | (posts.index < 4)
    known = posts.assign(label=posts["label"].where(random))
    shares = vaxx.stance_shares(known, says, random, every="quarter").query("label == 'FAVOR'")
    widths = (shares["high"] - shares["low"]).tolist()
    assert len(widths) == 4 and widths[0] == 0 and min(widths[1:]) > 0.3


def test_without_random_labels_only_the_hard_limits_are_given():
    posts, says = invented()
    shares = vaxx.stance_shares(posts.assign(label=posts["label"][:30]), says)
    assert (shares["high"] - shares["low"]).min() > 0.9


def test_a_class_that_the_sample_missed_may_still_be_there():
    posts = invented(size=1000)[0]
    random = posts.index.isin(posts.index[posts["label"] != "AGAINST"][:60])
    known = posts.assign(label=posts["label"].where(random))
    assert vaxx.shares_over_time(known, random=random, every="year")["high"][0] >= 0.03


def test_leaving_a_class_out_of_the_denominator():
    hits = []
    for seed in range(10):
        posts, random = invented(seed, 1200)[0], np.arange(1200) < 200
        known = posts.assign(label=posts["label"].where(random))
        shares = vaxx.shares_over_time(
            known, vaxx.NgramClassifier(), random, "quarter", leave_out=["NONE"]
        )
        hits += list(covered(shares, posts.query("label != 'NONE'")))
        np.testing.assert_allclose(shares.groupby("start")["share"].sum(), 1)
    assert np.mean(hits) >= 0.9


def test_the_largest_change_is_called_real_only_if_it_is():
    def real(seed, drift):
        posts, says = invented(seed, drift=drift)
        random = posts.index < 600
        shares = vaxx.stance_shares(
            posts.assign(label=posts["label"].where(random)), says, random, every="month"
        )
        return vaxx.largest_changes(shares)["real"]

    assert sum(real(seed, 0).any() for seed in range(20)) <= 1
    assert all(real(seed, 0.5)[0] for seed in range(3))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_change_is_rarely_significant(scenario):
    studies = (simulate_posts(seed, **SCENARIOS[scenario]) for seed in range(30))
    assert sum(map(has_significant_change, studies)) <= 2


def test_left_out_posts_do_not_count_in_the_test_of_a_change(cases, command, tmp_path):
    changes = []
    for name, leave_out in {"posts.csv": ["off"], "on_topic.csv": []}.items():
        posts = vaxx.read_tweets(
            cases / "defaults/leave-out" / name, classes=["pro", "anti", "off"]
        )
        shares = vaxx.shares_over_time(posts, every="month", leave_out=leave_out)
        changes.append(
            vaxx.largest_changes(shares)[["label", "real"]].join(shares["effective_posts"])
        )
    pd.testing.assert_frame_equal(*changes)
    path = cases / "defaults/leave-out/posts.csv"
    options = ["--classes", "pro,anti,off", "--leave-out", "off", "--every", "month"]
    printed = command("shares", path, "--train", path, *options, "--out", tmp_path / "out.csv")[1]
    assert printed.count("That is not significant") == 2 and not changes[0]["real"].any()


def test_both_functions_return_one_schema():
    posts, probabilities = invented(size=100)
    pd.testing.assert_frame_equal(
        vaxx.stance_shares(posts, probabilities), vaxx.shares_over_time(posts)
    )


def test_estimate_is_the_stratified_difference_estimator():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([2, 2], 3000)
    truth = np.eye(2)[(rng.random(3000) > probabilities[:, 0] ** 2).astype(int)]
    strata = (np.arange(3000) < 1000).astype(int)
    is_drawn = rng.random(3000) < np.array([0.1, 0.5])[strata]
    design = SamplingDesign(strata, is_drawn, np.zeros(3000, bool), np.where(is_drawn, "", None))
    share, low, high = estimate_prevalence(
        probabilities, truth * is_drawn[:, None], design, np.ones(2, bool)
    )[:, 0]
    residuals = pd.Series(truth[:, 0] - probabilities[:, 0])[is_drawn].groupby(strata[is_drawn])
    sizes = np.bincount(strata)
    variance = (sizes**2 * (1 / residuals.size() - 1 / sizes) * residuals.var()).sum() / 3000**2
    assert share == pytest.approx(probabilities[:, 0].mean() + sizes @ residuals.mean() / 3000)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.02)


@pytest.mark.parametrize("zone", ["Europe/Madrid", "America/Sao_Paulo", "America/Havana"])
def test_weeks_across_daylight_saving_changes(zone):
    dates = pd.date_range("2018-01-01 12:00", periods=365, tz=zone)
    posts = pd.DataFrame({"text": "post", "created_at": dates, "label": "NONE"})
    shares = vaxx.shares_over_time(posts, every="week").query("label == 'NONE'")
    assert shares["posts"].tolist() == [7] * 52 + [1]
    assert set(shares["start"].dt.day_name()) == {"Monday"}
    assert set(shares["end"].dt.day_name()) == {"Sunday"}


def test_groups_ignore_case_as_where_does():
    posts = invented(size=60)[0].assign(
        party=["Green", "green ", "Green", "RED", "Red", "Red"] * 10
    )
    shares = vaxx.shares_over_time(posts, every="year", by="party")
    assert shares.groupby("party")["posts"].first().to_dict() == {"Green": 30, "Red": 30}
    posts["user_id"] = ["15FTIh", "15FTIH", "@Ana", "@ANA"] * 15
    shares = vaxx.shares_over_time(posts, every="year", by="user_id")
    assert shares.groupby("user_id")["posts"].first().tolist() == [15, 15, 30]
    assert len(vaxx.sample_posts(posts.drop(columns="label"), 60, where="user_id=15FTIh")) == 15


def test_inputs_that_could_be_misread_are_refused():
    posts, says = invented()
    with pytest.raises(vaxx.VaxxError, match="AGAINST.*FAVOR.*NONE"):
        vaxx.stance_shares(posts, says[:, :2])
    with pytest.raises(vaxx.VaxxError, match="True or False"):
        vaxx.stance_shares(posts, says, ["uncertain"] * len(posts))
    with pytest.raises(vaxx.VaxxError, match="'maybe'"):
        is_random_draw(posts.assign(sampled="maybe"))
    with pytest.raises(vaxx.VaxxError, match="limit is 10,000"):
        vaxx.shares_over_time(posts, every="week", by="text")


def test_no_post_is_judged_by_a_model_that_saw_its_label():
    posts = invented(size=300)[0].assign(
        text=lambda p: "word" + p["text"], label=lambda p: p["label"][:200]
    )
    memory = make_pipeline(CountVectorizer(), MultinomialNB(alpha=1e-6, fit_prior=False))
    np.testing.assert_allclose(
        predict_cross_fitted_logits(memory, posts, vaxx.STANCES), 0, atol=1e-6
    )
    # The other posts' labels are used, and every row stays in its place.
    telling = posts.assign(text=posts["text"] + " " + posts["label"].fillna("FAVOR"))
    found = predict_cross_fitted_logits(memory, telling, vaxx.STANCES)[:, 0].argmax(axis=1)
    assert np.array(vaxx.STANCES)[found].tolist() == posts["label"].fillna("FAVOR").tolist()
