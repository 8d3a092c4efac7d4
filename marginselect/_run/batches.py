"""Cuts a plan into the batches of tasks that workers take, and puts those in order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from .._plan.tasks import Task, cost_of

type Batch = list[Task]  # all on one fold

_BATCHES_PER_WORKER = 4  # enough pieces to even out the errors in the cost estimates
_QUICK_SECONDS = 0.1


def for_speed(tasks: Sequence[Task], folds: Sequence[int], n_workers: int) -> list[Batch]:
    """Few batches, the longest first."""
    wholes = [[replace(task, fold=fold) for task in tasks] for fold in folds]
    if n_workers == 1:
        return wholes
    piece = cost_of(tasks) * len(folds) / (n_workers * _BATCHES_PER_WORKER)
    by_fold = []
    for position, whole in enumerate(wholes):
        # While there is a fold for every worker, no stage need be fitted by two of them.
        keeps_stages_whole = len(folds) - position >= n_workers
        by_fold.append(_cut(whole, 0, piece, keeps_stages_whole))
    batches = [batch for turn in zip_longest(*by_fold) for batch in turn if batch]
    return sorted(batches, key=lambda batch: -own_cost(batch))


def for_a_budget(
    tasks: Sequence[Task], folds: Sequence[int], listed: list[int], is_ranked: bool
) -> list[Batch]:
    """Each task on all folds before the next, so that what was started is of use.

    The types of classifier get equal shares of the estimated time, and each takes its candidates in
    order. So wherever the time runs out, no type has crowded out the others. But if a race has
    ranked the indices as they are `listed`, that order stands.
    """
    place = {index: position for position, index in enumerate(listed)}
    tasks = sorted(tasks, key=lambda task: place[next(iter(task.recipes))])
    if not is_ranked:
        spent: dict[type, float] = defaultdict(float)
        turn = {}
        for task in tasks:
            spent[type(task.recipe.classifier)] += task.cost
            turn[task] = spent[type(task.recipe.classifier)]
        tasks.sort(key=turn.__getitem__)
    return [[replace(task, fold=fold)] for task in tasks for fold in folds]


def own_cost(batch: Batch) -> float:
    """Without the stages that it shares with other batches."""
    n_candidates: dict[int, int] = defaultdict(int)
    seconds = 0.0
    for task in batch:
        seconds += task.cost
        for stage in task.path:
            n_candidates[stage.number] += len(task.recipes)
            if n_candidates[stage.number] == stage.n_candidates:
                seconds += stage.cost
    return seconds


def _cut(tasks: Batch, depth: int, piece: float, keeps_stages_whole: bool) -> Iterator[Batch]:
    """These tasks share `depth` stages. Quick ones travel together, since a round trip or fitting
    those stages again would take longer.
    """
    path_cost = sum(stage.cost for stage in tasks[0].path[:depth])
    limit = min(piece / 2, max(_QUICK_SECONDS, 4 * path_cost))
    batch: Batch = []
    seconds = 0.0
    for _, group in groupby(tasks, key=lambda task: task.path[depth : depth + 1] or task):
        branch = list(group)
        cost = cost_of(branch, depth)
        if len(branch[0].path) > depth and cost > piece and not keeps_stages_whole:
            yield from _cut(branch, depth + 1, piece, False)
            continue
        if batch and seconds + cost > limit:
            yield batch
            batch, seconds = [], 0.0
        batch += branch
        seconds += cost
    if batch:
        yield batch
