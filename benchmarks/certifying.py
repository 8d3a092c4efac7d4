"""What a certificate costs, for each metric: `python -m benchmarks.certifying`.

The outputs come from similar models, as in a real search: many of them are close to the best.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from marginselect import ValidationSelectorClassifier, certify, make_loss_scorer

from .common import print_header, print_row

SMALL = 1000, 50  # rows and models
PLAIN, ALL = ("plain",), ("plain", "groups", "weights")


def cost(y: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.where(y == 1, 5, 1) * (y != answers)


def mean_cost(y: np.ndarray, answers: np.ndarray) -> float:
    return metrics.zero_one_loss(y, answers, sample_weight=np.where(y == 1, 5, 1))


def averaged(function: Callable[..., float], average: str) -> Callable[..., float]:
    return partial(function, average=average)


# (our metric, scikit-learn's function, what the models give, classes, kinds of rows)
METRICS: list[tuple[Any, Callable[..., float], str, int, tuple[str, ...]]] = [
    ("accuracy", metrics.accuracy_score, "labels", 2, PLAIN),
    ("f1", metrics.f1_score, "labels", 2, ALL),
    (make_loss_scorer(cost, max_loss=5), mean_cost, "labels", 2, PLAIN),
    ("neg_brier_score", metrics.brier_score_loss, "chances", 2, PLAIN),
    ("d2_log_loss_score", metrics.d2_log_loss_score, "chances", 2, ALL),
    ("roc_auc", metrics.roc_auc_score, "chances", 2, ALL),
    ("average_precision", metrics.average_precision_score, "chances", 2, ALL),
    ("balanced_accuracy", metrics.balanced_accuracy_score, "labels", 26, ALL),
    ("f1_macro", averaged(metrics.f1_score, "macro"), "labels", 5, ALL),
    ("f1_macro", averaged(metrics.f1_score, "macro"), "labels", 26, ALL),
    ("f1_macro", averaged(metrics.f1_score, "macro"), "labels", 1000, PLAIN),
    ("f1_weighted", averaged(metrics.f1_score, "weighted"), "labels", 26, ALL),
    ("matthews_corrcoef", metrics.matthews_corrcoef, "labels", 26, ALL),
    ("matthews_corrcoef", metrics.matthews_corrcoef, "labels", 1000, PLAIN),
    ("roc_auc_ovr", partial(metrics.roc_auc_score, multi_class="ovr"), "tables", 5, PLAIN),
    ("roc_auc_ovo", partial(metrics.roc_auc_score, multi_class="ovo"), "tables", 5, PLAIN),
]


def outputs(
    kind: str, n_rows: int, n_models: int, n_classes: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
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


def against_scikit_learn(n_rows: int, n_models: int, only: list[str] | None) -> None:
    """Cells give seconds, and their ratio to scikit-learn's."""
    rng = np.random.default_rng(1)
    options: dict[str, dict[str, Any]] = {
        "plain": {},
        "groups": {"groups": rng.integers(n_rows // 5, size=n_rows)},
        "weights": {"sample_weight": rng.random(n_rows), "weight_cap": 1},
    }
    print_header("Scorer", "Classes", "{:,} rows, {} models".format(*SMALL), *ALL)
    for metric, function, kind, n_classes, kinds_of_rows in METRICS:
        name = metric if isinstance(metric, str) else "cost"
        if only and name not in only:
            continue
        run = partial(certify, metric=metric, labels=np.arange(n_classes))
        cells = [f"{seconds(partial(run, *outputs(kind, *SMALL, n_classes))):.2f} s"]
        y, models = outputs(kind, n_rows, n_models, n_classes)
        for rows in kinds_of_rows:
            ours = seconds(partial(run, y, models, **options[rows]))
            weighted = function
            if rows == "weights":
                weighted = partial(function, sample_weight=options[rows]["sample_weight"])
            cells.append(
                f"{ours:.1f} s, {ours / seconds_of_scikit_learn(weighted, y, models):.1f}x"
            )
        print_row(name, n_classes, *cells)


def with_a_thousand_classes() -> None:
    y, models = outputs("labels", 100_000, 20, 1000)
    print_header("1,000 classes, 20 models", "Peak MB, 25,000 rows", "100,000 rows")
    for name in "f1_macro", "f1_weighted", "matthews_corrcoef":
        peaks = []
        for n in 25_000, 100_000:
            first = {model: answers[:n] for model, answers in models.items()}
            peaks.append(f"{peak_megabytes(partial(certify, y[:n], first, metric=name)):.0f}")
        print_row(name, *peaks)
    rng, y = np.random.default_rng(0), y[:20_000]
    X = rng.normal(size=(1000, 6))[y] + 0.25 * rng.normal(size=(len(y), 6))
    search = KNeighborsClassifier(), {"n_neighbors": range(1, 21)}
    print_header("A search by macro F1", "Seconds")
    for tool in ValidationSelectorClassifier, GridSearchCV:
        split = ShuffleSplit(1, test_size=0.25, random_state=0)
        fit = partial(tool(*search, scoring="f1_macro", cv=split, refit=False).fit, X, y)
        print_row(tool.__name__, f"{seconds(fit):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--models", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="names of scorers")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # of many classes
    against_scikit_learn(arguments.rows, arguments.models, arguments.only)
    if not arguments.only:
        with_a_thousand_classes()


if __name__ == "__main__":
    main()
