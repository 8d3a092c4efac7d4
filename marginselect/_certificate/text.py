"""A certificate in a few plain sentences."""

import math
import textwrap

from . import units
from .caveats import caveats
from .certificate import Certificate
from .names import brief_names, harmless, shorten
from .standings import Verdict, compares, field, standings, unscored
from .units import count, title

_CONTENDERS_NAMED = 5
_ROOM_FOR_CONTENDERS = 240  # characters


def as_text(certificate: Certificate) -> str:
    wrapper = textwrap.TextWrapper(96, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, sentences(certificate)))


def sentences(certificate: Certificate) -> list[str]:
    said = []
    if certificate.unbounded_scorer is not None:
        said.append(
            f"The scorer that picked, {shorten(certificate.unbounded_scorer)}, has no bound here, "
            "so this certificate is about error rate and compares no candidates."
        )
    said.append(_selection(certificate))
    if certificate.withheld:
        return said + _withholding(certificate, certificate.withheld)
    if certificate.requirements:
        said.append(requirement(certificate))
    said += _bounds(certificate)
    if compares(certificate):
        said += _comparison(certificate)
    elif certificate.unbounded_scorer is None and len(certificate.names) > 1:
        said.append(
            f"There is no bound on a difference in {title(certificate)}, so this certificate "
            "compares no candidates."
        )
    said.append(_assumption(certificate))
    return said + caveats(certificate)


def _selection(certificate: Certificate) -> str:
    (name,) = brief_names(certificate.names, [certificate.best_index], 100)
    candidates = count(len(certificate.names), "candidate")
    absent = unscored(certificate)
    if absent:
        candidates += f" ({absent})"
    rows = count(certificate.n_rows, "validation row")
    if certificate.grouped:
        rows += f" in {count(certificate.n_validation, 'group')}"
    return f"Selected {name} from {candidates} on {rows}."


def _withholding(certificate: Certificate, reason: str) -> list[str]:
    return [
        f"{_observation(certificate)} That figure may be far too good.",
        f"The bounds are withheld: {harmless(reason)}",
        f"The model still predicts, but nothing is claimed about its true {title(certificate)} "
        "or about which candidate is the best.",
    ]


def requirement(certificate: Certificate) -> str:
    by_scorer = dict(certificate.others)
    if certificate.unbounded_scorer is None:  # with weights, `others` has "accuracy" unweighted
        by_scorer[certificate.scorer] = certificate
    targets = []
    for scorer, score in certificate.requirements:
        required = by_scorer[scorer]
        targets.append(f"{title(required)} is provably {units.target(required, score)}")
    return f"Only candidates whose {' and whose '.join(targets)} could be picked."


def _bounds(certificate: Certificate) -> list[str]:
    _, *others = units.reported(certificate)
    if not all(other.is_error_rate for other in others):
        seen, bounds = [], []
        for part in (certificate, *others):
            seen.append(f"{title(part)} {_observed(part)}")
            bounds.append(f"{title(part)} {units.limit(part)}")
        return [
            f"On those rows it had {', '.join(seen)}.",
            f"Allowing for the selection, it truly has {', '.join(bounds)}.",
        ]
    said = (
        f"{_observation(certificate)} Allowing for the selection, its true {title(certificate)} "
        f"is {units.limit(certificate)}"
    )
    for other in others:
        said += f", and its true {title(other)} is {units.limit(other)}"
    return [f"{said}."]


def _observation(certificate: Certificate) -> str:
    return f"Its {title(certificate)} on those rows was {_observed(certificate)}."


def _observed(certificate: Certificate) -> str:
    return units.observed(certificate, certificate.errors[certificate.best_index])


def _comparison(certificate: Certificate) -> list[str]:
    if sum(not math.isnan(certificate.errors[index]) for index in standings(certificate)) == 1:
        return []  # there was nobody to compare it with
    rivals = []
    for index, standing in standings(certificate).items():
        if standing in (Verdict.CONTENDER, Verdict.BETTER):
            rivals.append(index)
    measure = title(certificate)
    if not rivals:
        better = "lower" if certificate.lower_is_better else "higher"
        return [f"It is the best {field(certificate)}: none has a {better} true {measure}."]

    worse = f"{units.gap(certificate)} worse"
    if not certificate.is_error_rate or certificate.others:
        worse += f" in {measure}"
    best = field(certificate)
    if certificate.requirements:
        best += ", counting those that could not be picked"
    said = [f"It is at most {worse} than the truly best {best}."]
    if certificate.better_rival is not None:
        (name,) = brief_names(certificate.names, [certificate.better_rival], 100)
        aside = "Leaving the requirements aside, it" if certificate.requirements else "It"
        said.append(f"{aside} is not the best: {name} is provably better.")
    # Under requirements, the contenders would mostly be candidates that did not meet them.
    if rivals != [certificate.better_rival] and not certificate.requirements:
        others = count(len(rivals), "other candidate")
        said.append(f"{others} may still be the best: {_listed(certificate, rivals)}.")
    return said


def _listed(certificate: Certificate, rivals: list[int]) -> str:
    names = brief_names(certificate.names, rivals[:_CONTENDERS_NAMED], 60)
    while len(names) > 1 and sum(map(len, names)) > _ROOM_FOR_CONTENDERS:
        names.pop()
    if len(rivals) > len(names):
        names.append(f"and {len(rivals) - len(names):,} more")
    return "; ".join(names)


def _assumption(certificate: Certificate) -> str:
    unit = "groups" if certificate.grouped else "rows"
    return (
        f"Each claim holds with {units.confidence(certificate)} confidence, provided the "
        f"validation {unit} are independent draws from the population and no candidate has seen "
        "them."
    )
