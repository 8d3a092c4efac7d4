"""In a process of its own, since autolog patches scikit-learn for good."""

import os
import subprocess
import sys
from pathlib import Path

UNDER_AUTOLOG = """
import math, sys, threading
from joblib import parallel_config
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from marginselect import ValidationSelectorClassifier

X, y = make_classification(300, 6, random_state=0)
listed = [("forest", RandomForestClassifier(max_depth=2)), GaussianNB()]

def select(**options):
    grid = {"forest__n_estimators": [2, 3]}
    return ValidationSelectorClassifier(listed, grid, random_state=0, **options)

def results(**options):
    scoring = {name: name for name in SCORERS}
    scoring["f2"] = metrics.make_scorer(metrics.fbeta_score, beta=2)
    selector = select(scoring=scoring, cv=2, refit="accuracy", **options).fit(X, y)
    certificate = selector.certificate_
    for own in certificate, *certificate.others.values():
        assert math.isfinite(own.score_bound)
    tested = selector.certify(*make_classification(100, 6, random_state=1))
    shortcuts = list(selector.cv_results_["shortcut"])
    return certificate.to_dict(), selector.estimate_.to_dict(), tested.to_dict(), shortcuts

SCORERS = (
    "accuracy balanced_accuracy f1 f1_macro precision recall jaccard roc_auc matthews_corrcoef "
    "neg_brier_score"
).split()
before = results()
in_pipeline = make_pipeline(StandardScaler(), select()).fit(X, y)[-1].certificate_.to_dict()
assert "mlflow" not in sys.modules

import mlflow, mlflow.sklearn

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.sklearn.autolog(log_models=False, log_datasets=False)

def runs():
    return mlflow.search_runs(output_format="list")

assert results() == before
assert results(n_jobs=2, checkpoint="checkpoint") == before
with parallel_config("threading"):
    assert results(n_jobs=2) == before
assert runs() == []

with mlflow.start_run():
    ValidationSelectorClassifier([select(), GaussianNB()], random_state=0).fit(X, y)
assert [run.data.params for run in runs()] == [{}]

# The search that began first ends first, and the other goes on fitting.
began, ended = threading.Event(), threading.Event()
def wait_for_the_first(table):
    began.set()
    assert ended.wait(60)
    return 0
second = threading.Thread(target=select(refit=wait_for_the_first).fit, args=(X, y))
def start_the_second(table):
    second.start()
    assert began.wait(60)
    return 0
select(selection=start_the_second).fit(X, y)
ended.set()
second.join()
try:
    ValidationSelectorClassifier(GaussianNB(var_smoothing=-1)).fit(X, y)
except ValueError:
    assert len(runs()) == 1
else:
    raise AssertionError("The search should have failed.")

pipeline = make_pipeline(StandardScaler(), select()).fit(X, y)
assert pipeline[-1].certificate_.to_dict() == in_pipeline
assert [run.data.tags.get("estimator_name") for run in runs()] == ["Pipeline", None]
"""


def test_autolog_records_no_trial_fit_and_changes_no_result(tmp_path):
    environment = os.environ | {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    command = [sys.executable, "-c", UNDER_AUTOLOG]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
