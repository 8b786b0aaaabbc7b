"""The expected score of a stack on the posts that it is about to label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from vaxx.data.context import Context
from vaxx.estimator import as_features
from vaxx.evaluation.comparability import describe_consistency_shift, describe_text_shift
from vaxx.evaluation.conditions import author_groups, edge_limits, thinned
from vaxx.evaluation.evaluate import Result, majority_answers
from vaxx.evaluation.predictions import Estimate, Predictions, paired_difference
from vaxx.labels import Classes, label_codes, score_name, score_tally, scored_classes
from vaxx.model_selection.folds import Fold, author_folds
from vaxx.systems.stacking import StanceClassifier
from vaxx.text.fitting import out_of_fold

MIN_NEW_AUTHORS = 50  # a smaller file gets the interval of one this size
MAX_FOLDS = 20
# The bootstrap misses that each post also trains the models that score the others, and that those
# have fewer labels than the final one. Its variance is multiplied by this, below and above.
VARIANCE_INFLATION = np.array([1.5, 3])


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Predictions):
    """Held-out predictions, whose interval is for new posts by `new_authors` authors."""

    new_authors: float = MIN_NEW_AUTHORS

    @property
    def estimate(self) -> Estimate:
        """The score, with a 95% interval for what the same model will score on the new posts.

        It is wider than the bootstrap's, for the reasons that the comments give.
        """
        counts, seen = self.resampled_counts, self.counts.sum(axis=(0, 1, 2)) > 0
        # A rare class may not yet have shown every outcome, so each gets about half a post more.
        extra = seen * np.random.default_rng(0).gamma(0.5, size=counts.shape)
        samples = score_tally(counts + extra, self.classes).mean(axis=1)
        median, *ends = np.percentile(samples, [50, 2.5, 97.5])
        # The new posts are a sample too. A class that few authors hold calls for Student's t.
        gold = self.counts[:, 0, :2].sum(axis=1)
        scored = gold[:, label_codes(scored_classes(self.classes), self.classes)]
        fewest = min(
            (_compute_effective_count(posts) for posts in scored.T if posts.any()), default=0
        )
        ratio = _compute_effective_count(gold.sum(axis=1)) / self.new_authors
        scale = stats.t.ppf(0.975, max(4, fewest)) / 1.96 * np.sqrt(VARIANCE_INFLATION + ratio)
        low, high = np.clip(median + scale * (np.array(ends) - median), 0, 100).tolist()
        return Estimate(self.score, min(low, self.score), max(high, self.score))


@dataclass(frozen=True)
class Performance:
    """The cross-validated performance of a stack.

    Attributes
    ----------
    stack, text, majority : Result
        The results of the stack, of its text model and of the majority baseline.
    probabilities : ndarray of shape (n_labelled, n_classes)
        The stack's out-of-fold probabilities.
    remarks : list of str
    shift : str or None
        Why those results do not carry over to the new posts, if they do not.
    """

    stack: Result
    text: Result
    majority: Result
    probabilities: np.ndarray
    remarks: list[str]
    shift: str | None


def estimate_performance(
    stack: StanceClassifier,
    labelled: pd.DataFrame,
    new: pd.DataFrame,
    classes: Classes,
    is_labelled: np.ndarray | None = None,
) -> Performance:
    """Cross-validate a stack by author, under the conditions of the posts that it will label.

    A held-out author keeps only as many posts together, and as many edges, as a new author has.

    Parameters
    ----------
    stack : StanceClassifier
        Fitted on `labelled`.
    labelled, new : DataFrame
        The training posts, and the posts that are predicted together.
    classes : sequence
    is_labelled : ndarray of shape (n_new,), optional
        Mask of the rows of `new` that are training posts.
    """
    labelled = labelled.reset_index(drop=True)
    is_labelled = np.zeros(len(new), bool) if is_labelled is None else is_labelled
    posts, new = as_features(labelled, stack), as_features(new, stack)
    labels, folds = labelled["label"].to_numpy(), _make_folds(posts, max(3, stack.folds))
    context, groups = stack.context or Context(), author_groups(posts, new)
    text_probabilities = out_of_fold(stack.get_text_model(), posts, labels, folds, classes)
    has_context = groups.dropna().duplicated().any() or context.has_edge(new["user_id"]).any()
    probabilities = text_probabilities  # without other sources, the stack only rescales these
    if stack.sources or has_context or is_labelled.any():
        limits = edge_limits(context, posts, new)

        def get_thinned_context(fold: Fold) -> Context:
            return thinned(context, posts["user_id"].iloc[fold.test], limits.iloc[fold.test])

        probabilities = np.zeros_like(text_probabilities)
        probabilities[:, label_codes(stack.classes_, classes)] = stack.cross_val_predict_proba(
            posts, labels, folds, groups, get_thinned_context
        )

    unlabelled = new if is_labelled.all() else new[~is_labelled]
    authors = unlabelled["user_id"]
    post_counts = np.append(authors.value_counts(), np.ones(authors.isna().sum()))
    author_count = max(MIN_NEW_AUTHORS, _compute_effective_count(post_counts))
    stack_forecast = Forecast(labelled, probabilities[None], classes, author_count)
    text_forecast = Forecast(labelled, text_probabilities[None], classes, author_count)
    majority = majority_answers(labelled, labelled, classes)

    is_scored = stack_forecast.scored
    shift = describe_text_shift(posts[is_scored], new[~is_labelled])
    if has_context and not shift:
        residuals = text_probabilities.copy()
        for fold in folds:  # an author's posts share a fold, and so the bias of its model
            residuals[fold.test] -= residuals[fold.test].mean(axis=0)
        shift = describe_consistency_shift(
            posts[is_scored], residuals[is_scored], new[~is_labelled], stack.text_model_, classes
        )
    remarks = _build_remarks(stack_forecast, majority)
    return Performance(
        Result(stack_forecast),
        Result(text_forecast),
        Result(majority),
        probabilities,
        remarks,
        shift,
    )


def _build_remarks(predictions: Predictions, majority: Predictions) -> list[str]:
    scored, labels = scored_classes(predictions.classes), set(predictions.tweets["label"])
    remarks = [f"The score is {score_name(predictions.classes)}."]
    advice = "Do not rely on these labels: label more posts first."
    if paired_difference(predictions, majority).low <= 0:
        remarks.append(f"This model cannot be told apart from the majority baseline. {advice}")
    elif not _is_above_chance(predictions):
        remarks.append(
            "This model cannot be told apart from a baseline that guesses at random, which also "
            f"outscores the majority. {advice}"
        )
    if selected_count := int((~predictions.scored).sum()):
        remarks.append(
            f"Posts that train but are not scored, as picked for being hard: {selected_count:,}."
        )
    if absent := [str(name) for name in scored if name not in labels]:
        ceiling = 100 * (1 - len(absent) / len(scored))
        remarks.append(
            f"No label is {' or '.join(absent)}, so the score cannot pass {ceiling:.0f}."
        )
    return remarks


def _make_folds(posts: pd.DataFrame, n_folds: int) -> list[Fold]:
    """Where copies cost the folds many of their training posts, more folds lose fewer."""
    folds = author_folds(posts, n_folds)
    kept = sum(len(fold.train) for fold in folds) / (len(posts) * (len(folds) - 1))
    return folds if kept > 0.85 or n_folds >= MAX_FOLDS else _make_folds(posts, 2 * n_folds)


def _compute_effective_count(sizes: np.ndarray) -> float:
    """How many groups of equal size would give as steady a mean as groups of these sizes."""
    return float(sizes.sum() ** 2 / np.sum(sizes.astype(float) ** 2))


def _is_above_chance(predictions: Predictions) -> bool:
    """Whether the predictions score significantly above a random permutation of themselves."""
    hits, misses, false_alarms = np.moveaxis(predictions.resampled_counts, -2, 0)
    gold, given = hits + misses, hits + false_alarms
    chance_hits = gold * given / gold.sum(axis=-1, keepdims=True)
    chance_counts = np.stack([chance_hits, gold - chance_hits, given - chance_hits], axis=-2)
    gain = predictions.resampled - score_tally(chance_counts, predictions.classes).mean(axis=1)
    return bool(np.percentile(gain, 2.5) > 0)
