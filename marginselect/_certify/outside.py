"""`certify` and `certify_scores`."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._certificate import Certificate
from .._labels import dependent_groups, has_missing
from .._metrics import Holdout, grades
from ..bounds.arguments import check_delta
from .choices import Metrics
from .claims import issue_all
from .labelled import certify_outputs
from .rows import read_weights
from .tables import ByModel, check_rows, check_same_order, each_model, naming, read_outputs


def certify(
    y_true: ArrayLike,
    predictions: ByModel,
    *,
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    metric: Metrics = "error",
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    weight_cap: float | None = None,
    against: int | str | None = None,
    by: ArrayLike | None = None,
) -> Certificate:
    """Certify one of several models from their predictions on the same validation rows.

    The rows must be independent draws that no model has seen, and `predictions` must hold every
    model that was tried on them. Rows are matched by position.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels. For error rate or a loss on labels, those of the rows on which all the
        models agree may be missing. The models are then compared, and no score is claimed.
    predictions : dict, DataFrame or array-like of shape (n_samples, n_candidates)
        An entry or a column for each model, holding its predicted labels. If the metric judges
        scores or probabilities, as ROC AUC does, it holds those of the positive class: the
        scorer's `pos_label`, or else the second class in sorted order. With more classes, each
        entry of a dict is a table with a column for each class. Columns are read by name, or else
        in the order of `labels`, or else in sorted order. For metrics of both kinds, each entry is
        a dict such as `{"predict": labels, "predict_proba": probabilities}`.
    pick : int or str, optional
        The position or name of the model to certify, chosen in any way. By default the best on
        these rows, with ties to the earliest.
    delta : float, default=0.05
        Each bound fails with probability at most this.
    groups : array-like of shape (n_samples,), optional
        Marks rows that depend on each other. Each group then counts once, whatever its size.
    metric : str, scorer, or a list or dict of them, default="error"
        "error", "balanced_error", or a scikit-learn scorer that has a bound, or its name. Of
        several, the first picks and the rest are in the certificate's `others`.
    labels : array-like, optional
        All the classes; by default those in `y_true`. Any other answer counts as wrong. Without
        `labels`, one that looks like a class written another way ("Spam" for "spam") is an error.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. It needs `weight_cap`.
    weight_cap : float, optional
        The largest weight that any row could have, chosen without looking at these rows. A weight
        above it counts as the cap.
    against : int or str, optional
        The model to beat, named before looking at these rows. It gives `lead_bound`.
    by : array-like of shape (n_samples,), optional
        Each row's subgroup. It gives `subgroups`, whose bounds hold together.

    Returns
    -------
    Certificate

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
    return certify_outputs(
        y_true,
        predictions,
        metric,
        pick=pick,
        delta=delta,
        groups=groups,
        labels=labels,
        sample_weight=sample_weight,
        weight_cap=weight_cap,
        against=against,
        by=by,
    )


def certify_scores(
    scores: ByModel,
    *,
    score_range: tuple[float, float] = (0, 1),
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    weight_cap: float | None = None,
    against: int | str | None = None,
    by: ArrayLike | None = None,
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
    pick, delta, groups, sample_weight, weight_cap, against, by
        As in `certify`.

    Returns
    -------
    Certificate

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
    n_items = len(blocks[0].values)
    check_rows(blocks, n_items, blocks[0].titles[0])
    check_same_order(scores=scores, groups=groups, sample_weight=sample_weight, by=by)
    weights, cap = read_weights(sample_weight, weight_cap, n_items)
    holdout = Holdout.unlabelled(n_items, dependent_groups(groups, n_items))
    holdout = replace(holdout, weights=weights, weight_cap=cap)
    observations = []
    for title, given in each_model(blocks):
        if has_missing(given):
            raise ValueError(
                f"{title} has missing grades. Give those items the lowest grade, {ends[0]:g}. "
                "Dropping them would favour a model that fails on hard items."
            )
        with naming(title):
            observations.append(measure.observe("predict", given, holdout.labels, holdout.classes))
    observed = [(measure, observations)]
    return issue_all(observed, holdout, names, delta, pick, against, by)
