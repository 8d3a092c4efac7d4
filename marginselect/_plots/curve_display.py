"""A picture of a `BoundCurve`."""

from typing import Any, Self

import numpy as np
lazy from matplotlib.axes import Axes

from .._inputs.estimators import Estimator, Features
from .axes import BLACK, BLUE, GREEN, GREY, ORANGE, legend_below, new_axes, require_pyplot
from .curves import BoundCurve, bound_curve


class BoundCurveDisplay:
    """Training and test error beside the Hoeffding, VC and margin bounds.

    Build it from a `BoundCurve` or with `from_estimator`. After `plot` it has `ax_`, `figure_`
    and `lines_`.
    """

    def __init__(self, curve: BoundCurve) -> None:
        self.curve = curve

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Features,
        y: Features,
        *,
        ax: Axes | None = None,
        **params: Any,
    ) -> Self:
        """Compute `bound_curve(estimator, X, y, **params)` and draw it.

        Returns
        -------
        display : BoundCurveDisplay
        """
        require_pyplot()  # fail before the fits, not after
        return cls(bound_curve(estimator, X, y, **params)).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure. The scale is linear up to 1 and logarithmic above.

        Returns
        -------
        display : BoundCurveDisplay
        """
        curve = self.curve
        if ax is None:
            ax = new_axes(height=5.0)
        series = (
            ("VC bound", curve.vc_bound, BLUE, "-.", "s"),
            ("Margin bound", curve.margin_bound, GREEN, ":", "D"),
            ("Test error", curve.test_error, BLACK, "-", "o"),
            ("Hoeffding on training error", curve.hoeffding_bound, ORANGE, "--", "^"),
            ("Training error", curve.train_error, GREY, "-", "x"),
        )
        self.lines_, highest = [], 0.0
        for label, y, color, dash, marker in series:
            if y is None or not np.isfinite(y).any():
                continue
            self.lines_ += ax.plot(
                curve.values, y, label=label, color=color, linestyle=dash, marker=marker, ms=4
            )
            highest = max(highest, y[np.isfinite(y)].max())
        if highest > 1:
            _compress_above_one(ax, top=1.3 * highest)
        ax.set_xscale("log")
        ax.set_xlabel("Training rows" if curve.varied == "train_sizes" else "Features")
        ax.set_ylabel("Error")
        ax.grid(alpha=0.25)
        legend_below(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _compress_above_one(ax: Axes, top: float) -> None:
    ax.set_yscale("symlog", linthresh=1, linscale=2)
    ticks = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 2, 3, 5, 10])
    ax.set_yticks(ticks[ticks < top])
    ax.yaxis.set_major_formatter("{x:g}")
    ax.axhspan(1, top, color=GREY, alpha=0.12, linewidth=0, label="Above 1 (log scale)")
    ax.set_ylim(-0.02, top)
