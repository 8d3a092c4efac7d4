"""Widths and miss rates for each metric: `python -m benchmarks.widths [CSV ...]`.

Twenty models are fitted on 30% of a set. The other rows are the population, so true losses are
known exactly, and validation sets are drawn from them with replacement. Beside each of our bounds
stand the asymptotic one (the delta method, which is DeLong's for AUC) and Hoeffding's or
McDiarmid's, for the same pick and at the same levels.

A second table is for the other metrics. It sets single limits for two of the forests beside the
normal approximation with the true standard error, which is found by simulation.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import norm, rankdata
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score, get_scorer, make_scorer, recall_score
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from marginselect import certify, make_loss_scorer
from marginselect._metrics import Holdout, draws, metric_for

from .common import load_sets, print_header, print_row
from .searches import BOOSTING, FOREST, LOGISTIC, TREE, family, scaled

DELTA = 0.05
SIZES = (500, 2000)
RARE = 0.1
LEVEL, FORESTS = 0.0025, (13, 15)  # for the second table
# (scorer, data set, kind of rows)
OTHERS = [
    *((name, "letter", "") for name in ("f1_weighted", "kappa", "matthews_corrcoef")),
    *((name, "magic", "") for name in ("f1_weighted", "kappa", "matthews_corrcoef")),
    ("matthews_corrcoef", "magic", "5% positives"),
    ("matthews_corrcoef", "magic", "weights"),
    ("f1_macro", "letter", "weights"),
    *(("roc_auc", "magic", rows) for rows in ("weights", "groups")),
    *(
        (f"roc_auc_{name}", "satimage", "")
        for name in ("ovo", "ovr", "ovo_weighted", "ovr_weighted")
    ),
    *(("average_precision", "magic", rows) for rows in ("", "5% positives")),
    ("d2_brier_score", "magic", ""),
    ("positive_likelihood_ratio", "magic", ""),
]
MODEL, GRID = scaled(
    family(LOGISTIC, alpha=[100, 10, 1, 0.1]),
    family(KNeighborsClassifier(), n_neighbors=[3, 5, 11, 21]),
    family(TREE, max_depth=[3, 6, 9, 15]),
    family(FOREST, n_estimators=[30, 100], min_samples_leaf=[1, 3]),
    family(BOOSTING, max_iter=[20, 60], learning_rate=[0.05, 0.2]),
)


@dataclass
class Estimate:
    """Each model's loss, each row's influence on it, and Hoeffding's limits for a given ln(1/α).

    The limits come as two arrays, upper and lower.
    """

    losses: np.ndarray
    influences: np.ndarray
    hoeffding: Callable[[float], tuple[np.ndarray, np.ndarray]]


def with_bounded_steps(losses: np.ndarray, influences: np.ndarray, squares: float) -> Estimate:
    """For a loss on which the rows' largest possible effects have this sum of squares."""

    def hoeffding(log: float) -> tuple[np.ndarray, np.ndarray]:
        width = np.sqrt(log * squares / 2)
        return losses + width, losses - width

    return Estimate(losses, influences, hoeffding)


def mean(per_row: np.ndarray) -> Estimate:
    losses = per_row.mean(axis=0)
    return with_bounded_steps(losses, per_row - losses, 1 / len(per_row))


def brier(y: np.ndarray, chances: np.ndarray) -> Estimate:
    return mean((chances - y[:, None]) ** 2)


def cost(y: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A missed positive costs five times as much as a false alarm."""
    return np.where(y == 1, 1, 0.2) * (y != answers)


def mean_cost(y: np.ndarray, answers: np.ndarray) -> Estimate:
    return mean(cost(y[:, None], answers))


def ratio(y: np.ndarray, answers: np.ndarray, fp: float, fn: float, label: int = 1) -> Estimate:
    """a / (a + true positives), where a counts false positives and negatives with these weights."""
    true, said = y[:, None] == label, answers == label
    a = fp * (said & ~true) + fn * (true & ~said)
    b = a + (true & said)
    size = np.maximum(b.mean(axis=0), 1e-12)
    losses = np.where(b.any(axis=0), a.mean(axis=0) / size, 1)

    def hoeffding(log: float) -> tuple[np.ndarray, np.ndarray]:
        # Solves |mean(a - u b)| = t (range of a - u b), where that range is c (1 - u) + u.
        t, c = np.sqrt(log / (2 * len(y))), max(fp, fn)
        upper = (losses * size + t * c) / np.maximum(size - t * (1 - c), 1e-12)
        return upper, (losses * size - t * c) / (size + t * (1 - c))

    return Estimate(losses, (a - losses * b) / size, hoeffding)


def macro_f1(y: np.ndarray, answers: np.ndarray) -> Estimate:
    parts = [ratio(y, answers, 0.5, 0.5, label) for label in np.unique(y)]

    def hoeffding(log: float) -> tuple[np.ndarray, np.ndarray]:
        limits = [part.hoeffding(log + np.log(len(parts))) for part in parts]
        return tuple(np.clip(limits, 0, 1).mean(axis=0))

    losses = np.mean([part.losses for part in parts], axis=0)
    return Estimate(losses, np.mean([part.influences for part in parts], axis=0), hoeffding)


def balanced(y: np.ndarray, answers: np.ndarray) -> Estimate:
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    wrong = answers != y[:, None]
    errors = np.array([wrong[codes == code].mean(axis=0) for code in range(len(sizes))])
    steps = 1 / (len(sizes) * sizes[codes, None])
    influences = len(y) * steps * (wrong - errors[codes])
    return with_bounded_steps(errors.mean(axis=0), influences, np.sum(steps**2))


def auc(y: np.ndarray, scores: np.ndarray) -> Estimate:
    positive, sizes = y == 1, np.bincount(y)
    others_below = rankdata(scores, axis=0)
    for rows in (positive, ~positive):
        others_below[rows] -= rankdata(scores[rows], axis=0)
    misranked = np.where(positive[:, None], 1 - others_below / sizes[0], others_below / sizes[1])
    losses = misranked[positive].mean(axis=0)
    influences = (misranked - losses) * len(y) / sizes[y, None]
    return with_bounded_steps(losses, influences, np.sum(1 / sizes))


@dataclass
class Case:
    title: str
    metric: Any
    estimate: Callable[[np.ndarray, np.ndarray], Estimate]
    outputs: np.ndarray


def cases(name: str, y: np.ndarray, chances: np.ndarray) -> Iterator[Case]:
    answers, shares = chances.argmax(axis=2), np.bincount(y) / len(y)
    if len(shares) == 2:
        yield Case("Brier score", "neg_brier_score", brier, chances[:, :, 1])
        yield Case("Cost 5:1", make_loss_scorer(cost, max_loss=1), mean_cost, answers)
        yield Case("F1", "f1", partial(ratio, fp=0.5, fn=0.5), answers)
        yield Case("Precision", "precision", partial(ratio, fp=1, fn=0), answers)
        yield Case("ROC AUC", "roc_auc", auc, chances[:, :, 1])
    if shares.min() < RARE:
        rarest = int(shares.argmin())
        scorer = make_scorer(recall_score, labels=[rarest], average="macro")
        recall = partial(ratio, fp=0, fn=1, label=rarest)
        yield Case(f"Recall of a rare class, {name}", scorer, recall, answers)
    if len(shares) > 2:
        yield Case(f"Balanced error, {name}", "balanced_accuracy", balanced, answers)
        yield Case(f"Macro F1, {name}", "f1_macro", macro_f1, answers)


def population(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and probabilities by row, model and class. Of two classes, 1 is the rarer."""
    if y.max() == 1 and y.mean() > 0.5:
        y = 1 - y
    X, X_rest, y, y_rest = train_test_split(X, y, train_size=0.3, random_state=0, stratify=y)
    chances = []
    for setting in ParameterGrid(GRID):
        model = clone(MODEL).set_params(**clone(setting, safe=False))
        chances.append(model.fit(X, y).predict_proba(X_rest))
    return y_rest, np.stack(chances, axis=1)


def other_bounds(seen: Estimate, pick: int) -> list[tuple[float, float]]:
    """The asymptotic and Hoeffding's risk and oracle bounds."""
    m, n_models = seen.influences.shape
    rivals = np.arange(n_models) != pick
    risk_level, pair_level = DELTA / n_models, DELTA / (n_models - 1)
    risk = seen.losses[pick] + norm.isf(risk_level) * seen.influences[:, pick].std() / np.sqrt(m)
    errors = (seen.influences[:, [pick]] - seen.influences).std(axis=0) / np.sqrt(m)
    regrets = seen.losses[pick] - seen.losses + norm.isf(pair_level) * errors
    upper, lower = seen.hoeffding(-np.log(pair_level))
    hoeffding = seen.hoeffding(-np.log(risk_level))[0][pick], upper[pick] - lower[rivals].min()
    return [(risk, regrets.max()), hoeffding]


def trials(case: Case, y: np.ndarray, m: int, repeats: int) -> Iterator[np.ndarray]:
    """For each repeat: widths and misses, by method (ours first) and by kind of bound."""
    rng, truth = np.random.default_rng(0), case.estimate(y, case.outputs).losses
    for _ in range(repeats):
        rows = rng.integers(len(y), size=m)
        outputs = case.outputs[rows]
        ours = certify(y[rows], outputs, metric=case.metric, delta=DELTA, labels=np.unique(y))
        seen, pick = case.estimate(y[rows], outputs), ours.best_index
        bounds = np.minimum([(ours.risk_bound, ours.oracle_bound), *other_bounds(seen, pick)], 1)
        misses = bounds < np.array([truth[pick], truth[pick] - truth.min()]) - 1e-12
        yield np.array([bounds - [ours.errors[pick], 0], misses])


def single_limits(
    name: str, kind: str, y: np.ndarray, chances: np.ndarray, m: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Mean widths for one model and a pair, those of the normal limit, and the seed's effect."""
    rng, classes = np.random.default_rng(0), np.unique(y)
    scorer = make_scorer(cohen_kappa_score) if name == "kappa" else get_scorer(name)
    metric = metric_for(scorer, classes)
    outputs = chances.argmax(axis=2) if metric.methods == ("predict",) else chances
    seen = [metric.observe(metric.methods[-1], outputs[:, k], y, classes) for k in FORESTS]
    shares = None
    if kind == "5% positives":
        shares = (np.array([0.95, 0.05]) / np.bincount(y))[y]

    def sample() -> Callable[[], Any]:
        rows = rng.choice(len(y), m, p=shares)
        groups = np.arange(m) // 5 if kind == "groups" else None
        weights = rng.random(m) if kind == "weights" else None
        holdout = Holdout(y[rows], classes, groups, weights, 1.0)
        return partial(metric.evidence, [own[rows] for own in seen], holdout)

    def widths(evidence: Any) -> np.ndarray:
        risk = evidence.risks(np.array([0]), LEVEL).values()[0]
        regret = evidence.regrets(0, np.array([1]), LEVEL, DELTA).values()[0]
        own, rival = evidence.losses
        return metric.unit * np.array([risk - own, regret - own + rival])

    own, rival = metric.unit * np.transpose([sample()().losses for _ in range(500)])
    normal = norm.isf(LEVEL) * np.array([own.std(), (own - rival).std()])
    ours = np.mean([widths(sample()()) for _ in range(20)], axis=0)
    fixed, by_seed = sample(), []
    for seed in range(8):
        with patch.object(draws, "SEED", seed):
            by_seed.append(widths(fixed())[0])
    return ours, normal, np.std(by_seed, ddof=1) / np.mean(by_seed)


def print_others(populations: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    print_header("Scorer", "Rows", "Width", "Over normal", "Pair, over normal", "Seed")
    for name, data, kind in OTHERS:
        if data in populations:
            found = [single_limits(name, kind, *populations[data], m) for m in SIZES]
            ours, normal, seed = (np.transpose(own) for own in zip(*found, strict=True))
            columns = [(ours[0], ".3f"), *((own, ".2f") for own in ours / normal), (seed, ".0%")]
            cells = (f"{a:{style}} / {b:{style}}" for (a, b), style in columns)
            print_row(name, f"{data} {kind}".strip(), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="*", help="files with a header and the class last")
    parser.add_argument("--repeats", type=int, default=100, help="for each set and size")
    arguments = parser.parse_args()
    results = defaultdict(lambda: defaultdict(list))
    populations = {name: population(X, y) for name, X, y in load_sets(arguments.csv)}
    for name, (y, chances) in populations.items():
        for case in cases(name, y, chances):
            for m in SIZES:
                results[case.title][m].extend(trials(case, y, m, arguments.repeats))

    for kind, title in enumerate(["Risk width", "Oracle bound"]):
        ratios = "Over asymptotic", "Over Hoeffding"
        print_header("Metric", title, *ratios, "Misses", "Asymptotic misses")
        for metric, by_size in sorted(results.items()):
            means = np.array([np.mean(by_size[m], axis=0) for m in SIZES])
            widths, misses = means[..., kind].transpose(1, 2, 0)
            columns = [(widths[0], ".3f"), (widths[0] / widths[1], ".2f")]
            columns += [(widths[0] / widths[2], ".2f"), (misses[0], ".1%"), (misses[1], ".1%")]
            print_row(metric, *(f"{a:{style}} / {b:{style}}" for (a, b), style in columns))
    print_others(populations)


if __name__ == "__main__":
    main()
