"""Random draws that turn rows with groups or weights into plain rows, in any order of the rows."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..bounds.arguments import Floats
from ..bounds.limits import KnownLimits, Limits
from .holdout import Holdout, Integers
from .metric import Evidence, Metric, Observation, Observations

SEED = 0
_MEDIAN_OF = 5


def draw_rows(
    holdout: Holdout, observations: Observations, n_draws: int
) -> Iterator[tuple[Integers, Floats]]:
    """For each draw, the rows kept, and an independent uniform number for each of them.

    A unit offers one of its rows at random, and keeps it with the chance of its weight. One draw of
    plain rows is all of them, with zeros. Each draw shifts the same numbers, which evens out luck.
    """
    if not holdout.n_rows or (holdout.is_plain and n_draws == 1):
        yield from [(np.arange(holdout.n_rows), np.zeros(holdout.n_rows))] * n_draws
        return
    weights = np.ones(holdout.n_rows) if holdout.weights is None else holdout.weights
    columns = [holdout.codes, weights]
    columns += [column for own in observations for column in np.atleast_2d(own.T)]
    ranks = _ranks(columns)
    # Units are put in an order that depends only on what they hold.
    contents = np.zeros(holdout.n_units, dtype=np.uint64)
    np.add.at(contents, holdout.unit_of_row, np.random.PCG64(0).random_raw(len(ranks))[ranks])
    units = np.argsort(contents)
    sizes = holdout.unit_sizes[units]
    starts = np.cumsum(holdout.unit_sizes)[units] - sizes
    by_unit = np.lexsort([ranks, holdout.unit_of_row])
    # With a fixed seed, the same kinds of row would have the same luck in every sample.
    digest, order = hashlib.sha256(contents[units]), np.argsort(ranks)
    for column in columns:  # in single precision, so that the last bits of a score do not matter
        digest.update((column[order] + np.float64(0)).clip(-1e30, 1e30).astype(np.float32))
    numbers = np.random.default_rng([SEED, *digest.digest()]).random((2, holdout.n_units))
    for draw in range(n_draws):
        spins, coins = (numbers + draw / n_draws) % 1
        places, chances = np.divmod(spins * sizes, 1)
        rows = by_unit[starts + places.astype(np.intp)]
        kept = chances < weights[rows]
        yield rows[kept], coins[kept]


def _ranks(columns: Sequence[Observation]) -> Integers:
    """Each row's place among the distinct rows of these columns, in dictionary order."""
    keys, n_keys = np.zeros(len(columns[0]), dtype=np.int64), 1
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1] if column.dtype.kind == "f" else column
        n_codes = int(codes.max()) + 1
        if n_keys * n_codes > 2**62:
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
            if n_keys == len(keys):
                break
        keys, n_keys = keys * n_codes + codes, n_keys * n_codes
    return np.unique(keys, return_inverse=True)[1]


@dataclass(frozen=True, kw_only=True)
class PlainRowsMetric(Metric):
    """A metric with a limit for plain rows. With groups or weights, its median over draws holds."""

    @abstractmethod
    def loss(self, observation: Observation, holdout: Holdout) -> float:
        """The observed loss, on rows of which some have weight."""

    @abstractmethod
    def limit(
        self, labels: Integers, seen: list[Observation], n_classes: int, alpha: float
    ) -> float:
        """On the loss of one candidate, or on that of the first of two minus the second's."""

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        return _Medians(self, observations, holdout)


class _Medians(Evidence):
    def __init__(self, metric: PlainRowsMetric, observations: Observations, holdout: Holdout):
        self._metric, self._observations, self._holdout = metric, observations, holdout
        self.losses = np.full(len(observations), metric.worst_loss / metric.unit)
        if holdout.class_shares.any():
            self.losses[:] = [metric.loss(own, holdout) / metric.unit for own in observations]
        if np.count_nonzero(holdout.class_rows) == 1 and not metric.needs_all_classes:
            self.class_rows = holdout.class_rows

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        return KnownLimits(np.array([self._limit([own], alpha) for own in candidates]))

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        if not self._metric.compares:
            return super().regrets(pick, rivals, alpha, delta)
        return KnownLimits(np.array([self._limit([pick, rival], alpha) for rival in rivals]))

    @cached_property
    def _draws(self) -> list[Integers]:
        n_draws = 1 if self._holdout.is_plain else _MEDIAN_OF
        return [rows for rows, _ in draw_rows(self._holdout, self._observations, n_draws)]

    def _limit(self, compared: list[int], alpha: float) -> float:
        """The median fails only if most draws do, so by Markov's inequality this level will do."""
        metric, holdout, n_draws = self._metric, self._holdout, len(self._draws)
        level = alpha * (n_draws + 1) / (2 * n_draws)
        limits = np.full(n_draws, metric.worst_loss, dtype=float)
        for draw, rows in enumerate(self._draws):
            seen = [self._observations[own][rows] for own in compared]
            if rows.size:
                limits[draw] = metric.limit(holdout.codes[rows], seen, len(holdout.classes), level)
        return float(np.median(limits)) / metric.unit
