"""One ordinary fit: the plain path that every shortcut must match."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from .._inputs.candidates import Candidate
from .._inputs.estimators import (
    Classifier,
    Estimator,
    Features,
    Transformer,
    quick_clone,
)
from .._inputs.rows import Metadata, Route, Rows, private_copy
from .._labels import Labels, distinct
from . import boosters
from .pipelines import Path, Step, put_together, take_apart
from .routing import held_features, routing_is_on
from .stages import Resample, SetAside, Stage, Transform
from .wrappers import fit_through, innermost, passed_on, wrapped


@dataclass(frozen=True)
class Fitted:
    """A fitted candidate, and the fitted steps of an enclosing Pipeline that come before it."""

    model: Classifier
    outer_steps: tuple[Transformer, ...] = ()

    def inputs(self, rows: Rows) -> Features:
        """A private copy of what `model` receives for these rows."""
        X = rows.features()
        for step in self.outer_steps:
            X = step.transform(X)
        return X


@dataclass(frozen=True, eq=False)
class Recipe:
    """How a candidate is fitted: the training rows pass its `stages`, then fit its `classifier`.

    `paths` says where in `template` the candidate's own stages and the classifier belong.
    """

    stages: tuple[Stage, ...]
    classifier: Estimator
    route: Route
    template: Estimator
    paths: tuple[Path, ...]

    def fit(self, train: Rows) -> Fitted:
        steps = []
        for stage in self.stages:
            fitted, train = stage.fit(train)
            steps.append(fitted)
        return self.assemble(steps, fit_classifier(self.classifier, train, self.route))

    def assemble(self, steps: Sequence[Any], classifier: Classifier) -> Fitted:
        """The candidate, from what each stage fitted."""
        outer, own = [], []
        for stage, step in zip(self.stages, steps, strict=True):
            if isinstance(stage, Transform) and stage.is_outer:
                outer.append(step)
            elif not isinstance(stage, SetAside):
                own.append(step)
        model = put_together(self.template, dict(zip(self.paths, [*own, classifier], strict=True)))
        return Fitted(cast(Classifier, model), tuple(outer))


@dataclass(frozen=True, eq=False)
class Cookbook:
    """What the recipes of one search have in common.

    `outer` are the stages of an enclosing Pipeline, and `seed` chooses stopping rows. `metadata` is
    the part that does not describe single rows.
    """

    metadata: Metadata
    seed: int
    outer: tuple[Transform, ...] = ()

    def recipe(self, candidate: Candidate, step_by_step: bool) -> Recipe:
        """Arguments that we must prepare for a booster force `step_by_step`."""
        estimator = candidate.estimator
        carries = held_features(candidate.route) if candidate.preprocessed else ()
        if carries:  # the stages transform these, so the Pipeline has no need to
            estimator = copy.copy(estimator).set_params(transform_input=None)
        *steps, last = take_apart(estimator, candidate.route)
        if carries and not last.path:
            raise ValueError(
                f"The fit parameters {list(carries)} hold features, which cannot be passed through "
                f"the preprocessor of {candidate.name!r}. Make the preprocessor a step of that "
                "candidate, in a Pipeline with transform_input=."
            )
        inner = innermost(last)
        stops = boosters.needs_stopping_rows(inner.estimator, inner.route, self.metadata)
        if not (stops or carries or (step_by_step and not candidate.fits_whole)):
            steps, last = [], Step((), candidate.estimator, candidate.route)
        first: list[Stage] = [SetAside(self.seed)] if stops else []
        return _recipe(candidate.estimator, [*steps, last], [*first, *self.outer], carries)


def _recipe(
    template: Estimator,
    steps: list[Step],
    first: Sequence[Stage] = (),
    carries: tuple[str, ...] = (),
) -> Recipe:
    stages = list(first)
    for step in steps[:-1]:
        if step.resamples:
            stages.append(Resample(step.estimator))
        else:
            is_preprocessor = step.path[0] == 0  # later steps are the candidate's own
            stages.append(Transform(step.estimator, step.route, carries * is_preprocessor))
    paths = tuple(step.path for step in steps)
    return Recipe(tuple(stages), steps[-1].estimator, steps[-1].route, template, paths)


def fit_classifier(estimator: Estimator, train: Rows, route: Route) -> Classifier:
    model, arguments = quick_clone(estimator), train.arguments(route)
    X, y = train.features(), private_copy(train.y)
    classifier = model
    while (inner := wrapped(classifier)) is not None:
        classifier = inner
    needs_codes = boosters.refuses_labels(classifier, train.labels)
    if classifier is model:
        arguments |= boosters.stopping_arguments(model, train, route)
        if needs_codes:
            return cast(Classifier, boosters.fit_encoding_labels(model, X, y, arguments))
        model.fit(X, y, **arguments)
    elif needs_codes or train.stopping is not None:
        stopping = train.stopping
        if stopping is not None:
            own = {name: key for name, key in route.items() if key in stopping.per_row}
            stopping = replace(stopping, per_row=stopping.arguments(own))
        fit_through(model, partial(_fit_wrapped, stopping, distinct(train.labels)), X, y, arguments)
    else:
        model.fit(X, y, **arguments)
    return model


def _fit_wrapped(
    stopping: Rows | None,
    classes: Labels,
    estimator: Estimator,
    X: Features,
    y: Features,
    arguments: Metadata,
) -> Classifier:
    """The fit of what a wrapper holds, on the rows that the wrapper gives it."""
    if stopping is not None and not set(np.asarray(y).tolist()) <= set(classes.tolist()):
        # CalibratedClassifierCV(ensemble=False) fits its folds on the numbers of the classes.
        stopping = replace(stopping, y=np.searchsorted(classes, stopping.labels))
    train = Rows(X, y, shared=arguments, stopping=stopping)
    route = passed_on(estimator, arguments) if routing_is_on() else {key: key for key in arguments}
    if stopping is None:
        return fit_classifier(estimator, train, route)
    return _recipe(estimator, take_apart(estimator, route)).fit(train).model
