"""The area under the ROC curve, for two classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels
from ..bounds.auc import auc_difference_limits, auc_limits, auc_losses
from ..bounds.limits import Limits
from .holdout import Holdout, Integers
from .metric import Evidence, Metric, Observation, Observations
from .outputs import class_scores
from .request import Request


@dataclass(frozen=True, kw_only=True)
class RocAuc(Metric):
    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        return class_scores(output, len(labels), len(classes))

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        if not holdout.is_plain:
            raise ValueError("ROC AUC has no bound with groups or weights.")
        return Rankings(observations, holdout)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 0.5

    def score(self, observation: Observation, holdout: Holdout) -> float:
        if not holdout.class_rows.all():
            return np.nan
        return super().score(observation, holdout)


class Rankings(Evidence):
    """Each candidate's scores for the second class."""

    def __init__(self, observations: Observations, holdout: Holdout) -> None:
        self._scores = np.ascontiguousarray(observations)
        self._positive = holdout.codes == 1
        self.class_rows = holdout.class_rows
        self.losses = np.ones(len(observations))
        if self.class_rows.all():
            self.losses = auc_losses(self._scores, self._positive)

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        return auc_limits(self._scores[candidates], self._positive, alpha=alpha)

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        own, theirs = self._scores[pick], self._scores[rivals]
        return auc_difference_limits(own, theirs, self._positive, alpha=alpha)


def recognise(request: Request) -> Metric | None:
    if request.computes != "roc_auc_score":
        return None
    request.require_scores()
    if request.keywords.get("multi_class", "raise") == "raise":
        request.require_two_classes("'roc_auc_ovr', which picks but has no bound, or 'f1_macro'")
    if len(request.classes) != 2 or request.grouped or request.weighted:
        return None
    # With two classes scikit-learn ignores `average` and `multi_class`.
    if not request.has_only("average", "multi_class", max_fpr=None, labels=None):
        return None
    return RocAuc(
        name=request.name or "roc_auc",
        kind="roc_auc",
        title=request.title("ROC AUC"),
        methods=request.methods,
        in_percent=False,
    )
