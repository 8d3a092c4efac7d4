"""What a selector keeps of the rows given to `fit`, to recognise them among test rows."""

from contextlib import suppress
from typing import Any, cast

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._inputs.estimators import Features, Params, Transformer, parts
from .._inputs.rows import count_rows, private_copy
from .._labels import as_column, id_text
from .._model.recipe import Fitted
from .._validity.enclosure import Enclosure
from .._validity.enclosure.step_checks import COPY_OPTIONS, runs_foreign_code
from .._validity.eval_sets import steering_tables
from .._validity.fitted_rows import remember_rows
from .._validity.row_keys import row_keys
from .problem import Problem

_ONLY_DELEGATE = (TransformerMixin, Pipeline, ColumnTransformer, FeatureUnion)


def traces_of_rows(problem: Problem, served: Fitted, enclosure: Enclosure) -> Params:
    """In plain values, since they are stored."""
    data = problem.data
    tables = [served.inputs(rows) if served.outer_steps else rows.source for rows in data.parts]
    first = tables[0] if served.outer_steps else _as_tested(tables[0], enclosure)
    labels = np.concatenate([rows.labels for rows in data.parts])
    stopping = steering_tables(problem.candidates, data.rows.shared).values()
    ids, weights = data.group_ids, data.rows.per_row.get("sample_weight")
    has_ids = ids is not None and not np.array_equal(np.ravel(ids), np.arange(len(data.rows)))
    return {
        "rows": None if first is None else remember_rows([first, *tables[1:]], labels),
        "stopping": [remember_rows([own], np.zeros(count_rows(own) or 0)) for own in stopping],
        "groups": _group_keys(ids) if has_ids else None,
        "weight_cap": None if weights is None else float(np.max(np.asarray(weights))),
        "weighted": [own.name for own in problem.scoring.scorers if "sample_weight" in own.route],
        "follows_steps": bool(enclosure.steps),
    }


def groups_flaw(fitted_keys: np.ndarray | None, groups: Any) -> str | None:
    if fitted_keys is None:
        return None
    if groups is None:
        return (
            "the selector was fitted with groups, and the test rows have none. Pass their groups. "
            "If each row stands alone, give it a new id, as with groups=-1 - np.arange(n)."
        )
    if not np.isin(_group_keys(groups), fitted_keys).any():
        return None
    return (
        "some of the test rows' groups were also given to fit. Test on new groups. If different "
        "groups merely have the same id, give the new ones other ids."
    )


def _as_tested(X: Features, enclosure: Enclosure) -> Features | None:
    """`X` came from the enclosing steps' `fit_transform`, and test rows come from `transform`.

    Those differ for a target encoder or a randomised PCA. None if it is unsafe to run the steps.
    """
    inside = list(parts(list(enclosure.steps)))
    if not any(_has_own_fit_transform(part) for part, _ in inside):
        return X
    has_written = any(not params.get(name, True) for _, params in inside for name in COPY_OPTIONS)
    if not has_written and not any(map(runs_foreign_code, enclosure.steps)):
        with suppress(Exception):  # `certify` then withholds
            X = private_copy(enclosure.X)
            for step in enclosure.steps:
                X = cast(Transformer, step).transform(X)
            return X
    return None


def _has_own_fit_transform(step: object) -> bool:
    owners = [kind for kind in type(step).__mro__ if "fit_transform" in vars(kind)]
    return bool(owners) and owners[0] not in _ONLY_DELEGATE


def _group_keys(groups: Any) -> np.ndarray:
    """As text, so that 7, 7.0 and "7" are one group."""
    ids = set(map(id_text, as_column(groups, "groups").tolist()))
    return row_keys(sorted(ids))
