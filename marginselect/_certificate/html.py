"""A certificate for notebooks: its sentences, then a leaderboard."""

import math
from html import escape

from . import units
from .certificate import Certificate
from .names import brief_names
from .standings import standings
from .text import sentences

_LEADERBOARD_ROWS = 15
_CELL = "padding:.2em .8em;border-bottom:1px solid #8886;text-align:"
_HIGHLIGHT = "font-weight:bold;background:#8883"


def as_html(certificate: Certificate) -> str:
    """Sets no text or page colour, so that it follows a light or a dark notebook."""
    first, *rest = map(escape, sentences(certificate))
    items = "".join(f"<li>{sentence}</li>" for sentence in rest)
    # The class names and the spans stop MathJax from typesetting text between two dollar signs.
    page = (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:52em;overflow-wrap:anywhere">'
        f"<p><strong>{first}</strong></p><ul>{items}</ul>{_leaderboard(certificate)}</div>"
    )
    return page.replace("$", "<span>$</span>")


def _leaderboard(certificate: Certificate) -> str:
    standing_of = standings(certificate)
    shown = list(standing_of)[:_LEADERBOARD_ROWS]
    if certificate.best_index not in shown:
        shown.append(certificate.best_index)
    rows = [_row("th", "Candidate", f"Validation {units.title(certificate)}", "Status")]
    for index, name in zip(shown, brief_names(certificate.names, shown, 100), strict=True):
        figure, style = "", ""
        if not math.isnan(certificate.errors[index]):
            figure = units.observed(certificate, certificate.errors[index])
        if index == certificate.best_index:
            style = _HIGHLIGHT
        rows.append(_row("td", name, figure, standing_of[index], style))
    if len(standing_of) > len(shown):
        rows.append(_row("td", f"and {len(standing_of) - len(shown):,} more", "", ""))
    return f'<table style="border-collapse:collapse">{"".join(rows)}</table>'


def _row(tag: str, name: str, figure: str, status: str, style: str = "") -> str:
    return (
        f'<tr style="{style}"><{tag} style="{_CELL}left">{escape(name)}</{tag}>'
        f'<{tag} style="{_CELL}right;white-space:nowrap">{escape(figure)}</{tag}>'
        f'<{tag} style="{_CELL}left;white-space:nowrap">{status}</{tag}></tr>'
    )
