"""The metrics and the models that the user names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from .._certificate.names import shorten
from .._metrics import BALANCED_ERROR, ERROR, Holdout, Metric, metric_for
from .._private import scorer_parts
from .tables import ByModel

type OneMetric = str | Callable[..., float]
type Metrics = OneMetric | Sequence[OneMetric] | Mapping[str, OneMetric]

_OWN_METRICS = {"accuracy": ERROR, "error": ERROR, "balanced_error": BALANCED_ERROR}


def read_metrics(given: Metrics, holdout: Holdout) -> list[tuple[str, OneMetric, Metric | None]]:
    """Each one's name, what the user passed for it, and its metric if it has a bound."""
    named: list[tuple[str | None, Any]] = [(None, given)]
    if isinstance(given, Mapping):
        named = [(str(key), one) for key, one in given.items()]
    elif isinstance(given, list | tuple):
        named = [(one if isinstance(one, str) else None, one) for one in given]
    found = []
    for name, one in named:
        metric = _metric(one, name, holdout)
        found.append((metric.name if metric else name or shorten(str(one)), one, metric))
    names = [name for name, _, _ in found]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"metric needs one or more distinct names; got {names}. A dict gives them."
        )
    return found


def check_kinds(metrics: list[Metric], predictions: ByModel) -> None:
    is_by_method = isinstance(predictions, Mapping) and all(
        isinstance(entry, Mapping) for entry in predictions.values()
    )
    if len({metric.methods == ("predict",) for metric in metrics}) > 1 and not is_by_method:
        raise ValueError(
            "Some of the metrics judge labels and some judge scores. Give each model both, as in "
            "{'name': {'predict': labels, 'predict_proba': probabilities}}."
        )


def _metric(given: OneMetric, name: str | None, holdout: Holdout) -> Metric | None:
    """None for a scorer that has no bound on such rows."""
    if isinstance(given, str) and given in _OWN_METRICS:
        return replace(_OWN_METRICS[given], name=name or _OWN_METRICS[given].name)
    if len(holdout.classes) < 2:
        raise ValueError("y_true has only one class. Pass labels= to say what all the classes are.")
    if isinstance(given, str) and given in get_scorer_names():
        name = name or str(given)
        given = get_scorer(given)
    return metric_for(given, holdout.classes, name=name)


def no_bound(given: OneMetric) -> ValueError:
    if scorer_parts(given) is None and given not in get_scorer_names():
        return ValueError(
            "metric must be 'error', 'balanced_error', the name of a scikit-learn scorer, a scorer "
            f"from make_scorer or make_loss_scorer, or a list of them; got {shorten(repr(given))}."
        )
    return ValueError(
        f"The metric {shorten(repr(given))} has no bound. Choose another, such as "
        "'balanced_accuracy', 'f1_macro' or a scorer from make_loss_scorer."
    )


def positive_label(given: OneMetric) -> object:
    """The scorer's `pos_label`. That of average precision is 1 by default, even among 1 and 2."""
    parts = scorer_parts(get_scorer(given))
    if parts is None:
        return None
    function, _, keywords, _ = parts
    parameter = signature(function).parameters.get("pos_label")
    return keywords.get("pos_label", parameter and parameter.default)


def position(given: int | str | None, argument: str, names: list[str]) -> int | None:
    if given is None:
        return None
    if isinstance(given, str) and given in names:
        return names.index(given)
    if isinstance(given, Integral) and not isinstance(given, bool) and 0 <= int(given) < len(names):
        return int(given)
    raise ValueError(
        f"{argument} must be a candidate's name or a position from 0 to {len(names) - 1}; got "
        f"{shorten(repr(given))}."
    )
