"""Logistic regressions whose data is checked once."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold

from marginselect import ValidationSelectorClassifier
from marginselect._plan.rules import logistic

from .cases import (
    PENALTY,
    as_frame,
    as_sparse,
    assert_all_shared,
    candidates,
    compare_with_ordinary_fits,
    workload_of,
)

GRID = {PENALTY: [1, 1e-3, 30, 0.1]}
FOLDS = KFold(3, shuffle=True, random_state=0)


def rows(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.choice(n_classes, size=400, p=rng.dirichlet([9] * n_classes))
    return rng.normal(size=(400, 9)) * np.arange(1, 10) + y[:, None], np.array(list("dbca"))[y]


@pytest.mark.skipif(
    PENALTY == "C", reason="scikit-learn 1.9 rounds otherwise, so the rule declines"
)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, as_frame, as_sparse])
@pytest.mark.parametrize(
    ("class_weight", "is_weighted"),
    [(None, False), (None, True), ("balanced", True), ({"d": 3}, False)],
)
def test_each_output_is_the_ordinary_one(n_classes, container, class_weight, is_weighted):
    X, y = rows(n_classes)
    weights = np.arange(300) % 4 / 3 if is_weighted else None
    workload = workload_of(container(X[:300]), y[:300], container(X[300:]), weights)
    assert_all_shared(candidates(LogisticRegression(class_weight=class_weight), GRID), workload)


def test_a_solver_that_differs_in_its_last_bits_is_not_used(monkeypatch):
    solve = logistic._solve
    monkeypatch.setattr(logistic, "_solve", lambda *given: solve(*given) * (1 + 1e-14))
    X, y = rows(2)
    classifiers = candidates(LogisticRegression(), GRID)
    given = compare_with_ordinary_fits(classifiers, workload_of(X[:300], y[:300], X[300:]))
    assert len({position for position, _ in given}) == 1


def searches(grid, **params):
    model, options = LogisticRegression(**params), {"cv": FOLDS, "scoring": "neg_log_loss"}
    ours = ValidationSelectorClassifier(model, grid, refit=True, random_state=0, **options)
    return ours, GridSearchCV(model, grid, **options)


def test_a_search_has_the_scores_the_failures_and_the_model_of_grid_search():
    X, y = rows(2)
    ours, theirs = searches({PENALTY: [*GRID[PENALTY], -1, "high", np.ones(2)]})
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        ours.fit(as_frame(X), y)
        theirs.fit(as_frame(X), y)
    for column in "split0_test_score", "mean_test_score":
        np.testing.assert_allclose(ours.cv_results_[column], theirs.cv_results_[column], 1e-12)
    assert PENALTY == "C" or set(ours.cv_results_["shortcut"][:4]) == {"data checked once"}
    np.testing.assert_array_equal(ours.best_estimator_.coef_, theirs.best_estimator_.coef_)
    assert getattr(ours.validated_estimator_, PENALTY) == theirs.best_params_[PENALTY]


def test_gaps_are_refused_as_in_an_ordinary_fit():
    X, y = rows(2)
    X[::5, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        searches(GRID)[0].fit(X, y)


def test_each_fit_that_stops_early_warns():
    with pytest.warns(ConvergenceWarning) as caught:
        searches(GRID, max_iter=2)[0].fit(*rows(2))
    assert len(caught) >= 4 * FOLDS.n_splits
