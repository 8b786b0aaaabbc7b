"""No command replaces a file but its own unedited output, and `predict` keeps human labels."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from ppi_py import ppi_mean_ci
from studies import posts

import vaxx

COMMANDS = {
    "sample": ["sample", "posts.csv", "--size", 30],
    "predict": ["predict", "posts.csv", "--train", "train.csv"],
    "shares": ["shares", "posts.csv", "--train", "train.csv"],
}


@pytest.fixture(autouse=True)
def case_directory(cases, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(cases / "defaults/overwrite", tmp_path / "case"))


@pytest.mark.parametrize("name", COMMANDS)
def test_other_files_are_replaced_only_with_overwrite(command, contents, name):
    Path("edges.csv").write_text("source,target\na,b\n")
    Path("notes.jsonl").write_text("not JSON")
    Path("binary.parquet").write_bytes(bytes(range(256)))
    shutil.copy("train.csv", "filled.csv")
    before = contents()
    for path in {path.name for path in before} - {"posts.csv", "train.csv"}:
        status, printed = command(*COMMANDS[name], "--out", path)
        assert status == 2 and "--overwrite" in printed, path
    assert command(*COMMANDS[name], "--out", "posts.csv", "--overwrite")[0] == 2
    assert contents() == before
    assert command(*COMMANDS[name], "--out", "budget.xlsx", "--overwrite")[0] == 0
    assert "label" in pd.read_excel("budget.xlsx")


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl.gz"])
def test_own_output_is_replaced_until_it_is_edited(command, name, suffix):
    path = Path(f"out.{suffix}")
    for _ in range(2):
        assert command(*COMMANDS[name], "--out", path)[0] == 0
    for other in set(COMMANDS) - {name}:
        assert command(*COMMANDS[other], "--out", path)[0] == 2
    if suffix == "xlsx":
        workbook = openpyxl.load_workbook(path)
        workbook.create_sheet("second coder")
        workbook.save(path)
    else:
        path.write_bytes(path.read_bytes()[:-2] + b"7\n")
    edited = path.read_bytes()
    assert command(*COMMANDS[name], "--out", path)[0] == 2 and path.read_bytes() == edited


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("shares", "share", "0.999"), ("predict", "note", "check")],
)
def test_copy_without_a_checksum_is_recognised_by_content(command, name, column, value):
    if name == "predict":  # an edit to a human label could not be detected
        Path("posts.csv").write_text("text\na new post\nanother\n")
    assert command(*COMMANDS[name], "--out", "out.csv")[0] == 0
    table = pd.read_csv(shutil.copy("out.csv", "copy.csv"), dtype=str, keep_default_na=False)
    table.loc[0, column] = value
    table.to_csv("edited.csv", index=False, lineterminator="\n")
    assert command(*COMMANDS[name], "--out", "copy.csv")[0] == 0
    assert command(*COMMANDS[name], "--out", "edited.csv")[0] == 2


def test_edited_chart_is_not_replaced(command, contents):
    assert command(*COMMANDS["shares"], "--out", "out.csv")[0] == 0
    Path("out.png").write_bytes(Path("out.png").read_bytes() + b"annotation")
    before = contents()
    status, printed = command(*COMMANDS["shares"], "--out", "out.csv")
    assert status == 2 and "out.png" in printed and contents() == before
    assert command(*COMMANDS["shares"], "--out", "out.csv", "--overwrite")[0] == 0


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_human_labels_are_kept_with_out_of_fold_probabilities(command, suffix):
    def predict(train):
        train.to_csv("train.csv", index=False)
        assert command(*COMMANDS["predict"], "--out", f"out.{suffix}")[0] == 0
        return (pd.read_csv if suffix == "csv" else pd.read_parquet)(f"out.{suffix}")

    train = pd.read_csv("train.csv")
    before = predict(train).set_index("tweet_id")
    flipped = train["tweet_id"][0]
    after = predict(train.assign(label=["NONE", *train["label"][1:]])).set_index("tweet_id")
    assert before.columns[-1] == "label_source"
    assert set(before.index[before["label_source"] == "human"]) == set(train["tweet_id"])
    assert before["label"][train["tweet_id"]].tolist() == train["label"].tolist()
    assert (before["label"][flipped], after["label"][flipped]) == ("AGAINST", "NONE")
    probabilities = [table.filter(like="p_").select_dtypes("number") for table in (before, after)]
    np.testing.assert_allclose(*(table.loc[flipped] for table in probabilities))

    status, printed = command("predict", "posts.csv", "--train", f"out.{suffix}", "--out", "b.csv")
    assert (
        status == 2 and ("a model's own guesses" if suffix == "parquet" else "no text") in printed
    )


def test_output_is_valid_input_to_ppi_python(command):
    covered = []
    for seed in range(6):
        table = posts(np.random.default_rng(seed), 2000, 1, "p", shares=[0.2, 0.5, 0.3], signal=0.1)
        table[["tweet_id", "text"]].to_csv("posts.csv", index=False)
        table[["tweet_id", "text", "label"]][:300].to_csv("train.csv", index=False)
        assert command(*COMMANDS["predict"], "--out", "out.csv")[0] == 0
        output = pd.read_csv("out.csv").set_index("label_source")
        human, model = output.loc["human"], output.loc["model"]
        arrays = human["label"] == "AGAINST", human["p_against"], model["p_against"]
        low, high = ppi_mean_ci(*(array.to_numpy(float) for array in arrays), alpha=0.05)
        covered.append(low[0] <= (table["label"] == "AGAINST").mean() <= high[0])
    assert sum(covered) >= 5


def test_training_directory_contributes_the_edges_of_all_its_exports(command, demo):
    def write_export(table, path):
        targets = table["user_id"].map(demo.edges["friend"].groupby("source")["target"].first())
        table.assign(retweeted_user_id=targets).to_csv(path, index=False)

    Path("study").mkdir()
    demo.train[:200].to_csv("study/train.csv", index=False)
    write_export(demo.train.drop(columns="label"), "study/unlabelled.csv")
    demo.test.drop(columns="label").to_csv("posts.csv", index=False)
    status, printed = command("predict", "posts.csv", "--train", "study", "--out", "out.csv")
    assert status == 0 and "(relations: retweet)" in printed and "is not used" not in printed


def test_renamed_sheet_in_a_directory_is_read_and_other_files_are_reported(demo):
    Path("study").mkdir()
    table = demo.train.assign(label=demo.train["label"][:100])
    table.to_csv("study/train.csv", index=False)
    sheet = vaxx.sample_posts(table, 40).assign(label="NONE")
    sheet.to_excel("study/Ana's labels (final).xlsx", index=False)
    shutil.copy("budget.xlsx", "study")
    shutil.copy("train.csv", "study/another study.csv")
    corpus = vaxx.load_corpus("study")
    assert len(corpus.train) == 140 and corpus.train["sampling_frame"].count() == 40
    assert all(name in json.dumps(corpus.notes) for name in ("budget.xlsx", "another study.csv"))


def test_git_ignores_private_files_in_any_output_directory():
    subprocess.run(["git", "init", "--quiet"], check=True)
    vaxx.Report("07", "tables").private(pd.DataFrame({"text": ["a"]}), "sheet.xlsx")
    status = subprocess.run(["git", "status", "--porcelain", "tables"], capture_output=True)
    assert Path("tables/private/sheet.xlsx").exists() and status.stdout == b""
