"""Checks on the public corpora. They run when VAXX_DATA names the data folder."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from studies import estimates

import vaxx
from vaxx.data.locations import PROJECT, data_folder
from vaxx.data.manifest import MANIFEST, checksum
from vaxx.evaluation.published import published, winning_run
from vaxx.traits.emotion import lexicon_for

OFFICIAL = {
    "Close-Textual": [57.34, 54.65, 79.06, 80.92],
    "Close-Contextual": [4.04, 77.71, 87.77, 89.13],
    "Open": [66.30, 77.20, 89.20, 89.52],
    "Zero-Shot": [66.30, 47.72, 67.08, 40.70],
}


@pytest.fixture(scope="module")
def corpora():
    return vaxx.load_corpora("vaxxstance") | {"cic": vaxx.load_corpus("cic-es")}


def gold(language):
    return data_folder() / f"vaxxstance/{language}_test/{language}_test_gold.csv"


def test_the_manifest_describes_the_data():
    for row in pd.read_csv(MANIFEST).itertuples():
        assert checksum(data_folder() / row.path) == row.sha256


@pytest.mark.parametrize("track", OFFICIAL)
def test_official_runs_rescore_as_published(command, track):
    for run, expected in zip(["eu_01", "eu_02", "es_01", "es_02"], OFFICIAL[track], strict=True):
        path = data_folder() / f"official-runs/WordUp_{track}-track_{run}.csv"
        printed = command("score", path, gold(run[:2]), "--json")[1]
        assert round(json.loads(printed)["score"], 2) == expected


def test_sizes(corpora):
    def counts(tweets):
        return tweets["label"].value_counts()[list(vaxx.STANCES)].tolist(), tweets[
            "user_id"
        ].nunique()

    assert counts(corpora["eu"].train) == ([219, 327, 524], 149)
    assert counts(corpora["eu"].test) == ([92, 85, 135], 61)
    assert counts(corpora["es"].train) == ([475, 937, 591], 1261)
    assert counts(corpora["es"].test) == ([140, 359, 195], 414)
    assert (len(corpora["cic"].train), len(corpora["cic"].test)) == (7387, 1878)
    assert corpora["cic"].train["user_id"].isna().any()
    assert len(corpora["eu"].edges["friend"]) == 119_977 + 53_029
    assert corpora["eu"].train["created_at"].notna().all()
    assert lexicon_for(corpora["eu"]) is None and len(lexicon_for(corpora["es"])) == 353 + 1387


def test_semeval_has_five_topics_and_a_pooled_score():
    corpus, one = vaxx.load_corpus("semeval"), vaxx.load_corpus("semeval", target="Hillary")
    assert (len(corpus.train), len(corpus.test), corpus.train["target"].nunique()) == (
        2914,
        1249,
        5,
    )
    assert corpus.test["label"].value_counts()[list(vaxx.STANCES)].tolist() == [715, 304, 230]
    assert (
        one.topic == "Hillary Clinton" and published(corpus, "text") and not published(one, "text")
    )
    pooled, alone = (vaxx.evaluate(vaxx.NgramClassifier(), c, held_out=None) for c in (corpus, one))
    assert (pooled.test.labels[corpus.test["target"] == one.topic] == alone.test.labels).all()
    expected = f1_score(corpus.test["label"], pooled.test.labels, average=None)[:2].mean()
    assert pooled.test.score == pytest.approx(100 * expected)
    assert vaxx.load_corpus(data_folder() / "semeval").task == "semeval"


def test_one_command_draws_both_waves_of_covid_pol(command, tmp_path):
    (path,) = data_folder().glob("covid-pol/*.csv")
    options = ["--columns", "label=final_stance,created_at=post_date", "--where", "relevant=True"]
    options += [
        "--labels",
        "favorable=FAVOR,unfavorable=AGAINST,unclear=NONE",
        "--every",
        "quarter",
    ]
    status, printed = command(
        "shares", path, "--train", path, *options, "--out", tmp_path / "o.csv"
    )
    assert status == 0 and "is statistically significant" in printed
    against = (
        pd.read_csv(tmp_path / "o.csv").query("label == 'AGAINST'").set_index("start")["share"]
    )
    posts = vaxx.load_corpus("covid-pol").train
    for start, about in {"2020-10-01": 0.1, "2021-01-01": 0.004, "2021-10-01": 0.08}.items():
        inside = posts["created_at"].dt.tz_localize(None).dt.to_period("Q") == pd.Period(start, "Q")
        own = (posts["label"][inside] == "AGAINST").mean()
        assert against[start] == pytest.approx(own, abs=1e-5) and abs(own - about) < 0.01


@pytest.mark.parametrize("language", ["eu", "es"])
def test_the_winning_runs_give_the_published_scores(corpora, language):
    for figure in published(corpora[language], "text", "context", "zero-shot"):
        if figure.system == "WordUp":
            assert round(winning_run(corpora[language], figure.track).score, 2) == figure.score


def test_a_benchmark_is_known_by_its_contents(corpora, tmp_path):
    assert [corpus.task for corpus in corpora.values()] == ["vaxxstance", "vaxxstance", "cic-es"]
    for path in data_folder().glob("vaxxstance/es_*/*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    assert vaxx.load_corpus(tmp_path).task == "vaxxstance"
    train = tmp_path / "es_train.csv"
    train.write_bytes(train.read_bytes().replace(b"vacuna", b"vacuno", 1))
    assert vaxx.load_corpus(tmp_path).task is None


@pytest.mark.parametrize("language", ["eu", "es"])
def test_predict_on_the_raw_files_gains_on_the_text_in_cross_validation(
    command, tmp_path, language
):
    folder = data_folder() / "vaxxstance"
    edges = [p for p in folder.glob(f"{language}_*/*") if re.search("friend|retweet", p.name)]
    test, train = (folder / f"{language}_{p}/{language}_{p}.csv" for p in ("test", "train"))
    options = ["--out", tmp_path / "out.csv", *(f"--edges={path}" for path in edges)]
    status, printed = command("predict", test, "--train", train, *options)
    stack, text, majority = (found[0] for found in estimates(printed))
    assert status == 0 and stack > text + 2 > majority + 30


@pytest.mark.parametrize("name", ["eu", "es", "cic"])
def test_the_stack_beats_its_text_model_and_no_group_pays_for_it(corpora, name):
    corpus = replace(corpora[name], test=corpora[name].test[:0])
    models = vaxx.StanceClassifier(corpus.context, folds=3), vaxx.NgramClassifier()
    stack, text = (vaxx.evaluate(model, corpus, folds=3).cv for model in models)
    assert vaxx.paired_difference(stack, text).verdict == "beats"
    groups = np.digitize(corpus.context.degree(corpus.train["user_id"]), [1, 10, 100, 1000])
    for rows in (groups == group for group in set(groups)):
        assert vaxx.paired_difference(stack.subset(rows), text.subset(rows)).verdict != "loses to"


def test_no_tracked_file_holds_a_real_tweet_or_id(corpora, tracked_text):
    tweets = pd.concat(
        [c.tweets for c in [*corpora.values(), *map(vaxx.load_corpus, ["semeval", "covid-pol"])]]
    )
    ids = set(tweets["user_id"].dropna()) | set(tweets["tweet_id"])
    ids |= {user for corpus in corpora.values() for user in corpus.context.ids}
    openings = {tuple(words[:6]) for words in tweets["text"].str.split() if len(words) >= 6}
    for path, text in tracked_text.items():
        assert not ids & set(re.findall(r"(?<![\w.])\d{7,}(?!\w)", text)), path.relative_to(PROJECT)
        words = text.split()
        assert not openings & {tuple(words[i : i + 6]) for i in range(len(words))}, path
