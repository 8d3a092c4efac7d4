import warnings

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from marginselect import CertificateWithheldWarning
from marginselect._inputs.data import check_data
from marginselect._inputs.folds import random_fold
from tests.support import select


@pytest.mark.parametrize("size", [0.25, 0.33, 40])
def test_the_split_is_scikit_learns_even_for_sorted_rows(size):
    selector = select(validation_size=size).fit(*load_iris(return_X_y=True))
    train, validation = train_test_split(np.arange(150), test_size=size, random_state=0)
    assert np.array_equal(selector.train_indices_, train)
    assert np.array_equal(selector.validation_indices_, validation)


@pytest.mark.parametrize("cv", [None, 4])
def test_groups_stay_whole_and_are_counted(binary, cv):
    groups = np.array([f"patient {i % 40}" for i in range(400)])
    selector = select(cv=cv).fit(*binary, groups=groups)
    assert not set(groups[selector.train_indices_]) & set(groups[selector.validation_indices_])
    assert (selector.certificate_.n_validation, selector.certificate_.n_rows) == (10, 100)
    if cv is None:
        train, _ = next(
            GroupShuffleSplit(test_size=0.25, random_state=0).split(groups, groups=groups)
        )
        assert np.array_equal(selector.train_indices_, train)


@pytest.mark.parametrize("groups", [None, np.arange(20) // 2])
def test_training_grows_until_it_holds_two_classes(groups):
    y = np.array([0] * 19 + [1])
    data, sizes = check_data(y[:, None], y, None, None, groups), set()
    for seed in range(100):
        fold = random_fold(data.rows, 0.5, seed)
        train, validation = fold.train.indices, fold.validation.indices
        assert set(y[train]) == {0, 1}
        assert sorted([*train, *validation]) == list(range(20))
        assert fold.flaw or len(train) == 10 or 19 in train[:1] or groups is not None
        sizes.add(len(validation))
    assert max(sizes) == 10
    assert 0 < min(sizes) < 3


def test_a_rare_row_that_would_use_up_the_validation_rows_withholds(binary):
    X, y = binary[0], np.zeros(400, dtype=int)
    y[select().fit(*binary).validation_indices_[0]] = 1
    with warnings.catch_warnings(action="ignore", category=CertificateWithheldWarning):
        selector = select().fit(X, y)
    assert "rare class" in selector.certificate_.withheld
    assert selector.certificate_.n_rows == 99
