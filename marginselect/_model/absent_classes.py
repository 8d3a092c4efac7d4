"""Scoring probabilities or ranks on rows that lack a class, as those of a random split may.

scikit-learn's scorers infer the classes from the rows, and then refuse the model's columns.
"""

import inspect
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.metrics import make_scorer

from .._labels import Labels, distinct
from .._metrics.orderings import ranks_classes
from .._private import scorer_parts
from ..bounds.arguments import Floats
from .routing import routing_is_on
from .scorers import ScoreFunction


def allowing_absent_classes(
    scorer: ScoreFunction, labels: Labels, classes: Labels
) -> ScoreFunction:
    """A scorer like this one, which can score rows with these labels."""
    parts = scorer_parts(scorer)
    if parts is None or parts[3] == ("predict",):
        return scorer
    function, sign, keywords, methods = parts
    if len(distinct(labels)) == len(classes):
        return scorer
    if ranks_classes(scorer):
        function = partial(_among_present_classes, function, classes)
    elif "labels" in inspect.signature(function).parameters and keywords.get("labels") is None:
        keywords = keywords | {"labels": classes}
    else:
        return scorer
    made = make_scorer(function, response_method=methods, greater_is_better=sign > 0, **keywords)
    return made.set_score_request(sample_weight=True) if routing_is_on() else made


def _among_present_classes(
    function: Callable[..., float],
    classes: Labels,
    y: Labels,
    scores: Floats,
    sample_weight: Floats | None = None,
    **keywords: object,
) -> float:
    """NaN if there is only one."""
    is_present = np.isin(classes, y)
    if is_present.sum() < 2:
        return math.nan
    if keywords.get("multi_class") == "ovo":
        return function(y, scores, sample_weight=sample_weight, **keywords | {"labels": classes})
    members = np.asarray(y)[:, None] == classes[is_present]
    average = keywords.get("average", "macro")
    return function(members, scores[:, is_present], sample_weight=sample_weight, average=average)
