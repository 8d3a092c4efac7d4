"""RBF support vector machines: one kernel matrix for every `C`, and votes by matrix product."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.validation import validate_data

from ..._inputs.estimators import Params
from ..._private import take
from ...bounds.arguments import Floats, Positions, row_blocks
from .one_against_one import predict_by_votes
from .rbf import exact_kernel, exact_kernel_holds, training_kernel
from .rule import Rule, Shortcut, Shortcuts, Workload, is_size

_MOST_ROWS = 7000  # a 390 MB matrix; past this, filling it costs what it saves
_FEWEST_ROWS = 300  # below this libsvm is quicker than the set-up
_FEWEST_FOR_KERNEL = 4  # with fewer machines, the winner's ordinary fit eats the saving
_FEWEST_FOR_TRIAL = 1000  # a smaller matrix takes a few milliseconds
_HELD_CELLS = 2**20  # numbers in all the machines that are held at once


def _applies(params: Params) -> bool:
    gamma = params["gamma"]
    return (
        params["kernel"] == "rbf"
        and is_size(params["C"])
        and params["C"] != 0
        and (is_size(gamma) or (isinstance(gamma, str) and gamma in ("scale", "auto")))
        and params["probability"] in (False, "deprecated")  # its inner folds use libsvm's predict
        and params["break_ties"] is False
    )


def _fit(machines: Sequence[SVC], workload: Workload) -> Shortcuts:
    if workload.weights is not None and np.asarray(workload.weights).min() <= 0:
        return  # libsvm drops such rows and numbers its support vectors without them
    X = workload.X()
    if sparse.issparse(X) or np.size(workload.y) < _FEWEST_ROWS:
        return
    reader = clone(machines[0])
    X = validate_data(reader, X, dtype=np.float64, order="C")
    X_new = validate_data(reader, workload.X_validation(), reset=False, dtype=np.float64, order="C")
    gamma = _gamma_value(reader.gamma, X)
    n_rows, n_features = X.shape
    cells_each = len(np.unique(workload.y)) * (n_rows + len(X_new))
    kernel = None
    if _kernel_pays(machines, X, np.ravel(workload.y), gamma):
        kernel = training_kernel(X, gamma)
    serve: Callable[[list[SVC]], list[Shortcut]]
    if kernel is None:
        serve = partial(_fit_ordinarily, workload, X_new, gamma)
        cells_each += n_rows * n_features  # these keep their support vectors
    else:
        serve = partial(_fit_on_kernel, workload, kernel, X, X_new, gamma)
    del X
    slowest_first = sorted(range(len(machines)), key=lambda position: -machines[position].C)
    held = max(_HELD_CELLS, workload.threads * cells_each)
    for batch in row_blocks(len(machines), cells_each, held):
        positions = slowest_first[batch]
        yield from zip(positions, serve([machines[at] for at in positions]), strict=True)


def _gamma_value(gamma: float | str, X: Floats) -> float:
    if gamma == "auto":
        return 1.0 / X.shape[1]
    if gamma != "scale":
        return float(gamma)
    variance = X.var()
    if variance == 0:
        return 1.0
    return 1.0 / (X.shape[1] * variance)


def _kernel_pays(machines: Sequence[SVC], X: Floats, y: np.ndarray, gamma: float) -> bool:
    """libsvm computes little more than its support vectors' rows of the matrix.

    A fit on an eighth of the rows, at a sixty-fourth of the cost, shows how many those are.
    """
    n_rows, n_features = X.shape
    if len(machines) < _FEWEST_FOR_KERNEL or n_rows > _MOST_ROWS:
        return False
    if n_rows < _FEWEST_FOR_TRIAL:
        return True
    sample = np.argsort(y, kind="stable")[::8]
    if len(np.unique(y[sample])) < 2:
        return False
    middle_C = np.median([machine.C for machine in machines])
    trial = SVC(C=min(middle_C, 10), gamma=gamma).fit(X[sample], y[sample])  # a large C is slow
    share = len(trial.support_) / len(sample)
    return bool(share * len(machines) * (1 + n_features / 30) >= 1)


def _fit_in_threads(fit: Callable[[SVC], SVC], machines: list[SVC], threads: int) -> list[SVC]:
    if threads == 1 or len(machines) == 1:
        return list(map(fit, machines))
    config = get_config()

    def fit_as_configured(machine: SVC) -> SVC:
        with config_context(**config):
            return fit(machine)

    with ThreadPoolExecutor(threads) as pool:  # libsvm releases the GIL
        return list(pool.map(fit_as_configured, machines))


def _fit_ordinarily(
    workload: Workload, X_new: Floats, gamma: float, machines: list[SVC]
) -> list[Shortcut]:
    def predict(model: SVC) -> np.ndarray:
        vectors = model.support_vectors_
        (winners,) = predict_by_votes([model], [np.arange(len(vectors))], vectors, X_new, gamma)
        labels = model.classes_[winners]
        unclear = np.flatnonzero(winners < 0)
        if unclear.size:
            labels[unclear] = model.predict(take(workload.X_validation(), unclear))
        return labels

    shortcuts = []
    for model in _fit_in_threads(workload.fit, machines, workload.threads):
        shortcuts.append(Shortcut(model, {"predict": partial(predict, model)}, is_ordinary=True))
    return shortcuts


def _fit_on_kernel(
    workload: Workload, kernel: Floats, X: Floats, X_new: Floats, gamma: float, machines: list[SVC]
) -> list[Shortcut]:
    def fit(machine: SVC) -> SVC:
        model = clone(machine).set_params(kernel="precomputed")
        with config_context(assume_finite=True):
            return model.fit(kernel, workload.y, sample_weight=workload.weights)

    models = _fit_in_threads(fit, machines, workload.threads)
    answers = _KernelAnswers(models, X, X_new, gamma)
    shortcuts = []
    for index, model in enumerate(models):
        outputs = {
            "predict": partial(answers.predict, index),
            "decision_function": partial(answers.decision_function, index),
        }
        shortcuts.append(Shortcut(model, outputs))
    return shortcuts


class _KernelAnswers:
    """Outputs on `X_new` of machines fitted on the kernel of `X`, in one pass for them all."""

    def __init__(self, models: list[SVC], X: Floats, X_new: Floats, gamma: float) -> None:
        self._models, self._X, self._X_new, self._gamma = models, X, X_new, gamma
        self._supports = [model.support_ for model in models]

    def predict(self, index: int) -> np.ndarray | None:
        labels = self._models[index].classes_[self._winners[index]]
        if self._unclear.size:
            if self._settled is None:
                return None
            labels[self._unclear] = self._settled[index]
        return labels

    def decision_function(self, index: int) -> np.ndarray | None:
        if self._scores is None:
            return None
        return self._scores[index]

    @cached_property
    def _winners(self) -> Positions:
        return predict_by_votes(self._models, self._supports, self._X, self._X_new, self._gamma)

    @cached_property
    def _unclear(self) -> Positions:
        return np.flatnonzero(self._winners.min(axis=0) < 0)

    @cached_property
    def _settled(self) -> list[np.ndarray] | None:
        return self._ask_libsvm("predict", self._X_new[self._unclear])

    @cached_property
    def _scores(self) -> list[np.ndarray] | None:
        return self._ask_libsvm("decision_function", self._X_new)

    def _ask_libsvm(self, method: str, X_new: Floats) -> list[np.ndarray] | None:
        if not exact_kernel_holds(X_new.shape[1]):
            return None
        needed = np.unique(np.concatenate(self._supports))
        blocks = []
        for rows in row_blocks(len(X_new), len(self._X), 2**21):
            kernel = exact_kernel(X_new[rows], self._X, needed, self._gamma)
            with config_context(assume_finite=True):
                blocks.append([getattr(model, method)(kernel) for model in self._models])
        return list(map(np.concatenate, zip(*blocks, strict=True)))


def _cost(costs: list[float]) -> float:
    return max(costs) + sum(costs) / 4


RBF_KERNEL = Rule(
    "RBF kernel by matrix product", ("sklearn.SVC",), ("C",), _applies, _fit, _cost, 1
)
