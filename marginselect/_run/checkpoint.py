"""A folder of outcomes, each under a hash of everything that it depends on."""

import os
import pickle
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from numbers import Integral
from pathlib import Path

import joblib
import numpy as np
import scipy
import sklearn

from .._inputs.candidates import Candidate
from .._inputs.folds import Fold
from .._model.outcome import Outcome
from .digest import Digests

type Paths = Mapping[tuple[int, int], Path]  # by a candidate's index and a fold's number


def check_repeatable(random_state: object, cv: object) -> None:
    """A call that draws another split each time would never find its earlier work."""
    if not isinstance(random_state, Integral):
        raise ValueError(
            "checkpoint needs an integer random_state, such as random_state=0, so that the same "
            "call makes the same split and the same candidates again."
        )
    if getattr(cv, "shuffle", True) and not isinstance(getattr(cv, "random_state", 0), Integral):
        raise ValueError(
            "checkpoint needs the same splits in every call. Give the splitter in cv an integer "
            f"random_state, as in {type(cv).__name__}(..., random_state=0)."
        )


class Checkpoint:
    """The entries of `folder`, for one search.

    Failures and crashes are not kept, since their cause may pass. A time-out is kept for the same
    `timeout`. Models are not kept: the pick is fitted once more.
    """

    def __init__(self, folder: str | os.PathLike[str], timeout: float | None) -> None:
        self._folder = Path(folder).expanduser()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._suffixes = {"ok": ".pkl", "timed out": f"-{timeout}s.pkl"}
        self._digests = Digests()
        self._loaded: set[Path] = set()
        self._is_trusted = True
        self._written: set[Path] = set()
        self._has_warned = False

    def paths(
        self, candidates: Sequence[Candidate], folds: Sequence[Fold], setting: object
    ) -> Paths:
        """Where each outcome belongs, less a suffix. They all also depend on `setting`."""
        try:
            common = self._digests.of(
                (setting, sklearn.get_config(), sys.version_info[:2], np, scipy)
            )
            of_folds = {fold.number: self._fold_key(fold, common) for fold in folds}
            of_candidates = {}
            for own in candidates:
                described = own.estimator, own.route, own.fits_whole, own.preprocessed
                of_candidates[own.index] = self._digests.of(described)
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                "checkpoint needs data, candidates and scorers that can be pickled, to tell "
                f"whether they have changed: {error}"
            ) from error
        return {
            (index, number): self._folder / f"{of_folds[number]}-{of_candidates[index]}"
            for index, number in product(of_candidates, of_folds)
        }

    def _fold_key(self, fold: Fold, common: str) -> str:
        parts = []
        for rows in fold.train, fold.validation:  # a table is read once, for all folds
            parts.append(replace(rows, source=self._digests.remembered(rows.source)))
        return self._digests.of((common, replace(fold, train=parts[0], validation=parts[1])))

    def load(self, paths: Paths) -> Iterator[Outcome]:
        for (index, _), stem in paths.items():
            for suffix in self._suffixes.values():
                path = Path(f"{stem}{suffix}")
                if not (self._is_trusted or path in self._written):
                    continue
                try:
                    checksum, content = joblib.load(path)
                except Exception:  # it is missing, or so damaged that anything can be raised
                    continue
                if checksum == joblib.hash(content):
                    is_earlier = path not in self._written
                    if is_earlier:
                        self._loaded.add(path)
                    yield replace(pickle.loads(content), index=index, is_from_checkpoint=is_earlier)
                    break

    def save(self, paths: Paths, outcome: Outcome) -> None:
        if outcome.status not in self._suffixes:
            return
        content = pickle.dumps(replace(outcome, fitted=None))
        path = Path(f"{paths[outcome.index, outcome.fold]}{self._suffixes[outcome.status]}")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            joblib.dump((joblib.hash(content), content), path)
            self._written.add(path)
        except OSError as error:
            if not self._has_warned:
                message = f"The search goes on, but its checkpoint cannot be written: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            self._has_warned = True

    def discard(self) -> None:
        """Stop using what earlier searches have written, and delete what was read of it."""
        self._is_trusted = False
        for path in self._loaded:
            with suppress(OSError):
                path.unlink()
