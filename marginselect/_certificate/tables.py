"""A certificate's figures as tables, which the text, the HTML and the plot lay out."""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_EVEN
from typing import Any, NamedTuple

from . import units
from .certificate import Certificate
from .names import brief_names, shorten
from .standings import shown_losses

type TextTable = list[list[str]]  # the first line holds the headings


class ScoreColumn(NamedTuple):
    """One scorer's values for all the candidates. `part` is its certificate, if it has a bound."""

    heading: str
    values: Sequence[float]
    means: Sequence[float]  # over the splits; empty unless this scorer picked on several
    part: Certificate | None = None
    target: float | None = None  # the required score

    def written(self, value: float) -> str:
        if math.isnan(value):
            return ""
        if self.part is None:
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")
        if units.is_undefined(self.part):
            return "lacks a class"
        if self.part.loss_differences:
            return _brief(units.gap(self.part, value, ROUND_HALF_EVEN))
        return units.observed(self.part, units.value(self.part, value))  # its own inverse


def score_columns(certificate: Certificate) -> list[ScoreColumn]:
    """A column for each scorer: the one that picked, then those required, then the rest."""
    targets = {id(part): target for _, part, target in required(certificate)}
    columns = []
    for name, scores in certificate.unbounded_scores.items():
        means = certificate.mean_scores if name == certificate.unbounded_scorer else ()
        columns.append(ScoreColumn(shorten(name), scores, means))
    for part in units.reported(certificate):
        heading, values = units.title(part), [units.value(part, loss) for loss in part.errors]
        if part.loss_differences:
            heading, values = f"shortfall from the pick in {heading}", list(part.loss_differences)
        losses = [part.perfect_score - score for score in part.mean_scores]
        own_means = [] if part.unbounded_scorer else [units.value(part, loss) for loss in losses]
        columns.append(ScoreColumn(heading, values, own_means, part, targets.get(id(part))))

    def place(column: ScoreColumn) -> tuple[bool, bool]:
        picked = column.part is certificate
        if certificate.unbounded_scorer in certificate.unbounded_scores:
            picked = column.heading == shorten(str(certificate.unbounded_scorer))
        return not picked, column.target is None

    return sorted(columns, key=place)


def required(certificate: Certificate) -> list[tuple[str, Certificate | None, float]]:
    """Each requirement's scorer, its certificate if it has a bound, and its target."""
    parts = dict(certificate.others)
    if certificate.unbounded_scorer is None:  # with weights, `others` has "accuracy" unweighted
        parts[certificate.scorer] = certificate
    return [(name, parts.get(name), target) for name, target in certificate.requirements]


def scorer_table(certificate: Certificate) -> TextTable:
    """The pick's observed value and bounds, with a line for each scorer."""
    table = [["Scorer", "On those rows", "True value", _against(certificate)]]
    for column in score_columns(certificate):
        bounds = ["no bound", "no bound"]
        if column.part is not None:
            bounds = [units.limit(column.part), _brief(units.lead(column.part))]
        table.append(
            [column.heading, column.written(column.values[certificate.best_index]), *bounds]
        )
    return [line[: 4 if table[0][3] else 3] for line in table]


def subgroup_table(subgroups: Mapping[Any, Certificate]) -> TextTable:
    table = []
    for value, own in subgroups.items():
        cells = [("Subgroup", "(missing)" if value is None else shorten(str(value), 40))]
        cells.append(("Rows", f"{own.n_rows:,}"))
        if own.grouped:
            cells.append(("Groups", f"{own.n_validation:,}"))
        others = [part for part in own.others.values() if units.title(part) != units.title(own)]
        for part in own, *others:
            loss = shown_losses(part)[part.best_index]
            if part.loss_differences:
                cells.append(
                    (
                        f"Behind the best in {units.title(part)}",
                        f"at most {_brief(units.gap(part))}",
                    )
                )
            else:
                seen = "lacks a class" if part.n_unseen_classes else units.observed(part, loss)
                bound = "withheld" if part.withheld else units.limit(part)
                cells.append((units.title(part), f"{seen} ({bound})"))
        if _against(own):
            heading = f"{_against(own)} in {units.title(own)}" if own.others else _against(own)
            cells.append((heading, "withheld" if own.withheld else _brief(units.lead(own))))
        table.append([cell for _, cell in cells])
    return [[heading for heading, _ in cells], *table]


def _brief(claim: str) -> str:
    return claim.replace("percentage points", "points")


def _against(certificate: Certificate) -> str:
    """The heading over the leads; empty if there are none."""
    if certificate.against in (None, certificate.best_index):
        return ""
    return f"Against {brief_names(certificate.names, [certificate.against], 30)[0]}"
