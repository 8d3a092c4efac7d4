"""Checks that a classifier's output has the form that a metric's bound relies on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._labels import Labels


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
    scores = class_scores(output, n_rows, n_classes)
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError(
            f"Probabilities must lie between 0 and 1; got values from {scores.min()} to "
            f"{scores.max()}."
        )
    return scores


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
