import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder

from tests.support import Logged, select


def changed_in_the_middle(value):
    table = np.insert(np.ones(5000), 2500, value)
    return FunctionTransformer(scaled, kw_args={"table": table})


def scaled(X, table):
    return X * table.sum()


@pytest.mark.parametrize(
    ("first", "second", "n_fits"),
    [
        (PCA(2), PCA(2), 1),
        (PCA(1), PCA(2), 2),
        (PCA(), PCA().set_output(transform="pandas"), 2),
        (changed_in_the_middle(0), changed_in_the_middle(1), 2),
        (FunctionTransformer(lambda X: X), FunctionTransformer(lambda X: -X), 2),
        (*[FunctionTransformer(lambda X: X)] * 2, 1),
    ],
)
def test_only_equal_steps_are_merged(binary, first, second, n_fits, tmp_path):
    candidates = [make_pipeline(step, Logged(tmp_path), GaussianNB()) for step in (first, second)]
    select(candidates).fit(*binary)
    assert len(list(tmp_path.iterdir())) == n_fits


def test_each_distinct_prefix_is_fitted_once(binary, tmp_path):
    grid = {"tol": [1e-4, 1e-3, 1e-2], "preprocessor__logged-2__shift": [0, 1]}
    preprocessor = make_pipeline(Logged(tmp_path), Logged(tmp_path))
    select(LogisticRegression(), grid, preprocessor=preprocessor).fit(*binary)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_shared_prefix_uses_fit_transform(binary):
    X, y = binary[0].round(), binary[1]
    options = {"preprocessor": TargetEncoder(), "scoring": "neg_log_loss"}
    shared, plain = (select(share_work=flag, **options).fit(X, y) for flag in (True, False))
    assert np.array_equal(
        shared.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"]
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failing_prefix_fails_only_what_is_behind_it(binary, n_jobs):
    selector = select(
        None, {"preprocessor__n_components": [99, 2]}, preprocessor=PCA(), n_jobs=n_jobs
    )
    with pytest.warns(FitFailedWarning, match="2 of 4"):
        selector.fit(*binary)
    assert [failure is None for failure in selector.cv_results_["failure"]] == [False, True] * 2
