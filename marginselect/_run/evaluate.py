"""`evaluate(candidates, folds, board)`: the one way in which a search gets anything fitted."""

import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from joblib import effective_n_jobs

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator
from .._inputs.folds import Fold
from .._model.outcome import Outcome
from .._model.recipe import FitContext, Recipe
from .._model.scoring import Scoring
from .._plan.cost import estimated_seconds
from .._plan.tasks import Cost, Task, plan
from .._private import active_backend
from . import threads
from .backends import backend_name, configured, run_on_dask, run_on_parallel
from .batches import for_a_budget, for_speed
from .callbacks import CallbackTask
from .checkpoint import Checkpoint
from .fitting import run_task
from .processes import run_in_processes
from .progress import ProgressBar, Show
from .schedule import Schedule
from .scoreboard import Scoreboard
from .stage_cache import StageCache
from .worker import forget, run_batch


@dataclass(frozen=True, eq=False)
class Evaluate:
    """Fits and scores candidates on folds, sharing what work it can. A race calls it often.

    `n_features` only informs the estimates of cost. No new candidate starts after `deadline`, on
    the clock of `time.monotonic`, and one may take `timeout` seconds on a fold. If the list of
    candidates `is_ranked`, the time goes to them in that order.
    """

    context: FitContext
    scoring: Scoring
    n_features: int
    share_work: bool = True
    n_jobs: int | None = 1
    deadline: float | None = None
    timeout: float | None = None
    checkpoint: Checkpoint | None = None
    shows_progress: bool = False
    callbacks: CallbackTask | None = None
    is_small: bool = False
    is_ranked: bool = False

    def __call__(
        self,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        board: Scoreboard,
        label: str = "Fitting",
    ) -> None:
        """Put every candidate's outcome on every fold on the board, as far as the time allows."""
        listeners: list[Callable[[Outcome], None]] = [board.add]
        by_number = {fold.number: fold for fold in folds}
        with ExitStack() as stack:
            bar = None
            if self.shows_progress:
                total = len(candidates) * len(folds)
                bar = stack.enter_context(closing(ProgressBar(board, total, label)))
                listeners.append(bar.advance)

            def record(outcome: Outcome) -> None:
                if board.lacks(outcome.index, outcome.fold):
                    # A time-out is also recorded for the folds that a race has yet to reach.
                    for listener in listeners if outcome.fold in by_number else [board.add]:
                        listener(outcome)

            for candidate, fold in product(candidates, folds):
                if candidate.error is not None:
                    record(Outcome.of_error(candidate.index, fold.number, candidate.error))
            candidates = [candidate for candidate in candidates if candidate.error is None]
            if self.checkpoint is not None:
                setting = self.scoring, self.context, self.share_work
                paths = self.checkpoint.paths(candidates, folds, setting)
                for outcome in self.checkpoint.load(paths):
                    record(outcome)
                listeners.insert(0, partial(self.checkpoint.save, paths))
            run: Callable[..., list[Outcome]] = run_task
            if self.callbacks is not None:
                pairs = product(candidates, folds)
                n_fits = sum(board.lacks(own.index, fold.number) for own, fold in pairs)
                search = self.callbacks.search(n_fits)
                stack.enter_context(search.reported())
                run = partial(search.run_task, board.n_folds)
            run = partial(
                run,
                folds=by_number,
                scoring=self.scoring,
                takes_shortcuts=self.takes_shortcuts,
            )
            if candidates:
                self._run(
                    candidates, folds, board, run, record, bar.show if bar else lambda _: None
                )

    @property
    def takes_shortcuts(self) -> bool:
        return self.share_work and not self.scoring.needs_model

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def plan(self, candidates: Iterable[Candidate], cost: Cost) -> list[Task]:
        recipes: dict[int, Recipe] = {}
        for candidate in candidates:
            if candidate.first_threshold in recipes:  # it is fitted in the same way
                first = recipes[candidate.first_threshold]
                recipes[candidate.index] = first.for_template(candidate.estimator)
            elif candidate.error is None:
                recipes[candidate.index] = self.context.recipe(candidate, self.share_work)
        return plan(recipes, cost, self.takes_shortcuts, self.is_small)

    def cost(self, estimator: Estimator, n_rows: int) -> float:
        """A rough number of seconds to fit it on this many rows."""
        return estimated_seconds(estimator, n_rows, self.n_features, len(self.scoring.classes))

    def _run(
        self,
        candidates: list[Candidate],
        folds: Sequence[Fold],
        board: Scoreboard,
        run_task: Callable[..., list[Outcome]],
        record: Callable[[Outcome], None],
        show: Show,
    ) -> None:
        backend, n_jobs = backend_name(self.n_jobs, self.timeout), effective_n_jobs(self.n_jobs)
        order_matters = n_jobs > 1 or self.deadline is not None
        cost = partial(self.cost, n_rows=len(folds[0].train)) if order_matters else lambda _: 0.0
        tasks = self.plan(candidates, cost)

        # One shared fit cannot be spread, so starting and feeding a process would delay it.
        is_lone = len(folds) == len(tasks) == 1 and tasks[0].rule is not None
        is_lone = is_lone and backend == "loky" and self.timeout is None
        cores = 1 if backend == "dask" else threads.cores_each(1 if is_lone else n_jobs)
        stand_ins = threads.restrained(candidates, cores) if n_jobs > 1 else {}
        if stand_ins:
            tasks = self.plan([stand_ins.get(own.index, own) for own in candidates], cost)

        def record_as_given(outcome: Outcome) -> None:
            """The model served must have the user's parameters, and not a stand-in's."""
            record(replace(outcome, fitted=None) if outcome.index in stand_ins else outcome)

        numbers = [fold.number for fold in folds]
        if self.deadline is None:
            batches = for_speed(tasks, numbers, 1 if is_lone else n_jobs)
        else:
            batches = for_a_budget(
                tasks, numbers, [own.index for own in candidates], self.is_ranked
            )
        # Only our own processes report on a batch before it ends.
        is_watched = self.deadline is not None or self.checkpoint or self.shows_progress
        if is_watched and backend in ("dask", "other"):
            batches = [[task] for batch in batches for task in batch]
        if n_jobs > 1:
            batches = threads.with_threads(batches, n_jobs, len(folds[0].train))
        schedule = Schedule(batches, board, self.deadline, record_as_given)
        n_costly = 0 if self.deadline is None else len(folds)  # a budget takes the folds in turn

        if backend == "here" or is_lone:
            cache = StageCache(keeps_earlier=self.deadline is not None, n_costly=n_costly)
            # A lone fit has a worker's limit on threads, since some results depend on their number.
            with threads.at_most(threads.cores_each(n_jobs)) if is_lone else nullcontext():
                while batch := schedule.take():
                    for task in batch:
                        show([task])
                        outcomes = run_task(task, cache=cache)
                        while outcomes:  # a loop variable would hold a model through the next fit
                            schedule.record(outcomes.pop(0))
            return

        token = uuid.uuid4().hex
        run = partial(run_batch, run_task=run_task, token=token, n_costly=n_costly)
        if backend == "loky":
            environment = threads.worker_environment(n_jobs)
            run_in_processes(schedule, configured(run), n_jobs, environment, self.timeout, show)
        elif backend == "dask":
            run_on_dask(schedule, configured(run), n_jobs, partial(forget, token), show)
        else:
            streams = active_backend().supports_return_generator and self.deadline is None
            with ExitStack() as stack:
                stack.callback(forget, token)
                wave = n_jobs if is_watched and not streams else None
                run_on_parallel(schedule, configured(run), n_jobs, wave, show)
