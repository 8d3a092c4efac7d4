"""What can happen to the training rows before they reach a classifier."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone

from .._inputs.estimators import Estimator, Features, Transformer, fingerprint
from .._inputs.folds import hold_out
from .._inputs.rows import Route, Rows, private_copy

_STOPPING_SHARE = 0.1


type StepPath = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a Pipeline, with the fit parameters that it gets.

    Attributes
    ----------
    path
        Its positions in the candidate's nested `steps` lists; empty for the whole candidate.
    resamples
        Whether it is a sampler of imbalanced-learn, which changes the training rows and no others.
    carries
        The keys of metadata that holds features and must pass this step too.
    is_outer
        Whether it belongs to a Pipeline around the selector, and not to the candidate.
    """

    estimator: Estimator
    route: Route = field(default_factory=dict)
    path: StepPath = ()
    resamples: bool = False
    carries: tuple[str, ...] = ()
    is_outer: bool = False

    def key(self) -> Hashable:
        options = self.resamples, self.carries, self.is_outer
        return fingerprint(self.estimator), tuple(self.route.items()), options

    def fit(self, train: Rows) -> tuple[Transformer, Rows]:
        """As a Pipeline does it: `fit().transform()` can differ from `fit_transform()`."""
        fitted, X, y = clone(self.estimator), train.features(), private_copy(train.y)
        if self.resamples:
            X, y = fitted.fit_resample(X, y)
            return fitted, Rows(X, y, shared=train.shared, stopping=train.stopping)
        arguments = train.arguments(self.route)
        if hasattr(fitted, "fit_transform"):
            X = fitted.fit_transform(X, y, **arguments)
        else:
            X = fitted.fit(X, y, **arguments).transform(X)
        train = train.with_features(X)
        if train.stopping is not None:
            train = replace(train, stopping=self.apply(fitted, train.stopping))
        carried = {key: _transform_held(fitted, train.shared[key]) for key in self.carries}
        return fitted, replace(train, shared=train.shared | carried)

    def apply(self, fitted: Transformer, rows: Rows) -> Rows:
        return rows if self.resamples else rows.with_features(fitted.transform(rows.features()))


@dataclass(frozen=True)
class SetAside:
    """Cuts the rows that a booster stops early on, before any step has seen them."""

    seed: int

    def key(self) -> Hashable:
        return self

    def fit(self, train: Rows) -> tuple[None, Rows]:
        kept, held = hold_out(train, _STOPPING_SHARE, self.seed)
        if not held.size:
            raise ValueError("There are too few training rows or groups to stop early on some.")
        train, stopping = train.split(kept, held)
        return None, replace(train, stopping=stopping)


type Stage = Step | SetAside


def is_pair(value: Any) -> bool:
    """Whether this is an (X, y) of `eval_set` or `validation_data`, not a tuple of several X."""
    if not isinstance(value, tuple | list) or len(value) not in (2, 3):
        return False
    shapes = [getattr(part, "shape", None) for part in value[:2]]
    widths = [tuple(shape or ())[1:] for shape in shapes]
    is_column = widths[1] == (1,) and widths[0] != (1,)
    is_flat = isinstance(value[1], list) or len(shapes[1] or ()) == 1
    return (is_flat or is_column) and (shapes[0] is not None or isinstance(value[0], list))


def tables_in(value: object) -> list[Features]:
    """The features in a fit parameter such as `eval_set`."""
    tables: list[Features] = []
    _with_each_table(tables.append, value)
    return tables


def _transform_held(fitted: Transformer, value: object) -> object:
    return _with_each_table(lambda X: fitted.transform(private_copy(X)), value)


def _with_each_table(change: Callable[[Features], object], value: Any) -> object:
    """Features come alone, with their labels, or as several of either."""
    if isinstance(value, tuple) and is_pair(value):
        return change(value[0]), *value[1:]
    if isinstance(value, tuple) or (isinstance(value, list) and all(map(is_pair, value))):
        parts = [tuple(part) if is_pair(part) else part for part in value]
        return type(value)(_with_each_table(change, part) for part in parts)
    return change(value)
