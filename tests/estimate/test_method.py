"""The bootstrap on made-up outputs, whose true scores are known."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.metrics import get_scorer

from marginselect import Estimate
from marginselect._estimate.bootstrap import OutOfFold, far_behind
from marginselect._estimate.method import assess
from marginselect._estimate.pooling import poolable
from marginselect._scores import vectorise
from tests.support import misses_too_often


def vector(name):
    return vectorise(get_scorer(name), np.arange(2))


def sample(y, outputs, pick=0, name="accuracy", units=None, weights=None, refit=None, n_folds=5):
    """By default the refit is perfect on its own rows."""
    if not isinstance(outputs, dict):
        outputs = {j: np.array_split(own, n_folds) for j, own in enumerate(outputs)}
    units = np.arange(len(y)) if units is None else units
    weights = np.ones(len(y)) if weights is None else weights
    refit = y.astype(outputs[pick][0].dtype) if refit is None else refit
    return OutOfFold(vector(name), y, units, weights, outputs, pick, refit)


def estimate(*args, seed=0, search=Estimate(), **keywords):  # noqa: B008
    return assess(search, {"score": sample(*args, **keywords)}, seed)


def guesses(seed, accuracy, n_candidates=1, n_rows=200):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    return y, np.where(rng.random((n_candidates, n_rows)) < accuracy, y, 1 - y)


def best(y, outputs):
    return int((outputs == y).sum(axis=1).argmax())


def test_it_agrees_with_a_slow_bootstrap_of_the_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    outputs = y + rng.normal(size=(3, 400))
    wins = (outputs[:, y == 1, None] > outputs[:, None, y == 0]).astype(float)
    pick, plain, harsh = wins.mean(axis=(1, 2)).argmax(), [], []
    for _ in range(1000):
        counts = rng.multinomial(400, np.full(400, 1 / 400))
        winner = (wins @ counts[y == 0] @ counts[y == 1]).argmax()
        left = wins[winner][np.ix_(counts[y == 1] == 0, counts[y == 0] == 0)]
        plain.append(left.mean())
        harsh.append(left.sum() / (left.size + max(left.shape)))
    found = estimate(y, outputs, pick, "roc_auc")
    assert found.uncorrected_score == pytest.approx(metrics.roc_auc_score(y, outputs[pick]))
    assert found.score == pytest.approx(np.mean(plain), abs=0.005)
    assert found.lower_bound == pytest.approx(np.quantile(harsh, 0.05), abs=0.012)


def test_the_luck_of_the_best_of_many_is_taken_off_and_the_bounds_hold():
    found = []
    for seed in range(40):
        y, outputs = guesses(seed, 0.7, 20)
        found.append(estimate(y, outputs, best(y, outputs), seed=seed))
    assert np.mean([own.uncorrected_score for own in found]) > 0.75
    assert np.mean([own.score for own in found]) == pytest.approx(0.7, abs=0.012)
    assert not misses_too_often([own.lower_bound > 0.7 for own in found], 0.05)
    assert not misses_too_often([own.interval[1] < 0.7 for own in found], 0.025)
    assert np.mean([own.lower_bound for own in found]) > 0.6


@pytest.mark.parametrize("others_steer", [False, True])
def test_another_scorer_loses_the_luck_that_it_shares_with_the_pick(others_steer):
    scores = []
    for seed in range(20):
        y, outputs = guesses(seed, 0.7, 20)
        pick = best(y, outputs)
        picking = guesses(seed, np.linspace(0.9, 0.5, 20)[:, None], 20)[1]
        samples = {
            "first": sample(y, picking if others_steer else outputs, pick),
            "other": sample(y, outputs, pick, "balanced_accuracy"),
        }
        scores.append(assess(Estimate(), samples, seed, others_steer=others_steer).others["other"])
    assert np.mean([own.score for own in scores]) == pytest.approx(0.7, abs=0.02)


def test_a_race_cannot_hide_the_luck_of_its_first_fold():
    scores = []
    for seed in range(20):
        y, outputs = guesses(seed, 0.5, 32)
        finalists = np.argsort((outputs == y)[:, :100].sum(axis=1))[-2:]
        parts = {
            j: [own[:100], own[100:] if j in finalists else None] for j, own in enumerate(outputs)
        }
        pick = finalists[best(y, outputs[finalists])]
        filled = poolable(parts, vector("accuracy"), np.arange(200))
        scores.append(estimate(y, filled, pick, seed=seed).score)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.02)  # the finalists alone give 0.55


def test_a_borrowed_ranking_takes_the_borrowers_scale():
    parts = {0: [np.array([0.1, 0.9, 0.5])] * 2, 1: [np.array([30.0, -10.0, 20.0]), None]}
    assert poolable(parts, vector("roc_auc"), np.arange(6))[1][1].tolist() == [-10, 30, 20]


def test_folds_are_ranked_apart_only_if_their_models_differ_in_level():
    rng = np.random.default_rng(0)
    y, groups = rng.integers(2, size=1000), np.arange(1000) // 50
    scores = y + rng.normal(size=1000)

    def pooled_auc(outputs, units):
        parts = poolable({0: np.split(outputs, 5)}, vector("roc_auc"), units)[0]
        return metrics.roc_auc_score(y, np.concatenate(parts))

    truth, rows = metrics.roc_auc_score(y, scores), np.arange(1000)
    assert pooled_auc(scores, rows) == truth
    assert pooled_auc(scores + 100 * (rows // 200), rows) == pytest.approx(truth, abs=0.005)
    by_site = scores + 2 * rng.normal(size=20)[groups]  # new rows have these shifts too
    assert pooled_auc(by_site, groups) == metrics.roc_auc_score(y, by_site)


@pytest.mark.parametrize("many_rows", [20_000, 0])
def test_a_clear_winner_that_was_passed_over_does_not_hide_the_luck_of_the_pick(
    monkeypatch, many_rows
):
    monkeypatch.setattr("marginselect._estimate.bootstrap._MANY_ROWS", many_rows)
    scores = []
    for seed in range(20):
        y, outputs = guesses(seed, np.array([[0.95]] + [[0.7]] * 20), 21)
        scores.append(estimate(y, outputs, 1 + best(y, outputs[1:]), seed=seed).score)
    assert np.mean(scores) == pytest.approx(0.7, abs=0.015)


def test_a_pick_that_is_not_the_best_is_judged_by_its_own_score_and_spread():
    y, outputs = guesses(0, np.array([[1.0], [0.6]]), 2)
    found, alone = estimate(y, outputs, 1), estimate(y, outputs[1:])
    assert found.score == pytest.approx(np.mean(outputs[1] == y))
    assert found.lower_bound == pytest.approx(alone.lower_bound)


def test_no_mistake_does_not_mean_a_perfect_model():
    y, outputs = guesses(0, 1.0, n_rows=100)
    found = estimate(y, outputs)
    assert found.score == found.interval[1] == 1
    assert 0.95 < found.lower_bound <= 0.05 ** (1 / 100)
    assert estimate(y, 1 - outputs).interval[1] > 0.02


def test_an_unlucky_refit_has_its_shortfall_taken_off():
    y, outputs = guesses(0, np.array([[0.9], [0.7]]), 2)
    usual, unlucky = estimate(y, outputs[:1]), estimate(y, outputs[:1], refit=outputs[1])
    shortfall = np.mean(outputs[0] == y) - np.mean(outputs[1] == y)
    assert unlucky.score == pytest.approx(usual.score - shortfall)
    assert unlucky.lower_bound == pytest.approx(usual.lower_bound - shortfall)


def test_rows_of_one_unit_count_once_and_weights_have_no_scale():
    y, outputs = guesses(0, 0.8, 3, n_rows=100)
    once = estimate(y, outputs)
    units = np.arange(100).repeat(6)
    again = estimate(y[units], outputs[:, units], units=units, weights=np.full(600, 0.01))
    assert again.interval == pytest.approx(once.interval)


def test_folds_that_disagree_on_recall_widen_its_bound():
    y = np.tile([0, 1], 1000)
    rng = np.random.default_rng(0)
    steady = (rng.random(2000) < 0.6) * 1
    erratic = (rng.random(2000) < np.repeat([0.3, 0.9, 0.6, 0.8, 0.4], 400)) * 1
    assert estimate(y, [steady], name="recall").lower_bound > 0.5
    assert estimate(y, [erratic], name="recall").lower_bound < 0.3


def test_average_precision_on_few_positives_still_loses_its_luck():
    found = []
    for seed in range(10):
        y, outputs = (np.arange(200) % 10 == 0) * 1, np.random.default_rng(seed).random((2, 200))
        outputs[1] = outputs[0] + 0.3 * outputs[1]
        pick = np.argmax([vector("average_precision").score(y, own) for own in outputs])
        found.append(estimate(y, outputs, pick, "average_precision"))
    assert all(own.score < own.uncorrected_score for own in found)


def test_enclosing_searches_and_dropped_candidates_share_delta():
    y, outputs = guesses(0, 0.8)
    usual = estimate(y, outputs)
    enclosed = estimate(y, outputs, search=Estimate(n_settings=50))
    assert enclosed.lower_bound == estimate(y, outputs, search=Estimate(delta=0.001)).lower_bound
    assert (
        assess(Estimate(), {"s": sample(y, outputs)}, 0, n_dropped=49).interval == enclosed.interval
    )
    ratio = (usual.score - enclosed.lower_bound) / (usual.score - usual.lower_bound)
    assert ratio == pytest.approx(3.09 / 1.645, rel=0.15)


def test_the_lead_is_given_only_for_metrics_on_which_it_holds():
    y, outputs = guesses(0, np.array([[0.9], [0.6]]), 2, n_rows=1000)
    samples = {name: sample(y, outputs, name=name) for name in ("accuracy", "recall")}
    found = assess(Estimate(against="plain"), samples, 0, against=1)
    assert 0.2 < found.lead_bound < 0.3
    assert found.others["recall"].lead_bound is None
    assert assess(Estimate(against="plain"), samples, 0, against=1, n_dropped=1).lead_bound is None


def test_the_lead_allows_for_a_rival_whose_refit_may_be_lucky():
    """Each fit of the rival, the refit included, draws its accuracy anew."""
    misses = []
    for seed in range(60):
        *of_folds, of_refit = np.random.default_rng([seed, 1]).uniform(0.55, 0.85, 6)
        accuracies = np.array([[0.9] * 5, of_folds]).repeat(400, axis=1)
        y, outputs = guesses(seed, accuracies, 2, n_rows=2000)
        found = assess(Estimate(against="plain"), {"accuracy": sample(y, outputs)}, 0, against=1)
        misses.append(found.lead_bound > 0.9 - of_refit)
    assert not misses_too_often(misses, 0.05)
    y, outputs = guesses(0, np.array([[0.9, 0.9], [0.3, 0.8]]).repeat(100, axis=1), 2)
    halves = {"accuracy": sample(y, outputs, n_folds=2)}
    assert assess(Estimate(against="plain"), halves, 0, against=1).lead_bound == -1


Y, OUTPUTS = guesses(0, 0.8)
ONE_POSITIVE = (np.arange(200) == 0) * 1


@pytest.mark.parametrize(
    ("y", "outputs", "keywords", "reason"),
    [
        (Y, OUTPUTS, {"units": np.arange(200) // 20}, "only 10 independent"),
        (Y, OUTPUTS, {"weights": np.where(np.arange(200) < 5, 1000.0, 1)}, "only 5 independent"),
        (Y, OUTPUTS, {"n_folds": 200}, "leave-one-out"),
        (Y, OUTPUTS, {"n_folds": 40, "units": np.arange(200) // 5}, "leave-one-out"),
        (*guesses(0, 0.6), {"name": "f1"}, "always predicting"),
        (Y, OUTPUTS, {"name": "positive_likelihood_ratio"}, "likelihood ratio"),
        (ONE_POSITIVE, [np.linspace(0, 1, 200)], {"name": "roc_auc"}, "so few rows"),
        ((np.arange(200) < 3) * 1, [np.linspace(1, 0, 200)], {"name": "roc_auc"}, "so few rows"),
    ],
)
def test_there_is_no_bound_where_the_method_fails(y, outputs, keywords, reason):
    found = estimate(y, outputs, **keywords)
    assert reason in found.withheld and reason in " ".join(str(found).split())
    assert (found.lower_bound, *found.interval) == (-np.inf, -np.inf, np.inf)
    assert Estimate.from_dict(found.to_dict()) == found


def test_f1_has_a_bound_on_a_clear_signal():
    assert 0.7 < estimate(*guesses(0, 0.9), name="f1").lower_bound < 0.9


def test_many_classes_do_not_make_a_shift_between_folds_likelier():
    scorer, n_changed = vectorise(get_scorer("roc_auc_ovr"), np.arange(30)), 0
    for seed in range(60):
        parts = np.split(np.random.default_rng(seed).random((200, 30)), 5)
        n_changed += poolable({0: parts}, scorer, np.arange(200))[0][0] is not parts[0]
    assert n_changed <= 3  # a quarter of them, at 1% a class


@pytest.mark.parametrize("n_repeats", [1, 10])
def test_a_close_rival_is_hardly_ever_taken_for_hopeless(n_repeats):
    """The rivals trail by two standard errors of all the rows, and so win some resamples."""
    noise = np.random.default_rng(0).normal(size=(2000, n_repeats, 5)) * np.sqrt(5)
    scores = (noise - noise.mean(axis=2, keepdims=True) - 2).reshape(2000, -1)
    scores[:4] = [[0], [-50], [np.nan], [-np.inf]]
    behind = far_behind(scores, 0, np.full(20_000, n_repeats))
    assert behind & {0, 1, 2} == {1}
    assert len(behind) < 40
    assert not far_behind(scores, 0, np.full(19_999, n_repeats))
