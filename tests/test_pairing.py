"""`vaxx score` pairs each gold label with the prediction for the same post, or raises an error."""

import json

import numpy as np
import pandas as pd
import pytest
from studies import posts

import vaxx
from vaxx.cli.main import main
from vaxx.io.options import Reading
from vaxx.io.pairing import match_labels
from vaxx.io.readers import read_labels

LABELS = list(vaxx.STANCES) * 2
PERMUTED_IDS = [3, 1, 2, 6, 4, 5]
TEXTS = list("abcdef")


@pytest.fixture
def run_score(write, capfd):
    """Score two tables. Return the JSON object, or the error message if the exit status is 2."""

    def run(predictions, gold):
        paths = [
            str(write(pd.DataFrame(table).to_csv(index=False), name))
            for table, name in [(predictions, "predictions.csv"), (gold, "gold.csv")]
        ]
        exit_status = main(["score", *paths, "--json"])
        output = capfd.readouterr()
        return json.loads(output.out) if exit_status == 0 else output.err

    return run


@pytest.mark.parametrize("names", [("pred", "gold"), ("gold", "pred")])
def test_score_rejects_ids_in_only_one_file(cases, command, names):
    paths = [cases / f"defaults/score-alignment/{name}.csv" for name in names]
    exit_status, output = command("score", *paths)
    assert exit_status == 2 and "no id column" in output and "row numbers" in output


def test_corpus_loader_rejects_ids_only_in_gold_file(write, tmp_path):
    write(pd.DataFrame({"text": list("uvwxyz"), "label": LABELS}).to_csv(index=False), "train.csv")
    write(pd.DataFrame({"text": TEXTS}).to_csv(index=False), "test.csv")
    write(pd.DataFrame({"id": PERMUTED_IDS, "label": LABELS}).to_csv(index=False), "gold.csv")
    with pytest.raises(vaxx.VaxxError, match="no id column"):
        vaxx.load_corpus(tmp_path)


@pytest.mark.parametrize("reverse", [False, True])
def test_score_rejects_row_numbers_written_as_ids(run_score, reverse):
    tables = [{"tweet_id": range(1, 7), "label": LABELS}, {"id": PERMUTED_IDS, "label": LABELS}]
    assert "row numbers" in run_score(*(tables[::-1] if reverse else tables))


def test_score_rejects_row_numbers_if_gold_is_a_prefix_with_other_ids(run_score):
    predictions = {"tweet_id": range(1, 13), "label": LABELS * 2}
    assert "row numbers" in run_score(predictions, {"id": PERMUTED_IDS, "label": LABELS})


def test_score_joins_consecutive_ids_and_warns_if_they_may_be_row_numbers(run_score, caplog):
    predictions = pd.DataFrame({"tweet_id": range(1, 7), "label": LABELS, "p_none": 0.5})
    gold = predictions[["tweet_id", "label"]].iloc[[2, 0, 1, 5, 3, 4]]
    assert run_score(predictions, gold)["score"] == 100
    assert "row numbers" in caplog.text


@pytest.mark.parametrize("prediction_ids", [{}, {"tweet_id": range(1, 7)}])
@pytest.mark.parametrize(
    "gold_ids", [{}, {"id": [2, 1, 4]}, {"id": [1, 2, 3]}, {"id": ["x", "y", "z"]}]
)
def test_score_joins_subset_on_text(run_score, prediction_ids, gold_ids):
    predictions = prediction_ids | {"text": TEXTS, "label": LABELS}
    gold = gold_ids | {"text": ["f", "e", "a"], "label": ["NONE", "FAVOR", "AGAINST"]}
    result = run_score(predictions, gold)
    assert (result["score"], result["posts"]) == (100, 3)


@pytest.mark.parametrize("prediction_ids", [{}, {"tweet_id": range(1, 7)}])
def test_score_rejects_subset_without_ids_or_text(run_score, prediction_ids):
    assert "no id column" in run_score(prediction_ids | {"label": LABELS}, {"label": LABELS[:3]})


def test_score_rejects_sheet_whose_row_numbers_refer_to_other_posts(run_score):
    predictions = {"tweet_id": range(1, 7), "text": TEXTS, "label": LABELS}
    sheet = {"tweet_id": [5, 2], "text": ["x", "y"], "label": "NONE", "sampled": "random"}
    assert "2 missing" in run_score(predictions, sheet)


def test_score_pairs_rows_before_dropping_unlabelled_and_human_rows(run_score):
    predictions = {"label": LABELS, "label_source": ["human"] + ["model"] * 5}
    gold = {"note": TEXTS, "label": ["NONE", None, *LABELS[2:]]}
    result = run_score(predictions, gold)
    assert (result["score"], result["posts"]) == (100, 4)
    assert (result["human_rows"], result["unlabelled_gold_rows"]) == (1, 1)


def test_score_prints_subset_size_and_human_row_count(write, command):
    rows = "a,NONE,human\nb,NONE,human\nc,FAVOR,model\nd,AGAINST,model\ne,NONE,model\n"
    predictions = write("id,label,label_source\n" + rows, "predictions.csv")
    exit_status, output = command(
        "score", predictions, write("id,label\nd,AGAINST\na,NONE\nc,FAVOR\n")
    )
    assert exit_status == 0 and "Scored 2 of the 5 rows" in output and "on 2 posts" in output
    assert "label_source is human: 2" in output


def test_score_requires_predictions_only_for_labelled_gold_rows(run_score):
    predictions = {"id": ["a", "b"], "label": "NONE"}
    assert run_score(predictions, {"id": ["b", "z"], "label": ["NONE", None]})["posts"] == 1
    assert "1 missing (such as z)" in run_score(predictions, {"id": ["b", "z"], "label": "NONE"})


def test_score_joins_permuted_ids_with_empty_labels(run_score):
    predictions = pd.DataFrame({"id": range(1, 7), "label": [None, *LABELS[1:]]})
    result = run_score(predictions, predictions[::-1])
    assert (result["score"], result["posts"]) == (100, 5)


def test_score_rejects_empty_subset(run_score):
    predictions = {"id": ["a", "b"], "label": "NONE", "label_source": ["human", "model"]}
    assert "label_source" in run_score(predictions, {"id": ["a"], "label": "NONE"})
    assert "no row has a label" in run_score(predictions, {"id": ["a"], "label": None})


def test_score_accepts_repeated_prediction_only_if_labels_are_equal(run_score):
    gold = {"id": ["a"], "label": "NONE"}
    assert run_score({"id": ["a", "a"], "label": "NONE"}, gold)["posts"] == 1
    assert "cannot be paired" in run_score({"id": ["a", "a"], "label": ["NONE", "FAVOR"]}, gold)


@pytest.mark.parametrize("column", ["draw_order", "inclusion_probability", "sampling_frame"])
def test_sampling_columns_do_not_affect_pairing(run_score, column):
    first = pd.DataFrame({"tweet_id": range(1, 7), "label": LABELS, column: PERMUTED_IDS})
    assert run_score(first, first.assign(**{column: PERMUTED_IDS[::-1]}))["score"] == 100


def test_match_labels_requires_the_same_posts_in_both_tables(write):
    one_post = read_labels(write("id,label\na,NONE\n", "one.csv"), Reading())
    two_posts = read_labels(write("id,label\na,NONE\nb,NONE\n", "two.csv"), Reading())
    with pytest.raises(vaxx.VaxxError, match="1 extra"):
        match_labels(one_post, two_posts, "two.csv")
    with pytest.raises(vaxx.VaxxError, match="1 missing"):
        match_labels(two_posts, one_post, "one.csv")


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_half_filled_sheet_scores_output_of_predict(
    command, tmp_path, monkeypatch, has_ids, extension
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    posts(rng, 60, 3, "t").to_csv("train.csv", index=False)
    new_posts = posts(rng, 90, 3, "n")
    new_posts.filter(["tweet_id", "text"] if has_ids else ["text"]).to_csv("posts.csv", index=False)
    output_name = f"predictions.{extension}"
    assert command("predict", "posts.csv", "--train", "train.csv", "--out", output_name)[0] == 0
    assert command("sample", "posts.csv", "--size", 40, "--out", "sheet.csv")[0] == 0
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet["label"] = sheet["text"][:20].map(new_posts.set_index("text")["label"])
    sheet.to_csv("sheet.csv", index=False)

    predicted = read_labels(output_name, Reading())["label"].set_axis(new_posts["text"])
    expected = vaxx.score(sheet["label"][:20], predicted[sheet["text"][:20]])
    result = json.loads(command("score", output_name, "sheet.csv", "--json")[1])
    assert (result["score"], result["posts"]) == (pytest.approx(expected), 20)
