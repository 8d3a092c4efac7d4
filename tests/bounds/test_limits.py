import numpy as np
import pytest

from marginselect.bounds.limits import KnownLimits, average, block_means
from marginselect.bounds.means import mean_limits
from marginselect.bounds.ratios import ratio_difference_limits, ratio_limits

from .test_auc import auc_difference_limits
from .test_ratios import paired_cells

KINDS = [
    "few values",
    "rounded",
    "ratio",
    "weighted",
    "difference",
    "macro",
    "average",
    "auc",
]


def build(kind, seed, count=12):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([20, 2, 1, 2, 2, 2, 1, 10], size=3 * count)
    cells = rng.multinomial(rng.choice([8, 60, 900]), chances)
    units = paired_cells("precision")
    losses = rng.random((count, 300)) ** 3 - rng.random((count, 1)) * 0.4
    if kind == "few values":
        return mean_limits(np.linspace(-1, 0.5, 8), cells[:count], top=1, alpha=0.01)
    if kind == "rounded":
        return mean_limits(losses, top=1, alpha=0.01)
    if kind == "ratio":
        return ratio_limits(*units[:2], cells[:count], corners=units[:2].T, alpha=0.01)
    if kind == "weighted":
        weights = rng.random(300)
        return ratio_limits(
            weights * losses, weights, corners=[(0, 0), (1, 1), (-1, 1)], alpha=0.01
        )
    if kind == "difference":
        return ratio_difference_limits(
            *units, cells[:count], corners=units.T, alpha=0.01, delta=0.1
        )
    if kind == "macro":
        parts = ratio_difference_limits(*units, cells, corners=units.T, alpha=0.01, delta=0.1)
        return block_means(parts, 3)
    if kind == "average":
        return average([build("ratio", seed, count), build("few values", seed, count)])
    positive = rng.random(300) < 0.3
    return auc_difference_limits(
        positive + rng.random(300) * 2, positive + 2 * losses, positive, alpha=0.01
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_shortcuts_agree_with_solving_every_limit(kind, seed):
    values = build(kind, seed).values()
    margin = 1e-3 if kind == "weighted" else 1e-6
    assert build(kind, seed).largest() == pytest.approx(values.max(), abs=1e-9)
    assert build(kind, seed).values([5, 2]) == pytest.approx(values[[5, 2]], abs=1e-9)
    assert build(kind, seed).exceed(values - margin).all()
    assert not build(kind, seed).exceed(values + margin).any()
    limits = build(kind, seed)
    for u in [-2, -1, 0, np.median(values), 0.9, 1, 2]:
        clear = np.abs(values - u) > margin
        assert np.array_equal(limits.exceed(u)[clear], values[clear] > u)


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_may_be_empty(kind):
    limits = build(kind, 0, count=0)
    assert limits.largest() == -np.inf
    assert limits.values().shape == limits.exceed(0).shape == (0,)


@pytest.mark.parametrize("kind", ["few values", "difference"])
def test_the_largest_does_not_rely_on_the_guesses(kind):
    limits = build(kind, 0)
    limits.guesses = -limits.guesses
    assert limits.largest() == pytest.approx(build(kind, 0).values().max(), abs=1e-3)


def test_averages_are_over_each_candidates_blocks():
    values = np.array([0.1, 0.2, 0.3, 0.5, 0.8, 0.1])
    assert block_means(KnownLimits(values), 2).values() == pytest.approx([0.3, 0.5, 0.2])
    halves = [KnownLimits(values[:3]), KnownLimits(values[3:])]
    assert average(halves).values([2, 0]) == pytest.approx([0.2, 0.3])


@pytest.mark.parametrize(("n_units", "counts"), [(0, None), (0, 0), (3, 0), (300, 0)])
def test_no_units_give_the_trivial_limit(n_units, counts):
    units, corners = np.ones((2, n_units)), paired_cells("f1").T
    batches = [
        mean_limits(units / 2, counts, top=1, alpha=0.1),
        ratio_limits(units / 2, units, counts, corners=corners[:, :2], alpha=0.1),
        ratio_difference_limits(*[units] * 4, counts, corners=corners, alpha=0.1, delta=0.1),
    ]
    for limits in batches:
        assert limits.exceed(0.999).all()
        assert limits.values().tolist() == [1, 1]
