"""From a scoreboard to a certificate, for whichever candidate is picked."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from .._certificate import (
    Certificate,
    issue,
    p_values,
    score_bounds,
    weaker,
    withhold,
    without_comparison,
)
from .._inputs.estimators import Params, fingerprint
from .._inputs.folds import Fold
from .._metrics import ERROR, Holdout, Metric
from .._model.scorers import Scorer
from .._model.scoring import MISTAKES, Scoring
from .._run.scoreboard import Scoreboard
from ..bounds.arguments import Floats, Mask
from ..bounds.stepwise import KEPT_SHARE, qualify

type Observed = list[np.ndarray | None]

_PRINTING_MARGIN = (
    1e-12  # added to a target, so that a bound at the target is not printed just below it
)


@dataclass(frozen=True, eq=False)
class Certifier:
    """Issues certificates about the certified `fold`.

    Attributes
    ----------
    n_settings
        The settings of enclosing searches, which share `delta`.
    flaw
        Why no bound can hold.
    copies
        Sets of validation rows without which the bounds must hold too, the suspected copies first.
    requirements, sequences
        The `require` option, and lists of candidates from the likeliest to meet it to the least.
    against
        The index of the candidate that the `against` option names.
    first_thresholds
        Each candidate's `first_threshold`; empty without the `thresholds` option.
    """

    fold: Fold
    scoring: Scoring
    delta: float
    n_settings: int
    flaw: str | None
    copies: Sequence[Mask]
    requirements: Mapping[str, float]
    sequences: Sequence[Sequence[int]]
    against: int | None
    first_thresholds: Sequence[int]
    _p_values: dict[Hashable, Floats] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        """A requirement that cannot be checked is an error before any fit."""
        for name in self.requirements:
            if self._scorer(name).metric is None:
                raise ValueError(f"require names {name!r}, a scorer for which there is no bound.")
            if self.flaw:
                raise ValueError(f"No candidate can be shown to meet require, because {self.flaw}")

    def provisional(self, board: Scoreboard, pick: int) -> Certificate:
        """The picking scorer's certificate, with its contenders even if there is a flaw."""
        main = self.scoring.scorers[0]
        if main.metric is not None:
            return self._issue(board, pick, main)
        name = main.name if board.picking_column() == main.column else board.picking_column()
        return without_comparison(self._issue(board, pick, None), name)

    def certify(self, board: Scoreboard, pick: int, refitted: bool) -> Certificate:
        main, *rest = self.scoring.scorers
        others = {}
        for scorer in rest:
            if scorer.metric is not None and board.observations(scorer.name)[pick] is not None:
                others[scorer.name] = self._issue(board, pick, scorer)
        is_accuracy = main.metric is not None and main.metric.is_error_rate
        is_weighted = main.weights(self.fold)[0] is not None
        if "accuracy" not in others and (is_weighted or not is_accuracy):
            others["accuracy"] = self._issue(board, pick, None)
        caveats: Params = {"n_splits": board.n_folds, "refitted": refitted}
        certificate = replace(
            self.provisional(board, pick),
            others={name: replace(other, **caveats) for name, other in others.items()},
            requirements=tuple((name, float(goal)) for name, goal in self.requirements.items()),
            ineligible=tuple(np.flatnonzero(~(board.eligible() & self.qualified(board))).tolist()),
            stopped=tuple(np.flatnonzero(np.array(board.statuses()) == "stopped").tolist()),
            unbounded_scores=self._unbounded_scores(board),
            **caveats,
        )
        if board.n_folds > 1:
            means = np.where(board.eligible(), board.means(board.picking_column()), np.nan)
            certificate = replace(certificate, mean_scores=tuple(means.tolist()))
        if self.flaw:
            return withhold(certificate, self.flaw)
        return certificate

    def _unbounded_scores(self, board: Scoreboard) -> dict[str, tuple[float, ...]]:
        """By name, the scores on the certified fold of each scorer that has no bound."""
        scorers = {scorer.column: scorer for scorer in self.scoring.scorers}
        found = {}
        for column in board.columns():
            if column not in scorers or scorers[column].metric is None:
                name = scorers[column].name if column in scorers else column
                found[name] = tuple(own[-1].scores.get(column, math.nan) for own in board.outcomes)
        return found

    def qualified(self, board: Scoreboard) -> Mask:
        """Which candidates provably meet every requirement."""
        qualified = np.ones(len(board.names), dtype=bool)
        if not self.requirements:
            return qualified
        listed = _counted(board)
        delta = self.delta / self.n_settings
        # To qualify wrongly, a candidate must pass the one test that it should fail. So several
        # requirements need no division of delta.
        worst = np.zeros(listed.sum())
        for name, target in self.requirements.items():
            samples = self._samples(board, self._scorer(name))
            for position, (metric, holdout, observed) in enumerate(samples):
                own = list(compress(observed, listed))
                key = name, position, *(each is None or fingerprint(each.tobytes()) for each in own)
                if key not in self._p_values:  # picking asks several times about the same outcomes
                    self._p_values[key] = p_values(
                        metric, holdout, own, target + _PRINTING_MARGIN, delta
                    )
                worst = np.maximum(worst, self._p_values[key])
        place = np.cumsum(listed) - 1
        sequences = [place[own][listed[own]] for own in map(list, self.sequences)]
        qualified[:] = False
        qualified[listed] = qualify(worst, delta, [own for own in sequences if own.size])
        for repeat, first in board.repeats.items():
            qualified[repeat] = qualified[first]
        return qualified

    def score_bounds(self, board: Scoreboard, name: str) -> Floats:
        """Each candidate's bound on a required score, as its certificate would give it."""
        bounds = np.full(len(board.names), np.inf)
        for metric, holdout, observed in self._samples(board, self._scorer(name)):
            bounds = np.minimum(bounds, score_bounds(metric, holdout, observed, self._alpha(board)))
        return bounds

    def _alpha(self, board: Scoreboard) -> float:
        """The level of a bound on a required score. The rest of delta shows who qualifies."""
        return KEPT_SHARE * self.delta / (self.n_settings * int(_counted(board).sum()))

    def _scorer(self, name: str) -> Scorer:
        for scorer in self.scoring.scorers:
            if scorer.name == name:
                return scorer
        names = [scorer.name for scorer in self.scoring.scorers]
        raise ValueError(f"require names {name!r}, which is not in scoring: {names}. Add it.")

    def _issue(self, board: Scoreboard, pick: int, scorer: Scorer | None) -> Certificate:
        """Without a scorer, the certificate is on the unweighted error rate."""
        statuses = np.array(board.statuses())
        found = []
        for metric, holdout, observed in self._samples(board, scorer):
            is_missing = np.array([observation is None for observation in observed])
            is_unfinished = is_missing & np.isin(statuses, ["not run", "timed out"])
            certificate = issue(
                metric,
                holdout,
                observed,
                pick,
                board.names,
                self.delta,
                n_settings=self.n_settings,
                repeats=self._repeats(board, metric, observed),
                against=self.against,
                dropped=tuple(np.flatnonzero(statuses == "dropped").tolist()),
                unfinished=tuple(np.flatnonzero(is_unfinished).tolist()),
            )
            if scorer is not None and scorer.name in self.requirements:
                score = score_bounds(metric, holdout, [observed[pick]], self._alpha(board))[0]
                score = max(float(score), self.requirements[scorer.name] + _PRINTING_MARGIN)
                certificate = replace(certificate, risk_bound=metric.perfect_score - score)
            ignores_weights = holdout.weights is None and self._has_unequal_weights()
            found.append(replace(certificate, weights_ignored=ignores_weights))
        weakest, *without_copies = found
        for certificate in without_copies:
            weakest = weaker(weakest, certificate, int(self.copies[0].sum()))
        return weakest

    def _repeats(self, board: Scoreboard, metric: Metric, observed: Observed) -> Mapping[int, int]:
        """To a metric that reads no predicted label, the thresholds of a model are one model."""
        repeats = dict(board.repeats)
        if metric.methods == ("predict",):
            return repeats
        for index in range(len(self.first_thresholds)):
            first = self.first_thresholds[board.repeats.get(index, index)]
            own, theirs = np.asarray(observed[index]), np.asarray(observed[first])
            if first != index and np.array_equal(own, theirs):
                repeats[index] = first
        return repeats

    def _has_unequal_weights(self) -> bool:
        weights = self.fold.train.per_row.get("sample_weight")
        return weights is not None and bool(np.ptp(np.asarray(weights)))

    def _samples(
        self, board: Scoreboard, scorer: Scorer | None
    ) -> Iterator[tuple[Metric, Holdout, Observed]]:
        """All validation rows, and then those that are left without each set of copies."""
        rows = self.fold.validation
        metric: Metric = ERROR
        observed, weights, cap = board.observations(MISTAKES), None, None
        if scorer is not None and scorer.metric is not None:
            metric, observed = scorer.metric, board.observations(scorer.name)
            weights, cap = scorer.weights(self.fold)
        holdout = Holdout(rows.labels, self.scoring.classes, rows.groups, weights, cap)
        yield metric, holdout, observed
        for set_aside in self.copies:
            kept = [None if own is None else own[~set_aside] for own in observed]
            yield metric, holdout.subset(~set_aside), kept


def _counted(board: Scoreboard) -> Mask:
    """The candidates that share delta."""
    counted = np.array(board.statuses()) != "dropped"
    counted[list(board.repeats)] = False
    return counted
