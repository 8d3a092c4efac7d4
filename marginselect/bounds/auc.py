"""Upper limits on 1 - AUC and on a difference of AUCs, by betting on every pair of rows at once.

In each part, the smaller side has n rows and the larger N. d[i, j] is the loss on a pair, and
A = 1 - s d for a stake s. Then C(s) has mean at most (1 - s E[d])^n, where C is the minimum over
x > 0 of prod_i mean_j(A[i, j] x[j]) * mean(x)^(N - n) / prod_j x[j]. These are constructions D
and E. The rows of all parts lie end to end, so that one NumPy call serves them all.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ._betting import N_STAKES, betting_limit, equal_budgets, stakes, within_budget
from .arguments import Floats, Integers, Mask, Positions
from .limits import KnownLimits, Limits

type Sorted = tuple[Floats, Positions]
type Term = tuple[float, _Below, _Below]

_MOST_STEPS = 200
_ALLOWANCE = 1e-9  # taken off each log C, to cover rounding in the sums
_ROUGH, _FINE = 0.3, 1e-7  # the doubt left in a stake's wealth, as a share of 1 / alpha


class Part(NamedTuple):
    """Rows that should score above others in a column, and below them in a second, if given."""

    above: Integers
    below: Integers
    columns: tuple[int, ...]


def auc_loss(scores: Floats, part: Part, weights: Floats | None = None) -> float:
    """1 - AUC, with a tie as half a mistake. Both sides must have rows."""
    losses = []
    for column, sign in zip(part.columns, (1, -1), strict=False):
        above, below = sign * scores[part.above, column], sign * scores[part.below, column]
        if weights is None:
            losses.append(np.mean(_places(np.sort(above), np.sort(below))) / len(above))
            continue
        order, below_order = np.argsort(above), np.argsort(below)
        running = np.append(0, weights[part.above[order]].cumsum())
        shares = running[_places(above[order], below[below_order])].mean(axis=0) / running[-1]
        losses.append(np.average(shares, weights=weights[part.below[below_order]]))
    return float(np.mean(losses))


def auc_limits(
    compared: Sequence[Sequence[Floats]],
    draws: Sequence[Sequence[Part]],
    alpha: float,
    reads: int = 1,
    by_shares: bool = False,
) -> Limits:
    """Level-`alpha` limits on the mean loss over the parts, of which an empty one counts as 1.

    Each entry of `compared` has one table of scores, or the pick's and a rival's. In a draw, each
    row lies in at most `reads` parts. With `by_shares`, a part counts as much as the true share of
    the classes of its columns, and otherwise all count alike.
    """
    if not any(part.above.size and part.below.size for parts in draws for part in parts):
        return KnownLimits(np.ones(len(compared)))
    return _AucLimits(compared, draws, alpha, reads, by_shares)


def _places(ordered: Floats, scores: Floats) -> Positions:
    """How many of `ordered` are below each score, and how many are not above it."""
    return np.array([np.searchsorted(ordered, scores, side) for side in ("left", "right")])


class _Below:
    """Sums of weights on one side, over the rows of a part below each row of its other side.

    Each argument has an entry a part: the side's scores in rising order, and their positions.
    """

    def __init__(self, summed: list[Sorted], others: list[Sorted]) -> None:
        orders, places, start = [], [], 0
        for (own, order), (theirs, their_order) in zip(summed, others, strict=True):
            found = np.full((3, len(theirs)), start)
            found[0, their_order], found[1, their_order] = start + _places(own, theirs)
            orders.append(start + order)
            places.append(found)
            start += len(own)
        self._order = np.concatenate(orders)
        self._below, self._not_above, self._first = np.concatenate(places, axis=1)

    def sums(self, weights: Floats) -> Floats:
        """One sum for each row of `weights` and each other row. A tie counts half."""
        running = np.zeros((len(weights), len(self._order) + 1))
        np.cumsum(weights.take(self._order, axis=1), axis=1, out=running[:, 1:])
        middle = (running.take(self._below, axis=1) + running.take(self._not_above, axis=1)) / 2
        return middle - running.take(self._first, axis=1)


class _PairLosses:
    """The matrices d of some parts, as products with vectors: forming one would take n N cells."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._n, self.n_large = np.sort([(len(above), len(below)) for above, below, _ in parts]).T

    def terms(self, scores: Floats, sign: int) -> list[Term]:
        """What a model adds to d, or takes from it if `sign` is -1, with an entry a column."""
        terms, n_columns = [], len(self._parts[0].columns)
        for position, direction in enumerate((1.0, -1.0)[:n_columns]):
            small: list[Sorted] = []
            large: list[Sorted] = []
            for above, below, columns in self._parts:
                column = scores[:, columns[position]]
                sides = direction * column[above], direction * column[below]
                if len(above) > len(below):
                    sides = -sides[1], -sides[0]
                for side, found in zip(sides, (small, large), strict=True):
                    order = np.argsort(side)
                    found.append((side[order], order))
            terms.append((sign / n_columns, _Below(large, small), _Below(small, large)))
        return terms

    def row_means(self, terms: list[Term], stake: Floats, x: Floats) -> Floats:
        whole = sum(weight for weight, _, _ in terms)
        ranked_right = sum(weight * large_below.sums(x) for weight, large_below, _ in terms)
        losses = whole - ranked_right / self.n_large.repeat(self._n)
        return 1 - stake.repeat(self._n, axis=1) * losses

    def step(self, terms: list[Term], stake: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Sinkhorn's step: bounds on the sum of log C, and the next x, of mean 1 in each part."""
        n, n_large = self._n, self.n_large
        row_means = self.row_means(terms, stake, x)
        most = np.log(row_means).sum(axis=1) - np.log(x).sum(axis=1)

        w = 1 / row_means
        by_column = sum(weight * small_below.sums(w) for weight, _, small_below in terms)
        pulls = (_totals(w, n) + n_large - n).repeat(n_large, axis=1)
        pulls -= stake.repeat(n_large, axis=1) * by_column
        # The log of the objective is convex in log x, and the minimum is within this reach of x.
        reach = np.log((1 + stake) / (1 - stake))
        gradient = x * pulls / n_large.repeat(n_large) - 1
        least = most - (reach * _totals(np.abs(gradient), n_large) + _ALLOWANCE).sum(axis=1)

        x = 1 / pulls
        return least, most, x * (n_large / _totals(x, n_large)).repeat(n_large, axis=1)


def _totals(table: Floats, sizes: Positions) -> Floats:
    return np.add.reduceat(table, sizes.cumsum() - sizes, axis=1)


class _AucLimits(Limits):
    """Keeps a bracket on each limit, and narrows it only when it does not answer a question."""

    def __init__(
        self,
        compared: Sequence[Sequence[Floats]],
        draws: Sequence[Sequence[Part]],
        alpha: float,
        reads: int,
        by_shares: bool,
    ) -> None:
        sides = np.array([[(len(p.above), len(p.below)) for p in own] for own in draws], float)
        sizes = sides.min(axis=2)
        self._usual: Floats | None
        if by_shares:  # these stakes may not depend on the labels
            wanted = sides[:, :, 0] if reads == 1 else sides.sum(axis=2)
            self._usual = stakes(16 * wanted.sum(axis=1, keepdims=True) / reads, alpha)
            budgets = self._usual * wanted
            own_stakes = within_budget(budgets, sizes, self._usual)
        else:
            budgets, own_stakes = equal_budgets(sizes, alpha, reads)
            self._usual = own_stakes if sizes.shape[1] == 1 else None
        self._budgets = np.broadcast_to(budgets, own_stakes.shape).sum(axis=2, keepdims=True)
        self._unspent = self._budgets - (own_stakes * sizes).sum(axis=2, keepdims=True)
        self._stakes = own_stakes[:, sizes > 0]
        self._pairs = _PairLosses(
            [p for own in draws for p in own if p.above.size and p.below.size]
        )
        self._compared, self._alpha, self._divisor = compared, alpha, reads * len(draws)
        self._pick: tuple[Floats | None, list[Term]] = None, []
        brackets = [self._bracket(row, _ROUGH) for row in range(len(compared))]
        self._lows, self._highs = np.reshape(brackets, (-1, 2)).T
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
        pick, *rivals = self._compared[row]
        if self._pick[0] is not pick:
            self._pick = pick, self._pairs.terms(pick, 1)
        terms = self._pick[1] + [term for own in rivals for term in self._pairs.terms(own, -1)]
        x = np.ones((N_STAKES, self._pairs.n_large.sum()))
        least = np.full(N_STAKES, -1e100)
        most = np.log(self._pairs.row_means(terms, self._stakes, x[:1])).sum(axis=1)
        for _ in range(_MOST_STEPS):
            low = betting_limit(partial(self._log_wealths, most), self._alpha)
            shares = self._alpha * np.exp(np.minimum(self._log_wealths(most, low), 50))
            gaps = (most - least - _ALLOWANCE * self._stakes.shape[1]) / self._divisor
            own = np.flatnonzero(shares * -np.expm1(-gaps) > tolerance)
            if not own.size:
                break
            least[own], most[own], x[own] = self._pairs.step(terms, self._stakes[own], x[own])
        return low, betting_limit(partial(self._log_wealths, least), self._alpha)

    def _log_wealths(self, log_c: Floats, u: float) -> Floats:
        gains = self._budgets * u - self._unspent
        if self._usual is not None:  # the exact growth, which needs one stake for all parts
            s = self._usual
            gains = (self._unspent * np.log1p(-s) - self._budgets * np.log1p(-s * u)) / s
        return (log_c + gains.sum(axis=(1, 2))) / self._divisor
