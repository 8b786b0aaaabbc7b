import pandas as pd
import pytest
from sklearn.base import clone

import vaxx
from vaxx.analysis.sampling import list_name
from vaxx.data import synthetic
from vaxx.data.layouts import unused_files
from vaxx.data.sheets import is_random_draw, mark_as_random
from vaxx.evaluation.published import published
from vaxx.io.writers import write_table

TRAIN = "tweet_id,user_id,text,label\n1,a,one,FAVOR\n2,b,two,AGAINST\n"


def test_vaxxstance_layout_at_any_depth(write, tmp_path):
    write(TRAIN, "deep/er/eu_train.csv")
    write(TRAIN, "es_train.csv")
    write("tweet_id,user_id,text\n3,c,three\n4,d,four\n", "x/eu_test.csv")
    write("tweet_id,label\n4,NONE\n3,FAVOR\n", "y/eu_test_answers.csv")
    write("Source,Target\na,c\n", "eu_friend_train.csv")
    write("source,target\nd,b\n", "eu_friend_test.csv")
    write("tweet_id,created_at\n1,2021-01-05\n1,2021-01-05\n99,2021-01-06\n", "eu_tweet_train.csv")
    corpus = vaxx.load_corpus(tmp_path, "eu")
    assert corpus.test["label"].tolist() == ["FAVOR", "NONE"]
    assert len(corpus.edges["friend"]) == 2 and corpus.graph_note == "follow graph"
    assert corpus.train["created_at"].dt.day.fillna(0).tolist() == [5, 0]
    assert corpus.task is None and not published(corpus, "text")  # the names are no proof
    with pytest.raises(vaxx.VaxxError, match="several languages.*eu, es"):
        vaxx.load_corpus(tmp_path)


def test_own_folder_keeps_unlabelled_rows_apart(write, tmp_path):
    write("text,label\na,FAVOR\nb,\nc,NONE\n", "train.csv")
    write('{"text": "d"}\n', "unlabelled.jsonl")
    write("junk", "~$train.xlsx")
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.train["text"].tolist() == ["a", "c"] and not corpus.has_gold
    assert corpus.unlabelled["text"].tolist() == ["b", "d"]
    assert corpus.tweets["tweet_id"].is_unique
    write("source,target\n", "retweets 2021.csv")
    assert unused_files(tmp_path) == ["retweets 2021.csv"]


def test_filled_in_lists_join_the_training_set(write, tmp_path):
    write(TRAIN, "train.csv")
    ids = ["1350000000000000123", "1350000000000000457", "1350000000000000789"]
    write("tweet_id,text\n" + "".join(f"{i},post\n" for i in ids), "unlabelled.csv")
    sheet = pd.DataFrame({"tweet_id": ids, "text": "post", "label": ["none", "", "favor"]})
    write_table(sheet[:2].assign(sampled="random"), tmp_path / "label_next_random_2.xlsx")
    write_table(sheet[2:].assign(sampled="uncertain"), tmp_path / "label_next_uncertain_2.xlsx")
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.train["tweet_id"].tolist() == ["1", "2", ids[0], ids[2]]
    assert is_random_draw(corpus.train).tolist() == [False, False, True, False]
    assert is_random_draw(mark_as_random(corpus.train)).tolist() == [True, True, True, False]


def test_topics_are_never_pooled(write, tmp_path):
    write("Target,Tweet,Stance\nTea,a,FAVOR\nTax,b,AGAINST\nTea,c,NONE\n", "train.csv")
    with pytest.raises(vaxx.VaxxError, match="-p target NAME.*'Tax', 'Tea'"):
        vaxx.load_corpus(tmp_path)
    assert vaxx.load_corpus(tmp_path, target="Tea").train["text"].tolist() == ["a", "c"]


def test_edges_of_handles_are_refused(write, tmp_path):
    write(TRAIN, "train.csv")
    write("source,target\n@ana,@bo\n", "edges_retweet.csv")
    with pytest.raises(vaxx.VaxxError, match="like 'a', the edges like '@ana'"):
        _ = vaxx.load_corpus(tmp_path).context


def test_context_is_shared_and_ignores_row_order(demo):
    assert clone(vaxx.StanceClassifier(demo.context)).context is demo.context
    shuffled = {name: edges.sample(frac=1, random_state=0) for name, edges in demo.edges.items()}
    assert vaxx.Context(shuffled, demo.users).fingerprint == demo.context.fingerprint
    assert vaxx.Context(demo.edges).fingerprint != demo.context.fingerprint
    with pytest.raises(ValueError, match="read-only"):
        demo.context.matrices["friend"].data[0] = 9


def test_context_takes_numbers_as_ids():
    context = vaxx.Context(pd.DataFrame({"source": [1, 1, 3], "target": [2.0, 2.0, 3.0]}))
    assert context.degree(["1", "2", "3", None]).tolist() == [1, 1, 0, 0]


def test_the_demo_is_seeded_and_made_of_whole_sentences(demo):
    pd.testing.assert_frame_equal(synthetic.generate("en").train, demo.train)
    for language in synthetic.LANGUAGES:
        texts = synthetic.generate(language).tweets["text"]
        assert texts.nunique() > 0.99 * len(texts) and not texts.str.contains("[{}]").any()
        assert texts.str.lower().str.split().explode().nunique() < 700


def test_a_post_in_both_train_and_the_export_counts_once(write, tmp_path):
    write("id,text,label\n7,a,FAVOR\n8,b,NONE\n", "train.csv")
    write("id,text,date\n7,a,2021-01-01\n8,b ,2021-01-02\n9,c,2021-01-03\n", "unlabelled.csv")
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.tweets["tweet_id"].tolist() == ["7", "8", "9"]
    assert corpus.train["created_at"].dt.day.tolist() == [1, 2]
    write("id,text\n7,x\n8,y\n", "unlabelled.csv")  # other posts, numbered anew
    assert vaxx.load_corpus(tmp_path).unlabelled["tweet_id"].tolist() == [
        "unlabelled-7",
        "unlabelled-8",
    ]


def test_a_list_labels_its_own_topic_alone(write, tmp_path):
    rows = "1,Tea,a,FAVOR\n1,Tax/VAT,a,NONE\n2,Tea,b,\n2,Tax/VAT,b,\n"
    write("id,target,text,label\n" + rows, "train.csv")
    posts = vaxx.load_corpus(tmp_path, target="Tax/VAT").tweets
    sheet = vaxx.sample_posts(posts, 5).assign(label="AGAINST")
    name = list_name("uncertain", "en", posts)
    write_table(sheet, tmp_path / name)
    assert [len(vaxx.load_corpus(tmp_path, target=t).train) for t in ("Tax/VAT", "Tea")] == [2, 1]


@pytest.mark.parametrize(
    ("gold", "train", "test"), [("", ["FAVOR", "AGAINST"], 1), ("NONE", ["FAVOR"], 2)]
)
def test_a_list_may_name_test_posts_but_changes_no_gold(write, tmp_path, gold, train, test):
    write("id,text,label\n1,a,FAVOR\n", "train.csv")
    write(f"id,text,label\n2,b,{gold}\n3,c,{gold}\n", "test.csv")
    write("id,text,label,sampled\n2,b,AGAINST,random\n", "label_next_random.csv")
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.train["label"].tolist() == train
    assert corpus.test["label"].fillna("").tolist() == [gold] * test
    assert is_random_draw(corpus.tweets).sum() == 1


def test_sheets_that_disagree_are_resolved_by_majority(write, tmp_path):
    write("id,text,label\n1,a,FAVOR\n2,b,\n", "train.csv")
    write("id,text,label\n2,b,NONE\n", "label_next_a.csv")
    write("id,text,label\n2,b,AGAINST\n", "label_next_b.csv")
    tied = vaxx.load_corpus(tmp_path)
    assert tied.unlabelled["text"].tolist() == ["b"] and "no majority: 1" in tied.notes[-1]
    write("id,text,label\n2,b,AGAINST\n", "label_next_c.csv")
    assert vaxx.load_corpus(tmp_path).train["label"].tolist() == ["FAVOR", "AGAINST"]


def test_topics_never_share_a_lists_name():
    topics = [
        "Tax/VAT",
        "Tax VAT",
        "Tax-VAT",
        "Tax_VAT",
        "x" * 40 + "a",
        "x" * 40 + "b",
        "税",
        "茶",
    ]
    names = {
        list_name("random", "en", pd.DataFrame({"target": [t], "label": None})) for t in topics
    }
    assert len(names) == len(topics)


def test_labels_among_the_posts_to_label_never_train(write, tmp_path):
    write(TRAIN + "3,c,three,\n", "train.csv")
    write(
        "tweet_id,text,label,p_none\n1,one,NONE,1\n3,three,NONE,1\n4,four,junk,1\n",
        "unlabelled.csv",
    )
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.train["label"].tolist() == ["FAVOR", "AGAINST"]
    assert corpus.unlabelled["label"].isna().tolist() == [True, True]


@pytest.mark.parametrize(
    "test",
    [
        "tweet_id,text,label\n2,two,NONE\n",
        "text,label\ntwo,NONE\n",
        "tweet_id,text,label\n9,RT @b: Two https://example.org/2,NONE\n",
        "tweet_id,text\n2,two\n",
    ],
)
def test_a_post_in_both_train_and_test_leaves_training(write, tmp_path, test):
    write(TRAIN, "train.csv")
    write(test, "test.csv")
    corpus = vaxx.load_corpus(tmp_path)
    assert corpus.train["text"].tolist() == ["one"] and "left out of training" in corpus.notes[0]
    assert corpus.test["label"].fillna("").tolist() == ["NONE" if "label" in test else ""]


def test_a_repeated_post_counts_once_with_its_majority_label(write, tmp_path, cases):
    coders = (cases / "faults/two_coders.csv").read_text()
    write(coders, "train.csv")
    corpus = vaxx.load_corpus(tmp_path)
    assert (len(corpus.train), len(corpus.unlabelled)) == (1, 1)
    assert "1700000000000000202" in corpus.notes[1]
    write(coders + "15,3,2,1,AGAINST,Cut short,1700000000000000202,9002\n", "train.csv")
    assert vaxx.load_corpus(tmp_path).train["label"].tolist() == ["FAVOR", "AGAINST"]


def test_only_the_ids_that_clash_are_renamed(write, tmp_path):
    write(TRAIN + "3,c,three,NONE\n", "train.csv")
    write("id,text\n1,other\n2,another\n3,three\n4,four\n", "unlabelled.csv")
    ids = vaxx.load_corpus(tmp_path).unlabelled["tweet_id"]
    assert ids.tolist() == ["unlabelled-1", "unlabelled-2", "4"]


def test_posts_without_ids_are_known_by_their_content(write, tmp_path):
    write("text,label\nb,FAVOR\n", "train.csv")
    export = ["a,2021-01-01", "b,2021-01-02", "b,2021-01-03", "c,2021-01-04"]
    write("\n".join(["text,date", *export]), "unlabelled.csv")
    posts = vaxx.load_corpus(tmp_path).tweets
    assert posts["created_at"].dt.day.tolist() == [2, 1, 3, 4]
    sheet = vaxx.sample_posts(posts, 9).query("text == 'a'")[:1].assign(label="NONE")
    write_table(sheet, tmp_path / "label_next_uncertain.xlsx")
    write("\n".join(["text,date", *export[::-1]]), "unlabelled.csv")
    train = vaxx.load_corpus(tmp_path).train
    assert train[["text", "label"]].to_numpy().tolist() == [["b", "FAVOR"], ["a", "NONE"]]
    write("text\nx\ny\nz\n", "unlabelled.csv")
    with pytest.raises(vaxx.VaxxError, match="row 2.* not among the folder's posts"):
        vaxx.load_corpus(tmp_path)


def test_a_folders_topics_ignore_case_and_are_never_blank(write, tmp_path):
    write("topic,text,label\nTea,a,FAVOR\ntea,b,NONE\n", "train.csv")
    write("topic,text\nTEA,c\n", "unlabelled.csv")
    assert (
        len(vaxx.load_corpus(tmp_path).tweets)
        == len(vaxx.load_corpus(tmp_path, target="tEa").tweets)
        == 3
    )
    write("topic,text\nTEA,c\n,d\n", "unlabelled.csv")
    with pytest.raises(vaxx.VaxxError, match="unlabelled.csv: 1 of its 2 rows have no topic"):
        vaxx.load_corpus(tmp_path)


def test_capital_file_names_do_not_make_a_folder_sardistance(write, tmp_path):
    write(TRAIN, "TRAIN.csv")
    write("user_id,followers_count\na,3\n", "USER.csv")
    corpus = vaxx.load_corpus(tmp_path)
    assert (corpus.task, corpus.language) == (None, "und")


def test_a_list_whose_text_was_edited_is_matched_by_a_real_id(write, tmp_path):
    write(TRAIN, "train.csv")
    write("id,text\npost-a,vacine\npost-b,other\n", "unlabelled.csv")
    write("id,text,label\npost-a,vaccine (sic),NONE\n", "label_next_random.csv")
    assert vaxx.load_corpus(tmp_path).train["text"].tolist() == ["one", "two", "vacine"]
