"""Predictions as people save them: rows in another order, and columns with names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics

from marginselect import certify, certify_scores

RNG = np.random.default_rng(0)
Y = pd.Series(RNG.integers(2, size=600), index=[f"case{i}" for i in range(600)])
GOOD, POOR = (Y.where(RNG.random(600) > error, 1 - Y) for error in (0.05, 0.25))
SHUFFLED = GOOD.sample(frac=1, random_state=0)
CODES = RNG.integers(3, size=600)
TABLE = softmax(3 * np.eye(3)[CODES] + RNG.normal(size=(600, 3)), axis=1)
LEVELS = ["low", "very high", "medium"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: certify(Y, {"good": SHUFFLED, "poor": POOR}),
        lambda: certify(Y, pd.DataFrame({"good": SHUFFLED, "poor": POOR})),
        lambda: certify(Y.to_numpy(), {"good": SHUFFLED, "poor": POOR}),
        lambda: certify(Y, {"good": SHUFFLED.to_frame()}),
        lambda: certify(Y, {"good": GOOD}, groups=SHUFFLED),
        lambda: certify(Y[1:], {"good": GOOD[:-1]}),
        lambda: certify_scores({"good": SHUFFLED, "poor": POOR}),
        lambda: certify_scores(GOOD.to_frame(), groups=SHUFFLED),
    ],
)
def test_the_same_ids_in_another_order_are_refused(call):
    with pytest.raises(ValueError, match="same ids in another order"):
        call()


def test_a_fresh_index_beside_a_split_one_is_matched_by_position():
    ids = RNG.permutation(700)[:600]
    found = certify(Y.set_axis(ids), {"good": GOOD.reset_index(drop=True), "poor": POOR})
    assert found.scores == pytest.approx([(GOOD == Y).mean(), (POOR == Y).mean()])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("classes", "columns"),
    [
        (LEVELS, LEVELS),
        (LEVELS, ["Low", "Very_High", "MEDIUM "]),
        (LEVELS, ["P(low)", "P(very-high)", "P(medium)"]),
        (["b", "a", "A"], ["b", "a", "A"]),
        ([2, 0, 1], ["proba_2.0", "proba_0.0", "proba_1.0"]),
        ([1, -1, 0], ["p_1", "p_-1", "p_0"]),
    ],
)
def test_columns_are_read_by_name(frame, classes, columns):
    table = frame(dict(zip(columns, TABLE.T, strict=True)))
    for labels in None, classes[::-1]:
        found = certify(np.take(classes, CODES), {"m": table}, metric="neg_log_loss", labels=labels)
        assert found.errors[0] == pytest.approx(metrics.log_loss(CODES, TABLE))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [LEVELS, [12, 10, 11]])
def test_unnamed_columns_follow_labels(container, labels):
    outputs = {"m": container(TABLE)}
    found = certify(np.take(labels, CODES), outputs, metric="neg_log_loss", labels=labels)
    assert found.errors[0] == pytest.approx(metrics.log_loss(CODES, TABLE))


def test_two_columns_are_read_by_name_or_by_labels():
    y, risk = CODES == 0, TABLE[:, 0]
    named = pd.DataFrame({"True": risk, "False": 1 - risk}).round(2)
    right = metrics.roc_auc_score(y, named["True"])
    for table, labels in (named, None), (named.to_numpy(), [True, False]):
        found = certify(y, {"m": table}, metric="roc_auc", labels=labels)
        assert found.scores[0] == pytest.approx(right)


@pytest.mark.parametrize(
    ("y", "predictions", "labels", "cause"),
    [
        (CODES, {"m": pd.DataFrame(TABLE, columns=list("xyz"))}, None, "do not name the classes"),
        (CODES, {"m": pd.DataFrame(TABLE, columns=[0, 0, 1])}, None, "do not name the classes"),
        (CODES, {"m": pd.DataFrame(TABLE)}, [2, 0, 1], "another order"),
        (
            np.take(LEVELS, CODES),
            pd.DataFrame(TABLE, columns=LEVELS),
            None,
            "each is read as a model",
        ),
        (Y, {"m": np.log(TABLE[:, :2])}, None, "logits"),
        (Y, {"m": TABLE[:, :2]}, None, "do not add up to 1"),
        (Y, {"m": pd.DataFrame({"score": GOOD / 2, "truth": Y})}, None, "do not name"),
    ],
)
def test_columns_that_cannot_be_read_are_refused(y, predictions, labels, cause):
    metric = "roc_auc" if y is Y else "neg_log_loss"
    with pytest.raises(ValueError, match=cause):
        certify(y, predictions, metric=metric, labels=labels)
