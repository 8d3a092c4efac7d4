"""Trees that are shared across values of `max_depth`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

from marginselect import ValidationSelectorClassifier
from marginselect._plan.rules import rule_for

from .cases import assert_all_shared, candidates, data_sets, shortcuts_for, workload_of

rng = np.random.default_rng(0)
X = rng.integers(3, size=(500, 4)).astype(float)  # equal rows of other classes end branches early
y = rng.integers(3, size=500)
FRESH = rng.uniform(0, 2, size=(300, 4))
EVERY_DEPTH = {"max_depth": [None, *range(1, 12)]}


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(max_features=2, min_samples_leaf=8),
        DecisionTreeClassifier(splitter="random", max_leaf_nodes=30),
        RandomForestClassifier(3),
        RandomForestClassifier(3, max_samples=0.5, criterion="entropy"),
        RandomForestClassifier(3, ccp_alpha=0.003),
        RandomForestClassifier(3, class_weight="balanced_subsample"),
        RandomForestClassifier(3, bootstrap=False),
    ],
    ids=repr,
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_every_depth_up_to_and_past_the_one_reached(estimator, has_gaps):
    rows = np.where(has_gaps & (np.arange(X.size).reshape(X.shape) % 7 == 0), np.nan, X)
    classifiers = candidates(estimator.set_params(random_state=0), EVERY_DEPTH)
    assert_all_shared(classifiers, workload_of(rows, y, FRESH))


@settings(max_examples=8)
@given(data=st.data())
def test_frames_sparse_rows_text_labels_and_weights(data):
    forest = RandomForestClassifier(class_weight="balanced", min_samples_leaf=3, random_state=0)
    X, y, weights = data.draw(data_sets(forest))
    workload = workload_of(X[:340], y[:340], X[340:], None if weights is None else weights[:340])
    grid = {"max_depth": [9, 40, 2], "n_estimators": [2, 4]}
    assert_all_shared(candidates(forest, grid), workload)


def test_a_shallow_forest_may_have_more_trees_than_a_deep_one():
    grid = [{"max_depth": [None], "n_estimators": [2]}, {"max_depth": [3, 30], "n_estimators": [4]}]
    classifiers = candidates(RandomForestClassifier(random_state=0), grid)
    assert_all_shared(classifiers, workload_of(X, y, FRESH))


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), RandomForestClassifier(2)])
def test_a_borrowed_tree_never_passes_for_an_ordinary_fit(estimator):
    classifiers = candidates(estimator.set_params(random_state=0), EVERY_DEPTH)
    shortcuts = dict(shortcuts_for(classifiers, workload_of(X, y, FRESH)))
    assert not shortcuts[11].is_ordinary
    for position, shortcut in shortcuts.items():
        if shortcut.is_ordinary:
            assert shortcut.like.get_params() == classifiers[position].get_params()


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), RandomForestClassifier(3)])
def test_a_search_has_the_scores_and_the_models_of_grid_search(estimator):
    given = estimator.set_params(random_state=0), {"max_depth": [40, 4, None]}
    options = {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "roc_auc", "refit": True}
    rows = X + np.random.default_rng(1).normal(size=X.shape)
    labels = rows[:, 0] > X[:, 0]
    ours = ValidationSelectorClassifier(*given, **options).fit(rows, labels)
    theirs = GridSearchCV(*given, **options).fit(rows, labels)
    assert set(ours.cv_results_["shortcut"]) == {"trees shared across depths"}
    scores = [search.cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores, rtol=1e-12)
    assert ours.validated_estimator_.max_depth == theirs.best_params_["max_depth"]
    np.testing.assert_array_equal(ours.predict_proba(FRESH), theirs.predict_proba(FRESH))


@pytest.mark.parametrize("depth", [0, -1, 50.0, "deep"])
def test_an_invalid_depth_is_left_to_its_own_fit(depth):
    assert rule_for(DecisionTreeClassifier(max_depth=depth, random_state=0), (), True) is None
