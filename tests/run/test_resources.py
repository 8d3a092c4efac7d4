"""Threads, memory and temporary files."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import effective_n_jobs, parallel_config
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from marginselect._run import stage_cache, threads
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
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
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


@pytest.fixture
def forest_threads(monkeypatch):
    """The threads that each fit of a forest has had, with its number of trees."""
    seen, fit = [], RandomForestClassifier.fit

    def noted(forest, X, y):
        seen.append((forest.n_estimators, effective_n_jobs(None)))
        return fit(forest, X, y)

    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.setattr(RandomForestClassifier, "fit", noted)
    return seen


def test_only_a_plain_forest_is_refitted_on_spare_cores(binary, forest_threads, tmp_path):
    for step, expected in (StandardScaler(), 2), (Logged(tmp_path), 1):
        with parallel_config(backend="threading"):
            select(make_pipeline(step, RandomForestClassifier(3)), n_jobs=2, refit=True).fit(
                *binary
            )
        assert forest_threads[-1] == (3, expected)


@pytest.mark.parametrize(("n_trees", "expected"), [(30, 2), (20, 1)])
def test_a_forest_that_is_most_of_the_work_grows_on_spare_cores(
    binary, forest_threads, n_trees, expected
):
    forests = [RandomForestClassifier(n_trees), RandomForestClassifier(20, max_depth=1)]
    with parallel_config(backend="threading"):
        parallel = select(forests, n_jobs=2).fit(*binary)
    assert sorted(forest_threads) == [(20, 1), (n_trees, expected)]
    serial = select(forests).fit(*binary)
    assert parallel.best_estimator_.get_params() == serial.best_estimator_.get_params()
    np.testing.assert_array_equal(*(own.predict_proba(binary[0]) for own in (parallel, serial)))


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


def test_temporary_files_hold_the_data_once(scratch):
    X = np.random.default_rng(0).normal(size=(2**13, 2**6))  # 4 MB
    X = pd.DataFrame(X).rename(columns=str).assign(text="a")
    selector = select(Threshold(), {"column": range(4)}, cv=5, scoring=weigh(scratch), n_jobs=2)
    selector.set_params(preprocessor=FunctionTransformer(numbers))
    selector.fit(X, X["0"] > 0)
    peak = max(selector.cv_results_[f"split{k}_test_score"].max() for k in range(5))
    assert 4 < peak < 6


def numbers(X):
    return X.iloc[:, :-1].to_numpy()


def test_a_budget_does_not_hold_every_transformed_fold(monkeypatch):
    monkeypatch.setattr(stage_cache, "_ROOM", 2**20)
    monkeypatch.setattr(stage_cache, "_COSTLY_RATE", 1.0)
    X = np.random.default_rng(0).normal(size=(2**12, 2**7))
    selector = select(Threshold(), {"column": range(3)}, preprocessor=StandardScaler(), cv=8)
    tracemalloc.start()
    selector.set_params(max_time=3600).fit(X, X[:, 0] > 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 7 * X.nbytes  # holding the eight folds would take over ten


def test_a_costly_step_is_fitted_once_a_fold_whatever_its_size(binary, tmp_path, monkeypatch):
    monkeypatch.setattr(stage_cache, "_ROOM", 0)
    monkeypatch.setattr(stage_cache, "_COSTLY_RATE", -1.0)
    selector = select(Threshold(), {"column": range(4)}, preprocessor=Logged(tmp_path), cv=3)
    selector.set_params(max_time=3600).fit(*binary)
    assert len(list(tmp_path.iterdir())) in (3, 4)  # and perhaps once for the pick


def checksum(model, X, y):
    return float(np.asarray(X, dtype=float) @ np.arange(X.shape[1]) @ np.arange(len(X)))


@pytest.mark.parametrize("form", ["strided", "fortran", "memmap", "sliced memmap", "frame"])
def test_workers_read_a_large_table_as_it_is(form, tmp_path, scratch):
    X = np.random.default_rng(0).integers(100, size=(3000, 20))
    np.save(tmp_path / "X.npy", X)
    X = {
        "strided": X[:, 1:],
        "fortran": np.asfortranarray(X),
        "memmap": np.load(tmp_path / "X.npy", mmap_mode="r"),
        "sliced memmap": np.load(tmp_path / "X.npy", mmap_mode="r")[1000:],
        "frame": pd.DataFrame(X).astype({0: "category", 1: "Int64"}),
    }[form]
    selector = select(Threshold(), {"column": [2, 3]}, scoring=checksum)
    y = np.arange(len(X)) % 2
    expected = selector.fit(X, y).best_score_
    assert selector.set_params(n_jobs=2).fit(X, y).best_score_ == expected
