"""A 64-bit key for each row, equal for equal rows whatever their container and dtype.

Every cell becomes 64 bits, and a row's key is a weighted sum of its scrambled cells. A zero adds
nothing, so that sparse and dense rows agree. Fitted selectors store keys, so they must be the same
in every process and release.
"""

import io
import pickle
from collections.abc import Hashable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from numbers import Real
from types import FunctionType
from typing import Any
from zlib import crc32

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..bounds.arguments import row_blocks

type Keys = NDArray[np.uint64]
type FeatureTable = nw.DataFrame | np.ndarray | sparse.csc_array

_BLOCK = 2**15  # cells at a time: small enough to stay in the processor's cache
_MISSING = np.float64("nan").view(np.uint64)
_EXACT = 2**53  # floats hold every integer up to here


@np.errstate(all="ignore")
def row_keys(X: Any, rounded: bool = False) -> Keys:
    """With `rounded`, floats count as equal if they are equal in single precision.

    A row of one cell has that cell's key, so that a list, a Series and a column agree. Values that
    cannot be compared raise an error.
    """
    if sparse.issparse(X):
        return _sparse_rows(X.tocsr(), rounded)
    if isinstance(X, list | tuple):
        return _objects(X, rounded, nested=False)
    frame = _as_frame(X)
    if frame is None:
        return _array_rows(np.asarray(X), rounded)
    n_rows, width = frame.shape
    keys = np.zeros(n_rows, dtype=np.uint64)
    for column, weight in zip(frame.iter_columns(), _weights(np.arange(width)), strict=True):
        keys += _cells(_values(column), rounded) * weight
    return keys + _length_key(width)


def column_terms(table: FeatureTable, position: int, rounded: bool = False) -> Keys:
    """What one column adds to the keys of a table's rows."""
    return _cells(column_of(table, position), rounded) * _weights(np.array([position]))


def as_table(X: Any) -> FeatureTable:
    """`X` in a form that has columns. Texts and rows of unequal length make one column."""
    if sparse.issparse(X):
        return sparse.csc_array(X)
    if (frame := _as_frame(X)) is not None:
        return frame
    if not isinstance(X, list | tuple):
        return np.asarray(X).reshape(len(X), -1)
    are_rows = all(isinstance(row, list | tuple) for row in X) and len(set(map(len, X))) == 1
    return np.fromiter(chain.from_iterable(X) if are_rows else X, object).reshape(len(X), -1)


def column_of(table: FeatureTable, position: int) -> np.ndarray:
    if isinstance(table, nw.DataFrame):
        return _values(table[:, position])
    if isinstance(table, np.ndarray):
        return table[:, position]
    return table[:, [position]].toarray()[:, 0]


def holds_float32(X: object) -> bool:
    if (frame := _as_frame(X)) is not None:
        return nw.Float32 in frame.schema.dtypes()
    return getattr(X, "dtype", None) == np.dtype(np.float32)


def _as_frame(X: Any) -> nw.DataFrame | None:
    try:
        frame = nw.from_native(X, eager_only=True, allow_series=True)
    except TypeError, ValueError:  # not a frame, or one with repeated column names
        return None
    return frame.to_frame() if isinstance(frame, nw.Series) else frame


def _values(column: nw.Series) -> np.ndarray:
    if "Int128" in str(column.dtype):  # at any depth; NumPy has no such type
        return np.fromiter(column.to_list(), object)
    return column.to_numpy()


def _array_rows(array: np.ndarray, rounded: bool) -> Keys:
    if array.dtype.names:
        return _objects(array.tolist(), rounded, nested=False)
    width = array[:1].size
    weights = _weights(np.arange(width))
    keys = np.empty(len(array), dtype=np.uint64)
    for rows in row_blocks(len(array), width, _BLOCK):
        cells = _cells(array[rows].reshape(-1), rounded)
        keys[rows] = cells.reshape(len(keys[rows]), width) @ weights
    return keys + _length_key(width)


def _sparse_rows(matrix: sparse.csr_array, rounded: bool) -> Keys:
    n_rows, width = matrix.shape
    keys = np.empty(n_rows, dtype=np.uint64)
    for rows in row_blocks(n_rows, matrix.nnz // max(n_rows, 1), _BLOCK):
        block = matrix[rows].copy()
        block.sum_duplicates()
        keys[rows] = _sums(_cells(block.data, rounded) * _weights(block.indices), block.indptr)
    return keys + _length_key(width)


def _cells(values: np.ndarray, rounded: bool) -> Keys:
    """The scrambled bits of each value in a column, which may be an array itself."""
    if values.ndim > 1:
        return _scramble(_array_rows(values, rounded))
    kind = values.dtype.kind
    if kind in "mM":  # in nanoseconds modulo 2**64, since converting to them overflows in 2262
        seconds = values.astype(f"{kind}8[s]")
        rest = (values - seconds).astype("m8[ns]")
        bits = seconds.view(np.uint64) * np.uint64(10**9) + rest.view(np.uint64)
        return _scramble(np.where(np.isnat(values), _MISSING, bits))
    if kind not in "biuf":
        return _objects(values.tolist(), rounded)
    numbers = values.astype(np.float32) if rounded else values
    numbers = np.add(numbers, 0.0, dtype=np.float64, casting="unsafe")  # turns -0.0 into 0.0
    bits = numbers.view(np.uint64)
    if kind == "f":
        bits[np.isnan(numbers)] = _MISSING
    elif not rounded:
        is_large = np.abs(numbers) > _EXACT
        bits[is_large] = values[is_large].astype(np.uint64)
    return _scramble(bits)


def _objects(values: Sequence[object], rounded: bool, nested: bool = True) -> Keys:
    """Values of one type go together. Keys of sequences are scrambled if they are cells."""
    types = list(map(type, values))
    distinct = set(types)
    if len(distinct) == 1:
        return _of_one_type(values, rounded, nested)
    keys = np.empty(len(values), dtype=np.uint64)
    codes = np.fromiter(map(id, types), dtype=np.uintp, count=len(types))
    for kind in distinct:
        places = np.flatnonzero(codes == id(kind))
        keys[places] = _of_one_type([values[place] for place in places.tolist()], rounded, nested)
    return keys


def _of_one_type(values: Sequence[Any], rounded: bool, nested: bool) -> Keys:
    first = values[0]
    if first is None:
        return _scramble(np.full(len(values), _MISSING))
    if isinstance(first, int):
        if min(values) < -(2**63) or max(values) >= 2**63:
            values = [value if -(2**63) <= value < 2**63 else hex(value) for value in values]
            return _objects(values, rounded)
        return _cells(np.array(values, dtype=np.int64), rounded)
    if isinstance(first, np.generic):
        return _cells(np.array(values), rounded)
    if isinstance(first, Real | Decimal):
        return _cells(np.array(values, dtype=np.float64), rounded)
    if isinstance(first, list | tuple | dict | set) or hasattr(first, "__array__"):
        keys = _containers(values, rounded)
        return _scramble(keys) if nested else keys
    if isinstance(first, Hashable) and len(set(values[:_BLOCK])) * 2 < len(values[:_BLOCK]):
        distinct = {value: at for at, value in enumerate(set(values))}  # categories
        places = np.fromiter(map(distinct.__getitem__, values), np.intp, len(values))
        return _checksums(list(distinct))[places]
    return _checksums(values)


def _containers(values: Sequence[Any], rounded: bool) -> Keys:
    """The items of many containers are hashed in one go, and then summed for each."""
    first = values[0]
    if hasattr(first, "__array__"):
        values = [np.asarray(value).ravel() for value in values]
    lengths = np.fromiter(map(len, values), dtype=np.intp, count=len(values))
    keys = np.empty(len(values), dtype=np.uint64)
    for rows in row_blocks(len(values), int(lengths.mean()), _BLOCK):
        block = values[rows]
        if isinstance(block[0], np.ndarray) and len({array.dtype for array in block}) == 1:
            terms = _cells(np.concatenate(block), rounded)
        else:
            items = map(dict.items, block) if isinstance(first, dict) else block
            terms = _objects(list(chain.from_iterable(items)), rounded)
        edges = np.concatenate([[0], np.cumsum(lengths[rows])])
        if not isinstance(first, dict | set):  # without weights, a sum forgets the order
            terms *= _weights(np.arange(edges[-1]) - np.repeat(edges[:-1], lengths[rows]))
        keys[rows] = _sums(terms, edges)
    return keys + _length_key(lengths)


def _checksums(values: Sequence[object]) -> Keys:
    """Of each value's text or pickled state. Python's `hash` varies, and may be an identity."""
    if isinstance(values[0], str | date | time | timedelta):
        states = (text.encode("utf-8", "surrogatepass") for text in map(str, values))
    else:
        states = (_pickled(value) for value in values)
    sums = (crc32(state, 1) << 32 | crc32(state[::-1]) for state in states)  # 64 bits, quickly
    return _scramble(np.fromiter(sums, np.uint64, len(values)))


def _pickled(value: object) -> bytes:
    stream = io.BytesIO()
    pickler: Any = pickle.Pickler(stream, protocol=5)
    pickler.persistent_id = _name_of_code  # local classes and lambdas cannot be pickled
    pickler.fast = True  # or equal objects would differ in which of their parts are shared
    pickler.dump(value)
    return stream.getvalue()


def _name_of_code(part: object) -> str | None:
    return part.__qualname__ if isinstance(part, type | FunctionType) else None


def _scramble(bits: Keys) -> Keys:
    """The finalizer of the SplitMix64 generator: one to one, and zero stays zero."""
    bits = bits ^ (bits >> np.uint64(30))
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


def _weights(places: NDArray[np.integer]) -> Keys:
    """Odd, so that multiplying loses no bits, and 1 for the first place."""
    return _scramble(places.astype(np.uint64)) | np.uint64(1)


def _length_key(lengths: int | NDArray[np.intp]) -> Keys:
    """Tells [1, 2] from [1, 2, 0], and is 0 for one cell."""
    return _scramble(np.atleast_1d(1 - lengths).astype(np.uint64))


def _sums(terms: Keys, edges: NDArray[np.integer]) -> Keys:
    """The sum between each pair of edges, modulo 2**64."""
    running = np.zeros(len(terms) + 1, dtype=np.uint64)
    np.cumsum(terms, out=running[1:])
    return np.diff(running[edges])
