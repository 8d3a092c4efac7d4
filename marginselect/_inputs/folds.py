"""Which rows train and which validate."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils import check_random_state

from .._labels import distinct, encode
from ..bounds.arguments import Positions
from .data import Data
from .estimators import Estimator, Features
from .rows import Metadata, Rows

type Seed = int | np.random.RandomState | None
type Pairs = Iterable[tuple[ArrayLike, ArrayLike]]


class Splitter(Protocol):
    def split(self, X: Features, y: Features, **params: object) -> Pairs: ...


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit on and rows to score on.

    Attributes
    ----------
    number
        Its place in `cv_results_`.
    is_observed, keeps_model
        Whether candidates report what the metrics need of each validation row, and their models.
    blocks
        Parts of the validation rows, as positions among them, that are also scored separately.
    flaw
        Why splitting itself has left it unfit for a bound.
    steps, seconds, seconds_each
        What has been fitted on the way to these rows, how long that took, and one candidate's
        share of that time.
    """

    number: int
    train: Rows
    validation: Rows
    is_observed: bool = False
    keeps_model: bool = False
    blocks: tuple[Positions, ...] = ()
    flaw: str | None = None
    steps: tuple[Estimator | None, ...] = ()
    seconds: float = 0.0
    seconds_each: float = 0.0


def make_folds(
    data: Data,
    cv: int | Splitter | Pairs | None,
    validation_size: float,
    random_state: Seed,
    split_params: Metadata,
    scores_need_two_classes: bool = False,
) -> list[Fold]:
    """The last is the one that the certificate is about. Any others only help to pick."""
    if data.given is not None:
        if cv is not None:
            raise ValueError("cv and X_val both choose the validation rows. Pass only one.")
        folds = [Fold(0, data.rows, data.given)]
    elif cv is None:
        folds = [random_fold(data.rows, validation_size, random_state)]
    else:
        folds = _cv_folds(data.rows, cv, random_state, split_params)
    is_ours = data.given is None and (cv is None or isinstance(cv, Integral))
    if is_ours and not _can_be_scored(folds, scores_need_two_classes):
        folds = _stratified(data.rows, folds, random_state) or folds
    return [*folds[:-1], replace(folds[-1], is_observed=True, keeps_model=True)]


def _can_be_scored(folds: list[Fold], scores_need_two_classes: bool) -> bool:
    def has_two_classes(rows: Rows) -> bool:
        return bool(np.any(rows.labels != rows.labels[0]))

    if scores_need_two_classes and not any(has_two_classes(fold.validation) for fold in folds):
        return False
    return all(has_two_classes(fold.train) for fold in folds)


def _stratified(rows: Rows, folds: list[Fold], random_state: Seed) -> list[Fold]:
    """As many folds, with the rare class spread over them; none if it has a single row or group.

    The labels of the first split chose this second one, so it supports no bound.
    """
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    classes, codes = encode(rows.labels)
    n_units = [len(np.unique(units[codes == code])) for code in range(len(classes))]
    if len(n_units) < 2 or sorted(n_units)[-2] < 2:
        return []
    n_splits = len(folds) if len(folds) > 1 else round(len(rows) / len(folds[0].validation))
    n_splits = min(max(n_splits, 2), max(n_units))
    kind = StratifiedKFold if rows.groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = kind(n_splits, shuffle=True, random_state=random_state)
        spread = _cv_folds(rows, splitter, random_state, {"groups": rows.groups})
    if len(folds) == 1:
        mixed = max(spread, key=lambda fold: len(distinct(fold.validation.labels)))
        spread = [replace(mixed, number=0)]
    flaw = (
        "a class is so rare that the random split left it out of a part that needs it, so the rows "
        "were split again, by class. Collect more rows of the rare class."
    )
    return [replace(fold, flaw=flaw) for fold in spread]


def random_fold(rows: Rows, validation_size: float, random_state: Seed) -> Fold:
    """The split of `train_test_split` or `GroupShuffleSplit`, grown until it trains on two classes.

    Growing looks only at the units it takes, so those left for validation stay independent.
    """
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    n_units = int(units.max()) + 1
    n_held = int(validation_size)
    if not isinstance(validation_size, Integral):
        n_held = math.ceil(validation_size * n_units)
    if n_held >= n_units:
        available = f"n_samples={n_units}" if rows.groups is None else f"{n_units} groups"
        raise ValueError(f"validation_size={validation_size} leaves no training rows: {available}.")
    place_of_unit = np.argsort(check_random_state(random_state).permutation(n_units))
    order = np.argsort(place_of_unit[units], kind="stable")
    place, labels = place_of_unit[units[order]], rows.labels[order]

    held, flaw = place < n_held, None
    second_class = place[labels != labels[-1]].max()
    if second_class > 0:
        held &= place < second_class
    elif n_held > 1:
        held &= place > 0
        flaw = (
            "only one row or group holds a second class, and it had to be moved from the "
            "validation rows to the training rows. Collect more rows of the rare class."
        )
    train, validation = order[~held], order[held]
    if rows.groups is not None:
        train, validation = np.sort(train), np.sort(validation)
    return Fold(0, *rows.split(train, validation), flaw=flaw)


def hold_out(rows: Rows, share: float, seed: int) -> tuple[Positions, Positions]:
    """Positions to keep, and about this share to hold out: of each class, or of whole groups.

    Every class keeps a row, and no held row has a class that was not kept.
    """
    rng = np.random.default_rng(seed)
    classes, codes = encode(rows.labels)
    held = np.zeros(len(rows), dtype=bool)
    if rows.groups is None:
        order = rng.permutation(len(rows))
        order = order[np.argsort(codes[order], kind="stable")]
        for members in np.split(order, np.cumsum(np.bincount(codes))[:-1]):
            n_held = min(math.ceil(share * len(members)), len(members) - 1)
            held[members[:n_held]] = True
    else:
        groups = rng.permutation(np.unique(rows.groups))
        held = np.isin(rows.groups, groups[: math.ceil(share * len(groups))])
        is_kept = np.bincount(codes[~held], minlength=len(classes)) > 0
        held &= ~np.isin(rows.groups, rows.groups[~is_kept[codes]])
    return np.flatnonzero(~held), np.flatnonzero(held)


def _cv_folds(
    rows: Rows, cv: int | Splitter | Pairs, random_state: Seed, split_params: Metadata
) -> list[Fold]:
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise ValueError(f"cv must be at least 2 folds; got {cv}.")
        kind, split_params = KFold, {}
        if rows.groups is not None:
            kind, split_params = GroupKFold, {"groups": rows.groups}
        cv = kind(cv, shuffle=True, random_state=random_state)
    pairs = list(check_cv(cv).split(rows.source, rows.y, **split_params))
    if not pairs:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
    folds = []
    for number, (train, validation) in enumerate(pairs):
        parts = rows.split(_positions(train, len(rows)), _positions(validation, len(rows)))
        folds.append(Fold(number, *parts))
    return folds


def _positions(selection: ArrayLike, n_rows: int) -> Positions:
    selection = np.asarray(selection)
    try:
        rows = np.arange(n_rows)[selection] if selection.size else np.arange(0)
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not fit {n_rows} rows: {error}") from error
    if not rows.size:
        raise ValueError("cv gave a split with no training rows or no validation rows.")
    return rows
