"""A tree that stops short of its `max_depth` is also the tree of every other such limit."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context

from ..._inputs.estimators import Params
from ..._inputs.options import is_count
from ..._private import input_of_trees
from .rule import Rule, Shortcuts, Workload


def across_depths(rule: Rule) -> Rule:
    """The rule for trees or forests, which then serves all values of `max_depth` together."""
    applies, fit = partial(_applies, rule.applies), partial(_fit, rule)
    return replace(rule, applies=applies, fit=fit, varies_if_small=("max_depth",))


def _applies(applies: Callable[[Params], bool], params: Params) -> bool:
    return applies(params) and (params["max_depth"] is None or is_count(params["max_depth"]))


def _fit(rule: Rule, models: Sequence[Any], workload: Workload) -> Shortcuts:
    limits = [model.max_depth or math.inf for model in models]
    grown = None  # the latest ordinary fit

    def fit(model: Any) -> Any:
        nonlocal grown
        limited = None if grown is None else _limited(grown, model, workload)
        if limited is None:
            limited = grown = workload.fit(model)
        return limited

    name = "trees shared across depths" if len(set(limits)) > 1 else None
    for limit in sorted(set(limits), reverse=True):
        positions = [position for position, own in enumerate(limits) if own == limit]
        for at, shortcut in rule.fit(
            [models[own] for own in positions], replace(workload, fit=fit)
        ):
            is_ordinary = shortcut.is_ordinary and shortcut.like is grown
            yield positions[at], replace(shortcut, is_ordinary=is_ordinary, name=name)


def _limited(grown: Any, model: Any, workload: Workload) -> Any:
    """What `model` would grow, made from a fit with a higher limit; None if it cannot be.

    A node at the limit draws no random numbers, so even a tree that just reaches it may differ.
    """
    limited = copy.copy(grown)
    if not hasattr(grown, "estimators_"):
        return limited if grown.get_depth() < model.max_depth else None
    if model.ccp_alpha > 0 or model.n_estimators > grown.n_estimators:
        return None
    trees = limited.estimators_ = grown.estimators_[: model.n_estimators]
    too_deep = [at for at, tree in enumerate(trees) if tree.get_depth() >= model.max_depth]
    if not too_deep:
        return limited
    is_plain = getattr(grown, "is_categorical_", None) is None and model.monotonic_cst is None
    if not (is_plain and model.bootstrap) or model.class_weight == "balanced_subsample":
        return None
    X, codes = input_of_trees(grown, workload.X()), np.searchsorted(grown.classes_, workload.y)
    needs_checks = issparse(X) or np.isnan(X).any()
    samples = limited.estimators_samples_
    with config_context(skip_parameter_validation=True):
        for at in too_deep:
            trees[at] = copy.copy(trees[at])
            trees[at].max_depth = model.max_depth
            counts = np.bincount(samples[at], minlength=len(codes))
            trees[at].fit(X, codes, sample_weight=counts, check_input=needs_checks)
    return limited
