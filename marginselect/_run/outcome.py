"""What became of one candidate on one fold."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._model.failures import Failure
from .._model.recipe import Fitted
from .._model.scoring import Report

type Status = Literal["ok", "failed", "timed out", "crashed", "dropped", "not run"]
type Standing = tuple[float, int]  # (score, -index): the larger wins, so ties go to the earliest

NOTHING_YET: Standing = (-np.inf, 1)


@dataclass(frozen=True)
class Outcome:
    """The candidate at `index` on the fold numbered `fold`.

    `shortcut` names the sharing rule that served it, if any. `fitted` is an ordinary fit, and
    travels only with an outcome that may win. `rule_error` says why a rule could not serve it.
    `is_outer_failure` blames a step of the enclosing Pipeline, and not the candidate.
    """

    index: int
    fold: int
    status: Status = "ok"
    report: Report = field(default_factory=Report)
    fit_time: float = 0.0
    score_time: float = 0.0
    shortcut: str | None = None
    rule_error: str | None = None
    fitted: Fitted | None = None
    is_outer_failure: bool = False

    @classmethod
    def of_error(cls, index: int, fold: int, error: Exception, status: Status) -> Outcome:
        return cls(index, fold, status, Report(failure=Failure.of(error)))

    @property
    def standing(self) -> Standing:
        score = self.report.score
        return -np.inf if np.isnan(score) else score, -self.index
