"""Every outcome of a small sample with its exact probability, for exact miss rates."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import gammaln, xlogy


def all_counts(m, n_cells):
    """Every way in which m rows can fall into the cells."""
    rows = combinations_with_replacement(range(n_cells), m)
    return np.array([np.bincount(np.array(row, dtype=int), minlength=n_cells) for row in rows])


def probabilities(counts, chances):
    """Multinomial probabilities, with a row for each distribution and a column for each outcome."""
    orderings = gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
    return np.exp(orderings + xlogy(counts, chances[:, None, :]).sum(axis=2))


def distributions(n, n_cells, seed=0):
    """Distributions over the cells, from even ones to ones in which most cells are very rare."""
    rng = np.random.default_rng(seed)
    strengths = rng.choice([0.1, 0.4, 2], size=n)
    return np.array([rng.dirichlet(np.full(n_cells, strength)) for strength in strengths])


def worst_miss_rate(chances, limits, truths):
    assert np.allclose(chances.sum(axis=1), 1)
    return (chances * (limits < truths[:, None] - 1e-12)).sum(axis=1).max()


def last_accepted(accepts, low=-1.0, high=1.0):
    for _ in range(34):
        middle = (low + high) / 2
        low, high = (middle, high) if accepts(middle) else (low, middle)
    return high


def slow_plan(sizes, alpha, reads=1):
    """For each of the eight bets, the budget of a stratum and every stratum's stake."""
    log = reads * np.log(1 / alpha)
    c = min(sorted(set(sizes) - {0}), key=lambda c: (log + sum(max(c - n, 0) for n in sizes)) / c)
    n = sum(size * min(1, c / size) ** 2 for size in sizes if size)
    for t in 1 - np.exp(-np.geomspace(min(1, 2 * np.sqrt(log / n)), 5, 8)):
        yield c * t, np.array([min(c * t / max(size, 1), max(t, 0.75)) for size in sizes])
