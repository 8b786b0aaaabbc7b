"""The difference estimator of class prevalence in a finite set of posts.

The estimate is the sum of a model's probabilities, plus the residuals of a random sample weighted
by their inverse inclusion probabilities (Särndal, Swensson and Wretman, 1992, section 6.3). It is
design-unbiased for any model. Prediction-powered inference (Angelopoulos et al., 2023) is the same
estimator.
"""

import numpy as np
from scipy.special import betaincinv

from vaxx.analysis.design import NO_FRAME, SamplingDesign

# A sample can miss a model's rare errors, and then understates the variance. Each stratum's sum of
# squared residuals therefore gains a pseudo-count, as does that of the labels alone. Until it
# amounts to RELIABLE_ERROR_COUNT errors, it is at least MIN_DESIGN_EFFECT times the latter.
PSEUDO_COUNT = 0.25
MIN_DESIGN_EFFECT = 0.25
RELIABLE_ERROR_COUNT = 8


def estimate_prevalence(
    probabilities: np.ndarray, labels: np.ndarray, design: SamplingDesign, is_included: np.ndarray
) -> np.ndarray:
    """Estimate each included class's prevalence among the included classes.

    Parameters
    ----------
    probabilities : ndarray of shape (n_posts, n_classes)
        Cross-fitted probabilities.
    labels : ndarray of shape (n_posts, n_classes)
        One-hot labels, with a row of zeros for an unlabelled post.
    design : SamplingDesign
    is_included : ndarray of shape (n_classes,)
        Mask of the classes that count in the denominator.

    Returns
    -------
    ndarray of shape (3, n_included)
        The estimates, and the lower and upper limits of their 95% confidence intervals. They are
        NaN if no post can be of an included class.
    """
    is_labelled = labels.sum(axis=1) > 0
    totals = _estimate_totals(probabilities, labels, design)[is_included]
    if not totals.any():
        return np.full((3, is_included.sum()), np.nan)
    designs = [design]
    is_non_random = is_labelled & ~design.is_drawn
    if design.is_unrecorded.any() and is_non_random.any():
        # Without a recorded frame, posts that were labelled earlier may have been excluded from it.
        designs.append(design._replace(strata=np.where(is_non_random, NO_FRAME, design.strata)))
    low: list[float] = []
    high: list[float] = []
    for index in np.flatnonzero(is_included):
        is_target = np.arange(len(is_included)) == index
        is_rest = is_included & ~is_target
        for limits, numerator in [(low, is_target), (high, is_rest)]:
            columns = np.column_stack([numerator, is_included]).astype(float)
            outcomes, predictions = labels @ columns, probabilities @ columns
            limits.append(
                min(_compute_lower_limit(predictions, outcomes, is_labelled, d) for d in designs)
            )
    prevalence = totals / totals.sum()
    # The upper limit of a class is the complement of the lower limit of all the others.
    upper_limits = np.maximum(1 - np.array(high), prevalence)
    return np.array([prevalence, np.minimum(low, prevalence), upper_limits])


def _estimate_totals(
    probabilities: np.ndarray, labels: np.ndarray, design: SamplingDesign
) -> np.ndarray:
    """Estimate each class's count, within the hard bounds. The model imputes nonresponse."""
    is_labelled = labels.sum(axis=1) > 0
    completed = np.where(is_labelled[:, None], labels, probabilities)
    in_sampled_stratum = np.isin(design.strata, design.strata[design.is_drawn])
    totals = np.where(in_sampled_stratum[:, None], probabilities, completed).sum(axis=0)
    totals += design.compute_weights() @ (completed - probabilities)
    unlabelled_totals = (totals - labels.sum(axis=0)).clip(0)
    scale = (~is_labelled).sum() / max(unlabelled_totals.sum(), 1e-12)
    return labels.sum(axis=0) + scale * unlabelled_totals


def _compute_lower_limit(
    predictions: np.ndarray, outcomes: np.ndarray, is_labelled: np.ndarray, design: SamplingDesign
) -> float:
    """Compute the lower confidence limit of the ratio of the totals of two indicator columns.

    A post about which the sample says nothing takes the worst case: it counts in the denominator
    alone. That covers nonresponse, and strata without any draw (Manski's bounds).
    """
    worst_case = np.where(is_labelled[:, None], outcomes, [0.0, 1.0])
    hard_bound = worst_case[:, 0].sum() / worst_case[:, 1].sum()
    sampled_strata = np.unique(design.strata[design.is_drawn])
    is_covered = np.isin(design.strata, sampled_strata)
    residuals = worst_case - predictions
    totals = predictions[is_covered].sum(axis=0) + design.compute_weights() @ residuals
    draw_count = worst_case[design.is_drawn, 1].sum()
    if not draw_count or totals[1] <= 0 or is_labelled.all():
        return float(hard_bound)

    ratio = np.clip(totals[0] / totals[1], 0, 1)
    linearized_residuals = residuals @ [1, -ratio]
    smoothed_ratio = (draw_count * ratio + PSEUDO_COUNT) / (draw_count + 2 * PSEUDO_COUNT)
    label_variance = smoothed_ratio * (1 - smoothed_ratio)
    variance = 0.0
    for stratum in sampled_strata:
        in_stratum = design.strata == stratum
        in_sample = in_stratum & design.is_drawn
        post_count, sample_size = in_stratum.sum(), in_sample.sum()
        floor = MIN_DESIGN_EFFECT * label_variance * worst_case[in_sample, 1].sum()
        sum_of_squares = sample_size * linearized_residuals[in_sample].var() + PSEUDO_COUNT
        sum_of_squares = max(sum_of_squares, min(floor, RELIABLE_ERROR_COUNT))
        variance += post_count * (post_count - sample_size) * sum_of_squares / sample_size**2
    # Jeffreys' interval at the effective sample size (Dean and Pagano, 2015).
    effective_size = label_variance * totals[1] ** 2 / max(variance, 1e-6)
    successes = effective_size * ratio
    limit = betaincinv(successes + 0.5, effective_size - successes + 0.5, 0.025)
    uncovered = worst_case[~is_covered].sum(axis=0)
    count = np.round(limit * totals[1]) + uncovered[0]  # a count is an integer
    return float(max(hard_bound, count / (totals[1] + uncovered[1])))
