"""Where each candidate stands, as the text, the HTML and the plot all report it."""

import math
from enum import StrEnum

from .certificate import Certificate


class Verdict(StrEnum):
    SELECTED = "selected"
    BETTER = "provably better"
    CONTENDER = "contender"
    RULED_OUT = "ruled out"
    UNJUDGED = ""  # the certificate compares no candidates
    FAILED = "failed"
    UNFINISHED = "not run or timed out"
    DROPPED = "dropped in the race"


def compares(certificate: Certificate) -> bool:
    """Whether the certificate says anything about who is best under the scorer that picked."""
    return certificate.compares and not certificate.withheld


def shown_losses(certificate: Certificate) -> tuple[float, ...]:
    """Each candidate's loss, or without all the labels its loss minus the pick's."""
    return certificate.loss_differences or certificate.errors


def standings(certificate: Certificate) -> dict[int, Verdict]:
    """Each candidate's standing by position, in the order that chose the pick.

    Those that could not be picked follow, and the unscored come last. Of several equal candidates,
    only one is listed.
    """
    losses, ineligible = shown_losses(certificate), set(certificate.ineligible)
    merits = (
        certificate.mean_scores
        or certificate.unbounded_scores.get(certificate.unbounded_scorer or "")
        or [-loss for loss in losses]
    )

    def place(index: int) -> tuple[bool, float, bool]:
        shortfall = math.inf if math.isnan(merits[index]) else -merits[index]
        return index in ineligible, shortfall, index != certificate.best_index

    unscored = [index for index, loss in enumerate(losses) if math.isnan(loss)]
    scored = sorted((index for index, loss in enumerate(losses) if not math.isnan(loss)), key=place)

    if compares(certificate):
        found = dict.fromkeys(scored, Verdict.RULED_OUT)
        for index in found.keys() & certificate.contenders:
            found[index] = Verdict.CONTENDER
        if certificate.better_rival is not None:
            found[certificate.better_rival] = Verdict.BETTER
    else:
        found = dict.fromkeys(scored, Verdict.UNJUDGED)
    found |= dict.fromkeys(unscored, Verdict.FAILED)
    found |= dict.fromkeys(certificate.unfinished, Verdict.UNFINISHED)
    found |= dict.fromkeys(certificate.dropped, Verdict.DROPPED)
    found[certificate.best_index] = Verdict.SELECTED
    repeats = dict(certificate.repeats)
    if certificate.best_index in repeats:
        repeats[repeats.pop(certificate.best_index)] = certificate.best_index
    return {index: standing for index, standing in found.items() if index not in repeats}


def scored(certificate: Certificate) -> dict[int, Verdict]:
    """The `standings` of the candidates that have a score."""
    losses = shown_losses(certificate)
    return {
        index: own for index, own in standings(certificate).items() if not math.isnan(losses[index])
    }


def unscored(certificate: Certificate) -> str:
    """The candidates that have no score, as in "2 failed, 30 dropped in the race"."""
    everyone = list(standings(certificate).values())
    parts = []
    for standing in (Verdict.DROPPED, Verdict.FAILED, Verdict.UNFINISHED):
        if standing in everyone:
            parts.append(f"{everyone.count(standing):,} {standing}")
    if certificate.repeats:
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
