"""Every notebook is executed here: on the demo, on SardiStance's layout and on a bare folder."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from studies import follows, posts

import vaxx
from vaxx.cli import notebooks
from vaxx.data import synthetic

SMALL = synthetic.generate(tweets=160, authors=50, users=150, edges=600)
HEADLINE = {"best-text", "sqyqp-mlp", "stack", *(f"deepreading-{n}" for n in range(1, 6))}


def assert_clean(report, printed=""):
    assert "Warning" not in printed
    for path in report.glob("*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            assert not [o for o in cell.get("outputs", []) if o.get("name") == "stderr"], path.name
            assert ".draft-" not in cell.source


@pytest.mark.flair
def test_demo(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    status, printed = command("run", "demo")
    report = tmp_path / "reports/demo/quick"
    assert status == 0, printed
    assert_clean(report, printed)
    record = json.loads((report / "run.json").read_text())
    assert len(record["notebooks"]) == len(list(report.glob("0*.html"))) == 7
    assert {"parameters", "seeds", "data", "versions", "seconds"} <= set(
        record["notebooks"]["04_contextual_mlp"]
    )
    scores = pd.concat(map(pd.read_csv, report.glob("*_scores.csv")))
    assert list(scores) == ["system", "track", "language", "split", "score", "low", "high", "seeds"]
    assert set(scores["system"]) >= HEADLINE and set(scores["track"]) == {
        "text",
        "context",
        "zero-shot",
    }
    cv = scores.query("split == 'cv' and track != 'zero-shot'").groupby("system")["score"].mean()
    assert cv["majority"] < cv["best-text"] < min(cv["sqyqp-mlp"], cv["stack"])
    assert not [path for path in report.glob("*.md") if "not run:" in path.read_text().lower()]
    text_scores = pd.read_csv(report / "02_scores.csv")
    assert set(text_scores["system"]) >= {"ngrams", "lstm-char-tiny", "word-counts"}
    index = (report / "index.html").read_text()
    assert "synthetic" in index and index.index("stack scores highest") < index.index("<table")
    assert all("Left out, since they download models: 02a" in text for text in (printed, index))
    for path in [*report.glob("0*.html"), *report.glob("*.ipynb")]:
        assert "On VaxxStance" not in path.read_text("utf-8")


def test_the_neural_lessons(command, tmp_path):
    """These two download their small encoder."""
    options = ["--profile", "standard", "--only", "2a,02b", "--out", tmp_path]
    status, printed = command("run", "demo", *options)
    assert status == 0, printed
    assert_clean(tmp_path, printed)
    assert {"02a_attention.png", "02b_errors.png"} <= {path.name for path in tmp_path.iterdir()}


def test_few_labels_on_tiny_stand_ins(command, tiny_nli, tiny_encoder, tmp_path):
    from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

    shutil.copytree(tiny_encoder, tmp_path / "generator")
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(60, decoder_start_token_id=0, **sizes)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path / "generator")
    tokenizer = AutoTokenizer.from_pretrained(
        tiny_encoder, model_input_names=["input_ids", "attention_mask"]
    )
    tokenizer.save_pretrained(tmp_path / "generator")
    models = {"nli": tiny_nli, "encoder": tiny_encoder, "generator": tmp_path / "generator"}
    options = [word for pair in models.items() for word in ("-p", *pair)]
    options += ["--profile", "standard", "--language", "en", "--only", "08"]
    status, printed = command("run", "demo", *options, "--out", tmp_path / "report")
    assert status == 0, printed
    curves = pd.read_csv(tmp_path / "report/08_curves.csv").set_index("model")
    assert curves["all"]["topic-ensemble"] > curves["10"]["topic-ensemble"] + 10
    assert curves["0"].notna().tolist() == [False, False, True, False]


def test_only_means_that_chapter_alone():
    for only, chapters in {"2": ["02_"], "02a,2B": ["02a", "02b"], "02_emb": ["02_"]}.items():
        assert [path.name[:3] for path in notebooks.find_notebooks([only])] == chapters


def test_a_folder_with_only_text_and_two_labels(command, tmp_path):
    folder = tmp_path / "$x$ <b>|"
    folder.mkdir()
    train = SMALL.train[SMALL.train["label"] != "NONE"]
    train[["text", "label"]].replace({"FAVOR": "pro", "AGAINST": "anti"}).to_csv(
        folder / "train.csv", index=False
    )
    SMALL.test[["text"]].to_json(folder / "unlabelled.jsonl", orient="records", lines=True)
    report = tmp_path / "report"
    status, printed = command(
        "run", folder, "--profile", "quick", "--classes", "pro,anti", "--out", report
    )
    assert status == 0, printed
    assert_clean(report, printed)
    assert "no network" in (report / "04_results_und.md").read_text()
    assert "left out: emotion, account, network" in (report / "05_results_und.md").read_text()
    assert "<b>|" not in "".join(path.read_text() for path in report.glob("*.html"))

    # A list filled in where it lies survives the next run, and reads back from the folder.
    sheet = next(report.glob("private/label_next_informative_*.xlsx"))
    filled = pd.read_excel(sheet, dtype=str, engine="openpyxl").assign(label="anti")
    filled.to_excel(sheet, index=False)
    options = ["--profile", "quick", "--classes", "pro,anti", "--out", report, "--only", "7"]
    assert "A file of yours was in the way" in command("run", folder, *options)[1]
    assert len(json.loads((report / "run.json").read_text())["notebooks"]) == 7
    kept = next(report.glob("private/*_yours_1.xlsx"))
    kept.rename(folder / kept.name)
    assert len(vaxx.load_corpus(folder, classes=["pro", "anti"]).train) == len(train) + len(filled)


def test_sardistance_layout(command, write, tmp_path, monkeypatch):
    tweets = ["tweet_id", "user_id", "text"]
    tables = {
        "TRAIN": SMALL.train[[*tweets, "label"]],
        "TEST": SMALL.test[tweets],
        "TEST-GOLD": SMALL.test[["tweet_id", "label"]][::-1],
        "TWEET": SMALL.tweets[["tweet_id", "user_id", "created_at"]].assign(source="web"),
        "USER": SMALL.users.assign(emoji=""),
        "FRIEND": SMALL.edges["friend"][["source", "target"]].rename(columns=str.title),
    } | dict.fromkeys(
        ["QUOTE", "REPLY", "RETWEET"], SMALL.edges["retweet"].rename(columns=str.title)
    )
    for name, table in tables.items():
        write(table.to_csv(index=False), f"task/{name}.csv")
    norms = (
        "ITALIAN\tENGLISH\tITALIAN_VALENCE_ALL_MEAN\tITALIAN_AROUSAL_ALL_MEAN\ndose\tdose\t4\t6\n"
    )
    write(norms, "data/lexicons/Montefinese-2014-AffectiveRatings.tsv")
    monkeypatch.setenv("VAXX_DATA", str(tmp_path / "data"))
    assert set(vaxx.load_corpus(tmp_path / "task").edges) == {"friend", "quote", "reply", "retweet"}
    report = tmp_path / "report"
    status, printed = command(
        "run", tmp_path / "task", "--profile", "quick", "--only", "05", "--out", report
    )
    assert status == 0, printed
    table = (report / "05_results_it.md").read_text()
    assert "74.45" in table and "groups left out: none" in table
    run = report / "private/deepreading-5_it.tsv"
    assert run.read_text().startswith("tweet_id\tlabel\n")
    scored = json.loads(command("score", run, tmp_path / "task/TEST-GOLD.csv", "--json")[1])
    ours = pd.read_csv(report / "05_scores.csv").set_index(["system", "split"])["score"]
    assert scored["score"] == pytest.approx(ours["deepreading-5", "test"], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["demo", "-p", "txt_model", "x"], "no such parameter"),
        (["demo", "-p", "cross_validate", "maybe"], "true or false"),
        (["demo", "--only", "09"], "no such notebook"),
        (["demo", "--only", "02a"], "never downloads"),
        (["demo", "--profile", "fast"], "no profile 'fast'"),
        (["demo", "--language", "eu"], "Choose one of: en, es"),
        (["demo", "-p", "lexicon", "nope.csv"], "nope.csv"),
        (["nowhere"], "no such corpus"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(command, tmp_path, arguments, complaint):
    status, printed = command("run", *arguments, "--out", tmp_path / "report")
    assert status == 2 and complaint in printed and not list(tmp_path.iterdir())


def test_false_is_false():
    found = notebooks.find_notebooks(["04"])
    typed = notebooks.typed_parameters(
        found, {"cross_validate": "false", "folds": "3", "target": "7"}
    )
    assert typed[found[0]] == {"cross_validate": False, "folds": 3, "target": "7"}


def test_a_failed_or_interrupted_run_keeps_the_report(
    command, write, await_figure, tmp_path, contents
):
    options = ["run", "demo", "--language", "en", "--out", str(tmp_path / "report")]
    write("mine", "report/notes.txt")
    assert command(*options, "--only", "01")[0] == 0
    before = contents()
    assert before[tmp_path / "report/notes.txt"] == b"mine"

    status, printed = command(*options, "--only", "04", "-p", "text_model", "no_such:Model")
    assert status == 2 and "no_such" in printed and "Traceback" not in printed
    assert contents() == before

    with subprocess.Popen([sys.executable, "-m", "vaxx", *options]) as run:
        await_figure(run, tmp_path / "report")
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 130 and contents() == before


def test_plain_papermill_from_another_folder(tmp_path):
    notebook = notebooks.find_notebooks(["03"])[0]
    arguments = [notebook, "out.ipynb", "-p", "corpus", "demo", "-p", "language", "en"]
    subprocess.run([sys.executable, "-m", "papermill", *arguments], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out.ipynb"]
    assert_clean(tmp_path)


def test_five_classes_fully_labelled_and_a_row_of_ones_own(command, tmp_path, monkeypatch):
    """The label hangs on the case of a word, which only the added row can see."""
    rng, classes = np.random.default_rng(0), ["pro", "anti", "hesitant", "off-topic", "$spam$"]
    table = posts(rng, 440, 4, "u", classes, signal=0)
    words = dict(zip(classes, ["ok", "OK", "Ok", "oK", "oK ok"], strict=True))
    table["text"] += " " + table["label"].map(words)
    table["created_at"] = pd.date_range("2021-01-01", periods=len(table))
    (folder := tmp_path / "study").mkdir()
    table[:360].to_csv(folder / "train.csv", index=False)
    table[360:].to_csv(folder / "test.csv", index=False)
    follows(rng, table, 3).to_csv(folder / "edges_follow.csv", index=False)
    edited = shutil.copytree(notebooks.NOTEBOOKS, tmp_path / "notebooks")
    (second,) = edited.glob("02_*.ipynb")
    row = "'cased': make_pipeline(CountVectorizer(lowercase=False), LogisticRegression()),"
    second.write_text(second.read_text("utf-8").replace("mine = {", "mine = {" + row), "utf-8")
    monkeypatch.setattr(notebooks, "NOTEBOOKS", edited)

    report = tmp_path / "report"
    options = ["--profile", "quick", "--classes", ",".join(classes), "--out", report]
    status, printed = command("run", folder, *options, "--refresh-notebooks")
    assert status == 0, printed
    assert_clean(report, printed)
    assert "macro-F1" in (report / "index.html").read_text()
    assert "cased beats ngrams" in (report / "02_comparisons.csv").read_text()
    assert "The text model is cased" in (report / "04_results_und.md").read_text()
    assert "test off-topic" in pd.read_csv(report / "06_leaderboard_und.csv")
    assert "stack, 440 labels" in (report / "07_scores.csv").read_text()  # none is hidden
    assert set(pd.read_csv(report / "07_shares_und.csv")) >= set(classes)

    # The notebooks now hold this run's outputs, and still their own parameters.
    refreshed = nbformat.read(second, as_version=4).cells
    sources = "".join(cell.source for cell in refreshed)
    assert "selects cased as best-text" in str(refreshed) and "Basque, cv" not in str(refreshed)
    assert "On VaxxStance" in sources and "On VaxxStance" not in (report / second.name).read_text()
    assert 'corpus: str = "vaxxstance"' in sources and str(tmp_path) not in sources


def test_a_study_and_report_of_the_first_release_open_whole(cases, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(cases / "released", tmp_path / "released"))
    corpus = vaxx.load_corpus("study")
    assert (len(corpus.train), len(corpus.unlabelled), len(corpus.edges["retweet"])) == (
        192,
        448,
        600,
    )
    for path in Path("study").glob("label_next_*"):
        filled = vaxx.read_tweets(path).dropna(subset="label").set_index("tweet_id")["label"]
        assert corpus.train.set_index("tweet_id")["label"][filled.index].equals(filled)
    lists = [path.read_bytes() for path in Path("report/private").glob("label_next_*")]
    assert len(vaxx.read_tweets(next(Path("report/private").glob("label_next_*")))) >= 30

    options = ["run", "study", "--profile", "quick", "--out", "report", "--only"]
    assert command(*options, "01")[0] == 0
    assert "07_shares.png" in Path("report/index.html").read_text()
    assert command(*options, "07")[0] == 0
    assert "stack, 192 labels" in Path("report/07_scores.csv").read_text()
    assert set(lists) <= {path.read_bytes() for path in Path("report/private").iterdir()}
