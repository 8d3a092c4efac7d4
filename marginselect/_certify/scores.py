"""Scores and probabilities: their observations, and signs that they are something else."""

import warnings

import numpy as np

from .._labels import (
    Labels,
)
from .._metrics import Holdout, Metric, Observations
from .._metrics.outputs import as_numbers
from .tables import Block, each_model, naming


def observe_scores(
    blocks: list[Block], measure: Metric, holdout: Holdout, of_first_class: bool
) -> Observations:
    y, classes = holdout.labels, holdout.classes
    observations = []
    for title, scores in each_model(blocks):
        scores = np.ascontiguousarray(scores)
        _check_not_labels(scores, title, measure, classes)
        is_one_of_two = scores.ndim == 1 and len(classes) == 2
        with naming(title):
            if is_one_of_two and of_first_class:
                scores = 1 - as_numbers(scores)
            observations.append(measure.observe(measure.methods[0], scores, y, classes))
        if is_one_of_two:
            _check_direction(as_numbers(scores), title, holdout, of_first_class)
    return observations


def _check_not_labels(scores: np.ndarray, title: str, measure: Metric, classes: Labels) -> None:
    """Floats pass whatever their values, since a tree's probabilities can all be 0 or 1."""
    if scores.dtype.kind == "f":
        return
    found = set(scores.ravel().tolist())
    if len(found) > 1 and (found <= {0, 1} or found <= set(classes.tolist())):
        raise ValueError(
            f"{title} holds labels, but {measure.title} needs scores, such as "
            "predict_proba(X)[:, 1]. If these are scores, convert them to float."
        )


def _check_direction(scores: np.ndarray, title: str, holdout: Holdout, flipped: bool) -> None:
    """Warn if the scores fall with their class by more than four standard errors."""
    with np.errstate(all="ignore"):  # constant or infinite scores have no correlation
        correlation = np.corrcoef(scores, holdout.codes)[0, 1]
    if correlation * np.sqrt(len(scores)) < -4:
        other, positive = holdout.classes.tolist()
        if flipped:
            other, positive = positive, other
        warnings.warn(
            f"{title} is read as the scores of the class {positive!r}, but it is higher for "
            f"{other!r}. If it scores that class, pass y_true == {other!r} as the labels.",
            stacklevel=4,
        )
