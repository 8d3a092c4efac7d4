"""`FixedThresholdClassifier` reads its threshold only to predict, so one fit serves them all."""

import copy
from collections.abc import Sequence
from functools import partial
from numbers import Real

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import FixedThresholdClassifier

from ..._inputs.estimators import Params
from ..._model.responses import Responses
from .rule import Rule, Shortcut, Shortcuts, Workload

_AUTOMATIC = {"predict_proba": 0.5, "decision_function": 0.0}


def _applies(params: Params) -> bool:
    threshold = params["threshold"]
    if isinstance(threshold, str):
        return threshold == "auto"
    return isinstance(threshold, Real)


def _fit(classifiers: Sequence[FixedThresholdClassifier], workload: Workload) -> Shortcuts:
    model = workload.fit(classifiers[0])
    responses = Responses(model, workload.X_validation)

    def output(method: str) -> np.ndarray:
        return responses.output(method, model.classes_).copy()  # a scorer may write to it

    outputs = {method: partial(output, method) for method in _AUTOMATIC}
    for position, classifier in enumerate(classifiers):
        # `fit` stores nothing that depends on the threshold, so this is that candidate's own fit.
        own: FixedThresholdClassifier = copy.copy(model)
        own.threshold = classifier.threshold
        predict = partial(_predict, own, responses)
        yield position, Shortcut(own, {**outputs, "predict": predict}, is_ordinary=True)


def _predict(model: FixedThresholdClassifier, responses: Responses) -> np.ndarray | None:
    """None for a model that cannot predict, whose own method then says why."""
    classes, label = model.classes_, model.pos_label
    is_binary = is_classifier(model.estimator_) and len(classes) == 2
    if not is_binary or label not in [None, *classes.tolist()]:
        return None
    positive = 1 if label is None else classes.tolist().index(label)
    method = model.response_method
    if method == "auto":
        method = (
            "predict_proba" if hasattr(model.estimator_, "predict_proba") else "decision_function"
        )
    scores = responses.output(method, classes)
    if method == "predict_proba":
        scores = scores[:, positive]
    elif positive == 0:
        scores = -scores
    threshold = _AUTOMATIC[method] if model.threshold == "auto" else model.threshold
    return classes[np.where(scores >= threshold, positive, 1 - positive)]


THRESHOLDS = Rule(
    "one fit for every threshold",
    ("sklearn.FixedThresholdClassifier",),
    ("threshold",),
    _applies,
    _fit,
    takes_any_argument=True,
)
