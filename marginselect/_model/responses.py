"""A classifier's outputs on some rows, in one form whichever classifier gave them."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from .._inputs.estimators import Classifier, Features
from .._labels import Labels, distinct, mistakes
from ..bounds.arguments import Positions

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_MODERATELY_LOW = -10.0  # an infinite or huge score would wreck a calibrator fitted on it


class NoShortcut(Exception):
    """An output was asked for that only an ordinary fit can give."""


class Responses:
    """The outputs of one classifier on one set of rows, each computed at most once.

    `like` is a fitted model with the classifier's classes and methods. An output comes from
    `shortcuts` if that has it. Otherwise `like` must be the classifier itself, and is called on
    `features()`; without `features`, the output is not to be had. `classes` are those to show a
    scorer, if more than the model's own.
    """

    def __init__(
        self,
        like: Classifier,
        features: Callable[[], Features] | None,
        shortcuts: Mapping[str, Callable[[], np.ndarray | None]] | None = None,
        classes: Labels | None = None,
    ) -> None:
        self.like = like
        self.classes = classes
        self._features = features
        self._shortcuts = shortcuts or {}
        self._outputs: dict[str, np.ndarray] = {}

    def output(self, method: str, classes: Labels) -> np.ndarray:
        """What the method returns, with a column for each of `classes`."""
        if method not in self._outputs:
            self._outputs[method] = self._compute(method)
        return conform(method, self._outputs[method], known_classes(self.like, classes), classes)

    def mistakes(self, labels: Labels, classes: Labels) -> NDArray[np.bool_]:
        return mistakes(labels, self.output("predict", classes), "The output of predict")

    def _compute(self, method: str) -> np.ndarray:
        if method in self._shortcuts:
            output = self._shortcuts[method]()
            if output is not None:
                return output
        if self._features is None:
            raise NoShortcut(method)
        return np.asarray(getattr(self.like, method)(self._features()))


class StandIn(ClassifierMixin, BaseEstimator):
    """Takes a model's place before one of scikit-learn's scorers, and answers from `responses`.

    Its classes are the model's and those in `labels`. `rows` limits the answers to those rows.
    """

    def __init__(self, responses: Responses, labels: Labels, rows: Positions | None = None) -> None:
        self.responses = responses
        self.labels = labels
        self.rows = rows
        known = responses.classes
        if known is None:
            known = known_classes(responses.like, labels)
        self.classes_ = distinct(np.concatenate([known, labels]))

    def __getattr__(self, method: str) -> Callable[[object], np.ndarray]:
        if method not in _METHODS or not hasattr(self.responses.like, method):
            raise AttributeError(method)

        def respond(X: object) -> np.ndarray:
            output = self.responses.output(method, self.classes_)
            return output.copy() if self.rows is None else output[self.rows]

        respond.__name__ = method  # scorers look at the name
        return respond


def known_classes(model: Classifier, otherwise: Labels) -> Labels:
    return np.asarray(getattr(model, "classes_", otherwise))


def conform(method: str, output: np.ndarray, known: Labels, classes: Labels) -> np.ndarray:
    """Give the output of a model that knows the classes `known` the form it has for `classes`."""
    if method == "predict":
        return _as_column_of(classes, np.asarray(output))
    if known is classes or np.array_equal(known, classes):
        return output
    output = np.asarray(output)
    if method == "decision_function" and output.ndim == 1:
        output = np.column_stack([-output, output])
    if output.shape[1] != len(known):  # one-against-one scores have no column a class
        return output
    padded = np.zeros((len(output), len(classes)), dtype=output.dtype)
    if method == "predict_log_proba":
        padded[:] = -np.inf
    elif method == "decision_function":
        padded[:] = np.minimum(output.min(axis=1, keepdims=True) - 1, _MODERATELY_LOW)
    is_listed = np.isin(known, classes)  # a frozen model may know more
    padded[:, np.searchsorted(classes, known[is_listed])] = output[:, is_listed]
    if method == "decision_function" and len(classes) == 2:
        return padded[:, 1]
    return padded


def _as_column_of(classes: Labels, labels: Labels) -> Labels:
    """CatBoost answers in a column, and XGBoost with integers whatever the labels were."""
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.dtype == classes.dtype or labels.dtype.kind == classes.dtype.kind == "U":
        return labels
    is_text = labels.dtype.kind in "OU" and classes.dtype.kind in "OU"
    if not (is_text or (labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf")):
        return labels
    with np.errstate(invalid="ignore"):
        converted = labels.astype(classes.dtype)
    return converted if np.array_equal(converted, labels) else labels
