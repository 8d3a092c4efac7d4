"""The RBF kernel in bulk, matching what libsvm computes one pair at a time."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import ddot
from scipy.special import inv_boxcox

from ...bounds.arguments import Floats, Positions, row_blocks

EPSILON = float(np.finfo(np.float64).eps)
_CACHED_CELLS = 2**17
_DROPPED_BITS = 29  # of a float64 mantissa, on rounding to float32
_MOST_DOUBT = 2**17  # last-place units; beyond this too many entries need recomputing


def training_kernel(X: Floats, gamma: float) -> Floats | None:
    """A kernel matrix that libsvm cannot tell from its own; None if the data is badly scaled.

    libsvm rounds each entry to float32 before using it. So only entries that lie within rounding
    error of a float32 boundary could differ, and those are recomputed exactly as libsvm does.
    """
    n_rows, n_features = X.shape
    squares = np.array([ddot(row, row) for row in X])
    doubt = np.ceil(relative_error(gamma, n_features, 2 * squares) * 2 / EPSILON)
    affordable = _MOST_DOUBT * (1 + n_features / 25)  # libsvm's own entries cost more too
    if not (np.median(doubt) < affordable and doubt.mean() < 4 * affordable):
        return None
    doubt = np.minimum(doubt, 2 ** (_DROPPED_BITS - 1)).astype(np.int32)
    kernel = np.empty((n_rows, n_rows))
    for rows in row_blocks(n_rows, n_rows, max(_CACHED_CELLS, n_rows * min(n_features, 128))):
        done = rows.stop
        block = quick_kernel(X[rows], X[:done], squares[rows], squares[:done], gamma)
        # A pair's error is the mean of its two rows' own, so the larger of those covers it.
        for i, j in _near_float32_boundary(block, doubt[rows], doubt[:done]):
            row = rows.start + i
            block[i, j] = math.exp(-gamma * (squares[row] + squares[j] - 2 * ddot(X[row], X[j])))
        kernel[:done, rows] = block.T
        kernel[rows, :done] = block
    np.fill_diagonal(kernel, 1.0)
    return kernel


def quick_kernel(
    A: Floats, B: Floats, a_squares: Floats, b_squares: Floats, gamma: float
) -> Floats:
    """The kernel by a matrix product, within `relative_error` of libsvm's."""
    exponents = A @ B.T
    exponents *= 2 * gamma
    exponents -= gamma * a_squares[:, None]
    exponents -= gamma * b_squares
    # The floor is zero in float32 too, and avoids slow denormals. Only rounding passes the ceiling.
    np.clip(exponents, -300.0, 0.0, out=exponents)
    return np.exp(exponents, out=exponents)


def relative_error(gamma: float, n_features: int, summed_squares: Floats) -> Floats:
    """A worst-case bound on how far two ways of computing a kernel entry can differ."""
    return EPSILON * (2 * (n_features + 4) * gamma * summed_squares + 8)


def exact_kernel(A: Floats, B: Floats, needed: Positions, gamma: float) -> Floats:
    """libsvm's kernel for predictions, to the last bit, in the `needed` columns; zero elsewhere."""
    kernel = np.zeros((len(A), len(B)))
    for part in row_blocks(len(needed), B.shape[1], 2**15):
        columns = needed[part]
        others = B[columns]
        for row, entries in zip(A, kernel, strict=True):
            gaps = row - others
            squared = np.matmul(gaps[:, None, :], gaps[:, :, None])  # a BLAS dot for each pair
            entries[columns] = inv_boxcox(-gamma * squared.ravel(), 0)  # C's exp, unlike NumPy's
    return kernel


def exact_kernel_holds(n_features: int) -> bool:
    """NumPy may come with another BLAS than SciPy's, which libsvm calls, and round differently."""
    rows = np.random.default_rng(0).normal(size=(100, n_features))
    gamma = 1 / n_features
    expected = []
    for gap in rows[0] - rows:
        expected.append(math.exp(-gamma * ddot(gap, gap)))
    return np.array_equal(exact_kernel(rows[:1], rows, np.arange(len(rows)), gamma)[0], expected)


def _near_float32_boundary(
    block: Floats, row_doubt: NDArray[np.int32], column_doubt: NDArray[np.int32]
) -> Iterator[tuple[int, int]]:
    half = 1 << (_DROPPED_BITS - 1)
    offset = block.view(np.int64).astype(np.int32)
    offset &= 2 * half - 1
    offset -= half
    np.abs(offset, out=offset)
    flagged = np.flatnonzero(offset <= np.maximum(column_doubt, row_doubt.max()))
    rows, columns = np.divmod(flagged, block.shape[1])
    within = offset[rows, columns] <= np.maximum(row_doubt[rows], column_doubt[columns])
    matters = within & (block[rows, columns] > 1e-46)
    return zip(rows[matters], columns[matters], strict=True)
