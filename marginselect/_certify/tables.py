"""Several models' outputs, read from a dict, a frame or an array."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from .._certificate.names import shorten
from .._labels import (
    as_array,
    as_column,
)

type ByModel = ArrayLike | Mapping[str, ArrayLike]


class Block(NamedTuple):
    """Some models' outputs, with an index for the row, one for the model, and any for classes."""

    titles: list[str]
    values: np.ndarray


def read_outputs(outputs: ByModel, argument: str) -> tuple[list[str], list[Block]]:
    """The models' names and outputs. An array stays one block, which is faster than its columns."""
    entries: list[tuple[object, ArrayLike]]
    if nw.dependencies.is_into_dataframe(outputs):
        try:
            frame = nw.from_native(outputs, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise ValueError(f"{argument} has duplicate names. {error}") from error
        entries = [(column.name, column.to_numpy()) for column in frame.iter_columns()]
    elif isinstance(outputs, Mapping):
        entries = list(outputs.items())
    else:
        return _read_array(as_array(outputs), argument)
    names, blocks = [], []
    for key, output in entries:
        title, values = f"{argument}[{shorten(repr(key))}]", as_array(output)
        if values.ndim != 2 or values.shape[1] == 1:
            values = as_column(values, title)
        names.append(str(key))
        blocks.append(Block([title], values[:, None]))
    if not names:
        raise ValueError(f"{argument} holds no candidates.")
    ((name, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"{argument} has duplicate names: {name!r}.")
    return names, blocks


def _read_array(table: np.ndarray, argument: str) -> tuple[list[str], list[Block]]:
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError(
            f"{argument} must have shape (n_samples, n_candidates); got {table.shape}. A dict "
            "with an entry for each model also works."
        )
    table = table.reshape(len(table), -1)
    names = [f"candidate {index}" for index in range(table.shape[1])]
    titles = [f"{argument}[:, {index}]" for index in range(table.shape[1])]
    return names, [Block(titles, table)]


def each_model(blocks: list[Block]) -> Iterator[tuple[str, np.ndarray]]:
    """Each model's title and output."""
    for titles, values in blocks:
        yield from zip(titles, values.swapaxes(0, 1), strict=True)


def check_rows(blocks: list[Block], n_rows: int, reference: str) -> None:
    for titles, values in blocks:
        if len(values) != n_rows:
            problem = f"{titles[0]} has {len(values)} rows, but {reference} has {n_rows}."
            if len(titles) == n_rows:
                problem += " Each model needs a column, so transpose the table or pass a dict."
            raise ValueError(problem)


@contextmanager
def naming(title: str) -> Iterator[None]:
    """Say which model an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{title}: {error}") from error
