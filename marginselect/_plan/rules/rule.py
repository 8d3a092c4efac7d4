"""What a sharing rule is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs.estimators import Classifier, Features, Params


@dataclass(frozen=True)
class Workload:
    """The rows that reach a job's classifiers, after any shared steps.

    `X` and `X_validation` return a fresh private copy at each call, so a rule that needs none
    holds none. `y` and `weights` belong to the training rows and must not be written to.
    `fit(classifier)` is the ordinary fit of a clone; it may put XGBoost inside a one-member soft
    `VotingClassifier`, which encodes the labels. `threads` is how many cores the job has.
    """

    X: Callable[[], Features]
    y: ArrayLike
    X_validation: Callable[[], Features]
    weights: ArrayLike | None
    fit: Callable[[Classifier], Classifier]
    threads: int


@dataclass(frozen=True)
class Shortcut:
    """One classifier's outputs on the validation rows, found without a fit of its own.

    `outputs` maps a method's name to a function that returns exactly what that method of the
    ordinary fit would. If the name is missing, or the function returns None, the classifier gets
    an ordinary fit. `like` is a fitted model with the same classes and methods. It never reaches
    a user unless `is_ordinary` says that it is the ordinary fit of this very classifier. `name`
    stands for the rule's in `cv_results_`.
    """

    like: Classifier
    outputs: Mapping[str, Callable[[], np.ndarray | None]]
    is_ordinary: bool = False
    name: str | None = None


type Shortcuts = Iterator[tuple[int, Shortcut]]


@dataclass(frozen=True)
class Rule:
    """Serves classifiers of `types` that differ only in the parameters named by `varies`.

    `applies` must refuse invalid values of those, since some classifiers are never really fitted.
    `fit` yields (position, Shortcut), and each is used up before the next is asked for. Any
    classifier that it leaves out gets an ordinary fit, so it declines by yielding nothing.
    `cost` turns the separate fit times into the shared one. With under `fewest_members`
    classifiers, the rule would not make up for the ordinary fit of a winner. Only a rule with
    `takes_any_argument` is used with fit arguments other than `sample_weight`. In a small
    search, the classifiers may differ in `varies_if_small` too.
    """

    name: str
    types: tuple[str, ...]
    varies: tuple[str, ...]
    applies: Callable[[Params], bool]
    fit: Callable[[Sequence[Classifier], Workload], Shortcuts]
    cost: Callable[[list[float]], float] = max
    fewest_members: int = 2
    takes_any_argument: bool = False
    varies_if_small: tuple[str, ...] = ()


def is_size(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < float("inf")


def is_seeded(params: Params) -> bool:
    return isinstance(params["random_state"], Integral)
