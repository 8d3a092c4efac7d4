"""Error rate and top-k error: a loss of 0 or 1 on each row."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._labels import Labels
from ..bounds.arguments import Floats
from ..bounds.limits import Limits
from ..bounds.means import mean_limits
from ..bounds.planning import DIFFERENCES
from .holdout import Holdout, Integers, class_codes
from .means import MeanLoss
from .metric import Evidence, Metric, Observation, Observations
from .outputs import class_scores
from .request import Request

# With one label a row, these functions and averages all come to the accuracy.
_ACCURACY_IN_DISGUISE = (
    ("precision_score", "micro"),
    ("recall_score", "micro"),
    ("recall_score", "weighted"),
    ("f1_score", "micro"),
)


@dataclass(frozen=True, kw_only=True)
class ErrorRate(MeanLoss):
    observes_mistakes: ClassVar[bool] = True

    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        if holdout.is_plain:
            return MistakeCounts(observations)
        return super().evidence(observations, holdout)

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return 1 - float(holdout.class_shares.max())


@dataclass(frozen=True, kw_only=True)
class TopKError(ErrorRate):
    k: int

    observes_mistakes: ClassVar[bool] = False

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        scores = class_scores(output, len(labels), len(classes))
        true_class = class_codes(labels, classes)[:, None]
        true_score = np.take_along_axis(scores, true_class, axis=1)
        wins_ties = np.arange(len(classes)) > true_class  # as in scikit-learn
        ahead = (scores > true_score) | ((scores == true_score) & wins_ties)
        return ahead.sum(axis=1) >= self.k

    def trivial_loss(self, holdout: Holdout) -> float | None:
        return float(np.sort(holdout.class_shares)[: -self.k].sum())


class MistakeCounts(Evidence):
    """Counts of mistakes on independent rows, and of those that the pick shares."""

    def __init__(self, wrong: Observations) -> None:
        self._wrong = wrong
        self._n_rows = len(wrong[0])
        self._n_wrong = self._count(slice(None))
        self._compared: dict[int, Floats] = {}
        self.losses = self._n_wrong / max(self._n_rows, 1)

    def risks(self, candidates: Integers, alpha: float) -> Limits:
        n_wrong = self._n_wrong[candidates]
        counts = np.column_stack([self._n_rows - n_wrong, n_wrong])
        return mean_limits([0.0, 1.0], counts, top=1.0, alpha=alpha)

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        return mean_limits(DIFFERENCES, self.difference_counts(pick)[rivals], top=1.0, alpha=alpha)

    def disagreements(self, pick: int, rivals: Integers) -> Floats:
        return self.difference_counts(pick)[rivals] @ DIFFERENCES**2 / max(self._n_rows, 1)

    def difference_counts(self, pick: int) -> Floats:
        """How often the pick's loss minus each candidate's is -1, 0 and 1."""
        if pick not in self._compared:
            both = self._count(np.flatnonzero(self._wrong[pick]))
            only_pick = self._n_wrong[pick] - both
            only_rival = self._n_wrong - both
            alike = self._n_rows - only_pick - only_rival
            self._compared[pick] = np.column_stack([only_rival, alike, only_pick])
        return self._compared[pick]

    def _count(self, rows: slice | Integers) -> Floats:
        if isinstance(self._wrong, np.ndarray):  # reading a table by candidate may be strided
            return self._wrong.T[rows].sum(axis=0, dtype=np.uint32).astype(float)
        return np.array([np.count_nonzero(wrong[rows]) for wrong in self._wrong], dtype=float)


ERROR = ErrorRate(
    name="accuracy", kind="error", title="error", lower_is_better=True, is_error_rate=True
)


def recognise(request: Request) -> Metric | None:
    if request.computes == "top_k_accuracy_score":
        return _top_k(request)
    if request.methods != ("predict",):
        return None
    if request.computes == "accuracy_score" and request.has_only(normalize=True):
        return replace(ERROR, name=request.name or "accuracy")
    if request.computes == "zero_one_loss" and request.has_only(normalize=True):
        return replace(ERROR, name=request.name or "zero_one_loss", perfect_score=0.0)
    average = request.keywords.get("average")
    in_disguise = (request.computes, average) in _ACCURACY_IN_DISGUISE
    if in_disguise and request.has_only("average", "zero_division", pos_label=None):
        name = request.name or f"{request.computes.removesuffix('_score')}_{average}"
        return replace(ERROR, name=name, title=name, lower_is_better=False)
    return None


def _top_k(request: Request) -> Metric | None:
    k = request.keywords.get("k", 2)
    if not request.has_only("k", "labels", normalize=True):
        return None
    request.require_scores()
    # With two classes, scikit-learn chooses its threshold by looking at all the rows together.
    if len(request.classes) < 3 or not request.has_all_labels():
        return None
    if not isinstance(k, Integral) or k < 1:
        raise ValueError(f"k must be a whole number of at least 1; got {k!r}.")
    return TopKError(**request.words("top_k_accuracy", f"top-{k} accuracy"), k=int(k))
