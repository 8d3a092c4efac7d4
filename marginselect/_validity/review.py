"""Whether the certified fold can support a bound, given how its candidates and rows came about."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from .._inputs.candidates import Candidate
from .._inputs.data import Data
from .._inputs.folds import Folds
from .._labels import encode
from ..bounds.arguments import Mask
from .candidates import frozen_flaw, learn_nothing
from .copies import copies_flaw, find_copies
from .eval_sets import eval_set_flaw
from .splits import split_flaw


def fold_flaw(candidates: Sequence[Candidate], data: Data, folds: Folds, cv: object) -> str | None:
    """Why no bound can be given, with the fix."""
    leak = eval_set_flaw(candidates, data, folds.certified)
    if leak is not None:
        return leak
    if data.given is not None:
        if data.rows.groups is None:
            return None
        return (
            "groups describes X, so the groups of the X_val rows are unknown. Put all rows in X "
            "and groups, and mark the validation rows with cv=[(train, validation)]."
        )
    flaw = folds.flaw
    if cv is not None and not isinstance(cv, Integral):
        fold, codes = folds.certified, encode(data.rows.labels)[1]
        parts = fold.train.indices, fold.validation.indices
        flaw = split_flaw(cv, codes, data.rows.groups, *parts)
    return flaw or frozen_flaw(candidates)


def suspected_copies(
    candidates: Sequence[Candidate], data: Data, folds: Folds, has_outer_steps: bool
) -> tuple[list[Mask], str | None]:
    """Sets of validation rows to certify without, the suspects first; or why those are too many."""
    if data.has_groups:
        return [], None
    fold = folds.certified
    X_val, validation = None, fold.validation.positions
    if data.given is not None:
        if learn_nothing(candidates) and not has_outer_steps:
            return [], None
        X_val = data.given.source
    labels = fold.validation.labels
    suspects, surplus = find_copies(
        data.rows.source, X_val, data.rows.labels, labels, fold.train.indices, validation
    )
    flaw = copies_flaw(suspects, labels)
    if flaw or not suspects.any():
        return [], flaw
    if surplus.any() and not np.all(suspects | surplus):
        return [suspects, suspects | surplus], None
    return [suspects], None
