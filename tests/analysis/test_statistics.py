import math

import numpy as np
import pytest

from cd3t.analysis import statistics

A = np.array


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    found = statistics.interquartile_mean([A([-90.0, 0, 1, 2]), A([3.0, 10, 11, 900])])
    assert found.estimate == (1 + 2 + 3 + 10) / 4
    assert found.low < found.estimate < found.high


def test_the_bootstrap_redraws_seeds_within_each_task():
    # Pooled over the tasks, a resample could be all zeros or all ones.
    assert statistics.interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
    # Of two seeds, a resample has both zeros, or both ones, a quarter of the time each.
    assert statistics.interquartile_mean([A([0.0, 1])]) == (0.5, 0, 1)


def test_one_seed_has_no_interval():
    estimate, low, high = statistics.interquartile_mean([A([0.4])])
    assert (estimate, math.isnan(low), math.isnan(high)) == (0.4, True, True)


def test_probability_of_improvement_counts_pairs_and_half_of_ties():
    ours, theirs = [A([1.0, 3]), A([5.0, 5, 5])], [A([2.0, 3]), A([0.0, 0])]
    # On the first task, of four pairs one is won and one is tied.
    assert statistics.probability_of_improvement(ours, theirs).estimate == (1.5 / 4 + 1) / 2


@pytest.mark.parametrize(
    ("differences", "expected"),
    [([1, 2, 3, 4, 5], 2 / 32), ([-1, 2, 3, 4, 5], 4 / 32), ([0.1 + 0.2 - 0.3, 0], 1)],
)
def test_wilcoxon_counts_the_signings_that_are_as_extreme(differences, expected):
    assert statistics.wilcoxon(differences) == pytest.approx(expected)


def test_welchs_interval_by_hand():
    # With one side constant, it is Student's on the other: 2 degrees of freedom, so t = 4.3027.
    half = 4.3027 * 1 / math.sqrt(3)
    found = statistics.difference_of_means([4, 5, 6], [2, 2])
    assert found == pytest.approx((3, 3 - half, 3 + half), abs=1e-4)
    assert math.isnan(statistics.difference_of_means([4], [2, 3]).low)


def test_cluster_agreement_ignores_the_order_of_clusters():
    same, crossed = [[[0, 1], [2, 3]], [[2, 3], [0, 1]]], [[0, 2], [1, 3]]
    assert statistics.cluster_agreement(same) == 1
    assert statistics.cluster_agreement([*same, crossed]) == pytest.approx((1 - 0.5 - 0.5) / 3)
