"""Certificates that claim less, for validation rows that are in doubt."""

import math
from dataclasses import replace

from .certificate import Certificate


def weaker(on_all_rows: Certificate, without_copies: Certificate, n_copies: int) -> Certificate:
    """The first certificate, keeping only what the second one claims too."""
    others = {}
    for name, other in on_all_rows.others.items():
        others[name] = weaker(other, without_copies.others[name], n_copies)
    better_rival = None
    if on_all_rows.better_rival == without_copies.better_rival:
        better_rival = on_all_rows.better_rival
    return replace(
        on_all_rows,
        risk_bound=max(on_all_rows.risk_bound, without_copies.risk_bound),
        oracle_bound=max(on_all_rows.oracle_bound, without_copies.oracle_bound),
        contenders=tuple(sorted({*on_all_rows.contenders, *without_copies.contenders})),
        better_rival=better_rival,
        n_unseen_classes=without_copies.n_unseen_classes,
        n_copies=n_copies,
        others=others,
    )


def without_comparison(certificate: Certificate, unbounded_scorer: str | None) -> Certificate:
    """The same risk bound, and no claim about which candidate is better.

    If the scorer that picked has no bound, claims about error rate would be taken for its own.
    """
    return replace(
        certificate,
        unbounded_scorer=unbounded_scorer,
        compares=False,
        oracle_bound=math.inf,
        contenders=tuple(range(len(certificate.names))),
        better_rival=None,
    )


def withhold(certificate: Certificate, reason: str) -> Certificate:
    """The same observations with bounds that are trivially true."""
    return replace(
        certificate,
        risk_bound=certificate.worst_loss,
        oracle_bound=max(certificate.worst_loss, certificate.oracle_bound),
        contenders=tuple(range(len(certificate.names))),
        better_rival=None,
        others={name: withhold(other, reason) for name, other in certificate.others.items()},
        withheld=reason,
    )
