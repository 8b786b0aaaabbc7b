import os
import shutil
import subprocess
import sys
import time
from functools import wraps

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import vaxx
from vaxx import cache
from vaxx.cache import cache_key, remember
from vaxx.data.locations import PACKAGE
from vaxx.text import checkpoints, encoders, fine_tuned, fitting

NOTEBOOK_CELL = """
import numpy as np, vaxx
class Mine(vaxx.NgramClassifier):
    _CONSTANT = 0
    def predict_proba(self, X):
        answer = np.eye(3)[[self._CONSTANT] * len(X)]
        if not len(X):
            print("nothing")
            answer = answer[:, ::-1]
        return answer
"""


def test_ones_own_code_is_always_run_afresh(demo):
    def labels(source):
        exec(source, names := {"__name__": "__main__"})
        model = vaxx.TextEnsemble([names["Mine"]()])
        return set(vaxx.evaluate(model, demo, held_out=None).test.labels)

    assert labels(NOTEBOOK_CELL) == {"AGAINST"}
    assert labels(NOTEBOOK_CELL.replace("_CONSTANT = 0", "_CONSTANT = 1")) == {"FAVOR"}
    assert labels(NOTEBOOK_CELL.replace("    answer = answer", "answer = answer")) == {"NONE"}


def test_what_could_change_unseen_has_no_key():
    fitted = make_pipeline(CountVectorizer(), MultinomialNB()).fit(["aa", "bb"], [0, 1])
    disguised = wraps(np.log1p)(lambda text: text)
    for hidden in (lambda text: text, disguised, object(), FrozenEstimator(fitted[-1])):
        assert (
            cache_key(make_pipeline(CountVectorizer(preprocessor=hidden), MultinomialNB())) is None
        )
    assert cache_key(make_pipeline(CountVectorizer(), MultinomialNB()))


def test_data_settings_and_weights_change_the_key(write, monkeypatch):
    different = [
        pd.Series([1.0, 2.0], ["a", "b"]),
        pd.Series([1.0, 2.0], ["b", "a"]),
        pd.Series([1.0, 2.0], ["a", "b"], name="other"),
        np.zeros((2, 3)),
        np.zeros((3, 2)),
        vaxx.NgramClassifier(),
        vaxx.NgramClassifier(C=1),
    ]
    keys = [cache_key(thing) for thing in different]
    folder = str(write("old", "encoder/weights").parent)
    for weights in ("old", "newer"):
        write(weights, "encoder/weights")
        monkeypatch.setattr(encoders, "hub_revision", lambda _, commit=weights: commit)
        keys += [cache_key(vaxx.FrozenEncoder(name)) for name in (folder, "owner/model")]
        keys += [
            cache_key(vaxx.FineTunedEncoder(folder)),
            cache_key(vaxx.FlairLSTM(f"transformer:{folder}")),
        ]
    monkeypatch.setattr(cache, "library_versions", lambda: {"numpy": "99"})
    keys.append(cache_key(vaxx.NgramClassifier()))
    assert None not in keys and len(set(keys)) == len(keys)


def test_editing_our_source_changes_the_keys_of_what_it_computes(demo, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "vaxx", ignore=shutil.ignore_patterns("__pycache__"))

    def keys(meanwhile=""):
        code = (
            f"import vaxx, vaxx.cache as c; {meanwhile}"
            "print(c.cache_key(vaxx.NgramClassifier()), c.cache_key(vaxx.StanceClassifier()))"
        )
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, text=True
        ).split()

    first = keys()
    assert first == [cache_key(vaxx.NgramClassifier()), cache_key(vaxx.StanceClassifier())]
    edit = "open('vaxx/{}.py', 'a').write('# edited');"
    assert keys(edit.format("network/closeness")) == ["None", "None"]  # old code, or new?
    second = keys()
    assert second[0] == first[0] and second[1] != first[1]
    keys(edit.format("data/context"))
    assert not set(keys()) & set(second)


def test_a_cached_prediction_needs_no_fit(demo, monkeypatch):
    def predict(train, test):
        model = vaxx.NgramClassifier()
        return fitting.fit_and_predict(model, train, train["label"], [test], vaxx.STANCES)[0]

    first = predict(demo.train, demo.test)
    monkeypatch.setattr(fitting, "_fit", None)
    np.testing.assert_array_equal(predict(demo.train[::-1], demo.test[::-1])[::-1], first)


def test_a_text_model_scored_after_its_system_is_not_fitted_again(demo, empty_cache, monkeypatch):
    model = vaxx.NgramClassifier()
    expected = clone(model).fit(demo.train, demo.train["label"]).predict_proba(demo.test)
    vaxx.ContextualMLP(model, demo.context, folds=2).fit(demo.train, demo.train["label"])
    monkeypatch.setattr(fitting, "_fit", None)
    np.testing.assert_allclose(vaxx.evaluate(model, demo, held_out=None).test.by_seed[0], expected)


def test_the_cost_does_not_depend_on_what_was_cached(demo, tiny_encoder, empty_cache, monkeypatch):
    """The clock here ticks once for each text that the encoder reads, and for nothing else."""
    read, token_ids = [], encoders.token_ids
    monkeypatch.setattr(encoders, "token_ids", lambda *a: read.extend(a[2]) or token_ids(*a))
    monkeypatch.setattr(time, "process_time", lambda: len(read))

    def cost(**settings):
        return vaxx.evaluate(vaxx.FrozenEncoder(tiny_encoder, 2, **settings), demo, folds=2).seconds

    cold, cached, with_cached_vectors = cost(), cost(), cost(C=1)
    assert cold == pytest.approx((3 * len(demo.train) + len(demo.test)) / 3)
    assert cached == pytest.approx(cold) and with_cached_vectors == pytest.approx(cold)


def test_old_entries_make_room(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "SHELF_BYTES", 2_000_000)
    for number in range(30):
        remember(str(number), lambda: np.zeros(25_000))
    assert "29" in cache.recall(["29"]) and not cache.recall(["0"])


DAMAGE = {
    "junk": lambda data: b"junk" * 500,
    "cut short": lambda data: data[: len(data) // 2],
    "changed bytes": lambda data: data[:-900] + bytes(200) + data[-700:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_changes_no_result(damage, demo, command, tmp_path, empty_cache, caplog):
    demo.train[:100].to_csv(train := tmp_path / "train.csv", index=False)
    arguments = ["predict", train, "--train", train, "--out", out := tmp_path / "out.csv"]
    sound = empty_cache()
    expected = command(*arguments), out.read_bytes()
    damaged = shutil.copytree(sound, empty_cache(), dirs_exist_ok=True)
    for path in filter(os.path.isfile, damaged.rglob("*")):
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert (command(*arguments), out.read_bytes()) == expected
    assert f"The cache in {damaged} is damaged" in caplog.text
    assert "train.csv" not in caplog.messages[-1]


def test_a_cache_that_cannot_be_made_only_costs_time(write, monkeypatch, caplog):
    monkeypatch.setenv("VAXX_CACHE", str(write("a file, not a folder")))
    assert remember("key", lambda: 7) == 7 and "VAXX_CACHE" in caplog.text


@pytest.fixture
def fine_tune(demo, tiny_encoder, empty_cache, monkeypatch):
    """Fit on the processor, stopping at step `stop`. Gives the probabilities and the steps made."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    model = vaxx.FineTunedEncoder(tiny_encoder, 4, 20, 5e-3, freeze_words=False)
    tweets, forward = demo.train[:60], fine_tuned.EncoderClassifier.forward

    def fit(stop=None, labels=tweets["label"], **settings):
        steps = []

        def counted(network, batch):
            if len(steps) == stop:
                raise KeyboardInterrupt
            steps.extend([batch] * network.training)
            return forward(network, batch)

        monkeypatch.setattr(fine_tuned.EncoderClassifier, "forward", counted)
        fitted = clone(model).set_params(**settings).fit(tweets, labels)
        return fitted.predict_proba(demo.test[:20]), len(steps)

    return fit


def test_stopped_fine_tuning_goes_on_to_the_same_model(fine_tune):
    unbroken, steps = fine_tune()
    assert steps == 12
    for _ in range(2):  # each time, one epoch of three steps is finished
        with pytest.raises(KeyboardInterrupt):
            fine_tune(stop=4)
    resumed, steps = fine_tune()
    assert steps == 6
    np.testing.assert_array_equal(resumed, unbroken)
    assert fine_tune()[1] == 12  # a finished fit leaves no checkpoint


def test_a_checkpoint_serves_no_other_training(fine_tune, demo):
    with pytest.raises(KeyboardInterrupt):
        fine_tune(stop=7)
    assert fine_tune(learning_rate=1e-3)[1] == 12
    assert fine_tune(labels=np.roll(demo.train["label"][:60], 1))[1] == 12
    assert fine_tune()[1] == 6
