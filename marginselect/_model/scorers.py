"""From the `scoring` option to named scorers, each with its metadata and its metric."""

import inspect
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.metrics import (
    accuracy_score,
    brier_score_loss,
    check_scoring,
    d2_brier_score,
    get_scorer,
)
from sklearn.utils.metadata_routing import get_routing_for_object

from .._certificate.names import shorten
from .._inputs.estimators import Estimator, steps_of
from .._inputs.folds import Fold
from .._inputs.rows import Route
from .._labels import Labels
from .._metrics import Metric, metric_for
from .._private import metric_function, own_requests, own_score_method, scorer_parts, unwrapped
from ..bounds.arguments import Floats
from .routing import route_to, routing_is_on

type ScoreFunction = Callable[..., object]
type OneScoring = str | ScoreFunction | None
type ScoringOption = OneScoring | list[str] | tuple[str, ...] | set[str] | dict[str, OneScoring]

ONLY_COLUMN = "score"  # as in mean_test_score


@dataclass(frozen=True, eq=False)
class Scorer:
    """One scorer of a search.

    `column` names it in `cv_results_`, and `name` everywhere else; `is_named` says whether the user
    gave that name. `metric` is what can be certified of it, if anything.
    """

    column: str
    name: str
    function: ScoreFunction
    is_named: bool
    is_accuracy: bool = False
    route: Route = field(default_factory=dict)
    metric: Metric | None = None

    @property
    def needs_model(self) -> bool:
        """A plain callable may inspect the whole model, so it gets that and the raw rows."""
        return metric_function(self.function) is None

    def weights(self, fold: Fold) -> tuple[Floats | None, float | None]:
        """The weights of the validation rows unless all are equal, and a cap known beforehand."""
        key = self.route.get("sample_weight")
        if key not in fold.validation.per_row:
            return None, None
        weights = np.asarray(fold.validation.per_row[key], dtype=float)
        known = fold.train.per_row.get(key)  # other weights may be on another scale
        cap = None if known is None else float(np.max(np.asarray(known, dtype=float)))
        is_even = weights.min() == weights.max()
        if is_even and (known is None or np.min(np.asarray(known, dtype=float)) == cap):
            return None, None
        return weights, cap


def make_scorers(scoring: ScoringOption, estimator: Estimator | None) -> list[Scorer]:
    """`estimator` is a typical candidate; the default scorer follows its `set_score_request`."""
    if isinstance(scoring, dict):
        named = scoring
    elif isinstance(scoring, list | tuple | set):
        names = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        named = {name: name for name in names if isinstance(name, str)}
    else:
        return [_make_scorer(ONLY_COLUMN, None, scoring, estimator)]
    if not named or len(named) < len(scoring) or not all(isinstance(key, str) for key in named):
        raise ValueError(
            "scoring must list distinct names of scorers, or be a dict from names to scorers; "
            f"got {shorten(repr(scoring))}."
        )
    return [_make_scorer(name, name, one, estimator) for name, one in named.items()]


def with_route(scorer: Scorer, keys: Collection[str]) -> Scorer:
    if routing_is_on():
        return replace(scorer, route=route_to(scorer.function, "score", keys))
    if "sample_weight" not in keys:
        return scorer
    if _takes_weights(scorer.function):
        return replace(scorer, route={"sample_weight": "sample_weight"})
    message = f"The scorer {scorer.name} does not accept sample_weight, so it is unweighted."
    warnings.warn(message, UserWarning, stacklevel=6)
    return scorer


def with_metric(scorer: Scorer, fold: Fold, classes: Labels, has_others: bool = False) -> Scorer:
    """Metadata other than usable weights changes a scorer in ways that no bound follows.

    So does a model that `has_others` besides these classes, unless only its mistakes count.
    """
    _check_positive_class(scorer, classes)
    weights, cap = scorer.weights(fold)
    metric = metric_for(scorer.function, classes, name=scorer.name if scorer.is_named else None)
    if metric is None or scorer.route.keys() - {"sample_weight"}:
        return scorer
    if has_others and not metric.observes_mistakes:
        return scorer
    if weights is not None and (not cap or not weights.min() >= 0):
        return scorer
    return replace(scorer, name=metric.name, metric=metric)


def _check_positive_class(scorer: Scorer, classes: Labels) -> None:
    """scikit-learn's Brier scorers would say so only once every candidate had been fitted."""
    parts = scorer_parts(scorer.function)
    if parts is None or parts[0] not in map(unwrapped, (brier_score_loss, d2_brier_score)):
        return
    function, sign, keywords, _ = parts
    if len(classes) == 2 and isinstance(classes[0], str) and keywords.get("pos_label") is None:
        raise ValueError(
            f"The scorer {scorer.name} needs a pos_label for text labels. Use make_scorer("
            f"{function.__name__}, pos_label={str(classes[1])!r}, response_method='predict_proba', "
            f"greater_is_better={sign > 0})."
        )


def picking_first(scorers: Sequence[Scorer], refit: object) -> list[Scorer]:
    """The scorer that `refit` names picks; otherwise the first does."""
    names = [scorer.name for scorer in scorers]
    if not isinstance(refit, str):
        return list(scorers)
    if refit in names:
        return sorted(scorers, key=lambda scorer: scorer.name != refit)
    if scorers[0].column != ONLY_COLUMN:
        raise ValueError(f"refit={refit!r} must name one of the scorers in scoring: {names}.")
    if not scorers[0].needs_model:  # a plain callable may return a dict with this key
        message = f"refit={refit!r} is taken as True: the only scorer is {names[0]}. See scoring=."
        warnings.warn(message, UserWarning, stacklevel=5)
    return list(scorers)


def _make_scorer(
    column: str, name: str | None, scoring: OneScoring, estimator: Estimator | None
) -> Scorer:
    if not (scoring is None or isinstance(scoring, str)):
        function = check_scoring(scoring=scoring)
        inner = metric_function(function) or function
        own_name = getattr(inner, "__name__", type(inner).__name__).removesuffix("_score")
        return Scorer(column, name or own_name, function, is_named=name is not None)
    function = get_scorer(scoring or "accuracy")
    if routing_is_on() and _takes_weights(function):
        # A scorer named by a string cannot carry a routing request, so it asks for the weights.
        alias = requested_weights(estimator) if scoring is None else None
        function.set_score_request(sample_weight=True if alias is None else alias)
    is_accuracy = metric_function(function) is unwrapped(accuracy_score)
    name = name or scoring
    return Scorer(column, name or "accuracy", function, name is not None, is_accuracy)


def _takes_weights(scorer: ScoreFunction) -> bool:
    function = metric_function(scorer) or own_score_method(scorer) or scorer
    return "sample_weight" in inspect.signature(function).parameters


def requested_weights(scorer_or_estimator: Any) -> bool | str | None:
    """What `set_score_request` was told of sample_weight; for a Pipeline, on its last step."""
    steps = steps_of(scorer_or_estimator)
    request = own_requests(get_routing_for_object(steps[-1] if steps else None))
    return None if request is None else request.score.requests.get("sample_weight")
