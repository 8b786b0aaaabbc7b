"""Parsing of cell values: dates, ids, numbers, escapes and encodings."""

import json
import logging

import pandas as pd
import pytest

import vaxx
from vaxx.cli import main as cli
from vaxx.data.ids import author_codes, user_keys
from vaxx.io import tables
from vaxx.io.dates import parse_dates
from vaxx.io.options import Reading
from vaxx.io.readers import read_dates, read_labels, read_posts, read_users
from vaxx.io.writers import write_table
from vaxx.labels import label_set


def parse_date_list(*cells):
    return parse_dates(pd.Series(cells, range(2, len(cells) + 2), "str", "created_at")).tolist()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Thu Apr 01 2021 01:30:00 GMT+0200", "2021-03-31 23:30"),
        ("Thu Apr 01 2021 01:30:00 GMT+0200 (Central European Summer Time)", "2021-03-31 23:30"),
        ("Thu Apr 01 2021 01:30:00 GMT+0800 (CST)", "2021-03-31 17:30"),
        ("2021-03-31 23:30 UTC+2", "2021-03-31 21:30"),
        ("2021-03-31 23:30 utc +5:30", "2021-03-31 18:00"),
        ("2021-03-31 23:30 (UTC+02:00)", "2021-03-31 21:30"),
        ("2021-03-31 20:00 GMT-05:00", "2021-04-01 01:00"),
        ("2021-03-31 20:00 GMT\u221205:00", "2021-04-01 01:00"),
        ("31/03/2021 8:00 PM GMT-5", "2021-04-01 01:00"),
        ("2021-03-31 20:00:00 UTC", "2021-03-31 20:00"),
        ("2021-03-31 20:00:00 +0800 CST", "2021-03-31 12:00"),
        ("2021-01-31 20:00 EST", "2021-02-01 01:00"),
        ("Jan 31, 2021 8:00 PM PST", "2021-02-01 04:00"),
        ("Thu Jul 01 10:00:00 CEST 2021", "2021-07-01 08:00"),
        ("Sun, 31 Jan 2021 20:00:00 GMT", "2021-01-31 20:00"),
        ("10:00 DEC 31 2020", "2020-12-31 10:00"),
        ("25/12/98", "1998-12-25"),
        ("12/25/20", "2020-12-25"),
        ("98-12-25", "1998-12-25"),
        ("10:00 25/12/1998", "1998-12-25 10:00"),
        ("20210304", "2021-03-04"),
        ("2021030412", "2021-03-04 12:00"),
        ("202103041230", "2021-03-04 12:30"),
        ("202103041230.0", "2021-03-04 12:30"),
        ("20210304123045", "2021-03-04 12:30:45"),
        ("20210304T123045Z", "2021-03-04 12:30:45"),
        ("946684800000", "2000-01-01"),
        ("1950-06-01", "1950-06-01"),
    ],
)
def test_parse_dates_returns_utc_instant(cell, expected):
    assert parse_date_list(cell) == [pd.Timestamp(expected, tz="UTC")]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("21-03-04", "ambiguous"),
        ("21/03/04 10:00", "ambiguous"),
        ("21-03-04T10:00:00+0100", "ambiguous"),
        ("10:00 01/02/2021", "day or the month"),
        ("2021-03-04 10:00 CST", "time zone CST"),
        ("2021-03-04 10:00 IST", "time zone IST"),
        ("2021-03-04 10:00 AM BST", "time zone BST"),
        ("202113041230", "not a date"),
        ("210304123000", "not a date"),
        ("2103041230", "not a date"),
        ("04032021", "not a date"),
        ("210304", "not a date"),
    ],
)
def test_parse_dates_refuses_ambiguous_cell(cell, message):
    with pytest.raises(vaxx.VaxxError, match=f"row 2 .*{message}"):
        parse_date_list(cell)


def test_two_digit_year_order_is_inferred_from_the_column(cases):
    days = pd.date_range("2021-03-01", "2021-03-25", tz="UTC")
    assert parse_date_list(*days.strftime("%d-%m-%y")) == days.tolist()
    with pytest.raises(vaxx.VaxxError, match="ambiguous"):
        vaxx.read_tweets(cases / "defaults/dates/yy_mm_dd.csv")


def test_date_order_is_inferred_before_rows_are_filtered(write):
    path = write("text,date\na,02/01/2021\nb,25/01/2021\n")
    posts = read_posts(path, Reading.of(where="date<2021-01-10"))
    assert posts["created_at"].tolist() == [pd.Timestamp("2021-01-02", tz="UTC")]


@pytest.mark.parametrize(
    "placeholder",
    [
        *["0001-01-01", "0001-01-01T00:00:00+01:00", "1/1/0001 12:00:00 AM", "0000-00-00 00:00"],
        *["9999-12-31T23:59:59.999Z", "12/31/9999", "1970-01-01T00:00:00Z", "0", "1900-01-01"],
        *["0202-03-04T10:00:00Z", "+055000-01-01T00:00:00Z", "253402300799", "01/01/1970"],
    ],
)
def test_placeholder_date_is_missing_and_counted(placeholder, caplog):
    dates = parse_date_list("25/01/2021", placeholder, "2021-01-26T00:00:00.123456789Z")
    assert pd.isna(dates).tolist() == [False, True, False]
    assert "1 (the first is row 3)" in caplog.text


@pytest.mark.parametrize("name", ["year1", "y9999"])
def test_shares_accepts_placeholder_date(cases, command, tmp_path, name):
    path = cases / f"defaults/dates/{name}.csv"
    status, output = command(
        "shares", path, "--train", path, "--random", "--out", tmp_path / "s.csv"
    )
    assert status == 0 and "placeholder" in output


def test_invalid_bluesky_date_is_missing_and_counted(write, caplog):
    header = "id,thread_id,author,author_id,body,replied_to_post,created_at\n"
    path = write(header + "a,a,ana,d1,hi,,2024-05-01T10:00:00Z\nb,b,bo,d2,ho,,Invalid Date\n")
    assert vaxx.read_tweets(path)["created_at"].isna().tolist() == [False, True]
    assert "1 (the first is row 3)" in caplog.text


def test_case_sensitive_ids_stay_distinct(cases):
    paths = sorted((cases / "defaults/case-sensitive-ids").iterdir())
    for read in (vaxx.read_tweets, pd.read_csv):
        assert len(set(author_codes(pd.concat(map(read, paths))))) == 300
    context = vaxx.Context(pd.DataFrame({"source": ["aB1", "Ab1"], "target": ["x", "y"]}))
    assert context.degree(["aB1", "Ab1", "AB1", "ab1"]).tolist() == [1, 1, 0, 0]


def test_user_key_does_not_depend_on_other_rows():
    ids = ["@Ana", "Ana", "Ana.Example.org", "15FTIh", "aB.3x", "[deleted]"]
    expected = ["ana", "Ana", "ana.example.org", "15FTIh", "aB.3x", ""]
    assert user_keys(ids).fillna("").tolist() == expected
    assert [user_keys([user_id]).fillna("")[0] for user_id in ids] == expected


@pytest.mark.parametrize("column", ["username", "Screen Name", "handle"])
def test_handle_column_ignores_case(write, column):
    posts = vaxx.read_tweets(write(f"text,{column}\na,Ana\nb,ANA\nc,@ana\nd,NA\n"))
    assert author_codes(posts).tolist() == [0, 0, 0, 1] and pd.isna(posts["user_id"][3])
    assert posts[column].tolist() == ["Ana", "ANA", "@ana", "NA"]
    edges = pd.DataFrame({"source": ["Ana", "ANA"], "target": ["Hub", "hub"]})
    assert vaxx.Context(edges[:1]).degree(posts["user_id"]).tolist() == [1, 1, 1, 0]
    context = vaxx.Context(edges, posts=posts)
    for same_context in (
        context,
        context.with_edges(edges),
        context.with_matrices(context.matrices),
    ):
        assert same_context.ids.tolist() == ["ana", "hub"]
        assert same_context.has_edge(["aNa", "@HUB"]).all()


def test_handle_columns_of_edges_and_users_match_plain_authors(write):
    edges = vaxx.read_edges(write("screen_name,to\nAna,Bo\n"), {"source": "screen_name"})
    assert vaxx.Context(edges).has_edge(["Ana", "ana", "BO"]).all()
    context = vaxx.Context(users=read_users(write("screen_name,followers\nAna,3\n")))
    assert context.resolve_accounts(["Ana", "@ANA"]).isin(context.users.index).all()


def test_name_with_at_sign_elsewhere_in_the_file_is_a_handle(write):
    posts = vaxx.read_tweets(write("text,user_id\na,@Ana\nb,Ana\nc,aB1\nd,Ab1\n"))
    assert user_keys(posts["user_id"]).tolist() == ["ana", "ana", "aB1", "Ab1"]


def test_deleted_user_is_missing_in_every_table(write):
    posts = vaxx.read_tweets(write("text,author\na,[deleted]\nb,[removed]\nc,ana\n"))
    assert posts["user_id"].isna().tolist() == [True, True, False]
    path = write("source,target\n[deleted],a\na,[removed]\na,b\n")
    assert len(vaxx.read_edges(path)) == 1
    assert vaxx.Context(pd.read_csv(path)).ids.tolist() == ["a", "b"]


@pytest.mark.parametrize("ids", [[""] * 6, ["7"] * 6, ["1350000000000000123", "8"] * 3])
def test_invalid_id_column_is_ignored(write, caplog, ids):
    table = pd.DataFrame({"tweet_id": ids, "text": list("abcdef"), "label": "NONE"})
    path = write(table.to_csv(index=False))
    assert vaxx.read_tweets(path)["tweet_id"].tolist() == list("123456")
    assert "'tweet_id' is not used as the post id" in caplog.text
    assert read_labels(path, Reading())["tweet_id"].tolist() == list("123456")
    with pytest.raises(vaxx.VaxxError, match="--columns tweet_id=tweet_id"):
        vaxx.read_tweets(path, columns={"tweet_id": "tweet_id"})
    path = write(table.assign(id=list("uvwxyz")).to_csv(index=False))
    assert vaxx.read_tweets(path)["tweet_id"].tolist() == list("uvwxyz")


def test_ids_may_repeat_across_coders_and_topics(write):
    coders = pd.DataFrame({"id": list("777888"), "text": ["a b", "A b!", "a  b", "c", "c", "c?"]})
    topics = pd.DataFrame({"id": list("787878"), "text": list("abcdef"), "topic": list("xxyyzz")})
    for table in (coders, topics):
        posts = vaxx.read_tweets(write(table.to_csv(index=False)))
        assert posts["tweet_id"].tolist() == table["id"].tolist()


@pytest.mark.parametrize("cell", ["11028517837209518e+18", "11.5E+17", "135E+16", "1.35e18"])
def test_id_in_scientific_notation_is_refused(write, cell):
    with pytest.raises(vaxx.VaxxError, match="row 3 .*rounded"):
        vaxx.read_tweets(write(f"id,text\n123e456,a\n{cell},b\n"))


def test_xlsx_round_trip_keeps_escape_sequences(tmp_path):
    texts = ["_x0041_", "a_x005F_b", "x005F_", "_x000D_\r", "_xD83D_", "<r>_x0041_</r>"]
    texts += ["_x0041_x0042_", "a _x0041_x0042_x0043_ b"]
    write_table(pd.DataFrame({"text": texts}), tmp_path / "out.xlsx")
    assert vaxx.read_tweets(tmp_path / "out.xlsx")["text"].tolist() == texts


def test_formula_guard_skips_signed_numbers(tmp_path):
    numbers = ["-1.2", "-1.2 [-3.0, 0.5]", "-3%", "+0.4 [-1.0, +1.8]", "-1e-05", "-.5", "-1,200"]
    formulas = ["=1+1", "-1+2", "-2-3", "+A1", "@SUM(A1)", "-1.2 [0, 1]+A1", "-1\n=A1", "-", "\tx"]
    write_table(pd.DataFrame({"cell": numbers + formulas}), tmp_path / "out.csv")
    expected = numbers + [f"'{formula}" for formula in formulas]
    assert pd.read_csv(tmp_path / "out.csv")["cell"].tolist() == expected


def test_detected_encoding_is_logged_and_can_be_overridden(cases, caplog):
    path = cases / "defaults/encoding/c.csv"
    assert vaxx.read_tweets(path, encoding="cp1252")["text"][0] == "Perché è così miruba"
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    vaxx.read_tweets(path)
    assert "c.csv" in caplog.text and "1251" in caplog.text and "--encoding" in caplog.text


@pytest.mark.parametrize(
    ("file_encoding", "option"),
    [
        *[(name, name) for name in ("cp850", "utf-16-le", "utf-8")],
        *[(name, "cp850") for name in ("utf-8", "utf-8-sig", "utf-16")],
        ("utf-8", "utf-16"),
    ],
)
def test_encoding_applies_to_every_file_that_is_not_unicode(write, file_encoding, option):
    record = {"tweet_id": "é", "user_id": "é", "text": "é", "label": "NONE", "date": "2021-01-01"}
    record |= {"source": "é", "target": "b"}
    csv_text = pd.DataFrame([record]).to_csv(index=False)
    for content in (csv_text, json.dumps(record, ensure_ascii=False)):
        path = write(content.encode(file_encoding))
        assert vaxx.read_tweets(path, encoding=option)["text"][0] == "é"
        assert vaxx.read_edges(path, encoding=option)["source"][0] == "é"
        assert read_users(path, option)["user_id"][0] == "é"
        assert read_dates(path, option).index[0] == "é"
        assert read_labels(path, Reading.of(encoding=option))["tweet_id"].iloc[0] == "é"


@pytest.mark.parametrize("encoding", ["klingon", "hex", "idna", "ascii"])
def test_unusable_encoding_is_refused(cases, encoding):
    with pytest.raises(vaxx.VaxxError, match=f"--encoding {encoding}"):
        vaxx.read_tweets(cases / "defaults/encoding/c.csv", encoding=encoding)


@pytest.mark.parametrize("labels", ["NONE,ONE,MANY", "NONE,DONE", "FAVOR,UNFAVOR"])
def test_label_set_accepts_classes_that_resemble_a_stance(labels):
    assert set(label_set(labels.split(","))) == set(Reading.of(classes=labels).classes)


@pytest.mark.parametrize("labels", ["FAVOR,FAVOUR", "AGAINST,NONE,NON", "NONE,ONE,none "])
def test_label_set_refuses_two_spellings_of_one_class(labels):
    with pytest.raises(ValueError, match="one class"):
        label_set(labels.split(","))
    with pytest.raises(vaxx.VaxxError, match="--classes"):
        Reading.of(classes=labels)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200"], [1200]),
        (["1,200", "3", ""], [1200, 3, 1]),
        (["1,200", "0.5", "1,200,300", "1,200.5"], [1200, 0.5, 1200300, 1200.5]),
        (["1,200", "0,5"], [1.2, 0.5]),
        (["1.200", "0,5"], [1200, 0.5]),
        (["1.200", "0.5"], [1.2, 0.5]),
        (["1.200", "1,125", "0,5"], [1200, 1.125, 0.5]),
        (["1 200", "1.200,5"], [1200, 1200.5]),
    ],
)
def test_edge_weight_with_thousands_separator(write, cells, expected):
    path = write("source,target,weight\n" + "".join(f'a,b,"{cell}"\n' for cell in cells))
    assert vaxx.read_edges(path)["weight"].tolist() == expected


def test_memory_error_exits_with_one_message(write, command, monkeypatch):
    import pyarrow as pa

    def fail_allocation(*_):
        raise pa.ArrowMemoryError

    monkeypatch.setattr(tables, "parse_delimited", fail_allocation)
    path = write("id,label\n1,NONE\n")
    status, output = command("score", path, path)
    assert status == 2 and output.count("\n") == 1 and "out of memory" in output


def test_seed_accepts_any_non_negative_integer():
    arguments = ["sample", "posts.csv", "--size", "1", "--out", "out.csv", "--seed"]
    for seed in (0, 2**200):
        assert cli._parser().parse_args([*arguments, str(seed)]).seed == seed
    with pytest.raises(SystemExit):
        cli._parser().parse_args([*arguments, "-1"])
