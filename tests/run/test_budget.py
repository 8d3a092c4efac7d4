"""`max_time`, on a clock that only fits move."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.exceptions import FitFailedWarning
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.run.doubles import Traced, fits
from tests.support import Threshold, Troublemaker, misses_too_often, select

CLOCK = SimpleNamespace(now=0.0, monotonic=lambda: CLOCK.now)


@pytest.fixture
def clock(monkeypatch):
    for module in "_search.search", "_run.evaluate", "_run.schedule":
        monkeypatch.setattr(f"marginselect.{module}.time", CLOCK)


class TakesASecond(Threshold):
    def fit(self, X, y):
        CLOCK.now += 1
        return super().fit(X, y)


class AlsoTakesASecond(TakesASecond):
    pass


def finished(selector):
    status = selector.cv_results_["status"]
    assert set(status) <= {"ok", "not run"}
    return list(np.flatnonzero(status == "ok"))


def test_the_time_goes_to_whole_candidates_in_the_listed_order(binary, clock):
    selector = select(TakesASecond(), {"column": range(8)}, cv=3, max_time=7)
    selector.set_params(preprocessor=StandardScaler()).fit(*binary)
    assert finished(selector) == [0, 1, 2]
    assert np.isnan(selector.cv_results_["split0_test_score"][3:]).all()

    # The five that never ran still count in the bounds.
    alone = select(TakesASecond(), {"column": range(3)}, preprocessor=StandardScaler(), cv=3)
    alone.set_params(delta=selector.delta * 3 / 8).fit(*binary)
    assert selector.best_index_ == alone.best_index_
    assert selector.risk_bound_ == pytest.approx(alone.risk_bound_)


def test_the_types_of_classifier_take_turns(binary, clock):
    candidates = [("a", TakesASecond()), ("b", AlsoTakesASecond())]
    selector = select(candidates, {"a__column": range(6), "b__column": range(6)}, max_time=4)
    assert finished(selector.fit(*binary)) == [0, 1, 6, 7]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_there_is_a_pick_however_short_the_time(binary, n_jobs):
    candidates = [("bad", Troublemaker(OSError)), ("good", Threshold())]
    selector = select(candidates, {"good__column": range(5)}, cv=3, max_time=1e-9, n_jobs=n_jobs)
    with pytest.warns(FitFailedWarning):
        selector.set_params(preprocessor=StandardScaler()).fit(*binary)
    assert list(selector.cv_results_["status"]) == ["failed", "ok", *["not run"] * 4]


class Naps(Traced):
    def fit(self, X, y):
        time.sleep(0.2)
        return super().fit(X, y)


def test_workers_get_no_candidate_after_the_deadline(binary, tmp_path):
    selector = select(Naps(tmp_path), {"threshold": range(50)}, cv=2, max_time=0.5, n_jobs=2)
    done = finished(selector.fit(*binary))
    assert 1 <= len(done) <= 4
    assert {threshold for threshold, _ in fits(tmp_path)} == set(done)


def test_ample_time_changes_nothing(binary):
    plain = select(cv=3).fit(*binary)
    assert select(cv=3, max_time=3600).fit(*binary).certificate_ == plain.certificate_


class Peeks(Threshold):
    """Uses up the time as soon as it looks good on the validation rows: the worst stopping rule."""

    def predict(self, X):
        predicted = super().predict(X)
        if np.mean(predicted != X[:, -1]) < 0.3:
            CLOCK.now += 100
        return predicted


def test_bounds_hold_when_the_validation_rows_decide_who_finishes(clock):
    rng, shift, delta = np.random.default_rng(0), 0.25, 0.2
    risk, misses, n_finished = norm.cdf(-shift), [], []
    selector = select(Peeks(threshold=0), {"column": range(25)}, delta=delta, max_time=1)
    for _ in range(60):
        y = rng.integers(2, size=70)
        X = np.column_stack([rng.normal(size=(70, 25)) + shift * (2 * y[:, None] - 1), y])
        selector.fit(X[:20], y[:20], X_val=X[20:], y_val=y[20:])
        misses.append(selector.risk_bound_ < risk)
        n_finished.append(len(finished(selector)))
    assert np.median(n_finished) < 25
    assert not misses_too_often(misses, delta)


@pytest.mark.parametrize("option", ["max_time", "timeout"])
def test_an_infinite_time_is_no_limit(binary, option):
    assert (
        select(**{option: np.inf}).fit(*binary).certificate_ == select().fit(*binary).certificate_
    )


def test_candidates_that_the_time_left_untried_are_not_hidden(binary):
    options = {"param_grid": {"column": range(4)}, "max_time": 1e-9, "scoring": ["accuracy"]}
    assert select(Threshold(), cv=3, refit=True, **options).fit(*binary).estimate_.n_candidates == 1
    with pytest.raises(ValueError, match="max_time left 3 of the candidates untried"):
        select(Threshold(), require={"accuracy": 0.999}, **options).fit(*binary)


def test_a_race_that_runs_out_of_time_finishes_its_leader(binary, clock):
    X, y = binary
    models = [("best", TakesASecond(8)), ("quick", DecisionTreeClassifier(max_depth=1))]
    models += [("last", TakesASecond(0))]
    selector = select(models, cv=5, race=True, refit=True, max_time=1.5)
    selector.fit(np.column_stack([X, y]), y)
    assert list(selector.cv_results_["status"]) == ["ok", "stopped", "stopped"]
    assert selector.estimate_.n_candidates == 3
