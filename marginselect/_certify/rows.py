"""What the user says about the rows: their classes, weights and subgroups."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels, as_column, as_labels, distinct, encode, has_missing
from ..bounds.arguments import Floats, Mask, Positions, in_range

_ROWS_A_SUBGROUP = 10  # on average, at least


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


def gaps(values: Labels) -> Mask:
    """Which values are missing."""
    if not has_missing(values):
        return np.zeros(len(values), dtype=bool)
    if values.dtype != object:
        return ~np.isfinite(values)
    return np.array([has_missing(value) for value in values[:, None]])


def subgroup_rows(by: ArrayLike, n_rows: int) -> dict[Any, Positions]:
    """The rows of each value, in sorted order. Those without a value come last, under None."""
    values = as_column(by, "by")
    if len(values) != n_rows:
        raise ValueError(f"by has {len(values)} entries for {n_rows} rows.")
    missing = gaps(values)
    try:
        found, codes = encode(values[~missing])
    except TypeError as error:
        raise ValueError(f"by mixes types of values ({error}). Use one type.") from error
    if len(found) > max(2, n_rows / _ROWS_A_SUBGROUP):
        raise ValueError(
            f"by has {len(found):,} values, too many for {n_rows:,} rows: subgroups need "
            f"{_ROWS_A_SUBGROUP} rows on average. Merge values, or cut numbers into ranges."
        )
    in_order = np.flatnonzero(~missing)[np.argsort(codes, kind="stable")]
    subgroups: dict[Any, Positions] = {}
    for value, rows in zip(found, np.split(in_order, np.cumsum(np.bincount(codes))), strict=False):
        key = (
            value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value
        )
        subgroups[key if type(key) in (str, int, float, bool) else str(key)] = rows  # for JSON
    if missing.any():
        subgroups[None] = np.flatnonzero(missing)
    return subgroups
