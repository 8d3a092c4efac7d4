"""A scoreboard laid out as `cv_results_` and the selector's other results."""

from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from .._certificate import Certificate
from .._inputs.data import feature_attributes
from .._inputs.estimators import Params
from .._labels import as_given
from .._model.recipe import Fitted
from .._model.scorers import ONLY_COLUMN
from .._model.serving import Serving, served_classes
from .._private import parameter_columns
from .._run.scoreboard import Scoreboard
from .._validity.enclosure import Enclosure, StepWatch
from ..bounds.arguments import Floats, Mask
from .problem import Problem
from .traces import traces_of_rows


def result_attributes(problem: Problem, board: Scoreboard, certificate: Certificate) -> Params:
    """The selector's fitted attributes that describe the search and the pick."""
    index, fold = certificate.best_index, problem.folds[-1]
    table = results_table(problem, board, certificate)
    scorers = {scorer.column: scorer.function for scorer in problem.listed}
    return {
        "certificate_": certificate,
        "score_bound_": certificate.score_bound,
        "risk_bound_": certificate.risk_bound,
        "oracle_bound_": certificate.oracle_bound,
        "vc_bound_": certificate.vc_bound,
        "vc_dimension_": certificate.vc_dimension,
        "validation_errors_": np.array(certificate.errors),
        "cv_results_": table,
        "best_index_": index,
        "best_name_": certificate.best_name,
        "best_params_": dict(problem.candidates[index].params),
        "best_score_": float(table[f"mean_test_{board.picking_column()}"][index]),
        "train_indices_": fold.train.indices,
        "validation_indices_": fold.validation.positions,
        "n_splits_": len(problem.folds),
        "scorer_": scorers[ONLY_COLUMN] if list(scorers) == [ONLY_COLUMN] else scorers,
        "multimetric_": board.columns() != [ONLY_COLUMN],
    }


def model_attributes(
    problem: Problem, winner: Fitted, served: Fitted, traits: Params, enclosure: Enclosure, y: Any
) -> Params:
    """Those that describe the model that predicts, which is the `winner` or its refit.

    This also puts the steps that were fitted with it into any enclosing Pipeline.
    """
    fold, validated = problem.folds[-1], winner.model
    if served is not winner and winner.outer_steps:  # the Pipeline's own will be those of the refit
        validated = make_pipeline(*winner.outer_steps, validated)
    classes = served_classes(served.model, problem.data.classes)
    kernel_columns = None if served is not winner or served.outer_steps else fold.train.columns
    estimators = [candidate.estimator for candidate in problem.candidates]
    fitted = {
        "best_estimator_": served.model,
        "validated_estimator_": validated,
        "classes_": as_given(classes, y),
        "_serving": Serving.of(served.model, classes, estimators, kernel_columns, traits),
        "_traces": traces_of_rows(problem, served, enclosure),
    }
    if enclosure.adoption is None:
        if enclosure.pipelines:
            fitted["_step_watch"] = StepWatch([], pipelines=enclosure.pipelines)
        return fitted | problem.data.feature_attributes
    row = fold.validation.subset(np.arange(1))
    fitted |= feature_attributes(served.inputs(row))
    return fitted | {"_step_watch": enclosure.adoption.install(served.outer_steps, row.features())}


def results_table(problem: Problem, board: Scoreboard, certificate: Certificate) -> Params:
    """GridSearchCV's columns in its order, between the name and our own columns."""
    params = [candidate.params for candidate in problem.candidates]
    table: Params = {"name": np.array(board.names, dtype=object)}
    for time in "fit_time", "score_time":
        seconds = [[getattr(outcome, time) for outcome in own] for own in board.outcomes]
        table |= _mean_and_std(time, np.array(seconds))
    table.update(parameter_columns(params))
    table["params"] = params

    columns = [scorer.column for scorer in problem.listed]
    if columns == [ONLY_COLUMN]:
        columns = board.columns()
    for column in columns:
        table |= _score_columns(f"test_{column}", board.scores(column), board.counted_folds(column))
        table[f"rank_test_{column}"] = board.ranks(column)
        if problem.scoring.on_training:
            scores = board.scores(column, on_training=True)
            table |= _score_columns(f"train_{column}", scores, np.ones(board.n_folds, dtype=bool))

    indices = range(len(params))
    table["validation_error"] = np.array(certificate.errors)
    table["contender"] = np.isin(indices, certificate.contenders)
    table["status"] = np.array(board.statuses(), dtype=object)
    table["failure"] = np.array(board.causes(), dtype=object)
    table["shortcut"] = np.array([board.certified(i).shortcut for i in indices], dtype=object)
    return table


def _score_columns(name: str, scores: Floats, counted: Mask) -> Params:
    splits = {f"split{number}_{name}": own.copy() for number, own in enumerate(scores.T)}
    return splits | _mean_and_std(name, scores.compress(counted, axis=1))


def _mean_and_std(name: str, values: Floats) -> Params:
    with np.errstate(invalid="ignore"):  # error_score may be infinite
        return {f"mean_{name}": values.mean(axis=1), f"std_{name}": values.std(axis=1)}
