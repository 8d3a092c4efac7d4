"""`certify` and `certify_scores`."""

from collections.abc import Callable, Set
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer, get_scorer_names

from .._certificate import Certificate, issue
from .._certificate.names import shorten
from .._labels import (
    Labels,
    as_labels,
    dependent_groups,
    distinct,
    has_missing,
)
from .._metrics import BALANCED_ERROR, ERROR, Holdout, Metric, grades, metric_for
from .._private import scorer_parts
from ..bounds.arguments import check_delta
from .answers import observe_answers, warn_of_possible_class
from .scores import check_not_classes, observe_scores
from .tables import ByModel, check_rows, check_same_order, each_model, naming, read_outputs

type MetricArgument = str | Callable[..., float]


_OWN_METRICS = {"error": ERROR, "balanced_error": BALANCED_ERROR}


def certify(
    y_true: ArrayLike,
    predictions: ByModel,
    *,
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    metric: MetricArgument = "error",
    labels: ArrayLike | None = None,
) -> Certificate:
    """Certify one of several models from their predictions on the same validation rows.

    The rows must be independent draws that no model has seen, and `predictions` must hold every
    model that was tried on them. Rows are matched by position.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    predictions : dict, DataFrame or array-like of shape (n_samples, n_candidates)
        An entry or a column for each model, holding its predicted labels. If the metric judges
        scores or probabilities, as ROC AUC does, it holds those of the positive class: the
        scorer's `pos_label`, or else the second class in sorted order. With more classes, each
        entry of a dict is a table with a column for each class, in sorted order.
    pick : int or str, optional
        The position or name of the model to certify, chosen in any way. By default the best on
        these rows, with ties to the earliest.
    delta : float, default=0.05
        Each bound fails with probability at most this.
    groups : array-like of shape (n_samples,), optional
        Marks rows that depend on each other. Each group then counts once, whatever its size.
    metric : str or scorer, default="error"
        "error", "balanced_error", or a scikit-learn scorer that has a bound, or its name.
    labels : array-like, optional
        All the classes; by default those in `y_true`. Any other answer counts as wrong. Without
        `labels`, one that looks like a class written another way ("Spam" for "spam") is an error.

    Examples
    --------
    >>> y = [0, 1] * 300
    >>> answers = {"careful": [1] * 20 + y[20:], "lazy": [0] * 600}
    >>> certificate = certify(y, answers)
    >>> certificate.best_name, certificate.contenders, certificate.oracle_bound
    ('careful', (0,), 0.0)
    >>> round(certify(y, answers, metric="f1").score_bound, 2)
    0.97
    """
    delta = check_delta(delta)
    y = as_labels(y_true, "y_true")
    listed = _classes(y, labels)
    holdout = Holdout(y, distinct(listed), dependent_groups(groups, len(y)))
    measure = _measure(metric, holdout)
    names, blocks = read_outputs(predictions, "predictions")
    position = _position(pick, names)
    check_rows(blocks, len(y), "y_true")
    check_same_order(y_true=y_true, predictions=predictions, groups=groups)
    if measure.methods == ("predict",):
        observations = observe_answers(blocks, measure, holdout, declared=labels is not None)
    else:
        check_not_classes(predictions, holdout.classes)
        parts = scorer_parts(metric)
        of_first_class = parts is not None and parts[2].get("pos_label") == holdout.classes[0]
        observations = observe_scores(blocks, measure, holdout, listed, of_first_class)
    certificate = issue(measure, holdout, observations, position, names, delta)
    if labels is None and measure.needs_all_classes:
        warn_of_possible_class(list(each_model(blocks))[certificate.best_index], holdout)
    return certificate


def certify_scores(
    scores: ByModel,
    *,
    score_range: tuple[float, float] = (0, 1),
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
) -> Certificate:
    """Certify one of several models from the grades that each got on the same items.

    A grade may be right or wrong, points from a rubric or a rating; higher is better. The items
    must be independent draws that no model was tuned on, and `scores` must hold every model that
    was tried on them. Items are matched by position.

    Parameters
    ----------
    scores : dict, DataFrame or array-like of shape (n_items, n_candidates)
        An entry or a column for each model, holding its grade on each item.
    score_range : (float, float), default=(0, 1)
        The lowest and highest grade that the scale allows, whether or not any model got them.
    pick, delta, groups
        As in `certify`.

    Examples
    --------
    >>> ratings = {"terse": [3, 4, 2, 5] * 100, "thorough": [4, 5, 3, 5] * 100}
    >>> certificate = certify_scores(ratings, score_range=(1, 5))
    >>> certificate.best_name, round(certificate.score_bound, 1)
    ('thorough', 4.2)
    """
    delta = check_delta(delta)
    ends = np.asarray(score_range)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf":
        raise ValueError(
            f"score_range must be two numbers, (lowest, highest); got {score_range!r}."
        )
    measure = grades(*ends.tolist())
    names, blocks = read_outputs(scores, "scores")
    position = _position(pick, names)
    n_items = len(blocks[0].values)
    check_rows(blocks, n_items, blocks[0].titles[0])
    check_same_order(scores=scores, groups=groups)
    holdout = Holdout.unlabelled(n_items, dependent_groups(groups, n_items))
    observations = []
    for title, given in each_model(blocks):
        if has_missing(given):
            raise ValueError(
                f"{title} has missing grades. Give those items the lowest grade, {ends[0]:g}. "
                "Dropping them would favour a model that fails on hard items."
            )
        with naming(title):
            observations.append(measure.observe("predict", given, holdout.labels, holdout.classes))
    return issue(measure, holdout, observations, position, names, delta)


def _classes(y: Labels, labels: ArrayLike | None) -> Labels:
    """The classes, in the order in which `labels` lists them."""
    present = distinct(y)
    if labels is None:
        if present.tolist() in ([0], [1]):  # the other class just has no row
            return np.array([0, 1], dtype=y.dtype)
        return present
    if isinstance(labels, Set):
        return _classes(y, distinct(as_labels(list(labels), "labels")))
    classes = as_labels(labels, "labels")
    classes = classes[np.sort(np.unique(classes, return_index=True)[1])]
    undeclared = set(present.tolist()).difference(classes.tolist())
    if undeclared:
        raise ValueError(f"y_true has the class {min(undeclared)!r}, which is not in labels.")
    return classes


def _measure(metric: MetricArgument, holdout: Holdout) -> Metric:
    if isinstance(metric, str) and metric in _OWN_METRICS:
        return _OWN_METRICS[metric]
    if len(holdout.classes) < 2 and metric != "accuracy":
        raise ValueError("y_true has only one class. Pass labels= to say what all the classes are.")
    scorer, name = metric, None
    if isinstance(metric, str) and metric in get_scorer_names():
        scorer, name = get_scorer(metric), metric
    if scorer_parts(scorer) is None:
        raise ValueError(
            "metric must be 'error', 'balanced_error', the name of a scikit-learn scorer, or a "
            f"scorer from make_scorer or make_loss_scorer; got {shorten(repr(metric))}."
        )
    measure = metric_for(scorer, holdout.classes, name=name, grouped=holdout.grouped)
    if measure is None:
        on_groups = " with groups" if holdout.grouped else ""
        raise ValueError(
            f"The metric {shorten(repr(metric))} has no bound{on_groups}. Choose another, such as "
            "'balanced_accuracy', 'f1_macro' or a scorer from make_loss_scorer."
        )
    return measure


def _position(pick: int | str | None, names: list[str]) -> int | None:
    if pick is None:
        return None
    if isinstance(pick, str) and pick in names:
        return names.index(pick)
    if isinstance(pick, Integral) and not isinstance(pick, bool) and 0 <= int(pick) < len(names):
        return int(pick)
    raise ValueError(
        f"pick must be a candidate's name or a position from 0 to {len(names) - 1}; got {pick!r}."
    )
