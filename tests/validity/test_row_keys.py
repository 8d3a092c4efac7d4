"""Equal rows get equal keys, and other rows do not, in every container."""

import datetime
import decimal
import threading
import tracemalloc
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from marginselect._validity.row_keys import row_keys

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = np.random.default_rng(0).integers(-2, 3, (3000, 12)).astype(float)
NAMES = list("abcdefghijkl")


def kinds(keys):
    return np.unique(keys, return_inverse=True, axis=0)[1].ravel()


@pytest.mark.parametrize(
    "container",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        list,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        sparse.coo_array,
        lambda X: X.astype(np.int8),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(object),
        lambda X: X.reshape(-1, 3, 4),
        lambda X: np.where(X == 0, -0.0, X),
        lambda X: np.rec.fromarrays(X.T),
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).astype("category"),
        lambda X: pd.DataFrame(X, columns=["same"] * 12),
        lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
    ],
)
def test_the_container_does_not_matter(container):
    np.testing.assert_array_equal(row_keys(container(NUMBERS)), row_keys(NUMBERS))


def test_rows_share_a_key_only_if_they_are_equal():
    for X in NUMBERS[:, :5], NUMBERS > 0, NUMBERS * 2.0**40:
        pairs = np.c_[kinds(X), kinds(row_keys(X))]
        assert len(np.unique(pairs, axis=0)) == pairs[:, 0].max() + 1 == pairs[:, 1].max() + 1


def test_text_and_gaps_in_every_frame():
    columns = {"city": ["Oslo", None, "Oslo"], "age": [1.5, None, None], "n": [1, 2, None]}
    rows = [["Oslo", 1.5, 1], [None, float("nan"), 2.0], ["Oslo", None, -np.nan]]
    for container in pd.DataFrame, pl.DataFrame, pa.table:
        np.testing.assert_array_equal(row_keys(container(columns)), row_keys(rows))
    for container in pd.Series, pl.Series, np.array, pd.DataFrame:
        np.testing.assert_array_equal(row_keys(container(["a", "b"])), row_keys(["a", "b"]))


def test_repeated_and_explicit_zero_entries_of_a_sparse_matrix():
    matrix = sparse.csr_matrix(([1.0, 2.0, 0.0], [1, 1, 0], [0, 3, 3]), shape=(2, 2))
    np.testing.assert_array_equal(row_keys(matrix), row_keys([[0, 3], [0, 0]]))
    assert matrix.nnz == 3


class Tensor:
    """Hashed by identity, as PyTorch's are."""

    def __init__(self, *values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)


class Plain:
    def __init__(self, value):
        self.value = value


@dataclass(frozen=True)
class Holder:
    part: Plain


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        ("text", "".join(["te", "xt"]), "Text"),
        (b"\xff", bytes([255]), b"\xfe"),
        (["a", "b"], ["a", "b"], ["b", "a"]),
        ([1, 2], [1, 2], [1, 2, 0]),
        ([[1, 2], [3]], [[1, 2], [3]], [[1], [2, 3]]),
        ([], [], [None]),
        (-1, -1, -2),
        (2**62, 2**62, 2**62 + 1),
        (10**30, 10**30, 10**30 + 1),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}),
        ({"a", "b"}, {"b", "a"}, {"a"}),
        (np.ones((2, 2)), np.ones((2, 2)), np.ones((3, 2))),
        (np.array(["a"]), np.array(["a"], dtype=object), np.array([1])),
        (1j, 1j, 2j),
        (decimal.Decimal("1.5"), decimal.Decimal("1.5"), decimal.Decimal("2")),
        (datetime.date(2020, 1, 1), datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)),
        (pd.NA, pd.NA, pd.NaT),
        (SimpleNamespace(a=[1]), SimpleNamespace(a=[1]), SimpleNamespace(a=[2])),
        (Plain(1), Plain(1), Plain(2)),
        (Holder(Plain(1)), Holder(Plain(1)), Holder(Plain(2))),
        (Tensor(1, 2), Tensor(1, 2), Tensor(2, 1)),
        (decimal.Decimal("nan"), decimal.Decimal("nan"), decimal.Decimal(0)),
        (np.datetime64("NaT", "s"), np.datetime64("NaT", "s"), np.datetime64("9999-12-31")),
    ],
)
def test_odd_values_in_a_list_and_in_a_column(first, same, other):
    values = [first, same, other]
    for X in values, pd.DataFrame({"x": pd.Series(values, dtype=object), "n": 1}):
        keys = row_keys(X)
        assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    "values",
    [
        [[1, 2], [1, 2], [1], None],
        [{"a": 1}, {"a": 1}, {"a": 2}, None],
        [b"\xff", b"\xff", b"", None],
        [2**62, 2**62, 2**62 + 1, 0],
        [*[datetime.datetime(2020, 1, day, tzinfo=datetime.UTC) for day in (1, 1, 2)], None],
        [*[datetime.timedelta(days) for days in (1, 1, 2)], None],
        [True, True, False, None],
    ],
)
def test_arrow_columns(values):
    table = pa.table({"x": values})
    for X in table, pl.from_arrow(table), table.to_pandas(types_mapper=pd.ArrowDtype):
        keys = row_keys(X)
        assert keys[0] == keys[1]
        assert len(set(keys)) == 3


def test_times_agree_in_every_unit():
    days = np.array(["0001-01-01", "1969-12-31", "9999-12-31", "NaT"], dtype="M8[D]")
    for values in days, days - days[1]:
        for unit in "h", "s", "us":
            finer = values.astype(f"{values.dtype.kind}8[{unit}]")
            np.testing.assert_array_equal(row_keys(finer), row_keys(values))
        assert len(set(row_keys(values))) == 4
    assert len(set(row_keys(np.arange(-5, 5).astype("M8[ns]")))) == 10


def test_a_number_keeps_its_key_beside_a_huge_one_and_as_a_decimal():
    assert row_keys([3, 10**30])[0] == row_keys([decimal.Decimal(3)])[0] == row_keys([3.0])[0]


def test_texts_have_distinct_keys_whether_or_not_they_repeat():
    texts = ["", "\ud800", *(f"row {n}" for n in range(300_000))]
    keys = row_keys(texts)
    assert len(np.unique(keys)) == len(texts)
    np.testing.assert_array_equal(row_keys(texts[:5] * 9), np.tile(keys[:5], 9))


def test_objects_of_a_local_class():
    class Local(Plain):
        pass

    keys = row_keys([Local(1), Local(1), Local(2)])
    assert keys[0] == keys[1] != keys[2]


def test_values_that_have_only_an_identity_are_refused():
    with pytest.raises(TypeError, match="lock"):
        row_keys([threading.Lock()])


def test_memory_does_not_grow_with_the_width():
    X = np.ones((2000, 2000))
    tracemalloc.start()
    row_keys(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10
