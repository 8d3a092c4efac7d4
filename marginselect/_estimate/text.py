"""An estimate in sentences that could go into a paper."""

import math
import textwrap
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from html import escape

from .._certificate.html import page
from .._certificate.names import harmless, shorten
from .._certificate.units import count, rounded
lazy from .estimate import Estimate  # it imports this module


def _sentences(estimate: Estimate) -> list[str]:
    if math.isnan(estimate.score):
        return [f"There is no estimate: {harmless(estimate.withheld or '')}"]
    rows = count(estimate.n_rows, "row")
    if estimate.n_groups:
        rows += f" in {count(estimate.n_groups, 'group')}"
    found = [_finding(estimate)]
    for other in estimate.others.values():
        found.append(_finding(other, estimate.withheld))
    if estimate.against is not None:
        found.append(_lead(estimate))
    found.append(
        f"The model, {shorten(estimate.best_name)}, was chosen from "
        f"{count(estimate.n_candidates, 'candidate')} by cross-validation over "
        f"{count(estimate.n_splits, 'split')}, and refitted on all {rows}."
    )
    if estimate.n_copies:
        found.append(
            f"The figures allow for {count(estimate.n_copies, 'row')} that may be copies of others."
        )
    if estimate.n_settings > 1:
        found.append(
            f"Bounds, but not scores, allow for an enclosing search of {estimate.n_settings:,} "
            "settings."
        )
    found.append(
        "Bootstrap bias-corrected cross-validation allows for that choice. Its figures are "
        "approximate, not proved, and are about new rows from the same population."
    )
    return found


def as_text(estimate: Estimate) -> str:
    wrapper = textwrap.TextWrapper(96, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, _sentences(estimate)))


def as_html(estimate: Estimate) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in _sentences(estimate))
    return page(f"<p><strong>Approximate estimate, not a certificate</strong></p><ul>{items}</ul>")


def _finding(estimate: Estimate, said: str | None = None) -> str:
    title, reason = shorten(estimate.title), harmless(estimate.withheld or "")
    if math.isnan(estimate.score):
        return f"There is no estimate of {title}: {reason}"
    sign = -1 if estimate.is_loss else 1
    start = f"The estimated {title} is {_figure(sign * estimate.score, ROUND_HALF_EVEN)}"
    if estimate.withheld:
        why = "." if estimate.withheld == said else f": {reason}"
        return f"{start}, but that may be far off, and it has no bound{why}"
    low, high = sorted(sign * end for end in estimate.interval)
    side, rounding = ("most", ROUND_CEILING) if estimate.is_loss else ("least", ROUND_FLOOR)
    return (
        f"{start} (approximate {100 * (1 - estimate.delta):.10g}% interval "
        f"{_figure(low, ROUND_FLOOR)} to {_figure(high, ROUND_CEILING)}; one-sided, at {side} "
        f"{_figure(sign * estimate.lower_bound, rounding)})."
    )


def _lead(estimate: Estimate) -> str:
    rival, lead = shorten(estimate.against or ""), estimate.lead_bound
    if estimate.against == estimate.best_name:
        return f"No other candidate was chosen over {rival}."
    if lead is None:
        return (
            f"There is no bound on its lead over {rival}. That needs a bound on accuracy, balanced "
            "accuracy, Matthews correlation, AUC or average precision; a rival that finished and "
            "is not least squares on many features; and no race on the training rows."
        )
    start = f"At the same approximate level, its {shorten(estimate.title)} is"
    if lead > 0:
        return f"{start} better than that of {rival} by at least {_figure(lead, ROUND_FLOOR)}."
    return f"{start} at most {_figure(-lead, ROUND_CEILING)} worse than that of {rival}."


def _figure(number: float, rounding: str) -> str:
    places = 1 - math.floor(math.log10(abs(number))) if 1e-9 < abs(number) < 0.01 else 3
    return rounded(number + 0.0, places, rounding)  # the sum turns -0.0 into 0.0
