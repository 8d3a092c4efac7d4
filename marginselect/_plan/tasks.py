"""The plan for a fold: which candidates one fit serves, and which stages they share with others."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from .._inputs.estimators import Estimator
from .._model.recipe import Recipe
from .._model.stages import SetAside
from .rules import Rule, rule_for

type Cost = Callable[[Estimator], float]


class SharedStage(NamedTuple):
    """A place in the plan. Tasks whose stages have the same `number` need only one fit of it."""

    number: int
    cost: float
    n_candidates: int


@dataclass(frozen=True, eq=False)
class Task:
    """Candidates that `rule` serves together on one fold; without a rule, a single one.

    `recipes` has them by index, and `path` has an entry for each of their stages. `cost` is in
    estimated seconds, without the stages. The fit may use `threads` cores.
    """

    recipes: Mapping[int, Recipe]
    path: tuple[SharedStage, ...]
    rule: Rule | None
    cost: float
    fold: int = 0
    threads: int = 1

    @property
    def recipe(self) -> Recipe:
        """The first, which stands for all in its stages and its type of classifier."""
        return next(iter(self.recipes.values()))


def plan(
    recipes: Mapping[int, Recipe], cost: Cost, use_rules: bool, is_small: bool = False
) -> list[Task]:
    """Tasks behind the same stage are side by side, with the longest work first at every level."""
    rules = {}
    for index, recipe in recipes.items() if use_rules else ():
        rules[index] = rule_for(recipe.classifier, recipe.route.keys(), is_small)
    return _tasks_behind((), recipes, cost, rules, count())


def cost_of(tasks: Sequence[Task], depth: int = 0) -> float:
    """The seconds for these tasks on one fold, if their first `depth` stages are fitted already."""
    stages = {stage for task in tasks for stage in task.path[depth:]}
    return sum(task.cost for task in tasks) + sum(stage.cost for stage in stages)


def _tasks_behind(
    path: tuple[SharedStage, ...],
    recipes: Mapping[int, Recipe],
    cost: Cost,
    rules: Mapping[int, tuple[Rule, Hashable] | None],
    numbers: Iterator[int],
) -> list[Task]:
    depth = len(path)
    by_stage: dict[Hashable, dict[int, Recipe]] = defaultdict(dict)
    by_rule: dict[tuple[Rule | None, Hashable], dict[int, Recipe]] = defaultdict(dict)
    for index, recipe in recipes.items():
        if depth < len(recipe.stages):
            by_stage[recipe.stages[depth].key()][index] = recipe
            continue
        found = rules.get(index)
        if found is None:
            by_rule[None, index][index] = recipe
        else:
            rule, key = found
            by_rule[rule, (key, *recipe.route.items())][index] = recipe

    branches = []
    for group in by_stage.values():
        stage = next(iter(group.values())).stages[depth]
        seconds = 0.0 if isinstance(stage, SetAside) else cost(stage.estimator)
        shared = SharedStage(next(numbers), seconds, len(group))
        branches.append(_tasks_behind((*path, shared), group, cost, rules, numbers))
    for (shared_by, _), group in by_rule.items():
        costs = [cost(recipe.classifier) for recipe in group.values()]
        if shared_by is not None and len(group) >= shared_by.fewest_members:
            branches.append([Task(group, path, shared_by, shared_by.cost(costs))])
            continue
        for index, seconds in zip(group, costs, strict=True):
            branches.append([Task({index: group[index]}, path, None, seconds)])
    branches.sort(key=lambda branch: -cost_of(branch, depth))
    return [task for branch in branches for task in branch]
