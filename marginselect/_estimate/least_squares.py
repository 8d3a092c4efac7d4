"""Least squares is at its worst with as many features as rows, so its folds mislead there."""

from collections.abc import Iterator
from numbers import Real

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV

from .._model.recipe import Fitted


def refit_flaw(refit: Fitted, n_rows: int) -> str | None:
    """Why the refit, which alone is at that peak, can be far worse than its folds."""
    for part in filter(_is_least_squares, _parts([*refit.outer_steps, refit.model])):
        n_features = getattr(part, "n_features_in_", 0)
        if 0.8 * n_rows < n_features < 2 * n_rows:
            return (
                f"{type(part).__name__} gets {n_features:,} features for {n_rows:,} rows, where a "
                "least-squares refit can be far worse than its folds. Select fewer features, or "
                "use shrinkage or LogisticRegression."
            )
    return None


def folds_understate(rival: object, refit: Fitted, n_rows: int) -> bool:
    """Whether the folds of an unfitted `rival` may be at the peak, by the widths in `refit`."""
    if not any(map(_is_least_squares, _parts(rival))):
        return False
    parts = _parts([*refit.outer_steps, refit.model])
    return any(0.4 * n_rows < getattr(part, "n_features_in_", 0) < 2 * n_rows for part in parts)


def _is_least_squares(part: object) -> bool:
    if isinstance(part, LinearDiscriminantAnalysis):
        shrinkage = part.shrinkage or 0
        return isinstance(shrinkage, Real) and float(shrinkage) < 0.01
    return isinstance(part, RidgeClassifier | RidgeClassifierCV)


def _parts(model: object) -> Iterator[object]:
    """The model and all that it wraps or has fitted, at any depth."""
    waiting, seen = [model], set()
    while waiting:
        if id(part := waiting.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple):
            waiting += part
        elif hasattr(part, "fit") or hasattr(part, "predict_proba"):
            yield part
            waiting += getattr(part, "__dict__", {}).values()
