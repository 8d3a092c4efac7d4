"""Scorers of every family, and validation rows with candidates' outputs to try them on."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, make_scorer

from marginselect import make_loss_scorer
from marginselect._certificate import issue
from marginselect._metrics import Holdout, metric_for


def cost(y_true, y_pred):
    return np.where(y_true == 1, 5, 1) * (y_true != y_pred)


def clipped_log_loss(y_true, probability):
    return -np.log(np.maximum(np.where(y_true == 1, probability, 1 - probability), 0.01))


CUSTOM = {
    "specificity": make_scorer(metrics.recall_score, pos_label=0),
    "npv": make_scorer(metrics.precision_score, pos_label=0, zero_division=1),
    "f2": make_scorer(metrics.fbeta_score, beta=2),
    "f0.5_macro": make_scorer(metrics.fbeta_score, beta=0.5, average="macro", zero_division=1),
    "f1_of_two": make_scorer(metrics.f1_score, average="macro", labels=[2, 0]),
    "zero_one": make_scorer(metrics.zero_one_loss, greater_is_better=False),
    "kappa": make_scorer(metrics.cohen_kappa_score),
    "ap_of_first": make_scorer(
        metrics.average_precision_score, response_method="predict_proba", pos_label=0
    ),
    "cost": make_loss_scorer(cost, max_loss=5),
    "clipped": make_loss_scorer(
        clipped_log_loss, max_loss=np.log(100), response_method="predict_proba"
    ),
}
BINARY = "accuracy balanced_accuracy precision recall f1 jaccard roc_auc neg_brier_score"
BINARY += " neg_log_loss specificity npv f2 zero_one cost clipped"
MULTICLASS = "balanced_accuracy precision_macro recall_macro f1_macro jaccard_macro f1_micro"
MULTICLASS += " recall_weighted f0.5_macro f1_of_two top_k_accuracy neg_log_loss cost"
BINARY += " kappa matthews_corrcoef f1_weighted average_precision ap_of_first d2_brier_score"
BINARY += " d2_log_loss_score positive_likelihood_ratio neg_negative_likelihood_ratio"
MULTICLASS += " kappa matthews_corrcoef f1_weighted precision_weighted jaccard_weighted"
MULTICLASS += " jaccard_micro roc_auc_ovo roc_auc_ovr roc_auc_ovo_weighted roc_auc_ovr_weighted"
MULTICLASS += " average_precision d2_brier_score d2_log_loss_score"
CASES = [(name, 2) for name in BINARY.split()] + [(name, 4) for name in MULTICLASS.split()]


def scorer_named(name):
    return CUSTOM.get(name) or get_scorer(name)


class Canned(ClassifierMixin, BaseEstimator):
    """Takes X to be its probabilities."""

    def __init__(self, classes):
        self.classes = classes

    @property
    def classes_(self):
        return self.classes

    def predict(self, X):
        return self.classes[X.argmax(axis=1)]

    def predict_proba(self, X):
        return X


@dataclass(frozen=True)
class Problem:
    """Rows, and for each candidate a probability for each row and class."""

    holdout: Holdout
    outputs: np.ndarray

    def with_holdout(self, **changes):
        return Problem(replace(self.holdout, **changes), self.outputs)

    def take(self, rows):
        return Problem(self.holdout.subset(rows), self.outputs[:, rows])

    def metric(self, name):
        scorer, classes = scorer_named(name), self.holdout.classes
        return metric_for(scorer, classes, name=name)

    def observations(self, metric):
        labels, classes = self.holdout.labels, self.holdout.classes
        method = metric.methods[-1]
        respond = getattr(Canned(classes), method)
        return [metric.observe(method, respond(rows), labels, classes) for rows in self.outputs]

    def certificate(self, name, pick=None, delta=0.05, **options):
        metric, names = self.metric(name), [str(index) for index in range(len(self.outputs))]
        return issue(metric, self.holdout, self.observations(metric), pick, names, delta, **options)

    def scikit_learns_scores(self, name, weights=None):
        scorer, model, labels = (
            scorer_named(name),
            Canned(self.holdout.classes),
            self.holdout.labels,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of undefined ratios and classes without rows
            if weights is not None and ("_ovo" in name or "likelihood" in name):  # not taken
                rows = np.arange(len(labels)).repeat(np.rint(weights * 2).astype(int))
                return self.take(rows).scikit_learns_scores(name)
            return np.array(
                [scorer(model, rows, labels, sample_weight=weights) for rows in self.outputs]
            )


def problem(shares=(0.6, 0.4), n_rows=120, skills=(1.5, 1.4, 0.5), seed=0, coarse=False):
    """Candidates whose noise is independent. Coarse ones have many tied scores."""
    rng = np.random.default_rng(seed)
    classes = np.arange(len(shares))
    labels = rng.choice(classes, n_rows, p=shares)
    logits = rng.normal(size=(len(skills), n_rows, len(classes)))
    logits += np.multiply.outer(skills, np.eye(len(classes))[labels])
    return Problem(Holdout(labels, classes), softmax(logits.round(0 if coarse else 9), axis=2))


def problem_with(n_classes, **options):
    return problem((0.6, 0.4) if n_classes == 2 else (0.4, 0.3, 0.2, 0.1), **options)


def group_weights(groups):
    """The weights under which each group counts once."""
    _, position, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[position]
