"""The slow versions write out a cost for every possible row, and try every corner of a box."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest, entropy
from sklearn import metrics

from marginselect.bounds import boxes, mean_upper_bound

from .outcomes import all_counts, distributions, probabilities, worst_miss_rate
from .test_ratios import slow_ratio

ALPHA = 0.02


def sample(shares, seed=0, m=200):
    """Labels and two models' answers, of which a few are no class."""
    rng, n_classes = np.random.default_rng(seed), len(shares)
    labels = rng.choice(n_classes, m, p=shares)
    guesses = rng.integers(n_classes + 1, size=(2, m))
    return labels, list(np.where(rng.random(m) * rng.random((2, m)) < 0.6, labels, guesses))


def interval(hits, n, tail):
    return tuple(binomtest(int(hits), int(n)).proportion_ci(1 - 2 * tail)) if n else (0, 1)


def share_box(codes, n_codes, tail):
    return [interval(np.sum(codes == k), len(codes), tail) for k in range(n_codes)]


def gaffke(cost, labels, answers, n_classes, alpha):
    rows = product(range(n_classes), *[range(n_classes + 1)] * len(answers))
    table = {row: cost(*row) for row in rows}
    values = [table[row] for row in zip(labels, *answers, strict=True)]
    return mean_upper_bound(values, top=max(table.values()), delta=alpha)


def mean_range(shares, costs):
    rest = 1 - sum(low for low, _ in shares)
    ends = [sum(s[0] * c[end] for s, c in zip(shares, costs, strict=True)) for end in (0, 1)]
    return ends[0] + rest * min(c[0] for c in costs), ends[1] + rest * max(c[1] for c in costs)


def mismatch(first, second):
    one = mean_range(first, [(1 - high, 1 - low) for low, high in second])
    other = mean_range(second, [(1 - high, 1 - low) for low, high in first])
    return max(one[0], other[0]), min(one[1], other[1])


SHARES = pytest.mark.parametrize("shares", [(0.7, 0.3), (0.5, 0.3, 0.15, 0.05)])


@SHARES
@pytest.mark.parametrize("n_models", [1, 2])
@pytest.mark.parametrize(("fp", "fn"), [(0.5, 0.5), (1, 0), (1, 1)])
def test_weighted_averages_against_the_slow_version(shares, n_models, fp, fn):
    (labels, answers), n_classes = sample(shares), len(shares)
    answers = answers[:n_models]

    def ratios(said):
        for k in range(n_classes):
            right = np.sum((said == k) & (labels == k))
            touching = np.sum((said == k) | ((labels == k) & (fn > 0)))
            ends = interval(touching - right, touching, ALPHA / 10 / n_classes / n_models)
            yield [fp * end / (fp * end + 1 - end) for end in ends]
        yield [1]

    tables = [list(ratios(said)) for said in answers]

    def cost(y, *said):
        costs = [
            [(y != own) * (fn + fp + (1 - fn) * a - fp * b) for a, b in product(r[y], r[own])]
            for own, r in zip(said, tables, strict=True)
        ]
        return max(costs[0]) - sum(min(own) for own in costs[1:])

    found = boxes.weighted_average_limit(labels, answers, n_classes, ALPHA, fp, fn)
    assert found == pytest.approx(gaffke(cost, labels, answers, n_classes, 0.8 * ALPHA), abs=1e-7)


def slow_kappa(labels, said, n_classes, alpha):
    m, tail = len(labels), alpha / 20 / n_classes
    true, given = (np.bincount(own, minlength=9)[:n_classes] / m for own in (labels, said))
    off_true = abs(np.transpose(share_box(labels, n_classes, tail * (1 + (n_classes == 2)))) - true)
    off_given = abs(np.transpose(share_box(said, n_classes, tail)) - given)
    s = np.sum(off_true.max(axis=0) * off_given.max(axis=0))
    h = sum(side.max() for side in (*off_true, *off_given))
    eta = s + min(2 * s, h / (m + 1) + h * np.sqrt(np.log(5 / alpha) / (2 * m)))

    def unit(y, answer):
        b = 1 - given[y] - [*true, 0][answer] + true @ given - eta
        return (y != answer) + max(-b, 0), max(b, 0)

    corners = [unit(*row) for row in product(range(n_classes), range(n_classes + 1))]
    return slow_ratio(
        *np.transpose(list(map(unit, labels, said, strict=True))), corners, 0.6 * alpha
    )


def slow_pair(labels, answers, n_classes, alpha, is_mcc):
    tail = alpha / 40
    true = [*share_box(labels, n_classes, tail / (n_classes - (n_classes == 2))), (0, 0)]
    own, theirs = (share_box(said, n_classes + 1, tail / (n_classes + 1)) for said in answers)
    error = interval(np.sum(answers[1] != labels), len(labels), tail)
    chance = mismatch(true, theirs)
    splits = [np.array([0, box[-1][1] ** 2]) for box in (true, own, theirs)]
    a, b_own, b_theirs = np.sqrt(
        [mismatch(box, box) for box in (true, own, theirs)] + np.array(splits)
    )
    scores = [(c - e) / (x * z) for c, e, x, z in product(chance, error, a, b_theirs)]
    scores = np.clip(scores, *np.array([-1, 1]) * min(b_theirs[1] / a[0], 1))
    taus = [s * x / (v + z) for s, x, v, z in product(scores, a, b_own, b_theirs)]
    losses = [min(e / c, 2) for e, c in product(error, chance)]
    t = np.add(own, theirs)

    def cost(y, p, r):
        if p == r:
            return 0
        gaps = [x - z for x, z in product(true[p], true[r])]
        extra = max(loss * gap for loss, gap in product(losses, gaps))
        if is_mcc:
            extra = max(gaps) - min(tau * (x - z) for tau, x, z in product(taus, t[p], t[r]))
        return int(p != y) - int(r != y) + extra

    scales = a * b_own if is_mcc else mismatch(true, own)
    limit = gaffke(cost, labels, answers, n_classes, 0.8 * alpha)
    if is_mcc:
        limit += max(np.outer(taus, splits[1]).flat) - min(np.outer(taus, splits[2]).flat)
    return max(limit / scale for scale in scales)


def slow_mcc(labels, said, end, tail):
    """From one end of the intervals on recall and precision of both classes."""
    rates = []
    for k, column in product((0, 1), (labels, said)):
        rates.append(interval(np.sum((labels == k) & (said == k)), np.sum(column == k), tail)[end])
    return np.sqrt(np.prod(rates)) - np.sqrt(np.prod(1 - np.array(rates)))


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.92, 0.08), (0.5, 0.3, 0.15, 0.05)])
def test_kappa_and_mcc_against_the_slow_versions(shares):
    (labels, answers), n_classes = sample(shares, m=400), len(shares)
    level = ALPHA * (0.8 if n_classes == 2 else 1)
    kappa = [slow_kappa(labels, answers[0], n_classes, ALPHA)]
    kappa += [slow_pair(labels, answers, n_classes, ALPHA, False)]
    mcc = [slow_kappa(labels, answers[0], n_classes, level)]
    mcc += [slow_pair(labels, answers, n_classes, level, True)]
    if n_classes == 2:
        pick = np.where(answers[0] == 2, 1 - labels, answers[0])
        rival = np.where(answers[1] == 2, labels, answers[1])
        mcc[0] = min(mcc[0], 1 - slow_mcc(labels, pick, 0, ALPHA / 20))
        gap = slow_mcc(labels, rival, 1, ALPHA / 40) - slow_mcc(labels, pick, 0, ALPHA / 40)
        mcc[1] = min(mcc[1], gap)
    for bound, expected in (boxes.kappa_limit, kappa), (boxes.mcc_limit, mcc):
        found = [bound(labels, answers[:n], n_classes, ALPHA) for n in (1, 2)]
        assert found == pytest.approx(expected, abs=1e-6)


def test_average_precision_against_the_slow_version():
    rng = np.random.default_rng(0)
    positive = rng.random(150) < 0.4
    scores = np.round(2 * positive + rng.normal(size=150), 1)
    level, costs = ALPHA / 4 / sum(1 / i for i in range(1, 151)), np.zeros(150)
    for row in np.flatnonzero(positive):
        j, f = (np.sum((scores >= scores[row]) & side) for side in (positive, ~positive))
        true, false = interval(j, 150, level / j)[0], interval(f, 150, level / (f + 1))[1]
        costs[row] = false / (true + false)
    slow = slow_ratio(costs, positive, [(0, 0), (0, 1), (1, 1)], ALPHA / 2)
    assert boxes.average_precision_limit(positive, scores, ALPHA) == pytest.approx(slow, abs=1e-6)


@SHARES
@pytest.mark.parametrize("shift", [0, -0.5])
def test_a_relative_loss_against_the_slow_version(shares, shift):
    labels, n_classes = sample(shares)[0], len(shares)
    losses = np.random.default_rng(1).random(200) ** 4 + shift
    box = share_box(labels, n_classes, ALPHA / 10 / (n_classes - (n_classes == 2)))
    low, high = mean_range(box, [(-np.log(high), -np.log(low)) for low, high in box])
    low = max(low, sum(min(-end * np.log(end) for end in ends) for ends in box))
    assert low < entropy(np.bincount(labels)) < high
    mean = mean_upper_bound(losses, delta=0.8 * ALPHA)
    found = boxes.relative_loss_limit(labels, losses, n_classes, ALPHA, lambda p: -np.log(p))
    assert found == pytest.approx(max(mean / low, mean / min(high, np.log(n_classes))), abs=1e-7)


def brier_d2_limit(labels, answers, n_classes, alpha):
    losses = (answers[0] != labels) - sum(1.0 * (said != labels) for said in answers[1:])
    return boxes.relative_loss_limit(labels, losses, n_classes, alpha, lambda p: (1 - p) / 2)


LIMITS = {
    "F1": (
        partial(boxes.weighted_average_limit, fp=0.5, fn=0.5),
        partial(metrics.f1_score, average="weighted"),
    ),
    "kappa": (boxes.kappa_limit, metrics.cohen_kappa_score),
    "MCC": (boxes.mcc_limit, metrics.matthews_corrcoef),
    "D2": (brier_d2_limit, metrics.d2_brier_score),
    "AP": (
        lambda y, said, _, alpha: boxes.average_precision_limit(y == 1, said[0], alpha),
        metrics.average_precision_score,
    ),
}


@pytest.mark.parametrize(
    ("name", "n_models", "m"),
    [(name, 1, 9) for name in LIMITS] + [(name, 2, 3) for name in LIMITS if name != "AP"],
)
def test_coverage_by_enumeration(name, n_models, m):
    """At such sizes only a very high level leaves a limit that can miss at all."""
    (bound, score), cells = LIMITS[name], np.indices([2] * (n_models + 1)).reshape(n_models + 1, -1)
    counts, chances = all_counts(m, cells.shape[1]), distributions(40, cells.shape[1]) + 1e-9
    chances /= chances.sum(axis=1, keepdims=True)
    limits = []
    for times in counts:
        labels, *answers = cells.repeat(times, axis=1)
        limits.append(bound(labels, answers, 2, 0.6))
    scores = np.array([[score(cells[0], s, sample_weight=w) for w in chances] for s in cells[1:]])
    truths = (scores[1] if n_models == 2 else 1) - scores[0]
    assert worst_miss_rate(probabilities(counts, chances), np.array(limits), truths) <= 0.6


@pytest.mark.parametrize("bound", [boxes.kappa_limit, boxes.mcc_limit])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_constant_model_has_a_score_of_zero_in_a_pair(bound, n_classes):
    labels = np.arange(3000) % n_classes
    good, constant = np.where(np.arange(3000) < 150, 0, labels), np.zeros(3000, dtype=int)
    assert bound(labels, [constant, good], n_classes, ALPHA) > 0.95
    assert bound(labels, [constant, constant], n_classes, ALPHA) >= 0
    assert -0.95 < bound(labels, [good, constant], n_classes, ALPHA) < 0
