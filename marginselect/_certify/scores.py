"""Scores and probabilities: their observations, and signs that they are something else."""

import warnings

import numpy as np

from .._labels import Labels
from .._metrics import Holdout, Metric, Observations
from .._metrics.outputs import as_numbers
from .columns import class_columns
from .tables import OUR_FILES, Block, ByModel, column_names, naming

_ROUNDING = 0.011  # two probabilities saved with two decimals may miss 1 by 0.01


def observe_scores(
    blocks: list[Block], measure: Metric, holdout: Holdout, listed: Labels, of_first_class: bool
) -> Observations:
    """`listed` has the classes in the order of unnamed columns."""
    y, classes = holdout.labels, holdout.classes
    observations = []
    for titles, values, names, stated in blocks:
        method = stated or measure.methods[0]
        flipped = of_first_class and stated != "decision_function"  # that scores the second class
        for title, given in zip(titles, values.swapaxes(0, 1), strict=True):
            scores = np.ascontiguousarray(given)
            _check_not_labels(scores, title, measure, classes)
            is_one_of_two = scores.ndim == 1 and len(classes) == 2
            with naming(title):
                if scores.shape[1:] == classes.shape:
                    scores = scores[:, class_columns(names, listed.tolist(), classes.tolist())]
                    _check_pairs(as_numbers(scores))
                elif is_one_of_two and flipped:
                    # 1 - p would round small probabilities into ties, which an order cannot bear.
                    is_chance = method == "predict_proba" and not measure.reads_order
                    scores = int(is_chance) - as_numbers(scores)
                observations.append(measure.observe(method, scores, y, classes))
            if is_one_of_two:
                _check_direction(as_numbers(scores), title, holdout, flipped)
    return observations


def check_not_classes(predictions: ByModel, classes: Labels) -> None:
    names = sorted(map(str, column_names(predictions)))
    is_numbered = set(names) == set(map(str, range(len(names))))  # as models may well be
    if names == sorted(map(str, classes.tolist())) and not is_numbered:
        raise ValueError(
            "The columns of predictions are named as the classes, but each is read as a model. "
            "Pass {'name': table} for one model's table, or give the models other names."
        )


def _check_pairs(table: np.ndarray) -> None:
    """With two classes a metric reads one column, so the other must add nothing to it."""
    if table.shape[1] == 2 and (np.abs(table.sum(axis=1) - 1) > _ROUNDING).any():
        raise ValueError(
            "Its two columns do not add up to 1, so they are not the classes' probabilities. If "
            "they are logits, pass their softmax. Otherwise pass one score a row."
        )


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
            skip_file_prefixes=OUR_FILES,
        )
