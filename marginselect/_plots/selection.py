"""A picture of a certificate."""

import textwrap
from typing import Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib.axes import Axes

from .._certificate import Certificate, units
from .._certificate.caveats import passed_over, unbeaten_trivial_loss
from .._certificate.names import brief_names, shorten
from .._certificate.standings import Verdict, field, scored, unscored, variants
from .._certificate.tables import ScoreColumn, score_columns
from .._certificate.text import lead, requirements
from .axes import BLACK, BLUE, GREEN, GREY, ORANGE, legend_below, new_axes

_MOST_NAMES = 30
_MOST_PANELS = 5
_NAME_WIDTH = 44
_TITLE_WIDTH = 90
# Each standing's legend entry, marker, colour and relative size. None is for the ineligible.
_MARKS = {
    Verdict.SELECTED: ("Pick", "*", ORANGE, 6),
    Verdict.VARIANT: ("Same model as the pick", "+", ORANGE, 1),
    Verdict.BETTER: ("Provably better than the pick", "D", GREEN, 1),
    Verdict.CONTENDER: ("May be the best", "o", BLUE, 1),
    Verdict.RULED_OUT: ("Ruled out", "x", GREY, 1),
    Verdict.UNJUDGED: ("Other candidates", "o", GREY, 1),
    None: ("Could not be picked", "s", "#BBBBBB", 0.7),
}


class SelectionDisplay:
    """The candidates' validation scores in order, with the pick, the contenders and the bound.

    Build it with `from_estimator` or `from_certificate`. After `plot` it has `ax_` and `figure_`.

    Examples
    --------
    >>> from marginselect import certify
    >>> certificate = certify([0, 1, 1] * 50, {"ones": [1] * 150, "zeros": [0] * 150})
    >>> SelectionDisplay.from_certificate(certificate).ax_.get_xlabel()
    'Validation error (lower is better)'
    """

    def __init__(self, certificate: Certificate) -> None:
        self.certificate = certificate

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw the certificate of a fitted `ValidationSelectorClassifier`.

        Returns
        -------
        display : SelectionDisplay
        """
        check_is_fitted(estimator)
        if not hasattr(estimator, "certificate_"):
            raise TypeError(
                f"estimator must be a ValidationSelectorClassifier; got {type(estimator).__name__}."
                " If the selector ends a Pipeline, pass pipeline[-1]."
            )
        return cls(estimator.certificate_).plot(ax=ax)

    @classmethod
    def from_certificate(cls, certificate: Certificate, *, ax: Axes | None = None) -> Self:
        """Draw a certificate, such as one from `certify`.

        Returns
        -------
        display : SelectionDisplay
        """
        return cls(certificate).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure. Beyond 30 candidates, ranks replace names.

        With several scorers, the space is divided into a panel for each of the first five.

        Returns
        -------
        display : SelectionDisplay
        """
        certificate = self.certificate
        drawn: dict[int, Verdict | None] = dict(scored(certificate))
        drawn |= dict.fromkeys(drawn.keys() & certificate.ineligible)
        columns = [
            column for column in score_columns(certificate) if _is_drawn(column, certificate)
        ]
        names, height = [], 5.5
        if len(drawn) <= _MOST_NAMES:
            names = _wrapped_names(certificate, list(drawn))
            n_lines = 1 + max(name.count("\n") for name in names)
            height = 2.6 + len(names) * (0.1 + 0.15 * n_lines)
        lines = [_headline(certificate), *_notes(certificate)]
        title = "\n".join(_literal(line, _TITLE_WIDTH) for line in lines)
        n_panels = min(len(columns), _MOST_PANELS)
        if ax is None:
            ax = new_axes(
                height + 0.3 * (n_panels - 1) + 0.2 * title.count("\n"), width=6.3 + 2.2 * n_panels
            )

        panels = _panels(ax, n_panels)
        if names:
            ax.set_yticks(range(1, len(names) + 1), names, fontsize="small")
        else:
            ax.set_ylabel("Rank")
        padding = max(0.6, 0.03 * len(drawn))
        ax.set_ylim(len(drawn) + padding, 1 - padding)
        is_divided = len(panels) > 1
        width = 26 if is_divided else 60  # characters
        for panel, column in zip(panels, columns, strict=False):
            _draw_candidates(panel, certificate, column, drawn)
            if panel is not ax:  # the first legend explains the marks
                for artist in (*panel.collections, *panel.lines):
                    artist.set_label(None)
            _draw_lines(panel, certificate, column, width)
            _label_scores(panel, certificate, column, width)
            if panel.get_legend_handles_labels()[1]:
                legend_below(panel, 1 if is_divided else 2)
        panels[-1].set_title(
            title, fontsize="medium", loc="center", x=1, horizontalalignment="right"
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _is_drawn(column: ScoreColumn, certificate: Certificate) -> bool:
    """Error rate accompanies every other scorer, and gets no panel unless a claim needs it."""
    part = column.part
    return (
        part is None or part is certificate or column.target is not None or not part.is_error_rate
    )


def _panels(ax: Axes, n_panels: int) -> list[Axes]:
    """`ax` and further panels to its right, within its place in the figure."""
    place = ax.get_subplotspec()
    if place is None or n_panels == 1:
        return [ax]
    grid = place.subgridspec(1, n_panels)
    ax.set_subplotspec(grid[0])
    panels = [ax.figure.add_subplot(grid[number], sharey=ax) for number in range(1, n_panels)]
    for panel in panels:
        panel.tick_params(labelleft=False)
    return [ax, *panels]


def _draw_candidates(
    ax: Axes, certificate: Certificate, column: ScoreColumn, drawn: dict[int, Verdict | None]
) -> None:
    is_named = len(drawn) <= _MOST_NAMES
    size = 36 if is_named else 18
    ranks = {index: rank for rank, index in enumerate(drawn, start=1)}
    for verdict, (label, marker, color, scale) in _MARKS.items():
        own = [index for index in drawn if drawn[index] == verdict]
        if verdict == Verdict.SELECTED and not is_named:
            label += f": {_wrapped_names(certificate, own)[0]}"
        if own:
            values, places = (
                [column.values[index] for index in own],
                [ranks[index] for index in own],
            )
            ax.scatter(
                values, places, size * scale, color, marker=marker, label=label, zorder=2 + scale
            )
    if column.means:
        label = f"Mean over {certificate.n_splits:,} splits"
        if certificate.selection == "best":
            label += ", which picked"
        means = [column.means[index] for index in drawn]
        ax.scatter(means, list(ranks.values()), 3 * size, BLACK, marker="|", label=label, zorder=9)
    if certificate.against in ranks:
        ax.axhline(
            ranks[certificate.against],
            color=GREEN,
            alpha=0.25,
            linewidth=6,
            label="The model to beat",
        )


def _draw_lines(ax: Axes, certificate: Certificate, column: ScoreColumn, width: int) -> None:
    part = column.part
    if part is None or part.withheld or part.loss_differences:
        return
    claim = f"The pick's true {units.title(part)} is {units.limit(part)}"
    label = f"{_literal(claim, width)}\nwith {units.confidence(part)} confidence"
    ax.axvline(
        units.value(part, part.risk_bound), color=BLACK, linestyle="--", linewidth=1.2, label=label
    )
    if column.target is not None:
        target = units.value(part, part.perfect_score - column.target)
        ax.axvline(target, color=ORANGE, linewidth=1.2, zorder=1, label="Required")
    trivial_loss = unbeaten_trivial_loss(part)
    if trivial_loss is not None and part is certificate:
        trivial = units.value(part, trivial_loss)
        ax.axvline(trivial, color=GREY, linestyle=":", label="The best constant prediction")


def _label_scores(ax: Axes, certificate: Certificate, column: ScoreColumn, width: int) -> None:
    part = column.part
    is_loss = part is not None and (part.lower_is_better or part.loss_differences)
    better = "lower" if is_loss else "higher"
    label = f"{units.rows(certificate).title()} {column.heading} ({better} is better)"
    ax.set_xlabel(_literal(label, width))
    ax.grid(alpha=0.25)
    ax.locator_params(axis="x", nbins=width // 7 + 1)
    if part is not None and part.in_percent:
        ax.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 8):g}%")


def _headline(certificate: Certificate) -> str:
    if certificate.withheld:
        return "Bounds withheld: these figures may be far too good"
    if certificate.on_test_rows:
        return "The model that predicts, on test rows"
    if certificate.unbounded_scorer is not None:
        return f"The pick was chosen by {shorten(certificate.unbounded_scorer)}, which has no bound"
    if len(certificate.names) == 1:
        return "The pick is the only candidate"
    if not certificate.compares:
        return (
            f"No candidates are compared: a difference in {units.title(certificate)} has no bound"
        )
    if certificate.better_rival is not None and not certificate.requirements:
        return f"The pick is provably not the best, by at most {units.gap(certificate)}"
    if not {Verdict.CONTENDER, Verdict.BETTER} & set(scored(certificate).values()):
        return f"The pick is the best {field(certificate)}"
    if certificate.requirements:
        return f"The pick is within {units.gap(certificate)} of the best, eligible or not"
    return f"The pick is within {units.gap(certificate)} of the best {field(certificate)}"


def _notes(certificate: Certificate) -> list[str]:
    """What a reader who sees only the picture could otherwise get wrong."""
    notes = []
    if not certificate.withheld:
        notes = [said.removesuffix(".") for said in lead(certificate) + requirements(certificate)]
    notes += [said.removesuffix(".") for said in passed_over(certificate)]
    if unbeaten_trivial_loss(certificate) is not None:
        notes.append("The bound does not beat the best constant prediction")
    if certificate.n_splits > 1:
        notes.append(f"Points and bounds are from the last of {certificate.n_splits} splits")
    if certificate.refitted:
        notes.append("These figures are about the model before its refit on all rows")
    if certificate.approximate:
        notes.append("The bounds are not proved")
    absent = unscored(certificate)
    if variants(certificate):
        notes.append("Each other model is shown at one threshold")
    if absent:
        notes.append(f"Not shown: {absent}")
    return notes


def _wrapped_names(certificate: Certificate, shown: list[int]) -> list[str]:
    names = brief_names(certificate.names, shown, _NAME_WIDTH)
    return [_literal(name, _NAME_WIDTH + 4) for name in names]


def _literal(text: str, width: int) -> str:
    """Matplotlib would read text between two dollar signs as mathematics."""
    return textwrap.fill(text, width, break_on_hyphens=False).replace("$", r"\$")
