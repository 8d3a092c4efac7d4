"""Reaching a booster through scikit-learn's wrappers for thresholds and calibration.

A wrapper clones and fits what it holds, so it cannot give a booster stopping rows or encoded
labels. For the length of its fit it holds a `FitProxy`, which can.
"""

import copy
import inspect
from collections.abc import Callable, Collection
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._inputs.estimators import Estimator, Features, is_estimator
from .._inputs.rows import Metadata, Route
from .pipelines import take_apart
from .routing import route_to, routing_is_on
from .stages import Step

_WRAPPERS = (CalibratedClassifierCV, FixedThresholdClassifier, TunedThresholdClassifierCV)


def wrapped(model: Any) -> Estimator | None:
    """What a wrapper holds, or a Pipeline ends in. None for any other estimator."""
    if isinstance(model, Pipeline):
        return model.steps[-1][1]
    return model.estimator if type(model) in _WRAPPERS else None


def innermost(step: Step) -> Step:
    """The classifier inside any wrappers, as far as stopping rows can be brought."""
    inner = wrapped(step.estimator)
    if type(step.estimator) not in _WRAPPERS or not is_estimator(inner):
        return step
    route = {name: step.route[key] for name, key in passed_on(inner, step.route).items()}
    return innermost(take_apart(inner, route)[-1])


def passed_on(inner: Any, names: Collection[str]) -> Route:
    """Which of a wrapper's fit arguments go to the estimator inside it."""
    if routing_is_on():
        return route_to(inner, "fit", names)
    takes_weights = "sample_weight" in inspect.signature(inner.fit).parameters
    return {name: name for name in names if name != "sample_weight" or takes_weights}


type FitInner = Callable[[Estimator, Features, Features, Metadata], Estimator]


def fit_through(model: Any, fit: FitInner, X: Features, y: Features, arguments: Metadata) -> None:
    """Fit `model`, with `fit` in place of its inner estimator's own. No proxy remains in it."""
    if isinstance(model, Pipeline):
        name, inner = model.steps[-1]
        model.steps = [*model.steps[:-1], (name, FitProxy(inner, fit))]
        model.fit(X, y, **arguments)
        model.steps[-1] = name, model.steps[-1][1].model_
        return
    inner = model.estimator
    model.estimator = FitProxy(inner, fit)
    model.fit(X, y, **arguments)
    model.estimator = inner
    if isinstance(model, CalibratedClassifierCV):
        for calibrated in model.calibrated_classifiers_:
            calibrated.estimator = calibrated.estimator.model_
    else:
        model.estimator_ = model.estimator_.model_


class FitProxy:
    """Answers as `model_` does, which is the unfitted estimator until `fit` replaces it."""

    def __init__(self, estimator: Estimator, fit: FitInner) -> None:
        self.model_, self._fit = estimator, fit

    @property
    def fit(self) -> Callable[..., FitProxy]:
        def fit(X: Features, y: Features, **arguments: object) -> FitProxy:
            self.model_ = self._fit(self.model_, X, y, arguments)
            return self

        # Calibration reads the signature to see whether it may pass weights.
        vars(fit)["__signature__"] = inspect.signature(self.model_.fit)
        return fit

    def get_metadata_routing(self) -> MetadataRouter:
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return MetadataRouter(owner="FitProxy").add(estimator=self.model_, method_mapping=mapping)

    def __sklearn_clone__(self) -> FitProxy:
        return copy.copy(self)

    def __getattr__(self, name: str) -> Any:
        if name == "model_":  # while being copied or unpickled
            raise AttributeError(name)
        return getattr(self.model_, name)
