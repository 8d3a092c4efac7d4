"""`estimate_`, through the selector."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, get_scorer, make_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from marginselect import CertificateWithheldWarning, make_loss_scorer
from marginselect._estimate import bootstrap
from tests.support import Threshold, Troublemaker, select

FOLDS = KFold(5, shuffle=True, random_state=0)


def refitting(*args, **options):
    return select(*args, **{"cv": 5, "refit": True, **options})


def test_it_is_about_the_refit_and_leaves_the_certificate_alone():
    X, y = make_classification(6000, 8, n_informative=4, flip_y=0.1, random_state=0)
    options = {"cv": FOLDS, "scoring": ["roc_auc", "neg_log_loss", "recall"]}
    selector = refitting(**options).fit(X[:400], y[:400])
    found = selector.estimate_
    pooled = cross_val_predict(
        selector.best_estimator_, X[:400], y[:400], cv=FOLDS, method="predict_proba"
    )
    assert found.uncorrected_score == pytest.approx(roc_auc_score(y[:400], pooled[:, 1]))
    for name, own in {"roc_auc": found, **found.others}.items():
        truth = get_scorer(name)(selector, X[400:], y[400:])
        assert own.interval[0] < own.lower_bound < truth < own.interval[1]
    assert found.lower_bound > selector.score_bound_
    assert selector.score_bound_ == select(**options).fit(X[:400], y[:400]).score_bound_
    assert "estimate_" in str(selector.certificate_)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"cv": None}, "Pass cv=5 and refit=True"),
        ({"refit": False}, "Pass cv=5 and refit=True"),
        ({"cv": ShuffleSplit(3, random_state=0)}, "K-fold"),
        ({"scoring": lambda model, X, y: model.score(X, y)}, "make_scorer"),
    ],
)
def test_without_one_it_says_what_to_pass(binary, options, advice):
    selector = refitting(**options).fit(*binary)
    assert np.isnan(selector.estimate_.score) and advice in selector.estimate_.withheld
    assert "estimate_" not in str(selector.certificate_)


def test_frames_text_labels_and_loss_scorers(binary):
    X, y = binary
    scoring = {
        "f1": make_scorer(f1_score, pos_label=1),
        "cost": make_loss_scorer(lambda y, said: 2.0 * (y != said), max_loss=2),
    }
    plain = refitting(scoring=scoring).fit(X, y).estimate_
    scoring["f1"] = make_scorer(f1_score, pos_label="yes")
    labels = pd.Series(np.array(["no", "yes"])[y])
    found = refitting(scoring=scoring).fit(pd.DataFrame(X), labels).estimate_
    assert found.interval == plain.interval and found.others == plain.others
    assert -2 < found.others["cost"].lower_bound < found.others["cost"].score < 0
    assert "F1 score for class yes" in str(found)


def test_many_classes(multiclass):
    scoring = ["f1_macro", "roc_auc_ovo", "top_k_accuracy", "d2_brier_score"]
    found = refitting(scoring=scoring).fit(*multiclass).estimate_
    for own in found, *found.others.values():
        assert 0 < own.score - own.lower_bound < 0.15


def test_weights_groups_and_repeats(binary):
    X, y = binary
    model, weights = Threshold(threshold=0), np.where(y == 1, 3.0, 1.0)
    right = model.predict(X) == y
    once = refitting(model).fit(X, y).estimate_
    repeated = refitting(model, cv=RepeatedStratifiedKFold(n_repeats=3, random_state=0)).fit(X, y)
    assert repeated.estimate_.interval == pytest.approx(once.interval)
    rows = np.arange(400).repeat(4)
    grouped = refitting(model).fit(X[rows], y[rows], groups=rows).estimate_
    assert grouped.interval == pytest.approx(once.interval) and grouped.n_groups == 400
    assert once.uncorrected_score == pytest.approx(right.mean())

    selector = refitting(GaussianNB(), cv=FOLDS).fit(X, y, sample_weight=weights)
    pooled = cross_val_predict(GaussianNB(), X, y, cv=FOLDS, params={"sample_weight": weights})
    expected = np.average(pooled == y, weights=weights)
    assert selector.estimate_.uncorrected_score == pytest.approx(expected)
    assert "sample-weighted accuracy" in str(selector.estimate_)


def test_a_step_before_the_selector_does_not_leak():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 2000)), rng.integers(2, size=100)
    found = make_pipeline(SelectKBest(k=20), refitting(GaussianNB())).fit(X, y)[-1].estimate_
    assert found.lower_bound < 0.5 < found.interval[1]


def test_the_figures_repeat_and_the_outputs_stay_out_of_the_pickle(binary, tmp_path):
    options = {"scoring": ["roc_auc", "f1"], "checkpoint": tmp_path}
    first = refitting(**options).fit(*binary)
    assert refitting(**options).fit(*binary).estimate_ == first.estimate_
    assert refitting(scoring=options["scoring"], n_jobs=2).fit(*binary).estimate_ == first.estimate_
    assert pickle.loads(pickle.dumps(first)).estimate_ == first.estimate_

    X, y = make_classification(5000, random_state=0)
    grid = {"var_smoothing": [1e-9, 0.1, 1, 10]}
    sizes = [
        len(
            pickle.dumps(select(GaussianNB(), grid, cv=5, refit=refit, scoring="roc_auc").fit(X, y))
        )
        for refit in (False, True)
    ]
    assert sizes[1] < sizes[0] + 5000


def test_a_leak_in_any_fold_withholds_the_bound(binary):
    splits = list(FOLDS.split(binary[0]))
    splits[0] = np.arange(400), splits[0][1]
    selector = refitting(cv=splits).fit(*binary)
    assert selector.certificate_.withheld is None
    assert "overlap" in selector.estimate_.withheld and selector.estimate_.lower_bound == -np.inf


def test_it_is_withheld_with_the_certificate(binary):
    rows = np.arange(400).repeat(3)
    with pytest.warns(CertificateWithheldWarning):
        selector = refitting().fit(binary[0][rows], binary[1][rows])
    assert selector.estimate_.withheld == selector.certificate_.withheld


def test_copies_do_not_flatter_a_model_that_remembers():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 5)), rng.integers(2, size=600)
    rows = np.r_[:600, :150]
    found = refitting(KNeighborsClassifier(1)).fit(X[rows], y[rows]).estimate_
    assert found.n_copies == 150 and found.uncorrected_score > 0.62
    assert found.lower_bound < 0.5 and found.score < 0.55


@pytest.mark.filterwarnings("ignore::marginselect.CertificateWithheldWarning")
def test_leave_one_out_has_no_bound(binary):
    found = refitting(GaussianNB(), cv=LeaveOneOut()).fit(binary[0][:40], binary[1][:40]).estimate_
    assert found.withheld and found.lower_bound == -np.inf


@pytest.mark.parametrize(("n_kept", "is_withheld"), [(98, True), (20, False)])
def test_least_squares_on_as_many_features_as_rows_has_no_bound(n_kept, is_withheld):
    X, y = make_classification(100, 300, random_state=0)
    selector = refitting(LinearDiscriminantAnalysis(), preprocessor=SelectKBest(k=n_kept)).fit(X, y)
    assert ("98 features" in str(selector.estimate_.withheld)) == is_withheld
    assert np.isinf(selector.estimate_.lower_bound) == is_withheld


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(LinearDiscriminantAnalysis(), LogisticRegression()),
        OneVsRestClassifier(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-6)),
        CalibratedClassifierCV(RidgeClassifier(alpha=1e-3), ensemble=False),
    ],
)
def test_least_squares_is_found_inside_other_models(model):
    X, y = make_classification(100, 98, random_state=0)
    assert "98 features" in refitting(model).fit(X, y).estimate_.withheld


@pytest.mark.parametrize(("n_features", "has_lead"), [(75, False), (20, True)])
def test_there_is_no_lead_over_least_squares_whose_folds_lack_rows(n_features, has_lead):
    X, y = make_classification(100, n_features, n_informative=2, class_sep=2, random_state=0)
    models = [("nb", GaussianNB()), ("lda", LinearDiscriminantAnalysis())]
    selector = refitting(models, against="lda", selection=lambda _: 0).fit(X, y)
    assert selector.estimate_.withheld is None
    assert (selector.estimate_.lead_bound is not None) == has_lead


def test_the_auc_of_a_strongly_regularised_model_is_not_lost_in_pooling():
    X, y = make_classification(200, 10, random_state=0)
    selector = refitting(LogisticRegression(alpha=1e4), cv=FOLDS, scoring="roc_auc").fit(X, y)
    assert selector.estimate_.score == pytest.approx(selector.best_score_, abs=0.02)


def test_names_from_a_numpy_array_survive_a_pickle(binary):
    names, scoring = np.array(["a", "b"]), list(np.array(["accuracy", "f1"]))
    models = list(zip(names, [LogisticRegression(), GaussianNB()], strict=True))
    selector = refitting(models, against=names[1], scoring=scoring).fit(*binary)
    assert pickle.loads(pickle.dumps(selector)).estimate_ == selector.estimate_


def test_an_enclosing_search_widens_it(binary):
    alone = refitting().fit(*binary).estimate_
    search = GridSearchCV(refitting(), {"verbose": [0] * 4}, cv=2).fit(*binary)
    enclosed = search.best_estimator_.estimate_
    assert enclosed.n_settings == 4 and enclosed.lower_bound < alone.lower_bound


@pytest.mark.filterwarnings("ignore")
def test_failed_and_repeated_candidates_and_a_scorer_that_some_lack(binary):
    scoring = ["accuracy", "neg_brier_score"]
    listed = [("linear", LogisticRegression()), ("svc", LinearSVC())]
    more = [*listed, ("broken", Troublemaker(ValueError)), ("again", LogisticRegression())]
    for pick in 0, 1:
        plain, found = (
            refitting(own, scoring=scoring, selection=lambda _, pick=pick: pick)
            .fit(*binary)
            .estimate_
            for own in (listed, more)
        )
        assert found.interval == plain.interval
        assert (found.others["neg_brier_score"].withheld is None) == (pick == 0)


def test_races_thresholds_and_the_lead():
    X, y = make_classification(1000, 8, n_informative=5, random_state=0)
    listed = [("tree", DecisionTreeClassifier(max_depth=1)), ("knn", KNeighborsClassifier())]
    options = {"scoring": ["roc_auc", "f1"], "against": "tree"}
    grid = {"knn__n_neighbors": [1, 3, 9, 15, 25]}
    plain = refitting(listed, grid, **options).fit(X, y).estimate_
    raced = refitting(listed, grid, race=True, **options).fit(X, y)
    assert "stopped" in raced.cv_results_["status"]
    assert raced.estimate_.interval == pytest.approx(plain.interval, abs=0.01)
    gap = raced.best_score_ - raced.cv_results_["mean_test_roc_auc"][0]
    assert gap / 2 < raced.estimate_.lead_bound < gap
    assert "better than that of tree" in str(plain)

    crossed = refitting(listed, grid, scoring=["roc_auc", "f1"], thresholds=[0.1, 0.5, 0.9])
    found = crossed.fit(X, y).estimate_
    assert found.interval == pytest.approx(plain.interval)
    assert found.others["f1"].score == pytest.approx(plain.others["f1"].score, abs=0.01)


class Column(Threshold):
    def decision_function(self, X):
        return X[:, self.column]


def test_leaving_out_hopeless_candidates_changes_no_figure(monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    X = rng.normal(size=(20_000, 30)) + y[:, None] * np.repeat([1, 0.5], 15)
    micro = make_scorer(roc_auc_score, response_method="decision_function", average="micro")
    scoring = {"roc_auc": "roc_auc", "accuracy": "accuracy", "micro": micro}
    selector = refitting(Column(), {"column": range(30)}, scoring=scoring)
    resampled = mock.Mock(wraps=bootstrap.bootstrap)
    monkeypatch.setattr("marginselect._estimate.method.bootstrap", resampled)
    quick = selector.fit(X, y).estimate_
    by_auc, by_accuracy, by_micro = resampled.call_args.args[0]
    assert by_auc.hopeless >= set(range(15, 30))
    assert not by_accuracy.hopeless  # stratified folds can hide most of its noise
    assert not by_micro.hopeless
    assert quick.score < quick.uncorrected_score - 0.002
    monkeypatch.setattr(bootstrap, "_MANY_ROWS", np.inf)
    plain = selector.fit(X, y).estimate_
    assert (plain.score, *plain.interval) == pytest.approx((quick.score, *quick.interval), 1e-12)
