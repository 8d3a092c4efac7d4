"""One pick's certificates on every metric, for all the rows and for each subgroup."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._certificate import Certificate, issue, without_comparison, without_scores
from .._metrics import ERROR, Holdout, Metric, Observations
from .._metrics.means import MeanLoss
from ..bounds.arguments import Integers, Mask, Positions
from .choices import position
from .rows import subgroup_rows

_CLASS_RECALL = replace(
    ERROR,
    name="class_recall",
    kind="recall",
    title="recall of its class",
    lower_is_better=False,
    is_error_rate=False,
)


def issue_all(
    observed: Sequence[tuple[Metric, Observations]],
    holdout: Holdout,
    names: list[str],
    delta: float,
    pick: int | str | None,
    against: int | str | None,
    by: ArrayLike | None,
    *,
    mistakes: Observations | None = None,
    unlabelled: Mask | None = None,
    on_test_rows: bool = False,
    unweighted: Collection[str] = (),
    unbounded_scorer: str | None = None,
) -> Certificate:
    """The first metric picks, on all the rows. `mistakes` serve subgroups that are classes."""
    rival = position(against, "against", names)
    subgroups = {} if by is None else subgroup_rows(by, holdout.n_rows)

    within, unbounded_within = observed, unbounded_scorer
    if mistakes is not None and _are_classes([holdout.codes[rows] for rows in subgroups.values()]):
        within, unbounded_within = _within_one_class(observed, mistakes), None

    def on(rows: Positions | None, chosen: int | None, n_subgroups: int) -> Certificate:
        own = holdout if rows is None else holdout.subset(rows)
        parts = []
        for metric, observations in observed if rows is None else within:
            seen = observations if rows is None else [one[rows] for one in observations]
            ignores_weights = own.weights is not None and metric.name in unweighted
            part = issue(
                metric,
                replace(own, weights=None) if ignores_weights else own,
                seen,
                chosen,
                names,
                delta,
                against=rival,
                n_subgroups=n_subgroups,
                on_test_rows=on_test_rows,
            )
            if unlabelled is not None:
                n_unlabelled = np.count_nonzero(unlabelled if rows is None else unlabelled[rows])
                part = without_scores(part, int(n_unlabelled))
            chosen = part.best_index
            parts.append(replace(part, weights_ignored=ignores_weights))
        main, *rest = parts
        if unbounded := unbounded_scorer if rows is None else unbounded_within:
            main = without_comparison(main, unbounded)
        return replace(main, others={other.scorer: other for other in rest})

    whole = on(None, position(pick, "pick", names), 1)
    items = [(key, on(rows, whole.best_index, len(subgroups))) for key, rows in subgroups.items()]
    return replace(whole, subgroup_items=tuple(items))


def _are_classes(codes: Sequence[Integers]) -> bool:
    """Whether each subgroup has one class to itself, and does not merely lack a rare one."""
    is_pure = not any(map(np.ptp, codes))
    return is_pure and len({int(own[0]) for own in codes}) == len(codes) > 1


def _within_one_class(
    observed: Sequence[tuple[Metric, Observations]], mistakes: Observations
) -> list[tuple[Metric, Observations]]:
    """On rows of one class only a mean over rows has a meaning, and accuracy is the recall."""
    means = [own for own in observed if isinstance(own[0], MeanLoss) and not own[0].is_error_rate]
    if means and means[0] is observed[0]:
        return [*means, (_CLASS_RECALL, mistakes)]
    return [(_CLASS_RECALL, mistakes), *means]
