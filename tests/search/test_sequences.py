"""`require` tests the thresholds of one model from the safest to the boldest."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer, precision_score, recall_score
from sklearn.model_selection import FixedThresholdClassifier

from marginselect._model.outcome import Outcome
from marginselect._search import certifier
from tests.support import misses_too_often, select

SCORING = {
    "recall": "recall",
    "precision": "precision",
    "specificity": make_scorer(recall_score, pos_label=0),
    "npv": make_scorer(precision_score, pos_label=0, zero_division=0),
    "f1": "f1",
    "precision_macro": "precision_macro",
}
pytestmark = pytest.mark.filterwarnings("ignore:Precision is ill-defined")


class Given(ClassifierMixin, BaseEstimator):
    """The probability of class 1 is a column of X."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])

    def predict(self, X):
        return (X[:, self.column] > 0.5).astype(int)


def calibrated(n_rows, seed):
    """At the threshold t, the true precision is (1 + t) / 2."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 2))
    return X, (rng.random(n_rows) < X[:, 0]).astype(int)


def fit(grid, require, rows=None, pos_label=None, scoring=SCORING, **options):
    X, y = rows or calibrated(1000, 0)
    model = FixedThresholdClassifier(Given(), pos_label=pos_label)
    selector = select(model, grid, scoring=scoring, require=require, **options)
    return selector.fit(np.array([[0.0, 0.0], [1.0, 1.0]]), [0, 1], X_val=X, y_val=y)


@pytest.fixture
def seen(monkeypatch):
    found, qualify = [], certifier.qualify

    def spy(p_values, delta, sequences):
        found[:] = sorted(own.tolist() for own in sequences)
        return qualify(p_values, delta, sequences)

    monkeypatch.setattr(certifier, "qualify", spy)
    return found


@pytest.mark.parametrize(
    ("required", "pos_label", "expected"),
    [
        (["precision", "specificity"], None, [[2, 0, 1]]),
        (["recall", "npv"], 1, [[1, 0, 2]]),
        (["precision"], 0, [[1, 0, 2]]),
        (["precision", "recall"], None, []),
        (["precision", "f1"], None, []),
        (["precision_macro"], None, []),
    ],
)
def test_the_order_follows_the_required_scores(seen, required, pos_label, expected):
    fit({"threshold": [0.5, 0.3, 0.7]}, dict.fromkeys(required, 0.1), pos_label=pos_label)
    assert seen == expected


@pytest.mark.parametrize("share_work", [True, False])
def test_each_model_has_a_sequence_of_its_own(seen, share_work):
    grid = {"estimator__column": [0, 1], "threshold": [0.3, "auto", 0.7]}
    fit(grid, {"precision": 0.1}, share_work=share_work)
    assert seen == [[2, 0], [5, 3]]


def test_a_model_that_a_race_dropped_has_no_sequence(seen, monkeypatch):
    def drop_the_first_model(candidates, folds, board, evaluate, *options, **more):
        for candidate in candidates[:2]:
            board.add(Outcome(candidate.index, 0, "dropped"))
        evaluate(candidates[2:], folds, board)

    monkeypatch.setattr("marginselect._search.search.race_over_folds", drop_the_first_model)
    fit({"estimator__column": [1, 0], "threshold": [0.3, 0.7]}, {"precision": 0.1}, race=True)
    assert seen == [[1, 0]]  # places among the finalists


def test_the_order_of_the_list_changes_nothing():
    thresholds = np.linspace(0.02, 0.98, 49)
    shuffled = np.random.default_rng(0).permutation(thresholds)
    ordered = fit({"threshold": thresholds}, {"precision": 0.8})
    assert fit({"threshold": shuffled}, {"precision": 0.8}).best_params_ == ordered.best_params_
    unordered = fit({"threshold": shuffled}, {"precision": 0.8, "f1": 0.01})
    assert unordered.best_score_ < ordered.best_score_


def test_a_threshold_that_qualifies_truly_meets_the_target():
    grid = {"threshold": np.append(np.linspace(0.4, 0.599, 6), [0.7, 0.8, 0.9])}
    ours, naive = [], []
    for seed in range(50):
        options = {"scoring": ["recall", "precision"], "delta": 0.1}
        selector = fit(grid, {"precision": 0.8}, calibrated(1500, seed), **options)
        ours.append(selector.best_params_["threshold"] < 0.6)
        naive.append(selector.cv_results_["mean_test_precision"][:6].max() >= 0.8)
    assert not misses_too_often(ours, 0.1)
    assert misses_too_often(naive, 0.1)
