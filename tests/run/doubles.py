"""Candidates that take their time, die, or leave a trace of every fit in any process."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import uuid
import warnings
from pathlib import Path

from sklearn.base import BaseEstimator, TransformerMixin

from tests.support import Threshold


def misbehave(how, folder=None):
    if how == "sleep":
        time.sleep(600)
    elif how == "hold the GIL":
        ctypes.PyDLL(None).sleep(600)
    elif how in ("child, then sleep", "child, then exit"):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        (Path(folder) / f"child {child.pid}").touch()
        misbehave(how.split()[-1])
    elif how in ("fork pool, then sleep", "fork pool, then exit"):
        with warnings.catch_warnings(action="ignore"):  # of forking with threads
            pool = multiprocessing.get_context("fork").Pool(1)
        (Path(folder) / f"child {pool.apply(os.getpid)}").touch()
        misbehave(how.split()[-1])
    elif how == "exit":
        os._exit(3)
    elif how in ("exit once", "interrupt once") and not (Path(folder) / "done").exists():
        (Path(folder) / "done").touch()
        os.kill(os.getpid(), signal.SIGKILL if how == "exit once" else signal.SIGINT)


class Traced(Threshold):
    """Leaves a file named after its threshold and its process for each fit that it starts."""

    def __init__(self, folder, threshold=0.0, how=None, column=0):
        super().__init__(column, threshold)
        self.folder = folder
        self.how = how

    def fit(self, X, y):
        (Path(self.folder) / f"fit {self.threshold} {os.getpid()} {uuid.uuid4().hex}").touch()
        misbehave(self.how, self.folder)
        return super().fit(X, y)


class Step(TransformerMixin, BaseEstimator):
    def __init__(self, how=None):
        self.how = how

    def fit(self, X, y=None):
        misbehave(self.how)
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


def fits(folder):
    """(threshold, process id) of each fit since the last call."""
    found = []
    for path in Path(folder).glob("fit *"):
        _, threshold, process, _ = path.name.split()
        found.append((float(threshold), int(process)))
        path.unlink()
    return sorted(found)


def statuses(selector):
    return dict(zip(selector.cv_results_["name"], selector.cv_results_["status"], strict=True))
