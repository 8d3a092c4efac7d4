"""How often stratified folds make the risk bound false: `python -m benchmarks.stratified`.

Each class is a Gaussian cloud in ten dimensions, and the learner picks the nearest class mean. A
bound is false if it is below the error on fresh rows.
"""

import warnings

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import StratifiedKFold

from marginselect import CertificateWithheldWarning, ValidationSelectorClassifier, certify

from .common import print_header, print_row

REPEATS = 100
N_FRESH = 10_000


class NearestMean(ClassifierMixin, BaseEstimator):
    """`NearestCentroid` is far slower with this many classes."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> NearestMean:
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        sums = np.column_stack([np.bincount(codes, column) for column in X.T])
        self.means_ = sums / sizes[:, None]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[pairwise_distances_argmin(X, self.means_)]


def trial(n_rows: int, rows_a_class: int, is_long_tailed: bool, seed: int) -> tuple[bool, ...]:
    """Whether the bound is false without the check, whether with it, and whether it is withheld."""
    rng = np.random.default_rng(seed)
    n_classes = n_rows // rows_a_class
    weights = 1 / np.arange(1, n_classes + 1) if is_long_tailed else np.ones(n_classes)
    y = rng.choice(n_classes, n_rows + N_FRESH, p=weights / weights.sum())
    X = rng.standard_normal((n_classes, 10))[y] + 0.45 * rng.standard_normal((len(y), 10))
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    selector = ValidationSelectorClassifier(NearestMean(), cv=cv).fit(X[:n_rows], y[:n_rows])
    error = np.mean(selector.predict(X[n_rows:]) != y[n_rows:])
    held = selector.validation_indices_
    unchecked = certify(y[held], {"model": selector.predict(X[held])}).risk_bound
    return error > unchecked, error > selector.risk_bound_, bool(selector.certificate_.withheld)


def main() -> None:
    warnings.simplefilter("ignore", CertificateWithheldWarning)
    warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
    print_header("Classes", "Rows", "Rows a class", "False, check off", "False", "Withheld")
    for is_long_tailed in False, True:
        for n_rows in 1000, 3000:
            for size in 3, 5, 7, 10, 20:
                runs = [trial(n_rows, size, is_long_tailed, seed) for seed in range(REPEATS)]
                shape = "Long-tailed" if is_long_tailed else "Equally likely"
                print_row(shape, f"{n_rows:,}", size, *np.sum(runs, axis=0))


if __name__ == "__main__":
    main()
