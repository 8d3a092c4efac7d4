"""The populations, candidates and scorers of the study in `benchmarks.estimate`.

The method was tuned on `DEVELOPMENT` alone. `UNTOUCHED` was first drawn from once it was fixed.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import get_scorer, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from marginselect import make_loss_scorer

from .common import load_sets

DEVELOPMENT = ("phoneme", "spambase", "satimage", "noise", "weak", "easy")
UNTOUCHED = ("magic", "letter", "penbased", "rare", "curved", "panel")


def noise(rng, n):
    return rng.normal(size=(n, 10)), rng.integers(2, size=n), None


def logistic(strength, offset, rng, n):
    X = rng.normal(size=(n, 10))
    return X, (rng.random(n) < expit(strength * X[:, :4].sum(axis=1) / 2 + offset)) * 1, None


def curved(rng, n):
    """Three classes, which no linear model separates."""
    X = rng.normal(size=(n, 6))
    logits = np.column_stack([2 * X[:, 0] * X[:, 1], X[:, 2] ** 2 - 1, 1.5 * X[:, 3]])
    return X, (rng.random((n, 1)) > softmax(logits, axis=1).cumsum(axis=1)[:, :2]).sum(axis=1), None


def panel(rng, n):
    """Four visits a patient, whose features and risk persist."""
    groups = np.arange(n) // 4
    patients = rng.normal(size=(groups[-1] + 1, 9))[groups]
    X = patients[:, :8] + 0.4 * rng.normal(size=(n, 8))
    return X, (rng.random(n) < expit(X[:, :3].sum(axis=1) + 2 * patients[:, 8])) * 1, groups


GENERATED = {
    "noise": noise,
    "weak": partial(logistic, 0.6, -0.9),
    "easy": partial(logistic, 20, 0),
    "rare": partial(logistic, 1.5, -2.8),
    "curved": curved,
    "panel": panel,
}


@cache
def table(folder, name):
    ((_, X, y),) = load_sets([Path(folder, f"{name}.csv.gz")])
    if name == "letter":
        y = np.isin(y, [0, 4, 8, 14, 20]) * 1  # vowels
    if name == "penbased":
        y = y % 4
    X = np.log1p(X) if name == "spambase" else X
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def draw(folder, name, n, rng):
    """A sample with its groups, and the fresh rows that give the true scores."""
    n_fresh = max(3000, 5 * n)
    if name in GENERATED:
        return GENERATED[name](rng, n), GENERATED[name](rng, n_fresh)[:2]
    X, y = table(folder, name)
    sample, fresh = np.split(rng.permutation(len(y))[: n + n_fresh], [n])
    return (X[sample], y[sample], None), (X[fresh], y[fresh])


def candidates(kind):
    """The first of each list is the plain model, over which the lead is measured."""
    tree = partial(DecisionTreeClassifier, random_state=0)
    if kind == "trees":
        sizes = [(depth, leaf) for depth in (3, 2, 5, 8, None) for leaf in (1, 8)]
        return [tree(max_depth=d, min_samples_leaf=leaf, max_features=0.5) for d, leaf in sizes]
    if kind == "linear":
        penalties = [
            (alpha, weight) for alpha in (1, 100, 10, 0.1) for weight in (None, "balanced")
        ]
        descent = partial(SGDClassifier, "log_loss", random_state=0, tol=0.01)
        return [
            *(LogisticRegression(alpha=alpha, class_weight=weight) for alpha, weight in penalties),
            *(descent(alpha=alpha) for alpha in (0.001, 0.01)),
        ]
    return [
        *(LogisticRegression(alpha=alpha) for alpha in (1, 30)),
        LinearDiscriminantAnalysis(),
        GaussianNB(),
        *(KNeighborsClassifier(k, algorithm="brute") for k in (3, 9, 25)),
        *(tree(max_depth=depth, min_samples_leaf=3, max_features=0.5) for depth in (2, 4, 8)),
    ]


def cost(y, predicted):
    return np.where(y == 1, 3.0, 1.0) * (y != predicted)


def scorers(n_classes):
    names = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "f1_macro", "f1_weighted"]
    names += ["precision_macro", "precision_weighted", "jaccard_macro", "jaccard_weighted"]
    names += ["neg_log_loss", "neg_brier_score", "d2_log_loss_score", "d2_brier_score"]
    names += ["average_precision"]
    found = {
        "kappa": make_scorer(metrics.cohen_kappa_score),
        "cost": make_loss_scorer(cost, max_loss=3),
    }
    if n_classes == 2:
        names += ["roc_auc", "f1", "precision", "recall", "jaccard"]
        found["f2"] = make_scorer(metrics.fbeta_score, beta=2)
        found["specificity"] = make_scorer(metrics.recall_score, pos_label=0)
        found["partial_auc"] = make_scorer(
            metrics.roc_auc_score, response_method="predict_proba", max_fpr=0.2
        )
    else:
        names += ["roc_auc_ovr", "roc_auc_ovo", "top_k_accuracy"]
    return {name: get_scorer(name) for name in names} | found
