import dataclasses
import json
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.metrics import make_scorer

from marginselect import certify, certify_scores, make_loss_scorer
from marginselect.bounds import mean_upper_bound, required_validation_size


@st.composite
def problems(draw):
    """Labels, predictions, and the options for one of the three kinds of certificate."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    m, n_candidates = draw(st.integers(1, 150)), draw(st.integers(1, 6))
    y = rng.integers(3, size=m)
    flipped = rng.random((m, n_candidates)) < rng.random(n_candidates) ** 2
    n_classes = draw(st.sampled_from([2, 3]))
    kinds = [{}, {"groups": rng.integers(30, size=m)}]
    if n_classes == 2:
        kinds.append({"metric": "balanced_error"})
    options = {"labels": range(n_classes), **draw(st.sampled_from(kinds))}
    return y % n_classes, (y[:, None] + flipped) % n_classes, options


deltas = st.floats(1e-6, 0.4)


def plain_bounds(y, predictions, pick, delta, labels, metric="error", groups=None):
    """The definitions, one loop at a time."""
    losses, n_candidates = (predictions != y[:, None]).astype(float), predictions.shape[1]

    def limit(values, alpha):
        if groups is not None:
            return mean_upper_bound([values[groups == g].mean() for g in set(groups)], delta=alpha)
        if metric == "error":
            return mean_upper_bound(values, delta=alpha)
        level = alpha / len(labels)
        return np.mean(
            [mean_upper_bound(values[y == c], delta=level) if c in y else 1 for c in labels]
        )

    limits = {
        k: limit(losses[:, pick] - losses[:, k], delta / (n_candidates - 1))
        for k in range(n_candidates)
        if k != pick
    }
    contenders = tuple(sorted([pick, *(k for k, upper in limits.items() if upper >= 0)]))
    return limit(losses[:, pick], delta / n_candidates), max([0, *limits.values()]), contenders


@given(problems(), deltas, st.integers(0, 5))
def test_equals_the_plain_definitions_for_any_pick(problem, delta, pick):
    y, predictions, options = problem
    pick %= predictions.shape[1]
    found = certify(y, predictions, pick=pick, delta=delta, **options)
    risk, oracle, contenders = plain_bounds(y, predictions, pick, delta, **options)
    assert (found.risk_bound, found.oracle_bound) == pytest.approx((risk, oracle), abs=1e-7)
    assert found.contenders == contenders
    assert pick in found.contenders
    assert found.errors[pick] <= found.risk_bound <= 1
    assert found.errors[pick] - min(found.errors) <= found.oracle_bound <= 1


@given(problems(), deltas)
def test_bounds_grow_with_confidence_and_candidates_and_shrink_with_rows(problem, delta):
    y, predictions, options = problem
    base = certify(y, predictions, delta=delta, **options)
    stricter = certify(y, predictions, delta=delta / 2, **options)
    wider = certify(y, np.hstack([predictions, predictions]), delta=delta, **options)
    if "groups" in options:
        options = options | {"groups": np.append(options["groups"], options["groups"] + 100)}
    longer = certify(np.tile(y, 2), np.tile(predictions, (2, 1)), delta=delta, **options)
    for name in ("risk_bound", "oracle_bound"):
        larger = min(getattr(stricter, name), getattr(wider, name))
        assert getattr(longer, name) - 1e-12 <= getattr(base, name) <= larger + 1e-12


@given(problems(), deltas)
def test_the_risk_bound_is_never_above_hoeffdings(problem, delta):
    y, predictions, options = problem
    found = certify(y, predictions, delta=delta, labels=options["labels"])
    slack = math.sqrt(math.log(predictions.shape[1] / delta) / (2 * len(y)))
    assert found.risk_bound <= min(found.errors) + slack


@given(problems())
def test_the_order_of_the_rows_does_not_matter(problem):
    y, predictions, options = problem
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = {key: value[order] if key == "groups" else value for key, value in options.items()}
    first = certify(y, predictions, **options)
    second = certify(y[order], predictions[order], **shuffled)
    for field in ("best_index", "errors", "risk_bound", "oracle_bound", "contenders"):
        assert getattr(first, field) == getattr(second, field)


def test_reference_risk_bound_and_ties_to_the_earliest():
    predictions = np.zeros((600, 30), dtype=int)
    predictions[:85] = 1
    found = certify(np.zeros(600, dtype=int), predictions)
    assert found.risk_bound == pytest.approx(0.187905921, abs=1e-8)
    assert (found.best_index, found.n_validation, len(found.contenders)) == (0, 600, 30)


@pytest.mark.parametrize("size", [127, 128, 300, 40_000])
def test_large_groups_are_counted_without_overflow(size):
    groups = np.repeat([0, 1], size)
    found = certify(np.zeros(2 * size, int), np.column_stack([groups, 1 - groups]), groups=groups)
    assert (found.errors, found.n_validation, found.n_rows) == ((0.5, 0.5), 2, 2 * size)


def arrow_table(columns):
    return pytest.importorskip("pyarrow", exc_type=ImportError).table(columns)


@pytest.fixture
def votes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    return y, {
        name: y ^ (rng.random(500) < rate)
        for name, rate in zip("abc", [0.12, 0.1, 0.4], strict=True)
    }


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, arrow_table])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3.0, 7.0]])
def test_containers_and_label_types_give_one_certificate(votes, container, labels):
    y, predictions = votes
    recoded = {name: np.array(labels)[column].tolist() for name, column in predictions.items()}
    column_vector = np.array(labels)[y][:, None]
    assert certify(column_vector, container(recoded), pick="b") == certify(y, predictions, pick=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predictions": {}}, "no candidates"),
        ({"predictions": [[0, 1]] * 3}, "3 rows"),
        ({"predictions": {"a": [0, 1, 0, 1], "b": ["0", "1", "0", "1"]}}, r"\['b'\] holds strings"),
        ({"predictions": pd.DataFrame({"a": [0, 1, 0, 1], "b": list("0101")})}, "holds strings"),
        ({"predictions": [[0.2], [0.9], [0.1], [0.7]]}, "continuous"),
        ({"predictions": [[0], [np.nan], [0], [1]]}, "missing"),
        ({"predictions": [[0], [None], [0], [1]]}, "missing"),
        ({"predictions": pd.DataFrame({"a": [0, 1, None, 1]}, dtype="Int64")}, "missing"),
        ({"predictions": pd.DataFrame([[0, 1]] * 4, columns=["a", "a"])}, "duplicate"),
        ({"y_true": ["a", np.nan, "b", "a"]}, "y_true has missing"),
        ({"y_true": ["a", 1, "b", "a"]}, "y_true mixes"),
        ({"pick": 2}, "pick"),
        ({"pick": "nobody"}, "pick"),
        ({"delta": 5}, "delta"),
        ({"metric": "f7"}, "metric must be"),
        ({"metric": metrics.f1_score}, "make_scorer"),
        ({"metric": make_scorer(lambda y, answers: 1.0)}, "has no bound"),
        ({"metric": []}, "one or more"),
        ({"metric": [make_scorer(metrics.f1_score, pos_label=k) for k in (0, 1)]}, "A dict"),
        ({"metric": ["roc_auc", "f1"]}, "Give each model both"),
        ({"predictions": {"a": {"predict_proba": [0.5] * 4}}}, "needs the key 'predict'"),
        ({"sample_weight": [1, 2, 1, 2]}, "needs weight_cap"),
        ({"weight_cap": 2}, "sample_weight is not"),
        ({"sample_weight": [1, 2], "weight_cap": 2}, "2 entries for 4 rows"),
        ({"sample_weight": [1, 2, -1, 2], "weight_cap": 2}, "sample_weight must.*-1"),
        ({"sample_weight": [1, 2, np.nan, 2], "weight_cap": 2}, "sample_weight must.*nan"),
        ({"sample_weight": [0] * 4, "weight_cap": 2}, "0 on every row"),
        ({"sample_weight": [1] * 4, "weight_cap": 0}, "weight_cap must"),
        ({"metric": make_scorer(metrics.f1_score, pos_label=2)}, "pos_label=2, which is not one"),
        ({"metric": "f1", "y_true": [0, 1, 2, 1]}, "two classes, but there are 3"),
        ({"metric": "f1", "y_true": [7] * 4}, "only one class. Pass labels="),
        ({"metric": "roc_auc", "predictions": {"a": [0, 1, 1, 1]}}, r"\['a'\] holds labels"),
        ({"metric": "roc_auc", "predictions": {"a": list("abab")}}, r"\['a'\].*not labels"),
        ({"metric": "roc_auc", "predictions": {"a": [0.1, None, 1, 0]}}, r"\['a'\].*missing"),
        ({"metric": "neg_brier_score", "predictions": {"a": [2.5] * 4}}, r"\['a'\].*between 0"),
        ({"metric": make_loss_scorer(lambda y, p: 9 * (y != p), max_loss=5)}, r"0\].*max_loss"),
        ({"predictions": {"a": [[0.2, 0.8]] * 4}}, "one label a row"),
        ({"predictions": [[0, 1, 0, 1]] * 2}, "transpose"),
        ({"predictions": {"a": pd.Series([[0], [1]] * 2)}}, "one value a row; got a list"),
        ({"labels": {0, 2}}, "class 1, which is not in labels"),
        ({"labels": ["0", "1"]}, "not in labels"),
        ({"groups": [1, 2]}, "groups"),
        ({"groups": [1, 2, None, 3]}, "groups has missing"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        certify(**{"y_true": [0, 1, 0, 1], "predictions": [[0, 1]] * 4, **changes})


def test_a_certificate_is_frozen_and_survives_pickle_and_strict_json(votes):
    found = dataclasses.replace(certify(*votes), errors=(0.1, 0.2, math.nan), vc_bound=math.inf)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.risk_bound = 0
    assert pickle.loads(pickle.dumps(found)) == found != certify(*votes)
    stored = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (stored["errors"], stored["risk_bound"]) == ([0.1, 0.2, None], found.risk_bound)


def test_planning_from_a_certificate_uses_the_contenders_disagreement(votes):
    y, predictions = votes
    found = certify(y, predictions)
    share = np.mean(predictions["a"] != predictions["b"])
    assert found.contenders == (0, 1)
    assert found.required_validation_size(0.01) == required_validation_size(
        0.01, 3, disagreement=share
    )
    assert found.required_validation_size(0.5) == 500
    balanced = certify(y, predictions, metric="balanced_error")
    assert balanced.required_validation_size(0.01) > 2 * found.required_validation_size(0.01)


def mail(n_rows=1000):
    """Labels, and the answers of a model that is wrong on a fifth of the rows."""
    y = np.array(["ham", "spam"] * (n_rows // 2))
    return y, np.where(np.arange(n_rows) % 5 == 0, y[::-1], y)


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("classes", "written", "cause"),
    [
        (["ham", "spam"], ["Ham", "Spam"], "case"),
        (["ham", "spam"], ["ham\n", "spam\n"], "whitespace"),
        (["ham", "spam"], ["not spam", "spam"], "'not spam' on most rows of the class 'ham'"),
        (["ham", "spam"], ["LABEL_0", "LABEL_1"], "on most rows"),
        (["0", "1"], ["0.0", "1.0"], "number"),
        ([0, 1], [-1, 1], "-1/1 in place of 0/1"),
        ([0, 1], [1, 2], "1/2 in place of 0/1"),
        ([0, 1], [0, 255], "255 on most rows of the class 1"),
        (["ham", "spam"], [b"ham", b"spam"], "holds bytes"),
    ],
)
def test_a_perfect_model_that_writes_the_classes_its_own_way_is_named(
    container, classes, written, cause
):
    y, weak = (np.equal(column, "spam").astype(int) for column in mail())
    answers = {"weak": np.take(classes, weak), "perfect": np.take(written, y)}
    with pytest.raises(ValueError, match=rf"predictions\['perfect'\] .*{cause}"):
        certify(np.take(classes, y), container(answers))


def test_one_misspelt_answer_is_an_error_unless_the_classes_are_declared():
    y, weak = mail()
    answers = {"weak": weak, "strong": ["Ham", *y[1:]]}
    with pytest.raises(ValueError, match="'Ham' for 'ham'.*labels="):
        certify(y, answers)
    with pytest.warns(UserWarning, match="'strong'.*'Ham' for 'ham'"):
        assert certify(y, answers, labels=["spam", "ham"]).errors == (0.2, 0.001)


def test_a_rare_class_in_a_large_table_is_screened_too():
    y = np.ones(40_000, dtype=np.int8)
    y[20_001] = 0
    table = np.repeat(y[:, None], 500, axis=1)
    table[20_001, 7] = -1
    with pytest.raises(ValueError, match=r"predictions\[:, 7\].*-1/1"):
        certify(y, table)


def test_honest_models_pass_without_a_word():
    y = ["a", "A", "b", "b"] * 50
    answers = {"right": y, "constant": ["b"] * 200, "mute": ["?"] * 200, "new": ["B", *y[1:]]}
    with warnings.catch_warnings(action="error"):
        assert certify(y, answers).errors == (0, 0.5, 1, 0.005)
        assert certify([0, 1] * 50, {"a": ["refused", 1] + [0, 1] * 49}).errors == (0.01,)


@pytest.mark.parametrize("row", [0, 999])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("metric", ["error", "f1_macro"])
def test_a_missing_answer_gets_advice_about_answers(row, gap, metric):
    y, weak = mail()
    answers = y.tolist()
    answers[row] = gap
    with pytest.raises(ValueError, match=r"\['shy'\] has missing answers.*counts as wrong"):
        certify(y, {"weak": weak, "shy": answers}, metric=metric)


@pytest.mark.parametrize("metric", ["balanced_error", "balanced_accuracy", "f1_macro"])
@pytest.mark.parametrize("labels", [None, ["ham", "spam"]])
def test_a_losers_stray_answer_is_just_a_wrong_one(metric, labels):
    y, weak = mail()
    options = {"metric": metric, "labels": labels}
    clean = certify(y, {"weak": weak, "strong": y}, **options)
    with warnings.catch_warnings(action="error"):
        strayed = certify(y, {"weak": ["refused", *weak[1:]], "strong": y}, **options)
    assert strayed.risk_bound == clean.risk_bound < 0.02


def test_a_class_without_rows_counts_once_it_is_declared():
    y, weak = mail()
    answers = {"weak": weak, "strong": ["phish", *y[1:]]}
    with pytest.warns(UserWarning, match="strong.*gives answers that are not in y_true"):
        assert certify(y, answers, metric="balanced_error").risk_bound < 0.02
    found = certify(y, answers, metric="balanced_error", labels=["ham", "phish", "spam"])
    assert (found.n_unseen_classes, found.risk_bound > 1 / 3) == (1, True)


@pytest.mark.parametrize("metric", ["recall", "roc_auc"])
def test_no_positive_row_gives_the_trivial_bound_and_says_why(metric):
    found = certify([0] * 50, {"a": [0.0, 1.0] * 25}, metric=metric)
    assert found.score_bound == 0
    assert "no validation row" in str(found)


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    bad = rng.random(400) < 0.2
    risks = {
        name: 1 / (1 + np.exp(1 - skill * bad - rng.normal(size=400)))
        for name, skill in [("old", 1), ("new", 2)]
    }
    return bad, risks


@pytest.mark.parametrize(
    ("metric", "reference", "threshold"),
    [
        ("roc_auc", metrics.roc_auc_score, None),
        ("neg_brier_score", lambda y, p: -metrics.brier_score_loss(y, p), None),
        ("neg_log_loss", lambda y, p: -metrics.log_loss(y, p), None),
        ("f1", metrics.f1_score, 0.5),
        (metrics.get_scorer("balanced_accuracy"), metrics.balanced_accuracy_score, 0.5),
        (
            make_scorer(metrics.recall_score, pos_label=0),
            lambda y, p: metrics.recall_score(y, p, pos_label=0),
            0.5,
        ),
        (
            make_loss_scorer(lambda y, p: (1 + 4 * y) * (y != p), max_loss=5),
            lambda y, p: -np.mean((1 + 4 * y) * (y != p)),
            0.5,
        ),
    ],
)
def test_a_scorer_picks_and_is_bounded_in_its_own_units(loans, metric, reference, threshold):
    y, outputs = loans
    if threshold:
        outputs = {name: risk > threshold for name, risk in outputs.items()}
    expected = [reference(y, output) for output in outputs.values()]
    found = certify(y, outputs, metric=metric)
    assert found.scores == pytest.approx(expected, abs=1e-12)
    assert found.best_index == np.argmax(expected)
    assert found.score_bound < max(expected)
    assert certify(y, np.column_stack(list(outputs.values())), metric=metric).errors == found.errors


def test_several_metrics_certify_the_first_ones_pick(loans):
    y, risks = loans
    answers = {"old": y, "new": risks["new"] > 0.5}
    both = {name: {"predict": answers[name], "predict_proba": risks[name]} for name in risks}
    found = certify(y, both, metric=["roc_auc", "f1", "neg_brier_score"])
    assert dataclasses.replace(found, others={}) == certify(y, risks, metric="roc_auc")
    assert found.others == {
        "f1": certify(y, answers, metric="f1", pick="new"),
        "neg_brier_score": certify(y, risks, metric="neg_brier_score", pick="new"),
    }
    named = {"tpr": "recall", "tnr": make_scorer(metrics.recall_score, pos_label=0)}
    assert list(certify(y, answers, metric=named).others) == ["tnr"]


def test_weights_count_up_to_the_stated_cap(votes):
    y, predictions = votes
    weights = np.random.default_rng(1).integers(1, 6, size=500)
    found = certify(y, predictions, metric=["error", "f1"], sample_weight=weights, weight_cap=3)
    capped = np.minimum(weights, 3)
    for part, function in (found, metrics.accuracy_score), (found.others["f1"], metrics.f1_score):
        right = [function(y, own, sample_weight=capped) for own in predictions.values()]
        assert part.scores == pytest.approx(right)
    assert "above 3 counts as 3" in str(found)
    right = {name: column == y for name, column in predictions.items()}
    graded = certify_scores(right, sample_weight=weights, weight_cap=3)
    assert graded.risk_bound == pytest.approx(found.risk_bound)
    loose = certify_scores(right, sample_weight=capped, weight_cap=30)
    assert loose.risk_bound > graded.risk_bound + 0.01


def test_probabilities_are_those_of_the_positive_class(loans):
    bad, risks = loans
    y = np.where(bad, "bad", "good")
    brier = make_scorer(
        metrics.brier_score_loss,
        greater_is_better=False,
        response_method="predict_proba",
        pos_label="bad",
    )
    with warnings.catch_warnings(action="error"):
        expected = certify(bad, risks, metric="neg_brier_score").errors
        assert certify(y, risks, metric=brier).errors == pytest.approx(expected)
    with pytest.warns(UserWarning, match="class 'good', but it is higher for 'bad'"):
        certify(y, risks, metric="roc_auc")


@pytest.mark.parametrize("other", [0, 2])
def test_average_precision_scores_the_class_1_and_compares_nobody(loans, other):
    bad, risks = loans
    y = np.where(bad, 1, other)
    right = [metrics.average_precision_score(bad, risk) for risk in risks.values()]
    tables = {name: pd.DataFrame({"p1": p, f"p{other}": 1 - p}) for name, p in risks.items()}
    for outputs in risks, tables:
        found = certify(y, outputs, metric="average_precision", against="old")
        assert found.scores == pytest.approx(right)
        assert (found.oracle_bound, found.lead_bound) == (np.inf, -np.inf)
        assert "compares no candidates" in " ".join(str(found).split())


@pytest.mark.parametrize("kind", ["ovo", "ovr"])
def test_multiclass_auc_reads_a_table_by_name(kind):
    rng = np.random.default_rng(0)
    y, table = rng.choice(list("abc"), 100), rng.dirichlet([1, 1, 1], 100)
    shuffled = pd.DataFrame(table, columns=list("abc"))[list("cab")]
    found = certify(y, {"one": shuffled}, metric=f"roc_auc_{kind}", by=np.arange(100) < 50)
    assert found.scores[0] == pytest.approx(metrics.roc_auc_score(y, table, multi_class=kind))
    half = metrics.roc_auc_score(y[:50], table[:50], multi_class=kind)
    assert found.subgroups[True].scores[0] == pytest.approx(half)


def test_many_classes_take_a_table_of_probabilities_for_each_model():
    rng = np.random.default_rng(0)
    y, table = rng.choice(list("abc"), 100), rng.dirichlet([1, 1, 1], 100)
    found = certify(y, {"one": pd.DataFrame(table)}, metric="neg_log_loss")
    assert found.errors[0] == pytest.approx(metrics.log_loss(y, table))


@pytest.mark.parametrize("groups", [None, np.arange(500) // 3])
def test_grades_of_right_or_wrong_give_the_bounds_on_error(votes, groups):
    y, predictions = votes
    right = {name: column == y for name, column in predictions.items()}
    found = certify_scores(right, groups=groups, delta=0.1, pick="a")
    expected = certify(y, predictions, groups=groups, delta=0.1, pick="a")
    assert (found.risk_bound, found.oracle_bound, *found.errors) == pytest.approx(
        (expected.risk_bound, expected.oracle_bound, *expected.errors)
    )
    assert found.contenders == expected.contenders


def test_grades_are_bounded_on_their_declared_scale():
    ratings = np.random.default_rng(0).binomial(4, [0.6, 0.7], size=(300, 2)) + 1
    found = certify_scores(pd.DataFrame(ratings, columns=["a", "b"]), score_range=(1, 5))
    shortfall = mean_upper_bound((5 - ratings[:, 1]) / 4, delta=0.05 / 2)
    assert (found.best_name, found.scores) == ("b", pytest.approx(ratings.mean(axis=0)))
    assert found.score_bound == pytest.approx(5 - 4 * shortfall)
    assert certify_scores(ratings, score_range=(-5, 5)).score_bound < found.score_bound


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": {"a": [0, 1], "b": [1, 4]}}, r"scores\['b'\].*is 4.*score_range"),
        ({"scores": {"a": [0, 1], "b": [1, -1]}}, r"scores\['b'\].*is -1"),
        ({"scores": {"a": [0, 1], "b": [1, None]}}, r"\['b'\] has missing grades.*lowest grade"),
        ({"scores": {"a": [0, 1], "b": ["pass", "fail"]}}, r"\['b'\].*numeric"),
        ({"scores": {"a": [0, 1], "b": [1]}}, r"\['b'\] has 1 rows, but scores\['a'\] has 2"),
        ({"scores": []}, "scores must have shape"),
        ({"score_range": (1, 0)}, "score_range"),
        ({"score_range": (0, np.inf)}, "score_range"),
        ({"score_range": 5}, "score_range"),
        ({"pick": "c"}, "pick"),
        ({"delta": 0}, "delta"),
        ({"groups": [1]}, "groups"),
    ],
)
def test_bad_grades_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        certify_scores(**{"scores": {"a": [0, 1]}, **changes})


@pytest.mark.parametrize("dtype", [float, object])
def test_one_gap_in_a_large_table_is_found(monkeypatch, dtype):
    monkeypatch.setattr("marginselect._certify.answers._CELLS_SCREENED", 1)
    y = (np.arange(20_000) % 3 > 0).astype(int)
    answers = y.astype(dtype)
    answers[-1] = np.nan
    with pytest.raises(ValueError, match="missing answers"):
        certify(y, answers)
