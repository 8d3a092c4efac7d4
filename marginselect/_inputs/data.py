"""The data passed to `fit`, checked against itself. `X` passes through untouched."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import narwhals.dependencies as frames
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import indexable
from sklearn.utils.validation import validate_data

from .._labels import Labels, as_column, as_labels, check_same_kind, dependent_groups, distinct
from .estimators import Features, Params, descends_from
from .rows import Metadata, Rows, count_rows
from .stacking import check_stackable, stack, stack_labels

FEATURE_ATTRIBUTES = ("n_features_in_", "feature_names_in_")


@dataclass(frozen=True, eq=False)
class Data:
    """The rows of `X`, those of `X_val` if `given`, and the classes in either.

    `group_ids` are as given, even for groups of one row each, which leave `rows.groups` None.
    """

    rows: Rows
    given: Rows | None
    classes: Labels
    group_ids: ArrayLike | None
    feature_attributes: Params

    @property
    def parts(self) -> list[Rows]:
        return [self.rows] if self.given is None else [self.rows, self.given]

    def with_metadata(
        self, metadata: Metadata, for_validation: Collection[str], whole: Collection[str]
    ) -> Data:
        """Attach metadata. Values as long as `X` describe its rows, unless their key is in `whole`.

        With `X_val`, the keys in `for_validation` describe that instead.
        """
        per_row, shared, given_per_row = {}, {}, {}
        for key, value in metadata.items():
            length = None if key in whole else count_rows(value)
            if self.given is not None and key in for_validation:
                if length == len(self.given):
                    given_per_row[key] = value
                    continue
                if length == len(self.rows):
                    raise ValueError(
                        f"Only a scorer asks for {key}, so it must describe the "
                        f"{len(self.given)} rows of X_val; it has {length} entries, like X."
                    )
            if length == len(self.rows):
                per_row[key] = value
            else:
                shared[key] = value
        data = replace(self, rows=replace(self.rows, per_row=per_row, shared=shared))
        if self.given is None:
            return data
        return replace(data, given=replace(self.given, per_row=given_per_row, shared=shared))

    def check_refit(self, keys: Collection[str]) -> None:
        """Say before any fit if `all_rows` cannot be built with this metadata."""
        if self.given is None:
            return
        per_row = sorted(self.rows.per_row.keys() & set(keys))
        if self.rows.is_kernel or per_row:
            lacking = f"{per_row} for" if per_row else "the kernel between"
            raise ValueError(
                f"refit=True needs {lacking} the X_val rows too. Put all rows in X, and mark the "
                "validation rows with cv=[(train, validation)]."
            )
        check_stackable(self.rows.source, self.given.source)

    def all_rows(self) -> Rows:
        """The rows of `X`, followed by those of `X_val`."""
        if self.given is None:
            return self.rows
        X = stack(self.rows.source, self.given.source)
        return Rows(X, stack_labels(self.rows.y, self.given.y, X), shared=self.rows.shared)


def check_data(
    X: Features,
    y: Features | None,
    X_val: Features | None = None,
    y_val: Features | None = None,
    groups: ArrayLike | None = None,
) -> Data:
    if y is None:
        raise ValueError("The selector requires y to be passed, but the target y is None.")
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be passed together.")
    rows = check_rows(X, "X", y, "y")
    if np.asarray(y).ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    classes, attributes = distinct(rows.labels), feature_attributes(rows.source)
    given = None
    if X_val is not None and y_val is not None:
        given = check_rows(X_val, "X_val", y_val, "y_val")
        check_same_kind(given.labels, "y_val", rows.labels, "y")
        _check_same_columns(attributes, feature_attributes(given.source))
        classes = distinct(np.concatenate([classes, given.labels]))
    if len(classes) < 2:
        raise ValueError(f"y has only one class (n_samples={len(rows)}); at least two are needed.")
    rows = replace(rows, groups=dependent_groups(groups, len(rows)))
    return Data(rows, given, classes, groups, attributes)


def check_rows(X: Features, name: str, y: Features, labels_name: str) -> Rows:
    target = as_target(y, labels_name)
    if X is None or type(X) in (str, dict):
        raise TypeError(f"{name} must be an array, frame or list of rows; got {type(X).__name__}.")
    (X,) = indexable(sliceable(X))
    n_rows = count_rows(X) or len(X)
    if n_rows != len(target):
        raise ValueError(
            f"{name} and {labels_name} have inconsistent numbers of samples: {n_rows} and "
            f"{len(target)}."
        )
    return Rows(X, target)


def as_target(y: Any, name: str) -> Features:
    """Checked labels. A pandas Series stays one, since steps and scorers may read its index."""
    labels = as_labels(y, name)
    if frames.is_pandas_series(y) and np.asarray(y).dtype == labels.dtype:
        return y
    return labels


def passed(metadata: Metadata) -> Metadata:
    return {key: value for key, value in metadata.items() if value is not None}


def check_metadata(metadata: Metadata, n_rows: int) -> Metadata:
    """The metadata in containers from which rows can be cut."""
    checked = {key: sliceable(value) for key, value in metadata.items()}
    if len(getattr(checked.get("groups"), "shape", ())) == 2:
        checked["groups"] = as_column(checked["groups"], "groups")
    if "sample_weight" in checked:
        checked["sample_weight"] = _check_weights(checked["sample_weight"], n_rows)
    return checked


def sliceable(value: Any) -> Any:
    """scikit-learn cannot pick rows from a pandas Index or extension array, as `.values` gives."""
    if descends_from(value, "pandas") and count_rows(value) and not hasattr(value, "iloc"):
        return np.asarray(value)
    if descends_from(value, "scipy") and getattr(value, "format", "csr") not in ("csr", "csc"):
        return value.tocsr()
    return value


def feature_attributes(X: Features) -> Params:
    """The `FEATURE_ATTRIBUTES` that scikit-learn would record for `X`."""
    recorder = BaseEstimator()
    is_ragged = isinstance(X, list) and isinstance(X[0], list | tuple) and len(set(map(len, X))) > 1
    if not is_ragged:  # lists of tokens have no count of features
        validate_data(recorder, X, skip_check_array=True)
    return vars(recorder)


def _check_same_columns(expected: Params, found: Params) -> None:
    for attribute in FEATURE_ATTRIBUTES:
        if attribute not in expected or attribute not in found:
            continue
        if not np.array_equal(expected[attribute], found[attribute]):
            raise ValueError(
                f"X_val does not have the columns of X, in their order: it has "
                f"{found[attribute]} where X has {expected[attribute]}."
            )


def _check_weights(given: object, n_rows: int) -> Features:
    weights = np.asarray(given, dtype=np.float64)
    if not weights.ndim:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight has missing or infinite values.")
    if not weights.any():
        raise ValueError("sample_weight is all zero; at least one weight must be non-zero.")
    return weights
