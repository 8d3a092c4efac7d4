"""How many validation rows would bring a certificate's oracle bound under a target."""

import math

import numpy as np

from ..bounds.arguments import in_range
from ..bounds.planning import rows_for_tie
from .findings import Findings


def required_validation_size(findings: Findings, oracle_bound: float) -> int:
    target = float(in_range("oracle_bound", oracle_bound, 0, findings.worst_loss, "(]"))
    if findings.withheld:
        raise ValueError(f"A withheld certificate gives no estimate: {findings.withheld}")
    if not findings.compares:
        raise ValueError(
            f"The scorer {findings.unbounded_scorer or findings.scorer!r} has no bound on a "
            "difference, so no number of rows gives an oracle bound on it."
        )
    if findings.oracle_bound <= target:
        return findings.n_validation
    if findings.n_unseen_classes:
        raise ValueError("No estimate is possible while a class has no validation row.")
    if findings.tie_widths is None:
        needed = _from_disagreements(findings, target)
    else:
        needed = math.ceil(findings.n_validation * _growth(*findings.tie_widths, target))
    return max(needed, findings.n_validation + 1)


def _from_disagreements(findings: Findings, target: float) -> int:
    sizes, disagreements = np.array(findings.disagreements).T
    n_rivals = findings.n_counted - 1
    alpha = findings.delta / (findings.n_settings * n_rivals * len(sizes))
    return rows_for_tie(target, sizes / sizes.sum(), disagreements, alpha)


def _growth(tied: float, identical: float, target: float) -> float:
    """The factor t on the rows at which the width for tied candidates falls to `target`.

    The width for identical candidates shrinks as 1/t, and the noise from their disagreements as
    1/sqrt(t). So this solves (identical / t)^2 + noise^2 / t = target^2.
    """
    noise_squared = max(tied**2 - identical**2, 0.0)
    root = math.hypot(noise_squared, 2 * target * identical)
    return (noise_squared + root) / (2 * target**2)
