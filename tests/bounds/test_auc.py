from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from marginselect.bounds import auc
from marginselect.bounds.auc import Part, auc_loss

from .outcomes import (
    all_counts,
    distributions,
    last_accepted,
    probabilities,
    slow_plan,
    worst_miss_rate,
)

POSITIVE = np.arange(20) >= 12
PICK = [*range(12), 6, 9.5, 11, 12, 13, 14, 15, 16]
RIVAL = [*range(12), 2, 5, 7, 12, 13, 14, 15, 16]


def two_classes(positive):
    return Part(np.flatnonzero(positive), np.flatnonzero(np.logical_not(positive)), (0,))


def auc_limits(scores, positive, alpha):
    compared = [[row[:, None]] for row in np.atleast_2d(scores)]
    return auc.auc_limits(compared, [[two_classes(positive)]], alpha)


def auc_difference_limits(picks, rivals, positive, alpha):
    pairs = zip(*np.broadcast_arrays(np.atleast_2d(picks), rivals), strict=True)
    compared = [[pick[:, None], rival[:, None]] for pick, rival in pairs]
    return auc.auc_limits(compared, [[two_classes(positive)]], alpha)


def test_reference_values():
    own = auc_limits([PICK, range(20)], POSITIVE, alpha=0.05)
    assert own.values() == pytest.approx([0.422610, 0.351934], abs=1e-6)
    paired = auc_difference_limits(PICK, [RIVAL], POSITIVE, alpha=0.05)
    assert paired.values() == pytest.approx([0.272325], abs=1e-6)


@pytest.mark.parametrize("label", [False, True])
def test_a_missing_class_gives_the_trivial_limit(label):
    assert auc_limits(PICK, [label] * 20, alpha=0.05).values() == [1]
    assert auc_difference_limits(PICK, RIVAL, [label] * 20, alpha=0.05).values() == [1]


def test_ranking_everything_backwards_gives_the_trivial_limit():
    assert auc_limits(-np.arange(20), POSITIVE, alpha=0.05).values() == [1]


def mistakes(scores, positive):
    return (1 - np.sign(scores[positive, None] - scores[~positive])) / 2


def slow_log_c(d, s):
    """From the full matrix and a general optimiser."""
    d = d.T if len(d) > d.shape[1] else d
    n, n_large = d.shape

    def log_f(y):
        x = np.exp(y)
        rows = (1 - s * d) @ x / n_large
        gradient = x * ((1 / rows) @ (1 - s * d) + (n_large - n) / x.mean()) / n_large - 1
        return np.log(rows).sum() + (n_large - n) * np.log(x.mean()) - y.sum(), gradient

    return (
        minimize(log_f, np.zeros(n_large), method="L-BFGS-B", jac=True, tol=1e-13).fun if n else 0
    )


def slow_limit(d, alpha):
    n = min(d.shape)
    stakes = 1 - np.exp(-np.geomspace(min(1, 2 * np.sqrt(np.log(1 / alpha) / n)), 5, 8))
    c = np.exp([slow_log_c(d, s) for s in stakes])
    return last_accepted(lambda u: np.mean(c / (1 - stakes * u) ** n) <= 1 / alpha)


@pytest.mark.parametrize(("n_positive", "gap"), [(1, 1), (6, 0), (13, 3), (20, 1.5)])
def test_against_the_slow_version_with_ties(n_positive, gap):
    rng = np.random.default_rng(n_positive)
    positive = rng.permutation(26) < n_positive
    pick, rival = np.round(2 * (gap * positive + rng.normal(size=(2, 26))))
    d = mistakes(pick, positive)
    loss = auc_loss(pick[:, None], two_classes(positive))
    assert loss == pytest.approx(1 - roc_auc_score(positive, pick), abs=1e-12)
    own = auc_limits(pick, positive, alpha=0.2).values()
    assert own == pytest.approx(slow_limit(d, 0.2), abs=1e-6)
    paired = auc_difference_limits(pick, rival, positive, alpha=0.2).values()
    assert paired == pytest.approx(slow_limit(d - mistakes(rival, positive), 0.2), abs=1e-6)


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_stopping_sinkhorn_early_does_not_lower_the_limit(steps, monkeypatch):
    monkeypatch.setattr(auc, "_MOST_STEPS", steps)
    assert auc_limits(PICK, POSITIVE, alpha=0.05).values() >= 0.42261
    assert auc_difference_limits(PICK, RIVAL, POSITIVE, alpha=0.05).values() >= 0.272325


@pytest.mark.parametrize(
    ("pick", "rival", "sizes"),
    [
        ([0, 1, 2], None, (2, 7)),
        ([0, 1, 2], None, (4, 4)),
        ([0, 1], None, (14, 9)),
        ([0, 1, 2], [2, 0, 1], (3, 5)),
        ([0, 1, 1], [0, 0, 1], (5, 4)),
    ],
)
def test_coverage_by_enumeration(pick, rival, sizes):
    """Each row is of one of a few kinds, to which each model gives a score."""
    kinds, positive = np.arange(len(pick)), np.arange(sum(sizes)) < sizes[0]
    counts = [all_counts(size, len(kinds)) for size in sizes]
    samples = np.array([np.repeat([*kinds, *kinds], [*a, *b]) for a, b in product(*counts)])
    both = np.arange(2 * len(kinds)) < len(kinds)
    d = mistakes(np.tile(pick, 2), both)
    if rival is None:
        limits = auc_limits(np.take(pick, samples), positive, alpha=0.3)
    else:
        scores = np.take(pick, samples), np.take(rival, samples)
        limits = auc_difference_limits(*scores, positive, alpha=0.3)
        d -= mistakes(np.tile(rival, 2), both)
    first, second = distributions(500, len(kinds), 1), distributions(500, len(kinds), 2)
    joint = probabilities(counts[0], first)[:, :, None] * probabilities(counts[1], second)[:, None]
    truths = np.einsum("ti,ij,tj->t", first, d, second)
    assert 0.01 < worst_miss_rate(joint.reshape(500, -1), limits.values(), truths) <= 0.3


@pytest.mark.parametrize("stake", [0.5, 0.9, 0.99])
def test_each_step_of_sinkhorn_brackets_the_minimum(stake):
    """The lower end carries the proof. Small samples with a high stake strain it most."""
    rng, stakes = np.random.default_rng(0), np.array([[stake]])
    for _ in range(150):
        positive = np.arange(rng.integers(4, 9)) < rng.integers(2, 5)
        positive[-1] = False
        pairs, (pick, rival) = (
            auc._PairLosses([two_classes(positive)]),
            rng.random((2, len(positive), 1)),
        )
        terms = pairs.terms(pick, 1) + pairs.terms(rival, -1)
        x, lows = np.ones((1, np.bincount(positive).max())), []
        for _ in range(25):
            least, most, x = pairs.step(terms, stakes, x)
            lows.append(least)
        assert max(lows) <= most


def kernel(models, part):
    """The matrix d of a part."""
    total = 0
    for sign, scores in zip((1, -1), models, strict=False):
        for direction, k in zip((1, -1), part.columns, strict=False):
            gaps = direction * (scores[part.above, k, None] - scores[part.below, k])
            total = total + sign * (1 - np.sign(gaps)) / 2 / len(part.columns)
    return total


def by_pairs(labels):
    rows = [np.flatnonzero(labels == k) for k in range(3)]
    return [Part(rows[j], rows[k], (j, k)) for j, k in combinations(range(3), 2)]


def against_the_rest(labels, tasks):
    """A row whose task is 3 serves its own class."""
    above = [np.flatnonzero((tasks == 3) & (labels == k)) for k in range(3)]
    return [Part(above[k], np.flatnonzero((tasks == k) & (labels != k)), (k,)) for k in range(3)]


@pytest.mark.parametrize("n_models", [1, 2])
@pytest.mark.parametrize("by_shares", [False, True])
@pytest.mark.parametrize("reads", [1, 2])
@pytest.mark.parametrize("sizes", [(20, 30, 40), (1, 40, 50)])
def test_several_parts_against_the_slow_version(sizes, reads, by_shares, n_models):
    rng, labels = np.random.default_rng(0), np.arange(3).repeat(sizes)
    models = list(np.round(2 * np.eye(3)[labels] + rng.normal(size=(n_models, len(labels), 3))))
    draws = [by_pairs(labels)]
    if reads == 1:
        draws = [
            against_the_rest(labels, rng.integers(6, size=len(labels)).clip(0, 3)) for _ in "ab"
        ]

    def bets(parts):
        """For each bet, the log wealth as a function of u."""
        ds = [kernel(models, part) for part in parts]
        n = np.array([min(d.shape) for d in ds])
        wanted = np.array([len(d) + (reads - 1) * d.shape[1] for d in ds])
        if by_shares:
            first = 2 * np.sqrt(np.log(1 / 0.2) * reads / (16 * wanted.sum()))
            for t in 1 - np.exp(-np.geomspace(first, 5, 8)):
                stakes = np.minimum(t * wanted / n.clip(1), max(t, 0.75))
                rest = sum(map(slow_log_c, ds, stakes, strict=True)) + sum(
                    wanted - n * stakes / t
                ) * np.log(1 - t)
                yield lambda u, t=t, rest=rest: rest - wanted.sum() * np.log(1 - t * u)
        for s, stakes in [] if by_shares else slow_plan(n, 0.2, reads):
            rest = sum(map(slow_log_c, ds, stakes, strict=True)) - sum(s - n * stakes)
            yield lambda u, s=s, rest=rest: rest + 3 * s * u

    table = [list(bets(parts)) for parts in draws]

    def accepts(u):
        logs = np.mean([[bet(u) for bet in own] for own in table], axis=0) / reads
        return np.exp(logs).mean() <= 1 / 0.2

    found = auc.auc_limits([models], draws, 0.2, reads, by_shares).values()
    assert found == pytest.approx(last_accepted(accepts), abs=1e-6)


@pytest.mark.parametrize("by_shares", [False, True])
def test_coverage_of_one_against_one_by_enumeration(by_shares):
    """Each class has rows that the model gets right and rows that it takes for the next class."""
    labels, scores = np.arange(6) // 2, np.eye(3)[[0, 1, 1, 2, 2, 0]]
    counts, chances = all_counts(5, 6), distributions(300, 6) + 1e-9
    chances /= chances.sum(axis=1, keepdims=True)
    limits = []
    for rows in map(np.arange(6).repeat, counts):
        found = auc.auc_limits([[scores[rows]]], [by_pairs(labels[rows])], 0.6, 2, by_shares)
        limits.append(found.values()[0])
    truths = 0
    for part in by_pairs(labels):
        above, below = chances[:, part.above], chances[:, part.below]
        loss = np.einsum("ti,ij,tj->t", above, kernel([scores], part), below)
        share = (above.sum(axis=1) + below.sum(axis=1)) / 2 if by_shares else 1 / 3
        truths += share * loss / above.sum(axis=1) / below.sum(axis=1)
    assert worst_miss_rate(probabilities(counts, chances), np.array(limits), truths) <= 0.6


def test_coverage_of_independent_parts_by_enumeration():
    """As against the rest. Every row below scores 1/2, and each row above scores 0 or 1."""
    sizes = (9, 14)
    parts = [Part(np.arange(n), np.arange(14, 24), (k,)) for k, n in enumerate(sizes)]
    compared = []
    for wrong in product(*(range(n + 1) for n in sizes)):
        compared.append([np.vstack([np.arange(14)[:, None] >= wrong, np.full((10, 2), 0.5)])])
    limits = auc.auc_limits(compared, [parts], 0.3).values()
    first, second = distributions(300, 2, 1), distributions(300, 2, 2)
    joint = probabilities(all_counts(9, 2), first)[:, :, None]
    joint = joint * probabilities(all_counts(14, 2), second)[:, None]
    truths = (first[:, 1] + second[:, 1]) / 2
    assert 0.001 < worst_miss_rate(joint.reshape(300, -1), limits, truths) <= 0.3
