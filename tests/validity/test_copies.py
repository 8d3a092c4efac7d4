"""Validation rows that repeat other rows."""

import threading
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from marginselect import certify
from marginselect._inputs.data import check_data
from marginselect._inputs.folds import Fold
from marginselect._validity.copies import find_copies
from marginselect._validity.review import copy_ids, set_aside
from tests.support import Threshold, select

from .withheld import assert_certified, assert_withheld


def without(X, y, train, held):
    """The sets of validation rows to do without, and the flaw."""
    data = check_data(X, y)
    ids, flaw = copy_ids([], data, has_outer_steps=False)
    assert flaw is None
    return set_aside(ids, data, Fold(0, *data.rows.split(train, held)))


def plain_ids(X, y, n_given):
    """The rule as the manual states it, row by row."""
    rows = list(map(tuple, X))
    labels = {row: [y[at] for at in range(len(y)) if rows[at] == row] for row in rows}
    expected = {}
    for row in labels:
        others = X[np.any(row != X, axis=1)]
        expected[row] = Fraction(len(X))
        for count in np.sum(others == row, axis=0).tolist():
            expected[row] *= Fraction(count, max(len(others), 1))
    copied = {row for row in labels if expected[row] < 1e-6}
    samples = [{row for row in labels if label in labels[row]} for label in set(y)]
    for sample in filter(None, [*samples, set(rows), set(rows[len(rows) - n_given :])]):
        quartile = sorted(expected[row] for row in sample)[(len(sample) - 1) // 4]
        rare = [labels[row] for row in sample if expected[row] <= quartile]
        evidence = sum(1 if len(set(seen)) == 1 else -2 for seen in rare if len(seen) > 1)
        if evidence >= max(3, 0.05 * len(rare)):
            copied |= sample
    is_suspect = [row in copied and len(set(labels[row])) == 1 for row in rows]
    return [rows.index(row) if is_suspect[at] else at for at, row in enumerate(rows)]


def test_the_rule_matches_its_definition():
    rng = np.random.default_rng(0)
    n_spared = n_guarded = 0
    for _ in range(150):
        X = rng.geometric(rng.uniform(0.3, 0.7), size=(100, rng.integers(1, 6)))
        y = (X[:, 0] + (rng.random(100) < 0.05)) % 3
        rows = np.r_[:100, rng.integers(100, size=rng.integers(60))]
        X, y, n_given = X[rows], y[rows], rng.choice([0, 30])
        ids = find_copies(np.split(X, [-30]) if n_given else [X], y, n_given)
        assert ids.tolist() == plain_ids(X, y, n_given)
        n_spared += len(set(ids)) == len(X)
        n_guarded += len(set(ids)) < len(X) - 10
    assert min(n_spared, n_guarded) > 20


def test_suspects_repeat_a_training_row_or_an_earlier_validation_row_in_any_fold():
    X = np.array([[0.5], [1.5], [0.5], [2.5], [2.5], [1.5], [3.5]])
    data = check_data(X, [0, 0, 0, 1, 1, 1, 1])
    ids, _ = copy_ids([], data, has_outer_steps=False)
    assert ids.tolist() == [0, 1, 0, 3, 3, 5, 6]
    first, second = np.arange(2), np.arange(2, 7)
    fold = Fold(0, *data.rows.split(first, second))
    assert set_aside(ids, data, fold)[0][0].tolist() == [1, 0, 1, 0, 0]
    fold = Fold(1, *data.rows.split(second, first))
    assert set_aside(ids, data, fold)[0][0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("n_rare", "n_lost", "is_withheld"),
    [(19, 10, True), (20, 10, False), (9, 9, False), (10, 10, True), (50, 0, False)],
)
def test_a_class_may_lose_half_of_its_rows_or_fewer_than_ten(n_rare, n_lost, is_withheld):
    X = np.r_[:100, 200, :n_lost][:, None] + 0.5
    _, flaw = without(X, X[:, 0] < n_rare, np.arange(100, len(X)), np.arange(100))
    assert (flaw is not None) == is_withheld


def test_thinning_restores_the_class_mix_before_oversampling():
    rng = np.random.default_rng(0)
    values = np.r_[:80000, rng.integers(20000, size=8000)]
    labels = values < 20000
    train, held = np.split(rng.permutation(88000), [66000])
    (suspects, thinned), _ = without(values[:, None], labels, train, held)
    assert labels[held][~suspects].mean() < 0.22
    assert labels[held][~thinned].mean() == pytest.approx(0.25, abs=0.01)
    assert not labels[held][thinned & ~suspects].any()


def test_the_bound_also_holds_after_thinning():
    rng = np.random.default_rng(0)
    X = np.r_[:4000, rng.integers(1000, size=400)][:, None]
    y = np.where(X[:, 0] < 1000, 0, 1)
    perfect = select(Threshold(threshold=999.5)).fit(X, y)
    (suspects, thinned), _ = without(X, y, perfect.train_indices_, perfect.validation_indices_)
    assert perfect.certificate_.n_copies == suspects.sum()
    assert perfect.risk_bound_ == pytest.approx(1 - 0.05 ** (1 / np.sum(~thinned)))


def test_a_few_copies_in_a_tiny_class_cost_the_others_nothing():
    values = np.r_[:1000, np.repeat([-1, -2], 12)]
    labels, held = np.minimum(values, 0), np.r_[:250, 1000:1006, 1012:1018]
    (suspects,), _ = without(values[:, None], labels, np.setdiff1d(np.arange(1024), held), held)
    assert suspects.sum() == 12


def test_some_rows_must_be_left():
    rows = np.arange(9) % 4
    assert "4 of the 4" in without(rows[:, None], rows % 2, np.arange(5), np.arange(5, 9))[1]


def ratings(n_rows, seed=0):
    """Like the Wisconsin breast cancer table: most rows of one class have the lowest ratings."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.35
    return rng.geometric(np.where(y, 0.25, 0.85)[:, None], size=(n_rows, 9)) - 1, y


@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_matrix, np.ndarray.tolist]
)
def test_common_rows_repeat_by_nature_and_rare_ones_do_not(container):
    X, y = ratings(700)
    selector = select(DummyClassifier())
    assert len(np.unique(X[~y], axis=0)) < np.sum(~y) / 2
    declared = selector.fit(container(X), y, groups=np.arange(700)).risk_bound_
    assert selector.fit(container(X), y).risk_bound_ == declared < 1
    for rows in np.tile(np.arange(700), 3), np.r_[:700, np.tile(np.flatnonzero(~y), 2)]:
        assert_withheld(partial(selector.fit, container(X[rows]), y[rows]), "look like copies")


def test_copies_of_common_rows_in_tiny_classes_or_a_small_x_val():
    X = np.random.default_rng(0).integers(6, size=(2000, 6))
    y = X[:, 0] % 2
    given = {"X_val": X[:40], "y_val": y[:40]}
    assert_withheld(lambda: select(DummyClassifier()).fit(X, y, **given), "40 of the 40")
    rows = np.tile(np.arange(200), 3)
    assert len(set(find_copies([X[rows]], rows // 2))) == 200


END = datetime(9999, 12, 31)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([END.date()]),
        pl.Series([END]),
        pl.Series([END.replace(tzinfo=UTC)]),
        pl.Series([timedelta(days=10**6)]),
        pl.Series([2**100], dtype=pl.Int128),
        pl.Series([[2**100]], dtype=pl.Array(pl.Int128, 1)),
        pl.Series([{"until": END, "n": 1}]),
        pl.Series([[END]]),
        pl.Series([Decimal("1.5")]),
        pd.Series([END]),
        pd.Series([END]).astype("category"),
        pd.Series([pd.Period("9999-12")]),
    ],
    ids=lambda column: str(column.dtype),
)
def test_no_kind_of_column_hides_copies(binary, column):
    def fit(rows):
        X, y = binary[0][rows], binary[1][rows]
        if isinstance(column, pl.Series):
            return selector.fit(pl.DataFrame(X).with_columns(odd=column.gather(0 * rows)), y)
        return selector.fit(pd.DataFrame(X).add_prefix("x").assign(odd=column.array[0 * rows]), y)

    selector = select(DummyClassifier())
    assert_certified(fit(np.arange(400)))
    assert_withheld(lambda: fit(np.tile(np.arange(400), 3)), "look like copies")


def test_rows_that_cannot_be_compared_are_withheld_until_they_have_groups(binary):
    X = [SimpleNamespace(lock=threading.Lock()) for _ in range(400)]
    selector = select(DummyClassifier())
    assert_withheld(lambda: selector.fit(X, binary[1]), "could not be checked for copies")
    assert "lock" in selector.certificate_.withheld
    assert_certified(selector.fit(X, binary[1], groups=np.arange(400)))


def test_a_container_that_gives_other_rows_than_it_has():
    with pytest.raises(ValueError, match="2 rows were read for 4 labels"):
        find_copies([["a", "b"]], np.arange(4) % 2)


@pytest.mark.parametrize("are_easy", [True, False])
def test_the_weaker_bound_is_reported(binary, are_easy):
    """Copies of training rows flatter the nearest neighbour; copies of its mistakes do not."""
    X, y = binary
    model = KNeighborsClassifier(1).fit(X[:300], y[:300])
    mistakes = 300 + np.flatnonzero(model.predict(X[300:]) != y[300:])
    held = np.r_[300:400, np.arange(15) if are_easy else mistakes[:15]]
    selector = select(model).fit(X[:300], y[:300], X_val=X[held], y_val=y[held])
    bounds = [
        certify(y[rows], {"": model.predict(X[rows])}).risk_bound for rows in (held[:100], held)
    ]
    assert selector.risk_bound_ == pytest.approx(max(bounds))
    assert (bounds[0] > bounds[1]) == are_easy
    assert selector.certificate_.n_copies == 15
    assert "15" in str(selector.certificate_)
    assert "groups=np.arange" in str(selector.certificate_)


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        np.ndarray.tolist,
        lambda X: pa.table({"a": X[:, 0], "b": X.tolist()}),
        lambda X: pd.DataFrame({"a": pd.array(X.tolist(), pd.ArrowDtype(pa.list_(pa.float64())))}),
        lambda X: pd.DataFrame({"a": [b"\xff" + row.tobytes() for row in X]}),
    ],
)
def test_validating_on_the_training_rows(binary, container):
    X, y = binary

    def fit(end):
        given = {"X_val": container(X[300:]), "y_val": y[300:]}
        return select(DummyClassifier()).fit(container(X[:end]), y[:end], **given)

    assert_withheld(lambda: fit(end=400), "100 of the 100 validation rows")
    assert fit(end=330).certificate_.n_copies == 30
    assert fit(end=300).certificate_.n_copies == 0


def test_copies_in_another_dtype_and_container(binary):
    X, y = binary
    given = {"X_val": pd.DataFrame(X[:50].astype(np.float32)), "y_val": y[:50]}
    assert_withheld(lambda: select().fit(X, y, **given), "50 of the 50")


def test_x_itself_is_no_validation_set_even_if_its_rows_repeat_with_other_labels(binary):
    X, y = np.sign(binary[0][:, :2]), binary[1]
    assert_withheld(lambda: select().fit(X, y, X_val=X.copy(), y_val=y), "400 of the 400")
    assert select().fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:]).certificate_.n_copies == 0


def test_copies_are_found_in_the_rows_that_enter_a_pipeline(binary):
    X, y = np.tile(binary[0], (3, 1)), np.tile(binary[1], 3)
    assert_withheld(lambda: make_pipeline(StandardScaler(), select()).fit(X, y)[-1], "copies")


def test_groups_of_copies_restore_the_bounds(binary):
    rows = np.tile(np.arange(400), 3)
    assert_certified(select().fit(binary[0][rows], binary[1][rows], groups=rows))


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "f1", "roc_auc"])
@pytest.mark.parametrize("is_given", [False, True])
def test_groups_of_one_row_only_turn_the_rule_off(binary, scoring, is_given):
    X, y = binary
    given = {"X_val": X[:100] + 1, "y_val": y[:100]} if is_given else {}
    selector = select([GaussianNB(), DummyClassifier()], scoring=scoring)
    plain = selector.fit(X, y, **given).certificate_
    assert selector.fit(X, y, groups=np.arange(400), **given).certificate_ == plain
    if is_given:
        given["X_val"] = X[:100]
    assert_certified(selector.fit(np.tile(X, (3, 1)), np.tile(y, 3), groups=range(1200), **given))


@pytest.mark.parametrize(
    "number",
    [
        lambda X: np.column_stack([X, np.arange(len(X))]),
        lambda X: pd.DataFrame(X).add_prefix("x").assign(id=[f"r{n}" for n in range(len(X))]),
        lambda X: pd.DataFrame(X).add_prefix("x").assign(at=pd.date_range("2020", periods=len(X))),
        lambda X: pl.DataFrame(X).with_columns(id=pl.int_range(len(X))),
        lambda X: pl.DataFrame(X).with_columns(id=pl.int_range(len(X)).cast(pl.Date)),
        lambda X: pd.DataFrame(X).add_prefix("x").assign(id=np.arange(len(X), dtype=float)),
        lambda X: [[*row, UUID(int=n)] for n, row in enumerate(X.tolist())],
    ],
)
def test_a_column_that_numbers_the_rows_does_not_hide_copies(binary, number):
    X, y = binary
    drop = FunctionTransformer(lambda X: np.asarray(X)[:, :8].astype(float))
    selector = select(KNeighborsClassifier(1), preprocessor=drop)
    assert selector.fit(number(X), y).certificate_.n_copies == 0
    joined = np.repeat(np.arange(400), 3)
    table = number(X[joined])
    assert_withheld(lambda: selector.fit(table, y[joined]), "look like copies")
    table, labels = number(np.vstack([X, X[:100]])), np.r_[y, y[:100]]
    given = {"X_val": table[400:], "y_val": labels[400:]}
    assert_withheld(lambda: selector.fit(table[:400], y, **given), "look like copies")


def test_real_features_that_differ_in_every_row_are_not_taken_for_ids():
    y = np.arange(400) % 2
    amounts = np.column_stack([np.arange(400) * 37, y])
    texts = pd.DataFrame({"text": [f"note {n}" for n in range(400)], "shop": np.arange(400) % 100})
    for X in amounts, texts:
        assert select(DummyClassifier()).fit(X, y).certificate_.n_copies == 0
