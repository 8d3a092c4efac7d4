"""Candidates whose order is known before any row is seen: one model at several thresholds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from numbers import Real
from typing import Any

from sklearn.pipeline import Pipeline

from .._inputs.candidates import Candidate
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
    by_model: dict[object, dict[int, Any]] = defaultdict(dict)
    recipes = {}
    for candidate in candidates:
        if candidate.error is None and candidate.first_threshold is None:
            recipes[candidate.index] = problem.context.recipe(candidate, step_by_step=True)
        elif candidate.error is None:
            classifier: Any = candidate.estimator
            while isinstance(classifier, Pipeline):
                classifier = classifier.steps[-1][1]
            by_model[candidate.first_threshold][candidate.index] = classifier
    for task in plan(recipes, lambda _: 0.0, use_rules=True):  # thresholds that a grid sets
        if task.rule is THRESHOLDS:
            by_model[task] = {index: own.classifier for index, own in task.recipes.items()}
    for classifiers in by_model.values():
        trend = _common_trend(problem, required, next(iter(classifiers.values())).pos_label)
        risks = {}
        for index, classifier in classifiers.items():
            if trend and isinstance(classifier.threshold, Real):
                risks[index] = -trend * float(classifier.threshold)
        if risks:
            yield sorted(risks, key=risks.__getitem__)


def _common_trend(problem: Problem, required: Collection[str], label: object) -> int:
    """1 if every required score tends to rise with the threshold, -1 if each falls, or else 0."""
    classes = problem.scoring.classes.tolist()
    positive = classes.index(label) if label in classes else 1
    trends = set()
    for scorer in problem.scoring.scorers:
        if scorer.name in required and scorer.metric is not None:
            trends.add(scorer.metric.trend_with_threshold(positive))
    return trends.pop() if len(trends) == 1 else 0
