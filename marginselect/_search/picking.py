"""Which candidate wins, and its ordinary fit."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from .._inputs.estimators import Params
from .._model.recipe import Fitted
from .._model.scoring import Observations, responses_of
from .._run.outcome import Outcome, Status
from ..bounds.arguments import Mask
from .certifier import Certifier
from .problem import Problem
from .results import results_table
from .scoreboard import Scoreboard

type Selection = str | Callable[[Params], int]

_ROUNDING = 1e-9  # threads may add up a forest's probabilities in another order


@dataclass(frozen=True)
class Pick:
    """The winner, as an ordinary fit on the certified fold's training rows."""

    index: int
    fitted: Fitted


def check_selection(selection: Selection, problem: Problem) -> None:
    scorer = problem.scoring.scorers[0]
    if selection == "simplest" and scorer.metric is None:
        raise ValueError(
            f"selection='simplest' needs contenders, and there is no bound for the scorer "
            f"{scorer.name} that could name them. Use selection='best', or another scorer."
        )


def pick(problem: Problem, board: Scoreboard, selection: Selection, certifier: Certifier) -> Pick:
    """Choose, fit the choice ordinarily, and put what that fit really does on the board.

    If that leaves the choice failed or short of a requirement, choose again.
    """
    while True:
        index = _choose(problem, board, selection, certifier)
        outcome = _ordinary_outcome(problem, board, index)
        board.add(replace(outcome, fitted=None))
        may_win = board.eligible()[index] and certifier.qualified(board)[index]
        if outcome.fitted is not None and may_win:
            return Pick(index, outcome.fitted)


def _choose(problem: Problem, board: Scoreboard, selection: Selection, certifier: Certifier) -> int:
    """Any rule keeps the bounds, so rules see the contenders even when those are withheld."""
    eligible = board.eligible()
    if not eligible.any():
        raise board.nothing_to_pick(problem.missing_classes_hint())
    allowed = eligible & certifier.qualified(board)
    if not allowed.any():
        raise ValueError(_none_qualifies(board, certifier, eligible))
    ranks = board.ranks(board.picking_column())
    best = int(np.argmin(np.where(allowed, ranks, len(ranks) + 1)))
    if selection == "best":
        return best
    provisional = certifier.provisional(board, best)
    if not callable(selection):
        return next(index for index in provisional.contenders if allowed[index])
    index = selection(results_table(problem, board, provisional))
    if not isinstance(index, Integral) or isinstance(index, bool):
        raise TypeError(f"A callable selection or refit must return an integer; got {index!r}.")
    if not 0 <= index < len(allowed):
        raise ValueError(
            f"A callable selection or refit must return an index below {len(allowed)}; got {index}."
        )
    if not allowed[index]:
        lack = "does not provably meet require" if eligible[index] else "has no score"
        raise ValueError(f"The callable chose {board.names[index]!r}, which {lack}.")
    return int(index)


def _none_qualifies(board: Scoreboard, certifier: Certifier, eligible: Mask) -> str:
    targets = certifier.requirements
    bounds = {name: certifier.score_bounds(board, name) for name in targets}
    shortfalls = np.max([targets[name] - bounds[name] for name in targets], axis=0)
    closest = int(np.flatnonzero(eligible)[np.argmin(shortfalls[eligible])])
    shown = []
    for name in targets:
        shown.append(f"{name} of at least {np.floor(1e4 * bounds[name][closest]) / 1e4:g}")
    return (
        f"No candidate provably meets require={dict(targets)}. The closest is "
        f"{board.names[closest]!r}, with {' and '.join(shown)}. Lower the target, add stricter "
        "candidates or validate on more rows."
    )


def _ordinary_outcome(problem: Problem, board: Scoreboard, index: int) -> Outcome:
    """The candidate's outcome as its served model gives it, and not as a worker reported it."""
    fold, reported = problem.folds.certified, board.certified(index)
    fitted = board.release_model(index)
    try:
        if fitted is None:
            fitted = problem.fit(index, fold.train)
        responses = responses_of(fitted, fold.validation)
        observations = problem.scoring.observations(responses, fold.validation)
    except Exception as error:
        return Outcome.of_error(index, fold.number, error, "failed")
    if _agree(observations, reported.report.observations):
        report = replace(reported.report, observations=observations)
        return replace(reported, report=report, fitted=fitted)
    if reported.shortcut is not None:
        message = (
            f"The ordinary fit of {board.names[index]!r} does not predict as its shortcut "
            f"({reported.shortcut}) did. The ordinary fit is the one served, scored and certified. "
            "To pick among ordinary fits only, pass share_work=False."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=6)
    report = problem.scoring.report(responses, fold, fitted)
    status: Status = "ok" if report.failure is None else "failed"
    return replace(reported, status=status, report=report, shortcut=None, fitted=fitted)


def _agree(first: Observations, second: Observations) -> bool:
    if first.keys() != second.keys():
        return False
    return all(np.allclose(first[key], second[key], _ROUNDING, _ROUNDING) for key in first)
