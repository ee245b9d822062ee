"""Statistics over seeds and tasks, after Agarwal et al. (NeurIPS 2021).

Scores are a list with an array for each task, which holds a score for each seed.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000


class Interval(NamedTuple):
    """A 95% interval. Its ends are NaN where a task has only one seed."""

    estimate: float
    low: float
    high: float


def _bootstrap(samples: Sequence[np.ndarray], statistic: Callable[..., np.ndarray]) -> Interval:
    """Each sample is redrawn by itself, which stratifies by task."""
    estimate = float(statistic(*samples, axis=-1))
    if min(map(len, samples)) < 2:
        return Interval(estimate, np.nan, np.nan)
    found = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, method="percentile", rng=np.random.default_rng(0)
    )
    return Interval(estimate, *map(float, found.confidence_interval))


def interquartile_mean(scores: Sequence[np.ndarray]) -> Interval:
    def statistic(*tasks: np.ndarray, axis: int) -> np.ndarray:
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis=axis)

    return _bootstrap(scores, statistic)


def probability_of_improvement(
    ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
) -> Interval:
    """That a run of ours beats one of theirs on a task drawn at random. A tie counts half."""

    def statistic(*samples: np.ndarray, axis: int) -> np.ndarray:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        signs = [np.sign(x[..., :, None] - y[..., None, :]).mean((-2, -1)) for x, y in pairs]
        return (1 + np.mean(signs, 0)) / 2

    return _bootstrap([*ours, *theirs], statistic)


def difference_of_means(ours: Sequence[float], theirs: Sequence[float]) -> Interval:
    """With Welch's interval, which unlike a bootstrap is not too narrow for a few seeds."""
    estimate = float(np.mean(ours) - np.mean(theirs))
    if min(len(ours), len(theirs)) < 2:
        return Interval(estimate, np.nan, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of equal scores
        found = stats.ttest_ind(ours, theirs, equal_var=False)
    return Interval(estimate, *map(float, found.confidence_interval()))


def wilcoxon(differences: Sequence[float]) -> float:
    """The two-sided p of the signed-rank test, or NaN with no pairs."""
    rounded = np.round(differences, 12)  # or equal scores would not tie
    if not rounded.any():
        return 1.0 if len(rounded) else np.nan
    return float(stats.wilcoxon(rounded).pvalue)


def cluster_labels(clusters: Sequence[Sequence[int]]) -> list[int]:
    label_of = {member: label for label, members in enumerate(clusters) for member in members}
    return [label_of[member] for member in sorted(label_of)]


def cluster_agreement(clusterings: Sequence[Sequence[Sequence[int]]]) -> float:
    """The mean adjusted Rand index over pairs: 1 for the same clusters, and 0 for chance."""
    from sklearn.metrics import adjusted_rand_score  # slow to import

    pairs = list(combinations(map(cluster_labels, clusterings), 2))
    return float(np.mean([adjusted_rand_score(*pair) for pair in pairs])) if pairs else np.nan
