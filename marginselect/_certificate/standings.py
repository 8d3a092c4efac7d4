"""Where each candidate stands, as the text, the HTML and the plot all report it."""

import math
from enum import StrEnum

from .certificate import Certificate


class Verdict(StrEnum):
    SELECTED = "selected"
    VARIANT = "same model as the pick"
    BETTER = "provably better"
    CONTENDER = "contender"
    RULED_OUT = "ruled out"
    UNJUDGED = ""  # the certificate compares no candidates
    FAILED = "failed"
    UNFINISHED = "not run or timed out"
    DROPPED = "dropped in the race"


def shown_losses(certificate: Certificate) -> tuple[float, ...]:
    """Each candidate's loss, or without all the labels its loss minus the pick's."""
    return certificate.loss_differences or certificate.errors


def variants(certificate: Certificate) -> set[int]:
    """Repeats that other scorers can tell apart, as recall can the thresholds that AUC cannot."""
    repeats = set(certificate.repeats)
    in_all = repeats.intersection(*(other.repeats for other in certificate.others.values()))
    return {late for late, _ in repeats - in_all}


def standings(certificate: Certificate) -> dict[int, Verdict]:
    """Each candidate's standing by position, in the order that chose the pick.

    Those that could not be picked follow, and the unscored come last. Only the foremost of several
    equal candidates is listed, except for the pick's `variants`.
    """
    pick, losses = certificate.best_index, shown_losses(certificate)
    ineligible, first = set(certificate.ineligible), dict(certificate.repeats)
    merits = (
        certificate.mean_scores
        or certificate.unbounded_scores.get(certificate.unbounded_scorer or "")
        or [-loss for loss in losses]
    )
    required = dict(certificate.requirements)
    ties = [own.errors for name, own in certificate.others.items() if name not in required]

    def place(index: int) -> list[float]:
        keys = [math.isnan(losses[index]), index in ineligible, -merits[index], index != pick]
        keys += [column[index] for column in (losses, *ties)]
        return [math.inf if math.isnan(key) else key for key in keys]

    found = {}
    contenders, distinct = set(certificate.contenders), variants(certificate)
    absent = dict.fromkeys(certificate.unfinished, Verdict.UNFINISHED)
    absent |= dict.fromkeys(certificate.dropped, Verdict.DROPPED)
    own = first.get(pick, pick)
    listed = {own}
    for index in sorted(range(len(losses)), key=place):
        original = first.get(index, index)
        if index == pick:
            found[index] = Verdict.SELECTED
        elif original == own and (index in distinct or index == own and pick in distinct):
            found[index] = Verdict.VARIANT
        elif original in listed:
            continue
        elif math.isnan(losses[index]):
            found[index] = absent.get(index, Verdict.FAILED)
        elif certificate.withheld or not certificate.compares:
            found[index] = Verdict.UNJUDGED
        elif original == certificate.better_rival:
            found[index] = Verdict.BETTER
        else:
            found[index] = Verdict.CONTENDER if index in contenders else Verdict.RULED_OUT
        listed.add(original)
    return found


def scored(certificate: Certificate) -> dict[int, Verdict]:
    """The `standings` of the candidates that have a score."""
    losses = shown_losses(certificate)
    return {
        index: own for index, own in standings(certificate).items() if not math.isnan(losses[index])
    }


def unscored(certificate: Certificate) -> str:
    """The candidates that have no score, as in "2 failed, 30 dropped in the race"."""
    found = standings(certificate)
    everyone = list(found.values())
    if variants(certificate):  # these count as candidates, each as its model stands
        first = dict(certificate.repeats)
        by_model = {first.get(index, index): own for index, own in found.items()}
        everyone = [by_model[first.get(index, index)] for index in range(len(certificate.names))]
    parts = []
    for standing in (Verdict.DROPPED, Verdict.FAILED, Verdict.UNFINISHED):
        if standing in everyone:
            parts.append(f"{everyone.count(standing):,} {standing}")
    if certificate.repeats and not variants(certificate):
        parts.append(f"{len(certificate.repeats):,} repeated")
    return ", ".join(parts)


def field(certificate: Certificate) -> str:
    """Whom the pick is compared with, as the end of "the best ..."."""
    everyone = set(standings(certificate).values())
    noun = "candidate"
    if certificate.dropped:
        noun = "finalist"
    if Verdict.UNFINISHED in everyone:
        return f"{noun} that finished"
    if Verdict.FAILED in everyone:
        return f"{noun} that did not fail"
    return noun
