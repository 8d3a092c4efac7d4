"""Pick the best of many classifiers on a holdout, with finite-sample bounds on the pick."""

from . import bounds, datasets
from ._certificate import Certificate, CertificateWithheldWarning
from ._certify import certify, certify_scores
from ._estimate import Estimate
from ._metrics import make_loss_scorer
from ._plots.curve_display import BoundCurveDisplay
from ._plots.curves import BoundCurve, bound_curve
from ._plots.selection import SelectionDisplay
from ._selector import ValidationSelectorClassifier
from ._validity.capacity import vc_dimension

__version__ = "0.3.0"

__all__ = [
    "BoundCurve",
    "BoundCurveDisplay",
    "Certificate",
    "CertificateWithheldWarning",
    "Estimate",
    "SelectionDisplay",
    "ValidationSelectorClassifier",
    "bound_curve",
    "bounds",
    "certify",
    "certify_scores",
    "datasets",
    "make_loss_scorer",
    "vc_dimension",
]
