"""Scores of the whole confusion matrix: weighted averages, kappa, MCC and likelihood ratios."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels
from ..bounds import boxes
from ..bounds.arguments import Floats
from .confusion import Ratio, named_ratio
from .draws import PlainRowsMetric
from .holdout import Holdout, Integers
from .metric import Metric, Observation
from .request import Request


@dataclass(frozen=True, kw_only=True)
class WeightedAverage(PlainRowsMetric):
    ratio: Ratio
    undefined_loss: float

    def loss(self, observation: Observation, holdout: Holdout) -> float:
        true, given, right = _shares(observation, holdout)
        cells = np.column_stack([0 * true, given - right, true - right, right])
        return float(true @ self.ratio.losses(cells, self.undefined_loss))

    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        _, fp, fn, _ = self.ratio.costs
        return boxes.weighted_average_limit(labels, seen, n_classes, alpha, fp, fn)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return self.loss(np.full(holdout.n_rows, holdout.class_shares.argmax()), holdout)


@dataclass(frozen=True, kw_only=True)
class Agreement(PlainRowsMetric):
    """Cohen's kappa or MCC. Where one is undefined, it counts as 0."""

    is_mcc: bool
    worst_loss: float = 2.0
    in_percent: bool = False

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        """As in scikit-learn, different answers that are no class have different codes."""
        codes = super().observe(method, output, labels, classes)
        strays = np.flatnonzero(codes == len(classes))
        if strays.size:
            codes = codes.astype(np.intp)
            codes[strays] += np.unique(np.ravel(output)[strays].astype(str), return_inverse=True)[1]
        return codes

    def loss(self, observation: Observation, holdout: Holdout) -> float:
        true, given, right = _shares(observation, holdout)
        scale = true @ (1 - given)
        if self.is_mcc:
            scale = np.sqrt(abs(true @ (1 - true) * (given @ (1 - given))))
        return 1 - float((right.sum() - true @ given) / scale) if scale else 1.0

    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        bound = boxes.mcc_limit if self.is_mcc else boxes.kappa_limit
        return bound(labels, [own.clip(max=n_classes) for own in seen], n_classes, alpha)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1.0


@dataclass(frozen=True, kw_only=True)
class LikelihoodRatio(PlainRowsMetric):
    """The positive or the negative ratio. As in scikit-learn, an undefined one is observed as 1."""

    perfect_score: float = 0.0
    in_percent: bool = False
    compares: bool = False

    def loss(self, observation: Observation, holdout: Holdout) -> float:
        true, _, right = _shares(observation, holdout)
        return self._loss(right[:2] / true[:2]) if true[:2].all() else self._loss(np.full(2, 0.5))

    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        right = np.bincount(labels[seen[0] == labels], minlength=2)
        recalls = boxes.lowest_share(right, np.bincount(labels, minlength=2), alpha / 2)
        return self._loss(recalls) if recalls[0] else self.worst_loss

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return self._loss(np.full(2, 0.5))

    def _loss(self, recalls: Floats) -> float:
        specificity, recall = recalls.tolist()
        if self.lower_is_better:
            return (1 - recall) / specificity if specificity else 1.0
        return -recall / (1 - specificity) if specificity < 1 else -1.0


def _shares(answers: Observation, holdout: Holdout) -> np.ndarray:
    """Each code's share of the labels, of the answers and of the right answers."""
    n_codes = max(len(holdout.classes), int(answers.max(initial=0))) + 1
    weights = holdout.row_weights
    if_right = np.where(answers == holdout.codes, holdout.codes, np.intp(n_codes))
    columns = holdout.codes, answers, if_right
    totals = np.array([np.bincount(own, weights, n_codes + 1)[:n_codes] for own in columns])
    return totals / (totals.sum(axis=1)[[0, 1, 0], None] + 1e-300)


def recognise(request: Request) -> Metric | None:
    if request.methods != ("predict",):
        return None
    if request.computes == "matthews_corrcoef" and request.has_only():
        return Agreement(**request.words("matthews_corrcoef", "Matthews correlation"), is_mcc=True)
    if request.computes == "cohen_kappa_score" and request.has_only(labels=None, weights=None):
        return Agreement(**request.words("cohen_kappa", "Cohen's kappa"), is_mcc=False)
    if request.computes.endswith("_likelihood_ratio"):
        request.require_two_classes("'balanced_accuracy' or 'matthews_corrcoef'")
        words = request.words(request.computes, request.computes.replace("_", " "))
        is_loss = request.sign == -1
        divisor = "true negative" if is_loss else "false positive"
        return LikelihoodRatio(
            **words,
            lower_is_better=is_loss,
            worst_loss=np.inf if is_loss else 0.0,
            caveat=f"As in scikit-learn, the ratio of a model with no {divisor} is observed as 1.",
        )
    named = named_ratio(request)
    if named is None or request.keywords.get("average") != "weighted":
        return None
    kind, title, ratio = named
    _, fp, fn, _ = ratio.costs
    if fn not in (0, fp) or not request.has_all_labels():
        return None
    words = request.words(f"{kind}_weighted", f"class-weighted {title}")
    undefined_loss = float(request.keywords.get("zero_division") != 1)
    return WeightedAverage(
        **words, needs_all_classes=True, ratio=ratio, undefined_loss=undefined_loss
    )
