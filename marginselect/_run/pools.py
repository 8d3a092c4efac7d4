"""Where errands run: in this process, on the workers of a joblib backend, or on a dask cluster."""

import copy
import os
import queue
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import joblib
import numpy as np
from joblib import cpu_count
from joblib.externals.loky.backend import resource_tracker
from joblib.externals.loky.process_executor import ShutdownExecutorError, TerminatedWorkerError
from joblib.parallel import BACKENDS, BatchedCalls, ParallelBackendBase, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from .._private import memmap_callback
from .errand import Answer, Errand
from .parcels import Parcel, to_file
from .threads import current_limit

if TYPE_CHECKING:
    from distributed import Client, Future

type _Call = Callable[..., Answer]
type Reply = tuple[Errand, Answer | None]  # None: a worker died, not necessarily the errand's own


class Pool:
    """Runs errands for the length of a search. This plainest pool runs them itself, one by one.

    `size` errands can run at once, and each may use `cores` cores, or `most_cores` if it is the
    only one. Workers on this machine read large tables from files in `folder`.
    """

    size = 1
    is_loky = False
    shares_memory = True
    folder: Path | None = None

    def __init__(self) -> None:
        self.cores = self.most_cores = cpu_count()
        self._parcels: dict[int, tuple[object, Parcel]] = {}
        self._waiting: list[tuple[Errand, Sequence[Parcel]]] = []

    def parcel(self, table: object) -> Parcel:
        """The same parcel for the same table, all through the search."""
        if id(table) not in self._parcels:
            # joblib itself shares numeric arrays between its workers.
            is_numeric = isinstance(table, np.ndarray) and not table.dtype.hasobject
            content = table
            if self.folder is not None and not is_numeric:
                content = to_file(table, self.folder)
            self._parcels[id(table)] = table, Parcel(content)
        return self._parcels[id(table)][1]

    def submit(self, errand: Errand, parcels: Sequence[Parcel]) -> None:
        self._waiting.append((errand, parcels))

    def wait(self) -> Reply:
        """The next errand to end."""
        errand, parcels = self._waiting.pop()
        return errand, errand.run_here(*[parcel.content for parcel in parcels])

    def reset(self) -> None:
        """Give up whatever is running, and be ready for new errands."""
        self._waiting.clear()

    def close(self) -> None:
        self._parcels.clear()


class _JoblibPool(Pool):
    """Talks to the backend as `Parallel` does, which cannot take new tasks as results come in."""

    def __init__(self, backend: ParallelBackendBase, size: int) -> None:
        super().__init__()
        self.size, self.cores = size, max(self.cores // size, 1)
        if getattr(backend, "inner_max_num_threads", None):
            self.cores = self.most_cores = backend.inner_max_num_threads
        self.is_loky = type(backend) is BACKENDS["loky"]
        self.shares_memory = getattr(backend, "supports_sharedmem", False)
        self._backend = backend
        self._parallel: joblib.Parallel | None = None
        self._started = ExitStack()
        self._jobs: dict[Errand, object] = {}
        self._ended: queue.SimpleQueue[tuple[Errand, object]] = queue.SimpleQueue()
        if self.is_loky or type(backend) is BACKENDS.get("multiprocessing"):
            root = os.environ.get("JOBLIB_TEMP_FOLDER")
            if root:
                os.makedirs(root, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix="marginselect-", dir=root)).absolute()
            resource_tracker.register(str(self.folder), "folder")  # in case we are killed

    def submit(self, errand: Errand, parcels: Sequence[Parcel]) -> None:
        backend, ended = self._backend, self._ended
        if self._parallel is None:
            # Asked for one worker, joblib would run errands here, where no alarm may end them.
            self._parallel = joblib.Parallel(max(self.size, 2), backend=backend)
            self._started.enter_context(self._parallel)
            backend.start_call()
            self._started.callback(backend.stop_call)
        call = joblib.delayed(_configured(errand))(*[parcel.content for parcel in parcels])
        batch = BatchedCalls([call], backend.get_nested_backend(), memmap_callback(self._parallel))
        submit = getattr(backend, "submit", None) or backend.apply_async  # before joblib 1.5
        try:
            self._jobs[errand] = submit(batch, callback=lambda out: ended.put((errand, out)))
        except TerminatedWorkerError, ShutdownExecutorError:
            ended.put((errand, None))

    def wait(self) -> Reply:
        errand, out = _next_of(self._ended)
        job = self._jobs.pop(errand, None)
        if out is not None and not self._backend.supports_retrieve_callback:
            return errand, self._backend.retrieve_result(job)[0]
        if out is not None:
            with suppress(TerminatedWorkerError):
                return errand, self._backend.retrieve_result_callback(out)[0]
        return errand, None

    def reset(self) -> None:
        if self._parallel is not None:
            self._backend.abort_everything(ensure_ready=False)
        self._started.close()
        self._parallel, self._jobs, self._ended = None, {}, queue.SimpleQueue()

    def close(self) -> None:
        super().close()
        self._started.close()
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)
            resource_tracker.unregister(str(self.folder), "folder")


class _DaskPool(Pool):
    """Talks to the client of joblib's dask backend, which would wait for ever on a dead worker."""

    shares_memory = False

    def __init__(self, client: Client, options: dict[str, object], size: int) -> None:
        super().__init__()
        self.size, self.cores = size, 1
        self._client = client
        self._submit: Callable[..., Future] = client.submit
        self._options = {"pure": False, **options}
        self._sent: weakref.WeakKeyDictionary[Parcel, Future] = weakref.WeakKeyDictionary()
        self._futures: dict[Errand, Future] = {}
        self._ended: queue.SimpleQueue[tuple[Errand, object]] = queue.SimpleQueue()

    def submit(self, errand: Errand, parcels: Sequence[Parcel]) -> None:
        ended = self._ended
        try:
            sent = list(map(self._send, parcels))
        except OSError:  # the worker that was to receive them has just died
            self._client.wait_for_workers(1)
            sent = list(map(self._send, parcels))
        call = Parcel(_configured(errand))
        self._futures[errand] = self._submit(_run_on_dask, call, *sent, **self._options)
        self._futures[errand].add_done_callback(lambda _: ended.put((errand, None)))

    def _send(self, parcel: Parcel) -> Future:
        if parcel not in self._sent or self._sent[parcel].status not in ("finished", "pending"):
            self._sent[parcel] = self._client.scatter(Parcel(parcel.content), hash=False)
        return self._sent[parcel]

    def wait(self) -> Reply:
        from distributed import KilledWorker

        errand, _ = _next_of(self._ended)
        if errand in self._futures:
            with suppress(KilledWorker, CancelledError):  # cancelled: its rows died with a worker
                return errand, self._futures.pop(errand).result()
        return errand, None

    def reset(self) -> None:
        self._client.cancel(list(self._futures.values()))
        self._futures, self._ended = {}, queue.SimpleQueue()

    def close(self) -> None:
        super().close()
        self._sent.clear()


def open_pool(n_jobs: int | None, must_end_workers: bool) -> Pool:
    """The pool for the active joblib backend. No worker starts before it has an errand."""
    backend, _ = get_active_backend()
    size = joblib.effective_n_jobs(n_jobs)
    if must_end_workers:
        return _JoblibPool(_with_mortal_workers(backend, size), size)
    if size == 1:
        return Pool()
    if type(backend) is BACKENDS.get("dask"):
        return _DaskPool(backend.client, backend.submit_kwargs, size)
    return _JoblibPool(copy.copy(backend), size)  # a fit in this process may use the original


def _with_mortal_workers(backend: ParallelBackendBase, size: int) -> ParallelBackendBase:
    is_inside_worker = size == 1 and backend.nesting_level  # whose threads the user did not choose
    if type(backend) is not BACKENDS["loky"] and not is_inside_worker:
        raise ValueError(
            "timeout needs joblib's default backend, loky, whose workers can be ended and "
            f"replaced; the active one is {type(backend).__name__}. Fit under "
            "joblib.parallel_config(backend='loky'), or use max_time instead."
        )
    loky = copy.copy(backend)
    if is_inside_worker:
        loky = BACKENDS["loky"](nesting_level=backend.nesting_level)
    if size == 1:
        loky.inner_max_num_threads = loky.inner_max_num_threads or current_limit()
    if loky.effective_n_jobs(2) == 1:
        raise ValueError(
            "timeout needs a worker process, which joblib cannot start from this process or "
            "thread. Fit in the main process, or use max_time instead."
        )
    return loky


class _Unsent(joblib.Parallel):
    def __call__(self, calls: Sequence[tuple]) -> list[tuple]:
        return list(calls)


class _Configuring(Parallel, _Unsent):
    """scikit-learn's `Parallel`, stopped once it has given each call this thread's settings."""


def _configured(errand: Errand) -> _Call:
    """The errand as a function that runs under our configuration and warning filters."""
    [(function, _, _)] = _Configuring(1, backend="sequential")([delayed(errand.run_away)()])
    return function


def _run_on_dask(call: Parcel, *parcels: Parcel) -> Answer:
    """Parcels keep dask from looking inside what they hold."""
    with joblib.parallel_config(backend="threading"):
        return cast(_Call, call.content)(*[parcel.content for parcel in parcels])


def _next_of(ended: queue.SimpleQueue[tuple[Errand, object]]) -> tuple[Errand, object]:
    while True:
        with suppress(queue.Empty):
            return ended.get(timeout=0.5)  # on Windows, Ctrl-C cannot end a wait
