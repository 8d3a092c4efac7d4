"""Worker processes for joblib's default backend. Each can end without harming another."""

import atexit
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
from joblib.externals.loky.backend import get_context

from .._model.failures import Failure
from .._plan.tasks import Task
from .._private import active_backend
from .batches import Batch
from .progress import Show
from .schedule import Schedule
from .shared_file import write_shared
from .worker import serve

_IDLE_SECONDS = 300  # after which a worker ends by itself


class WorkerProcess:
    """`batch` is what it has yet to finish, and `depth` that of any stage that it is fitting."""

    def __init__(self, environment: dict[str, str], initializer: bytes) -> None:
        self.setup = environment, initializer
        self.batch: Batch = []
        self.depth: int | None = None
        self.previous: Task | None = None
        self.idle_since = time.monotonic()
        self.connection, theirs = Pipe()
        self.process = get_context("loky").Process(
            target=serve, args=(theirs, initializer, _IDLE_SECONDS), env=environment
        )
        self.process.start()
        theirs.close()

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # waiting for its answer will show that it has died
            self.connection.send_bytes(cloudpickle.dumps(message))

    def end(self) -> None:
        """At once, with every process that it has started."""
        if os.name == "posix":
            for kill in os.killpg, os.kill:  # it has no group of its own while it starts
                with suppress(ProcessLookupError, PermissionError):
                    kill(self.process.pid, signal.SIGKILL)
        else:
            command = ["taskkill", "/F", "/T", "/PID", str(self.process.pid)]
            subprocess.run(command, capture_output=True)
        self.process.join()
        self.connection.close()


_idle: list[WorkerProcess] = []  # kept from one search to the next


def run_in_processes(
    schedule: Schedule,
    run_batch: Callable[..., object],
    size: int,
    environment: dict[str, str],
    timeout: float | None,
    show: Show,
) -> None:
    """Work through the schedule on up to `size` workers, which have this `environment`."""
    options = active_backend().backend_kwargs
    initializer = partial(options.get("initializer") or bool, *options.get("initargs", ()))
    setup = environment, cloudpickle.dumps(initializer)
    root = os.environ.get("JOBLIB_TEMP_FOLDER")
    if root:
        os.makedirs(root, exist_ok=True)
    workers: list[WorkerProcess] = []
    retried: set[Task] = set()
    with TemporaryDirectory(prefix="marginselect-", dir=root, ignore_cleanup_errors=True) as name:
        shared = Path(name).absolute() / "shared"

        def note_of(worker: WorkerProcess) -> Path:
            return shared.with_name(str(worker.process.pid))

        def start_worker() -> WorkerProcess:
            if not shared.exists():
                write_shared(run_batch, shared)
            workers.append(_idle_worker(setup) or WorkerProcess(*setup))
            workers[-1].send((shared, timeout, note_of(workers[-1])))
            return workers[-1]

        try:
            while busy := _hand_out(schedule, workers, size, start_worker):
                show(worker.batch[0] for worker in busy)
                ready = wait([worker.connection for worker in busy], timeout=0.5)  # for Ctrl-C
                for worker in busy:
                    if worker.connection in ready and not _receive(worker, schedule):
                        workers.remove(worker)
                        worker.end()
                        _after_death(worker, note_of(worker), timeout, schedule, retried)
        finally:
            for worker in workers:
                _release(worker)


def _hand_out(
    schedule: Schedule,
    workers: list[WorkerProcess],
    size: int,
    start_worker: Callable[[], WorkerProcess],
) -> list[WorkerProcess]:
    """Give work to the free workers, and return all that are busy."""
    busy = [worker for worker in workers if worker.batch]
    free = [worker for worker in workers if not worker.batch]
    n_earlier = len(busy)
    while len(busy) < size:
        batch = schedule.take(is_alone=not busy, previous=free[-1].previous if free else None)
        if not batch:
            break
        busy.append(free.pop() if free else start_worker())
        busy[-1].batch = batch
    for worker in busy[n_earlier:]:  # only now, since sending may wait for a worker to start
        worker.send(worker.batch)
    return busy


def _receive(worker: WorkerProcess, schedule: Schedule) -> bool:
    """Whether the worker is still alive."""
    try:
        message = worker.connection.recv()
    except EOFError, OSError:
        return False
    if isinstance(message, BaseException):
        raise message
    if not isinstance(message, list):
        worker.depth = message
        return True
    worker.previous = worker.batch.pop(0)
    for outcome in message:
        schedule.record(outcome)
    return True


def _after_death(
    worker: WorkerProcess, note: Path, timeout: float | None, schedule: Schedule, retried: set[Task]
) -> None:
    task, *rest = worker.batch
    if rest:
        schedule.waiting.appendleft(rest)
    traceback = note.read_text(errors="replace") if note.exists() else ""
    if traceback:
        failure = Failure.of(TimeoutError(f"It took more than timeout={timeout} seconds."))
        schedule.give_up(task, worker.depth, replace(failure, details=traceback))
    elif task in retried:
        schedule.give_up(task, worker.depth)
    else:  # it may have been killed from outside
        retried.add(task)
        schedule.waiting.appendleft([task])


def _idle_worker(setup: object) -> WorkerProcess | None:
    """One that is as a new worker would be. The others that it comes across are ended."""
    with suppress(IndexError):  # not a test for emptiness, which another thread could overtake
        while worker := _idle.pop():
            is_recent = time.monotonic() < worker.idle_since + _IDLE_SECONDS - 10
            if is_recent and worker.setup == setup and not worker.connection.poll():
                return worker
            worker.end()
    return None


def _release(worker: WorkerProcess) -> None:
    if worker.batch:
        worker.end()
        return
    worker.send([])
    worker.previous, worker.depth, worker.idle_since = None, None, time.monotonic()
    _idle.append(worker)


@atexit.register
def _dismiss() -> None:
    """Python waits for its children as it exits."""
    while _idle:
        _idle.pop().connection.close()


if os.name == "posix":
    os.register_at_fork(after_in_child=_dismiss)
