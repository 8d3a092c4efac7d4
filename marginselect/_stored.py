"""The stored form of a selector, and the migrations that bring older ones up to it.

A pickle holds the selector's attributes and the `FORMAT` number. The only classes of ours that it
names are the selector, the certificate and the estimate: other objects become plain dicts.
"""

import numpy as np

from ._estimate import Estimate
from ._inputs.estimators import Params
from ._model.serving import Serving
from ._validity.enclosure import Enclosure, StepWatch

FORMAT = 3  # 0.2.0 wrote 2. 0.1.0 wrote no number; its format is 1

# What a selector that was stored without them gets: every one, and a fitted one.
_LATER_PARAMETERS: Params = {
    "n_iter": None,
    "thresholds": None,
    "against": None,
    "require": None,
    "race": False,
    "max_time": None,
    "timeout": None,
    "checkpoint": None,
    "return_train_score": False,
}
_LATER_ATTRIBUTES: Params = {
    "multimetric_": False,
    "_traces": {},
    "estimate_": Estimate(withheld="an earlier marginselect fitted this selector. Fit it again."),
}
_SERVING_IN_1 = ("model_classes", "methods", "kernel_columns", "guards_input", "traits")


def to_stored(attributes: Params) -> Params:
    state = {**attributes, "_format": FORMAT}
    for name in state.keys() & {"_serving", "_nesting"}:
        state[name] = dict(vars(state[name]))
    if "_step_watch" in state:
        state["_step_watch"] = state["_step_watch"].stored()
    return state


def from_stored(stored: Params) -> Params:
    state = dict(stored)
    version = state.pop("_format", 1)
    if version > FORMAT:
        raise ValueError("This selector was stored by a later marginselect. Upgrade to open it.")
    if version < FORMAT:
        state = _LATER_PARAMETERS | state
    if isinstance(state.get("_nesting"), dict):  # format 2 holds the object itself
        state["_nesting"] = Enclosure(**state["_nesting"])
    if "best_estimator_" not in state:
        return state
    if version < FORMAT:
        state = _LATER_ATTRIBUTES | state
    if version == 1:
        state = _from_format_1(state)
    state["_serving"] = Serving(**state["_serving"])
    if "_step_watch" in state:
        state["_step_watch"] = StepWatch(**state["_step_watch"])
    return state


def _from_format_1(state: Params) -> Params:
    state["_serving"] = {name: state.pop(f"_{name}") for name in _SERVING_IN_1}

    # 0.1.0 certified one of two errors whatever the scorer was, so only these scores have a bound.
    certificate = state["certificate_"]
    certified = {"error": (None, "accuracy"), "balanced_error": ("balanced_accuracy",)}
    has_bound = state["scoring"] in certified[certificate.metric]
    state["score_bound_"] = certificate.score_bound if has_bound else -np.inf

    results = dict(state["cv_results_"])
    statuses = ["ok" if failure is None else "failed" for failure in results["failure"]]
    results["status"] = np.array(statuses, dtype=object)
    results["shortcut"] = np.full(len(statuses), None)
    return state | {"cv_results_": results}
