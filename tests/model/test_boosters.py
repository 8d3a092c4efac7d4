"""XGBoost and LightGBM: their seeds, their labels, and the rows that they stop early on."""

import pickle
from collections import namedtuple
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from marginselect._plan.cost import ensemble_size, learning_rate
from tests.resampling import RandomOverSampler, make_resampling_pipeline
from tests.support import LGBMClassifier, XGBClassifier, available, select

OWN_EVAL_SET = pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
BOTH = {"ids": ["xgboost", "lightgbm"]}
Fit = namedtuple("Fit", "X y X_stop y_stop stopping_weights")

RANDOM = {"n_estimators": 8, "subsample": 0.5, "colsample_bytree": 0.5, "n_jobs": 1}
STOPS = {"n_estimators": 300, "early_stopping_rounds": 5, "n_jobs": 1}
STOPPING = [XGBClassifier(**STOPS), LGBMClassifier(verbose=-1, **STOPS)]


def rounds(booster):
    return getattr(booster, "best_iteration_", None) or booster.best_iteration


@pytest.fixture
def fits(monkeypatch):
    """What each booster's own `fit` was given: X, y, and the same of its stopping rows."""
    seen = []

    def watch(kind):
        original = kind.fit

        @wraps(original)
        def fit(self, X, y, **arguments):
            (held,) = arguments.get("eval_set") or zip(
                arguments["eval_X"], arguments["eval_y"], strict=True
            )
            weights = arguments.get("sample_weight_eval_set") or arguments.get("eval_sample_weight")
            seen.append(Fit(X, y, *held, weights and weights[0]))
            return original(self, X, y, **arguments)

        monkeypatch.setattr(kind, "fit", fit)

    for booster in STOPPING:
        watch(type(available(booster)))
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
@pytest.mark.parametrize("booster", STOPPING, **BOTH)
@OWN_EVAL_SET
def test_an_eval_set_goes_through_the_preprocessor(binary, booster, share_work):
    X, y = 1000 + 50 * binary[0], binary[1]
    selector = select(available(booster), preprocessor=StandardScaler(), share_work=share_work)
    selector.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])])
    train, scale = selector.train_indices_, selector.best_estimator_[0].transform
    expected = clone(booster).fit(scale(X[train]), y[train], eval_set=[(scale(X[300:]), y[300:])])
    assert rounds(selector.best_estimator_[-1]) == rounds(expected) > 3
    assert np.array_equal(selector.predict_proba(X), expected.predict_proba(scale(X)))


@OWN_EVAL_SET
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


@pytest.mark.filterwarnings("ignore:.*could not be checked for validation rows")
def test_features_in_an_unknown_form_are_refused_behind_a_preprocessor(binary):
    X, y = pd.DataFrame(binary[0]).add_prefix("x"), binary[1]
    for params in {"extra": X[:9]}, {"watch": [(X[:9].to_numpy(), y[:9])]}, {"eval_set": Pool()}:
        select(TakesAnything()).fit(X, y, **params)
        with pytest.raises(ValueError, match="hold features.*eval_set="):
            select(TakesAnything(), preprocessor=StandardScaler()).fit(X, y, **params)


@pytest.mark.parametrize("options", [{}, {"share_work": False}, {"refit": True}], ids=str)
@pytest.mark.parametrize("booster", STOPPING, **BOTH)
def test_early_stopping_gets_training_rows_through_the_preprocessor(
    binary, booster, options, fits, capsys
):
    X, y = 1000 + 50 * binary[0], binary[1]
    selector = select(available(booster), preprocessor=StandardScaler(), **options).fit(X, y)
    first = fits[0]
    scaler, model = selector.validated_estimator_
    restored = scaler.inverse_transform(np.vstack([first.X, first.X_stop]))
    assert np.sort(restored[:, 0]) == pytest.approx(np.sort(X[selector.train_indices_, 0]))
    assert scaler.n_samples_seen_ == len(first.X) < 300
    assert 30 <= len(first.X_stop) <= 32
    assert 0 < rounds(model) < 200
    assert selector.best_score_ > 0.7
    assert capsys.readouterr().out == ""


WRAPPINGS = {
    "threshold": lambda booster: FixedThresholdClassifier(booster, threshold=0.4),
    "tuned": lambda booster: TunedThresholdClassifierCV(booster, cv=2, thresholds=5),
    "calibrated": lambda booster: CalibratedClassifierCV(booster, cv=2),
    "calibrated once": lambda booster: CalibratedClassifierCV(booster, cv=2, ensemble=False),
    "around steps": lambda booster: CalibratedClassifierCV(
        make_pipeline(StandardScaler(), booster), cv=2
    ),
    "behind steps": lambda booster: make_pipeline(
        StandardScaler(), FixedThresholdClassifier(CalibratedClassifierCV(booster, cv=2))
    ),
}


@pytest.mark.parametrize("wrap", [lambda booster: booster, WRAPPINGS["calibrated"]])
@pytest.mark.parametrize("preprocessor", [None, FunctionTransformer()])
@pytest.mark.parametrize("booster", STOPPING, **BOTH)
def test_stopping_rows_are_whole_groups_with_their_weights(
    binary, booster, preprocessor, wrap, fits
):
    groups = np.arange(400) // 10
    X = np.column_stack([groups, binary[0]])
    selector = select(wrap(booster), preprocessor=preprocessor)
    selector.fit(X, binary[1], groups=groups, sample_weight=1.0 + groups)
    assert fits
    for fit in fits:
        assert not set(fit.X[:, 0]) & set(fit.X_stop[:, 0])
        assert np.array_equal(fit.stopping_weights, 1 + fit.X_stop[:, 0])


@pytest.mark.resampling
def test_stopping_rows_are_never_resampled(binary, fits):
    rare = (np.arange(400) % 8 == 0).astype(int)
    select(make_resampling_pipeline(RandomOverSampler(), STOPPING[0])).fit(binary[0], rare)
    fit = fits.pop()
    assert fit.y.mean() == 0.5 > 3 * fit.y_stop.mean()
    assert not set(fit.X[:, 0]) & set(fit.X_stop[:, 0])


@pytest.mark.parametrize(
    "booster",
    [
        LGBMClassifier(is_unbalance=True, verbose=-1),
        LGBMClassifier(unbalance="true", verbose=-1),
        LGBMClassifier(scale_pos_weight=20, verbose=-1),
        LGBMClassifier(class_weight="balanced", verbose=-1),
        XGBClassifier(scale_pos_weight=20),
    ],
)
def test_a_booster_that_weights_a_rare_class_does_not_stop_at_once(booster):
    X, y = make_classification(
        6000, 12, n_informative=6, weights=[0.96], flip_y=0.02, class_sep=0.8, random_state=0
    )
    booster = clone(available(booster)).set_params(
        n_estimators=60, learning_rate=0.03, max_depth=3, n_jobs=1
    )
    whole = select(booster, scoring="f1").fit(X, y)
    stopped = select(booster.set_params(early_stopping_rounds=20), scoring="f1").fit(X, y)
    assert stopped.best_score_ > 0.8 * whole.best_score_ > 0.1


@pytest.mark.parametrize(
    ("position", "settings", "expected"),
    [
        (0, {"scale_pos_weight": 7}, [1, 7]),
        (1, {"scale_pos_weight": 7}, [1, 7]),
        (1, {"is_unbalance": True}, [1, 3]),
        (1, {"class_weight": "balanced"}, [2 / 3, 2]),
        (1, {"class_weight": {"no": 5}}, [5, 1]),
    ],
)
def test_stopping_rows_are_weighted_as_the_training_rows(
    binary, position, settings, expected, fits
):
    X, y = binary[0], np.array(["no", "no", "no", "yes"] * 100)
    selector = select(clone(STOPPING[position]).set_params(**settings))
    selector.fit(X, y, X_val=X[:8] + 1, y_val=y[:8], sample_weight=np.full(400, 2))
    assert fits[0].stopping_weights == pytest.approx(2 * np.array(expected)[fits[0].y_stop])


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("booster", STOPPING, **BOTH)
def test_a_wrapped_booster_stops_early_and_takes_any_labels(binary, booster, wrapping, fits):
    X, y = 1000 + 50 * binary[0], binary[1]
    model, names = WRAPPINGS[wrapping](booster), np.array(["no", "yes"])
    plain, named = select(model).fit(X, y), select(model).fit(X, names[y])
    assert plain.best_score_ > 0.7
    assert np.array_equal(named.predict(X), names[plain.predict(X)])
    assert named.predict_proba(X) == pytest.approx(plain.predict_proba(X))
    assert b"marginselect" not in pickle.dumps(named.best_estimator_)
    for fit in fits:  # the stopping rows are new, and have passed the same steps
        assert not set(fit.X[:, 0]) & set(fit.X_stop[:, 0])
        assert abs(fit.X.mean() - fit.X_stop.mean()) < fit.X.std()


@pytest.mark.filterwarnings("ignore:.*does not appear to accept sample_weight")
@pytest.mark.parametrize("share_work", [True, False])
@pytest.mark.parametrize("wrapping", [name for name in WRAPPINGS if name != "behind steps"])
def test_encoding_labels_changes_nothing_else_in_a_wrapper(binary, wrapping, share_work):
    X, y = binary
    model = WRAPPINGS[wrapping](available(XGBClassifier(**RANDOM)))
    takes_weights = isinstance(model, CalibratedClassifierCV)
    weights = {"sample_weight": 1 + X[:, 0] ** 2} if takes_weights else {}
    selector = select(model, share_work=share_work).fit(X, 3 + 4 * y, **weights)
    train = selector.train_indices_
    expected = clone(model).fit(X[train], y[train], **{key: weights[key][train] for key in weights})
    assert np.array_equal(selector.predict(X), 3 + 4 * expected.predict(X))
    assert selector.predict_proba(X) == pytest.approx(expected.predict_proba(X))


@pytest.mark.parametrize("booster", STOPPING, **BOTH)
def test_a_wrapper_routes_weights_by_request(binary, booster, routing, fits):
    X, y = binary[0], np.array(["no", "yes"])[binary[1]]
    inner = clone(booster).set_fit_request(sample_weight="importance")
    scaler = FunctionTransformer()
    select(FixedThresholdClassifier(make_pipeline(scaler, inner))).fit(
        X, y, importance=X[:, 0] ** 2
    )
    assert np.array_equal(fits[0].stopping_weights, fits[0].X_stop[:, 0] ** 2)


@pytest.mark.parametrize("booster", STOPPING, **BOTH)
def test_one_fit_serves_every_threshold_of_a_booster_that_stops(binary, booster):
    X, y = binary
    grid = {"threshold": [0.3, 0.5, 0.7]}
    shared = select(FixedThresholdClassifier(available(booster)), grid, scoring="f1").fit(X, y)
    bare, held = select(booster).fit(X, y), shared.validation_indices_
    expected = [
        f1_score(y[held], bare.predict_proba(X[held])[:, 1] >= t) for t in grid["threshold"]
    ]
    assert shared.cv_results_["mean_test_score"] == pytest.approx(expected)
    assert all(shared.cv_results_["shortcut"])


@pytest.mark.parametrize("alias", ["num_trees", "num_round", "nrounds", "n_iter", "num_iteration"])
def test_a_race_reads_the_rounds_that_each_library_reads(binary, alias):
    lightgbm = available(
        LGBMClassifier(verbose=-1, n_jobs=1, eta=0.7, learning_rate=0.02, **{alias: 3})
    )
    xgboost = XGBClassifier(n_estimators=4, **{alias: 3})
    fitted = clone(lightgbm).fit(*binary)
    assert ensemble_size(lightgbm, lightgbm.get_params()) == (alias, fitted.booster_.num_trees())
    assert learning_rate(lightgbm, lightgbm.get_params()) == ("learning_rate", 0.02)
    assert "[learning_rate: 0.02]" in fitted.booster_.model_to_string()
    assert ensemble_size(xgboost, xgboost.get_params()) == ("n_estimators", 4)


@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2], [False, True]])
@pytest.mark.parametrize("booster", STOPPING, **BOTH)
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
    selector = select(available(STOPPING[0])).fit(X, y, eval_set=[(X + 0.01, y)], verbose=False)
    assert selector.best_estimator_.classes_.tolist() == [0, 2]
    assert selector.best_score_ > 0.7
