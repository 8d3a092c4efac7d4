import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from marginselect._inputs.candidates import make_candidates
from marginselect._inputs.space import SearchSpace

PAIR = [("svc", SVC()), ("nb", GaussianNB())]


def expand(estimators, grid=None, preprocessor=None, seed=0):
    space = SearchSpace(estimators, grid, preprocessor)
    return make_candidates(space, space.settings(), seed)


def names(*arguments):
    return [candidate.name for candidate in expand(*arguments)]


def test_unnamed_estimators_are_named_like_pipeline_steps():
    two_steps = make_pipeline(StandardScaler(), SVC())
    listed = [SVC(), two_steps, ("mine", SVC()), SVC(), RandomForestClassifier()]
    assert names(listed) == ["svc-1", "pipeline", "mine", "svc-2", "randomforestclassifier"]
    assert names(two_steps) == ["pipeline"]


def test_each_estimator_takes_its_own_keys_and_the_preprocessors():
    assert names(PAIR, {"svc__C": [1, 2.5], "preprocessor__whiten": [True]}, PCA()) == [
        "svc(preprocessor__whiten=True, C=1)",
        "svc(preprocessor__whiten=True, C=2.5)",
        "nb(preprocessor__whiten=True)",
    ]


def test_a_list_of_dicts_repeats_no_estimator():
    grids = [{"svc__kernel": ["linear"]}, {"svc__gamma": [1, 1]}]
    assert names(PAIR, grids) == ["svc(kernel=linear)", "svc(gamma=1) #1", "svc(gamma=1) #2", "nb"]
    grids = [{"svc__C": [2]}, {"nb__var_smoothing": [1]}]
    assert names(PAIR, grids) == ["svc(C=2)", "nb(var_smoothing=1)"]


def test_a_grid_can_swap_the_preprocessor():
    candidates = expand(SVC(), {"preprocessor": [None, PCA()]})
    assert [type(candidate.estimator) for candidate in candidates] == [SVC, Pipeline]


def test_a_bare_pipelines_own_step_may_be_called_preprocessor():
    pipeline = Pipeline([("preprocessor", PCA()), ("model", "passthrough")])
    grid = {"preprocessor__n_components": [2], "model": [SVC()], "model__C": [3]}
    (candidate,) = expand(pipeline, grid)
    assert (candidate.estimator[0].n_components, candidate.estimator[1].C) == (2, 3)
    assert grid["model"][0].C == 1


@pytest.mark.parametrize(
    ("estimators", "grid", "message"),
    [
        (PAIR, {"C": [1]}, "'C' must start with"),
        (PAIR, {"svc__depth": [1]}, "does not fit 'svc'.*depth"),
        (PAIR, {"preprocessor__x": [1]}, "there is none"),
        (PAIR, {"svc__C": 1}, "svc__C"),
        (SVC(), {"depth": [1]}, "depth"),
        (SVC(), dict.fromkeys(["C", "gamma", "tol"], range(10**6)), "limit is 100,000"),
    ],
)
def test_bad_grids(estimators, grid, message):
    with pytest.raises((ValueError, TypeError), match=message):
        names(estimators, grid)


def test_only_unseeded_and_unfrozen_parts_get_the_seed(binary):
    frozen = FrozenEstimator(LogisticRegression().fit(*binary))
    nested = make_pipeline(PCA(), RandomForestClassifier(random_state=5))
    seeded, _ = expand([nested, frozen], seed=9)
    assert [step.random_state for step in seeded.estimator] == [9, 5]
    assert nested[0].random_state is frozen.estimator.random_state is None
