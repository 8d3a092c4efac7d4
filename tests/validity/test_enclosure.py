"""Searches, cross-validation and other wrappers around the selector."""

import threading

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    learning_curve,
    permutation_test_score,
    validation_curve,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier

from marginselect import CertificateWithheldWarning, ValidationSelectorClassifier
from marginselect._private import BaseSearchCV
from tests.support import select

from .withheld import assert_certified, assert_withheld

GROUPS = np.arange(400) % 20


class Subclass(ValidationSelectorClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("make_search", "n_settings"),
    [
        (lambda inner, grid: GridSearchCV(inner, grid, cv=2), 4),
        (lambda inner, grid: RandomizedSearchCV(inner, grid, n_iter=3, cv=2), 3),
        (lambda inner, grid: HalvingGridSearchCV(inner, grid, cv=2), 4),
        (lambda inner, grid: select(inner, grid, refit=True), 4),
    ],
)
def test_an_enclosing_search_shares_delta_among_its_settings(binary, make_search, n_settings):
    search = make_search(Subclass(GaussianNB()), {"random_state": [0, 1, 2, 3]})
    inner = search.fit(*binary).best_estimator_
    alone = select(GaussianNB(), random_state=inner.random_state, delta=0.05 / n_settings)
    for bound in "risk_bound_", "vc_bound_":
        assert getattr(inner, bound) == pytest.approx(getattr(alone.fit(*binary), bound))


def test_a_search_around_two_nested_selectors_is_counted_once(binary):
    outer = select(select(GaussianNB()), {"random_state": [0, 1, 2]})
    search = GridSearchCV(outer, {"random_state": [0, 1]}, cv=2).fit(*binary)
    assert search.best_estimator_.best_estimator_.certificate_.n_settings == 6


class Adaptive(BaseSearchCV):
    def __init__(self, estimator, cv):
        super().__init__(estimator, cv=cv)

    def _run_search(self, evaluate_candidates):
        evaluate_candidates([{"random_state": 0}])


class OtherLibrarySearchCV(BaseEstimator):
    def fit(self, X, y):
        self.best_estimator_ = select().fit(X, y)
        return self


@pytest.mark.parametrize(
    ("wrapper", "attribute"),
    [
        (Adaptive(select(), cv=2), "best_estimator_"),
        (OtherLibrarySearchCV(), "best_estimator_"),
        (
            RFE(select(LogisticRegression()), step=4, importance_getter="best_estimator_.coef_"),
            "estimator_",
        ),
        (SelfTrainingClassifier(select(), max_iter=1), "estimator_"),
        (StackingClassifier([("nb", GaussianNB())], select(), cv=2), "final_estimator_"),
        (FixedThresholdClassifier(select(), threshold=0.1), "estimator_"),
        (TunedThresholdClassifierCV(select(), cv=2, thresholds=3), "estimator_"),
    ],
)
@pytest.mark.filterwarnings("ignore:y contains no unlabeled")
def test_wrappers_that_choose_the_rows_or_change_the_predictions(binary, wrapper, attribute):
    name = type(wrapper).__name__
    assert_withheld(lambda: getattr(wrapper.fit(*binary), attribute), f"the enclosing {name}")


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_ensembles_that_reweight_the_rows(binary, ensemble):
    assert_withheld(lambda: ensemble(select(), n_estimators=1).fit(*binary)[0], ensemble.__name__)


class Learner(BaseEstimator):
    """Like skrub's, it takes a dict of inputs and fits in a method of another name."""

    def __init__(self, change):
        self.change = change

    def evaluate(self, mode, environment):
        return select(GaussianNB()).fit(*self.change(environment["X"], environment["y"]))


class Wrapper(Learner):
    def fit(self, X, y):
        return select(GaussianNB()).fit(*self.change(X, y))


class Overwrites(Learner):
    def fit(self, X, y):
        X, y = self.change(X, y)
        return select(GaussianNB()).fit(X, y)


def choose_columns(X, y):
    return SelectKBest(k=3).fit_transform(X, y), y


def test_any_estimator_that_hands_on_other_features(binary):
    named = dict(zip("Xy", binary, strict=True))
    assert_withheld(lambda: Learner(choose_columns).evaluate("fit", named), "enclosing Learner")
    assert_withheld(lambda: Wrapper(choose_columns).fit(*binary), "enclosing Wrapper")
    assert_withheld(lambda: Overwrites(choose_columns).fit(*binary), "enclosing Overwrites")


@pytest.mark.parametrize(
    "change", [lambda X, y: (X, y), lambda X, y: (X[::2].astype(np.float32).tolist(), y[::2])]
)
def test_any_estimator_may_hand_on_rows_that_it_was_given(binary, change):
    assert_certified(Learner(change).evaluate("fit", dict(zip("Xy", binary, strict=True))))
    assert_certified(Wrapper(change).fit(*binary))


def test_an_estimator_whose_input_cannot_be_compared(binary):
    locks = [threading.Lock() for _ in binary[1]]
    assert_withheld(lambda: Wrapper(lambda X, y: binary).fit(locks, locks), "enclosing Wrapper")


def test_an_estimator_around_a_pipeline_answers_for_the_pipelines_input(binary):
    class Around(BaseEstimator):
        def fit(self, X, y):
            return make_pipeline(SelectKBest(k=3), select()).fit(X, y)[-1]

    assert_certified(Around().fit(*binary))


def test_a_preview_of_skrub_has_no_estimator_to_compare_with(binary):
    module = {"__name__": "skrub._data_ops"}
    exec("def preview(estimator, X, y): return estimator.fit(X, y)", module)
    assert_withheld(lambda: module["preview"](select(), *binary), "Fit a learner")


def test_the_sound_neighbours_of_those_wrappers(binary):
    assert_certified(select(FixedThresholdClassifier(GaussianNB(), threshold=0.1)).fit(*binary))
    assert_certified(StackingClassifier([("first", select())], cv=2).fit(*binary).estimators_[0])


def test_an_enclosing_search_that_keeps_the_groups_to_itself(binary):
    search = GridSearchCV(select(), {}, cv=GroupKFold(2))
    assert_withheld(lambda: search.fit(*binary, groups=GROUPS).best_estimator_, "given groups")


def test_cross_validate_that_keeps_the_groups_to_itself(binary):
    def fit():
        pipeline = make_pipeline(StandardScaler(), select())
        options = {"groups": GROUPS, "cv": GroupKFold(2), "return_estimator": True}
        return cross_validate(pipeline, *binary, **options)["estimator"][0][-1]

    assert_withheld(fit, "cross_validate was given groups")


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (cross_val_score, {}),
        (cross_val_predict, {}),
        (learning_curve, {"train_sizes": [1.0]}),
        (permutation_test_score, {"n_permutations": 1}),
        (validation_curve, {"param_name": "delta", "param_range": [0.1]}),
    ],
)
def test_the_relatives_of_cross_validate(binary, function, options):
    with pytest.warns(CertificateWithheldWarning, match="was given groups"):
        function(select(GaussianNB()), *binary, groups=GROUPS, cv=GroupKFold(2), **options)


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_groups_that_are_kept_from_a_selector_in_a_worker(binary, backend):
    """Ten folds are more than joblib hands out at first, so another thread clones the rest."""
    search = GridSearchCV(make_pipeline(StandardScaler(), select(GaussianNB())), {}, cv=2)
    options = {"n_jobs": 2, "return_estimator": True}
    with parallel_config(backend=backend):
        grouped = cross_validate(search, *binary, groups=GROUPS, cv=GroupKFold(10), **options)
        plain = cross_validate(search, *binary, cv=10, **options)
    for found in grouped["estimator"]:
        assert "cross_validate was given groups" in found.best_estimator_[-1].certificate_.withheld
    for found in plain["estimator"]:
        assert_certified(found.best_estimator_[-1])


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
def test_a_scorer_in_a_worker_reads_no_false_bound(binary):
    def is_withheld(selector, X, y):
        return float(selector.certificate_.withheld is not None)

    options = {"cv": GroupKFold(2), "scoring": is_withheld, "n_jobs": 2}
    selector = select(GaussianNB())
    assert cross_val_score(selector, *binary, groups=GROUPS, **options).all()
    assert_certified(selector.fit(*binary))


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
def test_a_selector_back_from_cross_validation_forgets_its_groups(binary):
    options = {"groups": GROUPS, "cv": GroupKFold(2), "return_estimator": True}
    returned = cross_validate(select(GaussianNB()), *binary, **options)["estimator"][0]
    assert_certified(returned.fit(*binary))


def test_a_cross_validation_that_cannot_be_read_is_taken_to_have_groups(binary):
    """As it would be if scikit-learn renamed the variable that holds them."""
    module = {"__name__": "sklearn.model_selection._validation", "clone": clone}
    exec("def cross_validate(estimator): return next(clone(estimator) for _ in [0])", module)
    sent = module["cross_validate"](select(GaussianNB()))
    assert_withheld(lambda: sent.fit(*binary), "cross_validate was given groups")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_with_routing_the_groups_arrive(binary, routing, n_jobs):
    options = {"params": {"groups": GROUPS}, "cv": GroupKFold(2), "return_estimator": True}
    crossed = cross_validate(select(), *binary, n_jobs=n_jobs, **options)["estimator"][0]
    assert_certified(crossed)
    searched = GridSearchCV(select(), {}, cv=GroupKFold(2)).fit(*binary, groups=GROUPS)
    assert crossed.certificate_.grouped
    assert searched.best_estimator_.certificate_.grouped
    deaf = select().set_fit_request(groups=False)
    assert_withheld(lambda: cross_validate(deaf, *binary, **options)["estimator"][0], "groups")


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_wrapper_that_fits_the_selector_in_a_worker(binary, backend):
    def inner(n_jobs):
        vote = VotingClassifier([("selector", select(GaussianNB()))], n_jobs=n_jobs)
        return vote.fit(*binary).estimators_[0]

    with parallel_config(backend=backend):
        assert "in a worker" in inner(2).certificate_.withheld
        assert_certified(inner(1))
        found = cross_validate(select(GaussianNB()), *binary, cv=2, n_jobs=2, return_estimator=True)
    assert_certified(found["estimator"][0])
