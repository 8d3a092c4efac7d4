"""A search for each rule, data in many forms, and the comparison with ordinary fits."""

import copy

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from marginselect._plan.rules import Workload, rule_for
from tests.support import LGBMClassifier, XGBClassifier, available

METHODS = "predict", "predict_proba", "decision_function"
SIZES = {"n_estimators": [4, 1, 9]}
VOTES = {"n_neighbors": [1, 2, 5, 12], "weights": ["uniform", "distance"]}
STOPS = {"n_iter_no_change": 1, "tol": 0.02, "random_state": 0}
SEEDED = {"random_state": 0}
QUIET = {"n_jobs": 1, "verbose": -1}
CASES = {
    "forest": (
        RandomForestClassifier(max_depth=4, class_weight="balanced_subsample", **SEEDED),
        SIZES,
    ),
    "extra trees": (ExtraTreesClassifier(class_weight="balanced", **SEEDED), SIZES),
    "bagging": (BaggingClassifier(max_features=0.7, max_samples=5, **SEEDED), SIZES),
    "bagging, votes": (BaggingClassifier(RidgeClassifier(), **SEEDED), {"n_estimators": [3, 2]}),
    "adaboost": (AdaBoostClassifier(**SEEDED), SIZES),
    "gradient": (GradientBoostingClassifier(subsample=0.7, **SEEDED), {"n_estimators": [2, 1, 4]}),
    "gradient, stops": (GradientBoostingClassifier(**STOPS), SIZES),
    "histogram": (
        HistGradientBoostingClassifier(max_features=0.6, max_bins=16, max_depth=2, **SEEDED),
        {"max_iter": [2, 1, 5]},
    ),
    "histogram, stops": (
        HistGradientBoostingClassifier(early_stopping=True, max_bins=16, max_depth=2, **STOPS),
        {"max_iter": [2, 15, 20]},
    ),
    "xgboost": (XGBClassifier(subsample=0.7, colsample_bytree=0.7, max_depth=3, n_jobs=1), SIZES),
    "lightgbm": (
        LGBMClassifier(subsample=0.7, subsample_freq=1, class_weight="balanced", **QUIET),
        SIZES,
    ),
    "neighbours, tree": (KNeighborsClassifier(), VOTES),
    "neighbours, ball": (KNeighborsClassifier(algorithm="ball_tree"), VOTES),
    "neighbours, brute": (KNeighborsClassifier(algorithm="brute"), VOTES),
    "neighbours, manhattan": (KNeighborsClassifier(algorithm="brute", p=1), VOTES),
    "pruning": (
        DecisionTreeClassifier(class_weight="balanced", **SEEDED),
        {"ccp_alpha": [0.02, 0, 0.004, 1]},
    ),
    "svc": (SVC(class_weight="balanced"), {"C": [0.01, 1, 5, 30]}),
    "svc, narrow": (SVC(gamma=40), {"C": [0.1, 1, 2, 3]}),
    "svc, alone": (SVC(), {"C": [2]}),
    "thresholds": (
        FixedThresholdClassifier(LogisticRegression()),
        {"threshold": [0.2, "auto", 0.7]},
    ),
}


def candidates(estimator, grid):
    return [clone(available(estimator)).set_params(**params) for params in ParameterGrid(grid)]


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


def as_sparse(X):
    return sparse.csr_matrix(X, dtype=float)


@st.composite
def data_sets(draw, estimator):
    """440 rows with ties, offsets and other types, and perhaps weights."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    tags = get_tags(available(estimator))
    is_binary = isinstance(estimator, FixedThresholdClassifier) or rng.random() < 0.5
    y = rng.integers(2 if is_binary else 4, size=440)
    X = rng.normal(size=(440, 4)) + 0.6 * y[:, None]
    X = [X, X.round(), X.round().astype(int), X.astype("f4"), X.round() / 3 + 1e3][rng.integers(5)]
    containers = [np.asarray, as_frame]
    if tags.input_tags.sparse and not isinstance(estimator, SVC):
        containers.append(as_sparse)
    X = rng.choice(containers)(X)
    if rng.random() < 0.5:
        y = np.array(list("dbca"))[y]
    if has_fit_parameter(estimator, "sample_weight") and rng.random() < 0.5:
        return X, y, rng.integers(1, 4, size=440) / 2
    return X, y, None


def workload_of(X, y, X_validation, weights=None, threads=1):
    def fit(classifier):
        model = clone(classifier)
        if type(model).__name__ == "XGBClassifier" and np.asarray(y).dtype.kind == "U":
            model = VotingClassifier([("xgboost", model)], voting="soft")
        if weights is None:
            return model.fit(X, y)
        return model.fit(X, y, sample_weight=weights)

    return Workload(
        lambda: copy.deepcopy(X), y, lambda: copy.deepcopy(X_validation), weights, fit, threads
    )


def shortcuts_for(classifiers, workload):
    ((rule, _),) = {rule_for(classifier, (), is_small=True) for classifier in classifiers}
    return rule.fit(classifiers, workload)


def compare_with_ordinary_fits(classifiers, workload, methods=METHODS):
    """Check every output to the last bit. Returns the (position, method) pairs that were given."""
    given = set()
    for position, shortcut in shortcuts_for(classifiers, workload):
        ordinary = workload.fit(classifiers[position])
        assert np.array_equal(shortcut.like.classes_, ordinary.classes_)
        for method in methods:
            assert hasattr(shortcut.like, method) == hasattr(ordinary, method)
            if not hasattr(ordinary, method):
                continue
            expected = getattr(ordinary, method)(workload.X_validation())
            output = shortcut.outputs[method]() if method in shortcut.outputs else None
            if shortcut.is_ordinary:
                own = getattr(shortcut.like, method)(workload.X_validation())
                np.testing.assert_array_equal(own, expected, strict=True)
                output = own if output is None else output
            if output is not None:
                np.testing.assert_array_equal(output, expected, strict=method != "predict")
                assert np.shape(output) == np.shape(expected)
                given.add((position, method))
    return given


def assert_all_shared(classifiers, workload, methods=METHODS):
    given = compare_with_ordinary_fits(classifiers, workload, methods)
    for position, classifier in enumerate(classifiers):
        for method in methods:
            assert (position, method) in given or not hasattr(classifier, method)
