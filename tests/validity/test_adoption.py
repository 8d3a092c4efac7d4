"""As the last step of a Pipeline, the selector takes the earlier steps as its preprocessor."""

import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.random_projection import GaussianRandomProjection

from marginselect import ValidationSelectorClassifier
from tests.resampling import make_resampling_pipeline
from tests.support import select

from .withheld import assert_certified

X, y = make_classification(160, 6, n_informative=4, flip_y=0.1, random_state=0)
X[:, 0] = X[:, 0].round()
X_NEW = X[:40] + np.r_[0, np.full(5, 0.1)]


class ClassMeans(TransformerMixin, BaseEstimator):
    """A user's supervised step, whose fitted attribute has no underscore."""

    def __init__(self):
        self.centre = None

    def fit(self, X, y):
        self.centre = np.asarray(X)[np.asarray(y) == 1].mean(axis=0)
        return self

    def transform(self, X):
        return np.asarray(X) - self.centre

    def __sklearn_is_fitted__(self):
        return self.centre is not None


class LearnsIntoParameter(TransformerMixin, BaseEstimator):
    def __init__(self, centre=None):
        self.centre = centre

    def fit(self, X, y=None):
        self.centre = X.mean(axis=0)
        return self

    def transform(self, X):
        return X - self.centre


STEPS = [
    StandardScaler(),
    PCA(3),
    SelectKBest(k=3),
    GaussianRandomProjection(3),
    ClassMeans(),
    FunctionTransformer(np.tanh),
    make_column_transformer((TargetEncoder(), [0]), remainder="passthrough"),
    make_union(make_pipeline(ClassMeans(), PCA(2)), SelectKBest(k=2), "passthrough"),
    SelectFromModel(ExtraTreesClassifier(3), threshold=-np.inf, max_features=3),
]
SPLITS = [
    ({}, {}),
    ({"cv": 2}, {}),
    ({"cv": StratifiedKFold(2, shuffle=True, random_state=0)}, {}),
    ({"cv": ShuffleSplit(1, test_size=50, random_state=0)}, {}),
    ({"cv": GroupKFold(2)}, {"groups": np.arange(160) // 4}),
]
LAYOUTS = [
    lambda steps, last, memory: make_pipeline(*steps, last, memory=memory),
    lambda steps, last, memory: make_pipeline(make_pipeline(*steps, memory=memory), None, last),
    lambda steps, last, memory: make_pipeline(
        steps[0], make_pipeline("passthrough", *steps[1:], last, memory=memory), memory=memory
    ),
]


def params_for_last_step(pipeline, params):
    if not isinstance(pipeline, Pipeline):
        return params
    name, last = pipeline.steps[-1]
    return {f"{name}__{key}": value for key, value in params_for_last_step(last, params).items()}


def assert_same_result(pipeline, selector, reference, X_new=X_NEW):
    assert_certified(selector)
    for bound in "risk_bound_", "oracle_bound_", "vc_bound_", "best_index_":
        assert getattr(selector, bound) == getattr(reference, bound)
    for column in "mean_test_score", "validation_error", "contender":
        np.testing.assert_array_equal(selector.cv_results_[column], reference.cv_results_[column])
    np.testing.assert_array_equal(pipeline.predict_proba(X_new), reference.predict_proba(X_new))


@settings(max_examples=40, phases=[Phase.generate])
@given(
    steps=st.lists(st.sampled_from(STEPS), min_size=1, max_size=2),
    split=st.sampled_from(SPLITS),
    layout=st.sampled_from(LAYOUTS),
    refit=st.booleans(),
    cached=st.booleans(),
)
def test_a_pipeline_gives_exactly_what_preprocessor_gives(steps, split, layout, refit, cached):
    options, params = split
    selector = select(refit=refit, **options)
    reference = clone(selector).set_params(preprocessor=make_pipeline(*clone(steps)))
    with tempfile.TemporaryDirectory() as folder:
        pipeline = layout(clone(steps), selector, folder if cached else None)
        pipeline.fit(X, y, **params_for_last_step(pipeline, params))
    assert_same_result(pipeline, selector, reference.fit(X, y, **params))


@pytest.mark.parametrize(
    ("step", "rows"),
    [
        (TfidfVectorizer(), [" ".join(f"w{j}x{v:.0f}" for j, v in enumerate(3 * r)) for r in X]),
        (DictVectorizer(), [dict(zip("abcdef", row, strict=True)) for row in X]),
        (PCA(2).set_output(transform="pandas"), pd.DataFrame(X, np.arange(160)[::-1], [*"abcdef"])),
        (ClassMeans(), pl.DataFrame(X)),
        (
            FunctionTransformer(lambda frame: frame.assign(z=frame.a)),
            pd.DataFrame(X, None, [*"abcdef"]),
        ),
        (LearnsIntoParameter(), X),
    ],
)
def test_any_container_and_any_step(step, rows):
    pipeline = make_pipeline(clone(step), select()).fit(rows, y)
    assert_same_result(pipeline, pipeline[-1], select(preprocessor=step).fit(rows, y), rows)


def test_the_pipeline_holds_fitted_copies_with_the_same_parameters():
    means, projection, scaler = ClassMeans(), GaussianRandomProjection(2), StandardScaler()
    twice = MinMaxScaler()
    columns = make_column_transformer((TargetEncoder(), [0]), (twice, [2]), (twice, [3]))
    inner = make_pipeline(scaler, make_union(make_pipeline(means, projection), columns))
    pipeline = make_pipeline(inner, select(LogisticRegression()))
    before = repr(pipeline.get_params())
    held = pipeline.fit(X, y)[-1].validation_indices_

    assert (inner[0], scaler.n_samples_seen_, pipeline[0][0].n_samples_seen_) == (scaler, 160, 120)
    np.testing.assert_allclose(means.centre, scaler.transform(X)[y == 1].mean(axis=0))
    assert repr(pipeline.get_params()) == before
    for model in pipeline, pickle.loads(pickle.dumps(pipeline)):
        assert model.score(X[held], y[held]) == pipeline[-1].best_score_


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_a_second_fit_owes_nothing_to_the_first(step):
    pipeline = make_pipeline(clone(step), select()).fit(X[:99], y[:99])
    pipeline[-1].set_params(random_state=1)
    reference = select(preprocessor=step, random_state=1).fit(X, y)
    assert_same_result(pipeline.fit(X, y), pipeline[-1], reference)


@pytest.mark.resampling
def test_a_pipeline_of_imbalanced_learn_without_a_resampler():
    pipeline = make_resampling_pipeline(PCA(3), select()).fit(X, y)
    assert_same_result(pipeline, pipeline[-1], select(preprocessor=PCA(3)).fit(X, y))


def test_with_refit_the_certified_model_keeps_its_own_steps():
    scaler, selector = StandardScaler(), select(refit=True)
    make_pipeline(scaler, selector).fit(X, y)
    held = selector.validation_indices_
    assert (scaler.n_samples_seen_, selector.validated_estimator_[0].n_samples_seen_) == (160, 120)
    assert selector.validated_estimator_.score(X[held], y[held]) == selector.best_score_


def test_no_attribute_of_the_first_fit_is_left_behind():
    class Flags(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            if len(X) == 160:
                self.saw_everything_ = True
            return self

        def transform(self, X):
            return X + 0

    assert not hasattr(make_pipeline(Flags(), select()).fit(X, y)[0], "saw_everything_")


def test_the_selector_takes_what_the_steps_put_out_and_counts_their_capacity():
    pipeline = make_pipeline(StandardScaler(), PCA(2), select(LogisticRegression())).fit(X, y)
    selector = pipeline[-1]
    assert (selector.n_features_in_, selector.vc_dimension_) == (2, 7)
    assert selector.best_estimator_.coef_.shape == (1, 2)


def test_an_encoder_may_lose_a_column_that_only_validation_rows_have():
    rows = np.arange(160)[:, None] % 150
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), select()).fit(rows, y)
    assert pipeline[-1].n_features_in_ == len(np.unique(rows[pipeline[-1].train_indices_])) < 150
    assert pipeline.predict(rows).shape == (160,)


@pytest.mark.parametrize("routed", [False, True])
def test_fit_parameters_reach_the_steps_that_the_pipeline_gave_them_to(routed, request):
    weights = np.arange(160.0)
    weighted, plain = StandardScaler(), StandardScaler()
    steps = [("inner", Pipeline([("scale", weighted)])), ("plain", plain), ("select", select())]
    params = {"inner__scale__sample_weight": weights}
    if routed:
        request.getfixturevalue("routing")
        weighted.set_fit_request(sample_weight="mass")
        params = {"mass": weights}
    pipeline = Pipeline(steps).fit(X, y, **params)
    weighted, plain, train = pipeline[0][0], pipeline[1], pipeline[-1].train_indices_
    np.testing.assert_allclose(weighted.mean_, np.average(X[train], 0, weights[train]))
    np.testing.assert_allclose(plain.mean_, weighted.transform(X[train]).mean(axis=0))


def test_a_graph_of_neighbours_is_built_from_the_training_rows():
    graph, selector = KNeighborsTransformer(), select(KNeighborsClassifier(metric="precomputed"))
    reference = clone(selector).set_params(preprocessor=clone(graph)).fit(X, y)
    assert_same_result(make_pipeline(graph, selector).fit(X, y), selector, reference)


def test_a_subclass_that_overrides_fit():
    class Timed(ValidationSelectorClassifier):
        def fit(self, X, y):
            self.started_ = True
            return super().fit(X, y)

    pipeline = make_pipeline(SelectKBest(k=3), Timed(select().estimators, random_state=0)).fit(X, y)
    assert_same_result(pipeline, pipeline[-1], select(preprocessor=SelectKBest(k=3)).fit(X, y))


def test_a_search_around_the_pipeline_shares_delta_and_still_adopts():
    grid = {"selectkbest__k": [2, 3]}
    best = (
        GridSearchCV(make_pipeline(SelectKBest(), select()), grid, cv=2).fit(X, y).best_estimator_
    )
    reference = select(preprocessor=SelectKBest(k=best[0].k), delta=0.025).fit(X, y)
    assert_same_result(best, best[-1], reference)


def test_a_selector_among_the_candidates_adopts_the_outer_ones_preprocessor():
    outer = select([("inner", select())], preprocessor=StandardScaler()).fit(X, y)
    assert outer.best_estimator_[0].n_samples_seen_ == 90
    assert_certified(outer.best_estimator_[-1])


def test_a_fit_that_fails_leaves_the_steps_as_the_pipeline_fitted_them():
    scaler = StandardScaler()
    with pytest.raises(ValueError, match="max_iter"):
        make_pipeline(scaler, select(LogisticRegression(max_iter=-1), error_score="raise")).fit(
            X, y
        )
    assert scaler.n_samples_seen_ == 160
