"""Collects outcomes as they arrive, and says who is ahead, who is out and why."""

import math
import pickle
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from .._inputs.folds import Fold
from .._labels import distinct
from .._metrics import LossOutOfRange
from .._model.outcome import Outcome, Status, merit
from .._model.recipe import Fitted
from .._model.scoring import Scoring
from ..bounds.arguments import Floats, Mask

NAN_SCORE = "The score is NaN."
_UNTRIED = ("dropped", "stopped", "not run")


class OuterStepFailed(Exception):
    """A step of the enclosing Pipeline failed on a fold. The argument is its exception."""


class Scoreboard:
    """Every candidate's outcome on every fold. It holds one model at most: the likeliest pick's.

    Attributes
    ----------
    error_score
        The selector's option; or None in a round of a race, which no failure ends.
    repeats
        From the index of a candidate to that of an earlier, equal one, whose outcomes it shares.
    best
        The best candidate so far among those that have a score on every fold.
    """

    def __init__(
        self,
        names: Sequence[str],
        folds: Sequence[Fold],
        scoring: Scoring,
        error_score: float | str | None = None,
        repeats: Mapping[int, int] = frozendict(),
    ) -> None:
        self.names = names
        self.n_folds = len(folds)
        self.error_score = error_score
        self.repeats = repeats
        self.best: int | None = None
        self.outcomes: list[list[Outcome]] = []
        for index in range(len(names)):
            blank = [Outcome(index, fold.number, "not run") for fold in folds]
            self.outcomes.append(self.outcomes[repeats[index]] if index in repeats else blank)
        self._scoring = scoring
        self._lacks_a_class = np.array(
            [len(distinct(fold.validation.labels)) < len(scoring.classes) for fold in folds]
        )
        self._totals = [0.0] * len(names)
        self._counts = [0] * len(names)
        self._model: Outcome | None = None
        self._verdicts: list[tuple[Status, str | None]] = []

    def add(self, outcome: Outcome) -> None:
        index, failure = outcome.index, outcome.failure
        if failure is not None and self.error_score is not None:
            if outcome.is_outer_failure:
                raise OuterStepFailed(failure.error)
            # To leave out only the candidate with a loss out of range would bias the bounds.
            if self.error_score == "raise" or isinstance(failure.error, LossOutOfRange):
                raise failure.to_raise(f"The candidate {self.names[index]!r} failed:")
        stored = outcome if outcome.fitted is None else replace(outcome, fitted=None)
        self.outcomes[index][outcome.fold] = stored
        self._verdicts = []

        is_excused = math.isnan(outcome.score) and self.has_score(index, outcome.fold)
        self._totals[index] += 0.0 if is_excused else outcome.score
        self._counts[index] += 1
        is_complete = self._counts[index] == self.n_folds and not math.isnan(self._totals[index])
        if is_complete and self._is_ahead(index, self.best):
            self.best = index
        holder = None if self._model is None else self._model.index
        if outcome.fitted is not None and self._is_ahead(index, holder):
            self._model = outcome

    def _is_ahead(self, index: int, other: int | None) -> bool:
        if other is None:
            return True
        return merit(self.mean_so_far(index), index) > merit(self.mean_so_far(other), other)

    def mean_so_far(self, index: int) -> float:
        return self._totals[index] / self._counts[index]

    def lacks(self, index: int, fold: int) -> bool:
        return self.outcomes[index][fold].status == "not run"

    def has_score(self, index: int, fold: int) -> bool:
        """On a fold that lacks a class, NaN may be all that anyone can score."""
        outcome = self.outcomes[index][fold]
        is_excused = outcome.status == "ok" and bool(self._lacks_a_class[fold])
        return is_excused or not math.isnan(outcome.score)

    def release_model(self, indices: Container[int]) -> Fitted | None:
        """Let go of the model, and return it if it is that of one of these candidates."""
        outcome, self._model = self._model, None
        if outcome is None or outcome.index not in indices:
            return None
        if not isinstance(outcome.fitted, bytes):
            return outcome.fitted
        with suppress(Exception):  # it is then fitted again
            return pickle.loads(outcome.fitted)
        return None

    def certified(self, index: int) -> Outcome:
        return self.outcomes[index][-1]

    def observations(self, name: str) -> list[np.ndarray | None]:
        """What the metric of this name observed of each candidate on the certified fold."""
        return [own[-1].observations.get(name) for own in self.outcomes]

    def columns(self) -> list[str]:
        """The names of the scores. A callable that returns a dict reveals them only now."""
        found: dict[str, float] = {}
        for outcome in chain(*self.outcomes):
            found |= outcome.scores
        return list(found)

    def picking_column(self) -> str:
        return self._scoring.picking_column(self.columns())

    def scores(self, column: str, on_training: bool = False) -> Floats:
        """By candidate and fold; `error_score` where fitting or scoring failed."""
        table = np.full((len(self.names), self.n_folds), np.nan)
        for index, outcomes in enumerate(self.outcomes):
            for outcome in outcomes:
                scores = outcome.train_scores if on_training else outcome.scores
                if column in scores:
                    table[index, outcome.fold] = scores[column]
                elif outcome.status not in _UNTRIED and self.error_score != "raise":
                    table[index, outcome.fold] = self.error_score
        return table

    def counted_folds(self, column: str) -> Mask:
        """All but those that lack a class without which no candidate has this score, as for AUC."""
        counted = ~self._lacks_a_class
        for fold in np.flatnonzero(self._lacks_a_class):
            scores = [own[fold].scores.get(column, np.nan) for own in self.outcomes]
            counted[fold] = not np.isnan(scores).all()
        return counted if counted.any() else ~counted

    def means(self, column: str) -> Floats:
        with np.errstate(invalid="ignore"):  # error_score may be infinite
            return self.scores(column).compress(self.counted_folds(column), axis=1).mean(axis=1)

    def statuses(self) -> list[Status]:
        return [status for status, _ in self._judged()]

    def causes(self) -> list[str | None]:
        """Why each candidate failed, if it did."""
        return [cause for _, cause in self._judged()]

    def _judged(self) -> list[tuple[Status, str | None]]:
        if not self._verdicts:
            means = self.means(self.picking_column())
            self._verdicts = list(map(_verdict, self.outcomes, means, strict=True))
        return self._verdicts

    def eligible(self) -> Mask:
        return np.array(self.statuses()) == "ok"

    def ranks(self, column: str) -> NDArray[np.int32]:
        """Candidates that cannot win come last, whatever `error_score` is."""
        means = np.where(self.eligible(), self.means(column), np.nan)
        is_ranked = ~np.isnan(means)
        ranks = np.full(len(means), is_ranked.sum() + 1, dtype=np.int32)
        ranks[is_ranked] = rankdata(-means[is_ranked], method="min")
        return ranks


def _verdict(outcomes: Sequence[Outcome], mean: float) -> tuple[Status, str | None]:
    """A candidate's status over all folds, and the cause if it failed."""
    for outcome in outcomes:
        if outcome.failure is not None:
            return outcome.status, outcome.failure.summary
    for outcome in outcomes:
        if outcome.status != "ok":
            return outcome.status, None
    if math.isnan(mean):
        return "failed", NAN_SCORE
    return "ok", None
