"""How many validation rows would bring a certificate's oracle bound under a target."""

import math

import numpy as np

from ..bounds.arguments import in_range
from ..bounds.planning import rows_for_tie
from .certificate import Certificate


def required_validation_size(certificate: Certificate, oracle_bound: float) -> int:
    if certificate.withheld:
        raise ValueError(f"A withheld certificate gives no estimate: {certificate.withheld}")
    if not certificate.compares:
        raise ValueError(
            f"The scorer {certificate.unbounded_scorer or certificate.scorer!r} has no bound on a "
            "difference, so no number of rows gives an oracle bound on it."
        )
    target = float(in_range("oracle_bound", oracle_bound, 0, certificate.worst_loss, "(]"))
    if certificate.oracle_bound <= target:
        return certificate.n_validation
    if certificate.n_unseen_classes:
        raise ValueError("No estimate is possible while a class has no validation row.")
    if not np.isfinite([certificate.oracle_bound, *(certificate.tie_widths or ())]).all():
        raise ValueError("These rows are too few to estimate how many more it would take.")
    if certificate.tie_widths is None:
        sizes, disagreements = np.array(certificate.disagreements).T
        n_limits = certificate.n_settings * certificate.n_subgroups * (certificate.n_counted - 1)
        alpha = certificate.delta / (n_limits * len(sizes))
        needed = rows_for_tie(target, sizes / sizes.sum(), disagreements, alpha)
    else:
        needed = math.ceil(certificate.n_validation * _growth(*certificate.tie_widths, target))
    return max(needed, certificate.n_validation + 1)


def _growth(tied: float, identical: float, target: float) -> float:
    """The factor t on the rows at which the width for tied candidates falls to `target`.

    The width for identical candidates shrinks as 1/t, and the noise from their disagreements as
    1/sqrt(t). So this solves (identical / t)^2 + noise^2 / t = target^2.
    """
    noise_squared = max(tied**2 - identical**2, 0.0)
    root = math.hypot(noise_squared, 2 * target * identical)
    return (noise_squared + root) / (2 * target**2)
