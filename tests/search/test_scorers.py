"""The certificate follows the scorer that picks; other scorers and requirements ride along."""

import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import fbeta_score, get_scorer, make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold

from marginselect import certify, make_loss_scorer
from marginselect.bounds import mean_upper_bound
from tests.selector.test_grid_search_parity import assert_same_search
from tests.support import Logged, Threshold, misses_too_often, select

GRID = {"alpha": [1e4, 1e2, 1]}
FOLDS = KFold(3, shuffle=True, random_state=0)
THRESHOLDS = {"threshold": np.linspace(0.05, 0.95, 19)}
LOANS = make_classification(6000, 8, weights=[0.9], flip_y=0.02, random_state=1)


def held_out(selector, X, y):
    return X[selector.validation_indices_], y[selector.validation_indices_]


def test_the_certificate_is_about_auc_and_simplest_skips_the_dummy():
    selector = select([DummyClassifier(), LogisticRegression()], scoring="roc_auc")
    selector.set_params(selection="simplest").fit(*LOANS)
    X, y = held_out(selector, *LOANS)
    scores = {"dummy": np.zeros(len(y)), "linear": selector.best_estimator_.decision_function(X)}
    expected = certify(y, scores, metric="roc_auc")
    assert (selector.best_index_, selector.certificate_.contenders) == (1, (1,))
    assert selector.score_bound_ == expected.score_bound == 1 - selector.risk_bound_
    assert selector.validation_errors_ == pytest.approx(1 - selector.cv_results_["mean_test_score"])
    accuracy = certify(y, np.column_stack([0 * y, selector.predict(X)]), pick=1)
    assert selector.certificate_.others["accuracy"].risk_bound == accuracy.risk_bound


@pytest.mark.parametrize("scoring", ["adjusted_rand_score", lambda model, X, y: model.score(X, y)])
def test_a_scorer_without_a_bound_still_picks(binary, scoring, tmp_path):
    selector = select(LogisticRegression(), GRID, scoring=scoring).fit(*binary)
    by_error = select(LogisticRegression(), GRID, selection=lambda _: selector.best_index_)
    assert selector.score_bound_ == -np.inf
    assert selector.certificate_.unbounded_scorer
    assert selector.risk_bound_ == by_error.fit(*binary).risk_bound_
    with pytest.raises(ValueError, match="simplest"):
        selector.set_params(selection="simplest", preprocessor=Logged(tmp_path)).fit(*binary)
    assert not list(tmp_path.iterdir())


def both_scores(model, X, y):
    return {name: get_scorer(name)(model, X, y) for name in ("accuracy", "recall")}


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["accuracy", "recall"], "recall"),
        ({"a": "roc_auc", "b": make_scorer(recall_score, pos_label=0)}, "a"),
        ({"a": "f1", "b": lambda model, X, y: model.alpha}, "b"),
        (both_scores, "recall"),
        (["f1"], "f1"),
    ],
)
def test_several_scorers_equal_grid_search(binary, scoring, refit):
    options = {"scoring": scoring, "refit": refit, "cv": FOLDS, "return_train_score": True}
    ours = select(LogisticRegression(), GRID, **options).fit(*binary)
    theirs = GridSearchCV(LogisticRegression(), GRID, **options).fit(*binary)
    assert_same_search(ours, theirs)
    assert ours.score(*binary) == theirs.score(*binary)
    assert ours.multimetric_
    assert isinstance(ours.scorer_, dict) == isinstance(theirs.scorer_, dict)
    assert np.array_equal(ours.best_estimator_.coef_, theirs.best_estimator_.coef_)


def test_a_callable_refit_picks_and_refits(binary):
    options = {"scoring": ["f1", "recall"], "refit": lambda table: table["rank_test_f1"].argmax()}
    ours = select(LogisticRegression(), GRID, cv=FOLDS, **options).fit(*binary)
    theirs = GridSearchCV(LogisticRegression(), GRID, cv=FOLDS, **options).fit(*binary)
    assert ours.best_index_ == theirs.best_index_ != ours.cv_results_["rank_test_f1"].argmin()
    assert np.array_equal(ours.best_estimator_.coef_, theirs.best_estimator_.coef_)


def test_a_callable_refit_leaves_no_best_score_not_even_an_earlier_one(binary):
    selector = select(LogisticRegression(), GRID, selection=lambda _: 1).fit(*binary)
    assert selector.best_score_ == selector.cv_results_["mean_test_score"][1]
    selector.set_params(selection="best", refit=lambda _: 0).fit(*binary)
    assert not hasattr(selector, "best_score_")


def test_each_listed_scorer_is_certified_as_it_would_be_alone(binary):
    scoring = {"sensitivity": "recall", "specificity": make_scorer(recall_score, pos_label=0)}
    together = select(LogisticRegression(), GRID, scoring=scoring | {"mcc": "adjusted_rand_score"})
    others = together.set_params(cv=3).fit(*binary).certificate_.others
    alone = select(LogisticRegression(), GRID, scoring=scoring["specificity"], cv=3)
    alone.set_params(selection=lambda _: together.best_index_).fit(*binary)
    assert others.keys() == {"specificity", "accuracy"}
    assert others["specificity"].score_bound == alone.score_bound_
    assert others["specificity"].n_splits == together.certificate_.n_splits == 3


def test_a_scorer_that_does_not_pick_fails_alone(binary):
    selector = select([RidgeClassifier(), DummyClassifier()], scoring=["f1", "neg_log_loss"])
    with pytest.warns(UserWarning, match="neg_log_loss failed.*RidgeClassifier"):
        selector.fit(*binary)
    assert selector.best_index_ == 0
    assert np.isnan(selector.cv_results_["mean_test_neg_log_loss"]).tolist() == [True, False]
    assert "neg_log_loss" not in selector.certificate_.others
    with pytest.raises(AttributeError, match="predict_proba"):
        selector.set_params(error_score="raise").fit(*binary)


def by_threshold(**options):
    model = FixedThresholdClassifier(LogisticRegression())
    return select(model, THRESHOLDS, **{"scoring": ["recall", "precision", "f1"], **options})


@pytest.mark.parametrize("require", [{"precision": 0.7}, {"precision": 0.7, "f1": 0.1}])
def test_require_picks_the_best_among_those_that_provably_qualify(require):
    selector = by_threshold(require=require).fit(*LOANS)
    X, y = held_out(selector, *LOANS)
    guesses = selector.predict_proba(X)[:, [1]] >= THRESHOLDS["threshold"]
    bounds = [1 - mean_upper_bound(1 - y[guess], delta=0.05 / 19) for guess in guesses.T]
    # The levels handed on by the stricter thresholds buy one more than equal shares would.
    assert selector.best_index_ == np.argmax(np.array(bounds) >= 0.7) - 1
    assert selector.best_index_ > np.argmax(selector.cv_results_["mean_test_precision"] >= 0.7)
    assert selector.certificate_.requirements == tuple(require.items())
    assert selector.certificate_.others["precision"].score_bound >= 0.7


def test_a_requirement_spends_delta_once():
    y = np.arange(400) % 2
    X = (y ^ (np.arange(400) < 40))[:, None] + np.arange(400)[:, None] / 1000
    exact = 1 - mean_upper_bound([0, 1], [360, 40], delta=0.05)

    def fit(**require):
        selector = select(Threshold(), scoring=["accuracy", "f1"], require=require)
        return selector.fit(X[:9] + 5, y[:9], X_val=X, y_val=y)

    assert fit(accuracy=exact - 1e-4, f1=0.1).score_bound_ == pytest.approx(exact - 1e-4)
    at_a_tenth = 1 - mean_upper_bound([0, 1], [360, 40], delta=0.005)
    assert fit(accuracy=0.5).score_bound_ == pytest.approx(at_a_tenth)
    with pytest.raises(ValueError, match="closest is 'threshold', with accuracy of at least 0.855"):
        fit(accuracy=exact + 1e-4, f1=0.1)


def test_a_pick_that_meets_a_requirement_truly_does():
    rng, misses = np.random.default_rng(0), []
    risks = np.append(np.full(15, 0.21), 0.02)
    for seed in range(150):
        y = rng.integers(2, size=400)
        X = (y[:, None] ^ (rng.random((400, 16)) < risks)) + rng.random((400, 16)) / 10
        selector = select(Threshold(), {"column": range(16)}, require={"accuracy": 0.8}, delta=0.1)
        selector.set_params(random_state=seed, selection="best", refit=False, share_work=False)
        selector.set_params(scoring={"column": lambda model, X, y: -model.column, "accuracy": None})
        misses.append(selector.fit(X, y).best_index_ < 15)
    assert not misses_too_often(misses, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": {"roc_auc": 0.9}}, "'roc_auc', which is not in scoring"),
        (
            {"scoring": ["f1", "adjusted_rand_score"], "require": {"adjusted_rand_score": 1}},
            "no bound",
        ),
        ({"require": {"precision": 0.5}, "cv": KFold(3)}, "shown to meet require.*shuffle"),
        ({"require": {"precision": "high"}}, "require must be"),
        ({"refit": "accuracy"}, "must name one of the scorers"),
        ({"refit": len, "selection": "simplest"}, "Pass only one"),
        ({"scoring": []}, "distinct names"),
        ({"scoring": ["f1", "f1"]}, "distinct names"),
        ({"scoring": [get_scorer("f1")]}, "be a dict"),
        ({"scoring": make_scorer(recall_score, pos_label="bad")}, "pos_label='bad'"),
    ],
)
def test_bad_scoring_is_named_before_any_fit(binary, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        by_threshold(preprocessor=Logged(tmp_path), **options).fit(*binary)
    assert not list(tmp_path.iterdir())


def test_a_callable_may_not_pick_what_does_not_qualify():
    with pytest.raises(ValueError, match="does not provably meet require"):
        by_threshold(require={"precision": 0.7}, selection=lambda _: 0).fit(*LOANS)


def test_a_loss_out_of_range_ends_the_fit(binary):
    scorer = make_loss_scorer(lambda y, guess: 9.0 * (guess > y), max_loss=5)
    with pytest.raises(ValueError, match="9"):
        select([DummyClassifier(strategy="constant", constant=0), Threshold()], scoring=scorer).fit(
            *binary
        )


def test_weights_are_certified_up_to_the_largest_training_weight(binary):
    X, y = binary
    weights = 1.0 + np.arange(400) % 3
    held = select().fit(X, y).validation_indices_
    weights[held[0]] = 50
    certificate = select().fit(X, y, sample_weight=weights).certificate_
    assert certificate.weight_cap == 3
    assert certificate.others["accuracy"].weights_ignored > certificate.weights_ignored
    even = select().fit(X, y, sample_weight=np.full(400, 1.0))
    assert even.certificate_ == select().fit(X, y).certificate_
    weights[held[0]] = -1
    assert select().fit(X, y, sample_weight=weights).score_bound_ == -np.inf


def test_a_weighted_requirement_is_not_said_to_be_unweighted():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), (rng.random(4000) < 0.3).astype(int)
    selector = select(DummyClassifier(), require={"accuracy": 0.9})
    text = str(selector.fit(X, y, sample_weight=np.where(y, 0.05, 1)).certificate_)
    assert "whose sample-weighted error is provably" in text


def test_an_unnamed_scorer_is_required_under_the_name_of_its_metric(binary):
    selector = select(scoring=make_scorer(fbeta_score, beta=2), require={"f2": 0.5}).fit(*binary)
    assert "provably at least 50%" in str(selector.certificate_)


def test_groups_count_even_if_each_one_held_out_has_a_single_row(binary):
    groups = np.maximum(np.arange(400), 199)
    selector = select(LogisticRegression(), cv=[(np.arange(300), np.arange(300, 400))])
    assert selector.fit(*binary, groups=groups).certificate_.grouped
    assert selector.vc_bound_ == np.inf


@pytest.mark.parametrize("scoring", ["f1_macro", "balanced_accuracy"])
def test_a_frozen_model_that_knows_another_class_is_certified_on_its_mistakes_only(
    multiclass, scoring
):
    X, y = multiclass
    frozen = FrozenEstimator(LogisticRegression().fit(X[:200], y[:200]))
    X, y = X[200:][y[200:] < 2], y[200:][y[200:] < 2]
    with warnings.catch_warnings(action="ignore"):  # y_pred contains classes not in y_true
        selector = select(frozen, scoring=scoring).fit(X, y, X_val=X, y_val=y)
    assert np.isfinite(selector.score_bound_) == (scoring == "balanced_accuracy")


@pytest.mark.parametrize("scoring", ["neg_brier_score", "d2_brier_score", "average_precision"])
def test_the_advice_for_text_labels_comes_before_any_fit_and_works(binary, tmp_path, scoring):
    X, y = binary[0], np.array(["no", "yes"])[binary[1]]
    selector = select(scoring=scoring, preprocessor=Logged(tmp_path))
    with pytest.raises(ValueError, match="pos_label") as raised:
        selector.fit(X, y)
    assert not list(tmp_path.iterdir())
    advice = "make_scorer(" + str(raised.value).partition("make_scorer(")[2].removesuffix(".")
    scorer = eval(advice.replace("...", "'yes'"), dict(vars(metrics)))
    expected = selector.fit(*binary).best_score_
    assert selector.set_params(scoring=scorer).fit(X, y).best_score_ == pytest.approx(expected)


def test_a_refit_says_that_its_requirement_is_not_proved(binary):
    selector = select(require={"accuracy": 0.5})
    for refit in False, True:
        text = str(selector.set_params(refit=refit).fit(*binary).certificate_)
        assert ("No requirement is proved" in text) is refit
