"""Certificates for outside models, from their bare predictions or grades."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from numbers import Integral
from typing import NamedTuple, Protocol

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import get_scorer, get_scorer_names

from ._certificate import Certificate, issue
from ._certificate.names import shorten
from ._labels import (
    Labels,
    as_array,
    as_column,
    as_labels,
    dependent_groups,
    distinct,
    has_missing,
    misnamed_answers,
)
from ._metrics import BALANCED_ERROR, ERROR, Holdout, Metric, Observations, grades, metric_for
from ._metrics.holdout import class_codes
from ._metrics.outputs import as_numbers
from ._private import scorer_parts
from .bounds.arguments import check_delta

type Outputs = ArrayLike | Mapping[str, ArrayLike]

_OWN_METRICS = {"error": ERROR, "balanced_error": BALANCED_ERROR}
_CELLS_SCREENED = 500_000
_ROWS_SCREENED = 200  # at least, of all rows and again of the rarest class


class Scorer(Protocol):
    def __call__(self, estimator: object, X: object, y_true: ArrayLike, /) -> float: ...


class Block(NamedTuple):
    """Some models' outputs, with an index for the row, one for the model, and any for classes."""

    titles: list[str]
    values: np.ndarray


def certify(
    y_true: ArrayLike,
    predictions: Outputs,
    *,
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    metric: str | Scorer = "error",
    labels: ArrayLike | None = None,
) -> Certificate:
    """Certify one of several models from their predictions on the same validation rows.

    The rows must be independent draws that no model has seen, and `predictions` must hold every
    model that was tried on them. Rows are matched by position.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    predictions : dict, DataFrame or array-like of shape (n_samples, n_candidates)
        An entry or a column for each model, holding its predicted labels. If the metric judges
        scores or probabilities, as ROC AUC does, it holds those of the positive class: the
        scorer's `pos_label`, or else the second class in sorted order. With more classes, each
        entry of a dict is a table with a column for each class, in sorted order.
    pick : int or str, optional
        The position or name of the model to certify, chosen in any way. By default the best on
        these rows, with ties to the earliest.
    delta : float, default=0.05
        Each bound fails with probability at most this.
    groups : array-like of shape (n_samples,), optional
        Marks rows that depend on each other. Each group then counts once, whatever its size.
    metric : str or scorer, default="error"
        "error", "balanced_error", or a scikit-learn scorer that has a bound, or its name.
    labels : array-like, optional
        All the classes; by default those in `y_true`. Any other answer counts as wrong. Without
        `labels`, one that looks like a class written another way ("Spam" for "spam") is an error.

    Examples
    --------
    >>> y = [0, 1] * 300
    >>> answers = {"careful": [1] * 20 + y[20:], "lazy": [0] * 600}
    >>> certificate = certify(y, answers)
    >>> certificate.best_name, certificate.contenders, certificate.oracle_bound
    ('careful', (0,), 0.0)
    >>> round(certify(y, answers, metric="f1").score_bound, 2)
    0.97
    """
    delta = check_delta(delta)
    y = as_labels(y_true, "y_true")
    holdout = Holdout(y, _classes(y, labels), dependent_groups(groups, len(y)))
    measure = _measure(metric, holdout)
    names, blocks = _read(predictions, "predictions")
    position = _position(pick, names)
    _check_rows(blocks, len(y), "y_true")
    if measure.methods == ("predict",):
        observations = _observe_answers(blocks, measure, holdout, declared=labels is not None)
    else:
        of_first_class = _scores_first_class(metric, holdout)
        observations = _observe_scores(blocks, measure, holdout, of_first_class)
    certificate = issue(measure, holdout, observations, position, names, delta)
    if labels is None and (measure.kind == "balanced_error" or measure.kind.endswith("_macro")):
        _warn_of_possible_class(list(_models(blocks))[certificate.best_index], holdout)
    return certificate


def certify_scores(
    scores: Outputs,
    *,
    score_range: tuple[float, float] = (0, 1),
    pick: int | str | None = None,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
) -> Certificate:
    """Certify one of several models from the grades that each got on the same items.

    A grade may be right or wrong, points from a rubric or a rating; higher is better. The items
    must be independent draws that no model was tuned on, and `scores` must hold every model that
    was tried on them. Items are matched by position.

    Parameters
    ----------
    scores : dict, DataFrame or array-like of shape (n_items, n_candidates)
        An entry or a column for each model, holding its grade on each item.
    score_range : (float, float), default=(0, 1)
        The lowest and highest grade that the scale allows, whether or not any model got them.
    pick, delta, groups
        As in `certify`.

    Examples
    --------
    >>> ratings = {"terse": [3, 4, 2, 5] * 100, "thorough": [4, 5, 3, 5] * 100}
    >>> certificate = certify_scores(ratings, score_range=(1, 5))
    >>> certificate.best_name, round(certificate.score_bound, 1)
    ('thorough', 4.2)
    """
    delta = check_delta(delta)
    ends = np.asarray(score_range)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf":
        raise ValueError(
            f"score_range must be two numbers, (lowest, highest); got {score_range!r}."
        )
    measure = grades(*ends.tolist())
    names, blocks = _read(scores, "scores")
    position = _position(pick, names)
    n_items = len(blocks[0].values)
    _check_rows(blocks, n_items, blocks[0].titles[0])
    holdout = Holdout.unlabelled(n_items, dependent_groups(groups, n_items))
    observations = []
    for title, given in _models(blocks):
        if has_missing(given):
            raise ValueError(
                f"{title} has missing grades. Give those items the lowest grade, {ends[0]:g}. "
                "Dropping them would favour a model that fails on hard items."
            )
        with _naming(title):
            observations.append(measure.observe("predict", given, holdout.labels, holdout.classes))
    return issue(measure, holdout, observations, position, names, delta)


def _classes(y: Labels, labels: ArrayLike | None) -> Labels:
    present = distinct(y)
    if labels is None:
        if present.tolist() in ([0], [1]):  # the other class just has no row
            return np.array([0, 1], dtype=y.dtype)
        return present
    if isinstance(labels, Set):
        labels = list(labels)
    classes = distinct(as_labels(labels, "labels"))
    undeclared = set(present.tolist()).difference(classes.tolist())
    if undeclared:
        raise ValueError(f"y_true has the class {min(undeclared)!r}, which is not in labels.")
    return classes


def _measure(metric: str | Scorer, holdout: Holdout) -> Metric:
    if isinstance(metric, str) and metric in _OWN_METRICS:
        return _OWN_METRICS[metric]
    if len(holdout.classes) < 2 and metric != "accuracy":
        raise ValueError("y_true has only one class. Pass labels= to say what all the classes are.")
    scorer, name = metric, None
    if isinstance(metric, str) and metric in get_scorer_names():
        scorer, name = get_scorer(metric), metric
    if scorer_parts(scorer) is None:
        raise ValueError(
            "metric must be 'error', 'balanced_error', the name of a scikit-learn scorer, or a "
            f"scorer from make_scorer or make_loss_scorer; got {shorten(repr(metric))}."
        )
    measure = metric_for(scorer, holdout.classes, name=name, grouped=holdout.grouped)
    if measure is None:
        on_groups = " with groups" if holdout.grouped else ""
        raise ValueError(
            f"The metric {shorten(repr(metric))} has no bound{on_groups}. Choose another, such as "
            "'balanced_accuracy', 'f1_macro' or a scorer from make_loss_scorer."
        )
    return measure


def _position(pick: int | str | None, names: list[str]) -> int | None:
    if pick is None:
        return None
    if isinstance(pick, str) and pick in names:
        return names.index(pick)
    if isinstance(pick, Integral) and not isinstance(pick, bool) and 0 <= int(pick) < len(names):
        return int(pick)
    raise ValueError(
        f"pick must be a candidate's name or a position from 0 to {len(names) - 1}; got {pick!r}."
    )


def _read(outputs: Outputs, argument: str) -> tuple[list[str], list[Block]]:
    """The models' names and outputs. An array stays one block, which is faster than its columns."""
    entries: list[tuple[object, ArrayLike]]
    if nw.dependencies.is_into_dataframe(outputs):
        try:
            frame = nw.from_native(outputs, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise ValueError(f"{argument} has duplicate names. {error}") from error
        entries = [(column.name, column.to_numpy()) for column in frame.iter_columns()]
    elif isinstance(outputs, Mapping):
        entries = list(outputs.items())
    else:
        return _read_array(as_array(outputs), argument)
    names, blocks = [], []
    for key, output in entries:
        title, values = f"{argument}[{shorten(repr(key))}]", as_array(output)
        if values.ndim != 2 or values.shape[1] == 1:
            values = as_column(values, title)
        names.append(str(key))
        blocks.append(Block([title], values[:, None]))
    if not names:
        raise ValueError(f"{argument} holds no candidates.")
    ((name, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"{argument} has duplicate names: {name!r}.")
    return names, blocks


def _read_array(table: np.ndarray, argument: str) -> tuple[list[str], list[Block]]:
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError(
            f"{argument} must have shape (n_samples, n_candidates); got {table.shape}. A dict "
            "with an entry for each model also works."
        )
    table = table.reshape(len(table), -1)
    names = [f"candidate {index}" for index in range(table.shape[1])]
    titles = [f"{argument}[:, {index}]" for index in range(table.shape[1])]
    return names, [Block(titles, table)]


def _models(blocks: list[Block]) -> Iterator[tuple[str, np.ndarray]]:
    """Each model's title and output."""
    for titles, values in blocks:
        yield from zip(titles, values.swapaxes(0, 1), strict=True)


def _check_rows(blocks: list[Block], n_rows: int, reference: str) -> None:
    for titles, values in blocks:
        if len(values) != n_rows:
            problem = f"{titles[0]} has {len(values)} rows, but {reference} has {n_rows}."
            if len(titles) == n_rows:
                problem += " Each model needs a column, so transpose the table or pass a dict."
            raise ValueError(problem)


def _observe_answers(
    blocks: list[Block], measure: Metric, holdout: Holdout, declared: bool
) -> Observations:
    y, classes = holdout.labels, holdout.classes
    screened = _screened_rows(holdout, sum(len(block.titles) for block in blocks))
    observations: list[np.ndarray] = []
    for titles, answers in blocks:
        if answers.ndim != 2:
            raise ValueError(f"{titles[0]} is a table, but this metric needs one label a row.")
        wrong = _mistakes(answers, y)
        for column in _straying_columns(answers, wrong, classes, screened):
            _check_answers(answers[:, column], titles[column], holdout, declared)
        if measure.observes_mistakes and len(blocks) == 1:
            return wrong.T
        if measure.observes_mistakes:
            observations.extend(wrong.T)
            continue
        for title, given in zip(titles, answers.T, strict=True):
            with _naming(title):
                observations.append(measure.observe("predict", given, y, classes))
    return observations


def _mistakes(answers: Labels, y: Labels) -> NDArray[np.bool_]:
    try:
        return answers != y[:, None]
    except TypeError:  # pandas.NA has no truth value; the check of the answers will name it
        return np.ones(answers.shape, dtype=bool)


def _screened_rows(holdout: Holdout, n_models: int) -> NDArray[np.intp] | slice:
    """The rows searched for stray answers. In a large table, those that a sample misses are few."""
    n_rows = max(_ROWS_SCREENED, _CELLS_SCREENED // n_models)
    if holdout.n_rows <= n_rows:
        return slice(None)
    sizes = np.where(holdout.class_rows > 0, holdout.class_rows, holdout.n_rows + 1)
    rarest = np.flatnonzero(holdout.codes == sizes.argmin())[:_ROWS_SCREENED]
    return np.append(rarest, np.random.default_rng(0).integers(holdout.n_rows, size=n_rows))


def _straying_columns(
    answers: Labels, wrong: NDArray[np.bool_], classes: Labels, rows: NDArray[np.intp] | slice
) -> list[int]:
    """The columns with an answer that is no class. A gap is found even outside of `rows`."""
    if answers.dtype == object or has_missing(answers):
        rows = slice(None)
    answers, wrong = answers[rows], wrong[rows]
    known = set(classes.tolist())

    def has_stray(values: Labels) -> bool:
        if values.dtype.kind in "biuf":
            values = np.unique(values)
        return not known.issuperset(values.tolist())

    if not has_stray(answers[wrong]):
        return []
    return [k for k in range(answers.shape[1]) if has_stray(answers[wrong[:, k], k])]


def _check_answers(answers: Labels, title: str, holdout: Holdout, declared: bool) -> None:
    if has_missing(answers):
        raise ValueError(
            f"{title} has missing answers (None, NaN or infinity). Fill them with a value that is "
            "no class, such as 'no answer' or -99, which counts as wrong. Dropping those rows "
            "would favour a model that skips hard ones."
        )
    cause = misnamed_answers(answers, title, holdout.labels, holdout.classes)
    if cause and declared:
        message = (
            f"{title} has answers that count as wrong because they are not in labels: {cause}."
        )
        warnings.warn(message, stacklevel=4)
    elif cause:
        raise ValueError(
            f"{title} does not write the classes as y_true does: {cause}. Convert its answers, or "
            "pass labels= with all the classes to count any other answer as wrong."
        )


def _warn_of_possible_class(pick: tuple[str, Labels], holdout: Holdout) -> None:
    """An average over classes would be wrong to leave out a real class that has no row."""
    title, answers = pick
    if (class_codes(answers, holdout.classes) == len(holdout.classes)).any():
        warnings.warn(
            f"The pick, {title}, gives answers that are not in y_true. They count as wrong, and "
            f"the bounds are on the {len(holdout.classes)} classes in y_true only. Pass labels= "
            "to say what all the classes are.",
            stacklevel=3,
        )


def _scores_first_class(metric: str | Scorer, holdout: Holdout) -> bool:
    parts = scorer_parts(metric)
    if parts is None:
        return False
    _, _, keywords, _ = parts
    return keywords.get("pos_label") == holdout.classes.tolist()[0]


def _observe_scores(
    blocks: list[Block], measure: Metric, holdout: Holdout, of_first_class: bool
) -> Observations:
    y, classes = holdout.labels, holdout.classes
    observations = []
    for title, scores in _models(blocks):
        scores = np.ascontiguousarray(scores)
        _check_not_labels(scores, title, measure, classes)
        is_one_of_two = scores.ndim == 1 and len(classes) == 2
        with _naming(title):
            if is_one_of_two and of_first_class:
                scores = 1 - as_numbers(scores)
            observations.append(measure.observe(measure.methods[0], scores, y, classes))
        if is_one_of_two:
            _check_direction(as_numbers(scores), title, holdout, of_first_class)
    return observations


def _check_not_labels(scores: np.ndarray, title: str, measure: Metric, classes: Labels) -> None:
    """Floats pass whatever their values, since a tree's probabilities can all be 0 or 1."""
    if scores.dtype.kind == "f":
        return
    found = set(scores.ravel().tolist())
    if len(found) > 1 and (found <= {0, 1} or found <= set(classes.tolist())):
        raise ValueError(
            f"{title} holds labels, but {measure.title} needs scores, such as "
            "predict_proba(X)[:, 1]. If these are scores, convert them to float."
        )


def _check_direction(scores: np.ndarray, title: str, holdout: Holdout, flipped: bool) -> None:
    """Warn if the scores fall with their class by more than four standard errors."""
    with np.errstate(all="ignore"):  # constant or infinite scores have no correlation
        correlation = np.corrcoef(scores, holdout.codes)[0, 1]
    if correlation * np.sqrt(len(scores)) < -4:
        other, positive = holdout.classes.tolist()
        if flipped:
            other, positive = positive, other
        warnings.warn(
            f"{title} is read as the scores of the class {positive!r}, but it is higher for "
            f"{other!r}. If it scores that class, pass y_true == {other!r} as the labels.",
            stacklevel=4,
        )


@contextmanager
def _naming(title: str) -> Iterator[None]:
    """Say which model an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{title}: {error}") from error
