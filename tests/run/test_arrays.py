"""Trial fits on a frame's numbers change no score, and no such model is served."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from marginselect._inputs.folds import Fold
from marginselect._inputs.rows import Rows
from marginselect._model.recipe import Recipe
from marginselect._plan.tasks import Task
from marginselect._run.arrays import as_arrays
from tests.support import LGBMClassifier, XGBClassifier, available, select

FOLDS = KFold(3, shuffle=True, random_state=0)
SEARCHES = [
    (LogisticRegression(), {"class_weight": [None, {0: 2, 1: 1}]}),
    (SGDClassifier(random_state=0), {"alpha": [0.01, 0.1]}),
    (FixedThresholdClassifier(LogisticRegression()), {"threshold": [0.3, 0.6]}),
    (KNeighborsClassifier(), {"n_neighbors": [1, 3, 9]}),
    (SVC(), {"C": [0.1, 1]}),
    (RandomForestClassifier(random_state=0), {"n_estimators": [2, 4]}),
    (XGBClassifier(random_state=0, n_jobs=1), {"n_estimators": [2, 4]}),
    (LGBMClassifier(random_state=0, verbose=-1, n_jobs=1), {"n_estimators": [2, 4]}),
]
BY_NAME = [
    HistGradientBoostingClassifier(max_iter=3, monotonic_cst={"x 0": 1}),
    XGBClassifier(n_estimators=3, monotone_constraints={"x 0": 1}, n_jobs=1),
]


def frame(dtypes=("float64",) * 4, n_rows=480):
    X, y = make_classification(n_rows, 4, n_redundant=0, flip_y=0.1, random_state=0)
    table = pd.DataFrame(3 * X).add_prefix("x ")
    table["x 3"] = table["x 3"].clip(lower=0)
    return table.astype(dict(zip(table, dtypes, strict=True))), y


def assert_as_grid_search(estimator, grid, X, y, **options):
    options |= {"cv": FOLDS, "scoring": ["roc_auc", "accuracy"], "refit": "roc_auc"}
    ours = select(available(estimator), grid, **options).fit(X, y)
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y)
    for column in "mean_test_roc_auc", "mean_test_accuracy":
        assert ours.cv_results_[column] == pytest.approx(theirs.cv_results_[column], abs=1e-12)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(("estimator", "grid"), SEARCHES)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(
    st.tuples(
        *[st.sampled_from(["float64", "float32", "int64"])] * 3,
        st.sampled_from(["bool", "uint8", "float64", "Float64"]),
    )
)
def test_scores_are_those_of_fits_on_the_frame(estimator, grid, dtypes):
    assert_as_grid_search(estimator, grid, *frame(dtypes))


@pytest.mark.parametrize("estimator", BY_NAME)
def test_a_parameter_may_name_a_column(estimator):
    assert_as_grid_search(estimator, {"learning_rate": [0.1, 0.5]}, *frame())


@pytest.fixture
def seen(monkeypatch):
    """The type of X in each fit of a logistic regression."""
    found, fit = [], LogisticRegression.fit

    def watched(self, X, y, sample_weight=None):
        found.append(type(X))
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(LogisticRegression, "fit", watched)
    return found


@pytest.mark.parametrize("refit", [False, True])
def test_the_served_model_is_fitted_on_the_frame(seen, refit):
    X, y = frame()
    selector = select(LogisticRegression(), cv=FOLDS, refit=refit).fit(X, y)
    assert seen == [np.ndarray] * 2 + [pd.DataFrame] * (1 + refit)
    assert selector.best_estimator_.feature_names_in_.tolist() == list(X)


class Own(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("estimator", "options", "change"),
    [
        (Own(), {}, {}),
        (LogisticRegression(), {"share_work": False}, {}),
        (LogisticRegression(), {"scoring": lambda model, X, y: model.score(X, y)}, {}),
        (LogisticRegression(), {}, "float32"),
        (LogisticRegression(), {}, {"x 0": "Float64"}),
    ],
)
def test_other_fits_get_the_frame(seen, estimator, options, change):
    X, y = frame()
    select(clone(estimator), cv=FOLDS, **options).fit(X.astype(change), y)
    assert set(seen) == {pd.DataFrame}


@pytest.mark.filterwarnings("ignore")
def test_a_name_that_a_library_refuses_fails_on_every_fold():
    X, y = frame()
    models = [("xgb", available(XGBClassifier(n_estimators=2))), ("lr", LogisticRegression())]
    results = select(models, cv=FOLDS).fit(X.add_suffix("<1"), y).cv_results_
    assert np.isnan(results["split0_test_score"][0])


def test_lightgbm_may_name_a_column_in_a_string():
    X, y = frame(("float64",) * 3 + ("int64",))
    model = LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1, categorical_feature="name:x3")
    fold, task = fold_and_task(available(model), X.rename(columns={"x 3": "x3"}), y)
    assert as_arrays(fold, task) is fold


def fold_and_task(classifier, X, y, route=None):
    fold = Fold(0, *Rows(X, y).split(np.arange(300), np.arange(300, 480)))
    recipe = Recipe((), classifier, route or {}, classifier, ())
    return fold, Task({0: recipe}, (), None, 0.0)


def test_a_fit_that_sees_another_table_or_reports_its_rows_keeps_the_frame():
    X, y = frame()
    fold, task = fold_and_task(LogisticRegression(), X, y)
    assert isinstance(as_arrays(fold, task).train.features(), np.ndarray)
    watched = LogisticRegression()
    watched._skl_callbacks = [object()]
    for own, own_task in [
        (replace(fold, train=replace(fold.train, stopping=fold.validation)), task),
        (replace(fold, validation=Rows(X.iloc[300:, ::-1], y[300:])), task),
        fold_and_task(LogisticRegression(), X, y, {"eval_set": "eval_set"}),
        fold_and_task(LogisticRegression(), X.set_axis(list("aabc"), axis=1), y),
        fold_and_task(watched, X, y),
    ]:
        assert as_arrays(own, own_task) is own
