"""Carrying out one task: fit its candidates on a fold, and score them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import cast

from numpy.typing import ArrayLike

from .._inputs.estimators import Classifier
from .._inputs.folds import Fold
from .._model.outcome import Outcome, merit
from .._model.recipe import fit_classifier
from .._model.responses import NoShortcut, Responses
from .._model.scoring import Scoring
from .._plan.rules import Rule, Workload
from .._plan.tasks import Task
from .arrays import as_arrays
from .stage_cache import Announce, StageCache
from .threads import spare_cores

type _MakeOutcome = Callable[[int, Classifier | None, Responses], Outcome]


def run_task(
    task: Task,
    folds: Mapping[int, Fold],
    scoring: Scoring,
    takes_shortcuts: bool,
    cache: StageCache,
    announce: Announce = lambda depth, fold: None,
) -> list[Outcome]:
    """An outcome for each candidate. Ordinary fits cover whatever a rule leaves or breaks on.

    `announce` hears the depth of each stage as its fit starts, and then None for the classifier.
    """
    raw = folds[task.fold]
    fold = cache.prepared(task, raw, announce)
    if isinstance(fold, Outcome):
        return [replace(fold, index=index) for index in task.recipes]
    announce(None, fold)
    if takes_shortcuts:
        fold = as_arrays(fold, task)

    def score(index: int, model: Classifier | None, responses: Responses) -> Outcome:
        fitted = None if model is None else task.recipes[index].assemble(fold.steps, model)
        return scoring.outcome(index, responses, raw, fitted)

    served: list[Outcome] = []
    errors: list[str] = []
    if task.rule is not None:
        start = time.perf_counter()
        served = _with_one_model(_by_rule(task.rule, task, fold, score, errors))
        seconds = time.perf_counter() - start - sum(own.score_time for own in served)
        fit_time = fold.seconds_each + seconds / max(len(served), 1)
        served = [replace(own, fit_time=fit_time) for own in served]
    done = {outcome.index for outcome in served}
    alone = (_fit_alone(index, task, fold, score) for index in task.recipes if index not in done)
    if errors:
        alone = (replace(outcome, rule_error=errors[0]) for outcome in alone)
    return served + _with_one_model(alone)


def _by_rule(
    rule: Rule, task: Task, fold: Fold, score: _MakeOutcome, errors: list[str]
) -> Iterator[Outcome]:
    """What the rule can give. If it breaks, the cause is added to `errors`."""
    train, route, indices = fold.train, task.recipe.route, list(task.recipes)
    workload = Workload(
        train.features,
        cast(ArrayLike, train.y),
        fold.validation.features,
        cast(ArrayLike | None, train.arguments(route).get("sample_weight")),
        partial(fit_classifier, train=train, route=route),
        task.threads,
    )
    classifiers = [cast(Classifier, recipe.classifier) for recipe in task.recipes.values()]
    try:
        for position, shortcut in rule.fit(classifiers, workload):
            model = shortcut.like if shortcut.is_ordinary else None
            features = fold.validation.features if shortcut.is_ordinary else None
            responses = Responses(shortcut.like, features, shortcut.outputs)
            try:
                outcome = score(indices[position], model, responses)
            except NoShortcut:
                continue
            if outcome.failure is not None:
                raise outcome.failure.error
            yield replace(outcome, shortcut=shortcut.name or rule.name)
    except Exception as error:
        errors.append(f"{rule.name}: {type(error).__name__}: {error}")


def _fit_alone(index: int, task: Task, fold: Fold, score: _MakeOutcome) -> Outcome:
    recipe, start = task.recipes[index], time.perf_counter()
    try:
        with spare_cores([recipe.classifier], task.threads):
            model = fit_classifier(recipe.classifier, fold.train, recipe.route)
    except Exception as error:
        outcome = Outcome.of_error(index, fold.number, error)
        return replace(outcome, fit_time=time.perf_counter() - start)
    fit_time = fold.seconds_each + time.perf_counter() - start
    outcome = score(index, model, Responses(model, fold.validation.features))
    return replace(outcome, fit_time=fit_time)


def _with_one_model(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Lets go of each model as soon as a better one has come."""
    others, holders = [], []
    for outcome in outcomes:
        if outcome.fitted is None:
            others.append(outcome)
            continue
        holders.append(outcome)
        holders.sort(key=lambda own: merit(own.score, own.index))
        if len(holders) > 1:
            others.append(replace(holders.pop(0), fitted=None))
    return others + holders
