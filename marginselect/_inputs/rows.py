"""Rows of data with their labels and metadata, in the containers that the user chose."""

import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import narwhals.dependencies as frames
import numpy as np
from numpy.typing import NDArray

from .._labels import Labels
from .._metrics.holdout import class_codes
from .._private import take
from ..bounds.arguments import Positions
from .estimators import Features

type Metadata = dict[str, object]
type Route = dict[str, str]  # an argument's name -> its key in the metadata that the user passed


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of the data. Their features stay in `source` until `features` cuts a copy.

    Attributes
    ----------
    source, positions
        A table of features, and which of its rows these are; None means all of them.
    y
        The labels as candidates and scorers receive them: an array, or the user's pandas Series.
    groups
        A number for each row's group; None if the rows are independent.
    per_row, shared
        The metadata that has an entry for each of these rows, and the rest.
    is_kernel, columns
        Whether `source` is a precomputed kernel, and then its columns for the training rows.
    stopping
        Rows that were set aside from these, for a booster to stop early on.
    as_array
        Whether `source` is a pandas frame of which `features` gives only the numbers.
    """

    source: Features
    y: Features
    groups: Positions | None = None
    per_row: Metadata = field(default_factory=dict)
    shared: Metadata = field(default_factory=dict)
    positions: Positions | None = None
    is_kernel: bool = False
    columns: Positions | None = None
    stopping: Rows | None = None
    as_array: bool = False

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def labels(self) -> Labels:
        return np.asarray(self.y)

    def codes(self, classes: Labels) -> NDArray[np.integer]:
        """Each label's position among these classes."""
        known, codes = vars(self).get("_codes", (None, None))
        if known is not classes:
            codes = class_codes(self.labels, classes)
            vars(self)["_codes"] = classes, codes
        return codes

    @property
    def indices(self) -> Positions:
        """The positions of these rows in `source`."""
        return np.arange(len(self)) if self.positions is None else self.positions

    def features(self) -> Features:
        """A fresh copy, which whoever receives it may alter."""
        X = self.source
        if self.positions is not None:
            X = _cut(X, self.positions)
        if self.columns is not None:
            X = take(X, self.columns, axis=1)
        if X is self.source or isinstance(X, list):  # a cut list still shares its rows
            X = private_copy(X)
        return cast(Any, X).to_numpy(float) if self.as_array else X

    def subset(self, rows: Positions) -> Rows:
        """The rows at these positions among ours."""
        per_row = {key: _cut(value, rows) for key, value in self.per_row.items()}
        groups = None if self.groups is None else self.groups[rows]
        y = _cut(self.y, rows)
        return replace(self, y=y, groups=groups, per_row=per_row, positions=self.indices[rows])

    def split(self, train: Positions, held: Positions) -> tuple[Rows, Rows]:
        """Two subsets. Of a kernel, both keep only the columns of the first."""
        first, second = self.subset(train), self.subset(held)
        if self.is_kernel:
            return replace(first, columns=first.positions), replace(second, columns=first.positions)
        return first, second

    def with_features(self, X: Features) -> Rows:
        """The same rows after a transformer."""
        return replace(self, source=X, positions=None, is_kernel=False, columns=None)

    def arguments(self, route: Route) -> Metadata:
        """The keyword arguments that `route` asks for, with arrays copied as features are."""
        arguments = {}
        for name, key in route.items():
            if key in self.per_row:
                arguments[name] = private_copy(self.per_row[key])
            elif hasattr(self.shared.get(key), "shape"):
                arguments[name] = private_copy(self.shared[key])
            elif key in self.shared:
                arguments[name] = self.shared[key]
        return arguments


def private_copy[Value](data: Value) -> Value:
    """A writable copy that a candidate may alter. Read-only flags would not guard a DataFrame."""
    if isinstance(data, np.ndarray):
        return cast(Value, np.array(data, order="K"))
    if isinstance(data, list):
        return cast(Value, [copy.copy(row) for row in data])
    return copy.deepcopy(data)


def count_rows(value: object) -> int | None:
    """The length of an array, frame, matrix or list; None for anything else."""
    shape = getattr(value, "shape", None)
    if shape:
        return int(shape[0])
    if isinstance(value, list | tuple | range) or frames.is_into_series(value):
        return len(value)
    return None


def _cut[Value](values: Value, rows: Positions) -> Value:
    if isinstance(values, np.ndarray) and values.flags.c_contiguous:  # the quickest for short rows
        return cast(Value, np.asarray(values).take(rows, axis=0))
    if isinstance(values, np.ndarray):  # the general way takes longer than a small fit
        return cast(Value, np.asarray(values)[rows])
    return take(values, rows)
