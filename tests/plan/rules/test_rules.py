"""Every rule's outputs against those of ordinary fits, to the last bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginselect._plan.rules import RULES, rule_for
from tests.support import LGBMClassifier, XGBClassifier, available

from .cases import (
    CASES,
    assert_all_shared,
    candidates,
    compare_with_ordinary_fits,
    data_sets,
    workload_of,
)


def test_every_rule_has_a_case_and_a_name_of_its_own():
    found = {rule_for(candidates(*case)[0], ())[0] for case in CASES.values()}
    assert found == set(RULES)
    assert len({rule.name for rule in RULES}) == len(RULES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
@settings(max_examples=8)
@given(data=st.data())
def test_each_output_is_the_ordinary_one(case, data):
    estimator, grid = CASES[case]
    X, y, weights = data.draw(data_sets(estimator))
    if weights is not None:
        weights = weights[:340]
    workload = workload_of(X[:340], y[:340], X[340:], weights, data.draw(st.integers(1, 2)))
    classifiers = candidates(estimator, grid)
    if case != "neighbours, manhattan":
        assert_all_shared(classifiers, workload)
        return
    given = compare_with_ordinary_fits(classifiers, workload)  # uniform votes may leave ties open
    assert given >= {(position, "predict") for position in range(1, len(classifiers), 2)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_a_single_validation_row(case, binary):
    X, y = binary
    assert_all_shared(candidates(*CASES[case]), workload_of(X[1:], y[1:], X[:1]))


class MyForest(RandomForestClassifier):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        MyForest(random_state=0),
        RandomForestClassifier(),
        RandomForestClassifier(random_state=np.random.RandomState(0)),
        RandomForestClassifier(random_state=0, oob_score=True),
        RandomForestClassifier(10.0, random_state=0),
        BaggingClassifier(random_state=0, n_jobs=2),
        LGBMClassifier(random_state=np.random.RandomState(0)),
        XGBClassifier(n_estimators=5, booster="dart"),
        XGBClassifier(n_estimators=5, booster="gblinear"),
        XGBClassifier(n_estimators=5, early_stopping_rounds=2),
        XGBClassifier(n_estimators=5, objective=np.subtract),
        LGBMClassifier(boosting_type="dart"),
        LGBMClassifier(num_iterations=7),
        LGBMClassifier(pred_early_stop=True),
        KNeighborsClassifier(weights=np.exp),
        KNeighborsClassifier(metric="braycurtis"),
        KNeighborsClassifier(metric="precomputed"),
        DecisionTreeClassifier(random_state=0, ccp_alpha=-1),
        SVC(kernel="poly"),
        SVC(probability=True),
        SVC(C=0),
        SVC(C=-1),
        FixedThresholdClassifier(LogisticRegression(), threshold="high"),
    ],
)
def test_rules_decline_when_their_conditions_fail(estimator):
    assert rule_for(available(estimator), ()) is None


def test_only_thresholds_are_shared_under_any_fit_argument():
    booster = available(XGBClassifier(n_estimators=5))
    assert rule_for(booster, ["sample_weight"])
    assert rule_for(booster, ["sample_weight", "base_margin"]) is None
    assert rule_for(FixedThresholdClassifier(booster), ["base_margin"])
