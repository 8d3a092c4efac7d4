"""An upper limit on the mean of class means, such as balanced error, by betting."""

import numpy as np
from numpy.typing import ArrayLike

from ._betting import log_mean_wealth, stakes
from ._roots import EXACT, first_rejected
from .arguments import Floats, Mask, Positions
from .limits import KnownLimits, Limits


def class_mean_limits(values: ArrayLike, counts: ArrayLike, *, alpha: float) -> Limits:
    """A level-`alpha` limit on each candidate's mean over the classes of its class means.

    `values` lie in [-1, 1], and `counts[candidate, class, value]` says how often each occurs.
    Every candidate has the same class sizes. A class that is not kept counts as 1.
    """
    times = np.asarray(counts, dtype=float)
    if not times.any():
        return KnownLimits(np.ones(len(times)))
    kept = kept_classes(times[0].sum(axis=1), alpha)
    return _ClassMeanLimits(np.asarray(values, dtype=float), times[:, kept], kept.mean(), alpha)


def kept_classes(sizes: ArrayLike, alpha: float) -> Mask:
    """Which classes to bet on: the smallest one kept limits the stake on all the others."""
    n_rows = np.asarray(sizes)
    ordered = np.sort(n_rows)
    cutoffs = ordered[ordered > 0]
    if not cutoffs.size:
        return n_rows > 0
    costs = np.searchsorted(ordered, cutoffs) - np.log(alpha) / cutoffs
    return n_rows >= cutoffs[np.argmin(costs)]


class _ClassMeanLimits(Limits):
    def __init__(self, values: Floats, counts: Floats, share_kept: float, alpha: float) -> None:
        self._values, self._share_kept, self._needed = values, share_kept, -np.log(alpha)
        sizes = counts[0].sum(axis=1)
        weights = sizes.min() / sizes
        self._counts = counts
        self._stakes = stakes(sizes @ weights**2, alpha)[:, None] * weights

        total = sizes @ weights
        means = counts @ values @ weights / total
        squares = (counts * (values - means[:, None, None]) ** 2).sum(axis=2) @ weights**2
        widths = (np.sqrt(2 * self._needed * squares) + self._needed) / total
        self._starts = means + widths * (1 - means) / (1 - means + widths)
        self._scales = widths / (2 * self._needed)
        super().__init__(self._over_all_classes(self._starts))

    def _over_all_classes(self, limits: Floats) -> Floats:
        return 1 - self._share_kept * (1 - limits)

    def _solve(self, rows: Positions) -> Floats:
        def excess(u: Floats, active: Positions) -> tuple[Floats, float]:
            return self._excess(u, rows[active]), EXACT

        limits = first_rejected(excess, self._starts[rows], self._scales[rows])
        return self._over_all_classes(limits)

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        among_kept = 1 - (1 - u) / self._share_kept
        above = among_kept < 1
        inside = above & (among_kept >= -1)
        above[inside] = self._excess(among_kept[inside], rows[inside]) >= 0
        return above

    def _excess(self, u: Floats, rows: Positions) -> Floats:
        """How far each log wealth is from rejecting its u."""
        gains = (u[:, None] - self._values) / (1 - u[:, None])
        log_factors = np.log1p(self._stakes[:, :, None] * gains[:, None, None, :])
        log_wealths = np.einsum("mskv,mkv->ms", log_factors, self._counts[rows])
        return self._needed - log_mean_wealth(log_wealths)
