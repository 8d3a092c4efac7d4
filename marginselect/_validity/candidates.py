"""Candidates that may have seen the validation rows, or that would misread the labels."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier

from .._inputs.candidates import Candidate
from .._labels import Labels

_SEMI_SUPERVISED = (LabelPropagation, LabelSpreading, SelfTrainingClassifier)


def is_frozen(estimator: object) -> bool:
    """Whether cloning gives back the fitted object itself, as it does for a FrozenEstimator."""
    usual = BaseEstimator.__sklearn_clone__
    own = getattr(type(estimator), "__sklearn_clone__", usual)
    return own is not usual and own(estimator) is estimator


def frozen_flaw(candidates: Sequence[Candidate]) -> str | None:
    """Why these candidates cannot be certified on rows cut from `X`; None if they can."""
    for candidate in candidates:
        if any(map(is_frozen, candidate.parts)):
            return (
                f"the candidate {candidate.name!r} holds a frozen model, which may have been "
                "fitted on the validation rows. Pass rows it has never seen as X_val and y_val."
            )
    return None


def refuse_unlabelled(candidates: Sequence[Candidate], labels: Labels) -> None:
    """A semi-supervised model reads -1 as "no label", while a bound would count it as a class."""
    for candidate in candidates:
        is_semi_supervised = any(isinstance(part, _SEMI_SUPERVISED) for part in candidate.parts)
        if is_semi_supervised and -1 in np.asarray(labels).tolist():
            raise ValueError(
                f"The candidate {candidate.name!r} is semi-supervised and takes the label -1 to "
                "mean an unlabelled row, but the selector would score and certify -1 as a class. "
                "If it is a class, give it another label. Otherwise fit the semi-supervised models "
                "yourself, and compare them on held-out labelled rows with marginselect.certify."
            )
