"""One neighbour query for every `n_neighbors` and `weights`.

Which of several equally distant rows makes the k-th place depends on k. Where that choice could
change a vote, the rows are queried again with exactly that k.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from ..._inputs.estimators import Features, Params
from ..._inputs.options import is_count
from ..._private import searches_by_brute_force, take
from ...bounds.arguments import Positions, row_blocks
from .neighbour_votes import ROUNDING, NeighbourVotes
from .rule import Rule, Shortcut, Shortcuts, Workload

_EXTRA = 6  # neighbours beyond the largest k, to see where a tie ends
_DEEPER = 150
_FEWEST_FOR_DEEPER = 6  # values of k; the deeper query costs about three ordinary ones
_MOST_HELD = 2**20  # neighbours held for all rows together
# Under other metrics, a tree's search or an undefined distance can make the order depend on k.
_METRICS = frozenset(
    """
    minkowski euclidean l2 manhattan cityblock l1 chebyshev cosine canberra hamming jaccard
    nan_euclidean
    """.split()  # noqa: SIM905
)


def _applies(params: Params) -> bool:
    return (
        is_count(params["n_neighbors"])
        and params["weights"] in ("uniform", "distance")
        and isinstance(params["metric"], str)
        and params["metric"] in _METRICS
    )


def _fit(classifiers: Sequence[KNeighborsClassifier], workload: Workload) -> Shortcuts:
    y = np.ravel(workload.y)
    half = len(y) // 2  # from here on, algorithm="auto" turns to brute force
    counts = {}
    for position, classifier in enumerate(classifiers):
        if classifier.n_neighbors < half:
            counts[position] = int(classifier.n_neighbors)
    if not counts:
        return
    by_count = sorted(counts, key=counts.__getitem__)
    model = workload.fit(classifiers[by_count[-1]])
    query = _Query(model, y, workload.X_validation(), len(set(counts.values())))
    for position in by_count:
        k, weights = counts[position], classifiers[position].weights
        is_ordinary = position == by_count[-1]
        if k < query.depth:
            outputs = {
                "predict": partial(query.predict, k, weights),
                "predict_proba": partial(query.predict_proba, k, weights),
            }
            yield position, Shortcut(model, outputs, is_ordinary)


class _Query:
    """The nearest `depth` training rows of each validation row."""

    def __init__(
        self, model: KNeighborsClassifier, y: np.ndarray, X: Features, n_counts: int
    ) -> None:
        self._model, self._X = model, X
        self._codes = np.searchsorted(model.classes_, y).astype(np.int32)
        self._brute = searches_by_brute_force(model)
        self._whole_batch: dict[int, NeighbourVotes] = {}
        depth = min(model.n_neighbors + _EXTRA, len(y))
        nearest = self._ask(X, depth)
        deeper = min(depth + _DEEPER, len(y), _MOST_HELD // len(nearest))
        has_long_tie = np.any(nearest.distances[:, depth // 2] == nearest.distances[:, -1])
        if self._brute and has_long_tie and deeper > depth and n_counts >= _FEWEST_FOR_DEEPER:
            # Many repeated rows would otherwise force a whole new query for every k.
            nearest = self._ask(X, deeper)
        # Rows with no feature in common are at a distance of NaN, which has no place in the order.
        self.depth = int(np.isfinite(nearest.distances).all(axis=0).sum())
        self._nearest = nearest[:, : self.depth]

    def predict_proba(self, k: int, weights: str) -> np.ndarray | None:
        votes = np.empty((len(self._nearest), len(self._model.classes_)))
        is_open = np.zeros(len(votes), dtype=bool)
        for rows, nearest in self._blocks(self._nearest):
            votes[rows] = nearest[:, :k].votes(weights)
            tied, _, _ = nearest.open_ties(k)
            is_open[rows.start + tied] = True
        open_rows = np.flatnonzero(is_open)
        if open_rows.size:
            if not self._can_ask_again(weights):
                return None
            for rows, nearest in self._blocks(self._ask_again(open_rows, k)):
                votes[open_rows[rows]] = nearest.votes(weights)
        votes /= votes.sum(axis=1, keepdims=True)
        return votes

    def predict(self, k: int, weights: str) -> np.ndarray | None:
        winners = np.empty(len(self._nearest), dtype=np.intp)
        for rows, nearest in self._blocks(self._nearest):
            winners[rows] = nearest.safe_winners(k, weights)
        open_rows = np.flatnonzero(winners < 0)
        if open_rows.size:
            if not self._can_ask_again(weights):
                return None
            winners[open_rows] = self._ask_again(open_rows, k).winners(weights)
        return self._model.classes_[winners]

    def _can_ask_again(self, weights: str) -> bool:
        """Other brute-force uniform votes use a search of their own, with its own tie order."""
        euclidean = self._model.effective_metric_ == "euclidean"
        return not self._brute or weights == "distance" or euclidean

    def _ask_again(self, rows: Positions, k: int) -> NeighbourVotes:
        if not self._brute:
            return self._ask(take(self._X, rows), k)
        if k not in self._whole_batch:  # brute force orders ties differently in a smaller batch
            self._whole_batch = {k: self._ask(self._X, k)}
        return self._whole_batch[k][rows]

    def _ask(self, X: Features, k: int) -> NeighbourVotes:
        distances, indices = self._model.kneighbors(X, k)
        slack = 0.0 if self._brute else ROUNDING  # a tree's pruning rounds differently for each k
        return NeighbourVotes(distances, self._codes[indices], len(self._model.classes_), slack)

    def _blocks(self, nearest: NeighbourVotes) -> Iterator[tuple[slice, NeighbourVotes]]:
        for rows in row_blocks(len(nearest), nearest.n_classes + self.depth, 2**17):
            yield rows, nearest[rows]


NEIGHBOURS = Rule(
    "one neighbour query",
    ("sklearn.KNeighborsClassifier",),
    ("n_neighbors", "weights"),
    _applies,
    _fit,
    fewest_members=3,
)
