"""Upper limits on the means of bounded values: the inequality under most certificates."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ._value_counts import count_values
from .arguments import Floats, Mask, Positions, check_delta, in_range
from .dirichlet import log_tails, upper_limits
from .limits import Limits


def mean_upper_bound(
    values: ArrayLike, counts: ArrayLike | None = None, *, top: float = 1.0, delta: float = 0.05
) -> float:
    """Upper confidence limit on the mean of independent values, none of which can exceed `top`.

    This is Gaffke's bound. For values of 0 and 1 it equals the Clopper-Pearson limit.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        The observations.
    counts : array-like of shape (n_values,), optional
        How often each value was observed. Once each by default.
    top : float, default=1.0
        The largest value that could have occurred, known before seeing the data.
    delta : float, default=0.05
        The limit is below the true mean with probability at most this.

    Returns
    -------
    float
        An upper limit on the true mean.

    Examples
    --------
    >>> round(mean_upper_bound([0, 0.25, 0.5, 1], counts=[30, 6, 3, 1]), 6)
    0.191496
    """
    top = float(in_range("top", top, -np.inf, np.inf, "()"))
    observed = np.asarray(values)
    if observed.ndim != 1 or not observed.size:
        raise ValueError(f"values must be 1-D and not empty; got shape {observed.shape}.")
    if observed.dtype == bool:
        observed = observed.astype(float)
    observed = in_range("values (limited by top)", observed, -np.inf, top, "(]")
    times = np.ones(len(observed)) if counts is None else counts
    times = in_range("counts", times, 0, np.inf, "[)")
    if times.shape != observed.shape:
        raise ValueError(f"counts has shape {times.shape}, but values has {observed.shape}.")
    if times.sum() < 1:
        raise ValueError("counts must add up to at least one observation.")
    distinct, position = np.unique(observed, return_inverse=True)
    merged = np.bincount(position, weights=times).astype(np.float64)
    return float(upper_limits(distinct[None], merged[None], top, check_delta(delta))[0])


def mean_limits(
    values: ArrayLike, counts: ArrayLike | None = None, *, top: float, alpha: float
) -> Limits:
    """A level-`alpha` limit on the mean of each row of `values`, none of which can exceed `top`.

    `counts` says how often each value occurs, and the two broadcast. A row with more than 256
    distinct values is rounded, which raises its limit slightly.
    """
    samples = np.atleast_2d(np.asarray(values, dtype=float))
    times = None
    if counts is not None:
        samples, times = np.broadcast_arrays(samples, np.asarray(counts, dtype=float))
    return _MeanLimits(samples, times, top, alpha)


class _MeanLimits(Limits):
    def __init__(self, samples: Floats, times: Floats | None, top: float, alpha: float) -> None:
        self._top = top
        self._counted = count_values(samples, times, np.full(len(samples), float(top)), alpha)
        values, counts, tops, levels = self._counted
        values = np.column_stack([tops, values])
        counts = np.column_stack([np.ones(len(values)), counts])
        n = counts.sum(axis=1)
        mean = (counts * values).sum(axis=1) / n
        spread = np.sqrt((counts * (values - mean[:, None]) ** 2).sum(axis=1)) / n
        super().__init__(mean - ndtri(levels) * spread)

    def _solve(self, rows: Positions) -> Floats:
        values, counts, tops, levels = (part[rows] for part in self._counted)
        return np.minimum(upper_limits(values, counts, tops, levels), self._top)

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        values, counts, tops, levels = (part[rows] for part in self._counted)
        tails = log_tails(values - u[:, None], counts, tops - u, near=np.log(levels))
        return (tails >= np.log(levels)) & (u < self._top)
