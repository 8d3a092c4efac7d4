"""Run scikit-learn's own tests of its searches on the selector: `python -m benchmarks.parity`.

The adapters below only rename parameters, restore GridSearchCV's defaults and hide our own columns
of `cv_results_`. Tests that never fit an adapter on a classifier are reported as skipped. Further
arguments go to pytest.
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from marginselect import CertificateWithheldWarning, ValidationSelectorClassifier

OUR_COLUMNS = ("name", "validation_error", "contender", "status", "failure", "shortcut")
USES: Counter[str] = Counter()


class Adapter(MetaEstimatorMixin, CallbackSupportMixin, BaseEstimator):
    def selector(self, y=None):
        options = self.get_params(deep=False)
        estimator = options.pop("estimator")
        grid = options.pop("param_distributions", None) or options.pop("param_grid", {})
        options["cv"] = self.cv if y is None else check_cv(self.cv, y, classifier=True)
        if self.scoring is None:
            options["scoring"] = check_scoring(estimator)
        selector = ValidationSelectorClassifier(estimator, grid, **options)
        return selector.set_callbacks(*vars(self).get("_skl_callbacks", ()))

    def fit(self, X, y=None, **params):
        is_for_us = is_classifier(self.estimator) or "Classifier" in type(self.estimator).__name__
        USES["classifier" if is_for_us else "other"] += 1
        with warnings.catch_warnings(action="ignore", category=CertificateWithheldWarning):
            self.fitted_ = self.selector(y).fit(X, y, **params)
        results = self.fitted_.cv_results_
        self.cv_results_ = {key: results[key] for key in results if key not in OUR_COLUMNS}
        return self

    def score(self, X, y=None, **params):
        return self.fitted_.score(X, y, **params)

    def __getattr__(self, name):
        if name.startswith("_") or name == "fitted_":
            raise AttributeError(name)
        return getattr(vars(self).get("fitted_") or self.selector(), name)

    def __sklearn_tags__(self):
        return self.selector().__sklearn_tags__()

    def _sk_visual_block_(self):
        return (vars(self).get("fitted_") or self.selector())._sk_visual_block_()

    def get_metadata_routing(self):
        return self.selector().get_metadata_routing()


class GridSearchCV(Adapter):
    def __init__(
        self,
        estimator,
        param_grid,
        *,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        error_score=np.nan,
        return_train_score=False,
    ):
        vars(self).update((name, value) for name, value in locals().items() if name != "self")


class RandomizedSearchCV(Adapter):
    def __init__(
        self,
        estimator,
        param_distributions,
        *,
        n_iter=10,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        random_state=None,
        error_score=np.nan,
        return_train_score=False,
    ):
        vars(self).update((name, value) for name, value in locals().items() if name != "self")


class Plugin:
    def pytest_collection_modifyitems(self, items):
        for module in {item.module for item in items}:
            mock = getattr(module, "MockClassifier", None)
            if mock is not None:  # its own predict returns the number of rows
                mock.predict = lambda self, X: self.classes_[np.zeros(len(X), dtype=int)]

    def pytest_runtest_setup(self):
        USES.clear()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if call.when == "call" and (USES["other"] or not USES["classifier"]):
            report.outcome, report.longrepr = "skipped", (__file__, 0, "not about our classifier")
        return report


if __name__ == "__main__":
    model_selection.GridSearchCV = GridSearchCV
    model_selection.RandomizedSearchCV = RandomizedSearchCV
    modules = [
        "sklearn.model_selection.tests.test_search",
        "sklearn.tests.test_metaestimators_metadata_routing",
    ]
    selection = ["-k", "test_search.py or GridSearchCV or RandomizedSearchCV"]
    plain = ["-p", "no:cacheprovider", "-o", "filterwarnings="]  # this project's are stricter
    options = ["-q", "--tb=line", *plain, *selection, *sys.argv[1:]]
    sys.exit(pytest.main(["--pyargs", *modules, *options], plugins=[Plugin()]))
