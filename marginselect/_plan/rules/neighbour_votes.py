"""Counting the votes of nearest neighbours, and seeing when a tie in distance could change them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import weighted_mode

from ...bounds.arguments import Floats, Positions

ROUNDING = 1e-9


@dataclass(frozen=True)
class NeighbourVotes:
    """For each row, the distances and class numbers of its neighbours, nearest first.

    Distances within a factor of `1 + slack` count as tied.
    """

    distances: Floats
    labels: NDArray[np.int32]
    n_classes: int
    slack: float

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, part: Positions | slice | tuple[slice, slice]) -> NeighbourVotes:
        return replace(self, distances=self.distances[part], labels=self.labels[part])

    def votes(self, weights: str) -> Floats:
        return self._class_totals(self.labels, _weights(self.distances, weights))

    def winners(self, weights: str) -> Positions:
        """The classes that all these neighbours elect, added up as scikit-learn does."""
        modes, _ = weighted_mode(self.labels, _weights(self.distances, weights), axis=1)
        return modes[:, 0].astype(np.intp)

    def safe_winners(self, k: int, weights: str) -> Positions:
        """The classes that the first k elect, and -1 where a tie or rounding could decide."""
        amounts = _weights(self.distances[:, :k], weights)
        most = self._class_totals(self.labels[:, :k], amounts)
        everyone = np.arange(len(most))
        winners = most.argmax(axis=1)
        least = most[everyone, winners]
        tied, loss, gain = self.open_ties(k)
        last_amount = amounts[tied, -1]
        least[tied] -= loss[np.arange(len(tied)), winners[tied]] * last_amount
        most[tied] += gain * last_amount[:, None]
        most[everyone, winners] = 0
        rivals = most.argmax(axis=1)
        threat = most[everyone, rivals]
        if weights == "distance":  # sums that nearly tie depend on the order of adding
            threat *= 1 + ROUNDING
        else:  # whole votes that tie go to the earlier class
            threat += 0.5 * (rivals < winners)
        return np.where(threat > least, -1, winners)

    def open_ties(self, k: int) -> tuple[Positions, Floats, Floats]:
        """Rows whose tie at the k-th place matters, and the places a class could lose or gain."""
        last = self.distances[:, [k - 1]]
        rows = np.flatnonzero(self.distances[:, k] <= last[:, 0] * (1 + self.slack))
        tied = np.abs(self.distances[rows] - last[rows]) <= last[rows] * self.slack
        inside = self._class_totals(self.labels[rows, :k], tied[:, :k])
        outside = self._class_totals(self.labels[rows, k:], tied[:, k:])
        outside[tied[:, -1]] = k  # the tie runs off the list, so any class may be waiting
        loss = np.minimum(inside, outside.sum(axis=1, keepdims=True) - outside)
        gain = np.minimum(outside, inside.sum(axis=1, keepdims=True) - inside)
        matters = loss.any(axis=1)
        return rows[matters], loss[matters], gain[matters]

    def _class_totals(self, labels: NDArray[np.int32], amounts: np.ndarray) -> Floats:
        n_rows = len(labels)
        cells = labels + self.n_classes * np.arange(n_rows)[:, None]
        totals = np.bincount(cells.ravel(), amounts.ravel(), n_rows * self.n_classes)
        return totals.astype(float, copy=False).reshape(n_rows, self.n_classes)


def _weights(distances: Floats, weights: str) -> Floats:
    if weights == "uniform":
        return np.ones(distances.shape)
    with np.errstate(divide="ignore"):
        inverse = 1.0 / distances
    exact = np.isinf(inverse)  # rows at distance zero take the whole vote
    return np.where(exact.any(axis=1, keepdims=True), exact, inverse)
