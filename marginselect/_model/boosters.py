"""What XGBoost and LightGBM need from a fit: rows to stop early on, and labels from 0 to K-1."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import VotingClassifier
from sklearn.utils.class_weight import compute_class_weight

from .._inputs.estimators import Estimator, Features, descends_from
from .._inputs.rows import Metadata, Route, Rows
from .._labels import Labels, distinct, encode
from .._private import take

# LightGBM takes these as extra keywords. Each overrides the later ones, and `n_estimators`.
LIGHTGBM_ROUNDS = (
    *("num_iterations", "n_iter", "nrounds", "max_iter", "num_tree", "num_round", "num_trees"),
    *("num_rounds", "num_iteration", "num_boost_round"),
)
_UNBALANCED = ("is_unbalance", "unbalance", "unbalanced_sets")
PATIENCE = ("early_stopping", "early_stopping_round", "early_stopping_rounds", "n_iter_no_change")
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
    if any((params.get(name) or 0) > 0 for name in PATIENCE):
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
    classes = distinct(train.labels)  # a wrapper's own folds can leave one out
    stopping = stopping.subset(np.flatnonzero(np.isin(stopping.labels, classes)))
    X, y = stopping.features(), stopping.labels
    is_xgboost = descends_from(booster, "xgboost")
    arguments: Metadata
    if is_xgboost:
        arguments = {"eval_set": [(X, y)]}
        if "verbose" not in route:
            arguments["verbose"] = False  # or it prints a line a round
    else:  # LightGBM encodes y, but not eval_y
        arguments = {"eval_X": (X,), "eval_y": (np.searchsorted(classes, y),)}
    per_row = stopping.arguments(route)
    weights = _class_weights(booster, train.labels)
    if len(set(weights.values())) > 1:
        by_class = np.array([weights[label] for label in y.tolist()])
        per_row["sample_weight"] = by_class * np.asarray(per_row.get("sample_weight", 1.0))
    names = _XGBOOST_PER_ROW if is_xgboost else _LIGHTGBM_PER_ROW
    return arguments | {names[name]: [per_row[name]] for name in names if name in per_row}


def _class_weights(booster: Estimator, labels: Labels) -> dict[object, float]:
    """The weight that the booster's own settings give each class in training.

    Neither library weights the rows that it stops on. Without that, learning to favour a rare
    class looks like getting worse, and the fit stops in its first rounds.
    """
    params = booster.get_params()
    classes, codes = encode(labels)
    counts, weights = np.bincount(codes), np.ones(len(classes))
    if len(classes) == 2:
        weights[1] = params.get("scale_pos_weight") or 1
    if descends_from(booster, "lightgbm"):
        if len(classes) == 2 and any(
            str(params.get(name)).lower() == "true" for name in _UNBALANCED
        ):
            weights *= counts.max() / counts
        weights *= compute_class_weight(params["class_weight"], classes=classes, y=labels)
    return dict(zip(classes.tolist(), weights.tolist(), strict=True))


def refuses_labels(classifier: Estimator, labels: Labels) -> bool:
    if not descends_from(classifier, "xgboost"):
        return False
    classes = distinct(labels)
    return not (classes.dtype.kind in "biuf" and np.array_equal(classes, range(len(classes))))


def fit_encoding_labels(xgboost: Any, X: Features, y: Features, arguments: Metadata) -> Estimator:
    """A vote of one encodes the labels, and is plain scikit-learn.

    Encoding for every candidate would break their `class_weight` dicts.
    """
    vote = VotingClassifier([("xgboost", xgboost)], voting="soft")
    if arguments.get("eval_set"):
        arguments = _encode_eval_set(arguments, distinct(np.asarray(y)))
    if not arguments:
        return vote.fit(X, y)
    with config_context(enable_metadata_routing=True):  # or a vote passes on only the weights
        xgboost.set_fit_request(**dict.fromkeys(arguments, True))
        return vote.fit(X, y, **arguments)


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
