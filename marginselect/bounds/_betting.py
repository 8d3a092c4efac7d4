"""What the betting bounds share.

Each bound averages the wealth of eight bets against "the true value is u". The wealth has mean at
most 1 when that is so, and u is rejected when it reaches 1 / alpha.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from .arguments import Floats

N_STAKES = 8
_PRECISION = 1e-10


def stakes(n: float | Floats, alpha: float) -> Floats:
    """From the best stake for n values of the largest variance up to nearly everything."""
    smallest = np.minimum(1.0, 2 * np.sqrt(-np.log(alpha) / np.maximum(n, 1)))
    return -np.expm1(-np.geomspace(smallest, 5, N_STAKES))


def equal_budgets(sizes: Floats, alpha: float, reads: int = 1) -> tuple[Floats, Floats]:
    """From `sizes[draw, stratum]`: `budgets[bet, draw, 1]` and `stakes[bet, draw, stratum]`.

    Every stratum has the same budget, which its size times its stake cannot exceed. What a small
    one leaves unspent counts as lost. Each row is read by `reads` strata.
    """
    ordered = np.sort(sizes, axis=1)
    unspent = ordered * np.arange(1, sizes.shape[1] + 1) - ordered.cumsum(axis=1)
    costs = np.where(ordered > 0, (unspent - reads * np.log(alpha)) / ordered.clip(1), np.inf)
    full = np.take_along_axis(ordered, costs.argmin(axis=1, keepdims=True), axis=1).clip(1)
    effective = np.minimum(sizes, full**2 / sizes.clip(1)).sum(axis=1, keepdims=True)
    usual = stakes(effective / reads, alpha)
    return full * usual, within_budget(full * usual, sizes, usual)


def within_budget(budgets: Floats, sizes: Floats, usual: Floats) -> Floats:
    """A small stratum raises its stake, but not so far that one mistake would ruin the bet."""
    return np.minimum(budgets / sizes.clip(1), np.maximum(usual, 0.75))


def betting_limit(log_wealths: Callable[[float], Floats], alpha: float) -> float:
    """Just above the u in [-1, 1] at which the mean wealth, which rises with u, is 1 / alpha."""

    def excess(u: float) -> float:
        return float(np.logaddexp.reduce(log_wealths(u)) + np.log(alpha / N_STAKES))

    if excess(-1.0) > 0:
        return -1.0
    if excess(1 - 4 * _PRECISION) < 0:
        return 1.0
    return brentq(excess, -1.0, 1 - 4 * _PRECISION, xtol=_PRECISION) + 2 * _PRECISION
