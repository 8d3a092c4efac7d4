"""Training and test error beside the classical bounds, as the rows or the features grow."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import check_array, check_random_state
from sklearn.utils.parallel import Parallel, delayed

from .._inputs.data import Data, check_data
from .._inputs.estimators import Estimator, Features
from .._inputs.folds import Seed, random_fold
from .._inputs.rows import Rows
from .._inputs.seeding import seed_parts
from .._model.recipe import Fitted, fit_classifier
from .._model.scoring import error_rate
from .._private import take
from .._validity.capacity import is_affine, vc_dimension
from ..bounds import hoeffding_bound, pac_bayes_margin_bound, vc_bound
from ..bounds.arguments import Floats, Integers, check_delta, in_range, size
from .margins import margins


@dataclass(frozen=True, eq=False)
class BoundCurve:
    """Means over the splits, one entry for each point of the curve.

    Attributes
    ----------
    varied : {"train_sizes", "feature_counts"}
        Which of those two the curve runs over; `values` is that one.
    train_sizes, feature_counts, train_error, test_error : ndarray
    hoeffding_bound : ndarray
        Hoeffding's formula on the training error, where it is not a bound.
    vc_bound : ndarray
        `inf` for a classifier with no known capacity.
    margin_bound : ndarray or None
        The PAC-Bayes margin bound; None unless the classifier is binary and linear.
    """

    varied: str
    train_sizes: Integers
    feature_counts: Integers
    train_error: Floats
    test_error: Floats
    hoeffding_bound: Floats
    vc_bound: Floats
    margin_bound: Floats | None

    @property
    def values(self) -> Integers:
        return getattr(self, self.varied)


def bound_curve(
    estimator: Estimator,
    X: Features,
    y: Features,
    *,
    train_sizes: ArrayLike | None = None,
    feature_counts: ArrayLike | None = None,
    n_splits: int = 10,
    delta: float = 0.05,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> BoundCurve:
    """Train on random rows, test on the rest, and set both errors beside the classical bounds.

    Parameters
    ----------
    estimator : classifier
    X, y : the rows and their labels
    train_sizes : number or array-like, optional
        Counts or shares of rows to train on. By default ten log steps up to 80% of the rows, or
        half the rows when `feature_counts` varies.
    feature_counts : int or array-like, optional
        How many of the first columns to use; all by default. Only one of `train_sizes` and
        `feature_counts` may hold several values.
    n_splits : int, default=10
        The random splits averaged at each point.
    delta : float, default=0.05
        The failure probability of each bound.
    n_jobs, random_state
        As in scikit-learn.

    Returns
    -------
    curve : BoundCurve

    Examples
    --------
    >>> from sklearn.linear_model import Perceptron
    >>> from marginselect.datasets import make_two_gaussians
    >>> X, y = make_two_gaussians(2000, 50, random_state=0)
    >>> curve = bound_curve(Perceptron(), X, y, train_sizes=[30, 1000], random_state=0)
    >>> (curve.hoeffding_bound > curve.test_error).tolist()
    [False, True]
    """
    delta, n_splits = check_delta(delta), int(size("n_splits", n_splits))
    if not is_classifier(estimator):
        raise ValueError(f"estimator must be a classifier; got {estimator!r}.")
    data = check_data(X, y, None, None, None)
    rows, n_features = data.rows, data.feature_attributes.get("n_features_in_", 0)
    varied, sizes, counts = _points(len(rows), n_features, train_sizes, feature_counts)
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_splits).tolist()
    results = Parallel(n_jobs)(
        delayed(_measure)(estimator, data, n_rows, n_columns, seed, delta)
        for n_rows, n_columns in zip(sizes, counts, strict=True)
        for seed in seeds
    )
    figures = np.array(results).reshape(len(sizes), n_splits, -1)
    train, test, hoeffding, vc, margin = figures.mean(axis=1).T
    if np.isnan(margin).any():
        margin = None
    return BoundCurve(varied, sizes, counts, train, test, hoeffding, vc, margin)


def _points(
    n_rows: int, n_features: int, train_sizes: ArrayLike | None, feature_counts: ArrayLike | None
) -> tuple[str, Integers, Integers]:
    """Which argument varies, and the training rows and the features at each point."""
    counts: np.ndarray = np.array([n_features])
    if feature_counts is not None:
        counts = size("feature_counts", in_range("feature_counts", feature_counts, 1, n_features))
    if counts.size > 1:
        varied, default_sizes = "feature_counts", np.array([n_rows // 2])
    else:
        steps = np.geomspace(min(20, n_rows / 2), 0.8 * n_rows, 10)
        varied, default_sizes = "train_sizes", np.unique(steps.astype(int))
    if train_sizes is None:
        train_sizes = default_sizes
    sizes = in_range("train_sizes", train_sizes, 0, n_rows, "()")
    sizes = size("train_sizes", np.where(sizes < 1, np.floor(sizes * n_rows), sizes))
    if sizes.size > 1 and counts.size > 1:
        raise ValueError("Only one of train_sizes and feature_counts may hold several values.")
    if not (sizes.size and counts.size):
        raise ValueError("train_sizes and feature_counts must not be empty.")
    sizes, counts = np.broadcast_arrays(sizes.ravel(), counts.ravel())
    return varied, sizes.astype(int), counts.astype(int)


def _measure(
    estimator: Estimator, data: Data, n_rows: int, n_columns: int, seed: int, delta: float
) -> list[float]:
    """The training error, the test error and the three bounds, on one random split."""
    X = data.rows.source
    has_margin = len(data.classes) == 2 and is_affine(estimator)
    if has_margin:  # without column names, so that the steps can be probed with arrays
        X = check_array(X, accept_sparse="csr")
    if n_columns < data.feature_attributes.get("n_features_in_", 0):
        if isinstance(X, list):
            X = np.asarray(X)
        X = take(X, np.arange(n_columns), axis=1)
    fold = random_fold(Rows(X, data.rows.y), len(data.rows) - n_rows, seed)
    seeded = clone(estimator)
    seed_parts(seeded, seed)
    model = fit_classifier(seeded, fold.train, {})
    error = error_rate(Fitted(model), fold.train, data.classes)
    test_error = error_rate(Fitted(model), fold.validation, data.classes)

    dimension, margin = np.inf, np.nan
    if n_columns:
        dimension = vc_dimension(model, n_columns, len(data.classes))
    if has_margin:
        margin = pac_bayes_margin_bound(margins(model, fold.train), delta=delta)
    hoeffding = hoeffding_bound(error, len(fold.train), delta=delta)
    vc = vc_bound(error, len(fold.train), dimension, delta=delta)
    return [error, test_error, hoeffding, vc, margin]
