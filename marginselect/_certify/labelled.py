"""From labels and models' outputs to a certificate, for `certify` and the selector's `certify`."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._certificate import Certificate
from .._labels import as_column, as_labels, dependent_groups, distinct
from .._metrics import ERROR, Holdout, Metric, Observations
from .._metrics.means import MeanLoss
from ..bounds.arguments import Mask, check_delta
from .answers import check_agreement, observe_answers, warn_of_possible_class
from .choices import Metrics, check_kinds, no_bound, positive_label, read_metrics
from .claims import issue_all
from .rows import gaps, listed_classes, read_weights
from .scores import check_not_classes, observe_scores
from .tables import Block, ByModel, check_rows, check_same_order, each_model, read_outputs


def certify_outputs(
    y_true: ArrayLike,
    predictions: ByModel,
    metrics: Metrics,
    *,
    delta: float,
    pick: int | str | None = None,
    against: int | str | None = None,
    labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    weight_cap: float | None = None,
    by: ArrayLike | None = None,
    on_test_rows: bool = False,
    unweighted: Collection[str] = (),
    score_unbounded: Callable[[str], dict[str, tuple[float, ...]]] | None = None,
) -> Certificate:
    """As `certify`. With `on_test_rows`, the pick was fixed before these rows were read.

    `score_unbounded` gives each model's scores, by name, from the scorer of that name. Without it,
    a scorer that has no bound is an error. The `unweighted` metrics ignore `sample_weight`.
    """
    delta = check_delta(delta)
    check_same_order(
        y_true=y_true, predictions=predictions, groups=groups, sample_weight=sample_weight, by=by
    )
    y = as_column(y_true, "y_true")
    unlabelled = gaps(y)
    if unlabelled.any():
        _, blocks = read_outputs(predictions, "predictions", ("predict",))
        check_rows(blocks, len(y), "y_true")
        check_agreement(blocks, unlabelled)
        if by is not None and np.array_equal(gaps(as_column(by, "by")), unlabelled):
            raise ValueError(
                "by is missing wherever the label is, so its subgroups would hold only rows on "
                "which the models disagree. Label every row, or pass a column that all rows have."
            )
    known = as_labels(y[~unlabelled], "y_true")
    listed = listed_classes(known, labels)
    y = known[np.cumsum(~unlabelled) - 1]  # gaps get a neighbour's label, which no claim reads
    weights = read_weights(sample_weight, weight_cap, len(y))
    holdout = Holdout(y, distinct(listed), dependent_groups(groups, len(y)), *weights)

    bounded, unbounded_scorer = [], None
    unbounded: dict[str, tuple[float, ...]] = {}
    for name, given, metric in read_metrics(metrics, holdout):
        if unlabelled.any() and not (
            isinstance(metric, MeanLoss) and metric.methods == ("predict",)
        ):
            raise ValueError(
                f"y_true has missing labels, and the metric {name!r} needs them all. Only error "
                "rate and losses on labels can do without those on which the models agree."
            )
        if metric is not None:
            bounded.append((metric, given))
            continue
        if score_unbounded is None:
            raise no_bound(given)
        unbounded |= score_unbounded(name)
        if not bounded:
            bounded, unbounded_scorer = [(ERROR, "error")], next(iter(unbounded))
    check_kinds([metric for metric, _ in bounded], predictions)

    # One score a row is of one class, whichever metric reads it.
    positives = [positive_label(given) for own, given in bounded if own.methods != ("predict",)]
    of_first_class = any(label == holdout.classes[0] for label in positives)
    observed, mistakes = [], None
    for metric, _ in bounded:
        names, blocks = read_outputs(predictions, "predictions", metric.methods)
        check_rows(blocks, len(y), "y_true")
        if metric.methods == ("predict",):
            seen = _observe_labelled(blocks, metric, holdout, unlabelled, labels is not None)
            if by is not None and mistakes is None and not unlabelled.any():
                mistakes = [answers != y for _, answers in each_model(blocks)]
        else:
            check_not_classes(predictions, holdout.classes)
            seen = observe_scores(blocks, metric, holdout, listed, of_first_class)
        observed.append((metric, seen))
    certificate = issue_all(
        observed,
        holdout,
        names,
        delta,
        pick,
        against,
        by,
        mistakes=mistakes,
        unlabelled=unlabelled if unlabelled.any() else None,
        on_test_rows=on_test_rows,
        unweighted=unweighted,
        unbounded_scorer=unbounded_scorer,
    )
    on_labels = [metric for metric, _ in bounded if metric.methods == ("predict",)]
    if labels is None and any(metric.needs_all_classes for metric in on_labels):
        _, blocks = read_outputs(predictions, "predictions", ("predict",))
        warn_of_possible_class(list(each_model(blocks))[certificate.best_index], holdout)
    return replace(certificate, unbounded_scores=unbounded)


def _observe_labelled(
    blocks: list[Block], metric: Metric, holdout: Holdout, unlabelled: Mask, declared: bool
) -> Observations:
    """An unlabelled row gives all models a loss of 0, which leaves their differences right."""
    if not unlabelled.any():
        return observe_answers(blocks, metric, holdout, declared)
    blocks = [block._replace(values=block.values[~unlabelled]) for block in blocks]
    losses = np.asarray(observe_answers(blocks, metric, holdout.subset(~unlabelled), declared))
    everywhere = np.zeros((len(losses), holdout.n_rows), dtype=losses.dtype)
    everywhere[:, ~unlabelled] = losses
    return everywhere
