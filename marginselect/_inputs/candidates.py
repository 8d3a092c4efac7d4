"""From settings to candidates, each a complete unfitted estimator."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._certificate.names import shorten
from .estimators import Estimator, Params, fingerprint, is_active, is_estimator, tags_of
from .rows import Route
from .seeding import seed_parts
from .space import PREPROCESSOR, ParamsByName, SearchSpace, number_repeats


@dataclass(frozen=True)
class Candidate:
    """One model to try.

    Attributes
    ----------
    index, name
        Its place in `cv_results_` and its name there.
    family, params
        The name of the listed estimator that it came from, and the setting applied to that.
    estimator, preprocessed
        The unfitted estimator, and whether it is a Pipeline that starts with the preprocessor.
    parts
        Every estimator inside `estimator`, itself included.
    route
        Which metadata its `fit` receives.
    fits_whole
        Whether its steps must be fitted by its own `fit`, rather than one by one.
    error
        Why it could not be built. Such a candidate fails without being run.
    first_threshold
        With the `thresholds` option, the index of the first candidate that has the same model.
    """

    index: int
    name: str
    family: str
    params: Params
    estimator: Estimator
    preprocessed: bool = False
    parts: Sequence[Estimator] = ()
    route: Route = field(default_factory=dict)
    fits_whole: bool = False
    error: Exception | None = None
    first_threshold: int | None = None


def make_candidates(space: SearchSpace, settings: ParamsByName, seed: int) -> list[Candidate]:
    """A named candidate for each setting, with `seed` wherever a `random_state` was None."""
    candidates = []
    for candidate in _build(space, settings):
        if candidate.error is None:
            _check_classifier(candidate)
            candidate = replace(candidate, parts=seed_parts(candidate.estimator, seed))
        candidates.append(candidate)
    _warn_of_frozen_behind_preprocessor(space)
    return with_names(candidates)


def with_names(candidates: Sequence[Candidate]) -> list[Candidate]:
    texts: dict[int, str] = {}
    names = number_repeats([_label(candidate, texts) for candidate in candidates], " #")
    return [replace(own, name=name) for own, name in zip(candidates, names, strict=True)]


def repeats_among(candidates: Sequence[Candidate]) -> dict[int, int]:
    """A setting that comes up again is the same seeded model. Maps its index to the first one's."""
    firsts: dict[Hashable, int] = {}
    repeats = {}
    for candidate in candidates:
        setting = fingerprint(sorted(candidate.params.items()))
        first = firsts.setdefault((candidate.family, setting), candidate.index)
        if first != candidate.index:
            repeats[candidate.index] = first
    return repeats


def typical_estimators(space: SearchSpace) -> list[Estimator]:
    """Estimators that stand for all candidates in their tags and methods.

    Empty for invalid parameters: only `fit` may complain about those.
    """
    try:
        return [candidate.estimator for candidate in _build(space, space.typical_settings())]
    except TypeError, ValueError:
        return []


def is_pairwise(estimator: Estimator) -> bool:
    tags = tags_of(estimator)
    return tags is not None and tags.input_tags.pairwise


def takes_kernel(estimators: Sequence[Estimator], X: object) -> bool:
    """Whether these estimators, which all receive `X`, take it as a precomputed kernel."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or shape[0] != shape[1]:
        return False  # an estimator that wants a square matrix will say so itself
    kinds = set(map(is_pairwise, estimators))
    if len(kinds) > 1:
        raise ValueError(
            "Some candidates take X as a precomputed kernel and some as features. Use one kind."
        )
    return kinds.pop()


def _build(space: SearchSpace, settings: ParamsByName) -> Iterator[Candidate]:
    index = 0
    for family, listed in space.named():
        # One clone comes first, as in GridSearchCV: XGBoost draws from its RandomState at each.
        base, error = _clone(listed)
        for params in settings[family]:
            candidate = Candidate(index, family, family, params, base, error=error)
            if error is None:
                candidate = _configure(candidate, space)
            yield candidate
            index += 1


def _clone(value: Any) -> tuple[Any, Exception | None]:
    try:
        return clone(value, safe=False), None
    except Exception as error:
        return value, error


def _configure(candidate: Candidate, space: SearchSpace) -> Candidate:
    family = candidate.family
    params, error = _clone(candidate.params)
    if error is not None:
        return replace(candidate, error=error)
    by_owner: dict[str, Params] = {family: {}, PREPROCESSOR: {}}
    for key, value in params.items():
        owner, inner_key = _target(key, candidate, space)
        by_owner[owner][inner_key] = value
    estimator = _with_settings(family, candidate.estimator, by_owner[family])
    before = _with_settings(PREPROCESSOR, space.preprocessor, by_owner[PREPROCESSOR])
    if not is_active(before):
        return replace(candidate, estimator=estimator)
    step_name = "classifier" if family in ("steps", "memory", "transform_input") else family
    pipeline = Pipeline([(PREPROCESSOR, before), (step_name, estimator)])
    return replace(candidate, estimator=pipeline, preprocessed=True)


def _target(key: str, candidate: Candidate, space: SearchSpace) -> tuple[str, str]:
    """Whom a grid key is for, and its name there; an empty name replaces the whole."""
    head, _, rest = key.partition("__")
    if space.is_list or (head == PREPROCESSOR and space.preprocessor is not None):
        return head, rest
    if head in (candidate.family, PREPROCESSOR) and head not in candidate.estimator.get_params():
        return head, rest
    return candidate.family, key


def _with_settings(name: str, estimator: object, settings: Params) -> Estimator:
    configured = settings.pop("") if "" in settings else clone(estimator, safe=False)
    if name == PREPROCESSOR:
        _check_preprocessor(configured, settings)
    if not settings:
        return configured
    try:
        return configured.set_params(**settings)
    except (ValueError, AttributeError) as error:
        raise ValueError(f"param_grid does not fit {name!r}: {error}") from error


def _check_preprocessor(preprocessor: object, settings: Params) -> None:
    if preprocessor is None or (isinstance(preprocessor, str) and preprocessor == "passthrough"):
        if settings:
            raise ValueError(
                f"param_grid sets {list(settings)} on a preprocessor, but there is none."
            )
        return
    steps = getattr(preprocessor, "steps", ())
    resamples = any(hasattr(step, "fit_resample") for _, step in steps)
    if resamples or not (is_estimator(preprocessor) and hasattr(preprocessor, "transform")):
        raise TypeError(
            f"preprocessor must be a transformer; got {shorten(repr(preprocessor))}. "
            "A resampler goes inside each candidate, in an imbalanced-learn Pipeline."
        )


def _check_classifier(candidate: Candidate) -> None:
    """Many working classifiers do not say what they are, so only a contrary tag counts."""
    tags = tags_of(candidate.estimator)
    is_other_kind = tags is not None and tags.estimator_type not in ("classifier", None)
    if is_other_kind or not hasattr(candidate.estimator, "predict"):
        raise ValueError(
            f"The candidate {candidate.family!r} is not a classifier: "
            f"{shorten(repr(candidate.estimator))}."
        )


def _warn_of_frozen_behind_preprocessor(space: SearchSpace) -> None:
    if not is_active(space.preprocessor) or isinstance(space.preprocessor, FrozenEstimator):
        return
    frozen = [name for name, listed in space.named() if isinstance(listed, FrozenEstimator)]
    if frozen:
        message = (
            f"The frozen candidates {frozen} receive the output of the newly fitted "
            "preprocessor. If they expect X itself, move it into the other candidates."
        )
        warnings.warn(message, UserWarning, stacklevel=5)


def _label(candidate: Candidate, texts: dict[int, str]) -> str:
    listed = []
    for key, value in candidate.params.items():
        if id(value) not in texts:  # printing an estimator takes a millisecond
            texts[id(value)] = _describe(value)
        listed.append(f"{key.removeprefix(f'{candidate.family}__')}={texts[id(value)]}")
    if not listed:
        return candidate.family
    return f"{candidate.family}({', '.join(listed)})"


def _describe(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return str(float(f"{float(value):g}"))
    return shorten(repr(value) if is_estimator(value) else str(value))
