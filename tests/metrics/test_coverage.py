"""How often a claim is false, where the truth is known.

The simulations draw validation rows, with replacement, from a population whose true scores are
scikit-learn's. The candidates are many and nearly equal, which is when selection misleads most.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from marginselect._certificate import issue, p_values, score_bounds
from marginselect._metrics import ERROR, Holdout, metric_for
from marginselect.bounds.stepwise import qualify
from tests.metrics.problems import problem, scorer_named
from tests.support import Threshold, misses_too_often, select

DELTA = 0.2
MANY = np.linspace(0.8, 0.75, 30)
FEW = np.linspace(0.8, 0.75, 4)
EVEN, RARE, SKEWED = (0.5, 0.5), (0.94, 0.06), (0.6, 0.25, 0.12, 0.03)
PAIR, TINY = np.array([0.8, 0.75]), (0.7, *[0.01] * 30)


def false_claims(certificate, true_scores):
    pick = true_scores[certificate.best_index]
    rival = certificate.better_rival
    return (
        pick < certificate.score_bound,
        true_scores.max() - pick > certificate.oracle_bound + 1e-12,
        true_scores.argmax() not in certificate.contenders,
        rival is not None and true_scores[rival] <= pick,
    )


def assert_covered(trials):
    assert not any(misses_too_often(misses, DELTA) for misses in np.transpose(trials))


class Population:
    def __init__(self, name, shares, skills, *, group_size=1, weighted=False, coarse=False):
        rows = problem(shares, 3000, skills, coarse=coarse)
        self.rng = np.random.default_rng(0)
        self.repeats = self.rng.integers(1, group_size + 1, size=3000)
        weights = None
        if weighted:  # heavy on the rows that the first candidate finds hard, and above the cap
            weights = 1 / rows.outputs[0, np.arange(3000), rows.holdout.labels]
            rows = rows.with_holdout(weights=weights, weight_cap=4.0)
            weights = np.minimum(weights, 4.0)
        if group_size > 1:  # a group is a few distinct rows, each repeated
            rows = rows.with_holdout(groups=np.arange(3000) // 3)
            self.repeats = np.repeat(self.repeats[::3], 3)
        self.holdout, self.metric = rows.holdout, rows.metric(name)
        self.observations = np.array(rows.observations(self.metric))
        self.true_scores = rows.scikit_learns_scores(name, weights)

    def draw(self, n_units):
        if self.holdout.groups is None:
            rows = self.rng.integers(3000, size=n_units)
            return self.holdout.subset(rows), self.observations[:, rows]
        members = (3 * self.rng.integers(1000, size=(n_units, 1)) + np.arange(3)).ravel()
        rows = members.repeat(self.repeats[members])
        groups = np.arange(n_units).repeat(3).repeat(self.repeats[members])
        return replace(self.holdout.subset(rows), groups=groups), self.observations[:, rows]

    def certify(self, holdout, observations):
        names = [""] * len(observations)
        return issue(self.metric, holdout, observations, None, names, DELTA)


@pytest.mark.parametrize(
    ("name", "shares", "n_units", "options"),
    [
        ("accuracy", EVEN, 100, {}),
        ("accuracy", EVEN, 100, {"weighted": True}),
        ("accuracy", EVEN, 40, {"group_size": 8}),
        ("balanced_accuracy", EVEN, 200, {}),
        ("recall", RARE, 200, {}),
        ("f1", EVEN, 100, {}),
        ("top_k_accuracy", SKEWED, 100, {"coarse": True}),
        ("neg_brier_score", RARE, 100, {}),
        ("cost", EVEN, 100, {}),
    ],
    ids=str,
)
def test_the_judgement_passes_our_bounds_and_catches_one_that_ignores_the_selection(
    name, shares, n_units, options
):
    population = Population(name, shares, MANY, **options)
    ours, naive = [], []
    for _ in range(40):
        holdout, observations = population.draw(n_units)
        found = population.certify(holdout, observations)
        ours.append(false_claims(found, population.true_scores))
        alone = population.certify(holdout, observations[[found.best_index]])
        naive.append(population.true_scores[found.best_index] < alone.score_bound)
    assert_covered(ours)
    assert misses_too_often(naive, DELTA)


@pytest.mark.parametrize(
    ("name", "shares", "skills", "n_units", "options"),
    [
        ("accuracy", EVEN, (1, 0.5, 0), 3, {}),
        ("accuracy", EVEN, (4, 3.5, 3, 2.5), 40, {}),
        ("balanced_accuracy", RARE, FEW, 100, {}),
        ("balanced_accuracy", SKEWED, FEW, 100, {}),
        ("balanced_accuracy", [1 / 20] * 20, FEW + 2, 200, {}),
        ("balanced_accuracy", EVEN, FEW, 40, {"group_size": 8}),
        ("precision", RARE, FEW + 2, 100, {}),
        ("f1", EVEN, FEW, 60, {"group_size": 8, "weighted": True}),
        ("jaccard_macro", SKEWED, FEW + 2, 200, {}),
        ("roc_auc", EVEN, FEW, 60, {"coarse": True}),
        ("roc_auc", RARE, FEW + 2, 100, {}),
        ("neg_log_loss", SKEWED, FEW, 50, {}),
        ("f1_macro", TINY, PAIR + 3, 300, {}),
        ("f1_macro", [1 / 8] * 8, PAIR + 4, 60, {"group_size": 4, "weighted": True}),
        ("precision_macro", SKEWED, PAIR + 3, 200, {}),
        ("f1_weighted", TINY, PAIR + 3, 100, {}),
        ("kappa", TINY, PAIR + 5, 100, {}),
        ("matthews_corrcoef", RARE, PAIR + 3, 300, {}),
        ("roc_auc", RARE, PAIR + 2, 60, {"group_size": 4}),
        ("roc_auc_ovo", SKEWED, PAIR + 2, 100, {}),
        ("roc_auc_ovr_weighted", SKEWED, PAIR + 2, 100, {}),
        ("average_precision", RARE, PAIR + 4, 300, {}),
        ("d2_brier_score", RARE, PAIR + 3, 200, {}),
        ("positive_likelihood_ratio", RARE, PAIR + 1, 200, {}),
    ],
    ids=str,
)
def test_rare_classes_ties_near_perfect_models_and_groups(name, shares, skills, n_units, options):
    population = Population(name, shares, skills, **options)
    found = [population.certify(*population.draw(n_units)) for _ in range(30)]
    assert_covered([false_claims(certificate, population.true_scores) for certificate in found])


def test_clustered_rows_need_their_groups():
    population = Population("recall", EVEN, FEW, group_size=40)
    trials = []
    for _ in range(40):
        holdout, observations = population.draw(15)
        as_rows = population.certify(replace(holdout, groups=None), observations)
        trials.append(false_claims(as_rows, population.true_scores)[0])
    assert misses_too_often(trials, DELTA)


def test_a_requirement_that_nobody_truly_meets_is_rarely_met():
    population = Population("precision", EVEN, MANY)
    target = population.true_scores.max() + 1e-9
    ours, naive = [], []
    for _ in range(60):
        levels = p_values(population.metric, *population.draw(100), target, DELTA)
        ours.append(qualify(levels, DELTA).any())
        naive.append(np.any(levels <= DELTA))
    assert not misses_too_often(ours, DELTA)
    assert misses_too_often(naive, DELTA)


def test_no_rival_is_better_among_equals_even_if_the_worst_is_picked():
    rng, holdout, claims = np.random.default_rng(0), Holdout.unlabelled(400), []
    for _ in range(100):
        wrong = rng.random((100, 400)) < 0.3
        worst = int(wrong.sum(axis=1).argmax())
        claims.append(issue(ERROR, holdout, wrong, worst, [""] * 100, DELTA).better_rival)
    assert not misses_too_often([rival is not None for rival in claims], DELTA)


def true_score(name, tn, fp, fn, tp):
    return {
        "precision": tp / (tp + fp),
        "specificity": tn / (tn + fp),
        "f2": 5 * tp / (5 * tp + 4 * fn + fp),
        "jaccard": tp / (tp + fn + fp),
        "f1_macro": tp / (2 * tp + fn + fp) + tn / (2 * tn + fn + fp),
        "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
    }[name]


@pytest.mark.parametrize(
    "name", ["precision", "specificity", "f2", "jaccard", "f1_macro", "balanced_accuracy"]
)
def test_every_sample_of_ten_rows(name):
    """The exact chance of a false score bound, over a grid of populations."""
    grid = np.linspace(0.01, 0.99, 15)
    share, recall, alarm = np.meshgrid(grid, grid, grid)
    truth = true_score(
        name, (1 - share) * (1 - alarm), (1 - share) * alarm, share * (1 - recall), share * recall
    )
    metric = metric_for(scorer_named(name), np.arange(2))
    miss = np.zeros(truth.shape)
    for n_positive in range(11):
        rows = np.arange(10)
        holdout = Holdout((rows < n_positive).astype(int), np.arange(2))
        samples = list(product(range(n_positive + 1), range(11 - n_positive)))
        answers = [((rows < tp) | (rows >= 10 - fp)).astype(int) for tp, fp in samples]
        seen = [metric.observe("predict", row, holdout.labels, holdout.classes) for row in answers]
        hits = binom.pmf(np.arange(11)[:, None], n_positive, grid)[:, :, None, None]
        alarms = binom.pmf(np.arange(11)[:, None], 10 - n_positive, grid)
        chance = binom.pmf(n_positive, 10, share)
        for (tp, fp), bound in zip(
            samples, score_bounds(metric, holdout, seen, DELTA), strict=True
        ):
            miss += chance * hits[tp] * alarms[fp] * (truth < bound)
    assert DELTA / 10 < miss.max() <= DELTA


@pytest.mark.parametrize("options", [{}, {"cv": 3}, {"selection": "simplest"}], ids=str)
def test_through_the_selector(options):
    rng, risks, trials = np.random.default_rng(0), np.linspace(0.4, 0.25, 8), []
    for seed in range(30):
        y = rng.integers(2, size=400)
        X = y[:, None] ^ (rng.random((400, 8)) < risks)
        selector = select(
            Threshold(), {"column": range(8)}, delta=DELTA, random_state=seed, **options
        )
        selector.fit(X, y, groups=np.arange(400))
        trials.append(false_claims(selector.certificate_, 1 - risks))
    assert_covered(trials)
