"""What holds for every metric, on plain rows and with groups and weights."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, make_scorer

from marginselect._certificate import issue, p_values, score_bounds
from marginselect._labels import dependent_groups
from marginselect._metrics import Holdout, metric_for
from tests.metrics.problems import CASES, Problem, group_weights, problem, problem_with

every_metric = pytest.mark.parametrize(("name", "n_classes"), CASES)
one_of_each_family = pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        ("accuracy", 2),
        ("balanced_accuracy", 2),
        ("balanced_accuracy", 4),
        ("f1", 2),
        ("recall_macro", 4),
        ("roc_auc", 2),
        ("neg_brier_score", 2),
        ("cost", 2),
        ("f1_macro", 4),
        ("kappa", 4),
        ("roc_auc_ovr", 4),
    ],
)
GROUPS = np.random.default_rng(1).integers(40, size=120) * 1000 - 7
WEIGHTS = np.random.default_rng(2).choice([0, 0.5, 1, 3], size=120)


def claims(certificate):
    return (certificate.risk_bound, certificate.oracle_bound, *certificate.errors)


@every_metric
def test_the_score_is_scikit_learns(name, n_classes):
    plain = problem_with(n_classes, coarse=True)
    metric = pickle.loads(pickle.dumps(plain.metric(name)))
    observations = plain.observations(metric)
    settings = [({}, None)]
    settings.append(({"weights": WEIGHTS, "weight_cap": 1.0}, WEIGHTS))
    if "_ovo" not in name and "likelihood" not in name:
        settings.append(({"groups": GROUPS}, group_weights(GROUPS)))
        settings.append(({"groups": GROUPS, "weights": WEIGHTS}, WEIGHTS * group_weights(GROUPS)))
    for changes, weights in settings:
        holdout = plain.with_holdout(**changes).holdout
        found = [metric.score(observation, holdout) for observation in observations]
        assert found == pytest.approx(plain.scikit_learns_scores(name, weights), abs=1e-12)
    assert all(len(observation) == 120 for observation in observations)


@every_metric
def test_bounds_lie_beyond_the_observations_whatever_the_row_order(name, n_classes):
    rows = problem_with(n_classes)
    found = rows.certificate(name, pick=1)
    assert found.scores == pytest.approx(rows.scikit_learns_scores(name), abs=1e-12)
    assert found.errors[1] < found.risk_bound < found.worst_loss
    assert found.score_bound == found.perfect_score - found.risk_bound
    if rows.metric(name).compares:
        assert found.errors[1] - min(found.errors) < found.oracle_bound < found.worst_loss
    else:
        assert found.contenders == (0, 1, 2)
    shuffled = rows.take(np.random.default_rng(0).permutation(120)).certificate(name, pick=1)
    assert claims(shuffled) == pytest.approx(claims(found), abs=1e-7)
    assert shuffled.contenders == found.contenders


@one_of_each_family
def test_groups_of_one_row_are_rows(name, n_classes):
    rows = problem_with(n_classes)
    singletons = rows.with_holdout(groups=dependent_groups(np.arange(120)[::-1] * 3, 120))
    assert singletons.certificate(name) == rows.certificate(name)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1", "recall", "cost"])
def test_copies_within_a_group_and_equal_weights_add_nothing(name):
    rows = problem()
    copies = np.repeat(np.arange(120), 1 + np.arange(120) % 3)
    grouped = rows.take(copies).with_holdout(groups=copies).certificate(name)
    weighted = rows.with_holdout(weights=np.full(120, 7.0), weight_cap=7.0).certificate(name)
    expected = claims(rows.certificate(name))
    assert claims(grouped) == pytest.approx(expected, abs=1e-6)
    assert claims(weighted) == pytest.approx(expected, abs=1e-6)
    assert (grouped.grouped, grouped.n_validation, grouped.n_rows) == (True, 120, 240)


@pytest.mark.parametrize("name", ["accuracy", "precision"])
def test_the_claim_is_on_weights_between_zero_and_the_cap(name):
    rows = problem()
    wild = np.where(WEIGHTS == 0, -2.0, WEIGHTS)
    found = rows.with_holdout(weights=wild, weight_cap=2.0).certificate(name)
    tame = rows.with_holdout(weights=wild.clip(0, 2), weight_cap=2.0).certificate(name)
    roomy = rows.with_holdout(weights=wild.clip(0, 2), weight_cap=20.0).certificate(name)
    assert found == tame
    assert found.weight_cap == 2
    assert roomy.errors == pytest.approx(found.errors)
    assert roomy.risk_bound > found.risk_bound + 0.05
    with pytest.raises(ValueError, match="weight cap"):
        rows.with_holdout(weights=wild).certificate(name)


@one_of_each_family
def test_requirements_agree_with_the_bounds(name, n_classes):
    rows = problem_with(n_classes)
    metric = rows.metric(name)
    observations = [*rows.observations(metric), None]
    bounds = score_bounds(metric, rows.holdout, observations, 0.05 / 4)
    found = issue(metric, rows.holdout, observations, 0, "abcd", 0.05)
    assert bounds[0] == pytest.approx(found.score_bound, abs=1e-7)
    assert bounds[3] == -np.inf
    for target in bounds[1] - 1e-5, bounds[1] + 1e-5, -10, 10:
        qualifies = p_values(metric, rows.holdout, observations, target, 0.05) <= 0.05 / 4
        assert qualifies.tolist() == (bounds >= target).tolist()


@one_of_each_family
def test_no_rows_prove_nothing(name, n_classes):
    rows = problem_with(n_classes)
    metric = rows.metric(name)
    observations = [observation[:0] for observation in rows.observations(metric)]
    for changes in {}, {"groups": GROUPS}, {"weights": WEIGHTS, "weight_cap": 3.0}:
        empty = rows.with_holdout(**changes).holdout.subset(np.zeros(120, dtype=bool))
        found = issue(metric, empty, observations, 0, "abc", 0.05)
        assert found.risk_bound == found.oracle_bound == found.worst_loss


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "jaccard", "roc_auc"])
def test_without_a_positive_row_the_bound_is_trivial(name):
    found = problem(shares=(1, 0)).certificate(name)
    assert (found.risk_bound, found.n_unseen_classes, found.contenders) == (1, 1, (0, 1, 2))


@pytest.mark.parametrize("changes", [{}, {"groups": np.arange(2000) // 2}], ids=["rows", "groups"])
@pytest.mark.parametrize("n_seen", [1, 3])
@pytest.mark.parametrize("name", ["balanced_accuracy", "recall_macro", "f0.5_macro"])
def test_a_class_without_rows_counts_as_always_wrong(name, n_seen, changes):
    """Both candidates are perfect on the classes that were seen, and either may miss the other."""
    shares = [1 / n_seen] * n_seen + [0]
    rows = problem(shares, 2000, skills=(30, 30)).with_holdout(**changes)
    found = rows.certificate(name)
    assert found.errors == (0, 0)
    assert found.n_unseen_classes == 1
    for bound in found.risk_bound, found.oracle_bound:
        assert 1 / (n_seen + 1) < bound < 1 / (n_seen + 1) + 0.03


@pytest.mark.parametrize("name", ["recall_macro", "precision_macro", "f0.5_macro", "f1_of_two"])
def test_a_class_that_is_only_predicted_is_averaged_as_in_scikit_learn(name):
    rows = problem((0.5, 0.5, 0, 0), skills=(1, 30))
    rows.outputs[:, :, 3] = 0
    assert rows.certificate(name).scores == pytest.approx(rows.scikit_learns_scores(name))


def test_a_generous_zero_division_never_enters_a_bound():
    rows = problem()
    rows.outputs[0] = [0, 1]  # never predicts the class that negative predictive value is about
    found = rows.certificate("npv", pick=0)
    assert (found.scores[0], found.score_bound) == (1, 0)
    against_it = rows.certificate("npv", pick=1)
    assert against_it.oracle_bound > against_it.errors[1]
    assert against_it.better_rival is None


@pytest.mark.parametrize("n_classes", [2, 12])
@pytest.mark.parametrize("dtype", [str, object])
def test_text_labels_give_the_same_certificate(n_classes, dtype):
    rows = problem([1 / n_classes] * n_classes)
    words = np.array([f"class {code:02}" for code in range(n_classes)], dtype=dtype)
    worded = rows.with_holdout(labels=words[rows.holdout.labels], classes=words)
    for name in "recall_macro", "neg_log_loss":
        assert worded.certificate(name) == rows.certificate(name)


@pytest.mark.parametrize("n_classes", [2, 12])
def test_an_answer_outside_the_classes_is_wrong_and_adds_no_class(n_classes):
    rows = problem([1 / n_classes] * n_classes)
    labels, classes = rows.holdout.labels, rows.holdout.classes
    answers = labels.astype(object)
    answers[0] = "refused"
    metric = rows.metric("f1_macro")
    n = np.sum(labels == labels[0])
    expected = 1 - 1 / (2 * n - 1) / n_classes
    observation = metric.observe("predict", answers, labels, classes)
    assert metric.score(observation, rows.holdout) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_loss_clips_where_scikit_learn_does_within_one_range(dtype, n_classes):
    rows = problem_with(n_classes)
    certain = np.eye(n_classes, dtype=dtype)[rows.outputs.argmax(axis=2)]
    rows = Problem(rows.holdout, certain)
    found = rows.certificate("neg_log_loss")
    assert found.scores == pytest.approx(rows.scikit_learns_scores("neg_log_loss"), rel=1e-6)
    assert found.worst_loss == pytest.approx(36.0436534)


@pytest.mark.parametrize(("halved", "worst"), [("auto", 2), (False, 2), (True, 1)])
def test_multiclass_brier_score(halved, worst):
    scorer = make_scorer(
        brier_score_loss,
        response_method="predict_proba",
        greater_is_better=False,
        scale_by_half=halved,
    )
    holdout = Holdout(np.array([0, 2]), np.arange(3))
    metric = metric_for(scorer, holdout.classes)
    output = [[0, 1, 0], [0.5, 0, 0.5]]
    observation = metric.observe("predict_proba", output, holdout.labels, holdout.classes)
    assert metric.worst_loss == worst
    assert metric.score(observation, holdout) == -(2 + 0.5) / 2 * worst / 2


@pytest.mark.parametrize(
    ("name", "n_classes", "output", "cause"),
    [
        ("roc_auc", 2, [0.1, np.nan], "NaN"),
        ("roc_auc", 2, ["ham", "spam"], "not labels"),
        ("neg_brier_score", 2, [0.1, 1.2], "between 0 and 1"),
        ("neg_brier_score", 4, np.full((2, 4), 0.9), "add up to 1"),
        ("neg_log_loss", 4, np.full((2, 4), 0.9), "row 0 adds up to 3.6"),
        ("neg_log_loss", 2, [[0.5, 0.5], [0.9, 0.9]], "row 1 adds up to 1.8"),
        ("neg_log_loss", 4, [[1, 0, 0, 0], [0.3, 0.3, 0.2, 0.17]], "add up to 1"),
        ("neg_log_loss", 4, [[1, 0, 0, 0], [0.99, 0.03, 0, 0]], "add up to 1"),
        ("neg_log_loss", 4, np.full((2, 4), 0.2512345678), "add up to 1"),
        ("neg_log_loss", 2, [-0.1, 0.5], "between 0 and 1"),
        ("neg_log_loss", 4, [0.5, 0.5], "each of 4 classes"),
        ("top_k_accuracy", 4, np.ones((2, 6)), "each of 4 classes"),
        ("clipped", 2, [0.1, np.nan], "NaN"),
        ("f1", 2, [[0, 1], [1, 0]], "shape"),
    ],
)
def test_output_that_no_bound_covers_fails_its_candidate(name, n_classes, output, cause):
    metric = problem_with(n_classes).metric(name)
    with pytest.raises(ValueError, match=cause) as raised:
        metric.observe(metric.methods[-1], output, np.array([0, 1]), np.arange(n_classes))
    assert raised.type is ValueError


@pytest.mark.parametrize(("name", "n_classes"), [case for case in CASES if case[0] != "npv"])
def test_the_trivial_loss_is_that_of_the_best_constant(name, n_classes):
    rows = problem_with(n_classes)
    shares = np.bincount(rows.holdout.labels) / 120
    constants = np.array([shares, *np.eye(n_classes)])[:, None].repeat(120, axis=1)
    if name == "top_k_accuracy":
        constants = constants[:1]
    best = Problem(rows.holdout, constants).scikit_learns_scores(name).max()
    metric = rows.metric(name)
    trivial = metric.trivial_loss(rows.holdout)
    if name in ("recall", "specificity"):
        assert (best, trivial) == (1, None)
    else:
        assert metric.perfect_score - trivial == pytest.approx(best)


@pytest.mark.parametrize("name", ["neg_brier_score", "neg_log_loss"])
@pytest.mark.parametrize("n_classes", [3, 10])
@pytest.mark.parametrize(("decimals", "dtype"), [(2, float), (2, np.float32), (4, float)])
def test_rounded_probabilities_are_scaled_to_add_up_to_one(name, n_classes, decimals, dtype):
    exact = problem([1 / n_classes] * n_classes, skills=(2, 1.5))
    rounded = exact.outputs.round(decimals).astype(dtype)
    scaled = Problem(exact.holdout, rounded / rounded.sum(axis=2, keepdims=True))
    assert not np.allclose(rounded, scaled.outputs, atol=1e-6)
    found = Problem(exact.holdout, rounded).certificate(name)
    assert found.scores == pytest.approx(scaled.scikit_learns_scores(name), abs=1e-6)
