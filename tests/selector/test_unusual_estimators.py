"""Candidates and subclasses that GridSearchCV takes, and that bend scikit-learn's conventions."""

import threading
import warnings

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.callback import FitCallback
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from marginselect import ValidationSelectorClassifier
from marginselect._inputs.estimators import parts
from tests.resampling import SMOTE, make_resampling_pipeline
from tests.support import Logged, Threshold, Troublemaker, select


class Duck:
    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X).tolist()


class MixinLast(Duck, BaseEstimator, ClassifierMixin):
    pass


class AnswersInAColumn(GaussianNB):
    def predict(self, X):
        return (
            super().predict(X).astype(object if self.classes_.dtype.kind == "U" else "f4")[:, None]
        )


@pytest.mark.parametrize("classes", [[0, 1], ["no", "yes"]])
@pytest.mark.parametrize("kind", [Duck, MixinLast, AnswersInAColumn])
def test_the_output_has_one_form_whoever_wins(binary, kind, classes):
    X, y = binary[0], np.array(classes)[binary[1]]
    odd, plain = (select(model, scoring="f1_macro").fit(X, y) for model in (kind(), GaussianNB()))
    np.testing.assert_array_equal(odd.predict(X), plain.predict(X), strict=True)
    assert (odd.risk_bound_, odd.score(X, y)) == (plain.risk_bound_, plain.score(X, y))


class CopiesItsArgument(Threshold):
    def __init__(self, columns=()):
        super().__init__()
        self.columns = list(columns)


def test_a_candidate_that_cannot_be_cloned_fails_alone(binary):
    listed = [("odd", CopiesItsArgument(["kind"])), GaussianNB()]
    swapped = select(Pipeline([("model", GaussianNB())]), {"model": [listed[0][1], listed[1]]})
    for selector in select(listed, preprocessor=StandardScaler()), swapped:
        with pytest.warns(FitFailedWarning, match="(?s)1 of 2.*Cannot clone"):
            assert list(selector.fit(*binary).cv_results_["status"]) == ["failed", "ok"]


class RefersToItself(Threshold):
    def get_params(self, deep=True):
        return {"me": self}

    def __sklearn_clone__(self):
        return RefersToItself()


def test_an_estimator_that_refers_to_itself(binary):
    assert len(list(parts(RefersToItself()))) == 1
    assert select(RefersToItself()).fit(*binary).best_index_ == 0


def test_an_unshuffled_inner_splitter_gets_no_seed(binary):
    selector = select(CalibratedClassifierCV(GaussianNB(), cv=KFold(2))).fit(*binary)
    assert selector.best_estimator_.cv.random_state is None
    selector = select(CalibratedClassifierCV(GaussianNB(), cv=KFold(2, shuffle=True))).fit(*binary)
    assert isinstance(selector.best_estimator_.cv.random_state, int)


class Counting(FitCallback):
    def __init__(self):
        self.fits = 0

    def setup(self, estimator, context):
        self.fits += 1

    def teardown(self, estimator, context):
        pass

    on_fit_task_begin = on_fit_task_end = teardown


def test_callbacks_on_a_candidate_pipeline_fire(binary):
    pipeline, callback = make_pipeline(StandardScaler(), LogisticRegression()), Counting()
    select(pipeline.set_callbacks(callback), {"logisticregression__max_iter": [100, 200, 300]}).fit(
        *binary
    )
    assert callback.fits == 3


@pytest.mark.resampling
def test_steps_of_a_resampling_pipeline_are_shared_and_give_the_ordinary_fit(binary, tmp_path):
    X, y = binary[0], (np.arange(400) % 5 == 0) & (binary[1] == 1)
    pipeline = make_resampling_pipeline(Logged(tmp_path), SMOTE(), LogisticRegression())
    grid = {"logisticregression__tol": [1e-4, 1e-2, 1]}
    shared = select(pipeline, grid, scoring="neg_log_loss").fit(X, y)
    assert len(list(tmp_path.iterdir())) == 1
    plain = clone(shared).set_params(share_work=False).fit(X, y)
    assert shared.certificate_ == plain.certificate_
    assert type(shared.best_estimator_) is type(pipeline)
    assert np.array_equal(shared.predict_proba(X + 1), plain.predict_proba(X + 1))


@pytest.mark.resampling
def test_a_sampler_in_scikit_learns_own_pipeline_fails_as_it_does_there(binary):
    with pytest.raises((TypeError, AttributeError), match="transform"):
        select(make_pipeline(SMOTE(), GaussianNB())).fit(*binary)


def test_a_frozen_candidate_that_spells_the_classes_otherwise(binary):
    X, y = binary[0], np.array(["ham", "spam"])[binary[1]]
    frozen = FrozenEstimator(GaussianNB().fit(X[:300], np.char.title(y[:300])))
    with pytest.raises(ValueError, match="Ham"):
        select(frozen).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])


class Noting(ValidationSelectorClassifier):
    def fit(self, X, y, **params):
        self.note_ = "mine"
        return super().fit(X, y, **params)


class WithFewerParameters(ValidationSelectorClassifier):
    def __init__(self, delta=0.1):
        super().__init__(GaussianNB(), delta=delta)


def test_a_subclass_with_a_constructor_of_its_own(binary):
    assert clone(WithFewerParameters()).fit(*binary).certificate_.delta == 0.1


def test_a_subclass_whose_fit_names_no_metadata_routes_it(binary, routing):
    selector = Noting(GaussianNB().set_fit_request(sample_weight=True))
    pipeline = make_pipeline(selector).fit(*binary, sample_weight=np.full(400, 2))
    assert pipeline[-1].best_estimator_.class_count_.sum() == 600


def test_a_subclass_keeps_its_own_attributes(binary):
    assert Noting(GaussianNB()).fit(*binary).note_ == "mine"


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_subclass_among_the_candidates_shares_delta(binary, n_jobs):
    inner = Noting(GaussianNB(), random_state=0)
    outer = select(inner, {"validation_size": [0.2, 0.3, 0.4]}, n_jobs=n_jobs).fit(*binary)
    assert outer.best_estimator_.certificate_.n_settings == 3
    assert clone(outer.best_estimator_).fit(*binary).certificate_.n_settings == 1


def test_another_threads_warning_stays_in_that_thread(binary):
    raised = []

    def warn():
        try:
            warnings.warn("elsewhere", UserWarning, stacklevel=1)
        except UserWarning as error:
            raised.append(str(error))

    class Waits(Threshold):
        def fit(self, X, y):
            thread = threading.Thread(target=warn)
            thread.start()
            thread.join()
            return super().fit(X, y)

    with warnings.catch_warnings(action="error"):
        select(Waits()).fit(*binary)
    assert raised == ["elsewhere"]


def test_advice_does_not_recommend_what_is_already_in_use(binary):
    X, y = binary
    half_nan = {"scoring": lambda model, X, y: [np.nan, 0][model.column], "error_score": "raise"}
    with pytest.warns(FitFailedWarning) as caught:
        select(Threshold(), {"column": [0, 1]}, **half_nan).fit(X, y)
    assert "error_score" not in str(caught[0].message)
    with pytest.warns(FitFailedWarning, match="error_score='raise'"):
        select([Threshold(), Troublemaker(OSError)]).fit(X, y)
