import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from marginselect import certify
from tests.support import select

PIPELINE = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("model", LogisticRegression())])
GRID = [
    {"pca__n_components": [2, 6], "model__alpha": [100, 1]},
    {"model": [RandomForestClassifier(random_state=0)], "model__n_estimators": [3, 8]},
    {"pca": ["passthrough"], "model": [KNeighborsClassifier()], "model__n_neighbors": [2, 9]},
]


def inspects_the_pipeline(model, X, y):
    return model.score(X, y) - 0.01 * getattr(model["model"], "n_estimators", X.shape[1])


def assert_same_search(ours, theirs):
    assert ours.best_index_ == theirs.best_index_
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-12)
    assert [key for key in ours.cv_results_ if key in theirs.cv_results_] == list(
        theirs.cv_results_
    )
    for key, expected in theirs.cv_results_.items():
        if "test_" in key or "train_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=0, atol=1e-12)
        elif key.startswith("param_"):
            assert ours.cv_results_[key].dtype == expected.dtype
            assert ours.cv_results_[key].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "cv",
    [ShuffleSplit(1, random_state=0), KFold(3, shuffle=True, random_state=0)],
    ids=["one", "folds"],
)
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "accuracy",
        "balanced_accuracy",
        "f1_macro",
        "roc_auc",
        "neg_log_loss",
        make_scorer(fbeta_score, beta=2, pos_label=0),
        inspects_the_pipeline,
    ],
)
def test_every_score_equals_grid_search(binary, cv, scoring):
    X, y = binary
    ours = select(PIPELINE, GRID, cv=cv, scoring=scoring, refit=True).fit(X, y)
    theirs = GridSearchCV(PIPELINE, GRID, cv=cv, scoring=scoring).fit(X, y)
    assert_same_search(ours, theirs)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-12)
    assert len(pd.DataFrame(ours.cv_results_)) == 8


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_string_classes_and_groups(multiclass, scoring):
    X, y, groups = multiclass[0], np.array(["c", "a", "b"])[multiclass[1]], np.arange(400) % 12
    options = {"cv": GroupKFold(3), "scoring": scoring}
    assert_same_search(
        select(PIPELINE, GRID, **options).fit(X, y, groups=groups),
        GridSearchCV(PIPELINE, GRID, **options).fit(X, y, groups=groups),
    )


@pytest.mark.parametrize("scoring", ["balanced_accuracy", make_scorer(balanced_accuracy_score)])
def test_balanced_accuracy_certifies_balanced_error_on_the_last_fold(multiclass, scoring):
    X, y = multiclass
    selector = select(LogisticRegression(), scoring=scoring, cv=3).fit(X, y)
    rows = list(KFold(3, shuffle=True, random_state=0).split(X))[-1][1]
    expected = certify(y[rows], selector.predict(X[rows]), metric="balanced_error")
    assert (selector.certificate_.metric, selector.risk_bound_) == (
        expected.metric,
        expected.risk_bound,
    )
    assert 1 - selector.validation_errors_ == pytest.approx(
        selector.cv_results_["split2_test_score"]
    )


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"estimator": PIPELINE}, "estimators="),
        ({"param_distributions": GRID}, "n_iter="),
        ({"pre_dispatch": 2}, "Remove it"),
    ],
)
def test_options_we_do_not_take_say_what_to_do(binary, options, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        select(**options).fit(*binary)


def test_refit_by_a_name_that_no_scorer_has_says_what_picked(binary):
    with pytest.warns(UserWarning, match="the only scorer is accuracy"):
        assert select(refit="f1").fit(*binary).certificate_.refitted
