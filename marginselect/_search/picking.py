"""Which candidate wins, and its ordinary fit."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from .._inputs.estimators import Params, may_alter_input
from .._metrics import BALANCED_ERROR, Holdout
from .._model.outcome import Outcome
from .._model.recipe import Fitted
from .._model.scoring import MISTAKES, responses_of
from .._run.scoreboard import Scoreboard
from ..bounds.arguments import Mask
from .certifier import Certifier
from .failures import nothing_to_pick
from .problem import Problem
from .results import results_table

type Selection = str | Callable[[Params], int]

_ROUNDING = 1e-9  # threads may add up a forest's probabilities in another order


class StaleCheckpoint(Exception):
    """A fresh fit disagrees with what the checkpoint held, so none of that can be trusted."""


def check_selection(selection: Selection, problem: Problem) -> None:
    scorer = problem.scoring.scorers[0]
    if selection == "simplest" and not (scorer.metric and scorer.metric.compares):
        raise ValueError(
            f"selection='simplest' needs contenders, and there is no bound for the scorer "
            f"{scorer.name} that could name them. Use selection='best', or another scorer."
        )


def pick(
    problem: Problem, board: Scoreboard, selection: Selection, certifier: Certifier
) -> tuple[int, Fitted]:
    """Choose, fit the choice ordinarily, and put what that fit really does on the board.

    If that leaves the choice failed or short of a requirement, choose again.
    """
    while True:
        chosen = _choose(problem, board, selection, certifier)
        index = board.repeats.get(chosen, chosen)
        outcome = _ordinary_outcome(problem, board, index)
        board.add(replace(outcome, fitted=None))
        may_win = board.eligible()[index] and certifier.qualified(board)[index]
        if isinstance(outcome.fitted, Fitted) and may_win:
            for other in _others_to_verify(problem, board, index):
                _ordinary_outcome(problem, board, other)
            return chosen, outcome.fitted


def _others_to_verify(problem: Problem, board: Scoreboard, pick: int) -> list[int]:
    """Whom else to fit again, since no hash sees every edit to the user's code.

    That is the best of each family that runs such code and has outcomes from a checkpoint.
    """
    best: dict[str, int] = {}
    loaded = [
        own.index for own in problem.candidates if board.certified(own.index).is_from_checkpoint
    ]
    if board.certified(pick).is_from_checkpoint:
        best[problem.candidates[pick].family] = pick
    for index in sorted(loaded, key=lambda index: -board.certified(index).score):
        candidate = problem.candidates[index]
        if candidate.family in best or board.certified(index).status != "ok":
            continue
        steps = [stage.estimator for stage in problem.context.outer]
        if not best or any(map(may_alter_input, [candidate.estimator, *steps])):
            best[candidate.family] = index
    return [index for index in best.values() if index != pick]


def _choose(problem: Problem, board: Scoreboard, selection: Selection, certifier: Certifier) -> int:
    """Any rule keeps the bounds, so rules see the contenders even when those are withheld."""
    eligible, qualified = board.eligible(), certifier.qualified(board)
    tried = eligible | (np.array(board.statuses()) == "stopped") & ~qualified
    if not tried.any():
        raise nothing_to_pick(board, problem.missing_classes_hint())
    allowed = eligible & qualified
    if not allowed.any():
        raise ValueError(_none_qualifies(board, certifier, tried))
    ranks = board.ranks(board.picking_column())
    tied = np.flatnonzero(allowed & (ranks == ranks[allowed].min())).tolist()
    best = tied[0]
    if certifier.requirements or certifier.first_thresholds:
        best = _break_tie(tied, board, certifier)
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


def _break_tie(tied: list[int], board: Scoreboard, certifier: Certifier) -> int:
    """All thresholds of one model tie on AUC, and their order in the list should not matter.

    The other scorers that are not required decide, then balanced accuracy, and then the likeliest
    to meet the requirements.
    """
    scoring, rows = certifier.scoring, certifier.fold.validation
    tables = []
    for scorer in scoring.scorers[1:]:
        if scorer.name not in certifier.requirements:
            tables.append(np.nan_to_num(board.means(scorer.column), nan=-np.inf))
    holdout, mistakes = Holdout(rows.labels, scoring.classes), board.observations(MISTAKES)
    places = {index: place for own in certifier.sequences for place, index in enumerate(own)}

    def preference(index: int) -> tuple[float, ...]:
        balanced = BALANCED_ERROR.score(np.asarray(mistakes[index]), holdout)
        return *(table[index] for table in tables), balanced, -places.get(index, 0)

    return max((index for index in tied if index not in board.repeats), key=preference)


def _none_qualifies(board: Scoreboard, certifier: Certifier, tried: Mask) -> str:
    targets = certifier.requirements
    bounds = {name: certifier.score_bounds(board, name) for name in targets}
    shortfalls = np.max([targets[name] - bounds[name] for name in targets], axis=0)
    closest = int(np.flatnonzero(tried)[np.argmin(shortfalls[tried])])
    shown = []
    for name in targets:
        shown.append(f"{name} of at least {np.floor(1e4 * bounds[name][closest]) / 1e4:g}")
    advice = "Lower the target, add stricter candidates or validate on more rows."
    if n_left := board.statuses().count("not run"):
        advice = f"max_time left {n_left} of the candidates untried. Allow more time."
    return (
        f"No candidate provably meets require={dict(targets)}. The closest is "
        f"{board.names[closest]!r}, with {' and '.join(shown)}. {advice}"
    )


def _ordinary_outcome(problem: Problem, board: Scoreboard, index: int) -> Outcome:
    """The candidate's outcome as its served model gives it, and not as a worker reported it."""
    fold, reported = problem.folds[-1], board.certified(index)
    fitted = _held_model(problem, board, index)
    try:
        fitted = fitted or problem.fit(index, fold.train)
        responses = responses_of(fitted, fold.validation)
        observations = problem.scoring.observations(responses, fold.validation)
    except Exception as error:
        fresh = Outcome.of_error(index, fold.number, error)
    else:
        if not reported.is_from_checkpoint and _agree(observations, reported.observations):
            return replace(reported, observations=observations, fitted=fitted)
        fresh = problem.scoring.outcome(index, responses, fold, fitted)

    if reported.is_from_checkpoint:
        if _agree(fresh.observations, reported.observations) and _agree(
            fresh.scores, reported.scores
        ):
            return replace(reported, observations=fresh.observations, fitted=fitted)
        raise StaleCheckpoint(
            f"A fresh fit of {board.names[index]!r} does not score as the checkpoint says, so "
            "something that it reads has changed, or it is not seeded. The search starts again."
        )
    if reported.shortcut is not None and fresh.failure is None:
        message = (
            f"The ordinary fit of {board.names[index]!r} does not predict as its shortcut "
            f"({reported.shortcut}) did. The ordinary fit is the one served, scored and certified. "
            "To pick among ordinary fits only, pass share_work=False."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=5)
    return replace(fresh, fit_time=reported.fit_time)


def _held_model(problem: Problem, board: Scoreboard, index: int) -> Fitted | None:
    """A fit stores nothing that depends on the threshold, so one at another threshold serves."""
    candidates, first = problem.candidates, problem.candidates[index].first_threshold
    if first is None:
        return board.release_model([index])
    fitted = board.release_model([own.index for own in candidates if own.first_threshold == first])
    if fitted is not None:
        last: Any = fitted.model
        while isinstance(last, Pipeline):
            last = last[-1]
        last.threshold = candidates[index].params["threshold"]
    return fitted


def _agree(first: Mapping[str, ArrayLike], second: Mapping[str, ArrayLike]) -> bool:
    if first.keys() != second.keys():
        return False
    return all(np.allclose(first[key], second[key], _ROUNDING, _ROUNDING, True) for key in first)
