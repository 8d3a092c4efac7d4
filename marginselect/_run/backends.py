"""Running batches on joblib's other backends, and choosing among all."""

import pickle
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing import current_process
from typing import Any

import cloudpickle
import joblib
from sklearn.utils.parallel import Parallel, delayed

from .._model.outcome import Outcome
from .._private import active_backend, dask_client
from .batches import Batch
from .progress import Show
from .schedule import Schedule

type RunBatch = Callable[[Batch], list[Outcome]]


def backend_name(n_jobs: int | None, timeout: float | None) -> str:
    """Where tasks run: "here", "loky", "dask" or "other"."""
    backend, size = active_backend(), joblib.effective_n_jobs(n_jobs)
    name = {"LokyBackend": "loky", "DaskDistributedBackend": "dask"}.get(type(backend).__name__)
    if timeout is None:
        return "here" if size == 1 else name or "other"
    is_inside_worker = size == 1 and backend.nesting_level  # whose threads the user did not choose
    if name != "loky" and not is_inside_worker:
        raise ValueError(
            "timeout needs joblib's default backend, loky, whose workers can be ended and "
            f"replaced; the active one is {type(backend).__name__}. Fit under "
            "joblib.parallel_config(backend='loky'), or use max_time instead."
        )
    if current_process().daemon:
        raise ValueError(
            "timeout needs a worker process, which cannot be started from this one. Fit in the "
            "main process, or use max_time instead."
        )
    return "loky"


def run_on_dask(
    schedule: Schedule, run_batch: RunBatch, size: int, clean_up: Callable[[], None], show: Show
) -> None:
    """Through dask's own client, since `joblib.Parallel` would wait for ever on a dead worker."""
    from distributed import KilledWorker, wait

    client, options = dask_client(active_backend())
    with warnings.catch_warnings():
        # Unlike scattered data, this is sent again if its worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = client.submit(pickle.loads, cloudpickle.dumps(run_batch), pure=False)
    running: dict[Any, Batch] = {}
    try:
        while True:
            while len(running) < size and (batch := schedule.take(is_alone=not running)):
                call = partial(_run_on_dask_worker, batch)
                running[client.submit(call, sent, **{"pure": False, **options})] = batch
            if not running:
                return
            show(batch[0] for batch in running.values())
            with client.as_current():
                done, _ = wait(list(running), return_when="FIRST_COMPLETED")
            for future in done:
                batch = running.pop(future)
                try:
                    for outcome in future.result():
                        schedule.record(outcome)
                except KilledWorker:  # dask has tried it on several workers
                    if len(batch) > 1:
                        schedule.waiting.extendleft([task] for task in batch)
                    else:
                        schedule.give_up(batch[0], None)
    finally:
        client.cancel(list(running))
        client.run(clean_up, on_error="ignore")


def run_on_parallel(
    schedule: Schedule, run_batch: RunBatch, size: int, wave: int | None, show: Show
) -> None:
    """`joblib.Parallel` takes no new tasks as results come in, so it gets `wave` at a time."""
    return_as = "generator_unordered" if active_backend().supports_return_generator else "list"
    with joblib.Parallel(size, batch_size=1, return_as=return_as) as parallel:
        while True:
            batches: list[Batch] = []
            while len(batches) != wave and (batch := schedule.take(is_alone=not batches)):
                batches.append(batch)
            if not batches:
                return
            for outcomes in parallel(joblib.delayed(run_batch)(batch) for batch in batches):
                for outcome in outcomes:
                    schedule.record(outcome)
                show([])


def configured[Function](function: Function) -> Function:
    """The function, to run elsewhere under our scikit-learn configuration and warning filters."""
    [(wrapped, _, _)] = _Configuring(1, backend="sequential")([delayed(function)()])
    return wrapped


class _Unsent(joblib.Parallel):
    def __call__(self, calls: Sequence[tuple]) -> list[tuple]:
        return list(calls)


class _Configuring(Parallel, _Unsent):
    """scikit-learn's `Parallel`, stopped once it has given each call this thread's settings."""


def _run_on_dask_worker(batch: Batch, run_batch: RunBatch) -> list[Outcome]:
    with joblib.parallel_config(backend="threading"):
        return run_batch(batch)
