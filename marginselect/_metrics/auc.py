"""Scores of a ranking: the area under the ROC curve, and average precision."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels
from ..bounds.auc import Part, auc_limits, auc_loss
from ..bounds.boxes import average_precision_limit
from ..bounds.limits import Limits
from .draws import PlainRowsMetric, draw_rows
from .holdout import Holdout, Integers
from .metric import Evidence, Metric, Observation, Observations
from .outputs import class_scores
from .request import Request

_UNITS_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 2**16, 2, 16


@dataclass(frozen=True, kw_only=True)
class RocAuc(Metric):
    """With more than two classes, the mean over pairs of classes or of each against the rest."""

    by_pairs: bool
    by_shares: bool
    reads_order = True

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        return Rankings(self, observations, holdout)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 0.5


class Rankings(Evidence):
    """Each candidate's scores. The observed loss is over the parts that have rows on both sides."""

    def __init__(self, metric: RocAuc, observations: Observations, holdout: Holdout) -> None:
        self._metric, self._holdout = metric, holdout
        self._scores = [own if own.ndim == 2 else own[:, None] for own in observations]
        self._is_two_class = len(holdout.classes) == 2
        self.class_rows = holdout.class_rows
        weights = holdout.row_weights
        rows = np.arange(holdout.n_rows) if weights is None else np.flatnonzero(weights)
        parts = [part for part in self._parts(rows) if part.above.size and part.below.size]
        shares = None
        if metric.by_shares:
            shares = [holdout.class_shares[list(part.columns)].sum() for part in parts]
        self.losses = np.ones(len(observations))
        for candidate, scores in enumerate(self._scores if parts else []):
            losses = [auc_loss(scores, part, weights) for part in parts]
            self.losses[candidate] = np.average(losses, weights=shares)

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        return self._limits([[self._scores[own]] for own in candidates], alpha)

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        return self._limits([[self._scores[pick], self._scores[own]] for own in rivals], alpha)

    def _limits(self, compared: list[list[Observation]], alpha: float) -> Limits:
        reads = len(self.class_rows) - 1 if self._metric.by_pairs else 1
        return auc_limits(compared, self._draws, alpha, reads, self._metric.by_shares)

    def _parts(self, rows: Integers) -> list[Part]:
        by_class = _split(rows, self._holdout.codes[rows], len(self.class_rows))
        if self._is_two_class:
            return [Part(by_class[1], by_class[0], (0,))]
        if self._metric.by_pairs:
            pairs = combinations(range(len(by_class)), 2)
            return [Part(by_class[j], by_class[k], (j, k)) for j, k in pairs]
        codes = self._holdout.codes[rows]
        return [Part(own, rows[codes != k], (k,)) for k, own in enumerate(by_class)]

    @cached_property
    def _draws(self) -> list[list[Part]]:
        holdout, n_classes = self._holdout, len(self.class_rows)
        n_draws = min(max(_UNITS_DRAWN // max(holdout.n_units, 1), _FEWEST_DRAWS), _MOST_DRAWS)
        if self._is_two_class or self._metric.by_pairs:
            drawn = draw_rows(holdout, self._scores, 1 if holdout.is_plain else n_draws)
            return [self._parts(rows) for rows, _ in drawn]
        # Against the rest, a row serves its own class or one other, which keeps them independent.
        draws = []
        for rows, coins in draw_rows(holdout, self._scores, n_draws):
            own, others, spins = rows[coins < 0.5], rows[coins >= 0.5], 2 * coins[coins >= 0.5] - 1
            above = _split(own, holdout.codes[own], n_classes)
            offered: Integers = np.arange(n_classes)
            if self._metric.by_shares and own.size:
                offered = holdout.codes[own]
            tasks = offered[(spins * len(offered)).astype(np.intp)]
            serves = tasks != holdout.codes[others]
            below = _split(others[serves], tasks[serves], n_classes)
            draws.append([Part(above[k], below[k], (k,)) for k in range(n_classes)])
        return draws


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(PlainRowsMetric):
    """For the class at the position `scored`, or the mean over all of three or more classes."""

    scored: tuple[int, ...]
    compares: bool = False
    in_percent: bool = False
    reads_order = True

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        if self.scored != (0,):
            return class_scores(output, len(labels), len(classes))
        if np.shape(output) == (len(labels), 2):
            return class_scores(np.asarray(output)[:, 0], len(labels), 2)
        return -class_scores(output, len(labels), 2)

    def loss(self, observation: Observation, holdout: Holdout) -> float:
        weights = np.ones(holdout.n_rows) if holdout.is_plain else np.asarray(holdout.row_weights)
        precisions = []
        for code, scores in zip(self.scored, np.atleast_2d(observation.T), strict=True):
            places = np.unique(-scores, return_inverse=True)[1]
            true = np.bincount(places, weights * (holdout.codes == code))
            flagged = np.bincount(places, weights).cumsum()
            if true.any():
                precisions.append(true @ (true.cumsum() / flagged.clip(1e-300)) / true.sum())
        return 1 - float(np.mean(precisions or 0))

    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        columns = zip(self.scored, np.atleast_2d(seen[0].T), strict=True)
        level = alpha / len(self.scored)
        return np.mean([average_precision_limit(labels == k, own, level) for k, own in columns])

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1 - float(holdout.class_shares[list(self.scored)].mean())


def _split(rows: Integers, codes: Integers, n_codes: int) -> list[Integers]:
    ends = np.bincount(codes, minlength=n_codes).cumsum()
    return np.split(rows[np.argsort(codes, kind="stable")], ends[:-1])


def recognise(request: Request) -> Metric | None:
    if request.computes not in ("roc_auc_score", "average_precision_score"):
        return None
    request.require_scores()
    # With two classes scikit-learn ignores `average` and `multi_class`.
    is_many = len(request.classes) > 2
    average = request.keywords.get("average", "macro") if is_many else "macro"
    if request.computes == "average_precision_score":
        if average != "macro" or not request.has_only("average", "pos_label"):
            return None
        scored = tuple(range(len(request.classes))) if is_many else (request.positive_position(),)
        title = "average precision"
        if scored == (0,):
            title += f" for class {request.classes.tolist()[0]!r}"
        words = request.words("average_precision", title)
        return AveragePrecision(**words, scored=scored, needs_all_classes=is_many)
    scheme = request.keywords.get("multi_class", "raise")
    if scheme == "raise":
        request.require_two_classes("'roc_auc_ovr' or 'roc_auc_ovo'")
    handled = request.has_only("average", "multi_class", "labels", max_fpr=None)
    if not handled or not request.has_all_labels() or average not in ("macro", "weighted"):
        return None
    kind, title = "roc_auc", "ROC AUC"
    if is_many:
        kind = f"roc_auc_{scheme}"
        title = "one-against-one ROC AUC" if scheme == "ovo" else "one-against-rest ROC AUC"
    if average == "weighted":
        kind, title = f"{kind}_weighted", f"class-weighted {title}"
    return RocAuc(
        **request.words(kind, title),
        in_percent=False,
        by_pairs=is_many and scheme == "ovo",
        by_shares=average == "weighted",
    )
