"""XGBoost and LightGBM: the first rounds of a booster are a smaller booster."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sklearn.ensemble import VotingClassifier

from ..._inputs.estimators import Features, Params
from ..._model.boosters import LIGHTGBM_ROUNDS, PATIENCE
from ..._private import take
from .rule import is_seeded
from .sizes import OutputAt, most_probable, size_rule

if TYPE_CHECKING:
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

# LightGBM takes many spellings of its round count, boosting type, objective and early stopping
# as extra keywords, and each overrides the named parameter. The last two change its predictions.
_LIGHTGBM_OVERRIDES = {
    *LIGHTGBM_ROUNDS,
    *PATIENCE,
    *("boost", "boosting", "app", "application", "loss", "objective_type"),
    *("pred_early_stop", "sigmoid"),
}
_XGBOOST_OVERRIDES = "callbacks", "early_stopping_rounds", "process_type", "rate_drop", "one_drop"
_NEAR_TIE = 1e-7  # of the scores' size; adding trees in another order moves them by about 1e-15


def _is_repeatable(params: Params) -> bool:
    """To both libraries, None is a fixed seed. A user's objective may keep state of its own."""
    has_fixed_seed = params["random_state"] is None or is_seeded(params)
    return has_fixed_seed and not callable(params["objective"])


def _xgboost_only_adds_trees(params: Params) -> bool:
    return (
        _is_repeatable(params)
        and params["booster"] in (None, "gbtree")
        and not any(map(params.get, _XGBOOST_OVERRIDES))
    )


def _read_xgboost(model: XGBClassifier | VotingClassifier, X: Features) -> dict[str, OutputAt]:
    if isinstance(model, VotingClassifier):  # the vote of one that encodes the labels
        methods = _read_xgboost(model.estimators_[0], X)
        methods["predict"] = partial(most_probable, model.classes_, methods["predict_proba"])
        return methods

    def predict(n: int) -> np.ndarray:
        return model.predict(X, iteration_range=(0, n))

    def predict_proba(n: int) -> np.ndarray:
        return model.predict_proba(X, iteration_range=(0, n))

    return {"predict": predict, "predict_proba": predict_proba}


def _lightgbm_only_adds_trees(params: Params) -> bool:
    return (
        _is_repeatable(params)
        and params["boosting_type"] in ("gbdt", "goss")
        and not params.keys() & _LIGHTGBM_OVERRIDES
    )


class _LightGBMRounds:
    """Labels cost only the rounds since the last size. Other outputs start from the first round,
    because a sum of partial scores can differ in its last bit."""

    def __init__(self, model: LGBMClassifier, X: Features) -> None:
        self._model, self._X = model, X
        self._reached = 0
        self._scores = np.zeros(())
        self._size = 1.0

    def predict_proba(self, n: int) -> np.ndarray:
        return np.asarray(self._model.predict_proba(self._X, num_iteration=n))

    def decision_function(self, n: int) -> np.ndarray:
        return np.asarray(self._model.predict(self._X, raw_score=True, num_iteration=n))

    def predict(self, n: int) -> np.ndarray:
        scores = self._scores_at(n)
        labels = self._model.classes_[scores.argmax(axis=1)]
        runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
        is_clear = best - runner_up > _NEAR_TIE * self._size
        unclear = np.flatnonzero(~is_clear)
        if unclear.size:
            labels[unclear] = self._model.predict(take(self._X, unclear), num_iteration=n)
        return labels

    def _scores_at(self, n: int) -> np.ndarray:
        if n > self._reached:
            rounds = n - self._reached
            gain = self._model.predict(
                self._X, raw_score=True, start_iteration=self._reached, num_iteration=rounds
            )
            self._scores = self._scores + gain
            self._size += np.abs(gain).max()
            self._reached = n
        if self._scores.ndim == 1:
            return np.column_stack([np.zeros_like(self._scores), self._scores])
        return self._scores


def _trees_count_rounds(model: LGBMClassifier) -> bool:
    """A round that finds no split adds no tree. That ends the fit only if nothing is sampled."""
    if model.booster_.current_iteration() == model.n_estimators:
        return True
    keywords = model.get_params().keys() - type(model)().get_params().keys()
    return (
        keywords <= {"verbose", "verbosity"}
        and model.boosting_type == "gbdt"
        and model.subsample == model.colsample_bytree == 1
    )


def _read_lightgbm(model: LGBMClassifier, X: Features) -> dict[str, OutputAt]:
    if not _trees_count_rounds(model):
        return {}
    rounds = _LightGBMRounds(model, X)
    predict: OutputAt = partial(most_probable, model.classes_, rounds.predict_proba)
    if model.objective_ in ("binary", "multiclass") and len(model.classes_) > 1:
        predict = rounds.predict  # under other objectives, unequal scores can tie as probabilities
    return {
        "predict": predict,
        "predict_proba": rounds.predict_proba,
        "decision_function": rounds.decision_function,
    }


XGBOOST = size_rule(
    "first rounds of XGBoost",
    ("xgboost.XGBClassifier",),
    _read_xgboost,
    conditions=_xgboost_only_adds_trees,
)
LIGHTGBM = size_rule(
    "first rounds of LightGBM",
    ("lightgbm.LGBMClassifier",),
    _read_lightgbm,
    conditions=_lightgbm_only_adds_trees,
)
