"""Which rows look like copies of each other, as after a bad join or oversampling.

Independent rows repeat too, but mostly the common ones, while copying repeats rare rows just as
often. A *pattern* is a distinct row of features.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .._inputs.estimators import Features
from ..bounds.arguments import Floats, Mask, Positions
from .id_columns import id_columns
from .row_keys import Keys, as_table, column_of, column_terms, holds_float32, row_keys

MANY_COPIES = 10  # in one class
_MOST_COPIES = 10  # of a row, on average, that a join or oversampling plausibly leaves
_MOST_COLUMNS = 500  # in a wider table, every pattern counts as rare
_NO_CHANCE = 1e-6  # a pattern that is expected this seldom in the table does not repeat by nature
_SELDOM = 0.01  # a pattern that is expected more often in another table may well be in it
_FEWEST_REPEATS, _LEAST_SHARE = 3, 0.05  # of the rarest patterns, that show copying


def find_copies(
    parts: Sequence[Features],
    codes: Positions,
    n_given: int = 0,
    elsewhere: tuple[Mask, Mask, int] | None = None,
) -> Positions:
    """For each row of `X` and then `X_val`, the first row that it seems a copy of, or itself.

    `codes` numbers each row's class, and the last `n_given` rows are those of `X_val`. Rows that
    repeat with several labels are separate observations. `elsewhere` tells of another table: which
    of these rows occur in it, which with another label, and its length. Copies of its rows get -1.
    """
    rows = np.arange(len(codes))
    keys, columns = _keys_and_columns(parts)
    if len(keys) != len(rows):
        raise ValueError(f"{len(keys)} rows were read for {len(rows)} labels")
    if all(np.array_equal(values[:-n_given], values[-n_given:]) for values in (keys, codes)):
        return rows % n_given  # X_val is X
    _, firsts, patterns, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    is_mixed = np.bincount(patterns, codes != codes[firsts[patterns]]) > 0
    repeats = sizes > 1
    origins, most_expected = firsts.copy(), np.inf
    if elsewhere is not None:
        occurs, has_other_label = patterns[elsewhere[0]], patterns[elsewhere[1]]
        repeats[occurs], origins[occurs], is_mixed[has_other_label] = True, -1, True
        # The rarest rows of a small table may be common ones in a large table.
        most_expected = _SELDOM * len(rows) / (len(rows) + elsewhere[2])
    repeats &= ~is_mixed
    if not repeats.any():
        return rows

    expected = _expected_counts(columns, firsts, sizes, repeats)
    is_copied = expected < _NO_CHANCE
    classes = np.flatnonzero(np.bincount(codes[firsts[repeats]]) >= _FEWEST_REPEATS)
    samples = [patterns[codes == code] for code in classes]
    # All rows together speak for classes too small to test, and X_val may be copied on its own.
    for sample in filter(len, [*samples, patterns, patterns[len(rows) - n_given :]]):
        members = np.flatnonzero(np.bincount(sample))
        limit = min(np.quantile(expected[members], 0.25), most_expected)
        rare = members[expected[members] <= limit]
        # A rare pattern with several labels shows that rare patterns do repeat by nature here.
        evidence = repeats[rare].sum() - 2 * is_mixed[rare].sum()
        if evidence >= max(_FEWEST_REPEATS, _LEAST_SHARE * len(rare)):
            is_copied[members] = True
    return np.where((is_copied & repeats)[patterns], origins[patterns], rows)


def are_too_many(suspects: Mask, codes: Positions) -> bool:
    """Whether no row is left without them, or some class loses many and most of its rows."""
    sizes, n_lost = np.bincount(codes), np.bincount(codes, suspects)
    return bool(suspects.all() or np.any((n_lost >= MANY_COPIES) & (2 * n_lost > sizes)))


def _keys_and_columns(parts: Sequence[Features]) -> tuple[Keys, Iterator[np.ndarray]]:
    """Id columns are left out of both, unless too little is left to tell rows apart."""
    rounded = len(set(map(holds_float32, parts))) > 1
    keys = np.concatenate([row_keys(part, rounded) for part in parts])
    tables = list(map(as_table, parts))
    width = tables[0].shape[1]

    def terms(position: int) -> Keys:
        return np.concatenate([column_terms(table, position, rounded) for table in tables])

    def column(position: int) -> np.ndarray:
        values = column_of(tables[0], position)
        are_numbers = len(tables) == values.ndim == 1 and values.dtype.kind in "biuf"
        return values if are_numbers else terms(position)  # numbers are quicker without keys

    if tables[-1].shape[1] != width:  # lists of tokens, say
        return keys, iter([keys])
    ids = id_columns(tables[0])
    bare = keys - sum(map(terms, ids))
    if ids and len(np.unique(bare)) * _MOST_COPIES < len(bare):
        bare, ids = keys, []
    if width > _MOST_COLUMNS:
        return bare, iter([bare])
    return bare, (column(position) for position in range(width) if position not in ids)


def _expected_counts(
    columns: Iterator[np.ndarray], firsts: Positions, sizes: Positions, repeats: Mask
) -> Floats:
    """How often each pattern would occur if the other patterns' columns were independent."""
    n_rows = sizes.sum()
    n_others = np.maximum(n_rows - sizes, 1)
    expected = np.full(len(sizes), float(n_rows))
    for column in columns:
        values, counts = np.unique(column, return_counts=True)
        expected *= (counts[np.searchsorted(values, column[firsts])] - sizes) / n_others
        if expected[repeats].max() < _NO_CHANCE:  # more columns would change nothing
            break
    return expected
