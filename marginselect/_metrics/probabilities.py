"""Brier score, log loss and their D² scores, which judge predicted probabilities."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn import metrics

from .._labels import Labels
from .._private import unwrapped
from ..bounds.arguments import Floats
from ..bounds.boxes import relative_loss_limit
from .draws import PlainRowsMetric
from .holdout import Holdout, Integers, class_codes
from .means import MeanLoss
from .metric import Metric, Observation
from .outputs import probabilities
from .request import Request

# scikit-learn clips probabilities at the precision of their type, and float64's is the finest.
_WORST_LOG_LOSS = -math.log(np.finfo(np.float64).eps)
_CLIP_CAVEAT = (
    f"One row can have a log loss of up to {_WORST_LOG_LOSS:.2f}, scikit-learn's clip, which makes "
    "its bound wide. A lower clip through make_loss_scorer narrows it."
)
_EXPLAINED = {
    "d2_brier_score": ("brier_score_loss", "D² Brier score"),
    "d2_log_loss_score": ("log_loss", "D² log loss score"),
}


@dataclass(frozen=True, kw_only=True)
class BrierScore(MeanLoss):
    """The squared distance to the true class is at most 2; `worst_loss` is 1 if it is halved."""

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        predicted = probabilities(output, len(labels), len(classes)).astype(np.float64)
        codes = class_codes(labels, classes)
        if predicted.ndim == 1:
            return (predicted - codes) ** 2
        predicted[np.arange(len(codes)), codes] -= 1
        return np.minimum(np.einsum("ij,ij->i", predicted, predicted) / 2, 1.0)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        shares = holdout.class_shares
        return self.worst_loss * float(shares @ (1 - shares)) / 2


@dataclass(frozen=True, kw_only=True)
class LogLoss(MeanLoss):
    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        predicted = probabilities(output, len(labels), len(classes))
        codes = class_codes(labels, classes)
        if predicted.ndim == 1:
            of_true_class = np.where(codes == 1, predicted, 1 - predicted)
        else:
            of_true_class = predicted[np.arange(len(codes)), codes]
        precision = np.finfo(predicted.dtype).eps
        clipped = np.clip(of_true_class, precision, 1 - precision).astype(np.float64)
        return np.minimum(-np.log(clipped) / self.worst_loss, 1.0)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return float(entr(holdout.class_shares).sum())


@dataclass(frozen=True, kw_only=True)
class ExplainedLoss(PlainRowsMetric):
    """D²: 1 minus the ratio of a loss to that of always predicting the shares of the classes."""

    base: Metric
    worst_loss: float = np.inf
    in_percent: bool = False

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        return self.base.observe(method, output, labels, classes)

    def loss(self, observation: Observation, holdout: Holdout) -> float:
        trivial = self.base.trivial_loss(holdout)
        return -self.base.score(observation, holdout) / trivial if trivial else np.inf

    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        losses = np.asarray(seen[0], dtype=float) - sum(seen[1:])
        return relative_loss_limit(labels, losses, n_classes, alpha, self._cost)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1.0

    def _cost(self, shares: Floats) -> Floats:
        if isinstance(self.base, LogLoss):
            return -np.log(shares) / _WORST_LOG_LOSS
        return (1 - shares) / 2


def recognise(request: Request) -> Metric | None:
    if request.computes in _EXPLAINED:
        function, title = _EXPLAINED[request.computes]
        base = recognise(replace(request, function=unwrapped(getattr(metrics, function))))
        words = request.words(request.computes, title)
        return base and ExplainedLoss(**words, base=base, caveat=base.caveat)
    if request.computes not in ("brier_score_loss", "log_loss"):
        return None
    request.require_scores()
    if request.methods != ("predict_proba",) or not request.has_all_labels():
        return None
    if request.computes == "log_loss":
        if not request.has_only("labels", normalize=True):
            return None
        metric = _loss(LogLoss, request, "log_loss", "log loss", _WORST_LOG_LOSS)
        return replace(metric, caveat=_CLIP_CAVEAT)
    if not request.has_only("labels", "pos_label", "scale_by_half"):
        return None
    if request.keywords.get("pos_label") is not None:  # either class gives the same score
        request.positive_position()
    halved = request.keywords.get("scale_by_half", "auto")
    if halved == "auto":
        halved = len(request.classes) < 3
    return _loss(BrierScore, request, "brier_score", "Brier score", 1.0 if halved else 2.0)


def _loss(family: type[Metric], request: Request, kind: str, title: str, worst: float) -> Metric:
    return family(
        name=request.name or f"neg_{kind}",
        kind=kind,
        title=title,
        methods=request.methods,
        perfect_score=0.0,
        worst_loss=worst,
        lower_is_better=True,
        in_percent=False,
    )
