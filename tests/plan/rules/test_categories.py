"""Trees that split on categories, which scikit-learn offers from 1.10."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .cases import SIZES, assert_all_shared, candidates, workload_of

pytestmark = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs 1.10"
)
ALPHAS = {"ccp_alpha": [0, 0.002, 0.005, 0.02]}


def workload(is_frame):
    """The codes are not 0 to K-1, and the validation rows have gaps and a new category."""
    rng = np.random.default_rng(0)
    codes = rng.integers(9, size=400)
    y = (codes % 3 == 0) ^ (rng.random(400) < 0.2)
    X = np.column_stack([5 + 3 * codes, rng.normal(size=400)])
    X[::11, 0], X[-5:, 0] = np.nan, 6
    if is_frame:
        X = pd.DataFrame({"kind": pd.Categorical(X[:, 0]).rename_categories(str), "size": X[:, 1]})
    return workload_of(X[:300], y[:300], X[300:])


@pytest.mark.parametrize(("is_frame", "columns"), [(False, [0]), (True, "from_dtype")])
@pytest.mark.parametrize(
    ("kind", "grid"),
    [
        (RandomForestClassifier, SIZES),
        (ExtraTreesClassifier, SIZES),
        (DecisionTreeClassifier, ALPHAS),
        (ExtraTreeClassifier, ALPHAS),
    ],
)
def test_trees_and_forests(kind, grid, is_frame, columns):
    estimator = kind(categorical_features=columns, random_state=0)
    assert_all_shared(candidates(estimator, grid), workload(is_frame))


@pytest.mark.parametrize("kind", [BaggingClassifier, AdaBoostClassifier])
def test_ensembles_of_such_trees(kind, binary):
    X, y = (3 * binary[0]).round(), binary[1]
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[0, 2])
    rows = workload_of(X[:300], y[:300], X[300:])
    assert_all_shared(candidates(kind(tree, random_state=0), SIZES), rows)
