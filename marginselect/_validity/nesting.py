"""What an unfitted selector is told of its enclosure, for a worker where it cannot look."""

from dataclasses import replace

from .adoption import saw_validation_rows
from .enclosure import Enclosure, kept_groups
from .stack import cross_validation_with_groups


def around_candidates(enclosure: Enclosure, n_candidates: int) -> Enclosure:
    """What encloses each candidate of a selector that itself has this enclosure."""
    flaw = enclosure.flaw
    if enclosure.steps:
        flaw = saw_validation_rows(enclosure.steps[-1], "another selector stands between them")
    return Enclosure(enclosure.n_settings * n_candidates, flaw)


def around_clone(outer: Enclosure | None) -> Enclosure | None:
    """What encloses a clone that is being made of a selector that has been told `outer`."""
    holder = cross_validation_with_groups()
    if holder is None:
        return outer
    return replace(outer or Enclosure(), groups_holder=holder)


def within(enclosure: Enclosure, outer: Enclosure | None, groups: object) -> Enclosure:
    """The enclosure found on the call stack, joined with what the selector was told before."""
    if outer is None:
        return enclosure
    n_settings = enclosure.n_settings * outer.n_settings
    flaw = enclosure.flaw or outer.flaw
    if flaw is None and groups is None and outer.groups_holder is not None:
        flaw = kept_groups(outer.groups_holder)
    return replace(enclosure, n_settings=n_settings, flaw=flaw)
