"""The files in stored/ were written by the releases that they are named after."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from marginselect import Certificate, CertificateWithheldWarning, certify
from tests.support import Threshold, select

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(name):
    return pickle.loads((Path(__file__).parent / "stored" / f"{name}.pkl").read_bytes())


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_selector_pickled_by_a_release_opens_whole(release):
    """Each file holds a selector of `Threshold` rules on two columns, with its validation rows."""
    selector, X, y = load(release)
    expected = certify(y, (X > 0.5).astype(int))
    assert np.array_equal(selector.predict(X), X[:, expected.best_index] > 0.5)
    assert selector.score(X, y) == pytest.approx(selector.best_score_)
    assert selector.certificate_.to_dict()["risk_bound"] == pytest.approx(expected.risk_bound)
    assert selector.score_bound_ == pytest.approx(expected.score_bound)
    assert selector.best_name_ in str(selector.certificate_)
    fresh = select(Threshold(), {"column": [0, 1]}).fit(X, y)
    assert vars(selector).keys() == vars(fresh).keys()
    assert selector.cv_results_.keys() == fresh.cv_results_.keys()


def test_the_caveats_of_a_stored_selector_survive():
    """Refitted, behind a scaler, picked by F1 on three folds, with a candidate that failed."""
    selector, unfitted, X, y, predictions, record = load("0.1.0-caveats")
    selector = pickle.loads(pickle.dumps(selector))
    assert np.array_equal(selector.predict(X), predictions)
    assert list(selector.cv_results_["status"]) == ["ok", "ok", "failed"]
    assert selector.score_bound_ == -np.inf  # its certificate is about error, not F1
    assert record.items() <= selector.certificate_.to_dict().items()
    assert Certificate.from_dict(record) == selector.certificate_
    for caveat in "not proved", "refitted", "3 splits":
        assert caveat in " ".join(str(selector.certificate_).split())
    assert clone(unfitted).fit(X, y).risk_bound_ == unfitted.fit(X, y).risk_bound_ < 1


def test_a_pipeline_stored_by_0_2_0_opens_whole():
    """Two steps, then a refitted selector with three scorers and a requirement on recall."""
    pipeline, unfitted, X, y, probabilities, record = load("0.2.0-pipeline")
    pipeline = pickle.loads(pickle.dumps(pipeline))
    selector, certificate = pipeline[-1], pipeline[-1].certificate_
    np.testing.assert_allclose(pipeline.predict_proba(X), probabilities)
    assert pipeline.score(X, y) == f1_score(y, probabilities.argmax(axis=1))
    held = selector.validation_indices_
    validated = selector.validated_estimator_.predict(X[held])
    assert f1_score(y[held], validated) == selector.best_score_
    assert Certificate.from_dict(record) == certificate
    assert certificate.risk_bound == record["risk_bound"] == selector.risk_bound_
    assert certificate.requirements == (("recall", 0.6),)
    assert certificate.others["recall"].score_bound >= 0.6
    assert "refitted" in str(certificate)

    fresh = make_pipeline(StandardScaler(), PCA(3), unfitted).fit(X, y)[-1]
    assert vars(fresh).keys() - vars(selector).keys() == {"_step_watch"}
    assert selector.cv_results_.keys() == fresh.cv_results_.keys()
    assert pipeline.fit(X, y)[-1].certificate_ == fresh.certificate_


def test_a_pickle_names_only_the_lasting_classes(binary):
    selector = select([select(), Threshold()], scoring=["f1", "accuracy"])
    search = GridSearchCV(select(GaussianNB()), {}, cv=2, refit=False)  # keeps an unfitted clone
    options = {"groups": np.arange(400), "scoring": lambda *_: 0, "return_estimator": True}
    with pytest.warns(CertificateWithheldWarning):
        crossed = cross_validate(search, *binary, cv=GroupKFold(2), **options)["estimator"]
    fitted = selector.fit(*binary), make_pipeline(StandardScaler(), select()).fit(*binary), crossed
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(fitted))]
    ours = {text for text in texts if str(text).startswith("marginselect")}
    assert ours == {"marginselect._selector", "marginselect._certificate", "marginselect._estimate"}


def test_a_pickle_from_a_later_release_is_refused():
    state = select().__getstate__()
    with pytest.raises(ValueError, match="later marginselect"):
        select().__setstate__(state | {"_format": state["_format"] + 1})
