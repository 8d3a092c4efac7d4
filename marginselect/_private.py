"""Every use of names that other libraries keep private."""

import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.callback import CallbackContext, CallbackSupportMixin
from sklearn.callback._callback_support import callback_management_context
from sklearn.metrics._scorer import _Scorer
from sklearn.model_selection._search import BaseSearchCV, _yield_masked_array_for_each_param
from sklearn.utils import _safe_indexing
from sklearn.utils._repr_html.estimator import _VisualBlock

__all__ = ["BaseSearchCV"]

take = _safe_indexing
parameter_columns = _yield_masked_array_for_each_param

_autolog_lock = threading.Lock()
_autolog_flags: list[bool] = []  # MLflow's flag as each running fit found it


@contextmanager
def without_autologging() -> Iterator[None]:
    """Keeps MLflow from recording fits, in every thread, if the user has imported it.

    Its own `disable_autologging` would turn logging on as the first of several fits ended.
    """
    autologging: Any = sys.modules.get("mlflow.utils.autologging_utils")
    if autologging is None:
        yield
        return
    with _autolog_lock:
        _autolog_flags.append(getattr(autologging, "_AUTOLOGGING_GLOBALLY_DISABLED", False))
        autologging._AUTOLOGGING_GLOBALLY_DISABLED = True
    try:
        yield
    finally:
        with _autolog_lock:
            autologging._AUTOLOGGING_GLOBALLY_DISABLED = _autolog_flags.pop()


def unwrapped(function: Any) -> Any:
    """The function without the logging that `mlflow.sklearn.autolog()` puts around metrics.

    Other wrappers stay: one that a user made with `functools.wraps` may change the result.
    """

    def is_not_logging(wrapper: Any) -> bool:
        return not getattr(wrapper, "__globals__", {}).get("__name__", "").startswith("mlflow.")

    return inspect.unwrap(function, stop=is_not_logging)


def metric_function(scorer: Any) -> Any:
    """The metric inside a scorer from `make_scorer` or `get_scorer`; None for other callables."""
    return unwrapped(scorer._score_func) if type(scorer) is _Scorer else None


def scorer_parts(
    scorer: _Scorer,
) -> tuple[Callable[..., float], int, dict[str, object], tuple[str, ...]] | None:
    """The function, sign, keywords and response methods of a scorer from `make_scorer`.

    None for other callables, and where routing may pass the function more than sample weights.
    """
    if type(scorer) is not _Scorer:
        return None
    if hasattr(scorer, "_metadata_request"):
        for keyword, alias in scorer._metadata_request.score.requests.items():
            if alias and keyword != "sample_weight":
                return None
    methods = scorer._response_method
    if isinstance(methods, str):
        methods = [methods]
    return metric_function(scorer), scorer._sign, scorer._kwargs, tuple(methods)


def diagram(estimators: Any, names: Any) -> Any:
    details = [str(estimator) for estimator in estimators]
    return _VisualBlock("parallel", estimators, names=names, name_details=details)


def own_score_method(scorer: object) -> Callable[..., float] | None:
    """The estimator's `score`, if this is the scorer that `check_scoring(estimator)` returns."""
    return getattr(getattr(scorer, "_estimator", None), "score", None)


def has_callbacks(estimator: object) -> bool:
    """Whether `set_callbacks` was called."""
    return bool(getattr(estimator, "_skl_callbacks", None))


@contextmanager
def root_context(estimator: Any) -> Iterator[CallbackContext]:
    """Sets up its callbacks, and tears them down."""
    with callback_management_context(estimator):
        yield estimator._init_callback_context(max_subtasks=None)


def can_join(estimator: object) -> bool:
    """One that has a callback such as ProgressBar must stay the root of its own tasks."""
    own = getattr(estimator, "_skl_callbacks", ())
    propagates = any(hasattr(callback, "max_propagation_depth") for callback in own)
    return isinstance(estimator, CallbackSupportMixin) and not propagates


def joined(context: Any, estimator: object, depth: int) -> Any:
    """In this `with` block its fit is the context's task, as if inside `depth` Pipelines."""
    context._propagation_depth += depth
    return context.propagate_callback_context(estimator)


def is_joined(estimator: object) -> bool:
    return hasattr(estimator, "_parent_callback_ctx")


def routed_callbacks(estimator: object) -> Any:
    """Its callbacks as one consumer of metadata. None without any, and in scikit-learn 1.9."""
    callbacks = getattr(estimator, "_skl_callbacks", None)
    return callbacks if hasattr(callbacks, "get_metadata_routing") else None


def input_of_trees(forest: Any, X: object) -> Any:
    """`X` checked, with its categories encoded, as the forest hands it to its trees."""
    return forest._validate_X_predict(X)


def own_requests(routing: Any) -> Any:
    """What an object asks for itself, even if it is a router too. None if it only routes."""
    return getattr(routing, "_self_request", routing)


def searches_by_brute_force(neighbours: Any) -> bool:
    return bool(neighbours._fit_method == "brute")


def read_only_frame(frame: Any) -> Any:
    """This pandas frame, raising on assignments and `inplace=True` as a read-only array would."""

    def refuse(*args: object, **kwargs: object) -> None:
        raise ValueError("The frame is read-only.")

    members: dict[str, object] = {"__setitem__": refuse, "_update_inplace": refuse}
    for name in "loc", "iloc":
        indexer = type(name, (type(getattr(frame, name)),), {"__setitem__": refuse})
        members[name] = property(partial(indexer, name))
    return type("DataFrame", (type(frame),), members)(frame)


def active_backend() -> Any:
    """The joblib backend that `parallel_config` has chosen."""
    return get_active_backend()[0]


def dask_client(backend: Any) -> tuple[Any, dict[str, object]]:
    """The client of joblib's dask backend, and the user's options for its `submit`."""
    return backend.client, backend.submit_kwargs
