"""Turning a test of "the true value is u" into the largest u that it does not reject."""

from collections.abc import Callable

import numpy as np

from .arguments import Floats, Positions

EXACT = 1e-7  # a tolerance that leaves about 1e-8 of error in a limit
_NARROW = 1e-10
_SECANT_STEPS = 12  # after these, every other step halves the bracket
_MOST_STEPS = 100


def first_rejected(
    excess: Callable[[Floats, Positions], tuple[Floats, float | Floats]],
    guesses: Floats,
    scales: Floats,
) -> Floats:
    """For many falling functions on [-1, 1], a point just past where each turns negative.

    `excess(u, rows)` evaluates those rows' functions, and says how far below zero is close enough.
    Each is expected to cross zero near its guess, falling by 1 over its scale. The result is a
    point at which a negative value was seen, or else 1, so failing to converge can only raise it.
    """
    count = len(guesses)
    low, high = np.full(count, -1.0), np.ones(count)
    last_u, last_miss = np.full((2, count), np.nan)
    active = np.arange(count)
    u = np.clip(guesses, _NARROW / 2 - 1, 1 - _NARROW / 2)
    for step in range(_MOST_STEPS):
        found, tolerance = excess(u, active)
        rejected = found < 0
        low[active] = np.where(rejected, low[active], u)
        high[active] = np.where(rejected, u, high[active])
        miss = found + tolerance / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            if step:
                scales = (last_u[active] - u) / (miss - last_miss[active])
            secant = u + miss * scales
        last_u[active], last_miss[active] = u, miss

        secant = np.clip(secant, _NARROW / 2 - 1, 1 - _NARROW / 2)
        trusted = np.isfinite(found) & (low[active] < secant) & (secant < high[active])
        if step > _SECANT_STEPS and step % 2:
            trusted[:] = False
        u = np.where(trusted, secant, (low[active] + high[active]) / 2)
        settled = rejected & (found > -tolerance)
        going_on = ~settled & (high[active] - low[active] > _NARROW)
        active, u = active[going_on], u[going_on]
        if not active.size:
            break
    return high
