"""A random split may leave a rare class out of a part. The search runs where GridSearchCV does."""

import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from marginselect import CertificateWithheldWarning
from tests.support import select

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.UndefinedMetricWarning")


def table(*sizes):
    y = np.repeat(range(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), 3)) + y[:, None], y


def one_against_the_rest(y, p):
    return np.mean([metrics.roc_auc_score(y == k, p[:, k]) for k in np.unique(y)])


def one_against_one(y, p):
    aucs = []
    for a in np.unique(y):
        for b in np.setdiff1d(y, a):
            rows = np.isin(y, [a, b])
            aucs.append(metrics.roc_auc_score(y[rows] == a, p[rows, a]))
    return np.mean(aucs)


RIGHT = {
    "neg_log_loss": lambda y, p: np.log(p[np.arange(len(y)), y]).mean(),
    "neg_brier_score": lambda y, p: -((p - np.eye(3)[y]) ** 2).sum(axis=1).mean(),
    "top_k_accuracy": lambda y, p: np.mean(p.argmin(axis=1) != y),
    "roc_auc_ovr": one_against_the_rest,
    "roc_auc_ovo": one_against_one,
}


@pytest.mark.parametrize("scoring", RIGHT)
@pytest.mark.parametrize("with_routing", [False, True])
def test_a_fold_without_the_rare_class_has_its_score(scoring, with_routing, request):
    if with_routing:
        request.getfixturevalue("routing")
    X, y = table(150, 142, 8)
    folds = list(KFold(10, shuffle=True, random_state=0).split(X))
    assert any(2 not in y[held] for _, held in folds)
    right = [
        RIGHT[scoring](y[b], GaussianNB().fit(X[a], y[a]).predict_proba(X[b])) for a, b in folds
    ]
    selector = select(GaussianNB(), scoring=scoring, cv=10).fit(X, y)
    assert selector.best_score_ == pytest.approx(np.mean(right), abs=1e-12)


def test_a_fold_of_one_class_is_left_out_of_the_mean_auc():
    X, y = table(194, 6)
    aucs = []
    for train, held in KFold(5, shuffle=True, random_state=1).split(X):
        if y[held].any():
            scores = GaussianNB().fit(X[train], y[train]).predict_proba(X[held])[:, 1]
            aucs.append(metrics.roc_auc_score(y[held], scores))
    assert len(aucs) < 5
    selector = select(GaussianNB(), scoring="roc_auc", cv=5, random_state=1).fit(X, y)
    assert selector.best_score_ == pytest.approx(np.mean(aucs))


@pytest.mark.parametrize(
    ("n_rare", "options"), [(3, {}), (2, {"cv": 5}), (2, {"cv": 2, "race": True})]
)
@pytest.mark.parametrize("groups", [None, np.arange(100) % 50])
def test_a_split_that_cannot_be_scored_is_made_again_and_gives_no_bound(n_rare, options, groups):
    X, y = table(100 - n_rare, n_rare)
    reasons = []
    for seed in range(12):
        selector = select(LogisticRegression(), scoring="roc_auc", random_state=seed, **options)
        with warnings.catch_warnings(action="ignore", category=CertificateWithheldWarning):
            assert 0 <= selector.fit(X, y, groups=groups).best_score_ <= 1
        reasons.append(str(selector.certificate_.withheld))
    assert "None" in reasons
    assert any("split again" in reason for reason in reasons)
