"""Limits that draw at random, or take the median over draws."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

from marginselect._metrics import Holdout
from marginselect._metrics.draws import draw_rows
from marginselect.bounds.boxes import kappa_limit
from tests.metrics.problems import Problem, group_weights, problem
from tests.metrics.test_properties import GROUPS, WEIGHTS, claims

TWO, EIGHT = (0.6, 0.4), (0.3, 0.2, *[0.1] * 4, 0.05, 0.05)
THREE = (0.6, 0.25, 0.15)
WITH_DRAWS = [
    ("f1_macro", EIGHT),
    ("f0.5_macro", EIGHT),
    ("jaccard_macro", EIGHT),
    ("precision_macro", EIGHT),
    ("balanced_accuracy", THREE),
    ("roc_auc", TWO),
    ("roc_auc_ovr", THREE),
    ("roc_auc_ovr_weighted", THREE),
    ("matthews_corrcoef", THREE),
    ("f1_weighted", THREE),
]


def test_a_unit_keeps_at_most_one_row_with_the_chance_of_its_weight():
    groups = np.tile([0, 1, 1, 1], 20_000) + 2 * np.arange(20_000).repeat(4)
    weights = np.tile([0.5, 0.9, 0.3, 0], 20_000)
    holdout = Holdout(np.zeros(80_000), np.zeros(1), groups, weights)
    for rows, coins in draw_rows(holdout, [np.zeros(80_000)], 3):
        assert len(set(groups[rows])) == len(rows)
        kept = np.bincount(rows % 4, minlength=4) / 20_000
        assert kept == pytest.approx([0.5, 0.3, 0.1, 0], abs=0.012)
        for kind in range(3):
            assert np.mean(coins[rows % 4 == kind] < 0.3) == pytest.approx(0.3, abs=0.035)


@pytest.mark.parametrize(("name", "shares"), [*WITH_DRAWS, ("roc_auc_ovo", THREE)])
def test_the_order_of_rows_and_the_names_of_groups_do_not_matter(name, shares):
    rows = problem(shares, skills=(4, 3), coarse=True)
    rows = rows.with_holdout(groups=GROUPS, weights=WEIGHTS + 6, weight_cap=9.0)
    found = rows.certificate(name)
    assert found.risk_bound < 1 or name == "matthews_corrcoef"
    shuffled = rows.with_holdout(groups=-GROUPS).take(np.random.default_rng(0).permutation(120))
    assert claims(shuffled.certificate(name)) == pytest.approx(claims(found), abs=1e-7)


@pytest.mark.parametrize(("name", "shares"), WITH_DRAWS)
def test_on_many_rows_the_limits_close_in_on_the_weighted_scores(name, shares):
    """Mistakes weigh more and lie in smaller groups, so wrong chances would be far off."""
    rows = problem(shares, 24_000, skills=(1.5, 2.2))
    wrong = rows.outputs[0].argmax(axis=1) != rows.holdout.labels
    groups = np.where(wrong, -1 - np.arange(24_000), np.arange(24_000) // 3)
    weights = np.where(wrong, 1.0, 0.6)
    own, rival = rows.scikit_learns_scores(name, weights * group_weights(groups))
    rows = rows.with_holdout(groups=groups, weights=weights, weight_cap=1.0)
    metric = rows.metric(name)
    evidence = metric.evidence(rows.observations(metric), rows.holdout.capped())
    risk = metric.unit * evidence.risks(np.array([0]), 0.01).values()[0]
    regret = metric.unit * evidence.regrets(0, np.array([1]), 0.01, 0.01).values()[0]
    assert 0 < risk - (1 - own) < 0.035
    assert 0 < regret - (rival - own) < 0.16


def test_the_median_over_five_draws_pays_with_its_level():
    """Every draw keeps every row here."""
    rows = problem(THREE, skills=(3,))
    weighted = rows.with_holdout(weights=np.ones(120), weight_cap=1.0).certificate("kappa")
    answers = [rows.outputs[0].argmax(axis=1)]
    assert weighted.risk_bound == pytest.approx(kappa_limit(rows.holdout.labels, answers, 3, 0.03))


@pytest.mark.parametrize("name", ["f1_macro", "f1_weighted", "matthews_corrcoef"])
def test_a_thousand_classes_take_little_memory(name):
    rng, classes = np.random.default_rng(0), np.arange(1000)
    labels = rng.integers(1000, size=20_000)
    answers = np.where(rng.random((2, 20_000)) < 0.9, labels, rng.integers(1000, size=(2, 20_000)))
    holdout = Holdout(labels, classes)
    metric = Problem(holdout, answers).metric(name)
    tracemalloc.start()
    evidence = metric.evidence(answers, holdout)
    assert metric.unit * evidence.risks(np.array([0]), 0.01).values() < 0.2
    assert metric.unit * evidence.regrets(0, np.array([1]), 0.01, 0.01).values() < 0.2
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_different_samples_have_different_luck():
    """Samples from one population, whose rows are of two kinds, with and without ties."""
    rng, holdout = np.random.default_rng(0), Holdout.unlabelled(4000)
    holdout = replace(holdout, weights=np.full(4000, 0.02))
    for noise in 0, 0.1:
        shares = []
        for _ in range(40):
            kinds = rng.integers(2, size=4000)
            ((rows, _),) = draw_rows(holdout, [kinds + noise * rng.random(4000)], 1)
            shares.append(kinds[rows].mean())
        assert np.std(shares) > 0.7 * np.sqrt(0.25 / 80)
        assert np.mean(shares) == pytest.approx(0.5, abs=0.03)


def test_mcc_keeps_apart_different_answers_that_are_no_class():
    rng, classes = np.random.default_rng(0), np.arange(3)
    labels = rng.integers(3, size=50_000)
    straying = np.where(rng.random(50_000) < 0.5, labels, rng.integers(10, 60, size=50_000))
    erring = np.where(rng.random(50_000) < 0.6, labels, (labels + 1) % 3)
    own, rival = (matthews_corrcoef(labels, answers) for answers in (straying, erring))
    metric = problem(THREE).metric("matthews_corrcoef")
    seen = [metric.observe("predict", answers, labels, classes) for answers in (straying, erring)]
    evidence = metric.evidence(seen, Holdout(labels, classes))
    assert 1 - 2 * evidence.losses == pytest.approx([own, rival])
    assert 2 * evidence.regrets(0, np.array([1]), 0.01, 0.01).values() > rival - own
    assert 2 * evidence.regrets(1, np.array([0]), 0.01, 0.01).values() > own - rival
