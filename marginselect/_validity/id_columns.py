"""Columns that only number the rows, such as an id or a time stamp. They would hide copies."""

from datetime import date
from decimal import Decimal
from numbers import Real
from uuid import UUID

import narwhals as nw
import numpy as np

from .row_keys import FeatureTable, column_of, row_keys

_FIRST_ROWS = 256
_WIDE = 500  # columns
_FEWEST_ROWS = 50  # in fewer, a real feature may differ in every row by chance


def id_columns(table: FeatureTable) -> list[int]:
    """The columns of whole numbers, dates or single words that differ in every row."""
    if not isinstance(table, nw.DataFrame | np.ndarray) or len(table) < _FEWEST_ROWS:
        return []
    head = table[:_FIRST_ROWS]
    positions = list(range(table.shape[1]))
    # A quick look first, so that wide data is not read column by column.
    if isinstance(head, np.ndarray) and head.dtype.kind in "biuf":
        is_distinct = np.diff(np.sort(head, axis=0), axis=0).all(axis=0)
        positions = np.flatnonzero(is_distinct & (head[0] == np.rint(head[0]))).tolist()
    elif isinstance(head, nw.DataFrame) and len(positions) > _WIDE:
        positions = [at for at, dtype in enumerate(head.schema.dtypes()) if not dtype.is_float()]
    return [at for at in positions if _is_id(column_of(head, at)) and _is_id(column_of(table, at))]


def _is_id(column: np.ndarray) -> bool:
    is_possible = all(map(_may_be_id, column[:_FIRST_ROWS].tolist()))
    return is_possible and len(np.unique(row_keys(column))) == len(column)


def _may_be_id(value: object) -> bool:
    if isinstance(value, Real | Decimal):
        return float(value).is_integer()
    return isinstance(value, date | UUID) or (isinstance(value, str) and " " not in value)
