from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from marginselect.bounds import auc
from marginselect.bounds.auc import auc_difference_limits, auc_limits, auc_losses

from .outcomes import all_counts, distributions, last_accepted, probabilities, worst_miss_rate

POSITIVE = np.arange(20) >= 12
PICK = [*range(12), 6, 9.5, 11, 12, 13, 14, 15, 16]
RIVAL = [*range(12), 2, 5, 7, 12, 13, 14, 15, 16]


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


def slow_limit(d, alpha):
    """From the full matrix and a general optimiser."""
    d = d.T if len(d) > d.shape[1] else d
    n, n_large = d.shape
    stakes = 1 - np.exp(-np.geomspace(min(1, 2 * np.sqrt(np.log(1 / alpha) / n)), 5, 8))

    def log_c(y, s):
        rows = np.log((1 - s * d) @ np.exp(y) / n_large).sum()
        return rows + (n_large - n) * np.log(np.exp(y).mean()) - y.sum()

    c = np.exp(
        [minimize(log_c, np.zeros(n_large), (s,), "L-BFGS-B", tol=1e-13).fun for s in stakes]
    )
    return last_accepted(lambda u: np.mean(c / (1 - stakes * u) ** n) <= 1 / alpha)


@pytest.mark.parametrize(("n_positive", "gap"), [(1, 1), (6, 0), (13, 3), (20, 1.5)])
def test_against_the_slow_version_with_ties(n_positive, gap):
    rng = np.random.default_rng(n_positive)
    positive = rng.permutation(26) < n_positive
    pick, rival = np.round(2 * (gap * positive + rng.normal(size=(2, 26))))
    d = mistakes(pick, positive)
    assert auc_losses(pick, positive) == pytest.approx(1 - roc_auc_score(positive, pick), abs=1e-12)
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
    rng, stakes = np.random.default_rng(0), np.array([stake])
    for _ in range(150):
        positive = np.arange(rng.integers(4, 9)) < rng.integers(2, 5)
        positive[-1] = False
        models = [auc._Mistakes(rng.random(len(positive)), positive) for _ in range(2)]
        x, lows = np.ones((1, np.bincount(positive).max())), []
        for _ in range(25):
            least, most, x = auc._sinkhorn_step(models, stakes, x)
            lows.append(least)
        assert max(lows) <= most
