"""Scores of predicted labels, which need only each class's true, predicted and right rows."""

import numpy as np
from sklearn import metrics

from .._metrics.holdout import class_codes
from .._private import metric_function
from ..bounds.arguments import Floats, Integers
from .scorer import VectorScorer, Weightings

KINDS = {
    metrics.accuracy_score: "accuracy",
    metrics.zero_one_loss: "error rate",
    metrics.balanced_accuracy_score: "balanced accuracy",
    metrics.matthews_corrcoef: "Matthews correlation",
    metrics.cohen_kappa_score: "Cohen's kappa",
    metrics.precision_score: "precision",
    metrics.recall_score: "recall",
    metrics.f1_score: "F1 score",
    metrics.fbeta_score: "F-beta score",
    metrics.jaccard_score: "Jaccard index",
    metric_function(metrics.get_scorer("positive_likelihood_ratio")): "positive likelihood ratio",
    metric_function(metrics.get_scorer("neg_negative_likelihood_ratio")): (
        "negative likelihood ratio"
    ),
}
_KAPPA_POWERS = {None: 0, "linear": 1, "quadratic": 2}


class LabelScorer(VectorScorer):
    reads = "labels"

    @property
    def value_range(self) -> tuple[float, float]:
        is_signed = self.kind in ("Matthews correlation", "Cohen's kappa")
        return -1 if is_signed or self.options.get(
            "adjusted"
        ) else 0, np.inf if self.is_ratio else 1

    @property
    def follows_threshold(self) -> bool:
        if "average" not in self.options or self.kind == "precision":
            return False
        return self.options["average"] == "binary" or self.options["labels"] is not None

    @property
    def has_lead(self) -> bool:
        return self.kind in ("accuracy", "error rate", "balanced accuracy", "Matthews correlation")

    def score_to_beat(self, codes: Integers, weights: Floats) -> float:
        if not self.follows_threshold or self.kind == "recall":
            return -np.inf
        return max(self.value(codes, np.full(len(codes), one), weights) for one in self._listed())

    def is_valid(self) -> bool:
        options, is_binary = self.options, len(self.classes) == 2
        if self.methods != ("predict",):
            return False
        if "average" not in options:
            is_known = options.get("weights") in _KAPPA_POWERS
            return is_known and self._lists_all_classes() and (is_binary or not self.is_ratio)
        beta, fill = options.get("beta", 1), options["zero_division"]
        if not (isinstance(beta, int | float) and 0 < beta < np.inf):
            return False
        if fill not in ("warn", 0, 1) and (fill is not np.nan or self.kind == "Jaccard index"):
            return False
        if options["average"] == "binary":
            return is_binary and options["pos_label"] is not None
        if options["average"] not in ("micro", "macro", "weighted"):
            return False
        listed = self._listed()
        is_listed = len(listed) > 0 and listed.max() < len(self.classes)
        return bool(is_listed) and options["pos_label"] in (None, 1)

    def reduce(self, method: str, response: np.ndarray, codes: Integers) -> Integers | None:
        if response.shape != codes.shape:
            return None
        predicted = class_codes(response, self.classes)
        return None if np.any(predicted == len(self.classes)) else predicted

    def extreme_rows(self, outputs: np.ndarray) -> tuple[Integers, np.ndarray]:
        codes = np.arange(len(self.classes))
        rarest = np.argsort(np.bincount(outputs, minlength=len(codes)), kind="stable")
        other = np.where(codes == rarest[0], rarest[1], rarest[0])
        return np.concatenate([codes, codes, other]), np.concatenate([codes, other, codes])

    def _score(self, codes: Integers, outputs: np.ndarray, weights: Floats | None) -> float:
        warns = self.kind == "precision" and self.options["zero_division"] == "warn"
        if warns and not np.bincount(outputs, weights, len(self.classes))[self._listed()].all():
            return np.nan
        if self.is_ratio and (weights is not None or np.ptp(outputs[codes == 0]) == 0):
            return np.nan
        return super()._score(codes, outputs, weights)

    def _values(self, codes: Integers, outputs: np.ndarray, draws: Weightings) -> Floats:
        n_classes = len(self.classes)
        true = draws.totals(codes, n_classes)
        right = draws.totals(codes, n_classes, codes == outputs)
        total = true.sum(axis=1)
        if self.kind in ("accuracy", "error rate"):
            accuracy = right.sum(axis=1) / total
            return accuracy if self.kind == "accuracy" else 1 - accuracy
        if self.kind == "balanced accuracy":
            n_present = np.count_nonzero(true, axis=1)
            mean = np.nansum(right / true, axis=1) / n_present
            chance = 1 / n_present if self.options["adjusted"] else 0
            return (mean - chance) / (1 - chance)
        if self.is_ratio:
            rates = right / true
            if self.kind == "positive likelihood ratio":
                return np.where(rates[:, 0] < 1, rates[:, 1] / (1 - rates[:, 0]), 1.0)
            return np.where(rates[:, 0] > 0, (1 - rates[:, 1]) / rates[:, 0], 1.0)
        predicted = draws.totals(outputs, n_classes)
        if self.kind == "Matthews correlation":
            covariance = right.sum(axis=1) * total - np.vecdot(true, predicted)
            spread = total**2 - np.vecdot(true, true)
            spread *= predicted.sum(axis=1) ** 2 - np.vecdot(predicted, predicted)
            return np.where(spread > 0, covariance / np.sqrt(spread), 0 / total)
        if self.kind == "Cohen's kappa":
            gaps = np.abs(np.subtract.outer(np.arange(n_classes), np.arange(n_classes)))
            costs = np.sign(gaps) * gaps ** _KAPPA_POWERS[self.options["weights"]]
            cost = draws.totals(codes, n_classes, costs[codes, outputs]).sum(axis=1)
            return 1 - cost * total / np.vecdot(true @ costs, predicted)
        return np.where(total > 0, self._averaged(right, true, predicted), np.nan)

    def _averaged(self, right: Floats, true: Floats, predicted: Floats) -> Floats:
        """Precision, recall, F-scores and the Jaccard index."""
        listed, average = self._listed(), self.options["average"]
        right, true, predicted = right[:, listed], true[:, listed], predicted[:, listed]
        share = {"precision": 0.0, "recall": 1.0}.get(self.kind)
        if share is None:
            share = 1 - 1 / (1 + self.options.get("beta", 1) ** 2)
        below = share * true + (1 - share) * predicted
        if self.kind == "Jaccard index":
            below = true + predicted - right
        fill = 0 if self.options["zero_division"] == "warn" else self.options["zero_division"]
        if average in ("binary", "micro"):
            return np.where(below.any(axis=1), right.sum(axis=1) / below.sum(axis=1), fill)
        values = np.where(below > 0, right / below, fill)
        counted = ~np.isnan(values)
        if self.options["labels"] is None:
            counted &= true + predicted > 0
        shares = counted * true if average == "weighted" else counted
        shares = np.where(shares.any(axis=1, keepdims=True), shares, counted)
        return np.nansum(values * shares, axis=1) / shares.sum(axis=1)

    def _listed(self) -> Integers:
        if self.options["average"] == "binary":
            return np.array([self.positive])
        if self.options["labels"] is None:
            return np.arange(len(self.classes))
        return class_codes(np.ravel(self.options["labels"]), self.classes)
