"""Upper limits on losses whose cost on a row depends on unknown shares (construction F).

A box is a table whose two rows hold the lowest and highest values of some unknowns. `labels` and
`answers` hold class codes, and the code `n_classes` stands for an answer that is no class. With
one model's answers a limit is on its loss, and with two on the first's loss minus the second's.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import betaincinv

from .arguments import Floats, Integers, Mask
from .means import mean_limits
from .ratios import ratio_limits

_BOX_SHARE = 0.2  # of alpha
_RATES_SHARE = 0.2  # of alpha, for the second limit on two-class MCC
_TINY = 1e-100  # stands for a denominator of 0


def lowest_share(hits: Integers, n: int | Integers, alpha: float | Floats) -> Floats:
    """Clopper and Pearson's lower limit."""
    limits = betaincinv(np.maximum(hits, 1), n - hits + 1, alpha)
    return np.where(hits > 0, limits, 0.0)


def weighted_average_limit(
    labels: Integers,
    answers: Sequence[Integers],
    n_classes: int,
    alpha: float,
    fp: float,
    fn: float,
) -> float:
    """On the classes' ratios, weighted by their shares. A mistake costs `fp` in the class that
    was answered, and `fn`, which is the same or 0, in the true one."""
    costs, tops = [], []
    for said in answers:
        right = _count(labels[said == labels], n_classes)
        wrong = _count(said, n_classes) - right + (fn > 0) * (_count(labels, n_classes) - right)
        shares = _box(wrong, wrong + right, _BOX_SHARE * alpha / len(answers))
        ratios = np.column_stack([fp * shares / (fp * shares + 1 - shares), [1, 1]])
        by_label, by_answer = fn + fp + (1 - fn) * ratios, fp * ratios[::-1]
        costs.append((said != labels) * (by_label[:, labels] - by_answer[:, said]))
        tops.append(_largest_gap(np.append(by_label[1, :-1], -np.inf), by_answer[1]))
    values = costs[0][1] - sum(rival[0] for rival in costs[1:])
    return min(_mean_limit(values, tops[0], (1 - _BOX_SHARE) * alpha), 1.0)


def kappa_limit(
    labels: Integers, answers: Sequence[Integers], n_classes: int, alpha: float
) -> float:
    """On 1 - kappa. For one model it is below 1 or else 2, and so holds for 1 - MCC too."""
    if len(answers) == 2:
        return _agreement_pair_limit(labels, answers, n_classes, alpha, is_mcc=False)
    (said,), m = answers, len(labels)
    true, given = _count(labels, n_classes), _count(said, n_classes)
    errors = [np.abs(_label_box(labels, n_classes, alpha / 10) - true / m)]
    errors += [np.abs(_box(given, m, alpha / 10) - given / m)]
    product = errors[0].max(axis=0) @ errors[1].max(axis=0)
    spread = sum(own.max(axis=1).sum() for own in errors)
    slack = product + min(2 * product, spread * (1 / (m + 1) + np.sqrt(np.log(5 / alpha) / 2 / m)))
    by_label = given / m + slack - 1 - true @ given / m**2
    by_answer = np.append(true / m, 0)

    def units(is_wrong: Mask, b: Floats) -> tuple[Floats, Floats]:
        return is_wrong + np.maximum(-b, 0), np.maximum(b, 0)

    if_right = (by_label + by_answer[:-1]).max()
    if_wrong = _largest_gap(np.append(by_label, -np.inf), -by_answer)
    corners = np.column_stack(units(np.array([False, True]), -np.array([if_right, if_wrong])))
    a, b = units(said != labels, -by_label[labels] - by_answer[said])
    (limit,) = ratio_limits(a, b, corners=corners, alpha=0.6 * alpha).values()
    return limit if limit < 1 else 2.0


def mcc_limit(labels: Integers, answers: Sequence[Integers], n_classes: int, alpha: float) -> float:
    """On 1 - MCC. With two classes a second limit, from four rates, suits a rare class."""
    level = alpha * (1 - _RATES_SHARE) if n_classes == 2 else alpha
    if len(answers) == 1:
        limit = kappa_limit(labels, answers, n_classes, level)
    else:
        limit = _agreement_pair_limit(labels, answers, n_classes, level, is_mcc=True)
    if n_classes > 2:
        return limit
    level = (alpha - level) / len(answers)
    lowest, highest = _lowest_mcc(labels, answers[0] == labels, level), 1.0
    if len(answers) == 2:  # turning every answer round changes the sign
        highest = max(-_lowest_mcc(labels, answers[1] == 1 - labels, level), 0.0)
    return min(limit, highest - lowest) if lowest > 0 else limit


def relative_loss_limit(
    labels: Integers, losses: Floats, n_classes: int, alpha: float, cost: Callable[[Floats], Floats]
) -> float:
    """On the mean of `losses`, each at most 1, over that of predicting the classes' true shares.

    `cost` is what that prediction loses on a row, from the share of its class. It must fall as the
    share rises, and its product with the share must be concave.
    """
    shares = _label_box(labels, n_classes, _BOX_SHARE * alpha).clip(_TINY)
    ends = _mean_range(shares, cost(shares[::-1]))
    ends[0] = max(ends[0], (shares * cost(shares)).min(axis=0).sum())
    ends[1] = min(ends[1], cost(np.array(1 / n_classes)))
    limit = _mean_limit(losses, 1.0, (1 - _BOX_SHARE) * alpha)
    return np.inf if limit >= 0 and ends[0] < 1e-50 else (limit / ends.clip(_TINY)).max()


def average_precision_limit(positive: Mask, scores: Floats, alpha: float) -> float:
    """On 1 - average precision. The box is a band under the whole curve of precision."""
    m, thresholds = len(scores), np.sort(scores[positive])
    true = len(thresholds) - np.searchsorted(thresholds, thresholds)
    false = m - len(thresholds) - np.searchsorted(np.sort(scores[~positive]), thresholds)
    level = alpha / 4 / np.sum(1 / np.arange(1, m + 1))
    least_true = lowest_share(true, m, level / true)
    most_false = 1 - lowest_share(m - false, m, level / (false + 1))
    costs = most_false / (least_true + most_false)
    corners = [(0, 0), (0, 1), (1, 1)]
    return ratio_limits(costs, 1.0, corners=corners, alpha=alpha / 2).values()[0]


def _agreement_pair_limit(
    labels: Integers, answers: Sequence[Integers], n_classes: int, alpha: float, is_mcc: bool
) -> float:
    (pick, rival), m, level = answers, len(labels), _BOX_SHARE * alpha / 4
    true = np.column_stack([_label_box(labels, n_classes, level), [0, 0]])
    own, theirs = (_box(_count(said, n_classes + 1), m, level) for said in answers)
    error = _box(np.array([np.count_nonzero(rival != labels)]), m, level)[:, 0]
    chance = _mismatch(true, theirs)
    if is_mcc:
        # If the answers that are no class differ from each other, B rises by up to their share².
        of_true, of_own, of_theirs = (
            np.sqrt(_mismatch(box, box) + [0, box[1, -1] ** 2]) for box in (true, own, theirs)
        )
        most = min(of_theirs[1] / of_true[0], 1.0)  # small if the rival is nearly constant
        score = _product(chance - error[::-1], 1 / (of_true * of_theirs)).clip(-most, most)
        slopes = _product(score, of_true / (of_own + of_theirs)[::-1])
        tables = [true - np.sort(slope * (own + theirs), axis=0)[::-1] for slope in slopes]
        scale = of_true * of_own
        extra = max(slopes[1], 0) * own[1, -1] ** 2 - min(slopes[0], 0) * theirs[1, -1] ** 2
    else:
        tables = [loss * true for loss in (error / chance[::-1]).clip(0, 2)]
        scale, extra = _mismatch(true, own), 0.0
    rows = np.flatnonzero(pick != rival)  # the others cost nothing
    values = np.zeros(m)
    values[rows] = np.max([high[pick[rows]] - low[rival[rows]] for low, high in tables], axis=0)
    values += (pick != labels).astype(float) - (rival != labels)
    never_right = np.arange(n_classes + 1) == n_classes
    top = 1 + max(_largest_gap(high, low + never_right) for low, high in tables)
    limit = _mean_limit(values, max(top, 0.0), (1 - _BOX_SHARE) * alpha) + extra
    return 2.0 if limit >= 0 and scale[0] < 1e-25 else min((limit / scale).max(), 2.0)


def _lowest_mcc(labels: Integers, is_right: Mask, alpha: float) -> float:
    """With two classes, MCC rises with the recall and the precision of each."""
    right, wrong = _count(labels[is_right], 2), _count(labels[~is_right], 2)
    rates = lowest_share(right, right + np.array([wrong, wrong[::-1]]), alpha / 4)
    return np.sqrt(rates.prod()) - np.sqrt((1 - rates).prod())


def _count(codes: Integers, n_classes: int) -> Integers:
    return np.bincount(codes, minlength=n_classes)[:n_classes]


def _box(hits: Integers, n: int | Integers, alpha: float) -> Floats:
    """Limits on binomial shares, which all hold except with probability `alpha`."""
    level = alpha / (2 * len(hits))
    return np.array([lowest_share(hits, n, level), 1 - lowest_share(n - hits, n, level)])


def _label_box(labels: Integers, n_classes: int, alpha: float) -> Floats:
    """With two classes, the limits on one share are those on the other, and are paid for once."""
    return _box(_count(labels, n_classes), len(labels), 2 * alpha if n_classes == 2 else alpha)


def _mean_range(shares: Floats, costs: Floats) -> Floats:
    """The range of a mean cost. What the lowest shares leave over may lie in any class."""
    return costs @ shares[0] + (1 - shares[0].sum()) * np.array([costs[0].min(), costs[1].max()])


def _mismatch(first: Floats, second: Floats) -> Floats:
    """The range of the chance that two independent classes, with shares in these boxes, differ."""
    one, other = _mean_range(first, 1 - second[::-1]), _mean_range(second, 1 - first[::-1])
    return np.array([max(one[0], other[0]), min(one[1], other[1])]).clip(_TINY)


def _product(first: Floats, second: Floats) -> Floats:
    return np.sort(np.outer(first, second), axis=None)[[0, -1]]


def _largest_gap(highs: Floats, lows: Floats) -> float:
    """The largest highs[j] - lows[k] for which j is not k."""
    first, second = np.argsort(lows)[:2]
    return max(np.delete(highs, first).max() - lows[first], highs[first] - lows[second])


def _mean_limit(values: Floats, top: float, alpha: float) -> float:
    return mean_limits(np.minimum(values, top), top=top, alpha=alpha).values()[0]
