"""Whether test rows were given to `fit`, which may have been long ago and in another process."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binom

from .._inputs.estimators import Features
from .._labels import Labels, encode
from .._private import take
from ..bounds.arguments import Mask
from .copies import are_too_many, find_copies
from .row_keys import Keys, row_keys

_LABEL = np.uint64(0xFFFF)  # the bits of a key that stand for the label and not the features
_IMPLAUSIBLE = 1e-4  # the chance that new rows are taken for fitted ones
_LEAST_OVERLAP = 0.1  # of the distinct test rows. Fewer are only set aside
_OTHERWISE = "If you know that they are new, pass the predictions to marginselect.certify."


def remember_rows(tables: Sequence[Features], labels: Labels) -> Keys | None:
    """Sorted keys for the rows of all tables; None if they cannot be read."""
    try:
        return np.sort(_keys(tables, labels))
    except Exception:  # a user's container can raise anything, and review_test_rows then withholds
        return None


def remember_features(X: Features | None, columns: Labels | None) -> Keys | None:
    """The same for one table without labels, whose `columns` may be in any order."""
    try:
        return None if X is None else np.sort(row_keys(_ordered(X, columns), True) & ~_LABEL)
    except Exception:
        return None


def review_test_rows(
    remembered: Keys | None,
    X: Features,
    labels: Labels,
    has_groups: bool,
    columns: Labels | None = None,
    is_guessed: bool = False,
    others: Sequence[Keys | None] = (),
) -> tuple[list[Mask], str | None]:
    """Sets of test rows that a bound must also hold without; or why there can be no bound.

    `columns` are the names that `fit` saw. If `is_guessed`, some labels are a model's answers.
    `others` are from `remember_features`, for rows that `fit` has read in another place or form.
    """
    unlabelled = [table for table in others if table is not None]
    if remembered is None or len(unlabelled) < len(others):
        return [], f"the selector has no record of its rows to check the test rows by. {_OTHERWISE}"
    codes = encode(labels)[1]
    try:
        X = _ordered(X, columns)
        keys = _keys([X], labels)
        first = np.searchsorted(remembered, keys & ~_LABEL)
        n_equal = np.searchsorted(remembered, keys | _LABEL, side="right") - first
        n_same = np.searchsorted(remembered, keys, side="right") - np.searchsorted(remembered, keys)
        occurs = np.any([n_equal > 0, *(np.isin(keys & ~_LABEL, own) for own in unlabelled)], 0)
        ids = find_copies([X], codes, elsewhere=(occurs, n_equal > n_same, len(remembered)))
    except Exception as error:  # a user's container can raise anything
        return [], f"the test rows could not be checked ({error!r}). {_OTHERWISE}"
    if is_guessed:
        remembered, keys = remembered & ~_LABEL, keys & ~_LABEL
    if _overlap(remembered, keys):
        return [], (
            f"{np.sum(n_same > 0)} of the {len(keys)} test rows equal rows that were given to fit, "
            "too many for chance. Use rows that the search never saw."
        )
    if any(_overlap(table, keys & ~_LABEL) for table in unlabelled):
        return [], (
            "the test rows were given to fit, in X or in a parameter such as eval_set. Use rows "
            "that the search never saw."
        )
    suspects = ids < 0 if has_groups else ids != np.arange(len(ids))
    if are_too_many(suspects, codes):
        return [], (
            f"{suspects.sum()} of the {len(keys)} test rows, and most of those of one class, look "
            "like copies of rows that were given to fit, or of each other. Remove the copies "
            f"before you split the rows. {_OTHERWISE}"
        )
    return [suspects] if suspects.any() else [], None


def _ordered(X: Features, columns: Labels | None) -> Features:
    """A ColumnTransformer takes its columns in any order."""
    if columns is not None and hasattr(X, "columns") and list(X.columns) != list(columns):
        return take(X, list(columns), axis=1)
    return X


def _keys(tables: Sequence[Features], labels: Labels) -> Keys:
    features = np.concatenate([row_keys(table, rounded=True) for table in tables])
    if len(features) != len(labels):
        raise ValueError(f"{len(features)} rows were read for {len(labels)} labels")
    return (features & ~_LABEL) | (row_keys(labels) & _LABEL)


def _overlap(remembered: Keys, keys: Keys) -> bool:
    """Whether these are the fitted rows, or share more with them than a random split would.

    Of the rows that occur twice in all, a random split parts a known share, however they came to
    repeat. A fitted row that is tested again is always parted from its twin.
    """
    if np.array_equal(remembered, np.sort(keys)):
        return True
    distinct, counts = np.unique(np.concatenate([remembered, keys]), return_counts=True)
    pairs = distinct[counts == 2]
    tested, n_tested = np.unique(keys, return_counts=True)
    n_parted = np.isin(tested[n_tested == 1], pairs).sum()
    n_rows = len(remembered) + len(keys)
    chance = 2 * len(remembered) * len(keys) / (n_rows * (n_rows - 1))
    is_implausible = binom.sf(n_parted - 1, len(pairs), chance) < _IMPLAUSIBLE
    return bool(is_implausible and n_parted >= _LEAST_OVERLAP * len(tested))
