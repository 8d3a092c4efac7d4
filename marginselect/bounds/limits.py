"""A batch of upper confidence limits, worked out only as far as a question needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Floats, Mask, Positions


class Limits(ABC):
    """One upper confidence limit for each candidate of a batch.

    Finding a limit takes several evaluations of a test, and comparing it with a number takes one,
    so ask for `exceed` or `largest` where they will do. Numerical error only ever raises a limit.
    `guesses` are rough limits: they steer the work and promise nothing.
    """

    def __init__(self, guesses: Floats) -> None:
        self.guesses = guesses
        self._known = np.full(len(guesses), np.nan)

    def __len__(self) -> int:
        return len(self.guesses)

    def values(self, which: ArrayLike | None = None) -> Floats:
        """The limits of the candidates with these indices, or of all."""
        rows = self._indices(which)
        unknown = rows[np.isnan(self._known[rows])]
        if unknown.size:
            self._known[unknown] = self._solve(unknown)
        return self._known[rows]

    def exceed(self, u: float | Floats, which: ArrayLike | None = None) -> Mask:
        """Whether each of those limits is above `u`, which is one number or one for each."""
        rows = self._indices(which)
        thresholds = np.broadcast_to(u, len(rows)).astype(float)
        above = self._known[rows] > thresholds
        unknown = np.isnan(self._known[rows])
        if unknown.any():
            above[unknown] = self._exceed(thresholds[unknown], rows[unknown])
        return above

    def largest(self) -> float:
        """The largest limit, or -inf if there is none."""
        largest = -np.inf
        pending = np.argsort(-self.guesses, kind="stable")
        batch = 1
        while pending.size:
            largest = max(largest, self.values(pending[:batch]).max())
            pending = pending[batch:]
            pending = pending[self.exceed(largest, pending)]
            batch *= 4
        return float(largest)

    def _indices(self, which: ArrayLike | None) -> Positions:
        if which is None:
            return np.arange(len(self))
        return np.array(which, dtype=np.intp, ndmin=1)

    @abstractmethod
    def _solve(self, rows: Positions) -> Floats:
        """The limits of these candidates."""

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        return self.values(rows) > u


class KnownLimits(Limits):
    """Limits that are already numbers."""

    def _solve(self, rows: Positions) -> Floats:
        return self.guesses[rows]


def average(parts: Sequence[Limits]) -> Limits:
    """Each candidate's mean limit over equally long batches."""
    if len(parts) == 1:
        return parts[0]
    return _BlockMeans(_Joined(parts), len(parts))


def block_means(limits: Limits, n_blocks: int) -> Limits:
    """Each candidate's mean limit, where `limits` lists all the candidates `n_blocks` times.

    One long batch takes far fewer NumPy calls than the `average` of many short ones.
    """
    if n_blocks == 1:
        return limits
    return _BlockMeans(limits, n_blocks)


class _Joined(Limits):
    def __init__(self, parts: Sequence[Limits]) -> None:
        self._parts = parts
        super().__init__(np.concatenate([part.guesses for part in parts]))

    def _solve(self, rows: Positions) -> Floats:
        blocks, within = np.divmod(rows, len(self._parts[0]))
        limits = np.empty(len(rows))
        for block, part in enumerate(self._parts):
            limits[blocks == block] = part.values(within[blocks == block])
        return limits

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        blocks, within = np.divmod(rows, len(self._parts[0]))
        above = np.empty(len(rows), dtype=bool)
        for block, part in enumerate(self._parts):
            above[blocks == block] = part.exceed(u[blocks == block], within[blocks == block])
        return above


class _BlockMeans(Limits):
    def __init__(self, parts: Limits, n_blocks: int) -> None:
        self._parts = parts
        self._positions = np.arange(len(parts)).reshape(n_blocks, -1)
        super().__init__(parts.guesses[self._positions].mean(axis=0))

    def _solve(self, rows: Positions) -> Floats:
        positions = self._positions[:, rows]
        return self._parts.values(positions.ravel()).reshape(positions.shape).mean(axis=0)

    def _exceed(self, u: Floats, rows: Positions) -> Mask:
        # These thresholds average u, so if all parts fall on one side of them, so does the mean.
        positions = self._positions[:, rows]
        thresholds = self._parts.guesses[positions] + u - self.guesses[rows]
        sides = self._parts.exceed(thresholds.ravel(), positions.ravel()).reshape(positions.shape)
        n_above = sides.sum(axis=0)
        above = n_above > 0
        undecided = above & (n_above < len(sides))
        above[undecided] = self.values(rows[undecided]) > u[undecided]
        return above
