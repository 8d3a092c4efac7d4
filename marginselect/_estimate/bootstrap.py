"""The score of a refitted pick, from out-of-fold outputs and no further fit.

This is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018):
choose again on a resample of the rows, and score that choice on the rows left out.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from .._scores import VectorScorer
from ..bounds.arguments import Floats, Integers

_DRAWS = 1000
_BLOCKS = 128  # resampling blocks, not rows, makes the draws' cost independent of the rows
_LEVELS_TO_CHOOSE, _LEVELS_TO_SCORE = 32, 256  # of a ranking
_RAREST_TAIL = 0.02  # rarer ones hold too few draws
_MANY_ROWS, _CLOSE_CALLS_LOST = 20_000, 1e-3
_PLAIN, _WITH_WORST, _WITH_BEST = (0, 0), (1, 0), (0, 1)


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """What one scorer needs of the validation rows, with all folds end to end.

    Rows of one unit are resampled together. `outputs` has each candidate's outputs fold by fold,
    and `refit` those of the refitted `pick`, which has seen these rows. The `hopeless` candidates
    are too far behind it to win a resample.
    """

    scorer: VectorScorer
    codes: Integers
    units: Integers
    weights: Floats
    outputs: Mapping[int, Sequence[np.ndarray]]
    pick: int
    refit: np.ndarray
    is_weighted: bool = False
    hopeless: Collection[int] = ()

    def score(self, outputs: np.ndarray) -> float:
        return self.scorer.value(self.codes, outputs, self.weights)

    @cached_property
    def n_units(self) -> float:
        """How many units of equal weight would say as much."""
        masses = np.bincount(self.units, self.weights)
        return float(masses.sum() ** 2 / (masses @ masses))

    @cached_property
    def units_a_fold(self) -> list[int]:
        ends = np.cumsum([len(part) for part in self.outputs[self.pick]])
        return [int(np.count_nonzero(np.bincount(own))) for own in np.split(self.units, ends[:-1])]


@dataclass(frozen=True)
class Figures:
    """In the scorer's units. An end is infinite if the metric is too often undefined."""

    uncorrected: float
    score: float
    lower_bound: float
    interval: tuple[float, float]
    lead: float | None


def far_behind(scores: Floats, pick: int, times_validated: Integers) -> set[int]:
    """Who is hopeless by a t-test over the folds. With few rows it is cheap to resample all."""
    if len(times_validated) < _MANY_ROWS:
        return set()
    n_folds = scores.shape[1] / times_validated.mean()  # repeats add no rows
    with np.errstate(invalid="ignore"):  # error_score may be infinite
        gaps = scores[pick] - scores
        noise = gaps.std(axis=1, ddof=1) / np.sqrt(n_folds)
        is_behind = gaps.mean(axis=1) > stdtrit(n_folds - 1, 1 - _CLOSE_CALLS_LOST) * noise
    return set(np.flatnonzero(is_behind).tolist())


def bootstrap(
    samples: Sequence[OutOfFold],
    delta: float,
    seed: int,
    against: int | None = None,
    others_steer: bool = False,
) -> list[Figures]:
    """The figures for each scorer. The first picked, helped by the rest if `others_steer`."""
    rng = np.random.default_rng(seed)
    units = (np.cumsum(np.bincount(samples[0].units) > 0) - 1)[samples[0].units]
    n_blocks = min(_BLOCKS, int(units.max()) + 1)
    blocks = (rng.permutation(units.max() + 1) % n_blocks)[units]
    drawn = rng.integers(n_blocks, size=(_DRAWS, n_blocks)) + n_blocks * np.arange(_DRAWS)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
    first, *rest = (_Draws(sample, blocks, counts) for sample in samples)
    winners, pick = first.winners(), samples[0].pick
    deviates = rng.standard_t(max(len(samples[0].outputs[pick]) - 1, 1), _DRAWS)

    found = []
    for draws in first, *rest:
        own = draws.pooled(pick)
        pessimistic, optimistic = draws.left_out(np.full(_DRAWS, pick), _WITH_WORST, _WITH_BEST)
        if draws is first:
            plain, chosen = draws.left_out(winners, _PLAIN, _WITH_WORST)
            score = min(_mean(plain), own)
            lows = [chosen, pessimistic]
        else:
            optimism = draws.optimism(winners)
            if others_steer:
                optimism = max(optimism, draws.optimism(draws.winners()))
            score, lows = own - optimism, [pessimistic - optimism]
        if draws.sample.scorer.follows_threshold:
            drift = draws.instability(pessimistic) * deviates
            lows, optimistic = [low + drift for low in lows], optimistic + drift
        # A refit that does worse on its own rows than its folds did on new ones was unlucky.
        shortfall = max(own - draws.sample.score(draws.sample.refit), 0)
        score -= shortfall
        lower, lowest = (
            min(score, *(_quantile(low, tail) - shortfall for low in lows))
            for tail in (delta, delta / 2)
        )
        highest = max(score, -_quantile(-optimistic, delta / 2))
        lead = None
        if against in draws.sample.outputs:
            (rival,) = draws.left_out(np.full(_DRAWS, against), _PLAIN)
            # The rival's refit is not made, and can be luckier than its folds.
            rival += draws.instability(pessimistic - rival, against) * deviates
            lead = min(_quantile(low - rival, delta / 2) for low in lows) - shortfall
        found.append(Figures(own, score, lower, (lowest, highest), lead))
    return found


class _Draws:
    """One scorer's values on the resamples. Two further blocks hold a worst and a best row."""

    def __init__(self, sample: OutOfFold, blocks: Integers, counts: Floats) -> None:
        self.sample, self.counts = sample, counts
        self._pooled: dict[int, float] = {}
        self._blocks = np.append(blocks, counts.shape[1] + np.arange(2)).astype(np.uint8)
        self._unit_weight = sample.weights.sum() / sample.n_units
        weights = np.append(sample.weights, [self._unit_weight] * 2)
        self._weights = weights if np.ptp(weights) else None
        self._extremes = self._worst_and_best()
        self._inflation = 0.0
        if sample.scorer.is_higher_on_few_rows:  # which would hide the luck of the choice
            (plain,) = self.left_out(np.full(_DRAWS, sample.pick), _PLAIN)
            self._inflation = max(_mean(plain) - self.pooled(sample.pick), 0)

    def pooled(self, candidate: int) -> float:
        if candidate not in self._pooled:
            self._pooled[candidate] = self.sample.score(self._outputs(candidate))
        return self._pooled[candidate]

    def winners(self) -> Integers:
        """The best candidate on each resample. Of equal ones, such as thresholds, the pick wins.

        One that scored more and yet was passed over would hide the pick's luck among the rest.
        """
        pick, counts = self.sample.pick, _padded(self.counts, [_PLAIN])
        scores, seen = {}, set()

        def is_ahead(candidate: int) -> bool:
            return self.pooled(candidate) > self.pooled(pick) + 1e-12

        is_small = len(self._blocks) < _MANY_ROWS  # otherwise `pooled` is left to `_scores`
        for candidate in pick, *self.sample.outputs:
            if candidate in self.sample.hopeless or (is_small and is_ahead(candidate)):
                continue
            if (digest := hash(self._outputs(candidate).tobytes())) not in seen:
                seen.add(digest)
                own = self._scores(candidate, counts, _LEVELS_TO_CHOOSE)
                if not is_ahead(candidate):
                    scores[candidate] = own
        table = np.nan_to_num(list(scores.values()), nan=-np.inf).round(12)
        return np.array(list(scores))[table.argmax(axis=0)]

    def left_out(self, candidates: Integers, *extras: tuple[int, int]) -> Floats:
        """Each draw's candidate on the rows that it left out, with each choice of extra rows."""
        scores = np.empty((len(extras), _DRAWS))
        for candidate in np.unique(candidates).tolist():
            draws = candidates == candidate
            counts = _padded(self.counts[draws] == 0, extras)
            own = self._scores(candidate, counts, _LEVELS_TO_SCORE)
            scores[:, draws] = own.reshape(len(extras), -1)
        return scores - self._inflation

    def optimism(self, winners: Integers) -> float:
        """How much choosing `winners` flatters this score.

        A resample doubles the variance that the choice acts on, so that only 1/√2 of the luck of a
        real choice shows in the winners' pooled scores.
        """
        if not np.isin(winners, list(self.sample.outputs)).all():  # this scorer failed on some
            winners = self.winners()
        (plain,) = self.left_out(winners, _PLAIN)
        return max(
            np.sqrt(2) * _mean(np.array(list(map(self.pooled, winners.tolist()))) - plain), 0
        )

    def instability(self, left_out: Floats, rival: int | None = None) -> float:
        """How far a refit strays from the folds' mean, by their spread beyond sampling noise.

        With a `rival`, this and `left_out` are about the pick's lead over it.
        """
        sample = self.sample
        scores = self._by_fold(sample.pick) - (0 if rival is None else self._by_fold(rival))
        scores, left_out = scores[~np.isnan(scores)], left_out[~np.isnan(left_out)]
        if min(len(scores), len(left_out)) < 2:
            return np.inf
        share = sample.units_a_fold[0] / np.count_nonzero(np.bincount(sample.units))
        of_rows = left_out.var() / (math.e - 1) / share  # a draw leaves out 1/e of the rows
        return float(np.sqrt(max(scores.var(ddof=1) - of_rows, 0) * (1 + share)))

    def _by_fold(self, candidate: int) -> Floats:
        sample, sizes = self.sample, [len(part) for part in self.sample.outputs[candidate]]
        folds, each = np.arange(len(sizes)).repeat(sizes), np.eye(len(sizes))
        outputs = self._outputs(candidate)
        return sample.scorer.scores(sample.codes, outputs, sample.weights, folds, each)

    def _outputs(self, candidate: int) -> np.ndarray:
        return np.concatenate(self.sample.outputs[candidate])

    def _worst_and_best(self) -> Integers:
        """Which of the scorer's extreme rows hurt and help the pick most."""
        sample, outputs = self.sample, self._outputs(self.sample.pick)
        codes, extremes = sample.scorer.extreme_rows(outputs)
        scores = sample.scorer.scores(
            np.append(sample.codes, codes),
            np.concatenate([outputs, extremes]),
            np.append(sample.weights, [self._unit_weight] * len(codes)),
            np.append(0 * sample.units, 1 + np.arange(len(codes))),
            np.column_stack([np.ones(len(codes)), np.eye(len(codes))]),
        ).round(12)
        return np.array([scores.argmin(), scores.argmax()])

    def _scores(self, candidate: int, counts: Floats, resolution: int) -> Floats:
        outputs = self._outputs(candidate)
        codes, extremes = self.sample.scorer.extreme_rows(outputs)
        codes = np.append(self.sample.codes, codes[self._extremes])
        outputs = np.concatenate([outputs, extremes[self._extremes]])
        scorer = self.sample.scorer
        scores = scorer.scores(codes, outputs, self._weights, self._blocks, counts, resolution)
        self._pooled.setdefault(candidate, float(scores[0]))  # which spares a ranking a second sort
        return scores[1:]


def _padded(counts: np.ndarray, extras: Sequence[tuple[int, int]]) -> Floats:
    """A row for the whole sample, and then `counts` with each choice of extra rows."""
    whole = np.append(np.ones(counts.shape[1]), _PLAIN)
    parts = [np.hstack([counts, np.tile(extra, (len(counts), 1))]) for extra in extras]
    return np.vstack([whole, *parts])


def _mean(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan


def _quantile(values: Floats, tail: float) -> float:
    """A draw on which the metric is undefined counts as the worst."""
    ranked = np.sort(np.where(np.isnan(values), -np.inf, values))
    end = float(ranked[int(max(tail, _RAREST_TAIL) * (len(ranked) + 1)) - 1])
    if tail >= _RAREST_TAIL or end == -np.inf:
        return end
    middle = ranked[len(ranked) // 2]
    return float(middle + (end - middle) * ndtri(tail) / ndtri(_RAREST_TAIL))
