"""What an estimator is to this package, and ways of looking inside one."""

import hashlib
import io
import pickle
from collections.abc import Hashable, Iterator
from types import FunctionType
from typing import Any, Protocol, Self, cast

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from .._labels import Labels

type Params = dict[str, Any]

TRUSTED_LIBRARIES = ("sklearn", "xgboost", "lightgbm")


class Features(Protocol):
    """Rows of features in whatever container the candidates take: an array, a frame, a list."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> Any: ...


class Estimator(Protocol):
    """Anything that follows scikit-learn's conventions."""

    def get_params(self, deep: bool = True) -> Params: ...

    def set_params(self, **params: object) -> Self: ...

    def fit(self, X: Features, y: Features, **params: object) -> Self: ...


class Transformer(Estimator, Protocol):
    def transform(self, X: Features) -> Features: ...


class Classifier(Estimator, Protocol):
    classes_: Labels

    def predict(self, X: Features) -> Labels: ...


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_active(step: object) -> bool:
    """Whether a Pipeline step does anything, unlike None and "passthrough"."""
    return step is not None and not isinstance(step, str)


def library(value: object) -> str:
    """The package that defines this value's own class. A user's subclass has another."""
    return type(value).__module__.partition(".")[0]


def descends_from(value: object, *libraries: str) -> bool:
    """Whether the value's class or one of its bases comes from one of these packages."""
    return any(base.__module__.partition(".")[0] in libraries for base in type(value).__mro__)


def tags_of(estimator: object) -> Tags | None:
    """None for an estimator whose tags cannot be read, which is no reason to refuse it."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    try:
        return get_tags(estimator)
    except AttributeError, TypeError:
        return None


def parts(value: Any) -> Iterator[tuple[Estimator, Params]]:
    """Every estimator in `value`, once, with its own parameters. Frozen ones are not entered."""
    seen: dict[int, object] = {}  # holds the objects too, so that no id is used again
    pending = [value]
    while pending:
        value = pending.pop()
        if value is None or isinstance(value, str | int | float) or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, list | tuple):
            pending.extend(reversed(value))
        elif isinstance(value, dict):
            pending.extend(reversed(value.values()))
        elif isinstance(value, FrozenEstimator):
            yield value, {}
        elif is_estimator(value):
            params = value.get_params(deep=False)
            yield value, params
            pending.append(params)


def steps_of(estimator: Estimator) -> list[Estimator]:
    """The steps of nested Pipelines in order, without passthroughs; else just the estimator."""
    if type(estimator) is not Pipeline:
        return [estimator]
    steps = []
    for _, step in cast(Pipeline, estimator).steps:
        if is_active(step):
            steps += steps_of(step)
    return steps


def fingerprint(value: object) -> Hashable:
    """Equal only for equal configurations. Whatever cannot be pickled equals nothing else."""
    stream = io.BytesIO()
    try:
        _IdentityPickler(stream).dump(value)
    except Exception:
        return object()
    return hashlib.blake2b(stream.getbuffer()).digest()


class _IdentityPickler(pickle.Pickler):
    """Unlike `joblib.hash`, lets the clones of a step that holds a lambda match each other."""

    def persistent_id(self, obj: object) -> int | None:
        if isinstance(obj, (FunctionType, type, FrozenEstimator)):
            return id(obj)
        return None


def may_alter_input(model: Estimator) -> bool:
    """Whether predicting could write to X: anything asked not to copy, or running users' code."""
    for part, params in parts(model):
        if isinstance(part, FrozenEstimator):
            if may_alter_input(part.estimator):
                return True
        elif library(part) not in TRUSTED_LIBRARIES:
            return True
        if not params.get("copy", True) or any(map(callable, params.values())):
            return True
    return False
