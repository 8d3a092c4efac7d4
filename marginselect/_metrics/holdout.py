"""The validation rows as the statistics see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._labels import Labels
from ..bounds.arguments import Floats, Integers

_FEW_CLASSES, _FEW_NUMERIC_CLASSES = 8, 48  # up to these, a pass for each class beats a dict


@dataclass(frozen=True, eq=False)
class Holdout:
    """The labels of the validation rows, with their groups and weights.

    The independent *units* are the groups if there are any, and otherwise the rows. Each group
    counts once, whatever its size.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Each is one of `classes`.
    classes : ndarray
        Sorted. It may hold classes that have no row.
    groups : ndarray of int, optional
        None only if no group in all the data has two rows. That these rows happen to hold one
        from each group does not make a claim about groups one about rows.
    weights : ndarray of float, optional
    weight_cap : float, optional
        Bounds are about the weights cut off at this number, which must be known without looking
        at these rows. A negative weight counts as 0.
    """

    labels: Labels
    classes: Labels
    groups: Integers | None = None
    weights: Floats | None = None
    weight_cap: float | None = None

    @classmethod
    def unlabelled(cls, n_rows: int, groups: Integers | None = None) -> Holdout:
        """Rows for a metric that does not read labels."""
        return cls(np.zeros(n_rows, dtype=np.uint8), np.zeros(1, dtype=np.uint8), groups)

    def subset(self, mask: NDArray[np.bool_] | Integers) -> Holdout:
        groups, weights = self.groups, self.weights
        if groups is not None:
            groups = groups[mask]
        if weights is not None:
            weights = weights[mask]
        return replace(self, labels=self.labels[mask], groups=groups, weights=weights)

    def capped(self) -> Holdout:
        """The same rows, with weights as shares of the cap, between 0 and 1."""
        if self.weights is None:
            return self
        if self.weight_cap is None or not 0 < self.weight_cap < np.inf:
            raise ValueError(f"Weighted bounds need a positive weight cap; got {self.weight_cap}.")
        shares = np.clip(self.weights / self.weight_cap, 0.0, 1.0)
        return replace(self, weights=shares, weight_cap=1.0)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def grouped(self) -> bool:
        return self.groups is not None and self.n_rows > 0

    @property
    def is_plain(self) -> bool:
        """Whether every row is a unit and all weigh the same."""
        return self.weights is None and not self.grouped

    @property
    def n_units(self) -> int:
        if self.grouped:
            return len(self.unit_sizes)
        return self.n_rows

    @cached_property
    def codes(self) -> Integers:
        return class_codes(self.labels, self.classes)

    @cached_property
    def class_rows(self) -> Integers:
        return np.bincount(self.codes, minlength=len(self.classes))

    @cached_property
    def class_shares(self) -> Floats:
        """How much each class counts, out of 1."""
        totals = self.class_rows.astype(float)
        if not self.is_plain:
            totals = np.bincount(self.codes, self.row_weights, minlength=len(self.classes))
        return totals / (totals.sum() or 1.0)

    @cached_property
    def unit_sizes(self) -> Integers:
        return np.bincount(self.unit_of_row)

    @cached_property
    def row_weights(self) -> Floats | None:
        """How much each row counts in a metric, or None if all count alike."""
        if not self.grouped:
            return self.weights
        shares = 1 / self.unit_sizes[self.unit_of_row]
        if self.weights is None:
            return shares
        return shares * self.weights

    def unit_totals(self, table: np.ndarray) -> np.ndarray:
        """Each unit's weighted sum, for a table with a column for each validation row."""
        if self.weights is not None:
            table = table * self.weights
        if not self.grouped:
            return table
        if table.dtype == bool:
            table = table.view(np.int8)
        return np.ascontiguousarray((self._membership @ table.T).T)

    def unit_means(self, rows: Integers, table: Floats) -> Floats:
        """The weighted means of the units that hold `rows`, for a table that is 0 on all others."""
        if self.weights is not None:
            table = table * self.weights[rows]
        if not self.grouped:
            return table
        units = self.unit_of_row[rows]
        held = np.flatnonzero(np.bincount(units) > 0)
        totals = np.array([np.bincount(units, values)[held] for values in table])
        return totals / self.unit_sizes[held]

    @cached_property
    def unit_of_row(self) -> Integers:
        if self.groups is None or not self.n_rows:
            return np.arange(self.n_rows)
        if self.groups.min() < 0 or self.groups.max() > 8 * self.n_rows:
            return np.unique(self.groups, return_inverse=True)[1]
        occurs = np.bincount(self.groups) > 0  # several times faster than sorting
        return (np.cumsum(occurs) - 1)[self.groups]

    @cached_property
    def _membership(self) -> sparse.csc_array:
        smallest_signed_type = np.min_scalar_type(-1 - self.unit_sizes.max())
        ones = np.ones(self.n_rows, dtype=smallest_signed_type)
        return sparse.csc_array((ones, self.unit_of_row, np.arange(self.n_rows + 1)))


def class_codes(labels: Labels, classes: Labels) -> Integers:
    """Each label's position in `classes`, or `len(classes)` if it is not among them."""
    outside = len(classes)
    code_type = np.min_scalar_type(outside)
    if outside > (_FEW_NUMERIC_CLASSES if labels.dtype.kind in "iuf" else _FEW_CLASSES):
        code_of = dict(zip(classes.tolist(), range(outside), strict=True))
        found = map(code_of.get, labels.tolist(), repeat(outside))
        return np.fromiter(found, code_type, len(labels))
    codes = np.full(len(labels), outside, dtype=code_type)
    for code, label in enumerate(classes):
        codes -= (labels == label) * np.uint8(outside - code)  # masked assignment is slower
    return codes
