"""What a selector keeps of the rows given to `fit`, to recognise them among test rows."""

import copy
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._inputs.estimators import Features, Params, parts
from .._inputs.rows import private_copy
from .._labels import as_column, id_text
from .._model.recipe import Fitted
from .._validity.enclosure import Enclosure
from .._validity.enclosure.step_checks import COPY_OPTIONS
from .._validity.eval_sets import steering_tables
from .._validity.fitted_rows import remember_features, remember_rows
from .._validity.row_keys import row_keys
from .problem import Problem

_SAME_EITHER_WAY = (
    *(TransformerMixin, Pipeline, ColumnTransformer, FeatureUnion),
    *(CountVectorizer, TfidfVectorizer),
)


def traces_of_rows(problem: Problem, served: Fitted, enclosure: Enclosure) -> Params:
    """In plain values, since they are stored."""
    data, scorers = problem.data, problem.scoring.scorers
    tables = [served.inputs(rows) if served.outer_steps else rows.source for rows in data.parts]
    others: list[Any] = list(steering_tables(problem.candidates, data.rows.shared).values())
    inside = (part for part, _ in parts(list(enclosure.steps)))
    if not served.outer_steps and any(map(_has_own_fit_transform, inside)):
        others.append(_as_tested(enclosure))
    columns, ids = data.feature_attributes.get("feature_names_in_"), data.group_ids
    has_ids = ids is not None and not np.array_equal(np.ravel(ids), np.arange(len(data.rows)))

    weighted = {own.name: key for own in scorers if (key := own.route.get("sample_weight"))}
    weights = data.rows.per_row.get(next(iter(weighted.values()), "sample_weight"))
    arguments = [name for own in problem.candidates for name in own.route]
    had_weights = weights is not None or any(name.endswith("sample_weight") for name in arguments)
    return {
        "rows": remember_rows(tables, np.concatenate([rows.labels for rows in data.parts])),
        "other_rows": [remember_features(table, columns) for table in others],
        "groups": _group_keys(ids) if has_ids else None,
        "needs_groups": data.rows.groups is not None,
        "weight_cap": None if weights is None else float(np.max(np.asarray(weights))),
        "weighted": list(weighted),
        "unweighted": [own.name for own in scorers if had_weights and own.name not in weighted],
        "follows_steps": bool(enclosure.steps),
    }


def groups_flaw(traces: Params, groups: Any) -> str | None:
    fitted_keys = traces.get("groups")
    if fitted_keys is None or (groups is None and not traces.get("needs_groups", True)):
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


def _as_tested(enclosure: Enclosure) -> Features | None:
    """The selector's rows came from the steps' `fit_transform`, and test rows from `transform`.

    Those differ for a target encoder or a randomised PCA. None if the steps cannot be run again.
    """
    for _, params in parts(list(enclosure.steps)):
        if not all(params.get(name, True) for name in COPY_OPTIONS):  # the input is overwritten
            return None
    try:
        X = private_copy(enclosure.X)
        for step in copy.deepcopy(enclosure.steps):  # which may hold a random generator
            X = step.transform(X) if hasattr(step, "transform") else X
    except Exception:  # `certify` then withholds
        return None
    return X


def _has_own_fit_transform(step: object) -> bool:
    owners = [kind for kind in type(step).__mro__ if "fit_transform" in vars(kind)]
    return bool(owners) and owners[0] not in _SAME_EITHER_WAY


def _group_keys(groups: Any) -> np.ndarray:
    """As text, so that 7, 7.0 and "7" are one group."""
    ids = set(map(id_text, as_column(groups, "groups").tolist()))
    return row_keys(sorted(ids))
