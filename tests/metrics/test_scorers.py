"""Which scorers have a bound, which have none, and which are mistakes."""

import pickle
from functools import partial, update_wrapper, wraps

import numpy as np
import pytest
from sklearn import config_context
from sklearn import metrics as m
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from marginselect import make_loss_scorer
from marginselect._metrics import Holdout, LossOutOfRange, grades, metric_for
from tests.metrics.problems import CUSTOM, cost, scorer_named

TWO, THREE, WORDS = np.arange(2), np.arange(3), np.array(["ham", "spam"])
on_probabilities = partial(make_scorer, response_method="predict_proba")
probability_loss = partial(on_probabilities, greater_is_better=False)


def test_the_named_scorers_with_a_bound():
    bounded = {name for name in get_scorer_names() if metric_for(get_scorer(name), TWO)}
    expected = {"accuracy", "balanced_accuracy", "neg_brier_score", "neg_log_loss"}
    expected |= {"roc_auc", "roc_auc_ovr", "roc_auc_ovo", "average_precision"}
    expected |= {"roc_auc_ovr_weighted", "roc_auc_ovo_weighted", "matthews_corrcoef"}
    expected |= {"d2_brier_score", "d2_log_loss_score"}
    expected |= {"positive_likelihood_ratio", "neg_negative_likelihood_ratio"}
    for ratio in "precision", "recall", "f1", "jaccard":
        expected |= {ratio, f"{ratio}_macro", f"{ratio}_micro", f"{ratio}_weighted"}
    assert bounded == expected


@pytest.mark.parametrize(
    ("scorer", "classes"),
    [
        (lambda model, X, y: 1.0, TWO),
        (make_scorer(partial(m.f1_score, pos_label=0)), TWO),
        (on_probabilities(m.roc_auc_score, multi_class="ovr", average="micro"), THREE),
        (on_probabilities(m.average_precision_score, average="weighted"), THREE),
        (make_scorer(m.cohen_kappa_score, weights="quadratic"), THREE),
        (make_scorer(m.fbeta_score, beta=2, average="weighted"), THREE),
        (make_scorer(m.f1_score, average="weighted", labels=[1, 2]), THREE),
        (make_scorer(m.jaccard_score, average="micro", labels=[1, 2]), THREE),
        (make_scorer(update_wrapper(partial(m.f1_score, pos_label=0), m.f1_score)), TWO),
        (make_scorer(wraps(m.f1_score)(lambda y, answers: 1 - m.f1_score(y, answers))), TWO),
        (get_scorer("top_k_accuracy"), TWO),
        (make_scorer(m.accuracy_score, normalize=False), TWO),
        (make_scorer(m.accuracy_score, sample_weight=np.ones(3)), TWO),
        (on_probabilities(m.accuracy_score), TWO),
        (make_scorer(m.balanced_accuracy_score, adjusted=True), TWO),
        (on_probabilities(m.f1_score), TWO),
        (make_scorer(m.f1_score, beta=2), TWO),
        (make_scorer(m.f1_score, sample_weight=np.ones(3)), TWO),
        (make_scorer(m.f1_score, average="micro", labels=[1, 2]), THREE),
        (make_scorer(m.f1_score, average="macro", zero_division=np.nan), THREE),
        (make_scorer(m.f1_score, average="macro", labels=[1, 7]), THREE),
        (make_scorer(m.fbeta_score, beta=np.inf), TWO),
        (on_probabilities(m.roc_auc_score, max_fpr=0.1), TWO),
        (on_probabilities(m.top_k_accuracy_score, normalize=False), THREE),
        (on_probabilities(m.top_k_accuracy_score, labels=[0, 1, 2, 3]), THREE),
        (probability_loss(m.log_loss, normalize=False), TWO),
        (probability_loss(m.log_loss, labels=[0, 1, 2]), TWO),
        (probability_loss(m.brier_score_loss, sample_weight=np.ones(3)), TWO),
        (probability_loss(m.brier_score_loss, response_method="decision_function"), TWO),
    ],
)
def test_anything_unexpected_means_no_bound(scorer, classes):
    assert metric_for(scorer, classes) is None


def logged(function):
    """A wrapper like the one that mlflow.sklearn.autolog() puts around each metric."""
    scope = {"__name__": "mlflow.utils.autologging_utils.safety", "function": function}
    return wraps(function)(eval("lambda *args, **kwargs: function(*args, **kwargs)", scope))


def test_scorers_from_before_and_after_autologging_are_recognised(monkeypatch):
    before = make_scorer(m.f1_score)
    expected = metric_for(before, TWO)
    monkeypatch.setattr(m, "f1_score", logged(m.f1_score))
    monkeypatch.setattr(m, "log_loss", logged(m.log_loss))
    assert expected.kind == "f1"
    assert metric_for(before, TWO) == metric_for(make_scorer(m.f1_score), TWO) == expected
    with pytest.raises(ValueError, match="greater_is_better=False"):
        metric_for(on_probabilities(m.log_loss), TWO)


def test_a_keyword_that_arrives_by_routing_means_no_bound():
    with config_context(enable_metadata_routing=True):
        assert metric_for(get_scorer("f1").set_score_request(sample_weight="w"), TWO)
        assert metric_for(get_scorer("f1").set_score_request(pos_label=True), TWO) is None


@pytest.mark.parametrize(
    ("scorer", "classes", "cause"),
    [
        (get_scorer("f1"), WORDS, r"pos_label=1, which is not one of the classes \['ham', 'spam'"),
        (probability_loss(m.brier_score_loss, pos_label="Spam"), WORDS, "pos_label='Spam'"),
        (on_probabilities(m.log_loss), TWO, "is a loss. Pass greater_is_better=False"),
        (make_scorer(m.log_loss), TWO, "is a loss. Pass greater_is_better=False"),
        (on_probabilities(m.brier_score_loss), TWO, "Pass greater_is_better=False"),
        (make_scorer(m.zero_one_loss), TWO, "Pass greater_is_better=False"),
        (make_scorer(m.hamming_loss), TWO, "Pass greater_is_better=False"),
        (make_scorer(m.mean_absolute_error), THREE, "Pass greater_is_better=False"),
        (make_scorer(m.f1_score, greater_is_better=False), TWO, "Remove greater_is_better"),
        (make_scorer(m.matthews_corrcoef, greater_is_better=False), TWO, "Remove greater"),
        (probability_loss(m.d2_log_loss_score), TWO, "Remove greater_is_better"),
        (get_scorer("recall"), THREE, "two classes, but there are 3.*'recall_macro'"),
        (get_scorer("roc_auc"), THREE, "two classes, but there are 3"),
        (make_scorer(m.roc_auc_score), TWO, "needs scores.*response_method"),
        (make_scorer(m.log_loss, greater_is_better=False), TWO, "needs scores"),
        (make_scorer(m.top_k_accuracy_score), THREE, "needs scores"),
        (on_probabilities(m.top_k_accuracy_score, k=0), THREE, "k must be"),
    ],
)
def test_a_scorer_that_cannot_work_is_refused_with_the_cause(scorer, classes, cause):
    with pytest.raises(ValueError, match=cause):
        metric_for(scorer, classes)


@pytest.mark.parametrize(
    ("scorer", "classes", "name", "title"),
    [
        (get_scorer("f1"), TWO, "f1", "F1 score"),
        (get_scorer("recall"), TWO, "sensitivity", "sensitivity"),
        (CUSTOM["specificity"], np.array([False, True]), None, "specificity"),
        (CUSTOM["npv"], TWO, None, "negative predictive value"),
        (get_scorer("recall"), np.array([1, 2]), None, "recall for class 1"),
        (make_scorer(m.recall_score, pos_label="ham"), WORDS, None, "recall for class 'ham'"),
        (CUSTOM["cost"], TWO, None, "cost"),
    ],
)
def test_titles(scorer, classes, name, title):
    assert metric_for(scorer, classes, name=name).title == title


def test_a_loss_scorer_is_an_ordinary_scorer():
    X, y = make_classification(100, random_state=0)
    scorer, weights = pickle.loads(pickle.dumps(CUSTOM["cost"])), np.arange(100)
    tree = DecisionTreeClassifier(random_state=0)
    search = GridSearchCV(tree, {"max_depth": [1, 3]}, scoring=scorer, cv=2).fit(X, y)
    by_hand = make_scorer(lambda y, guess: -cost(y, guess).mean())
    expected = cross_val_score(search.best_estimator_, X, y, scoring=by_hand, cv=2).mean()
    assert search.best_score_ == pytest.approx(expected)
    weighted = scorer(search, X, y, sample_weight=weights)
    assert weighted == pytest.approx(-np.average(cost(y, search.predict(X)), weights=weights))


def test_a_loss_scorer_pickles_under_a_path_that_does_not_move():
    assert b"cmarginselect._metrics\nmean_loss\n" in pickle.dumps(CUSTOM["cost"], protocol=0)


@pytest.mark.parametrize("value", [5.001, -0.001, np.nan, np.inf])
def test_a_loss_outside_its_range_ends_everything(value):
    scorer = make_loss_scorer(lambda y, guess: np.array([0, value]), max_loss=5)
    with pytest.raises(LossOutOfRange, match="row 1.*from 0 to 5.*max_loss"):
        metric_for(scorer, TWO).observe("predict", TWO, TWO, TWO)
    with pytest.raises(LossOutOfRange):
        scorer(DummyClassifier().fit(TWO, TWO), TWO, TWO)


def test_a_clip_at_the_edge_of_the_range_survives_rounding():
    metric = metric_for(scorer_named("clipped"), TWO)
    certain = np.array([1, 0], dtype=np.float32)
    assert metric.observe("predict_proba", certain, TWO, TWO) == pytest.approx([1, 1], abs=1e-15)


def test_a_constant_outside_the_range_is_no_yardstick():
    metric = metric_for(make_loss_scorer(cost, max_loss=1), TWO)
    assert metric.trivial_loss(Holdout(np.array([0] * 9 + [1]), TWO)) == pytest.approx(0.9)


def test_a_loss_function_cannot_change_the_labels():
    def vandal(y_true, y_pred):
        y_true -= y_pred
        return y_true**2

    labels = np.array([0, 1])
    metric_for(make_loss_scorer(vandal, max_loss=1), TWO).observe("predict", TWO, labels, TWO)
    assert labels.tolist() == [0, 1]


def test_bad_definitions_of_losses_and_grades():
    with pytest.raises(ValueError, match="max_loss"):
        make_loss_scorer(cost, max_loss=np.inf)
    with pytest.raises(ValueError, match="must be a function"):
        make_loss_scorer([[0, 1], [5, 0]], max_loss=5)
    averaged = metric_for(make_loss_scorer(m.zero_one_loss, max_loss=1), TWO)
    with pytest.raises(ValueError, match="one loss for each"):
        averaged.observe("predict", TWO, TWO, TWO)
    with pytest.raises(ValueError, match="score_range"):
        grades(5, 1)
    with pytest.raises(LossOutOfRange, match="grade on row 0 is 0"):
        grades(1, 5).observe("predict", [0, 5], TWO, TWO)
