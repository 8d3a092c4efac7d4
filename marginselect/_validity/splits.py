"""Whether a split of a user's `cv` can support a bound."""

import numpy as np
from scipy.stats import chi2, hypergeom
from sklearn.model_selection import PredefinedSplit, StratifiedShuffleSplit, TimeSeriesSplit

from ..bounds.arguments import Positions

_IMPLAUSIBLE = 1e-6  # the chance that a random split is taken for a sorted one
_LONG_RUN = 10  # a shuffle all but never draws this many rows in a row, in order
_TINY_CLASS = 8  # rows or groups; the classes with fewer are those that stratifying helps most
_MOST_HELP = 0.45  # in units of the noise. Set by simulation, as the manual says


def split_flaw(
    cv: object,
    codes: Positions,
    groups: Positions | None,
    train: Positions,
    validation: Positions,
) -> str | None:
    """Why no bound can hold on this split, with the fix. `codes` numbers each row's class."""
    if isinstance(cv, TimeSeriesSplit):
        return (
            "TimeSeriesSplit means that the rows depend on time, so they are not independent "
            "draws. If whole periods or series are independent, pass them as groups instead."
        )
    uses = np.bincount(validation, minlength=len(codes))
    if uses[train].any():
        return "the validation rows of cv overlap its training rows. Use disjoint splits."
    if uses.max() > 1:
        return "the validation rows of cv repeat. List each validation row once."
    if groups is not None and np.isin(groups[validation], groups[train]).any():
        return (
            "cv puts rows of one group in both training and validation. Use a group "
            "splitter such as GroupKFold, an integer cv, or no cv."
        )
    if _stratifying_helps(cv, codes, groups, train, validation):
        return (
            "cv is stratified and many classes are tiny, so the other rows of a validation row's "
            "class are kept in training, which makes it easier than a new row. Use an integer cv, "
            "which shuffles without stratifying, or no cv."
        )
    if groups is not None:
        return None
    if _keeps_row_order(cv, validation):
        return (
            f"{type(cv).__name__} does not shuffle, so the validation rows are no random sample "
            "if the rows are in any order, such as by date. Use a splitter with shuffle=True, "
            "or an integer cv."
        )
    if _class_mix_is_implausible(codes, validation):
        return (
            "the class mix of the validation rows of cv is far from that of y, as when sorted "
            "rows are split without shuffling. Shuffle the splitter, or use an integer cv."
        )
    if isinstance(cv, StratifiedShuffleSplit) and _rounding_skews_class_mix(codes, validation):
        return (
            "StratifiedShuffleSplit rounds each class's number of validation rows, which with "
            "classes this small leaves some of them out every time. Use ShuffleSplit or no cv."
        )
    return None


def _stratifying_helps(
    cv: object, codes: Positions, groups: Positions | None, train: Positions, validation: Positions
) -> bool:
    """Judged on a learner that errs on a class with k training rows once in k + 1 times."""
    n_classes = codes.max() + 1

    def class_sizes(rows: Positions) -> Positions:
        own = codes[rows]
        if groups is not None:  # a group counts once
            own = np.unique(groups[rows] * n_classes + own) % n_classes
        return np.bincount(own, minlength=n_classes)

    trained, held = class_sizes(train), class_sizes(validation)
    sizes = np.maximum(trained + held, 1)
    share = held.sum() / (held.sum() + trained.sum())
    spread = (held - share * sizes) ** 2 / (sizes * share * (1 - share))
    is_too_even = chi2.cdf(spread[sizes > 1].sum(), np.sum(sizes > 1) - 1) < 1e-3
    if not is_too_even and "Stratified" not in type(cv).__name__:
        return False
    errors_at_random = held * (1 - share**sizes) / (sizes * (1 - share))
    saved = errors_at_random - held / (1 + trained)
    return bool(saved[sizes < _TINY_CLASS].sum() > _MOST_HELP * np.sqrt(1 + errors_at_random.sum()))


def _keeps_row_order(cv: object, validation: Positions) -> bool:
    """Listed and predefined splits are the user's own choice of rows, as `X_val` is."""
    if not hasattr(cv, "split") or isinstance(cv, PredefinedSplit):
        return False
    if hasattr(cv, "shuffle"):
        return not cv.shuffle
    return len(validation) >= _LONG_RUN and bool(np.all(np.diff(validation) == 1))


def _rounding_skews_class_mix(codes: Positions, validation: Positions) -> bool:
    """Whether the classes that fall short lack more rows than half an error count's usual noise."""
    expected = np.bincount(codes) * len(validation) / len(codes)
    held = np.bincount(codes[validation], minlength=len(expected))
    lacking = np.maximum(expected - held, 0).sum()
    return bool(lacking > max(1, np.sqrt(len(validation)) / 4))


def _class_mix_is_implausible(codes: Positions, validation: Positions) -> bool:
    totals = np.bincount(codes)
    held = np.bincount(codes[validation], minlength=len(totals))
    draw = len(codes), totals, len(validation)
    rarest = min(hypergeom.cdf(held, *draw).min(), hypergeom.sf(held - 1, *draw).min())
    return bool(2 * len(totals) * rarest < _IMPLAUSIBLE)
