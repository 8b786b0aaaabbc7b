"""The exports of platforms and tools. Every post here is invented."""

import gzip
import json
import logging
import re

import openpyxl
import pandas as pd
import pytest

import vaxx
from vaxx.data.locations import PROJECT
from vaxx.io import formats, json_records, json_values, limits
from vaxx.io.options import Reading
from vaxx.io.readers import interactions, read_posts
from vaxx.io.unpacking import zstd

EXPORTS = PROJECT / "tests/cases/exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
AS_SAVED = {
    "as it is": lambda data: data,
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "Windows": lambda data: data.decode().replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def words(text):
    return re.sub(r"^RT @\w+: ", "", text).split()


def edges_of(path):
    found = interactions(read_posts(path, Reading()))
    named = [[name, *tie] for name, e in found.items() for tie in e.to_numpy()[:, :2].tolist()]
    assert sorted(tie[1:] for tie in named) == sorted(
        vaxx.read_edges(path).to_numpy()[:, :2].tolist()
    )
    return sorted(named)


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_gives_its_rows_and_edges(name, saved, write):
    data, expected = (EXPORTS / name).read_bytes(), EXPECTED[name]
    path = write(data if name.endswith("xlsx") else AS_SAVED[saved](data), name)
    posts = vaxx.read_tweets(path).reindex(columns=list(expected["rows"][0]))
    assert len(posts) == len(expected["rows"])
    for found, row in zip(posts.to_dict("records"), expected["rows"], strict=True):
        date = row["created_at"] and pd.Timestamp(row["created_at"], tz="UTC")
        found = {key: None if pd.isna(value) else value for key, value in found.items()}
        assert found | {"text": words(found["text"])} == row | {
            "text": words(row["text"]),
            "created_at": date,
        }
    if "label" not in expected["rows"][0]:
        assert edges_of(path) == sorted(expected["edges"])


ANA = {"id": "1", "author_id": "7", "text": "the whole post"}
RETWEET = {"id": "2", "author_id": "8", "text": "RT @ana: the wh…"}
REFERS = RETWEET | {"referenced_tweets": [{"type": "retweeted", "id": "1"}]}
PAGE = {"data": [REFERS], "includes": {"tweets": [ANA]}}
V1 = {"id_str": "1", "full_text": "the whole post", "user": {"id_str": "7"}}
ADDRESS = "at://did:a/app.bsky.feed.post/1"
VIEW = {"uri": ADDRESS, "author": {"did": "did:a"}, "record": {"text": "hi"}}
STATUS = {
    "id": "1",
    "created_at": "2024-01-01",
    "account": {"id": "7"},
    "content": "<p>a<br>b &lt;c&gt;</p>",
}
COMMENT = {"id": "b", "subreddit": "s", "created_utc": 1.7e9, "author": "bo", "body": "&gt; no"}
SUBMISSION = {
    "id": "a",
    "subreddit": "s",
    "created_utc": 1700000000,
    "author": "al",
    "title": "Why?",
}


def event(kind, record, did="did:b"):
    commit = {"collection": f"app.bsky.feed.{kind}", "rkey": "9", "record": record}
    return {"did": did, "time_us": 1, "commit": commit}


def embedding(embed):
    return VIEW | {"author": {"did": "did:b"}, "record": {"text": "hi", "embed": embed}}


def listing(*things):
    return {"kind": "Listing", "data": {"children": [{"kind": "t", "data": t} for t in things]}}


WHOLE, RETWEETED = [("8", "the whole post")], [["retweet", "8", "7"]]
FORMS = {
    "an array of pages": (json.dumps([PAGE, {"meta": {}}]), WHOLE, RETWEETED),
    "indented pages, end to end": (2 * json.dumps(PAGE, indent=1), 2 * WHOLE, 2 * RETWEETED),
    "X's stream": (lines(PAGE | {"data": REFERS, "matching_rules": []}), WHOLE, RETWEETED),
    "twarc's flattened lines": (
        lines(
            RETWEET
            | {"referenced_tweets": [ANA | {"type": "retweeted", "text": "cut", "note_tweet": ANA}]}
        ),
        WHOLE,
        RETWEETED,
    ),
    "a v1.1 retweet of a quote": (
        lines(
            {
                "statuses": [
                    {
                        "id_str": "2",
                        "text": "RT",
                        "user": {"id_str": "8"},
                        "retweeted_status": V1,
                        "quoted_status": V1,
                    }
                ],
                "search_metadata": {},
            }
        ),
        WHOLE,
        RETWEETED,
    ),
    "several formats, and notices": (
        lines(
            V1,
            {"limit": {"track": 3}},
            ANA,
            {"full_text": "a", "user_id": 1},
            {"body": "b", "author": "c"},
        ),
        [("7", "the whole post"), ("7", "the whole post"), ("1", "a"), ("c", "b")],
        [],
    ),
    "a Bluesky repost and a pin": (
        lines(
            {"post": VIEW, "reason": {"by": {"did": "did:b"}}},
            {"post": VIEW, "reason": {"$type": "pin"}},
        ),
        2 * [("did:a", "hi")],
        [["retweet", "did:b", "did:a"]],
    ),
    "a Bluesky quote with media, and a list": (
        lines(
            {
                "posts": [
                    embedding({"record": {"record": {"uri": ADDRESS}}}),
                    embedding({"record": {"uri": "at://did:c/app.bsky.graph.list/1"}}),
                ]
            }
        ),
        2 * [("did:b", "hi")],
        [["quote", "did:b", "did:a"]],
    ),
    "Jetstream's other events": (
        lines(
            event("like", {"subject": {"uri": ADDRESS}}),
            event("repost", {"subject": {"uri": ADDRESS}}),
            event("post", None),
            {"did": "did:c", "time_us": 1, "identity": {}},
            event("post", {"text": "hi", "createdAt": "0000-00-00T00:00:00Z"}),
        ),
        [("did:b", "hi")],
        [["retweet", "did:b", "did:a"]],
    ),
    "a Mastodon warning and quote": (
        lines(
            STATUS
            | {"account": {"id": "8"}, "spoiler_text": "jabs", "quote": {"quoted_status": STATUS}}
        ),
        [("8", "jabs\na\nb <c>")],
        [["quote", "8", "7"]],
    ),
    "a Reddit thread": (
        json.dumps(
            [
                listing(SUBMISSION | {"selftext": "Tell me."}),
                listing(
                    COMMENT
                    | {
                        "parent_id": "t3_a",
                        "replies": listing(
                            COMMENT
                            | {"id": "c", "author": "cy", "body": "[removed]", "parent_id": "t1_b"}
                        ),
                    }
                ),
            ]
        ),
        [("al", "Why?\nTell me."), ("bo", "> no")],
        [["reply", "bo", "al"], ["reply", "cy", "bo"]],
    ),
    "minet's tweets": (
        "id,timestamp_utc,user_id,text,to_userid,retweeted_user_id,quoted_user_id\n"
        "1,1700000000,8,Wrong « ana: it works — https://example.org/1 »,9,,7\n",
        [("8", "Wrong")],
        [["quote", "8", "7"], ["reply", "8", "9"]],
    ),
    "minet's tweets, through Label Studio": (
        lines(
            {
                "id": 1,
                "annotations": [],
                "data": {
                    "user_id": "8",
                    "timestamp_utc": "",
                    "to_userid": "9",
                    "text": "« He: no » is wrong « ana: yes — https://example.org/1 »",
                },
            }
        ),
        [("8", "« He: no » is wrong")],
        [["reply", "8", "9"]],
    ),
    "twarc-csv with JSON in its cells": (
        pd.DataFrame([REFERS])
        .assign(
            **{
                "author.username": "bo",
                "author_id": '"8"',
                "referenced_tweets": json.dumps([ANA | {"type": "retweeted"}]),
            }
        )
        .to_csv(),
        WHOLE,
        RETWEETED,
    ),
    "some of rtweet's columns": (
        "user_id,status_id,screen_name,text\nx8,x1,bo,Yes <U+0001F489> &amp; <U+D55C><U+D83D>\n",
        [("8", "Yes 💉 & 한<U+D83D>")],
        [],
    ),
    "Reddit as a table": (
        "id,subreddit,created_utc,author,title,body\na,s,1700000000.0,al,A hoax,see above\n",
        [("al", "A hoax\nsee above")],
        [],
    ),
    "Reddit's stubs and private messages": (
        lines(
            {"kind": "more", "data": {"id": "x", "children": ["x"]}},
            listing(COMMENT, COMMENT | {"subreddit": None}),
        ),
        [("bo", "> no")],
        [],
    ),
    "a Mastodon thread": (
        lines({"ancestors": [STATUS], "descendants": []}),
        [("7", "a\nb <c>")],
        [],
    ),
    "4CAT's Bluesky, in capitals": (
        "ID;THREAD_ID;BODY;AUTHOR;AUTHOR_ID;REPLIED_TO_POST;REPLIED_TO_USER\n"
        "1;1;a;ana.example;did:a;;\n2;1;b;bo.example;did:b;x;Ana.example\n3;1;c;bo.example;did:b;x;cy.example\n",
        [("did:a", "a"), ("did:b", "b"), ("did:b", "c")],
        [["reply", "did:b", "cy.example"], ["reply", "did:b", "did:a"]],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms(form, write):
    content, posts, edges = FORMS[form]
    found = vaxx.read_tweets(path := write(content))
    assert list(zip(found["user_id"], found["text"], strict=True)) == posts
    assert edges_of(path) == edges
    found.to_parquet()


def choice(*labels, **more):
    return {"result": [{"value": {"choices": list(labels)}}], **more}


def test_label_studio_gives_a_row_per_coder_and_the_majority_trains(write):
    coded = [choice("FAVOR"), choice("NONE"), choice("FAVOR"), choice("NONE", was_cancelled=True)]
    tasks = [
        {"id": 5, "data": {"text": "a"}, "annotations": coded, "predictions": [choice("NONE")]}
    ]
    posts = vaxx.read_tweets(path := write(json.dumps(tasks), "study/train.json"))
    assert posts["label"].tolist() == ["FAVOR", "NONE", "FAVOR"]
    write("tweet_id,text\n70,a\n90,b\n", "study/unlabelled.csv")
    corpus = vaxx.load_corpus(path.parent)
    assert corpus.train["label"].tolist() == ["FAVOR"] and len(corpus.unlabelled) == 1


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ('"text" "label"\n"1" "say \\"no\\"" "AGAINST"\n"2" "say no" NA\n', ["AGAINST", None]),
        ('"text";"label"\n"say ""no""";NA\n', [None]),
        (lines({"id": 3, "data": "say no", "label": ["NONE"]}), ["NONE"]),
        ("id,text,label,Comments\n3,say no,FAVOR,\n", ["FAVOR"]),
    ],
)
def test_labels_from_r_and_doccano(write, content, labels):
    posts = vaxx.read_tweets(write(content))
    assert posts["label"].fillna("").tolist() == [label or "" for label in labels]
    assert set(posts["text"]) <= {'say "no"', "say no"} and posts["tweet_id"][0] == "1"


def test_choosing_another_author_column_renames_both_ends_of_the_edges(write):
    path = write("id,author_id,author.username,text,quoted_user_id\n1,7,ana,a,\n2,8,bo,b,7\n")
    edges = vaxx.read_edges(path, {"user_id": "author.username"})
    assert edges.to_numpy().tolist() == [["bo", "ana", 1]]


def test_na_can_still_be_given_a_meaning():
    assert vaxx.read_tweets(EXPORTS / "r_na_label.csv", {"NA": "NONE"})["label"][2] == "NONE"


@pytest.mark.parametrize(
    ("content", "columns", "text"),
    [
        ({"results": [{"says": {"it": "a"}}]}, {"text": "results[].says.it"}, "a"),
        ({"parts": [{"value": "a"}]}, {"text": "parts[0].value"}, "a"),
        (ANA | {"translation": {"en": "a"}}, {"text": "translation.en"}, "a"),
        ({"post": "a"}, {}, "a"),
    ],
)
def test_nested_paths(write, content, columns, text):
    assert vaxx.read_tweets(write(lines(content)), columns=columns)["text"].tolist() == [text]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            lines({"id": 1, "results": [{"says": "a b"}], "next": 2}),
            "no text column.*'results', 'next'",
        ),
        ("id,mensaje\n1,dos palabras\n", "no text column.*'mensaje'"),
        (lines({"text": ["a", {"bold": "b"}]}), r"row 1 has a list.*text\[0\]"),
        (
            lines({"id": 1, "text": "a", "label": ["FAVOR", "NONE"], "Comments": []}),
            r"FAVOR \+ NONE",
        ),
        (lines(event("like", {})), "none of its rows holds a post"),
        (lines(STATUS | {"content": {"a": 1}}), "row 1 has the keys of a known export"),
        ('{"text": "a"\n{"text": "b"}\n', "row 1 is not valid JSON"),
        (json.dumps(PAGE, indent=1)[:-9], "not valid JSON"),
        (lines(ANA)[:-2] + ', "x": ' + "[" * 60 + "]" * 60 + "}", "nested more than 50"),
        (zstd.compress(lines(ANA).encode())[:-5], "damaged"),
        ("text,label\na,NA\n", r"unknown labels: 'NA'(?!.*NA=)"),
    ],
    ids=range(11),
)
def test_refusals(write, content, complaint):
    with pytest.raises(vaxx.VaxxError, match=complaint) as caught:
        vaxx.read_tweets(write(content))
    assert "rehydrat" not in str(caught.value)


def test_a_dump_with_a_long_window_is_read_and_the_size_limit_holds(write, monkeypatch):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    path = write(packer.compress(lines(COMMENT).encode() * 999) + packer.flush(), "RC.zst")
    monkeypatch.setattr(json_values, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(json_records, "BATCH", 37)
    assert vaxx.read_tweets(path)["text"].tolist() == ["> no"] * 999
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(vaxx.VaxxError, match="once unpacked"):
        vaxx.read_tweets(path)


def test_two_visible_sheets_are_never_chosen_between(tmp_path):
    book = openpyxl.load_workbook(EXPORTS / "hidden_sheet.xlsx")
    for sheet in book:
        sheet.sheet_state = "visible"
    book.save(tmp_path / "both.xlsx")
    with pytest.raises(vaxx.VaxxError, match=" and ".join(map(repr, book.sheetnames))):
        vaxx.read_tweets(tmp_path / "both.xlsx")


def test_skipped_rows_are_counted(write, caplog):
    with caplog.at_level(logging.WARNING):
        vaxx.read_tweets(write(lines(ANA, {"limit": 1}, {"limit": 2}, REFERS, ANA | {"text": ""})))
    assert re.findall(r"\d \(the first is row \d", caplog.text) == [
        f"{count} (the first is row {row}" for count, row in [(2, 2), (1, 5), (1, 4)]
    ]


def test_a_labelling_task_without_text_is_skipped(write, caplog):
    tasks = [{"data": {"text": text}, "annotations": [choice("FAVOR")]} for text in ("Yes", None)]
    with caplog.at_level(logging.WARNING):
        assert vaxx.read_tweets(write(lines(*tasks)))["text"].tolist() == ["Yes"]
    assert "1 (the first is row 2" in caplog.text


@pytest.mark.parametrize("date", ["1711843200000", "31/03/2024", "2024-03-31T00:00:00"])
def test_blueskys_dates_survive_a_spreadsheet(write, date):
    posts = vaxx.read_tweets(write(f"uri,user_did,timestamp_utc,text\nat://a,did:a,{date},Yes\n"))
    assert str(posts["created_at"][0]) == "2024-03-31 00:00:00+00:00"


def test_commands_say_how_they_read_and_use_an_exports_edges(demo, write, command, tmp_path):
    posts = [
        event("post", {"text": row.text}, f"did:{row.user_id}") for row in demo.test.itertuples()
    ] + [
        event("repost", {"subject": {"uri": f"at://did:{b}/app.bsky.feed.post/1"}}, f"did:{a}")
        for a, b, _ in demo.edges["retweet"].to_numpy()
    ]
    new = write(zstd.compress(lines(*posts).encode()), "study/unlabelled.jsonl.zst")
    train = demo.train.assign(user_id="did:" + demo.train["user_id"], final_stance="x")
    train = write(
        train.rename(columns={"created_at": "postDate"}).to_csv(index=False), "study/train.csv"
    )
    status, printed = command("predict", new, "--train", train, "--out", tmp_path / "out.csv")
    assert status == 0 and "(relations: retweet)" in printed
    assert (
        "read as Bluesky Jetstream, with tweet_id from" in printed and "user_id from did" in printed
    )
    assert "--columns created_at=postDate" in printed and "--columns label=final_stance" in printed
    assert vaxx.load_corpus(train.parent).edges["retweet"]["weight"].sum() == len(
        demo.edges["retweet"]
    )


def test_the_manual_names_every_format():
    manual = (PROJECT / "docs/files.md").read_text("utf-8")
    assert not [f.name for f in formats.FORMATS if re.split(r",| JSON", f.name)[0] not in manual]
