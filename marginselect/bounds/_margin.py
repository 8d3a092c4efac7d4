"""Bounds that gain from a margin: of the distribution, or of a linear rule."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar
from scipy.special import ndtr, rel_entr

from .arguments import check_delta, in_range, size, unwrap


def margin_oracle_bound(
    best_excess_risk: ArrayLike,
    n_validation: ArrayLike,
    n_candidates: ArrayLike,
    *,
    noise_exponent: ArrayLike,
    noise_constant: ArrayLike = 1.0,
    delta: float = 0.05,
) -> Any:
    """Bound the excess over the Bayes risk of the candidate with the lowest validation error.

    A function for study: its inputs are unknown for real data, and the selector takes none of them.

    Parameters
    ----------
    best_excess_risk : float or array-like
        The best candidate's error minus the Bayes risk.
    n_validation, n_candidates : int or array-like
        The numbers of validation rows and of candidates.
    noise_exponent, noise_constant : float or array-like
        q and C0 in the margin condition `P(|2 eta(X) - 1| <= t) <= C0 t^q`. q may be 0 or
        `inf`.
    delta : float, default=0.05
        The bound fails with probability at most this.

    Returns
    -------
    float or ndarray
        An upper bound on the pick's error minus the Bayes risk.

    Examples
    --------
    >>> round(margin_oracle_bound(0.01, 1000, 10, noise_exponent=1), 4)
    0.1718
    """
    best = in_range("best_excess_risk", best_excess_risk, 0, 1)
    beta = 1 - 1 / (in_range("noise_exponent", noise_exponent, 0, np.inf) + 1)
    c1 = in_range("noise_constant", noise_constant, 0, np.inf, "()") + 1
    union = np.log(size("n_candidates", n_candidates) / check_delta(delta))
    a = union / size("n_validation", n_validation)
    rate = 1 / (2 - beta)
    c2 = (2 - beta) * (2 * beta) ** (beta * rate) * c1**rate
    return unwrap(2 * best + 2 * c2 * a**rate + 4 * a / 3)


def pac_bayes_margin_bound(margins: ArrayLike, *, delta: float = 0.05) -> float:
    """Langford's PAC-Bayes bound on the true error of a binary linear rule, from its margins.

    The features must be fixed before the data. The result is not clipped at 1.

    Parameters
    ----------
    margins : array-like of shape (n_samples,)
        `y w.x / (|w| |x|)` for each training row, with y = +1 or -1 and the intercept as a
        constant feature.
    delta : float, default=0.05
        The bound fails with probability at most this.

    Returns
    -------
    float
        An upper bound on the true error.

    Examples
    --------
    >>> round(pac_bayes_margin_bound([0.5] * 1000), 3)
    0.066
    """
    rounding = 1e-9  # a cosine computed in floats can land just outside [-1, 1]
    gamma = in_range("margins", margins, -1 - rounding, 1 + rounding)
    if gamma.ndim != 1 or not gamma.size:
        raise ValueError(f"margins must be 1-D and not empty; got shape {gamma.shape}.")
    confidence = np.log((len(gamma) + 1) / check_delta(delta))

    def gibbs_error_limit(mu: float) -> float:
        return _invert_kl(ndtr(-mu * gamma).mean(), (mu**2 / 2 + confidence) / len(gamma))

    # The bound holds for every mu at once. There may be several local minima, so scan first.
    grid = np.append(0, np.geomspace(1e-2, 10 * np.sqrt(len(gamma)), 80))
    limits = [gibbs_error_limit(mu) for mu in grid]
    best = int(np.argmin(limits))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    refined = minimize_scalar(gibbs_error_limit, bounds=bracket, method="bounded")
    return 2 * float(min(refined.fun, limits[best]))


def _invert_kl(observed: float, budget: float) -> float:
    """The largest q with kl(observed || q) <= budget."""

    def overspent(q: float) -> float:
        return rel_entr(observed, q) + rel_entr(1 - observed, 1 - q) - budget

    almost_one = 1 - 1e-15
    if observed >= almost_one or overspent(almost_one) <= 0:
        return 1.0
    return brentq(overspent, observed, almost_one)
