"""libsvm's vote between pairs of classes, by matrix products."""

from collections.abc import Sequence

import numpy as np
from sklearn.svm import SVC

from ...bounds.arguments import Floats, Positions, row_blocks
from .rbf import EPSILON, quick_kernel, relative_error


def predict_by_votes(
    models: Sequence[SVC], supports: Sequence[Positions], X: Floats, X_new: Floats, gamma: float
) -> Positions:
    """Each model's winning classes, and -1 where rounding could decide.

    `supports` says which rows of `X` are each model's support vectors.
    """
    squares = np.einsum("ij,ij->i", X, X)
    new_squares = np.einsum("ij,ij->i", X_new, X_new)
    error = relative_error(gamma, X.shape[1], new_squares + squares.max()) + len(X) * EPSILON
    voters = list(map(_Voter, models, supports, strict=False))
    n_classes = len(models[0].classes_)
    winners = np.empty((len(models), len(X_new)), dtype=np.intp)
    for rows in row_blocks(len(X_new), len(X) + n_classes**2 + X.shape[1]):
        kernel = quick_kernel(X, X_new[rows], squares, new_squares[rows], gamma)
        for voter, found in zip(voters, winners, strict=True):
            found[rows] = voter.vote(kernel, error[rows])
    return winners


class _Voter:
    def __init__(self, model: SVC, support: Positions) -> None:
        self._n_classes = len(model.classes_)
        self._sign = -1 if self._n_classes == 2 else 1  # scikit-learn flips the binary case
        self._intercepts = model.intercept_[:, None]
        cuts = np.cumsum(model.n_support_)[:-1]
        self._coefficients = np.split(model.dual_coef_, cuts, axis=1)
        self._supports = np.split(support, cuts)
        self._first, self._second = np.triu_indices(self._n_classes, 1)
        self._mass = np.abs(model.dual_coef_).sum() + np.abs(model.intercept_).max()

    def vote(self, kernel: Floats, error: Floats) -> Positions:
        n_rows, n_classes = kernel.shape[1], self._n_classes
        first, second = self._first, self._second
        sums = np.empty((n_classes, n_classes - 1, n_rows))
        for own, support in enumerate(self._supports):
            sums[own] = self._coefficients[own] @ kernel[support]
        margins = sums[first, second - 1] + sums[second, first] + self._intercepts
        favoured = np.where(self._sign * margins > 0, first[:, None], second[:, None])
        cells = favoured + n_classes * np.arange(n_rows)
        votes = np.bincount(cells.ravel(), minlength=n_rows * n_classes).reshape(n_rows, -1)
        is_clear = np.abs(margins).min(axis=0) > 4 * self._mass * error
        return np.where(is_clear, votes.argmax(axis=1), -1)
