"""The rows of one round of a race."""

import numpy as np

from ..._inputs.folds import Fold, hold_out
from ..._inputs.rows import Rows
from ..._labels import encode
from ...bounds.arguments import Positions

N_BLOCKS = 10
_SCORED_ROWS = 4000
_FEWEST_MINORITY_ROWS = 15


def trial_fold(train: Rows, share: float, seed: int) -> Fold | None:
    """Fits on this share of the training rows and scores on others; None if that tells too little.

    It scores on 4,000 rows, or on as many as it fits on if that is more.
    """
    fitted, scored = hold_out(train, 1 - share, seed)
    n_wanted = max(_SCORED_ROWS, len(fitted))
    if len(scored) > n_wanted:
        chosen, _ = hold_out(train.subset(scored), 1 - n_wanted / len(scored), seed)
        scored = scored[chosen]
    parts = train.split(fitted, scored)
    if min(map(_minority_rows, parts)) < _FEWEST_MINORITY_ROWS:
        return None
    blocks = blocks_of(parts[1], seed)
    if blocks is None:
        return None
    return Fold(0, *parts, blocks=blocks)


def _minority_rows(rows: Rows) -> int:
    """The number of rows outside the commonest class."""
    if not len(rows):
        return 0
    _, codes = encode(rows.labels)
    return len(rows) - int(np.bincount(codes).max())


def blocks_of(rows: Rows, seed: int) -> tuple[Positions, ...] | None:
    """Even shares of each class, or of the groups; None if there are too few groups.

    A block that lacks a class borrows a row of it, because many scorers need every class.
    """
    _, codes = encode(rows.labels)
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(codes[order], kind="stable")]
    if rows.groups is None:
        units = np.argsort(order)
    else:
        _, units = np.unique(rows.groups, return_inverse=True)
    if units.max() + 1 < N_BLOCKS:
        return None
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    blocks = []
    for number in range(N_BLOCKS):
        block = np.flatnonzero(units % N_BLOCKS == number)
        missing = np.setdiff1d(np.arange(len(sizes)), codes[block])
        borrowed = order[starts[missing] + number % sizes[missing]]
        blocks.append(np.union1d(block, borrowed))
    return tuple(blocks)
