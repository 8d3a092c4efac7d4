"""Certificates as JSON records, and the migration of stored ones to today's fields."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from .certificate import Certificate
from .standings import shown_losses

VERSION = 3  # Release 0.1.0 stored no version, and counts as 1.

_N_FIELDS = {1: 21, 2: 40, 3: None}  # each version has added its fields at the end
_DERIVED = ("best_name", "score_bound")
_CAVEATS_IN_2 = {
    "log_loss": "One row can have a log loss of up to 36.04, scikit-learn's clip, which makes its "
    "bound wide. A lower clip through make_loss_scorer narrows it."
}


def to_record(certificate: Certificate) -> dict[str, Any]:
    """None stands for NaN and infinity. "infinite" lists the paths to the latter, with a sign."""
    record: dict[str, Any] = {"version": VERSION}
    infinite: list[str] = []
    for name in _DERIVED:
        record[name] = _to_json(getattr(certificate, name), name, [])
    for name, value in vars(certificate).items():
        record[name] = _to_json(value, name, infinite)
    return record | {"infinite": infinite}


def from_record(record: Mapping[str, Any]) -> Certificate:
    if not isinstance(record, Mapping):
        raise _damaged(f"it should be a dict, not {type(record).__name__}")
    version = _from_json(record.get("version", 1), int, "version", {})
    _check_version(version)
    names = [field.name for field in fields(Certificate)][: _N_FIELDS[version]]
    if missing := [name for name in names if name not in record]:
        raise _damaged(f"it lacks {missing}")
    if extra := record.keys() - {*names, *_DERIVED, "version", "infinite"}:
        raise _damaged(f"it has the extra keys {sorted(map(str, extra))}")

    infinite = {}
    for path in _from_json(record.get("infinite", []), tuple[str, ...], "infinite", {}):
        infinite[path.removeprefix("-")] = -math.inf if path.startswith("-") else math.inf
    if version == 1 and record["vc_obstacle"] is not None:
        infinite = {"vc_bound": math.inf, "vc_dimension": math.inf}
    types = get_type_hints(Certificate)
    state = {name: _from_json(record[name], types[name], name, infinite) for name in names}
    certificate = Certificate(**migrated(state | {"version": version}))

    if impossible := [name for name, holds in _conditions(certificate).items() if not holds]:
        raise _damaged(f"it has an impossible value for {' and '.join(impossible)}")
    for name in record.keys() & _DERIVED:
        if record[name] != _to_json(getattr(certificate, name), name, []):
            raise _damaged(f"its {name} contradicts its other entries")
    return certificate


def migrated(stored: Mapping[str, object]) -> dict[str, Any]:
    """The fields of a pickle or a record of any version so far, as today's version names them."""
    state: dict[str, Any] = dict(stored)
    version = state.pop("version", 1)
    _check_version(version)
    if version == 1 and state["metric"] == "balanced_error":
        class_rows = [size for size, _ in state["disagreements"]]
        state["scorer"] = "balanced_accuracy"
        state["title"] = "balanced error"
        state["rarest_class_rows"] = min(class_rows, default=None)
        state["n_class_bounds"] = len(class_rows) + state["n_unseen_classes"]
    if version < 3:
        state["compares"] = state.get("unbounded_scorer") is None
        state["is_error_rate"] = state["metric"] == "error"
        state["caveat"] = _CAVEATS_IN_2.get(state["metric"])
    return state


def _check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError("This certificate was stored by a newer marginselect. Upgrade to open it.")
    if version < 1:
        raise _damaged(f"there is no version {version}")


def _conditions(own: Certificate) -> dict[str, bool]:
    """What holds for every certificate, by the fields that it is about. NaN fails each test."""
    everyone = set(range(len(own.names)))
    scored = {index for index, loss in enumerate(shown_losses(own)) if not math.isnan(loss)}
    columns = [own.mean_scores, own.loss_differences]
    slack = 1e-9 * own.worst_loss if own.worst_loss else math.inf  # such a loss is minus a score
    highest = own.worst_loss * (1 + 1e-9)
    scorers = {own.scorer, *own.others, *own.unbounded_scores}
    parts = [*own.others.values(), *own.subgroups.values()]
    sizes = [own.vc_bound, own.vc_dimension, own.weight_cap]
    return {
        "errors": all(-slack <= loss <= highest or math.isnan(loss) for loss in own.errors),
        "errors or other scores": len(own.errors) == len(own.names)
        and all(len(column) == len(own.names) for column in own.unbounded_scores.values())
        and all(len(column) in (0, len(own.names)) for column in columns),
        "against": own.against in {None, *everyone},
        "lead_bound": own.against is None if own.lead_bound is None else own.lead_bound < math.inf,
        "best_index": own.best_index in scored and own.best_index in own.contenders,
        "contenders or ineligible": everyone.issuperset(own.contenders + own.ineligible),
        "stopped": everyone.issuperset(own.stopped),
        "selection": own.selection in ("best", "simplest", "callable"),
        "better_rival": own.better_rival in {None, *scored},
        "dropped or unfinished": (everyone - scored).issuperset(own.dropped + own.unfinished),
        "repeats": all(0 <= early < late < len(own.names) for late, early in own.repeats),
        "risk_bound": -slack <= own.risk_bound <= highest,
        "oracle_bound": own.oracle_bound >= 0,
        "delta": 0 < own.delta < 1,
        "perfect_score": math.isfinite(own.perfect_score),
        "trivial_loss": own.trivial_loss is None or own.trivial_loss >= -slack,
        "n_validation": 1 <= own.n_validation <= own.n_rows,
        "a count": min(own.n_splits, own.n_settings, own.n_class_bounds, own.n_subgroups) >= 1
        and min(own.n_copies, own.n_unlabelled, own.n_unseen_classes, own.rarest_class_rows or 0)
        >= 0,
        "a size": all(size is None or size >= -1e-9 for size in sizes),
        "tie_widths": not np.isnan(own.tie_widths or ()).any(),
        "disagreements": all(rows >= 0 and 0 <= share <= 1 for rows, share in own.disagreements),
        "requirements": all(
            name in scorers and math.isfinite(target) for name, target in own.requirements
        ),
        "others or subgroups": all(
            (part.names, part.best_index) == (own.names, own.best_index) for part in parts
        ),
    }


def _to_json(value: Any, path: str, infinite: list[str]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Certificate):
        return to_record(value)
    if isinstance(value, Mapping):
        return {key: _to_json(item, f"{path}/{key}", infinite) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_to_json(item, f"{path}/{place}", infinite) for place, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        if math.isinf(value):
            infinite.append(path if value > 0 else f"-{path}")
        return None
    return value


def _from_json(value: Any, kind: Any, path: str, infinite: Mapping[str, float]) -> Any:
    """`value` as the type `kind`, which is a field's annotation or a part of one."""
    origin, parts = get_origin(kind), get_args(kind)
    allowed = parts if origin is Union else (kind,)
    if value is None and float in allowed:
        return infinite.get(path, math.nan if kind is float else None)
    if type(value) in allowed or (type(value) is int and float in allowed and abs(value) < 1e308):
        return value
    if origin is Union:
        return _from_json(value, parts[0], path, infinite)
    if kind is Certificate:
        return from_record(value)
    if origin is Mapping and isinstance(value, Mapping):
        return {
            str(key): _from_json(item, parts[1], f"{path}/{key}", infinite)
            for key, item in value.items()
        }
    if origin is tuple and isinstance(value, list | tuple):
        kinds = parts[:1] * len(value) if parts[-1] is ... else parts
        if len(kinds) == len(value):
            return tuple(
                _from_json(item, kinds[place], f"{path}/{place}", infinite)
                for place, item in enumerate(value)
            )
    raise _damaged(f"its {path} cannot be {value!r:.60}")


def _damaged(problem: str) -> ValueError:
    return ValueError(f"This is not a certificate's record: {problem}.")
