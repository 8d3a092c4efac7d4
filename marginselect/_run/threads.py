"""How many threads a fit gets."""

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from joblib import ParallelBackendBase, cpu_count, effective_n_jobs, parallel_config
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from threadpoolctl import ThreadpoolController, threadpool_info

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator, descends_from, library, parts
from .._plan.cost import is_forest
from .._private import active_backend
from .batches import Batch, own_cost

_LIGHTGBM_ALIASES = {"num_threads", "num_thread", "nthread", "nthreads"}
_NEARLY = 0.1  # of a core
# Beside other models, a large forest takes two or three times its estimated share. A thread too
# many also costs it far less than one too few. Trees on fewer rows mostly wait for the GIL.
_LARGE_FOREST_ROWS, _LARGE_FOREST_WEIGHT = 5000, 3


def with_threads(batches: list[Batch], n_cores: int, n_rows: int) -> list[Batch]:
    """A batch with more than a core's share of the work gets threads, lest it end last."""
    costs = []
    for batch in batches:
        seconds = own_cost(batch)
        if n_rows >= _LARGE_FOREST_ROWS:
            forests = sum(task.cost for task in batch if is_forest(task.recipe.classifier))
            seconds += (_LARGE_FOREST_WEIGHT - 1) * forests
        costs.append(seconds)
    cores_a_second = n_cores / max(sum(costs), 1e-9)
    threaded = []
    for batch, seconds in zip(batches, costs, strict=True):
        threads = math.ceil(seconds * cores_a_second - _NEARLY)
        threaded.append(
            [replace(task, threads=threads) for task in batch] if threads > 1 else batch
        )
    return threaded


def cores_each(n_workers: int) -> int:
    """The cores that each of this many workers may use."""
    return active_backend().inner_max_num_threads or max(cpu_count() // n_workers, 1)


def worker_environment(n_workers: int) -> dict[str, str]:
    """The limits on a worker's native threads, as joblib sets them. A lone worker has ours."""
    limit = active_backend().inner_max_num_threads
    if n_workers == 1:
        limit = limit or current_limit()
    share = str(cores_each(n_workers))
    names = ParallelBackendBase.MAX_NUM_THREADS_VARS
    return {name: str(limit or os.environ.get(name, share)) for name in names}


def current_limit() -> int:
    """The strictest limit on threads in this process, however it was set."""
    return min([cpu_count(), *(own["num_threads"] for own in threadpool_info())])


def at_most(n_threads: int) -> AbstractContextManager[object]:
    """Lowers the limit of each native library that is above this, and raises none."""
    controller = ThreadpoolController()
    above = [own["filepath"] for own in controller.info() if own["num_threads"] > n_threads]
    return controller.select(filepath=above).limit(limits=n_threads)


def restrained(candidates: Sequence[Candidate], n_cores: int) -> dict[int, Candidate]:
    """Stand-ins, by index, for candidates that would take every core whatever joblib allows."""
    greedy = [own for own in candidates if any(map(_greedy_parameter, own.parts))]
    if not greedy:
        return {}
    n_threads = min(n_cores, current_limit())
    if n_threads == cpu_count():
        return {}
    stand_ins = {}
    for candidate in greedy:
        estimator = clone(candidate.estimator)
        for part, _ in parts(estimator):
            name = _greedy_parameter(part)
            if name is not None:
                part.set_params(**{name: n_threads})
        stand_ins[candidate.index] = replace(candidate, estimator=estimator)
    return stand_ins


def _greedy_parameter(estimator: Estimator) -> str | None:
    """XGBoost needs none: it follows the limit on OpenMP."""
    if not descends_from(estimator, "lightgbm", "catboost"):
        return None
    params = estimator.get_params(deep=False)
    if descends_from(estimator, "catboost"):
        return "thread_count" if params.get("thread_count") in (None, -1) else None
    if params.get("n_jobs", 1) in (None, -1) and not params.keys() & _LIGHTGBM_ALIASES:
        return "n_jobs"
    return None


def spare_cores(steps: list[Estimator], n_jobs: int | None) -> AbstractContextManager[object]:
    """Lets a forest grow on `n_jobs` threads here. Its trees are seeded first, so none changes.

    Only if nothing else among `steps` could take the threads too.
    """
    if n_jobs == 1:
        return nullcontext()
    takers = []
    for part, params in parts(steps):
        if "n_jobs" in params or library(part) != "sklearn":
            takers.append(type(part))
    if takers not in ([RandomForestClassifier], [ExtraTreesClassifier]):
        return nullcontext()
    return parallel_config(backend="threading", n_jobs=min(effective_n_jobs(n_jobs), cpu_count()))
