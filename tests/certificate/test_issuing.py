"""How delta is divided, and which claims a certificate makes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from marginselect._certificate import (
    issue,
    p_values,
    score_bounds,
    weaker,
    withhold,
    without_comparison,
)
from marginselect._metrics import BALANCED_ERROR, ERROR, Holdout, confusion
from marginselect.bounds import mean_upper_bound
from marginselect.bounds.ratios import ratio_difference_limits
from tests.metrics.problems import Problem, problem, problem_with

ROWS = Holdout(np.arange(200) % 2, np.arange(2))
WRONG = list(np.random.default_rng(0).random((4, 200)) < [[0.1], [0.12], [0.15], [0.5]])


def regret(pick, rival, alpha):
    return mean_upper_bound(pick.astype(int) - rival, delta=alpha)


def assert_levels(found, risk_level, pair_level, rivals):
    n_wrong = WRONG[0].sum()
    assert found.risk_bound == pytest.approx(beta.isf(risk_level, n_wrong + 1, 200 - n_wrong))
    limits = {rival: regret(WRONG[0], WRONG[rival], pair_level) for rival in rivals}
    assert found.oracle_bound == pytest.approx(max(limits.values()))
    assert found.contenders == (0, *(rival for rival in rivals if limits[rival] >= 0))


@pytest.mark.parametrize("form", [list, np.array, np.asfortranarray])
def test_delta_is_divided_among_candidates_and_settings(form):
    found = issue(ERROR, ROWS, form(WRONG), 0, "abcd", 0.05, n_settings=3)
    assert_levels(found, 0.05 / 12, 0.05 / 9, [1, 2, 3])


def test_failed_and_unfinished_candidates_count_but_are_not_compared():
    observations = [WRONG[0], None, WRONG[2], WRONG[3], np.zeros(200, dtype=bool)]
    found = issue(ERROR, ROWS, observations, 0, "abcde", 0.05, unfinished=[4])
    assert_levels(found, 0.05 / 5, 0.05 / 4, [2, 3])
    assert np.isnan(found.errors).tolist() == [False, True, False, False, True]
    assert found.unfinished == (4,)


def test_dropped_candidates_do_not_count():
    found = issue(ERROR, ROWS, [WRONG[0], None, *WRONG[2:]], 0, "abcd", 0.05, dropped=[1])
    finalists = issue(ERROR, ROWS, [WRONG[0], *WRONG[2:]], 0, "acd", 0.05)
    assert_levels(found, 0.05 / 3, 0.05 / 2, [2, 3])
    assert found.required_validation_size(0.01) == finalists.required_validation_size(0.01)


@pytest.mark.parametrize("pick", [None, 0, 2, 5])
def test_repeats_share_their_originals_standing_and_count_once(pick):
    observations = [WRONG[0], WRONG[1], None, WRONG[3], WRONG[1], WRONG[0], WRONG[3]]
    repeats = {2: 0, 4: 1, 5: 0, 6: 3}
    found = issue(ERROR, ROWS, observations, pick, "abcdefg", 0.05, repeats=repeats)
    once = issue(ERROR, ROWS, [WRONG[0], WRONG[1], WRONG[3]], 0, "abd", 0.05)
    assert (found.risk_bound, found.oracle_bound) == (once.risk_bound, once.oracle_bound)
    assert (found.best_index, found.n_counted) == (pick or 0, 3)
    assert (once.contenders, found.contenders) == ((0, 1), (0, 1, 2, 4, 5))
    assert found.errors == tuple(np.take(once.errors, [0, 1, 0, 2, 1, 0, 2]))
    assert found.required_validation_size(0.01) == once.required_validation_size(0.01)
    assert "7 candidates (4 repeated)" in str(found)
    assert "1 other candidate may still be the best: b." in str(found)


def test_a_repeat_is_dropped_or_unfinished_with_its_original():
    options = {"dropped": [1], "unfinished": [2], "repeats": {3: 1, 4: 2}}
    found = issue(ERROR, ROWS, [WRONG[0], *[None] * 4], 0, "abcde", 0.05, **options)
    assert (found.dropped, found.unfinished, found.n_counted) == ((1, 3), (2, 4), 2)


def test_positions_are_those_of_the_names():
    found = issue(ERROR, ROWS, [None, WRONG[3], None, WRONG[0]], 1, "abcd", 0.05)
    assert (found.best_index, found.contenders, found.better_rival) == (1, (1, 3), 3)
    assert (
        issue(ERROR, ROWS, [None, WRONG[3], WRONG[0], WRONG[0]], None, "abcd", 0.05).best_index == 2
    )


def test_candidates_without_output():
    with pytest.raises(ValueError, match="no validation output"):
        issue(ERROR, ROWS, [None, WRONG[0]], 0, "ab", 0.05)
    alone = issue(ERROR, ROWS, [None, WRONG[0]], 1, "ab", 0.05)
    assert (alone.oracle_bound, alone.contenders) == (0, (1,))
    assert p_values(ERROR, ROWS, [None], 0.0, 0.05).tolist() == [np.inf]
    assert score_bounds(ERROR, ROWS, [None], 0.05).tolist() == [-np.inf]


def test_two_classes_share_the_level():
    found = issue(BALANCED_ERROR, ROWS, WRONG[:2], 0, "ab", 0.05)
    halves = [(WRONG[0][start::2], WRONG[1][start::2]) for start in (0, 1)]
    risks = [mean_upper_bound(own, delta=0.05 / 4) for own, _ in halves]
    assert found.risk_bound == pytest.approx(np.mean(risks))
    assert found.oracle_bound == pytest.approx(
        np.mean([regret(*pair, 0.05 / 2) for pair in halves])
    )
    assert (found.n_class_bounds, found.rarest_class_rows) == (2, 100)


@pytest.mark.parametrize("changes", [{}, {"groups": np.arange(120) // 2}], ids=["rows", "groups"])
def test_a_macro_average_divides_every_level_among_the_classes(changes):
    rows = problem(skills=(1.5, 1.4)).with_holdout(**changes)
    macro = rows.certificate("precision_macro", pick=1, delta=0.1)
    parts = [rows.certificate(name, pick=1, delta=0.05) for name in ("precision", "npv")]
    assert macro.risk_bound == pytest.approx(np.mean([part.risk_bound for part in parts]))
    assert macro.oracle_bound == pytest.approx(np.mean([part.oracle_bound for part in parts]))


def test_the_interval_on_a_rivals_ratio_is_divided_among_settings_but_not_candidates():
    rows = problem(skills=(1.5, 1.4, -3))
    positive, predicted = rows.holdout.labels == 1, rows.outputs.argmax(axis=2)
    false = predicted * ~positive
    corners = [(a * (1 - y), a, b * (1 - y), b) for y in (0, 1) for a in (0, 1) for b in (0, 1)]
    limits = ratio_difference_limits(
        false[0], predicted[0], false[1], predicted[1], corners=corners, alpha=0.005, delta=0.01
    )
    found = rows.certificate("precision", pick=0, n_settings=5)
    assert found.oracle_bound == pytest.approx(limits.largest(), abs=1e-6)


def test_a_better_rival_needs_the_union_over_all_ordered_pairs():
    """The smallest lead that proves it, among 5 candidates and 2 settings, is at delta / 40."""
    perfect = np.zeros(200, dtype=bool)
    for n_wrong in range(1, 15):
        pick = np.arange(200) < n_wrong
        found = issue(ERROR, ROWS, [perfect, *[pick] * 4], 1, "abcde", 0.05, n_settings=2)
        assert found.better_rival == (0 if 0.5**n_wrong < 0.05 / 40 else None)


def test_a_better_rival_divides_the_level_of_the_picks_own_interval(monkeypatch):
    levels = []

    def recording(*arguments, alpha, delta, **options):
        levels.append((alpha, delta))
        return ratio_difference_limits(*arguments, alpha=alpha, delta=delta, **options)

    monkeypatch.setattr(confusion, "ratio_difference_limits", recording)
    assert problem(skills=(0, 3, 3, 3)).certificate("f1", pick=0).better_rival is not None
    assert min(levels) == pytest.approx((0.05 / 12, 0.05 / 4))


def test_a_limit_of_exactly_zero_keeps_a_contender():
    """Two wins in two disagreements happen to a tied candidate with probability 1/4."""
    found = issue(ERROR, ROWS, [np.arange(200) < 0, np.arange(200) < 2], 0, "ab", 0.25)
    assert found.contenders == (0, 1)


def test_ties_go_to_the_earliest_despite_rounding():
    rows = np.arange(200)
    wrong = [np.where(rows % 2, rows < 20, rows < 40), (rows < 60) & (rows % 2 == 0)]
    found = issue(BALANCED_ERROR, ROWS, wrong, None, "ab", 0.05)
    assert found.errors == ((0.2 + 0.1) / 2, 0.3 / 2)
    assert found.best_index == 0


def test_the_weaker_of_two_certificates():
    rows = problem(skills=(0, 2))
    first = replace(rows.certificate("recall", 0), others={"cost": rows.certificate("cost", 0)})
    cost = replace(first.others["cost"], risk_bound=4.5, oracle_bound=0.0)
    second = replace(
        first, risk_bound=0.0, oracle_bound=0.99, better_rival=None, others={"cost": cost}
    )
    found = weaker(replace(first, contenders=(0,)), replace(second, contenders=(1,)), 7)
    assert (found.risk_bound, found.oracle_bound) == (first.risk_bound, 0.99)
    assert (found.contenders, found.n_copies, found.errors) == ((0, 1), 7, first.errors)
    assert weaker(first, replace(first, n_unseen_classes=1), 7).n_unseen_classes == 1
    assert (first.better_rival, found.better_rival) == (1, None)
    assert found.others["cost"] == replace(first.others["cost"], risk_bound=4.5, n_copies=7)


def test_withholding_gives_each_metric_its_own_worst_loss():
    rows = problem(skills=(0, 2, -2))
    main = replace(rows.certificate("recall", 0), others={"cost": rows.certificate("cost", 0)})
    found = withhold(main, "Because.")
    cost = found.others["cost"]
    assert (found.risk_bound, found.oracle_bound, found.score_bound) == (1, 1, 0)
    assert (cost.risk_bound, cost.oracle_bound, cost.score_bound) == (5, 5, -5)
    assert (main.better_rival, main.contenders) == (1, (0, 1))
    for part in found, cost:
        assert (part.withheld, part.contenders, part.better_rival) == ("Because.", (0, 1, 2), None)


def test_a_metric_without_a_paired_bound_compares_nobody():
    found = issue(replace(ERROR, compares=False), ROWS, WRONG, 3, "abcd", 0.05)
    assert found.score_bound == issue(ERROR, ROWS, WRONG, 3, "abcd", 0.05).score_bound
    assert (found.oracle_bound, found.better_rival, len(found.contenders)) == (np.inf, None, 4)
    assert "compares no candidates" in " ".join(str(found).split())
    assert "ruled out" not in found._repr_html_()


def test_a_scorer_without_a_bound_has_no_score_bound_and_no_plan():
    on_error = issue(ERROR, ROWS, WRONG, 3, "abcd", 0.05)
    assert on_error.better_rival == 2
    found = without_comparison(on_error, "average_precision")
    assert (found.score_bound, found.risk_bound) == (-np.inf, on_error.risk_bound)
    for part in found, withhold(found, "Because."), weaker(found, found, 1):
        assert (part.oracle_bound, part.better_rival) == (np.inf, None)
        assert part.contenders == (0, 1, 2, 3)
        assert type(part).from_dict(part.to_dict()).oracle_bound == np.inf
        assert "oracle_bound=inf" in repr(part)
    with pytest.raises(ValueError, match="'average_precision' has no bound"):
        found.required_validation_size(0.01)


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        ("accuracy", 2),
        ("balanced_accuracy", 4),
        ("f1", 2),
        ("roc_auc", 2),
        ("neg_log_loss", 2),
        ("cost", 2),
    ],
)
@pytest.mark.parametrize("identical", [False, True])
def test_the_planned_size_reaches_the_target(name, n_classes, identical):
    """Each row has a twin on which the two candidates trade places, so that they tie exactly."""
    half = problem_with(n_classes, n_rows=150, skills=(1.5, 1.5))
    outputs = half.outputs[[0, 0]] if identical else half.outputs
    holdout = half.holdout.subset(np.tile(np.arange(150), 2))
    tied = Problem(holdout, np.concatenate([outputs, outputs[::-1]], axis=1))
    pilot = tied.certificate(name)
    larger = tied.take(np.tile(np.arange(300), 10)).certificate(name)
    assert 1500 < pilot.required_validation_size(larger.oracle_bound) < 4500
    assert pilot.required_validation_size(pilot.worst_loss) == 300
