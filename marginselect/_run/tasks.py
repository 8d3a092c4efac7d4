"""Cuts a plan into the pieces that workers take, and puts those in order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from .._inputs.folds import Fold
from .._plan.tree import Job, Node, Prefix, members_of

_TASKS_PER_WORKER = 4  # enough pieces to even out the errors in the cost estimates
_BUNDLE_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Task:
    """The `nodes` behind the stages in `path`, on one fold.

    A task without nodes only fits those stages, for other tasks to start from. A task
    `is_suspect` if it was running when a worker died, and `died_alone` if no other was.
    """

    fold: Fold
    path: tuple[Prefix, ...]
    nodes: tuple[Node, ...]
    is_suspect: bool = False
    died_alone: bool = False

    @property
    def cost(self) -> float:
        return sum(node.cost for node in self.nodes)

    @property
    def indices(self) -> list[int]:
        """The candidates that depend on this task."""
        return [member.index for member in members_of(self.nodes or self.path[-1:])]

    @property
    def job(self) -> Job | None:
        """Its only job, if it consists of one."""
        if len(self.nodes) == 1 and isinstance(self.nodes[0], Job):
            return self.nodes[0]
        return None

    def one_by_one(self) -> Iterator[Task]:
        """A task for each job, with those behind one stage side by side."""
        for node in self.nodes:
            if isinstance(node, Job):
                yield Task(self.fold, self.path, (node,))
            else:
                yield from Task(self.fold, (*self.path, node), node.children).one_by_one()

    def parts(self) -> list[Task]:
        """Smaller tasks that do the same; none if this is one ordinary fit, or fits only stages."""
        if self.job is None:
            return list(self.one_by_one())
        if self.job.rule is None:
            return []
        parts = []
        for member in self.job.members:
            parts.append(Task(self.fold, self.path, (Job((member,), None, self.job.cost),)))
        return parts

    def only(self, indices: Collection[int]) -> Task:
        """Without the other members of its job."""
        if self.job is None:
            return self
        members = tuple(member for member in self.job.members if member.index in indices)
        return replace(self, nodes=(replace(self.job, members=members),))


def for_speed(wholes: Sequence[Task], n_workers: int) -> list[Task]:
    """Few tasks, the longest first. `wholes` has a task for each fold."""
    if n_workers == 1:
        return list(wholes)
    piece = sum(task.cost for task in wholes) / (n_workers * _TASKS_PER_WORKER)
    tasks: list[Task] = []
    for position, whole in enumerate(wholes):
        # While there is a fold for every worker, transformed rows need not travel.
        keeps_stages_whole = len(wholes) - position >= n_workers
        tasks += _cut(whole, piece, keeps_stages_whole)
    return sorted(tasks, key=lambda task: -task.cost)


def job_by_job(wholes: Sequence[Task]) -> list[Task]:
    tasks: list[Task] = []
    for whole in wholes:
        tasks += whole.one_by_one()
    return tasks


def for_a_budget(wholes: Sequence[Task], listed: Sequence[int]) -> list[Task]:
    """Each job on all folds before the next job, so that what was started is of use.

    The types of classifier get equal shares of the estimated time, and each takes its candidates in
    order. So wherever the time runs out, no type has crowded out the others. But if the indices are
    not `listed` in their own order, a strategy has ranked them, and that order stands.
    """
    place = {index: position for position, index in enumerate(listed)}
    tasks = sorted(job_by_job(wholes), key=lambda task: place[task.indices[0]])
    if list(listed) != sorted(listed):
        return tasks
    spent: dict[tuple[type, int], float] = defaultdict(float)
    turn = {}
    for task in tasks:
        account = type(next(members_of(task.nodes)).recipe.classifier), task.fold.number
        spent[account] += task.cost
        turn[task] = spent[account]
    return sorted(tasks, key=turn.__getitem__)


def _cut(task: Task, piece: float, keeps_stages_whole: bool) -> Iterator[Task]:
    """Quick nodes travel together: a round trip, or fitting `path` again, takes longer."""
    path_cost = 0.0
    for prefix in task.path:
        path_cost += prefix.cost - sum(child.cost for child in prefix.children)
    limit = min(piece / 2, max(_BUNDLE_SECONDS, 4 * path_cost))
    bundle: list[Node] = []
    seconds = 0.0
    for node in task.nodes:
        if isinstance(node, Prefix) and node.cost > piece and not keeps_stages_whole:
            yield from _cut(Task(task.fold, (*task.path, node), node.children), piece, False)
            continue
        if bundle and seconds + node.cost > limit:
            yield replace(task, nodes=tuple(bundle))
            bundle, seconds = [], 0.0
        bundle.append(node)
        seconds += node.cost
    if bundle:
        yield replace(task, nodes=tuple(bundle))
