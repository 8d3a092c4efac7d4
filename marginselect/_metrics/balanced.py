"""Balanced error, the mean of the error rates within the classes, and macro-averaged recall."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels
from ..bounds.arguments import Floats
from ..bounds.class_means import class_mean_limits
from ..bounds.limits import Limits, block_means
from ..bounds.means import mean_limits
from ..bounds.planning import DIFFERENCES
from . import confusion
from .error import ERROR, LOSSES, MistakeCounts
from .holdout import Holdout, Integers
from .metric import Evidence, Metric, Observation, Observations
from .request import Request


@dataclass(frozen=True, kw_only=True)
class BalancedError(Metric):
    """The observed value is over the classes that have rows. The limits are over all classes."""

    observes_mistakes: ClassVar[bool] = True

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        return ERROR.observe(method, output, labels, classes)

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        if holdout.is_plain:
            return ClassCounts(observations, holdout)
        n_classes = len(holdout.classes)
        outside = holdout.codes.dtype.type(n_classes)  # to recall, all wrong answers are alike
        predicted = np.maximum(holdout.codes, np.multiply(observations, outside))
        evidence = confusion.ClassRatios(confusion.RECALL, np.arange(n_classes), predicted, holdout)
        evidence.losses = np.array([_weighted_loss(wrong, holdout) for wrong in observations])
        return evidence

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1 - 1 / len(holdout.classes)


@dataclass(frozen=True, kw_only=True)
class MacroRecall(confusion.Confusion):
    """Its true value is the balanced accuracy, which has tighter limits than other averages."""

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        if not holdout.is_plain:
            return super().evidence(observations, holdout)
        evidence = ClassCounts(np.asarray(observations) != holdout.codes, holdout)
        evidence.losses = self.losses(observations, holdout)
        return evidence


class ClassCounts(Evidence):
    """Counts of mistakes within each class, on independent rows."""

    def __init__(self, observations: Observations, holdout: Holdout) -> None:
        self.class_rows = holdout.class_rows
        if len(self.class_rows) <= 2:
            self.n_class_bounds = len(self.class_rows)
        table = np.asarray(observations).T
        by_class = np.argsort(holdout.codes, kind="stable")
        self._classes = []
        self.losses = np.zeros(len(observations))
        for rows in np.split(by_class, np.cumsum(self.class_rows)[:-1]):
            counts = MistakeCounts(table[rows].T)
            self._classes.append(counts)
            self.losses += counts.losses
        self.losses /= np.count_nonzero(self.class_rows) or 1

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        counts = [within.loss_counts()[candidates] for within in self._classes]
        return self._limits(LOSSES, counts, alpha)

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        counts = [within.difference_counts(pick)[rivals] for within in self._classes]
        return self._limits(DIFFERENCES, counts, alpha)

    def _limits(self, values: Floats, counts: list[Floats], alpha: float) -> Limits:
        if len(counts) > 2:
            return class_mean_limits(values, np.stack(counts, axis=1), alpha=alpha)
        by_class = mean_limits(values, np.vstack(counts), top=1.0, alpha=alpha / len(counts))
        return block_means(by_class, len(counts))


BALANCED_ERROR = BalancedError(
    name="balanced_accuracy",
    kind="balanced_error",
    title="balanced error",
    lower_is_better=True,
    needs_all_classes=True,
)


def _weighted_loss(wrong: Observation, holdout: Holdout) -> float:
    weights = np.asarray(holdout.row_weights)
    whole = np.bincount(holdout.codes, weights)
    mistaken = np.bincount(holdout.codes, np.where(wrong, weights, 0))
    if not whole.any():
        return 1.0
    return float(np.mean(mistaken[whole != 0] / whole[whole != 0]))


def recognise(request: Request) -> Metric | None:
    if request.computes == "recall_score":
        recall = confusion.recognise(request)
        if recall is not None and recall.scored is None:
            return MacroRecall(**vars(recall))
    if request.computes != "balanced_accuracy_score":
        return None
    if request.methods != ("predict",) or not request.has_only(adjusted=False):
        return None
    name = request.name or "balanced_accuracy"
    title = request.title("balanced accuracy")
    return replace(BALANCED_ERROR, name=name, title=title, lower_is_better=False)
