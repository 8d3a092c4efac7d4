"""Which column of a model's table belongs to which class."""

import re
from collections.abc import Sequence
from itertools import takewhile


def class_columns(
    names: Sequence[object], listed: Sequence[object], classes: Sequence[object]
) -> list[int]:
    """The column of each of the sorted `classes`.

    Columns that have no `names`, or only running numbers, are in the order `listed`.
    """
    place = {label: column for column, label in enumerate(listed)}
    in_order = [place[label] for label in classes]
    if not names:
        return in_order
    keys, texts = _distinctive(names), list(map(str, classes))
    by_name = _matched(list(map(str, names)), texts) or _matched(keys, _distinctive(classes))
    numbers = list(map(str, range(len(names) + 1)))
    if keys in (numbers[:-1], numbers[1:]):
        if _matched(keys, [text.removesuffix(".0") for text in texts]) not in (None, in_order):
            raise ValueError(
                "Its columns are numbered, and the numbers name the classes in another order than "
                "labels= or sorting does. Pass labels= in the order of the columns, and an array."
            )
        return in_order
    if not by_name:
        raise ValueError(
            f"Its columns {list(names[:10])} do not name the classes {list(classes[:10])}. Rename "
            "them, or pass an array with its columns in sorted order, or in that of labels=."
        )
    return by_name


def _matched(names: list[str], classes: list[str]) -> list[int] | None:
    place = {name: column for column, name in enumerate(names)}
    if len(place) < len(classes) or place.keys() != set(classes):
        return None
    return [place[label] for label in classes]


def _distinctive(names: Sequence[object]) -> list[str]:
    """What tells the names apart: "P(Cat)" and "P(Dog)" become "cat" and "dog"."""
    texts = []
    for name in names:
        text = str(name).casefold().replace("false", "0").replace("true", "1")
        texts.append(re.sub(r"[\s_]|-(?=[^\W\d])", "", text))
    start = _n_shared(texts)
    end = _n_shared([text[start:][::-1] for text in texts])
    return [text[start : len(text) - end] for text in texts]


def _n_shared(texts: list[str]) -> int:
    """The length of the beginning that all have in common."""
    alike = (len(set(characters)) == 1 for characters in zip(*texts, strict=False))
    return sum(takewhile(bool, alike))
