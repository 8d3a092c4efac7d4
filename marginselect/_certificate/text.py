"""A certificate in a few plain sentences."""

import math
import textwrap

from . import units
from .caveats import caveats
from .certificate import Certificate
from .names import brief_names, harmless, shorten
from .standings import Verdict, field, scored, shown_losses, standings, unscored, variants
from .tables import TextTable, required, scorer_table, subgroup_table
from .units import count, title

_CONTENDERS_NAMED = 5
_ROOM_FOR_CONTENDERS = 240  # characters


def as_text(certificate: Certificate) -> str:
    wrapper = textwrap.TextWrapper(96, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(
        wrapper.fill(part) if isinstance(part, str) else textwrap.indent(aligned(part), "  ")
        for part in statements(certificate)
    )


def aligned(table: TextTable) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "   ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in table
    )


def statements(certificate: Certificate) -> list[str | TextTable]:
    said: list[str | TextTable] = []
    if certificate.unbounded_scorer is not None:
        said.append(
            f"The scorer that picked, {shorten(certificate.unbounded_scorer)}, has no bound here, "
            "so this certificate is about error rate and compares no candidates."
        )
    said.append(_selection(certificate))
    if certificate.withheld:
        return [*said, *_withholding(certificate, certificate.withheld)]
    said += requirements(certificate)
    said += _bounds(certificate)
    said += lead(certificate)
    if not certificate.on_test_rows:
        said += _comparison(certificate)
    if certificate.subgroups:
        said.append("By subgroup, with bounds that hold for all the subgroups together:")
        said.append(subgroup_table(certificate.subgroups))
    return [*said, _assumption(certificate), *caveats(certificate)]


def _selection(certificate: Certificate) -> str:
    (name,) = brief_names(certificate.names, [certificate.best_index], 100)
    candidates = count(len(certificate.names), "candidate")
    absent = unscored(certificate)
    if absent:
        candidates += f" ({absent})"
    rows = count(certificate.n_rows, f"{units.rows(certificate)} row")
    if certificate.grouped:
        rows += f" in {count(certificate.n_validation, 'group')}"
    if certificate.on_test_rows:
        return f"Tested the model that predicts, {name}, on {rows}."
    return f"Selected {name} from {candidates} on {rows}."


def _withholding(certificate: Certificate, reason: str) -> list[str]:
    said = [
        f"The bounds are withheld: {harmless(reason)}",
        f"The model still predicts, but nothing is claimed about its true {title(certificate)} "
        "or about which candidate is the best.",
    ]
    if certificate.loss_differences:
        return said
    return [f"{_observation(certificate)} That figure may be far too good.", *said]


def requirements(certificate: Certificate) -> list[str]:
    """Before a pick, requirements say who may be picked. On test rows, they are checked."""
    targets, checks = [], []
    for name, part, score in required(certificate):
        if part is None or part.loss_differences:
            checks.append(f"The requirement on {shorten(name)} cannot be checked on these rows.")
            continue
        outcome = "is not met on these rows"
        if part.score_bound >= score:
            outcome = "is provably met"
        elif part.scores[part.best_index] >= score:
            outcome = "is met on these rows, but not provably"
        checks.append(f"The requirement of {title(part)} {units.target(part, score)} {outcome}.")
        targets.append(f"{title(part)} is provably {units.target(part, score)}")
    if certificate.on_test_rows or not targets:
        return checks
    return [f"Only candidates whose {' and whose '.join(targets)} could be picked."]


def _bounds(certificate: Certificate) -> list[str | TextTable]:
    if certificate.loss_differences:
        return [
            f"{certificate.n_unlabelled:,} of those rows have no label, and the models agree on "
            f"them. That is enough to compare them, but nothing is claimed about the "
            f"{title(certificate)} itself."
        ]
    _, *others = units.reported(certificate)
    its = "Its" if certificate.on_test_rows else "Allowing for the selection, its"
    if certificate.unbounded_scores or not all(other.is_error_rate for other in others):
        return [f"{its} scores are:", scorer_table(certificate)]
    said = (
        f"{_observation(certificate)} {its} true {title(certificate)} is {units.limit(certificate)}"
    )
    for other in others:
        said += f", and its true {title(other)} is {units.limit(other)}"
    return [f"{said}."]


def _observation(certificate: Certificate) -> str:
    if units.is_undefined(certificate):
        return f"Those rows lack a class that {title(certificate)} needs."
    observed = units.observed(certificate, certificate.errors[certificate.best_index])
    return f"Its {title(certificate)} on those rows was {observed}."


def lead(certificate: Certificate) -> list[str]:
    against, bound = certificate.against, certificate.lead_bound
    if against is None or bound is None:
        return []
    (name,) = brief_names(certificate.names, [against], 100)
    first = dict(certificate.repeats)
    if first.get(against, against) == first.get(certificate.best_index, certificate.best_index):
        pair = {against, certificate.best_index}
        if len(pair) == 2 and pair & variants(certificate):
            return [
                f"It is {name} at another threshold, so it has no lead in {title(certificate)}."
            ]
        return ["It is itself the model to beat, so it has no lead."]
    if math.isinf(bound):
        cause = (
            "has no score"
            if math.isnan(shown_losses(certificate)[against])
            else "cannot be compared by this scorer"
        )
        return [f"No lead is claimed over {name}, which {cause}."]
    verdict = "provably better" if bound > 0 else "not shown to be better"
    if certificate.better_rival == against:
        verdict = "provably worse"
    return [f"It is {verdict} than {name}: {units.lead(certificate)} in {title(certificate)}."]


def _comparison(certificate: Certificate) -> list[str]:
    is_alone = set(scored(certificate).values()) <= {Verdict.SELECTED, Verdict.VARIANT}
    if is_alone or certificate.unbounded_scorer is not None:
        return []
    if not certificate.compares:
        return [
            f"There is no bound on a difference in {title(certificate)}, so this certificate "
            "compares no candidates."
        ]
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
    if certificate.better_rival not in (None, certificate.against):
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
    unseen = "no candidate has seen them"
    if certificate.on_test_rows:
        unseen = "had no part in training or choosing a model"
    return (
        f"Each claim holds with {units.confidence(certificate)} confidence, provided the "
        f"{units.rows(certificate)} {unit} are independent draws from the population and {unseen}."
    )
