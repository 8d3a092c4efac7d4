"""On few rows, most of a logistic regression's time goes to checks and to array dispatch.

So the data is checked once, and each penalty is solved with scikit-learn's arithmetic alone.
"""

import copy
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from ..._inputs.estimators import Params
from ..._private import pointwise_log_loss
from ...bounds.arguments import Floats
from .rule import Rule, Shortcut, Shortcuts, Workload, is_size

_METHODS = "predict", "predict_proba", "decision_function"


def _applies(params: Params) -> bool:
    alpha, C, l1_ratio = params.get("alpha", 1.0), params["C"], params["l1_ratio"]
    if not (is_size(alpha) and is_size(l1_ratio)):
        return False
    has_one_penalty = (alpha == 1 and C > 0) if is_size(C) else str(C) == "deprecated"
    is_ridge = l1_ratio == 0 and params.get("penalty", "l2") in ("l2", "deprecated")
    is_lbfgs = params["solver"] in ("auto", "lbfgs")
    return has_one_penalty and is_ridge and is_lbfgs and params["fit_intercept"] is True


def _strength(model: LogisticRegression, total_weight: float) -> float:
    return model.alpha / total_weight if model.C == "deprecated" else 1.0 / (model.C * total_weight)


def _fit(models: Sequence[LogisticRegression], workload: Workload) -> Shortcuts:
    """The quickest has an ordinary fit. Unless we match that bit for bit, all the others do too."""
    first, *others = sorted(range(len(models)), key=lambda at: -_strength(models[at], 1))
    fitted: LogisticRegression = workload.fit(models[first])
    yield first, Shortcut(fitted, {}, is_ordinary=True)

    checked = partial(validate_data, fitted, reset=False, accept_sparse="csr")
    X = checked(workload.X(), dtype=[np.float64, np.float32], order="C")
    X_validation = checked(workload.X_validation())
    if X.dtype != np.float64:
        return
    codes = np.searchsorted(fitted.classes_, workload.y)
    weights = None if workload.weights is None else np.array(workload.weights, dtype=float)
    if fitted.class_weight is not None:
        by_class = compute_class_weight(
            fitted.class_weight, classes=fitted.classes_, y=workload.y, sample_weight=weights
        )
        weights = by_class[codes] if weights is None else weights * by_class[codes]

    for position in first, *others:
        solved = copy.copy(fitted)
        vars(solved).pop("feature_names_in_", None)
        table = _solve(models[position], X, codes.astype(float), weights, len(fitted.classes_))
        solved.coef_, solved.intercept_ = table[:, :-1], table[:, -1]
        outputs = {name: partial(getattr(solved, name), X_validation) for name in _METHODS}
        if position != first:
            yield position, Shortcut(solved, outputs)
        elif not np.array_equal(
            outputs["decision_function"](), fitted.decision_function(workload.X_validation())
        ):
            return


def _solve(
    model: LogisticRegression, X: Any, codes: Floats, weights: Floats | None, n_classes: int
) -> Floats:
    """A row for each class, or one for two classes: the coefficients, and then the intercept."""
    total = len(codes) if weights is None else float(weights.sum())
    strength, pointwise = _strength(model, total), pointwise_log_loss(n_classes)
    shape = (n_classes, X.shape[1] + 1) if n_classes > 2 else (X.shape[1] + 1,)

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        table, gradient = flat.reshape(shape, order="F"), np.empty(shape, order="F")
        slopes = table[..., :-1]
        losses, errors = pointwise(codes, X @ slopes.T + table[..., -1], weights)
        errors /= total
        gradient[..., :-1] = (errors.T @ X if n_classes > 2 else X.T @ errors) + strength * slopes
        gradient[..., -1] = errors.sum(axis=0)
        penalty = 0.5 * strength * (slopes.ravel() @ slopes.ravel())
        return losses.sum() / total + penalty, gradient.ravel(order="F")

    precision = 64 * np.finfo(float).eps
    options = {"maxiter": model.max_iter, "maxls": 50, "gtol": model.tol, "ftol": precision}
    start = np.zeros(shape).ravel()
    result = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
    if not result.success:
        message = f"lbfgs failed to converge after {result.nit} iteration(s): {result.message}"
        warnings.warn(message, ConvergenceWarning, stacklevel=1)
    if n_classes > 2:
        result.x[-n_classes:] -= result.x[-n_classes:].mean()
    return np.atleast_2d(result.x.reshape(shape, order="F"))


PENALTIES = Rule(
    "data checked once",
    ("sklearn.LogisticRegression",),
    (),
    _applies,
    _fit,
    cost=sum,
    fewest_members=3,
    varies_if_small=("alpha", "C"),
)
