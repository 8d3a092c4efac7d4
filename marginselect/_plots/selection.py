"""A picture of a certificate."""

import math
import textwrap
from typing import Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib.axes import Axes

from .._certificate import Certificate, units
from .._certificate.caveats import unbeaten_trivial_loss
from .._certificate.names import brief_names, shorten
from .._certificate.standings import Verdict, field, standings, unscored
from .._certificate.text import requirement
from .axes import BLACK, BLUE, GREEN, GREY, ORANGE, legend_below, new_axes

_MOST_NAMES = 30
_NAME_WIDTH = 44
_TITLE_WIDTH = 90
# Each standing's legend entry, marker, colour and relative size.
_MARKS = {
    Verdict.SELECTED: ("Pick", "*", ORANGE, 6),
    Verdict.BETTER: ("Provably better than the pick", "D", GREEN, 1),
    Verdict.CONTENDER: ("May be the best", "o", BLUE, 1),
    Verdict.RULED_OUT: ("Ruled out", "x", GREY, 1),
    Verdict.UNJUDGED: ("Other candidates", "o", GREY, 1),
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
        """Draw the certificate of a fitted `ValidationSelectorClassifier`."""
        check_is_fitted(estimator)
        if not hasattr(estimator, "certificate_"):
            raise TypeError(
                f"estimator must be a ValidationSelectorClassifier; got {type(estimator).__name__}."
                " If the selector ends a Pipeline, pass pipeline[-1]."
            )
        return cls(estimator.certificate_).plot(ax=ax)

    @classmethod
    def from_certificate(cls, certificate: Certificate, *, ax: Axes | None = None) -> Self:
        """Draw a certificate, such as one from `certify`."""
        return cls(certificate).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure. Beyond 30 candidates, ranks replace names."""
        certificate = self.certificate
        drawn = {}
        for index, standing in standings(certificate).items():
            if not math.isnan(certificate.errors[index]):
                drawn[index] = standing
        names, height = [], 5.5
        if len(drawn) <= _MOST_NAMES:
            names = _wrapped_names(certificate, list(drawn))
            n_lines = 1 + max(name.count("\n") for name in names)
            height = 2.6 + len(names) * (0.1 + 0.15 * n_lines)
        if ax is None:
            ax = new_axes(height)

        if names:
            ax.set_yticks(range(1, len(names) + 1), names, fontsize="small")
        else:
            ax.set_ylabel("Rank")
        padding = max(0.6, 0.03 * len(drawn))
        ax.set_ylim(len(drawn) + padding, 1 - padding)
        _draw_candidates(ax, certificate, drawn)
        if not certificate.withheld:
            _draw_bound(ax, certificate)
        _label_scores(ax, certificate)
        lines = [_headline(certificate), *_notes(certificate)]
        title = "\n".join(_literal(line, _TITLE_WIDTH) for line in lines)
        ax.set_title(title, fontsize="medium", loc="center", x=1, horizontalalignment="right")
        ax.grid(alpha=0.25)
        legend_below(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _draw_candidates(ax: Axes, certificate: Certificate, drawn: dict[int, Verdict]) -> None:
    is_named = len(drawn) <= _MOST_NAMES
    size = 36 if is_named else 18
    for standing, (label, marker, color, scale) in _MARKS.items():
        values, ranks = [], []
        for rank, index in enumerate(drawn, start=1):
            if drawn[index] == standing:
                values.append(units.value(certificate, certificate.errors[index]))
                ranks.append(rank)
        if standing == Verdict.SELECTED and not is_named:
            label += f": {_wrapped_names(certificate, [certificate.best_index])[0]}"
        if values:
            ax.scatter(
                values, ranks, size * scale, color, marker=marker, label=label, zorder=2 + scale
            )


def _draw_bound(ax: Axes, certificate: Certificate) -> None:
    claim = _literal(
        f"The pick's true {units.title(certificate)} is {units.limit(certificate)}", 56
    )
    claim += f"\nwith {units.confidence(certificate)} confidence"
    bound = units.value(certificate, certificate.risk_bound)
    ax.axvline(bound, color=BLACK, linestyle="--", linewidth=1.2, label=claim)
    trivial_loss = unbeaten_trivial_loss(certificate)
    if trivial_loss is not None:
        trivial = units.value(certificate, trivial_loss)
        ax.axvline(trivial, color=GREY, linestyle=":", label="The best constant prediction")


def _label_scores(ax: Axes, certificate: Certificate) -> None:
    better = "lower" if certificate.lower_is_better else "higher"
    ax.set_xlabel(_literal(f"Validation {units.title(certificate)} ({better} is better)", 60))
    if certificate.in_percent:
        ax.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 8):g}%")


def _headline(certificate: Certificate) -> str:
    if certificate.withheld:
        return "Bounds withheld: these figures may be far too good"
    if certificate.unbounded_scorer is not None:
        return f"The pick was chosen by {shorten(certificate.unbounded_scorer)}, which has no bound"
    if len(certificate.names) == 1:
        return "The pick is the only candidate"
    if not certificate.compares:
        return "This metric has no bound on a difference, so no candidates are compared"
    if certificate.better_rival is not None and not certificate.requirements:
        return f"The pick is provably not the best, by at most {units.gap(certificate)}"
    if len(certificate.contenders) == 1:
        return f"The pick is the best {field(certificate)}"
    if certificate.requirements:
        return f"The pick is within {units.gap(certificate)} of the best, eligible or not"
    return f"The pick is within {units.gap(certificate)} of the best {field(certificate)}"


def _notes(certificate: Certificate) -> list[str]:
    """What a reader who sees only the picture could otherwise get wrong."""
    notes = []
    if certificate.requirements:
        notes.append(requirement(certificate).removesuffix("."))
    if unbeaten_trivial_loss(certificate) is not None:
        notes.append("The bound does not beat the best constant prediction")
    if certificate.n_splits > 1:
        notes.append(f"These figures are from the last of {certificate.n_splits} splits")
    if certificate.refitted:
        notes.append("These figures are about the model before its refit on all rows")
    if certificate.approximate:
        notes.append("The bounds are approximate")
    absent = unscored(certificate)
    if absent:
        notes.append(f"Not shown: {absent}")
    return notes


def _wrapped_names(certificate: Certificate, shown: list[int]) -> list[str]:
    names = brief_names(certificate.names, shown, _NAME_WIDTH)
    return [_literal(name, _NAME_WIDTH + 4) for name in names]


def _literal(text: str, width: int) -> str:
    """Matplotlib would read text between two dollar signs as mathematics."""
    return textwrap.fill(text, width, break_on_hyphens=False).replace("$", r"\$")
