from functools import wraps

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import accuracy_score, check_scoring, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from marginselect import CertificateWithheldWarning
from tests.selector.test_grid_search_parity import assert_same_search
from tests.support import select
from tests.validity.withheld import assert_withheld

WEIGHTS = np.random.default_rng(0).exponential(size=400) ** 2
FOLDS = KFold(3, shuffle=True, random_state=0)
SHARING = pytest.mark.parametrize("share_work", [True, False])


@SHARING
def test_weights_reach_the_fits_and_the_scorer_and_its_bound(binary, share_work):
    X, y = binary
    nested = make_pipeline(StandardScaler(with_std=False), LogisticRegression())
    selector = select([nested], preprocessor=StandardScaler(), share_work=share_work)
    selector.fit(X, y, sample_weight=WEIGHTS)
    train, held = selector.train_indices_, selector.validation_indices_
    scaled = StandardScaler().fit_transform(X[train], sample_weight=WEIGHTS[train])
    expected = LogisticRegression().fit(scaled, y[train], WEIGHTS[train])
    right = selector.predict(X[held]) == y[held]
    assert selector.best_estimator_[-1][-1].coef_ == pytest.approx(expected.coef_)
    assert selector.best_score_ == pytest.approx(np.average(right, weights=WEIGHTS[held]))
    assert selector.validation_errors_[0] == pytest.approx(1 - selector.best_score_)
    assert selector.certificate_.others["accuracy"].errors[0] == pytest.approx(1 - right.mean())


@SHARING
def test_parameters_by_step_name_and_by_candidate_name(binary, share_work):
    X, y = binary
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    grid, options = {"model__tol": [0.1, 1e-4]}, {"cv": FOLDS, "scoring": "neg_log_loss"}
    assert_same_search(
        select(pipeline, grid, share_work=share_work, **options).fit(
            X, y, model__sample_weight=WEIGHTS
        ),
        GridSearchCV(pipeline, grid, **options).fit(X, y, model__sample_weight=WEIGHTS),
    )
    frozen_start = SGDClassifier(learning_rate="constant", eta0=1e-12)
    selector = select(
        [("sgd", frozen_start), GaussianNB()], selection=lambda results: 0, share_work=share_work
    )
    selector.fit(X, y, sgd__coef_init=np.full(8, 3.0))
    assert selector.best_estimator_.coef_.ravel() == pytest.approx(np.full(8, 3.0))
    with pytest.raises(ValueError, match="'nobody__x' names no candidate"):
        selector.fit(X, y, nobody__x=1)


def test_a_fit_parameter_is_not_written_to(binary):
    start = np.zeros((1, 8))
    select(SGDClassifier()).fit(*binary, coef_init=start)
    assert not start.any()


def test_groups_reach_a_candidate_that_splits_by_them(binary):
    groups = pd.Series([f"id {i % 20}" for i in range(400)]).values
    selector = select(GridSearchCV(GaussianNB(), {}, cv=GroupKFold(3)), cv=GroupKFold(2))
    assert selector.fit(*binary, groups=groups).best_estimator_.n_splits_ == 3


def test_a_candidate_named_like_its_own_step(binary):
    selector = select([("gaussiannb", make_pipeline(GaussianNB()))])
    selector.fit(*binary, gaussiannb__gaussiannb__sample_weight=np.full(400, 2))
    assert selector.best_estimator_[-1].class_count_.sum() == 600


def test_a_candidate_that_cannot_take_weights_is_an_error(binary):
    with pytest.raises(ValueError, match="'near' does not accept sample_weight"):
        select([GaussianNB(), ("near", KNeighborsClassifier())]).fit(*binary, sample_weight=WEIGHTS)


@SHARING
def test_routing_equals_grid_search(binary, routing, share_work):
    model = LogisticRegression().set_fit_request(sample_weight=True)
    pipeline = make_pipeline(
        make_pipeline(StandardScaler().set_fit_request(sample_weight="other")),
        model,
    )
    grid = {"logisticregression__tol": [0.1, 1e-4]}
    metadata = {"sample_weight": WEIGHTS, "other": WEIGHTS[::-1], "groups": np.arange(400) % 9}
    scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=True)
    ours = select(
        pipeline, grid, cv=GroupKFold(3), scoring=scorer, refit=True, share_work=share_work
    )
    theirs = GridSearchCV(pipeline, grid, cv=GroupKFold(3), scoring=scorer)
    assert_same_search(ours.fit(*binary, **metadata), theirs.fit(*binary, **metadata))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", [LogisticRegression, SGDClassifier], ids=["router", "consumer"])
def test_the_default_scorer_follows_the_estimators_request(binary, routing, kind, is_weighted):
    model = kind(random_state=0).set_fit_request(sample_weight=True)
    arguments = model.set_score_request(sample_weight=is_weighted), {"tol": [0.1, 1e-4]}
    assert_same_search(
        select(*arguments, cv=FOLDS).fit(*binary, sample_weight=WEIGHTS),
        GridSearchCV(*arguments, cv=FOLDS).fit(*binary, sample_weight=WEIGHTS),
    )


def test_routing_refuses_what_is_unclear(binary, routing):
    with pytest.raises(UnsetMetadataPassedError):
        select(GaussianNB().set_fit_request(sample_weight=None)).fit(*binary, sample_weight=WEIGHTS)
    with pytest.raises(ValueError, match="does not accept sample_weight"):
        select(KNeighborsClassifier()).fit(*binary, sample_weight=WEIGHTS)
    with pytest.raises(TypeError, match="typo"):
        select().fit(*binary, typo=WEIGHTS)


def test_routing_from_an_outer_estimator(binary, routing):
    inner = select(LogisticRegression().set_fit_request(sample_weight=True))
    params = {"sample_weight": WEIGHTS, "groups": np.arange(400) % 16}
    found = cross_validate(inner, *binary, cv=GroupKFold(2), params=params, return_estimator=True)
    assert [selector.certificate_.n_validation for selector in found["estimator"]] == [2, 2]


def test_groups_count_under_the_name_that_the_splitter_requests(binary, routing):
    ids = np.arange(400) // 4
    cv = GroupKFold(2).set_split_request(groups="patient")
    selector = select(cv=cv).fit(*binary, patient=ids)
    assert selector.certificate_ == select(cv=GroupKFold(2)).fit(*binary, groups=ids).certificate_
    assert selector.certificate_.n_validation == 50
    search = GridSearchCV(select(), {"delta": [0.05]}, cv=cv)
    assert_withheld(lambda: search.fit(*binary, patient=ids).best_estimator_, "was given groups")
    calibrated = CalibratedClassifierCV(select(), cv=cv)
    with pytest.warns(CertificateWithheldWarning, match="under no alias"):
        calibrated.fit(*binary, patient=ids)
    with pytest.warns(CertificateWithheldWarning, match="was given groups"):
        outer = select(select(), cv=cv).fit(*binary, patient=ids)
    assert outer.certificate_.withheld is None
    inner = GridSearchCV(GaussianNB(), {}, cv=cv)
    assert select(inner).fit(*binary, patient=ids).certificate_.n_validation == 25


def test_our_validation_rows_never_reach_a_candidates_own(binary, routing):
    X, y = binary
    booster = HistGradientBoostingClassifier(max_iter=5, early_stopping=True, random_state=0)
    selector = select(booster).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    expected = booster.fit(X[:300], y[:300]).validation_score_
    assert np.array_equal(selector.best_estimator_.validation_score_, expected)


def test_score_follows_the_scorers_request_under_an_alias(binary, routing):
    scorer = get_scorer("accuracy").set_score_request(sample_weight="importance")
    selector = select(GaussianNB(), scoring=scorer).fit(*binary)
    expected = selector.best_estimator_.score(*binary, sample_weight=WEIGHTS)
    assert selector.score(*binary, importance=WEIGHTS) == pytest.approx(expected)
    assert make_pipeline(selector).score(*binary, importance=WEIGHTS) == pytest.approx(expected)
    with pytest.raises(TypeError, match="sample_weight"):
        selector.score(*binary, sample_weight=WEIGHTS)


def test_score_takes_weights_and_nothing_else_without_routing(binary):
    selector = select(GaussianNB()).fit(*binary)
    expected = selector.best_estimator_.score(*binary, sample_weight=WEIGHTS)
    assert selector.score(*binary, sample_weight=WEIGHTS) == pytest.approx(expected)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        selector.score(*binary, importance=WEIGHTS)


@pytest.mark.parametrize("wrap", [lambda metric: make_scorer(metric), None])
def test_a_series_of_labels_reaches_the_scorer_on_every_path(binary, wrap):
    X, y = binary[0], pd.Series(binary[1], index=np.arange(400) + 1000)
    scoring = lambda model, X, y_true: y_true.index.max()  # noqa: E731
    selector = select(scoring=wrap(lambda y_true, _: y_true.index.max()) if wrap else scoring)
    assert selector.fit(X, y).best_score_ == 1000 + selector.validation_indices_.max()
    assert selector.fit(X[100:], y[100:], X_val=X[:100], y_val=y[:100]).best_score_ == 1099
    assert selector.score(X, y) == 1399


@pytest.mark.parametrize("n_train", [200, 150])
def test_what_only_a_scorer_asks_for_describes_x_val_whatever_the_lengths(binary, routing, n_train):
    X, y = binary
    scorer = get_scorer("accuracy").set_score_request(sample_weight="held")
    selector = select(GaussianNB().set_fit_request(sample_weight=True), scoring=scorer)
    given = {"X_val": X[200:], "y_val": y[200:], "sample_weight": WEIGHTS[:n_train]}
    selector.fit(X[:n_train], y[:n_train], held=WEIGHTS[200:], **given)
    expected = GaussianNB().fit(X[:n_train], y[:n_train], WEIGHTS[:n_train])
    assert selector.best_score_ == pytest.approx(expected.score(X[200:], y[200:], WEIGHTS[200:]))
    assert selector.score_bound_ == -np.inf  # the training weights are no cap for these
    if n_train != 200:
        with pytest.raises(ValueError, match="must describe the 200 rows of X_val"):
            selector.fit(X[:n_train], y[:n_train], held=WEIGHTS[:n_train], **given)


def test_weights_reach_an_estimators_own_score_method(binary):
    own, usual = (select(GaussianNB(), scoring=s) for s in (check_scoring(GaussianNB()), None))
    own.fit(*binary, sample_weight=WEIGHTS)
    assert own.best_score_ == pytest.approx(usual.fit(*binary, sample_weight=WEIGHTS).best_score_)


def test_weights_behind_a_preprocessor_keep_their_shortcuts(binary):
    forest, grid = RandomForestClassifier(random_state=0), {"n_estimators": [2, 3, 5]}
    shared, plain = (
        select(forest, grid, preprocessor=StandardScaler(), share_work=share_work)
        for share_work in (True, False)
    )
    assert_same_search(*(own.fit(*binary, sample_weight=WEIGHTS) for own in (shared, plain)))
    assert all(shared.cv_results_["shortcut"])


@SHARING
@pytest.mark.parametrize("has_own_steps", [False, True])
def test_a_candidates_x_val_passes_each_step_once(binary, share_work, has_own_steps):
    X, y = 1000 + 50 * binary[0], binary[1]
    model = HistGradientBoostingClassifier(max_iter=8, early_stopping=True, random_state=0)
    prefix = "own__"
    if has_own_steps:
        model, prefix = Pipeline([("scale", MinMaxScaler()), ("last", model)]), "own__last__"
    selector = select([("own", model)], preprocessor=StandardScaler(), share_work=share_work)
    selector.fit(X[:300], y[:300], **{f"{prefix}X_val": X[300:], f"{prefix}y_val": y[300:]})
    train, (scaler, served) = selector.train_indices_, selector.best_estimator_
    held = {"X_val": scaler.transform(X[300:]), "y_val": y[300:]}
    held = {prefix.removeprefix("own__") + name: value for name, value in held.items()}
    expected = clone(model).fit(scaler.transform(X[train]), y[train], **held)
    if has_own_steps:
        served, expected = served[-1], expected[-1]
    assert np.array_equal(served.validation_score_, expected.validation_score_)


def test_only_the_wrappers_of_mlflow_are_seen_through(binary):
    def wrapper_from(module, change):
        scope = {"__name__": module, "metric": accuracy_score, "change": change}
        return wraps(accuracy_score)(eval("lambda *given: change(metric(*given))", scope))

    plain = select().fit(*binary)
    logged = select(scoring=make_scorer(wrapper_from("mlflow.utils", float))).fit(*binary)
    assert logged.score_bound_ == plain.score_bound_ > 0.5
    halved = select(scoring=make_scorer(wrapper_from("mine", lambda score: score / 2))).fit(*binary)
    assert halved.best_score_ == plain.best_score_ / 2
    assert halved.score_bound_ < halved.best_score_
