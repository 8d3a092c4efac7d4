"""Who receives which fit parameter, with scikit-learn's metadata routing on or off.

Only names are routed here. The values are cut to the right rows where the fit happens.
"""

import inspect
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import has_fit_parameter

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator, Features, is_active
from .._inputs.rows import Metadata, Route
from .._inputs.space import PREPROCESSOR
from .stages import is_pair

_HOLD_FEATURES = ("eval_set", "eval_X", "X_val", "validation_data")


def routing_is_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def route_to(consumer: object, method: str, keys: Collection[str]) -> Route:
    """What `consumer.method` has requested among `keys`. Needs routing to be on."""
    mapping = MethodMapping().add(caller="fit", callee=method)
    router = MetadataRouter(owner="ValidationSelectorClassifier")
    router.add(consumer=consumer, method_mapping=mapping)
    routed = router.route_params(caller="fit", params={key: key for key in keys})
    return dict(routed["consumer"][method])


def groups_among(metadata: Metadata, estimators: Iterable[object]) -> Any:
    """What was passed as `groups`, or else under a name by which an estimator's `cv` wants them."""
    groups = metadata.get("groups")
    for estimator in estimators if metadata and routing_is_on() else ():
        if groups is None and (cv := getattr(estimator, "cv", None)) is not None:
            groups = metadata.get(route_to(cv, "split", metadata).get("groups", "groups"))
    return groups


def route_within[Value](step_name: str, route: dict[str, Value]) -> dict[str, Value]:
    """The `step_name__key` arguments of a Pipeline's `fit`, under the names that the step sees."""
    prefix = f"{step_name}__"
    within = {}
    for name, key in route.items():
        if name.startswith(prefix):
            within[name.removeprefix(prefix)] = key
    return within


def with_routes(candidates: Sequence[Candidate], keys: Collection[str]) -> list[Candidate]:
    if not keys:
        return list(candidates)
    families = {candidate.family for candidate in candidates}
    routed = []
    for candidate in candidates:
        if routing_is_on():
            route = route_to(candidate.estimator, "fit", keys)
        else:
            route = _route_by_prefix(candidate, keys, families)
        if "sample_weight" in keys:
            _check_takes_weights(candidate)
        routed.append(replace(candidate, route=route))
    return routed


def held_features(route: Route) -> tuple[str, ...]:
    """The keys of the arguments that hold features, such as `eval_set`, for a classifier."""
    keys = set()
    for name, key in route.items():
        if name.rpartition("__")[2] in _HOLD_FEATURES and not name.startswith(f"{PREPROCESSOR}__"):
            keys.add(key)
    return tuple(sorted(keys))


def check_held_features(candidate: Candidate, metadata: Metadata, X: Features) -> None:
    """Refuse features that would bypass the preprocessor, for want of knowing their form."""
    if not candidate.preprocessed:
        return
    known = held_features(candidate.route)
    for name, key in candidate.route.items():
        if name.startswith(f"{PREPROCESSOR}__"):
            continue
        value = metadata[key]
        held = value if isinstance(value, list | tuple) else [value]
        is_opaque = any(type(part).__name__ in ("Pool", "DMatrix", "Dataset") for part in held)
        if is_opaque if key in known else _looks_like(X, value):
            raise ValueError(
                f"The fit parameter {key!r} seems to hold features, in a form that cannot be "
                "passed through the preprocessor. Pass them as eval_set=[(X, y)], or make the "
                "preprocessor a step of the candidate, in a Pipeline with transform_input=."
            )


def _looks_like(X: Any, value: Any) -> bool:
    if is_pair(value):
        shape = getattr(value[0], "shape", ())
        return len(shape) > 1 and shape[1:] == getattr(X, "shape", ())[1:]
    if isinstance(value, list | tuple):
        return len(value) > 0 and _looks_like(X, value[0])
    has_columns = hasattr(value, "columns") and hasattr(X, "columns")
    return has_columns and list(map(str, value.columns)) == list(map(str, X.columns))


def _route_by_prefix(candidate: Candidate, keys: Collection[str], families: set[str]) -> Route:
    """`name__key` is for one listed estimator; other keys are for every classifier."""
    listed: Any = candidate.estimator
    inside = ""
    if candidate.preprocessed:
        name, listed = listed.steps[-1]
        inside = f"{name}__"
    own_steps = dict(listed.steps) if isinstance(listed, Pipeline) else {}
    route = _route_weights_and_groups(candidate.estimator, keys)
    for key in keys:
        head, separator, rest = key.partition("__")
        if key in ("sample_weight", "groups"):
            continue
        if head == PREPROCESSOR and candidate.preprocessed:
            route[key] = key
        elif head == candidate.family and "__" in rest and rest.partition("__")[0] in own_steps:
            route[inside + rest] = key
        elif head in own_steps or not separator:
            route[inside + key] = key
        elif head == candidate.family:
            route[inside + rest] = key
        elif head not in families:
            raise ValueError(
                f"The fit parameter {key!r} names no candidate, and no step of {candidate.name!r}. "
                f"Start it with one of {sorted(families)}."
            )
    return route


def _route_weights_and_groups(estimator: Estimator, keys: Collection[str]) -> Route:
    route = {}
    steps = dict(_prefixed_steps(estimator))
    last = list(steps)[-1]
    for prefix, step in steps.items():
        takes_any = prefix == last and _takes_any_keyword(step)
        splits_groups = takes_any and "Group" in type(getattr(step, "cv", None)).__name__
        if "sample_weight" in keys and (takes_any or has_fit_parameter(step, "sample_weight")):
            route[f"{prefix}sample_weight"] = "sample_weight"
        if "groups" in keys and (splits_groups or has_fit_parameter(step, "groups")):
            route[f"{prefix}groups"] = "groups"
    return route


def _prefixed_steps(estimator: Estimator, prefix: str = "") -> Iterator[tuple[str, Estimator]]:
    """Each step, under the prefix that a Pipeline's `fit` wants for it."""
    if not isinstance(estimator, Pipeline):
        yield prefix, estimator
        return
    for name, step in estimator.steps:
        if is_active(step):
            yield from _prefixed_steps(step, f"{prefix}{name}__")


def _takes_any_keyword(estimator: Estimator) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _check_takes_weights(candidate: Candidate) -> None:
    *_, (_, classifier) = _prefixed_steps(candidate.estimator)
    if not (has_fit_parameter(classifier, "sample_weight") or _takes_any_keyword(classifier)):
        raise ValueError(
            f"The candidate {candidate.name!r} does not accept sample_weight, so it would train "
            "unweighted beside the others. Remove it, or pass the weights under other names to "
            "the candidates that should have them."
        )
