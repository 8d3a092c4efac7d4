"""`selector.certify`, against Clopper-Pearson limits and `certify` on one model's predictions."""

import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import beta
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginselect import CertificateWithheldWarning, certify
from tests.support import Threshold, misses_too_often, select
from tests.validity.test_eval_sets import Watches

X_ALL, Y_ALL = make_classification(1000, 8, n_informative=4, flip_y=0.1, random_state=0)
X, y, X_test, y_test = X_ALL[:400], Y_ALL[:400], X_ALL[400:], Y_ALL[400:]


def withheld(selector, *rows, **options):
    with pytest.warns(CertificateWithheldWarning):
        certificate = selector.certify(*rows, **options)
    assert certificate.risk_bound == 1
    return certificate.withheld


@pytest.mark.parametrize("refit", [False, True])
def test_the_bound_is_on_the_model_that_predicts_with_no_allowance_for_selection(refit):
    selector = select(refit=refit, delta=0.1).fit(X, y)
    before = selector.certificate_
    n_wrong = np.sum(selector.predict(X_test) != y_test)
    certificate = selector.certify(X_test, y_test)
    assert certificate.risk_bound == pytest.approx(beta.isf(0.1, n_wrong + 1, 600 - n_wrong))
    assert "600 test rows" in str(certificate)
    assert selector.certificate_ is before


def test_every_scorer_and_requirement_is_covered_on_text_labels():
    names = np.array(["sick", "well"])
    recall = metrics.make_scorer(metrics.recall_score, pos_label="sick")
    scoring = {"mine": lambda model, X, y: 0.25, "auc": "roc_auc", "recall": recall}
    selector = select(scoring=scoring, refit="auc", require={"recall": 0.3}).fit(X, names[y])
    certificate = selector.certify(X_test, names[y_test])
    ranks = certify(names[y_test], {"m": selector.predict_proba(X_test)[:, 1]}, metric="roc_auc")
    found = certify(names[y_test], {"m": selector.predict(X_test)}, metric=recall)
    assert certificate.score_bound == pytest.approx(ranks.score_bound)
    assert certificate.others["recall"].score_bound == pytest.approx(found.score_bound)
    assert certificate.unbounded_scores == {"mine": (0.25,)}
    assert "is provably met" in " ".join(str(certificate).split())


def test_groups_weights_subgroups_and_a_rival():
    selector = select().fit(X, y, sample_weight=1.0 + np.arange(400) % 3)
    rival = DummyClassifier().fit(X, y)
    options = {
        "groups": np.arange(600) // 2,
        "sample_weight": 1.0 + np.arange(600) % 4,
        "by": y_test,
    }
    certificate = selector.certify(X_test, y_test, against=rival, **options)
    alone = certify(y_test, {"m": selector.predict(X_test)}, weight_cap=3, **options)
    assert certificate.risk_bound == pytest.approx(alone.risk_bound)
    assert certificate.subgroups[1].risk_bound == pytest.approx(alone.subgroups[1].risk_bound)
    assert 0 < certificate.lead_bound < certificate.errors[1] - certificate.errors[0]


def test_only_the_rows_on_which_two_models_disagree_need_labels():
    selector, rival = select().fit(X, y), GaussianNB().fit(X, y)
    some = np.where(selector.predict(X_test) != rival.predict(X_test), y_test, np.nan)
    full = selector.certify(X_test, y_test, against=rival)
    assert selector.certify(X_test, some, against=rival).lead_bound == pytest.approx(
        full.lead_bound
    )


def test_the_bound_covers():
    rng, misses = np.random.default_rng(0), []
    selector = select(Threshold(), delta=0.2).fit(X, y)
    for _ in range(150):
        rows = rng.random((60, 8))
        labels = (rows[:, 0] > 0.5) ^ (rng.random(60) < 0.3)
        misses.append(selector.certify(rows, labels.astype(int)).risk_bound < 0.3)
    assert any(misses)
    assert not misses_too_often(misses, 0.2)


@pytest.mark.parametrize("rows", [slice(400), slice(200, 1000)], ids=["all", "a quarter"])
@pytest.mark.parametrize("refit", [False, True])
def test_rows_that_were_given_to_fit_are_withheld_also_behind_a_pipeline(rows, refit):
    assert "fit" in withheld(select(refit=refit).fit(X, y), X_ALL[rows], Y_ALL[rows])
    pipeline = make_pipeline(StandardScaler(), select(refit=refit)).fit(X, y)
    assert "fit" in withheld(pipeline[-1], pipeline[:-1].transform(X_ALL[rows]), Y_ALL[rows])
    assert pipeline[-1].certify(pipeline[:-1].transform(X_test), y_test).withheld is None


def test_a_few_copies_are_set_aside():
    selector = select().fit(X, y)
    right = np.flatnonzero(selector.predict(X) == y)[:3]
    rows, labels = np.vstack([X_test, X[right]]), np.append(y_test, y[right])
    certificate = selector.certify(rows, labels, by=labels)
    clean = selector.certify(X_test, y_test, by=y_test)
    assert (certificate.n_copies, certificate.risk_bound) == (3, clean.risk_bound)
    assert certificate.subgroups[0].risk_bound == clean.subgroups[0].risk_bound


def test_another_process_knows_the_rows_of_text(tmp_path):
    table = pd.DataFrame({"word": [f"w {n}" for n in range(400)], "kind": ["a", "b"] * 200})
    encoder = OneHotEncoder(handle_unknown="ignore")
    selector = select(DummyClassifier(), preprocessor=encoder).fit(table, y)
    (tmp_path / "saved").write_bytes(pickle.dumps((selector, table, y)))
    script = (
        "import pickle, sys; s, X, y = pickle.load(open(sys.argv[1], 'rb')); print(s.certify(X, y))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "saved"], text=True)
    assert "withheld" in printed


def test_the_test_rows_of_a_grouped_search_need_new_groups():
    selector = select().fit(X, y, groups=[f"p{n // 4}" for n in range(400)])
    assert "have none" in withheld(selector, X_test, y_test)
    seen = [f"p{n // 4}" for n in range(300, 900)]
    assert "also given to fit" in withheld(selector, X_test, y_test, groups=seen)
    new = [f"q{n // 4}" for n in range(600)]
    assert selector.certify(X_test, y_test, groups=new).n_validation == 150
    assert selector.certify(X_test, y_test, groups=-1 - np.arange(600)).n_validation == 600


@pytest.mark.parametrize("fitted", [np.arange(400) // 4, np.arange(400)[::-1]])
def test_one_later_row_of_each_fitted_group_is_no_new_row(fitted):
    selector = select().fit(X, y, groups=fitted)
    later = X_test[:100], y_test[:100]
    assert "also given to fit" in withheld(selector, *later, groups=np.arange(100))
    assert selector.fit(X, y, groups=np.arange(1, 401)).certify(*later).withheld is None
    selector.fit(X, y, groups=np.arange(400))  # which only says that there are no copies
    assert selector.certify(*later, groups=np.arange(100)).withheld is None


def test_a_group_is_the_same_as_a_float():
    selector = select().fit(X, y, groups=np.arange(400) // 4)
    assert "also given to fit" in withheld(selector, X_test, y_test, groups=np.arange(600.0) // 4)


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        select().certify(X_test, y_test)
    selector = select().fit(X, y)
    with pytest.raises(ValueError, match="y_test holds strings"):
        selector.certify(X_test, y_test.astype(str))
    with pytest.raises(ValueError, match="X_test and y_test have"):
        selector.certify(X_test, y_test[1:])
    with pytest.raises(TypeError, match="fitted classifier"):
        selector.certify(X_test, y_test, against="tree")
    with pytest.raises(ValueError, match="weight_cap"):
        selector.certify(X_test, y_test, sample_weight=np.arange(600))


@pytest.mark.parametrize("name", ["y_test", "groups", "sample_weight", "by"])
def test_a_series_in_another_order_than_the_frame_is_refused(name):
    selector = select().fit(pd.DataFrame(X), y)
    frame = pd.DataFrame(X_test, index=np.random.default_rng(0).permutation(600))
    values = {"y_test": y_test, "groups": np.arange(600), "sample_weight": 1.0, "by": y_test}
    series = pd.Series(values[name], index=frame.index)
    arguments = {"y_test": y_test, "weight_cap": 1 if name == "sample_weight" else None}
    assert selector.certify(frame, **arguments | {name: series}).risk_bound < 0.5
    with pytest.raises(ValueError, match=f"X_test and {name} hold the same ids in another order"):
        selector.certify(frame, **arguments | {name: series.sort_index()})


@pytest.mark.parametrize("gap", [None, np.nan])
def test_test_rows_without_any_label_are_refused(gap):
    with pytest.raises(ValueError, match="y_test has only missing labels"):
        select().fit(X, y).certify(X_test, [gap] * 600)


@pytest.mark.parametrize("given", [{}, {"validationselectorclassifier__X_val": X_test[:50]}])
def test_a_rival_of_a_pipeline_gets_its_own_rows(given):
    given = given and given | {"validationselectorclassifier__y_val": y_test[:50]}
    pipeline = make_pipeline(StandardScaler(), select()).fit(X + 9, y, **given)
    rival, rows, labels = GaussianNB().fit(X + 9, y), X_test[50:] + 9, y_test[50:]
    arguments = pipeline[:-1].transform(rows), labels
    with pytest.raises(ValueError, match=r"against=\(model, rows\)"):
        pipeline[-1].certify(*arguments, against=rival)
    certificate = pipeline[-1].certify(*arguments, against=(rival, rows))
    assert certificate.errors[1] == pytest.approx(1 - rival.score(rows, labels))


@pytest.mark.parametrize(
    "step",
    [
        TargetEncoder(),
        PCA(2, svd_solver="randomized", n_oversamples=1),
    ],
)
def test_rows_that_fit_transform_disguised_are_not_taken_for_new_ones(step):
    rows = X_ALL.round(1)
    pipeline = Pipeline([("step", clone(step)), ("select", select())])
    pipeline.fit(rows[:300], y[:300], select__X_val=rows[300:400], select__y_val=y[300:])
    assert "given to fit" in withheld(pipeline[-1], pipeline[:-1].transform(rows[:300]), y[:300])
    assert pipeline[-1].certify(pipeline[:-1].transform(rows[400:]), y_test).withheld is None
    pipeline.fit(rows[:400], y)
    assert pipeline[-1].certify(pipeline[:-1].transform(rows[400:]), y_test).withheld is None


def unless_agreed(selector, rival, rows, labels):
    return np.where(selector.predict(rows) != rival.predict(rows), labels, None)


def test_fitted_rows_cannot_hide_among_those_without_a_label():
    names = np.array(["sick", "well"])[Y_ALL]
    selector = select(DecisionTreeClassifier(), refit=True).fit(X, names[:400])
    rival = KNeighborsClassifier(1).fit(X, names[:400])
    some = unless_agreed(selector, rival, X_ALL, names)
    assert "given to fit" in withheld(selector, X_ALL, some, against=rival)
    few = selector.certify(X_ALL[397:], some[397:], against=rival)
    assert few.n_copies == 3
    assert few.lead_bound <= selector.certify(X_test, some[400:], against=rival).lead_bound


@pytest.mark.parametrize("n_values", [2, 4, 6, 9])
def test_new_rows_that_repeat_by_nature_are_not_withheld_for_lack_of_labels(n_values):
    rng = np.random.default_rng(0)
    rows = rng.integers(n_values, size=(6000, 4))
    labels = (rows[:, 0] % 2) ^ (rng.random(6000) < 0.3)
    selector = select(DecisionTreeClassifier(), refit=True).fit(rows[:3000], labels[:3000])
    rival = KNeighborsClassifier(1).fit(rows[:3000], labels[:3000])
    some = unless_agreed(selector, rival, rows[3000:], labels[3000:])
    assert selector.certify(rows[3000:], some, against=rival).withheld is None


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_fitted_rows_are_found_whatever_the_order_of_the_columns(container):
    def table(rows, order):
        return container({f"x{column}": rows[:, column] for column in order})

    columns = make_column_transformer((StandardScaler(), ["x0", "x1", "x2"]))
    selector = select(preprocessor=columns).fit(table(X, range(4)), y)
    for order in [3, 2, 1, 0], range(5):
        assert "given to fit" in withheld(selector, table(X, order), y)
        assert selector.certify(table(X_test, order), y_test).withheld is None
    assert "could not be checked" in withheld(selector, table(X, range(3)), y)


def test_a_weighted_requirement_is_not_judged_on_unweighted_rows():
    selector = select(scoring=["accuracy", "recall"], require={"recall": 0.3})
    selector.fit(X, y, sample_weight=1.0 + y)
    with pytest.raises(ValueError, match="weighted recall"):
        selector.certify(X_test, y_test)
    assert selector.certify(X_test, y_test, sample_weight=1.0 + y_test).withheld is None


@pytest.mark.filterwarnings("ignore:The scorer")
def test_a_model_without_probabilities_is_named_if_a_rival_and_otherwise_still_certified():
    scoring = ["accuracy", "neg_brier_score"]
    with pytest.raises(ValueError, match="neg_brier_score needs .* SVC"):
        select(scoring=scoring).fit(X, y).certify(X_test, y_test, against=SVC().fit(X, y))
    selector = select(SVC(), scoring=scoring).fit(X, y)
    with pytest.warns(UserWarning, match="neg_brier_score is left out"):
        assert selector.certify(X_test, y_test).risk_bound < 0.5


def test_classes_are_no_subgroups_if_labels_are_missing():
    selector, rival = select().fit(X, y), GaussianNB().fit(X, y)
    some = unless_agreed(selector, rival, X_test, y_test)
    with pytest.raises(ValueError, match="by is missing wherever the label is"):
        selector.certify(X_test, some, against=rival, by=some)


def test_a_rivals_rows_must_be_in_the_same_order():
    rows = pd.DataFrame(X_test)
    with pytest.raises(ValueError, match="X_test and against hold the same ids in another order"):
        select().fit(X, y).certify(rows, y_test, against=(GaussianNB().fit(X, y), rows[::-1]))


class Noisy(StandardScaler):
    def fit_transform(self, X, y):
        self.rng_ = np.random.default_rng(0)
        return super().fit_transform(X) + 1

    def transform(self, X):
        self.rng_.random()
        return super().transform(X)


class Unrepeatable(Noisy):
    def __deepcopy__(self, memo):
        raise TypeError


def fitted_beside_x_val(step):
    pipeline = Pipeline([("step", clone(step)), ("select", select())])
    return pipeline.fit(X[:300].copy(), y[:300], select__X_val=X[300:], select__y_val=y[300:])


def test_running_the_steps_again_leaves_them_alone_and_finds_a_few_rows():
    pipeline = fitted_beside_x_val(Noisy())
    assert pipeline[0].rng_.random() == np.random.default_rng(0).random(3)[2]  # after X and X_val
    assert "given to fit" in withheld(pipeline[-1], pipeline[0].transform(X[:300]), y[:300])
    some = np.r_[:20, 400:1000]
    assert pipeline[-1].certify(pipeline[0].transform(X_ALL[some]), Y_ALL[some]).n_copies == 20


@pytest.mark.parametrize("step", [Unrepeatable(), PCA(2, copy=False)])
def test_no_rows_are_recorded_after_a_step_that_cannot_be_run_again(step):
    pipeline = fitted_beside_x_val(step)
    assert "no record" in withheld(pipeline[-1], pipeline[:-1].transform(X_test.copy()), y_test)


def test_an_eval_set_may_have_its_columns_in_another_order():
    frame = pd.DataFrame(X_ALL).add_prefix("x")
    selector = select(Watches()).fit(frame[:400], y, eval_set=[(frame.iloc[400:, ::-1], y_test)])
    assert "eval_set" in withheld(selector, frame[400:], y_test)


def test_rows_that_a_candidate_may_have_stopped_on_are_withheld():
    selector = select(Watches()).fit(X, y, eval_set=[(X_test[:300], y_test[:300])])
    assert "eval_set" in withheld(selector, X_test[:300], y_test[:300])
    assert selector.certify(X_test[300:], y_test[300:]).withheld is None
    with pytest.warns(CertificateWithheldWarning):
        selector.fit(X, y, eval_set=[([[threading.Lock()]], [0])])
    assert "no record" in withheld(selector, X_test, y_test)


@pytest.mark.parametrize("key", ["sample_weight", "w"])
def test_a_requirement_that_declined_weights_is_judged_without_them(routing, key):
    precision = metrics.make_scorer(metrics.precision_score).set_score_request(sample_weight=False)
    hits = metrics.get_scorer("accuracy").set_score_request(sample_weight=key)
    model = GaussianNB().set_fit_request(sample_weight=key)
    selector = select(model, scoring={"hits": hits, "p": precision}, require={"p": 0.3})
    selector.fit(X, y, **{key: 1.0 + 4 * y})
    found = selector.certify(X_test, y_test, sample_weight=1.0 + 4 * y_test)
    assert found.weight_cap == 5
    assert found.others["p"].scores[0] == pytest.approx(precision(selector, X_test, y_test))
    assert "requirement of unweighted p" in str(found)


def test_a_requirement_stays_unweighted_if_only_the_fits_had_weights(routing):
    precision = metrics.make_scorer(metrics.precision_score).set_score_request(sample_weight=False)
    model = GaussianNB().set_fit_request(sample_weight="w")
    selector = select(model, scoring={"p": precision}, require={"p": 0.3}).fit(X, y, w=1.0 + 4 * y)
    found = selector.certify(X_test, y_test, sample_weight=1.0 + 4 * y_test, weight_cap=5)
    assert found.scores[0] == pytest.approx(precision(selector, X_test, y_test))
