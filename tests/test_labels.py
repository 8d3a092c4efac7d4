import numpy as np
import pandas as pd
import polars as pl
import pytest

from marginselect._labels import as_labels, check_same_kind, dependent_groups, mistakes


def compare(found, classes, times=20):
    y_val, y = as_labels(list(found) * times, "y_val"), as_labels(list(classes), "y")
    check_same_kind(y_val, "y_val", y, "y")


@pytest.mark.parametrize(
    ("found", "classes", "cause"),
    [
        (["HAM", "SPAM"], ["ham", "spam"], "'HAM' for 'ham', which differs in case"),
        (["ham", "spam", "Spam"], ["ham", "spam"], "case"),
        (["Spam"], ["ham", "spam"], "case"),
        (["true", "false"], ["True", "False"], "case"),
        ([b"Ham"], [b"ham", b"spam"], "case"),
        (["ham\n", "spam\n"], ["ham", "spam"], r"'ham\\n' for 'ham', which differs in whitespace"),
        (["ham"], [" ham", " spam"], "whitespace"),
        (["\ufeffham"], ["ham", "spam"], "whitespace"),
        (["a\n"], ["a", "A"], "whitespace"),
        (["cafe\u0301"], ["caf\xe9", "tea"], "Unicode form"),
        ([" Spam.\n"], ["ham", "spam"], "punctuation"),
        (['"spam"'], ["ham", "spam"], "punctuation"),
        (["b'spam'"], ["ham", "spam"], "punctuation"),
        (["not_spam"], ["not spam", "spam"], "punctuation"),
        (["0.0", "1.0"], ["0", "1"], "'0.0' for '0', which differs in how the number is written"),
        (["007"], ["7", "8"], "number"),
        (["True", "False"], ["0", "1"], "number"),
        ([-1, 1], [0, 1], "-1/1 in place of 0/1"),
        ([False, True], [-1.0, 1.0], "0/1 in place of -1/1"),
        (["-1", "1"], ["0", "1"], "-1/1 in place of 0/1"),
        ([1, 2], [0, 1], "1/2 in place of 0/1"),
        (range(10), range(1, 11), "from 0 to 9 in place of from 1 to 10"),
        (["yes", "no"], ["ham", "spam"], "share no label"),
        (["0", "1"], [0, 1], "holds strings but y holds numbers"),
        ([b"ham"], ["ham", "spam"], "holds bytes but y holds strings"),
    ],
)
def test_look_alike_labels_are_refused_with_their_cause(found, classes, cause):
    with pytest.raises(ValueError, match=f"^y_val .*{cause}"):
        compare(found, classes)


@pytest.mark.parametrize(
    ("found", "classes", "times"),
    [
        (["ham", "spam", "phish"], ["ham", "spam"], 20),
        (["spam"], ["ham", "spam"], 20),
        (["a", "A"], ["a", "A", "b"], 20),
        (["a", "A", "B"], ["a", "A", "b"], 20),
        (["A", "A+", "A-", "A*", "C++"], ["A", "C"], 20),
        (["1.10"], ["1.1", "1.2"], 20),
        ([0.0, 1.0], [False, True], 20),
        ([-1, 0, 1], [0, 1], 20),
        ([0, 1, 2], [0, 1], 20),
        ([0, 1, 3], [0, 1, 2], 20),
        ([2], [0, 1], 20),
        ([1, 2], [0, 1], 2),
    ],
)
def test_new_classes_and_real_differences_pass(found, classes, times):
    assert compare(found, classes, times) is None


def test_a_models_list_of_classes_is_taken_to_be_complete():
    with pytest.raises(ValueError, match="1/2 in place of 0/1"):
        compare([1, 2], [0, 1], times=1)


HUGE = [2**63 + 1, 2**63 + 2, -1, 2**63 + 1, 2**70, 2**63 - 1]


@pytest.mark.parametrize("container", [list, tuple, lambda ids: pd.Series(ids, dtype=object)])
@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (HUGE[:4], [1, 2, 0, 1]),
        (HUGE, [2, 3, 0, 2, 4, 1]),
        ([2**60, 2**60 + 1, 0.5], [1, 2, 0]),
        ([7, "b", 10, "b", "a"], [1, 3, 0, 3, 2]),
        ([7, "7", 7.0, b"7", 8], [0, 0, 0, 0, 1]),
        ([2**63 + 1, "a", 2**63 + 2], [0, 2, 1]),
    ],
)
def test_group_ids_are_neither_merged_nor_split(container, ids, expected):
    assert dependent_groups(container(ids * 2), 2 * len(ids)).tolist() == expected * 2


def test_tuples_of_mixed_parts_are_group_ids():
    ids = pd.Series([("a", 1), (2, "b"), ("a", 1)])
    assert dependent_groups(ids, 3).tolist() == [0, 1, 0]


def test_huge_class_labels_stay_apart():
    assert as_labels(HUGE[:4], "y").tolist() == HUGE[:4]


@pytest.mark.parametrize(
    "values",
    [
        ["a", np.nan],
        [None, "a"],
        [1, np.inf],
        [2**64, np.nan],
        pd.Series(["a", None], dtype="string"),
        pd.Series([1, None], dtype="Int64"),
        pd.Series(["a", None], dtype="category"),
        pd.to_datetime(["2020-01-01", None]),
        pl.Series([True, None]),
    ],
)
def test_gaps_are_named(values):
    with pytest.raises(ValueError, match="y has missing labels"):
        as_labels(values, "y")
    with pytest.raises(ValueError, match="groups has missing"):
        dependent_groups(values, 2)


def test_a_missing_first_answer_is_not_taken_for_a_label_type():
    with pytest.raises(ValueError, match="predict has missing answers"):
        mistakes(np.array(["a", "b"]), np.array([None, "b"]), "predict")
