"""Statements in which several features meet."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import beta
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from marginselect import Certificate, SelectionDisplay, certify
from tests.search.test_race import COLUMNS, noisy_copies
from tests.search.test_race_over_folds import Brittle
from tests.search.test_sequences import Given
from tests.support import Threshold, select


def sentences(certificate):
    return " ".join(str(certificate).split())


def test_subgroups_without_a_positive_row_are_not_taken_for_classes():
    y = np.zeros(400, dtype=int)
    found = certify(y, {"never": y}, metric="recall", labels=[0, 1], by=["north", "south"] * 200)
    assert [own.score_bound for own in found.subgroups.values()] == [0, 0]


@pytest.mark.parametrize("metric", ["d2_brier_score", "average_precision", "matthews_corrcoef"])
def test_a_subgroup_that_lacks_a_class_says_so_and_can_be_stored(metric):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400) * (np.arange(400) >= 200)
    chances = expit(2 * y - 1 + rng.normal(size=(2, 400)))
    models = {
        str(at): {"predict": (own > 0.5) * 1, "predict_proba": own}
        for at, own in enumerate(chances)
    }
    found = certify(y, models, metric=metric, by=np.repeat(["a", "b"], 200))
    assert str(found.subgroups).count("lacks a class") == 1
    assert str(Certificate.from_dict(found.to_dict())) == str(found)


def test_one_column_of_scores_is_of_one_class_for_every_metric():
    rng = np.random.default_rng(0)
    y = rng.choice(["fraud", "ok"], 500)
    chances = expit(2 * (y == "fraud") + rng.normal(size=500))
    precision = metrics.make_scorer(
        metrics.average_precision_score, pos_label="fraud", response_method="predict_proba"
    )
    found = certify(y, {"model": chances}, metric={"auc": "roc_auc", "ap": precision})
    assert found.scores[0] == pytest.approx(metrics.roc_auc_score(y == "fraud", chances))
    assert found.others["ap"].scores[0] == pytest.approx(
        metrics.average_precision_score(y == "fraud", chances)
    )


def test_a_likelihood_ratio_is_bounded_by_two_binomial_limits():
    y, flagged = np.repeat([1, 0], 1000), np.append(np.arange(1000) < 600, np.arange(1000) < 300)
    found = certify(y, {"model": flagged * 1}, metric="positive_likelihood_ratio")
    assert found.score_bound == pytest.approx(beta.ppf(0.025, 600, 401) / beta.isf(0.025, 301, 700))


@pytest.mark.parametrize("function", [metrics.precision_score, metrics.recall_score])
def test_a_test_set_names_a_lone_scorer_as_the_search_did(binary, function):
    X, y = binary
    name = function.__name__.replace("score", "weighted")
    scoring = metrics.make_scorer(function, average="weighted")
    selector = select(scoring=scoring, require={name: 0.2}).fit(X[:300], y[:300])
    found = selector.certify(X[300:], y[300:])
    assert found.scorer == selector.certificate_.scorer == name
    assert "is provably met" in sentences(found)


def test_another_threshold_of_the_pick_is_not_the_pick(binary):
    options = {"thresholds": [0.2, 0.5], "scoring": ["roc_auc", "recall"]}
    selector = select([("model", LogisticRegression())], against="model(threshold=0.5)", **options)
    assert "at another threshold, so it has no lead in ROC AUC" in sentences(
        selector.fit(*binary).certificate_
    )


def test_dropped_thresholds_count_as_the_candidates_do():
    X, y = noisy_copies()
    options = {"thresholds": [0.3, 0.5, 0.7], "scoring": ["roc_auc", "recall"], "race": True}
    selector = select(Given(), {"column": range(20)}, **options).fit(X.clip(0, 1), y)
    n_dropped = list(selector.cv_results_["status"]).count("dropped")
    assert f"60 candidates ({n_dropped} dropped in the race)" in sentences(selector.certificate_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"race": True}, "A race stopped"),
        ({"selection": "simplest"}, "The pick is the earliest contender"),
        ({"selection": lambda results: 12}, "A function of your own made the pick"),
        ({"estimators": Brittle()}, "10 candidates failed on another split"),
    ],
)
def test_the_text_and_the_picture_say_why_others_lost(options, reason):
    X, y = noisy_copies(n_rows=500)
    cv = KFold(5, shuffle=True, random_state=0)
    X[next(cv.split(X))[1][0], -1] = np.inf
    certificate = select(Threshold(), COLUMNS, cv=cv).set_params(**options).fit(X, y).certificate_
    assert reason in sentences(Certificate.from_dict(certificate.to_dict()))
    axes = SelectionDisplay.from_certificate(certificate, ax=Figure().subplots()).ax_
    assert reason in axes.get_title()
    claims_the_mean = any("which picked" in label for label in axes.get_legend_handles_labels()[1])
    assert claims_the_mean == ("selection" not in options)


def test_a_test_set_reports_each_score_of_a_dict_and_the_error_once(binary):
    X, y = binary
    selector = select(scoring=lambda model, X, y: {"a": 0.25, "b": 0.5}, refit="b")
    found = selector.fit(X[:300], y[:300]).certify(X[300:], y[300:], by=X[300:, 0] > 0)
    assert (found.unbounded_scorer, found.unbounded_scores) == ("b", {"a": (0.25,), "b": (0.5,)})
    assert str(found.subgroups).count("error") == 1


def test_tiny_probabilities_of_the_first_class_keep_their_order():
    rng = np.random.default_rng(0)
    y = rng.choice(["fraud", "ok"], 500)
    margins = 2 * (y == "fraud") + rng.normal(size=500)
    models = {"plain": expit(margins), "timid": expit(20 * margins - 120)}
    precision = metrics.make_scorer(
        metrics.average_precision_score, pos_label="fraud", response_method="predict_proba"
    )
    outputs = {name: {"predict_proba": own} for name, own in models.items()}
    found = certify(y, outputs, metric={"auc": "roc_auc", "ap": precision})
    assert found.scores == pytest.approx([metrics.roc_auc_score(y == "fraud", margins)] * 2)
    assert np.ptp(found.others["ap"].scores) == 0


def test_rows_of_one_class_have_no_observed_auc(binary):
    X, y = binary
    rows = 300 + np.flatnonzero(y[300:])
    for scoring in "roc_auc", ["roc_auc", "d2_brier_score"]:
        text = sentences(select(scoring=scoring).fit(X[:300], y[:300]).certify(X[rows], y[rows]))
        assert "lack" in text and "those rows was" not in text


def test_a_new_label_is_named_if_a_scorer_cannot_take_it(binary):
    X, y = binary
    selector = select(scoring=["accuracy", "roc_auc"]).fit(X[:300], y[:300])
    with pytest.raises(ValueError, match=r"y_test has the labels \[7\].*roc_auc"):
        selector.certify(X[300:], np.append(y[300:-1], 7))


def test_titles_name_the_classes_that_a_scorer_is_about():
    X, y = load_iris(return_X_y=True)
    some = {
        key: metrics.make_scorer(metrics.recall_score, labels=labels, average=key)
        for key, labels in [("macro", [0, 2]), ("micro", [0])]
    }
    assert "recall over the classes [0, 2]" in sentences(certify(y, {"m": y}, metric=some["macro"]))
    estimate = (
        select(GaussianNB(), scoring={"mine": some["micro"]}, cv=3, refit=True).fit(X, y).estimate_
    )
    assert estimate.title == "micro-averaged recall (mine)"


@pytest.mark.parametrize("damage", [{"stopped": [2]}, {"selection": "luck"}])
def test_a_record_with_an_impossible_rule_or_stopped_candidate_is_refused(binary, damage):
    record = select().fit(*binary).certificate_.to_dict()
    with pytest.raises(ValueError, match=f"impossible value for {next(iter(damage))}"):
        Certificate.from_dict(record | damage)


def test_an_undefined_score_with_a_finite_comparison_can_be_stored():
    y = np.zeros(200, dtype=int)
    models = {"a": np.full(200, 0.2), "b": np.full(200, 0.3)}
    found = certify(y, models, metric="d2_brier_score", labels=[0, 1])
    assert found.tie_widths is None
    assert str(Certificate.from_dict(found.to_dict())) == str(found)


def test_f_beta_in_single_precision_scores_as_in_scikit_learn(binary):
    X, y = binary
    scorer = metrics.make_scorer(metrics.fbeta_score, beta=np.float32(0.3))
    selector = select(scoring=scorer).fit(X, y)
    held = selector.validation_indices_
    assert selector.best_score_ == pytest.approx(scorer(selector, X[held], y[held]), abs=1e-12)
