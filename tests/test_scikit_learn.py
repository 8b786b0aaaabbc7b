"""Any scikit-learn text classifier is a text model."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC
from studies import posts
from xgboost import XGBClassifier

import vaxx
from vaxx.estimator import StanceEstimator
from vaxx.text.fitting import fit_copy

SVM = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
BAYES = make_pipeline(CountVectorizer(), MultinomialNB())
UNION = make_union(TfidfVectorizer(), HashingVectorizer(n_features=64))
MODELS = {
    "svm": SVM,
    "sgd": make_pipeline(TfidfVectorizer(), SGDClassifier(random_state=0)),
    "ridge": make_pipeline(make_pipeline(TfidfVectorizer()), RidgeClassifier()),
    "search": GridSearchCV(BAYES, {"multinomialnb__alpha": [0.5, 2]}, cv=2),
    "search over an svm": GridSearchCV(SVM, {"linearsvc__C": [0.1, 1]}, cv=2),
    "union": make_pipeline(UNION, LogisticRegression()),
    "calibrated": CalibratedClassifierCV(SVM, cv=2),
    "vote": VotingClassifier([("a", BAYES), ("b", BAYES)], voting="soft"),
    "hard vote": VotingClassifier([("a", BAYES), ("b", SVM)]),
    "stacking": StackingClassifier([("a", BAYES), ("b", SVM)], cv=2),
    "pairwise margins": make_pipeline(
        TfidfVectorizer(), SVC(kernel="linear", decision_function_shape="ovo")
    ),
    "cleaning first": make_pipeline(
        FunctionTransformer(lambda texts: [t[:40] for t in texts]), BAYES
    ),
    "vectoriser in the grid": GridSearchCV(
        Pipeline([("words", "passthrough"), ("model", LogisticRegression())]),
        {"words": [CountVectorizer()], "model": [LinearSVC(random_state=0)]},
        cv=2,
    ),
}
RNG = np.random.default_rng(0)
TRAIN, TEST = (posts(RNG, n, 3, prefix, signal=0.3) for n, prefix in [(240, "t"), (900, "n")])
CORPUS = vaxx.Corpus("x", "en", TRAIN, TEST, TEST[:0])


@pytest.mark.parametrize("name", MODELS)
def test_it_gives_its_own_labels_and_serves_in_the_stack(name):
    ordered = TRAIN.sort_values("text")
    expected = clone(MODELS[name]).fit(ordered["text"], ordered["label"]).predict(TEST["text"])
    alone = vaxx.evaluate(MODELS[name], CORPUS, folds=2).test
    np.testing.assert_array_equal(alone.labels, expected)
    stack = vaxx.StanceClassifier(text_model=MODELS[name], folds=3).fit(TRAIN, TRAIN["label"])
    assert vaxx.score(TEST["label"], stack.predict(TEST)) > alone.score - 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_margins_become_calibrated_probabilities(n_classes):
    train, test = (part[part["label"].isin(vaxx.STANCES[:n_classes])] for part in (TRAIN, TEST))
    fitted = fit_copy(SVM, train, train["label"])
    happened = test["label"].to_numpy(str)[:, None] == fitted.classes_
    observed, said = calibration_curve(
        happened.ravel(), fitted.predict_proba(test).ravel(), strategy="quantile"
    )
    assert np.abs(observed - said).max() < 0.08


def test_margins_need_no_second_example_of_a_class():
    train = TRAIN[:30].assign(label=["a", "b"] * 14 + ["a", "rare"])
    np.testing.assert_allclose(fit_copy(SVM, train, train["label"]).predict_proba(TEST).sum(1), 1)


def test_a_model_without_a_seed_repeats_and_one_that_names_columns_gets_the_table():
    model = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), SGDClassifier())
    first, second = (fit_copy(model, TRAIN, TRAIN["label"]).predict_proba(TEST) for _ in "12")
    np.testing.assert_array_equal(first, second)


def test_a_tuned_threshold_stands():
    model, against = FixedThresholdClassifier(BAYES, threshold=0.02), TRAIN["label"] == "AGAINST"
    expected = clone(model).fit(TRAIN["text"], against).predict(TEST["text"])
    np.testing.assert_array_equal(fit_copy(model, TRAIN, against).predict(TEST), expected)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(CountVectorizer(), XGBClassifier(n_estimators=20)),
        make_pipeline(FunctionTransformer(lambda table: table["text"]), BAYES),
        GridSearchCV(BAYES, {"multinomialnb__alpha": [1]}, cv=GroupKFold(2)),
        CalibratedClassifierCV(SVM, cv=StratifiedKFold(2, shuffle=True)),
    ],
    ids=["xgboost", "picks its column", "grouped search", "shuffled folds"],
)
def test_models_with_needs_of_their_own_learn_and_repeat(model):
    first, second = (fit_copy(model, TRAIN, TRAIN["label"]) for _ in "12")
    np.testing.assert_array_equal(first.predict_proba(TEST), second.predict_proba(TEST))
    assert first.score(TEST, TEST["label"]) > 0.6


def test_rows_without_column_names_are_refused_since_one_may_be_the_label():
    for rows in (TRAIN.to_numpy(), list(zip(TRAIN["text"], TRAIN["label"], strict=True))):
        with pytest.raises(vaxx.VaxxError, match="no column names"):
            vaxx.NgramClassifier().fit(rows, TRAIN["label"])


def test_what_is_no_classifier_is_refused():
    for model in ("ngrams", TfidfVectorizer(), LinearSVC):
        with pytest.raises(vaxx.VaxxError, match="scikit-learn classifier|needs predict_proba"):
            vaxx.evaluate(model, CORPUS)


@pytest.mark.parametrize("model", [vaxx.NgramClassifier(), vaxx.StanceClassifier(folds=2), SVM])
@pytest.mark.parametrize("sample_weight", [None, np.linspace(0, 3, len(TEST))])
def test_score_method_equals_mean_f1_of_against_and_favor(model, sample_weight):
    fitted = fit_copy(model, TRAIN, TRAIN["label"])
    options = {"labels": ["AGAINST", "FAVOR"], "average": "macro", "sample_weight": sample_weight}
    expected = f1_score(TEST["label"], fitted.predict(TEST), **options)
    assert fitted.score(TEST, TEST["label"], sample_weight) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [["AGAINST", "FAVOR", "NONE", "spam"], [0, 1, 2, 3]])
@pytest.mark.parametrize("incomplete_split", ["train", "test"])
def test_score_method_uses_macro_f1_if_a_split_lacks_a_class(classes, incomplete_split):
    splits = {}
    for name, table in {"train": TRAIN, "test": TEST}.items():
        labels = table["label"].map(dict(zip(vaxx.STANCES, classes, strict=False))).tolist()
        splits[name] = table, labels if name == incomplete_split else [classes[3], *labels[1:]]
    fitted = vaxx.NgramClassifier().fit(*splits["train"])
    expected = f1_score(
        splits["test"][1], fitted.predict(TEST), labels=classes, average="macro", zero_division=0
    )
    assert fitted.score(*splits["test"]) == pytest.approx(expected)


def test_score_method_rejects_sample_weight_of_wrong_length():
    with pytest.raises(ValueError, match="sample_weight"):
        fit_copy(BAYES, TRAIN, TRAIN["label"]).score(TEST, TEST["label"], sample_weight=[1])


def test_grid_search_uses_task_metric():
    split = np.arange(160), np.arange(160, 240)
    search = GridSearchCV(vaxx.NgramClassifier(), {}, cv=[split]).fit(TRAIN, TRAIN["label"])
    predicted = vaxx.NgramClassifier().fit(TRAIN[:160], TRAIN["label"][:160]).predict(TRAIN[160:])
    assert 100 * search.best_score_ == pytest.approx(vaxx.score(TRAIN["label"][160:], predicted))


def test_every_public_classifier_inherits_score_method():
    public_objects = [getattr(vaxx, name) for name in vaxx.__all__]
    classifiers = [item for item in public_objects if hasattr(item, "predict")]
    assert classifiers and all(item.score is StanceEstimator.score for item in classifiers)
