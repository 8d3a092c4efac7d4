"""Everything that is settled before the first fit: candidates, folds and scorers."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from .._inputs.candidates import Candidate, takes_kernel
from .._inputs.data import Data, check_metadata, feature_attributes
from .._inputs.estimators import Estimator, Features, Params
from .._inputs.folds import Fold, make_folds
from .._inputs.rows import Metadata, Rows
from .._inputs.seeding import seed_parts
from .._inputs.thresholds import at_thresholds
from .._labels import Labels
from .._model.absent_classes import ranks_classes
from .._model.recipe import FitContext, Fitted
from .._model.routing import (
    check_held_features,
    held_features,
    route_to,
    routing_is_on,
    with_routes,
)
from .._model.scorers import Scorer, make_scorers, picking_first, with_metric, with_route
from .._model.scoring import Scoring
from .._model.stages import Step
from .._run.callbacks import CallbackTask
from .._run.threads import spare_cores


@dataclass(frozen=True, eq=False)
class Problem:
    """`listed` are the scorers in the user's order, which is that of the columns."""

    candidates: Sequence[Candidate]
    data: Data
    folds: Sequence[Fold]
    listed: Sequence[Scorer]
    scoring: Scoring
    context: FitContext
    n_jobs: int | None = None
    callbacks: CallbackTask | None = None

    def fit(self, index: int, rows: Rows, task_name: str = "fit-on-certified-split") -> Fitted:
        """The ordinary fit of a candidate, in this process."""
        recipe = self.context.recipe(self.candidates[index], step_by_step=False)
        steps = [recipe.template, *(own.estimator for own in self.context.outer)]
        with spare_cores(steps, self.n_jobs), ExitStack() as stack:
            if self.callbacks is not None:
                recipe = stack.enter_context(self.callbacks.fit(task_name, recipe, rows))
            return recipe.fit(rows)

    def missing_classes_hint(self) -> str:
        """Many scorers and some classifiers fail when a part of a fold lacks a class."""
        classes = self.data.classes
        for fold in self.folds:
            for part, rows in ("validation", fold.validation), ("training", fold.train):
                missing = classes[~np.isin(classes, rows.labels)]
                if missing.size:
                    return (
                        f" The {part} rows have no row of the classes {missing[:10].tolist()}. If "
                        f"that is the cause, {self._way_to_every_class(missing[0])}."
                    )
        return ""

    def _way_to_every_class(self, missing: object) -> str:
        if self.data.given is not None:
            return "give both X and X_val rows of every class"
        n_rows = np.count_nonzero(self.data.rows.labels == missing)
        if n_rows < max(len(self.folds), 2):
            return "merge or drop the classes that have too few rows to be in every split"
        if self.data.rows.groups is not None:
            return "split so that every part has a group with each class, or use fewer splits"
        return f"use cv=StratifiedKFold({min(n_rows, 5)}, shuffle=True)"

    def without_outer_steps(self, X: Features) -> Problem:
        """The same problem on `X`, which is what the outer steps made of the rows."""
        is_kernel = takes_kernel([candidate.estimator for candidate in self.candidates], X)
        rows = replace(self.data.rows, source=X, is_kernel=is_kernel)
        data = replace(self.data, rows=rows, feature_attributes=feature_attributes(X))
        context = replace(self.context, outer=())
        folds = []
        for fold in self.folds:
            train, validation = rows.split(fold.train.indices, fold.validation.indices)
            folds.append(replace(fold, train=train, validation=validation))
        return replace(self, data=data, folds=folds, context=context)


def pose(
    candidates: Sequence[Candidate],
    data: Data,
    metadata: Metadata,
    outer_steps: Sequence[tuple[Estimator, Metadata]],
    seed: int,
    options: Params,
) -> Problem:
    """`outer_steps` come with their fit parameters; `options` are the selector's parameters."""
    metadata = check_metadata(metadata, len(data.rows))
    candidates = with_routes(candidates, metadata)
    scorers = make_scorers(options["scoring"], candidates[0].estimator)
    scorers = [with_route(scorer, metadata) for scorer in scorers]
    if options["thresholds"] is not None:
        functions = [scorer.function for scorer in scorers]
        candidates = at_thresholds(candidates, options["thresholds"], data.classes, functions)
        if routing_is_on():  # a wrapper knows a parameter by its alias
            candidates = with_routes(candidates, metadata)
    outer, outer_metadata = _outer_stages(outer_steps, seed)
    data = _attach(data, metadata | outer_metadata, candidates, scorers)

    receivers = [stage.estimator for stage in outer[:1]] or [own.estimator for own in candidates]
    is_kernel = takes_kernel(receivers, data.rows.source)
    data = replace(data, rows=replace(data.rows, is_kernel=is_kernel))
    if options["refit"]:
        data.check_refit(metadata)
    split_params = _split_params(options["cv"], metadata)
    refit = options["refit"] if isinstance(options["refit"], str) else None
    picker = next((own for own in scorers if own.name == refit), scorers[0])
    splitting = options["cv"], options["validation_size"], options["random_state"]
    folds = make_folds(data, *splitting, split_params, ranks_classes(picker.function))
    has_others = _know_other_classes(candidates, data.classes)
    scorers = [with_metric(own, folds[-1], data.classes, has_others) for own in scorers]
    scoring = Scoring(
        tuple(picking_first(scorers, refit)),
        data.classes,
        refit,
        on_training=options["return_train_score"],
        is_strict=options["error_score"] == "raise",
        has_thresholds=options["thresholds"] is not None,
        keeps_outputs=bool(options["refit"]) and len(folds) > 1,
    )
    context = FitContext(data.rows.shared, seed, outer)
    return Problem(candidates, data, folds, scorers, scoring, context, options["n_jobs"])


def _outer_stages(
    steps: Sequence[tuple[Estimator, Metadata]], seed: int
) -> tuple[tuple[Step, ...], Metadata]:
    stages = []
    metadata: Metadata = {}
    for position, (step, params) in enumerate(steps):
        seeded = clone(step)
        seed_parts(seeded, seed)
        route = {name: f"{name} of outer step {position}" for name in params}
        metadata |= {route[name]: value for name, value in params.items()}
        stages.append(Step(seeded, route, is_outer=True))
    return tuple(stages), check_metadata(metadata, 0)


def _attach(
    data: Data, metadata: Metadata, candidates: Sequence[Candidate], scorers: Sequence[Scorer]
) -> Data:
    """With `X_val`, a parameter describes its rows if only scorers ask for it."""
    for_fits = {"sample_weight", "groups"}
    for_scorers: set[str] = set()
    features: set[str] = set()
    for candidate in candidates:
        check_held_features(candidate, metadata, data.rows.source)
        for_fits.update(candidate.route.values())
        features.update(held_features(candidate.route))
    for scorer in scorers:
        for_scorers.update(scorer.route.values())
    return data.with_metadata(metadata, for_scorers - for_fits, whole=features)


def _know_other_classes(candidates: Sequence[Candidate], classes: Labels) -> bool:
    """Whether a classifier that was fitted beforehand knows a class that the data lacks."""
    for candidate in candidates:
        for part in candidate.parts:
            is_fitted = isinstance(part, FrozenEstimator) and hasattr(part, "predict")
            known = np.ravel(getattr(part, "classes_", ())) if is_fitted else classes[:0]
            if not set(known.tolist()) <= set(classes.tolist()):
                return True
    return False


def _split_params(cv: object, metadata: Metadata) -> Metadata:
    if cv is None:
        return {}
    route = route_to(cv, "split", metadata) if routing_is_on() else {"groups": "groups"}
    return {name: metadata[key] for name, key in route.items() if key in metadata}
