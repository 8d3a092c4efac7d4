"""Users' names and messages, made short and safe to show."""

import re
from collections import Counter
from collections.abc import Sequence

# Control characters, changes of text direction, and code points that XML or UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_GAP = "... "
_SETTING = re.compile(r"[^(]*\((\.\.\. )?\w+=")
_FRACTION = re.compile(r"(?<==)(?!0\.99)-?\d{1,3}\.\d+(e-\d+)?(?=[,)])")
_ROOM_FOR_PARAMETERS = 320  # characters; any parameter that varies may be the one that matters


def harmless(text: str) -> str:
    """`text` on one line, with whatever could steer a terminal or break an SVG spelled out."""
    one_line = " ".join(text.split())
    return _UNSAFE.sub(lambda unsafe: unsafe[0].encode("unicode_escape").decode(), one_line)


def shorten(text: str, width: int = 80) -> str:
    """`harmless(text)` with its middle cut out, if it is longer than `width`."""
    text = harmless(text)
    if len(text) <= width:
        return text
    head = width // 3
    tail = width - head - len("...")
    return f"{text[:head]}...{text[-tail:]}"


def brief_names(names: Sequence[str], shown: Sequence[int], width: int) -> list[str]:
    """The names at the positions `shown`, short but still telling the candidates apart.

    A name above `width` loses the parts that its whole family shares, such as fixed parameters,
    and keeps three digits of each parameter that is left. One that is still too long is cut, and
    gets its position so that it can be looked up.
    """
    shared = _shared_parts(names)
    briefs = []
    for index in shown:
        name = harmless(names[index])
        if len(name) > width:
            name = _FRACTION.sub(lambda number: f"{float(number[0]):.3g}", _without(shared, name))
        briefs.append(name)
    times = Counter(briefs)
    for place, (index, name) in enumerate(zip(shown, briefs, strict=True)):
        room = max(2 * width, _ROOM_FOR_PARAMETERS if _SETTING.match(name) else 0)
        if len(name) > room or times[name] > 1:
            position = f" (position {index})"
            briefs[place] = shorten(name, room - len(position)) + position
    return briefs


def _parts(name: str) -> list[str]:
    """The family, then each parameter of "svc(C=1, gamma=2)"; or the words of any other name."""
    if _SETTING.match(name):
        return re.split(r"(?<=\()|(?<=, )", name)
    return re.split(r"(?<=[ /_-])", name)


def _shared_parts(names: Sequence[str]) -> dict[str, set[str]]:
    """For each family of several names, the parts that all of them have."""
    members: dict[str, list[set[str]]] = {}
    for name in names:
        family, *parts = _parts(harmless(name))
        members.setdefault(family, []).append(set(parts))
    return {family: set.intersection(*sets) for family, sets in members.items() if len(sets) > 1}


def _without(shared: dict[str, set[str]], name: str) -> str:
    family, *parts = _parts(name)
    kept = [family]
    for part in parts:
        if part not in shared.get(family, ()):
            kept.append(part)
        elif kept[-1] != _GAP:
            kept.append(_GAP)
    brief = "".join(kept).rstrip()
    if name.endswith(")") and kept[-1] == _GAP:
        return f"{brief})"
    return brief
