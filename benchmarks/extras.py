"""What the selector adds to a search and to `predict`: `python -m benchmarks.extras DATA`."""

import io
from functools import partial
from typing import Any

import numpy as np
from matplotlib import pyplot
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import shuffle

from marginselect import SelectionDisplay, ValidationSelectorClassifier

from .common import hide_warnings, load_set, median_seconds, parser_for, print_header, print_row
from .racing import BOOSTER, BOOSTER_SPACE
from .searches import FOREST, LOGISTIC, cores


def searching(X: np.ndarray, y: np.ndarray) -> None:
    """Twenty random settings of LightGBM, with three scorers."""
    scoring = ["roc_auc", "recall", "precision"]
    plain = ValidationSelectorClassifier(
        BOOSTER, BOOSTER_SPACE, n_iter=20, scoring=scoring, random_state=0
    )
    first = str(clone(plain).set_params(n_iter=1).fit(X, y).best_name_)
    thresholds = {"thresholds": np.linspace(0.05, 0.95, 19), "require": {"precision": 0.7}}
    runs = {
        "plain": partial(plain.fit, X, y),
        "19 `thresholds` and `require`": partial(clone(plain).set_params(**thresholds).fit, X, y),
        "`against`": partial(clone(plain).set_params(against=first).fit, X, y),
    }
    seconds, _ = median_seconds(runs, 3)
    base = seconds.pop("plain")
    for name, own in seconds.items():
        print_row(name, f"a search of {base:.1f} s", f"{own / base - 1:.0%}")
    drawing = median_seconds({"draw": partial(draw, plain)}, 3)[0]["draw"]
    print_row("`SelectionDisplay`", f"a search of {base:.1f} s", f"{drawing / base:.0%}")


def draw(selector: Any) -> None:
    figure = SelectionDisplay.from_estimator(selector).figure_
    figure.savefig(io.BytesIO())
    pyplot.close(figure)


def predicting() -> None:
    X, y = make_classification(1000, 20, random_state=0)
    for name, model, repeats in [
        ("logistic", LOGISTIC, 3000),
        ("scaler and logistic", make_pipeline(StandardScaler(), LOGISTIC), 3000),
        ("forest", FOREST, 100),
    ]:
        selector = ValidationSelectorClassifier(model).fit(X, y)
        runs = {
            "own": partial(selector.best_estimator_.predict, X),
            "ours": partial(selector.predict, X),
        }
        own, ours = median_seconds(runs, repeats)[0].values()
        print_row(f"`predict`, {name}", f"its own {1000 * own:.2f} ms", f"{ours / own - 1:.0%}")


def main() -> None:
    options = parser_for(__doc__).parse_args()
    hide_warnings()
    X, y = load_set(options.folder, "magic")
    print_header("What", "Added to", "Extra time")
    with cores(1):
        searching(*shuffle(X, y, n_samples=min(5000, options.rows), random_state=0))
        predicting()


if __name__ == "__main__":
    main()
