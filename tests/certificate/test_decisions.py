"""The lead over a named model, subgroups, missing labels, and certificates on test rows."""

import json
import pickle
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import beta
from sklearn.metrics import make_scorer, recall_score

from marginselect import Certificate, certify, certify_scores, make_loss_scorer
from marginselect._certificate import issue, weaker, withhold
from marginselect._certify import certify_outputs
from marginselect._metrics import ERROR, Holdout
from marginselect.bounds import mean_upper_bound

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=600)
WRONG = RNG.random((4, 600)) < [[0.2], [0.08], [0.09], [0.3]]
ANSWERS = dict(zip(["old", "new", "near", "poor"], Y ^ WRONG, strict=True))
REGION = RNG.choice(["north", "south", "west"], size=600, p=[0.6, 0.39, 0.01])
COST = make_loss_scorer(lambda y, answers: (1 + 4 * y) * (y != answers), max_loss=5)


def said(certificate):
    return " ".join(str(certificate).split())


def lead(pick, rival, level, rows=slice(None)):
    return -mean_upper_bound(WRONG[pick, rows].astype(int) - WRONG[rival, rows], delta=level)


def risk(wrong, level):
    return beta.isf(level, wrong.sum() + 1, len(wrong) - wrong.sum())


@pytest.mark.parametrize(
    ("pick", "against", "words"),
    [
        (1, 0, "provably better than old: at least"),
        (1, 2, "not shown to be better than near: at most"),
        (3, 1, "provably worse than new"),
    ],
)
def test_the_lead_divides_delta_among_the_other_candidates(pick, against, words):
    found = certify(Y, ANSWERS, pick=pick, against=list(ANSWERS)[against])
    assert found.lead_bound == pytest.approx(lead(pick, against, 0.05 / 3))
    assert words in said(found)
    assert replace(found, against=None, lead_bound=None) == certify(Y, ANSWERS, pick=pick)


def test_the_lead_is_in_the_scorers_units():
    grades = dict(zip(ANSWERS, 5 - 4 * WRONG, strict=True))
    found = certify_scores(grades, score_range=(1, 5), pick=1, against="old")
    assert found.lead_bound == pytest.approx(4 * lead(1, 0, 0.05 / 3))


def test_a_printed_lead_is_still_a_bound():
    found = certify(Y, ANSWERS, against="old")
    assert "at least 1.2 percentage points better" in said(replace(found, lead_bound=0.01299))
    assert "at most 1.3 percentage points worse" in said(replace(found, lead_bound=-0.01201))


def test_the_lead_with_settings_repeats_races_and_failures():
    def issued(against, metric=ERROR):
        observations = [WRONG[0], WRONG[1], None, None, None, None]
        options = {"n_settings": 2, "dropped": [2], "repeats": {4: 0, 5: 1}, "against": against}
        return issue(metric, Holdout(Y, np.arange(2)), observations, 1, "abcdef", 0.05, **options)

    assert issued(0).lead_bound == issued(4).lead_bound == pytest.approx(lead(1, 0, 0.05 / 4))
    for same in issued(1), issued(5):
        assert same.lead_bound == 0
        assert "itself the model to beat" in said(same)
    for unknown in issued(2), issued(3), issued(0, replace(ERROR, compares=False)):
        assert unknown.lead_bound == withhold(unknown, "Because.").lead_bound == -np.inf
        assert "No lead is claimed" in said(unknown)
        assert Certificate.from_dict(unknown.to_dict()).lead_bound == -np.inf


def test_the_lead_weakens_and_is_withheld_with_the_rest():
    found = certify(Y, ANSWERS, against="old", metric=["error", COST], by=REGION)
    lower = replace(found, lead_bound=-0.5)
    assert weaker(found, lower, 3).lead_bound == weaker(lower, found, 3).lead_bound == -0.5
    withheld = withhold(found, "Because.")
    for part in withheld, *withheld.subgroups.values():
        assert (part.risk_bound, part.lead_bound, part.others["loss"].lead_bound) == (1, -1, -5)
    assert "at " not in str(withheld.subgroups)


def test_subgroups_also_hold_without_suspected_copies():
    kept = (REGION != "west") & (np.arange(600) >= 300)
    answers = {name: own[kept] for name, own in ANSWERS.items()}
    clean = certify(Y[kept], answers, by=REGION[kept], pick="new")
    full = certify(Y, ANSWERS, by=REGION, pick="new")
    found = weaker(full, clean, 303).subgroups
    assert found["north"].risk_bound == clean.subgroups["north"].risk_bound
    assert found["north"].risk_bound > full.subgroups["north"].risk_bound
    assert found["north"].n_copies == np.sum(REGION[:300] == "north")
    assert found["west"].withheld and found["west"].risk_bound == 1


def test_subgroups_share_delta_and_the_pick():
    found = certify(Y, ANSWERS, by=REGION, against="old")
    assert replace(found, subgroup_items=()) == certify(Y, ANSWERS, against="old")
    assert list(found.subgroups) == ["north", "south", "west"]
    pick = found.best_index
    for value, own in found.subgroups.items():
        rows = np.equal(REGION, value)
        assert (own.best_index, own.n_rows) == (pick, rows.sum())
        assert own.risk_bound == pytest.approx(risk(WRONG[pick, rows], 0.05 / 12))
        assert own.lead_bound == pytest.approx(lead(pick, 0, 0.05 / 9, rows))
        regrets = [-lead(pick, rival, 0.05 / 9, rows) for rival in range(4) if rival != pick]
        assert own.oracle_bound == pytest.approx(max(0, *regrets))
        assert "one of 3 subgroups" in said(own)
    assert " ".join(str(found.subgroups).split()) in said(found)
    assert found.subgroups._repr_html_().count("<tr") == 4


def test_subgroups_keep_their_groups_weights_and_metrics():
    options = {"metric": ["f1", "recall"], "weight_cap": 3, "pick": "near"}
    groups, weights = np.arange(600) // 2, 1 + np.arange(600) % 3
    found = certify(Y, ANSWERS, by=REGION, groups=groups, sample_weight=weights, **options)
    rows = REGION == "north"
    answers = {name: own[rows] for name, own in ANSWERS.items()}
    options |= {"groups": groups[rows], "sample_weight": weights[rows], "delta": 0.05 / 3}
    alone, north = certify(Y[rows], answers, **options), found.subgroups["north"]
    for part, right in (north, alone), (north.others["recall"], alone.others["recall"]):
        assert (part.risk_bound, part.oracle_bound) == (right.risk_bound, right.oracle_bound)
    assert north.required_validation_size(0.01) == alone.required_validation_size(0.01)


def test_a_subgroup_plans_with_its_share_of_delta():
    rows = REGION == "north"
    north = certify(Y, ANSWERS, by=REGION, pick="new").subgroups["north"]
    answers = {name: own[rows] for name, own in ANSWERS.items()}
    alone = certify(Y[rows], answers, pick="new", delta=0.05 / 3)
    assert north.required_validation_size(0.001) == alone.required_validation_size(0.001)


@pytest.mark.parametrize("metric", ["error", "f1_macro", ["matthews_corrcoef", COST, "accuracy"]])
def test_subgroups_by_label_give_each_classs_recall(metric):
    found = certify(Y, ANSWERS, by=Y, pick="new", metric=metric)
    recalls = [own.scores[1] for own in found.subgroups.values()]
    assert recalls == pytest.approx(recall_score(Y, ANSWERS["new"], average=None))
    zeros = found.subgroups[0]
    assert zeros.score_bound == pytest.approx(1 - risk(WRONG[1, Y == 0], 0.05 / 8))
    assert list(zeros.others) == (["loss"] if isinstance(metric, list) else [])
    assert str(found.subgroups).split()[:3] == ["Subgroup", "Rows", "recall"]
    assert "constant" not in said(zeros)


def test_one_subgroup_that_lacks_a_class_shows_no_score():
    found = certify(Y, ANSWERS, by=(Y == 0) & (REGION == "south"), metric="f1_macro")
    _, mixed, pure = str(found.subgroups).splitlines()
    assert "lacks a class" in pure and "lacks" not in mixed


@pytest.mark.parametrize(
    ("by", "keys"),
    [
        (pd.Series(["<b>", None, "a"] * 200), ["<b>", "a", None]),
        (pl.Series([2, None, 1] * 200), [1, 2, None]),
        (Y == 1, [False, True]),
        (pd.cut(np.arange(600), [-1, 50, 600]), ["(-1, 50]", "(50, 600]"]),
        ([date(2026, 1, 1), date(2025, 1, 1)] * 300, ["2025-01-01", "2026-01-01"]),
    ],
)
def test_subgroups_of_any_kind_of_value_can_be_stored(by, keys):
    found = certify_scores(dict(zip(ANSWERS, ~WRONG, strict=True)), by=by)
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    for own in found, Certificate.from_dict(record), pickle.loads(pickle.dumps(found)):
        assert (list(own.subgroups), own) == (keys, found)
    assert sum(own.n_rows for own in found.subgroups.values()) == 600
    assert "<b>" not in found._repr_html_() + found.subgroups._repr_html_()


def blanked(y, answers):
    """Without the labels of the rows on which all agree."""
    table = np.array(list(answers.values()))
    return [
        None if same else label for label, same in zip(y, (table == table[0]).all(0), strict=True)
    ]


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pick": "poor", "by": REGION},
        {"metric": [COST, "error"], "groups": np.arange(600) // 3},
        {"sample_weight": 1 + Y, "weight_cap": 2},
    ],
)
def test_rows_on_which_all_agree_need_no_label(container, options):
    labels = blanked(Y.tolist(), ANSWERS)
    found = certify(container(labels), ANSWERS, against="old", **options)
    full = certify(Y, ANSWERS, against="old", **options)
    parts = [[own, *own.others.values(), *own.subgroups.values()] for own in (found, full)]
    for part, right in zip(*parts, strict=True):
        for name in "best_index", "contenders", "better_rival", "oracle_bound", "lead_bound":
            assert getattr(part, name) == getattr(right, name)
        differences = np.subtract(right.errors, right.errors[right.best_index])
        assert part.loss_differences == pytest.approx(differences)
        assert np.isnan(part.scores).all() and part.risk_bound == part.worst_loss
    assert f"{labels.count(None)} of those rows have no label" in said(found)
    assert "failed" not in found._repr_html_() and "nan" not in found._repr_html_()
    assert Certificate.from_dict(found.to_dict()) == found


def test_a_class_that_only_unlabelled_rows_have_is_no_mistake():
    y = np.array(["a", "b", "c"] * 50)
    answers = {"right": y, "other": np.where(y == "a", "b", y)}
    found = certify(blanked(y, answers), answers, against="other")
    assert found.lead_bound == certify(y, answers, against="other").lead_bound > 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y_true": [None] * 4}, r"2 rows where the models disagree, at the positions 1, 3\."),
        ({"y_true": [0, 1, 0, np.nan]}, r"1 row where the models disagree, at the positions 3\."),
        ({"y_true": [None, 1, 0, 0], "metric": "f1"}, "'f1' needs them all"),
        ({"y_true": [None, 1, 0, 0], "metric": "balanced_error"}, "needs them all"),
        ({"y_true": [None, 1, 0, 0], "predictions": [0, 1, 0, 1]}, "two or more models"),
        ({"against": "c"}, "against must be"),
        ({"by": [1, 2, 3, 4]}, "4 values, too many for 4 rows"),
        ({"by": [1, 2]}, "by has 2 entries"),
        ({"by": [1, "a", 1, "a"]}, "by mixes"),
    ],
)
def test_bad_input_is_named(changes, cause):
    given = {"y_true": [0, 1, 0, 1], "predictions": {"a": [0, 1, 0, 1], "b": [0] * 4}}
    with pytest.raises(ValueError, match=cause):
        certify(**given | changes)


def on_test_rows(scorers, names=("new", "old"), **options):
    outputs = {name: {"predict": ANSWERS[name]} for name in names}
    options |= {"delta": 0.05, "pick": 0, "against": 1, "on_test_rows": True}
    return certify_outputs(Y, outputs, scorers, **options)


def test_on_test_rows_there_is_no_allowance_for_selection():
    found = on_test_rows({"accuracy": "accuracy"}, by=REGION)
    assert found.risk_bound == pytest.approx(risk(WRONG[1], 0.05))
    assert found.lead_bound == pytest.approx(lead(1, 0, 0.05))
    south = found.subgroups["south"].risk_bound
    assert south == pytest.approx(risk(WRONG[1, REGION == "south"], 0.05 / 3))
    assert said(found).startswith("Tested the model that predicts, new, on 600 test rows.")
    for word in "validation", "select", "candidate ":
        assert word not in found._repr_html_()


@pytest.mark.parametrize(
    ("target", "words"),
    [(0.8, "is provably met"), (0.9, "but not provably"), (0.99, "is not met on these rows")],
)
def test_test_rows_check_each_requirement(target, words):
    found = on_test_rows({"f1": "f1", "recall": "recall"})
    assert words in said(replace(found, requirements=(("recall", target),)))


def test_a_scorer_without_a_bound_is_still_reported():
    scorers = {"profit": make_scorer(lambda y, answers: 0.0), "recall": "recall"}
    found = on_test_rows(scorers, score_unbounded=lambda name: {name: (12.5, 7.25)}, by=REGION)
    for part in found, *found.subgroups.values():
        assert (part.score_bound, part.lead_bound, part.oracle_bound) == (-np.inf, -np.inf, np.inf)
    assert found.others["recall"].lead_bound > 0
    assert "profit 12.5 no bound" in said(found)
    assert "7.25" in found._repr_html_()
