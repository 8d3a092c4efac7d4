"""What `estimate_` saves and costs: `python -m benchmarks.estimate_speed`. It takes ten minutes.

The alternative is GridSearchCV with a refit, plus the same search inside five outer folds.
"""

import argparse
import statistics
import time
import tracemalloc
import warnings
from itertools import product
from unittest import mock

import numpy as np
from scipy.stats import gmean
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from marginselect import ValidationSelectorClassifier
from marginselect._estimate.link import estimate

from .common import print_header, print_row

FOLDS = KFold(5, shuffle=True, random_state=0)


def generated(n_rows, n_features=20):
    return make_classification(n_rows, n_features, n_informative=4, flip_y=0.1, random_state=0)


def scaled(model, **grid):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    return pipeline, {f"model__{key}": values for key, values in grid.items()}


def searches():
    """By name: the data, the scorer, the estimator and its grid."""
    cancer, digits = load_breast_cancer(return_X_y=True), load_digits(return_X_y=True)
    svc = scaled(SVC(), C=[0.1, 1, 10, 100], gamma=[0.001, 0.01, 0.1, 1])
    logistic = scaled(LogisticRegression(max_iter=1000), alpha=np.logspace(-2, 3, 20))
    neighbours = scaled(
        KNeighborsClassifier(), n_neighbors=range(1, 20, 2), weights=["uniform", "distance"]
    )
    tree = {"max_depth": [2, 3, 4, 6, 8, None], "min_samples_leaf": [1, 3, 10, 30]}
    forest = {"n_estimators": [25, 50, 100], "max_depth": [2, 4, 8, None]}
    boosting = {"max_iter": [25, 50, 100], "learning_rate": [0.05, 0.2], "max_depth": [2, 4]}
    return {
        "SVC": (cancer, "accuracy", *svc),
        "logistic": (cancer, "roc_auc", *logistic),
        "neighbours": (digits, "f1_macro", *neighbours),
        "tree": (generated(1000), "f1", DecisionTreeClassifier(random_state=0), tree),
        "forest": (cancer, "roc_auc", RandomForestClassifier(random_state=0), forest),
        "boosting": (generated(2000), "accuracy", HistGradientBoostingClassifier(), boosting),
    }


def seconds(function, *args, **keywords):
    start = time.perf_counter()
    function(*args, **keywords)
    return time.perf_counter() - start


def fit_timed(X, y, model, grid, **options):
    """The seconds of the whole fit, and the arguments of its estimate."""
    selector = ValidationSelectorClassifier(
        model, grid, cv=FOLDS, refit=True, random_state=0, **options
    )
    with mock.patch("marginselect._selector.estimate", wraps=estimate) as recorded:
        return seconds(selector.fit, X, y), recorded.call_args.args


def against_nested():
    print_header("Search", "GridSearchCV and nested, s", "Ours, s", "Ratio", "Raced, s", "Ratio")
    ratios = []
    for name, (data, scoring, model, grid) in searches().items():
        search = GridSearchCV(model, grid, scoring=scoring, cv=FOLDS)
        theirs = seconds(search.fit, *data)
        theirs += seconds(cross_val_score, search, *data, scoring=scoring, cv=FOLDS)
        ours = [fit_timed(*data, model, grid, scoring=scoring, race=r)[0] for r in (False, True)]
        ratios.append(theirs / np.array(ours))
        cells = [f"{own:.2f} | {theirs / own:.1f}" for own in ours]
        print_row(name, f"{theirs:.1f}", *cells)
    print_row("Geometric mean", "", *(f" | {ratio:.1f}" for ratio in gmean(ratios)))


def own_share():
    """Thirty quick candidates, so alike that most of them win some resample."""
    print_header("Scorer", "Rows", "Search, s", "Estimate, s", "Share")
    grid = {"random_state": range(30)}
    model = DecisionTreeClassifier(min_samples_leaf=5, max_features=4)
    for scoring in "accuracy", "f1", "roc_auc", "average_precision":
        for n_rows in 500, 2000:
            whole, arguments = fit_timed(*generated(n_rows), model, grid, scoring=scoring)
            own = statistics.median(seconds(estimate, *arguments) for _ in range(3))
            print_row(
                scoring, n_rows, f"{whole - own:.2f}", f"{own:.3f}", f"{own / (whole - own):.0%}"
            )


def growth(sizes):
    """100 candidates of about the quickest learners there are, by AUC.

    Many of the random trees are too close to the pick to be left out of the bootstrap.
    """
    columns = "Search, s", "Estimate, s", "Peak, MB", "Outputs, MB", "Estimate, MB"
    print_header("Candidates", "Rows", *columns)
    lists = {
        "naive Bayes": (GaussianNB(), {"var_smoothing": np.logspace(-3, 1, 100)}),
        "random trees": (ExtraTreeClassifier(max_depth=6), {"random_state": range(100)}),
    }
    for (name, (model, grid)), n_rows in product(lists.items(), sizes):
        X, y = generated(n_rows, 6)
        tracemalloc.start()
        whole, arguments = fit_timed(X, y, model, grid, scoring="roc_auc")
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        own = seconds(estimate, *arguments)
        extra = tracemalloc.get_traced_memory()[1] - held
        tracemalloc.stop()
        outputs = sum(o.outputs["roc_auc"].nbytes for row in arguments[1].outcomes for o in row)
        megabytes = (f"{size / 1e6:,.0f}" for size in (peak, outputs, extra))
        print_row(name, f"{n_rows:,}", f"{whole - own:.1f}", f"{own:.2f}", *megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["nested", "share", "growth"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "nested" in options.parts:
        against_nested()
    if "share" in options.parts:
        own_share()
    if "growth" in options.parts:
        growth(options.sizes)


if __name__ == "__main__":
    main()
