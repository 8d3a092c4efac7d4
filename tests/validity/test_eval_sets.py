"""Validation rows in a fit parameter."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from marginselect._inputs.data import check_data
from marginselect._inputs.folds import Fold
from marginselect._validity.review import find_flaw
from tests.support import XGBClassifier, available, select

from .withheld import assert_certified, assert_withheld


class Watches(GaussianNB):
    def fit(self, X, y, eval_set=None, validation_data=None, X_val=None):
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


def test_among_rows_that_repeat_only_the_very_same_set_is_a_leak():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(800, 2)), rng.integers(2, size=800)

    def fit(rows, **given):
        return select(Watches()).fit(X[:400], y[:400], eval_set=[(X[rows], y[rows])], **given)

    assert_certified(fit(slice(400, 800)))
    assert_withheld(lambda: fit(slice(400)), "holds validation rows")
    given = {"X_val": X[400:], "y_val": y[400:]}
    assert_withheld(lambda: fit(slice(400, 800), **given), "holds validation rows")


def test_most_of_the_validation_rows_with_labels_in_a_column(binary):
    X, y = binary
    eval_set = [(X[:320], pd.DataFrame(y[:320]))]
    assert_withheld(lambda: select(Watches()).fit(X, y, eval_set=eval_set), "holds validation")


class WatchingScaler(StandardScaler):
    def fit(self, X, y=None, eval_set=None):
        return super().fit(X, y)


def test_a_preprocessor_that_is_given_the_validation_rows(binary):
    selector = select(GaussianNB(), preprocessor=WatchingScaler())
    assert_withheld(lambda: selector.fit(*binary, preprocessor__eval_set=[binary]), "eval_set")


def test_a_preprocessor_in_a_pipeline_that_is_not_taken_apart(binary):
    X, y = binary
    selector = select([("model", Watches())], preprocessor=WatchingScaler())
    params = {"preprocessor__eval_set": [binary], "model__X_val": X[:10] + 1}
    assert_withheld(lambda: selector.fit(X, y, **params), "'preprocessor__eval_set' holds")


def test_a_container_that_only_the_candidate_reads(binary):
    selector = select(Watches())
    assert_withheld(lambda: selector.fit(*binary, eval_set=object()), "could not be checked")
    assert_certified(selector.fit(*binary, eval_set=None))


def test_a_date_far_away_does_not_hide_the_validation_rows(binary):
    X = pd.DataFrame({"x": binary[0][:, 0], "until": np.datetime64("9999-12-31", "s")})
    selector = select(Watches(), preprocessor=FunctionTransformer(lambda X: X[["x"]]))
    assert_withheld(lambda: selector.fit(X, binary[1], eval_set=[(X, binary[1])]), "holds valid")


def test_every_fold_that_is_asked_about_is_judged(binary):
    X, y = binary
    data = check_data(X, y).with_metadata({"eval_set": [(X[:200], y[:200])]}, (), ["eval_set"])
    candidates = [SimpleNamespace(estimator=Watches(), route={"eval_set": "eval_set"}, parts=[])]
    halves = np.arange(200), np.arange(200, 400)
    folds = [Fold(0, *data.rows.split(*halves[::-1])), Fold(1, *data.rows.split(*halves))]
    assert find_flaw(candidates, data, folds[-1:], cv=2) is None
    assert "holds validation rows" in find_flaw(candidates, data, folds, cv=2)


def test_a_booster_may_monitor_the_validation_rows_but_not_stop_on_them(binary):
    other = binary[0] + 1, binary[1]

    def fit(eval_set, **stopping):
        booster = available(XGBClassifier(n_estimators=3, **stopping))
        selector = select([("model", make_pipeline(booster))])
        params = {"model__xgbclassifier__eval_set": eval_set}
        return selector.fit(*binary, **params, model__xgbclassifier__verbose=False)

    class Patient(pytest.importorskip("xgboost").callback.EarlyStopping):
        pass

    assert_certified(fit([binary]))
    assert_certified(fit([binary, other], early_stopping_rounds=2))  # it stops on the last
    assert_withheld(lambda: fit([other, binary], early_stopping_rounds=2), "holds validation")
    patient = Patient(rounds=2, data_name="validation_0")
    assert_withheld(lambda: fit([binary, other], callbacks=[patient]), "holds validation")
