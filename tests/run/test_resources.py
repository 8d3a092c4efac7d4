"""Threads, memory and temporary files."""

import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from joblib import effective_n_jobs, parallel_config
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from marginselect._plan.tree import Job, Member
from marginselect._run import errand, pools, shelf, threads, worker
from marginselect._run.parcels import to_file, unpacked
from marginselect._run.tasks import Task
from tests.support import LGBMClassifier, Logged, Threshold, available, select


def threads_given(model, X, y):
    return model.n_jobs or 0


@pytest.mark.parametrize(
    ("params", "limit", "expected"),
    [({}, 8, 4), ({"n_jobs": -1}, 8, 4), ({}, 1, 1), ({"n_jobs": 3}, 8, 3), ({"nthread": 1}, 8, 0)],
)
def test_lightgbm_gets_a_workers_cores_and_is_served_as_given(
    binary, monkeypatch, params, limit, expected
):
    monkeypatch.setattr(pools, "cpu_count", lambda: 8)
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.setattr(threads, "threadpool_info", lambda: [{"num_threads": limit}])
    booster = available(LGBMClassifier(n_estimators=1, num_leaves=2, verbose=-1, **params))
    selector = select(booster, {"reg_alpha": [0, 1]}, scoring=threads_given, n_jobs=2)
    with parallel_config(backend="threading"):
        selector.fit(*binary)
    assert list(selector.cv_results_["mean_test_score"]) == [expected] * 2
    assert selector.best_estimator_.get_params() == booster.get_params() | selector.best_params_


@pytest.mark.parametrize("how", ["threadpoolctl", "inner_max_num_threads"])
def test_a_lone_shared_fit_raises_no_limit(binary, monkeypatch, how):
    monkeypatch.setattr(pools, "cpu_count", lambda: 8)
    seen = []

    def note_limit(X):
        seen.append(max(own["num_threads"] for own in threadpool_info()))
        return X

    selector = select(RandomForestClassifier(), {"n_estimators": [2, 3]}, n_jobs=2)
    selector.set_params(preprocessor=FunctionTransformer(note_limit))
    own, inner = (1, None) if how == "threadpoolctl" else (2, 1)
    with threadpool_limits(own), parallel_config("loky", inner_max_num_threads=inner):
        selector.fit(*binary)
    assert seen[0] == 1


def test_only_a_plain_forest_takes_spare_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    forest = RandomForestClassifier()
    for steps, expected in (
        ([make_pipeline(StandardScaler(), forest)], 2),
        ([forest, Logged("")], 1),
        ([Threshold()], 1),
    ):
        with threads.spare_cores(steps, 2):
            assert effective_n_jobs(None) == expected


@pytest.mark.parametrize(("n_trees", "expected"), [(30, [1, 2]), (20, [1, 1])])
def test_a_forest_that_is_most_of_the_work_grows_on_spare_cores(
    binary, monkeypatch, n_trees, expected
):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    seen, spare_cores = [], threads.spare_cores

    def spy(steps, n_jobs):
        with spare_cores(steps, n_jobs):
            seen.append(effective_n_jobs(None))
        return spare_cores(steps, n_jobs)

    monkeypatch.setattr(worker, "spare_cores", spy)
    forests = [RandomForestClassifier(n_trees), RandomForestClassifier(20, max_depth=1)]
    with parallel_config(backend="threading"):
        parallel = select(forests, n_jobs=2).fit(*binary)
    assert sorted(seen) == expected
    serial = select(forests).fit(*binary)
    assert parallel.best_estimator_.get_params() == serial.best_estimator_.get_params()
    np.testing.assert_array_equal(*(own.predict_proba(binary[0]) for own in (parallel, serial)))


@pytest.mark.parametrize(
    ("n_rows", "costs", "expected"),
    [
        (5000, {RandomForestClassifier: [1], SVC: [1, 1]}, [2, 1, 1]),
        (4999, {RandomForestClassifier: [1], SVC: [1, 1]}, [1, 1, 1]),
        (5000, {RandomForestClassifier: [1], SVC: [3]}, [1, 1]),
        (5000, {RandomForestClassifier: [1, 1]}, [1, 1]),
    ],
)
def test_a_large_forest_gets_threads_for_more_than_its_estimate(n_rows, costs, expected):
    fold, tasks = SimpleNamespace(train=range(n_rows)), []
    for kind, own in costs.items():
        member = Member(0, SimpleNamespace(classifier=kind()))
        tasks += [Task(fold, (), (Job((member,), None, cost),)) for cost in own]
    shares = threads.ThreadShares(tasks, n_cores=2)
    assert [shares.of(task) for task in tasks] == expected


def weigh(folder):
    def megabytes(model, X, y):
        total = 0
        for path in Path(folder).rglob("*"):
            try:
                total += path.stat().st_size
            except FileNotFoundError:
                continue
        return total / 2**20

    return megabytes


@pytest.mark.parametrize("options", [{}, {"max_time": 3600}])
def test_temporary_files_hold_the_data_once_and_few_folds(scratch, monkeypatch, options):
    monkeypatch.setattr(shelf, "_BYTES", 9 * 2**20)
    X = np.random.default_rng(0).normal(size=(2**13, 2**6))  # 4 MB
    X = pd.DataFrame(X).rename(columns=str).assign(text="a")
    selector = select(Threshold(), {"column": range(4)}, cv=5, scoring=weigh(scratch), n_jobs=2)
    selector.set_params(preprocessor=FunctionTransformer(numbers), **options)
    selector.fit(X, X["0"] > 0)
    peak = max(selector.cv_results_[f"split{k}_test_score"].max() for k in range(5))
    assert 4 < peak < 4.2 + 9


def numbers(X):
    return X.iloc[:, :-1].to_numpy()


def test_a_budget_does_not_hold_every_transformed_fold(monkeypatch):
    monkeypatch.setattr(shelf, "_BYTES", 2**20)
    monkeypatch.setattr(errand, "_COSTLY_RATE", 1.0)
    X = np.random.default_rng(0).normal(size=(2**12, 2**7))
    selector = select(Threshold(), {"column": range(3)}, preprocessor=StandardScaler(), cv=8)
    tracemalloc.start()
    selector.set_params(max_time=3600).fit(X, X[:, 0] > 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 7 * X.nbytes  # holding the eight folds would take over ten


def test_a_costly_step_is_fitted_once_a_fold_whatever_its_size(binary, tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "_BYTES", 0)
    monkeypatch.setattr(errand, "_COSTLY_RATE", -1.0)
    selector = select(Threshold(), {"column": range(4)}, preprocessor=Logged(tmp_path), cv=3)
    selector.set_params(max_time=3600).fit(*binary)
    assert len(list(tmp_path.iterdir())) in (3, 4)  # and perhaps once for the pick


def test_a_table_comes_back_from_its_file_as_it_was(tmp_path):
    n = 2**16
    table = pd.DataFrame({"x": np.arange(n) / 2, "none": [""] * n, "kind": ["a", None] * (n // 2)})
    table["kind"] = table["kind"].astype("category")
    path = to_file(table, tmp_path)
    assert path.parent == tmp_path
    pd.testing.assert_frame_equal(unpacked(path), table)
    unsendable = [lambda: None] * n
    assert to_file(unsendable, tmp_path) is unsendable
