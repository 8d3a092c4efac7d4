"""The two types that every family of metrics fills in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._labels import Labels
from ..bounds.arguments import Floats
from ..bounds.limits import KnownLimits, Limits
from .holdout import Holdout, Integers, class_codes
from .outputs import class_scores, predicted_labels

type Observation = NDArray[Any]
type Observations = Sequence[Observation] | NDArray[Any]


class Evidence(ABC):
    """What one holdout says about several candidates' losses, in the metric's `unit`.

    Attributes
    ----------
    losses : ndarray of shape (n_candidates,)
        The observed losses.
    class_rows : ndarray of int
        The rows in each class without which the metric cannot be bounded.
    n_class_bounds : int
        How many limits, one a class, are averaged into each limit.
    """

    losses: Floats
    class_rows: Integers = np.zeros(0, dtype=int)
    n_class_bounds: int = 1

    @abstractmethod
    def risks(self, candidates: Integers, alpha: float) -> Limits:
        """Upper limits on true losses. Each fails with probability at most `alpha`."""

    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        """Upper limits on the pick's true loss minus each rival's.

        Against one rival, the limits of all n possible picks fail with probability at most
        `delta` in total, provided that `alpha` is at most `delta / n`. Unless the metric
        `compares`, they are infinite.
        """
        return KnownLimits(np.full(len(rivals), np.inf))

    def disagreements(self, pick: int, rivals: Integers) -> Floats | None:
        """For a loss of 0 or 1 a row, the share of rows on which each rival's differs."""
        return None


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """A score that can be certified, seen as a loss: `perfect_score` minus the score.

    `observe` reduces a classifier's output to a number or a line of numbers for each row.
    `evidence` turns those observations into losses and limits. Other code reads the attributes,
    and never tests the name.

    Attributes
    ----------
    name : str
        The user's name for the scorer.
    kind : str
        The name of the metric, whatever the user calls it.
    title, lower_is_better, in_percent
        The words for what is measured, whether they name the loss or the score, and whether it
        reads as a percentage.
    methods : tuple of str
        The classifier's methods that can be observed, the preferred one first.
    perfect_score, worst_loss : float
        Both are known before any data is seen. `worst_loss` may be infinite. A score that can
        grow without limit has 0 for both, so that its loss is minus the score.
    compares : bool
        Whether there is a bound on the difference between two candidates.
    needs_all_classes : bool
        Whether it averages over a list of classes, so that one left off the list changes it.
    caveat : str or None
        A sentence that belongs beside every bound on this metric.
    is_error_rate : bool
        Whether the loss is the share of wrong answers, which a reader assumes unless told.
    """

    name: str
    kind: str
    title: str
    methods: tuple[str, ...] = ("predict",)
    perfect_score: float = 1.0
    worst_loss: float = 1.0
    lower_is_better: bool = False
    in_percent: bool = True
    compares: bool = True
    needs_all_classes: bool = False
    caveat: str | None = None
    is_error_rate: bool = False

    observes_mistakes: ClassVar[bool] = False  # if so, an observation is `predicted != labels`
    reads_order: ClassVar[bool] = False  # of scores, and not their values

    @property
    def unit(self) -> float:
        """What the numbers from `evidence` are multiplied by to give losses."""
        return self.worst_loss if 0 < self.worst_loss < np.inf else 1.0

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        """All that the metric needs of what `method` returned, with the rows on its first axis.

        Scores have a column for each class. With two classes, those of the second will do.
        """
        if method != "predict":
            return class_scores(output, len(labels), len(classes))
        predicted = predicted_labels(output, len(labels))
        return predicted != labels if self.observes_mistakes else class_codes(predicted, classes)

    @abstractmethod
    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        """Losses and limits as multiples of `unit`. Limits need a `capped` holdout."""

    def trivial_loss(self, holdout: Holdout) -> float | None:
        """The loss of the best constant prediction, if that is a useful yardstick."""
        return None

    def trend_with_threshold(self, positive: int) -> int:
        """1 if the score tends to rise as the class at this position is predicted more sparingly.

        -1 if it tends to fall, and 0 if it has no such trend.
        """
        return 0

    def score(self, observation: Observation, holdout: Holdout) -> float:
        """The scorer's value, except that each group counts once."""
        loss = self.evidence([observation], holdout).losses[0]
        return self.perfect_score - self.unit * float(loss)
