"""Pipelines that share objects, and steps that are fitted again behind the selector's back."""

import copy
import io
import pickle
from itertools import permutations

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from tests.support import select

from .test_adoption import ClassMeans, LearnsIntoParameter, params_for_last_step

X, y = make_classification(160, 6, n_informative=4, flip_y=0.1, random_state=0)
CAUSE = "fitted again or changed"


def fail_in_last_step(pipeline, rows, labels):
    with pytest.raises(ValueError, match="sample_weight"):
        pipeline.fit(rows, labels, **params_for_last_step(pipeline, {"sample_weight": [1, 2]}))


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    file.seek(0)
    return joblib.load(file)


ROUND_TRIPS = [
    lambda model: model,
    lambda model: pickle.loads(pickle.dumps(model)),
    through_joblib,
    copy.deepcopy,
]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    "step",
    [
        make_pipeline(StandardScaler(), PCA(3)),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ],
)
def test_a_baseline_and_a_selector_share_their_preprocessing(step, order):
    rows, shared = X.round(1), clone(step)
    pipelines = make_pipeline(shared, GaussianNB()), make_pipeline(shared, select())
    alone = make_pipeline(clone(step), GaussianNB()), select(preprocessor=step)
    for position in order:
        pipelines[position].fit(rows, y)
    for pipeline, reference in zip(pipelines, alone, strict=True):
        expected = reference.fit(rows, y).predict_proba(rows)
        np.testing.assert_array_equal(pipeline.predict_proba(rows), expected)


@pytest.mark.parametrize("round_trip", ROUND_TRIPS)
@pytest.mark.parametrize(
    "step",
    [
        PCA(3),
        KNNImputer(),
        ClassMeans(),
        LearnsIntoParameter(),
        make_union(make_pipeline(StandardScaler()), "passthrough"),
        make_column_transformer((StandardScaler(), [0, 1])),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_that_are_fitted_again_stop_the_predictions(step, round_trip):
    pipeline = make_pipeline(clone(step), select()).fit(X, y)
    before = pipeline.predict(X)
    pipeline = round_trip(pipeline)
    np.testing.assert_array_equal(pipeline.predict(X), before)
    pipeline[:-1].fit_transform(X, y)
    for model in pipeline, round_trip(pipeline):
        for use in model.predict, model.predict_proba, lambda rows, own=model: own.score(rows, y):
            with pytest.raises(ValueError, match=CAUSE):
                use(X)
    np.testing.assert_array_equal(pipeline.fit(X, y).predict(X), before)


@pytest.mark.parametrize("round_trip", ROUND_TRIPS[:2])
@pytest.mark.parametrize("cached", [False, True])
def test_a_second_fit_that_fails_in_the_selector(cached, round_trip, tmp_path):
    pipeline = make_pipeline(PCA(3), select(), memory=str(tmp_path) if cached else None)
    pipeline = round_trip(pipeline.fit(X, y))
    fail_in_last_step(pipeline, X, y)
    with pytest.raises(ValueError, match=CAUSE):
        round_trip(pipeline).predict(X)


def test_a_second_fit_that_fails_between_cached_steps(tmp_path):
    pipeline = make_pipeline(StandardScaler(), PCA(3), select(), memory=str(tmp_path)).fit(X, y)
    with pytest.raises(ValueError, match="n_components"):
        pipeline.fit(X[:2], y[:2])
    with pytest.raises(ValueError, match=CAUSE):
        pipeline.predict(X)


class CountsRows(TransformerMixin, BaseEstimator):
    """It learns only an integer, which cannot be watched."""

    def __init__(self, fewest=0):
        self.fewest = fewest

    def fit(self, X, y=None):
        if len(X) < self.fewest:
            raise ValueError("too few rows")
        self.n_rows_ = len(X)
        return self

    def transform(self, X):
        return X * self.n_rows_


def test_a_fit_that_fails_between_cached_steps_shows_whatever_they_learn(tmp_path):
    pipeline = make_pipeline(CountsRows(), CountsRows(20), select(), memory=str(tmp_path)).fit(X, y)
    with pytest.raises(ValueError, match="too few rows"):
        pipeline.fit(X[:10], y[:10])
    with pytest.raises(ValueError, match=CAUSE):
        pipeline.predict(X)


def test_a_selector_without_steps_outlives_another_fit_of_a_cached_pipeline(tmp_path):
    search = GridSearchCV(select(), {"verbose": [0]}, cv=2)
    pipeline = make_pipeline("passthrough", search, memory=str(tmp_path)).fit(X, y)
    earlier = search.best_estimator_
    before = earlier.predict(X)
    pipeline.fit(X[:80], y[:80])
    np.testing.assert_array_equal(earlier.predict(X), before)


class TakesNotes(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.n_large_, self.last_ = 0, None
        return self

    def transform(self, X):
        self.n_large_ += int((X > 50).sum())
        self.last_ = X.copy()
        return X


def test_what_is_no_other_fit():
    noted = make_pipeline(TakesNotes(), StandardScaler(), select()).fit(X, y)
    before = noted.predict(X)
    noted.predict(100 * X)
    noted.set_params(standardscaler__copy=True)[1].set_output(transform="default")
    np.testing.assert_array_equal(noted.predict(X), before)

    frame = pd.DataFrame(X, columns=list("abcdef"))
    for step, refit in (FunctionTransformer(np.tanh), False), (StandardScaler(), True):
        pipeline = make_pipeline(step, select(refit=refit)).fit(frame, y)
        before = pipeline.predict(frame)
        pipeline[:-1].fit_transform(frame)
        np.testing.assert_array_equal(pipeline.predict(frame), before)

    texts = [f"row{row} class{label}" for row, label in enumerate(y)]
    assert through_joblib(make_pipeline(TfidfVectorizer(), select()).fit(texts, y)).score(texts, y)


def test_the_selector_alone_can_be_fitted_on_the_steps_new_output():
    pipeline = make_pipeline(PCA(3), select()).fit(X, y)
    features = pipeline[:-1].fit_transform(X[:80])
    expected = select().fit(features, y[:80]).predict(features)
    pipeline[-1].fit(features, y[:80])
    np.testing.assert_array_equal(pipeline.predict(X[:80]), expected)


def test_a_nested_pipeline_predicts_as_the_one_around_it():
    inner = make_pipeline(StandardScaler(), PCA(3), select())
    outer = make_pipeline(inner).fit(X, y)
    expected = select(preprocessor=make_pipeline(StandardScaler(), PCA(3))).fit(X, y)
    for pipeline in inner, outer:
        np.testing.assert_array_equal(pipeline.predict_proba(X), expected.predict_proba(X))
    outer.fit(X[:80], y[:80])
    with pytest.raises(ValueError, match=CAUSE):
        inner.predict(X)


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
@pytest.mark.parametrize("given", [{}, {"select__X_val": X[120:], "select__y_val": y[120:]}])
@pytest.mark.parametrize(
    "steps",
    list(permutations(["passthrough", PCA(6), FrozenEstimator(StandardScaler().fit(X))], 2)),
)
def test_a_pipeline_keeps_its_selector_whether_or_not_it_got_copies_of_its_steps(steps, given):
    selector = select()
    first, second = (
        Pipeline([("step", clone(own, safe=False)), ("select", selector)]) for own in steps
    )
    before = first.fit(X[:120], y[:120], **given).predict_proba(X), first[-1].certificate_.to_dict()
    second.fit(X[:100], y[:100], **given)
    np.testing.assert_array_equal(first.predict_proba(X), before[0])
    assert first[-1].certificate_.to_dict() == before[1]
    assert second[-1] is selector


def test_a_failed_fit_is_not_forgotten_when_another_pipeline_fits_the_selector():
    selector = select()
    first, second = make_pipeline(PCA(3), selector), make_pipeline(SelectKBest(k=3), selector)
    fail_in_last_step(first.fit(X, y), X, y)
    second.fit(X, y)
    with pytest.raises(ValueError, match=CAUSE):
        first.predict(X)


def random_pipelines(rng, folder):
    """Pipelines with their kinds. A shared step always follows the same steps."""
    scaler, pca, best = StandardScaler(), PCA(3), SelectKBest(k=2)
    nested = make_pipeline(ClassMeans(), make_union(PCA(2), SelectKBest(k=2)))
    beginnings = [[scaler], [scaler, pca], [nested], [nested, best]]
    shared_selector = select(GaussianNB())
    shared_list = [("scale", scaler), ("pca", pca), ("select", shared_selector)]
    shared_end = make_pipeline(StandardScaler(), select(GaussianNB()))
    pipelines = []
    for kind in rng.choice(["plain", "own", "selector", "list", "end"], size=6):
        steps = beginnings[rng.integers(4)]
        memory = str(folder) if rng.random() < 0.15 else None
        last = {"plain": GaussianNB(), "selector": shared_selector, "end": shared_end}
        if kind == "list":
            pipelines.append((kind, Pipeline(shared_list, memory=memory)))
        else:
            last = last.get(kind, select(GaussianNB(), refit=bool(rng.integers(2))))
            pipelines.append((kind, make_pipeline(*steps, last, memory=memory)))
    return pipelines


def as_preprocessor(pipeline):
    *steps, last = (step for _, step in clone(pipeline).steps)
    if isinstance(last, Pipeline):
        steps, last = [*steps, last[0]], last[-1]
    return last.set_params(preprocessor=make_pipeline(*steps))


@pytest.mark.parametrize("seed", range(8))
def test_no_pipelines_predictions_change_through_anothers_fit(seed, tmp_path):
    """A Pipeline that ends in a selector predicts as `preprocessor=` did at its last good fit.

    That holds whatever the others are fitted on, and it may raise only if its own last fit failed.
    A plain Pipeline keeps its predictions if all fits have the same rows, as it would beside a
    GridSearchCV.
    """
    rng = np.random.default_rng(seed)
    pipelines = random_pipelines(rng, tmp_path)
    same_rows = seed % 2
    expected, may_raise = {}, set()
    for fitted in rng.integers(len(pipelines), size=14):
        kind, pipeline = pipelines[fitted]
        rows = np.arange(160) if same_rows else rng.permutation(160)[:120]
        if rng.random() < 0.25:
            fail_in_last_step(pipeline, X[rows], y[rows])
            may_raise.add(fitted)
            if kind == "plain":
                expected.pop(fitted, None)
        else:
            reference = clone(pipeline) if kind == "plain" else as_preprocessor(pipeline)
            pipeline.fit(X[rows], y[rows])
            may_raise.discard(fitted)
            if same_rows or kind != "plain":
                expected[fitted] = reference.fit(X[rows], y[rows]).predict_proba(X)
        for position, probabilities in expected.items():
            try:
                found = pipelines[position][1].predict_proba(X)
            except ValueError as error:
                if position not in may_raise or CAUSE not in str(error):
                    raise
            else:
                np.testing.assert_array_equal(found, probabilities)
