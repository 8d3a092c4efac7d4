"""Which rows train and which validate."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import check_random_state

from .._labels import encode
from ..bounds.arguments import Positions
from .data import Data
from .estimators import Features
from .rows import Metadata, Rows

type Seed = int | np.random.RandomState | None
type Pairs = Iterable[tuple[ArrayLike, ArrayLike]]


class Splitter(Protocol):
    def split(self, X: Features, y: Features, **params: object) -> Pairs: ...


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit on and rows to score on.

    `number` is the fold's place in `cv_results_`. Candidates on the fold that `is_certified` report
    what the metrics need of each row. `blocks` are parts of the validation rows, as positions among
    them, that are also scored separately.
    """

    number: int
    train: Rows
    validation: Rows
    is_certified: bool = False
    blocks: tuple[Positions, ...] = ()


@dataclass(frozen=True, eq=False)
class Folds:
    """The fold that the certificate is about, and any others that only help to pick.

    `flaw` says why splitting itself has left the certified fold unfit for a bound.
    """

    certified: Fold
    others: tuple[Fold, ...] = ()
    flaw: str | None = None

    def __iter__(self) -> Iterator[Fold]:
        yield from self.others
        yield self.certified

    def __len__(self) -> int:
        return len(self.others) + 1

    def over(self, rows: Rows) -> Folds:
        """The same split of the same rows, which now have other features."""
        folds = []
        for fold in self:
            train, validation = rows.split(fold.train.indices, fold.validation.indices)
            folds.append(replace(fold, train=train, validation=validation))
        *others, certified = folds
        return Folds(certified, tuple(others), self.flaw)


def make_folds(
    data: Data,
    cv: int | Splitter | Pairs | None,
    validation_size: float,
    random_state: Seed,
    split_params: Metadata,
) -> Folds:
    if data.given is not None:
        if cv is not None:
            raise ValueError("cv and X_val both choose the validation rows. Pass only one.")
        return Folds(Fold(0, data.rows, data.given, is_certified=True))
    if cv is None:
        return random_fold(data.rows, validation_size, random_state)
    return _cv_folds(data.rows, cv, random_state, split_params)


def random_fold(rows: Rows, validation_size: float, random_state: Seed) -> Folds:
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
    return Folds(Fold(0, *rows.split(train, validation), is_certified=True), flaw=flaw)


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
) -> Folds:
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
        folds.append(Fold(number, *parts, is_certified=number == len(pairs) - 1))
    *others, certified = folds
    return Folds(certified, tuple(others))


def _positions(selection: ArrayLike, n_rows: int) -> Positions:
    selection = np.asarray(selection)
    try:
        rows = np.arange(n_rows)[selection] if selection.size else np.arange(0)
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not fit {n_rows} rows: {error}") from error
    if not rows.size:
        raise ValueError("cv gave a split with no training rows or no validation rows.")
    return rows
