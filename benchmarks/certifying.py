"""What a certificate costs, for each metric: `python -m benchmarks.certifying`.

The outputs come from similar models, as in a real search: many of them are close to the best.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.model_selection import ShuffleSplit

from marginselect import ValidationSelectorClassifier, certify, make_loss_scorer

from .common import print_header, print_row
from .searches import SEARCHES

N_CLASSES = 10
SEARCH_ROWS = 4000
TRAINING_ROWS = 1000
# Rows with groups or weights cannot be reduced to counts, and each class has a bound of its own.
COSTLIEST = ("F1", 2), ("Balanced accuracy", 26), ("Macro F1", 10), ("Macro F1", 26)


def cost(y: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.where(y == 1, 5, 1) * (y != answers)


def mean_cost(y: np.ndarray, answers: np.ndarray) -> float:
    return metrics.zero_one_loss(y, answers, sample_weight=np.where(y == 1, 5, 1))


# name: (our metric, scikit-learn's function, what the models give)
METRICS: dict[str, tuple[Any, Callable[..., float], str]] = {
    "Accuracy": ("accuracy", metrics.accuracy_score, "labels"),
    "Precision": ("precision", metrics.precision_score, "labels"),
    "Recall": ("recall", metrics.recall_score, "labels"),
    "F1": ("f1", metrics.f1_score, "labels"),
    "Cost 5:1": (make_loss_scorer(cost, max_loss=5), mean_cost, "labels"),
    "Brier score": ("neg_brier_score", metrics.brier_score_loss, "chances"),
    "Log loss": ("neg_log_loss", metrics.log_loss, "chances"),
    "ROC AUC": ("roc_auc", metrics.roc_auc_score, "chances"),
    "Balanced accuracy": ("balanced_accuracy", metrics.balanced_accuracy_score, "classes"),
    "Macro F1": ("f1_macro", partial(metrics.f1_score, average="macro"), "classes"),
    "Top-2 accuracy": ("top_k_accuracy", metrics.top_k_accuracy_score, "tables"),
}


def outputs(
    kind: str, n_rows: int, n_models: int, n_classes: int = N_CLASSES
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    y = rng.integers(2 if kind in ("labels", "chances") else n_classes, size=n_rows)
    shared = 1 + rng.normal(size=n_rows)
    if kind == "tables":
        logits = rng.normal(size=(n_rows, n_classes))
        tables = softmax(logits, axis=1)
    models = {}
    for index, noise in enumerate(np.linspace(0.3, 0.6, n_models)):
        margins = shared + noise * rng.normal(size=n_rows)
        if kind == "chances":
            output = expit(2 * margins * (2 * y - 1))
        elif kind == "tables":
            output = tables.copy()
            output[np.arange(n_rows), y] *= np.exp(margins)
            output /= output.sum(axis=1, keepdims=True)
        else:
            output = np.where(margins > 0, y, (y + 1) % (y.max() + 1))
        models[str(index)] = output
    return y, models


def seconds(run: Callable[[], Any]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def peak_megabytes(run: Callable[[], Any]) -> float:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def seconds_of_scikit_learn(function: Callable[..., float], y: np.ndarray, models: dict) -> float:
    """Its time is the same for every model, so a tenth of them are timed."""
    sample = list(models.values())[::10]
    return len(models) * np.mean([seconds(partial(function, y, own)) for own in sample])


def against_scikit_learn(n_rows: int, n_models: int) -> None:
    print_header(
        f"{n_rows:,} rows, {n_models} models",
        "Seconds",
        "Times scikit-learn",
        "Peak MB",
        "From a quarter of the rows: time, memory",
        "From a quarter of the models: time, memory",
    )
    for name, (metric, function, kind) in METRICS.items():
        costs = []
        for shape in (n_rows // 4, n_models), (n_rows, n_models // 4), (n_rows, n_models):
            y, models = outputs(kind, *shape)
            run = partial(certify, y, models, metric=metric)
            costs.append(np.array([seconds(run), peak_megabytes(run)]))
        theirs = seconds_of_scikit_learn(function, y, models)
        ours, peak = costs[-1]
        growth = ["{:.1f}x, {:.1f}x".format(*costs[-1] / smaller) for smaller in costs[:2]]
        print_row(name, f"{ours:.2f}", f"{ours / theirs:.1f}", f"{peak:.0f}", *growth)


def with_groups(n_rows: int, n_models: int) -> None:
    groups = np.random.default_rng(1).integers(n_rows // 5, size=n_rows)
    print_header("About five rows a group", "Classes", "Seconds", "Times scikit-learn")
    for name, n_classes in COSTLIEST:
        metric, function, kind = METRICS[name]
        y, models = outputs(kind, n_rows, n_models, n_classes)
        ours = seconds(partial(certify, y, models, metric=metric, groups=groups))
        theirs = seconds_of_scikit_learn(function, y, models)
        print_row(name, n_classes, f"{ours:.2f}", f"{ours / theirs:.1f}")


class Lookup(ClassifierMixin, BaseEstimator):
    """A model that costs nothing. It looks up its answers by the row's number, first in X."""

    answers: ClassVar[dict[str, np.ndarray]] = {}

    def __init__(self, model: str = "0") -> None:
        self.model = model

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Lookup:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.answers[self.model][X[:, 0].astype(int)]


def with_weights(n_rows: int, n_models: int) -> None:
    """Only a search takes weights. All of its time counts, except for scoring each model once."""
    weights, *features = np.random.default_rng(1).random((4, n_rows + TRAINING_ROWS))
    X = np.column_stack([np.arange(len(weights)), *features])
    split = ShuffleSplit(1, test_size=n_rows, random_state=0)
    print_header("A different weight for each row", "Classes", "Seconds", "Times scikit-learn")
    for name, n_classes in COSTLIEST:
        metric, function, kind = METRICS[name]
        y, models = outputs(kind, len(weights), n_models, n_classes)
        Lookup.answers = models
        grid = {"model": list(models)}
        selector = ValidationSelectorClassifier(Lookup(), grid, scoring=metric, cv=split)
        search = seconds(partial(selector.fit, X, y, sample_weight=weights))
        assert selector.certificate_.weight_cap is not None and selector.risk_bound_ < 1
        as_many = {model: answers[:n_rows] for model, answers in models.items()}
        weighted = partial(function, sample_weight=weights[:n_rows])
        theirs = seconds_of_scikit_learn(weighted, y[:n_rows], as_many)
        print_row(name, n_classes, f"{search - theirs:.2f}", f"{search / theirs - 1:.1f}")


def within_a_search() -> None:
    """The search runs once. Each metric then certifies outputs of its shape: rows by candidates."""
    X, y = make_classification(SEARCH_ROWS, 20, n_informative=8, flip_y=0.05, random_state=0)
    selector = ValidationSelectorClassifier(*SEARCHES["mixed"], random_state=0)
    search = seconds(partial(selector.fit, X, y))
    shape = selector.certificate_.n_rows, len(selector.certificate_.names)
    title = "{:,} rows, {} candidates".format(*shape)
    print_header(title, "Milliseconds", f"Share of the mixed search ({search:.1f} s)")
    for name, (metric, _, kind) in METRICS.items():
        run = partial(certify, *outputs(kind, *shape), metric=metric)
        median = np.median([seconds(run) for _ in range(3)])
        print_row(name, f"{1000 * median:.0f}", f"{median / search:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--models", type=int, default=100)
    arguments = parser.parse_args()
    within_a_search()
    against_scikit_learn(arguments.rows, arguments.models)
    with_groups(arguments.rows, arguments.models)
    with_weights(arguments.rows, arguments.models)


if __name__ == "__main__":
    main()
