"""The one place that reads the call stack.

scikit-learn gives an estimator no way to ask what is fitting it: its callback context is
experimental, holds names only, and misses most wrappers. The stack shows it, within one thread.
"""

import dis
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

from sklearn.base import BaseEstimator

from ..._inputs.estimators import Features, Params, library

_FITTING = ("fit", "fit_transform", "fit_predict", "fit_resample")
_CROSS_VALIDATING = (
    "cross_validate",
    "cross_val_predict",
    "learning_curve",
    "permutation_test_score",
    "validation_curve",
)


@dataclass(frozen=True, eq=False)
class Call:
    """An estimator's method, or one of scikit-learn's cross-validation functions, under way.

    Attributes
    ----------
    owner, name
        The object whose method it is (None for a function), and the name of the method or function.
    X, groups, params
        Its arguments of these names. `groups` is also looked for among the `params`.
    transformed
        What a Pipeline has handed to its last step; None while it fits an earlier one.
    tables
        The rows among the arguments, unless the method is scikit-learn's. An argument that the
        method has overwritten is an empty table.
    """

    owner: object
    name: str
    X: Features
    groups: object
    params: Params
    transformed: object
    tables: list[object]


def calls_around(selector: object) -> list[Call]:
    """The calls that led to this selector's `fit`, innermost first, one for each object.

    They end at this package's own code: an outer selector answers for what is above it.
    """
    calls: dict[int, Call] = {}
    for frame in _frames_above(selector):
        name, owner = frame.f_code.co_name, frame.f_locals.get("self")
        if _package(frame) == "marginselect":
            break
        if name in _CROSS_VALIDATING and _package(frame) == "sklearn":
            calls[id(frame)] = _read(frame, None)
        elif owner is not None and owner is not selector:
            known = calls.get(id(owner))
            # Other libraries fit in methods of any name. The outermost has the user's arguments.
            is_foreign = isinstance(owner, BaseEstimator) and library(owner) != "sklearn"
            if (name in _FITTING or is_foreign) and (known is None or known.name not in _FITTING):
                calls[id(owner)] = _read(frame, owner)
    return list(calls.values())


def hidden_wrapper_flaw(selector: object) -> str | None:
    """Why we cannot see what has been done to the rows before this fit, with the fix."""
    is_in_worker = has_skrub = has_learner = False
    called = ""
    for frame in _frames_above(selector):
        module = str(frame.f_globals.get("__name__"))
        if _package(frame) == "marginselect":
            break
        # Searches and cross-validation put no step before what they fit in a worker.
        if module == "sklearn.utils.parallel" and called.startswith("sklearn."):
            is_in_worker |= not called.startswith(("sklearn.model_selection", "sklearn.utils"))
        elif frame.f_code.co_name in _FITTING:
            is_in_worker = False
        if _package(frame) == "skrub":
            has_skrub = True
            has_learner |= isinstance(frame.f_locals.get("self"), BaseEstimator)
        called = module
    if is_in_worker:
        return (
            "a wrapper fits the selector in a worker, from where it cannot see whether earlier "
            "steps have read the validation rows. Give n_jobs to the selector, not to the wrapper."
        )
    if has_skrub and not has_learner:
        return "skrub evaluates an expression whose earlier steps are out of sight. Fit a learner."
    return None


def cross_validation_with_groups() -> str | None:
    """The name of the function that is making a clone right now, if it was given groups.

    It makes most clones in a thread of joblib's, where only its generator of tasks is in sight.
    """
    for frame in _frames():
        function, _, inside = frame.f_code.co_qualname.partition(".<locals>.")
        if inside == "<genexpr>" and function in _CROSS_VALIDATING and _package(frame) == "sklearn":
            # No public argument either. Without it, we must assume that there are groups.
            routed = frame.f_locals.get("routed_params")
            if routed is None or routed.splitter.split.get("groups") is not None:
                return function
    return None


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _frames_above(selector: object) -> Iterator[FrameType]:
    is_above = False
    for frame in _frames():
        if is_above:
            yield frame
        elif frame.f_code.co_name == "fit":
            is_above = frame.f_locals.get("self") is selector


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _read(frame: FrameType, owner: object) -> Call:
    variables = frame.f_locals
    params = variables.get("params", variables.get("fit_params"))
    if not isinstance(params, dict):
        params = {}
    groups = variables.get("groups")
    if groups is None:
        groups = params.get("groups")
    # This name is no public argument. Without it, Pipelines are left alone.
    transformed = variables.get("Xt")
    tables = [] if _package(frame) == "sklearn" else _argument_tables(frame)
    name, X = frame.f_code.co_name, variables.get("X", ())
    return Call(owner, name, X, groups, params, transformed, tables)


def _argument_tables(frame: FrameType) -> list[object]:
    stored: set[str] = set()
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            names = instruction.argval
            names = [names] if isinstance(names, str) else names
            stored.update(names[: instruction.opname.count("STORE")])  # the rest are loaded
    arguments = inspect.getargvalues(frame)
    tables: list[object] = []
    for name in filter(None, [*arguments.args, arguments.varargs, arguments.keywords]):
        found = _tables_in(frame.f_locals.get(name))
        tables += [()] if found and name in stored else found
    return tables


def _tables_in(value: object, depth: int = 2) -> list[object]:
    """Looks into `*args`, `**kwargs` and a dict of named inputs."""
    is_table = isinstance(value, list) or hasattr(type(value), "shape")
    tables: list[object] = [value] if is_table else []
    if depth and isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            tables += _tables_in(item, depth - 1)
    return tables
