"""`FixedThresholdClassifier` reads its threshold only to predict, so one fit serves them all."""

import copy
from collections.abc import Sequence
from functools import partial
from numbers import Real

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import FixedThresholdClassifier

from ..._inputs.estimators import Params
from .rule import LazyOutput, Rule, Shortcut, Shortcuts, Workload

_AUTOMATIC = {"predict_proba": 0.5, "decision_function": 0.0}


def _applies(params: Params) -> bool:
    threshold = params["threshold"]
    if isinstance(threshold, str):
        return threshold == "auto"
    return isinstance(threshold, Real)


def _fit(classifiers: Sequence[FixedThresholdClassifier], workload: Workload) -> Shortcuts:
    model = workload.fit(classifiers[0])
    scores = _Scores(model, workload)
    for position, classifier in enumerate(classifiers):
        outputs: dict[str, LazyOutput] = {"predict": partial(scores.predict, classifier.threshold)}
        for method in _AUTOMATIC:
            outputs[method] = partial(scores.output, method)
        # `fit` stores nothing that depends on the threshold, so this is that candidate's own fit.
        own = copy.copy(model)
        own.threshold = classifier.threshold
        yield position, Shortcut(own, outputs, is_ordinary=True)


class _Scores:
    """The inner model's outputs, each computed once."""

    def __init__(self, model: FixedThresholdClassifier, workload: Workload) -> None:
        self._model, self._workload = model, workload
        self._outputs: dict[str, np.ndarray] = {}

    def output(self, method: str) -> np.ndarray:
        if method not in self._outputs:
            self._outputs[method] = getattr(self._model, method)(self._workload.X_validation())
        return copy.copy(self._outputs[method])

    def predict(self, threshold: float | str) -> np.ndarray | None:
        classes = self._model.classes_
        positive = self._positive_column()
        if positive is None:
            return None
        method = _response_method(self._model)
        scores = self.output(method)
        if method == "predict_proba":
            scores = scores[:, positive]
        elif positive == 0:
            scores = -scores
        if isinstance(threshold, str):
            threshold = _AUTOMATIC[method]
        return classes[np.where(scores >= threshold, positive, 1 - positive)]

    def _positive_column(self) -> int | None:
        """None for a model that cannot predict, whose ordinary fit then says why."""
        classes = self._model.classes_.tolist()
        label = self._model.pos_label
        is_binary = is_classifier(self._model.estimator_) and len(classes) == 2
        if not is_binary or label not in [None, *classes]:
            return None
        if label is None:
            return 1
        return classes.index(label)


def _response_method(model: FixedThresholdClassifier) -> str:
    if model.response_method != "auto":
        return model.response_method
    if hasattr(model.estimator_, "predict_proba"):
        return "predict_proba"
    return "decision_function"


THRESHOLDS = Rule(
    "one fit for every threshold",
    ("sklearn.FixedThresholdClassifier",),
    ("threshold",),
    _applies,
    _fit,
    takes_any_argument=True,
)
