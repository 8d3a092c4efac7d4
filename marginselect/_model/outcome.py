"""What became of one candidate on one fold."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..bounds.arguments import Floats
from .failures import Failure
from .recipe import Fitted

type Status = Literal["ok", "failed", "timed out", "crashed", "dropped", "stopped", "not run"]


@dataclass(frozen=True)
class Outcome:
    """The candidate at `index` on the fold numbered `fold`.

    Attributes
    ----------
    score, scores, train_scores, block_scores
        The picking scorer's score, and then all scores by their columns in `cv_results_`.
    observations
        What each metric needs of each validation row, by the scorer's name. A candidate whose
        `failure` came from a scorer may still have some.
    outputs
        What each vectorised scorer read of each validation row, by the scorer's name.
    shortcut, rule_error
        The sharing rule that served it, or why one could not.
    fitted
        Its ordinary fit, which travels only with an outcome that may win; pickled, from a worker.
    is_outer_failure
        Whether a step of the enclosing Pipeline failed, and not the candidate.
    """

    index: int
    fold: int
    status: Status = "ok"
    score: float = np.nan
    scores: dict[str, float] = field(default_factory=dict)
    train_scores: dict[str, float] = field(default_factory=dict)
    block_scores: dict[str, Floats] = field(default_factory=dict)
    observations: dict[str, np.ndarray] = field(default_factory=dict)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    failure: Failure | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    shortcut: str | None = None
    rule_error: str | None = None
    fitted: Fitted | bytes | None = None
    is_outer_failure: bool = False
    is_from_checkpoint: bool = False

    @classmethod
    def of_error(cls, index: int, fold: int, error: Exception) -> Outcome:
        return cls(index, fold, "failed", failure=Failure.of(error))


def merit(score: float, index: int) -> tuple[float, int]:
    """The larger wins, so ties go to the earliest."""
    return -np.inf if np.isnan(score) else score, -index
