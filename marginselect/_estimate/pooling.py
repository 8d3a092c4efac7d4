"""Make the outputs of different folds' models fit to be scored as one sample."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import chdtri
from scipy.stats import rankdata

from .._scores import VectorScorer
from ..bounds.arguments import Integers

_MOST_WITNESSES = 1000  # of a fold; a shift that so many rows cannot show does no harm
_FALSE_ALARMS = 0.01


def poolable(
    outputs: Mapping[int, Sequence[np.ndarray | None]], scorer: VectorScorer, units: Integers
) -> dict[int, list[np.ndarray]]:
    """Each candidate's outputs on every fold. `units` has all folds end to end.

    A candidate that a race stopped borrows its missing folds from those that went on: the
    finalists alone would hide the luck that took them through the first folds.
    """
    lenders = [
        [part for part in on_fold if part is not None]
        for on_fold in zip(*outputs.values(), strict=True)
    ]
    filled = {
        index: [
            lent[place % len(lent)] if part is None else part
            for part, lent in zip(parts, lenders, strict=True)
        ]
        for place, (index, parts) in enumerate(outputs.items())
    }
    if not scorer.is_ranking:
        return filled
    ends = np.cumsum([len(lent[0]) for lent in lenders])
    witnesses = [
        np.unique(own, return_index=True)[1][:_MOST_WITNESSES] for own in np.split(units, ends[:-1])
    ]
    for index, parts in outputs.items():
        own = {fold: part for fold, part in enumerate(parts) if part is not None}
        is_shifted = _differ_in_level([part[witnesses[fold]] for fold, part in own.items()])
        if strays := [fold for fold in range(len(parts)) if is_shifted or fold not in own]:
            scale = np.sort(np.concatenate(list(own.values())), axis=0)
            for fold in strays:
                filled[index][fold] = _on_scale(filled[index][fold], scale)
    return filled


def _differ_in_level(parts: Sequence[np.ndarray]) -> bool:
    """The Kruskal-Wallis test, which reads no labels.

    A strongly regularised model ranks well within a fold, but its intercept moves between folds by
    more than its scores vary. Other models keep their scores, since ranks within a fold would
    mistake a fold's share of positives for such a shift.
    """
    if len(parts) < 2:
        return False
    ranks = rankdata(np.concatenate(parts), axis=0)
    ranks -= ranks.mean()
    sizes = np.array([len(part) for part in parts])
    between = (1 / sizes) @ np.add.reduceat(ranks, sizes.cumsum() - sizes) ** 2
    limit = chdtri(len(parts) - 1, _FALSE_ALARMS / between.size)
    return bool(np.any(between > limit * ranks.var(axis=0)))


def _on_scale(part: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The values of a sorted `scale` at the quantiles that the rows have within `part`."""
    ranks = (rankdata(part, axis=0) - 0.5) * len(scale) / len(part)
    return np.take_along_axis(scale, ranks.astype(int), axis=0)
