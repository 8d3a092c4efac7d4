"""Upper limits on 1 - AUC and on a difference of AUCs, by betting on every pair of rows at once.

The smaller class has n rows and the larger N. d[i, j] is the loss on a pair, and A = 1 - s d for a
stake s. The wealth against a true value u is C(s) / (1 - s u)^n, where C is the minimum over
x > 0 of prod_i mean_j(A[i, j] x[j]) * mean(x)^(N - n) / prod_j x[j].
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._betting import N_STAKES, log_mean_wealth, stakes
from .arguments import Floats, Mask, Positions
from .limits import KnownLimits, Limits

_MOST_STEPS = 200
_ALLOWANCE = 1e-9  # taken off log C, to cover rounding in the sums
_ROUGH, _FINE = 0.3, 1e-7  # the doubt left in a stake's wealth, as a share of 1 / alpha


def auc_losses(scores: ArrayLike, positive: ArrayLike) -> Floats:
    """1 - AUC for each row of `scores`, with a tie as half a mistake. Both classes must occur."""
    is_positive = np.asarray(positive, dtype=bool)
    losses = []
    for row in np.atleast_2d(scores):
        negatives, positives = np.sort(row[~is_positive]), np.sort(row[is_positive])
        below, not_above = _places(negatives, positives)
        losses.append(1 - (below + not_above).mean() / (2 * len(negatives)))
    return np.array(losses)


def auc_limits(scores: ArrayLike, positive: ArrayLike, *, alpha: float) -> Limits:
    """A level-`alpha` limit on 1 - AUC for each row of `scores`. A missing class gives 1."""
    return _limits(np.atleast_2d(scores), None, np.asarray(positive, dtype=bool), alpha)


def auc_difference_limits(
    pick_scores: ArrayLike, rival_scores: ArrayLike, positive: ArrayLike, *, alpha: float
) -> Limits:
    """A level-`alpha` limit on each rival's AUC minus the pick's. The scores broadcast."""
    picks, rivals = np.broadcast_arrays(np.atleast_2d(pick_scores), np.atleast_2d(rival_scores))
    return _limits(picks, rivals, np.asarray(positive, dtype=bool), alpha)


def _limits(scores: Floats, rivals: Floats | None, positive: Mask, alpha: float) -> Limits:
    if positive.all() or not positive.any():
        return KnownLimits(np.ones(len(scores)))
    return _AucLimits(scores, rivals, positive, alpha)


def _places(ordered: Floats, scores: Floats) -> tuple[Positions, Positions]:
    """How many of `ordered` are below each score, and how many are not above it."""
    return np.searchsorted(ordered, scores, "left"), np.searchsorted(ordered, scores, "right")


class _Below:
    """Sums of weights on one class's rows, over those scored below each row of the other class."""

    def __init__(self, summed: Floats, order: Positions, others: Floats, others_order: Positions):
        self._order = order
        self._below, self._not_above = np.empty((2, len(others)), dtype=np.intp)
        places = _places(summed[order], others[others_order])  # sorted needles are much faster
        self._below[others_order], self._not_above[others_order] = places

    def sums(self, weights: Floats) -> Floats:
        """One sum for each row of `weights` and each other row. A tie counts half."""
        running = np.zeros((len(weights), len(self._order) + 1))
        np.cumsum(weights.take(self._order, axis=1), axis=1, out=running[:, 1:])
        return (running.take(self._below, axis=1) + running.take(self._not_above, axis=1)) / 2


class _Mistakes:
    """One model's matrix d, as its products with vectors: forming it would take n N cells."""

    def __init__(self, scores: Floats, positive: Mask) -> None:
        scores = scores.astype(float, copy=False)
        small, large = scores[positive], scores[~positive]
        if len(small) > len(large):
            small, large = -large, -small
        small_order, large_order = np.argsort(small), np.argsort(large)
        self._large_below = _Below(large, large_order, small, small_order)
        self._small_below = _Below(small, small_order, large, large_order)

    def row_sums(self, x: Floats) -> Floats:
        return x.sum(axis=1, keepdims=True) - self._large_below.sums(x)

    def column_sums(self, w: Floats) -> Floats:
        return self._small_below.sums(w)


class _AucLimits(Limits):
    """Keeps a bracket on each limit, and narrows it only when it does not answer a question."""

    def __init__(self, scores: Floats, rivals: Floats | None, positive: Mask, alpha: float) -> None:
        self._scores, self._rivals, self._positive = scores, rivals, positive
        self._n, self._n_large = np.sort(np.bincount(positive))
        self._stakes = stakes(self._n, alpha)
        self._needed = -np.log(alpha)
        self._lows, self._highs = np.empty((2, len(scores)))
        for row in range(len(scores)):
            self._lows[row], self._highs[row] = self._bracket(row, _ROUGH)
        super().__init__(self._highs)

    def _solve(self, rows: Positions) -> Floats:
        fine = [self._bracket(row, _FINE)[1] for row in rows]
        return np.minimum(fine, self._highs[rows])

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        above = self._highs[rows] > u
        undecided = above & (self._lows[rows] <= u)
        above[undecided] = self.values(rows[undecided]) > u[undecided]
        return above

    def _bracket(self, row: int, tolerance: float) -> tuple[float, float]:
        """Sinkhorn's iteration, for the stakes whose wealth is still in doubt.

        Any x gives too large a C, and so too small a limit. The upper end therefore comes from
        lower bounds on C, which hold however early the iteration stops.
        """
        models = [_Mistakes(self._scores[row], self._positive)]
        if self._rivals is not None:
            models.append(_Mistakes(self._rivals[row], self._positive))
        least, most = np.empty((2, N_STAKES))
        active = np.arange(N_STAKES)
        x = np.ones((N_STAKES, self._n_large))
        for _ in range(_MOST_STEPS):
            least[active], most[active], x = _sinkhorn_step(models, self._stakes[active], x)
            high = self._limit(least)
            log_shares = most - self._n * np.log1p(-self._stakes * high) - self._needed
            doubt = np.exp(np.minimum(log_shares, 50)) * -np.expm1(least + _ALLOWANCE - most)
            in_doubt = doubt[active] > tolerance
            active, x = active[in_doubt], x[in_doubt]
            if not active.size:
                break
        return self._limit(most), high

    def _limit(self, log_c: Floats) -> float:
        """The u at which the wealth reaches 1 / alpha.

        The log wealth is convex in u, so Newton's steps from above never fall below that u.
        """
        alone = -np.expm1((log_c - self._needed - np.log(N_STAKES)) / self._n) / self._stakes
        u = min(alone.min(), 1.0)
        for _ in range(_MOST_STEPS):
            log_wealths = log_c - self._n * np.log1p(-self._stakes * u)
            log_wealth = log_mean_wealth(log_wealths)
            if log_wealth - self._needed < _FINE:
                break
            slopes = self._n * self._stakes / (1 - self._stakes * u)
            slope = np.exp(log_wealths - log_wealth) @ slopes / N_STAKES
            u -= (log_wealth - self._needed) / slope
        return float(u)


def _sinkhorn_step(
    models: Sequence[_Mistakes], stake: Floats, x: Floats
) -> tuple[Floats, Floats, Floats]:
    """Lower and upper bounds on log C from `x`, whose rows have mean 1, and the next `x`."""
    n_large = x.shape[1]
    by_row = models[0].row_sums(x)
    for rival in models[1:]:
        by_row -= rival.row_sums(x)
    row_means = 1 - stake[:, None] / n_large * by_row
    most = np.log(row_means).sum(axis=1) - np.log(x).sum(axis=1)

    w = 1 / row_means
    by_column = models[0].column_sums(w)
    for rival in models[1:]:
        by_column -= rival.column_sums(w)
    pulls = w.sum(axis=1, keepdims=True) - stake[:, None] * by_column + (n_large - w.shape[1])
    # The log of the objective is convex in log x, and the minimum is within this reach of x.
    reach = np.log((1 + stake) / (1 - stake))
    gradient = x * pulls / n_large - 1
    least = most - reach * np.abs(gradient).sum(axis=1) - _ALLOWANCE

    x = 1 / pulls
    return least, most, x / x.mean(axis=1, keepdims=True)
