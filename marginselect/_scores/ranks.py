"""Scores of a ranking: the area under the ROC curve, and average precision."""

from itertools import permutations
from numbers import Real

import numpy as np
from sklearn import metrics

from ..bounds.arguments import Floats, Integers, Mask
from .scorer import VectorScorer, Weightings

KINDS = {
    metrics.roc_auc_score: "ROC AUC",
    metrics.average_precision_score: "average precision",
}


class RankScorer(VectorScorer):
    is_ranking = True

    @property
    def has_lead(self) -> bool:
        return True

    def is_valid(self) -> bool:
        limit, scheme = self.options.get("max_fpr"), self.options.get("multi_class", "ovr")
        averages = ("macro", "weighted") if scheme == "ovo" else ("macro", "weighted", "micro")
        if "predict" in self.methods or self.options["average"] not in averages:
            return False
        if len(self.classes) > 2:
            is_plain = limit is None and self.options.get("pos_label", 1) == 1
            return is_plain and scheme in ("ovr", "ovo") and self._lists_all_classes()
        is_limit = limit is None or (isinstance(limit, Real) and 0 < float(limit) <= 1)
        is_named = self.options.get("pos_label", 1) is not None
        return is_limit and is_named and scheme in ("raise", "ovr", "ovo")

    def _score(self, codes: Integers, outputs: np.ndarray, weights: Floats | None) -> float:
        if outputs.ndim == 2 and self.kind == "ROC AUC":
            refuses_weights = weights is not None and self.options["multi_class"] == "ovo"
            if refuses_weights or np.abs(outputs.sum(axis=1) - 1).max() > 9e-6:
                return np.nan
        if self.kind != "ROC AUC" and outputs.dtype == np.float32:
            return np.nan  # scikit-learn rounds each precision to float32
        return super()._score(codes, outputs, weights)

    def _values(self, codes: Integers, outputs: np.ndarray, draws: Weightings) -> Floats:
        if outputs.ndim == 1:
            return self._area(codes == self.positive, outputs, draws)
        classes = np.arange(len(self.classes))
        if self.options["average"] == "micro":
            rows = np.arange(len(codes)).repeat(len(classes))
            is_positive = (codes[:, None] == classes).ravel()
            return self._area(is_positive, outputs.ravel(), draws.of_rows(rows))
        true = draws.totals(codes, len(classes)).T
        if self.options.get("multi_class") == "ovo":
            areas, sizes = [], []
            for one, other in permutations(classes, 2):
                rows = np.flatnonzero((codes == one) | (codes == other))
                areas.append(
                    self._area(codes[rows] == one, outputs[rows, one], draws.of_rows(rows))
                )
                sizes.append((true[one] + true[other]) * (true[one] * true[other] > 0))
        else:
            areas = [self._area(codes == one, outputs[:, one], draws) for one in classes]
            sizes = list(true)
        shares = np.array(sizes) if self.options["average"] == "weighted" else np.sign(sizes)
        return np.sum(shares * areas, axis=0, where=shares > 0) / shares.sum(axis=0)

    def _area(self, is_positive: Mask, scores: Floats, draws: Weightings) -> Floats:
        levels = _levels(is_positive, scores, self.kind != "ROC AUC", draws.resolution)
        n_levels = int(levels.max(initial=0)) + 1
        table = draws.totals(levels + n_levels * is_positive, 2 * n_levels)
        negatives, positives = table[:, :n_levels], table[:, n_levels:]
        found = positives.cumsum(axis=1)
        if self.kind == "average precision":
            flagged = np.maximum(found + negatives.cumsum(axis=1), np.finfo(float).tiny)
            return np.vecdot(positives, found / flagged) / found[:, -1]
        n_negative, limit = negatives.sum(axis=1), self.options["max_fpr"]
        if limit is None:
            won = np.vecdot(negatives, found) - np.vecdot(negatives, positives) / 2
            return won / (found[:, -1] * n_negative)
        room = limit * n_negative[:, None] - (negatives.cumsum(axis=1) - negatives)
        widths = room.clip(0, negatives)
        heights = found - positives + positives * np.nan_to_num(widths / negatives) / 2
        partial = np.vecdot(widths, heights) / (found[:, -1] * n_negative)
        return (1 + (partial - limit**2 / 2) / (limit - limit**2 / 2)) / 2


def _levels(
    is_positive: Mask, scores: Floats, splits_positives: bool, resolution: int | None
) -> Integers:
    """Each row's rank from the top, with ties at one level and `resolution` levels at most."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    ranks = np.zeros(len(scores), dtype=np.intp)
    np.cumsum(ranked[1:] != ranked[:-1], out=ranks[1:])
    if resolution is not None and len(ranks) and ranks[-1] >= resolution:
        # Neighbours of one class can share a level at no loss, so spend the levels elsewhere.
        share = np.bincount(ranks, is_positive[order]) / np.bincount(ranks)
        is_new = (share[1:] != share[:-1]) | (share[1:] % 1 > 0)
        if splits_positives:
            is_new |= share[1:] > 0
        runs = np.concatenate([[0], is_new.cumsum()])
        ranks = (runs * min(resolution, runs[-1] + 1) // (runs[-1] + 1))[ranks]
    levels = np.empty_like(ranks)
    levels[order] = ranks
    return levels
