"""Sheets record their sampling design, and the intervals of `vaxx shares` respect it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vaxx
from vaxx.analysis.design import NO_FRAME, build_design
from vaxx.analysis.frames import SamplingFrame
from vaxx.data.sheets import DESIGN_COLUMNS


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def open_case(cases, tmp_path, monkeypatch):
    """Copy a case into the working directory, and return its posts."""

    def copy_case(name):
        monkeypatch.chdir(shutil.copytree(cases / name, tmp_path / "case"))
        return read_csv("posts.csv")

    return copy_case


@pytest.fixture
def draw_sheet(command):
    """Run `vaxx sample`, and fill in the sheet from truth.csv."""

    def draw(name, size, *options, posts="posts.csv"):
        status, printed = command("sample", posts, "--size", size, *options, "--out", name)
        assert status == 0, printed
        truth, sheet = read_csv("truth.csv").set_index("tweet_id")["truth"], read_csv(name)
        sheet["label"] = sheet["tweet_id"].map(truth)
        sheet.to_csv(name, index=False)
        return sheet

    return draw


@pytest.fixture
def estimate_against(command):
    """Run `vaxx shares`, and return its rows for AGAINST."""

    def estimate(*sheets, options=("--every", "year")):
        training = [argument for sheet in sheets for argument in ("--train", sheet)]
        status, printed = command("shares", "posts.csv", *training, *options, "--out", "out.csv")
        assert status == 0, printed
        return pd.read_csv("out.csv").query("label == 'AGAINST'").reset_index(drop=True)

    return estimate


def assert_covers(rows, expected, max_width):
    (row,) = rows.itertuples()
    assert row.low <= expected <= row.high
    assert row.high - row.low < max_width


def merge_sheets(posts, *sheets):
    columns = ["label", "sampled", *DESIGN_COLUMNS]
    return posts.join(pd.concat(sheets).set_index("tweet_id")[columns], on="tweet_id")


@pytest.mark.parametrize(
    ("name", "sheets", "column"),
    [
        ("older-sheet", ["sheet.csv"], "created_at"),
        ("filtered-sheet", ["sheet.csv"], "lang"),
        ("top-up-sheet", ["a.csv", "b.csv"], "lang"),
    ],
)
@pytest.mark.parametrize("uses_random_option", [False, True])
def test_unrecorded_non_random_sample_is_refused(
    open_case, command, name, sheets, column, uses_random_option
):
    open_case(f"defaults/{name}")
    options = [argument for sheet in sheets for argument in ("--train", sheet)]
    if uses_random_option:
        options.append("--random")
        for sheet in sheets:
            read_csv(sheet).drop(columns="sampled").to_csv(sheet, index=False)
    status, printed = command("shares", "posts.csv", *options, "--out", "out.csv")
    assert status == 2 and "no recorded sampling frame" in printed and repr(column) in printed
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("name", "sheets", "expected"),
    [
        ("informative-sheets", ["random.csv", "informative.csv"], 0.0475),
        ("tied-coders", ["a.csv", "b.csv"], 0.242),
        ("skipped-rows", ["sheet_sorted.csv"], 0.242),
    ],
)
def test_stored_sheets_cover_the_truth(open_case, estimate_against, name, sheets, expected):
    open_case(f"defaults/{name}")
    assert_covers(estimate_against(*sheets), expected, 0.26)


def test_ties_are_nonresponse_with_the_random_option_too(open_case, estimate_against):
    open_case("defaults/tied-coders")
    expected = estimate_against("a.csv", "b.csv")
    for sheet in ("a.csv", "b.csv"):
        read_csv(sheet).drop(columns="sampled").to_csv(sheet, index=False)
    actual = estimate_against("a.csv", "b.csv", options=["--every", "year", "--random"])
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "ascii"])
def test_sheet_resaved_in_a_code_page_gives_the_same_results(open_case, command, encoding):
    open_case("defaults/resaved-sheet")
    if encoding != "cp1252":
        text = Path("s.csv").read_text("utf-8")
        text = text.replace("ą", "a") if encoding == "ascii" else text
        Path("sheet_ansi.csv").write_bytes(text.encode(encoding, "replace"))
    for name in ("shares", "predict"):
        for sheet in ("s.csv", "sheet_ansi.csv"):
            assert command(name, "posts.csv", "--train", sheet, "--out", f"{name}_{sheet}")[0] == 0
        assert Path(f"{name}_s.csv").read_bytes() == Path(f"{name}_sheet_ansi.csv").read_bytes()


@pytest.mark.parametrize("change", ["none", "shuffled", "posts deleted"])
def test_sheet_from_an_older_export(open_case, draw_sheet, estimate_against, change):
    posts = open_case("defaults/older-sheet")
    posts[posts["created_at"] < "2021-02"].to_csv("january.csv", index=False)
    draw_sheet("new.csv", 200, posts="january.csv")
    if change != "none":
        fraction = 1 if change == "shuffled" else 0.97
        posts.sample(frac=fraction, random_state=0).to_csv("posts.csv", index=False)
    assert_covers(estimate_against("new.csv"), 0.434, 0.75)
    months = estimate_against("new.csv", options=["--every", "month"])
    assert months["high"][0] - months["low"][0] < 0.1
    assert months["low"][1:].tolist() == [0, 0] and months["high"][1:].tolist() == [1, 1]


def test_sheet_drawn_with_another_where(open_case, draw_sheet, estimate_against):
    posts = open_case("defaults/filtered-sheet")
    sheet = draw_sheet("english.csv", 200, "--where", "lang=en")
    assert list(sheet) == ["tweet_id", "text", "label", "sampled", *DESIGN_COLUMNS]
    assert set(sheet["inclusion_probability"]) == {"0.25"}
    assert sheet["draw_order"].astype(int).tolist() == list(range(1, 201))
    assert_covers(estimate_against("english.csv"), 0.344, 0.56)

    draw_sheet("all.csv", 300, "--seed", 1)
    spanish = estimate_against("all.csv", options=["--every", "year", "--where", "lang=es"])
    is_against = read_csv("truth.csv")["truth"] == "AGAINST"
    assert_covers(spanish, is_against[posts["lang"] == "es"].mean(), 0.16)


@pytest.mark.parametrize("options", [[], ["--train", "first.csv"], ["--seed", 7]])
def test_top_up_sheet_is_weighted(open_case, draw_sheet, estimate_against, options):
    open_case("defaults/top-up-sheet")
    draw_sheet("first.csv", 150)
    draw_sheet("second.csv", 150, "--where", "lang=eu", *options)
    assert_covers(estimate_against("first.csv", "second.csv"), 0.194, 0.11)


@pytest.mark.parametrize("action", ["sorted", "deleted"])
def test_skipped_rows_are_nonresponse(open_case, draw_sheet, estimate_against, action):
    open_case("defaults/tied-coders")
    sheet = draw_sheet("new.csv", 300)
    is_skipped = (sheet["label"] == "AGAINST") & (sheet.index % 3 > 0)
    skipped = sheet[is_skipped].assign(label="")[: 0 if action == "deleted" else None]
    pd.concat([sheet[~is_skipped], skipped]).to_csv("new.csv", index=False)
    assert_covers(estimate_against("new.csv"), 0.242, 0.3)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_stopping_early_equals_a_smaller_sheet(
    open_case, draw_sheet, estimate_against, is_recorded
):
    open_case("defaults/tied-coders")
    small, large = draw_sheet("small.csv", 120), draw_sheet("large.csv", 300)
    large.loc[120:, "label"] = ""
    for name, sheet in {"small.csv": small, "large.csv": large}.items():
        sheet = sheet.sort_values("text") if is_recorded else sheet.drop(columns=DESIGN_COLUMNS)
        sheet.to_csv(name, index=False)
    pd.testing.assert_frame_equal(estimate_against("large.csv"), estimate_against("small.csv"))


@pytest.mark.parametrize("damage", ["no column", "other posts", "edited"])
def test_frame_that_cannot_be_reconstructed_is_refused(open_case, draw_sheet, command, damage):
    posts = open_case("defaults/filtered-sheet")
    if damage == "other posts":
        posts.sample(frac=0.5, random_state=0).to_csv("half.csv", index=False)
        draw_sheet("new.csv", 100, posts="half.csv")
    else:
        sheet = draw_sheet("new.csv", 100, "--where", "lang=en")
        if damage == "no column":
            posts.drop(columns="lang").sort_values("text").to_csv("posts.csv", index=False)
        else:
            sheet.assign(sampling_frame="January").to_csv("new.csv", index=False)
    status, printed = command("shares", "posts.csv", "--train", "new.csv", "--out", "out.csv")
    assert status == 2 and ("cannot be reconstructed" in printed or "has been edited" in printed)


def test_strata_drawn_from_separate_dataframes():
    posts = pd.DataFrame({"tweet_id": [f"p{i}" for i in range(900)], "lang": list("abc") * 300})
    posts["text"] = posts["tweet_id"]
    sizes = {"a": 30, "b": 150}
    sheets = [vaxx.sample_posts(posts[posts["lang"] == lang], sizes[lang]) for lang in sizes]
    design = build_design(merge_sheets(posts, *(sheet.assign(label="NONE") for sheet in sheets)))
    weights = pd.Series(design.compute_weights()).groupby(posts["lang"])
    assert weights.max().tolist() == [10, 2, 0] and weights.sum().tolist() == [300, 300, 0]
    assert ((design.strata == NO_FRAME) == (posts["lang"] == "c")).all()


def test_posts_labelled_before_a_draw_keep_their_chance_of_inclusion():
    posts = pd.DataFrame({"tweet_id": [f"p{i}" for i in range(400)]})
    posts["text"] = posts["tweet_id"]
    is_preselected = posts.index < 100
    posts["label"] = pd.Series("AGAINST", posts.index).where(is_preselected)
    inclusions = []
    for seed in range(60):
        sheet = vaxx.sample_posts(posts, 60, seed=seed).assign(label="NONE")
        merged = merge_sheets(posts.drop(columns="label"), sheet).fillna({"label": posts["label"]})
        inclusions.append(build_design(merged).is_drawn)
    frequencies = np.mean(inclusions, axis=0)
    assert frequencies[~is_preselected].mean() == pytest.approx(60 / 300)
    assert frequencies[is_preselected].mean() == pytest.approx(60 / 300, abs=0.02)


def test_file_without_ids_may_be_sorted_after_the_draw(open_case, command):
    posts = open_case("defaults/tied-coders").assign(truth=read_csv("truth.csv")["truth"])
    posts = pd.concat([posts[:600], posts[:100], posts[:100]])
    posts[["text", "created_at"]].to_csv("posts.csv", index=False)
    assert command("sample", "posts.csv", "--size", 150, "--out", "new.csv")[0] == 0
    sheet, truth = read_csv("new.csv"), posts.drop_duplicates("text").set_index("text")["truth"]
    sheet.assign(label=sheet["text"].map(truth)).to_csv("new.csv", index=False)
    posts[["text", "created_at"]][::-1].to_csv("posts.csv", index=False)
    status, printed = command("shares", "posts.csv", "--train", "new.csv", "--out", "out.csv")
    assert status == 0 and "from these posts: 150." in printed and "nonresponse" not in printed


def test_stored_frame_keeps_its_meaning():
    """Sheets store these hashes, so they must never change."""
    posts = pd.DataFrame({"tweet_id": list("abcdefgh"), "text": "post", "lang": "eu"})
    sheet = vaxx.sample_posts(posts, 3, where="lang=eu")
    assert sheet["tweet_id"].tolist() == ["b", "g", "a"]
    assert sheet["sampling_frame"][0] == (
        "posts=8&where=lang=eu&key=tweet_id&digest=71642088457632"
        "&seed=0&first=9385999218705&last=49331743178091"
    )
    assert SamplingFrame.parse(sheet["sampling_frame"][0]).where == "lang=eu"


@pytest.mark.parametrize("seed", [0, 2**32, 10**30])
def test_any_seed_and_size_are_accepted(open_case, command, seed):
    open_case("defaults/overwrite")
    for kind, expected_count in {"random": 30, "informative": 30, "suspect": 30}.items():
        options = ["--kind", kind, "--size", 10**20, "--seed", seed, "--out", f"{kind}.csv"]
        status, printed = command("sample", "posts.csv", "--train", "train.csv", *options)
        assert status == 0 and len(read_csv(f"{kind}.csv")) == expected_count, printed


def test_sheets_of_the_second_release_open_whole(open_case, command):
    open_case("released/59958b2")
    sheets = ["--train", "random.xlsx", "--train", "informative.xlsx", "--train", "suspect.xlsx"]
    status, printed = command("shares", "posts.csv", *sheets, "--out", "shares.csv")
    assert status == 0 and "Read 240 labelled" in printed and "these posts: 200." in printed
    assert command("score", "predictions.csv", "truth.csv")[0] == 0
    assert command("predict", "posts.csv", *sheets, "--out", "predictions.csv")[0] == 0
    assert (read_csv("predictions.csv")["label_source"] == "human").sum() == 240


@pytest.mark.parametrize(
    ("first_id", "change"),
    [
        (1350000000000000001, "narrower where"),
        (1350000000000000001, "sheet without ids"),
        (5, "narrower where"),
        (None, "narrower where"),
        (None, "reversed"),
    ],
)
def test_labels_do_not_move_between_duplicates(
    tmp_path, monkeypatch, command, estimate_against, first_id, change
):
    """Only AGAINST posts are duplicated, so a label that moves to another copy biases the share."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.append(np.arange(120).repeat(4), np.arange(120, 840)))
    texts = [" ".join(words) for words in rng.choice(list("abcdefghijklmnop"), (840, 12))]
    posts = pd.DataFrame(
        {"text": np.array(texts)[codes], "lang": rng.choice(["es", "en"], 1200, p=[0.3, 0.7])}
    )
    posts["created_at"] = np.repeat(["2021-02-01", "2021-05-01"], 600)
    if first_id:
        posts["tweet_id"] = first_id + 7 * posts.index
    posts.to_csv("posts.csv", index=False)
    assert command("sample", "posts.csv", "--size", 300, "--seed", 1, "--out", "sheet.csv")[0] == 0
    sheet = read_csv("sheet.csv")
    sheet["label"] = np.where(sheet["text"].isin(texts[:120]), "AGAINST", "FAVOR")
    sheet.drop(columns="tweet_id" if change == "sheet without ids" else []).to_csv(
        "sheet.csv", index=False
    )
    posts[:: -1 if change == "reversed" else 1].to_csv("posts.csv", index=False)
    where = ["--where", "lang=es"] if change == "narrower where" else []
    quarters = estimate_against("sheet.csv", options=["--every", "quarter", *where])
    is_selected = (posts["lang"] == "es") | (not where)
    truth = pd.Series(codes < 120)[is_selected].groupby(posts["created_at"]).mean()
    for index, expected in enumerate(truth):
        assert_covers(quarters[index : index + 1], expected, 0.32 if where else 0.18)


def test_directory_gives_the_same_shares_as_its_files(open_case, draw_sheet, estimate_against):
    open_case("defaults/filtered-sheet")
    Path("study").mkdir()
    shutil.copy("posts.csv", "study/train.csv")
    sheet = draw_sheet("study/coded.csv", 200)
    options = ["--every", "year", "--where", "lang=es"]
    expected = estimate_against("study/coded.csv", options=options)
    pd.testing.assert_frame_equal(estimate_against("study", options=options), expected, atol=0.03)

    Path("study/coded.csv").unlink()
    sheet["label"] = sheet["label"].mask(sheet.index % 5 == 1, "")
    sheet[["tweet_id", "text", "label"]].to_csv("study/train.csv", index=False)
    options = ["--every", "year", "--random"]
    expected = estimate_against("study/train.csv", options=options)
    pd.testing.assert_frame_equal(estimate_against("study", options=options), expected)
    assert expected["high"][0] - expected["low"][0] > 0.2


def test_review_replaces_a_label_whose_row_number_has_changed(open_case, command):
    open_case("defaults/overwrite")
    train = read_csv("train.csv").assign(tweet_id=lambda table: 3 * table.index + 1)
    train.to_csv("train.csv", index=False)
    review = train[:1].assign(tweet_id=500, label="NONE", sampled="suspect")
    pd.concat([review, train[5:6].assign(tweet_id=600, sampled="suspect")]).to_csv(
        "review.csv", index=False
    )
    options = ["--train", "train.csv", "--train", "review.csv", "--out", "out.csv"]
    assert "Read 30 labelled" in command("predict", "posts.csv", *options)[1]
    assert read_csv("out.csv").set_index("tweet_id")["label"]["p13"] == "NONE"


def test_half_filled_sheet_in_python(demo):
    posts = demo.tweets.drop(columns="label")
    with pytest.raises(vaxx.VaxxError, match="no labels"):
        vaxx.shares_over_time(posts)
    sheet = vaxx.sample_posts(posts, 100)
    sheet.loc[:59, "label"] = ["AGAINST", "FAVOR"] * 30
    shares = vaxx.stance_shares(merge_sheets(posts, sheet), np.full((640, 3), 1 / 3), every="year")
    assert shares.query("label == 'NONE'")["labels"].sum() == 60 and shares["high"][2] < 0.2
