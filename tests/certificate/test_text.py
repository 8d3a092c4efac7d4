import re
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut
from sklearn.naive_bayes import GaussianNB

from marginselect import ValidationSelectorClassifier, certify, certify_scores, make_loss_scorer
from marginselect._certificate import units, withhold, without_comparison
from marginselect._certificate.names import brief_names

Y = np.arange(1000) % 2
ANSWERS = {"oak": Y ^ (np.arange(1000) < 100), "elm": Y ^ (np.arange(1000) < 102)}
ANSWERS["ash"] = Y ^ (np.arange(1000) < 400)
ERROR = certify(Y, ANSWERS)
RECALL = certify(Y, ANSWERS, metric="recall")
AUC = certify(Y, {name: 0.9 * answers for name, answers in ANSWERS.items()}, metric="roc_auc")
LOG_LOSS = certify(Y, {name: 0.9 * own for name, own in ANSWERS.items()}, metric="neg_log_loss")


def cost(y_true, y_pred):
    return np.where(y_true, 500, 100) * (y_true != y_pred)


COST = certify(Y, ANSWERS, metric=make_loss_scorer(cost, max_loss=500))
GRADES = certify_scores({"oak": 4 + Y, "elm": 5 - Y}, score_range=(1, 5))


def said(certificate):
    return " ".join(str(certificate).split())


def leaderboard(certificate):
    page = ElementTree.fromstring(certificate._repr_html_())
    return [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]


def test_the_text_states_the_pick_the_bounds_the_contenders_and_the_assumption():
    assert said(replace(ERROR, risk_bound=0.12301, oracle_bound=0.000401)) == (
        "Selected oak from 3 candidates on 1,000 validation rows. Its error on those rows was "
        "10.0%. Allowing for the selection, its true error is at most 12.4%. It is at most 0.041 "
        "percentage points worse than the truly best candidate. 1 other candidate may still be "
        "the best: elm. Each claim holds with 95% confidence, provided the validation rows are "
        "independent draws from the population and no candidate has seen them."
    )


@pytest.mark.parametrize(
    ("certificate", "risk", "observed", "bound", "gap"),
    [
        (RECALL, 0.12301, "90.0%", "recall is at least 87.6%", "1.3 percentage points worse in"),
        (AUC, 0.12301, "0.900", "ROC AUC is at least 0.876", "0.013 worse in ROC AUC"),
        (AUC, 0.000121, "0.900", "ROC AUC is at least 0.99987", "0.013 worse"),
        (AUC, 0.000999, "0.900", "ROC AUC is at least 0.999", "0.013 worse"),
        (COST, 41.01, "30.0", "cost is at most 41.1", "0.013 worse in cost"),
        (GRADES, 0.601, "4.50", "mean score is at least 4.39", "0.013 worse in mean score"),
    ],
)
def test_the_scorers_name_units_and_direction(certificate, risk, observed, bound, gap):
    certificate = replace(certificate, risk_bound=risk, oracle_bound=0.0121)
    for phrase in (f"on those rows was {observed}.", f"its true {bound}.", f"at most {gap}"):
        assert phrase in said(certificate)
    assert "error" not in certificate._repr_html_()
    assert leaderboard(certificate)[1] == ["oak", observed, "selected"]


@given(st.sampled_from([ERROR, RECALL, AUC, COST, GRADES]), st.floats(0, 1))
def test_printed_bounds_are_still_bounds_and_close(certificate, share):
    loss = share * certificate.worst_loss
    certificate = replace(certificate, risk_bound=loss, oracle_bound=loss)

    def number(text):
        digits = re.search(r"[\d.]+", text)[0]
        return float(Fraction(digits) / (100 if certificate.in_percent else 1))

    slack = number(units.limit(certificate)) - loss
    if not certificate.lower_is_better:
        slack = certificate.score_bound - number(units.limit(certificate))
    for excess in (slack, number(units.gap(certificate)) - loss):
        assert 0 <= excess <= 0.1 * loss + 2e-8


def test_several_scorers_and_a_requirement_read_as_one_statement():
    specificity = certify(Y, ANSWERS, metric=make_scorer(recall_score, pos_label=0))
    others = {"tnr": replace(specificity, risk_bound=0.1195), "cost": COST}
    requirements = (("tnr", 0.875), ("cost", -45))
    text = said(
        replace(
            RECALL, title="sensitivity", risk_bound=0.1895, others=others, requirements=requirements
        )
    )
    assert "sensitivity 90.0% at least 81.0% specificity 90.0% at least 88.0% cost 30.0 at" in text
    assert "specificity is provably at least 87.5% and whose cost is provably at most 45 " in text
    assert "counting those that could not be picked" in text


def test_a_scorer_without_a_bound_says_so_first_and_compares_nobody():
    certificate = without_comparison(replace(ERROR, better_rival=1), "average_precision")
    certificate = replace(certificate, others={"accuracy": ERROR})
    first, rest = said(certificate).split(". ", 1)
    assert "average_precision, has no bound" in first
    assert rest.count("its true error is at most") == 1
    assert not re.search("best|better|elm|average_precision", rest)
    assert [status for *_, status in leaderboard(certificate)[1:]] == ["selected", "", ""]


def test_a_provably_better_rival_is_named():
    certificate = certify(Y, ANSWERS, pick="ash")
    assert "It is not the best: oak is provably better." in said(certificate)
    assert leaderboard(certificate)[1] == ["oak", "10.0%", "provably better"]


UNSCORED = {"errors": (0.1, 0.2, np.nan)}


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"refitted": True}, "describe validated_estimator_"),
        ({"n_splits": 5}, "all 5 splits"),
        ({"n_settings": 20}, "20 settings"),
        ({"delta": 0.001}, "99.9% confidence"),
        ({"contenders": (0,)}, "It is the best candidate: none has a lower true error"),
        (UNSCORED, "best candidate that did not fail"),
        (UNSCORED | {"unfinished": (2,)}, "(1 not run or timed out)"),
        (UNSCORED | {"unfinished": (2,)}, "best candidate that finished"),
        (UNSCORED | {"dropped": (2,)}, "covers the 2 finalists"),
        (UNSCORED | {"dropped": (2,)}, "truly best finalist."),
        ({"approximate": True}, "bounds are not proved"),
        ({"n_copies": 37}, "37 validation rows set aside as suspected copies"),
        ({"n_copies": 37}, "groups=np.arange(n)"),
        ({"trivial_loss": 0.11}, "constant prediction, whose error on those rows was 11.0%"),
        ({"rarest_class_rows": 2}, "only 2 validation rows"),
        ({"n_class_bounds": 26}, "average 26 bounds"),
        ({"others": {"r": replace(RECALL, n_unseen_classes=1)}}, "wrong in the bounds on recall."),
        ({"others": {"accuracy": replace(ERROR, risk_bound=0.3)}}, "true error is at most 30.0%"),
        ({"weight_cap": 4.0}, "weight above 4 counts as 4."),
        ({"weights_ignored": True}, "true unweighted error is at most"),
        ({"weight_cap": 4.0}, "true sample-weighted error is at most"),
        ({"weight_cap": 4.0, "vc_bound": 0.4}, "VC bound on its unweighted error"),
        ({"others": {"log": LOG_LOSS}}, "36.04, scikit-learn's clip"),
        ({"grouped": True, "n_validation": 40}, "in 40 groups"),
        ({"grouped": True, "is_error_rate": False}, "Every group counts equally"),
        ({"vc_bound": 0.4001}, "is 40.1%, if those too are independent"),
    ],
)
def test_caveats(changes, phrase):
    assert phrase in said(replace(ERROR, **changes))
    assert phrase not in said(ERROR)


@pytest.mark.parametrize("vc_bound", [1.0, 1.5, np.inf])
def test_an_empty_vc_bound_is_left_out(vc_bound):
    assert said(replace(ERROR, vc_bound=vc_bound, vc_obstacle="of this")) == said(ERROR)


@pytest.mark.parametrize(
    ("cv", "grouped", "why", "advice"),
    [
        (LeaveOneOut(), False, "only 1 row.", "fewer splits"),
        (LeaveOneGroupOut(), True, "only 1 group, and more rows", "put more groups in it"),
        (None, True, "groups, and more rows", "Validate on more groups"),
    ],
)
def test_few_validation_units_get_the_reason_and_advice(cv, grouped, why, advice):
    X = Y[:40, None] + np.random.default_rng(0).normal(size=(40, 2))
    selector = ValidationSelectorClassifier(GaussianNB(), cv=cv, random_state=0)
    selector.fit(X, Y[:40], groups=np.arange(40) // 4 if grouped else None)
    assert why in said(selector.certificate_)
    assert advice in said(selector.certificate_)


def test_a_withheld_certificate_claims_nothing():
    certificate = withhold(replace(RECALL, others={"accuracy": ERROR}), "rows leaked.")
    assert "withheld: rows leaked." in said(certificate)
    assert not re.search("at most|at least|contender|ruled out", certificate._repr_html_())


def test_a_thousand_long_names_stay_short():
    found = certify([0] * 30, {f"{'x' * 500}{i}": [0] * 30 for i in range(1000)})
    assert len(str(found)) < 1000
    assert len(found._repr_html_()) < 10_000
    assert "997 more" in said(found)


FIXED = "bootstrap=False, class_weight=balanced, criterion=entropy"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            [f"forest({FIXED}, max_depth={depth}, {FIXED})" for depth in (3, 9)] + ["dummy"],
            ["forest(... max_depth=3, ...)", "forest(... max_depth=9, ...)", "dummy"],
        ),
        (
            [f"runs/{'long/' * 9}lr={rate}/{'deep/' * 9}model" for rate in (0.1, 0.2)],
            ["runs/... lr=0.1/...", "runs/... lr=0.2/..."],
        ),
        (["svc(C=1, gamma=2)", "svc(C=3, gamma=2)"], ["svc(C=1, gamma=2)", "svc(C=3, gamma=2)"]),
        (["a b", "a\nb"], ["a b (position 0)", "a b (position 1)"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, expected):
    assert brief_names(names, range(len(names)), 40) == expected


def test_names_stay_text_in_html():
    name = "<script>alert('a & b')</script> $x$"
    certificate = replace(ERROR, names=(name, "b", "c"), title=name, unbounded_scorer=name)
    assert ElementTree.fromstring(certificate._repr_html_()).find(".//script") is None
    assert leaderboard(certificate)[1][0] == name


def test_control_characters_are_spelled_out():
    name = "\x1b[2J\x00\x9b\u202e\ud800"
    certificate = replace(ERROR, names=(name, f"{name}2", "c"), title=name)
    for shown in (certificate, withhold(certificate, name)):
        assert r"\x1b[2J\x00\x9b\u202e\ud800" in said(shown)
        assert (str(shown).replace("\n", "") + repr(shown) + shown._repr_html_()).isprintable()
