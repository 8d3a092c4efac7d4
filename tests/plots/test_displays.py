import io
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Perceptron
from sklearn.neighbors import KNeighborsClassifier

from marginselect import BoundCurveDisplay, SelectionDisplay, certify
from marginselect._certificate import withhold, without_comparison
from tests.support import select


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def graded(names):
    wrong = np.arange(2000)[:, None] < 100 + 2 * np.arange(len(names))[::-1] ** 3
    y = np.arange(2000) % 2
    return certify(y, dict(zip(names, y ^ wrong.T, strict=True)))


@pytest.mark.parametrize("n_candidates", [3, 300])
def test_every_candidate_is_drawn_in_its_role_inside_the_figure(n_candidates):
    certificate = graded([f"{'long ' * 40}{i}" for i in range(n_candidates)])
    display = SelectionDisplay.from_certificate(certificate)
    pick, contenders, others = (points.get_offsets() for points in display.ax_.collections)
    assert pick.tolist() == [[0.05, 1]]
    assert (len(contenders), len(others)) == (1, n_candidates - 2)
    assert display.ax_.lines[0].get_xdata()[0] == certificate.risk_bound
    display.figure_.canvas.draw()
    drawn, page = display.ax_.get_tightbbox(), display.figure_.bbox
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)


def test_names_are_not_read_as_mathematics():
    display = SelectionDisplay.from_certificate(graded(["<b>", r"$\nonsense{$"]))
    display.figure_.canvas.draw()
    assert display.ax_.get_yticklabels()[0].get_text() == r"\$\nonsense{\$"


def words(certificate):
    ax = SelectionDisplay.from_certificate(certificate).ax_
    texts = [*ax.get_legend().get_texts(), *ax.get_yticklabels(), ax.title, ax.xaxis.label]
    return " ".join(" ".join(text.get_text() for text in texts).split())


def test_control_characters_leave_an_svg_valid(monkeypatch):
    monkeypatch.setitem(pyplot.rcParams, "svg.fonttype", "none")
    certificate = replace(graded(["a\x00\x1b[2J", "b\uffff"]), title="$\x07")
    picture = io.BytesIO()
    SelectionDisplay.from_certificate(certificate).figure_.savefig(picture, format="svg")
    assert r"a\x00\x1b[2J" in "".join(ElementTree.fromstring(picture.getvalue()).itertext())


def test_a_score_is_drawn_in_its_own_units_and_direction():
    y = np.arange(400) % 2
    certificate = certify(y, {"sharp": 0.9 * y, "dummy": np.zeros(400)}, metric="roc_auc")
    ax = SelectionDisplay.from_certificate(certificate).ax_
    assert [points.get_offsets().tolist() for points in ax.collections] == [[[1, 1]], [[0.5, 2]]]
    assert ax.lines[0].get_xdata()[0] == certificate.score_bound
    assert ax.get_xlabel() == "Validation ROC AUC (higher is better)"
    assert "true ROC AUC is at least 0.9" in words(certificate)


def test_a_scorer_without_a_bound_shows_no_contenders():
    shown = words(without_comparison(graded("abc"), "matthews_corrcoef"))
    assert "matthews_corrcoef, which has no bound" in shown
    assert "best" not in shown
    assert "Ruled out" not in shown


def test_long_names_keep_the_parameter_that_differs():
    fixed = "class_weight=balanced, criterion=entropy, bootstrap=False"
    shown = words(graded([f"forest({fixed}, max_depth={k}, {fixed})" for k in (3, 9)]))
    assert "max_depth=3" in shown
    assert "max_depth=9" in shown


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"n_splits": 5}, "last of 5 splits"),
        ({"refitted": True}, "before its refit"),
        ({"approximate": True}, "not proved"),
        ({"better_rival": 1}, "provably not the best"),
        ({"trivial_loss": 0.05}, "does not beat the best constant"),
        ({"requirements": (("accuracy", 0.9),)}, "error is provably at most 10%"),
        ({"errors": (np.nan, 0.06, 0.05), "dropped": (0,)}, "best finalist Not shown: 1 dropped"),
    ],
)
def test_the_picture_carries_its_caveats(changes, phrase):
    assert phrase in words(replace(graded("abc"), **changes))
    assert phrase not in words(graded("abc"))


def leaderboard(certificate):
    *_, table = ElementTree.fromstring(certificate._repr_html_()).iter("table")
    return [["".join(cell.itertext()) for cell in row] for row in table]


def points(ax, label):
    (found,) = (own for own in ax.collections if own.get_label().startswith(label))
    return found.get_offsets().tolist()


def test_the_mean_that_chose_the_pick_orders_the_displays():
    last_split = certify([0] * 50, {"a": [0] * 50, "b": [1] * 5 + [0] * 45}, pick="b")
    certificate = replace(last_split, n_splits=5, mean_scores=(0.75, 0.875))
    assert [row[:3] for row in leaderboard(certificate)] == [
        ["Candidate", "Mean error over 5 splits", "Last split's error"],
        ["b", "12.5%", "10.0%"],
        ["a", "25.0%", "0.0%"],
    ]
    ax = SelectionDisplay.from_certificate(certificate).ax_
    assert points(ax, "Mean over 5") == [[0.125, 1], [0.25, 2]]
    assert points(ax, "Pick") == [[0.1, 1]]


def test_a_requirement_gets_a_column_and_a_panel_and_the_ineligible_come_last():
    y = np.arange(400) < 100
    answers = {f"top {n}": np.arange(400) < n for n in range(40, 400, 10)}
    found = certify(y, answers, metric=["recall", "precision"], pick="top 80")
    ineligible = tuple(range(5, 36))
    certificate = replace(found, requirements=(("precision", 0.85),), ineligible=ineligible)
    heading, first, *rest = leaderboard(certificate)
    assert heading[2] == "Validation precision (required: at least 85%)"
    assert first == ["top 80", "80.0%", "100.0%", "selected"]
    assert [row[3] == "could not be picked" for row in rest[:-1]] == [False] * 4 + [True] * 10
    assert ["top 90", "90.0%", "100.0%", "could not be picked"] in rest
    figure = SelectionDisplay.from_certificate(certificate).figure_
    recall, precision = figure.axes
    assert min(rank for _, rank in points(recall, "Could not")) == 6
    lines = {line.get_label(): line.get_xdata()[0] for line in precision.lines}
    assert lines["Required"] == pytest.approx(0.85)
    figure.canvas.draw()
    assert (
        not recall.get_legend()
        .get_window_extent()
        .overlaps(precision.get_legend().get_window_extent())
    )


def test_thresholds_that_tie_on_the_picking_score_show_why_one_of_them_won():
    y = np.arange(400) % 2
    noise = np.random.default_rng(0).normal(size=400)
    outputs = {}
    for model, skill in ("good", 2), ("poor", 1):
        for cut in 0, 0.5, 1:
            scores = skill * y + noise
            outputs[f"{model} {cut}"] = {"decision_function": scores, "predict": scores > cut}
    found = certify(y, outputs, metric=["roc_auc", "recall"], pick="good 0.5")
    found = replace(found, repeats=((1, 0), (2, 0), (4, 3), (5, 3)), ineligible=(0, 3))
    assert [(row[0], row[-1]) for row in leaderboard(found)[1:]] == [
        ("good 0.5", "selected"),
        ("good 1", "same model as the pick"),
        ("poor 0.5", "ruled out"),
        ("good 0", "could not be picked"),
    ]
    assert "Same model as the pick" in words(found)
    assert "repeated" not in str(found)
    assert "allow for 2 models" in str(found)


def test_a_scorer_without_a_bound_shows_its_values():
    certificate = without_comparison(graded("abc"), "$profit$")
    certificate = replace(certificate, unbounded_scores={"$profit$": (7.0, np.nan, 1200.0)})
    rows = [row[:2] for row in leaderboard(certificate)[1:]]
    assert rows == [["c", "1,200"], ["a", "7.00"], ["b", ""]]
    ax = SelectionDisplay.from_certificate(certificate).ax_
    assert points(ax, "Pick") == [[1200, 1]]
    assert r"\$profit\$" in ax.get_xlabel()


def test_random_draws_keep_every_parameter_that_varies():
    parameters = [f"a_long_parameter_{k}" for k in range(8)]
    names = [f"m({', '.join(f'{p}={v}' for p in parameters)})" for v in (0.123456, 0.654321)]
    for shown in words(graded(names)), graded(names)._repr_html_():
        assert all(f"{p}={v}" in shown for p in parameters for v in (0.123, 0.654))


def test_a_withheld_bound_is_not_drawn():
    ax = SelectionDisplay.from_certificate(withhold(graded("ab"), "leak")).ax_
    assert not ax.lines
    assert "withheld" in ax.get_title()


def test_from_a_selector_onto_given_axes(binary):
    ax = pyplot.subplots()[1]
    assert SelectionDisplay.from_estimator(select().fit(*binary), ax=ax).ax_ is ax
    with pytest.raises(NotFittedError):
        SelectionDisplay.from_estimator(select())


@pytest.mark.parametrize(("estimator", "n_lines"), [(Perceptron(), 5), (KNeighborsClassifier(), 3)])
def test_bound_curves_draw_the_finite_series(binary, estimator, n_lines):
    display = BoundCurveDisplay.from_estimator(estimator, *binary, train_sizes=[20, 90], n_splits=2)
    drawn = {line.get_label(): line.get_ydata() for line in display.lines_}
    assert len(drawn) == n_lines
    assert np.array_equal(drawn["Test error"], display.curve.test_error)


def test_plotting_without_matplotlib_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        SelectionDisplay.from_certificate(graded("ab"))
