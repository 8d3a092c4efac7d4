"""scikit-learn's classification scorers, for many weightings of the rows at once."""

import inspect
from collections.abc import Hashable

import numpy as np

from .._labels import Labels
from .._private import scorer_parts, unwrapped
from . import labels, losses, ranks
from .scorer import VectorScorer

__all__ = ["VectorScorer", "vectorise"]

_FAMILIES: dict[object, tuple[type[VectorScorer], str]] = {
    unwrapped(function): (family, kind)
    for family, kinds in (
        (labels.LabelScorer, labels.KINDS),
        (losses.MeanLossScorer, losses.KINDS),
        (ranks.RankScorer, ranks.KINDS),
    )
    for function, kind in kinds.items()
}


def vectorise(scorer: object, classes: Labels) -> VectorScorer | None:
    """The vectorised form of a scorer from `make_scorer`, or None if only it can say."""
    parts = scorer_parts(scorer)
    if parts is None or len(classes) < 2:
        return None
    function, sign, keywords, methods = parts
    is_known = isinstance(function, Hashable) and function in _FAMILIES
    if not is_known or "sample_weight" in keywords:
        return None
    parameters = inspect.signature(function).parameters
    if not keywords.keys() <= parameters.keys():
        return None
    options = {name: parameter.default for name, parameter in parameters.items()} | keywords
    if options.get("normalize", True) is not True:
        return None
    positive = 1
    if len(classes) == 2 and options.get("pos_label") is not None:
        if options["pos_label"] not in classes.tolist():
            return None
        positive = classes.tolist().index(options["pos_label"])
    elif options.get("pos_label") not in (None, 1):
        return None
    family, kind = _FAMILIES[function]
    vector = family(kind, sign, methods, np.asarray(classes), positive, options)
    return vector if vector.is_valid() else None
