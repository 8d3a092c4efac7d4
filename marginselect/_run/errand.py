"""A task as a worker receives it, and the answer that goes back."""

import faulthandler
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from .._plan.tree import Node
from .outcome import Outcome
from .parcels import attach, detach, rough_bytes, to_file, unpacked
from .worker import Progress, Shared, Worker

_COSTLY_RATE = 3e-8  # seconds of computing a byte: about ten times what a scaler takes
_COSTLY_WAIT = 30.0  # seconds, for stages that leave the work to other processes or machines


@dataclass(frozen=True)
class Opened:
    """A fold after some stages, detached from its tables: those that were sent, then `tables`.

    `progress` is None if the new tables are too large to keep, and quick to make again.
    """

    progress: Progress | None
    tables: tuple[object, ...] = ()
    n_bytes: int = 0


type Answer = Opened | Iterable[Outcome]


@dataclass(frozen=True)
class Alarm:
    """Ends the process after `seconds`, even inside native code, and leaves a `note` of where."""

    seconds: float
    note: Path

    @contextmanager
    def set(self) -> Iterator[None]:
        with self.note.open("w") as note:
            faulthandler.dump_traceback_later(max(self.seconds, 1e-3), file=note, exit=True)
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()
        self.note.unlink()

    def traceback(self) -> str:
        """Where the process was when the alarm went off; empty if it did not."""
        return self.note.read_text(errors="replace") if self.note.exists() else ""


@dataclass(frozen=True, eq=False)
class Errand:
    """Fit the stages in `path` from `progress` on, and then run `nodes` or else return the fold.

    That fold may take `room` bytes, unless it was costly. Its tables go to `folder`, if given.
    """

    worker: Worker
    progress: Progress
    path: tuple[Shared, ...]
    nodes: tuple[Node, ...]
    room: float
    folder: Path | None
    alarm: Alarm | None

    def run_here(self, *tables: object) -> Answer:
        """Outcomes come one by one, as they are asked for."""
        progress, start = attach(self.progress, tables), os.times().user
        for shared in self.path:
            below = self.worker.open(shared, progress)
            if not isinstance(below, Progress):
                return below
            progress = below
        if self.nodes:
            return self.worker.run_all(self.nodes, progress)
        known = list(tables)
        progress = detach(progress, known)
        new = tuple(known[len(tables) :])
        n_bytes = sum(map(rough_bytes, new))
        waited = progress.elapsed - self.progress.elapsed
        is_costly = waited > _COSTLY_WAIT or os.times().user - start > n_bytes * _COSTLY_RATE
        if n_bytes > self.room and not is_costly:
            return Opened(None)
        return Opened(progress, new, n_bytes)

    def run_away(self, *contents: object) -> Answer:
        """In a worker, which answers once."""
        tables = list(map(unpacked, contents))
        with self.alarm.set() if self.alarm else nullcontext():
            answer = self.run_here(*tables)
            if not isinstance(answer, Opened):
                return _with_one_model(answer)
        if self.folder is None:
            return answer
        return replace(answer, tables=tuple(to_file(own, self.folder) for own in answer.tables))


def _with_one_model(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Only the best model is worth sending back."""
    others: list[Outcome] = []
    leader: list[Outcome] = []
    for outcome in outcomes:
        if outcome.fitted is None:
            others.append(outcome)
        elif leader and leader[0].standing > outcome.standing:
            others.append(replace(outcome, fitted=None))
        else:
            others += [replace(beaten, fitted=None) for beaten in leader]
            leader = [outcome]
    return others + leader
