"""Test rows that were given to `fit`, and those that only look so."""

import threading
from datetime import date
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from marginselect._validity.fitted_rows import remember_rows, review_test_rows


def measurements(rng, n_rows):
    return rng.normal(size=(n_rows, 4)), rng.integers(2, size=n_rows)


def ratings(rng, n_rows):
    y = rng.random(n_rows) < 0.35
    return rng.geometric(np.where(y, 0.25, 0.85)[:, None], size=(n_rows, 9)), y


def few_values(rng, n_rows):
    X = rng.integers(2, size=(n_rows, 3))
    return X, X[:, 0]


def review(draw, fitted, tested, has_groups=False, seed=0):
    X, y = draw(np.random.default_rng(seed), 1000)
    return review_test_rows(remember_rows([X[fitted]], y[fitted]), X[tested], y[tested], has_groups)


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("draw", [measurements, ratings])
@pytest.mark.parametrize("tested", [np.r_[:750], np.r_[:40], np.r_[700:950]])
def test_rows_that_were_given_to_fit(draw, tested, has_groups):
    assert "given to fit" in review(draw, np.r_[:750], tested, has_groups)[1]


def test_the_very_same_rows_even_if_all_repeat_by_nature():
    assert "750 of the 750" in review(few_values, np.r_[:750], np.r_[:750][::-1], True)[1]


def test_rows_that_repeat_by_nature_are_new():
    assert review(few_values, np.r_[:750], np.r_[750:1000]) == ([], None)
    for seed in range(30):
        masks, flaw = review(ratings, np.r_[:750], np.r_[750:1000], seed=seed)
        assert flaw is None
        assert np.sum(masks) <= 5


def test_a_few_copies_are_set_aside():
    tested = np.r_[:8, 750:1000, 750:753]
    (suspects,), flaw = review(measurements, np.r_[:750], tested)
    assert (np.flatnonzero(suspects).tolist(), flaw) == ([*range(8), 258, 259, 260], None)
    (suspects,), _ = review(measurements, np.r_[:750], tested, has_groups=True)
    assert np.flatnonzero(suspects).tolist() == [*range(8)]


def test_copies_made_before_the_split():
    rng = np.random.default_rng(0)
    some = rng.permutation(np.r_[:1000, :120])
    (suspects,), flaw = review(measurements, some[:840], some[840:])
    assert flaw is None
    assert suspects[np.isin(some[840:], some[:840])].all()
    tripled = rng.permutation(np.tile(np.arange(1000), 3))
    assert "look like copies" in review(measurements, tripled[:2250], tripled[2250:])[1]


def test_equal_features_with_another_label_are_another_observation():
    X, y = measurements(np.random.default_rng(0), 100)
    assert review_test_rows(remember_rows([X], y), X, 1 - y, False) == ([], None)


def test_another_container_and_rounding_do_not_hide_the_rows_of_x_val():
    X, y = measurements(np.random.default_rng(0), 400)
    remembered = remember_rows([X[:300], X[300:]], y)
    for tested in pd.DataFrame(X[300:], dtype=np.float32), X[300:] * (1 + 1e-15):
        assert "100 of the 100" in review_test_rows(remembered, tested, y[300:] * 1.0, False)[1]


def test_rows_that_cannot_be_read():
    locks, y = [threading.Lock(), threading.Lock()], np.arange(2)
    assert remember_rows([locks], y) is None
    assert "marginselect.certify" in review_test_rows(None, [[0], [1]], y, False)[1]
    remembered = remember_rows([[[0], [1]]], y)
    assert "could not be checked" in review_test_rows(remembered, locks, y, True)[1]


def test_keys_never_change_since_fitted_selectors_store_them():
    row = ["Oslo", b"\xff", 1.5, None, 10**30, date(2020, 1, 1), np.datetime64("2020"), UUID(int=1)]
    assert remember_rows([[row]], np.array(["spam"])).tolist() == [14373108026167106125]
