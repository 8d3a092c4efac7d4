"""A 64-bit key for each row, equal for equal rows whatever their container and dtype.

Every cell becomes 64 bits, and a row's key is a weighted sum of its scrambled cells. A zero adds
nothing, so that sparse and dense rows agree. Keys of text differ from process to process, but
which keys are equal does not.
"""

import io
import pickle
from collections.abc import Iterator, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Keys = NDArray[np.uint64]

_BLOCK = 2**15  # cells at a time: small enough to stay in the processor's cache
_MISSING = np.float64("nan").view(np.uint64)
_EXACT = 2**53  # floats hold every integer up to here


def row_keys(X: object, rounded: bool = False) -> Keys:
    """With `rounded`, floats count as equal if they are equal in single precision."""
    hasher = _Hasher(rounded)
    with np.errstate(all="ignore"):
        if sparse.issparse(X):
            return hasher.sparse_rows(X)
        frame = as_frame(X)
        if frame is not None:
            return hasher.columns(map(nw.Series.to_numpy, frame.iter_columns()), *frame.shape)
        if isinstance(X, list | tuple):
            return hasher.objects(X)
        return hasher.array_rows(np.asarray(X))


def column_terms(column: np.ndarray, position: int, rounded: bool = False) -> Keys:
    """What the column at this position of a table adds to the keys of its rows."""
    return row_keys(column, rounded) * _weights(np.array([position]))


def holds_float32(X: object) -> bool:
    frame = as_frame(X)
    if frame is not None:
        return nw.Float32 in frame.schema.dtypes()
    return getattr(X, "dtype", None) == np.dtype(np.float32)


def as_frame(X: Any) -> nw.DataFrame | None:
    if isinstance(X, np.ndarray | list):
        return None
    try:
        frame = nw.from_native(X, eager_only=True, allow_series=True)
    except TypeError, ValueError:  # not a frame, or one with repeated column names
        return None
    if isinstance(frame, nw.Series):
        return frame.to_frame()
    return frame


class _Hasher:
    """A row of one cell has that cell's key, so that a list, a Series and a column agree."""

    def __init__(self, rounded: bool) -> None:
        self.rounded = rounded

    def array_rows(self, array: np.ndarray) -> Keys:
        if array.dtype.names:
            fields = (array[name] for name in array.dtype.names)
            return self.columns(fields, len(array), len(array.dtype.names))
        width = array[:1].size
        weights = _weights(np.arange(width))
        keys = np.empty(len(array), dtype=np.uint64)
        for rows in _blocks(len(array), width):
            cells = self.cells(array[rows].reshape(-1))
            keys[rows] = cells.reshape(len(keys[rows]), width) @ weights
        return keys + _length_key(width)

    def columns(self, columns: Iterator[np.ndarray], n_rows: int, width: int) -> Keys:
        keys = np.zeros(n_rows, dtype=np.uint64)
        for column, weight in zip(columns, _weights(np.arange(width)), strict=True):
            if column.ndim > 1:
                keys += _scramble(self.array_rows(column)) * weight
            else:
                keys += self.cells(column) * weight
        return keys + _length_key(width)

    def sparse_rows(self, matrix: sparse.spmatrix) -> Keys:
        matrix = matrix.tocsr()
        n_rows, width = matrix.shape
        keys = np.empty(n_rows, dtype=np.uint64)
        for rows in _blocks(n_rows, matrix.nnz // max(n_rows, 1)):
            block = matrix[rows].copy()
            block.sum_duplicates()
            keys[rows] = _sums(self.cells(block.data) * _weights(block.indices), block.indptr)
        return keys + _length_key(width)

    def cells(self, values: np.ndarray) -> Keys:
        """The scrambled bits of each value in a flat array."""
        kind = values.dtype.kind
        if kind in "mM":
            return _scramble(values.astype(f"{kind}8[ns]").view(np.uint64))
        if kind not in "biuf":
            return self.objects(values.tolist(), nested=True)
        numbers = values.astype(np.float32) if self.rounded else values
        numbers = np.add(numbers, 0.0, dtype=np.float64, casting="unsafe")  # turns -0.0 into 0.0
        bits = numbers.view(np.uint64)
        if kind == "f":
            bits[np.isnan(numbers)] = _MISSING
        elif not self.rounded:
            is_large = np.abs(numbers) > _EXACT
            bits[is_large] = values[is_large].astype(np.uint64)
        return _scramble(bits)

    def objects(self, values: Sequence[object], nested: bool = False) -> Keys:
        """Values of one type go together. Keys of sequences are scrambled if they are cells."""
        types = list(map(type, values))
        distinct = set(types)
        if len(distinct) == 1:
            return self._of_one_type(values, nested)
        keys = np.empty(len(values), dtype=np.uint64)
        codes = np.fromiter(map(id, types), dtype=np.uintp, count=len(types))
        for kind in distinct:
            places = np.flatnonzero(codes == id(kind))
            keys[places] = self._of_one_type([values[place] for place in places.tolist()], nested)
        return keys

    def _of_one_type(self, values: Sequence[object], nested: bool) -> Keys:
        first = values[0]
        if isinstance(first, list | tuple | dict | set | np.ndarray):
            keys = self._containers(values)
            return _scramble(keys) if nested else keys
        if first is None:
            return _scramble(np.full(len(values), _MISSING))
        if isinstance(first, Real | np.bool_):
            numbers = np.array(values)
            if numbers.dtype.kind in "biuf":
                return self.cells(numbers)
        hashing = hash if isinstance(first, str | bytes) else _hash_object
        hashes = np.fromiter(map(hashing, values), dtype=np.int64, count=len(values))
        return _scramble(hashes.view(np.uint64))

    def _containers(self, values: Sequence[Any]) -> Keys:
        """The items of many containers are hashed in one go, and then summed for each."""
        first = values[0]
        if isinstance(first, np.ndarray):
            values = list(map(np.ravel, values))
        lengths = np.fromiter(map(len, values), dtype=np.intp, count=len(values))
        keys = np.empty(len(values), dtype=np.uint64)
        for rows in _blocks(len(values), int(lengths.mean())):
            block = values[rows]
            edges = np.concatenate([[0], np.cumsum(lengths[rows])])
            terms = self._items(block)
            if not isinstance(first, dict | set):  # without weights, a sum forgets the order
                terms *= _weights(np.arange(edges[-1]) - np.repeat(edges[:-1], lengths[rows]))
            keys[rows] = _sums(terms, edges)
        return keys + _length_key(lengths)

    def _items(self, block: Sequence[Any]) -> Keys:
        if isinstance(block[0], np.ndarray) and len({array.dtype for array in block}) == 1:
            return self.cells(np.concatenate(block))
        if isinstance(block[0], dict):
            block = list(map(dict.items, block))
        return self.objects(list(chain.from_iterable(block)), nested=True)


def _hash_object(value: object) -> int:
    """By value where the object has one, else by its pickled state, else by identity."""
    try:
        if type(value).__hash__ not in (None, object.__hash__):
            return hash(value)
        stream = io.BytesIO()
        pickler = pickle.Pickler(stream)
        pickler.fast = True  # or equal objects would differ in which of their parts are shared
        pickler.dump(value)
        return hash(stream.getvalue())
    except Exception:
        return id(value)


def _blocks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(1, _BLOCK // max(width, 1))
    for start in range(0, n_rows, size):
        yield slice(start, start + size)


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
