"""Test doubles and judgements that several test files share."""

import uuid
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from marginselect import ValidationSelectorClassifier

try:
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier
except OSError, ValueError:  # their wheels rely on a system OpenMP library
    LGBMClassifier = XGBClassifier = lambda **params: None


def available(estimator):
    if estimator is None:
        pytest.skip("XGBoost and LightGBM need libgomp or libomp")
    return estimator


def select(estimators=None, param_grid=None, **options):
    if estimators is None:
        estimators = [
            ("tree", DecisionTreeClassifier(max_depth=2)),
            ("linear", LogisticRegression()),
        ]
    return ValidationSelectorClassifier(estimators, param_grid, **{"random_state": 0, **options})


def misses_too_often(misses, delta):
    """Whether these trials refute a miss rate of at most delta."""
    return binomtest(int(np.sum(misses)), len(misses), delta, alternative="greater").pvalue < 1e-3


class Threshold(ClassifierMixin, BaseEstimator):
    """Predicts whether one column exceeds a threshold, and learns nothing."""

    def __init__(self, column=0, threshold=0.5):
        self.column = column
        self.threshold = threshold

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X):
        return (np.asarray(X)[:, self.column] > self.threshold).astype(int)


class Troublemaker(Threshold):
    def __init__(self, error=None, warning=None, when="fit", column=0):
        super().__init__(column)
        self.error = error
        self.warning = warning
        self.when = when

    def fit(self, X, y):
        self._act("fit")
        return super().fit(X, y)

    def predict(self, X):
        self._act("predict")
        return super().predict(X)

    def _act(self, now):
        if now == self.when and self.warning:
            warnings.warn(self.warning, UserWarning, stacklevel=1)
        if now == self.when and self.error:
            raise self.error("boom")


class Logged(TransformerMixin, BaseEstimator):
    """Leaves a file in `folder` for each fit, so that fits in any process can be counted."""

    def __init__(self, folder, shift=0):
        self.folder = folder
        self.shift = shift

    def fit(self, X, y=None):
        (Path(self.folder) / uuid.uuid4().hex).touch()
        self.fitted_ = True
        return self

    def transform(self, X):
        return X + self.shift
