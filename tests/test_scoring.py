import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score

import vaxx
from vaxx.evaluation.predictions import Predictions

stances = st.sampled_from(vaxx.STANCES)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(stances, stances), min_size=1, max_size=30))
def test_score_equals_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    expected = f1_score(gold, predicted, labels=vaxx.STANCES[:2], average="macro", zero_division=0)
    assert vaxx.score(gold, predicted) == pytest.approx(100 * expected)


def test_score_refuses_other_labels_and_lengths():
    with pytest.raises(ValueError, match="'favour'"):
        vaxx.score(["FAVOR"], ["favour"])
    with pytest.raises(ValueError, match="'Pro' and 'pro' are one class"):
        vaxx.score(["pro", "anti"], ["Pro", "anti"])
    with pytest.raises(ValueError, match="2 predictions"):
        vaxx.score(["FAVOR"], ["FAVOR", "NONE"])


def test_interval_resamples_authors_not_tweets():
    rng = np.random.default_rng(0)
    gold = rng.choice(vaxx.STANCES, 30)
    guess = np.where(rng.random(30) < 0.7, gold, "NONE")
    tweets = pd.DataFrame({"user_id": range(30), "text": map(str, range(30)), "label": gold})
    once = Predictions.from_labels(tweets, guess).estimate
    repeated = Predictions.from_labels(tweets.loc[tweets.index.repeat(20)], guess.repeat(20))
    assert repeated.estimate == pytest.approx(once)
    draws = rng.integers(30, size=(1500, 30))
    expected = np.percentile([vaxx.score(gold[draw], guess[draw]) for draw in draws], [2.5, 97.5])
    assert once[1:] == pytest.approx(expected, abs=2.5)


def test_paired_difference(demo):
    gold = demo.train["label"]
    perfect = Predictions.from_labels(demo.train, gold)
    worse = Predictions.from_labels(demo.train, gold.mask(gold.index % 4 == 0, "NONE"))
    assert vaxx.paired_difference(perfect, worse).verdict == "beats"
    assert vaxx.paired_difference(worse, perfect).verdict == "loses to"
    assert vaxx.paired_difference(worse, worse) == (0, 0, 0)
    with pytest.raises(vaxx.VaxxError, match="same tweets"):
        vaxx.paired_difference(perfect, worse.subset([0, 1]))


GOLD = "tweet_id,label\n1,AGAINST\n2,FAVOR\n3,NONE\n"


def test_command_joins_on_the_id(write, command):
    run = write("tweet_id\tlabel\n3\tFAVOR\n1\tagainst\n2\tFAVOR\n", "run.tsv")
    status, printed = command("score", run, write(GOLD), "--json")
    expected = {"score": 250 / 3, "f1_against": 100, "f1_favor": 200 / 3, "f1_none": 0}
    found = json.loads(printed)
    assert (status, {name: found[name] for name in expected}) == (0, pytest.approx(expected))


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("1,NONE\n2,NONE\n", "1 missing (such as 3)"),
        ("1,NONE\n2,NONE\n3,NONE\n2,FAVOR\n", "id 2 is repeated with different labels"),
    ],
)
def test_command_refuses_other_ids(write, command, rows, complaint):
    status, printed = command("score", write("tweet_id,label\n" + rows, "run.csv"), write(GOLD))
    assert status == 2 and "run.csv" in printed and complaint in printed


def test_negative_labels_can_be_mapped(write, command):
    run = write("id,stance\n1,-1\n2,1\n3,0\n", "run.csv")
    status, printed = command("score", run, write(GOLD), "--labels", "-1=AGAINST,1=FAVOR,0=NONE")
    assert status == 0 and printed.count("100.00") == 4


def test_command_imports_nothing_heavy(write):
    code = (
        "import sys; from vaxx.cli.main import main; main(['score', sys.argv[1], sys.argv[1]]);"
        "assert not {'sklearn', 'numba', 'torch', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, write(GOLD)]).returncode == 0


def test_copies_of_an_id_are_paired_only_where_order_cannot_matter(write, command):
    mixed = write("id,label\n1,FAVOR\n1,AGAINST\n", "mixed.csv")
    alike = write("id,label\n1,FAVOR\n1,FAVOR\n", "alike.csv")
    assert command("score", mixed, alike)[0] == command("score", alike, mixed)[0] == 0
    status, printed = command("score", mixed, mixed)
    assert status == 2 and "id 1 is repeated with different labels" in printed


@pytest.mark.parametrize("column", ["text_id", "text", "Body"])
@pytest.mark.parametrize("numbered", [False, True])
def test_row_numbers_never_join_files_in_different_orders(write, command, column, numbered):
    gold = pd.DataFrame({column: ["x", "y", "z"], "label": vaxx.STANCES})
    run = gold[::-1].assign(tweet_id=[1, 2, 3]) if numbered else gold[::-1]
    files = write(run.to_csv(index=False), "run.csv"), write(gold.to_csv(index=False))
    assert json.loads(command("score", *files, "--json")[1])["score"] == 100


def test_files_in_different_orders_that_cannot_be_joined_are_refused(write, command):
    gold = write("topic,label\na,FAVOR\na,NONE\nb,AGAINST\n")
    status, printed = command(
        "score", write("topic,label\nb,NONE\na,NONE\na,FAVOR\n", "run.csv"), gold
    )
    assert status == 2 and "cannot be paired" in printed
    gold = write("text_id,label\nx,FAVOR\ny,NONE\nz,AGAINST\n")
    status, printed = command(
        "score", write("text_id,label\ny,NONE\nx,NONE\nw,FAVOR\n", "run.csv"), gold
    )
    assert status == 2 and "1 missing (such as z)" in printed


@pytest.mark.parametrize(
    ("run", "gold"),
    [
        (
            "text,order,label\nx,b,FAVOR\ny,a,AGAINST\n",
            "text,order,label\nx,a,FAVOR\ny,b,AGAINST\n",
        ),
        ("text,label\nx,FAVOR\ny,AGAINST\n", "text,label\ny ,AGAINST\nx ,FAVOR\n"),
        ("text,label\nx,FAVOR\ny,AGAINST\n", "id,text,label\n2,x,FAVOR\n1,y,AGAINST\n"),
        ("id,text,label\n7,x,FAVOR\n8,y,AGAINST\n", "id,text,label\n7,y,AGAINST\n8,x,FAVOR\n"),
    ],
)
def test_the_text_settles_what_row_numbers_leave_open(write, command, run, gold):
    assert (
        json.loads(command("score", write(run, "run.csv"), write(gold), "--json")[1])["score"]
        == 100
    )


def test_several_seeds_are_several_fits_and_their_scores_are_averaged(demo):
    def model(seed):
        return DummyClassifier(strategy="stratified", random_state=seed)

    together = vaxx.evaluate(model(7), demo, seeds=3)
    alone = [vaxx.evaluate(model(seed), demo) for seed in (7, 8, 9)]
    assert together.seeds == 3 and len({result.cv.score for result in alone}) == 3
    for split in ("cv", "dev", "test"):
        scores = [result.splits[split].score for result in alone]
        assert together.splits[split].score == pytest.approx(np.mean(scores))
