import numpy as np
import pytest
from scipy.stats import beta
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import KFold

from marginselect import certify
from tests.search.test_race import COLUMNS, N_COLUMNS, noisy_copies
from tests.support import Threshold, select

ALIKE = np.full(N_COLUMNS, 0.3)


def fitted_on_each_fold(selector):
    """In the order of the race, which begins with the certified fold."""
    splits = np.roll(range(selector.n_splits_), 1)
    scores = [selector.cv_results_[f"split{split}_test_score"] for split in splits]
    return [int(np.isfinite(own).sum()) for own in scores]


def test_the_certificate_still_compares_every_candidate():
    X, y = noisy_copies(n_rows=500)
    raced = select(Threshold(), COLUMNS, cv=5, race=True).fit(X, y)
    plain = select(Threshold(), COLUMNS, cv=5).fit(X, y)
    assert "stopped" in raced.cv_results_["status"]
    for name in "best_index_", "best_score_", "risk_bound_", "oracle_bound_":
        assert getattr(raced, name) == getattr(plain, name)
    assert raced.certificate_.contenders == plain.certificate_.contenders
    n_wrong = round(100 * raced.validation_errors_[raced.best_index_])
    assert raced.risk_bound_ == pytest.approx(beta.isf(0.05 / 20, n_wrong + 1, 100 - n_wrong))


def test_at_most_a_half_a_quarter_and_an_eighth_go_on_and_none_that_is_far_behind():
    selector = select(Threshold(), COLUMNS, cv=5, race=True)
    assert fitted_on_each_fold(selector.fit(*noisy_copies(ALIKE, 500))) == [20, 10, 5, 3, 3]
    one_good = noisy_copies([0.0, *ALIKE[1:]], 1000)
    assert fitted_on_each_fold(selector.fit(*one_good)) == [20, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({"n_jobs": 2}, None),
        ({"share_work": False, "scoring": lambda model, X, y: model.score(X, y)}, None),
        ({}, np.arange(500) // 20),
    ],
)
def test_the_result_is_that_of_one_job_from_a_checkpoint(options, groups, tmp_path):
    X, y = noisy_copies(ALIKE, 500)
    selector = select(Threshold(), COLUMNS, cv=5, race=True, checkpoint=tmp_path, **options)
    first = selector.fit(X, y, groups=groups).cv_results_["mean_test_score"]
    for change in {"n_jobs": 1}, {"checkpoint": None}:
        again = selector.set_params(**change).fit(X, y, groups=groups)
        np.testing.assert_array_equal(again.cv_results_["mean_test_score"], first)


def test_the_only_candidate_to_meet_a_requirement_goes_on():
    X, y = noisy_copies(np.linspace(0.15, 0.25, N_COLUMNS), 2000)
    X[:, -1] = y * (np.arange(len(y)) % 2 == 0)
    options = {"scoring": ["recall", "precision"], "require": {"precision": 0.9}}
    assert select(Threshold(), COLUMNS, cv=3, race=True, **options).fit(X, y).best_index_ == 19


def test_a_requirement_that_none_meets_names_the_closest():
    X, y = noisy_copies(np.linspace(0.15, 0.25, N_COLUMNS), 500)
    options = {"scoring": ["recall", "precision"], "require": {"precision": 0.99}}
    with pytest.raises(ValueError, match="The closest is"):
        select(Threshold(), COLUMNS, cv=3, race=True, **options).fit(X, y)


def test_a_failure_and_a_short_budget_still_leave_a_pick():
    selector = select(Threshold(), {"column": [99, *range(8)]}, cv=5, race=True, max_time=1e-9)
    with pytest.warns(FitFailedWarning):
        selector.fit(*noisy_copies(n_rows=500))
    assert list(selector.cv_results_["status"][:3]) == ["failed", "ok", "not run"]


@pytest.mark.parametrize("options", [{}, {"race": True}, {"race": True, "cv": 5}])
@pytest.mark.parametrize("n_rows", [1000, 4000])
def test_the_candidate_named_by_against_is_never_left_behind(options, n_rows):
    X, y = noisy_copies(n_rows=n_rows)
    selector = select(Threshold(), COLUMNS, against="threshold(column=19)", **options).fit(X, y)
    assert selector.cv_results_["status"][19] == "ok"
    held, counted = selector.validation_indices_, selector.cv_results_["status"] != "dropped"
    answers = (X[held][:, counted] > 0.5).astype(int)
    right = certify(y[held], answers, pick=selector.best_index_, against=int(counted.sum()) - 1)
    assert selector.certificate_.lead_bound == pytest.approx(right.lead_bound)
    assert 0.2 < right.lead_bound < 0.45


def test_against_must_name_a_candidate(binary):
    with pytest.raises(ValueError, match=r"against.*'threshold\(column=1\)'"):
        select(Threshold(), {"column": [0, 1]}, against="threshold(column=11)").fit(*binary)


class Brittle(Threshold):
    """The first ten columns' models fail on a fold that holds a marked row."""

    def predict(self, X):
        if self.column < 10 and np.isinf(X).any():
            raise ValueError("an unknown category")
        return super().predict(X)


@pytest.mark.parametrize("against", [None, "brittle(column=19)"])
def test_the_stopped_finish_if_the_leaders_fail_on_a_later_fold(against):
    X, y = noisy_copies([0.05] * 10 + [0.3] * 9 + [0.45], 500)
    options = {"cv": KFold(5, shuffle=True, random_state=0), "against": against}
    X[list(options["cv"].split(X))[3][1][0], -1] = np.inf
    with pytest.warns(FitFailedWarning):
        raced = select(Brittle(), COLUMNS, race=True, **options).fit(X, y)
        plain = select(Brittle(), COLUMNS, **options).fit(X, y)
    assert (raced.best_index_, raced.risk_bound_) == (plain.best_index_, plain.risk_bound_)
