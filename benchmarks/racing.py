"""Time racing beside scikit-learn's searches: `python -m benchmarks.racing --help`.

Every tool gets the same candidates, split and cores, and ends with its winner fitted on the
training rows. That winner is then scored, outside the timing, on rows that no tool has seen.
"""

import argparse
import statistics
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
    ShuffleSplit,
)
from threadpoolctl import threadpool_limits

from marginselect import ValidationSelectorClassifier

from .common import load_sets, print_header, print_row
from .generated import EVEN, RARE, clusters, network, rules
from .searches import SEARCHES

SPLIT = ShuffleSplit(1, test_size=0.25, random_state=0)
BOOSTER = LGBMClassifier(random_state=0, verbose=-1, n_jobs=1)
BOOSTER_SPACE = {
    "n_estimators": randint(100, 400),
    "learning_rate": loguniform(0.01, 0.3),
    "num_leaves": randint(8, 100),
    "min_child_samples": randint(5, 100),
    "colsample_bytree": uniform(0.5, 0.5),
    "reg_lambda": loguniform(1e-3, 10),
}
N_ITER = 40
GENERATED_UNTOUCHED_ROWS = 20_000


@dataclass(frozen=True)
class Problem:
    """Rows to search on, and rows that stay untouched."""

    name: str
    scoring: str
    X: np.ndarray
    y: np.ndarray
    X_untouched: np.ndarray
    y_untouched: np.ndarray

    def error(self, model: Any) -> float:
        """The error rate, or one minus the AUC, in percentage points."""
        return 100 * (1 - get_scorer(self.scoring)(model, self.X_untouched, self.y_untouched))


@dataclass(frozen=True)
class Setting:
    """A kind of search, the most training rows that it is given, and its generated sets."""

    title: str
    search: tuple[Any, Any]
    n_iter: int | None
    training_rows: int
    generated: tuple[tuple[Any, tuple[float, ...], int], ...]  # generator, class shares, seed

    def problems(self, paths: list[str]) -> list[Problem]:
        n_searched = self.training_rows * 4 // 3
        problems = []
        if paths:
            for name, X, y in load_sets(paths):
                problems.append(_divided(name, "accuracy", X, y, n_searched))
        for generate, shares, seed in self.generated:
            X, y = generate(n_searched + GENERATED_UNTOUCHED_ROWS, 10, shares, seed)
            name, scoring = generate.__name__, "accuracy"
            if shares == RARE:
                name, scoring = f"rare {name} (AUC)", "roc_auc"
            problems.append(_divided(name, scoring, X, y, n_searched))
        return problems


SETTINGS = {
    "large": Setting(
        "mixed, large", SEARCHES["mixed"], None, 10_500, ((rules, EVEN, 0), (network, RARE, 1))
    ),
    "medium": Setting(
        "mixed, medium", SEARCHES["mixed"], None, 3750, ((network, EVEN, 2), (clusters, RARE, 3))
    ),
    "booster": Setting(
        "booster", (BOOSTER, BOOSTER_SPACE), N_ITER, 6000, ((clusters, EVEN, 4), (rules, RARE, 5))
    ),
}
# For --fresh. Choose the rule's constants on other seeds, never on these.
FRESH = {
    "large": (
        (rules, EVEN, 101),
        (network, EVEN, 102),
        (clusters, EVEN, 103),
        (clusters, RARE, 104),
    ),
    "medium": ((rules, EVEN, 105), (network, EVEN, 106), (clusters, EVEN, 107), (rules, RARE, 108)),
    "booster": (
        (rules, EVEN, 109),
        (network, EVEN, 110),
        (clusters, EVEN, 111),
        (network, RARE, 112),
    ),
}


def _divided(name: str, scoring: str, X: np.ndarray, y: np.ndarray, n_searched: int) -> Problem:
    order = np.random.default_rng(0).permutation(len(y))
    searched, untouched = np.split(order, [min(n_searched, len(y) * 4 // 5)])
    return Problem(name, scoring, X[searched], y[searched], X[untouched], y[untouched])


def fit_ours(setting: Setting, problem: Problem, tool: str, n_jobs: int) -> Any:
    selector = ValidationSelectorClassifier(
        *setting.search,
        n_iter=setting.n_iter,
        race=tool == "raced",
        scoring=problem.scoring,
        cv=SPLIT,
        n_jobs=n_jobs,
        random_state=0,
    )
    return selector.fit(problem.X, problem.y).best_estimator_


def fit_peer(setting: Setting, problem: Problem, tool: str, n_jobs: int) -> Any:
    shared = {"scoring": problem.scoring, "cv": SPLIT, "n_jobs": n_jobs, "refit": False}
    if setting.n_iter is None and tool == "full":
        search = GridSearchCV(*setting.search, **shared)
    elif setting.n_iter is None:
        search = HalvingGridSearchCV(*setting.search, random_state=0, **shared)
    elif tool == "full":
        search = RandomizedSearchCV(
            *setting.search, n_iter=setting.n_iter, random_state=0, **shared
        )
    else:  # "exhaust" makes its last round use all the rows, as the grid version does by default
        search = HalvingRandomSearchCV(
            *setting.search,
            n_candidates=setting.n_iter,
            min_resources="exhaust",
            random_state=0,
            **shared,
        )
    best = search.fit(problem.X, problem.y).best_params_
    train, _ = next(SPLIT.split(problem.X))
    winner = clone(setting.search[0]).set_params(**clone(best, safe=False))
    return winner.fit(problem.X[train], problem.y[train])


TOOLS = {"full": fit_peer, "halving": fit_peer, "unraced": fit_ours, "raced": fit_ours}
RIVALS = ("full", "halving", "unraced")


@dataclass(frozen=True)
class Result:
    seconds: dict[str, float]
    error: dict[str, float]

    def speed_up(self, rival: str) -> float:
        return self.seconds[rival] / self.seconds["raced"]

    def extra_error(self, tool: str) -> float:
        return self.error[tool] - self.error["full"]


def compare(setting: Setting, problem: Problem, n_jobs: int) -> Result:
    result = Result({}, {})
    for tool, fit in TOOLS.items():
        start = time.perf_counter()
        winner = fit(setting, problem, tool, n_jobs)
        result.seconds[tool] = time.perf_counter() - start
        result.error[tool] = problem.error(winner)
    cells = [f"{result.seconds['raced']:.1f} s"]
    for rival in RIVALS:
        cells.append(f"{result.seconds[rival]:.1f} s, {result.speed_up(rival):.1f}x")
    for tool in ("full", "raced", "halving"):
        cells.append(f"{result.error[tool]:.2f}")
    print_row(setting.title, problem.name, f"{len(problem.y) * 3 // 4:,}", n_jobs, *cells)
    return result


def summarise(title: str, n_jobs: object, results: list[Result]) -> None:
    cells = []
    for rival in RIVALS:
        mean = statistics.geometric_mean(result.speed_up(rival) for result in results)
        cells.append(f"{mean:.1f}x")
    cells.append(f"{min(result.speed_up('unraced') for result in results):.1f}x")
    for tool in ("raced", "halving"):
        cells.append(f"{statistics.mean(result.extra_error(tool) for result in results):+.2f}")
    print_row(title, n_jobs, *cells)


def _import_everything() -> None:
    import benchmarks.racing  # noqa: F401


def parser_of_files(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name, setting in SETTINGS.items():
        rows = f"{setting.training_rows:,} training rows"
        described = f"files with a header and the class last, cut to at most {rows}"
        parser.add_argument(f"--{name}", nargs="+", default=[], metavar="CSV", help=described)
    return parser


def main() -> None:
    parser = parser_of_files(__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--n-jobs", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--fresh", action="store_true", help="use twelve other generated problems")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    times = ("Raced", "Grid or random search", "Halving", "Unraced")
    errors = ("Error: grid or random search", "Error: raced", "Error: halving")
    print_header("Search", "Data", "Training rows", "n_jobs", *times, *errors)
    results: dict[tuple[str, int], list[Result]] = {}
    for name in options.settings:
        setting = SETTINGS[name]
        if options.fresh:
            setting = replace(setting, generated=FRESH[name])
        for problem in setting.problems(getattr(options, name)):
            for n_jobs in options.n_jobs:
                # Workers start outside the timings.
                Parallel(n_jobs)(delayed(_import_everything)() for _ in range(4 * n_jobs))
                with threadpool_limits(n_jobs):
                    result = compare(setting, problem, n_jobs)
                results.setdefault((setting.title, n_jobs), []).append(result)

    speed_ups = ("Over grid or random search", "Over halving", "Over unraced", "Least over unraced")
    print_header("Search", "n_jobs", *speed_ups, "Extra error: raced", "Extra error: halving")
    everything = []
    for (title, n_jobs), own in results.items():
        summarise(title, n_jobs, own)
        everything += own
    summarise("all", "all", everything)


if __name__ == "__main__":
    main()
