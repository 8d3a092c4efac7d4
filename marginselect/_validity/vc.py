"""The bound on the pick's error rate from its training error and its capacity."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.pipeline import make_pipeline

from .._certificate import Certificate
from .._inputs.data import Data
from .._inputs.estimators import Estimator
from .._inputs.rows import Rows
from .._model.recipe import Fitted
from .._model.scoring import error_rate
from ..bounds import vc_bound
from .capacity import vc_dimension


def with_vc_bound(
    certificate: Certificate,
    n_candidates: int,
    fitted: Fitted,
    data: Data,
    train: Rows,
    outer: Sequence[Estimator],
) -> Certificate:
    """`n_candidates` includes those that a race dropped, since a race reads the training rows.

    `outer` are the steps of enclosing Pipelines: fitted on the training rows, so they count.
    """
    outer = fitted.outer_steps or outer
    n_inputs = data.feature_attributes.get("n_features_in_")
    if outer:
        n_inputs = getattr(outer[0], "n_features_in_", None)
    dimension = math.inf
    if n_inputs and not data.rows.is_kernel:
        dimension = vc_dimension(make_pipeline(*outer, fitted.model), n_inputs, len(data.classes))
    obstacle = _obstacle(certificate, dimension, train)
    bound = math.inf
    if obstacle is None:
        delta = certificate.delta / (n_candidates * certificate.n_settings)
        error = error_rate(fitted, train, data.classes)
        bound = vc_bound(error, len(train), dimension, delta=delta)
    return replace(certificate, vc_bound=bound, vc_dimension=dimension, vc_obstacle=obstacle)


def _obstacle(certificate: Certificate, dimension: float, train: Rows) -> str | None:
    if certificate.withheld:
        return "the certificate is withheld"
    if certificate.grouped:
        return "rows in groups are not independent"
    if certificate.n_copies or np.bincount(train.indices).max() > 1:
        return "training rows repeat"
    if math.isinf(dimension):
        return "no finite capacity is known for this model"
    return None
