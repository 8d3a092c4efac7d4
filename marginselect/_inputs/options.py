"""Checks of the selector's plain options, with advice for those coming from GridSearchCV."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from numbers import Integral, Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..bounds.arguments import check_delta
from .estimators import Params

_GRID_SEARCH_ADVICE = {
    "estimator": "Pass the classifier as estimators=, or as the first argument.",
    "param_distributions": "Pass the distributions as param_grid=, with n_iter=.",
    "pre_dispatch": "Remove it: only a few tasks are ever in flight.",
}


def advise_on_grid_search_options[**Arguments](
    init: Callable[Arguments, None],
) -> Callable[Arguments, None]:
    @wraps(init)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        for name in kwargs.keys() & _GRID_SEARCH_ADVICE.keys():
            raise TypeError(f"The selector does not take {name}. {_GRID_SEARCH_ADVICE[name]}")
        init(*args, **kwargs)

    return checked


def check_options(options: Params) -> None:
    check_delta(options["delta"])
    for name, (is_valid, wanted) in _RULES.items():
        value = options[name]
        if value is None and wanted.startswith("None"):
            continue
        if not is_valid(value):
            raise ValueError(f"{name} must be {wanted}; got {value!r}.")
    if callable(options["refit"]) and options["selection"] != "best":
        raise ValueError("A callable refit and selection both choose the pick. Pass only one.")


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and not _is_flag(value) and int(value) >= 1


def _is_duration(value: object) -> bool:
    return isinstance(value, Real) and not _is_flag(value) and float(value) > 0


def _is_size(value: object) -> bool:
    return is_count(value) or (isinstance(value, Real) and 0 < float(value) < 1)


def _is_refit(value: object) -> bool:
    return _is_flag(value) or isinstance(value, str) or callable(value)


def _is_selection(value: object) -> bool:
    return callable(value) or (isinstance(value, str) and value in ("best", "simplest"))


def _is_error_score(value: object) -> bool:
    return isinstance(value, Real) or (isinstance(value, str) and value == "raise")


def _is_folder(value: object) -> bool:
    """`Path("s3://bucket")` keeps one slash, and a drive's name has one letter."""
    return isinstance(value, str | os.PathLike) and not re.match(r"[\w+.:-]{2,}:/", str(value))


def _is_thresholds(value: object) -> bool:
    if not isinstance(value, Collection) or np.ndim(cast(ArrayLike, value)) != 1:
        return False
    return len(value) > 0 and all(isinstance(own, Real) and 0 <= float(own) <= 1 for own in value)


def _is_targets(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    return all(isinstance(target, Real) and np.isfinite(float(target)) for target in value.values())


_RULES: dict[str, tuple[Callable[[object], bool], str]] = {
    "validation_size": (_is_size, "a share in (0, 1) or a positive count"),
    "n_iter": (is_count, "None or a positive integer"),
    "selection": (_is_selection, "'best', 'simplest' or a callable"),
    "require": (_is_targets, "None or a dict from a scorer's name to its lowest acceptable score"),
    "thresholds": (_is_thresholds, "None or a list of probabilities from 0 to 1"),
    "against": (lambda value: isinstance(value, str), "None or the name of a candidate"),
    "refit": (_is_refit, "True, False, the name of a scorer or a callable"),
    "race": (_is_flag, "True or False"),
    "max_time": (_is_duration, "None or a positive number of seconds"),
    "timeout": (_is_duration, "None or a positive number of seconds"),
    "checkpoint": (_is_folder, "None or the path of a local or mounted folder, and not a URL"),
    "share_work": (_is_flag, "True or False"),
    "n_jobs": (lambda n: isinstance(n, Integral) and n != 0, "None or an integer other than 0"),
    "error_score": (_is_error_score, "a number or 'raise'"),
    "return_train_score": (_is_flag, "True or False"),
    "verbose": (lambda value: isinstance(value, Integral | np.bool_), "an integer"),
}
