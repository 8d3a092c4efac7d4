"""Ensembles that differ only in size: fit the largest, and read the others off its beginning."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice

import numpy as np
from joblib import parallel_config
from scipy.sparse import spmatrix

from ..._inputs.estimators import Classifier, Features, Params
from ..._inputs.options import is_count
from .rule import Rule, Shortcut, Shortcuts, Workload, is_seeded

type Matrix = np.ndarray | spmatrix
# A method's output for the first n members of an ensemble. n never falls from call to call.
type OutputAt = Callable[[int], np.ndarray]
type Reader[Model] = Callable[[Model, Features], dict[str, OutputAt]]


def size_rule[Model](
    name: str,
    types: tuple[str, ...],
    read: Reader[Model],
    *,
    size: str = "n_estimators",
    conditions: Callable[[Params], bool] = is_seeded,
    uses_threads: bool = False,
) -> Rule:
    """`read(model, X)` gives the largest model's outputs by method and size.

    A model that `uses_threads` is the same however many grow it. Rules are sent to workers, so
    the functions must be at module level.
    """
    applies = partial(_applies, size, conditions)
    fit = partial(_fit, size, read, uses_threads)
    return Rule(name, types, (size,), applies, fit)


def _applies(size: str, conditions: Callable[[Params], bool], params: Params) -> bool:
    return is_count(params[size]) and conditions(params)


def _fit(
    size: str,
    read: Reader,
    uses_threads: bool,
    classifiers: Sequence[Classifier],
    workload: Workload,
) -> Shortcuts:
    sizes = [int(getattr(classifier, size)) for classifier in classifiers]
    most = max(sizes)
    threads = (
        parallel_config(backend="threading", n_jobs=workload.threads)
        if uses_threads
        else nullcontext()
    )
    with threads:
        largest = workload.fit(classifiers[sizes.index(most)])
    methods = read(largest, workload.X_validation())
    for position in sorted(range(len(sizes)), key=sizes.__getitem__):
        n = sizes[position]
        outputs = {method: partial(output_at, n) for method, output_at in methods.items()}
        yield position, Shortcut(largest, outputs, is_ordinary=n == most)


class RunningOutput:
    """Walks once through an ensemble's running output, and holds only the stage last asked for."""

    def __init__(self, stages: Iterator[np.ndarray]) -> None:
        self._stages = stages
        self._reached = 0
        self._latest: np.ndarray | None = None

    def at(self, n: int) -> np.ndarray:
        """A copy of stage n, or of the last one if the model stopped before it."""
        latest, self._latest = self._latest, None  # an error below must not pass for a stop
        for stage in islice(self._stages, n - self._reached):
            latest = stage
        if latest is None:
            raise RuntimeError("An earlier member of the ensemble could not predict.")
        self._reached, self._latest = n, latest
        return np.array(latest)

    def mean_at(self, n: int) -> np.ndarray:
        """The mean of the first n members, when the stages are running totals."""
        return self.at(n) / n


def most_probable(classes: np.ndarray, probabilities_at: OutputAt, n: int) -> np.ndarray:
    return classes[probabilities_at(n).argmax(axis=1)]
