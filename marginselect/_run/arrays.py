"""Trial fits on the numbers of a pandas frame, which spares a library its checks of each column.

XGBoost even compares the column names in every round, which shows on small tables.
"""

import re
from dataclasses import replace
from numbers import Number
from typing import Any

import narwhals.dependencies as frames
import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from .._inputs.estimators import TRUSTED_LIBRARIES, library
from .._inputs.folds import Fold
from .._plan.tasks import Task
from .._private import has_callbacks

_PLAIN_NAME = re.compile(r"[\w .()/%-]+")  # one that no library refuses


def as_arrays(fold: Fold, task: Task) -> Fold:
    """The fold with arrays for frames, if that changes no output and no model of it is served."""
    train, validation = fold.train, fold.validation
    if (
        fold.keeps_model
        or train.stopping is not None
        or task.recipe.route.keys() - {"sample_weight"}
    ):
        return fold
    if train.source is not validation.source or not _holds_only_numbers(train.source):
        return fold
    if not _ignores_names(task.recipe.classifier):
        return fold
    return replace(
        fold, train=replace(train, as_array=True), validation=replace(validation, as_array=True)
    )


def _holds_only_numbers(table: Any) -> bool:
    """With a column of float64 among them, every library reads all as that type."""
    if not frames.is_pandas_dataframe(table) or not table.columns.is_unique:
        return False
    dtypes = set(table.dtypes)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return False
    names = table.columns.tolist()
    is_plain = all(type(name) is str and _PLAIN_NAME.fullmatch(name) for name in names)
    return is_plain and np.dtype(float) in dtypes


def _ignores_names(classifier: Any) -> bool:
    """A list, a dict, a function or another estimator among its parameters could name a column."""
    if library(classifier) not in TRUSTED_LIBRARIES or has_callbacks(classifier):
        return False
    if type(classifier) is FixedThresholdClassifier:
        return _ignores_names(classifier.estimator)
    for name, value in classifier.get_params(deep=False).items():
        is_plain = value is None or isinstance(value, Number | str) or name == "class_weight"
        if not is_plain or str(value).startswith("name:"):  # as LightGBM names them
            return False
    return True
