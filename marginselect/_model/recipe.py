"""One ordinary fit: the plain path that every shortcut must match."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from sklearn.pipeline import Pipeline

from .._inputs.candidates import Candidate
from .._inputs.estimators import (
    Classifier,
    Estimator,
    Features,
    Transformer,
    descends_from,
    quick_clone,
)
from .._inputs.rows import Metadata, Route, Rows, private_copy
from . import boosters
from .pipelines import Path, Step, put_together, take_apart
from .routing import held_features, route_within
from .stages import Resample, SetAside, Stage, Transform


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
        stops = boosters.needs_stopping_rows(last.estimator, last.route, self.metadata)
        may_encode = last.route and descends_from(last.estimator, "xgboost")
        if not (stops or carries or may_encode or (step_by_step and not candidate.fits_whole)):
            steps, last = [], Step((), candidate.estimator, candidate.route)
        stages: list[Stage] = [SetAside(self.seed)] if stops else []
        stages += self.outer
        for step in steps:
            if step.resamples:
                stages.append(Resample(step.estimator))
            else:
                # A candidate's own Pipeline leaves fit parameters alone, as it does anywhere.
                is_preprocessor = step.path[0] == 0
                stages.append(Transform(step.estimator, step.route, carries * is_preprocessor))
        paths = tuple(step.path for step in [*steps, last])
        return Recipe(tuple(stages), last.estimator, last.route, candidate.estimator, paths)


def fit_classifier(estimator: Estimator, train: Rows, route: Route) -> Classifier:
    model, arguments = quick_clone(estimator), train.arguments(route)
    arguments |= boosters.stopping_arguments(model, train, route)
    X, y = train.features(), private_copy(train.y)
    if boosters.refuses_labels(model, train.labels):
        return cast(Classifier, boosters.fit_encoding_labels(model, X, y, arguments))
    _encode_labels_within(model, train, route)
    model.fit(X, y, **arguments)
    return model


def _encode_labels_within(model: Estimator, train: Rows, route: Route) -> None:
    """For XGBoost at the end of a Pipeline that is fitted whole."""
    if not isinstance(model, Pipeline):
        return
    name, last = model.steps[-1]
    route = route_within(name, route)
    if not boosters.refuses_labels(last, train.labels):
        _encode_labels_within(last, train, route)
    elif route.keys() - {"sample_weight"}:
        raise ValueError(
            f"At the end of a {type(model).__name__} that cannot be taken apart, XGBoost takes "
            f"{sorted(route)} only with labels 0 to K-1. Encode y with LabelEncoder first."
        )
    else:
        model.steps = [*model.steps[:-1], (name, boosters.encoding_labels(last))]
