"""Certificates that claim less, for validation rows that are in doubt."""

import math
from dataclasses import replace

from .certificate import Certificate


def weaker(on_all_rows: Certificate, without_copies: Certificate, n_copies: int) -> Certificate:
    """The first certificate, keeping only what the second one claims too."""
    others = {}
    for name, other in on_all_rows.others.items():
        others[name] = weaker(other, without_copies.others[name], n_copies)
    subgroups, remaining = {}, without_copies.subgroups
    for key, own in on_all_rows.subgroup_items:
        if key in remaining and _scorers(remaining[key]) == _scorers(own):
            subgroups[key] = weaker(own, remaining[key], own.n_rows - remaining[key].n_rows)
        else:
            subgroups[key] = withhold(own, "too many rows of this subgroup may be copies.")
    better_rival, lead_bound = None, None
    if on_all_rows.better_rival == without_copies.better_rival:
        better_rival = on_all_rows.better_rival
    if on_all_rows.lead_bound is not None and without_copies.lead_bound is not None:
        lead_bound = min(on_all_rows.lead_bound, without_copies.lead_bound)
    return replace(
        on_all_rows,
        risk_bound=max(on_all_rows.risk_bound, without_copies.risk_bound),
        oracle_bound=max(on_all_rows.oracle_bound, without_copies.oracle_bound),
        contenders=tuple(sorted({*on_all_rows.contenders, *without_copies.contenders})),
        better_rival=better_rival,
        lead_bound=lead_bound,
        n_unseen_classes=without_copies.n_unseen_classes,
        n_copies=n_copies,
        others=others,
        subgroup_items=tuple(subgroups.items()),
    )


def _scorers(certificate: Certificate) -> list[str]:
    return [certificate.scorer, *certificate.others]


def without_comparison(certificate: Certificate, unbounded_scorer: str | None) -> Certificate:
    """The same risk bound, and no claim about which candidate is better.

    If the scorer that picked has no bound, claims about error rate would be taken for its own.
    """
    return replace(
        certificate,
        unbounded_scorer=unbounded_scorer,
        compares=False,
        oracle_bound=math.inf,
        lead_bound=None if certificate.against is None else -math.inf,
        contenders=tuple(range(len(certificate.names))),
        better_rival=None,
    )


def without_scores(certificate: Certificate, n_unlabelled: int) -> Certificate:
    """Only the claims about differences, which need no label where all candidates agree."""
    own = certificate.errors[certificate.best_index]
    return replace(
        certificate,
        errors=(math.nan,) * len(certificate.names),
        loss_differences=tuple(loss - own for loss in certificate.errors),
        risk_bound=certificate.worst_loss,
        trivial_loss=None,
        n_unlabelled=n_unlabelled,
    )


def withhold(certificate: Certificate, reason: str) -> Certificate:
    """The same observations with bounds that are trivially true."""
    widest = certificate.worst_loss if certificate.compares else math.inf
    lead_bound = certificate.lead_bound
    return replace(
        certificate,
        risk_bound=certificate.worst_loss,
        oracle_bound=widest,
        lead_bound=None if lead_bound is None else min(lead_bound, -widest),
        contenders=tuple(range(len(certificate.names))),
        better_rival=None,
        others={name: withhold(other, reason) for name, other in certificate.others.items()},
        subgroup_items=tuple(
            (key, withhold(own, reason)) for key, own in certificate.subgroup_items
        ),
        withheld=reason,
    )
