"""Validation rows in a fit parameter."""

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support import XGBClassifier, available, select

from .withheld import assert_certified, assert_withheld


class Watches(GaussianNB):
    def fit(self, X, y, eval_set=None, validation_data=None):
        return super().fit(X, y)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, np.float32])
def test_x_val_may_not_be_the_eval_set_too(binary, container):
    X, y = binary
    given = {"X_val": X[300:], "y_val": y[300:]}

    def fit(rows):
        eval_set = [(container(X[:200]), y[:200]), (container(X[rows]), y[rows])]
        return select(Watches()).fit(X[:200], y[:200], eval_set=eval_set, **given)

    assert_withheld(lambda: fit(slice(300, 400)), "'eval_set' holds validation rows")
    assert_certified(fit(slice(200, 300)))


def test_all_of_x_holds_the_validation_rows(binary):
    selector = select(Watches(), preprocessor=StandardScaler())
    assert_withheld(lambda: selector.fit(*binary, validation_data=binary), "'validation_data'")


def test_rows_that_repeat_by_chance_are_no_leak():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(800, 2)), rng.integers(2, size=800)
    assert_certified(select(Watches()).fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])]))


def test_a_container_that_only_the_candidate_reads(binary):
    assert_certified(select(Watches()).fit(*binary, eval_set=object()))


def test_a_booster_may_monitor_the_validation_rows_but_not_stop_on_them(binary):
    def fit(**stopping):
        booster = available(XGBClassifier(n_estimators=3, **stopping))
        selector = select([("model", make_pipeline(booster))])
        params = {"model__xgbclassifier__eval_set": [binary]}
        return selector.fit(*binary, **params, model__xgbclassifier__verbose=False)

    assert_certified(fit())
    assert_withheld(lambda: fit(early_stopping_rounds=2), "holds validation rows")
