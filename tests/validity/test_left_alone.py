"""Pipelines whose steps must stay as they were fitted, at the price of the bounds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from marginselect import ValidationSelectorClassifier
from tests.resampling import SMOTE, make_resampling_pipeline
from tests.support import LGBMClassifier, available, select

from .withheld import assert_certified, assert_withheld

X, y = make_classification(160, 6, n_informative=4, flip_y=0.1, random_state=0)
LINEAR = LogisticRegression()


def assert_left_alone(steps, cause, make_rows=X.copy, selector=None, **params):
    """The Pipeline predicts as if the selector had been fitted on the steps' output by hand."""
    selector = selector or select(LINEAR)
    by_hand = make_pipeline(*clone(steps, safe=False))
    plain = clone(selector).fit(by_hand.fit_transform(make_rows(), y), y, groups=np.arange(160))
    pipeline = make_pipeline(*steps, selector)
    assert_withheld(lambda: pipeline.fit(make_rows(), y, **params)[-1], cause)
    np.testing.assert_allclose(
        pipeline.decision_function(make_rows()),
        plain.decision_function(by_hand.transform(make_rows())),
    )


def doubles(rows):
    rows *= 2
    return rows


def flags_gaps(frame):
    frame["gap"] = frame["a"].isna()
    frame["a"] = frame["a"].fillna(0)
    return frame


def fills_gaps(frame):
    frame.fillna(0, inplace=True)
    return frame


def clips(frame):
    frame.loc[frame["b"] > 1, "b"] = 1
    return frame.fillna(0)


def zeroes_gaps(rows):
    gaps = np.isnan(rows)
    rows[gaps] = 0
    return np.c_[rows, gaps[:, 0]]


def squares_first(rows):
    for row in rows:
        row[1] **= 2
    return np.nan_to_num(rows)


class CentresInFit(TransformerMixin, BaseEstimator):
    def fit_transform(self, X, y=None):
        self.mean_ = np.nanmean(X, axis=0)
        X -= self.mean_
        return np.nan_to_num(X)

    def fit(self, X, y=None):
        raise NotImplementedError

    def transform(self, X):
        return np.nan_to_num(X - self.mean_)


def as_frame(rows):
    return pd.DataFrame(rows, columns=list("abcdef"), copy=True)


ALTERING = [
    ([StandardScaler(copy=False), SimpleImputer()], np.array, "copy=False"),
    ([SimpleImputer(copy=False, add_indicator=True)], np.array, "copy=False"),
    ([FunctionTransformer(doubles), SimpleImputer()], np.array, "written"),
    ([FunctionTransformer(), FunctionTransformer(zeroes_gaps)], np.array, "written"),
    ([make_union(FunctionTransformer(zeroes_gaps))], np.array, "written"),
    ([CentresInFit()], np.array, "written"),
    ([FunctionTransformer(squares_first)], np.ndarray.tolist, "written"),
    ([FunctionTransformer(doubles), SimpleImputer()], as_frame, "written"),
    ([FunctionTransformer(flags_gaps)], as_frame, "written"),
    ([FunctionTransformer(fills_gaps)], as_frame, "written"),
    ([FunctionTransformer(clips)], as_frame, "written"),
]


@pytest.mark.parametrize(("steps", "container", "cause"), ALTERING)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 99), refit=st.booleans(), scaled=st.booleans())
def test_a_step_that_alters_its_input_predicts_as_well_as_before(
    steps, container, cause, seed, refit, scaled
):
    rows = X + 3 * np.random.default_rng(seed).random(6)
    rows[(y == 1) & (np.arange(160) % 3 == seed % 3), 0] = np.nan
    steps = clone(steps) + [StandardScaler()] * scaled
    selector = select(LINEAR, refit=refit, random_state=seed)
    assert_left_alone(steps, cause, lambda: container(rows), selector)


class NeedsKey(CentresInFit):
    def __init__(self, writes=True):
        self.writes = writes

    def fit_transform(self, X, y=None, *, key):
        return super().fit_transform(X if self.writes else X.copy())


def test_a_trial_fit_that_fails_does_not_clear_a_step_that_writes():
    def fit(step):
        return make_pipeline(step, select()).fit(X.copy(), y, needskey__key=y)[-1]

    assert_withheld(lambda: fit(NeedsKey()), "written")
    assert_certified(fit(NeedsKey(writes=False)))


def test_a_step_may_write_to_the_output_of_another():
    pipeline = make_pipeline(StandardScaler(), FunctionTransformer(doubles), select())
    assert_certified(pipeline.fit(X, y)[-1])


def test_a_step_that_looks_at_neighbouring_rows():
    lags = FunctionTransformer(lambda rows: np.c_[rows, np.roll(rows, 1, axis=0)])
    assert_left_alone([lags], "with the other rows")


@pytest.mark.parametrize("sparse_output", [False, True])
def test_rounding_that_depends_on_position_is_not_an_order(sparse_output):
    def wobbles(rows):
        rows = rows * (1 + 1e-9 * np.arange(len(rows)))[:, None]
        return sparse.csr_matrix(rows) if sparse_output else rows

    assert_certified(make_pipeline(FunctionTransformer(wobbles), select()).fit(X, y)[-1])


@pytest.mark.parametrize(
    "functions",
    [
        [lambda rows: (rows, rows), lambda pair: pair[0] + pair[1]],
        [sparse.coo_matrix, lambda matrix: matrix.toarray()],
    ],
)
def test_odd_containers_between_steps_are_no_obstacle(functions):
    assert_certified(make_pipeline(*map(FunctionTransformer, functions), select()).fit(X, y)[-1])


def test_a_step_that_raises_on_the_rows_it_has_altered():
    def pops(frame):
        frame[0].pop("id")
        return [list(row.values())[:6] for row in frame]

    rows = [{**dict(enumerate(row)), "id": 0} for row in X]
    pipeline = make_pipeline(FunctionTransformer(pops), select())
    assert_withheld(lambda: pipeline.fit(rows, y)[-1], "raises KeyError")


def test_steps_that_fail_on_the_split():
    rows = np.arange(160)[:, None] % 150
    assert_left_alone([OneHotEncoder()], "unknown categories", rows.copy)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frozen: frozen,
        lambda frozen: make_column_transformer((make_pipeline(frozen), [0, 1, 2, 3, 4, 5])),
    ],
)
def test_a_frozen_step_at_any_depth(wrap):
    assert_left_alone([wrap(FrozenEstimator(SelectKBest(k=3).fit(X, y)))], "frozen step")


def test_a_prefit_step():
    pipeline = make_pipeline(SelectFromModel(clone(LINEAR).fit(X, y), prefit=True), select())
    assert_withheld(lambda: pipeline.fit(X, y)[-1], "frozen step")


def test_a_step_that_is_its_own_clone():
    class Pretrained(StandardScaler):
        def __sklearn_clone__(self):
            return self

    assert_left_alone([Pretrained()], "frozen step")


def test_a_step_that_cannot_be_cloned():
    class Duck:
        def fit(self, X, y):
            return self

        def transform(self, X):
            return X

    pipeline = make_pipeline(Duck(), select())
    assert_withheld(lambda: pipeline.fit(X, y)[-1], "cannot be cloned")


def test_a_step_with_slots():
    class Slotted(StandardScaler):
        __slots__ = ("mean_",)

    assert_left_alone([Slotted()], "__slots__")


class FillsMapping(TransformerMixin, BaseEstimator):
    """Like category_encoders' OrdinalEncoder, whose clone takes the mapping for the user's."""

    def __init__(self, mapping=None):
        self.mapping = mapping
        self.mapping_supplied = mapping is not None

    def fit(self, X, y=None):
        if not self.mapping_supplied:
            self.mapping = {value: code for code, value in enumerate(dict.fromkeys(X[:, 0]))}
        return self

    def transform(self, X):
        return np.array([[self.mapping.get(value, -1)] for value in X[:, 0]])

    def __sklearn_is_fitted__(self):
        return self.mapping is not None


def test_a_step_that_fills_its_own_parameter():
    """The codes of one-off values give away the classes of a sorted file."""
    labels, ids = np.sort(y), np.arange(160)[:, None]
    pipeline = make_pipeline(FillsMapping(), select(LINEAR))
    assert_withheld(lambda: pipeline.fit(ids, labels)[-1], "FillsMapping.mapping_supplied")
    others = 200 + labels[:, None]
    assert_withheld(lambda: pipeline.fit(others, labels)[-1], "would lose")
    assert pipeline.score(others, labels) == 1


class KeepsKeywords(TransformerMixin, BaseEstimator):
    def __init__(self, **options):
        self.options = options

    def fit(self, X, y=None):
        self.pca_ = PCA(**self.options, **getattr(self, "by_hand", {})).fit(X)
        return self

    def transform(self, X):
        return self.pca_.transform(X)


class BuildsItsOwn(KeepsKeywords):
    def __init__(self, **options):
        self.pca = PCA(**options)

    def fit(self, X, y=None):
        self.pca_ = self.pca.fit(X)
        return self


def with_attribute(step, **attributes):
    vars(step).update(attributes)
    return step


@pytest.mark.parametrize(
    ("step", "lost"),
    [
        (KeepsKeywords(n_components=3), "KeepsKeywords.options"),
        (BuildsItsOwn(n_components=3), "BuildsItsOwn.pca"),
        (with_attribute(KeepsKeywords(), by_hand={"n_components": 3}), "KeepsKeywords.by_hand"),
        (make_union(make_pipeline(KeepsKeywords(n_components=3))), "KeepsKeywords.options"),
        (with_attribute(PCA(3), note="kept"), "PCA.note"),
    ],
)
def test_a_setting_that_clone_drops(step, lost):
    pipeline = make_pipeline(step, select())
    assert assert_withheld(lambda: pipeline.fit(X, y)[-1], lost).n_features_in_ == 3
    assert pipeline[0] is step


@pytest.mark.parametrize("kind", [KeepsKeywords, BuildsItsOwn])
def test_such_steps_are_adopted_if_nothing_is_dropped(kind):
    assert_certified(make_pipeline(kind(), select()).fit(X, y)[-1])


def test_a_lag_within_shops_that_take_turns():
    """No shop comes twice in the first 100 rows. A split by shop keeps every lag."""
    rng = np.random.default_rng(0)
    sales = pd.DataFrame({"shop": np.arange(600) % 100, "sold": rng.normal(size=600)})
    change = FunctionTransformer(lambda frame: frame.groupby("shop")[["sold"]].diff().fillna(0))
    rose = change.transform(sales)["sold"] > 0
    pipeline = Pipeline([("change", change), ("select", select(LINEAR))])
    assert_withheld(lambda: pipeline.fit(sales, rose)[-1], "with the other rows")
    assert pipeline.score(sales, rose) > 0.95
    assert_certified(pipeline.fit(sales, rose, select__groups=sales["shop"])[-1])
    assert pipeline.score(sales, rose) > 0.95


@pytest.mark.parametrize(
    "function",
    [
        lambda rows: rows - rows.mean(axis=0),
        lambda rows: sparse.csr_array(rows / rows.sum(axis=0)),
        lambda rows: rows + np.random.default_rng().normal(scale=0.01, size=rows.shape),
        lambda rows: pd.get_dummies(rows[:, 0].round(1)),
    ],
)
def test_a_function_of_the_whole_table_or_of_chance(function):
    pipeline = make_pipeline(FunctionTransformer(function), select())
    assert_withheld(lambda: pipeline.fit(X, y)[-1], "with the other rows")


def test_rounding_beside_a_column_of_text():
    def wobbles(rows):
        return as_frame(rows * (1 + 1e-9 * len(rows))).assign(text="same")

    numbers = make_column_transformer(("passthrough", list("abcdef")))
    assert_certified(make_pipeline(FunctionTransformer(wobbles), numbers, select()).fit(X, y)[-1])


def test_precomputed_kernels():
    kernel = X @ X.T
    assert_left_alone([KernelPCA(3, kernel="precomputed")], "kernel", kernel.copy)
    to_kernel = FunctionTransformer(lambda rows: rows @ X.T)
    assert_left_alone([to_kernel], "kernel", selector=select(SVC(kernel="precomputed")))


def test_rows_that_cannot_be_split():
    stack = FunctionTransformer(lambda columns: np.column_stack(list(columns.values())))
    assert_left_alone([stack], "cannot be split", lambda: dict(enumerate(X.T)))


@pytest.mark.resampling
def test_a_resampler():
    pipeline = make_resampling_pipeline(StandardScaler(), SMOTE(), select())
    assert_withheld(lambda: pipeline.fit(X[:150], y[:150])[-1], "inside each candidate")
    assert pipeline[0].n_samples_seen_ == 150


def test_a_wrapper_between_the_steps_and_the_selector():
    search = GridSearchCV(make_pipeline(StandardScaler(), select()), {}, cv=2)
    pipeline = make_pipeline(PCA(3), search)
    assert_withheld(lambda: pipeline.fit(X, y)[-1].best_estimator_[-1], "GridSearchCV stands")
    assert pipeline[0].n_samples_ == 160
    calibrated = make_pipeline(PCA(3), CalibratedClassifierCV(select(), cv=2))
    assert_withheld(lambda: calibrated.fit(X, y)[-1].calibrated_classifiers_[0].estimator, "PCA")


def test_a_selector_inside_a_step_answers_only_for_the_steps_before_it():
    def chooser():
        return SelectFromModel(select(LINEAR), importance_getter="best_estimator_.coef_")

    first = make_pipeline(chooser(), PCA(1), LogisticRegression()).fit(X, y)
    assert_certified(first[0].estimator_)
    second = make_pipeline(PCA(3), chooser(), LogisticRegression())
    assert_withheld(lambda: second.fit(X, y)[1].estimator_, "SelectFromModel stands")
    assert second[0].n_samples_ == 160


class Scores(ValidationSelectorClassifier):
    def transform(self, X):
        return self.predict_proba(X)

    def fit_predict(self, X, y):
        return self.fit(X, y).predict(X)


@pytest.mark.parametrize(
    ("method", "later"), [("fit", [LINEAR]), ("fit_transform", []), ("fit_predict", [])]
)
def test_a_pipeline_that_goes_on_to_use_the_steps_output(method, later):
    scaler, selector = StandardScaler(), Scores(LINEAR, random_state=0)
    fit = getattr(make_pipeline(scaler, selector, *clone(later)), method)
    assert_withheld(lambda: [fit(X, y), selector][1], "goes on to use")
    assert scaler.n_samples_seen_ == 160


def test_subclasses_that_change_the_rows_on_the_way():
    class Squares(ValidationSelectorClassifier):
        def fit(self, X, y):
            X = X**2
            return super().fit(X, y)

    class Splits(ValidationSelectorClassifier):
        def fit(self, X, y):
            return super().fit(X[:99], y[:99], X_val=X[99:], y_val=y[99:])

    class Custom(Pipeline):
        pass

    assert_withheld(lambda: make_pipeline(PCA(), Squares(LINEAR)).fit(X, y)[-1], "other code")
    assert_withheld(lambda: make_pipeline(PCA(), Splits(LINEAR)).fit(X, y)[-1], "cut from")
    assert_withheld(lambda: Custom([("a", PCA()), ("b", select())]).fit(X, y)[-1], "other code")


@pytest.mark.filterwarnings("ignore:The argument .eval_set")
def test_features_among_the_selectors_fit_parameters():
    booster = available(LGBMClassifier(n_estimators=2, verbose=-1))
    pipeline = Pipeline([("pca", PCA(2)), ("select", select(booster))])
    eval_set = [(PCA(2).fit(X).transform(X[:20] + 1), y[:20])]
    assert_withheld(lambda: pipeline.fit(X, y, select__eval_set=eval_set)[-1], "'eval_set'")
    assert pipeline[0].n_samples_ == 160


class Shifts(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None, others=None):
        return self

    def fit_transform(self, X, y=None, others=None, shift=0):
        return X + shift

    def transform(self, X, shift=0):
        return X + shift


def test_features_among_a_steps_fit_parameters():
    pipeline = make_pipeline(Shifts(), select())
    assert_withheld(lambda: pipeline.fit(X, y, shifts__others=X)[-1], "'others' holds features")


def test_metadata_for_a_steps_transform(routing):
    pipeline = make_pipeline(Shifts().set_transform_request(shift=True), select())
    assert_withheld(lambda: pipeline.fit(X, y, shift=1)[-1], "transform takes metadata")


def test_with_validation_rows_of_your_own_nothing_is_fitted_again(routing):
    given = {"X_val": X[100:], "y_val": y[100:]}
    steps = [("choose", SelectKBest(k=3)), ("select", select(LINEAR))]
    selector = Pipeline(steps, transform_input=["X_val"]).fit(X[:100], y[:100], **given)[-1]
    inside = select(LINEAR, preprocessor=SelectKBest(k=3)).fit(X[:100], y[:100], **given)
    assert selector.risk_bound_ == inside.risk_bound_ < 1
    assert selector.vc_bound_ == inside.vc_bound_
    for transform_input in None, ["other"]:
        with pytest.raises(ValueError, match="transform_input"):
            Pipeline(steps, transform_input=transform_input).fit(X[:100], y[:100], **given)


def test_validation_rows_of_your_own_without_routing():
    given = {"select__X_val": X[100:], "select__y_val": y[100:]}
    steps = [("choose", SelectKBest(k=3)), ("select", select(LINEAR))]
    with pytest.raises(ValueError, match="X_val has not been through"):
        Pipeline(steps, transform_input=None).fit(X[:100], y[:100], **given)
    nested = Pipeline([("scale", StandardScaler()), ("inner", Pipeline(steps[1:]))])
    with pytest.raises(ValueError, match="X_val has not been through"):
        nested.fit(X[:100], y[:100], **{f"inner__{key}": rows for key, rows in given.items()})

    pipeline = Pipeline(steps)
    if pipeline.transform_input is None:
        pytest.skip("scikit-learn 1.9 transforms X_val only with routing")
    inside = select(LINEAR, preprocessor=SelectKBest(k=3))
    inside.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    assert pipeline.fit(X[:100], y[:100], **given)[-1].risk_bound_ == inside.risk_bound_ < 1
    np.testing.assert_array_equal(pipeline.predict_proba(X), inside.predict_proba(X))


def test_validation_rows_under_an_alias(routing):
    """A Pipeline looks up `transform_input` by the name that the step receives."""
    steps = [("scale", StandardScaler()), ("select", select().set_fit_request(X_val="held"))]
    given = {"held": X[100:], "y_val": y[100:]}
    assert_certified(Pipeline(steps, transform_input=["X_val"]).fit(X[:100], y[:100], **given)[-1])
    with pytest.raises(ValueError, match="X_val has not been through"):
        Pipeline(steps, transform_input=["held"]).fit(X[:100], y[:100], **given)
