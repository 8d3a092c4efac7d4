"""The two types that every family of metrics fills in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._labels import Labels
from ..bounds.arguments import Floats
from ..bounds.limits import Limits
from .holdout import Holdout, Integers

type Observation = NDArray[np.bool_ | np.number]
type Observations = Sequence[Observation] | NDArray[np.bool_ | np.number]


class Evidence(ABC):
    """What one holdout says about several candidates' losses, on a scale from 0 to 1.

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

    @abstractmethod
    def regrets(self, pick: int, rivals: Integers, alpha: float, delta: float) -> Limits:
        """Upper limits on the pick's true loss minus each rival's.

        Against one rival, the limits of all n possible picks fail with probability at most
        `delta` in total, provided that `alpha` is at most `delta / n`.
        """

    def disagreements(self, pick: int, rivals: Integers) -> Floats | None:
        """For a loss of 0 or 1 a row, the share of rows on which each rival's differs."""
        return None


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """A score that can be certified, seen as a loss: `perfect_score` minus the score.

    `observe` reduces a classifier's output to one number a row. `evidence` turns those
    observations into losses and limits.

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
        Both are known before any data is seen.
    """

    name: str
    kind: str
    title: str
    methods: tuple[str, ...] = ("predict",)
    perfect_score: float = 1.0
    worst_loss: float = 1.0
    lower_is_better: bool = False
    in_percent: bool = True

    observes_mistakes: ClassVar[bool] = False  # if so, an observation is `predicted != labels`

    @abstractmethod
    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        """All that the metric needs of what `method` returned, with one entry a row.

        Scores have a column for each class. With two classes, those of the second will do.
        """

    @abstractmethod
    def evidence(self, observations: Observations, holdout: Holdout) -> Evidence:
        """Losses and limits as shares of `worst_loss`. Limits need a `capped` holdout."""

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
        return self.perfect_score - self.worst_loss * float(loss)
