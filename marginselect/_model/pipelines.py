"""Taking a Pipeline apart into steps that can be fitted one by one, and putting it together."""

import copy
from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .._inputs.estimators import Estimator, is_active, library
from .._inputs.rows import Route
from .._private import has_callbacks
from .routing import route_within, routing_is_on
from .stages import Step, StepPath


def take_apart(
    estimator: Any, route: Route, path: StepPath = (), is_last: bool = True
) -> list[Step]:
    """The steps in order. A Pipeline whose own `fit` would do something else stays one step."""
    routes = _step_routes(estimator, route, is_last)
    if routes is None:
        return [Step(estimator, route, path)]
    steps = []
    for position, own_route in routes.items():
        _, step = estimator.steps[position]
        ends = position == len(estimator.steps) - 1
        if not ends and hasattr(step, "fit_resample") and library(estimator) == "imblearn":
            steps.append(Step(step, own_route, (*path, position), resamples=True))
        else:
            steps += take_apart(step, own_route, (*path, position), is_last and ends)
    return steps


def put_together(
    template: Any, fitted: Mapping[StepPath, Estimator], path: StepPath = ()
) -> Estimator:
    """A copy of `template` that holds the `fitted` steps in place of its own."""
    if path in fitted:
        return fitted[path]
    rebuilt = copy.copy(template)
    rebuilt.steps = []
    for position, (name, step) in enumerate(template.steps):
        if is_active(step):
            step = put_together(step, fitted, (*path, position))
        rebuilt.steps.append((name, step))
    return rebuilt


def _step_routes(pipeline: Any, route: Route, is_last: bool) -> dict[int, Route] | None:
    """The route of each active step, by position; None if this cannot be fitted step by step."""
    if not (type(pipeline) is Pipeline or (is_last and _is_plain_resampling(pipeline, route))):
        return None
    names = {name for name, _ in pipeline.steps}
    if len(names) < len(pipeline.steps) or has_callbacks(pipeline):
        return None  # its own fit reports the repeated name, or calls back
    active = {at: name for at, (name, step) in enumerate(pipeline.steps) if is_active(step)}
    if not route:
        return {position: {} for position in active}
    if routing_is_on():
        routes = _requested_routes(pipeline, route, active, is_last)
    elif all(key.partition("__")[0] in active.values() for key in route):
        routes = {position: route_within(name, route) for position, name in active.items()}
    else:
        return None
    transformed = set(pipeline.transform_input or ())
    if routes and any(transformed & own.keys() for own in routes.values()):
        return None  # its own fit passes these arguments through the earlier steps
    return routes


def _requested_routes(
    pipeline: Pipeline, route: Route, active: dict[int, str], is_last: bool
) -> dict[int, Route] | None:
    routed = process_routing(pipeline, "fit" if is_last else "fit_transform", **route)
    routes = {}
    for position, name in active.items():
        if routed[name].get("transform"):
            return None
        transforms = not is_last or position < len(pipeline.steps) - 1
        does_both = transforms and hasattr(pipeline.steps[position][1], "fit_transform")
        routes[position] = dict(routed[name]["fit_transform" if does_both else "fit"])
    return routes


def _is_plain_resampling(pipeline: Any, route: Route) -> bool:
    """Metadata is not resampled, and imbalanced-learn's own `fit` must refuse what it refuses."""
    if library(pipeline) != "imblearn" or not isinstance(pipeline, Pipeline) or route:
        return False
    for _, step in pipeline.steps[:-1]:
        does_both = hasattr(step, "fit_resample") and hasattr(step, "transform")
        if does_both or isinstance(step, Pipeline):
            return False
    return True
