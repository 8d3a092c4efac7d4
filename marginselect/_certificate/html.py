"""A certificate for notebooks: its statements, then a leaderboard."""

import math
from html import escape

from . import units
from .certificate import Certificate
from .names import brief_names
from .standings import Verdict, scored, standings
from .tables import TextTable, score_columns
from .text import statements

_LEADERBOARD_ROWS, _FEW = 15, 4
_CELL = "padding:.2em .8em;border-bottom:1px solid #8886;text-align:left"
_HIGHLIGHT = "font-weight:bold;background:#8883"


def as_html(certificate: Certificate) -> str:
    first, *rest = (
        escape(part) if isinstance(part, str) else table(part) for part in statements(certificate)
    )
    items = "".join(item if item.startswith("<table") else f"<li>{item}</li>" for item in rest)
    items = items.replace("</li><table", "<table").replace("</table>", "</table></li>")
    return page(f"<p><strong>{first}</strong></p><ul>{items}</ul>{_leaderboard(certificate)}")


def page(content: str) -> str:
    """Sets no text or page colour, so that it follows a light or a dark notebook."""
    # The class names and the spans stop MathJax from typesetting text between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:64em;overflow-wrap:anywhere">'
        f"{content.replace('$', '<span>$</span>')}</div>"
    )


def table(lines: TextTable, highlighted: int | None = None) -> str:
    rows = []
    for number, line in enumerate(lines):
        tag = "td" if number else "th"
        cells = ""
        for cell in line:
            # Only a long name may break inside a word.
            room = ";min-width:24em" if number and len(cell) > 50 else ";overflow-wrap:normal"
            cells += f'<{tag} style="{_CELL}{room}">{escape(cell)}</{tag}>'
        rows.append(f'<tr style="{_HIGHLIGHT if number == highlighted else ""}">{cells}</tr>')
    return f'<table style="border-collapse:collapse;margin:.4em 0">{"".join(rows)}</table>'


def _leaderboard(certificate: Certificate) -> str:
    verdicts, pick = standings(certificate), certificate.best_index
    variants = [index for index in verdicts if verdicts[index] == Verdict.VARIANT]
    variants.sort(key=lambda index: abs(index - pick))
    others = [index for index in verdicts if verdicts[index] != Verdict.VARIANT]
    # Of those that could not be picked, show the ones that beat the pick most narrowly.
    behind = [loss - certificate.errors[pick] for loss in certificate.errors]
    barred = sorted({*others} & {*certificate.ineligible} & scored(certificate).keys())
    barred.sort(key=lambda index: (behind[index] >= 0, abs(behind[index])))
    kept = [pick, *variants[:_FEW], *barred[:_FEW], *verdicts.keys() & {certificate.against}]
    chosen = list(dict.fromkeys([*kept, *others]))[:_LEADERBOARD_ROWS]
    shown = [index for index in verdicts if index in chosen]

    columns = [["Candidate", *brief_names(certificate.names, shown, 100)]]
    for column in score_columns(certificate):
        heading = f"{units.rows(certificate).title()} {column.heading}"
        if column.means:
            over = f"Mean {column.heading} over {certificate.n_splits:,} splits"
            columns.append([over, *(column.written(column.means[index]) for index in shown)])
        if certificate.n_splits > 1:
            heading = f"Last split's {column.heading}"
        if column.part is not None and column.target is not None:
            heading += f" (required: {units.target(column.part, column.target)})"
        columns.append([heading, *(column.written(column.values[index]) for index in shown)])
    columns.append(["Status", *(_status(certificate, index, verdicts[index]) for index in shown)])
    lines = [list(line) for line in zip(*columns, strict=True)]
    if len(verdicts) > len(shown):
        lines.append([f"and {len(verdicts) - len(shown):,} more", *[""] * (len(columns) - 1)])
    return table(lines, 1 + shown.index(pick))


def _status(certificate: Certificate, index: int, verdict: Verdict) -> str:
    words = [str(verdict)]
    if certificate.on_test_rows:
        words = ["predicts" if verdict == Verdict.SELECTED else ""]
    if index in certificate.ineligible and not math.isnan(certificate.errors[index]):
        is_cut_short = certificate.mean_scores and math.isnan(certificate.mean_scores[index])
        words = ["not scored on every split" if is_cut_short else "could not be picked"]
        if index in certificate.stopped:
            words = ["stopped in the race"]
    if index == certificate.against:
        words.append("the model to beat")
    return ", ".join(filter(None, words))
