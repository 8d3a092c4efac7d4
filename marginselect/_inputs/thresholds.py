"""The `thresholds` option: every candidate at each of several probability thresholds."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from .._labels import Labels
from .._private import scorer_parts
from .candidates import Candidate, with_names


def at_thresholds(
    candidates: Sequence[Candidate],
    thresholds: Iterable[float],
    classes: Labels,
    scorers: Iterable[object],
) -> list[Candidate]:
    """Each candidate's classifier inside a `FixedThresholdClassifier`, once for each threshold."""
    if len(classes) != 2:
        raise ValueError(f"thresholds needs two classes, and y has {len(classes)}.")
    positive = _positive_class(classes, scorers)
    crossed: list[Candidate] = []
    for candidate in candidates:
        if candidate.error is None and not hasattr(candidate.estimator, "predict_proba"):
            raise ValueError(
                f"thresholds needs probabilities, and {candidate.name!r} has no predict_proba. "
                "Wrap it in CalibratedClassifierCV, or leave it out."
            )
        if "threshold" in candidate.params:
            raise ValueError("param_grid and thresholds both set the threshold. Use only one.")
        first = len(crossed)
        for threshold in map(float, thresholds):
            crossed.append(
                replace(
                    candidate,
                    index=len(crossed),
                    params=candidate.params | {"threshold": threshold},
                    estimator=_wrapped(candidate.estimator, threshold, positive),
                    first_threshold=first,
                )
            )
    return with_names(crossed)


def _wrapped(estimator: Any, threshold: float, positive: object) -> Any:
    """Only the last step, so that candidates still share the others."""
    if not isinstance(estimator, Pipeline):
        return FixedThresholdClassifier(
            estimator, threshold=threshold, pos_label=positive, response_method="predict_proba"
        )
    *steps, (name, last) = estimator.steps
    pipeline = copy.copy(estimator)
    pipeline.steps = [*steps, (name, _wrapped(last, threshold, positive))]
    return pipeline


def _positive_class(classes: Labels, scorers: Iterable[object]) -> object:
    """The first text label that a scorer names. Otherwise None, which means the second class."""
    for parts in filter(None, map(scorer_parts, scorers)):
        label = parts[2].get("pos_label")
        if isinstance(label, str) and label in classes.tolist():
            return label
    return None
