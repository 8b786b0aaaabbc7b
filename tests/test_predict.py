import errno
import os
import signal
import subprocess
import sys
import threading
import time

import diskcache
import numpy as np
import openpyxl
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import vaxx
from vaxx.cli.cluster import use_cluster


@pytest.fixture
def files(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo.train[:150].to_csv("train.csv", index=False)
    demo.test.drop(columns="label").to_csv("new.csv", index=False)
    demo.edges["friend"].to_csv("friend.csv", index=False)
    return ["predict", "new.csv", "--train", "train.csv", "--out", "out.csv"]


def test_labels_match_the_estimator_and_the_summary_is_whole(files, command, demo):
    status, printed = command(*files, "--edges", "friend.csv")
    out = pd.read_csv("out.csv")
    assert status == 0 and list(out) == [
        "tweet_id",
        "label",
        "p_against",
        "p_favor",
        "p_none",
        "label_source",
    ]
    assert out["tweet_id"].tolist() == demo.test["tweet_id"].tolist()
    model = vaxx.StanceClassifier(vaxx.Context(demo.edges["friend"]))
    model.fit(demo.train[:150], demo.train["label"][:150])
    np.testing.assert_allclose(out.iloc[:, 2:5], model.predict_proba(demo.test), atol=1e-5)
    assert out["label"].tolist() == model.predict(demo.test).tolist()
    for fact in (
        "Cross-validated score",
        "95% interval",
        "Majority baseline",
        "found in the graph",
    ):
        assert fact in printed


def test_chunks_and_workers_change_nothing(files, command, tmp_path):
    outputs = []
    for options in ([], ["--chunk-size", 7, "--workers", 1], ["--chunk-size", 50, "--workers", 2]):
        assert command(*files, "--edges", "friend.csv", *options)[0] == 0
        outputs.append((tmp_path / "out.csv").read_bytes())
    assert outputs[0] == outputs[1] == outputs[2]


def test_a_cluster_gives_the_same_output_even_if_a_worker_dies(files, command, tmp_path, demo):
    command(*files)
    expected = (tmp_path / "out.csv").read_bytes()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert command(*files, "--scheduler", cluster.scheduler_address, "--chunk-size", 20)[0] == 0
        assert (tmp_path / "out.csv").read_bytes() == expected

        model = vaxx.StanceClassifier(chunk_size=10).fit(demo.train, demo.train["label"])
        texts = pd.concat([demo.train["text"]] * 4)
        victim, done = next(iter(client.run(os.getpid).values())), cluster.scheduler.n_tasks

        def kill_part_way():
            while cluster.scheduler.n_tasks < done + 20:
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)

        (killer := threading.Thread(target=kill_part_way, daemon=True)).start()
        with use_cluster(client, model.text_model_):
            probabilities = model.predict_proba(texts)
        assert not killer.is_alive()
        np.testing.assert_array_equal(probabilities, model.predict_proba(texts))


def test_an_encoder_joins_the_ngrams(files, command, tiny_encoder):
    command(*files)
    plain = pd.read_csv("out.csv")
    assert command(*files, "--encoder", tiny_encoder)[0] == 0
    assert 0.001 < (pd.read_csv("out.csv")["p_none"] - plain["p_none"]).abs().mean() < 0.2


def test_repeats_unlabelled_rows_and_stray_labels(files, command, demo):
    demo.train[:150].assign(label=demo.train["label"][:140]).to_csv("train.csv", index=False)
    demo.test.iloc[[0, 1, 0]].assign(label="junk").to_csv("new.csv", index=False)
    status, printed = command(*files)
    out = pd.read_csv("out.csv")
    assert status == 0 and "10 rows without a label" in printed
    assert len(out) == 3 and out.iloc[0].equals(out.iloc[2])


def test_one_model_for_each_topic(files, command, demo):
    train = demo.train[demo.train["label"] != "NONE"][:80]
    opposite = train["label"].map({"AGAINST": "FAVOR", "FAVOR": "AGAINST"})
    pd.concat([train.assign(Target="a"), train.assign(Target="b", label=opposite)]).to_csv(
        "train.csv", index=False
    )
    pd.DataFrame({"text": train["text"][opposite == "FAVOR"].iloc[0], "Target": ["b", "a"]}).to_csv(
        "new.csv", index=False
    )
    assert command(*files)[0] == 0
    assert pd.read_csv("out.csv")["label"].tolist() == ["FAVOR", "AGAINST"]
    pd.DataFrame({"text": ["x"], "Target": "c"}).to_csv("new.csv", index=False)
    assert "no labels for the topic 'c', only for 'a', 'b'" in command(*files)[1]


def test_edge_files_join_into_relations(files, command, demo):
    edges = demo.edges["friend"]
    for name, authors in [("a", demo.train["user_id"]), ("b", demo.test["user_id"])]:
        own = edges[edges["source"].isin(authors) & ~edges["target"].isin(demo.tweets["user_id"])]
        own.to_csv(f"{name}.csv", index=False)
    edges[:1000].to_csv("rt_train.csv", index=False)
    edges[1000:].to_csv("rt2.csv", index=False)
    options = [
        word for name in ("a", "b", "rt_train", "rt2") for word in ("--edges", f"{name}.csv")
    ]
    assert "(relations: a, b, rt)" in command(*files, *options)[1]
    assert (
        "(relations: follows)"
        in command(*files, "--edges=follows=a.csv", "--edges=follows=b.csv")[1]
    )


def test_text_stays_text_in_a_workbook(files, command):
    nasty = ["=1+1", "<script>", "https://example.org", "007"]
    pd.DataFrame(
        {"id": [f"135000000000000012{i}" for i in range(4)], "body": nasty, "label": "=x"}
    ).to_csv("new.csv", index=False)
    assert command(*files, "--out", "out.xlsx")[0] == 0
    columns = {c[0].value: c[1:] for c in openpyxl.load_workbook("out.xlsx").active.iter_cols()}
    assert [cell.value for cell in columns["body"]] == nasty
    assert columns["tweet_id"][3].value == "1350000000000000123"
    assert {
        cell.data_type for name in ("tweet_id", "body", "input_label") for cell in columns[name]
    } == {"s"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--out", "train.csv"], "overwrite an input"),
        (["--out", "link.csv"], "overwrite an input"),
        (["--out", "out.doc"], "unknown output format"),
        (["--out", "no/out.csv"], "folder that exists"),
        (["--edges", "handles.csv"], "handles.csv: no author appears"),
        (["--out", "filled.csv"], "not an unedited output"),
        (["--classes", "a"], "2 to 20 names"),
        (["--classes", "pro,anti"], "unknown labels: 'NONE' (row 2)"),
        (["--train", "cut.csv"], "cut.csv: row 152 "),
        (["--columns", "body=text"], "Ours comes first"),
        (["--columns", "user_id=writer"], "no column 'writer'"),
        (["--labels", "pro"], "write pairs"),
    ],
)
def test_a_mistake_harms_no_file(files, command, write, tmp_path, options, complaint):
    write("source,target\n@a,@b\n", "handles.csv")
    write("text,label\na,FAVOR\nb,NONE\n", "filled.csv")
    write((tmp_path / "train.csv").read_text() + 't,u,"cut', "cut.csv")
    write("", "out.csv")
    (tmp_path / "link.csv").symlink_to("new.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, printed = command(*files, *options)
    assert status == 2 and complaint in printed
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_keeps_the_old_output(files, command, write, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = write("precious", "out.csv")
    monkeypatch.setattr(os, "fsync", full)
    status, printed = command(*files, "--overwrite")
    assert status == 2 and "out.csv: could not be written (No space" in printed
    assert old.read_text() == "precious" and len(list(tmp_path.iterdir())) == 4


def test_a_run_killed_while_it_writes_keeps_the_old_output(files, write):
    old = write("precious", "out.csv")
    # The kernel kills a process whose file passes this limit, so it dies half-way through writing.
    code = f"""
import resource, signal
from vaxx.cli import main
from vaxx.io import outputs
write = outputs.write_whole
def limited(*arguments):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    write(*arguments)
outputs.write_whole = limited
main.main({[*files, "--overwrite"]})
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert run.returncode == -signal.SIGXFSZ
    assert old.read_text() == "precious"


def test_every_training_file_counts_and_each_post_once(files, command, demo, tmp_path):
    command(*files)
    expected = (tmp_path / "out.csv").read_bytes()
    demo.train[:100].to_csv("train.csv", index=False)
    demo.train[60:150].to_json("more.jsonl", orient="records", lines=True, date_format="iso")
    status, printed = command(*files, "--train", "more.jsonl")
    assert status == 0 and "Read 150 labelled" in printed
    assert (tmp_path / "out.csv").read_bytes() == expected
    (tmp_path / "study").mkdir()
    demo.train[:150].to_csv("study/train.csv", index=False)
    assert command("predict", "new.csv", "--train", "study", "--out", "out.csv")[0] == 0
    assert (tmp_path / "out.csv").read_bytes() == expected


def test_a_filled_in_list_gets_its_authors_from_the_posts(files, command, demo, tmp_path):
    demo.tweets.drop(columns="label").to_csv("new.csv", index=False)
    command(*files)
    expected = (tmp_path / "out.csv").read_bytes()
    demo.train[:150].drop(columns="user_id").to_csv("train.csv", index=False)
    assert command(*files)[0] == 0 and (tmp_path / "out.csv").read_bytes() == expected
    demo.train[:150][["text", "label"]].to_csv("train.csv", index=False)
    assert command(*files)[0] == 0 and (tmp_path / "out.csv").read_bytes() == expected


def test_a_post_without_a_majority_label_is_reported_and_left_out(files, command, cases):
    status, printed = command(*files, "--train", cases / "faults/two_coders.csv")
    assert status == 0 and "Read 151 labelled" in printed
    assert "no majority: 1 (such as 1700000000000000202)" in printed


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.drop(columns="tweet_id"),
        lambda t: t.assign(tweet_id=None),
        lambda t: t.assign(tweet_id=range(1, len(t) + 1)),
        lambda t: t.drop(columns="tweet_id").assign(user_id=t["user_id"][::2]),
    ],
    ids=["no ids", "empty ids", "its own numbering", "some authors"],
)
def test_a_post_in_two_training_files_counts_once_whatever_its_ids(files, command, demo, change):
    change(demo.train[100:160][::-1]).to_csv("more.csv", index=False)
    assert "Read 160 labelled" in command(*files, "--train", "more.csv")[1]


def test_different_posts_under_one_id_both_count(files, command, demo):
    demo.train[150:300].assign(tweet_id=demo.train["tweet_id"][:150].array).to_csv(
        "more.csv", index=False
    )
    assert "Read 300 labelled" in command(*files, "--train", "more.csv")[1]


def test_our_output_is_replaced_and_never_trained_on_until_someone_corrects_it(files, command):
    for _ in range(2):
        assert command(*files, "--out", "out.xlsx")[0] == 0
    status, printed = command(*files, "--train", "out.xlsx")
    assert status == 2 and "a model's own guesses" in printed
    table = pd.read_excel("out.xlsx")
    table.loc[0, "label"] = "NONE" if table["label"][0] != "NONE" else "FAVOR"
    table.to_excel("out.xlsx", index=False)
    assert "not an unedited output" in command(*files, "--out", "out.xlsx")[1]


def test_no_file_of_a_training_folder_is_overwritten(files, command, write, tmp_path):
    write((tmp_path / "train.csv").read_text(), "study/train.csv")
    write("tweet_id,created_at\n1,2021-01-01\n", "study/dates.csv")
    printed = command("predict", "new.csv", "--train", "study", "--out", "study/dates.csv")[1]
    assert "overwrite an input" in printed


def test_too_few_labels(files, command, demo):
    demo.train[:9].to_csv("train.csv", index=False)
    status, printed = command(*files)
    assert status == 2 and "Label at least 10" in printed


def test_no_row_is_lost_to_its_topics_spelling(files, command, demo, cases):
    train, new = (cases / f"faults/blank_topic_{part}.csv" for part in ("train", "new"))
    status, printed = command("predict", new, "--train", train, "--out", "out.csv")
    assert status == 2 and "444 of its 459 rows have no topic" in printed
    topics = ["Vaccines", "vaccines ", "VACCINES", "vaccines", "masks"] * 30
    demo.train[:150].assign(topic=topics).to_csv("train.csv", index=False)
    printed = command("predict", new, "--train", "train.csv", "--out", "out.csv")[1]
    assert "'vaccines' on 120 tweets" in printed and "about 'masks': 30" in printed


def test_handles_match_across_files(files, command, demo, tmp_path):
    command(*files, "--edges", "friend.csv")
    expected = (tmp_path / "out.csv").read_bytes()
    for name, column in [("train", "user_id"), ("new", "user_id"), ("friend", "target")]:
        table = pd.read_csv(f"{name}.csv")
        table.loc[::2, column] = "@" + table[column][::2].str.upper()
        table.to_csv(f"{name}.csv", index=False)
    assert command(*files, "--edges", "friend.csv")[0] == 0
    assert (tmp_path / "out.csv").read_bytes() == expected


def test_long_posts_make_for_short_chunks(demo, monkeypatch):
    def record_size(posts):
        character_counts.append(posts["text"].str.len().sum())
        return np.full((len(posts), 3), 1 / 3)

    character_counts = []
    model = vaxx.StanceClassifier(chunk_size=10_000).fit(demo.train[:50], demo.train["label"][:50])
    monkeypatch.setattr(model.text_model_, "predict_proba", record_size)
    assert len(model.predict(["x" * 47_000] * 500)) == 500 and max(character_counts) < 6_000_000


def test_large_predictions_of_an_encoder_keep_their_order_and_stay_out_of_the_cache(
    tiny_encoder, empty_cache
):
    model = vaxx.FrozenEncoder(tiny_encoder, layer=1).fit(["safe", "poison"], ["FAVOR", "AGAINST"])
    cache_directory, texts = empty_cache(), [f"post {'x ' * (n % 7)}{n}" for n in range(2001)]
    probabilities = model.predict_proba(texts)
    assert not len(diskcache.Cache(cache_directory / "vectors"))
    np.testing.assert_allclose(model.predict_proba(texts[:300]), probabilities[:300], atol=0.01)
    assert len(diskcache.Cache(cache_directory / "vectors")) == 300
