"""What XGBoost and LightGBM need from a fit: rows to stop early on, and labels from 0 to K-1."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import VotingClassifier
from sklearn.utils.validation import has_fit_parameter

from .._inputs.estimators import Estimator, Features, descends_from
from .._inputs.rows import Metadata, Route, Rows
from .._labels import Labels, distinct
from .._private import take

_PATIENCE = ("early_stopping", "early_stopping_round", "early_stopping_rounds", "n_iter_no_change")
# Arguments with an entry a row, and their names for the rows of an eval_set.
_XGBOOST_PER_ROW = {
    "sample_weight": "sample_weight_eval_set",
    "base_margin": "base_margin_eval_set",
}
_LIGHTGBM_PER_ROW = {"sample_weight": "eval_sample_weight", "init_score": "eval_init_score"}


def needs_stopping_rows(classifier: Estimator, route: Route, metadata: Metadata) -> bool:
    """Whether this is a booster that is told to stop early, but not on what."""
    if not descends_from(classifier, "xgboost", "lightgbm"):
        return False
    return not route.keys() & {"eval_set", "eval_X"} and _stops_early(classifier, route, metadata)


def steering_sets(estimator: Estimator, route: Route, metadata: Metadata) -> slice:
    """Which of its evaluation sets this estimator may act on. It only monitors the others."""
    if not descends_from(estimator, "xgboost", "lightgbm"):
        return slice(None)
    if not _stops_early(estimator, route, metadata):
        return slice(0)
    if descends_from(estimator, "xgboost") and not estimator.get_params().get("callbacks"):
        return slice(-1, None)
    return slice(None)


def _stops_early(booster: Estimator, route: Route, metadata: Metadata) -> bool:
    params = booster.get_params()
    if any((params.get(name) or 0) > 0 for name in _PATIENCE):
        return True
    callbacks = params.get("callbacks") or metadata.get(route.get("callbacks", ""))
    if not isinstance(callbacks, Iterable):
        return False
    kinds = [kind for callback in callbacks for kind in type(callback).__mro__]
    return any("EarlyStopping" in kind.__name__ for kind in kinds)


def stopping_arguments(booster: Estimator, train: Rows, route: Route) -> Metadata:
    stopping = train.stopping
    if stopping is None:
        return {}
    X, y = stopping.features(), stopping.labels
    arguments: Metadata = {"eval_set": [(X, y)]}
    # LightGBM 4.7 deprecates eval_set, but does not encode the labels in its replacement.
    if has_fit_parameter(booster, "eval_X") and _need_no_encoding(train.labels):
        arguments = {"eval_X": (X,), "eval_y": (y,)}
    is_xgboost = descends_from(booster, "xgboost")
    if is_xgboost and "verbose" not in route:
        arguments["verbose"] = False  # or it prints a line a round
    names = _XGBOOST_PER_ROW if is_xgboost else _LIGHTGBM_PER_ROW
    for name, value in stopping.arguments(route).items():
        if name in names:
            arguments[names[name]] = [value]
    return arguments


def refuses_labels(classifier: Estimator, labels: Labels) -> bool:
    return descends_from(classifier, "xgboost") and not _need_no_encoding(labels)


def _need_no_encoding(labels: Labels) -> bool:
    classes = distinct(labels)
    return classes.dtype.kind in "biuf" and np.array_equal(classes, range(len(classes)))


def encoding_labels(xgboost: Estimator) -> Estimator:
    """A vote of one encodes the labels, and is plain scikit-learn.

    Encoding for every candidate would break their `class_weight` dicts.
    """
    return VotingClassifier([("xgboost", xgboost)], voting="soft")


def fit_encoding_labels(xgboost: Any, X: Features, y: Features, arguments: Metadata) -> Estimator:
    """A vote passes fit parameters on only by request, so routing is turned on for this fit."""
    if arguments.get("eval_set"):
        arguments = _encode_eval_set(arguments, distinct(np.asarray(y)))
    if not arguments:
        return encoding_labels(xgboost).fit(X, y)
    with config_context(enable_metadata_routing=True):
        xgboost.set_fit_request(**dict.fromkeys(arguments, True))
        return encoding_labels(xgboost).fit(X, y, **arguments)


def _encode_eval_set(arguments: dict[str, Any], classes: Labels) -> Metadata:
    """Rows of a class that the training rows lack are left out: XGBoost cannot score them."""
    encoded = {**arguments, "eval_set": []}
    per_row = [name for name in _XGBOOST_PER_ROW.values() if arguments.get(name) is not None]
    for name in per_row:
        encoded[name] = []
    for position, (X, y) in enumerate(arguments["eval_set"]):
        labels = np.asarray(y)
        known = np.flatnonzero(np.isin(labels, classes))
        if not known.size:
            raise ValueError(f"The labels in eval_set must be those of y, such as {classes[0]!r}.")
        encoded["eval_set"].append((take(X, known), np.searchsorted(classes, labels[known])))
        for name in per_row:
            encoded[name].append(take(arguments[name][position], known))
    return encoded
