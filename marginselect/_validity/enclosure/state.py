"""Moving what a clone has learned into the object that the user holds."""

from collections.abc import Sequence
from inspect import isroutine
from typing import cast

from sklearn.base import clone

from ..._inputs.estimators import Estimator, fingerprint, is_estimator, library

_SET_BY_THE_SEARCH = ("random_state", "n_jobs")


def take_state(own: Estimator, fitted: Estimator, is_nested: bool = False) -> None:
    """Make `own` transform as `fitted` does, and likewise the estimators among its parameters.

    A FeatureUnion fits those in place. A ColumnTransformer fits clones of them, so they have
    learned nothing here, and keep whatever the user has fitted them on.
    """
    state = vars(own)
    kept = {}
    for name in state.keys() & vars(fitted).keys() & own.get_params(deep=False).keys():
        kept[name] = _take_parameter(own, name, vars(fitted)[name])
    if not is_nested or _has_learned(fitted):
        state.clear()
        state.update(vars(fitted))
    state.update(kept)


def _take_parameter(own: Estimator, name: str, fitted_value: object) -> object:
    """The user's value, unless the step breaks convention and learns into this parameter."""
    value = vars(own)[name]
    held, fitted_held = _held(value), _held(fitted_value)
    if held and list(map(type, held)) == list(map(type, fitted_held)):
        for inner, fitted_inner in zip(held, fitted_held, strict=True):
            take_state(inner, fitted_inner, is_nested=True)
        return value
    is_seeded = name in _SET_BY_THE_SEARCH or hasattr(value, "get_n_splits")
    if library(own) == "sklearn" or is_seeded or isroutine(value):
        return value
    if fingerprint(value) == fingerprint(fitted_value):
        return value
    return fitted_value


def fitted_twice(steps: Sequence[Estimator]) -> Estimator | None:
    """An object that is fitted in two places, and so cannot hold the state of both clones."""
    seen = set()
    pending = list(steps)
    while pending:
        part = pending.pop()
        if id(part) in seen and _has_learned(part):
            return part
        seen.add(id(part))
        pending += _held(part.get_params(deep=False))
    return None


def has_hidden_state(part: Estimator) -> bool:
    """Whether `vars` misses some of its attributes."""
    has_slots = any(vars(base).get("__slots__") for base in type(part).__mro__)
    return has_slots or not hasattr(part, "__dict__")


def _held(value: object) -> list[Estimator]:
    """The outermost estimators in a parameter's value."""
    if is_estimator(value):
        return [cast(Estimator, value)]
    if isinstance(value, dict):
        value = list(value.values())
    held = []
    if isinstance(value, list | tuple):
        for item in value:
            held += _held(item)
    return held


def _has_learned(part: Estimator) -> bool:
    """Users' steps need not end their fitted attributes in an underscore."""
    state, blank = vars(part), vars(clone(part))
    if state.keys() - blank.keys():
        return True
    for name in state.keys() - part.get_params(deep=False).keys():
        before = fingerprint(blank[name])
        can_compare = before == fingerprint(blank[name])
        if can_compare and fingerprint(state[name]) != before:
            return True
    return False
