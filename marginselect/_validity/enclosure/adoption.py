"""Taking the steps before the selector in a Pipeline as its own preprocessor.

The Pipeline has fitted them on all rows. The selector fits clones without the validation rows and
puts those in their place. Wherever that could give a worse model, the Pipeline is left alone.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import cast

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from ..._inputs.candidates import is_pairwise
from ..._inputs.estimators import (
    Estimator,
    Features,
    Params,
    Transformer,
    is_active,
    parts,
    steps_of,
)
from ..._inputs.rows import count_rows
from ..._model.routing import route_within, routing_is_on
from ..candidates import is_frozen
from .stack import Call
from .step_checks import COPY_OPTIONS, StepsLeftAlone, left_alone, runs_foreign_code
from .watch import StepWatch


@dataclass(frozen=True, eq=False)
class Adoption:
    """The outer steps that a selector fits again, as if they were its `preprocessor`.

    Attributes
    ----------
    X
        The rows that went into the first step.
    steps
        The user's own step objects, nested Pipelines flattened, each with its fit parameters.
    pipelines
        The nested Pipelines that end in the selector, outermost first.
    """

    X: Features
    steps: Sequence[tuple[Estimator, Params]]
    pipelines: Sequence[Pipeline]

    def install(self, fitted: Sequence[Transformer], sample: Features) -> StepWatch:
        """Put these clones in the Pipeline in place of the user's steps, as `memory` does."""
        for (own, _), duplicate in zip(self.steps, fitted, strict=True):
            _restore_seeds(own, duplicate)
        remaining, installed = iter(fitted), []
        # A nested Pipeline is a user's object too, and may be the end of another one.
        nested = self.pipelines[1:]
        pipelines = [self.pipelines[0], *map(copy.copy, nested)]
        for pipeline, inner in zip_longest(pipelines, pipelines[1:]):
            *earlier, (last_name, last) = pipeline.steps
            earlier = [(name, _replaced(step, remaining)) for name, step in earlier]
            pipeline.steps = [*earlier, (last_name, last if inner is None else inner)]
            installed += earlier
        # The originals hold the selector too, so they need steps that match its model.
        for own, duplicate in zip(nested, pipelines[1:], strict=True):
            own.steps = [*copy.deepcopy(duplicate.steps[:-1]), own.steps[-1]]
        names = [(part, list(vars(part))) for part, _ in parts(installed)]
        watch = StepWatch(names, pipelines=[*pipelines, *nested])
        for step in fitted:
            sample = step.transform(sample)
        return watch.without_changed()


def adopt(chain: list[Call], selector: Estimator, y: Features, params: Params) -> Adoption | None:
    """The steps of these nested Pipelines, given innermost first. Raises `StepsLeftAlone`."""
    pipelines = [cast(Pipeline, call.owner) for call in reversed(chain)]
    steps: list[Estimator] = []
    step_params: list[Params] = []
    for pipeline, call in zip(pipelines, reversed(chain), strict=True):
        for name, step in pipeline.steps[:-1]:
            if is_active(step):
                _check_step(step)
                steps += steps_of(step)
                step_params += _route(pipeline, "fit", call.params, name)
    if not steps:
        return None
    _check_rows(steps, chain[-1].X, y, selector)
    transformed = {name for pipeline in pipelines for name in pipeline.transform_input or ()}
    for name, value in params.items():
        if name in transformed or _holds_features(name, value):
            obstacle = f"the features in the fit parameter {name!r} depend on that fit"
            raise left_alone(steps[-1], obstacle)
    return Adoption(chain[-1].X, list(zip(steps, step_params, strict=True)), pipelines)


def failure_flaw(error: BaseException) -> str:
    return (
        "the steps before the selector in a Pipeline have seen the validation rows, and fail "
        f"when they are fitted without them ({_describe(error)}). They would fail on new rows "
        "too: make them accept what they have not seen, as handle_unknown='ignore' does for "
        "an encoder."
    )


def _restore_seeds(own: Estimator, duplicate: Estimator) -> None:
    """The search seeded the clone, which must not decide the seed of the Pipeline's next fit."""
    seeded = duplicate.get_params()
    for key, value in own.get_params().items():
        if key.rpartition("__")[2] in ("random_state", "cv") and seeded.get(key, value) != value:
            duplicate.set_params(**{key: value})


def _replaced(step: Estimator, fitted: Iterator[Estimator]) -> Estimator:
    if not is_active(step):
        return step
    if type(step) is not Pipeline:
        return next(fitted)
    nested = copy.copy(cast(Pipeline, step))
    nested.steps = [(name, _replaced(inner, fitted)) for name, inner in nested.steps]
    return nested


def _check_step(step: Estimator) -> None:
    if hasattr(step, "fit_resample"):
        fix = "Put it inside each candidate, in an imbalanced-learn Pipeline."
        raise left_alone(step, "it has resampled them", fix)
    try:
        clone(step)
    except Exception as error:
        fix = "Derive it from BaseEstimator, and store its constructor's arguments unchanged."
        obstacle = f"it cannot be cloned ({_describe(error)})"
        raise left_alone(step, obstacle, fix) from error
    for part, params in parts(step):
        if is_frozen(part) or params.get("prefit"):
            raise StepsLeftAlone(
                "a frozen step comes before the selector in a Pipeline, and may have been fitted "
                "on the validation rows. Pass rows it has never seen as X_val and y_val."
            )
        if any(vars(base).get("__slots__") for base in type(part).__mro__):
            raise left_alone(part, "its __slots__ hide what it has learned")
        for name in COPY_OPTIONS:
            if not params.get(name, True):
                obstacle = f"with {name}=False it may have overwritten them"
                raise left_alone(part, obstacle, f"Set {name}=True.")


def _check_rows(steps: list[Estimator], X: Features, y: Features, selector: Estimator) -> None:
    n_rows = count_rows(X)
    if n_rows is None or n_rows != count_rows(y):
        obstacle = f"its input, a {type(X).__name__}, cannot be split into one row for each label"
        fix = "Give the Pipeline an array, a data frame or a list."
        raise left_alone(steps[0], obstacle, fix)
    # A kernel that the user passes, or that their code computes, keeps a column for every row.
    is_square = getattr(X, "shape", None) == (n_rows, n_rows)
    is_passed = is_square and any(map(is_pairwise, [*steps, selector]))
    if is_passed or (is_pairwise(selector) and any(map(runs_foreign_code, steps))):
        obstacle = "the columns of a precomputed kernel stand for those rows too"
        raise left_alone(steps[0], obstacle)


def _holds_features(name: str, value: object) -> bool:
    if value is None:
        return False
    if name.rpartition("__")[2] in ("eval_set", "eval_X", "X_val"):
        return True
    if isinstance(value, list | tuple):
        return any(_holds_features("", item) for item in value[:2])
    return len(getattr(value, "shape", ())) > 1


def _route(pipeline: Pipeline, method: str, params: Params, name: str) -> list[Params]:
    """What `pipeline.method(**params)` passes to each of the steps that make up the named one."""
    step = pipeline.named_steps[name]
    own = params_of_step(pipeline, method, params, name)
    for key, value in own.items():
        if _holds_features(key, value) or key in (pipeline.transform_input or ()):
            obstacle = f"its fit parameter {key!r} holds features"
            raise left_alone(step, obstacle)
    if routing_is_on() and get_routing_for_object(step).consumes("transform", params):
        obstacle = "its transform takes metadata, which the selector cannot pass on"
        raise left_alone(step, obstacle, "Pass unseen rows as X_val and y_val.")
    if type(step) is not Pipeline:
        return [own]
    routed = []
    for inner_name, inner in step.steps:
        if is_active(inner):
            routed += _route(step, "fit_transform", own, inner_name)
    return routed


def params_of_step(pipeline: Pipeline, method: str, params: Params, name: str) -> Params:
    """The fit parameters of one step, under the names by which it receives them."""
    if params and routing_is_on():
        routed = process_routing(pipeline, method, **params)[name]
        return dict(routed.get("fit") or routed.get("fit_transform") or {})
    return route_within(name, params)


def _describe(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"
