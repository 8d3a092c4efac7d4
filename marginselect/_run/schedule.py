"""Which batch a free worker takes next, and what follows when a worker ends."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from .._model.failures import Failure
from .._model.outcome import Outcome, Status
from .._plan.rules.thresholds import THRESHOLDS
from .._plan.tasks import Task
from .batches import Batch, own_cost
from .scoreboard import Scoreboard

_CRASH = (
    "The worker process died while it ran this candidate, each time that it was tried. The usual "
    "causes are too little memory and a fault in native code."
)


class Schedule:
    """The `batches` that are waiting, less whatever `board` has by the time that they are taken.

    No new candidate starts after `deadline`, on the clock of `time.monotonic`. Whoever runs a task
    hands its outcomes to `record`, which puts them on the board.
    """

    def __init__(
        self,
        batches: Iterable[Batch],
        board: Scoreboard,
        deadline: float | None,
        record: Callable[[Outcome], None],
    ) -> None:
        self.waiting = deque(batches)
        self._folds = {batch[0].fold for batch in self.waiting}
        self._indices = {
            index for batch in self.waiting for task in batch for index in task.recipes
        }
        self.record = record
        self._board = board
        self._deadline = deadline
        self._started: set[int] = set()

    def take(self, is_alone: bool = True, previous: Task | None = None) -> Batch:
        """The next batch for a worker that last ran `previous`; empty if none may start now.

        When the time is up, candidates are still tried one by one until there is a pick.
        """
        is_late = self._deadline is not None and time.monotonic() >= self._deadline
        may_start_any = not is_late or (is_alone and not self._has_pick())
        if previous is not None and self._deadline is None:
            self._favour_fitted_stages(previous)
        position = 0
        while position < len(self.waiting):
            batch = self._still_needed(self.waiting[position])
            indices = {index for task in batch for index in task.recipes}
            if batch and not may_start_any and indices.isdisjoint(self._started):
                position += 1
                continue
            del self.waiting[position]
            if batch:
                self._started |= indices
                return batch
        return []

    def _has_pick(self) -> bool:
        has_score = self._board.has_score
        return any(all(has_score(index, fold) for fold in self._folds) for index in self._indices)

    def _still_needed(self, batch: Batch) -> Batch:
        needed = []
        for task in batch:
            recipes = {i: own for i, own in task.recipes.items() if self._board.lacks(i, task.fold)}
            if len(recipes) == len(task.recipes):
                needed.append(task)
            elif recipes:
                needed.append(replace(task, recipes=recipes))
        return needed

    def give_up(self, task: Task, depth: int | None, failure: Failure | None = None) -> None:
        """The task ended its worker while it fitted the stage at `depth`, or else its classifier.

        `failure` describes a time-out, and there is none for a crash.
        """
        indices = list(task.recipes)
        if depth is not None and depth < len(task.path):
            for batch in self.waiting:
                for other in batch:
                    if task.path[depth] in other.path:
                        indices += other.recipes
        elif task.rule not in (None, THRESHOLDS):  # a small forest must not suffer for a large one
            for index in reversed(indices):
                alone = replace(task, recipes={index: task.recipes[index]}, rule=None)
                self.waiting.appendleft([alone])
            return
        status: Status = "crashed" if failure is None else "timed out"
        failure = failure or Failure.of(RuntimeError(_CRASH))
        for index in dict.fromkeys(indices):
            for fold in range(self._board.n_folds):  # on all, since it can no longer win
                if self._board.lacks(index, fold):
                    self.record(Outcome(index, fold, status, failure=failure))

    def _favour_fitted_stages(self, previous: Task) -> None:
        """A batch moves to the front if the stages that the worker holds for it are worth more
        than starting the longest batch first.
        """

        def urgency(batch: Batch) -> float:
            held = set(previous.path) if batch[0].fold == previous.fold else set()
            return own_cost(batch) + sum(stage.cost for stage in held & set(batch[0].path))

        if previous.path and self.waiting:
            batch = max(self.waiting, key=urgency)
            self.waiting.remove(batch)
            self.waiting.appendleft(batch)
