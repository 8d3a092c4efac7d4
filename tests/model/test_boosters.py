"""XGBoost and LightGBM: their seeds, their labels, and the rows that they stop early on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from marginselect._model import recipe
from tests.resampling import RandomOverSampler, make_resampling_pipeline
from tests.support import LGBMClassifier, XGBClassifier, available, select

pytestmark = pytest.mark.filterwarnings("ignore:.*(eval_set|feature names)")

RANDOM = {"n_estimators": 8, "subsample": 0.5, "colsample_bytree": 0.5, "n_jobs": 1}
STOPS = {"n_estimators": 300, "early_stopping_rounds": 5, "n_jobs": 1}
STOPPING = [XGBClassifier(**STOPS), LGBMClassifier(verbose=-1, **STOPS)]


def rounds(booster):
    return getattr(booster, "best_iteration_", None) or booster.best_iteration


@pytest.fixture
def eval_sets(monkeypatch):
    """The training rows and the stopping rows of every fit that is given some."""
    seen, fit = [], recipe.fit_classifier

    def spy(estimator, train, route):
        seen.append((train, train.stopping))
        return fit(estimator, train, route)

    monkeypatch.setattr("marginselect._run.worker.fit_classifier", spy)
    monkeypatch.setattr(recipe, "fit_classifier", spy)
    return seen


@pytest.mark.parametrize(
    "make",
    [
        lambda: XGBClassifier(**RANDOM),
        lambda: LGBMClassifier(verbose=-1, **RANDOM),
        lambda: XGBClassifier(random_state=np.random.RandomState(3), **RANDOM),
        lambda: LGBMClassifier(random_state=np.random.RandomState(3), verbose=-1, **RANDOM),
    ],
)
def test_seeds_are_those_that_grid_search_uses(binary, make):
    available(make())
    grid = {"max_depth": [2, 4], "n_estimators": [3, 8]}
    options = {"cv": KFold(2, shuffle=True, random_state=0), "scoring": "neg_log_loss"}
    ours = select(make(), grid, random_state=None, **options).fit(*binary)
    theirs = GridSearchCV(make(), grid, **options).fit(*binary)
    assert np.array_equal(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"]
    )


@pytest.mark.parametrize("share_work", [True, False])
@pytest.mark.parametrize("booster", STOPPING, ids=["xgboost", "lightgbm"])
def test_an_eval_set_goes_through_the_preprocessor(binary, booster, share_work):
    X, y = 1000 + 50 * binary[0], binary[1]
    selector = select(available(booster), preprocessor=StandardScaler(), share_work=share_work)
    selector.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])])
    train, scale = selector.train_indices_, selector.best_estimator_[0].transform
    expected = clone(booster).fit(scale(X[train]), y[train], eval_set=[(scale(X[300:]), y[300:])])
    assert rounds(selector.best_estimator_[-1]) == rounds(expected) > 3
    assert np.array_equal(selector.predict_proba(X), expected.predict_proba(scale(X)))


def test_an_eval_set_skips_a_candidates_own_steps_as_in_any_pipeline(binary):
    X, y = 1000 + 50 * binary[0], binary[1]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", available(STOPPING[1]))])
    params = {"model__eval_set": [(binary[0][300:], y[300:])]}
    selector = select(pipeline).fit(X[:300], y[:300], **params)
    expected = clone(pipeline).fit(X[selector.train_indices_], y[selector.train_indices_], **params)
    assert np.array_equal(selector.predict_proba(X), expected.predict_proba(X))


class TakesAnything(GaussianNB):
    def fit(self, X, y, **params):
        return super().fit(X, y)


class Pool:
    pass


def test_features_in_an_unknown_form_are_refused_behind_a_preprocessor(binary):
    X, y = pd.DataFrame(binary[0]).add_prefix("x"), binary[1]
    for params in {"extra": X[:9]}, {"watch": [(X[:9].to_numpy(), y[:9])]}, {"eval_set": Pool()}:
        select(TakesAnything()).fit(X, y, **params)
        with pytest.raises(ValueError, match="hold features.*eval_set="):
            select(TakesAnything(), preprocessor=StandardScaler()).fit(X, y, **params)


@pytest.mark.parametrize("options", [{}, {"share_work": False}, {"refit": True}], ids=str)
@pytest.mark.parametrize("booster", STOPPING, ids=["xgboost", "lightgbm"])
def test_early_stopping_gets_training_rows_through_the_preprocessor(
    binary, booster, options, eval_sets, capsys
):
    X, y = 1000 + 50 * binary[0], binary[1]
    selector = select(available(booster), preprocessor=StandardScaler(), **options).fit(X, y)
    train, stopping = eval_sets[0]
    scaler, model = selector.validated_estimator_
    restored = scaler.inverse_transform(np.vstack([train.features(), stopping.features()]))
    assert np.sort(restored[:, 0]) == pytest.approx(np.sort(X[selector.train_indices_, 0]))
    assert scaler.n_samples_seen_ == len(train) < 300
    assert 30 <= len(stopping) <= 32
    assert 0 < rounds(model) < 200
    assert selector.best_score_ > 0.7
    assert capsys.readouterr().out == ""


def test_stopping_rows_are_whole_groups_carry_weights_and_are_never_resampled(binary, eval_sets):
    X, y = binary
    groups = np.arange(400) // 10
    weights = 1.0 + groups
    select(available(STOPPING[0])).fit(X, y, groups=groups, sample_weight=weights)
    train, stopping = eval_sets.pop()
    assert not set(train.groups) & set(stopping.groups)
    assert np.array_equal(stopping.per_row["sample_weight"], 1 + stopping.groups)
    rare = (np.arange(400) % 8 == 0).astype(int)
    select(make_resampling_pipeline(RandomOverSampler(), STOPPING[0])).fit(X, rare)
    train, stopping = eval_sets.pop()
    assert train.labels.mean() == 0.5 > 3 * stopping.labels.mean()
    assert not set(train.features()[:, 0]) & set(stopping.features()[:, 0])


@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2], [False, True]])
@pytest.mark.parametrize("booster", STOPPING, ids=["xgboost", "lightgbm"])
def test_early_stopping_does_not_depend_on_the_labels(binary, booster, classes):
    X, y = binary
    plain, recoded = (select(available(booster)).fit(X, own) for own in (y, np.array(classes)[y]))
    assert np.array_equal(recoded.predict_proba(X), plain.predict_proba(X))


def test_early_stopping_by_callback(binary):
    available(STOPPING[0])
    from lightgbm import early_stopping
    from xgboost.callback import EarlyStopping

    xgboost = select(XGBClassifier(n_estimators=300, callbacks=[EarlyStopping(rounds=3)]))
    lightgbm = select(LGBMClassifier(n_estimators=300, verbose=-1, n_jobs=1))
    assert rounds(xgboost.fit(*binary).best_estimator_) < 200
    assert 0 < rounds(lightgbm.fit(*binary, callbacks=[early_stopping(3)]).best_estimator_) < 200


@pytest.mark.parametrize("share_work", [True, False])
@pytest.mark.parametrize("classes", [["no", "yes"], [3, 7]])
def test_xgboost_takes_fit_parameters_whatever_the_labels(binary, classes, share_work):
    X, y = binary

    def fit(y):
        selector = select(make_pipeline(available(STOPPING[0])), share_work=share_work)
        params = {"eval_set": [(X[300:], y[300:])], "verbose": False}
        params = {f"xgbclassifier__{name}": value for name, value in params.items()}
        return selector.fit(X[:300], y[:300], sample_weight=1 + X[:300, 0] ** 2, **params)

    plain, recoded = fit(y), fit(np.array(classes)[y])
    assert np.array_equal(recoded.predict_proba(X), plain.predict_proba(X))
    assert np.array_equal(recoded.predict(X), np.array(classes)[plain.predict(X)])


def test_xgboost_takes_an_eval_set_when_the_split_leaves_a_class_out(binary):
    X, y = binary[0], 2 * binary[1]
    y[select().fit(X, y).validation_indices_[0]] = 1
    selector = select(available(STOPPING[0])).fit(X, y, eval_set=[(X, y)], verbose=False)
    assert selector.best_estimator_.classes_.tolist() == [0, 2]
    assert selector.best_score_ > 0.7
