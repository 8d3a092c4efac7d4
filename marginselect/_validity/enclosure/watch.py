"""Noticing that the steps before a fitted selector are no longer those it was fitted with."""

import copy
import weakref
from collections.abc import Sequence
from typing import Self

from sklearn.pipeline import Pipeline

from ..._inputs.estimators import Estimator, Params, fingerprint


class StepWatch:
    """Holds the steps' attributes, which another fit replaces with other objects.

    Parameters
    ----------
    names
        Each estimator among the steps, with the names of its attributes to watch.
    is_outdated
        Whether the Pipeline is known to have fitted its steps again.
    pipelines
        The Pipelines that hold the selector. A pickle does not keep them.
    """

    def __init__(
        self,
        names: Sequence[tuple[Estimator, Sequence[str]]],
        is_outdated: bool = False,
        pipelines: Sequence[Pipeline] = (),
    ) -> None:
        self.is_outdated = is_outdated
        self.has_steps = bool(names)
        self.pipelines = [(weakref.ref(pipeline), pipeline.steps) for pipeline in pipelines]
        self.attributes: list[tuple[Estimator, Params]] = []
        for part, own in names:
            values = {name: vars(part).get(name) for name in own if _is_state(part, name)}
            if values:
                self.attributes.append((part, values))

    def without_changed(self) -> Self:
        """Stop watching whatever has changed by now, as a cache does in `transform`."""
        for part, values in self.attributes:
            for name in [name for name in values if vars(part).get(name) is not values[name]]:
                del values[name]
        return self

    def stored(self) -> Params:
        """Names only, since joblib's pickles do not keep the identity of arrays."""
        names = [(part, list(values)) for part, values in self.attributes]
        return {"names": names, "is_outdated": self._sees_change()}

    def check(self) -> None:
        if self._sees_change():
            raise ValueError(
                "The steps before the selector have been fitted again or changed since it was "
                "fitted, so its model no longer matches their output. This follows a fit of part "
                "of the Pipeline, such as pipeline[:-1].fit_transform(X), a fit of another "
                "Pipeline that holds those steps, or a fit that failed. Fit the whole Pipeline "
                "again, and use transform to look at its features."
            )

    def begin_fit(self, selector: Estimator, fitting: Sequence[Pipeline]) -> None:
        """Other Pipelines that end in this selector keep a copy of it, as it is now."""
        for reference, _ in self.pipelines:
            pipeline = reference()
            if pipeline is not None and pipeline not in fitting:
                _keep_copy(pipeline, selector)
        self.pipelines = [(weakref.ref(pipeline), pipeline.steps) for pipeline in fitting]
        self.is_outdated = bool(self.attributes)

    def _sees_change(self) -> bool:
        for reference, steps in self.pipelines if self.has_steps else ():
            pipeline = reference()
            # With `memory`, a Pipeline leaves our steps as they are, and fits clones in a new list.
            if pipeline is not None and pipeline.memory is not None and pipeline.steps is not steps:
                return True
        return self.is_outdated or any(_has_changed(*own) for own in self.attributes)


def _is_state(part: Estimator, name: str) -> bool:
    """Counters, flags and scikit-learn's own bookkeeping can change without a fit."""
    if name.startswith(("_skl", "_metadata")):
        return False
    return not isinstance(vars(part).get(name), int | str | None)


def _has_changed(part: Estimator, values: Params) -> bool:
    for name, value in values.items():
        now = vars(part).get(name)
        if now is not value:
            if fingerprint(now) != fingerprint(value):
                return True
            values[name] = now
    return False


def _keep_copy(pipeline: Pipeline, selector: Estimator) -> None:
    name, last = pipeline.steps[-1]
    if last is selector or isinstance(last, Pipeline):
        last = copy.copy(last)
        if isinstance(last, Pipeline):
            _keep_copy(last, selector)
        pipeline.steps = [*pipeline.steps[:-1], (name, last)]
