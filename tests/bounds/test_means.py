import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, multinomial

from marginselect.bounds import _value_counts, dirichlet, mean_upper_bound
from marginselect.bounds.dirichlet import log_tails, upper_limits
from marginselect.bounds.means import mean_limits

from .outcomes import all_counts, distributions, probabilities, worst_miss_rate


@pytest.mark.parametrize(
    ("plus", "minus", "m", "alpha", "expected"),
    [
        (0, 0, 1, 0.05, 0.950000000),
        (0, 0, 100, 0.05, 0.029513050),
        (1, 1, 10, 0.05, 0.343599682),
        (2, 3, 10, 0.025, 0.418615229),
        (4, 6, 10, 0.05, 0.392925575),
        (30, 0, 30, 0.05, 1),
        (3, 5, 200, 0.005, 0.035625529),
        (3, 5, 200, 1e-9, 0.120861898),
        (0, 12, 200, 0.005, -0.015236645),
        (10, 20, 1000, 0.001, 0.008247646),
        (0, 400, 1000, 0.001, -0.351220018),
        (2, 900, 1000, 0.0001, -0.855169321),
        (500, 20, 1000, 0.0001, 0.542985822),
        (200, 200, 5000, 0.001, 0.012615771),
        (40000, 41000, 1000000, 1e-5, 0.000214803),
    ],
)
def test_paired_reference_values(plus, minus, m, alpha, expected):
    limit = mean_upper_bound([1, -1, 0], [plus, minus, m - plus - minus], delta=alpha)
    assert limit == pytest.approx(expected, abs=1e-8)


def test_reference_value_with_and_without_counts():
    values, counts = [0, 0.25, 0.5, 1], [30, 6, 3, 1]
    assert mean_upper_bound(values, counts) == pytest.approx(0.191495800, abs=1e-8)
    assert mean_upper_bound(np.repeat(values, counts)) == mean_upper_bound(values, counts)


def test_zero_one_values_give_clopper_pearson():
    assert mean_upper_bound([True] * 7 + [False] * 93) == pytest.approx(beta.isf(0.05, 8, 93))


def test_limit_follows_a_change_of_scale():
    values = np.array([0.1, 0.4, 0.4, 0.9])
    assert mean_upper_bound(10 * values - 3, top=7) == pytest.approx(
        10 * mean_upper_bound(values) - 3
    )


def exact_tail(values, u):
    """P(sum D_i v_i > u) as a divided difference, with ties split by far less than a float."""
    with mpmath.workdps(40 * len(values)):
        knots = [mpmath.mpf(v) + i * mpmath.mpf(10) ** -25 for i, v in enumerate(values)]
        terms = (
            mpmath.fprod((v - u) / (v - w) for w in knots if w is not v) for v in knots if v > u
        )
        return float(mpmath.fsum(terms))


@given(
    st.lists(st.tuples(st.integers(-1000, 900), st.integers(1, 15)), min_size=1, max_size=4),
    st.sampled_from([0.9, 0.3, 0.05, 1e-3, 1e-7]),
)
def test_limit_is_the_exact_quantile(pairs, alpha):
    values = [value / 1000 for value, count in pairs for _ in range(count)]
    limit = mean_upper_bound(values, delta=alpha)
    assert (
        exact_tail([*values, 1], limit + 1e-14) <= alpha <= exact_tail([*values, 1], limit - 1e-8)
    )


@given(st.lists(st.integers(0, 10**9), min_size=3, max_size=3), st.integers(1, 200))
def test_extreme_counts_and_levels_stay_between_the_mean_and_the_top(counts, digits):
    counts[1] += 1
    limit = mean_upper_bound([-1, 0, 1], counts, delta=10.0**-digits)
    assert (counts[2] - counts[0]) / sum(counts) <= limit <= 1


@pytest.mark.parametrize("m", [1, 5, 20, 45])
@pytest.mark.parametrize("alpha", [0.2, 0.05, 0.001])
def test_paired_coverage_by_enumerating_every_outcome(m, alpha):
    outcomes = np.array([(b, m - a - b, a) for a in range(m + 1) for b in range(m + 1 - a)])
    limits = upper_limits(np.array([-1.0, 0, 1]), outcomes.astype(float), 1.0, alpha)
    worst = 0
    # The miss rate peaks where the true mean is just above one of the limits.
    for mean in np.quantile(limits[limits < 1], np.linspace(0, 1, 60), method="nearest") + 1e-9:
        for disagreement in abs(mean) + (1 - abs(mean)) * np.array([0, 0.02, 0.1, 0.3, 0.6, 1]):
            chances = [(disagreement - mean) / 2, 1 - disagreement, (disagreement + mean) / 2]
            missed = outcomes[limits < mean]
            worst = max(worst, multinomial.pmf(missed, m, np.clip(chances, 0, 1)).sum())
    assert 0.9 * alpha < worst <= alpha * (1 + 1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": []}, "values"),
        ({"values": [0, np.nan]}, "values"),
        ({"values": [0, 2]}, "top"),
        ({"values": ["a"]}, "values"),
        ({"values": [0, 1], "counts": [1]}, "counts"),
        ({"values": [0, 1], "counts": [3, -1]}, "counts"),
        ({"values": [0, 1], "counts": [0, 0]}, "counts"),
        ({"values": [0], "top": np.inf}, "top"),
        ({"values": [0], "delta": 1}, "delta"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mean_upper_bound(**arguments)


@pytest.mark.parametrize(("wrong", "m"), [(0, 10**9), (3, 10**6), (40, 100)])
@pytest.mark.parametrize("alpha", [1e-3, 1e-20, 1e-100])
def test_clopper_pearson_is_accurate_at_tiny_levels(wrong, m, alpha):
    limit = mpmath.mpf(mean_upper_bound([0, 1], [m - wrong, wrong], delta=alpha))
    with mpmath.workdps(40):
        terms = [
            mpmath.binomial(m, k) * limit**k * (1 - limit) ** (m - k) for k in range(wrong + 1)
        ]
        assert float(mpmath.fsum(terms) / alpha) == pytest.approx(1, abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 12)), min_size=1, max_size=4),
    st.integers(5, 7),
)
def test_tails_are_exact_and_never_too_small(pairs, top):
    values, counts = np.array(pairs, dtype=float).T
    found = np.exp(log_tails(values[None], counts[None], np.array([float(top)])))[0]
    exact = exact_tail([*np.repeat(values, counts.astype(int)), top], -(mpmath.mpf(10) ** -20))
    assert exact * (1 - 1e-14) <= found <= exact * (1 + 1e-7)


def test_an_integral_that_fails_gives_the_trivial_limit(monkeypatch):
    monkeypatch.setattr(dirichlet, "_PATHS", ((0.35, 1.0),))
    assert mean_limits([0, 0.2, 1], [16, 3, 1], top=1, alpha=0.05).exceed(0.245)
    assert mean_upper_bound([0, 0.2, 1], [16, 3, 1]) == pytest.approx(1)


def test_running_out_of_steps_does_not_lower_the_limit(monkeypatch):
    monkeypatch.setattr(dirichlet, "_MOST_STEPS", 1)
    assert mean_upper_bound([0, 0.2, 1], [16, 3, 1]) >= 0.242762


def test_reference_values_for_bounded_losses():
    few = mean_limits([0, 0.2, 1], [16, 3, 1], top=1, alpha=0.05)
    assert few.values() == pytest.approx([0.242762], abs=1e-6)
    many = (np.arange(1000) / 999) ** 2
    assert mean_limits(many, top=1, alpha=0.05).values() == pytest.approx([0.350137], abs=1e-6)
    assert mean_upper_bound(many) == pytest.approx(0.349814, abs=1e-6)


def samples_to_round():
    rng = np.random.default_rng(0)
    grid = rng.integers(255, size=900)
    return {
        "uniform": rng.random(600),
        "tiny with outliers": np.append(rng.random(800) * 1e-3, [1, 0.7]),
        "differences": rng.normal(size=700).clip(-4, 4) / 4,
        "all rounded down": np.append((grid + 0.49 - rng.random(900) / 100) / 255, [0, 1]),
        "varied only late": np.append(np.zeros(1500), rng.random(400)),
        "nearly all at the top": 1 - rng.random(300) * 1e-9,
    }


@pytest.mark.parametrize("name", samples_to_round())
@pytest.mark.parametrize("alpha", [0.05, 1e-5])
def test_rounding_never_lowers_the_limit_and_costs_little(name, alpha):
    values = samples_to_round()[name]
    exact = mean_upper_bound(values, delta=alpha)
    (rounded,) = mean_limits(values, top=1, alpha=alpha).values()
    assert exact <= rounded <= exact + 0.07 * (exact - values.mean())
    assert rounded <= 1


def test_rounding_treats_counts_as_repeats():
    rng = np.random.default_rng(0)
    values, counts = rng.random(500), rng.integers(4, size=500)
    counted = mean_limits(values, counts, top=1, alpha=0.01).values()
    repeated = mean_limits(np.repeat(values, counts), top=1, alpha=0.01).values()
    assert counted == pytest.approx(repeated, abs=1e-10)


@pytest.mark.parametrize("most_values", [256, 2])
def test_coverage_of_bounded_losses_by_enumeration(most_values, monkeypatch):
    monkeypatch.setattr(_value_counts, "_MOST_VALUES", most_values)
    monkeypatch.setattr(_value_counts, "_GRID", np.arange(float(most_values)))
    values, counts = np.array([0, 0.04, 0.45, 1]), all_counts(14, 4)
    chances = distributions(400, 4)
    limits = mean_limits(values, counts, top=1, alpha=0.1).values()
    assert 0.05 < worst_miss_rate(probabilities(counts, chances), limits, chances @ values) <= 0.1
