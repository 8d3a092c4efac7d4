"""Evidence that the steps before the selector can be cloned and fitted on a split of the rows."""

import copy
import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import cast

import narwhals.dependencies as frames
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import indexable

from ..._inputs.estimators import (
    Estimator,
    Features,
    Params,
    Transformer,
    fingerprint,
    library,
    parts,
)
from ..._inputs.folds import Fold
from ..._inputs.rows import Rows, count_rows
from ..._private import read_only_frame, take
from ...bounds.arguments import Positions
from ..row_keys import row_keys

COPY_OPTIONS = ("copy", "copy_X", "copy_x")
_TRIAL_ROWS = 1000
_ROUNDING = 1e-4
_AS_PREPROCESSOR = "Pass the steps to the selector as preprocessor= instead."
_WRITES = "it has written to them", "Make it work on a copy of its input, or use preprocessor=."
_READS_OTHER_ROWS = (
    "its output for a row changes with the other rows, or by chance",
    "If it computes lags or windows, compute them before the Pipeline and pass independent "
    "series as groups. Otherwise pass the steps as preprocessor=.",
)


class StepsLeftAlone(Exception):
    """Why the selector must not fit the steps again, with the fix."""


def saw_validation_rows(step: object, obstacle: str, fix: str = _AS_PREPROCESSOR) -> str:
    return (
        f"{type(step).__name__} comes before the selector in a Pipeline and has seen the "
        f"validation rows, and {obstacle}. {fix}"
    )


def left_alone(step: object, obstacle: str, fix: str = _AS_PREPROCESSOR) -> StepsLeftAlone:
    return StepsLeftAlone(saw_validation_rows(step, obstacle, fix))


def check_steps(adopted: Sequence[tuple[Estimator, Params]], data: Rows, fold: Fold) -> None:
    """Try these fitted steps on a copy of the data. Raises `StepsLeftAlone`."""
    steps = [step for step, _ in adopted]
    while steps and not (runs_foreign_code(steps[-1]) or _lost_by_clone(steps[-1])):
        steps.pop()
    if not steps:
        return
    X, y, validation = data.source, data.y, fold.validation.indices
    trial = fold.train.indices[:: math.ceil(len(fold.train) / _TRIAL_ROWS)]
    rows = given = _read_only_copy(X)
    step = steps[0]
    try:
        for step, params in adopted[: len(steps)]:
            _check_clone(step, params, rows, y, trial, is_input=rows is given)
            transform = cast(Transformer, step).transform
            is_checked = runs_foreign_code(step) and count_rows(rows) == len(y)
            alone = transform(_cut(rows, validation)) if is_checked else None
            rows = transform(rows)
            if not _same_values(given, X):
                raise left_alone(step, *_WRITES)
            # Two steps may pass something other than rows between them.
            is_checked = is_checked and count_rows(rows) == len(y)
            if is_checked and not _alike(_cut(rows, validation), alone):
                raise left_alone(step, *_READS_OTHER_ROWS)
    except StepsLeftAlone:
        raise
    except Exception as error:
        if _is_refused_write(error):
            raise left_alone(step, *_WRITES) from error
        obstacle = f"trying it on its rows again raises {type(error).__name__}"
        fix = "Make it work on any rows, and on a copy of them if it writes to its input."
        raise left_alone(step, obstacle, fix) from error


def runs_foreign_code(step: Estimator) -> bool:
    """Whether it holds a function, or an estimator that is not scikit-learn's own."""
    for part, params in parts(step):
        functions = [own for own in params.values() if callable(own) and not isinstance(own, type)]
        if any(library(own) != "sklearn" for own in [part, *functions]):
            return True
    return False


def _check_clone(
    step: Estimator, params: Params, rows: Features, y: Features, trial: Positions, is_input: bool
) -> None:
    """What `clone` drops must be fitted state, which a trial fit of the clone brings back."""
    lost = _lost_by_clone(step)
    may_write = is_input and any(library(part) != "sklearn" for part, _ in parts(step))
    if not (lost or may_write):
        return

    def fit(blank: Estimator, rows: Features, y: Features, **params: object) -> bool:
        """Whether that writes to the Pipeline's input."""
        given = _read_only_copy(rows) if is_input else copy.deepcopy(rows)
        getattr(blank, "fit_transform", blank.fit)(given, copy.deepcopy(y), **params)
        return is_input and not _same_values(given, rows)

    try:
        has_written = fit(blank := clone(step), _cut(rows, trial), _cut(y, trial))
    except Exception:  # it may need more rows or its fit parameters, so fit it as the Pipeline did
        try:
            has_written = fit(blank := clone(step), rows, y, **params)
        except Exception as error:
            has_written = _is_refused_write(error)
            if not lost - _lost_by_clone(blank):  # then nothing below would explain the failure
                raise
    if has_written:
        raise left_alone(step, *_WRITES)
    if lost := lost - _lost_by_clone(blank):
        raise left_alone(
            step,
            f"a clone of it would lose {', '.join(sorted(lost))}",
            "Keep its settings in constructor parameters that fit does not change, or pass it "
            "unfitted as preprocessor=.",
        )


def _lost_by_clone(step: Estimator) -> set[str]:
    """The attributes in which a clone differs, but for those named as fitted state."""
    lost = set()
    for part, params in parts(step):
        own, blank = vars(part), vars(clone(part))
        for name in own.keys() - params.keys():
            if name.endswith("_") or (name.startswith("_") and library(part) == "sklearn"):
                continue
            if name not in blank or _settings(own[name]) != _settings(blank[name]):
                lost.add(f"{type(part).__name__}.{name}")
    return lost


def _settings(value: object) -> Hashable:
    """An estimator that a step builds for itself counts by its parameters, fitted or not."""
    return fingerprint([clone(part) for part, _ in parts(value)] or value)


def _cut(rows: Features, positions: Positions) -> Features:
    """A copy that shares nothing with `rows`, not even the dicts in a list."""
    return copy.deepcopy(take(indexable(rows)[0], positions))


def _read_only_copy(rows: Features) -> Features:
    """Refuses writes where it can: one that has been made before may change no value now."""
    rows = copy.deepcopy(rows)
    if isinstance(rows, np.ndarray):
        rows.flags.writeable = False
    elif frames.is_pandas_dataframe(rows):
        rows = read_only_frame(rows)
    return rows


def _is_refused_write(error: Exception) -> bool:
    return isinstance(error, ValueError) and "read-only" in str(error)


def _same_values(rows: object, others: object) -> bool:
    return np.array_equal(row_keys(rows), row_keys(others))


def _alike(first: Features, second: object) -> bool:
    """Equal up to rounding, which in a matrix product depends on the number of rows."""
    if _same_values(first, second):
        return True
    with suppress(TypeError, ValueError):  # other shapes, or other values that are no numbers
        if sparse.issparse(first):
            matrix = sparse.csr_array(first)
            return abs(matrix - sparse.csr_array(second)).max() <= _ROUNDING * abs(matrix).max()
        for one, other in zip(np.asarray(first).T, np.asarray(second).T, strict=True):
            if not _same_values(np.atleast_1d(one), np.atleast_1d(other)):
                one, other = np.asarray(one, dtype=float), np.asarray(other, dtype=float)
                tolerance = _ROUNDING * np.abs(np.nan_to_num(one, posinf=0, neginf=0)).max()
                if not np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True):
                    return False
        return True
    return False
