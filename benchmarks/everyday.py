"""Time the everyday searches beside scikit-learn's: `python -m benchmarks.everyday DATA`.

Every tool gets the same five folds, settings and cores, and refits its winner on all searched rows.
Our times include the certificate and `estimate_`. The set's other rows give the true score.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
    StratifiedKFold,
    train_test_split,
)

from marginselect import ValidationSelectorClassifier

from .common import (
    hide_warnings,
    mean_and_error,
    median_seconds,
    parser_for,
    print_header,
    print_row,
    speed_ups,
)
from .everyday_searches import EVERYDAY, KEPT_ASIDE, Everyday, load
from .searches import cores

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@dataclass(frozen=True)
class Result:
    """By tool: the time, and how far its winner's true score is behind the full search's."""

    search: Everyday
    n_jobs: int
    seconds: dict[str, float]
    extra_error: dict[str, float]


def tools_for(search: Everyday, picker: str, n_jobs: int) -> dict[str, Any]:
    """A halving search takes only one scorer. With "exhaust" its last round has all the rows."""
    given = search.model, search.grid
    shared = {"cv": FOLDS, "n_jobs": n_jobs, "scoring": search.scoring}
    shared["refit"] = True if search.scoring == picker else picker
    seeded = shared | {"random_state": 0}
    single = seeded | {"scoring": picker, "refit": True, "min_resources": "exhaust"}
    if search.n_iter is None:
        full, halving = GridSearchCV(*given, **shared), HalvingGridSearchCV(*given, **single)
    else:
        full = RandomizedSearchCV(*given, n_iter=search.n_iter, **seeded)
        halving = HalvingRandomSearchCV(*given, n_candidates=search.n_iter, **single)
    ours = partial(ValidationSelectorClassifier, *given, n_iter=search.n_iter, **seeded)
    return {"full": full, "ours": ours(), "raced": ours(race=True), "halving": halving}


def fit(tool: Any, X: Any, y: np.ndarray) -> Any:
    """Reads `estimate_`, so that its time would count even if it were made on demand."""
    getattr(tool.fit(X, y), "estimate_", None)
    return tool


def agreement(ours: Any, full: Any) -> str:
    for column, scores in full.cv_results_.items():
        is_score = column.startswith(("split", "mean_test"))
        if is_score and not np.allclose(ours.cv_results_[column], scores, rtol=0, atol=1e-12):
            return f"NO: {column}"
    return "yes" if ours.best_index_ == full.best_index_ else "NO: the pick"


def compare(search: Everyday, folder: Path, most_rows: int, n_jobs: int) -> Result:
    X, y = load(search.data, folder)
    n_rows = min(search.n_rows, most_rows)
    X, X_new, y, y_new = train_test_split(X, y, train_size=n_rows, random_state=0)
    picker = search.scoring if isinstance(search.scoring, str) else search.scoring[0]
    tools = tools_for(search, picker, n_jobs)
    seconds, _ = median_seconds({name: partial(fit, tool, X, y) for name, tool in tools.items()})
    true = {
        name: get_scorer(picker)(own.best_estimator_, X_new, y_new) for name, own in tools.items()
    }
    extra = {name: 100 * (true["full"] - true[name]) for name in ("ours", "raced", "halving")}
    print_row(
        search.name + (" (kept aside)" if search in KEPT_ASIDE else ""),
        n_jobs,
        f"{seconds['full']:.2f} s",
        *(f"{seconds['full'] / seconds[name]:.2f}x" for name in ("ours", "raced", "halving")),
        *(f"{own:+.2f}" for own in (extra["raced"], extra["halving"])),
        agreement(tools["ours"], tools["full"]),
    )
    return Result(search, n_jobs, seconds, extra)


def summarise(results: list[Result]) -> None:
    print_header("Tool", "Speed-up", "Least", "Kept aside", "Extra error")
    jobs = sorted({result.n_jobs for result in results})
    for tool, title in ("ours", "marginselect"), ("raced", "`race=True`"), ("halving", "halving"):
        ratios = {n_jobs: [] for n_jobs in jobs}
        aside = {n_jobs: [] for n_jobs in jobs}
        for result in results:
            ratios[result.n_jobs].append(result.seconds["full"] / result.seconds[tool])
            if result.search in KEPT_ASIDE:
                aside[result.n_jobs].append(ratios[result.n_jobs][-1])
        errors = [own.extra_error[tool] for own in results if own.n_jobs == jobs[0]]
        print_row(
            title,
            speed_ups(*ratios.values()),
            speed_ups(*ratios.values(), summary=min),
            speed_ups(*filter(None, aside.values())),
            mean_and_error(errors),
        )


def main() -> None:
    parser = parser_for(__doc__)
    names = [search.name for search in EVERYDAY]
    parser.add_argument("--searches", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--n-jobs", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    hide_warnings()
    times = "scikit-learn", "marginselect", "Raced", "Halving"
    print_header("Search", "n_jobs", *times, "Extra error: raced", "Halving's", "Same results")
    results = []
    for n_jobs in options.n_jobs:
        with cores(n_jobs):
            for search in EVERYDAY:
                if search.name in options.searches:
                    results.append(compare(search, options.folder, options.rows, n_jobs))
    summarise(results)


if __name__ == "__main__":
    main()
