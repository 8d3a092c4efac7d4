"""Width and coverage beside other bounds: `python -m benchmarks.tightness [CSV ...]`.

Thirty models are fitted on 30% of a set. The other rows are the population, so true errors are
known exactly, and validation sets are drawn from them with replacement.
"""

import argparse

import numpy as np
from matplotlib import pyplot
from scipy.stats import beta
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from marginselect import certify

from .common import load_sets, print_header, print_row, save_figure
from .searches import FOREST, LOGISTIC, TREE, family, scaled

DELTA = 0.05
SIZES = (500, 2000)
REPEATS = 400
METHODS = ("marginselect", "Empirical Bernstein", "Hoeffding", "Bootstrap max-t", "Uncorrected")
MODEL, GRID = scaled(
    family(LOGISTIC, alpha=[100, 10, 1, 0.1]),
    family(SVC(), C=[1, 10, 100], gamma=["scale", 0.01, 0.1]),
    family(KNeighborsClassifier(), n_neighbors=[1, 3, 5, 11, 21]),
    family(TREE, max_depth=[3, 6, 9, 15]),
    family(FOREST, n_estimators=[30, 100], min_samples_leaf=[1, 3], max_features=["sqrt", 0.5]),
)


def population(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    X, X_rest, y, y_rest = train_test_split(X, y, train_size=0.3, random_state=0)
    models = (clone(MODEL).set_params(**clone(p, safe=False)) for p in ParameterGrid(GRID))
    return np.column_stack([model.fit(X, y).predict(X_rest) != y_rest for model in models])


def bernstein(values: np.ndarray, spread: float, alpha: float) -> np.ndarray:
    """Maurer and Pontil's limit on the mean of each column, whose range is `spread`."""
    m, log = len(values), np.log(2 / alpha)
    deviation = np.sqrt(2 * values.var(axis=0, ddof=1) * log / m)
    return values.mean(axis=0) + deviation + 7 * spread * log / (3 * (m - 1))


def max_t(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Simultaneous limits from the bootstrap quantile of the largest studentised shortfall."""
    means, error = values.mean(axis=0), values.std(axis=0) / np.sqrt(len(values))
    shortfalls = (means - weights @ values) / np.maximum(error, 1e-12)
    return means + np.quantile(shortfalls.max(axis=1), 1 - DELTA) * error


def all_bounds(wrong: np.ndarray, weights: np.ndarray) -> tuple[int, list[tuple[float, float]]]:
    """The pick, and each method's risk bound and oracle bound."""
    m, n_candidates = wrong.shape
    ours = certify(np.zeros(m, dtype=bool), wrong, delta=DELTA)
    pick, losses = ours.best_index, wrong.astype(float)
    differences = np.delete(losses[:, [pick]] - losses, pick, axis=1)
    k, union = losses[:, pick].sum(), np.log(n_candidates / DELTA)
    return pick, [
        (ours.risk_bound, ours.oracle_bound),
        (
            bernstein(losses, 1, DELTA / n_candidates)[pick],
            max(0, bernstein(differences, 2, DELTA / (n_candidates - 1)).max()),
        ),
        (k / m + np.sqrt(union / (2 * m)), np.sqrt(2 * union / m)),
        (max_t(losses, weights)[pick], max(0, max_t(differences, weights).max())),
        (beta.isf(DELTA, k + 1, m - k), np.nan),
    ]


def measure(wrong: np.ndarray, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Mean widths and miss rates, each by method and by kind of bound."""
    rng, risks = np.random.default_rng(0), wrong.mean(axis=0)
    weights = rng.multinomial(m, np.full(m, 1 / m), size=1000) / m
    widths, misses = [], []
    for _ in range(REPEATS):
        sample = wrong[rng.integers(len(wrong), size=m)]
        pick, bounds = all_bounds(sample, weights)
        widths.append(np.subtract(bounds, [sample[:, pick].mean(), 0]))
        misses.append(np.less(bounds, [risks[pick], risks[pick] - risks.min()]))
    return np.mean(widths, axis=0), np.mean(misses, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="*", help="files with a header and the class last")
    populations = {name: population(X, y) for name, X, y in load_sets(parser.parse_args().csv)}
    results = {(name, m): measure(wrong, m) for name, wrong in populations.items() for m in SIZES}
    widths, misses = 100 * np.stack(list(results.values()), axis=1)
    figure, axes = pyplot.subplots(1, 2, figsize=(11, 5.5), sharey=True, layout="constrained")
    rows = [f"{name}, m = {m}" for name, m in results]
    for kind, title in enumerate(["Risk bound above the observed error", "Oracle bound"]):
        methods = METHODS[: len(METHODS) - kind]
        print_header(title, *methods)
        for row, width, miss in zip(rows, widths[..., kind], misses[..., kind], strict=True):
            print_row(row, *(f"{width[i]:.2f} ({miss[i]:.1f}%)" for i in range(len(methods))))
        ratios = (widths[:, : len(methods), kind] / widths[:, [0], kind]).T
        print_row("Times ours", *(f"{ratio.min():.1f} to {ratio.max():.1f}" for ratio in ratios))
        for i, (method, marker) in enumerate(zip(methods, "os^Dx", strict=False)):
            axes[kind].semilogx(widths[:, i, kind], rows, marker, label=method)
        axes[kind].set(title=title, xlabel="Percentage points")
        axes[kind].set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
        axes[kind].grid(alpha=0.25)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    save_figure(figure, "tightness")


if __name__ == "__main__":
    main()
