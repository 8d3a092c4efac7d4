"""Where each candidate stands, as the text, the HTML and the plot all report it."""

import math
from enum import StrEnum

from .findings import Findings


class Standing(StrEnum):
    SELECTED = "selected"
    BETTER = "provably better"
    CONTENDER = "contender"
    RULED_OUT = "ruled out"
    UNJUDGED = ""  # the certificate compares no candidates
    FAILED = "failed"
    UNFINISHED = "not run or timed out"
    DROPPED = "dropped in the race"


def compares(certificate: Findings) -> bool:
    """Whether the certificate says anything about who is best under the scorer that picked."""
    return certificate.compares and not certificate.withheld


def standings(certificate: Findings) -> dict[int, Standing]:
    """Each candidate's standing by position, from the lowest loss up, with the unscored last.

    Of several equal candidates, only one is listed.
    """
    errors = certificate.errors
    scored, unscored = [], []
    for index, error in enumerate(errors):
        if math.isnan(error):
            unscored.append(index)
        else:
            scored.append(index)
    scored.sort(key=errors.__getitem__)

    if compares(certificate):
        found = dict.fromkeys(scored, Standing.RULED_OUT)
        for index in found.keys() & certificate.contenders:
            found[index] = Standing.CONTENDER
        if certificate.better_rival is not None:
            found[certificate.better_rival] = Standing.BETTER
    else:
        found = dict.fromkeys(scored, Standing.UNJUDGED)
    found |= dict.fromkeys(unscored, Standing.FAILED)
    found |= dict.fromkeys(certificate.unfinished, Standing.UNFINISHED)
    found |= dict.fromkeys(certificate.dropped, Standing.DROPPED)
    found[certificate.best_index] = Standing.SELECTED
    repeats = dict(certificate.repeats)
    if certificate.best_index in repeats:
        repeats[repeats.pop(certificate.best_index)] = certificate.best_index
    return {index: standing for index, standing in found.items() if index not in repeats}


def unscored(certificate: Findings) -> str:
    """The candidates that have no score, as in "2 failed, 30 dropped in the race"."""
    everyone = list(standings(certificate).values())
    parts = []
    for standing in (Standing.DROPPED, Standing.FAILED, Standing.UNFINISHED):
        if standing in everyone:
            parts.append(f"{everyone.count(standing):,} {standing}")
    if certificate.repeats:
        parts.append(f"{len(certificate.repeats):,} repeated")
    return ", ".join(parts)


def field(certificate: Findings) -> str:
    """Whom the pick is compared with, as the end of "the best ..."."""
    everyone = set(standings(certificate).values())
    noun = "candidate"
    if certificate.dropped:
        noun = "finalist"
    if Standing.UNFINISHED in everyone:
        return f"{noun} that finished"
    if Standing.FAILED in everyone:
        return f"{noun} that did not fail"
    return noun
