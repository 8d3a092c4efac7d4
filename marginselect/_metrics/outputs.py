"""Checks that a classifier's output has the form that a metric's bound relies on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._labels import Labels

_SUM_TOLERANCE = 1e-5  # covers arithmetic in float32


def predicted_labels(output: ArrayLike, n_rows: int) -> Labels:
    predicted = np.asarray(output)
    if predicted.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"predict gave shape {predicted.shape} for {n_rows} rows.")
    return predicted.reshape(n_rows)


def class_scores(output: ArrayLike, n_rows: int, n_classes: int) -> NDArray[np.floating]:
    """The scores as a scorer gets them: a column a class, or the second class's out of two."""
    scores = as_numbers(output)
    if n_classes == 2 and scores.shape in ((n_rows,), (n_rows, 1), (n_rows, 2)):
        if scores.ndim == 2:
            scores = scores[:, -1].copy()  # a view would keep both columns alive
    elif scores.shape != (n_rows, n_classes):
        raise ValueError(
            f"The metric needs a score for each of {n_classes} classes on {n_rows} rows; got "
            f"shape {scores.shape}."
        )
    if np.isnan(scores).any():
        raise ValueError("The scores have missing values (NaN).")
    return scores


def probabilities(output: ArrayLike, n_rows: int, n_classes: int) -> NDArray[np.floating]:
    """As `class_scores`. A rounded row is scaled to add up to 1, so that it gains nothing."""
    given = as_numbers(output)
    scores = class_scores(given, n_rows, n_classes)
    if given.min() < 0 or given.max() > 1:
        raise ValueError(
            f"Probabilities must lie between 0 and 1; got values from {given.min()} to "
            f"{given.max()}."
        )
    if given.shape != (n_rows, n_classes):
        return scores
    sums = given.sum(axis=1, dtype=np.float64)
    off = np.flatnonzero(~(np.abs(sums - 1) <= _SUM_TOLERANCE))
    if not off.size:
        return scores
    unexplained = off[~_is_rounded(given[off], sums[off])]
    if unexplained.size:
        raise ValueError(
            f"Probabilities must add up to 1 on each row, apart from rounding; row "
            f"{unexplained[0]} adds up to {sums[unexplained[0]]:.6g}."
        )
    scaled = given.copy()
    scaled[off] /= sums[off, None]
    return class_scores(scaled, n_rows, n_classes)


def _is_rounded(table: NDArray[np.floating], sums: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Whether a coarse type of float, or rounding to two or more decimals, explains each sum."""
    precision = max(float(np.finfo(table.dtype).eps), 1e-7)
    explained = np.abs(sums - 1) <= np.sqrt(np.finfo(table.dtype).eps)
    n_rounded = np.where(sums > 1, np.count_nonzero(table, axis=1), table.shape[1])
    for decimals in range(2, 7):
        on_grid = np.abs(table - table.astype(float).round(decimals)).max(axis=1) <= precision
        explained |= on_grid & (np.abs(sums - 1) <= n_rounded * 0.5 / 10**decimals + _SUM_TOLERANCE)
    return explained & (sums > 0)


def as_numbers(output: ArrayLike) -> NDArray[np.floating]:
    """Floats keep their precision, on which scikit-learn's clipping and ties depend."""
    numbers = np.asarray(output)
    if numbers.dtype in (np.float16, np.float32, np.float64):
        return numbers
    try:
        return numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The metric needs numeric scores, not labels or missing values ({error})."
        ) from error
