"""Folds that have passed shared stages, kept for the next tasks of the same worker."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from .._inputs.estimators import Transformer
from .._inputs.folds import Fold
from .._model.outcome import Outcome
from .._model.stages import Stage, Step
from .._plan.tasks import Task

_ROOM = 48 * 2**20  # bytes
_COSTLY_RATE = 3e-8  # seconds of computing a byte: about ten times what a scaler takes
_COSTLY_WAIT = 30.0  # seconds, for stages that leave the work to other processes or machines

type Announce = Callable[[int | None, Fold], None]
type _Key = tuple[int, int]  # the numbers of a fold and of a shared stage


class StageCache:
    """Holds the stages of the latest task. If it `keeps_earlier` ones, these must fit into the
    room, apart from `n_costly` that took long to make.
    """

    def __init__(self, keeps_earlier: bool, n_costly: int) -> None:
        self._room = _ROOM if keeps_earlier else 0
        self._n_costly = n_costly
        self._folds: dict[_Key, Fold | Outcome] = {}
        self._bytes: dict[_Key, int] = {}
        self._costly: list[_Key] = []

    def prepared(self, task: Task, fold: Fold, announce: Announce) -> Fold | Outcome:
        """The fold after the task's stages, or the outcome of whoever is behind one that fails.

        `announce` hears the depth of each stage that must be fitted, and the fold before it.
        """
        keys = [(fold.number, shared.number) for shared in task.path]
        self._make_room(keys)
        for depth, key in enumerate(keys):
            if key not in self._folds:
                announce(depth, fold)
                self._fit(key, task.recipe.stages[depth], task.path[depth].n_candidates, fold)
            found = self._folds[key]
            if isinstance(found, Outcome):
                return found
            fold = found
        return fold

    def _fit(self, key: _Key, stage: Stage, n_candidates: int, fold: Fold) -> None:
        start, computed = time.perf_counter(), os.times().user
        self._bytes[key] = 1
        try:
            step, train = stage.fit(fold.train)
            validation = fold.validation
            if isinstance(stage, Step):
                validation = stage.apply(cast(Transformer, step), validation)
            elif train.is_kernel:
                validation = replace(validation, columns=train.columns)
        except Exception as error:
            is_outer = isinstance(stage, Step) and stage.is_outer
            failed = Outcome.of_error(-1, fold.number, error)
            self._folds[key] = replace(failed, is_outer_failure=is_outer)
            return
        seconds = time.perf_counter() - start
        self._folds[key] = replace(
            fold,
            train=train,
            validation=validation,
            steps=(*fold.steps, step),
            seconds=fold.seconds + seconds,
            seconds_each=fold.seconds_each + seconds / n_candidates,
        )
        self._bytes[key] += _rough_bytes(train.source) + _rough_bytes(validation.source)
        if seconds > _COSTLY_WAIT or os.times().user - computed > self._bytes[key] * _COSTLY_RATE:
            self._costly.append(key)

    def _make_room(self, needed: list[_Key]) -> None:
        """The oldest go first."""
        spared = self._costly[::-1][: self._n_costly]
        others = [key for key in self._folds if key not in needed and key not in spared]
        excess = sum(self._bytes[key] for key in others) - self._room
        for key in others:
            if excess <= 0:
                break
            excess -= self._bytes.pop(key)
            del self._folds[key]
        self._costly = [key for key in self._costly if key in self._folds]


def _rough_bytes(table: object) -> int:
    if hasattr(table, "nnz") and hasattr(table, "tocsr"):
        return 12 * table.nnz
    if hasattr(table, "shape"):
        return 8 * math.prod(table.shape)
    return 100 * len(table) if isinstance(table, list | tuple) else 0
