"""What the displays share. Matplotlib is optional, so it is imported only when something draws."""

from types import ModuleType

lazy from matplotlib.axes import Axes
lazy from matplotlib.transforms import ScaledTranslation

# Colours from Okabe and Ito. Every series also has its own marker or dash, so grey will do.
ORANGE, BLUE, GREEN, GREY, BLACK = "#D55E00", "#0072B2", "#009E73", "#777777", "#000000"


def require_pyplot() -> ModuleType:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plotting needs matplotlib. Run: pip install matplotlib") from error
    return pyplot


def new_axes(height: float, width: float = 8.5) -> Axes:
    _, ax = require_pyplot().subplots(figsize=(width, height), layout="constrained")
    return ax


def legend_below(ax: Axes, n_columns: int = 2) -> None:
    """Under the axis label, where it covers no data at any figure size."""
    points = 34 + 13 * ax.get_xlabel().count("\n")
    below = ax.transAxes + ScaledTranslation(0, -points / 72, ax.figure.dpi_scale_trans)
    ax.legend(
        ncols=n_columns,
        frameon=False,
        fontsize="small",
        loc="upper right",
        bbox_to_anchor=(1, 0),
        bbox_transform=below,
    )
