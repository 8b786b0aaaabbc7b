"""Models that are told the topic. Their inference model here is tiny and untrained."""

import pickle
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, pipeline

import vaxx
from vaxx.text import topic
from vaxx.text.deberta import keep_last_attention_exact, skip_unreached_positions
from vaxx.text.ridge import ridge

LABELS = np.array(vaxx.STANCES)[np.arange(90) % 3]
WORDS = np.array(["poison", "safe", "report"])[np.arange(90) % 3]
POSTS = pd.DataFrame(
    {"text": [f"{chr(97 + i % 26)} {chr(97 + i % 7)} {w} {w}" for i, w in enumerate(WORDS)]}
)
SHORT = {"wording": "for {}", "precision": "float32"}
BERT = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
DEBERTA = BERT | {"num_hidden_layers": 2, "relative_attention": True, "position_buckets": 32}
DEBERTA |= {"pos_att_type": ["p2c", "c2p"], "share_att_key": True, "initializer_range": 0.3}
FAMILIES = {
    "deberta-v2": DEBERTA,
    "roberta": BERT | {"num_hidden_layers": 2, "type_vocab_size": 1},
    "bart": {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "eos_token_id": 3},
}


def saved(tiny_encoder, folder, family, verdicts):
    shutil.copytree(tiny_encoder, folder)
    torch.manual_seed(0)
    names = {"id2label": dict(enumerate(verdicts)), "vocab_size": 60, "pad_token_id": 0}
    config = AutoConfig.for_model(family, **names, **FAMILIES[family])
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("seed", range(3))
def test_ridge_equals_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    groups = [rng.normal(size=(50, 8)), sparse.random_array((50, 90), density=0.2, rng=rng)]
    targets, weights = rng.normal(size=(50, 4)), rng.uniform(0.2, 5, 50)
    side_by_side = np.hstack([0.5**0.5 * groups[0], 2**0.5 * groups[1].toarray()])
    expected = Ridge(0.8, fit_intercept=False).fit(side_by_side, targets, weights)
    found = ridge(groups, [0.5, 2], targets, 0.8 / weights)
    fitted = sum(group @ part for group, part in zip(groups, found, strict=True))
    np.testing.assert_allclose(fitted, expected.predict(side_by_side), atol=2e-3)


def test_verdicts_equal_the_pipeline_of_transformers(tiny_nli):
    texts = ["safe", "a poison " * 5, "report b c"]
    pairs = [{"text": text.strip(), "text_pair": "for safe"} for text in texts]
    answers = pipeline("text-classification", tiny_nli, top_k=None)(pairs)
    order = ["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]
    expected = [[{a["label"]: a["score"] for a in row}[name] for name in order] for row in answers]
    found = vaxx.TopicEncoder("safe", tiny_nli, **SHORT).verdicts(texts)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_features_are_the_hypothesis_states(tiny_nli):
    model = vaxx.TopicEncoder("safe", tiny_nli, **SHORT).fit(POSTS, LABELS)
    inputs = AutoTokenizer.from_pretrained(tiny_nli)("a poison", "for safe", return_tensors="pt")
    stock = AutoModelForSequenceClassification.from_pretrained(tiny_nli)
    states = stock(**inputs, output_hidden_states=True).hidden_states[2][0]
    found = model.reader_.read(["a poison", "a longer post"], "for safe", store=False)
    expected = states[inputs["token_type_ids"][0] == 1].mean(dim=0).detach()
    np.testing.assert_allclose(model.reader_.split(found)[0][0], expected, atol=1e-5)


@pytest.mark.parametrize("length", [1, 7, 16, 17, 32, 33, 200])
def test_skipping_unreached_positions_changes_nothing(length):
    torch.manual_seed(length)
    config = AutoConfig.for_model("deberta-v2", vocab_size=60, **DEBERTA)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    ids = torch.randint(60, (3, length))
    expected = model.deberta(ids).last_hidden_state
    skip_unreached_positions(model)
    model(ids[:, :1])  # an earlier batch leaves no trace
    torch.testing.assert_close(model.deberta(ids).last_hidden_state, expected)


def test_only_debertas_last_attention_stays_in_float32():
    config = AutoConfig.for_model("deberta-v2", vocab_size=60, **DEBERTA)
    model, kinds = AutoModelForSequenceClassification.from_config(config).eval(), []
    keep_last_attention_exact(model)
    for layer in model.deberta.encoder.layer:
        layer.attention.self.register_forward_hook(lambda _, __, out: kinds.append(out[0].dtype))
    with torch.autocast("cpu", torch.bfloat16):
        model(torch.randint(60, (2, 9)))
    assert kinds == [torch.bfloat16, torch.float32]


@pytest.mark.filterwarnings("ignore:.*zero-shot prior")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("verdicts", [("entailment", "not_entailment"), ("a", "b", "c")])
def test_any_inference_model_learns(tiny_encoder, tmp_path, family, verdicts):
    name = saved(tiny_encoder, tmp_path / "nli", family, verdicts)
    model = vaxx.TopicEncoder("safe", name, alpha=0.1, **SHORT).fit(POSTS[:60], LABELS[:60])
    assert model.score(POSTS[60:], LABELS[60:]) > 0.8
    assert model.predict_proba(["a [SEP] b", "c"]).shape == (2, 3)
    with pytest.raises(vaxx.VaxxError, match="does not answer contradiction"):
        model.verdicts(["safe"])


@pytest.mark.parametrize(
    ("verdicts", "labels", "warning_count"),
    [
        (("LABEL_0", "LABEL_1", "LABEL_2"), LABELS, 1),
        (("LABEL_0", "LABEL_1", "LABEL_2"), WORDS, 0),
        (("entailment", "not_entailment"), LABELS, 0),
    ],
)
def test_unnamed_nli_labels_warn_if_the_prior_applies(
    tiny_encoder, tmp_path, recwarn, verdicts, labels, warning_count
):
    name = saved(tiny_encoder, tmp_path / "nli", "roberta", verdicts)
    vaxx.TopicEncoder("safe", name, **SHORT).fit(POSTS, labels)
    assert sum("id2label" in str(warning.message) for warning in recwarn) == warning_count


@pytest.mark.parametrize(
    "labels", [LABELS, np.char.lower(WORDS), np.arange(90) % 3, WORDS == "safe"]
)
def test_the_ensemble_learns_any_labels_and_repeats(tiny_nli, tiny_encoder, labels):
    model = vaxx.TopicEnsemble("safe", tiny_nli, tiny_encoder, **SHORT)
    assert clone(model).fit(POSTS[:30], labels[:30]).score(POSTS[30:], labels[30:]) > 0.95
    odd = ["", None, "😡", "safe " * 20_000, "反对"]
    first = clone(model).fit(POSTS, labels).predict_proba(odd)
    again = pickle.loads(pickle.dumps(model.fit(POSTS[::-1], labels[::-1])))
    np.testing.assert_allclose(again.predict_proba(odd), first, atol=1e-5)
    np.testing.assert_allclose(again.predict_proba(odd[2:3]), first[2:3], atol=1e-5)
    assert again.predict_proba([]).shape == (0, len(set(labels)))


def test_with_nothing_learned_the_verdict_decides(tiny_nli, monkeypatch):
    monkeypatch.setattr(topic, "UNSCORED", 0)
    model = vaxx.TopicEncoder("safe", tiny_nli, alpha=1e9, **SHORT).fit(POSTS, LABELS)
    own, ours = np.log(model.verdicts(POSTS)), np.log(model.predict_proba(POSTS))
    own, ours = (logs - logs.mean(axis=1, keepdims=True) for logs in (own, ours))
    assert min(np.corrcoef(own[:, c], ours[:, c])[0, 1] for c in range(3)) > 0.9


def test_each_post_may_name_its_own_topic(tiny_nli):
    model = partial(vaxx.TopicEncoder, name=tiny_nli, **SHORT)
    posts = POSTS[:4].assign(target=["safe", "report", "report", "safe"])
    apart = [model(row.target).verdicts([row.text])[0] for row in posts.itertuples()]
    np.testing.assert_allclose(model().verdicts(posts), apart, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"topic": None}, "no topic"),
        ({"topic": " "}, "a few words"),
        ({"topic": "safe " * 90}, "no room"),
        ({"wording": "for it"}, "needs a {}"),
    ],
)
def test_a_bad_topic_is_refused(tiny_nli, settings, complaint):
    with pytest.raises(vaxx.VaxxError, match=complaint):
        vaxx.TopicEncoder(name=tiny_nli, **SHORT | {"topic": "safe"} | settings).fit(POSTS, LABELS)


def test_a_plain_encoder_is_no_inference_model(tiny_encoder):
    with pytest.raises(vaxx.VaxxError, match="no inference model"):
        vaxx.TopicEncoder("safe", tiny_encoder).fit(POSTS, LABELS)


def test_each_topic_gets_its_own_fit_and_the_score_pools_them():
    """The same words mean the opposite in the other topic."""
    other = pd.Series(LABELS).replace({"FAVOR": "AGAINST", "AGAINST": "FAVOR"})
    both = [POSTS.assign(label=LABELS, target="x"), POSTS.assign(label=other, target="y")]
    posts = pd.concat(both).sample(frac=1, random_state=0, ignore_index=True)
    posts["text"] += " " + posts.index.astype(str)
    corpus = vaxx.Corpus("two", "en", posts[:140], posts[140:], posts[:0])
    result = vaxx.evaluate(vaxx.NgramClassifier(), corpus)
    assert result.cv.score == result.test.score == 100


@pytest.fixture
def predict(command, tiny_nli, tiny_encoder, tmp_path, monkeypatch):
    small = partial(topic.TopicEnsemble, name=tiny_nli, wording="for {}")
    monkeypatch.setattr(topic, "TopicEnsemble", small)

    def run(posts, *options):
        posts.assign(label=LABELS)[:60].to_csv(tmp_path / "train.csv", index=False)
        posts[60:].to_csv(tmp_path / "new.csv", index=False)
        files = ["--train", tmp_path / "train.csv", "--out", tmp_path / "out.csv"]
        encoder = ["--encoder", tiny_encoder] * bool(options)
        return command("predict", tmp_path / "new.csv", *files, *options, *encoder)

    return run


def test_predict_with_a_topic(predict, tmp_path):
    status, printed = predict(POSTS, "--topic", "safe")
    assert status == 0 and '"for safe"' in printed and "usually scores" not in printed
    assert pd.read_csv(tmp_path / "out.csv")["label"].tolist() == LABELS[60:].tolist()
    status, printed = predict(POSTS.assign(Target=["jab", "tax"] * 45), "--topic")
    assert status == 0 and '"for jab"' in printed and '"for tax"' in printed


@pytest.mark.parametrize(
    ("topics", "text", "complaint"),
    [(None, [], "no Target column"), (None, [" "], "1 to 200"), (["x", "y"], ["x"], "2 topics")],
)
def test_predict_refuses_an_unclear_topic(predict, topics, text, complaint):
    posts = POSTS.assign(Target=topics * 45) if topics else POSTS
    status, printed = predict(posts, "--topic", *text)
    assert status == 2 and complaint in printed


def test_without_a_topic_no_model_loads_and_the_option_is_suggested(tmp_path):
    POSTS.assign(label=LABELS).to_csv(tmp_path / "posts.csv", index=False)
    code = (
        "import sys; from vaxx.cli.main import main;"
        "main('predict posts.csv --train posts.csv --out out.csv'.split());"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    assert b"--topic" in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
