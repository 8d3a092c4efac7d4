"""Trying users' own steps on a few rows, to see whether a second fit can be trusted.

A step that writes to its input has already changed the rows that the second fit would read. One
that looks at neighbouring rows, such as a lag, gives nonsense on a shuffled split.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import narwhals.dependencies as frames
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import indexable

from ..._inputs.estimators import Estimator, Features, Transformer, library, parts
from ..._inputs.rows import count_rows
from ..._private import read_only_frame, take
from ...bounds.arguments import Positions
from ..row_keys import row_keys

_N_NEIGHBOURS = 50  # the first rows, which show a lag
_N_SCATTERED = 150
_ROUNDING = 1e-4


class Finding(NamedTuple):
    step: Estimator
    obstacle: str
    fix: str


def check_steps(steps: Sequence[Estimator], X: Features, y: Features) -> Finding | None:
    """The first of these fitted steps that must not be fitted again; None if all may be."""
    steps = list(steps)
    while steps and not runs_foreign_code(steps[-1]):
        steps.pop()
    if not steps:
        return None
    n_rows = count_rows(X) or 0
    scattered = np.random.default_rng(0).integers(n_rows, size=_N_SCATTERED)
    positions = np.union1d(np.arange(min(n_rows, _N_NEIGHBOURS)), scattered)
    step = steps[0]
    try:
        original, labels = _cut(X, positions), _cut(y, positions)
        rows = given = _guarded_copy(original)
        for step in steps:
            transform = cast(Transformer, step).transform
            if rows is given and _writes_in_fit(step, rows, labels):
                return _alters(step)
            if runs_foreign_code(step) and _depends_on_order(transform, rows, len(positions)):
                return Finding(
                    step,
                    "its output for a row changes with the order of the rows",
                    "If it computes lags or windows, compute them before the Pipeline and pass "
                    "independent series as groups. Otherwise pass the steps as preprocessor=.",
                )
            rows = transform(rows)
            if not _same_values(given, original):
                return _alters(step)
    except Exception as error:
        if _is_refused_write(error):
            return _alters(step)
        return Finding(
            step,
            f"it raises {type(error).__name__} when it transforms some of its rows again",
            "Make it work on any rows, and on a copy of them if it writes to its input.",
        )
    return None


def _alters(step: Estimator) -> Finding:
    fix = "Make it work on a copy of its input, or pass the steps to the selector as preprocessor=."
    return Finding(step, "it has written to them", fix)


def runs_foreign_code(step: Estimator) -> bool:
    """Whether it holds a function, or an estimator that is not scikit-learn's own."""
    for part, params in parts(step):
        if library(part) != "sklearn":
            return True
        for value in params.values():
            if callable(value) and not isinstance(value, type):
                return True
    return False


def _writes_in_fit(step: Estimator, rows: Features, labels: Features) -> bool:
    """A step may fail on so few rows for reasons of its own, which prove nothing."""
    if all(library(part) == "sklearn" for part, _ in parts(step)):
        return False
    given = _guarded_copy(rows)
    blank = clone(step)
    try:
        getattr(blank, "fit_transform", blank.fit)(given, copy.deepcopy(labels))
    except Exception as error:
        if _is_refused_write(error):
            return True
    return not _same_values(given, rows)


def _depends_on_order(
    transform: Callable[[Features], Features], rows: Features, n_rows: int
) -> bool:
    """Two steps may pass something other than rows between them, and a step may add noise."""
    if count_rows(rows) != n_rows:
        return False
    first = np.arange(min(n_rows, _N_NEIGHBOURS))
    order = np.random.default_rng(0).permutation(first)
    output = transform(_cut(rows, first))
    if count_rows(output) != len(first):
        return False
    if _alike(_cut(output, order), transform(_cut(rows, order))):
        return False
    return _alike(output, transform(_cut(rows, first)))


def _cut(rows: Features, positions: Positions) -> Features:
    """A copy that shares nothing with `rows`, not even the dicts in a list."""
    return copy.deepcopy(take(indexable(rows)[0], positions))


def _guarded_copy(rows: Features) -> Features:
    """Refuses writes where it can: one that has been made before may change no value now."""
    rows = copy.deepcopy(rows)
    if isinstance(rows, np.ndarray):
        rows.flags.writeable = False
    elif frames.is_pandas_dataframe(rows):
        rows = read_only_frame(rows)
    return rows


def _is_refused_write(error: Exception) -> bool:
    return isinstance(error, ValueError) and "read-only" in str(error)


def _same_values(rows: Features, original: Features) -> bool:
    return np.array_equal(row_keys(rows), row_keys(original))


def _alike(first: Features, second: Features) -> bool:
    """Equal up to rounding, which in a matrix product depends on a row's position."""
    if _same_values(first, second):
        return True
    if sparse.issparse(first):
        matrix = sparse.csr_array(first)
        return bool(abs(matrix - sparse.csr_array(second)).max() <= _ROUNDING * abs(matrix).max())
    with suppress(TypeError, ValueError):
        one, other = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
        scale = np.abs(np.nan_to_num(one)).max(axis=0)
        return bool(np.isclose(one, other, rtol=0, atol=_ROUNDING * scale, equal_nan=True).all())
    return False
