"""One seed for whatever a candidate leaves to chance, so that its fit can be repeated."""

from typing import Any

from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from .estimators import Estimator, Params, descends_from, parts


def seed_parts(estimator: Estimator, seed: int) -> list[Estimator]:
    """Seed, in place, every `random_state` left at None. Returns all estimators inside."""
    found = list(parts(estimator))
    for part, params in found:
        # To XGBoost and LightGBM, None is a fixed seed already.
        is_unseeded = params.get("random_state", seed) is None
        if is_unseeded and not descends_from(part, "xgboost", "lightgbm"):
            part.set_params(random_state=seed)
        folds: Any = params.get("cv")
        if getattr(folds, "random_state", seed) is None and getattr(folds, "shuffle", True):
            folds.random_state = seed
        elif type(part) is TargetEncoder and _shuffles_unseeded(params):
            kind = KFold if params["target_type"] == "continuous" else StratifiedKFold
            part.set_params(cv=kind(folds, shuffle=True, random_state=seed))
    return [part for part, _ in found]


def _shuffles_unseeded(params: Params) -> bool:
    """TargetEncoder takes its seed only through a splitter."""
    if any(params.get(name, "deprecated") != "deprecated" for name in ("shuffle", "random_state")):
        return False
    return isinstance(params["cv"], int) and params["cv"] > 1
