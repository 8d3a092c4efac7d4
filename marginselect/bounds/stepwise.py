"""Which of many candidates provably meet a target, when some of them are alike.

There is a share of delta / n for each of n candidates. Each keeps a little of it for a limit on its
own score. The rest is handed on from those that qualify to those that have not yet. Along a grid
of thresholds, this gathers much of delta where the target stops being met.
"""

from collections.abc import Callable, Sequence

import numpy as np

from .arguments import Floats, Mask, Positions

KEPT_SHARE = 0.1


def least_levels(passes: Callable[[Positions, float], Mask], n: int, delta: float) -> Floats:
    """Each candidate's p-value: the lowest of some fixed levels down to which it passes a test.

    It must pass at every level above too, since a betting bound's stakes change with the level.
    """
    above_a_share = np.geomspace(delta, delta / n, 4 * int(n).bit_length() - 3)
    below_a_share = np.geomspace(delta / n, delta / n * KEPT_SHARE, 6)[1:]
    levels = np.full(n, np.inf)
    passing = np.arange(n)
    for level in [*above_a_share, *below_a_share]:
        passing = passing[passes(passing, level)]
        levels[passing] = level
        if not passing.size:
            break
    return levels


def qualify(p_values: Floats, delta: float, sequences: Sequence[Positions] = ()) -> Mask:
    """Who qualifies. Each of the disjoint `sequences` has candidates from safest to boldest.

    Neither they nor the order of the candidates may depend on the validation rows.
    """
    share = delta / len(p_values)
    qualified = np.zeros(len(p_values), dtype=bool)
    is_loose = np.ones(len(p_values), dtype=bool)
    for sequence in sequences:
        qualified[sequence] = _in_sequence(p_values[sequence], share)
        is_loose[sequence] = False
    qualified[is_loose] = _among_neighbours(p_values[is_loose], share)
    return qualified


def _in_sequence(p_values: Floats, share: float) -> Mask:
    """Most of the level starts at the safe end, and each candidate that qualifies hands it on.

    Not all starts with the first, which may flag too few rows to prove anything.
    """
    portions = 1 / np.arange(1, len(p_values) + 1)
    portions /= portions.mean()
    qualified = np.zeros(len(p_values), dtype=bool)
    gathered = 0.0
    for position, portion in enumerate(portions):
        gathered += portion
        qualified[position] = p_values[position] <= _level(share, gathered)
        if not qualified[position]:
            gathered = 0.0
    return qualified


def _among_neighbours(p_values: Floats, share: float) -> Mask:
    """Each candidate's portion lies with the nearest that has not qualified, at first itself."""
    n = len(p_values)
    waiting = np.arange(n)
    while waiting.size:
        midpoints = (waiting[:-1] + waiting[1:]) / 2
        gathered = np.diff(midpoints, prepend=-0.5, append=n - 0.5)
        passed = p_values[waiting] <= _level(share, gathered)
        if not passed.any():
            break
        waiting = waiting[~passed]
    return ~np.isin(np.arange(n), waiting)


def _level(share: float, gathered: float | Floats) -> float | Floats:
    return share * (KEPT_SHARE + (1 - KEPT_SHARE) * gathered)
