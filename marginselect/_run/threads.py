"""How many threads a fit gets."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from joblib import cpu_count, effective_n_jobs, parallel_config
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from threadpoolctl import ThreadpoolController, threadpool_info

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator, descends_from, library, parts

_LIGHTGBM_ALIASES = {"num_threads", "num_thread", "nthread", "nthreads"}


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
