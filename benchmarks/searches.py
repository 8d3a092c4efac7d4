"""The searches that are timed, each as a Pipeline and a grid that every tool accepts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from marginselect import ValidationSelectorClassifier

Search = tuple[Any, Any]

FOREST = RandomForestClassifier(random_state=0)
BOOSTING = HistGradientBoostingClassifier(random_state=0)
TREE = DecisionTreeClassifier(random_state=0)
LOGISTIC = LogisticRegression(max_iter=1000)
TEN_RUNGS = list(range(20, 201, 20))


def family(model: Any, **values: Any) -> dict[str, Any]:
    return {"model": [model], **{f"model__{key}": list(own) for key, own in values.items()}}


def scaled(*families: dict[str, Any], extra: tuple[Any, ...] = ()) -> Search:
    return Pipeline([("scale", StandardScaler()), *extra, ("model", LOGISTIC)]), list(families)


@contextmanager
def cores(n_jobs: int) -> Iterator[None]:
    """Limits native threads, after both kinds of worker have started and imported every model."""
    models = TREE, SVC(), XGBClassifier(n_estimators=2), LGBMClassifier(verbose=-1, n_jobs=1)
    grid = {"model": [*models], "model__random_state": range(n_jobs)}
    X, y = make_classification(40, 4, random_state=0)
    with threadpool_limits(n_jobs):
        for tool in GridSearchCV, ValidationSelectorClassifier:
            tool(Pipeline([("model", LOGISTIC)]), grid, cv=2, n_jobs=n_jobs).fit(X, y)
        yield


SEARCHES: dict[str, Search] = {
    "mixed": scaled(
        family(LOGISTIC, alpha=np.logspace(3, -2, 8)),
        family(SVC(), C=[0.1, 1, 10, 100], gamma=[0.01, 0.03, 0.1, 0.3]),
        family(
            KNeighborsClassifier(),
            n_neighbors=[1, 3, 5, 9, 15, 25, 51],
            weights=["uniform", "distance"],
        ),
        family(FOREST, n_estimators=[100, 200, 300], min_samples_leaf=[1, 5]),
        family(BOOSTING, max_iter=[100, 200, 300], learning_rate=[0.05, 0.2]),
    ),
    "forest": (FOREST, {"n_estimators": TEN_RUNGS}),
    "boosting": (BOOSTING, {"max_iter": TEN_RUNGS}),
    "xgboost": (XGBClassifier(random_state=0), {"n_estimators": TEN_RUNGS}),
    # Left alone, LightGBM takes every core in every worker, which stalls parallel searches.
    "lightgbm": (LGBMClassifier(random_state=0, verbose=-1, n_jobs=1), {"n_estimators": TEN_RUNGS}),
    "neighbours": scaled(family(KNeighborsClassifier(), n_neighbors=range(1, 40, 2))),
    "pruning": (TREE, {"ccp_alpha": np.geomspace(1e-5, 1e-2, 20).tolist()}),
    "svc": scaled(family(SVC(), C=np.logspace(-1, 2, 10))),
    "preprocessing": scaled(
        family(RidgeClassifier(), alpha=np.logspace(-3, 3, 15)),
        family(GaussianNB(), var_smoothing=np.logspace(-9, -1, 5)),
        extra=(("embed", KMeans(60, n_init=10, random_state=0)),),
    ),
    "unshared": (
        Pipeline([("model", LOGISTIC)]),
        [
            family(TREE, max_depth=[2, 4, 6, 8, 12], criterion=["gini", "entropy"]),
            family(RandomForestClassifier(30, random_state=0), max_features=[1, 2, 4]),
            family(LinearDiscriminantAnalysis()),
            family(GaussianNB()),
        ],
    ),
}

# 200 candidates each, for iris. No rule applies, so these time the bookkeeping.
CHEAP: dict[str, Search] = {
    "cheap-trees": (TREE, {"max_depth": range(1, 11), "min_samples_leaf": range(1, 21)}),
    "cheap-bayes": (GaussianNB(), {"var_smoothing": np.logspace(-9, 0, 200)}),
    "cheap-logistic": (LOGISTIC, {"alpha": np.logspace(3, -1, 200)}),
}
