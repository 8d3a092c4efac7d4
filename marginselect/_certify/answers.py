"""Predicted labels: their observations, and answers that are no class."""

import warnings

import numpy as np

from .._certificate.units import count
from .._labels import Labels, has_missing, misnamed_answers
from .._metrics import Holdout, Metric, Observations
from .._metrics.holdout import class_codes
from ..bounds.arguments import Mask, Positions
from .tables import OUR_FILES, Block, each_model, naming

_CELLS_SCREENED = 500_000
_ROWS_SCREENED = 200  # at least, of all rows and again of the rarest class


def observe_answers(
    blocks: list[Block], measure: Metric, holdout: Holdout, declared: bool
) -> Observations:
    y, classes = holdout.labels, holdout.classes
    screened = _screened_rows(holdout, sum(len(block.titles) for block in blocks))
    observations: list[np.ndarray] = []
    for titles, answers, *_ in blocks:
        if answers.ndim != 2:
            raise ValueError(f"{titles[0]} is a table, but this metric needs one label a row.")
        try:
            wrong = answers != y[:, None]
        except TypeError:  # pandas.NA has no truth value; the check of the answers will name it
            wrong = np.ones(answers.shape, dtype=bool)
        for column in _straying_columns(answers, wrong, classes, screened):
            _check_answers(answers[:, column], titles[column], holdout, declared)
        if measure.observes_mistakes and len(blocks) == 1:
            return wrong.T
        if measure.observes_mistakes:
            observations.extend(wrong.T)
            continue
        for title, given in zip(titles, answers.T, strict=True):
            with naming(title):
                observations.append(measure.observe("predict", given, y, classes))
    return observations


def check_agreement(blocks: list[Block], unlabelled: Mask) -> None:
    """A row can go without a label only if several models give it one and the same answer."""
    answers = [given[unlabelled] for _, given in each_model(blocks)]
    if len(answers) == 1 or any(own.ndim > 1 or has_missing(own) for own in answers):
        raise ValueError(
            "y_true has missing labels (None, NaN or infinity). That is allowed only on rows where "
            "two or more models all predict the same label."
        )
    needed = np.flatnonzero(unlabelled)[np.any([own != answers[0] for own in answers], axis=0)]
    if needed.size:
        raise ValueError(
            f"y_true has missing labels on {count(len(needed), 'row')} where the models disagree, "
            f"at the positions {str(needed[:20].tolist())[1:-1]}{', ...' * (len(needed) > 20)}. "
            "Label every row on which any two models differ."
        )
    if unlabelled.all():
        raise ValueError("y_true has only missing labels, and the models agree on every row.")


def _screened_rows(holdout: Holdout, n_models: int) -> Positions | slice:
    """The rows searched for stray answers. In a large table, those that a sample misses are few."""
    n_rows = max(_ROWS_SCREENED, _CELLS_SCREENED // n_models)
    if holdout.n_rows <= n_rows:
        return slice(None)
    sizes = np.where(holdout.class_rows > 0, holdout.class_rows, holdout.n_rows + 1)
    rarest = np.flatnonzero(holdout.codes == sizes.argmin())[:_ROWS_SCREENED]
    return np.append(rarest, np.random.default_rng(0).integers(holdout.n_rows, size=n_rows))


def _straying_columns(
    answers: Labels, wrong: Mask, classes: Labels, rows: Positions | slice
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
        warnings.warn(message, skip_file_prefixes=OUR_FILES)
    elif cause:
        raise ValueError(
            f"{title} does not write the classes as y_true does: {cause}. Convert its answers, or "
            "pass labels= with all the classes to count any other answer as wrong."
        )


def warn_of_possible_class(pick: tuple[str, Labels], holdout: Holdout) -> None:
    """An average over classes would be wrong to leave out a real class that has no row."""
    title, answers = pick
    if (class_codes(answers, holdout.classes) == len(holdout.classes)).any():
        warnings.warn(
            f"The pick, {title}, gives answers that are not in y_true. They count as wrong, and "
            f"the bounds are on the {len(holdout.classes)} classes in y_true only. Pass labels= "
            "to say what all the classes are.",
            skip_file_prefixes=OUR_FILES,
        )
