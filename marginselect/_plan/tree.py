"""The tree of shared work: stages that are fitted once, with jobs at its leaves."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent

from .._inputs.estimators import Estimator
from .._model.recipe import Recipe
from .._model.stages import SetAside, Stage, Transform
from .rules import Rule, rule_for


@dataclass(frozen=True)
class Member:
    """A candidate, as its index and the way to fit it."""

    index: int
    recipe: Recipe


@dataclass(frozen=True)
class Job:
    """Classifiers that `rule` serves together; without a rule, a single one."""

    members: tuple[Member, ...]
    rule: Rule | None
    cost: float

    def jobs(self) -> Iterator[Job]:
        yield self

    def __str__(self) -> str:
        how = f"{self.rule.name}: " if self.rule else ""
        name = type(self.members[0].recipe.classifier).__name__
        return f"{how}{name} {[member.index for member in self.members]}"


@dataclass(frozen=True)
class Prefix:
    """A stage that is fitted once for everything below it."""

    stage: Stage
    children: tuple[Prefix | Job, ...]
    cost: float

    def jobs(self) -> Iterator[Job]:
        for child in self.children:
            yield from child.jobs()

    def __str__(self) -> str:
        below = "\n".join(map(str, self.children))
        return f"{self.stage}\n{indent(below, '  ')}"


type Node = Prefix | Job
type Cost = Callable[[Estimator], float]


def plan(members: Sequence[Member], cost: Cost, use_rules: bool) -> tuple[Node, ...]:
    """The work on one fold, with the longest first at every level."""
    return _merge(members, 0, cost, use_rules)


def members_of(nodes: Sequence[Node]) -> Iterator[Member]:
    for node in nodes:
        for job in node.jobs():
            yield from job.members


def is_outer(stage: Stage) -> bool:
    return isinstance(stage, Transform) and stage.is_outer


def _merge(members: Sequence[Member], depth: int, cost: Cost, use_rules: bool) -> tuple[Node, ...]:
    """Nodes for members whose first `depth` stages are the same."""
    by_stage: dict[Hashable, list[Member]] = defaultdict(list)
    by_rule: dict[tuple[Rule | None, Hashable], list[Member]] = defaultdict(list)
    for member in members:
        recipe = member.recipe
        if depth < len(recipe.stages):
            by_stage[recipe.stages[depth].key()].append(member)
            continue
        stops_early = any(isinstance(stage, SetAside) for stage in recipe.stages)
        found = None
        if use_rules and not stops_early:
            found = rule_for(recipe.classifier, recipe.route.keys())
        if found is None:
            by_rule[None, member.index].append(member)
        else:
            rule, key = found
            by_rule[rule, (key, *recipe.route.items())].append(member)

    nodes: list[Node] = []
    for group in by_stage.values():
        stage = group[0].recipe.stages[depth]
        children = _merge(group, depth + 1, cost, use_rules)
        own_cost = 0.0 if isinstance(stage, SetAside) else cost(stage.step)
        nodes.append(Prefix(stage, children, own_cost + sum(child.cost for child in children)))
    for (shared_by, _), group in by_rule.items():
        nodes += _jobs(shared_by, group, cost)
    return tuple(sorted(nodes, key=lambda node: -node.cost))


def _jobs(rule: Rule | None, members: list[Member], cost: Cost) -> list[Job]:
    costs = [cost(member.recipe.classifier) for member in members]
    if rule is not None and len(members) >= rule.fewest_members:
        return [Job(tuple(members), rule, rule.cost(costs))]
    return [Job((member,), None, own) for member, own in zip(members, costs, strict=True)]
