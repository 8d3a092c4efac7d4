"""Validation rows that reach a candidate's `fit` in a parameter such as `eval_set`."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._inputs.candidates import Candidate
from .._inputs.data import Data
from .._inputs.estimators import Features
from .._inputs.folds import Fold
from .._model.boosters import only_monitors
from .._model.pipelines import take_apart
from .._model.routing import held_features
from .._model.stages import tables_in
from .row_keys import holds_float32, row_keys


def eval_set_flaw(candidates: Sequence[Candidate], data: Data, fold: Fold) -> str | None:
    """Why no bound can hold if a candidate may tune itself on the validation rows, with the fix."""
    for key in sorted(set(_keys_that_steer(candidates, fold))):
        if _holds_validation_rows(fold.train.shared.get(key), data, fold):
            return (
                f"the fit parameter {key!r} holds validation rows, on which a candidate may stop "
                "early. Give it other rows. XGBoost and LightGBM need none: without an eval_set "
                "they stop on a part of the training rows."
            )
    return None


def _keys_that_steer(candidates: Sequence[Candidate], fold: Fold) -> Iterator[str]:
    for candidate in candidates:
        keys = held_features(candidate.route)
        if keys:
            last = take_apart(candidate.estimator, candidate.route)[-1]
            if not only_monitors(last.estimator, last.route, fold.train.shared):
                yield from keys


def _holds_validation_rows(value: object, data: Data, fold: Fold) -> bool:
    """Most of them, not counting those that repeat in the data and so may match by chance."""
    own: list[Features] = [data.rows.source]
    validation = fold.validation.indices
    if data.given is not None:
        own.append(data.given.source)
        validation = len(data.rows) + validation
    held = tables_in(value)
    try:
        rounded = any(map(holds_float32, own + held))
        keys = np.concatenate([row_keys(table, rounded) for table in own])
        held_keys = np.concatenate([row_keys(table, rounded) for table in held])
    except Exception:  # a container that only the candidates can read
        return False
    distinct, counts = np.unique(keys, return_counts=True)
    telling = np.intersect1d(distinct[counts == 1], held_keys)
    return bool(np.isin(keys[validation], telling).mean() > 0.5)
