"""Cross-fitted, calibrated class probabilities for labelled and unlabelled posts alike."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from vaxx.data.ids import author_codes, author_keys
from vaxx.estimator import as_evidence
from vaxx.labels import Classes, label_codes
from vaxx.model_selection.folds import Fold, author_folds, cross_fit
from vaxx.systems.pooling import fit_pool
from vaxx.systems.stacking import StanceClassifier
from vaxx.text.fitting import class_probabilities, fit_copy

MANY_LABELS = 1000  # past this, five folds lose little against ten


def predict_cross_fitted_logits(
    model: Any, posts: pd.DataFrame, classes: Classes, others: pd.DataFrame | None = None
) -> np.ndarray:
    """Predict logits for every post, none of which depend on that post's own label.

    Labelled and unlabelled posts are treated alike, so the residuals of the former represent those
    of the latter. The folds hold out posts and not authors: the estimand is about these very
    authors, so their other labels are no leak.

    Parameters
    ----------
    model : estimator
    posts : DataFrame
        With a `label` that may be missing.
    classes : sequence
    others : DataFrame, optional
        Further labelled posts to train on.

    Returns
    -------
    ndarray of shape (n_posts, 2, n_classes)
        The logits of `model`, and those from the labels of the same author's other posts.
    """
    all_posts = pd.concat([posts, others], ignore_index=True)
    is_labelled, authors = all_posts["label"].notna().to_numpy(), author_codes(all_posts)
    codes = label_codes(all_posts["label"], classes, allow_missing=True)

    def predict_fold(fold: Fold) -> np.ndarray:
        rows = fold.train[is_labelled[fold.train]]
        train, test = all_posts.iloc[rows], all_posts.iloc[fold.test]
        logits = np.zeros((len(test), 2, len(classes)))
        if len(seen := np.unique(codes[rows])) > 1:  # the logit of an unseen class stays 0
            fitted = fit_copy(_simplify_model(model, train), train, train["label"])
            logits[:, 0, seen] = as_evidence(class_probabilities(fitted, test, classes)[:, seen])
        label_counts = np.zeros((authors.max() + 1, len(classes)))
        np.add.at(label_counts, (authors[rows], codes[rows]), 1)
        log_counts = np.log(label_counts[authors[fold.test]] + 0.1)
        logits[:, 1] = log_counts - log_counts.mean(axis=1, keepdims=True)
        return logits

    if len(all_posts) < 2:
        return np.zeros((len(posts), 2, len(classes)))
    folds = author_folds(all_posts[["text"]], 5 if is_labelled.sum() > MANY_LABELS else 10)
    return cross_fit(predict_fold, folds)[: len(posts)]


def calibrate_logits(logits: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Convert logits to probabilities by temperature scaling with a bias for each class.

    A class-balanced classifier overstates rare classes, which the biases correct. A source that
    does not predict the labels gets a coefficient of zero.

    Parameters
    ----------
    logits : ndarray of shape (n_posts, n_sources, n_classes)
    codes : ndarray of shape (n_posts,)
        Class index of each post.
    weights : ndarray of shape (n_posts,)
        Sample weight of each post in the fit; 0 for those without a label.
    """
    source_count, class_count = logits.shape[1:]
    rows = weights > 0
    weights = weights[rows] * rows.sum() / max(weights.sum(), 1e-12)
    log_counts = np.log(np.bincount(codes[rows], weights, class_count) + 1)
    bias_features = np.broadcast_to(np.eye(class_count), (rows.sum(), class_count, class_count))
    # `fit_pool` constrains coefficients to be non-negative, and softmax ignores the offset of 20.
    initial = np.append(np.full(source_count, 0.3), log_counts + 20)
    features = np.concatenate([logits[rows], bias_features], axis=1)
    coefficients, biases = np.split(
        fit_pool(features, codes[rows], weights, initial), [source_count]
    )
    return softmax(np.einsum("psc,s->pc", logits, coefficients) + biases, axis=1)


def _simplify_model(model: Any, train: pd.DataFrame) -> Any:
    """Reduce a stack to its text model if it has no other source, or only one author to split."""
    if not isinstance(model, StanceClassifier):
        return model
    has_only_text = author_keys(train).isna().all() and not model.sources
    return model.get_text_model() if has_only_text or not author_codes(train).any() else model
