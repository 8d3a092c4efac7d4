"""Candidates that hang or kill their worker, in real processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from joblib import Parallel, delayed, parallel_config
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.run.doubles import Step, Traced, fits, statuses
from tests.support import Threshold, select

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The doubles use POSIX signals.")

TIMEOUT = 1.0  # less than a worker takes to start, and a hundred times what a good fit takes


def is_gone(process):
    """A signal takes a moment to arrive."""
    for _ in range(200):
        try:
            if psutil.Process(process).status() == "zombie":
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_with_one_job_native_code_that_hangs_is_ended_once(binary, tmp_path, scratch):
    grid = {"how": [None, "hold the GIL", "nothing"]}
    options = {"preprocessor": StandardScaler(), "cv": 3, "timeout": TIMEOUT}
    selector = select(Traced(tmp_path), grid, checkpoint=tmp_path / "saved", **options)
    with pytest.warns(FitFailedWarning, match=r"hold the GIL\): TimeoutError.*timeout=1"):
        selector.fit(*binary)
    assert list(selector.cv_results_["status"]) == ["ok", "timed out", "ok"]
    assert len(fits(tmp_path)) in (7, 8)  # the hang is not tried on the other folds

    # The time-out is remembered, with where it happened.
    with pytest.warns(FitFailedWarning, match="TimeoutError"):
        selector.fit(*binary)
    assert [process for _, process in fits(tmp_path)] == [os.getpid()]  # the pick's own fit
    with pytest.raises(TimeoutError, match="in misbehave"):
        selector.set_params(error_score="raise").fit(*binary)


def test_a_hang_spares_the_rest_of_its_ladder_and_whoever_ran_beside_it(binary, tmp_path, scratch):
    candidates = [
        ("forest", RandomForestClassifier(max_depth=1)),
        ("stuck", make_pipeline(Step("sleep"), Threshold())),
        ("sleeper", Traced(tmp_path, how="sleep")),
        ("plain", Threshold()),
    ]
    grid = {"forest__n_estimators": [2, 10**6], "stuck__threshold__column": [0, 1]}
    selector = select(candidates, grid, timeout=TIMEOUT, n_jobs=2)
    with pytest.warns(FitFailedWarning, match="4 of 6"):
        selector.fit(*binary)
    assert list(selector.cv_results_["status"]) == ["ok", *["timed out"] * 4, "ok"]
    assert all(is_gone(process) for _, process in fits(tmp_path))


def test_a_crash_is_pinned_on_its_candidate_without_a_timeout(binary, tmp_path, scratch):
    candidates = [
        ("fine", Threshold()),
        ("killer", Traced(tmp_path, how="exit")),
    ]
    grid = {"fine__threshold": np.linspace(-1, 1, 20)}
    selector = select(candidates, grid, preprocessor=StandardScaler(), n_jobs=2)
    with pytest.warns(FitFailedWarning, match="killer: RuntimeError: The worker process died"):
        selector.fit(*binary)
    assert list(selector.cv_results_["status"]) == [*["ok"] * 20, "crashed"]
    calm = select(
        Threshold(), {"threshold": grid["fine__threshold"]}, preprocessor=StandardScaler()
    )
    expected = calm.fit(*binary).cv_results_["mean_test_score"]
    assert np.array_equal(selector.cv_results_["mean_test_score"][:20], expected)


@pytest.mark.parametrize(
    ("how", "status"),
    [
        ("child, then sleep", "timed out"),
        ("fork pool, then sleep", "timed out"),
        ("fork pool, then exit", "crashed"),
    ],
)
def test_a_worker_ends_with_the_processes_that_its_candidate_started(binary, tmp_path, how, status):
    timeout = TIMEOUT if status == "timed out" else None
    selector = select([Traced(tmp_path, how=how), Threshold()], timeout=timeout, n_jobs=2)
    with pytest.warns(FitFailedWarning, match="1 of 2"):
        selector.fit(*binary)
    assert list(selector.cv_results_["status"]) == [status, "ok"]
    children = [int(path.name.split()[1]) for path in tmp_path.glob("child *")]
    assert children
    assert all(map(is_gone, children))


def wait_for(path):
    while not path.exists():
        time.sleep(0.02)
    return os.getpid()


def test_a_time_out_spares_the_workers_of_another_threads_search(binary, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(Parallel(2), [delayed(wait_for)(tmp_path / "over")] * 2)
        try:
            with pytest.warns(FitFailedWarning, match="TimeoutError"):
                select([Traced(tmp_path, how="sleep"), Threshold()], timeout=TIMEOUT, n_jobs=2).fit(
                    *binary
                )
        finally:
            (tmp_path / "over").touch()
        assert len(other.result()) == 2


def test_a_worker_that_is_killed_once_loses_nothing_and_workers_are_kept(binary, tmp_path):
    selector = select(Traced(tmp_path, how="exit once"), {"threshold": range(4)}, n_jobs=2)
    assert set(statuses(selector.fit(*binary)).values()) == {"ok"}
    workers = {process for _, process in fits(tmp_path)} | {os.getpid()}
    selector.fit(*binary)
    assert len({process for _, process in fits(tmp_path)} - workers) <= 1  # one may not have begun


class Interrupts(Traced):
    def fit(self, X, y):
        (self.folder / str(os.getpid())).touch()
        os.kill(self.how, signal.SIGINT)
        time.sleep(600)


def test_ctrl_c_ends_the_workers(binary, tmp_path, scratch, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    selector = select([Interrupts(tmp_path, how=os.getpid()), Threshold()], n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(*binary)
    [worker] = tmp_path.iterdir()
    assert is_gone(int(worker.name))


def test_a_killed_dask_worker_loses_nothing(binary, tmp_path, cluster):
    candidates = [("fine", Threshold()), ("unlucky", Traced(tmp_path, 0.1, "exit once"))]
    selector = select(candidates, {"fine__column": range(8)}, preprocessor=StandardScaler())
    with parallel_config(backend="dask", client=cluster):
        on_cluster = selector.fit(*binary).certificate_
    assert (tmp_path / "done").exists()
    assert set(statuses(selector).values()) == {"ok"}
    assert on_cluster == selector.fit(*binary).certificate_
    cluster.wait_for_workers(2)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential", "dask"])
def test_timeout_is_refused_before_any_fit_where_workers_cannot_be_ended(
    binary, tmp_path, backend, request
):
    options = {"client": request.getfixturevalue("cluster")} if backend == "dask" else {}
    selector = select(Traced(tmp_path), timeout=5, n_jobs=2)
    with parallel_config(backend, **options), pytest.raises(ValueError, match="timeout needs"):
        selector.fit(*binary)
    assert fits(tmp_path) == []


def test_a_race_over_folds_keeps_its_time_outs_in_a_checkpoint(binary, tmp_path):
    grid = {"how": [None, "sleep", "nothing", "no more"]}
    options = {"cv": 3, "race": True, "timeout": TIMEOUT, "checkpoint": tmp_path / "saved"}
    for _ in range(2):
        with pytest.warns(FitFailedWarning, match="TimeoutError"):
            selector = select(Traced(tmp_path), grid, **options).fit(*binary)
        assert selector.cv_results_["status"][1] == "timed out"
        latest = fits(tmp_path)
    assert len(latest) == 1  # the pick's own fit


class TracedWithChances(Traced):
    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


def test_a_model_times_out_once_for_all_its_thresholds(binary, tmp_path):
    models = [TracedWithChances(tmp_path, how="sleep"), GaussianNB()]
    with pytest.warns(FitFailedWarning, match="3 of 6"):
        select(models, thresholds=[0.3, 0.5, 0.7], timeout=TIMEOUT).fit(*binary)
    assert len(fits(tmp_path)) == 1


def test_a_timeout_may_be_very_long(binary):
    assert select(timeout=1e12).fit(*binary).best_score_ > 0.5


def test_a_busy_worker_ends_with_a_search_that_is_killed(tmp_path):
    script = (
        "import sys, numpy as np; from tests.run.doubles import Traced; "
        "from tests.support import select; "
        "select(Traced(sys.argv[1], how='sleep'), timeout=600).fit(np.eye(40), [0, 1] * 20)"
    )
    environment = os.environ | {"JOBLIB_TEMP_FOLDER": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], env=environment) as search:
        while search.poll() is None and not list(tmp_path.glob("fit *")):
            time.sleep(0.05)
        search.kill()
    [(_, worker)] = fits(tmp_path)
    assert is_gone(worker)
