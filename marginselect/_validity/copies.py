"""Validation rows that look like copies of other rows, as after a bad join or oversampling.

A copy of a training row is too easy, and a copy of a validation row counts twice. Independent
rows can repeat too, so the bounds are computed with and without the suspects, and the weaker wins.
"""

from typing import NamedTuple

import numpy as np

from .._inputs.estimators import Features
from .._labels import Labels
from ..bounds.arguments import Mask, Positions
from .row_keys import Keys, column_terms, holds_float32, row_keys
from .serials import column_of, serial_columns

_MANY = 10
_MOST_COPIES = 10  # of a row, on average, that a join or oversampling plausibly leaves
_FEWEST_ROWS_FOR_SERIALS = 50  # in fewer, a real feature may differ in every row by chance


class Copies(NamedTuple):
    """Two masks over the validation rows.

    A suspect has the features of a training row or of an earlier validation row, and all rows with
    those features carry one label. Rows that repeat with other labels are separate observations.
    Without the suspects an oversampled class is too rare; without the `surplus` too, it is not.
    """

    suspects: Mask
    surplus: Mask


def find_copies(
    X: Features,
    X_val: Features | None,
    labels: Labels,
    validation_labels: Labels,
    train: Positions,
    validation: Positions | None,
) -> Copies:
    """The validation rows are those of `X_val`, or else those of `X` at `validation`."""
    none = np.zeros(len(validation_labels), dtype=bool)
    try:
        keys = _feature_keys(X, X_val)
    except Exception:  # a container that only the candidates can read
        return Copies(none, none)
    classes = row_keys(labels)
    if validation is None:
        validation = len(labels) + np.arange(len(validation_labels))
        classes = np.concatenate([classes, row_keys(validation_labels)])
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(keys) or len(keys) != len(classes):
        return Copies(none, none)
    labelled = keys + classes
    if X_val is not None and np.array_equal(labelled[train], labelled[validation]):
        return Copies(~none, none)

    has_one_label = np.ones(len(firsts), dtype=bool)
    has_one_label[kinds[classes != classes[firsts[kinds]]]] = False
    in_order = kinds[np.concatenate([train, validation])]
    is_repeat = np.ones(len(in_order), dtype=bool)
    is_repeat[np.unique(in_order, return_index=True)[1]] = False
    suspects = is_repeat[len(train) :] & has_one_label[kinds[validation]]
    if X_val is not None or suspects.sum() < _MANY:
        return Copies(suspects, none)
    n_copies = np.where(has_one_label, np.bincount(kinds), 1)[kinds]
    codes = np.unique(classes, return_inverse=True)[1]
    return Copies(suspects, _surplus(suspects, codes, n_copies, validation))


def _surplus(suspects: Mask, codes: Positions, n_copies: Positions, validation: Positions) -> Mask:
    """Random rows to drop, so that every class keeps the same share of its distinct rows.

    A distinct row is kept only if the split puts all its copies among the validation rows.
    """
    chance = (len(validation) / len(codes)) ** n_copies
    kept = np.bincount(codes, chance / n_copies) / np.bincount(codes, 1 / n_copies)
    n_lost = np.bincount(codes[validation][suspects], minlength=len(kept))
    least = kept[n_lost >= _MANY].min(initial=1.0)
    draws = np.random.default_rng(0).uniform(size=len(validation))
    return ~suspects & (draws > 0.5) & (draws * kept[codes[validation]] > least)


def _feature_keys(X: Features, X_val: Features | None) -> Keys:
    """Serial columns are left out, unless too little is left to tell rows apart."""
    tables = [X] if X_val is None else [X, X_val]
    rounded = len(set(map(holds_float32, tables))) > 1
    keys = np.concatenate([row_keys(table, rounded) for table in tables])
    serials = serial_columns(X)
    if not serials or len(keys) < _FEWEST_ROWS_FOR_SERIALS:
        return keys
    bare = keys.copy()
    for position in serials:
        terms = []
        for table in tables:
            column = column_of(table, position)
            if column is None:
                return keys
            terms.append(column_terms(column, position, rounded))
        bare -= np.concatenate(terms)
    if len(np.unique(bare)) * _MOST_COPIES < len(bare):
        return keys
    return bare


def copies_flaw(mask: Mask, validation_labels: Labels) -> str | None:
    """Why too few rows are left without the suspects, with the fix; None if enough are."""
    if not mask.any():
        return None
    _, codes, sizes = np.unique(
        row_keys(validation_labels), return_inverse=True, return_counts=True
    )
    lost = np.bincount(codes[mask], minlength=len(sizes))
    if not mask.all() and not np.any((lost >= _MANY) & (2 * lost > sizes)):
        return None
    return (
        f"{mask.sum()} of the {len(mask)} validation rows, and most of those of one class, look "
        "like copies of training rows or of each other, as after a join or oversampling. Remove "
        "the copies, or give all copies of a row one id in groups. If the rows are separate "
        "observations that happen to be equal, say so with groups=np.arange(len(y))."
    )
