from collections import Counter

import numpy as np
import pytest
from scipy.stats import Binomial, Uniform, loguniform, randint
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tests.selector.test_grid_search_parity import assert_same_search
from tests.support import select


@pytest.mark.parametrize("seed", [lambda: 7, lambda: np.random.RandomState(7)])
@pytest.mark.parametrize(
    "space",
    [
        {"tol": loguniform(1e-3, 1e2), "fit_intercept": [True, False]},
        {"tol": np.logspace(-3, 1, 9), "fit_intercept": [True, False]},
        [{"tol": loguniform(1e-3, 1)}, {"tol": [1e-1, 1e-4]}],
    ],
)
def test_the_settings_are_those_of_randomized_search(binary, space, seed):
    options = {"n_iter": 5, "cv": KFold(2, shuffle=True, random_state=0)}
    assert_same_search(
        select(LogisticRegression(), space, random_state=seed(), **options).fit(*binary),
        RandomizedSearchCV(LogisticRegression(), space, random_state=seed(), **options).fit(
            *binary
        ),
    )


def test_draws_are_dealt_evenly_and_what_one_estimator_cannot_use_goes_to_the_others(binary):
    estimators = [("svc", SVC()), ("nb", GaussianNB()), ("knn", KNeighborsClassifier())]
    estimators.append(("linear", LogisticRegression()))
    space = {
        "svc__C": loguniform(1, 9),
        "knn__n_neighbors": [1, 3],
        "linear__tol": loguniform(1, 9),
    }
    selector = select(estimators, space, n_iter=11).fit(*binary)
    drawn = Counter(name.partition("(")[0] for name in selector.cv_results_["name"])
    assert drawn == {"svc": 4, "nb": 1, "knn": 2, "linear": 4}
    assert selector.cv_results_["params"] == selector.fit(*binary).cv_results_["params"]


def test_sampled_candidates_share_work(binary):
    selector = select(RandomForestClassifier(), {"n_estimators": randint(2, 12)}, n_iter=5)
    assert hasattr(selector, "predict_proba")
    assert all(selector.fit(*binary).cv_results_["shortcut"])


@pytest.mark.parametrize(
    ("n_iter", "message"), [(None, "Pass n_iter="), (1, "from 2 to"), (0, "n_iter must be")]
)
def test_bad_sampling_is_named(binary, n_iter, message):
    with pytest.raises(ValueError, match=message):
        select([SVC(), GaussianNB()], {"svc__C": loguniform(1, 9)}, n_iter=n_iter).fit(*binary)


class Anything(DummyClassifier):
    def __init__(self, a=None, b=None, c=None, d=None):
        super().__init__()
        self.a, self.b, self.c, self.d = a, b, c, d


def draws(estimators, space, n_iter):
    X, y = np.arange(40.0)[:, None], np.arange(40) % 2
    return select(estimators, space, n_iter=n_iter).fit(X, y).cv_results_["params"]


@pytest.mark.parametrize(
    "values", [range(10**6), [None, *range(40)], [(n, n) for n in range(40)], list("abcdefghijkl")]
)
def test_a_few_draws_from_long_lists(values):
    drawn = draws(Anything(), dict.fromkeys("abcd", values), 5)
    assert len({tuple(setting.values()) for setting in drawn}) == 5
    assert all(setting[key] in values for setting in drawn for key in "abcd")
    assert hasattr(select(Anything(), dict.fromkeys("abcd", values)), "predict_proba")


@pytest.mark.parametrize("values", [range(3), range(10**6), randint(0, 10**6), Uniform(a=0, b=1)])
@pytest.mark.parametrize("names", ["x", "xyz"])
def test_more_draws_keep_the_earlier_ones(names, values):
    estimators = [(name, Anything()) for name in names]
    space = {f"{name}__{key}": values for name in names for key in "abcd"}
    few, more, most = (draws(estimators, space, n_iter) for n_iter in (4, 5, 12))
    assert all(setting in more for setting in few)
    assert all(setting in most for setting in more)


def test_several_estimators_draw_every_point_of_their_lists_once():
    space = [{"x__a": [1, 2], "x__b": [3, 4]}, {"x__c": [5]}, {"y__a": [6]}]
    drawn = draws([("x", Anything()), ("y", Anything())], space, 9)
    found = sorted(tuple(setting.values()) for setting in drawn)
    assert found == [(1, 3), (1, 4), (2, 3), (2, 4), (5,), (6,)]


def test_distributions_of_either_kind_and_inside_lists_and_tuples():
    space = {
        "a": [None, randint(2, 9)],
        "b": [(randint(10, 20), 5)],
        "c": Uniform(a=0.1, b=2),
        "d": Binomial(n=9, p=0.5),
    }
    drawn = draws(Anything(), space, 20)
    a, b, c, d = ({setting[key] for setting in drawn} for key in "abcd")
    assert {None} < a <= {None, *range(2, 9)}
    assert len(b) > 3 and b <= {(n, 5) for n in range(10, 20)}
    assert len(c) == 20 and 0.1 <= min(c) < max(c) <= 2
    assert set(map(type, d)) == {int}
    assert drawn == draws(Anything(), space, 20)


def test_no_limit_or_a_drawn_depth(binary):
    space = {"max_depth": [None, randint(2, 9)], "ccp_alpha": Uniform(a=0, b=0.01)}
    selector = select(DecisionTreeClassifier(), space, n_iter=6, error_score="raise")
    assert selector.fit(*binary).best_score_ > 0.7
