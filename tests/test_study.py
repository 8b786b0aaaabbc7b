"""A whole study through the commands: sheets, shares, hints, reasons and coders."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from studies import estimates

import vaxx
from vaxx.course import plot_shares
from vaxx.data.locations import PROJECT


@pytest.fixture
def posts(demo, tmp_path, monkeypatch):
    """The demo's posts, saved without labels as posts.csv."""
    monkeypatch.chdir(tmp_path)
    posts = demo.tweets.assign(lang=["en", "en", "en", "fr"] * 160)
    posts.drop(columns="label").to_csv("posts.csv", index=False)
    return posts


def fill_in(name, posts):
    sheet = pd.read_excel(name, dtype=str)
    sheet["label"] = sheet["text"].map(posts.drop_duplicates("text").set_index("text")["label"])
    sheet.to_excel(name, index=False)
    return sheet


def test_the_walk_through_goes_from_an_export_to_a_chart(posts, command):
    export = posts.rename(columns={"tweet_id": "id", "user_id": "author_id"}).drop(columns="label")
    page = {"data": json.loads(export.to_json(orient="records", date_format="iso")), "meta": {}}
    Path("export.jsonl").write_text(json.dumps(page))
    manual = (PROJECT / "docs/study.md").read_text("utf-8").replace("\\\n", " ")
    for line in re.findall(r"(?m)^vaxx (.*)", manual):
        status, printed = command(*(words := shlex.split(line)))
        assert status == 0, printed
        if words[0] == "sample" and "suspect" not in words:
            fill_in(words[-1], posts)
    shares = pd.read_csv("shares.csv")
    assert list(shares) == ["start", "end", "label", "share", "low", "high", "posts", "labels"]
    assert shares["posts"].sum() == 3 * 480 and Path("shares.png").read_bytes()[1:4] == b"PNG"
    against = shares.query("label == 'AGAINST'")["share"].tolist()
    assert against[-1] > against[0]  # the demo's opponents grow louder


def test_sheets_have_a_drop_down_never_repeat_a_post_and_are_never_overwritten(posts, command):
    options = ["sample", "posts.csv", "--size", 100]
    assert command(*options, "--out", "a.xlsx")[0] == 0
    book = openpyxl.load_workbook("a.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    assert str(rule.sqref) == "C2:C101" and [c.value for c in book["choices"]["A"]] == list(
        vaxx.STANCES
    )
    first = fill_in("a.xlsx", posts)
    assert list(first)[:4] == ["tweet_id", "text", "label", "sampled"]
    before = Path("a.xlsx").read_bytes()
    assert command(*options, "--out", "a.xlsx")[0] == 2 and Path("a.xlsx").read_bytes() == before
    for kind in ("random", "informative"):
        assert (
            command(*options, "--train", "a.xlsx", "--kind", kind, "--out", f"{kind}.csv")[0] == 0
        )
        second = pd.read_csv(f"{kind}.csv")
        assert second["tweet_id"].nunique() == 100 and set(second["sampled"]) == {kind}
        assert not set(second["tweet_id"]) & set(first["tweet_id"])
    status, printed = command(*options, "--kind", "informative", "--out", "b.csv")
    assert status == 2 and "Label a random sheet first" in printed


def test_a_sheet_does_not_depend_on_the_order_of_the_rows(posts):
    posts = posts.assign(label=posts["label"][:100])
    for kind in ("random", "informative", "suspect"):
        one, other = (
            vaxx.sample_posts(p, 20, kind, vaxx.NgramClassifier()) for p in (posts, posts[::-1])
        )
        pd.testing.assert_frame_equal(one, other)


def test_informative_finds_a_rare_class_and_can_start_from_the_topic(posts, tiny_nli):
    rare = posts[(posts["label"] != "AGAINST") | (posts.index % 3 == 0)].reset_index(drop=True)
    sheet = vaxx.sample_posts(rare.assign(label=rare["label"][:250]), 16, "informative")
    found = rare["label"][rare["tweet_id"].isin(sheet["tweet_id"])]
    assert (found == "AGAINST").mean() > 2 * (rare["label"] == "AGAINST").mean()
    told = vaxx.TopicEncoder("safe", tiny_nli, "for {}")
    some = posts[:40].drop(columns="label")
    sheet = vaxx.sample_posts(some, 6, "informative", told)
    assert set(some["text"][told.verdicts(some).argmax(axis=0)]) <= set(sheet["text"])


def test_a_checked_suspect_replaces_its_label_and_stays_random(posts, command):
    clear = posts.index[posts["text"].str.contains("no opinion")][:3]
    train = posts.assign(
        label=posts["label"].mask(posts.index.isin(clear), "FAVOR"), sampled="random"
    )
    train.to_csv("train.csv", index=False)
    options = ["posts.csv", "--train", "train.csv"]
    assert command("sample", *options, "--kind", "suspect", "--size", 60, "--out", "s.xlsx")[0] == 0
    sheet = fill_in("s.xlsx", posts)
    assert set(posts["tweet_id"][clear]) <= set(sheet["tweet_id"]) and "given_label" in sheet
    printed = command("shares", *options, "--train", "s.xlsx", "--every", "year", "--out", "o.csv")[
        1
    ]
    shares = pd.read_csv("o.csv").query("label == 'NONE'")
    assert "at random from these posts: 640" in printed and "labels' own" in printed
    assert shares["share"] @ shares["posts"] == pytest.approx(
        (posts["label"] == "NONE").sum(), abs=0.01
    )


def test_a_folder_remembers_which_labels_were_checked(posts, command):
    Path("study").mkdir()
    posts.to_csv("study/train.csv", index=False)
    options = [
        "sample",
        "posts.csv",
        "--train",
        "study",
        "--kind",
        "suspect",
        "--size",
        30,
        "--out",
    ]
    assert command(*options, "study/label_next_suspect.xlsx")[0] == 0
    first = fill_in("study/label_next_suspect.xlsx", posts)
    assert command(*options, "again.xlsx")[0] == 0
    assert not set(first["tweet_id"]) & set(pd.read_excel("again.xlsx", dtype=str)["tweet_id"])


def test_long_group_names_stay_apart_in_the_legend(posts):
    names = [f"did:plc:{'a' * 40}{number}" for number in (1, 2)]
    shares = vaxx.shares_over_time(posts.assign(who=names * 320), by="who", every="year")
    shown = {text.get_text() for text in plot_shares(shares, "").legends[0].texts}
    assert len(shown) == 2 and max(map(len, shown)) < 35


def test_users_text_stays_text_in_sheets_shares_and_charts(posts, command):
    odd = posts.assign(text="=1+1 " + posts["text"], party=["=cmd|x", r"_$\input{x}$"] * 320)
    odd["label"] = odd["label"].replace({"FAVOR": "=pro", "AGAINST": "$anti$"})
    odd.to_csv("odd.csv", index=False)
    classes = ["--classes", "=pro,$anti$,NONE"]
    assert command("sample", "odd.csv", *classes, "--size", 3, "--out", "s.xlsx")[0] == 0
    workbook = openpyxl.load_workbook("s.xlsx")
    assert {c.data_type for sheet in workbook for row in sheet for c in row[:5]} == {"s"}
    for _ in range(2):  # its own outputs may be replaced
        status, printed = command(
            "shares", "odd.csv", "--train", "odd.csv", *classes, "--by", "Party", "--out", "o.csv"
        )
        assert status == 0, printed
    assert ",'=pro," in Path("o.csv").read_text() and ",'=cmd|x" in Path("o.csv").read_text()
    Path("mine.png").write_bytes(b"my own figure")
    assert command("shares", "odd.csv", "--train", "odd.csv", *classes, "--out", "mine.csv")[0] == 2


def test_good_hints_help_and_bad_ones_do_no_harm(posts, command):
    rng = np.random.default_rng(0)
    noise = pd.Series(rng.choice(["Favor.", "against", "I cannot say", ""], len(posts)))
    hinted = posts.assign(
        good=posts["label"].str.title().where(rng.random(len(posts)) < 0.9, noise), bad=noise
    )
    hinted.drop(columns=["label", "user_id"]).to_csv("posts.csv", index=False)
    posts[["tweet_id", "text", "label"]][:200].to_csv("train.csv", index=False)
    scores, widths = {}, {}
    for name, option in {"none": [], "good": ["--hint", "good"], "bad": ["--hint", "bad"]}.items():
        options = ["posts.csv", "--train", "train.csv", *option]
        printed = command("predict", *options, "--out", f"{name}.parquet")[1]
        scores[name] = vaxx.score(
            posts["label"][200:], pd.read_parquet(f"{name}.parquet")["label"][200:]
        )
        assert abs(estimates(printed)[0][0] - scores[name]) < 12
        assert (
            command("shares", *options, "--random", "--every", "year", "--out", f"{name}.csv")[0]
            == 0
        )
        widths[name] = pd.read_csv(f"{name}.csv").eval("high - low").mean()
    assert scores["good"] > scores["none"] + 20 and scores["bad"] > scores["none"] - 3
    assert widths["good"] < 0.7 * widths["none"] and widths["bad"] < 1.05 * widths["none"]


def test_the_reasons_add_up_and_name_the_telling_words(posts, command):
    posts.to_csv("train.csv", index=False)
    pd.DataFrame({"text": ["The jab is a scam", ""], "why_text": "mine"}).to_csv(
        "new.csv", index=False
    )
    assert command("predict", "new.csv", "--train", "train.csv", "--out", "o.xlsx")[0] == 0
    row = pd.read_excel("o.xlsx").iloc[0]
    lead = np.log(row[f"p_{row['label'].lower()}"] / row[f"p_{row['runner_up'].lower()}"])
    assert row["why_text"] + row["why_author"] == pytest.approx(lead, abs=0.01)
    assert (row["label"], row["why_words"].split()[0], row["input_why_text"]) == (
        "AGAINST",
        "scam",
        "mine",
    )


def test_where_keeps_rows_and_their_numbers(posts, command):
    posts[["text", "label", "lang"]].to_csv("plain.csv", index=False)
    options = ["predict", "plain.csv", "--train", "plain.csv", "--out", "o.csv", "--where"]
    assert "Read 160 labelled" in command(*options, "Lang=FR")[1]
    assert pd.read_csv("o.csv")["tweet_id"].tolist() == list(range(4, 641, 4))
    pd.read_csv("o.csv").drop(columns="label_source").to_csv("p.csv", index=False)
    assert "on 160 posts" in command("score", "p.csv", "plain.csv", "--where", "lang=fr")[1]
    for condition, complaint in {
        "lang=de": "'en', 'fr'",
        "tongue=en": "no column",
        "fr": "COLUMN=",
    }.items():
        status, printed = command(*options, condition)
        assert status == 2 and complaint in printed
    assert len(vaxx.load_corpus("plain.csv", where="lang=fr,lang=en").train) == 640


def test_score_compares_two_coders_as_scikit_learn_does(posts, command):
    first = posts.assign(Topic=["a", "B", "b", "a"] * 160)
    second = first.assign(label=first["label"].where(first.index % 3 > 0, "NONE"))
    first.to_csv("first.csv", index=False)
    second[::-1].to_csv("second.csv", index=False)
    status, printed = command("score", "second.csv", "first.csv", "--json")
    found = json.loads(printed.splitlines()[0])
    assert found["kappa"] == pytest.approx(cohen_kappa_score(first["label"], second["label"]))
    assert (
        found["kappa_low"] < found["kappa"] < found["kappa_high"] and found["low"] < found["score"]
    )
    assert (
        confusion_matrix(first["label"], second["label"]) == pd.DataFrame(found["confusion"]).T
    ).all(axis=None)
    rows = first["Topic"] == "a"
    assert list(found["topics"]) == ["a", "B"]
    assert found["topics"]["a"]["score"] == pytest.approx(
        vaxx.score(first["label"][rows], second["label"][rows])
    )


def test_a_coder_who_stops_early_or_skips(posts, command):
    posts[:60].to_csv("first.csv", index=False)
    partial = posts[:60].assign(label=posts["label"][2:40], sampled="random")
    partial.to_csv("second.csv", index=False)
    assert "kappa 1.00" in command("score", "second.csv", "first.csv")[1]
    printed = command("shares", "posts.csv", "--train", "second.csv", "--out", "o.csv")[1]
    assert "(nonresponse): 2." in printed


def test_rows_coded_twice_report_agreement_and_conflicts(posts, command):
    other = "FAVOR" if posts["label"][0] == "AGAINST" else "AGAINST"
    again = posts[:10].assign(label=posts["label"][:10].mask(posts.index[:10] == 0, other))
    pd.concat([posts[:80], again]).to_csv("train.csv", index=False)
    printed = command("predict", "posts.csv", "--train", "train.csv", "--out", "o.csv")[1]
    assert re.search(
        r"agree 90% of the time \(Krippendorff's alpha 0.8\d\).*on 1: t0000001", printed
    )
