"""How many validation rows a target oracle bound takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Floats, check_delta, in_range, size, unwrap
from .dirichlet import upper_limits

DIFFERENCES = np.array([-1.0, 0.0, 1.0])
_MOST_ROWS = 10**13


def required_validation_size(
    oracle_bound: ArrayLike,
    n_candidates: ArrayLike,
    *,
    disagreement: ArrayLike,
    delta: float = 0.05,
) -> Any:
    """The fewest validation rows at which two tied candidates give an oracle bound under a target.

    Parameters
    ----------
    oracle_bound : float or array-like
        The target, in (0, 1].
    n_candidates : int or array-like
        How many candidates will be compared.
    disagreement : float or array-like
        The share of rows on which exactly one of the two is wrong.
    delta : float, default=0.05
        The failure probability of the planned certificate.

    Returns
    -------
    int or ndarray
        The number of rows.

    Examples
    --------
    >>> required_validation_size(0.02, 30, disagreement=0.05)
    1227
    """
    delta = check_delta(delta)

    def plan(target: float, candidates: float, share: float) -> int:
        if candidates == 1:
            return 1
        return rows_for_tie(target, np.ones(1), np.array([share]), delta / (candidates - 1))

    return unwrap(
        np.vectorize(plan, otypes=[np.int64])(
            in_range("oracle_bound", oracle_bound, 0, 1, "(]"),
            size("n_candidates", n_candidates),
            in_range("disagreement", disagreement, 0, 1),
        )
    )


def rows_for_tie(target: float, shares: Floats, disagreements: Floats, alpha: float) -> int:
    """The fewest rows, dealt to samples in `shares`, whose mean limit for a tie is under target."""
    outcomes = np.column_stack([disagreements / 2, 1 - disagreements, disagreements / 2])

    def too_few(rows: int) -> bool:
        if rows > _MOST_ROWS:
            raise ValueError(f"oracle_bound={target:g} would take over {_MOST_ROWS:.0e} rows.")
        counts = rows * shares[:, None] * outcomes
        if counts.sum(axis=1).min() < 1 - 1e-9:
            return True
        return bool(upper_limits(DIFFERENCES, counts, 1.0, alpha).mean() >= target)

    return last_true(too_few) + 1


def last_true(holds: Callable[[int], bool]) -> int:
    """The largest n for which `holds`, if it is true up to some n and false beyond; else 0."""
    low, high = 0, 1
    while holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
