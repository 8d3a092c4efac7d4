"""One search, from a problem to a certified pick."""

import difflib
import math
import time
import warnings
from dataclasses import replace

from joblib import effective_n_jobs

from .._certificate import Certificate
from .._inputs.candidates import repeats_among
from .._inputs.estimators import Params
from .._model.recipe import Fitted
from .._run.checkpoint import Checkpoint, check_repeatable
from .._run.evaluate import Evaluate
from .._run.scoreboard import Scoreboard
from .._validity.enclosure import Enclosure
from .._validity.review import copy_ids, find_flaw, set_aside
from .._validity.vc import with_vc_bound
from ..bounds.arguments import Mask, Positions
from .certifier import Certifier
from .picking import StaleCheckpoint, pick
from .problem import Problem
from .race import FEWEST_ROWS, race_on_training_rows, race_over_folds
from .sequences import threshold_sequences


def search(
    problem: Problem, options: Params, enclosure: Enclosure
) -> tuple[Scoreboard, Fitted, Certificate, Positions | None]:
    """The outcomes, the pick's ordinary fit on the certified fold, its certificate, and the ids
    of copied rows if it got as far as comparing them.

    `options` are the selector's parameters.
    """
    candidates, data, fold = problem.candidates, problem.data, problem.folds[-1]
    flaw = enclosure.flaw or find_flaw(candidates, data, [fold], options["cv"]) or fold.flaw
    copies: list[Mask] = []
    ids = None
    if flaw is None:
        ids, flaw = copy_ids(candidates, data, has_outer_steps=bool(enclosure.steps))
    if ids is not None and flaw is None:
        copies, flaw = set_aside(ids, data, fold)

    required = options["require"] or {}
    selection = options["refit"] if callable(options["refit"]) else options["selection"]
    names = [candidate.name for candidate in candidates]
    repeats = repeats_among(candidates)
    unique = [candidate for candidate in candidates if candidate.index not in repeats]
    certifier = Certifier(
        fold,
        problem.scoring,
        float(options["delta"]),
        enclosure.n_settings,
        flaw,
        copies,
        required,
        list(threshold_sequences(problem, unique, required)),
        _against(options["against"], names, repeats),
        [own.first_threshold for own in candidates if own.first_threshold is not None],
    )
    evaluate = _evaluator(problem, options)
    while True:
        board = Scoreboard(names, problem.folds, problem.scoring, options["error_score"], repeats)
        if options["race"] and len(fold.train) >= FEWEST_ROWS:
            picks_best = selection == "best"
            race_on_training_rows(unique, problem.folds, board, evaluate, certifier, picks_best)
        elif options["race"]:
            race_over_folds(unique, problem.folds, board, evaluate, certifier)
        else:
            evaluate(unique, problem.folds, board)
        try:
            index, fitted = pick(problem, board, selection, certifier)
            break
        except StaleCheckpoint as stale:
            assert evaluate.checkpoint is not None
            evaluate.checkpoint.discard()
            warnings.warn(str(stale), RuntimeWarning, stacklevel=3)
    certificate = certifier.certify(board, index, bool(options["refit"]))
    certificate = replace(
        certificate, selection="callable" if callable(selection) else str(selection)
    )
    certificate = with_vc_bound(certificate, len(unique), fitted, data, fold.train, enclosure.steps)
    return board, fitted, certificate, ids


def _against(name: str | None, names: list[str], repeats: dict[int, int]) -> int | None:
    if name is None:
        return None
    if name not in names:
        closest = difflib.get_close_matches(name, names, cutoff=0)
        raise ValueError(f"against={name!r} names no candidate. The closest names are {closest}.")
    return repeats.get(names.index(name), names.index(name))


def _evaluator(problem: Problem, options: Params) -> Evaluate:
    deadline = timeout = checkpoint = None
    if options["max_time"] not in (None, math.inf):
        deadline = time.monotonic() + options["max_time"]
    if options["timeout"] != math.inf:
        timeout = options["timeout"]
    if options["checkpoint"] is not None:
        check_repeatable(options["random_state"], options["cv"])
        checkpoint = Checkpoint(options["checkpoint"], timeout)
    # Some rules mostly save overhead, and make tasks longer. So there must be a fold for each job.
    has_enough_folds = len(problem.folds) >= max(2, effective_n_jobs(options["n_jobs"]))
    return Evaluate(
        problem.context,
        problem.scoring,
        problem.data.feature_attributes.get("n_features_in_", 100),
        options["share_work"],
        options["n_jobs"],
        deadline,
        timeout,
        checkpoint,
        shows_progress=options["verbose"] > 0,
        callbacks=problem.callbacks,
        is_small=has_enough_folds and len(problem.folds[0].train) < FEWEST_ROWS,
    )
