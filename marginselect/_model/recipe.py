"""One ordinary fit: the plain path that every shortcut must match."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier

from .._inputs.candidates import Candidate
from .._inputs.estimators import Classifier, Estimator, Features, Transformer
from .._inputs.rows import Metadata, Route, Rows, private_copy
from .._labels import Labels, distinct
from .._private import is_joined
from . import boosters
from .pipelines import put_together, take_apart
from .routing import held_features, routing_is_on
from .stages import SetAside, Stage, Step, StepPath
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

    `path` says where in `template` the classifier belongs.
    """

    stages: tuple[Stage, ...]
    classifier: Estimator
    route: Route
    template: Estimator
    path: StepPath

    def fit(self, train: Rows) -> Fitted:
        steps = []
        for stage in self.stages:
            fitted, train = stage.fit(train)
            steps.append(fitted)
        return self.assemble(steps, fit_classifier(self.classifier, train, self.route))

    def for_template(self, template: Any) -> Recipe:
        """The recipe of a candidate that differs from ours only in its classifier's parameters."""
        classifier = template
        for position in self.path:
            classifier = classifier.steps[position][1]
        return replace(self, classifier=classifier, template=template)

    def assemble(self, steps: Sequence[Any], classifier: Classifier) -> Fitted:
        """The candidate, from what each stage fitted."""
        outer = []
        own: dict[StepPath, Estimator] = {self.path: classifier}
        for stage, step in zip(self.stages, steps, strict=True):
            if isinstance(stage, SetAside):
                continue
            if stage.is_outer:
                outer.append(step)
            else:
                own[stage.path] = step
        return Fitted(cast(Classifier, put_together(self.template, own)), tuple(outer))


@dataclass(frozen=True, eq=False)
class FitContext:
    """What the recipes of one search have in common.

    `outer` are the stages of an enclosing Pipeline, and `seed` chooses stopping rows. `metadata` is
    the part that does not describe single rows.
    """

    metadata: Metadata
    seed: int
    outer: tuple[Step, ...] = ()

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
        needs_help = stops or carries or _refuses_arguments(last.estimator, last.route)
        if not (needs_help or (step_by_step and not candidate.fits_whole)):
            steps, last = [], Step(candidate.estimator, candidate.route)
        stages: list[Stage] = [SetAside(self.seed)] if stops else []
        stages += self.outer
        for step in steps:
            is_preprocessor = step.path[0] == 0  # later steps are the candidate's own
            stages.append(replace(step, carries=carries) if is_preprocessor else step)
        return Recipe(tuple(stages), last.estimator, last.route, candidate.estimator, last.path)


def fit_classifier(estimator: Estimator, train: Rows, route: Route) -> Classifier:
    # One that has joined a task of the callbacks is a fresh clone, and another would leave it.
    model = cast(Classifier, estimator) if is_joined(estimator) else clone(estimator, safe=False)
    X, y, arguments = train.features(), private_copy(train.y), train.arguments(route)
    if _refuses_arguments(model, route):
        fit_through(model, lambda inner, *_: fit_classifier(inner, train, route), X, y, {})
        return model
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


def _refuses_arguments(estimator: Estimator, route: Route) -> bool:
    """Without routing, a threshold wrapper will not pass fit parameters on."""
    return type(estimator) is FixedThresholdClassifier and bool(route) and not routing_is_on()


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
    *steps, last = take_apart(estimator, route)
    return Recipe(tuple(steps), last.estimator, last.route, estimator, last.path).fit(train).model
