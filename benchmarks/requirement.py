"""Recall at a certified precision, beside MAPIE: `python -m benchmarks.requirement [CSV ...]`.

A model is fitted on 30% of each two-class set. The other rows are the population, and validation
sets are drawn from them with replacement. Both tools get the same model, rows, thresholds and
confidence, and look for the best recall among the thresholds whose precision they can guarantee.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
from mapie.risk_control import BinaryClassificationController
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import FixedThresholdClassifier, train_test_split

from marginselect import ValidationSelectorClassifier

from .common import load_sets, print_header, print_row
from .searches import BOOSTING, FOREST

DELTA = 0.05
SIZES = (500, 2000)
TARGETS = (0.8, 0.9)
THRESHOLDS = np.linspace(0, 0.99, 100)  # MAPIE's default
# The booster gives many rows a probability above the highest threshold, and the forest few.
MODELS = {"boosting": BOOSTING, "forest": FOREST}


class Fitted(ClassifierMixin, BaseEstimator):
    """The one fitted model, whose probability for each row has been put in the first column."""

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def ours(X: np.ndarray, y: np.ndarray, target: float) -> float | None:
    selector = ValidationSelectorClassifier(
        FixedThresholdClassifier(Fitted()),
        {"threshold": THRESHOLDS},
        scoring=["recall", "precision"],
        require={"precision": target},
        delta=DELTA,
    )
    try:
        # Independent draws from a finite population repeat. These groups say they are not copies.
        selector.fit(np.array([[0.0], [1.0]]), [0, 1], X_val=X, y_val=y, groups=[0, 1])
    except ValueError as error:
        if "No candidate provably meets" not in str(error):
            raise
        return None
    return selector.best_params_["threshold"]


def mapie(X: np.ndarray, y: np.ndarray, target: float, method: str) -> float | None:
    controller = BinaryClassificationController(
        Fitted().predict_proba,
        "precision",
        target,
        confidence_level=1 - DELTA,
        list_predict_params=THRESHOLDS,
        fwer_method=method,
    )
    return controller.calibrate(X, y).best_predict_param


TOOLS = {
    "marginselect": ours,
    "MAPIE, default (Holm)": partial(mapie, method="bonferroni_holm"),
    "MAPIE, Bonferroni": partial(mapie, method="bonferroni"),
    "MAPIE, fixed sequence": partial(mapie, method="fixed_sequence"),
}


def population(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's probabilities and the labels, with the rarer class as the positive one."""
    if y.mean() > 0.5:
        y = 1 - y
    X, X_rest, y, y_rest = train_test_split(X, y, train_size=0.3, random_state=0, stratify=y)
    return clone(model).fit(X, y).predict_proba(X_rest)[:, [1]], y_rest


def outcome(X: np.ndarray, y: np.ndarray, threshold: float | None, target: float) -> tuple:
    """The true recall, which is 0 without a threshold, and whether the guarantee is false."""
    if threshold is None:
        return 0.0, False
    flagged = X[:, 0] >= threshold
    return flagged[y == 1].mean(), y[flagged].mean() < target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="*", help="files with a header and the class last")
    parser.add_argument("--repeats", type=int, default=30)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("Model", "Set", "Rows", "Precision", *TOOLS)
    for model, (name, features, labels) in product(MODELS, load_sets(arguments.csv)):
        if labels.max() > 1:
            continue
        X, y = population(MODELS[model], features, labels)
        for m in SIZES:
            draws = np.random.default_rng(0).integers(len(y), size=(arguments.repeats, m))
            for target in TARGETS:
                cells = []
                for tool in TOOLS.values():
                    picks = [tool(X[rows], y[rows], target) for rows in draws]
                    recalls, false = np.transpose([outcome(X, y, pick, target) for pick in picks])
                    cells.append(f"{recalls.mean():.1%} ({false.sum():.0f})")
                print_row(model, name, f"{m:,}", target, *cells)


if __name__ == "__main__":
    main()
