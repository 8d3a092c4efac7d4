"""scikit-learn's boosting: a stage does not depend on how many follow it."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
)
from sklearn.utils.extmath import softmax
from sklearn.utils.validation import validate_data

from ..._inputs.estimators import Features
from .sizes import Matrix, OutputAt, RunningOutput, size_rule


def _read_stages(model: GradientBoostingClassifier, X: Features) -> dict[str, OutputAt]:
    """The staged methods are generators, so one that nobody reads costs nothing."""
    labels = map(np.ravel, model.staged_predict(X))  # a single row comes without its axis
    scores = model.staged_decision_function(X)
    if len(model.classes_) <= 2:
        scores = map(np.ravel, scores)
    return {
        "predict": RunningOutput(labels).at,
        "predict_proba": RunningOutput(model.staged_predict_proba(X)).at,
        "decision_function": RunningOutput(scores).at,
    }


def _read_histogram(model: HistGradientBoostingClassifier, X: Features) -> dict[str, OutputAt]:
    """Its stages are laid out by row and its final scores by column, so their sums round apart."""
    methods = _read_stages(model, X)

    def predict_proba(n: int) -> np.ndarray:
        return softmax(np.asfortranarray(methods["decision_function"](n)))

    if len(model.classes_) > 2:
        methods["predict_proba"] = predict_proba
    return methods


class _AdaBoostVote:
    """AdaBoost's staged methods add up its weights in another order, and differ in the last bit."""

    def __init__(self, model: AdaBoostClassifier, X: Matrix) -> None:
        self._model = model
        self._n_classes = len(model.classes_)
        self._totals = RunningOutput(self._running_totals(X))

    def decision_function(self, n: int) -> np.ndarray:
        shares = self._totals.at(n) / self._model.estimator_weights_[:n].sum()
        if self._n_classes == 2:
            return shares[:, 1] - shares[:, 0]
        return shares

    def predict_proba(self, n: int) -> np.ndarray:
        scores = self.decision_function(n)
        if self._n_classes == 2:
            return softmax(np.column_stack([-scores, scores]) / 2)
        return softmax(scores / (self._n_classes - 1))

    def predict(self, n: int) -> np.ndarray:
        scores = self.decision_function(n)
        if self._n_classes == 2:
            return self._model.classes_[(scores > 0).astype(int)]
        return self._model.classes_[scores.argmax(axis=1)]

    def _running_totals(self, X: Matrix) -> Iterator[np.ndarray]:
        model = self._model
        against = -1 / (self._n_classes - 1)
        total = np.zeros((X.shape[0], self._n_classes), order="F")  # softmax rounds by layout
        for member, weight in zip(model.estimators_, model.estimator_weights_, strict=False):
            chosen = member.predict(X) == model.classes_[:, None]
            total += np.where(chosen.T, weight, against * weight)
            yield total


def _read_adaboost(model: AdaBoostClassifier, X: Features) -> dict[str, OutputAt]:
    if len(model.classes_) == 1:
        return {}
    matrix = validate_data(
        model, X, reset=False, dtype=None, accept_sparse=["csr", "csc"], allow_nd=True
    )
    vote = _AdaBoostVote(model, matrix)
    return {
        "predict": vote.predict,
        "predict_proba": vote.predict_proba,
        "decision_function": vote.decision_function,
    }


ADABOOST = size_rule("first rounds of AdaBoost", ("sklearn.AdaBoostClassifier",), _read_adaboost)
GRADIENT = size_rule(
    "first rounds of gradient boosting", ("sklearn.GradientBoostingClassifier",), _read_stages
)
HISTOGRAM = size_rule(
    "first rounds of histogram boosting",
    ("sklearn.HistGradientBoostingClassifier",),
    _read_histogram,
    size="max_iter",
)
