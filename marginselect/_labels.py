"""Class labels and group ids as people hold them, turned into arrays that compare safely."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .bounds.arguments import Mask, Positions

type Labels = np.ndarray  # of numbers, strings or objects, as the user gave them

_MISSING = "missing values"
_EXACT_IN_FLOATS = 2**53
_ENOUGH_ROWS = 20  # among fewer, a class may well be absent by chance


def as_labels(y: ArrayLike, name: str) -> Labels:
    """Return `y` as a 1-D array of class labels, or say what is wrong with it."""
    labels = as_column(y, name)
    _check_present(labels, name)
    if labels.dtype == object:
        kinds = _kinds(labels)
        if len(kinds) > 1:
            raise ValueError(f"{name} mixes {' and '.join(sorted(kinds))}. Use one label type.")
        if kinds == {"numbers"}:
            labels = as_array(labels.tolist())
    if labels.dtype.kind == "f":
        _check_whole(labels, name)
    return labels


def dependent_groups(groups: ArrayLike | None, n_rows: int) -> Positions | None:
    """Number the groups from 0, in sorted order so that the order of the rows does not matter.

    None without groups, or if every row is a group of its own.
    """
    if groups is None:
        return None
    ids = as_column(groups, "groups")
    if len(ids) != n_rows:
        raise ValueError(f"groups has {len(ids)} entries for {n_rows} rows.")
    _check_present(ids, "groups")
    if ids.dtype == object and _kinds(ids) not in ({"numbers"}, {"strings"}):
        # 7 and "7" become one group: that is safe, where splitting a group gives false bounds.
        ids = np.fromiter(map(id_text, ids.tolist()), dtype=object)
    found, codes = encode(ids)
    return codes if len(found) < n_rows else None


def as_column(values: ArrayLike, name: str) -> Labels:
    """Return `values` as a 1-D array, with every value as it was given."""
    column = as_array(values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1 or not column.size:
        raise ValueError(
            f"{name} should be a 1d array with one label a row; got shape {column.shape} instead."
        )
    if not isinstance(column[0], Hashable):
        raise ValueError(f"{name} should have one value a row; got a {type(column[0]).__name__}.")
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return column


def as_array(values: ArrayLike) -> Labels:
    """`np.asarray`, unless it would turn a NaN or 1 into text, or round a large integer.

    Members of an Enum become their values, which estimators can sort.
    """
    array = objects = np.asarray(values)
    if isinstance(values, list | tuple) and array.dtype.kind in "fSU":
        if array.dtype.kind == "f" and not (np.abs(array) >= _EXACT_IN_FLOATS).any():
            return array
        objects = np.array(values, dtype=object)
    if objects.size and isinstance(objects.flat[0], Enum):
        plain = np.frompyfunc(lambda label: getattr(label, "value", label), 1, 1)(objects)
        return as_array(plain.tolist())
    if objects is not array and _kinds(objects) in ({"strings"}, {"bytes"}):
        return array
    return objects


def as_given(classes: Labels, y: ArrayLike) -> Labels:
    """The classes as members of the Enum that `y` holds, if it holds one."""
    first = np.asarray(y[:1] if isinstance(y, list | tuple) else y, dtype=object).flat[0]
    if not isinstance(first, Enum):
        return classes
    return np.fromiter(map(type(first), classes.tolist()), dtype=object)


def distinct(labels: Labels) -> Labels:
    """`np.unique`, without its slow sort of every object."""
    if labels.dtype == object:
        return np.fromiter(sorted(set(labels.tolist())), dtype=object)
    return np.unique(labels)


def encode(labels: Labels) -> tuple[Labels, Positions]:
    """The sorted distinct labels, and each row's position among them."""
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    values = distinct(labels)
    position = {value: index for index, value in enumerate(values)}
    return values, np.fromiter(map(position.__getitem__, labels.tolist()), np.intp, len(labels))


def check_same_kind(labels: Labels, name: str, reference: Labels, reference_name: str) -> None:
    """Refuse labels that write the classes of `reference` another way. New classes are fine.

    "Spam" never equals "spam", nor "1" 1, which would pass silently as a high error rate.
    """
    _check_same_type(labels, name, reference, reference_name)
    found, classes = distinct(labels.ravel()).tolist(), distinct(reference).tolist()
    is_complete = len(labels) >= _ENOUGH_ROWS or len(labels) == len(found)  # as `classes_` is
    cause = _other_spelling(found, classes) or _other_numbering(found, classes, is_complete)
    if not cause and is_complete and len(found) > 1 and set(found).isdisjoint(classes):
        cause = f"they share no label ({found[0]!a} and {found[1]!a}, against {classes[:3]!a})"
    if cause:
        raise ValueError(
            f"{name} does not write the classes as {reference_name} does: {cause}. "
            "Use the same labels for both."
        )


def mistakes(y_true: Labels, predicted: Labels, name: str) -> Mask:
    if predicted.shape != y_true.shape:
        raise ValueError(f"predict gave shape {predicted.shape} for {len(y_true)} rows.")
    if predicted.dtype == y_true.dtype and y_true.dtype.kind in "biU":
        return predicted != y_true  # such labels need no checking
    if has_missing(predicted):
        raise ValueError(f"{name} has missing answers (None, NaN or infinity).")
    _check_same_type(predicted, name, y_true, "y")
    if predicted.dtype.kind == "f":
        _check_whole(predicted, name)
    elif predicted.dtype == object:
        as_labels(predicted, name)
    return predicted != y_true


def misnamed_answers(answers: Labels, name: str, y_true: Labels, classes: Labels) -> str | None:
    """Describe how a model's answers write the classes another way, if they seem to.

    Raises ValueError for answers that cannot be labels of these classes at all.
    """
    times = Counter(answers.tolist())
    found, known = list(times), classes.tolist()
    if _kind(classes[0]) not in map(_kind, found):
        _check_same_type(answers, name, classes, "y_true")
    _check_whole(np.array([label for label in found if isinstance(label, float)]), name)
    is_complete = len(answers) >= _ENOUGH_ROWS
    cause = _other_spelling(found, known) or _other_numbering(found, known, is_complete)
    strays = Counter({label: times[label] for label in times.keys() - known})
    if cause or not strays or len(found) == 1 or times.keys() >= set(known):
        return cause
    # The model never names some class, so its most common other answer may stand for one.
    ((stray, _),) = strays.most_common(1)
    ((meant, n_rows),) = Counter(y_true[answers == stray].tolist()).most_common(1)
    if n_rows >= _ENOUGH_ROWS / 2 and n_rows > np.count_nonzero(y_true == meant) / 2:
        return f"it answers {stray!a} on most rows of the class {meant!a}"
    return None


def has_missing(values: Labels) -> bool:
    """Whether any value is None, NaN, infinite, or pandas' NA or NaT."""
    if values.dtype == object:
        return _MISSING in _kinds(values)
    return values.dtype.kind in "fmM" and not np.isfinite(values).all()


def _other_spelling(found: Iterable[Hashable], classes: list[Hashable]) -> str | None:
    """Describe a label among `found` that is no class but reads like one, if there is any."""
    strays = set(found).difference(classes)
    if not strays:
        return None
    class_texts = {label: _as_text(label) for label in classes}
    stray_texts = {label: _as_text(label) for label in sorted(strays, key=repr)}
    for difference, simplify in _SPELLINGS:
        simplified = {label: simplify(text) for label, text in class_texts.items()}
        class_of = {text: label for label, text in simplified.items()}
        if len(class_of) < len(classes):  # the classes differ in just this way, so it matters
            continue
        class_texts = simplified
        stray_texts = {label: simplify(text) for label, text in stray_texts.items()}
        for label, text in stray_texts.items():
            if text in class_of:
                return f"it has {label!a} for {class_of[text]!a}, which differs in {difference}"
    return None


def _other_numbering(
    found: list[Hashable], classes: list[Hashable], is_complete: bool
) -> str | None:
    """Describe how the labels `found` number the classes differently, if they do.

    A shift by one is believed only if `found` can be expected to hold every class.
    """
    try:
        ours, theirs = _numbers(classes), _numbers(found)
    except TypeError, ValueError:
        return None
    if len(ours) < 2 or len(ours) != len(theirs):
        return None
    is_signed = sorted([ours, theirs]) == [[-1, 1], [0, 1]]
    shifts = set(np.subtract(theirs, ours))
    is_shifted = shifts in ({-1}, {1}) and is_complete
    if is_signed or is_shifted:
        return f"it numbers them {_numbering(theirs)} in place of {_numbering(ours)}"
    return None


def _kind(value: object) -> str:
    """What sort of label this is, in the plural. Labels of different sorts are never equal."""
    if isinstance(value, str):
        return "strings"
    if isinstance(value, bytes):
        return "bytes"
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return _MISSING
    if isinstance(value, Real | np.bool_):
        return _MISSING if value in (np.inf, -np.inf) else "numbers"
    return f"{type(value).__name__} objects"


def _kinds(values: Labels) -> set[str]:
    return set(map(_kind, set(values.ravel().tolist())))


def _check_present(labels: Labels, name: str) -> None:
    if has_missing(labels):
        raise ValueError(
            f"{name} has missing labels (None, NaN or infinity). Drop or fill those rows."
        )


def _check_same_type(labels: Labels, name: str, reference: Labels, reference_name: str) -> None:
    kind, reference_kind = _kind(labels.flat[0]), _kind(reference[0])
    if kind != reference_kind:
        raise ValueError(
            f"{name} holds {kind} but {reference_name} holds {reference_kind}. "
            "Use the same label type for both."
        )


def _check_whole(labels: Labels, name: str) -> None:
    if (labels != np.rint(labels)).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous. Class labels are needed, not "
            "probabilities or regression targets."
        )


def id_text(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return _as_text(value)


def _as_text(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(label)


def _numbers(labels: list[Hashable]) -> list[float]:
    return sorted(np.array(labels, dtype=object).astype(float).tolist())


def _numbering(numbers: list[float]) -> str:
    if len(numbers) == 2:
        return f"{numbers[0]:g}/{numbers[1]:g}"
    return f"from {numbers[0]:g} to {numbers[-1]:g}"


def _without_spaces(text: str) -> str:
    visible = re.sub("[\x00\u200b\u2060\ufeff]", "", text)
    return " ".join(visible.split())


def _without_punctuation(text: str) -> str:
    """Signs inside or after a label stay, since "A+" and "A-" are not "A"."""
    text = text.removesuffix(".")
    quoted = re.fullmatch(r"""b?\[?(["'`*]+)(.*?)\.?\1\]?""", text)
    if quoted:
        text = quoted[2]
    return re.sub(r"(?<=[^\W\d])[_-](?=[^\W\d])", " ", text)


def _as_number(text: str) -> str:
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    whole = re.fullmatch(r"\+?(-?)0*(\d+)(\.0*)?", text)
    if whole:
        return whole[1] + whole[2]
    return text


# Each way in which two labels can differ and read alike, with a function that removes it.
_SPELLINGS: list[tuple[str, Callable[[str], str]]] = [
    ("type", str),
    ("whitespace", _without_spaces),
    ("Unicode form", lambda text: unicodedata.normalize("NFKC", text)),
    ("case", str.casefold),
    ("punctuation", _without_punctuation),
    ("how the number is written", _as_number),
]
