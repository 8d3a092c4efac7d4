"""What each caller of a selector's `fit` means for its certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    ParameterGrid,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

from ..._inputs.estimators import Estimator, Features, Params, is_active, library, steps_of
from ..._model.routing import groups_among
from ..._private import BaseSearchCV
from ..row_keys import row_keys
from .adoption import Adoption, adopt, params_of_step
from .stack import Call, calls_around, cross_validation_with_groups, hidden_wrapper_flaw
from .step_checks import StepsLeftAlone, saw_validation_rows

_CHOOSE_ROWS = (AdaBoostClassifier, BaggingClassifier, RFE, SelfTrainingClassifier)
_MOVE_THRESHOLD = (FixedThresholdClassifier, TunedThresholdClassifierCV)


@dataclass(frozen=True, eq=False)
class Enclosure:
    """What the surroundings of one `fit` mean for its certificate.

    Attributes
    ----------
    n_settings
        How many selectors the enclosing searches choose among. They share delta.
    flaw
        Why no bound can hold here, with the fix; None if nothing is wrong.
    pipelines, steps, X
        The enclosing Pipelines, their steps before the selector in order, and the first's input.
    adoption
        The steps that the selector should take as its preprocessor; None if there are none.
    groups_holder
        The cross-validation function or outer selector that had groups when it cloned this one.
    """

    n_settings: int = 1
    flaw: str | None = None
    pipelines: Sequence[Pipeline] = ()
    steps: Sequence[Estimator] = ()
    X: Features = ()
    adoption: Adoption | None = None
    groups_holder: str | None = None


def find_enclosure(
    selector: Estimator,
    X: Features,
    y: Features,
    X_val: Features | None,
    groups: object,
    params: Params,
    told: Enclosure | None,
) -> Enclosure:
    """Call this from the selector's `fit`, with the very objects that it received.

    `told` is what the selector learned beforehand, for a worker whose stack would not show it.
    """
    calls = calls_around(selector)
    chain = _pipelines_ending_in(selector, X, calls)
    adoption = None
    flaws: list[str | None] = []
    steps: list[Estimator] = []
    n_settings = 1
    inner: object = selector
    for call in calls:
        if isinstance(call.owner, Pipeline):
            earlier = _steps_before(inner, call.owner)
            steps = earlier + steps
            if earlier and X_val is not None:
                flaws.append(_check_validation_rows(call, earlier, X_val))
            elif earlier and call not in chain:
                flaws.append(_out_of_reach(call, earlier[-1], inner, selector))
            X = call.X
        else:
            n_settings *= _count_settings(call.owner) or 1
            flaws.append(_wrapper_flaw(call.owner, inner) or _groups_flaw(call, groups))
            flaws.append(_features_flaw(call, X))
        inner = call.owner
    flaws.append(hidden_wrapper_flaw(selector))
    if told is not None:
        n_settings *= told.n_settings
        flaws.append(told.flaw)
        if told.groups_holder is not None and groups is None:
            flaws.append(_kept_groups(told.groups_holder))
    if chain and X_val is None:
        try:
            adoption = adopt(chain, selector, y, params)
        except StepsLeftAlone as reason:
            flaws.insert(0, str(reason))
    pipelines = [call.owner for call in calls if isinstance(call.owner, Pipeline)]
    return Enclosure(n_settings, next(filter(None, flaws), None), pipelines, steps, X, adoption)


def around_candidates(enclosure: Enclosure, n_candidates: int, has_groups: bool) -> Enclosure:
    """What encloses each candidate of a selector that itself has this enclosure."""
    flaw = enclosure.flaw
    if enclosure.steps:
        flaw = saw_validation_rows(enclosure.steps[-1], "another selector stands between them")
    holder = "ValidationSelectorClassifier" if has_groups else None
    return Enclosure(enclosure.n_settings * n_candidates, flaw, groups_holder=holder)


def around_clone(told: Enclosure | None) -> Enclosure | None:
    """What encloses a clone that is being made of a selector that has been `told` this."""
    holder = cross_validation_with_groups()
    if holder is None:
        return told
    return replace(told or Enclosure(), groups_holder=holder)


def _pipelines_ending_in(selector: Estimator, X: Features, calls: list[Call]) -> list[Call]:
    """The nested Pipelines, innermost first, whose output reaches the selector untouched.

    `fit_transform` and `fit_predict` use that output again, so their steps must stay as they are.
    """
    chain = []
    inner: object = selector
    for call in calls:
        pipeline = call.owner
        if not isinstance(pipeline, Pipeline) or library(pipeline) not in ("sklearn", "imblearn"):
            break
        if call.name != "fit" or pipeline[-1] is not inner or call.transformed is not X:
            break
        chain.append(call)
        inner, X = pipeline, call.X
    return chain


def _steps_before(inner: object, pipeline: Pipeline) -> list[Estimator]:
    """If `inner` is none of the steps (`memory=` fits clones), any but the last may precede it."""
    steps = []
    for _, step in pipeline.steps[:-1]:
        if step is inner:
            break
        if is_active(step):
            steps += steps_of(step)
    return steps


def _out_of_reach(call: Call, step: Estimator, inner: object, selector: Estimator) -> str:
    if inner is not selector and not isinstance(inner, Pipeline):
        obstacle = f"{type(inner).__name__} stands between them"
    elif call.name != "fit" or call.transformed is None:
        obstacle = "the Pipeline goes on to use its output"
    else:
        obstacle = "other code stands between them and may have changed its output"
    return saw_validation_rows(step, f"the selector cannot fit it again, because {obstacle}")


def _check_validation_rows(call: Call, earlier: list[Estimator], X_val: Features) -> str | None:
    """`X_val` is unseen if the Pipeline was given it, and usable if the steps transformed it."""
    pipeline = cast(Pipeline, call.owner)
    transformed = set(pipeline.transform_input or ())
    carriers = set()
    for name, value in params_of_step(pipeline, "fit", call.params, pipeline.steps[-1][0]).items():
        if value is X_val or name in transformed or name.rpartition("__")[2] == "X_val":
            carriers.add(name)
    if not carriers:
        return saw_validation_rows(earlier[-1], "X_val may have been cut from its output")
    if carriers - transformed and any(hasattr(step, "transform") for step in earlier):
        raise ValueError(
            "X_val has not been through the Pipeline steps before the selector. Build the Pipeline "
            "with transform_input=['X_val'] and call sklearn.set_config(enable_metadata_routing="
            "True), or pass those steps to the selector as preprocessor=."
        )
    return None


def _features_flaw(call: Call, X: Features) -> str | None:
    """A wrapper may pass on any of the rows that it was given, but no features of its own."""
    if not call.tables or any(_holds_rows(table, X) for table in call.tables):
        return None
    return (
        f"the enclosing {type(call.owner).__name__} has replaced the features that it was given, "
        "and may have read the validation rows to do so. Have it pass X on untouched, and give "
        "its steps to the selector as preprocessor=."
    )


def _holds_rows(table: object, X: Features) -> bool:
    if table is X:
        return True
    try:
        return bool(np.isin(row_keys(X, rounded=True), row_keys(table, rounded=True)).all())
    except Exception:  # rows that cannot be compared are not shown to be the same
        return False


def _count_settings(search: object) -> int | None:
    """None unless this is a search whose settings were fixed before it saw a score."""
    if isinstance(search, GridSearchCV):
        return len(ParameterGrid(search.param_grid))
    if isinstance(search, RandomizedSearchCV):
        return int(search.n_iter)
    if isinstance(search, BaseSearchCV) and library(search) == "sklearn":
        return int(search.n_candidates_[0])  # successive halving starts with every setting
    return None


def _wrapper_flaw(wrapper: object, inner: object) -> str | None:
    name = type(wrapper).__name__
    fix = "Make it a candidate of the selector instead."
    is_search = isinstance(wrapper, BaseSearchCV) or name.endswith("SearchCV")
    if is_search and _count_settings(wrapper) is None:
        return (
            f"the enclosing {name} may choose its settings by their scores on the validation "
            f"rows. {fix}"
        )
    if isinstance(wrapper, _MOVE_THRESHOLD):
        return (
            f"the enclosing {name} predicts with a threshold of its own, which the selector has "
            f"not validated. {fix}"
        )
    is_on_a_stack = isinstance(wrapper, StackingClassifier) and (
        getattr(wrapper, "final_estimator_", None) is inner
    )
    if is_on_a_stack or isinstance(wrapper, _CHOOSE_ROWS):
        return (
            f"the enclosing {name} uses the validation rows to decide what the selector is "
            f"fitted on. {fix}"
        )
    return None


def _groups_flaw(call: Call, groups: object) -> str | None:
    if groups is not None:
        return None
    if call.groups is None:
        is_trial = isinstance(call.owner, BaseSearchCV) and not hasattr(call.owner, "best_index_")
        if is_trial or groups_among(call.params, [call.owner]) is None:
            return None
        return _kept_groups(type(call.owner).__name__, "pass them as groups=, under no alias")
    if call.owner is None:
        return _kept_groups(call.name)
    if hasattr(call.owner, "best_index_"):  # a search discards its trial fits' certificates
        fix = "the search will pass them on; or give the selector the whole grid and the groups"
        return _kept_groups(type(call.owner).__name__, fix)
    return None


def _kept_groups(name: str, fix: str = "pass them as params={'groups': groups}") -> str:
    return (
        f"the enclosing {name} was given groups but kept them from the selector. Call "
        f"sklearn.set_config(enable_metadata_routing=True) and {fix}."
    )
