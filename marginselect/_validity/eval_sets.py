"""Validation rows that reach a candidate's `fit` in a parameter such as `eval_set`."""

from collections.abc import Sequence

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


def eval_set_flaw(candidates: Sequence[Candidate], data: Data, folds: Sequence[Fold]) -> str | None:
    """Why no bound can hold if a candidate may tune itself on the validation rows, with the fix."""
    own = [rows.source for rows in data.parts]
    offset = 0 if data.given is None else len(data.rows)
    for (key, _), table in steering_tables(candidates, data.rows.shared).items():
        try:
            rounded = any(map(holds_float32, [*own, table]))
            keys = np.concatenate([row_keys(part, rounded) for part in own])
            held = np.sort(row_keys(table, rounded))
        except Exception as error:  # a user's container can raise anything
            return (
                f"the fit parameter {key!r} could not be checked for validation rows ({error!r}). "
                "Pass its features, and X, as arrays, data frames or lists of plain values."
            )
        distinct, counts = np.unique(keys, return_counts=True)
        telling = np.intersect1d(distinct[counts == 1], held)  # repeated rows may match by chance
        for fold in folds:
            wanted = keys[offset + fold.validation.indices]
            is_same = any(np.array_equal(held, np.sort(rows)) for rows in (wanted, keys))
            if is_same or np.isin(wanted, telling).mean() > 0.5:
                return (
                    f"the fit parameter {key!r} holds validation rows, on which a candidate may "
                    "stop early. Give it other rows. XGBoost and LightGBM need none: without an "
                    "eval_set they stop on a part of the training rows."
                )
    return None


def steering_tables(
    candidates: Sequence[Candidate], metadata: Metadata
) -> dict[tuple[str, int], Features]:
    """The rows on which candidates may stop early, by their parameter's key and their `id`."""
    tables = {}
    for candidate in candidates:
        if not candidate.route:
            continue
        for step in take_apart(candidate.estimator, candidate.route):
            for name, key in step.route.items():
                # By its last name: a Pipeline that stays whole may hold the preprocessor.
                if key in metadata and held_features({name.rpartition("__")[2]: key}):
                    steering = steering_sets(step.estimator, step.route, metadata)
                    for table in tables_in(metadata[key])[steering]:
                        tables[key, id(table)] = table
    return tables
