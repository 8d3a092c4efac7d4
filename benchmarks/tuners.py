"""Quality beside Optuna and FLAML in equal time: `python -m benchmarks.tuners DATA`.

A raced random search over LightGBM runs first. Each other tuner then gets the time that it took,
the same space, the same split and one core. A trial that is under way when the time ends may
finish, and their winner's last fit is free. Winners are scored on rows that no tool has seen.
"""

import logging
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import optuna
from flaml import tune
from sklearn.base import clone
from sklearn.metrics import get_scorer
from threadpoolctl import threadpool_limits

from marginselect import ValidationSelectorClassifier

from .common import hide_warnings, mean_and_error, parser_for, print_header, print_row
from .racing import BOOSTER, BOOSTER_SPACE, N_ITER, SETTINGS, SPLIT, Problem

Params = dict[str, Any]
Objective = Callable[[Params], float]


def fitted(problem: Problem, params: Params) -> Any:
    train, _ = next(SPLIT.split(problem.X))
    return clone(BOOSTER).set_params(**params).fit(problem.X[train], problem.y[train])


def validation_score(problem: Problem, params: Params) -> float:
    _, validation = next(SPLIT.split(problem.X))
    scorer = get_scorer(problem.scoring)
    return scorer(fitted(problem, params), problem.X[validation], problem.y[validation])


def with_optuna(objective: Objective, seconds: float, seed: int) -> Params:
    def run_trial(trial: optuna.Trial) -> float:
        for name, distribution in BOOSTER_SPACE.items():
            if distribution.dist.name == "randint":
                trial.suggest_int(name, *map(int, distribution.support()))
            else:
                is_logarithmic = distribution.dist.name == "loguniform"
                trial.suggest_float(name, *distribution.support(), log=is_logarithmic)
        return objective(trial.params)

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(run_trial, timeout=seconds)
    return study.best_params


def with_flaml(objective: Objective, seconds: float, seed: int) -> Params:
    space = {}
    for name, distribution in BOOSTER_SPACE.items():
        low, high = distribution.support()
        if distribution.dist.name == "randint":
            space[name] = tune.randint(int(low), int(high) + 1)
        else:
            space[name] = getattr(tune, distribution.dist.name)(float(low), float(high))
    cheapest = {
        "n_estimators": space["n_estimators"].lower,
        "num_leaves": space["num_leaves"].lower,
    }
    goal = {"metric": "score", "mode": "max", "time_budget_s": seconds, "num_samples": -1}
    search = tune.searcher.BlendSearch(
        space=space, low_cost_partial_config=cheapest, seed=seed, **goal
    )
    analysis = tune.run(
        lambda params: {"score": objective(params)}, search_alg=search, verbose=0, **goal
    )
    return analysis.best_config


def compare(problem: Problem, seed: int) -> tuple[float, ...]:
    """The seconds allowed, and the errors of our winner, Optuna's and FLAML's."""
    selector = ValidationSelectorClassifier(
        BOOSTER,
        BOOSTER_SPACE,
        n_iter=N_ITER,
        race=True,
        scoring=problem.scoring,
        cv=SPLIT,
        random_state=seed,
    )
    start = time.perf_counter()
    selector.fit(problem.X, problem.y)
    seconds = time.perf_counter() - start
    errors = [problem.error(selector.best_estimator_)]
    for tuner in (with_optuna, with_flaml):
        best = tuner(partial(validation_score, problem), seconds, seed)
        errors.append(problem.error(fitted(problem, best)))
    return seconds, *errors


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="runs on each problem")
    options = parser.parse_args()
    hide_warnings()
    logging.disable(logging.WARNING)
    print_header("Data", "Seconds", "Error: marginselect", "Error: Optuna", "Error: FLAML")
    means = []
    with threadpool_limits(1):
        for problem in SETTINGS["booster"].problems(options.folder, options.rows):
            runs = [compare(problem, seed) for seed in range(options.seeds)]
            means.append(list(map(statistics.mean, zip(*runs, strict=True))))
            print_row(problem.name, *(f"{mean:.2f}" for mean in means[-1]))
    print_header("Tuner", "Its error minus ours")
    for column, tuner in (2, "Optuna"), (3, "FLAML"):
        print_row(tuner, mean_and_error([own[column] - own[1] for own in means]))


if __name__ == "__main__":
    main()
