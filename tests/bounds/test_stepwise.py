import numpy as np
import pytest

from marginselect.bounds.stepwise import KEPT_SHARE, least_levels, qualify


def test_everyone_starts_with_an_equal_share():
    assert qualify(np.array([0.0251, 1, 1, 0.025]), 0.1).tolist() == [False, False, False, True]


def test_levels_gather_beside_those_that_qualify():
    assert qualify(np.array([0, 0.037, 0.055, 0.075, 0.03]), 0.1).tolist() == [1, 1, 1, 0, 0]
    assert qualify(np.array([0.0251, 1, 0.0249, 0, 1]), 0.1).tolist() == [0, 0, 1, 1, 0]


def test_a_sequence_hands_its_levels_on_and_starts_again_after_a_failure():
    """The portions are 18/11, 9/11 and 6/11, so the levels start at 1.573, 0.836 and 0.591."""

    def qualified(*shares):
        return qualify(np.array(shares[::-1]) / 100, 0.03, [np.array([2, 1, 0])])[::-1].tolist()

    assert qualified(1.57, 2.30, 2.79) == [True, True, True]
    assert qualified(1.57, 2.31, 0.59) == [True, False, True]
    assert qualified(1.58, 0.83, 1.32) == [False, True, True]
    assert qualified(1.58, 0.84, 0.60) == [False, False, False]


@pytest.mark.parametrize("lengths", [[], [12], [3, 4]])
@pytest.mark.parametrize("seed", range(10))
def test_the_levels_at_which_any_claim_can_fail_add_up_to_delta(seed, lengths):
    """The worst case: all the good candidates qualify, and each bad one is alone in being lucky."""
    rng = np.random.default_rng(seed)
    bad = rng.permutation(12) <= seed
    *sequences, loose = np.split(rng.permutation(12), np.cumsum(lengths, dtype=int))
    # Levels are lost past a sequence's last bad candidate, and among neighbours that are all good.
    bad[[own[-1] for own in [*sequences, loose] if own.size]] = True
    spent = np.sum(~bad) * KEPT_SHARE * 0.05 / 12
    for lucky in np.flatnonzero(bad):
        p_values, low, high = bad.astype(float), 0.0, 1.0
        for _ in range(25):
            p_values[lucky] = middle = (low + high) / 2
            is_in = qualify(p_values, 0.05, sequences)[lucky]
            low, high = (middle, high) if is_in else (low, middle)
        spent += low
    assert spent == pytest.approx(0.05, abs=1e-6)


@pytest.mark.parametrize("n", [1, 2, 50])
def test_least_levels_round_up_and_reach_the_first_share(n):
    exact = np.geomspace(0.05 / n, 0.2, n)
    levels = least_levels(lambda which, level: exact[which] <= level, n, 0.05)
    assert levels[0] == 0.05 / n
    assert np.all(levels >= exact)
    assert np.all((levels <= 1.25 * exact) | (exact > 0.05))


def test_least_levels_reach_below_any_level_in_a_long_sequence():
    levels = least_levels(lambda which, level: which == 9_999, 10_000, 0.05)
    assert qualify(levels, 0.05, [np.arange(10_000)])[-1]


def test_passing_only_at_a_low_level_does_not_count():
    assert least_levels(lambda which, level: np.full(len(which), level < 0.04), 4, 0.05).min() > 1
