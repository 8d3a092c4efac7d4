import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_html_repr

from tests.support import select


def test_nested_parameters_by_name():
    listed = [("tree", GaussianNB()), SVC()]
    selector = select(listed, preprocessor=StandardScaler())
    selector.set_params(tree=LogisticRegression(), tree__tol=5, svc__C=2, preprocessor__copy=False)
    params = clone(selector).get_params()
    assert (params["tree__tol"], params["svc__C"], params["preprocessor__copy"]) == (5, 2, False)
    assert isinstance(listed[0][1], GaussianNB)
    assert select(SVC()).set_params(estimators__C=3).get_params()["svc__C"] == 3
    with pytest.raises(ValueError, match="nobody"):
        selector.set_params(nobody__C=1)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: make_pipeline(StandardScaler(), inner),
        lambda inner: GridSearchCV(inner, {"linear__tol": [1e-3, 1e-4]}, cv=2),
        lambda inner: CalibratedClassifierCV(inner, ensemble=False, cv=2),
        lambda inner: select(TunedThresholdClassifierCV(GaussianNB(), cv=2)),
        lambda inner: StackingClassifier([("inner", inner), ("nb", GaussianNB())], cv=2),
        lambda inner: select([inner, GridSearchCV(SVC(), {"C": [1, 9]}, cv=2)]),
    ],
)
def test_inside_and_around_other_meta_estimators(binary, wrap):
    assert (
        cross_val_score(wrap(select()), *binary, cv=2, error_score="raise").mean() > 0.6
    )  # chance is 0.5


def test_pickle_keeps_predictions_and_certificate(binary):
    selector = select(preprocessor=StandardScaler()).fit(*binary)
    restored = pickle.loads(pickle.dumps(selector))
    assert restored.certificate_ == selector.certificate_
    assert np.array_equal(restored.predict_proba(binary[0]), selector.predict_proba(binary[0]))


def test_the_diagram_shows_every_candidate_and_then_the_winner(binary):
    selector = select([DummyClassifier(), ("<b>one", SVC())], preprocessor=StandardScaler())
    before, after = estimator_html_repr(selector), estimator_html_repr(selector.fit(*binary))
    assert "<span>DummyClassifier</span>" in before and "<span>SVC</span>" in before
    assert "<span>DummyClassifier</span>" not in after and "<span>SVC</span>" in after
    assert "best_estimator_: &lt;b&gt;one" in after
    assert "<b>one" not in before + after
