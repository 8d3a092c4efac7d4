"""Taking the steps before the selector in a Pipeline as its own preprocessor.

The Pipeline has fitted them on all rows. The selector fits clones without the validation rows and
hands their state back. Wherever that could give a worse model, the Pipeline is left alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from ..._inputs.estimators import Estimator, Features, Params, is_active, parts, steps_of, tags_of
from ..._inputs.rows import count_rows
from ..candidates import is_frozen
from .stack import Call
from .state import fitted_twice, has_hidden_state, take_state
from .step_checks import check_steps, runs_foreign_code

_AS_PREPROCESSOR = "Pass the steps to the selector as preprocessor= instead."


class Doubt(Exception):
    """Why the Pipeline must be left alone, with the fix."""


@dataclass(frozen=True, eq=False)
class Adoption:
    """The outer steps that a selector fits again, as if they were its `preprocessor`.

    Attributes
    ----------
    X
        The rows that went into the first step.
    steps, params
        The user's own step objects, nested Pipelines flattened, and each one's fit parameters.
    """

    X: Features
    steps: Sequence[Estimator]
    params: Sequence[Params]

    def hand_back(self, fitted_steps: Sequence[Estimator]) -> None:
        """Put the user's objects in the state of these clones, keeping their parameters."""
        for own, fitted in zip(self.steps, fitted_steps, strict=True):
            take_state(own, fitted)

    @staticmethod
    def failure_flaw(error: BaseException) -> str:
        return (
            "the steps before the selector in a Pipeline have seen the validation rows, and fail "
            f"when they are fitted without them ({_describe(error)}). They would fail on new rows "
            "too: make them accept what they have not seen, as handle_unknown='ignore' does for "
            "an encoder."
        )


def saw_validation_rows(step: object, obstacle: str, fix: str = _AS_PREPROCESSOR) -> str:
    return (
        f"{type(step).__name__} comes before the selector in a Pipeline and has seen the "
        f"validation rows, and {obstacle}. {fix}"
    )


def adopt(chain: list[Call], selector: Estimator, y: Features, params: Params) -> Adoption | None:
    """The steps of these nested Pipelines, given innermost first. Raises `Doubt`."""
    steps: list[Estimator] = []
    step_params: list[Params] = []
    for call in reversed(chain):
        pipeline = cast(Pipeline, call.owner)
        for name, step in pipeline.steps[:-1]:
            if is_active(step):
                _check_step(step)
                steps += steps_of(step)
                step_params += _route(pipeline, "fit", call.params, name)
    if not steps:
        return None
    X = chain[-1].X
    _check_rows(steps, X, y, selector)
    _check_selector_params(steps[-1], params, chain)
    repeated = fitted_twice(steps)
    if repeated is not None:
        obstacle = "the same object is fitted in two places"
        raise Doubt(saw_validation_rows(repeated, obstacle, "Give each place its own object."))
    finding = check_steps(steps, X, y)
    if finding is not None:
        raise Doubt(saw_validation_rows(*finding))
    return Adoption(X, steps, step_params)


def _check_step(step: Estimator) -> None:
    if hasattr(step, "fit_resample"):
        fix = "Put it inside each candidate, in an imbalanced-learn Pipeline."
        raise Doubt(saw_validation_rows(step, "it has resampled them", fix))
    try:
        clone(step)
    except Exception as error:
        fix = "Derive it from BaseEstimator, and store its constructor's arguments unchanged."
        obstacle = f"it cannot be cloned ({_describe(error)})"
        raise Doubt(saw_validation_rows(step, obstacle, fix)) from error
    for part, params in parts(step):
        if is_frozen(part) or params.get("prefit"):
            raise Doubt(
                "a frozen step comes before the selector in a Pipeline, and may have been fitted "
                "on the validation rows. Pass rows it has never seen as X_val and y_val."
            )
        if has_hidden_state(part):
            raise Doubt(saw_validation_rows(part, "its fitted state cannot be replaced"))
        for name in "copy", "copy_X", "copy_x":
            if not params.get(name, True):
                obstacle = f"with {name}=False it may have overwritten them"
                raise Doubt(saw_validation_rows(part, obstacle, f"Set {name}=True."))


def _check_rows(steps: list[Estimator], X: Features, y: Features, selector: Estimator) -> None:
    n_rows = count_rows(X)
    if n_rows is None or n_rows != count_rows(y):
        obstacle = f"its input, a {type(X).__name__}, cannot be split into one row for each label"
        fix = "Give the Pipeline an array, a data frame or a list."
        raise Doubt(saw_validation_rows(steps[0], obstacle, fix))
    # A kernel that the user passes, or that their code computes, keeps a column for every row.
    is_square = getattr(X, "shape", None) == (n_rows, n_rows)
    is_passed = is_square and any(map(_is_pairwise, [*steps, selector]))
    if is_passed or (_is_pairwise(selector) and any(map(runs_foreign_code, steps))):
        obstacle = "the columns of a precomputed kernel stand for those rows too"
        raise Doubt(saw_validation_rows(steps[0], obstacle))


def _is_pairwise(estimator: Estimator) -> bool:
    tags = tags_of(estimator)
    return tags is not None and tags.input_tags.pairwise


def _check_selector_params(step: Estimator, params: Params, chain: list[Call]) -> None:
    """Features among the fit parameters match the steps as the Pipeline fitted them."""
    names = [name for name, value in params.items() if _holds_features(name, value)]
    for call in chain:
        transformed = cast(Pipeline, call.owner).transform_input or ()
        names += sorted(call.params.keys() & transformed)
    if names:
        obstacle = f"the features in the fit parameter {names[0]!r} depend on that fit"
        raise Doubt(saw_validation_rows(step, obstacle))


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
    own = _params_of_step(pipeline, method, params, name)
    for key, value in own.items():
        if _holds_features(key, value) or key in (pipeline.transform_input or ()):
            obstacle = f"its fit parameter {key!r} holds features"
            raise Doubt(saw_validation_rows(step, obstacle))
    if type(step) is not Pipeline:
        return [own]
    routed = []
    for inner_name, inner in step.steps:
        if is_active(inner):
            routed += _route(step, "fit_transform", own, inner_name)
    return routed


def _params_of_step(pipeline: Pipeline, method: str, params: Params, name: str) -> Params:
    if not params:
        return {}
    if not get_config()["enable_metadata_routing"]:
        own = {}
        for key, value in params.items():
            head, _, rest = key.partition("__")
            if head == name:
                own[rest] = value
        return own
    step = pipeline.named_steps[name]
    if get_routing_for_object(step).consumes("transform", params):
        obstacle = "its transform takes metadata, which the selector cannot pass on"
        raise Doubt(saw_validation_rows(step, obstacle, "Pass unseen rows as X_val and y_val."))
    routed = process_routing(pipeline, method, **params)[name]
    if hasattr(step, "fit_transform"):
        return dict(routed["fit_transform"])
    return dict(routed["fit"])


def _describe(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"
