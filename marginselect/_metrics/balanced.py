"""Balanced error, the mean of the error rates within the classes, and micro-averaged Jaccard."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from . import confusion
from .error import ERROR
from .holdout import Holdout
from .metric import Evidence, Metric, Observation, Observations
from .request import Request


@dataclass(frozen=True, kw_only=True)
class BalancedError(Metric):
    """The observed value is over the classes that have rows. The limits are over all classes."""

    observes_mistakes: ClassVar[bool] = True

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        n_classes = len(holdout.classes)
        outside = holdout.codes.dtype.type(n_classes)  # to recall, all wrong answers are alike
        predicted = np.maximum(holdout.codes, np.multiply(observations, outside))
        evidence = confusion.class_evidence(
            confusion.RECALL, np.arange(n_classes), predicted, holdout
        )
        evidence.losses = np.array([_loss(wrong, holdout) for wrong in observations])
        return evidence

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1 - 1 / len(holdout.classes)


@dataclass(frozen=True, kw_only=True)
class MicroJaccard(BalancedError):
    """Its loss is 2e / (1 + e) at an error rate e: a ratio in which a right answer weighs 1/2."""

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        ratio = confusion.Ratio(costs=(0, 0, 1, 0), stakes=(0, 0, 1, 0.5))
        as_one_class = replace(holdout, labels=np.zeros(holdout.n_rows), classes=np.zeros(1))
        evidence = confusion.ClassRatios(ratio, np.zeros(1, int), observations, as_one_class)
        errors = ERROR.evidence(observations, holdout).losses
        evidence.losses, evidence.class_rows = 2 * errors / (1 + errors), np.zeros(0, int)
        return evidence

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 2 - 2 / (2 - float(holdout.class_shares.max()))


BALANCED_ERROR = BalancedError(
    name="balanced_accuracy",
    kind="balanced_error",
    title="balanced error",
    lower_is_better=True,
    needs_all_classes=True,
)


def _loss(wrong: Observation, holdout: Holdout) -> float:
    weights, shares = holdout.row_weights, holdout.class_shares
    if not shares.any():
        return 1.0
    if weights is None:
        mistaken = np.bincount(holdout.codes[wrong], minlength=len(shares)) / holdout.n_rows
    else:
        mistaken = np.bincount(holdout.codes, wrong * weights, len(shares)) / weights.sum()
    return float(np.mean(mistaken[shares != 0] / shares[shares != 0]))


def recognise(request: Request) -> Metric | None:
    is_jaccard = request.computes == "jaccard_score" and confusion.named_ratio(request)
    if is_jaccard and request.keywords.get("average") == "micro" and request.has_all_labels():
        return MicroJaccard(**request.words("jaccard_micro", "micro-averaged Jaccard index"))
    if request.computes != "balanced_accuracy_score":
        return None
    if request.methods != ("predict",) or not request.has_only(adjusted=False):
        return None
    name = request.name or "balanced_accuracy"
    title = request.title("balanced accuracy")
    return replace(BALANCED_ERROR, name=name, title=title, lower_is_better=False)
