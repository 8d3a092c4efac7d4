"""Upper limits on a mean of ratios, one a class, by betting in random strata (construction C).

In each draw, every unit visits at most one stratum. Log wealths are averaged over the draws.
"""

from collections.abc import Sequence

import numpy as np

from ._betting import N_STAKES, betting_limit, equal_budgets
from .arguments import Floats, Integers


class Visits:
    """The values, between -1 and 1, that the units bring to their strata.

    `shape` is (draws, classes), and `strata` has each visit's flat index in such a table.
    """

    def __init__(self, strata: Integers, values: Floats, shape: tuple[int, int]) -> None:
        n_strata = shape[0] * shape[1]
        sizes = np.bincount(strata, minlength=n_strata)
        rare = np.flatnonzero(values)  # zeros are most of them, and need no sorting
        distinct, codes = np.unique(values[rare], return_inverse=True)
        cells, counts = np.unique(codes * n_strata + strata[rare], return_counts=True)
        n_zeros = sizes - np.bincount(strata[rare], minlength=n_strata)
        self._sizes = sizes.reshape(shape).astype(float)
        self._strata = np.append(np.arange(n_strata), cells % n_strata)
        self._values = np.append(np.zeros(n_strata), distinct[cells // n_strata])
        self._counts = np.append(n_zeros, counts) / shape[0]

    def limit(self, alpha: float) -> float:
        """A level-`alpha` limit on the mean over the classes of their mean values."""
        budgets, stakes = equal_budgets(self._sizes, alpha)
        spent = (stakes * self._sizes / budgets).mean(axis=2, keepdims=True)
        returns = (stakes * spent).reshape(N_STAKES, -1)[:, self._strata] * (1 - self._values)
        kept = 1 - stakes.reshape(N_STAKES, -1)[:, self._strata]
        return betting_limit(lambda u: np.log(kept + returns / (1 - u)) @ self._counts, alpha)


def pair_limit(sides: Sequence[Floats], alpha: float) -> float:
    """A level-`alpha` limit on the pick's mean ratio minus a rival's, if their strata differ.

    Each of the two sides counts one model's visits by draw, class, whether the other model shares
    the visit, and whether it speaks against the pick: a mistake of its own, or the rival's success.
    """
    limits, scales = np.transpose([_side_limit(counts, alpha) for counts in sides])
    # Only the mean of the wealths stays under 1 / alpha. This is the worst way to share that.
    return min(limits.sum() + scales @ np.log(scales / scales.mean()), 1.0)


def _side_limit(counts: Floats, alpha: float) -> tuple[float, float]:
    """Where a tangent to the log wealth reaches log(1 / alpha), and 1 over its slope."""
    sizes = counts.sum(axis=(2, 3))
    budgets, stakes = equal_budgets(sizes, alpha)
    (own_for, own_against), (shared_for, shared_against) = counts.transpose(2, 3, 0, 1)
    lost = own_against * np.log1p(-stakes)
    exposure = own_for * np.log1p(stakes) - lost
    regained = shared_against * np.log1p(exposure / (shared_for + shared_against).clip(1))
    offsets = (lost + regained + stakes * sizes - budgets).sum(axis=2).mean(axis=1)
    slopes = sizes.shape[1] * budgets.mean(axis=(1, 2))
    limit = betting_limit(lambda u: slopes * u + offsets, alpha)
    log_wealths = slopes * limit + offsets
    log_total = np.logaddexp.reduce(log_wealths)
    slope = np.exp(log_wealths - log_total) @ slopes
    return limit + (np.log(N_STAKES / alpha) - log_total) / slope, 1 / slope
