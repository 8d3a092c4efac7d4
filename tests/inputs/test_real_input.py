"""Data as people hold it."""

import pickle
from enum import Enum, IntEnum, StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import DataConversionWarning, FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from tests.resampling import SMOTE, make_resampling_pipeline
from tests.support import (
    LGBMClassifier,
    XGBClassifier,
    available,
    select,
)


def test_frames_with_strings_and_gaps_give_one_result(binary):
    X, y = binary
    columns = {
        "size": [None if i % 7 == 0 else x for i, x in enumerate(X[:, 0].tolist())],
        "colour": [
            None if i % 9 == 0 else "red" if x > 0 else "blue" for i, x in enumerate(X[:, 1])
        ],
    }
    preprocessor = make_column_transformer(
        (SimpleImputer(), [0]), (OneHotEncoder(handle_unknown="ignore"), [1])
    )
    labels = np.array(["no", "yes"])[y]
    index = np.arange(400)[::-1]
    first = select(preprocessor=preprocessor).fit(
        pd.DataFrame(columns, index), pd.Series(labels, index)
    )
    second = select(preprocessor=preprocessor).fit(pl.DataFrame(columns), pl.Series(labels))
    assert first.certificate_ == second.certificate_
    assert list(first.feature_names_in_) == ["size", "colour"]
    assert set(second.predict(pl.DataFrame(columns))) == {"no", "yes"}


def test_lists_of_text():
    texts = [f"{words} film{n}" for n in range(30) for words in ("fine good", "dull bad")]
    labels = ["up", "down"] * 30
    selector = select([MultinomialNB(), SVC()], preprocessor=TfidfVectorizer()).fit(texts, labels)
    assert list(selector.predict(["good", "bad"])) == ["up", "down"]
    assert not hasattr(selector.fit(texts, labels), "n_features_in_")


@pytest.mark.parametrize(
    "recode",
    [
        lambda y: np.array(["a", "b"])[y],
        lambda y: y.astype(bool),
        lambda y: 5 * y + 2,
        lambda y: y.astype(object),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(np.array(["a", "b"])[y], dtype="category"),
    ],
)
def test_label_types_with_xgboost_and_lightgbm(binary, recode):
    X, y = binary
    boosters = [
        available(XGBClassifier(n_estimators=5)),
        LGBMClassifier(n_estimators=1, verbose=-1),
    ]
    plain, recoded = select(boosters).fit(X, y), select(boosters).fit(X, recode(y))
    assert recoded.certificate_ == plain.certificate_
    assert recoded.predict(X).dtype == recoded.classes_.dtype
    assert list(recoded.best_estimator_.predict(X)) == list(recode(plain.predict(X)))
    assert b"marginselect" not in pickle.dumps(recoded.best_estimator_)


@pytest.mark.resampling
def test_xgboost_behind_a_resampler_takes_string_labels(binary):
    X, y = binary[0], np.array(["a", "b"])[binary[1]]
    resampled = make_resampling_pipeline(SMOTE(), available(XGBClassifier(n_estimators=5)))
    assert select(resampled).fit(X, y).score(X, y) > 0.7
    assert select(resampled).fit(X, y, xgbclassifier__verbose=False).score(X, y) > 0.7


def test_token_lists_of_uneven_length():
    tokens, y = [["good"], ["so", "bad"]] * 20, [1, 0] * 20
    selector = select(MultinomialNB(), preprocessor=TfidfVectorizer(analyzer=list))
    assert selector.fit(tokens, y, X_val=[["bad", "too"], ["good"]], y_val=[0, 1]).best_score_ == 1


def test_a_nan_score_is_reported_as_a_failure(binary):
    selector = select(SVC(), {"C": [1, 2]}, scoring=lambda model, X, y: [np.nan, 0][model.C - 1])
    with pytest.warns(FitFailedWarning, match="NaN"):
        assert selector.fit(*binary).best_index_ == 1


def test_a_frozen_candidate_behind_the_preprocessor_is_pointed_out(binary):
    X, y = binary
    selector = select(FrozenEstimator(GaussianNB().fit(X, y)), preprocessor=StandardScaler())
    with pytest.warns(UserWarning, match="receive the output"):
        selector.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])


def test_class_weight_dicts_see_the_users_labels(binary):
    X, y = binary
    biased = LogisticRegression(class_weight={"a": 1, "b": 1e4})
    assert set(select([biased]).fit(X, np.array(["a", "b"])[y]).predict(X)) == {"b"}


def test_a_column_of_validation_labels_does_not_broadcast(binary):
    X, y = binary
    flat = select().fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    with pytest.warns(DataConversionWarning):
        column = select().fit(X[:300], y[:300, None], X_val=X[300:], y_val=y[300:, None])
    assert column.certificate_ == flat.certificate_


@pytest.mark.parametrize("estimator", [LogisticRegression(), XGBClassifier(n_estimators=3)])
def test_a_class_missing_from_training_is_padded(binary, estimator):
    X, y = binary[0], 2 * binary[1]
    y[select().fit(X, y).validation_indices_[0]] = 1
    selector = select(available(estimator), scoring="neg_log_loss").fit(X, y)
    probabilities = selector.predict_proba(X)
    assert list(selector.classes_) == [0, 1, 2]
    assert not probabilities[:, 1].any()
    assert np.array_equal(probabilities.argmax(axis=1), selector.predict(X))
    if hasattr(selector, "predict_log_proba"):
        assert np.exp(selector.predict_log_proba(X)) == pytest.approx(probabilities)
    if hasattr(selector, "decision_function"):
        assert np.isfinite(selector.decision_function(X)).all()
        assert np.array_equal(selector.decision_function(X).argmax(axis=1), selector.predict(X))


def test_a_scorer_that_needs_every_class_names_the_missing_one(binary):
    def own_log_loss(model, X, y):
        return -log_loss(y, model.predict_proba(X))

    X, y = binary
    y[select().fit(X, y).train_indices_[0]] = 7
    with pytest.raises(ValueError, match=r"validation rows have no row of the classes \[7\]"):
        select(scoring=own_log_loss).fit(X, y)


@pytest.mark.parametrize("container", [list, pd.Series, lambda y: np.array(y, dtype=object)])
@pytest.mark.parametrize(
    "kind",
    [
        Enum("Plain", ["NO", "YES"]),
        Enum("Words", {"NO": "no", "YES": "yes"}),
        Enum("Mixed", {"NO": "no", "YES": "yes"}, type=str),
        IntEnum("Numbers", ["NO", "YES"]),
        StrEnum("Texts", ["NO", "YES"]),
    ],
)
def test_enum_labels(binary, kind, container):
    X, y = binary
    members = list(kind)
    labels = container([members[code] for code in y])
    plain, selector = select().fit(X, y), select().fit(X, labels)
    assert selector.certificate_ == plain.certificate_
    assert selector.score(X, labels) == plain.score(X, y)
    assert list(selector.predict(X)) == [members[code] for code in plain.predict(X)]


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, lambda own: own["id"][:, None]])
def test_groups_as_a_table_of_one_column(binary, table, cv):
    groups = np.array([f"id {row // 4}" for row in range(400)])
    flat = select(cv=cv).fit(*binary, groups=groups)
    assert (
        select(cv=cv).fit(*binary, groups=table({"id": groups})).certificate_ == flat.certificate_
    )


def test_an_infinite_time_limit_is_none(binary):
    unlimited = select(timeout=np.inf, max_time=np.inf).fit(*binary)
    assert unlimited.certificate_ == select().fit(*binary).certificate_


@pytest.mark.parametrize("url", ["s3://bucket/run", Path("gs://bucket"), "simplecache::s3://b/run"])
def test_a_url_is_no_checkpoint(binary, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="checkpoint must be .* not a URL"):
        select(checkpoint=url).fit(*binary)
    assert not list(tmp_path.iterdir())
