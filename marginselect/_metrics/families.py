"""From a scikit-learn scorer to the metric that bounds it."""

import numpy as np

from .._labels import Labels
from .._private import scorer_parts
from . import agreement, auc, balanced, confusion, custom, error, probabilities
from .metric import Metric
from .request import Request

# Each takes a `Request` and returns a `Metric` or None. The first metric returned is used.
FAMILIES = (
    error.recognise,
    balanced.recognise,
    confusion.recognise,
    agreement.recognise,
    auc.recognise,
    probabilities.recognise,
    custom.recognise,
)


def metric_for(scorer: object, classes: Labels, *, name: str | None = None) -> Metric | None:
    """The metric that `scorer` computes, or None if it has no bound.

    Raises ValueError if the scorer does not suit the classes, or has the wrong output or sign.
    """
    parts = scorer_parts(scorer)
    if parts is None:
        return None
    request = Request(*parts, np.asarray(classes), name)
    request.require_right_sign()
    for recognise in FAMILIES:
        metric = recognise(request)
        if metric is not None:
            return metric
    return None
