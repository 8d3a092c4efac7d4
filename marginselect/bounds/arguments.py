"""Array arguments: their types, their blocks, and range checks that keep NaN out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer]
type Mask = NDArray[np.bool_]
type Positions = NDArray[np.intp]


def in_range(name: str, value: ArrayLike, low: float, high: float, ends: str = "[]") -> Floats:
    """Return `value` as floats, or raise unless it lies in the interval with these `ends`."""
    wanted = f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}"
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{wanted}; got {value!r}.")
    above = array >= low if ends[0] == "[" else array > low
    below = array <= high if ends[1] == "]" else array < high
    if not np.all(above & below):
        raise ValueError(f"{wanted}; got {array[~(above & below)].flat[0]}.")
    return array.astype(np.float64)


def size(name: str, value: ArrayLike) -> Floats:
    sizes = in_range(name, value, 1, np.inf, "[)")
    if np.any(sizes % 1):
        raise ValueError(f"{name} must be a whole number; got {sizes[sizes % 1 > 0].flat[0]}.")
    return sizes


def check_delta(delta: Any) -> float:
    if np.ndim(delta):
        raise ValueError(f"delta must be one number in (0, 1); got {delta!r}.")
    return float(in_range("delta", delta, 0, 1, "()"))


def unwrap(result: NDArray[Any]) -> Any:
    """A Python number for scalar arguments, an array otherwise."""
    return result if result.ndim else result.item()


def row_blocks(n_rows: int, width: int, cells: int = 2**19) -> Iterator[slice]:
    """Consecutive runs of rows, each so short that `width` numbers a row take little memory."""
    step = max(1, cells // max(width, 1))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
