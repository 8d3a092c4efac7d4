"""One pick's certificates on every metric, for all the rows and for each subgroup."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._certificate import Certificate, issue, without_comparison, without_scores
from .._metrics import Holdout, Metric, Observations
from ..bounds.arguments import Mask, Positions
from .choices import position
from .rows import subgroup_rows


def issue_all(
    observed: Sequence[tuple[Metric, Observations]],
    holdout: Holdout,
    names: list[str],
    delta: float,
    pick: int | str | None,
    against: int | str | None,
    by: ArrayLike | None,
    *,
    unlabelled: Mask | None = None,
    on_test_rows: bool = False,
    unbounded_scorer: str | None = None,
) -> Certificate:
    """The first metric picks, on all the rows."""
    rival = position(against, "against", names)
    subgroups = {} if by is None else subgroup_rows(by, holdout.n_rows)

    def on(rows: Positions | None, chosen: int | None, n_subgroups: int) -> Certificate:
        own = holdout if rows is None else holdout.subset(rows)
        parts = []
        for metric, observations in observed:
            seen = observations if rows is None else [one[rows] for one in observations]
            part = issue(
                metric,
                own,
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
            parts.append(part)
        main, *rest = parts
        if unbounded_scorer is not None:
            main = without_comparison(main, unbounded_scorer)
        return replace(main, others={other.scorer: other for other in rest})

    whole = on(None, position(pick, "pick", names), 1)
    items = [(key, on(rows, whole.best_index, len(subgroups))) for key, rows in subgroups.items()]
    return replace(whole, subgroup_items=tuple(items))
