"""What runs in a worker, on any backend."""

import faulthandler
import os
import pickle
import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import cloudpickle
import joblib

from .._inputs.folds import Fold
from .._model.outcome import Outcome, merit
from .batches import Batch
from .shared_file import read_shared
from .stage_cache import Announce, StageCache

# By thread: the token of an evaluation, and its cache, which outlives one batch.
_caches: dict[int, tuple[str, StageCache]] = {}


def run_batch(
    batch: Batch,
    run_task: Callable[..., list[Outcome]],
    token: str,
    n_costly: int,
    report: Callable[[list[Outcome]], None] | None = None,
    announce: Announce = lambda depth, fold: None,
) -> list[Outcome]:
    """The outcomes, unless they go to `report` task by task. Few come with their model."""
    thread = threading.get_ident()
    if thread not in _caches or _caches[thread][0] != token:
        _caches[thread] = token, StageCache(keeps_earlier=True, n_costly=n_costly)
    found: list[Outcome] = []
    best = None
    for task in batch:
        outcomes = run_task(task, cache=_caches[thread][1], announce=announce)
        for position, outcome in enumerate(outcomes):
            if outcome.fitted is None:
                continue
            pickled = None
            if best is None or merit(outcome.score, outcome.index) > best:
                best = merit(outcome.score, outcome.index)
                found = [replace(own, fitted=None) for own in found]
                # If this fails, a winner is fitted again where it is needed. cloudpickle would send
                # a script's classes back by value, and so overwrite the user's own.
                with suppress(Exception):
                    pickled = pickle.dumps(outcome.fitted)
            outcomes[position] = replace(outcome, fitted=pickled)
        (report or found.extend)(outcomes)
    return found


def forget(token: str) -> None:
    """Free the caches of an evaluation that is over."""
    for thread, (own, _) in list(_caches.items()):
        if own == token:
            _caches.pop(thread, None)


def serve(connection: Connection, initializer: bytes, idle_seconds: float) -> None:
    """The life of a worker process, which runs one evaluation after another."""
    if os.name == "posix":
        os.setpgid(0, 0)  # so that whatever a candidate starts can be ended with this process
        # A child that held the connection would hide our death.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    cloudpickle.loads(initializer)()
    with suppress(EOFError, ConnectionError), joblib.parallel_config("threading", nesting_level=1):
        while connection.poll(idle_seconds):
            _evaluate(connection)
            _caches.clear()


def _end_with(parent: int) -> None:
    """Outside its parent's process group, a busy worker would miss the signal that ends both."""
    while os.getppid() == parent:
        time.sleep(1)
    time.sleep(1)  # a worker that is not busy deletes the search's files meanwhile
    os.killpg(0, signal.SIGKILL)


def _evaluate(connection: Connection) -> None:
    """Runs batches until an empty one. Sends the outcomes, and each change of stage."""
    shared, timeout, note_path = connection.recv()
    announced = None

    def send(message: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        connection.send_bytes(cloudpickle.dumps(message))

    def announce(depth: int | None, fold: Fold) -> None:
        nonlocal announced
        if depth != announced:
            send(depth)
        announced = depth
        if timeout is not None:  # this ends the process, even inside native code
            seconds = min(max(timeout - fold.seconds, 1e-3), threading.TIMEOUT_MAX / 2)
            faulthandler.dump_traceback_later(seconds, file=note, exit=True)

    with open(note_path, "w") as note:
        try:
            run = read_shared(shared)
            while batch := connection.recv():
                run(batch, report=send, announce=announce)
        except EOFError, ConnectionError:  # the search was killed
            shutil.rmtree(shared.parent, ignore_errors=True)
            raise
        except BaseException as error:  # say, a candidate whose class cannot be imported here
            send(error)
