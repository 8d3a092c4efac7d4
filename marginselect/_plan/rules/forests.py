"""Forests and bagging: with one seed, a smaller ensemble is the beginning of a larger one."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from joblib import effective_n_jobs
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.utils.validation import validate_data

from ..._inputs.estimators import Features, Params
from ..._private import input_of_trees
from .rule import is_seeded
from .sizes import Matrix, OutputAt, RunningOutput, most_probable, size_rule


def _has_no_out_of_bag_score(params: Params) -> bool:
    return is_seeded(params) and not params["oob_score"]


def _read_forest(forest: RandomForestClassifier, X: Features) -> dict[str, OutputAt]:
    return _averaged(forest.classes_, _forest_totals(forest, X))


def _forest_totals(forest: RandomForestClassifier, X: Features) -> Iterator[np.ndarray]:
    matrix = input_of_trees(forest, X)
    total = np.zeros((matrix.shape[0], len(forest.classes_)))
    for tree in forest.estimators_:
        total += tree.predict_proba(matrix, check_input=False)
        yield total


def _adds_members_in_order(params: Params) -> bool:
    """Several jobs each add up a share of the members, which rounds differently."""
    n_jobs = params["n_jobs"]
    has_one_job = n_jobs == 1 or (n_jobs is None and effective_n_jobs(None) == 1)
    return has_one_job and _has_no_out_of_bag_score(params)


def _read_bagging(bagging: BaggingClassifier, X: Features) -> dict[str, OutputAt]:
    matrix = validate_data(
        bagging, X, reset=False, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False
    )
    methods = _averaged(bagging.classes_, _bagged_probabilities(bagging, matrix))
    if hasattr(bagging, "decision_function"):
        methods["decision_function"] = RunningOutput(_bagged_scores(bagging, matrix)).mean_at
    return methods


def _bagged_probabilities(bagging: BaggingClassifier, X: Matrix) -> Iterator[np.ndarray]:
    """Members know the classes by their positions, and some may have seen only a few of them."""
    total = np.zeros((X.shape[0], len(bagging.classes_)))
    for member, columns in zip(bagging.estimators_, bagging.estimators_features_, strict=True):
        if hasattr(member, "predict_proba"):
            total[:, member.classes_] += member.predict_proba(X[:, columns])
        else:
            total[np.arange(len(total)), np.ravel(member.predict(X[:, columns]))] += 1
        yield total


def _bagged_scores(bagging: BaggingClassifier, X: Matrix) -> Iterator[np.ndarray]:
    total = 0
    for member, columns in zip(bagging.estimators_, bagging.estimators_features_, strict=True):
        total = total + member.decision_function(X[:, columns])
        yield np.asarray(total)


def _averaged(classes: np.ndarray, totals: Iterator[np.ndarray]) -> dict[str, OutputAt]:
    probabilities_at = RunningOutput(totals).mean_at
    return {
        "predict_proba": probabilities_at,
        "predict": partial(most_probable, classes, probabilities_at),
    }


FOREST = size_rule(
    "first trees of a forest",
    ("sklearn.RandomForestClassifier", "sklearn.ExtraTreesClassifier"),
    _read_forest,
    conditions=_has_no_out_of_bag_score,
    uses_threads=True,
)
BAGGING = size_rule(
    "first members of bagging",
    ("sklearn.BaggingClassifier",),
    _read_bagging,
    conditions=_adds_members_in_order,
)
