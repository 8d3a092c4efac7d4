"""Folds that have passed shared stages, kept until the last candidate behind those is done."""

import math
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._plan.tree import Prefix
from .errand import Opened
from .outcome import Outcome
from .parcels import Parcel, attach, with_sources
from .pools import Pool
from .tasks import Task
from .worker import Progress

_BYTES = 48 * 2**20

type _Key = tuple[int, int]  # a fold's number and a prefix's identity


@dataclass(frozen=True)
class _Entry:
    """`progress` is None for a fold that is not worth keeping, so that each task makes its own."""

    progress: Progress | None
    n_bytes: int
    awaited: set[int]


class Shelf:
    """`n_folds` is how many folds are worked on side by side. Every table on it is a `Parcel`."""

    def __init__(self, pool: Pool, n_folds: int) -> None:
        self._pool = pool
        self._n_folds = n_folds
        self._entries: dict[_Key, _Entry] = {}

    def start_of(self, task: Task) -> tuple[Progress, tuple[Prefix, ...]]:
        """The furthest that the task's fold has come, and the stages that remain."""
        for depth in range(len(task.path), 0, -1):
            entry = self._entries.get(_key(task, depth))
            if entry is not None and entry.progress is not None:
                return entry.progress, task.path[depth:]
        return with_sources(Progress(task.fold), self._pool.parcel), task.path

    def opening_for(self, task: Task) -> Task | None:
        """The task that should first fit a stage that this one shares with others, if any."""
        if not task.nodes:
            return None
        for depth, prefix in enumerate(task.path, start=1):
            if len(prefix.children) > 1 and _key(task, depth) not in self._entries:
                return None if self._is_full() else Task(task.fold, task.path[:depth], ())
        return None

    def room(self) -> float:
        """The bytes that one more fold may take."""
        if self._pool.size == self._n_folds == 1 and self._pool.shares_memory:
            return math.inf  # no more than an ordinary fit holds
        return (_BYTES - sum(entry.n_bytes for entry in self._entries.values())) / self._pool.size

    def _is_full(self) -> bool:
        """Costly folds may exceed the room, but only about one for each fold or worker."""
        if self.room() > 0:
            return False
        n_held = sum(entry.n_bytes > 0 for entry in self._entries.values())
        return n_held > max(self._n_folds, self._pool.size)

    def put(self, task: Task, opened: Opened, sent: list[Parcel], awaited: set[int]) -> None:
        parcels = [Parcel(table) for table in opened.tables]
        for parcel in parcels:
            if isinstance(parcel.content, Path):
                weakref.finalize(parcel, _remove, parcel.content)
        progress = opened.progress and attach(opened.progress, sent + parcels)
        self._entries[_key(task, len(task.path))] = _Entry(progress, opened.n_bytes, awaited)

    def release(self, outcome: Outcome) -> None:
        for key, entry in list(self._entries.items()):
            if key[0] == outcome.fold:
                entry.awaited.discard(outcome.index)
            if not entry.awaited:
                del self._entries[key]


def _key(task: Task, depth: int) -> _Key:
    return task.fold.number, id(task.path[depth - 1])


def _remove(path: Path) -> None:
    with suppress(OSError):  # the pool removes its whole folder in the end
        path.unlink()
