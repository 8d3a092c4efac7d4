"""The `thresholds` option, and ties among the thresholds of one model."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.search.test_race import noisy_copies
from tests.search.test_sequences import Given, calibrated
from tests.support import LGBMClassifier, Troublemaker, XGBClassifier, available, select

THRESHOLDS = [0.1, 0.3, 0.5, 0.7, 0.9]


@pytest.mark.parametrize("scoring", [["f1"], ["roc_auc", "f1"]])
def test_every_drawn_setting_is_scored_at_every_threshold_from_one_fit(
    binary, monkeypatch, scoring
):
    X, y = binary
    fits, fit = [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *args: fits.append(1) or fit(*args))
    space = {"var_smoothing": loguniform(1e-3, 10)}
    selector = select(GaussianNB(), space, n_iter=4, thresholds=THRESHOLDS, scoring=scoring).fit(
        X, y
    )
    assert len(fits) == 4
    train, held = selector.train_indices_, selector.validation_indices_
    results = selector.cv_results_
    assert [own["threshold"] for own in results["params"]] == THRESHOLDS * 4
    for params, score in zip(results["params"], results["mean_test_f1"], strict=True):
        model = GaussianNB(var_smoothing=params["var_smoothing"]).fit(X[train], y[train])
        flagged = model.predict_proba(X[held])[:, 1] >= params["threshold"]
        assert score == pytest.approx(metrics.f1_score(y[held], flagged))
    assert type(selector.best_estimator_) is FixedThresholdClassifier


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_served_model_is_the_ordinary_fit_at_the_picked_threshold(binary, n_jobs):
    X, y = binary
    model = make_pipeline(StandardScaler(), LogisticRegression())
    options = {"scoring": ["roc_auc", "precision"], "thresholds": THRESHOLDS, "n_jobs": n_jobs}
    selector = select(model, {"logisticregression__class_weight": [None, {0: 3}]}, **options)
    served = selector.fit(X, y).best_estimator_
    assert served[-1].threshold == selector.best_params_["threshold"] > THRESHOLDS[0]
    train = selector.train_indices_
    assert np.array_equal(served.predict(X), clone(served).fit(X[train], y[train]).predict(X))


def test_auc_picks_the_model_and_counts_it_once_and_the_others_pick_the_threshold():
    X, y = calibrated(4000, 0)
    options = {"scoring": ["roc_auc", "recall", "precision"], "require": {"precision": 0.7}}
    selector = select(Given(), {"column": [1, 0]}, thresholds=THRESHOLDS, **options).fit(X, y)
    assert selector.best_params_ == {"column": 0, "threshold": 0.5}  # 0.3 has a precision of 0.65
    plain = select(Given(), {"column": [1, 0]}, scoring="roc_auc").fit(X, y)
    assert selector.score_bound_ == plain.score_bound_
    assert selector.certificate_.others["recall"].n_counted == 10


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize(
    ("scoring", "expected"), [(["roc_auc", "recall"], 0.3), (["roc_auc", "recall", "f1"], 0.3)]
)
def test_the_order_of_the_thresholds_does_not_pick(by_hand, scoring, expected):
    """The true recall is 1 - t^2, so 0.1 and 0.3 qualify."""
    X, y = calibrated(4000, 0)
    for order in THRESHOLDS, THRESHOLDS[::-1]:
        selector = select(Given(), thresholds=order)
        if by_hand:
            selector = select(FixedThresholdClassifier(Given()), {"threshold": order})
        selector.set_params(scoring=scoring, require={"recall": 0.8}).fit(X, y)
        assert selector.best_params_["threshold"] == expected


def test_a_threshold_that_flags_no_row_scores_as_in_scikit_learn_without_a_warning():
    with warnings.catch_warnings(action="error"):
        selector = select(Given(), thresholds=[0.5, 1], scoring="precision").fit(
            *calibrated(400, 0)
        )
    assert selector.cv_results_["mean_test_score"][1] == 0


def test_another_scorer_comes_before_balanced_accuracy():
    X, y = calibrated(4000, 0)
    picks = []
    for scoring in ["roc_auc"], ["roc_auc", "precision"]:
        picks.append(select(Given(), thresholds=THRESHOLDS, scoring=scoring).fit(X, y).best_params_)
    assert picks == [{"threshold": 0.5}, {"threshold": 0.9}]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_booster_stops_early_on_text_labels_as_it_does_alone(binary, library, weighted):
    X, y = pd.DataFrame(binary[0]).add_prefix("x"), np.array(["good", "bad"])[binary[1]]
    options = {"n_estimators": 200, "early_stopping_rounds": 3, "n_jobs": 1}
    booster = (
        XGBClassifier(**options) if library == "xgboost" else LGBMClassifier(verbose=-1, **options)
    )
    common = {
        "scoring": metrics.make_scorer(metrics.f1_score, pos_label="bad"),
        "preprocessor": StandardScaler().set_output(transform="pandas"),
        "cv": 3,
        "refit": True,
    }
    weights = 1.0 + np.arange(400) % 3 if weighted else None
    alone = select(available(booster), **common).fit(X, y, sample_weight=weights)
    crossed = select(booster, thresholds=[0.2, 0.35], **common).fit(X, y, sample_weight=weights)
    assert b"marginselect" not in pickle.dumps(crossed.best_estimator_)
    flagged = alone.predict_proba(X)[:, 0] >= crossed.best_params_["threshold"]
    assert np.array_equal(crossed.best_estimator_.predict(X), np.where(flagged, "bad", "good"))
    assert crossed.estimate_.lower_bound < crossed.estimate_.score


def test_weights_reach_the_classifier_under_an_alias(binary, routing):
    weights = 1.0 + 9 * binary[1]
    model = LogisticRegression().set_fit_request(sample_weight="cost")
    alone = select(model).fit(*binary, cost=weights)
    crossed = select(model, thresholds=[0.5]).fit(*binary, cost=weights)
    assert np.array_equal(crossed.predict_proba(binary[0]), alone.predict_proba(binary[0]))


@pytest.mark.parametrize(("n_rows", "status"), [(4000, "dropped"), (1000, "stopped")])
def test_a_race_keeps_or_ends_the_thresholds_of_a_model_together(n_rows, status):
    X, y = noisy_copies(n_rows=n_rows)
    model = make_pipeline(Given())
    options = {"thresholds": [0.4, 0.6], "scoring": "roc_auc", "race": True, "cv": 5}
    selector = select(model, {"given__column": range(20)}, **options).fit(X.clip(0, 1), y)
    statuses = selector.cv_results_["status"].reshape(20, 2)
    assert (statuses[:, 0] == statuses[:, 1]).all()
    assert (statuses[0, 0], statuses[-1, 0]) == ("ok", status)


@pytest.mark.parametrize(
    ("options", "n_classes", "message"),
    [
        ({}, 3, "needs two classes"),
        ({"estimators": [GaussianNB(), SVC()]}, 2, "'svc' has no predict_proba"),
        ({"estimators": Troublemaker(OSError)}, 2, "has no predict_proba"),
        (
            {"estimators": FixedThresholdClassifier(Given()), "param_grid": {"threshold": [0.1]}},
            2,
            "both",
        ),
        *(
            ({"thresholds": bad}, 2, "thresholds must be")
            for bad in ([], 0.5, [50], ["0.5"], [np.nan])
        ),
    ],
)
def test_what_cannot_have_thresholds_is_refused_before_any_fit(options, n_classes, message):
    selector = select(Given(), thresholds=THRESHOLDS).set_params(**options)
    with pytest.raises(ValueError, match=message):
        selector.fit(np.eye(30), np.arange(30) % n_classes)
