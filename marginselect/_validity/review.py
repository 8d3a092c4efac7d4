"""Whether folds can support a bound, given how their candidates and rows came about.

A flaw is a sentence that says why they cannot, with the fix.
"""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._inputs.candidates import Candidate
from .._inputs.data import Data
from .._inputs.folds import Fold
from .._labels import encode
from ..bounds.arguments import Mask, Positions
from .candidates import frozen_flaw
from .copies import MANY_COPIES, are_too_many, find_copies
from .eval_sets import eval_set_flaw
from .splits import split_flaw


def find_flaw(
    candidates: Sequence[Candidate], data: Data, folds: Sequence[Fold], cv: object
) -> str | None:
    """The first flaw of any of these folds, other than copied rows."""
    if flaw := eval_set_flaw(candidates, data, folds):
        return flaw
    if data.given is not None:
        if data.rows.groups is None:
            return None
        return (
            "groups describes X, so the groups of the X_val rows are unknown. Put all rows in X "
            "and groups, and mark the validation rows with cv=[(train, validation)]."
        )
    if cv is not None and not isinstance(cv, Integral):
        codes = _class_codes(data)
        for fold in folds:
            if flaw := split_flaw(cv, codes, data.rows.groups, *_positions(data, fold)):
                return flaw
    return frozen_flaw(candidates)


def copy_ids(
    candidates: Sequence[Candidate], data: Data, has_outer_steps: bool
) -> tuple[Positions, str | None]:
    """For each row of `X` and then `X_val`, the position of the first of its suspected copies."""
    n_given = 0 if data.given is None else len(data.given)
    all_distinct = np.arange(len(data.rows) + n_given)
    # If nothing is fitted, X_val may repeat X.
    are_frozen = all(isinstance(own.estimator, FrozenEstimator) for own in candidates)
    if data.group_ids is not None or (n_given and are_frozen and not has_outer_steps):
        return all_distinct, None
    try:
        return find_copies([rows.source for rows in data.parts], _class_codes(data), n_given), None
    except Exception as error:  # a user's container can raise anything
        return all_distinct, (
            f"the rows could not be checked for copies ({error!r}). Pass an array, a data frame or "
            "a list of plain values, or give all copies of a row one id in groups. If there are "
            "no copies, say so with groups=np.arange(len(y))."
        )


def set_aside(ids: Positions, data: Data, fold: Fold) -> tuple[list[Mask], str | None]:
    """Sets of validation rows that a bound must also hold without; or why those are too many.

    The first is the suspects: a copy of a training row is too easy, and one of an earlier
    validation row counts twice. Without them an oversampled class is too rare, so a second set
    adds random rows of the other classes.
    """
    train, validation = _positions(data, fold)
    suspects = np.ones(len(validation), dtype=bool)
    suspects[np.unique(ids[validation], return_index=True)[1]] = False
    suspects |= np.isin(ids[validation], ids[train])
    if not suspects.any():
        return [], None
    codes = _class_codes(data)
    if are_too_many(suspects, codes[validation]):
        return [], (
            f"{suspects.sum()} of the {len(suspects)} validation rows, and most of those of one "
            "class, look like copies of training rows or of each other, as after a join or "
            "oversampling. Remove the copies, or give all copies of a row one id in groups. If "
            "the rows are separate observations that happen to be equal, say so with "
            "groups=np.arange(len(y))."
        )
    if data.given is not None:
        return [suspects], None

    # A distinct row is kept only if the split puts all its copies among the validation rows.
    n_copies = np.bincount(ids)[ids]
    chance = (len(validation) / len(ids)) ** n_copies
    kept = np.bincount(codes, chance / n_copies) / np.bincount(codes, 1 / n_copies)
    n_lost = np.bincount(codes[validation][suspects], minlength=len(kept))
    least = kept[n_lost >= MANY_COPIES].min(initial=1.0)
    draws = np.random.default_rng(0).uniform(size=len(validation))
    thinned = suspects | ((draws > 0.5) & (draws * kept[codes[validation]] > least))
    if thinned.all() or np.array_equal(thinned, suspects):
        return [suspects], None
    return [suspects, thinned], None


def _positions(data: Data, fold: Fold) -> tuple[Positions, Positions]:
    """The training and validation rows, among those of `X` and then `X_val`."""
    offset = 0 if data.given is None else len(data.rows)
    return fold.train.indices, offset + fold.validation.indices


def _class_codes(data: Data) -> Positions:
    return encode(np.concatenate([rows.labels for rows in data.parts]))[1]
