"""Columns that only number the rows, such as an id or a time stamp. They would hide copies."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import narwhals as nw
import numpy as np

from .row_keys import Table, column_of, row_keys

_FIRST_ROWS = 256
_FEWEST_ROWS = 50  # in fewer, a real feature may differ in every row by chance


def id_columns(table: Table) -> list[int]:
    """The columns of whole numbers, dates or single words that differ in every row."""
    if not isinstance(table, nw.DataFrame | np.ndarray) or len(table) < _FEWEST_ROWS:
        return []
    head = table[:_FIRST_ROWS]
    positions = list(range(table.shape[1]))
    if isinstance(head, np.ndarray) and head.dtype.kind in "biuf":  # too wide to go one by one
        whole = np.flatnonzero(head[0] == np.rint(head[0]))
        ordered = np.sort(head[:, whole], axis=0)
        positions = whole[np.all(ordered[1:] != ordered[:-1], axis=0)].tolist()
    return [at for at in positions if _is_id(column_of(head, at)) and _is_id(column_of(table, at))]


def _is_id(column: np.ndarray) -> bool:
    if column.ndim > 1 or (column.dtype.kind == "f" and np.any(column != np.rint(column))):
        return False
    if column.dtype.kind in "OUT":
        for value in column[:_FIRST_ROWS].tolist():
            is_word = isinstance(value, str) and " " not in value
            is_whole = isinstance(value, int | float | Decimal) and float(value).is_integer()
            if not (is_word or is_whole or isinstance(value, date | UUID)):
                return False
    return len(np.unique(row_keys(column))) == len(column)
