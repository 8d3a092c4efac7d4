"""Upper limits on a ratio of means, E[a] / E[b], and on the difference of two such ratios.

At the true ratio u, a - u b has mean zero. So the limit is the largest u at which Gaffke's limit
on the mean of a - u b is still at least zero.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, ndtri_exp

from ._roots import EXACT, first_rejected
from ._value_counts import count_values, starts_with_distinct
from .arguments import Floats, Mask, Positions, row_blocks
from .dirichlet import log_tails
from .limits import Limits

_RIVAL_SHARE = 0.1  # of delta, for each end of the interval on the rival's ratio
_PAIRED_SHARE = 0.6  # of alpha
_UNPAIRED_SHARE = 0.2  # of alpha
_UNITS_PER_BLOCK = 2**17
_HARDLY_REPEATING = 500  # different units, among the first 512
# Rounding makes the test jitter, so a limit on rounded values stops within this many standard
# errors of its root. The rival's interval hardly affects the result and can stop further off.
_ROUNDED_TOLERANCE, _INTERVAL_TOLERANCE = 2e-3, 0.1
_AIM = 0.8  # of the tolerance; over half, since rounding raises the root a little


def ratio_limits(
    a: ArrayLike,
    b: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    corners: ArrayLike,
    alpha: float,
) -> Limits:
    """A level-`alpha` limit on E[a] / E[b] for each row, where b >= 0 and the ratio is in [-1, 1].

    `a`, `b` and `counts` broadcast to (candidates, units). `corners` lists pairs (a, b) whose
    convex hull holds every unit that could have occurred. An empty denominator gives 1.
    """
    (numerators, denominators), times = _broadcast([a, b], counts)
    extremes = np.asarray(corners, dtype=float)
    return _RatioLimits(numerators, denominators, times, extremes[:, 0], extremes[:, 1], alpha)


def ratio_difference_limits(
    a_pick: ArrayLike,
    b_pick: ArrayLike,
    a_rival: ArrayLike,
    b_rival: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    corners: ArrayLike,
    alpha: float,
    delta: float,
) -> Limits:
    """Limits on the pick's ratio minus each rival's, where 0 <= a <= b for both.

    `corners` lists the extreme (a_pick, b_pick, a_rival, b_rival). One rival's limits against any
    number of picks fail with probability at most delta / 5, plus 0.8 alpha for each pick.
    """
    units, times = _broadcast([a_pick, b_pick, a_rival, b_rival], counts)
    return _DifferenceLimits(units, times, list(np.asarray(corners, dtype=float).T), alpha, delta)


def merge_equal_units(units: Floats) -> Floats:
    """A table with a column for each unit, with equal ones merged and their counts as a last row.

    Groups of a few rows mostly repeat, and every step towards a limit reads all the units. Those
    that hardly repeat, as with continuous weights, are left as they are.
    """
    # Any order would be exact. This one brings equal columns together much faster than lexsort.
    keys = np.exp(np.arange(len(units))) @ units
    if starts_with_distinct(keys, _HARDLY_REPEATING):
        return np.vstack([units, np.ones(len(keys))])
    ordered = units.take(np.argsort(keys), axis=1)
    is_new = np.ones(units.shape[1], dtype=bool)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    firsts = np.flatnonzero(is_new)
    return np.vstack([ordered[:, firsts], np.diff(firsts, append=units.shape[1])])


def _broadcast(
    columns: list[ArrayLike], counts: ArrayLike | None
) -> tuple[list[Floats], Floats | None]:
    if counts is not None:
        columns = [*columns, counts]
    floats = [np.atleast_2d(np.asarray(column, dtype=float)) for column in columns]
    arrays = list(np.broadcast_arrays(*floats))
    if counts is None:
        return arrays, None
    return arrays[:-1], arrays[-1]


def _take(counts: Floats | None, rows: Positions | slice) -> Floats | None:
    return None if counts is None else counts[rows]


def _sums(left: Floats, right: Floats, counts: Floats | None) -> Floats:
    """Each row's sum of left * right over its units."""
    if counts is None:
        return np.einsum("ij,ij->i", left, right)
    return np.einsum("ij,ij,ij->i", left, right, counts)


class _RatioLimits(Limits):
    def __init__(
        self,
        a: Floats,
        b: Floats,
        counts: Floats | None,
        corner_a: Floats,
        corner_b: Floats,
        alpha: float,
        tolerance: float = _ROUNDED_TOLERANCE,
    ) -> None:
        self._tolerance = tolerance
        self._a, self._b, self._counts, self._alpha = a, b, counts, alpha
        self._corner_a = np.broadcast_to(corner_a, (len(a), len(corner_b)))
        self._corner_b = corner_b

        # The delta method, with the worst corner as one more unit, says where to look.
        worst = self._corner_a.max(axis=1)
        ones = np.broadcast_to(1.0, a.shape)
        self._sum_a, self._sum_b = _sums(a, ones, counts), _sums(b, ones, counts)
        total = np.maximum(self._sum_b + worst, 1e-100)
        ratio = (self._sum_a + worst) / total
        squares = _sums(a, a, counts) - 2 * ratio * _sums(a, b, counts)
        squares += ratio**2 * _sums(b, b, counts) + (worst * (1 - ratio)) ** 2
        self._ratios, self._totals = ratio, total
        self._scales = np.sqrt(np.abs(squares)) / total
        super().__init__(np.minimum(ratio - ndtri(alpha) * self._scales, 1))

    def _solve(self, rows: Positions) -> Floats:
        def excess(u: Floats, active: Positions) -> tuple[Floats, Floats]:
            return self._excess(u, rows[active])

        starts = np.empty(len(rows))
        for block in row_blocks(len(rows), self._a.shape[1], _UNITS_PER_BLOCK):
            starts[block] = self._start(rows[block])
        return first_rejected(excess, starts, self._scales[rows])

    def _start(self, rows: Positions) -> Floats:
        """A guess corrected for skew (Cornish and Fisher). It is often within the tolerance."""
        b, counts, z = self._b[rows], _take(self._counts, rows), -ndtri(self._alpha)
        centred = self._a[rows] - self._ratios[rows, None] * b
        squared = centred * centred
        spread = np.maximum(self._scales[rows] * self._totals[rows], 1e-100)
        skew = (z**2 - 1) / 3 * _sums(squared, centred, counts) / spread**3
        shrinkage = z**2 * _sums(centred, b, counts) / (spread * self._totals[rows])
        shift = np.clip(skew - shrinkage, -1, 1) + _AIM * self._tolerance
        # The last bits depend on the order of the sums, and can decide whether values are rounded.
        return np.round(self.guesses[rows] + shift * self._scales[rows], 10)

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        # A log-concave sum is above its mean with a chance of at least 1/e (Grünbaum), so no
        # value below the observed ratio is rejected at a lower level.
        tested = np.clip(u, -1, 1)
        above = (tested * self._sum_b[rows] < self._sum_a[rows]) & (self._alpha < 1 / np.e)
        excess, _ = self._excess(tested[~above], rows[~above], sign_only=True)
        above[~above] = excess >= 0
        return (u < -1) | (above & (u < 1))

    def _excess(self, u: Floats, rows: Positions, sign_only: bool = False) -> tuple[Floats, Floats]:
        """How far each u is from being rejected, and a tolerance, both in normal deviates."""
        tops = (self._corner_a[rows] - u[:, None] * self._corner_b).max(axis=1)
        excess, tolerance = np.empty((2, len(rows)))
        for block in row_blocks(len(rows), self._a.shape[1], _UNITS_PER_BLOCK):
            centred = self._a[rows[block]] - u[block, None] * self._b[rows[block]]
            times = _take(self._counts, rows[block])
            values, counts, raised, levels = count_values(centred, times, tops[block], self._alpha)
            needed = np.log(levels)
            tails = log_tails(values, counts, raised, needed if sign_only else None)
            excess[block] = ndtri_exp(tails) - ndtri_exp(needed)
            tolerance[block] = np.where(levels < self._alpha, self._tolerance, EXACT)
        return excess, tolerance


class _DifferenceLimits(Limits):
    """Berger and Boos's method: the worst case over an interval for the rival's own ratio."""

    def __init__(
        self,
        units: list[Floats],
        counts: Floats | None,
        corners: list[Floats],
        alpha: float,
        delta: float,
    ) -> None:
        a_pick, b_pick, a_rival, b_rival = units
        lows, highs = _interval(a_rival, b_rival, counts, corners[2:], _RIVAL_SHARE * delta)
        worst = np.empty(a_pick.shape)
        for block in row_blocks(len(worst), a_pick.shape[1], _UNITS_PER_BLOCK):
            columns = [column[block] for column in units]
            worst[block] = _worst_numerator(columns, lows[block], highs[block])
        worst_corners = _worst_numerator(corners, lows, highs)
        corner_a, corner_b = corners[:2]
        paired, unpaired = _PAIRED_SHARE * alpha, _UNPAIRED_SHARE * alpha
        self._paired = _RatioLimits(worst, b_pick, counts, worst_corners, corner_b, paired)
        self._own = _RatioLimits(a_pick, b_pick, counts, corner_a, corner_b, unpaired)
        self._lows = lows
        super().__init__(np.minimum(self._paired.guesses, self._own.guesses - lows))

    def _solve(self, rows: Positions) -> Floats:
        limits = self._paired.values(rows)
        smaller = ~self._own.exceed(limits + self._lows[rows], rows)
        unpaired = self._own.values(rows[smaller]) - self._lows[rows[smaller]]
        limits[smaller] = np.minimum(limits[smaller], unpaired)
        return limits

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        above = self._paired.exceed(u, rows)
        above[above] = self._own.exceed((u + self._lows[rows])[above], rows[above])
        return above


def _interval(
    a: Floats, b: Floats, counts: Floats | None, corners: list[Floats], alpha: float
) -> tuple[Floats, Floats]:
    """A lower and an upper limit on a ratio in [0, 1], each at level `alpha`."""
    corner_a, corner_b = corners
    ratio = _RatioLimits(a, b, counts, corner_a, corner_b, alpha, _INTERVAL_TOLERANCE)
    rest = _RatioLimits(b - a, b, counts, corner_b - corner_a, corner_b, alpha, _INTERVAL_TOLERANCE)
    return 1 - rest.values(), ratio.values()


def _worst_numerator(units: list[Floats], lows: Floats, highs: Floats) -> Floats:
    """The largest a_pick - a_rival - r (b_pick - b_rival) for r between a row's low and high."""
    a_pick, b_pick, a_rival, b_rival = units
    extra = b_pick - b_rival
    return a_pick - a_rival - np.where(extra > 0, lows[:, None], highs[:, None]) * extra
