"""Time the selector beside its peers on one split: `python -m benchmarks.speed DATA`.

Every tool gets the same split and cores, and ends with the winner fitted on the training rows.
"""

import tempfile
from collections import defaultdict
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, ShuffleSplit
from sklearn.utils import shuffle

from marginselect import ValidationSelectorClassifier

from .common import (
    hide_warnings,
    load_set,
    median_seconds,
    parser_for,
    print_header,
    print_row,
    speed_ups,
)
from .searches import CHEAP, SEARCHES, cores

SPLIT = ShuffleSplit(1, test_size=0.25, random_state=0)
SETS = "spambase", "phoneme"  # the two smallest whose features are numbers


def ours(model: Any, grid: Any, X: Any, y: Any, n_jobs: int) -> Any:
    selector = ValidationSelectorClassifier(model, grid, cv=SPLIT, n_jobs=n_jobs, random_state=0)
    return selector.fit(X, y).cv_results_["mean_test_score"]


def peer(tool: Any, model: Any, grid: Any, X: Any, y: Any, n_jobs: int) -> Any:
    results = tool(model, grid, cv=SPLIT, n_jobs=n_jobs, refit=False).fit(X, y).cv_results_
    scores = np.asarray(results["mean_test_score"], dtype=float)
    rounds = np.asarray(results.get("iter", np.zeros(len(scores))))  # halving has several
    best = results["params"][np.nanargmax(np.where(rounds == rounds.max(), scores, np.nan))]
    train, _ = next(SPLIT.split(X))
    clone(model).set_params(**clone(best, safe=False)).fit(X[train], y[train])
    return scores


def cached(model: Any, *arguments: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return peer(GridSearchCV, clone(model).set_params(memory=folder), *arguments)


PEERS = {
    "GridSearchCV": partial(peer, GridSearchCV),
    "memory=": cached,
    "halving": partial(peer, partial(HalvingGridSearchCV, random_state=0)),
}
# kind: (searches, peers)
KINDS = {
    "mixed": (["mixed"], ["GridSearchCV", "halving"]),
    "ladders": (
        ["forest", "boosting", "xgboost", "lightgbm", "neighbours", "pruning", "svc"],
        ["GridSearchCV"],
    ),
    "preprocessing": (["preprocessing"], ["GridSearchCV", "memory="]),
    "unshared": (["unshared", *CHEAP], ["GridSearchCV"]),
}


def compare(kind: str, sets: dict[str, Any]) -> None:
    names, peers = KINDS[kind]
    tools = {"ours": ours} | {name: PEERS[name] for name in peers}
    ratios = defaultdict(list)
    print_header("Search", "Data", "n_jobs", "marginselect", *peers, "Scores equal")
    for n_jobs in 1, 2:
        with cores(n_jobs):
            for name, data in product(names, sets):
                if (name in CHEAP) != (data == "iris"):
                    continue
                arguments = *(SEARCHES | CHEAP)[name], *sets[data], n_jobs
                runs = {tool: partial(run, *arguments) for tool, run in tools.items()}
                seconds, scores = median_seconds(runs)
                exact = [scores[tool] for tool in peers if tool != "halving"]
                is_equal = np.allclose(exact, scores["ours"], rtol=0, atol=1e-12)
                times = (f"{own:.2f} s" for own in seconds.values())
                print_row(name, data, n_jobs, *times, "yes" if is_equal else "NO")
                for tool in peers:
                    ratios[tool, n_jobs].append(seconds[tool] / seconds["ours"])

    print_header("Search", "Beside", "Speed-up", "Least")
    for tool in peers:
        own = ratios[tool, 1], ratios[tool, 2]
        print_row(kind, tool, speed_ups(*own), speed_ups(*own, summary=min))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    hide_warnings()
    sets = {"iris": load_iris(return_X_y=True)}
    for name in SETS:
        X, y = load_set(options.folder, name)
        is_cut = options.rows < len(y)
        sets[name] = shuffle(X, y, n_samples=options.rows, random_state=0) if is_cut else (X, y)
    for kind in options.kinds:
        compare(kind, sets)


if __name__ == "__main__":
    main()
