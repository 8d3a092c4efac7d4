"""Hands tasks to a pool as its workers come free, and deals with workers that die."""

import math
import time
import uuid
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import cast

from .._model.failures import Failure
from .._model.scoring import Report, Scoring
from .errand import Alarm, Errand, Opened
from .outcome import NOTHING_YET, Outcome, Status
from .parcels import Parcel, detach
from .pools import Pool
from .shelf import Shelf
from .tally import Tally
from .tasks import Task
from .threads import ThreadShares
from .worker import Shared, Worker

_CRASH = (
    "The worker process died twice while it ran this candidate alone. The usual causes are too "
    "little memory and a fault in native code."
)


@dataclass(frozen=True)
class Limits:
    """No new candidate starts after `deadline`, on the clock of `time.monotonic`. One candidate
    may take `timeout` seconds on a fold."""

    deadline: float = math.inf
    timeout: float | None = None

    @classmethod
    def from_now(cls, max_time: float | None, timeout: float | None) -> Limits:
        return cls(time.monotonic() + (max_time or math.inf), timeout)

    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline


class Dispatcher:
    """Runs `tasks` in their order, leaving out what `tally` already has. They share `n_cores`.

    Unless it `sends_ahead`, workers get no task in advance, so what is running is always known.
    Whoever takes the outcomes must add each to `tally` before asking for the next.
    """

    def __init__(
        self,
        tasks: list[Task],
        pool: Pool,
        n_cores: int,
        scoring: Scoring,
        limits: Limits,
        tally: Tally,
        sends_ahead: bool,
    ) -> None:
        self._queue = tasks
        self._pool = pool
        self._most_running = 2 * pool.size if sends_ahead and pool.size > 1 else pool.size
        self._scoring = scoring
        self._limits = limits
        self._tally = tally
        self._shares = ThreadShares(tasks, n_cores)
        self._shelf = Shelf(pool, len(tally.folds) if limits.deadline < math.inf else 1)
        self._running: dict[Errand, tuple[Task, list[Parcel]]] = {}
        self._lost: list[tuple[Task, Alarm | None]] = []
        self._started: set[int] = set()
        self._sent_since_reset = 0
        self._to_beat = NOTHING_YET

    def run(self) -> Generator[Outcome]:
        try:
            while self._start_tasks():
                for outcome in self._collect():
                    if self._tally.lacks(outcome.index, outcome.fold):
                        self._shelf.release(outcome)
                        yield outcome
        finally:
            if self._running or self._lost:
                self._pool.reset()

    def _start_tasks(self) -> bool:
        """Whether anything is running now."""
        while len(self._running) < self._most_running and not self._lost:
            task = self._next_task()
            if task is None:
                break
            self._submit(task)
        running = []
        for task, _ in self._running.values():
            running += task.indices
        self._tally.show(running)
        return bool(self._running)

    def _next_task(self) -> Task | None:
        """A suspect runs alone, so that another death can be no other task's doing."""
        if any(task.is_suspect for task, _ in self._running.values()):
            return None
        position = 0
        while position < len(self._queue):
            task = self._queue[position]
            awaited = self._awaited(task)
            if not awaited:
                del self._queue[position]
                continue
            if task.is_suspect and self._running:
                return None
            if self._may_start(awaited):
                if task.nodes:
                    self._started |= awaited
                opening = self._shelf.opening_for(task)
                if opening is None:
                    return self._queue.pop(position).only(awaited)
                if not self._is_running(opening):
                    return opening
            position += 1
        return None

    def _awaited(self, task: Task) -> set[int]:
        return {index for index in task.indices if self._tally.lacks(index, task.fold.number)}

    def _may_start(self, indices: set[int]) -> bool:
        """When the time is up, candidates are still tried one by one until there is a pick."""
        if indices & self._started or not self._limits.is_late():
            return True
        return self._tally.best is None and not self._running

    def _is_running(self, opening: Task) -> bool:
        for task, _ in self._running.values():
            is_same_stage = not task.nodes and task.path[-1] is opening.path[-1]
            if is_same_stage and task.fold is opening.fold:
                return True
        return False

    def _submit(self, task: Task) -> None:
        progress, path = self._shelf.start_of(task)
        tables: list[object] = []
        progress = detach(progress, tables)
        worker = Worker(self._scoring, self._shares.of(task), self._to_beat)
        alarm, folder = None, self._pool.folder
        if self._limits.timeout is not None and folder is not None:
            alarm = Alarm(self._limits.timeout - progress.elapsed, folder / uuid.uuid4().hex)
        stages = tuple(Shared.of(prefix) for prefix in path)
        errand = Errand(worker, progress, stages, task.nodes, self._shelf.room(), folder, alarm)
        parcels = cast(list[Parcel], tables)
        self._running[errand] = task, parcels
        self._sent_since_reset += 1
        self._pool.submit(errand, parcels)

    def _collect(self) -> Iterator[Outcome]:
        errand, answer = self._pool.wait()
        task, parcels = self._running.pop(errand)
        if answer is None:
            self._lost.append((task, errand.alarm))
        elif isinstance(answer, Opened):
            self._shelf.put(task, answer, parcels, self._awaited(task))
        else:
            for outcome in answer:
                if outcome.fitted is not None:
                    self._to_beat = max(self._to_beat, outcome.standing)
                yield outcome
        if self._lost and not self._running:
            yield from self._recover()

    def _recover(self) -> Iterator[Outcome]:
        """One death takes all of loky's workers down, so most lost tasks are innocent.

        Even a death alone may have come from outside, so it takes two to blame a candidate.
        """
        lost, self._lost = self._lost, []
        was_first = self._sent_since_reset == 1  # so no earlier task can have damaged the worker
        self._pool.reset()
        self._sent_since_reset, self._most_running = 0, self._pool.size
        tracebacks = {task: alarm.traceback() for task, alarm in lost if alarm is not None}
        is_explained = any(tracebacks.values())
        again: list[Task] = []
        for task, _ in lost:
            if is_explained and not tracebacks[task]:
                again.append(task)
            elif task.parts():
                again += task.parts()
            elif is_explained:
                error = TimeoutError(f"It took more than timeout={self._limits.timeout} seconds.")
                yield from self._blame(task, "timed out", error, tracebacks[task])
            elif task.died_alone and was_first:
                yield from self._blame(task, "crashed", RuntimeError(_CRASH), "")
            else:
                again.append(replace(task, is_suspect=True, died_alone=len(lost) == 1))
        self._queue[:0] = again

    def _blame(
        self, task: Task, status: Status, error: Exception, details: str
    ) -> Iterator[Outcome]:
        """On every fold that is still to come, since the candidate can no longer win."""
        report = Report(failure=replace(Failure.of(error), details=details))
        for index in self._awaited(task):
            for fold in self._tally.folds:
                yield Outcome(index, fold.number, status, report)
