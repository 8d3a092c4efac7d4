"""Tables of features travel apart from the tasks that read them, so that each travels once."""

import math
import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import joblib
import numpy as np

from .._inputs.estimators import Features
from .._inputs.folds import Fold
from .._inputs.rows import Rows
from .worker import Progress

type Swap = Callable[[object], object]


@dataclass(frozen=True, eq=False)
class Parcel:
    """A table, or the path of the file that holds it."""

    content: object


def with_sources(progress: Progress, swap: Swap) -> Progress:
    """The same rows, with `swap(source)` in place of every table."""
    raw = None if progress.raw is None else _in_fold(progress.raw, swap)
    return replace(progress, fold=_in_fold(progress.fold, swap), raw=raw)


def _in_fold(fold: Fold, swap: Swap) -> Fold:
    return replace(
        fold, train=_in_rows(fold.train, swap), validation=_in_rows(fold.validation, swap)
    )


def _in_rows(rows: Rows, swap: Swap) -> Rows:
    if rows.stopping is not None:
        rows = replace(rows, stopping=_in_rows(rows.stopping, swap))
    return replace(rows, source=cast(Features, swap(rows.source)))


def detach(progress: Progress, tables: list[object]) -> Progress:
    """Put each table's position among `tables` in its place, adding it if it is not there."""

    def position_of(table: object) -> int:
        for position, known in enumerate(tables):
            if known is table:
                return position
        tables.append(table)
        return len(tables) - 1

    return with_sources(progress, position_of)


def attach(progress: Progress, tables: Sequence[object]) -> Progress:
    return with_sources(progress, lambda position: tables[cast(int, position)])


def rough_bytes(table: object) -> int:
    if hasattr(table, "nnz") and hasattr(table, "tocsr"):
        return 12 * table.nnz
    if hasattr(table, "shape"):
        return 8 * math.prod(table.shape)
    return 100 * len(table) if isinstance(table, list | tuple) else 0


def to_file(table: object, folder: Path) -> object:
    """The path of a new file with this table, whose arrays all workers will share in memory.

    A table that is small, or that only joblib's own pickling can send, is returned as it is.
    """
    if rough_bytes(table) < 2**20:
        return table
    buffers: list[pickle.PickleBuffer] = []
    try:
        frame = pickle.dumps(table, protocol=5, buffer_callback=buffers.append)
    except pickle.PicklingError, AttributeError, TypeError:
        return table
    if b"__main__" in frame:  # a class that workers cannot import
        return table
    path = folder / uuid.uuid4().hex
    joblib.dump((frame, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]), path)
    return path


def unpacked(content: object) -> object:
    if not isinstance(content, Path):
        return content
    frame, buffers = joblib.load(content, mmap_mode="r")
    return pickle.loads(frame, buffers=buffers)
