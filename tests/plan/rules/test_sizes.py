import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from marginselect._plan.rules.sizes import RunningOutput
from tests.support import LGBMClassifier, XGBClassifier

from .cases import (
    QUIET,
    SIZES,
    assert_all_shared,
    candidates,
    compare_with_ordinary_fits,
    shortcuts_for,
    workload_of,
)


@pytest.mark.parametrize(
    ("estimator", "size"),
    [
        (XGBClassifier(enable_categorical=True, n_jobs=1), "n_estimators"),
        (LGBMClassifier(min_data_per_group=5, **QUIET), "n_estimators"),
        (HistGradientBoostingClassifier(random_state=0), "max_iter"),
    ],
)
def test_validation_rows_with_their_own_list_of_categories(estimator, size):
    cities = np.array(["Bern", "Lima", "Oslo", "Rome"])[np.arange(200) % 4]
    X = pd.DataFrame({"city": pd.Categorical(cities)})
    X_validation = pd.DataFrame({"city": pd.Categorical(["Rome", "Oslo"])})
    classifiers = candidates(estimator, {size: [10, 20]})
    workload = workload_of(X, (cities == "Oslo").astype(int), X_validation)
    assert_all_shared(classifiers, workload)
    for _, shortcut in shortcuts_for(classifiers, workload):
        assert shortcut.outputs["predict"]().tolist() == [0, 1]


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(objective="multi:softmax", num_parallel_tree=2, subsample=0.5, n_jobs=1),
        LGBMClassifier(objective="multiclassova", **QUIET),
        LGBMClassifier(boosting_type="goss", learning_rate=0.5, **QUIET),
        LGBMClassifier(min_split_gain=40, learning_rate=0.9, **QUIET),  # runs out of splits
        RandomForestClassifier(random_state=0, warm_start=True),
    ],
)
def test_unusual_settings_and_missing_values(estimator, multiclass):
    X, y = multiclass
    X[::7, 0] = np.nan
    assert_all_shared(candidates(estimator, SIZES), workload_of(X[:300], y[:300], X[300:]))


def test_histogram_boosting_that_stops_by_a_scorer(multiclass):
    X, y = multiclass
    model = HistGradientBoostingClassifier(
        early_stopping=True, scoring="accuracy", n_iter_no_change=3, random_state=0
    )
    classifiers = candidates(model, {"max_iter": [1, 3, 40]})
    assert_all_shared(classifiers, workload_of(X[:300], y[:300], X[300:]))


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (AdaBoostClassifier(random_state=0), {"n_estimators": [17, 20]}),
        (AdaBoostClassifier(DecisionTreeClassifier(), random_state=0), SIZES),  # stops at once
        (GradientBoostingClassifier(random_state=0), {"n_estimators": [1, 2]}),
        (HistGradientBoostingClassifier(random_state=0), {"max_iter": [1, 2]}),
    ],
)
def test_sums_over_many_classes_round_as_in_an_ordinary_fit(estimator, grid):
    """From eight terms on, NumPy adds a row in another order than a column."""
    X, y = make_blobs(300, centers=12, random_state=0)
    assert_all_shared(candidates(estimator, grid), workload_of(X[:200], y[:200], X[200:]))


def test_lightgbm_labels_read_each_round_once_but_for_near_ties(binary, monkeypatch):
    X, y = binary
    classifiers = candidates(LGBMClassifier(**QUIET), SIZES)
    calls, predict = [], LGBMClassifier.predict

    def recorded(model, X, **options):
        calls.append((len(X), options["num_iteration"]))
        output = predict(model, X, **options)
        if options.get("raw_score"):
            output[:2] = [1e-12, -1e-12]  # as if rounding had put these rows on either side
        return output

    workload = workload_of(X[:300], y[:300], X[300:])
    expected = [workload.fit(classifier).predict(X[300:]) for classifier in classifiers]
    monkeypatch.setattr(LGBMClassifier, "predict", recorded)
    for position, shortcut in shortcuts_for(classifiers, workload):
        assert np.array_equal(shortcut.outputs["predict"](), expected[position])
    assert calls == [(100, 1), (2, 1), (100, 3), (2, 4), (100, 5), (2, 9)]


@pytest.mark.parametrize(
    "sampling",
    [{"subsample": 0.5, "subsample_freq": 1}, {"colsample_bytree": 0.2}, {"extra_trees": True}],
)
def test_lightgbm_that_finds_no_split_in_some_rounds(sampling, binary):
    """Such a round adds no tree, but the next sample may, so trees no longer count rounds."""
    X, y = binary
    model = LGBMClassifier(min_split_gain=12, **sampling, **QUIET)
    classifiers = candidates(model, {"n_estimators": [4, 8, 12, 60]})
    given = compare_with_ordinary_fits(classifiers, workload_of(X[:300], y[:300], X[300:]))
    assert {position for position, _ in given} == {3}


def test_a_forest_refuses_the_rows_that_it_would_refuse_alone(binary):
    X, y = binary
    classifiers = candidates(RandomForestClassifier(random_state=0), SIZES)
    _, shortcut = next(shortcuts_for(classifiers, workload_of(X, y, np.full((3, 8), np.inf))))
    with pytest.raises(ValueError, match="infinity"):
        shortcut.outputs["predict"]()


def test_a_failed_stage_is_not_taken_for_an_early_stop():
    stages = RunningOutput(np.full(2, 1 / n) for n in (2, 1, 0))
    assert stages.at(2).tolist() == [1, 1]
    with pytest.raises(ZeroDivisionError):
        stages.at(3)
    with pytest.raises(RuntimeError):
        stages.at(4)


def test_a_rule_holds_one_size_s_probabilities_at_a_time():
    X, y = make_blobs(5100, centers=20, random_state=0)
    forest = RandomForestClassifier(max_depth=2, random_state=0)
    classifiers = candidates(forest, {"n_estimators": range(1, 31)})
    tracemalloc.start()
    for _, shortcut in shortcuts_for(classifiers, workload_of(X[:100], y[:100], X[100:])):
        size = shortcut.outputs["predict_proba"]().nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * size
