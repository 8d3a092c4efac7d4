"""Time racing beside scikit-learn's searches: `python -m benchmarks.racing DATA`.

Every tool gets the same candidates, split and cores, and ends with its winner fitted on the
training rows. That winner is then scored, outside the timing, on rows that no tool has seen.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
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

from marginselect import ValidationSelectorClassifier

from .common import (
    hide_warnings,
    load_set,
    mean_and_error,
    median_seconds,
    parser_for,
    print_header,
    print_row,
    speed_ups,
)
from .generated import EVEN, RARE, network, rules
from .searches import SEARCHES, cores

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
N_JOBS = 2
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
    """A kind of search, the most training rows that it is given, and its data."""

    title: str
    search: tuple[Any, Any]
    n_iter: int | None
    training_rows: int
    public: str
    generated: tuple[tuple[Any, tuple[float, ...], int], ...]  # generator, class shares, seed

    def problems(self, folder: Path, most_rows: int) -> Iterator[Problem]:
        n_searched = min(self.training_rows * 4 // 3, most_rows)
        yield _divided(self.public, "accuracy", *load_set(folder, self.public), n_searched)
        for generate, shares, seed in self.generated:
            X, y = generate(n_searched + GENERATED_UNTOUCHED_ROWS, 10, shares, seed)
            name, scoring = generate.__name__, "accuracy"
            if shares == RARE:
                name, scoring = f"rare {name} (AUC)", "roc_auc"
            yield _divided(name, scoring, X, y, n_searched)


# Choose the race's constants on other seeds, never on these.
SETTINGS = {
    "large": Setting("mixed", SEARCHES["mixed"], None, 10_500, "magic", ((rules, EVEN, 101),)),
    "medium": Setting(
        "mixed", SEARCHES["mixed"], None, 3750, "satimage", ((rules, EVEN, 105), (rules, RARE, 108))
    ),
    "booster": Setting(
        "LightGBM",
        (BOOSTER, BOOSTER_SPACE),
        N_ITER,
        6000,
        "magic",
        ((rules, EVEN, 109), (network, RARE, 112)),
    ),
}


def _divided(name: str, scoring: str, X: np.ndarray, y: np.ndarray, n_searched: int) -> Problem:
    order = np.random.default_rng(0).permutation(len(y))
    searched, untouched = np.split(order, [min(n_searched, len(y) * 4 // 5)])
    return Problem(name, scoring, X[searched], y[searched], X[untouched], y[untouched])


def fit_ours(setting: Setting, problem: Problem) -> Any:
    selector = ValidationSelectorClassifier(
        *setting.search,
        n_iter=setting.n_iter,
        race=True,
        scoring=problem.scoring,
        cv=SPLIT,
        n_jobs=N_JOBS,
        random_state=0,
    )
    return selector.fit(problem.X, problem.y).best_estimator_


def fit_peer(setting: Setting, problem: Problem, tool: str) -> Any:
    shared = {"scoring": problem.scoring, "cv": SPLIT, "n_jobs": N_JOBS, "refit": False}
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


def compare(setting: Setting, problem: Problem) -> tuple[dict[str, float], dict[str, float]]:
    """Each tool's seconds, and the error of its winner."""
    runs = {"raced": partial(fit_ours, setting, problem)}
    runs |= {tool: partial(fit_peer, setting, problem, tool) for tool in ("full", "halving")}
    with cores(N_JOBS):
        seconds, winners = median_seconds(runs)
    errors = {tool: problem.error(winner) for tool, winner in winners.items()}
    cells = (f"{seconds[tool]:.1f} s, error {errors[tool]:.2f}" for tool in runs)
    print_row(setting.title, problem.name, f"{len(problem.y) * 3 // 4:,}", *cells)
    return seconds, errors


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    options = parser.parse_args()
    hide_warnings()
    print_header("Search", "Data", "Training rows", "Raced", "Full search", "Halving")
    results = {}
    for setting in map(SETTINGS.get, options.settings):
        problems = setting.problems(options.folder, options.rows)
        title = f"{setting.title}, {setting.training_rows:,} rows"
        results[title] = [compare(setting, problem) for problem in problems]
    results["all"] = [result for own in results.values() for result in own]

    print_header("Search", "Over full", "Over halving", "Extra error", "Halving's")
    for title, own in results.items():
        cells = []
        for rival in "full", "halving":
            cells.append(speed_ups([seconds[rival] / seconds["raced"] for seconds, _ in own]))
        for tool in "raced", "halving":
            cells.append(mean_and_error([errors[tool] - errors["full"] for _, errors in own]))
        print_row(title, *cells)


if __name__ == "__main__":
    main()
