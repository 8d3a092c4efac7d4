"""What is served and certified is an ordinary fit, whatever a shortcut or a worker reported."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from marginselect import certify
from marginselect._plan import rules
from marginselect._plan.rules import Shortcut
from tests.support import Threshold, select

SIZES = {"n_estimators": [1, 2, 30]}


@pytest.fixture
def forest_rule(monkeypatch):
    def install(fit):
        rule = replace(rules.forests.FOREST, fit=fit)
        monkeypatch.setitem(rules._BY_TYPE, "sklearn.RandomForestClassifier", rule)

    return install


def flattering(labels):
    """A rule that claims a perfect score for the first forest, and leaves the others."""

    def fit(forests, workload):
        yield 0, Shortcut(workload.fit(forests[0]), {"predict": lambda: labels})

    return fit


def test_a_shortcut_that_disagrees_is_overruled_with_a_warning(binary, forest_rule):
    X, y = binary
    plain = select(RandomForestClassifier(), SIZES, selection=lambda _: 0, share_work=False)
    forest_rule(flattering(y[plain.fit(X, y).validation_indices_]))
    with pytest.warns(RuntimeWarning, match="does not predict as its shortcut"):
        selector = select(RandomForestClassifier(), SIZES).fit(X, y)
    assert selector.certificate_ == replace(plain.certificate_, selection="best")
    assert selector.best_score_ == plain.best_score_ < 1
    assert np.array_equal(selector.predict_proba(X), plain.predict_proba(X))


def test_a_requirement_is_checked_on_the_ordinary_fit(binary, forest_rule):
    X, y = binary
    plain = select(RandomForestClassifier(), SIZES, share_work=False).fit(X, y)
    forest_rule(flattering(y[plain.validation_indices_]))
    selector = select(
        RandomForestClassifier(), SIZES, require={"accuracy": plain.score_bound_ - 1e-6}
    )
    with pytest.warns(RuntimeWarning, match="does not predict as its shortcut"):
        assert selector.fit(X, y).best_index_ == plain.best_index_ != 0


def test_a_rule_that_breaks_says_so_and_changes_no_result(binary, forest_rule):
    def breaks(forests, workload):
        raise MemoryError("no room")

    working = select(RandomForestClassifier(), SIZES).fit(*binary)
    forest_rule(breaks)
    with pytest.warns(RuntimeWarning, match="(?s)shortcut broke.*and 2 more.*MemoryError: no room"):
        broken = select(RandomForestClassifier(), SIZES).fit(*binary)
    assert broken.certificate_ == working.certificate_
    assert all(working.cv_results_["shortcut"])
    assert not any(broken.cv_results_["shortcut"])


class RightOnlyOnce(Threshold):
    def predict(self, X):
        self.calls_ = getattr(self, "calls_", 0) + 1
        return super().predict(X) * (self.calls_ == 1)


def test_the_picks_mistakes_are_those_of_the_served_model(binary):
    y = binary[1]
    X = np.column_stack([y, binary[0]])
    selector = select(RightOnlyOnce()).fit(X, y)
    held = selector.validation_indices_
    assert selector.risk_bound_ == certify(y[held], selector.predict(X[held])).risk_bound > 0.5


def test_a_users_scorer_is_handed_ordinary_fits(binary):
    X, y = binary
    seen = []
    selector = select(RandomForestClassifier(), SIZES, scoring=lambda m, X, y: seen.append(m) or 0)
    train = selector.fit(X, y).train_indices_
    assert sorted(len(model) for model in seen) == SIZES["n_estimators"]
    for model in seen:
        expected = RandomForestClassifier(**model.get_params()).fit(X[train], y[train])
        assert np.array_equal(model.predict_proba(X), expected.predict_proba(X))


def test_a_callable_may_pick_a_repeated_setting():
    X = np.random.default_rng(0).random((400, 2))
    y, grid = X[:, 0] > 0.5, {"column": [0, 1, 0]}
    first = select(Threshold(), grid).fit(X, y)
    repeat = select(Threshold(), grid, selection=lambda results: 2).fit(X, y)
    assert (first.best_index_, repeat.best_index_) == (0, 2)
    assert repeat.best_name_ == repeat.cv_results_["name"][2]
    assert (repeat.risk_bound_, repeat.oracle_bound_) == (first.risk_bound_, first.oracle_bound_)


def test_a_scorer_that_gives_only_nan_is_named(binary):
    with pytest.raises(ValueError, match="scoring gave NaN for every candidate"):
        select(scoring=lambda model, X, y: float("nan")).fit(*binary)
