"""What a fitted selector must know of its model to answer in one form, whoever won."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from .._inputs.estimators import Classifier, Estimator, Features, may_alter_input, tags_of
from .._inputs.rows import Rows, private_copy
from .._labels import Labels, check_same_kind, distinct
from .._private import take
from ..bounds.arguments import Positions
from .recipe import Fitted
from .responses import Responses, conform, known_classes
from .routing import routing_is_on
from .scorers import Scorer, picking_first, requested_weights, with_route
from .scoring import Scoring

# One able candidate is enough to fit, since the others' failures are only recorded.
_TAGS = {
    "input_tags.sparse": any,
    "input_tags.allow_nan": any,
    "input_tags.string": any,
    "input_tags.positive_only": all,
    "input_tags.pairwise": all,
    "classifier_tags.multi_class": any,
    "classifier_tags.poor_score": all,
    "no_validation": any,
    "non_deterministic": any,
}


@dataclass(frozen=True, eq=False)
class Serving:
    """These fields are stored in pickles: see `_stored`.

    Attributes
    ----------
    model_classes
        The classes that the model knows, which may be fewer than the selector's.
    methods
        The prediction methods that the selector offers besides `predict`.
    kernel_columns
        The columns of a precomputed kernel that the model takes, if not all.
    guards_input
        Whether the model may write to X, and so gets a copy.
    traits
        The selector's tags, kept because a Pipeline asks for them at every `predict`.
    """

    model_classes: Labels
    methods: set[str]
    kernel_columns: Positions | None
    guards_input: bool
    traits: dict[str, bool]

    @classmethod
    def of(
        cls,
        model: Classifier,
        classes: Labels,
        estimators: Sequence[Estimator],
        kernel_columns: Positions | None,
        traits: dict[str, bool],
    ) -> Serving:
        methods = {name for name in ("predict_proba", "predict_log_proba") if hasattr(model, name)}
        # Following the winner here would mix two kinds of score in CalibratedClassifierCV.
        if all(hasattr(estimator, "decision_function") for estimator in estimators):
            methods.add("decision_function")
        known = known_classes(model, classes)
        if np.array_equal(known, classes):
            known = classes
        return cls(known, methods, kernel_columns, may_alter_input(model), traits)

    def inputs(self, X: Features, n_features: int | None) -> Features:
        if self.kernel_columns is None:
            return private_copy(X) if self.guards_input else X
        shape = getattr(X, "shape", None) or np.asarray(X).shape
        if shape[1:] != (n_features,):
            raise ValueError(
                f"X has {shape[-1]} features, but ValidationSelectorClassifier is expecting "
                f"{n_features} features as input. Reshape your data to hold the kernel between "
                "each new row and every row passed to fit."
            )
        return take(X, self.kernel_columns, axis=1)

    def respond(self, model: Classifier, method: str, X: Features, classes: Labels) -> np.ndarray:
        return conform(method, getattr(model, method)(X), self.model_classes, classes)


def scores_served(
    model: Classifier, rows: Rows, classes: Labels, scorers: Sequence[Scorer], refit: object
) -> dict[str, float]:
    """The score on new rows by the scorer that picked, and then any others in its dict.

    The rows' metadata is in `rows.per_row`.
    """
    others = sorted(rows.per_row.keys() - {"sample_weight"})
    if others and not routing_is_on():
        raise ValueError(
            f"Passing {others} to score is only supported if enable_metadata_routing=True, which "
            "sklearn.set_config sets."
        )
    check_same_kind(rows.labels, "y", classes, "the training y")
    scorer = with_route(picking_first(scorers, refit)[0], rows.per_row)
    if "sample_weight" in rows.per_row and "sample_weight" not in scorer.route.values():
        alias = requested_weights(scorer.function)
        if isinstance(alias, str):
            raise TypeError(f"The scorer has requested its weights as {alias}, not sample_weight.")
    scoring = Scoring((scorer,), classes, refit if isinstance(refit, str) else None)
    responses = Responses(model, lambda: rows.source, classes=classes)
    scores = scoring.scores(responses, rows, Fitted(model))
    if scores.keys() == {scorer.column}:
        return {scorer.name: scores[scorer.column]}
    column = scoring.picking_column(scores)
    return {column: scores[column]} | scores


def served_classes(model: Classifier, classes: Labels) -> Labels:
    """A frozen model may know classes that the data lacks."""
    known = known_classes(model, classes)
    if set(known.tolist()) <= set(classes.tolist()):
        return classes
    return distinct(np.concatenate([classes, known]))


def combined_traits(estimators: Sequence[Estimator]) -> dict[str, bool]:
    """The selector's tags by their paths, from those of its candidates."""
    found = [tags for tags in map(tags_of, estimators) if tags and tags.classifier_tags]
    if not found:
        return {}
    return {path: combine(map(attrgetter(path), found)) for path, combine in _TAGS.items()}
