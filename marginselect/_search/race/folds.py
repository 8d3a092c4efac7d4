"""Racing over the folds, for rows that are too few to set some aside for a race.

Every candidate is scored on the certified fold, so the certificate still compares them all.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ..._inputs.candidates import Candidate
from ..._inputs.folds import Fold
from ..._model.outcome import Outcome
from ..._run.evaluate import Evaluate
from ..._run.scoreboard import Scoreboard
from ..certifier import Certifier
from .cuts import BlockScore
from .rows import blocks_of

_MARGIN = 2.5  # paired standard errors behind the leader
_SHARES = (1 / 2, 1 / 4, 1 / 8)  # of the list, at most, that go on after each of the first folds
_FEWEST = 2


def race_over_folds(
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    board: Scoreboard,
    evaluate: Evaluate,
    certifier: Certifier,
) -> None:
    """Fill the board as `evaluate` would, but call hopeless candidates "stopped" on later folds."""
    waiting = [folds[-1], *folds[:-1]]
    done: list[int] = []
    running = list(candidates)
    stopped: list[Candidate] = []
    n_models = len(set(map(_model, candidates)))
    for share in _SHARES[: len(folds) - 1]:
        if len(set(map(_model, running))) <= _FEWEST or evaluate.is_late():
            break
        fold = waiting.pop(0)
        if evaluate.scoring.scorers[0].name in evaluate.scoring.vectors:  # others are too slow
            fold = replace(fold, blocks=blocks_of(fold.validation, evaluate.context.seed) or ())
        evaluate(running, [fold], board)
        evaluate = replace(evaluate, is_ranked=True)
        done.append(fold.number)

        scored = [own for own in running if board.outcomes[own.index][fold.number].status == "ok"]
        qualified = certifier.qualified(board)
        hopeful = [own for own in scored if qualified[own.index]]
        running = _survivors(hopeful, board, done, max(math.ceil(share * n_models), _FEWEST))
        named = [own for own in scored if own.index == certifier.against]
        running += [own for own in named if own not in running]
        going_on = {own.index for own in running}
        stopped += [own for own in scored if own.index not in going_on]
    evaluate(running, sorted(waiting, key=lambda fold: fold.number), board)

    causes = board.causes()
    if stopped and all(causes[own.index] for own in running if own.index != certifier.against):
        qualified = certifier.qualified(board)  # the leaders failed on a later fold
        evaluate([own for own in stopped if qualified[own.index]], folds, board)
    for own, fold in product(candidates, folds):  # those too that max_time cut short
        if board.certified(own.index).status == "ok" and board.lacks(own.index, fold.number):
            board.add(Outcome(own.index, fold.number, "stopped"))


def _survivors(
    candidates: Sequence[Candidate], board: Scoreboard, done: Collection[int], most: int
) -> list[Candidate]:
    """Best first. The thresholds of one model go on together, as good as the best of them."""
    column = board.picking_column()
    counted = [number for number in done if board.counted_folds(column)[number]]
    scores = {}
    for candidate in candidates:
        outcomes = [board.outcomes[candidate.index][number] for number in counted]
        blocks = [block for own in outcomes for block in own.block_scores.get(column, ())]
        total = sum(own.score for own in outcomes)
        scores[candidate.index] = BlockScore(total / max(len(counted), 1), np.array(blocks))
    if not counted or all(math.isnan(score.value) for score in scores.values()):
        return list(candidates)

    ranked = [own for own in candidates if not math.isnan(scores[own.index].value)]
    ranked.sort(key=lambda own: (-scores[own.index].value, own.index))
    kept: set[int] = set()
    for candidate in ranked:
        gap = scores[ranked[0].index] - scores[candidate.index]
        is_behind = gap.is_known and gap.exceeds(_MARGIN)
        if len(kept) < _FEWEST or (len(kept) < most and not is_behind):
            kept.add(_model(candidate))
    return [own for own in ranked if _model(own) in kept]


def _model(candidate: Candidate) -> int:
    return candidate.index if candidate.first_threshold is None else candidate.first_threshold
