import pickle

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.support import select

if sklearn.__version__.startswith("1.9."):
    pytest.skip("the callbacks of 1.9 have another interface", allow_module_level=True)

from sklearn.callback import (
    AutoPropagatedCallbackMixin,
    FitCallback,
    ProgressBar,
    ScoringMonitor,
)

FOLDS = KFold(3, shuffle=True, random_state=0)
SEARCHES = [select, GridSearchCV]


class Recorder(FitCallback):
    """Writes to a file, which workers can do too."""

    def __init__(self, path):
        self.path = path
        path.write_text("")

    def setup(self, estimator, context):
        self.write("setup", context, 0, 0)

    def teardown(self, estimator, context):
        self.write("teardown", context, 0, 0)

    def on_fit_task_begin(self, estimator, context, *, X=None, note=None):
        self.write("begin", context, 0 if X is None else len(X), 0 if note is None else sum(note))

    def on_fit_task_end(self, estimator, context, *, y=None):
        self.write("end", context, 0 if y is None else len(y), 0)

    def write(self, hook, context, n_rows, note):
        path = []
        while context is not None:
            path.insert(0, f"{context.task_name}#{context.task_id}")
            context = context.parent
        with self.path.open("a") as file:
            file.write(f"{hook} {'/'.join(path)} {n_rows} {note}\n")

    def events(self, start=""):
        return sorted(line for line in self.path.read_text().splitlines() if line.startswith(start))


class PropagatedRecorder(AutoPropagatedCallbackMixin, Recorder):
    max_propagation_depth = 1


class StopAtOnce(AutoPropagatedCallbackMixin, FitCallback):
    def __init__(self, depth):
        self.max_propagation_depth = depth

    def on_fit_task_end(self, estimator, context):
        return True


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def results(selector):
    scores = selector.cv_results_["mean_test_score"].tolist()
    return str(scores), selector.cv_results_["shortcut"].tolist(), selector.certificate_


@pytest.mark.parametrize("kind", [Recorder, PropagatedRecorder])
@pytest.mark.parametrize(("n_jobs", "backend"), [(1, "loky"), (2, "loky"), (2, "threading")])
def test_a_callback_hears_what_it_hears_from_grid_search(binary, tmp_path, kind, n_jobs, backend):
    ours, theirs = kind(tmp_path / "ours"), kind(tmp_path / "theirs")
    model, grid = LogisticRegression(max_iter=2), {"tol": [0.001, 1e3]}
    options = {"cv": FOLDS, "refit": True, "scoring": "neg_log_loss"}
    GridSearchCV(model, grid, **options).set_callbacks(theirs).fit(*binary)
    with parallel_config(backend):
        select(model, grid, n_jobs=n_jobs, **options).set_callbacks(ours).fit(*binary)
    assert len(ours.events("end")) >= 9
    assert ours.events() == theirs.events()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_monitor_on_a_candidate_logs_the_search_as_one_run(binary, n_jobs):
    logs = []
    for search, jobs in (select, n_jobs), (GridSearchCV, 1):
        monitor = ScoringMonitor(scoring_train="accuracy")
        model = LogisticRegression(solver="lbfgs", max_iter=2).set_callbacks(monitor)
        options = {"cv": FOLDS, "refit": True, "n_jobs": jobs, "scoring": "neg_log_loss"}
        search(model, {"alpha": [0.001, 1e3]}, **options).fit(*binary)
        (log,) = monitor.get_logs(select="all")
        logs.append(sorted((own["task_id_path"], own["accuracy"]) for own in log.train_scores))
    assert logs[0] == logs[1]


def test_a_pick_that_is_fitted_again_stays_in_that_run(binary):
    monitor = ScoringMonitor(scoring_train="accuracy")
    linear = LogisticRegression(solver="lbfgs", max_iter=2).set_callbacks(monitor)
    model = make_pipeline(StandardScaler(), linear)
    select(model, {"logisticregression__alpha": [0.001, 1e3]}, selection=lambda _: 1).fit(*binary)
    (log,) = monitor.get_logs(select="all")
    assert {own["task_id_path"][1] for own in log.train_scores} == {0, 1}


def test_a_monitor_on_the_selector_scores_the_model_that_predicts(binary):
    monitor, weights = ScoringMonitor(scoring_train="accuracy"), np.arange(400.0)
    selector = select().set_callbacks(monitor).fit(*binary, sample_weight=weights)
    (entry,) = monitor.get_logs().train_scores
    assert entry["accuracy"] == pytest.approx(selector.score(*binary, sample_weight=weights))


def test_metadata_is_routed_to_a_callback_row_by_row(binary, tmp_path, routing):
    heard = []
    for search in SEARCHES:
        recorder = Recorder(tmp_path / "events").set_on_fit_task_begin_request(note=True)
        searcher = search(LogisticRegression(), {"tol": [0.001, 1e3]}, cv=FOLDS, refit=True)
        searcher.set_callbacks(recorder).fit(*binary, note=np.arange(400))
        heard.append(recorder.events())
    assert heard[0] == heard[1]


@pytest.mark.parametrize("depth", [1, 2])
def test_callbacks_reach_as_deep_into_a_pipeline_whose_steps_are_shared(binary, depth):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    grid, options = {"logisticregression__tol": [1e-6, 1e3]}, {"scoring": "neg_log_loss"}
    ours, theirs = (
        search(model, grid, cv=FOLDS, refit=True, **options).set_callbacks(StopAtOnce(depth))
        for search in SEARCHES
    )
    ours.fit(*binary), theirs.fit(*binary)
    assert ours.cv_results_["mean_test_score"] == pytest.approx(
        theirs.cv_results_["mean_test_score"]
    )
    assert np.array_equal(ours.predict_proba(binary[0]), theirs.predict_proba(binary[0]))
    assert (ours.best_estimator_[-1].n_iter_[0] == 1) == (depth == 2)


@pytest.mark.parametrize(
    ("n_rows", "race", "n_jobs"), [(300, False, 2), (300, True, 1), (5000, True, 2)]
)
def test_a_progress_bar_fills_and_changes_no_result(capsys, tmp_path, n_rows, race, n_jobs):
    X, y = make_classification(n_rows, 6, random_state=0)
    listed = [("forest", RandomForestClassifier(max_depth=3)), ("tree", DecisionTreeClassifier())]
    grid = {"forest__n_estimators": [1, 2, 3], "tree__min_samples_leaf": [-1, 1, 2, 9, 90, 900]}
    plain = select(listed, grid, cv=FOLDS, refit=True, race=race, n_jobs=n_jobs)
    recorder = Recorder(tmp_path / "events")
    watched = clone(plain).set_callbacks(ProgressBar(), recorder)
    with pytest.warns(match="1 of 9 candidates failed"):
        plain.fit(X, y), watched.fit(X, y)
    assert results(watched) == results(plain)
    assert [line[5:] for line in recorder.events("begin")] == [
        line[3:] for line in recorder.events("end")
    ]
    searches = [line for line in capsys.readouterr().out.splitlines() if "- search" in line]
    assert len(searches) > race and all("100%" in line for line in searches)
    assert b"allback" not in pickle.dumps((watched.best_estimator_, watched.validated_estimator_))


def test_an_outer_pipeline_passes_its_progress_bar_on(binary, capsys):
    plain = make_pipeline(StandardScaler(), select(refit=True))
    watched = clone(plain).set_callbacks(ProgressBar()).fit(*binary)
    assert "ValidationSelectorClassifier - search" in capsys.readouterr().out
    assert results(watched[-1]) == results(plain.fit(*binary)[-1])
    assert watched[-1].score_bound_ > 0.5
    assert b"allback" not in pickle.dumps(watched[-1])


def test_work_from_a_checkpoint_is_not_reported_again(binary, tmp_path):
    first, second = Recorder(tmp_path / "first"), Recorder(tmp_path / "second")
    selector = select(cv=FOLDS, checkpoint=tmp_path / "checkpoint")
    found = results(selector.set_callbacks(first).fit(*binary))
    assert results(selector.set_callbacks(second).fit(*binary)) == found
    assert len(first.events("end fit#0/search#0/")) == 6
    assert second.events("end fit#0/search#0/") == []


def test_a_monitor_on_a_candidate_does_not_hide_its_checkpoint(binary, tmp_path):
    heard = []
    for _ in range(2):
        monitor, recorder = ScoringMonitor(scoring_train="accuracy"), Recorder(tmp_path / "events")
        model = LogisticRegression(solver="lbfgs", max_iter=2).set_callbacks(monitor)
        select(model, checkpoint=tmp_path / "checkpoint").set_callbacks(recorder).fit(*binary)
        heard.append(len(recorder.events("end fit#0/search#0/")))
    assert heard == [1, 0]


def test_a_candidate_keeps_its_own_progress_bar(binary, capsys):
    select(LogisticRegression(solver="lbfgs").set_callbacks(ProgressBar())).fit(*binary)
    assert "LogisticRegression - fit" in capsys.readouterr().out


def test_callbacks_are_torn_down_when_the_search_fails(binary, tmp_path):
    recorder = Recorder(tmp_path / "events")
    selector = select(LogisticRegression(alpha=-1)).set_callbacks(recorder)
    before = set(vars(selector))
    with pytest.raises(ValueError, match="alpha"):
        selector.fit(*binary)
    assert len(recorder.events("teardown")) == 1
    assert set(vars(selector)) == before
