"""From a finished search to its `Estimate`."""

from dataclasses import replace

import numpy as np

from .._certificate import Certificate
from .._inputs.estimators import Params
from .._model.recipe import Fitted
from .._model.scoring import responses_of
from .._run.scoreboard import Scoreboard
from .._search.problem import Problem
from .._validity.review import find_flaw, set_aside
from ..bounds.arguments import Mask, Positions
from .bootstrap import OutOfFold, far_behind
from .estimate import Estimate
from .least_squares import folds_understate, refit_flaw
from .method import assess
from .pooling import poolable


def estimate(
    problem: Problem,
    board: Scoreboard,
    certificate: Certificate,
    served: Fitted,
    copy_ids: Positions | None,
    options: Params,
) -> Estimate:
    """`served` is the refit, if any. `copy_ids` is None if the certificate is withheld."""
    data, folds, scorers = problem.data, problem.folds, problem.scoring.scorers
    groups, against = data.rows.groups, certificate.against
    distinct = set(range(len(board.names))) - board.repeats.keys()
    statuses = board.statuses()
    search = Estimate(
        scorer=scorers[0].name,
        best_name=certificate.best_name,
        against=None if against is None else board.names[against],
        delta=float(certificate.delta),
        n_settings=certificate.n_settings,
        n_rows=len(data.rows),
        n_groups=0 if groups is None else len(np.unique(groups)),
        n_splits=len(folds),
        n_candidates=sum(statuses[index] != "not run" for index in distinct),
    )
    if len(folds) < 2 or not options["refit"]:
        reason = "it needs cross-validation and a refit. Pass cv=5 and refit=True."
        return replace(search, withheld=reason)
    if not np.all(np.bincount(_positions(problem), minlength=len(data.rows))):
        reason = (
            "cv leaves some rows out of every validation fold. Pass cv=5, or a K-fold splitter."
        )
        return replace(search, withheld=reason)

    samples, reasons = out_of_fold(problem, board, certificate.best_index, served)
    if scorers[0].name in reasons:
        return replace(search, withheld=reasons[scorers[0].name])
    flaw = certificate.withheld or find_flaw(problem.candidates, data, folds[:-1], options["cv"])
    flaw = flaw or next((fold.flaw for fold in folds if fold.flaw), None)
    copies: list[Mask] = []
    if copy_ids is not None and not flaw:
        copies, flaw = _copies(problem, copy_ids)
    if copy_ids is not None and copies:
        units = copy_ids[_positions(problem)]
        samples = {name: replace(sample, units=units) for name, sample in samples.items()}
        search = replace(search, n_copies=len(data.rows) - len(np.unique(copy_ids)))
    is_steered = callable(options["refit"]) or callable(options["selection"])
    if against is not None:
        is_unfair = folds_understate(problem.candidates[against].estimator, served, len(data.rows))
        is_measured = board.eligible()[against] and not is_unfair
        against = board.repeats.get(against, against) if is_measured else None
    found = assess(
        replace(search, withheld=flaw or refit_flaw(served, len(data.rows))),
        samples,
        problem.context.seed,
        set_aside=copies,
        n_dropped=statuses.count("dropped"),
        against=against,
        others_steer=is_steered
        or bool(options["require"])
        or options.get("thresholds") is not None,
    )
    others = {
        name: replace(search, scorer=name, title=name, withheld=reason)
        for name, reason in reasons.items()
    }
    return replace(found, others=frozendict({**found.others, **others}))


def out_of_fold(
    problem: Problem, board: Scoreboard, pick: int, refit: Fitted
) -> tuple[dict[str, OutOfFold], dict[str, str]]:
    """By name, the sample of each scorer that has one, and why the others have none."""
    scoring, rows, positions = problem.scoring, problem.data.all_rows(), _positions(problem)
    pick = board.repeats.get(pick, pick)
    refit_outputs = scoring.outputs(responses_of(refit, rows), rows)
    codes = rows.codes(scoring.classes)[positions]
    units = positions if rows.groups is None else rows.groups[positions]
    statuses = board.statuses()
    samples, reasons = {}, {}
    for scorer in scoring.scorers:
        name, vector = scorer.name, scoring.vectors.get(scorer.name)
        outputs = {}
        for index, outcomes in enumerate(board.outcomes):
            parts = [outcome.outputs.get(name) for outcome in outcomes]
            is_there = [part is not None for part in parts]
            if (statuses[index] == "ok" and all(is_there)) or (
                statuses[index] == "stopped" and any(is_there)
            ):
                outputs[index] = parts
        given = rows.arguments(scorer.route).get("sample_weight", np.ones(len(rows)))
        if vector is None:
            reasons[name] = (
                f"the scorer {name} is not one that can be resampled. Use one of scikit-learn's "
                "classification metrics, by name or through make_scorer, or make_loss_scorer."
            )
        elif pick not in outputs or name not in refit_outputs:
            reasons[name] = f"{name} could not score the model, on a fold or after the refit."
        elif np.min(weights := np.asarray(given, dtype=float)) < 0:
            reasons[name] = "sample_weight has negative values, which cannot be resampled."
        else:
            is_weighted = bool(np.ptp(weights))
            weights = (weights / weights.max() / np.bincount(positions))[positions]
            own = {index: parts for index, parts in outputs.items() if index not in board.repeats}
            filled, seen = poolable(own, vector, units), refit_outputs[name][positions]
            behind: set[int] = set()
            if vector.ignores_class_shares:  # whose noise stratified folds would hide
                behind = far_behind(board.scores(scorer.column), pick, np.bincount(positions))
            samples[name] = OutOfFold(
                vector, codes, units, weights, filled, pick, seen, is_weighted, behind
            )
    return samples, reasons


def _positions(problem: Problem) -> Positions:
    return np.concatenate([fold.validation.indices for fold in problem.folds])


def _copies(problem: Problem, ids: Positions) -> tuple[list[Mask], str | None]:
    """Sets of rows that the figures must also hold without, over all folds; or a flaw."""
    suspects, thinned = [], []
    for fold in problem.folds:
        masks, flaw = set_aside(ids, problem.data, fold)
        if flaw:
            return [], flaw
        masks = masks or [np.zeros(len(fold.validation), dtype=bool)]
        suspects.append(masks[0])
        thinned.append(masks[-1])
    first, second = np.concatenate(suspects), np.concatenate(thinned)
    if np.array_equal(first, second):
        return [first] if first.any() else [], None
    return [first, second], None
