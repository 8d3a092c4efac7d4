"""The classical bounds: for one fixed classifier, and uniformly over a class of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from .arguments import check_delta, in_range, size, unwrap


def hoeffding_bound(error: ArrayLike, n_samples: ArrayLike, *, delta: float = 0.05) -> Any:
    """Hoeffding's bound on the true error of a classifier fixed before the rows were seen.

    Applied to a training error it is not a bound. The result is not clipped at 1.

    Returns
    -------
    float or ndarray
        An upper bound on the true error.

    Examples
    --------
    >>> round(hoeffding_bound(0.1, 1000), 4)
    0.1429
    """
    slack = np.sqrt(np.log(2 / check_delta(delta)) / (2 * size("n_samples", n_samples)))
    return unwrap(in_range("error", error, 0, 1) + slack)


def vc_bound(
    train_error: ArrayLike, n_samples: ArrayLike, vc_dimension: ArrayLike, *, delta: float = 0.05
) -> Any:
    """The Vapnik-Chervonenkis bound on the true error, from the training error.

    The result is not clipped: how far it is above 1 says how far it is from useful. An infinite
    `vc_dimension` gives `inf`.

    Returns
    -------
    float or ndarray
        An upper bound on the true error.

    Examples
    --------
    >>> round(vc_bound(0.1, 100_000, 11), 4)
    0.199
    """
    error = in_range("train_error", train_error, 0, 1)
    n = size("n_samples", n_samples)
    dimension = in_range("vc_dimension", vc_dimension, 0, np.inf)
    h = np.minimum(dimension, 2 * n)  # Sauer's lemma needs 2N >= h
    log_growth = h - rel_entr(h, 2 * n)
    bound = error + 2 * np.sqrt(2 * (log_growth + np.log(2 / check_delta(delta))) / n)
    return unwrap(np.where(np.isinf(dimension), np.inf, bound))
