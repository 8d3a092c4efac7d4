"""`evaluate(candidates, folds)`: the one way in which a search gets anything fitted and scored."""

import math
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator
from .._inputs.folds import Fold
from .._model.recipe import Cookbook
from .._model.scoring import Scoring
from .._plan.cost import estimated_seconds
from .._plan.tree import Cost, Member, Node, plan
from .checkpoint import Checkpoint
from .dispatch import Dispatcher, Limits
from .outcome import Outcome
from .pools import Pool
from .tally import ShownTally, Tally
from .tasks import Task, for_a_budget, for_speed, job_by_job
from .threads import at_most, restrained


@dataclass(frozen=True, eq=False)
class Evaluate:
    """Fits and scores candidates on folds, sharing what work it can. A strategy may call it often.

    `n_features` only informs the estimates of cost. `checkpoint` is a folder of earlier outcomes.
    """

    cookbook: Cookbook
    scoring: Scoring
    n_features: int
    share_work: bool = True
    pool: Pool = field(default_factory=Pool)
    limits: Limits = field(default_factory=Limits)
    checkpoint: str | os.PathLike[str] | None = None
    shows_progress: bool = False

    def __call__(
        self, candidates: Sequence[Candidate], folds: Iterable[Fold]
    ) -> Generator[Outcome]:
        """One outcome for every candidate on every fold, in any order.

        However late it is, one candidate at least gets a score on every fold, if any can.
        """
        folds = list(folds)
        kind = ShownTally if self.shows_progress else Tally
        with closing(kind(candidates, folds)) as tally:
            with closing(self._outcomes(candidates, folds, tally)) as outcomes:
                for outcome in outcomes:
                    tally.add(outcome)
                    yield outcome
            for candidate, fold in product(candidates, folds):
                if tally.lacks(candidate.index, fold.number):
                    yield Outcome(candidate.index, fold.number, "not run")

    def is_late(self) -> bool:
        """Whether `max_time` has passed."""
        return self.limits.is_late()

    def plan(self, candidates: Iterable[Candidate], n_rows: int) -> tuple[Node, ...]:
        """How these candidates would be fitted on this many rows."""
        return self._plan(candidates, partial(self.cost, n_rows=n_rows))

    def _plan(self, candidates: Iterable[Candidate], cost: Cost) -> tuple[Node, ...]:
        members = []
        for candidate in candidates:
            if candidate.error is None:
                recipe = self.cookbook.recipe(candidate, step_by_step=self.share_work)
                members.append(Member(candidate.index, recipe))
        use_rules = self.share_work and not self.scoring.needs_model
        return plan(members, cost, use_rules)

    def cost(self, estimator: Estimator, n_rows: int) -> float:
        """A rough number of seconds to fit it on this many rows."""
        return estimated_seconds(estimator, n_rows, self.n_features, len(self.scoring.classes))

    @property
    def _is_watched(self) -> bool:
        """Whether anything must know when each candidate starts or ends."""
        return self.limits != Limits() or self.checkpoint is not None or self.shows_progress

    def _outcomes(
        self, candidates: Sequence[Candidate], folds: list[Fold], tally: Tally
    ) -> Generator[Outcome]:
        """Those that are known already, and then the others as they are found."""
        for candidate, fold in product(candidates, folds):
            if candidate.error is not None:
                yield Outcome.of_error(candidate.index, fold.number, candidate.error, "failed")
        candidates = [candidate for candidate in candidates if candidate.error is None]
        if self.checkpoint is None:
            yield from self._fit(candidates, folds, tally)
            return
        setting = self.scoring, self.cookbook, self.share_work
        checkpoint = Checkpoint(self.checkpoint, candidates, folds, setting, self.limits.timeout)
        for candidate, fold in product(candidates, folds):
            saved = checkpoint.load(candidate.index, fold.number)
            if saved is not None:
                yield saved
        with closing(self._fit(candidates, folds, tally)) as outcomes:
            for outcome in outcomes:
                checkpoint.save(outcome)
                yield outcome

    def _fit(
        self, candidates: list[Candidate], folds: list[Fold], tally: Tally
    ) -> Generator[Outcome]:
        cost: Cost = partial(self.cost, n_rows=len(folds[0].train))
        if self.pool.size == 1 and self.limits.deadline == math.inf:
            cost = _no_estimate  # the order of the work does not matter
        nodes = self._plan(candidates, cost)
        is_lone = len(folds) == 1 and self._is_better_here(nodes)
        stand_ins = {}
        if self.pool.size > 1:
            stand_ins = restrained(candidates, self.pool.most_cores if is_lone else self.pool.cores)
        if stand_ins:
            nodes = self._plan([stand_ins.get(own.index, own) for own in candidates], cost)
        pool = Pool() if is_lone else self.pool
        tasks = self._tasks([Task(fold, (), nodes) for fold in folds], candidates, pool.size)
        dispatcher = Dispatcher(
            tasks, pool, self.pool.size, self.scoring, self.limits, tally, not self._is_watched
        )
        found = dispatcher.run()
        # A lone fit has a worker's limit on threads, since some results depend on their number.
        with closing(found), at_most(self.pool.cores) if is_lone else nullcontext():
            for outcome in found:
                if outcome.index in stand_ins:  # the model served has the user's parameters
                    outcome = replace(outcome, fitted=None)
                yield outcome

    def _is_better_here(self, nodes: Sequence[Node]) -> bool:
        """One shared fit cannot be spread, so starting and feeding a process would delay it."""
        if not self.pool.is_loky or self.limits.timeout is not None or len(nodes) != 1:
            return False
        job, *others = nodes[0].jobs()
        return job.rule is not None and not others

    def _tasks(
        self, wholes: list[Task], candidates: Sequence[Candidate], n_workers: int
    ) -> list[Task]:
        if self.limits.deadline < math.inf:
            return for_a_budget(wholes, [candidate.index for candidate in candidates])
        if self._is_watched:
            return job_by_job(wholes)
        return for_speed(wholes, n_workers)


def _no_estimate(estimator: Estimator) -> float:
    return 0.0
