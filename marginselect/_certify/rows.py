"""What the user says about the rows: their classes and weights."""

from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels, as_column, as_labels, distinct
from ..bounds.arguments import Floats, in_range


def listed_classes(y: Labels, labels: ArrayLike | None) -> Labels:
    """The classes, in the order in which `labels` lists them."""
    present = distinct(y)
    if labels is None:
        if present.tolist() in ([0], [1]):  # the other class just has no row
            return np.array([0, 1], dtype=y.dtype)
        return present
    if isinstance(labels, Set):
        labels = distinct(as_labels(list(labels), "labels"))
    classes = as_labels(labels, "labels")
    undeclared = set(present.tolist()).difference(classes.tolist())
    if undeclared:
        raise ValueError(f"y_true has the class {min(undeclared)!r}, which is not in labels.")
    return classes[np.sort(np.unique(classes, return_index=True)[1])]


def read_weights(
    sample_weight: ArrayLike | None, cap: float | None, n_rows: int
) -> tuple[Floats | None, float | None]:
    if sample_weight is None:
        if cap is not None:
            raise ValueError("weight_cap is given, but sample_weight is not.")
        return None, None
    if cap is None:
        raise ValueError(
            "sample_weight needs weight_cap, the largest weight that any row could have. Choose it "
            "without looking at these rows. A weight above it counts as the cap."
        )
    weights = in_range("sample_weight", as_column(sample_weight, "sample_weight"), 0, np.inf, "[)")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} entries for {n_rows} rows.")
    if not weights.any():
        raise ValueError("sample_weight is 0 on every row.")
    return weights, float(in_range("weight_cap", cap, 0, np.inf, "()"))
