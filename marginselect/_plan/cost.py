"""Rough fit times, from settings and shapes alone, so that what they decide is repeatable.

They start long tasks first, decide what to spread out, and set the budgets of a race. Only their
ratios matter much, and an error by a factor of two does little harm.
"""

import math
from numbers import Real

from sklearn.frozen import FrozenEstimator

from .._inputs.estimators import Estimator, Params, library, parts
from .._model.boosters import LIGHTGBM_ROUNDS

_BOOSTERS = ("HistGradientBoosting", "GradientBoosting", "LGBM", "XGBClassifier", "CatBoost")
_FORESTS = ("RandomForest", "ExtraTrees", "BalancedRandomForest", "XGBRF")
_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "catboost", "imblearn")
_QUICK_MODULES = ("preprocessing", "naive_bayes", "linear_model", "discriminant_analysis", "dummy")
_QUICK_CLASSES = ("PCA", "SimpleImputer", "SelectKBest", "VarianceThreshold", "LinearSVC")
_ONLY_WRAP = ("Pipeline", "ColumnTransformer", "FeatureUnion", "Voting", "FixedThreshold")

# Where a library has several names for one setting, the earlier ones override the later.
_SIZE_NAMES = {
    "lightgbm": (*LIGHTGBM_ROUNDS, "n_estimators"),
    "catboost": ("iterations", "num_boost_round", "num_trees", "n_estimators"),
    "xgboost": ("n_estimators",),
}
_RATE_NAMES = ("eta", "learning_rate")
_PATIENCE_NAMES = ("early_stopping_rounds", "early_stopping_round")


def estimated_seconds(estimator: Estimator, n_rows: int, n_features: int, n_classes: int) -> float:
    """The time to fit the estimator, with those inside it, and to predict a third as many rows."""
    seconds = 0.0
    for part, params in parts(estimator):
        seconds += _own_seconds(part, params, max(n_rows, 2), n_features, n_classes)
    return max(seconds, 1e-3)


def is_booster(estimator: Estimator) -> bool:
    return library(estimator) in _LIBRARIES and type(estimator).__name__.startswith(_BOOSTERS)


def is_forest(estimator: Estimator) -> bool:
    return library(estimator) in _LIBRARIES and type(estimator).__name__.startswith(_FORESTS)


def ensemble_size(estimator: Estimator, params: Params) -> tuple[str, float]:
    """The name and the value of the setting that counts an ensemble's trees or rounds."""
    default = 1000 if library(estimator) == "catboost" else 100
    return _setting(params, _size_names(estimator), default)


def learning_rate(booster: Estimator, params: Params) -> tuple[str, float]:
    """The name and the value of a booster's learning rate; XGBoost's default if it is unset."""
    ignores_eta = library(booster) == "lightgbm"  # as its learning_rate is always set
    return _setting(params, ("learning_rate",) if ignores_eta else _RATE_NAMES, 0.3)


def _size_names(estimator: Estimator) -> tuple[str, ...]:
    return _SIZE_NAMES.get(library(estimator), ("max_iter", "n_estimators"))


def has_valid_size_and_rate(estimator: Estimator, params: Params) -> bool:
    """Whether `ensemble_size` and `learning_rate` report the settings, and not a fallback."""
    for name in (*_size_names(estimator), *_RATE_NAMES):
        if params.get(name) is not None and _number(params, name, 0) == 0:
            return False
    return True


def _own_seconds(
    estimator: Estimator, params: Params, n_rows: int, n_features: int, n_classes: int
) -> float:
    name = type(estimator).__name__
    cells = n_rows * n_features
    tree = 1e-3 + 3.6e-8 * n_rows * math.log2(n_rows) * math.sqrt(n_features)
    if isinstance(estimator, FrozenEstimator) or name.startswith(_ONLY_WRAP):
        return 0.0
    if is_booster(estimator):
        return _booster_seconds(estimator, params, n_rows, n_features, n_classes)
    if is_forest(estimator) or "n_estimators" in params:
        return tree * ensemble_size(estimator, params)[1]
    if name in ("DecisionTreeClassifier", "ExtraTreeClassifier"):
        return tree * math.sqrt(n_features)
    if name in ("SVC", "NuSVC"):
        strictness = math.sqrt(min(_number(params, "C", 1), 1e4))
        return 2e-3 + n_rows**2 * (1e-8 + 1e-10 * n_features + 1e-9 * strictness)
    if name.endswith("NeighborsClassifier"):
        return 1e-3 + n_rows**2 * (5e-9 + 3e-11 * n_features)
    package, _, module = type(estimator).__module__.partition(".")
    if package == "sklearn" and (module.startswith(_QUICK_MODULES) or name in _QUICK_CLASSES):
        return 2e-3 + 5e-8 * cells
    # Whatever is unknown counts as slow: as a classifier it is then worth racing, and as a shared
    # step it is not fitted again lightly.
    return 1e-3 + 2e-4 * n_rows + 3e-7 * cells


def _booster_seconds(
    booster: Estimator, params: Params, n_rows: int, n_features: int, n_classes: int
) -> float:
    name, cells = type(booster).__name__, n_rows * n_features
    rounds = ensemble_size(booster, params)[1]
    patience = _setting(params, _PATIENCE_NAMES, math.inf)[1]
    rounds = min(rounds, patience + 15 / learning_rate(booster, params)[1])

    usual_depth = 3 if name.startswith("GradientBoosting") else 6
    leaves = 2 ** min(_setting(params, ("depth", "max_depth"), usual_depth)[1], 20)
    leaves = _setting(params, ("num_leaves", "max_leaf_nodes"), leaves)[1]
    leaf_rows = _setting(params, ("min_child_samples", "min_samples_leaf"), 20)[1]
    leaves = max(min(leaves, n_rows / leaf_rows), 2)
    depth = math.log2(leaves)

    if name.startswith("GradientBoosting"):
        tree = 3e-4 + 6e-8 * cells * depth
    elif name.startswith("Hist"):
        tree = leaves * (4.7e-5 + 3.3e-7 * n_features) + 2.4e-9 * cells * depth
    else:
        tree = leaves * 8.6e-6 + (3.2e-8 * n_rows + 4.6e-10 * cells) * depth
    trees_a_round = n_classes if n_classes > 2 else 1
    return 2e-3 + 2e-7 * cells + rounds * trees_a_round * tree


def _setting(params: Params, names: tuple[str, ...], default: float) -> tuple[str, float]:
    """The first of these settings that is a positive number, or else the last with the default."""
    for name in names:
        value = params.get(name)
        if isinstance(value, Real) and 0 < float(value) < math.inf:
            return name, float(value)
    return names[-1], default


def _number(params: Params, name: str, default: float) -> float:
    return _setting(params, (name,), default)[1]
