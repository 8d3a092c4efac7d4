"""A certificate's losses, written in the scorer's own name, units and direction.

Bounds are rounded in the safe direction, so that a printed bound is still a bound.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from .certificate import Certificate
from .names import shorten

_EXACT = Context(prec=400)  # enough digits for any float
_MOST_PLACES = 8


def title(certificate: Certificate) -> str:
    """The words for what is measured, such as "F1 score"."""
    words = shorten(certificate.title)
    if certificate.grouped and certificate.is_error_rate:
        words += " per group"
    if certificate.weight_cap is not None:
        return f"sample-weighted {words}"
    if certificate.weights_ignored:
        return f"unweighted {words}"
    return words


def reported(certificate: Certificate) -> list[Certificate]:
    """The certificate, then those for its other scorers, without repeating one."""
    parts = {(title(certificate), certificate.risk_bound): certificate}
    for other in certificate.others.values():
        parts.setdefault((title(other), other.risk_bound), other)
    return list(parts.values())


def is_undefined(certificate: Certificate) -> bool:
    """Whether the rows hold none of the classes that the metric needs, or only one of several."""
    has_too_few = certificate.rarest_class_rows in (None, certificate.n_rows)
    return certificate.n_unseen_classes > 0 and has_too_few


def value(certificate: Certificate, loss: float) -> float:
    """The loss itself if the title names a loss, and otherwise the score."""
    if certificate.lower_is_better:
        return loss
    return certificate.perfect_score - loss


def observed(certificate: Certificate, loss: float) -> str:
    """A loss on the validation rows: "10.0%" for an error, "0.900" for an AUC."""
    return _written(certificate, loss, ROUND_HALF_EVEN)


def limit(certificate: Certificate, loss: float | None = None) -> str:
    """An upper limit on the loss, by default the risk bound: "at most 12.4%", "at least 0.876"."""
    if loss is None:
        loss = certificate.risk_bound
    if certificate.lower_is_better:
        return f"at most {_written(certificate, loss, ROUND_CEILING)}"
    return f"at least {_written(certificate, loss, ROUND_FLOOR)}"


def target(certificate: Certificate, score: float) -> str:
    """A score that the user required, with the digits that they gave: "at least 90%"."""
    number, direction = _decimal(score), "at least"
    if certificate.lower_is_better:
        number, direction = _decimal(certificate.perfect_score) - number, "at most"
    if certificate.in_percent:
        return f"{direction} {(100 * number).normalize():f}%"
    return f"{direction} {number.normalize():,f}"


def gap(certificate: Certificate, bound: float | None = None, rounding: str = ROUND_CEILING) -> str:
    """A difference, by default the oracle bound: "2.2 percentage points", "0.039"."""
    if bound is None:
        bound = certificate.oracle_bound
    if certificate.in_percent:
        return f"{_percent(bound, abs(bound), rounding)} percentage points"
    return rounded(bound, _places(abs(bound), 2), rounding)


def lead(certificate: Certificate) -> str:
    """The lead bound in words: "at least 0.012 better", "at most 0.003 worse"."""
    bound = certificate.lead_bound
    if bound is None or math.isinf(bound):
        return "no bound"
    if bound > 0:
        return f"at least {gap(certificate, bound, ROUND_FLOOR)} better"
    return f"at most {gap(certificate, abs(bound))} worse"


def rows(certificate: Certificate) -> str:
    """The word for the rows that the certificate is about."""
    return "test" if certificate.on_test_rows else "validation"


def percent_upward(bound: float) -> str:
    return f"{_percent(bound, bound, ROUND_CEILING)}%"


def confidence(certificate: Certificate) -> str:
    return f"{(100 - 100 * _decimal(certificate.delta)).normalize():f}%"


def rounded(number: float, places: int, rounding: str = ROUND_CEILING, scale: int = 1) -> str:
    """`number` times `scale`, rounded up unless told otherwise."""
    if not math.isfinite(number):
        return str(number)
    step = Decimal(1).scaleb(-places)
    return f"{(_decimal(number) * scale).quantize(step, rounding, _EXACT):,f}"


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def _written(certificate: Certificate, loss: float, rounding: str) -> str:
    number = value(certificate, loss)
    if certificate.in_percent:
        return f"{_percent(number, loss, rounding)}%"
    places = _places(max(abs(number), loss), 3)
    if 0 < loss < 1 and _places(loss, 2) > places:  # a nearly perfect score needs more digits
        whole, digits = rounded(number, _places(loss, 2), rounding).split(".")
        return f"{whole}.{digits.rstrip('0').ljust(places, '0')}".removesuffix(".")
    return rounded(number, places, rounding)


def _percent(share: float, loss: float, rounding: str) -> str:
    """One decimal, or as many as two significant digits of the loss need."""
    return rounded(share, max(1, _places(100 * loss, 2)), rounding, scale=100)


def _places(size: float, n_digits: int) -> int:
    """The decimals that show `n_digits` significant digits of a number of this size."""
    if not 0 < size < math.inf:
        return n_digits - 1
    places = n_digits - 1 - math.floor(math.log10(size))
    return min(max(places, 0), _MOST_PLACES)


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))
