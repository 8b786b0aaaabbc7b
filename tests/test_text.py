import pickle
import re
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import requests
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_union
from transformers import AutoModel, AutoTokenizer

import vaxx
from vaxx.data.words import word_lists
from vaxx.text import fine_tuned, flair_lstm, ngrams, spelling
from vaxx.text.embeddings import characters
from vaxx.text.encoders import padded
from vaxx.text.fine_tuned import EncoderClassifier
from vaxx.text.flair_lstm import DocumentLSTM, Example
from vaxx.text.preprocessing import WORD, preprocess
from vaxx.text.training import train
from vaxx.text.vectors import Reader
from vaxx.traits.style import style_features

if find_spec("flair"):
    import flair
    from flair.data import Sentence
    from flair.embeddings import DocumentRNNEmbeddings
    from stand_ins import language_model, word_vectors

LSTM = {"hidden_size": 16, "epochs": 10, "batch_size": 8, "learning_rate": 0.02, "dropout": 0.0}
MODELS = {
    "ngrams": lambda _: vaxx.NgramClassifier(),
    "char": lambda _: vaxx.FlairLSTM("char", **LSTM),
    "word": lambda _: vaxx.FlairLSTM(word_vectors(), **LSTM | {"epochs": 25}),
    "flair": lambda _: vaxx.FlairLSTM(language_model(), **LSTM | {"random_state": 1}),
    "all three": lambda _: vaxx.FlairLSTM(["char", word_vectors(), language_model()], **LSTM),
    "word level": lambda folder: vaxx.FlairLSTM(f"transformer:{folder}", **LSTM),
    "static": lambda folder: vaxx.FlairLSTM(f"static:{folder}", **LSTM),
    "static mean": lambda folder: vaxx.FrozenEncoder(folder, "words", C=1),
    "pooled": lambda folder: vaxx.FrozenEncoder(folder, "pooled", C=1),
    "frozen": lambda folder: vaxx.FrozenEncoder(folder, C=1),
    "fine-tuned": lambda folder: vaxx.FineTunedEncoder(folder, 12, 8, 5e-3),
    "fine-tuned words": lambda folder: vaxx.FineTunedEncoder(
        folder, 12, 8, 5e-3, freeze_words=False
    ),
    "ensemble": lambda folder: vaxx.TextEnsemble(
        [vaxx.NgramClassifier(), vaxx.FrozenEncoder(folder)]
    ),
}


def mark_flair_kinds(kinds):
    flair_kinds = ("char", "word", "flair", "all three", "word level")
    return [pytest.param(k, marks=pytest.mark.flair) if k in flair_kinds else k for k in kinds]


@pytest.fixture(scope="module")
def separable():
    rng = np.random.default_rng(0)
    stance = np.arange(120) % 3
    words = np.array(["poison", "safe", "report"])[stance]
    texts = [f"{' '.join(rng.choice(list('abcdefgh'), 2))} {word} {word}" for word in words]
    tweets = pd.DataFrame({"user_id": (np.arange(120) // 4).astype(str), "text": texts})
    return tweets, np.array(vaxx.STANCES)[stance]


@pytest.mark.parametrize("kind", mark_flair_kinds(MODELS))
def test_each_kind_learns_and_repeats(kind, separable, tiny_encoder):
    tweets, labels = separable
    model = MODELS[kind](tiny_encoder)
    held_out = cross_val_predict(model, tweets, labels, cv=2, method="predict_proba")
    assert np.mean(np.array(vaxx.STANCES)[held_out.argmax(axis=1)] == labels) > 0.9

    odd = pd.DataFrame({"text": ["", None, "😡😡", "safe " * 20_000, "x" * 50_000, "a poison"]})
    first = clone(model).fit(tweets, labels).predict_proba(odd)
    again = clone(model).fit(tweets[::-1], labels[::-1])
    np.testing.assert_allclose(first.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(again.predict_proba(odd), first, atol=1e-6)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(again)).predict_proba(odd), first, atol=1e-6
    )


def test_ngram_features_equal_scikit_learn(demo):
    """The columns are in another order, so compare every pair of tweets' dot product."""
    train = [*demo.train["text"], "", "a", "Ñu  ñu\tñu", "漢字 漢字"]
    new = [*demo.test["text"][:60], "", "ñu a", "漢字!", "unheard-of"]
    options = {"sublinear_tf": True, "min_df": 2}
    reference = make_union(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), **options),
        TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), **options),
    )
    expected = reference.fit(train).transform(new)
    model = vaxx.NgramClassifier(preprocessing=()).fit(train, np.resize(vaxx.STANCES, len(train)))
    found = sparse.hstack(pickle.loads(pickle.dumps(model)).features(new))
    assert found.shape == expected.shape
    np.testing.assert_allclose(
        (found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5
    )


@pytest.mark.parametrize("stances", [vaxx.STANCES, vaxx.STANCES[:2]])
def test_ngrams_blend_logistic_regression_and_naive_bayes(demo, stances):
    train = demo.train[demo.train["label"].isin(stances)].drop_duplicates("user_id")
    model = vaxx.NgramClassifier().fit(train, train["label"])
    known, new = (sparse.hstack(model.features(part)) for part in (train, demo.test))
    parts = (
        LogisticRegression(C=3, class_weight="balanced"),
        MultinomialNB(alpha=0.05, fit_prior=False),
    )
    logistic, bayes = (part.fit(known, train["label"]).predict_proba(new) for part in parts)
    blend = logistic**0.7 * bayes**0.3
    np.testing.assert_allclose(
        model.predict_proba(demo.test), blend / blend.sum(1, keepdims=True), atol=0.03
    )


def test_preprocessing_defaults():
    cleaned = preprocess(["@ana sí💉👍🏽 #YoMeVacuno https://example.org/a?b"])[0].as_py()
    assert cleaned.split() == ["@ana", "sí", "💉", "👍", "#YoMeVacuno", "http"]


@pytest.mark.flair
def test_batched_lstm_equals_flair():
    # No word repeats within a tweet: Flair 0.15 gives its first occurrence another word's vector.
    tweets = (("a", "longer", "tweet"), ("hi",), ("tweet", "é"))
    ours = DocumentLSTM(characters(tweets[:2]), 0, 8, 3, 0.5).to(flair.device).eval()
    stock = DocumentRNNEmbeddings([ours.characters], 8, rnn_type="LSTM")
    stock.word_reprojection_map, stock.rnn = ours.reproject, ours.lstm
    sentences = stock.embed([Sentence(list(words)) for words in tweets])
    expected = ours.head(torch.stack([sentence.embedding for sentence in sentences]))
    found = ours([Example(words, torch.empty(len(words), 0)) for words in tweets])
    torch.testing.assert_close(found, expected)


@pytest.mark.flair
def test_the_lstm_gets_contiguous_input(monkeypatch):
    """Apple's GPUs misread any other."""
    layouts, lstm = [], torch.lstm
    monkeypatch.setattr(
        torch, "lstm", lambda x, *rest: layouts.append(x.is_contiguous()) or lstm(x, *rest)
    )
    spelling.spell(DocumentLSTM(characters((("ab",),)), 0, 8, 3, 0).characters, ["ab", "b"])
    assert layouts == [True, True]


def test_passes_of_like_length_equal_one_padded_batch(tiny_encoder):
    network = EncoderClassifier(AutoModel.from_pretrained(tiny_encoder), 3).train()
    network.encoder.eval()  # no dropout
    batch = [list(range(3, 4 + n % 11)) for n in range(0, 200, 7)]
    expected = network.encoder(**padded(batch, network.encoder)).last_hidden_state[:, 0]
    torch.testing.assert_close(network(batch), network.head(expected), atol=1e-5, rtol=1e-5)


def test_the_small_table_of_changes_trains_as_the_whole_table_would(tiny_encoder):
    batch, truth = [[2, 5, 9, 3], [2, 6, 9, 9, 3]], torch.tensor([0, 1])
    small, whole = (
        EncoderClassifier(AutoModel.from_pretrained(tiny_encoder), 2, seen).eval()
        for seen in ([2, 3, 5, 6, 9], [])
    )
    whole.head.load_state_dict(small.head.state_dict())
    whole.encoder.requires_grad_(True)
    for network in (small, whole):
        optimiser = torch.optim.SGD(network.parameters(), 0.05)
        for _ in range(3):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(batch), truth).backward()
            optimiser.step()
    assert small.changes.weight.abs().max() > 1e-3
    new = [[2, 5, 7, 20, 3]]
    torch.testing.assert_close(small(new), whole(new), atol=1e-4, rtol=1e-4)


def test_frozen_vectors_equal_transformers_and_are_cached(separable, tiny_encoder, monkeypatch):
    tweets, labels = separable
    model = vaxx.FrozenEncoder(tiny_encoder, layer=1, precision="float32").fit(tweets, labels)
    inputs = AutoTokenizer.from_pretrained(tiny_encoder)("so safe", return_tensors="pt")
    states = AutoModel.from_pretrained(tiny_encoder)(
        **inputs, output_hidden_states=True
    ).hidden_states
    expected = model.linear_.predict_proba(states[1].mean(dim=1).detach().numpy())
    np.testing.assert_allclose(model.predict_proba(["so safe"]), expected, atol=1e-3)
    monkeypatch.setattr(AutoModel, "from_pretrained", None)  # encoding would now fail
    assert clone(model).fit(tweets[:60], labels[:60]).predict_proba(tweets).shape == (120, 3)


def test_pooled_and_static_vectors_equal_transformers(tiny_encoder):
    reader, encoder = Reader(tiny_encoder, 64, "float32"), AutoModel.from_pretrained(tiny_encoder)

    def stock(text):
        with torch.no_grad():
            return encoder(**AutoTokenizer.from_pretrained(tiny_encoder)(text, return_tensors="pt"))

    found = reader.vectors(["so safe", "a"], ["pooled"], store=True)[0]
    np.testing.assert_allclose(found, stock("so safe").pooler_output, atol=1e-5)
    first, second = reader.word_vectors([("Safe",), ("not", "safe")], store=True)
    np.testing.assert_allclose(first, stock("safe").last_hidden_state.mean(dim=1), atol=1e-5)
    np.testing.assert_array_equal(first[0], second[1])


@pytest.mark.parametrize("kind", mark_flair_kinds(["char", "fine-tuned"]))
def test_a_neural_model_ends_by_training_on_every_tweet(kind, separable, tiny_encoder, monkeypatch):
    sizes = []
    for module in (flair_lstm, fine_tuned):
        monkeypatch.setattr(
            module, "train", lambda n, x, *a, **k: sizes.append(len(x)) or train(n, x, *a, **k)
        )
    tweets = separable[0].assign(label=separable[1])
    corpus = vaxx.Corpus("mine", "en", tweets[:80], tweets[80:], tweets[:0], task="mine")
    result = vaxx.evaluate(MODELS[kind](tiny_encoder).set_params(epochs=1), corpus, held_out="dev")
    assert {80, 80 - len(result.dev.tweets)} <= set(sizes)


@pytest.mark.flair
def test_only_patience_cuts_training_short_and_then_at_the_best_epoch(demo):
    model = vaxx.FlairLSTM("char", **LSTM | {"epochs": 8, "batch_size": 64, "learning_rate": 0.2})
    tweets = demo.train[:150]
    assert model.fit(tweets, tweets["label"]).n_iter_ == 8
    model.set_params(patience=1).fit(tweets, tweets["label"])
    best = int(np.argmax(model.history_)) + 1
    assert model.n_iter_ == best == len(model.history_) - 1
    stopped = clone(model).set_params(epochs=best, patience=None).fit(tweets, tweets["label"])
    np.testing.assert_allclose(model.predict_proba(tweets), stopped.predict_proba(tweets))


@pytest.mark.flair
@pytest.mark.parametrize("language", ["eu", "es", "it", "en"])
@pytest.mark.parametrize("kind", ["word", "flair"])
def test_flair_knows_the_pretrained_names(kind, language, separable, monkeypatch):
    """A name that Flair did not know would fail before any download."""

    def host_is_down(url, **_):
        raise requests.ConnectionError(url)

    monkeypatch.setattr("flair.embeddings.token.cached_path", host_is_down)
    with pytest.raises(vaxx.VaxxError, match="could not be downloaded") as caught:
        vaxx.FlairLSTM(f"{kind}:{language}").fit(*separable)
    assert language == "en" or re.search(rf"[/-]{language}-", str(caught.value.__cause__))


def test_a_link_or_mention_ends_where_it_ends(cases):
    texts = [
        *vaxx.read_tweets(cases / "faults/no_spaces.csv")["text"][:2],
        r"a https://t.co/x\n\nword",
    ]
    assert [text.split() for text in preprocess(texts).to_pylist()] == [
        ["詳しくは", "http", "、ワクチンには反対です。"],
        ["请看", "http", "，我支持接种疫苗。"],
        ["a", "http", "word"],
    ]
    assert preprocess(["@ana我支持"], ["mentions"])[0].as_py() == "@user我支持"
    assert word_lists(texts[1:]) == [["请看", "我支持接种疫苗"], ["a", "word"]]
    assert style_features(pd.DataFrame({"text": [r"https://t.co/x\nWe"]}), "en").iloc[0, 1] == 1


def test_vowel_signs_do_not_cut_words(cases):
    texts = vaxx.read_tweets(cases / "faults/hindi.csv")["text"]
    assert word_lists(texts) == [WORD.findall(text) for text in texts] == texts.str.split().tolist()


def test_long_posts_are_read_a_few_at_a_time(separable, monkeypatch):
    model, sizes = vaxx.NgramClassifier().fit(*separable), []
    monkeypatch.setattr(ngrams, "preprocess", lambda t, s: sizes.append(len(t)) or preprocess(t, s))
    model.predict(["safe " * 9400] * 60)
    assert sum(sizes) == 60 and max(sizes) * 47_000 < 1.1 * ngrams.BLOCK_CHARACTERS
