"""Losses and grades that the user defines, within a range that the user declares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from .._labels import Labels
from ..bounds.arguments import Floats, in_range
from .holdout import Holdout
from .means import MeanLoss
from .metric import Metric, Observation
from .outputs import as_numbers, class_scores, predicted_labels
from .request import Request

type Loss = Callable[[np.ndarray, np.ndarray], ArrayLike]
_ROUNDING = 1e-9  # as a share of the range: -log(0.001) and log(1000) differ in the last bit


class LossOutOfRange(ValueError):
    """A loss or a grade lies outside its declared range, on which every bound depends."""


def make_loss_scorer(
    loss: Loss, *, max_loss: float, response_method: str | Sequence[str] = "predict"
) -> Callable[..., float]:
    """Make a scikit-learn scorer, which can be certified, from a loss on each row.

    Like scikit-learn's `neg_*` scorers, it returns minus the mean loss.

    Parameters
    ----------
    loss : callable
        Takes arrays of the true labels and of the classifier's responses, and returns one loss a
        row. A row's loss must not depend on the other rows.
    max_loss : float
        The largest loss that any row could have, known without looking at the data. A loss below
        0 or above this is an error.
    response_method : {"predict", "predict_proba", "decision_function"} or list of them
        The method that gives the responses. With two classes, the last two give the scores of
        the second class in sorted order; otherwise they give a column for each class.

    Returns
    -------
    callable
        A scorer for `scoring=` or `metric=`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> def cost(y_true, y_pred):
    ...     return np.where(y_true == "bad", 5, 1) * (y_true != y_pred)
    >>> X, y = [[0]] * 4, ["good", "good", "good", "bad"]
    >>> make_loss_scorer(cost, max_loss=5)(DummyClassifier().fit(X, y), X, y)
    -1.25
    """
    if not callable(loss):
        raise ValueError(f"loss must be a function of (y_true, response); got {loss!r}.")
    max_loss = float(in_range("max_loss", max_loss, 0, np.inf, "()"))
    return make_scorer(
        mean_loss,
        response_method=response_method,
        greater_is_better=False,
        loss=loss,
        max_loss=max_loss,
    )


def mean_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    loss: Loss,
    max_loss: float,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The metric function inside a scorer from `make_loss_scorer`."""
    losses = _row_losses(loss, max_loss, np.ravel(y_true), np.asarray(y_pred))
    return float(np.average(losses, weights=sample_weight))  # type: ignore[arg-type]


mean_loss.__module__ = "marginselect._metrics"  # the path in users' pickles


@dataclass(frozen=True, kw_only=True)
class UserLoss(MeanLoss):
    loss: Loss

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        if method == "predict":
            response = predicted_labels(output, len(labels))
        else:
            response = class_scores(output, len(labels), len(classes))
        return _row_losses(self.loss, self.worst_loss, labels, response) / self.worst_loss

    def trivial_loss(self, holdout: Holdout) -> float | None:
        losses = []
        for output in self._constant_outputs(holdout):
            # The function and its range need only cover what the candidates answer.
            with suppress(ValueError, LookupError), np.errstate(all="ignore"):
                observation = self.observe(self.methods[0], output, holdout.labels, holdout.classes)
                losses.append(-self.score(observation, holdout))
        return min(losses, default=None)

    def _constant_outputs(self, holdout: Holdout) -> Iterator[np.ndarray]:
        if self.methods == ("predict_proba",):
            yield np.tile(holdout.class_shares, (holdout.n_rows, 1))
        if self.methods == ("predict",):
            for code in range(len(holdout.classes)):
                yield holdout.classes[[code]].repeat(holdout.n_rows)


@dataclass(frozen=True, kw_only=True)
class Grades(MeanLoss):
    lowest: float

    def observe(
        self, method: str, output: ArrayLike, labels: Labels, classes: Labels
    ) -> Observation:
        given = as_numbers(output).astype(np.float64)
        if given.shape != labels.shape:
            raise ValueError(f"Expected {len(labels)} grades; got shape {given.shape}.")
        given = _within("grade", given, self.lowest, self.perfect_score, "score_range")
        return (self.perfect_score - given) / self.worst_loss


def grades(lowest: float, highest: float) -> Metric:
    """The mean of grades that were given elsewhere. A higher grade is better."""
    if not -np.inf < lowest < highest < np.inf:
        raise ValueError(
            f"score_range must be (lowest, highest), both finite; got {(lowest, highest)}."
        )
    return Grades(
        name="score",
        kind="score",
        title="mean score",
        lowest=float(lowest),
        perfect_score=float(highest),
        worst_loss=float(highest) - float(lowest),
        in_percent=(lowest, highest) == (0, 1),
    )


def recognise(request: Request) -> Metric | None:
    if request.function is not mean_loss or request.sign != -1:
        return None
    if request.keywords.keys() != {"loss", "max_loss"}:
        return None
    loss = cast(Loss, request.keywords["loss"])
    name = request.name or getattr(loss, "__name__", "loss").replace("<lambda>", "loss")
    return UserLoss(
        name=name,
        kind="loss",
        title=name.removeprefix("neg_"),
        methods=request.methods,
        perfect_score=0.0,
        worst_loss=cast(float, request.keywords["max_loss"]),
        lower_is_better=True,
        in_percent=False,
        loss=loss,
    )


def _row_losses(loss: Loss, max_loss: float, labels: Labels, response: np.ndarray) -> Floats:
    """The user's function gets copies, in one form whichever classifier answered."""
    if response.shape == (len(labels), 1):
        response = response[:, 0]
    if response.dtype.kind == "f":
        response = response.astype(np.float64)  # float32 rounding could leave the range
    losses = np.asarray(loss(labels.copy(), response.copy()), dtype=np.float64)
    if losses.shape != labels.shape:
        raise ValueError(
            f"The loss function must return one loss for each of the {len(labels)} rows, not "
            f"their mean or a table; got shape {losses.shape}."
        )
    return _within("loss", losses, 0.0, max_loss, "max_loss")


def _within(noun: str, values: Floats, low: float, high: float, argument: str) -> Floats:
    slack = _ROUNDING * (high - low)
    inside = (low - slack <= values) & (values <= high + slack)
    if not inside.all():
        row = int(np.argmin(inside))
        raise LossOutOfRange(
            f"The {noun} on row {row} is {values[row]:g}, but every {noun} must be a number from "
            f"{low:g} to {high:g}. The bounds rely on that range. Check {argument}."
        )
    return np.clip(values, low, high)
