"""Validation rows that reach a candidate's `fit` in a parameter such as `eval_set`."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._inputs.candidates import Candidate
from .._inputs.data import Data
from .._inputs.estimators import Features
from .._inputs.folds import Fold
from .._inputs.rows import Metadata
from .._model.boosters import steering_sets
from .._model.pipelines import take_apart
from .._model.routing import held_features
from .._model.stages import tables_in
from .row_keys import holds_float32, row_keys


def eval_set_flaw(candidates: Sequence[Candidate], data: Data, fold: Fold) -> str | None:
    """Why no bound can hold if a candidate may tune itself on the validation rows, with the fix."""
    tables = {}
    for key, table in _steering_tables(candidates, fold.train.shared):
        tables[key, id(table)] = table
    for (key, _), table in tables.items():
        if _holds_validation_rows(table, data, fold):
            return (
                f"the fit parameter {key!r} holds validation rows, on which a candidate may stop "
                "early. Give it other rows. XGBoost and LightGBM need none: without an eval_set "
                "they stop on a part of the training rows."
            )
    return None


def _steering_tables(
    candidates: Sequence[Candidate], metadata: Metadata
) -> Iterator[tuple[str, Features]]:
    for candidate in candidates:
        if not candidate.route:
            continue
        for step in take_apart(candidate.estimator, candidate.route):
            for key in held_features(step.route):
                steering = steering_sets(step.estimator, step.route, metadata)
                for table in tables_in(metadata.get(key))[steering]:
                    yield key, table


def _holds_validation_rows(table: Features, data: Data, fold: Fold) -> bool:
    """Whether it is those rows or all of X, or has most of them other than by chance."""
    own: list[Features] = [data.rows.source]
    validation = fold.validation.indices
    if data.given is not None:
        own.append(data.given.source)
        validation = len(data.rows) + validation
    try:
        rounded = any(map(holds_float32, [*own, table]))
        keys = np.concatenate([row_keys(part, rounded) for part in own])
        held = np.sort(row_keys(table, rounded))
        wanted = keys[validation]
    except Exception:  # a container that only the candidates can read
        return False
    if np.array_equal(held, np.sort(wanted)) or np.array_equal(held, np.sort(keys)):
        return True
    distinct, counts = np.unique(keys, return_counts=True)
    telling = np.intersect1d(distinct[counts == 1], held)  # rows that repeat may match by chance
    return bool(np.isin(wanted, telling).mean() > 0.5)
