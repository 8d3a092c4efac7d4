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

    @property
    def ignores_class_shares(self) -> bool:
        return self.options["average"] != "micro"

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
        order = np.argsort(scores)[::-1]
        ranked, is_positive, draws = scores.take(order), is_positive[order], draws.of_rows(order)
        ranks = np.zeros(len(scores), dtype=np.intp)  # from the top, with ties at one level
        np.cumsum(ranked[1:] != ranked[:-1], out=ranks[1:])
        if draws.resolution is None or ranks.max(initial=0) < draws.resolution:
            return self._from_levels(is_positive, ranks, draws)
        levels = _merged(is_positive, ranks, self.kind != "ROC AUC", draws.resolution)
        coarse = self._from_levels(is_positive, levels, draws)
        exact = self._from_levels(is_positive, ranks, draws.first())
        return coarse + np.nan_to_num(exact - coarse[0])

    def _from_levels(self, is_positive: Mask, levels: Integers, draws: Weightings) -> Floats:
        n_levels = int(levels.max(initial=0)) + 1
        table = draws.by_block(levels + n_levels * is_positive, 2 * n_levels)
        negatives, positives = table[:, :n_levels], table[:, n_levels:]
        found, counts = positives.cumsum(axis=1), draws.counts
        n_positive, n_negative = counts @ found[:, -1], counts @ negatives.sum(axis=1)
        if self.kind == "average precision":
            flagged = np.maximum(counts @ (found + negatives.cumsum(axis=1)), np.finfo(float).tiny)
            return np.vecdot(counts @ positives, counts @ found / flagged) / n_positive
        if (limit := self.options["max_fpr"]) is None:
            won = np.linalg.multi_dot([counts, negatives, (found - positives / 2).T])
            return np.vecdot(won, counts) / (n_positive * n_negative)
        negatives, positives, found = counts @ negatives, counts @ positives, counts @ found
        room = limit * n_negative[:, None] - (negatives.cumsum(axis=1) - negatives)
        widths = room.clip(0, negatives)
        heights = found - positives + positives * np.nan_to_num(widths / negatives) / 2
        partial = np.vecdot(widths, heights) / (n_positive * n_negative)
        return (1 + (partial - limit**2 / 2) / (limit - limit**2 / 2)) / 2


def _merged(is_positive: Mask, ranks: Integers, splits_positives: bool, most: int) -> Integers:
    """Fewer levels. Neighbours of one class can share one at no loss, so those go first."""
    share = np.bincount(ranks, is_positive) / np.bincount(ranks)
    is_new = (share[1:] != share[:-1]) | (share[1:] > 0) & (splits_positives | (share[1:] < 1))
    runs = np.concatenate([[0], is_new.cumsum()])
    return (runs * min(most, runs[-1] + 1) // (runs[-1] + 1))[ranks]
