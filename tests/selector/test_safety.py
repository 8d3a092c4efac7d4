"""Bad input, failing candidates, and data that must stay untouched."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.resampling import SMOTE, make_resampling_pipeline
from tests.support import Logged, Threshold, Troublemaker, select


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"estimators": []}, {}, "estimators is empty"),
        (
            {"estimators": [GaussianNB(), LinearRegression()]},
            {},
            "'linearregression' is not a class",
        ),
        ({"estimators": [GaussianNB]}, {}, "estimators must be"),
        ({"estimators": [("a", SVC()), ("a", SVC())]}, {}, "duplicate names"),
        ({"estimators": [("cv", SVC())]}, {}, "'cv'"),
        ({"estimators": [("a__b", SVC())]}, {}, "'a__b'"),
        ({"preprocessor": SVC()}, {}, "preprocessor must"),
        pytest.param(
            {"preprocessor": make_resampling_pipeline(SMOTE(), StandardScaler())},
            {},
            "resampler",
            marks=pytest.mark.resampling,
        ),
        ({"refit": True}, {"X_val": sparse.eye(2, 8), "y_val": [0, 1]}, "of one kind"),
        *(({"delta": delta}, {}, "delta") for delta in (0, 1, "5%", np.nan, True)),
        *(({"validation_size": size}, {}, "validation_size") for size in (0, 1.0, -3, 400, None)),
        ({"cv": 1}, {}, "cv"),
        ({"cv": [([0, 1], [999])]}, {}, "cv"),
        ({"selection": "worst"}, {}, "selection"),
        ({"scoring": "nonsense"}, {}, "scoring"),
        ({"error_score": "skip"}, {}, "error_score"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({}, {"y": np.linspace(0, 1, 400)}, "y is continuous"),
        ({}, {"y": [0, 1, None, 1] * 100}, "y has missing"),
        ({}, {"y": pd.Series(["a", "b", None, "a"] * 100, dtype="string")}, "y has missing"),
        ({}, {"y": [1] * 400}, "one class"),
        ({}, {"y": [0, 1]}, "inconsistent"),
        ({}, {"X_val": np.ones((2, 8))}, "X_val and y_val"),
        ({}, {"X_val": np.ones((2, 8)), "y_val": [0]}, "X_val and y_val have inconsistent"),
        ({}, {"X_val": np.ones((2, 8)), "y_val": ["0", "1"]}, "y_val holds strings"),
        ({}, {"X_val": np.ones((2, 3)), "y_val": [0, 1]}, "X_val does not have the columns"),
        ({"cv": 3}, {"X_val": np.ones((2, 8)), "y_val": [0, 1]}, "cv and X_val"),
        ({}, {"groups": [1, 2]}, "groups"),
        ({}, {"sample_weight": [1, 2]}, "sample_weight"),
    ],
)
def test_bad_input_is_named_before_any_fit(binary, tmp_path, options, arguments, message):
    selector = select(**{"preprocessor": Logged(tmp_path), **options})
    with pytest.raises((ValueError, TypeError), match=message):
        selector.fit(**{"X": binary[0], "y": binary[1], **arguments})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("when", ["fit", "predict"])
def test_a_failing_candidate_is_recorded_warned_about_once_and_counted(binary, when):
    candidates = [("bad", Troublemaker(OSError, when=when)), ("good", GaussianNB())]
    with pytest.warns(FitFailedWarning, match="bad: OSError: boom") as caught:
        selector = select(candidates, cv=3, error_score=2.0).fit(*binary)
    assert len(caught) == 1
    assert selector.best_name_ == "good"
    assert list(selector.cv_results_["failure"]) == ["OSError: boom", None]
    assert list(selector.cv_results_["contender"]) == [False, True]
    assert np.isnan(selector.validation_errors_[0])
    assert selector.risk_bound_ == select([GaussianNB()] * 2, cv=3).fit(*binary).risk_bound_
    with pytest.raises(OSError, match="boom"):
        select(candidates, error_score="raise").fit(*binary)
    with pytest.raises(OSError, match="Every candidate failed"):
        select(candidates[:1]).fit(*binary)


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failed_fit_keeps_the_previous_one_whole(binary, error):
    X, y = binary
    selector = select().fit(pd.DataFrame(X).add_prefix("x"), y)
    selector.set_params(estimators=[Troublemaker(error)])
    before, filters = dict(vars(selector)), list(warnings.filters)
    with pytest.raises(error):
        selector.fit(X[:, :3], y)
    assert vars(selector).keys() == before.keys()
    assert all(vars(selector)[key] is value for key, value in before.items())
    assert warnings.filters == filters
    assert not hasattr(selector.set_params(estimators=SVC()).fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
@pytest.mark.parametrize("share_work", [True, False])
def test_no_candidate_alters_what_another_or_the_user_holds(binary, container, share_work):
    X, y = 5 + 3 * binary[0], binary[1]

    def run(copy):
        scaled = make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        held = [container(X[:300]), container(X[300:]), [scaled, SVC(gamma=1e3), Threshold()]]
        before = joblib.hash(held)
        selector = select(held[2], share_work=share_work).fit(
            held[0], y[:300], X_val=held[1], y_val=y[300:]
        )
        assert 1 - selector.score(held[1], y[300:]) == pytest.approx(selector.validation_errors_[0])
        selector.predict(held[1])
        assert joblib.hash(held) == before
        return selector.certificate_

    assert run(copy=False) == run(copy=True)
