"""Splits that cannot support a bound, and their sound neighbours."""

from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import GaussianNB

from marginselect._validity.splits import split_flaw
from tests.support import select

from .withheld import assert_certified, assert_withheld

LAST_QUARTER = [(np.arange(300), np.arange(300, 400))]


class Blocked:
    def split(self, X, y=None, groups=None):
        return iter(LAST_QUARTER)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 1


@pytest.mark.parametrize(
    ("cv", "cause"),
    [
        (TimeSeriesSplit(3), "TimeSeriesSplit"),
        (KFold(5), "KFold does not shuffle"),
        (StratifiedKFold(5), "StratifiedKFold does not shuffle"),
        (Blocked(), "Blocked does not shuffle"),
        ([(np.arange(300), np.arange(299, 400))], "overlap"),
        ([(np.arange(300), [-400, 350])], "overlap"),
        ([(np.arange(300), [300, 301, 300])], "repeat"),
    ],
)
def test_unsound_splits(binary, cv, cause):
    assert_withheld(lambda: select(GaussianNB(), cv=cv).fit(*binary), cause)


@pytest.mark.parametrize(
    "cv",
    [
        2,
        StratifiedKFold(2, shuffle=True),
        RepeatedKFold(n_splits=2, n_repeats=1, random_state=0),
        ShuffleSplit(1, random_state=0),
        PredefinedSplit(np.repeat([-1, 0], [300, 100])),
        LAST_QUARTER,
    ],
)
def test_sound_splits(binary, cv):
    assert_certified(select(GaussianNB(), cv=cv).fit(*binary))


def test_listed_splits_of_rows_sorted_by_class():
    X, y = load_iris(return_X_y=True)
    selector = select(GaussianNB(), cv=[(np.arange(50, 150, 2), np.r_[0, 51:150:2][:-20])])
    assert_withheld(lambda: selector.fit(X, y), "class mix")


def test_a_skewed_class_mix_is_withheld_whichever_scorer_picks(binary):
    """Balanced error does not depend on the mix, but the other claims of its certificate do."""
    X, y = binary
    held = np.r_[np.flatnonzero(y == 0)[:100], np.flatnonzero(y == 1)[:20]]
    selector = select(GaussianNB(), cv=[(np.setdiff1d(np.arange(400), held), held)])
    assert_withheld(lambda: selector.fit(X, y), "class mix")
    assert_withheld(lambda: selector.set_params(scoring="balanced_accuracy").fit(X, y), "class mix")


def test_stratified_rounding_that_leaves_small_classes_out():
    y = np.r_[
        np.zeros(900, dtype=int), np.repeat(np.arange(1, 21), 30), np.repeat(range(21, 61), 10)
    ]
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    small, whole = (StratifiedShuffleSplit(1, test_size=s, random_state=0) for s in (0.035, 0.2))
    assert_withheld(lambda: select(GaussianNB(), cv=small).fit(X, y), "rounds each class")
    assert_certified(select(GaussianNB(), cv=whole).fit(X, y))


def of_sizes(sizes):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return np.random.default_rng(0).normal(size=(len(y), 1)), y


SHUFFLED = {"shuffle": True, "random_state": 0}
STRATIFIED = [
    StratifiedKFold(5, **SHUFFLED),
    RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0),
]


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("cv", STRATIFIED)
def test_stratifying_many_tiny_classes(cv, is_listed):
    def fit(sizes):
        X, y = of_sizes(sizes)
        return select(DummyClassifier(), cv=list(cv.split(X, y)) if is_listed else cv).fit(X, y)

    for sizes in [3] * 998 + [6], 300 // np.arange(1, 1001) + 1:
        assert_withheld(partial(fit, sizes), "many classes are tiny")
    if not is_listed:  # so few pairs may fall this evenly by chance
        assert_withheld(partial(fit, [2] * 60 + [10]), "many classes are tiny")
    assert fit([10] * 300).certificate_.withheld is None


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_stratifying_groups_of_many_tiny_classes():
    def fit(cv, sizes):
        X, y = of_sizes(sizes)
        groups = np.repeat(np.arange(len(y)), 4)
        return select(DummyClassifier(), cv=cv).fit(X[groups], y[groups], groups=groups)

    stratified = StratifiedGroupKFold(5, **SHUFFLED)
    assert_withheld(lambda: fit(stratified, [3] * 100), "many classes are tiny")
    assert fit(stratified, [10] * 30).certificate_.withheld is None
    assert fit(GroupKFold(5, **SHUFFLED), [3] * 100).certificate_.withheld is None


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("n_splits", [2, 3, 5, 10])
def test_one_or_two_rare_classes_may_be_stratified(n_splits):
    for rare in combinations_with_replacement(range(1, 9), 2):
        X, y = of_sizes([60, *rare])
        cv = StratifiedKFold(n_splits, **SHUFFLED)
        assert not any(split_flaw(cv, y, None, *split) for split in cv.split(X, y))


def test_tiny_classes_may_be_split_at_random():
    X, y = of_sizes([3] * 100)
    splits = ShuffleSplit(300, test_size=0.2, random_state=0).split(X)
    assert not any(split_flaw([], y, None, *split) for split in splits)


def test_groups(binary):
    X, y = binary
    groups = np.arange(400) % 20
    assert_certified(select(cv=GroupKFold(2)).fit(X, y, groups=groups))
    assert_withheld(lambda: select(cv=LAST_QUARTER).fit(X, y, groups=groups), "one group in both")
    assert_withheld(lambda: select().fit(X, y, groups=groups, X_val=X + 1, y_val=y), "groups")


def test_the_vc_bound_makes_no_claim_for_repeats_or_groups(binary):
    linear = LogisticRegression()
    repeats = [(np.tile(np.arange(300), 2), np.arange(300, 400))]
    assert select(linear).fit(*binary).vc_bound_ < np.inf
    assert select(linear, cv=repeats).fit(*binary).vc_bound_ == np.inf
    assert select(linear).fit(*binary, groups=np.arange(400) // 4).vc_bound_ == np.inf
