"""Set-ups that gave a false bound in most runs, simulated with and without their guard."""

import numpy as np
import pytest
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from benchmarks import stratified
from benchmarks.leaks import COPIES, OUTER_STEPS, copies_trial, outer_step_trial, repeat
from tests.support import misses_too_often, select

from .withheld import assert_withheld


def too_often(tally, n_runs):
    return misses_too_often(np.arange(n_runs) < tally.n_false, 0.05)


@pytest.mark.parametrize("case", OUTER_STEPS, ids=lambda case: type(case.step).__name__)
def test_steps_before_the_selector(case):
    assert too_often(repeat(outer_step_trial, case, False, 6, 600), 6)
    inside = repeat(outer_step_trial, case, True, 20, 600)
    assert not too_often(inside, 20)
    assert inside.n_withheld == 0


@pytest.mark.parametrize("case", [COPIES[0], COPIES[1], COPIES[4]], ids=lambda case: case.data)
def test_some_copied_rows(case):
    assert too_often(repeat(copies_trial, case, False, 20, 3000), 20)
    guarded = repeat(copies_trial, case, True, 20, 3000)
    assert not too_often(guarded, 20)
    assert guarded.n_withheld <= 2


@pytest.mark.parametrize("case", [*COPIES[2:4], COPIES[9]], ids=lambda case: case.data)
def test_joins_and_oversampling_are_withheld(case):
    assert repeat(copies_trial, case, False, 5, 1000).n_false == 5
    assert repeat(copies_trial, case, True, 5, 1000).n_withheld == 5


@pytest.mark.parametrize("case", COPIES[5:8], ids=lambda case: case.data)
def test_independent_rows_that_repeat_keep_true_bounds(case):
    off, on = (repeat(copies_trial, case, guarded, 20, 3000) for guarded in (False, True))
    assert not too_often(on, 20)
    assert on.median_bound >= off.median_bound
    assert on.n_withheld <= 2


@pytest.mark.parametrize("folds", [KFold, StratifiedKFold])
def test_rows_in_date_order(folds):
    """The latest rows are the easiest, so the last fold says little about the population."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=(2, 1000))
    X, X_new = (rng.normal(size=y.shape) + y * np.linspace(0, 4, 1000))[..., None]
    in_order = select(GaussianNB(), cv=list(folds(5).split(X, y[0]))).fit(X, y[0])
    shuffled = select(GaussianNB(), cv=folds(5, shuffle=True, random_state=0)).fit(X, y[0])
    assert 1 - in_order.score(X_new, y[1]) > in_order.risk_bound_
    assert 1 - shuffled.score(X_new, y[1]) < shuffled.risk_bound_
    assert_withheld(lambda: select(GaussianNB(), cv=folds(5)).fit(X, y[0]), "does not shuffle")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stratified_folds_with_three_rows_a_class():
    runs = [stratified.trial(3000, 3, False, seed) for seed in range(8)]
    false_unchecked, false, withheld = np.transpose(runs)
    assert misses_too_often(false_unchecked, 0.05)
    assert withheld.all() and not false.any()
