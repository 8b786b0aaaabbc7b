"""Fitted models record the vaxx version, and loading them with another version says to refit."""

import pickle

import joblib
import pytest
from sklearn.base import BaseEstimator, clone

import vaxx
from vaxx import estimator

TEXTS, LABELS = ["so safe", "safe!", "poison", "a poison"], ["FAVOR"] * 2 + ["AGAINST"] * 2


class CustomClassifier(estimator.StanceEstimator):
    def fit(self, X, y):
        self.classes_ = sorted(set(y))
        return self


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [vaxx.NgramClassifier(), CustomClassifier()])
def test_same_version_loads_without_warning(model):
    loaded = pickle.loads(pickle.dumps(clone(model).fit(TEXTS, LABELS)))
    assert loaded.vaxx_version_ == estimator.get_vaxx_version()


def test_other_version_warns_until_refitted(tmp_path, monkeypatch, recwarn):
    path = tmp_path / "model.joblib"
    with monkeypatch.context() as patch:
        patch.setattr(estimator, "get_vaxx_version", lambda: "0.0.1")
        joblib.dump(vaxx.NgramClassifier().fit(TEXTS, LABELS), path)
    for _ in range(2):  # saving it again must not update the version
        with pytest.warns(UserWarning, match="0.0.1.*Refit"):
            model = joblib.load(path)
        joblib.dump(model, path)
    pickle.loads(pickle.dumps(model.fit(TEXTS, LABELS)))
    assert not recwarn


def test_model_without_version_warns(monkeypatch):
    model = vaxx.NgramClassifier().fit(TEXTS, LABELS)
    del model.vaxx_version_
    monkeypatch.setattr(estimator.StanceEstimator, "__getstate__", BaseEstimator.__getstate__)
    with pytest.warns(UserWarning, match="0.2.0 or earlier.*Refit"):
        pickle.loads(pickle.dumps(model))


@pytest.mark.filterwarnings("error")
def test_unfitted_model_has_no_version():
    assert not hasattr(pickle.loads(pickle.dumps(vaxx.NgramClassifier())), "vaxx_version_")


@pytest.mark.parametrize("module", ["vaxx.corpus.context", "vaxx.folds", "vaxx.text.absent"])
def test_pickle_that_imports_a_missing_module_says_to_refit(module):
    with pytest.raises(ModuleNotFoundError, match="Refit"):
        pickle.loads(f"c{module}\nContext\n.".encode())


def test_other_import_errors_are_unchanged():
    with pytest.raises(ModuleNotFoundError, match="^No module named 'vaxx_absent'$"):
        import vaxx_absent  # noqa: F401
    with pytest.raises(ImportError, match="cannot import name 'absent'"):
        from vaxx import absent  # noqa: F401
