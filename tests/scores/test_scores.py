"""The vectorised scorers against scikit-learn's own."""

import functools
import pickle
import warnings

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from marginselect import make_loss_scorer
from marginselect._scores import vectorise

NOT_FOR_CLASSES = ("_error", "deviance", "variance", "r2", "info_score", "rand_score", "_samples")
CLUSTERING = ("completeness", "fowlkes", "homogeneity", "v_measure", "d2_absolute")
NAMES = [
    name
    for name in get_scorer_names()
    if not name.endswith(NOT_FOR_CLASSES) and not name.startswith(CLUSTERING)
]
on_probabilities = functools.partial(make_scorer, response_method="predict_proba")
SCORERS = {name: get_scorer(name) for name in NAMES} | {
    "adjusted": make_scorer(metrics.balanced_accuracy_score, adjusted=True),
    "error": make_scorer(metrics.zero_one_loss, greater_is_better=False),
    "kappa": make_scorer(metrics.cohen_kappa_score),
    "quadratic": make_scorer(metrics.cohen_kappa_score, weights="quadratic"),
    "f2": make_scorer(metrics.fbeta_score, beta=2),
    "specificity": make_scorer(metrics.recall_score, pos_label=0),
    "ones": make_scorer(metrics.precision_score, average="macro", zero_division=1),
    "nans": make_scorer(metrics.precision_score, average="weighted", zero_division=np.nan),
    "listed": make_scorer(metrics.f1_score, average="macro", labels=[1, 0]),
    "listed micro": make_scorer(metrics.precision_score, average="micro", labels=[1]),
    "partial": on_probabilities(metrics.roc_auc_score, max_fpr=0.3),
    "micro auc": on_probabilities(metrics.roc_auc_score, average="micro", multi_class="ovr"),
    "first ap": make_scorer(
        metrics.average_precision_score, response_method="decision_function", pos_label=0
    ),
    "first brier": on_probabilities(metrics.brier_score_loss, pos_label=0, scale_by_half=False),
    "top 3": on_probabilities(metrics.top_k_accuracy_score, k=3),
    "cost": make_loss_scorer(lambda y, said: (1 + y) * (y != said), max_loss=4),
    "doubt": make_loss_scorer(
        lambda y, p: np.abs(p - y) if p.ndim == 1 else 1 - p[np.arange(len(y)), y],
        max_loss=1,
        response_method="predict_proba",
    ),
}


class Recorded(ClassifierMixin, BaseEstimator):
    """Answers for the rows whose numbers it is given."""

    def __init__(self, margins, classes):
        self.margins = margins
        self.classes = self.classes_ = classes

    def predict(self, rows):
        return self.classes[self.margins[rows].argmax(axis=1)]

    def predict_proba(self, rows):
        return softmax(self.margins[rows], axis=1)

    def decision_function(self, rows):
        margins = self.margins[rows]
        return margins[:, 1] - margins[:, 0] if len(self.classes) == 2 else margins


def draw(n_classes, case, n_rows=60):
    rng = np.random.default_rng(n_classes)
    codes = rng.integers(n_classes - (case == "absent"), size=n_rows)
    margins = rng.normal(size=(n_rows, n_classes)) + np.eye(n_classes)[codes]
    if case == "ties":
        margins = 30 * margins.round()
    if case == "never predicted":
        margins[:, 1] -= 50
    model = Recorded(margins.astype("f4" if case == "float32" else "f8"), np.arange(n_classes))
    return model, codes, rng.exponential(size=n_rows) * (rng.random(n_rows) > 0.1)


def outputs_of(vector, model, codes):
    method = vector.methods[0]
    return vector.reduce(method, getattr(model, method)(np.arange(len(codes))), codes)


def ask(scorer, model, rows, labels, weights):
    """scikit-learn's score, or NaN if it raises, and whether it complained."""
    keywords = {} if weights is None else {"sample_weight": weights}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return scorer(model, rows, labels, **keywords), bool(caught)
        except ValueError, TypeError:
            return np.nan, True


@pytest.mark.parametrize("name", SCORERS)
def test_a_score_is_scikit_learns_or_leaves_the_complaint_to_it(name):
    n_equal = 0
    for n_classes in 2, 4:
        for case in "plain", "ties", "float32", "absent", "never predicted":
            model, codes, row_weights = draw(n_classes, case)
            vector = vectorise(SCORERS[name], model.classes)
            for weights in None, row_weights:
                expected, complained = ask(SCORERS[name], model, np.arange(60), codes, weights)
                if vector is None:
                    assert complained or case != "plain" or (name, n_classes) == ("first brier", 4)
                    continue
                score = vector.score(codes, outputs_of(vector, model, codes), weights)
                if np.isnan(score):
                    assert complained or case not in ("plain", "ties")
                else:
                    assert not complained
                    assert score == pytest.approx(expected, abs=1e-12, rel=0), (n_classes, case)
                    n_equal += 1
    assert n_equal >= 3


@pytest.mark.parametrize("name", SCORERS)
def test_many_weightings_score_as_the_repeated_rows_do(name):
    counts = np.array([[1, 1, 1, 1, 1], [3, 0, 1, 2, 0], [0, 1, 0, 0, 0]], dtype=float)
    blocks = np.arange(60) % 5
    for n_classes, case in (2, "ties"), (2, "never predicted"), (4, "plain"), (4, "absent"):
        model, codes, _ = draw(n_classes, case)
        vector = vectorise(SCORERS[name], model.classes)
        if vector is None or (name, case) == ("quadratic", "absent"):
            continue
        scores = vector.scores(codes, outputs_of(vector, model, codes), None, blocks, counts)
        for score, row in zip(scores, counts, strict=True):
            rows = np.arange(60).repeat(row[blocks].astype(int))
            expected, _ = ask(SCORERS[name], model, rows, codes[rows], None)
            if not np.isnan(expected):
                assert score == pytest.approx(expected, abs=1e-12), (n_classes, case)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "partial"])
def test_a_coarse_ranking_is_exact_for_the_first_weighting_and_close_for_others(name):
    model, codes, _ = draw(2, "plain", 5000)
    vector = vectorise(SCORERS[name], model.classes)
    outputs = outputs_of(vector, model, codes)
    arguments = codes, outputs, None, np.arange(5000) % 3, np.array([[1.0, 1, 0], [0, 1, 2]])
    errors = np.abs(vector.scores(*arguments, resolution=256) - vector.scores(*arguments))
    assert errors[0] < 1e-15 < errors[1] < 0.002


def test_a_coarse_ranking_scores_a_class_that_the_first_weighting_lacks():
    model, codes, _ = draw(4, "plain", 5000)
    vector = vectorise(metrics.get_scorer("roc_auc_ovr"), model.classes)
    arguments = codes, outputs_of(vector, model, codes), None, codes, np.tri(2, 4, 2)
    coarse = vector.scores(*arguments, resolution=256)
    assert coarse == pytest.approx(vector.scores(*arguments), abs=0.002)


def test_text_labels_and_pickles():
    model, codes, _ = draw(2, "plain")
    model = Recorded(model.margins, np.array(["ill", "well"]))
    scorer = make_scorer(metrics.f1_score, pos_label="ill")
    vector = pickle.loads(pickle.dumps(vectorise(scorer, model.classes)))
    expected = scorer(model, np.arange(60), model.classes[codes])
    assert vector.score(codes, outputs_of(vector, model, codes)) == pytest.approx(expected)
    assert vectorise(get_scorer("f1"), model.classes) is None


def test_a_users_wrapper_is_not_taken_for_the_metric_inside():
    wrapped = functools.wraps(metrics.f1_score)(lambda *args, **keywords: None)
    assert vectorise(make_scorer(wrapped), np.arange(2)) is None


@pytest.mark.parametrize(
    "scorer",
    [
        lambda model, X, y: 1.0,
        get_scorer("f1_samples"),
        get_scorer("r2"),
        make_scorer(metrics.accuracy_score, normalize=False),
        make_scorer(metrics.f1_score, average=None),
        make_scorer(metrics.f1_score, average="macro", labels=[1, 7]),
        make_scorer(metrics.f1_score, unknown=1),
        make_scorer(metrics.fbeta_score),
        make_scorer(metrics.roc_auc_score),
    ],
)
def test_other_scorers_are_left_to_scikit_learn(scorer):
    assert vectorise(scorer, np.arange(2)) is None


@pytest.mark.parametrize(
    ("name", "method", "response"),
    [
        ("accuracy", "predict", [0, 2]),
        ("accuracy", "predict", [[0], [1]]),
        ("roc_auc", "decision_function", [0.0, np.nan]),
        ("roc_auc", "predict_proba", [[1.0], [1.0]]),
        ("neg_log_loss", "predict_proba", [[0.5, 0.5], [-0.1, 1.1]]),
        ("doubt", "predict_proba", [[0.5, 0.5], [9.0, 9.0]]),
    ],
)
def test_unusual_responses_are_left_to_scikit_learn(name, method, response):
    vector = vectorise(SCORERS[name], np.arange(2))
    assert vector.reduce(method, np.array(response), np.arange(2)) is None
