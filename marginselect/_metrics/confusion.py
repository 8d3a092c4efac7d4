"""Precision, recall, F-beta and Jaccard, for one class or averaged over several.

For one class, each row falls in a cell of the confusion matrix, and the loss is a ratio: the sum
of the cells' `costs` over the sum of their `stakes`. Cells are numbered in binary, with one digit
for whether the label is that class and one for whether each prediction is.
"""

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..bounds.arguments import Floats
from ..bounds.limits import KnownLimits, Limits, average, block_means
from ..bounds.ratios import merge_equal_units, ratio_difference_limits, ratio_limits
from ..bounds.strata import Visits, pair_limit
from .draws import draw_rows
from .holdout import Holdout, Integers
from .metric import Evidence, Metric, Observation, Observations
from .request import Request


class Ratio(NamedTuple):
    """Each has an entry for true negatives, false positives, false negatives and true positives."""

    costs: tuple[float, float, float, float]
    stakes: tuple[float, float, float, float]

    def losses(self, cells: Floats, undefined: float) -> Floats:
        """The ratio for each line of counts."""
        costs, stakes = cells @ self.costs, cells @ self.stakes
        return np.divide(costs, stakes, out=np.full(len(cells), undefined), where=stakes != 0)


PRECISION = Ratio(costs=(0, 1, 0, 0), stakes=(0, 1, 0, 1))
RECALL = Ratio(costs=(0, 0, 1, 0), stakes=(0, 0, 1, 1))
JACCARD = Ratio(costs=(0, 1, 1, 0), stakes=(0, 1, 1, 1))

# The cells of the pick and of the rival, for each cell of (label, pick, rival).
_PICK_CELL = np.array([0, 0, 1, 1, 2, 2, 3, 3])
_RIVAL_CELL = np.array([0, 1, 0, 1, 2, 3, 2, 3])

# With fewer classes than these, one limit a class is narrower than random strata.
_STRATA_FROM, _PAIRED_STRATA_FROM = 3, 6
_UNITS_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 2**17, 2, 32


def f_beta(beta: float) -> Ratio:
    recall_share = beta**2 / (1 + beta**2)
    precision_share = 1 / (1 + beta**2)
    return Ratio((0, precision_share, recall_share, 0), (0, precision_share, recall_share, 1))


@dataclass(frozen=True, kw_only=True)
class Confusion(Metric):
    """The mean of a ratio over the classes at the positions `scored`, or over all classes.

    In the second case the observed value, like scikit-learn's, leaves out a class that is neither
    true nor predicted on any row. The limits never leave one out.
    """

    ratio: Ratio
    scored: tuple[int, ...] | None = None
    undefined_loss: float = 1.0

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        evidence = class_evidence(self.ratio, self._positions(holdout), observations, holdout)
        evidence.losses = self.losses(observations, holdout)
        return evidence

    def losses(self, observations: Observations, holdout: Holdout) -> Floats:
        losses = np.empty(len(observations))
        for candidate, predicted in enumerate(observations):
            columns = [holdout.codes, predicted]
            cells = count_cells(columns, len(holdout.classes), holdout.row_weights)
            counted = self._positions(holdout)
            if self.scored is None and holdout.n_rows:
                times_predicted = np.bincount(predicted, minlength=len(counted))[counted]
                counted = np.flatnonzero(holdout.class_rows + times_predicted)
            losses[candidate] = self.ratio.losses(cells[counted], self.undefined_loss).mean()
        return losses

    def trivial_loss(self, holdout: Holdout) -> float | None:
        shares = holdout.class_shares[self._positions(holdout)]
        if self.ratio == RECALL and len(shares) == 1:
            return None  # always predicting the class is perfect, and says nothing
        none = np.zeros(len(shares))
        always, never = [none, 1 - shares, none, shares], [1 - shares, none, shares, none]
        if_always = self.ratio.losses(np.column_stack(always), self.undefined_loss)
        if_never = self.ratio.losses(np.column_stack(never), self.undefined_loss)
        return float((if_never.sum() + np.min(if_always - if_never)) / len(shares))

    def trend_with_threshold(self, positive: int) -> int:
        if self.scored is None or len(self.scored) > 1:
            return 0
        trend = {PRECISION: 1, RECALL: -1}.get(self.ratio, 0)
        return trend if self.scored[0] == positive else -trend

    def _positions(self, holdout: Holdout) -> Integers:
        if self.scored is None:
            return np.arange(len(holdout.classes))
        return np.array(self.scored)


class ClassRatios(Evidence):
    """Limits on one ratio a class, averaged, with the failure probability split among them."""

    def __init__(
        self, ratio: Ratio, scored: Integers, predicted: Observations, holdout: Holdout
    ) -> None:
        self._costs, self._stakes = np.array(ratio, dtype=float)
        self._scored = scored
        self._predicted = predicted
        self._holdout = holdout
        self.class_rows = holdout.class_rows[scored]
        self.n_class_bounds = len(scored)
        self._counts: dict[tuple[int, ...], Floats] = {}  # `require` asks at many levels

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        corners = np.column_stack([self._costs, self._stakes])
        return self._limits(ratio_limits, corners, [], candidates, alpha)

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        own = self._costs[_PICK_CELL], self._stakes[_PICK_CELL]
        theirs = self._costs[_RIVAL_CELL], self._stakes[_RIVAL_CELL]
        if np.array_equal(own[1], theirs[1]):  # as for recall, the denominator is shared
            corners = np.column_stack([own[0] - theirs[0], own[1]])
            return self._limits(ratio_limits, corners, [pick], rivals, alpha)
        bound = partial(ratio_difference_limits, delta=delta / len(self._scored))
        return self._limits(bound, np.column_stack([*own, *theirs]), [pick], rivals, alpha)

    def _limits(
        self,
        bound: Callable[..., Limits],
        corners: Floats,
        fixed: list[int],
        candidates: Integers,
        alpha: float,
    ) -> Limits:
        """Apply `bound` to each class. `corners` has its arguments' values in each cell."""
        bound = partial(bound, corners=corners, alpha=alpha / len(self._scored))
        shared = [self._holdout.codes] + [self._predicted[candidate] for candidate in fixed]
        columns = [[*shared, self._predicted[candidate]] for candidate in candidates]
        if not self._holdout.is_plain:
            codes = self._scored.tolist()  # a NumPy integer would widen every column it meets
            return average([bound(*self._units(corners, columns, code)) for code in codes])
        counts = np.empty((len(self._scored), len(candidates), len(corners)))
        for row, compared in enumerate(columns):
            key = *fixed, candidates[row]
            if key not in self._counts:
                self._counts[key] = count_cells(compared, len(self._holdout.classes))[self._scored]
            counts[:, row] = self._counts[key]
        return block_means(bound(*corners.T, counts.reshape(-1, len(corners))), len(counts))

    def _units(self, corners: Floats, columns: list[list[Observation]], code: int) -> list[Floats]:
        """For one class, each argument's value by candidate and unit, and then the units' counts.

        A unit of zeros has no bearing on a ratio, and most are zeros if there are many classes.
        So each candidate keeps only its other units, equal ones once, padded with a count of 0.
        """
        first_that_matters = int(np.argmax(corners.any(axis=1)))
        kept = []
        for compared in columns:
            cells = _cell_numbers(compared, code)
            rows = np.flatnonzero(cells >= first_that_matters)
            means = self._holdout.unit_means(rows, corners.T.take(cells[rows], axis=1))
            kept.append(merge_equal_units(means))
        widest = max(units.shape[1] for units in kept)
        # Separate tables, so that a limit can keep some of them and let the others go.
        padded = [np.zeros((len(kept), widest)) for _ in range(corners.shape[1] + 1)]
        for row, units in enumerate(kept):
            for table, values in zip(padded, units, strict=True):
                table[row, : len(values)] = values
        return padded


class RandomStrata(ClassRatios):
    """One bet on all the classes. A row visits the class of its label, of its answer, or none."""

    def __init__(
        self, ratio: Ratio, scored: Integers, predicted: Observations, holdout: Holdout
    ) -> None:
        super().__init__(ratio, scored, predicted, holdout)
        self.n_class_bounds = 1
        _, fp, fn, tp = ratio.stakes
        self._fp, self._fn, self._tp = np.array([fp, fn, tp]) / max(tp, fp + fn)
        self._n_draws = min(
            max(_UNITS_DRAWN // max(holdout.n_units, 1), _FEWEST_DRAWS), _MOST_DRAWS
        )
        if holdout.is_plain and ratio in (PRECISION, RECALL):  # nothing is left to chance
            self._n_draws = 1
        self._own_visits: dict[int, Visits] = {}

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        for own in set(candidates) - self._own_visits.keys():
            self._own_visits[own] = self._visits(own, None)
        return KnownLimits(np.array([self._own_visits[own].limit(alpha) for own in candidates]))

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        if not self._fp:  # only labels decide the strata, so both models have the same
            return KnownLimits(np.array([self._visits(pick, own).limit(alpha) for own in rivals]))
        if len(self._scored) < _PAIRED_STRATA_FROM:
            return super().regrets(pick, rivals, alpha, delta)
        sides = ([self._side(pick, own, True), self._side(own, pick, False)] for own in rivals)
        return KnownLimits(np.array([pair_limit(both, alpha) for both in sides]))

    @cached_property
    def _drawn(self) -> tuple[Integers, Floats, Integers]:
        """The rows of all draws, end to end, with the uniform number and the draw of each."""
        drawn = draw_rows(self._holdout, self._predicted, self._n_draws)
        rows, coins = zip(*drawn, strict=True)
        draws = np.arange(self._n_draws).repeat(list(map(len, rows)))
        return np.concatenate(rows), np.concatenate(coins), draws

    def _destinations(self, candidate: int) -> tuple[Integers, Integers, Integers]:
        """For each visit to a scored class: its row, that class, and its stratum."""
        rows, coins, draws = self._drawn
        labels, answers = self._holdout.codes[rows], self._predicted[candidate][rows]
        wrong = labels != answers
        classes = np.where(wrong & (coins >= self._fn), answers, labels)
        places = np.full(len(self._holdout.classes) + 1, -1)
        places[self._scored] = np.arange(len(self._scored))
        stays = (wrong & (coins < self._fn + self._fp)) | (~wrong & (coins < self._tp))
        visits = np.flatnonzero(stays & (places[classes] >= 0))
        classes = classes[visits]
        return rows[visits], classes, draws[visits] * len(self._scored) + places[classes]

    def _visits(self, candidate: int, rival: int | None) -> Visits:
        holdout, answers = self._holdout, self._predicted[candidate]
        rows, classes, strata = self._destinations(candidate)
        wrong = answers != holdout.codes
        losses = wrong.astype(float)
        if rival is not None:
            losses -= self._predicted[rival] != holdout.codes
        values = losses[rows]
        if holdout.grouped:  # the group's own ratio varies less than one row's loss
            a, b = self._fn * losses, np.where(wrong, self._fn, self._tp)
            weights, cells = np.asarray(holdout.row_weights), self._label_cells
            if self._fp:  # a second entry for each row, in the class of its answer
                a, b = np.append(a, self._fp * wrong), np.append(b, self._fp * wrong)
                weights, cells = np.tile(weights, 2), self._cells(holdout.codes, answers)
            visited = cells[rows + holdout.n_rows * (classes != holdout.codes[rows])]
            values = np.bincount(cells, a * weights)[visited]
            values = values / np.bincount(cells, b * weights)[visited]
        return Visits(strata, values, (self._n_draws, len(self._scored)))

    @cached_property
    def _label_cells(self) -> Integers:
        return self._cells(self._holdout.codes)

    def _cells(self, *columns: Observation) -> Integers:
        """A number for each pair of a unit and a class, for these columns end to end."""
        keys = self._holdout.unit_of_row * (len(self._holdout.classes) + 1) + np.array(columns)
        return np.unique(keys.ravel(), return_inverse=True)[1]

    def _side(self, candidate: int, other: int, is_pick: bool) -> Floats:
        rows, classes, strata = self._destinations(candidate)
        labels, own, theirs = (
            column[rows]
            for column in (self._holdout.codes, self._predicted[candidate], self._predicted[other])
        )
        by_label, wrong = classes == labels, own != labels
        shared = (own == theirs) | (by_label & wrong & (theirs != labels))
        slots = 4 * strata + 2 * shared + (wrong == is_pick)
        shape = self._n_draws, len(self._scored), 2, 2
        return np.bincount(slots, minlength=np.prod(shape)).reshape(shape).astype(float)


def class_evidence(
    ratio: Ratio, scored: Integers, predicted: Observations, holdout: Holdout
) -> Evidence:
    """Limits on the mean of a ratio over classes. The caller fills in the observed losses."""
    if _STRATA_FROM <= len(scored) == len(set(scored)):
        return RandomStrata(ratio, scored, predicted, holdout)
    return ClassRatios(ratio, scored, predicted, holdout)


def count_cells(
    columns: Sequence[Observation], n_classes: int, weights: Floats | None = None
) -> Floats:
    """The rows in each cell, with a line for each class, in time independent of their number.

    Cell 0, where no column names the class, is left empty: it bears on no ratio.
    """
    n_cells = 2 ** len(columns)
    counts = np.zeros((n_classes + 1, n_cells))
    for position, codes in enumerate(columns):
        places = codes.astype(np.intp) * n_cells + _cell_numbers(columns, codes)
        found = np.bincount(places, weights, minlength=counts.size).reshape(counts.shape)
        first_digit = n_cells >> (position + 1)  # earlier columns have counted the higher cells
        counts[:, first_digit : 2 * first_digit] = found[:, first_digit : 2 * first_digit]
    return counts[:n_classes]


def _cell_numbers(columns: Sequence[Observation], code: Observation | int) -> Integers:
    cells = np.zeros(len(columns[0]), dtype=np.uint8)
    for column in columns:
        cells += cells
        cells += column == code
    return cells


def recognise(request: Request) -> Confusion | None:
    named = named_ratio(request)
    if named is None:
        return None
    kind, title, ratio = named
    averaging = request.keywords.get("average", "binary")
    scored: tuple[int, ...] | None
    if averaging == "binary":
        request.require_two_classes(f"an average over classes, such as '{kind}_macro'")
        scored = (request.positive_position(),)
        title = _binary_title(title, request.classes.tolist(), scored[0])
    elif averaging == "macro":
        scored = None
        if request.keywords.get("labels") is not None:
            scored = request.listed_positions()
            if not scored:
                return None
        kind, title = f"{kind}_macro", f"macro-averaged {title}"
        if scored is not None and len(set(scored)) < len(request.classes):
            title += f" over the classes {reprlib.repr(request.classes[list(scored)].tolist())}"
    else:
        return None
    return Confusion(
        **request.words(kind, title),
        ratio=ratio,
        scored=scored,
        needs_all_classes=averaging == "macro",
        undefined_loss=float(request.keywords.get("zero_division") != 1),
    )


def named_ratio(request: Request) -> tuple[str, str, Ratio] | None:
    """The metric's kind, title and ratio, whatever the average."""
    handled = request.has_only("beta", "average", "pos_label", "labels", "zero_division")
    is_defined = request.keywords.get("zero_division", "warn") in ("warn", 0, 1)
    if not handled or not is_defined or request.methods != ("predict",):
        return None
    beta = request.keywords.get("beta")
    if request.computes == "fbeta_score" and isinstance(beta, Real):
        beta = float(beta)
        if 0 <= beta < np.inf:
            return f"f{beta:g}", f"F{beta:g} score", f_beta(beta)
    if beta is not None:
        return None
    if request.computes == "f1_score":
        return "f1", "F1 score", f_beta(1.0)
    if request.computes == "precision_score":
        return "precision", "precision", PRECISION
    if request.computes == "recall_score":
        return "recall", "recall", RECALL
    if request.computes == "jaccard_score":
        return "jaccard", "Jaccard index", JACCARD
    return None


def _binary_title(title: str, classes: list[object], scored: int) -> str:
    """Labels such as 0 and 1 say by themselves which class is the positive one."""
    if classes in ([0, 1], [-1, 1]):
        if scored == 1:
            return title
        if title == "recall":
            return "specificity"
        if title == "precision":
            return "negative predictive value"
    return f"{title} for class {classes[scored]!r}"
