"""Samples reduced to a few hundred values, in a way that can only raise Gaffke's limit."""

import numpy as np

from .arguments import Floats

_MOST_VALUES = 256
_TOO_FEW_TO_MERGE = 16
_FIRST_VALUES = 2 * _MOST_VALUES
_GRID = np.arange(_MOST_VALUES, dtype=float)
_ROUNDING_SHARE = 1 / 50  # of alpha


def count_values(
    values: Floats, counts: Floats | None, tops: Floats, alpha: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each sample: values, how often each occurs, and the top and level to use with them.

    A sample with too many distinct values is rounded, and shifted up in return.
    """
    levels = np.full(len(values), alpha)
    if counts is not None and 0 < values.shape[1] <= _TOO_FEW_TO_MERGE:
        return values, counts, tops, levels
    if counts is not None and 0 < values.shape[1] <= _MOST_VALUES:
        return *_merged(values, counts), tops, levels

    points, times = np.zeros((2, len(values), _MOST_VALUES))
    shifts = np.zeros(len(values))
    width = 1
    for row, sample in enumerate(values):
        weights = None
        if counts is not None:
            seen = counts[row] > 0
            sample, own = sample[seen], counts[row][seen]
            if (own != 1).any():  # counts of 0 and 1 only select, which is cheaper
                weights = own
        found = _distinct(sample, weights)
        if found is None:
            found, shifts[row] = _rounded(sample, weights, alpha * _ROUNDING_SHARE)
            levels[row] = alpha * (1 - _ROUNDING_SHARE)
        size = len(found[0])
        points[row, :size], times[row, :size] = found
        width = max(width, size)
    return points[:, :width] + shifts[:, None], times[:, :width], tops + shifts, levels


def starts_with_distinct(sample: Floats, count: int) -> bool:
    """Whether the first values hold `count` different ones, without sorting all."""
    if len(sample) < count:
        return False
    head = np.sort(sample[:_FIRST_VALUES])
    return int(np.count_nonzero(head[1:] != head[:-1])) + 1 >= count


def _merged(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Each row's distinct values and their counts, padded with zeros, for all rows at once."""
    order = np.argsort(values, axis=1)
    rows = np.arange(len(values))[:, None]
    ordered = values[rows, order]
    places = np.cumsum(np.diff(ordered, axis=1, prepend=ordered[:, :1]) != 0, axis=1)
    points, times = np.zeros((2, len(values), places.max(initial=0) + 1))
    points[rows, places] = ordered
    np.add.at(times, (rows, places), counts[rows, order])
    return points, times


def _distinct(sample: Floats, weights: Floats | None) -> tuple[Floats, Floats] | None:
    """The distinct values and their counts, unless there are too many."""
    if starts_with_distinct(sample, _MOST_VALUES + 1):
        return None
    times: np.ndarray
    if weights is None:
        points, times = np.unique(sample, return_counts=True)
    else:
        points, position = np.unique(sample, return_inverse=True)
        times = np.bincount(position, weights)
    if len(points) > _MOST_VALUES:
        return None
    return points, times.astype(float)


def _rounded(
    sample: Floats, weights: Floats | None, epsilon: float
) -> tuple[tuple[Floats, Floats], float]:
    """The counts on an even grid, and a level-`epsilon` limit on the weighted rounding residual."""
    low, high = sample.min(), sample.max()
    step = (high - low) / (_MOST_VALUES - 1)
    position = sample - low
    position /= high - low  # not by the step, which can underflow
    position *= _MOST_VALUES - 1
    nearest = np.rint(position).astype(np.intp)
    times = np.bincount(nearest, weights, _MOST_VALUES).astype(float)
    n = times.sum()
    if weights is not None:
        position *= weights
    residual = position.sum() - times @ _GRID
    shift = step * (residual / (n + 1) + np.sqrt(-np.log(epsilon) / (2 * n)))
    used = times > 0
    return (low + step * _GRID[used], times[used]), shift
