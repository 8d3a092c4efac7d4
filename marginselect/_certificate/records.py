"""Certificates as JSON records, and the migration of stored ones to today's fields."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from .certificate import Certificate

VERSION = 3  # Release 0.1.0 stored no version, and counts as 1.

type Json = None | bool | int | float | str | list[Json] | dict[str, Json]

_CAVEATS_IN_2 = {
    "log_loss": "One row can have a log loss of up to 36.04, scikit-learn's clip, which makes its "
    "bound wide. A lower clip through make_loss_scorer narrows it."
}
_DERIVED = ("best_name", "score_bound")
_MAY_BE_INFINITE = ("vc_bound", "vc_dimension", "oracle_bound")


def to_record(certificate: Certificate) -> dict[str, Json]:
    record: dict[str, Json] = {"version": VERSION}
    for name in (*_DERIVED, *vars(certificate)):
        record[name] = _to_json(getattr(certificate, name))
    # JSON has no infinity, and None already means "not computed".
    record["infinite"] = [
        name for name in _MAY_BE_INFINITE if getattr(certificate, name) == math.inf
    ]
    return record


def from_record(record: Mapping[str, Json]) -> Certificate:
    state: dict[str, Any] = {}
    for name, value in record.items():
        if name not in _DERIVED:
            state[name] = _from_json(value)
    for name in state.pop("infinite", ()):
        state[name] = math.inf
    if "version" not in state and state.get("vc_obstacle") is not None:
        state["vc_bound"] = math.inf
        if state.get("vc_dimension") is None:
            state["vc_dimension"] = math.inf
    state = migrated(state)
    state["errors"] = tuple(np.array(state["errors"], dtype=float).tolist())  # None becomes NaN
    others = state.get("others", {})
    state["others"] = {name: from_record(other) for name, other in others.items()}
    return Certificate(**state)


def migrated(stored: Mapping[str, object]) -> dict[str, Any]:
    """The fields of a pickle or a record of any version so far, as today's version names them."""
    state: dict[str, Any] = dict(stored)
    version = state.pop("version", 1)
    if version > VERSION:
        raise ValueError("This certificate was stored by a newer marginselect. Upgrade to open it.")
    _check_fields(state)
    if version < 3:
        state["compares"] = state.get("unbounded_scorer") is None
        state["is_error_rate"] = state["metric"] == "error"
        state["caveat"] = _CAVEATS_IN_2.get(state["metric"])
    if version == 1 and state["metric"] == "balanced_error":
        class_rows = [size for size, _ in state["disagreements"]]
        state["scorer"] = "balanced_accuracy"
        state["title"] = "balanced error"
        state["rarest_class_rows"] = min(class_rows)
        state["n_class_bounds"] = len(class_rows) + state["n_unseen_classes"]
    return state


def _check_fields(state: Mapping[str, object]) -> None:
    known, missing = set(), []
    for field in fields(Certificate):
        known.add(field.name)
        has_default = field.name == "others" or hasattr(Certificate, field.name)
        if field.name not in state and not has_default:
            missing.append(field.name)
    if missing:
        raise ValueError(f"This is not a certificate's record: it lacks {missing}.")
    unknown = sorted(state.keys() - known)
    if unknown:
        raise ValueError(f"This is not a certificate's record: it has the extra keys {unknown}.")


def _to_json(value: Any) -> Json:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Certificate):
        return to_record(value)
    if isinstance(value, Mapping):
        return {name: _to_json(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_to_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _from_json(value: Json) -> object:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    return value
