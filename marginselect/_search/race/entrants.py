"""What is raced: candidates that share a fit, their costs, and their quicker stand-ins."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ..._inputs.candidates import Candidate
from ..._inputs.estimators import Estimator, Params, library, parts
from ..._metrics.orderings import may_score_calibration
from ..._model.pipelines import take_apart
from ..._model.scoring import Scoring
from ..._plan.cost import (
    ensemble_size,
    has_valid_size_and_rate,
    is_booster,
    is_forest,
    learning_rate,
)
from ..._plan.tasks import Task
from ..._run.evaluate import Evaluate


@dataclass(frozen=True, eq=False)
class Entrant:
    """Candidates that one fit serves, such as a booster at several sizes. They go on together.

    `cost` is in estimated seconds, with an even share of the preprocessing steps that it has in
    common with others. `cost_alone` includes those steps in full.
    """

    candidates: tuple[Candidate, ...]
    classifier: Estimator
    cost: float
    cost_alone: float

    @property
    def kind(self) -> tuple[type, ...]:
        """The class of the model, and of any that it wraps."""
        return tuple(type(part) for part, _ in parts(self.classifier))

    @property
    def is_frozen(self) -> bool:
        """A model that was fitted beforehand may have seen the rows that a round scores on."""
        return FrozenEstimator in self.kind

    def only(self, indices: Collection[int]) -> Entrant:
        kept = tuple(candidate for candidate in self.candidates if candidate.index in indices)
        return replace(self, candidates=kept)


def entrants_of(
    candidates: Collection[Candidate], planner: Evaluate, n_rows: int, n_folds: int = 1
) -> list[Entrant]:
    by_index = {candidate.index: candidate for candidate in candidates}
    cost = partial(planner.cost, n_rows=n_rows)
    tasks: list[Task] = []
    for task in planner.plan(candidates, cost):
        apart = []
        for index, recipe in task.recipes.items():
            apart.append(replace(task, recipes={index: recipe}, cost=cost(recipe.classifier)))
        # Where every candidate adds to the cost, as an SVC does, each is an entrant of its own.
        tasks += apart if task.cost > 1.2 * max(own.cost for own in apart) else [task]
    n_sharing = Counter(stage for task in tasks for stage in task.path)
    entrants = []
    for task in tasks:
        shared = sum(stage.cost / n_sharing[stage] for stage in task.path)
        whole = sum(stage.cost for stage in task.path)
        costs = n_folds * (task.cost + shared), n_folds * (task.cost + whole)
        own = tuple(by_index[index] for index in task.recipes)
        entrants.append(Entrant(own, task.recipe.classifier, *costs))
    return entrants


def candidates_of(entrants: Iterable[Entrant]) -> Iterator[Candidate]:
    for entrant in entrants:
        yield from entrant.candidates


def lightened(candidate: Candidate, scoring: Scoring, is_one_kind: bool) -> Candidate:
    """The candidate with smaller ensembles, as far as that leaves its rank much the same."""
    estimator = clone(candidate.estimator)
    is_calibration_scored = any(may_score_calibration(own.function) for own in scoring.scorers)
    for part, params in parts(_classifier(estimator)):
        if not has_valid_size_and_rate(part, params):
            continue  # a stand-in must not succeed where its candidate will fail
        if is_booster(part):
            _shorten_booster(part, params, is_one_kind, is_calibration_scored)
        elif is_forest(part) and not is_calibration_scored:  # few trees give coarse probabilities
            name, size = ensemble_size(part, params)
            part.set_params(**{name: math.ceil(max(size / 4, min(size, 25)))})
    return replace(candidate, estimator=estimator, parts=[part for part, _ in parts(estimator)])


def _shorten_booster(
    booster: Estimator, params: Params, is_one_kind: bool, is_calibration_scored: bool
) -> None:
    """Fewer rounds, with longer steps to make up for them."""
    size_name, rounds = ensemble_size(booster, params)
    rate_name, rate = learning_rate(booster, params)
    factor, fewest_rounds, highest_rate = 4.0, 25, 0.2
    if is_one_kind and not is_calibration_scored:
        factor, fewest_rounds, highest_rate = 10.0, 10, 0.4
    factor = min(factor, rounds / fewest_rounds)
    if is_calibration_scored:  # the steps must add up to as much as before
        factor = min(factor, highest_rate / rate)
    if factor <= 1:
        return
    changes = {size_name: round(rounds / factor), rate_name: min(rate * factor, highest_rate)}
    sets_own_rate = library(booster) == "catboost" and params.get(rate_name) is None
    if sets_own_rate or rate >= highest_rate:
        del changes[rate_name]
    booster.set_params(**changes)


def _classifier(estimator: Estimator) -> Estimator:
    return take_apart(estimator, {})[-1].estimator


def n_trees(candidate: Candidate) -> float:
    forest = _classifier(candidate.estimator)
    return ensemble_size(forest, forest.get_params(deep=False))[1]
