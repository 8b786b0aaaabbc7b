import gzip
import json
from io import BytesIO

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import vaxx
from vaxx.io import limits
from vaxx.io.readers import read_users
from vaxx.io.writers import write_table

CLEAN = pd.DataFrame(
    {
        "tweet_id": ["1350000000000000123", "1350000000000000457", "1350000000000000789"],
        "user_id": ["1048000000000000611", None, "7"],
        "text": ['El niño dijo "sí", y; ya', "NA", "one\ntwo\rthree"],
        "label": ["FAVOR", "NONE", "AGAINST"],
    },
    dtype="str",
)


def csv(table=CLEAN, sep=","):
    return table.to_csv(index=False, sep=sep, lineterminator="\r\n")


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data := BytesIO())
    return data.getvalue()


def json_lines():
    records = CLEAN.astype(object).where(CLEAN.notna(), None).to_dict("records")
    for record in records:
        record |= {k: int(record[k]) for k in ("tweet_id", "user_id") if record[k]}
    return "\n".join(map(json.dumps, records)) + "\n\n"


FORMS = {
    "comma": csv(),
    "semicolon": csv(sep=";"),
    "tab": csv(sep="\t"),
    "bom": csv().encode("utf-8-sig"),
    "utf-16": csv(sep="\t").encode("utf-16"),
    "windows-1252": csv(sep=";").encode("cp1252"),
    "gzip": gzip.compress(csv().encode()),
    "spaced header": csv(CLEAN.set_axis([" Tweet ID", "User Id ", "TEXT", "Stance"], axis=1)),
    "title": "Export of tweets, by text\r\n\r\n" + csv(),
    "two files end to end": csv(CLEAN[:1]) + "\ufeff" + csv(CLEAN[1:]),
    "separator hint": "sep=;\r\n" + csv(sep=";"),
    "empty rows": csv().replace("FAVOR\r\n", "FAVOR\r\n\r\n,,,\r\n  \r\n") + "\r\n,,,\r\n",
    "extra columns": csv(CLEAN.assign(likes="3", note="")),
    "no final newline": csv().rstrip(),
    "label spellings": csv(CLEAN.assign(label=["Favour", "None", " against "])),
    "typed labels": csv(CLEAN.assign(label=["FAVOR.", "ＮＯＮＥ", "against\xa0"])),
    "json lines, CR": json_lines().replace("\n", "\r"),
    "neutral": csv(CLEAN.assign(label=["favor", "neutral", "AGAINST"])),
    "nan author": csv(CLEAN.fillna("nan")),
    "protected ids": csv(CLEAN.assign(tweet_id='="' + CLEAN["tweet_id"] + '"')),
    "json lines": json_lines(),
    "gzipped json lines": gzip.compress(json_lines().encode()),
    "json array": CLEAN.to_json(orient="records", indent=2),
    "parquet": CLEAN.to_parquet(),
    "parquet numbers": CLEAN.astype({"tweet_id": "Int64", "user_id": "Int64"}).to_parquet(),
    "xlsx": workbook(
        [["Notes"]],
        [
            ["My tweets"],
            [],
            list(CLEAN),
            *CLEAN.fillna("").replace("\r", "_x000D_", regex=True).to_numpy().tolist(),
        ],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(write, form):
    tweets = vaxx.read_tweets(write(FORMS[form], "whatever.txt"))
    pd.testing.assert_frame_equal(tweets.iloc[:, :4], CLEAN)


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_what_we_write_reads_back(tmp_path, ending):
    table = CLEAN.assign(tweet_id=["=1+1", "-5", "@a"], text=["<r>a&</r>", "\x07", "x\ry"])
    write_table(table, tmp_path / f"out.{ending}")
    pd.testing.assert_frame_equal(vaxx.read_tweets(tmp_path / f"out.{ending}"), table)


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('a ñ",;\n\r😡', min_size=1), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_survives_quoting(write, texts, sep):
    table = pd.DataFrame({"id": range(len(texts)), "text": texts, "label": "NONE"})
    assert vaxx.read_tweets(write(csv(table, sep)))["text"].tolist() == texts


@pytest.mark.parametrize(
    "texts", [['"open', "plain", 'close"'], ['"a" b', 'c "d', '"whole"'], ['"never']]
)
def test_unquoted_tsv_keeps_one_row_per_line(write, texts):
    lines = "".join(f"{i}\t{text}\tNONE\n" for i, text in enumerate(texts))
    assert vaxx.read_tweets(write("ID\tTweet\tStance\n" + lines))["text"].tolist() == texts


def test_missing_columns_and_labels(write):
    tweets = vaxx.read_tweets(write("text,label\nNone,\nnull,None\n"))
    assert tweets["tweet_id"].tolist() == ["1", "2"] and tweets["user_id"].isna().all()
    assert tweets["text"].tolist() == ["None", "null"]
    assert tweets["label"].fillna("?").tolist() == ["?", "NONE"]
    assert vaxx.read_tweets(write("text\nyes, really\n"))["text"].tolist() == ["yes, really"]


@pytest.mark.parametrize(
    "content",
    [
        "id,author_id,text,author.id,author.username\n5,9,hi,9,ana\n",
        "id,thread_id,author,author_id,body\n5,1,ana,9,hi\n",
        '{"data": [{"id": "5", "author_id": "9", "text": "hi"}], "meta": {}}\n',
        '{"uri": "5", "author": {"did": "9", "handle": "ana"}, "record": {"text": "hi"}}\n',
        '{"id": 5, "id_str": "5", "full_text": "hi", "user": {"id": 9, "id_str": "9"}}\n',
    ],
)
def test_known_exports_need_no_option(write, content):
    assert vaxx.read_tweets(write(content)).iloc[0, :3].tolist() == ["5", "9", "hi"]


def test_options_settle_columns_and_labels(write):
    path = write("text,body,verdict\ntitle,hi,Pro\n")
    tweets = vaxx.read_tweets(path, {"pro": "favor"}, {"text": "body", "label": "verdict"})
    assert tweets.loc[0, ["text", "label"]].tolist() == ["hi", "FAVOR"]


@pytest.mark.parametrize(
    "dates",
    [
        ("2020-12-31T10:00:00.000Z", "2021-01-02 01:00:00+01:00"),
        ("Thu Dec 31 10:00:00 +0000 2020", "Sat Jan 02 00:00:00 +0000 2021"),
        ("1609408800", "1609545600"),
        ("1609408800000", "1609545600000"),
        ("44196.4166666666", "44198"),
        ("31/12/2020 10:00", "2/1/2021"),
        ("31.12.20 10:00:00", "02.01.21"),
        ("12/31/2020 10:00 AM", "1/2/2021 12:00 AM"),
        ("31 Dec 2020 10:00", "January 2 2021"),
    ],
)
def test_dates_are_the_same_instants(write, dates):
    read = vaxx.read_tweets(write("text,date\na,{}\nb,{}\nc,\n".format(*dates)))["created_at"]
    assert read[:2].tolist() == [
        pd.Timestamp("2020-12-31 10:00Z"),
        pd.Timestamp("2021-01-02", tz="UTC"),
    ]
    assert pd.isna(read[2])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "empty"),
        ("id,text\n", "no rows"),
        ("a,b\n1,2\n", "no header row"),
        ("Mensaje\nfirst post\nMessage\nlast post\n", "no header row.*first row has 'Mensaje'"),
        ("Mensaje,Voto\nText,1\n", "no header row.*'Mensaje', 'Voto'"),
        (workbook([["Mensaje"], ["Tweet"], ["last"]]), "no header row.*'Mensaje'"),
        ("id,text\n1,a\ntext,id\nb,2\n", "row 3 is a second header"),
        ("user_id,label\n1,NONE\n", "no text column"),
        ("tweet_id,label\n1,NONE\n", "rehydrating"),
        ("text,body\na,b\n", "'text' and 'body' could both.*--columns"),
        ('id,text\n1,fine\n2,"cut sho', "row 3 .*cut short"),
        ('id\ttext\n1\t"two\nlines"\n2\t"cut\nsho', "row 4 .*cut short"),
        ('id,text,label\n1,"open,NONE\n2,"next",NONE\n', "row 2 .*not closed"),
        ("id,text,label\n1,a,NONE\n\n2,b, c,NONE\n", "row 4 has 4 fields"),
        ("id,text\n1.35E+18,a\n", "row 2 .*rounded"),
        ("id;text\n1,35E+18;a\n", "row 2 .*rounded"),
        ("id,text\n1350000000000120000,a\n1350000000000450000,b\n", "rounded"),
        (workbook([["id", "text"], [1.35000000000012e18, "a"]]), "rounded"),
        (pd.DataFrame({"id": [1.35e18, None], "text": "a"}).to_parquet(), "rounded"),
        (workbook([["text"], ["a"]], [["text"], ["b"]]), "sheets .* could both"),
        ("text,label\na,NONE\nb,pro\nc,-1\n", r"'pro' \(row 3\), '-1' \(row 4\).*--labels"),
        ("text,date\na,01/02/2021\n", "row 2 .*day or the month"),
        ("text,date\na,13/02/2021\nb,02/13/2021\n", "row 3 .*month first"),
        ("text,date\na,yesterday\n", "row 2 .*not a date"),
        ('{"text": "a"}\n{"text": "b', "row 2 is not valid JSON"),
        ('{"text": "a"}\n3\n', "row 2 is not a JSON object"),
        ('{"text": "a", "x": ' + "[" * 60 + "]" * 60 + "}", "nested more than 50"),
        ('{"text": "a", "x": ' + "[" * 100_000, "nested more than 50"),
        ("".join(f'{{"text": "a", "k{i}": 1}}\n' for i in range(2001)), "2,000 columns"),
        (workbook([["text"], ["a", *[None] * 3000, "far"]]), "2,000 columns"),
        ("text\n" + "a" * 1_000_001, "row 2 .*1,000,000 characters"),
        ("id,text\n1," + "a" * 40_000_000 + "\n2,b\n", "row 2 .*1,000,000 characters"),
        (gzip.compress(b"text\na\n")[:-6], "damaged"),
        (CLEAN.to_parquet()[:-9], "damaged"),
        (workbook([["text"], ["a"]])[:-40], "damaged"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_bad_files_get_a_message(write, content, complaint):
    with pytest.raises(vaxx.VaxxError, match=f"file.csv: .*{complaint}"):
        vaxx.read_tweets(write(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(vaxx.VaxxError, match="nope.csv: No such file"):
        vaxx.read_tweets(tmp_path / "nope.csv")


def test_unpacked_size_is_limited(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    rows = ["a" * 20_000] * 50
    bombs = [
        gzip.compress("\n".join(["text", *rows]).encode()),
        pd.DataFrame({"text": rows}).to_parquet(),
    ]
    for bomb in [*bombs, workbook([["text"], *([f"{i}{row}"] for i, row in enumerate(rows))])]:
        with pytest.raises(vaxx.VaxxError, match="once unpacked"):
            vaxx.read_tweets(write(bomb))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Source,Target\n1,2\n", [["1", "2", 1]]),
        ("source;target;weight\n1;2;0,5\n", [["1", "2", 0.5]]),
        (
            'source,target,weight\r1,2,"1,500.5"\r2,3,1 500\r',
            [["1", "2", 1500.5], ["2", "3", 1500]],
        ),
        ("Source,Target,Type,Weight\n1,2,Undirected,3\n", [["1", "2", 3], ["2", "1", 3]]),
        ("id,author_id,text,retweeted_user_id\n5,1,a,2\n6,1,b,\n", [["1", "2", 1]]),
    ],
)
def test_edges(write, content, expected):
    assert vaxx.read_edges(write(content)).to_numpy().tolist() == expected


def test_users(write):
    users = read_users(write('user_id,followers_count\n1,"12,345"\n2,\n3,1.234\n'))
    assert users["followers_count"].fillna(-1).tolist() == [12345, -1, 1234]
    for cell in ("many", "-3"):
        with pytest.raises(vaxx.VaxxError, match=f"file.csv: row 3 has followers_count '{cell}'"):
            read_users(write(f"user_id,followers_count\n1,2\n2,{cell}\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("windows_1251", "Вакцины безопасны и полезны"),
        ("gbk", "疫苗是安全的"),
        ("mac_roman", "La vacunación es señal de éxito"),
    ],
)
def test_other_encodings_give_the_clean_text(cases, name, text):
    assert vaxx.read_tweets(cases / f"faults/{name}.csv")["text"].tolist() == [text, f"{text} 2"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "Не верю, что вакцины безопасны"), ("gbk", "我不相信疫苗是安全的")],
)
def test_posts_in_english_do_not_decide_the_encoding(write, encoding, text):
    data = ("text\n" + "I think that the vaccine is safe\n" * 2000 + f"{text}\n" * 3).encode(
        encoding
    )
    assert vaxx.read_tweets(write(data))["text"].iloc[-1] == text


def test_a_header_that_is_ours_or_was_named_needs_no_other_sign(write):
    assert vaxx.read_tweets(write("My posts\ntext\nhi\nText\n"))["text"].tolist() == ["hi", "Text"]
    assert (
        vaxx.read_tweets(write("Why?,Stance?\nhi,NONE\n"), columns={"text": "Why?"})["label"][0]
        == "NONE"
    )


def test_an_accent_far_into_a_file_decides_its_encoding(write):
    data = ("text\n" + "plain words\n" * 30_000 + "La vacunación es señal\n").encode("cp1252")
    assert vaxx.read_tweets(write(data))["text"].iloc[-1] == "La vacunación es señal"


@pytest.mark.parametrize("name", ["utf8_stray_byte", "utf8_stray_byte_bom", "utf8_cut"])
def test_damaged_utf8_is_refused_with_its_row(cases, name):
    with pytest.raises(vaxx.VaxxError, match=f"{name}.csv: row 3 .*not valid UTF-8"):
        vaxx.read_tweets(cases / f"faults/{name}.csv")


def test_a_file_of_two_encodings_is_refused(write):
    data = "text\nseñal\n".encode() + ("jamás éxito\n" * 5).encode("cp1252")
    with pytest.raises(vaxx.VaxxError, match="row 3 .*mixes two encodings"):
        vaxx.read_tweets(write(data))


def test_posts_and_headers_are_told_apart(cases, write):
    with pytest.raises(vaxx.VaxxError, match="first row has 'Mensaje'"):
        vaxx.read_tweets(cases / "faults/unknown_header.csv")
    assert vaxx.read_tweets(cases / "faults/two_headers.csv")["text"].tolist() == ["x y", "z z"]
    assert vaxx.read_tweets(write("text\nhello\nid, date\n"))["text"].tolist() == [
        "hello",
        "id, date",
    ]
