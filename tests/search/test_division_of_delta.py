"""Who shares delta, in the bounds and under `require`, against Clopper-Pearson limits."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.linear_model import Perceptron
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from marginselect.bounds import vc_bound
from marginselect.bounds.stepwise import KEPT_SHARE
from tests.search.test_race import noisy_copies
from tests.support import Threshold, select

SPLIT = [(np.arange(100), np.arange(100, 400))]


def with_mistakes(n_wrong):
    """Column 0 is wrong on this many of the 300 validation rows."""
    y = np.arange(400) % 2
    guess = np.where(np.arange(400) >= 400 - n_wrong, 1 - y, y)
    return np.column_stack([guess, np.random.default_rng(0).random(400)]), y


def accuracy_limit(n_wrong, n_rows, alpha):
    return 1 - stats.beta.isf(alpha, n_wrong + 1, n_rows - n_wrong)


def inside_a_search_of_eight(selector, X, y):
    search = GridSearchCV(selector, {"validation_size": range(1, 9)}, cv=[(np.arange(400),) * 2])
    search.set_params(scoring=lambda *_: 0.0, error_score="raise")
    return search.fit(X, y).best_estimator_


def test_a_requirement_shares_delta_with_an_enclosing_search():
    X, y = with_mistakes(30)
    between = (accuracy_limit(30, 300, 0.05) + accuracy_limit(30, 300, 0.05 / 8)) / 2
    selector = select(Threshold(), cv=SPLIT, require={"accuracy": between})
    assert selector.fit(X, y).score_bound_ >= between
    with pytest.raises(ValueError, match="No candidate provably meets"):
        inside_a_search_of_eight(selector, X, y)

    inner = inside_a_search_of_eight(selector.set_params(require={"accuracy": 0.5}), X, y)
    assert inner.score_bound_ == pytest.approx(accuracy_limit(30, 300, KEPT_SHARE * 0.05 / 8))


def test_a_requirement_must_hold_without_the_suspected_copies():
    X, y = with_mistakes(30)
    X[100:190], y[100:190] = X[:90], y[:90]  # all of these are right
    between = (accuracy_limit(30, 300, 0.05) + accuracy_limit(30, 210, 0.05)) / 2
    selector = select(Threshold(), cv=SPLIT, require={"accuracy": between})
    assert selector.fit(X, y, groups=np.arange(400)).score_bound_ >= between
    with pytest.raises(ValueError, match="No candidate provably meets"):
        selector.fit(X, y)


def test_the_vc_bound_counts_the_candidates_that_a_race_dropped():
    X, y = noisy_copies()
    columns = [(f"column {k}", Threshold(k)) for k in range(10, 20)]
    selector = select([("linear", Perceptron()), *columns], race=True).fit(X, y)
    assert selector.certificate_.dropped
    train = selector.train_indices_
    error = np.mean(selector.predict(X[train]) != y[train])
    right = vc_bound(error, len(train), selector.vc_dimension_, delta=0.05 / 11)
    assert selector.vc_bound_ == pytest.approx(right)
    assert right < 1


@pytest.mark.parametrize("options", [{}, {"require": {"accuracy": 0.6}}, {"race": True, "cv": 3}])
def test_a_setting_that_is_drawn_again_is_fitted_and_counted_once(options, monkeypatch):
    X, y = make_classification(400, 8, n_informative=5, weights=[0.7], flip_y=0.1, random_state=0)
    tree = DecisionTreeClassifier(random_state=0)
    depths, fit = [], DecisionTreeClassifier.fit

    def noted(model, X, y):
        depths.append(model.max_depth)
        return fit(model, X, y)

    monkeypatch.setattr(DecisionTreeClassifier, "fit", noted)
    options = {"share_work": False, **options}
    drawn = select(tree, {"max_depth": stats.randint(1, 4)}, n_iter=30, **options).fit(X, y)
    assert len(depths) <= 3 * drawn.n_splits_ + 1
    listed = select(tree, {"max_depth": [1, 2, 3]}, **options).fit(X, y)
    for name in "risk_bound_", "oracle_bound_", "vc_bound_", "best_score_":
        assert getattr(drawn, name) == pytest.approx(getattr(listed, name))
    expected = listed.cv_results_["mean_test_score"][drawn.cv_results_["param_max_depth"] - 1]
    np.testing.assert_array_equal(drawn.cv_results_["mean_test_score"], expected)
