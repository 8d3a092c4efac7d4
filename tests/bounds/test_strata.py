from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from marginselect.bounds.strata import Visits, pair_limit

from .outcomes import (
    all_counts,
    distributions,
    last_accepted,
    probabilities,
    slow_plan,
    worst_miss_rate,
)


def limit(values, counts, alpha):
    """From counts by draw, class and value."""
    counts = np.asarray(counts)
    strata, codes = np.divmod(np.arange(counts.size).repeat(counts.ravel()), len(values))
    return Visits(strata, np.asarray(values, dtype=float)[codes], counts.shape[:2]).limit(alpha)


@pytest.mark.parametrize(
    ("values", "counts", "expected"),
    [
        ([0, 1], [(9, 1), (18, 2), (27, 3)], 0.260443),
        ([0, 1], [(9, 1), (18, 2), (27, 3), (0, 0)], 0.445332),
        ([-1, 0, 1], [(2, 7, 1), (1, 19, 0), (3, 25, 2)], 0.132845),
        ([0, 1], [(0, 5), (0, 6), (0, 7)], 1),
        ([0, 1], [(0, 0), (0, 0)], 1),
    ],
)
def test_reference_values(values, counts, expected):
    assert limit(values, [counts], 0.05) == pytest.approx(expected, abs=1e-6)


def random_counts(seed, n_cells):
    rng = np.random.default_rng(seed)
    sizes = [80, *rng.choice([0, 1, 3, 40, 300], size=5)]
    chances = rng.dirichlet([1, 6, 2, 1][:n_cells], size=6)
    return rng.multinomial(rng.binomial(sizes, 0.9, size=(3, 6)), chances)


@pytest.mark.parametrize("seed", range(5))
def test_against_the_slow_version(seed):
    values, counts = np.array([-1, 0, 0.5, 1]), random_counts(seed, 4)

    def log_wealths(draw, u):
        sizes = draw.sum(axis=1)
        for budget, stakes in slow_plan(sizes, 0.003):
            spent = sizes @ stakes / (budget * len(sizes))
            factors = [1 - s + s * spent * (1 - values) / (1 - u) for s in stakes]
            yield np.sum(draw * np.log(factors))

    def accepts(u):
        logs = np.mean([list(log_wealths(draw, u)) for draw in counts], axis=0)
        return np.exp(logs.clip(None, 700)).mean() <= 1 / 0.003

    assert -1e-9 <= limit(values, counts, 0.003) - last_accepted(accepts) <= 1e-7


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_against_the_slow_version(seed):
    sides = [random_counts(seed + shift, 4)[:, :, [0, 3, 1, 2]] for shift in (0, 10)]

    def log_wealths(draw, u):
        for budget, stakes in slow_plan(draw.sum(axis=1), 0.01):
            total = 0
            for (d0, d1, a0, a1), s in zip(draw, stakes, strict=True):
                c = d0 * np.log(1 + s) - d1 * np.log(1 - s)
                total += d1 * np.log(1 - s) + (a1 * np.log(1 + c / (a0 + a1)) if a1 else 0)
                total += budget * u - (budget - (d0 + d1 + a0 + a1) * s)
            yield total

    def limits(side, shares):
        """The u at which the side's wealth is each of these shares of 2 / alpha."""
        ends = [np.mean([list(log_wealths(draw, u)) for draw in side], axis=0) for u in (0, 1)]
        grid = np.linspace(-1, 3, 20_001)[:, None]
        logs = logsumexp(ends[0] + grid * (ends[1] - ends[0]), axis=1) - np.log(8)
        return np.interp(np.log(shares * 2 / 0.01), logs, grid[:, 0])

    shares = np.linspace(0.001, 0.999, 999)
    worst = np.max(limits(sides[0], shares) + limits(sides[1], 1 - shares))
    found = pair_limit([side.reshape(3, 6, 2, 2).astype(float) for side in sides], 0.01)
    assert -1e-7 <= found - min(worst, 1) <= 2e-3


@pytest.mark.parametrize(
    ("values", "sizes"),
    [([0, 1], (4, 7, 12)), ([0, 1], (1, 12, 12)), ([0, 1], (0, 9, 9)), ([-1, 0, 1], (2, 3, 4))],
)
def test_coverage_by_enumeration(values, sizes):
    joint, truths, outcomes = np.ones((300, 1)), 0, []
    for seed, size in enumerate(sizes):
        counts, chances = all_counts(size, len(values)), distributions(300, len(values), seed)
        joint = (joint[:, :, None] * probabilities(counts, chances)[:, None]).reshape(300, -1)
        truths += chances @ values / len(sizes)
        outcomes.append(counts)
    limits = np.array([limit(values, [counts], 0.2) for counts in product(*outcomes)])
    assert 0.005 < worst_miss_rate(joint, limits, truths) <= 0.2


@pytest.mark.parametrize("sizes", [(12,), (3, 4)])
def test_coverage_of_one_side_of_a_pair_by_enumeration(sizes):
    joint, truths, outcomes = np.ones((600, 1)), 0, []
    for seed, size in enumerate(sizes):
        counts, chances = all_counts(size, 4), distributions(600, 4, seed)
        joint = (joint[:, :, None] * probabilities(counts, chances)[:, None]).reshape(600, -1)
        shared = chances[:, 3] / chances[:, 2:].sum(axis=1).clip(1e-300)
        truths += (chances[:, 1] * (1 - shared) - chances[:, 0] * shared) / len(sizes)
        outcomes.append(counts.astype(float))
    limits = [pair_limit([np.reshape(own, (1, -1, 2, 2))], 0.3) for own in product(*outcomes)]
    assert 0.01 < worst_miss_rate(joint, np.array(limits), truths) <= 0.3
