import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginselect import certify
from marginselect.bounds import vc_bound
from tests.support import Threshold, select


def test_the_certificate_is_that_of_independent_fits(binary):
    X, y = binary
    models = {"stump": DecisionTreeClassifier(max_depth=1), "linear": LogisticRegression()}
    selector = select(list(models.items())).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    fitted = {name: clone(model).fit(X[:300], y[:300]) for name, model in models.items()}
    expected = certify(y[300:], {name: model.predict(X[300:]) for name, model in fitted.items()})
    assert (selector.best_name_, selector.best_index_) == (expected.best_name, expected.best_index)
    assert selector.risk_bound_ == expected.risk_bound
    assert selector.oracle_bound_ == expected.oracle_bound
    assert tuple(selector.validation_errors_) == expected.errors
    assert np.array_equal(selector.predict(X), fitted[expected.best_name].predict(X))


def test_vc_bound_uses_the_training_error_and_the_union(binary):
    X, y = binary
    selector = select(LogisticRegression(), {"tol": [1e-4, 2e-4, 3e-4]}).fit(X, y)
    rows = selector.train_indices_
    error = np.mean(selector.predict(X[rows]) != y[rows])
    assert selector.vc_dimension_ == 9
    assert selector.vc_bound_ == pytest.approx(vc_bound(error, 300, 9, delta=0.05 / 3))


def test_training_rows_are_not_predicted_when_the_vc_bound_is_infinite(binary, monkeypatch):
    sizes, predict = [], Threshold.predict
    monkeypatch.setattr(Threshold, "predict", lambda s, X: sizes.append(len(X)) or predict(s, X))
    assert select(Threshold()).fit(*binary).vc_bound_ == np.inf
    assert set(sizes) == {100}


def test_ties_go_to_the_earliest(binary):
    assert select([GaussianNB(), GaussianNB()]).fit(*binary).best_name_ == "gaussiannb-1"


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("given", [False, True])
def test_refit_uses_all_rows_and_keeps_the_certified_model(binary, container, given):
    X, y = binary
    selector = select(RidgeClassifier(tol=1e-12), refit=True)
    if given:
        selector.fit(container(X[:300]), y[:300], X_val=container(X[300:]), y_val=y[300:])
    else:
        selector.fit(container(X), y)
    assert selector.best_estimator_.coef_ == pytest.approx(RidgeClassifier().fit(X, y).coef_)
    assert selector.validated_estimator_.coef_ != pytest.approx(selector.best_estimator_.coef_)
    assert selector.certificate_.refitted


def test_selection_rules_get_their_own_certificate():
    y = np.arange(2000) % 2
    X = y[:, None] ^ (np.arange(2000)[:, None] < [900, 204, 200])

    def fit(selection):
        selector = select(Threshold(), {"column": [0, 1, 2]}, selection=selection)
        return selector.fit(X[:9] * 1, y[:9], X_val=X, y_val=y, groups=np.arange(9))

    worst = lambda results: results["validation_error"].argmax()  # noqa: E731
    for selection, pick in ("best", 2), ("simplest", 1), (worst, 0):
        selector = fit(selection)
        assert selector.best_params_ == {"column": pick}
        assert selector.oracle_bound_ == certify(y, X, pick=pick).oracle_bound
    with pytest.raises(ValueError, match="must return an index"):
        fit(lambda results: -1)


def test_which_methods_exist():
    X, y = load_iris(return_X_y=True)
    mixed = select([LogisticRegression(), DummyClassifier()])
    without = select([LogisticRegression(), RidgeClassifier(alpha=1e9)])
    with pytest.raises(NotFittedError):
        mixed.predict_proba(X)
    assert not hasattr(mixed, "decision_function")
    assert not hasattr(without, "predict_proba")
    assert not hasattr(mixed.fit(X, y), "decision_function")
    assert without.fit(X, y).predict_proba(X).shape == (150, 3)


@pytest.mark.parametrize("refit", [False, True])
def test_precomputed_kernels(binary, refit):
    X, y = binary
    by_kernel = select(SVC(kernel="precomputed"), {"C": [0.01, 1]}, refit=refit).fit(X @ X.T, y)
    by_features = select(SVC(kernel="linear"), {"C": [0.01, 1]}, refit=refit).fit(X, y)
    assert np.array_equal(by_kernel.predict(X[:50] @ X.T), by_features.predict(X[:50]))
    assert by_kernel.risk_bound_ == by_features.risk_bound_
