from functools import partial

import numpy as np
import pytest
from scipy.stats import beta

from marginselect.bounds import _roots, mean_upper_bound
from marginselect.bounds.ratios import merge_equal_units, ratio_difference_limits, ratio_limits

from .outcomes import all_counts, distributions, last_accepted, probabilities, worst_miss_rate

WEIGHTED_CORNERS = np.array([(0, 0), (0, 4), (4, 4)])


def loss(metric, y, answer):
    """The (a, b) of each row."""
    tp, fp, fn = y * answer, (1 - y) * answer, y * (1 - answer)
    parts = {
        "precision": (fp, fp + tp),
        "recall": (fn, fn + tp),
        "f1": (fp + fn, fp + fn + 2 * tp),
        "f2": (fp + 4 * fn, fp + 4 * fn + 5 * tp),
    }
    return np.array(parts[metric], dtype=float)


def cells(metric):
    """TN, FP, FN, TP."""
    return loss(metric, *np.indices((2, 2)).reshape(2, -1))


def paired_cells(metric):
    """Indexed by 4 y + 2 pick + rival."""
    y, pick, rival = np.indices((2, 2, 2)).reshape(3, -1)
    return np.vstack([loss(metric, y, pick), loss(metric, y, rival)])


def slow_ratio(a, b, corners, alpha):
    def accepts(u):
        top = max(corner_a - u * corner_b for corner_a, corner_b in corners)
        return mean_upper_bound(np.minimum(a - u * b, top), top=top, delta=alpha) >= 0

    return last_accepted(accepts)


def slow_difference(units, corners, alpha, delta):
    """The paired and the unpaired limit."""
    a, b = corners[2:]
    high = slow_ratio(units[2], units[3], list(zip(a, b, strict=True)), delta / 10)
    low = 1 - slow_ratio(units[3] - units[2], units[3], np.c_[b - a, b], delta / 10)

    def numerator(u):
        return np.max([u[0] - u[2] - r * (u[1] - u[3]) for r in (low, high)], axis=0)

    paired = slow_ratio(
        numerator(units), units[1], np.c_[numerator(corners), corners[1]], 0.6 * alpha
    )
    return paired, slow_ratio(units[0], units[1], corners[:2].T, 0.2 * alpha) - low


@pytest.mark.parametrize(
    ("metric", "expected"), [("precision", 0.549642), ("f1", 0.435363), ("f2", 0.449531)]
)
def test_reference_values(metric, expected):
    limits = ratio_limits(*cells(metric), [10, 2, 1, 7], corners=cells(metric).T, alpha=0.05)
    assert limits.values() == pytest.approx([expected], abs=1e-6)


def test_weighted_reference_value():
    weights = np.repeat([1, 3], 10)
    wrong = np.isin(np.arange(20), [0, 1, 10])
    limits = ratio_limits(weights * wrong, weights, corners=WEIGHTED_CORNERS, alpha=0.05)
    assert limits.values() == pytest.approx([0.386144], abs=1e-6)


def test_paired_reference_values():
    counts = [50, 4, 2, 3, 3, 1, 5, 32]
    for metric, expected in [("f1", 0.038787), ("precision", 0.106056)]:
        units = paired_cells(metric)
        limits = ratio_difference_limits(*units, counts, corners=units.T, alpha=0.05, delta=0.05)
        assert limits.values() == pytest.approx([expected], abs=1e-6)
    a_pick, b, a_rival, _ = paired_cells("recall")
    a = a_pick - a_rival
    limits = ratio_limits(a, b, counts, corners=np.c_[a, b], alpha=0.05)
    assert limits.values() == pytest.approx([0.025226], abs=1e-6)


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-12])
def test_precision_gives_clopper_pearson_on_the_predicted_positives(alpha):
    false, true = np.array([(0, 1), (0, 10**6), (3, 40), (900, 2), (10**6, 10**7)]).T
    counts = np.column_stack([true * 3, false, false * 2, true])
    limits = ratio_limits(*cells("precision"), counts, corners=cells("precision").T, alpha=alpha)
    excess = limits.values() - beta.isf(alpha, false + 1, true)
    assert np.all((excess >= 0) & (excess < 1e-7))


@pytest.mark.parametrize("counts", [[9, 0, 4, 0], [9, 5, 4, 0], [0, 0, 0, 0]])
def test_no_right_positive_gives_the_trivial_limit(counts):
    def limits():
        return ratio_limits(*cells("precision"), counts, corners=cells("precision").T, alpha=0.05)

    assert limits().values() == [1]
    assert limits().exceed(1 - 1e-9)
    assert not limits().exceed(1)


@pytest.mark.parametrize(("m", "slack"), [(40, 1e-7), (400, 2e-3)])
def test_continuous_weights_against_the_slow_version(m, slack):
    rng = np.random.default_rng(0)
    weights = 4 * rng.random(m)
    a = weights * rng.random(m) ** 3
    (limit,) = ratio_limits(a, weights, corners=WEIGHTED_CORNERS, alpha=0.01).values()
    assert -1e-9 <= limit - slow_ratio(a, weights, WEIGHTED_CORNERS, 0.01) <= slack


@pytest.mark.parametrize(
    ("n_groups", "largest", "n_merged"),
    [(300, 4, range(17, 257)), (2000, 12, range(257, 2000)), (2000, 16, range(257, 2000))],
)
def test_merging_equal_units_changes_no_limit(n_groups, largest, n_merged):
    rng, corners = np.random.default_rng(0), paired_cells("f1")
    sizes = rng.integers(1, largest, n_groups)
    units = corners @ (rng.multinomial(sizes, np.full(8, 1 / 8)).T / sizes)
    merged = merge_equal_units(units)
    assert merged.shape[1] in n_merged
    options = {"corners": corners.T, "alpha": 0.01, "delta": 0.07}
    plain = ratio_difference_limits(*units, **options).values()
    assert ratio_difference_limits(*merged, **options).values() == pytest.approx(plain, abs=2e-6)


def test_units_that_hardly_repeat_are_left_unmerged_with_the_same_limit():
    rng, corners = np.random.default_rng(0), paired_cells("f1")
    units = corners[:, rng.integers(1, 8, 2000)] * rng.random(2000)
    units = np.hstack([units, units[:, :100]])
    unmerged = merge_equal_units(units)
    merged = merge_equal_units(np.repeat(units, 2, axis=1))
    merged[-1] /= 2
    assert (unmerged.shape[1], merged.shape[1]) == (2100, 2000)
    options = {"corners": corners.T, "alpha": 0.01, "delta": 0.07}
    plain = ratio_difference_limits(*merged, **options).values()
    assert ratio_difference_limits(*unmerged, **options).values() == pytest.approx(plain, abs=2e-6)


@pytest.mark.parametrize("alpha", [0.001, 0.36, 0.9])
def test_exceed_agrees_with_the_limit_below_the_observed_ratio(alpha):
    rng = np.random.default_rng(0)
    b = 4 * rng.random((20, 60))
    a = b * (rng.random(b.shape) < 0.3)
    limits = partial(ratio_limits, a, b, corners=WEIGHTED_CORNERS, alpha=alpha)
    for gap in 1e-4, 0.01, 0.2:
        u = a.sum(axis=1) / b.sum(axis=1) - gap
        np.testing.assert_array_equal(limits().exceed(u), limits().values() > u)


def test_units_that_only_sort_alike_are_not_merged():
    assert merge_equal_units(np.array([[np.e, 0], [0, 1]]))[-1].tolist() == [1, 1]
    assert merge_equal_units(np.empty((2, 0))).shape == (3, 0)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_unit_of_the_weights_does_not_matter(scale):
    a, b = np.array([[0, 1, 0, 3], [1, 1, 3, 3]]) * scale
    limits = ratio_limits(a, b, [8, 2, 9, 1], corners=WEIGHTED_CORNERS * scale, alpha=0.05)
    assert limits.values() == pytest.approx([0.386144], abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "counts", "group_size", "smaller"),
    [
        ("f2", [50, 4, 2, 3, 3, 1, 5, 32], 1, 0),
        ("f1", [50, 4, 2, 3, 3, 1, 5, 32], 2, 0),
        ("precision", [50, 9, 0, 1, 3, 30, 0, 3], 1, 1),
    ],
)
def test_differences_against_the_slow_version(metric, counts, group_size, smaller):
    corners = paired_cells(metric)
    rows = np.random.default_rng(0).permutation(np.repeat(corners, counts, axis=1), axis=1)
    units = rows.reshape(4, -1, group_size).mean(axis=2)
    limits = ratio_difference_limits(*units, corners=corners.T, alpha=0.01, delta=0.07)
    both = slow_difference(units, corners, 0.01, 0.07)
    assert np.argmin(both) == smaller
    assert limits.values() == pytest.approx([min(both)], abs=1e-6)


@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_running_out_of_steps_does_not_lower_the_limit(steps, monkeypatch):
    monkeypatch.setattr(_roots, "_MOST_STEPS", steps)
    limits = ratio_limits(*cells("f2"), [10, 2, 1, 7], corners=cells("f2").T, alpha=0.05)
    assert limits.values() >= 0.4495305


@pytest.mark.parametrize("metric", ["precision", "f1", "f2", "weighted"])
@pytest.mark.parametrize("m", [3, 16])
def test_coverage_by_enumeration(metric, m):
    if metric == "weighted":
        a, b, corners = np.array([0, 0.5, 0, 4]), np.array([0.5, 0.5, 4, 4]), WEIGHTED_CORNERS
    else:
        a, b, corners = *cells(metric), cells(metric).T
    counts, chances = all_counts(m, 4), distributions(400, 4)
    limits = ratio_limits(a, b, counts, corners=corners, alpha=0.1).values()
    truths = chances @ a / (chances @ b)
    assert 0.05 < worst_miss_rate(probabilities(counts, chances), limits, truths) <= 0.1


@pytest.mark.parametrize("metric", ["precision", "f1", "recall"])
def test_paired_coverage_by_enumeration(metric):
    units, counts, chances = paired_cells(metric), all_counts(7, 8), distributions(300, 8)
    a_pick, b_pick, a_rival, b_rival = units
    if metric == "recall":
        a = a_pick - a_rival
        limits = ratio_limits(a, b_pick, counts, corners=np.c_[a, b_pick], alpha=0.3)
    else:
        limits = ratio_difference_limits(*units, counts, corners=units.T, alpha=0.3, delta=0.3)
    means = units @ chances.T
    truths = means[0] / means[1] - means[2] / means[3]
    assert 0.03 < worst_miss_rate(probabilities(counts, chances), limits.values(), truths) <= 0.3
