"""Several models' outputs, read from a dict, a frame or an array."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series
from numpy.typing import ArrayLike

from .._certificate.names import shorten
from .._labels import as_array, as_column

type ByModel = ArrayLike | Mapping[str, ArrayLike | Mapping[str, ArrayLike]]

OUR_FILES = (str(Path(__file__).parents[1]) + os.sep,)  # a warning points to the user's own line


class Block(NamedTuple):
    """Some models' outputs, with an index for the row, one for the model, and any for classes."""

    titles: list[str]
    values: np.ndarray
    columns: Sequence[object] = ()  # the names of the classes' columns, if they have any
    method: str | None = None  # the classifier's method that gave the values, if the user said


def read_outputs(
    outputs: ByModel, argument: str, methods: Sequence[str] = ()
) -> tuple[list[str], list[Block]]:
    """The models' names and outputs. An array stays one block, which is faster than its columns."""
    entries: list[tuple[object, Any]]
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
        title, method = f"{argument}[{shorten(repr(key))}]", None
        if isinstance(output, Mapping) and methods:
            method = next((method for method in methods if method in output), None)
            if method is None:
                raise ValueError(f"{title} needs the key {' or '.join(map(repr, methods))}.")
            output = output[method]
        values = as_array(output)
        if values.ndim != 2 or values.shape[1] == 1:
            values = as_column(values, title)
        names.append(str(key))
        blocks.append(Block([title], values[:, None], column_names(output), method))
    if not names:
        raise ValueError(f"{argument} holds no candidates.")
    ((name, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"{argument} has duplicate names: {name!r}.")
    return names, blocks


def column_names(output: Any) -> Sequence[object]:
    if is_pandas_like_dataframe(output):  # narwhals refuses repeated names
        return list(output.columns)
    if nw.dependencies.is_into_dataframe(output):
        return nw.from_native(output).columns
    return ()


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
    for titles, values, *_ in blocks:
        yield from zip(titles, values.swapaxes(0, 1), strict=True)


def check_rows(blocks: list[Block], n_rows: int, reference: str) -> None:
    for titles, values, *_ in blocks:
        if len(values) != n_rows:
            problem = f"{titles[0]} has {len(values)} rows, but {reference} has {n_rows}."
            if len(titles) == n_rows:
                problem += " Each model needs a column, so transpose the table or pass a dict."
            raise ValueError(problem)


def check_same_order(**arguments: object) -> None:
    """Rows are matched by position, so refuse pandas indexes which say that they do not match."""
    indexes: dict[str, Any] = {}
    for title, given in _entries(arguments):
        has_index = is_pandas_like_series(given) or is_pandas_like_dataframe(given)
        if has_index and not any(given.index.equals(index) for index in indexes.values()):
            indexes[title] = given.index
    for (title, index), (other_title, other) in combinations(indexes.items(), 2):
        ids, other_ids = index.tolist(), other.tolist()
        n_shared = len(set(ids).intersection(other_ids))
        n_ids = len({*ids, *other_ids})
        # The default index shares some ids with most others, and says nothing by that.
        is_default = list(range(len(ids))) in (ids, other_ids)
        if ids != other_ids and (n_shared == n_ids or (n_shared > n_ids / 2 and not is_default)):
            raise ValueError(
                f"The indexes of {title} and {other_title} hold the same ids in another order, and "
                "rows are matched by position. Put them in one order, as with .loc[index]. If the "
                "positions are right, drop the index with .reset_index(drop=True)."
            )


def _entries(arguments: Mapping[Any, object], title: str = "") -> Iterator[tuple[str, Any]]:
    for key, given in arguments.items():
        own = f"{title}[{shorten(repr(key))}]" if title else key
        if isinstance(given, Mapping):
            yield from _entries(given, own)
        else:
            yield own, given


@contextmanager
def naming(title: str) -> Iterator[None]:
    """Say which model an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{title}: {error}") from error
