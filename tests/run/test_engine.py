import gc
import os
import subprocess
import sys
import threading
import time
import uuid
import warnings
import weakref
from functools import partial
from multiprocessing.dummy import DummyProcess
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from tests.support import Logged, Threshold, Troublemaker, select


@pytest.fixture(params=["loky", "threading", "multiprocessing", "dask"])
def backend(request):
    options = {}
    if request.param == "dask":
        options["client"] = request.getfixturevalue("cluster")
    yield partial(parallel_config, backend=request.param, n_jobs=2, **options)
    # After an error joblib abandons its threads, and one that ends late resets the warning filters.
    for thread in threading.enumerate():
        if isinstance(thread, DummyProcess):
            thread.join(5)


class Unpicklable(Exception):
    def __init__(self, message):
        super().__init__(message)
        self.hook = lambda: None


class NotesProcess(Threshold):
    def __init__(self, folder, threshold=0.0):
        super().__init__(0, threshold)
        self.folder = folder

    def fit(self, X, y):
        (Path(self.folder) / str(os.getpid())).touch()
        deadline = time.monotonic() + 30  # gives a second worker the time to start
        while len(os.listdir(self.folder)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return super().fit(X, y)


class CountsShipments:
    """A value inside the data that leaves a file each time it is unpickled."""

    def __init__(self, folder):
        self.folder = folder

    def __copy__(self):
        return self

    def __setstate__(self, state):
        self.__dict__ = state
        (self.folder / uuid.uuid4().hex).touch()


def first_column(X):
    return np.zeros((len(X), 1))


class IgnoresX(Threshold):
    def predict(self, X):
        return np.zeros(len(X), dtype=int)


@pytest.mark.parametrize(("cv", "verbose"), [(None, 1), (3, 0)])
def test_every_backend_gives_the_serial_result(binary, backend, cv, verbose):
    selector = select(
        [("sgd", SGDClassifier()), ("svc", SVC()), ("forest", RandomForestClassifier())],
        {
            "svc__C": [0.1, 10],
            "forest__n_estimators": [5, 20],
            "preprocessor__with_std": [True, False],
        },
        preprocessor=StandardScaler(),
        cv=cv,
    )
    serial = selector.fit(*binary).certificate_, selector.predict(binary[0]).tolist()
    with backend():
        selector.set_params(verbose=verbose).fit(*binary)
    assert (selector.certificate_, selector.predict(binary[0]).tolist()) == serial


def test_failures_arrive_from_any_backend(binary, backend):
    selector = select([("good", Threshold()), ("bad", Troublemaker(Unpicklable))], cv=2)
    with backend(), pytest.warns(FitFailedWarning, match="bad: Unpicklable: boom"):
        selector.fit(*binary)
    with backend(), pytest.raises(Unpicklable, match="boom"):
        selector.set_params(error_score="raise").fit(*binary)


def test_warning_filters_reach_the_workers_as_in_grid_search(binary, backend):
    selector = select([("good", Threshold()), ("noisy", Troublemaker(warning="careful"))])
    with warnings.catch_warnings(action="ignore"), backend():
        warnings.filterwarnings("error", message="careful")
        selector.fit(*binary)
    assert list(selector.cv_results_["failure"]) == [None, "UserWarning: careful"]


def test_a_warning_in_this_process_reaches_the_user(binary):
    with pytest.warns(UserWarning, match="careful"):
        select(Troublemaker(warning="careful")).fit(*binary)


def test_warnings_obey_filters_by_module(binary):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", module="tests.support")
        select(Troublemaker(warning="careful")).fit(*binary)
    assert not caught


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_shared_step_is_fitted_once_a_worker_at_most(binary, backend, tmp_path, verbose):
    selector = select(Threshold(), {"threshold": range(20)}, preprocessor=Logged(tmp_path))
    with backend():
        selector.set_params(verbose=verbose).fit(*binary)
    assert len(list(tmp_path.iterdir())) <= 2


class HoldsALock(Threshold):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return super().fit(X, y)


def test_a_fitted_model_that_cannot_be_pickled_can_win(binary, backend):
    selector = select(HoldsALock(), {"column": range(4)})
    serial = selector.fit(*binary).certificate_
    with backend():
        assert selector.fit(*binary).certificate_ == serial
    assert not selector.best_estimator_.lock_.locked()


def test_workers_run_joblibs_initializer(binary, tmp_path):
    with parallel_config("loky", initializer=Path.touch, initargs=(tmp_path / "started",)):
        select(Threshold(), timeout=60).fit(*binary)
    assert (tmp_path / "started").exists()


def test_candidates_behind_one_prefix_spread_over_the_workers(binary, tmp_path):
    selector = select(
        NotesProcess(tmp_path), {"threshold": range(40)}, preprocessor=StandardScaler()
    )
    selector.set_params(n_jobs=2).fit(*binary)
    assert len({path.name for path in tmp_path.iterdir()} - {str(os.getpid())}) == 2


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: len(X)])
def test_dask_sends_the_data_once_a_worker(cluster, tmp_path, scoring):
    X = [CountsShipments(tmp_path), *range(99)]
    with parallel_config(backend="dask", client=cluster):
        selector = select(IgnoresX(), {"column": range(20)}, cv=3, scoring=scoring)
        selector.set_params(preprocessor=FunctionTransformer(first_column)).fit(X, [0, 1] * 50)
    assert 1 <= len(list(tmp_path.iterdir())) <= 3  # the scheduler may unpack it too


def test_a_lone_ladder_on_several_cores_gives_the_serial_model(binary):
    selector = select(RandomForestClassifier(), {"n_estimators": [5, 20]})
    serial = selector.fit(*binary).predict_proba(binary[0])
    assert np.array_equal(
        selector.set_params(n_jobs=2).fit(*binary).predict_proba(binary[0]), serial
    )
    assert selector.best_estimator_.n_jobs is None


def test_scikit_learns_configuration_reaches_the_workers(binary):
    with config_context(transform_output="pandas"):
        selector = select(preprocessor=StandardScaler(), n_jobs=2).fit(*binary)
    assert hasattr(selector.best_estimator_[-1], "feature_names_in_")


def test_losing_models_are_dropped_as_results_arrive(binary, monkeypatch):
    alive, peaks, fit = weakref.WeakSet(), [], Threshold.fit

    def tracked(model, X, y):
        alive.add(model)
        peaks.append(len(alive))
        return fit(model, X, y)

    monkeypatch.setattr(Threshold, "fit", tracked)
    gc.disable()  # so that a reference cycle would show
    try:
        select(Threshold(), {"threshold": np.linspace(-3, 3, 40)}).fit(*binary)
    finally:
        gc.enable()
    assert max(peaks) == 2  # the best so far, and the one being fitted


def test_the_bar_names_what_is_running_and_the_best_so_far(binary, capsys):
    X, y = binary
    candidates = [("guess", Threshold()), ("oracle\x1b[2J", Threshold(8)), ("last", Threshold(1))]
    select(candidates, cv=2, verbose=1).fit(np.column_stack([X, y]), y)
    shown = capsys.readouterr().err
    assert "best 1 oracle\\x1b[2J, running last" in shown
    assert "6/6" in shown
    assert "\x1b" not in shown
    select(candidates[:1]).fit(X, y)
    assert capsys.readouterr().err == ""


SCRIPT = """
import pickle
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from marginselect import ValidationSelectorClassifier

class Refusal(Exception):
    def __init__(self, reason):
        super().__init__(reason)

class Keep(FunctionTransformer):
    def transform(self, X):
        if self.validate:
            raise Refusal("no")
        return super().transform(X)

def square(X):
    return X**2

before = Keep.transform, Refusal.__init__
X = np.random.default_rng(0).random((200, 3))
model = make_pipeline(Keep(square), LogisticRegression())
selector = ValidationSelectorClassifier(model, {"keep__validate": [False, True]}, n_jobs=2)
pickle.dumps(selector.fit(X, X[:, 0] > 0.5))
assert selector.best_estimator_[0].func is square
try:
    selector.set_params(error_score="raise").fit(X, X[:, 0] > 0.5)
except Refusal:
    print(before == (Keep.transform, Refusal.__init__))
"""


def test_workers_leave_the_classes_and_functions_of_a_script_alone():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
