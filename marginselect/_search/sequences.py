"""Candidates whose order is known before any row is seen: one model at several thresholds."""

from collections.abc import Collection, Iterator, Sequence
from numbers import Real

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator
from .._plan.rules.thresholds import THRESHOLDS
from .._plan.tasks import plan
from .problem import Problem


def threshold_sequences(
    problem: Problem, candidates: Sequence[Candidate], required: Collection[str]
) -> Iterator[list[int]]:
    """For each such model, its candidates from the likeliest to meet `required` to the least.

    A wrong order would only lose power. Without a trend common to all `required`, there is none.
    """
    if not required:
        return
    recipes = {}
    for candidate in candidates:
        if candidate.error is None:
            recipes[candidate.index] = problem.context.recipe(candidate, step_by_step=True)
    for task in plan(recipes, lambda _: 0.0, use_rules=True):
        if task.rule is not THRESHOLDS:
            continue
        trend = _common_trend(problem, required, task.recipe.classifier)
        risks = {}
        for index, recipe in task.recipes.items():
            threshold = recipe.classifier.get_params(deep=False)["threshold"]
            if trend and isinstance(threshold, Real):
                risks[index] = -trend * float(threshold)
        if risks:
            yield sorted(risks, key=risks.__getitem__)


def _common_trend(problem: Problem, required: Collection[str], classifier: Estimator) -> int:
    """1 if every required score tends to rise with the threshold, -1 if each falls, or else 0."""
    classes = problem.scoring.classes.tolist()
    label = classifier.get_params(deep=False)["pos_label"]
    positive = classes.index(label) if label in classes else 1
    trends = set()
    for scorer in problem.scoring.scorers:
        if scorer.name in required and scorer.metric is not None:
            trends.add(scorer.metric.trend_with_threshold(positive))
    return trends.pop() if len(trends) == 1 else 0
