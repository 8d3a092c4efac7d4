"""Peak memory beside GridSearchCV's: `python -m benchmarks.memory [--scales 1 10] [--cases ...]`.

Every figure comes from a fresh process, and is how far its peak rose above the data. The limit is
1.3 times GridSearchCV's plus 64 MB. GridSearchCV gets the same splits and does not refit, while
the selector also ends with a fitted winner. At ten times the size, this needs 14 GB.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from marginselect import ValidationSelectorClassifier, bound_curve

from .common import hide_warnings, print_header, print_row

Grid = dict[str, list]


@dataclass(frozen=True)
class Case:
    """`grows` is what ten times the size multiplies: rows, features or pairs of classes."""

    estimator: BaseEstimator
    grid: Grid
    n_rows: int
    n_features: int
    n_classes: int = 2
    grows: str = "rows"
    peer_grid: Grid | None = None
    options: dict = field(default_factory=dict)
    on_disk: bool = False

    def shape(self, scale: int) -> tuple[int, int, int]:
        if self.grows == "rows":
            return self.n_rows * scale, self.n_features, self.n_classes
        if self.grows == "features":
            return self.n_rows, self.n_features * scale, self.n_classes
        return self.n_rows, self.n_features, round(self.n_classes * scale**0.5)


FIVE_C = {"C": np.logspace(-1, 2, 5).tolist()}
FIFTY_C = {"C": np.logspace(-1, 2, 50).tolist()}
# A dummy takes no memory of its own, so the copies that the search makes are all that is seen.
GUESSES = ["prior", "most_frequent"]
CASES = {
    "svc-classes": Case(SVC(), {"C": [1]}, 2400, 10, 300, grows="pairs of classes"),
    "neighbours": Case(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5]}, 80_000, 3, 1000),
    "svc-5": Case(SVC(), FIVE_C, 400, 5000, grows="features"),
    # GridSearchCV would take minutes over all fifty, and fewer can only lower its peak.
    "svc-50": Case(SVC(), FIFTY_C, 400, 5000, grows="features", peer_grid=FIVE_C),
    "array": Case(DummyClassifier(), {"strategy": GUESSES}, 500_000, 100),
    "scaler": Case(
        make_pipeline(StandardScaler(), DummyClassifier()),
        {"dummyclassifier__strategy": GUESSES},
        500_000,
        100,
    ),
    "temporary-files": Case(
        make_pipeline(StandardScaler(), GaussianNB()),
        {"gaussiannb__var_smoothing": [1e-9, 1e-6, 1e-3, 1]},
        25_000,
        100,
        options={"cv": KFold(5, shuffle=True, random_state=0), "n_jobs": 2},
        on_disk=True,
    ),
    "forests-20": Case(
        RandomForestClassifier(60, max_features=1),
        {"random_state": list(range(20))},
        12_000,
        8,
        10,
        peer_grid={"random_state": [0, 1]},
    ),
    "bound_curve": Case(Perceptron(), {"random_state": [0]}, 100, 10_000, grows="features"),
}


def measure(name: str, scale: int, is_ours: bool) -> float:
    """Megabytes for one run. The process must be fresh, since its peak never falls."""
    hide_warnings()
    case = CASES[name]
    n_rows, n_features, n_classes = case.shape(scale)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    y = rng.permutation(n_rows) % n_classes
    X[:, 0] += y
    options = {"cv": ShuffleSplit(1, test_size=0.25, random_state=0), **case.options}
    if not is_ours:
        search = GridSearchCV(case.estimator, case.peer_grid or case.grid, refit=False, **options)
        run = partial(search.fit, X, y)
    elif name == "bound_curve":
        run = partial(bound_curve, case.estimator, X, y, n_splits=2, random_state=0)
    else:
        search = ValidationSelectorClassifier(case.estimator, case.grid, random_state=0, **options)
        run = partial(search.fit, X, y)
    if case.on_disk:
        return peak_of_temporary_files(run) / 1e6
    before = peak_so_far()
    run()
    return (peak_so_far() - before) / 1e6


def peak_so_far() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def peak_of_temporary_files(run: Callable[[], object]) -> int:
    peak = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        os.environ["JOBLIB_TEMP_FOLDER"] = tempfile.tempdir = folder
        running = pool.submit(run)
        while wait([running], timeout=0.005).not_done:
            with suppress(FileNotFoundError):  # a file went while it was being counted
                peak = max(peak, sum(path.stat().st_size for path in Path(folder).rglob("*")))
        running.result()
        get_reusable_executor().shutdown()  # idle workers would keep this process from ending
    return peak


def in_a_fresh_process(name: str, scale: int, is_ours: bool) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, name, scale, is_ours).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1])
    options = parser.parse_args()
    print_header("Case", "Rows x features", "Classes", "marginselect", "GridSearchCV", "In limit")
    peaks = []
    for name in options.cases:
        for scale in options.scales:
            ours = in_a_fresh_process(name, scale, is_ours=True)
            theirs = in_a_fresh_process(name, scale, is_ours=False)
            n_rows, n_features, n_classes = CASES[name].shape(scale)
            shape = f"{n_rows:,} x {n_features:,}"
            verdict = "yes" if ours <= 1.3 * theirs + 64 else "NO"
            print_row(name, shape, n_classes, f"{ours:,.0f} MB", f"{theirs:,.0f} MB", verdict)
            peaks.append((ours, theirs))
    print_header("Cases", "Within the limit", "Largest excess over GridSearchCV")
    n_within = sum(ours <= 1.3 * theirs + 64 for ours, theirs in peaks)
    print_row(len(peaks), n_within, f"{max(ours - theirs for ours, theirs in peaks):,.0f} MB")


if __name__ == "__main__":
    main()
