"""From observations to bounds. This is where `delta` is divided among the candidates."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._metrics import Evidence, Holdout, Metric, Observation, Observations
from ..bounds.arguments import Floats, Mask, Positions
from ..bounds.stepwise import least_levels
from .certificate import Certificate
from .weakening import without_comparison

type Reported = Sequence[Observation | None] | Observations

_ROUNDING = 1e-9  # a limit that is exactly 0 must not drop a contender by computing just below it
_TIE = 1e-14  # means of fractions that tie can differ in the last bit


def issue(
    metric: Metric,
    holdout: Holdout,
    observations: Reported,
    pick: int | None,
    names: Sequence[str],
    delta: float,
    *,
    n_settings: int = 1,
    dropped: Collection[int] = (),
    unfinished: Collection[int] = (),
    repeats: Mapping[int, int] = frozendict(),
    against: int | None = None,
    n_subgroups: int = 1,
    on_test_rows: bool = False,
) -> Certificate:
    """Certify the candidate at position `pick`, or by default the first with the lowest loss.

    `observations` has an entry a name. A candidate whose entry is None, or which is `unfinished`,
    counts in the union bound but is not compared with the pick. Those `dropped` without a look at
    the validation rows do not count at all. `repeats` maps a candidate to the first one that is
    the same model. It has that one's loss and standing, and does not count again.

    `against` must be named before the rows are read, and so must the pick if `on_test_rows`.
    """
    first = np.arange(len(names))
    first[list(repeats)] = list(repeats.values())
    if pick is not None and pick in repeats:  # its own output is served, so it stands for the rest
        if observations[pick] is None:
            observations = list(observations)
            observations[pick] = observations[repeats[pick]]
        first[first == repeats[pick]] = pick
    left_out = np.flatnonzero(first != np.arange(len(names))).tolist()
    positions, compared = _compared(observations, {*dropped, *unfinished, *left_out})
    dropped, unfinished = _with_equals(dropped, first), _with_equals(unfinished, first)
    if not len(positions) or (pick is not None and pick not in positions):
        raise ValueError(f"The pick has no validation output for the scorer {metric.name!r}.")
    capped = holdout.capped()
    evidence = metric.evidence(compared, capped)
    if pick is None:
        own = int(np.argmax(evidence.losses <= evidence.losses.min() + _TIE))
    else:
        own = int(np.searchsorted(positions, pick))
    budget = delta / (n_settings * n_subgroups)
    n_picks = 1 if on_test_rows else len(names) - len({*dropped, *repeats})
    risk = evidence.risks(np.array([own]), budget / n_picks).values()[0]
    losses = np.full(len(names), np.nan)
    losses[positions] = metric.unit * evidence.losses
    trivial_loss = metric.trivial_loss(capped)
    if trivial_loss is not None:
        trivial_loss = round(trivial_loss, 12)  # its last bits depend on the order of the rows
    seen = evidence.class_rows[evidence.class_rows > 0].tolist()
    alone = Certificate(
        best_index=int(positions[own]),
        names=tuple(names),
        errors=tuple(losses[first].tolist()),
        risk_bound=metric.unit * float(risk),
        oracle_bound=0.0,
        contenders=_with_equals([positions[own]], first),
        metric=metric.kind,
        scorer=metric.name,
        title=metric.title,
        lower_is_better=metric.lower_is_better,
        in_percent=metric.in_percent,
        is_error_rate=metric.is_error_rate,
        caveat=metric.caveat,
        perfect_score=metric.perfect_score,
        worst_loss=metric.worst_loss,
        trivial_loss=trivial_loss,
        delta=float(delta),
        n_validation=holdout.n_units,
        n_rows=holdout.n_rows,
        grouped=holdout.grouped,
        weight_cap=None if holdout.weights is None else holdout.weight_cap,
        n_unseen_classes=len(evidence.class_rows) - len(seen),
        rarest_class_rows=min(seen, default=None),
        n_class_bounds=evidence.n_class_bounds,
        disagreements=(),
        n_settings=n_settings,
        n_subgroups=n_subgroups,
        on_test_rows=on_test_rows,
        against=against,
        dropped=dropped,
        unfinished=unfinished,
        repeats=tuple(sorted((int(late), int(early)) for late, early in repeats.items())),
    )
    if not metric.compares:
        return without_comparison(alone, None)
    if against is not None:
        alone = replace(
            alone,
            lead_bound=metric.unit * _lead(alone, evidence, positions, int(first[against]), budget),
        )
    if len(positions) == 1:
        return alone
    certificate = _with_comparison(alone, evidence, metric.unit, positions, budget, n_picks)
    return replace(certificate, contenders=_with_equals(certificate.contenders, first))


def score_bounds(metric: Metric, holdout: Holdout, observations: Reported, alpha: float) -> Floats:
    """Each candidate's true score is at least this, except with probability `alpha`."""
    bounds = np.full(len(observations), -np.inf)
    positions, compared = _compared(observations)
    if len(positions):
        limits = metric.evidence(compared, holdout.capped()).risks(np.arange(len(compared)), alpha)
        bounds[positions] = metric.perfect_score - metric.unit * limits.values()
    return bounds


def p_values(
    metric: Metric, holdout: Holdout, observations: Reported, target: float, delta: float
) -> Floats:
    """How low a level, from `delta` down, still leaves each of the `score_bounds` at `target`."""
    positions, compared = _compared(observations)
    if not len(positions):
        return np.full(len(observations), np.inf)
    evidence = metric.evidence(compared, holdout.capped())
    largest_loss = (metric.perfect_score - target) / metric.unit

    def passes(candidates: Positions, alpha: float) -> Mask:
        passed = np.isin(candidates, positions)
        own = np.searchsorted(positions, candidates[passed])
        passed[passed] = ~evidence.risks(own, alpha).exceed(largest_loss)
        return passed

    return least_levels(passes, len(observations), delta)


def _with_equals(candidates: Collection[int], first: Positions) -> tuple[int, ...]:
    """The positions of these candidates and of their repeats."""
    return tuple(np.flatnonzero(np.isin(first, list(candidates))).tolist())


def _compared(
    observations: Reported, left_out: Collection[int] = ()
) -> tuple[Positions, Observations]:
    """The positions of the candidates that can be compared, and their observations."""
    if isinstance(observations, np.ndarray) and not left_out:
        return np.arange(len(observations)), observations
    positions, compared = [], []
    for position, observation in enumerate(observations):
        if observation is not None and position not in left_out:
            positions.append(position)
            compared.append(observation)
    return np.array(positions, dtype=np.intp), compared


def _with_comparison(
    alone: Certificate,
    evidence: Evidence,
    unit: float,
    positions: Positions,
    budget: float,
    n_picks: int,
) -> Certificate:
    """Add the claims about rivals. `positions` maps the evidence's candidates to the names."""
    pick, n_candidates = int(np.searchsorted(positions, alone.best_index)), alone.n_counted
    rivals = np.delete(np.arange(len(positions)), pick)
    # Only the limit against the truly best candidate must hold, whichever other one is picked.
    alpha = budget / (n_candidates - 1)
    regrets = evidence.regrets(pick, rivals, alpha, budget)
    largest = regrets.largest()
    contenders = np.sort(np.append(rivals[regrets.exceed(-_ROUNDING)], pick))
    leader = int(rivals[np.argmin(evidence.losses[rivals])])
    lead = float(evidence.losses[pick]) - float(evidence.losses[leader])
    certificate = replace(
        alone,
        oracle_bound=unit * max(float(largest), 0.0),
        contenders=tuple(positions[contenders].tolist()),
    )
    if lead > 0 and _is_better(evidence, leader, pick, budget / n_picks, n_candidates):
        certificate = replace(certificate, better_rival=int(positions[leader]))
    disagreements = evidence.disagreements(pick, contenders)
    if disagreements is not None:
        return replace(certificate, disagreements=((alone.n_rows, float(disagreements.max())),))
    if not math.isfinite(largest - lead):
        return certificate
    identical = evidence.regrets(pick, np.array([pick]), alpha, budget).largest()
    widths = unit * float(largest - lead), unit * float(identical)
    return replace(certificate, tie_widths=widths)


def _lead(
    alone: Certificate, evidence: Evidence, positions: Positions, against: int, budget: float
) -> float:
    """The rival is fixed in advance, so only the other candidates' limits against it must hold."""
    if against == alone.best_index:
        return 0.0
    if against not in positions:
        return -np.inf
    pick, rival = np.searchsorted(positions, [alone.best_index, against]).tolist()
    alpha = budget / (alone.n_counted - 1)
    return 0.0 - float(evidence.regrets(pick, np.array([rival]), alpha, budget).values()[0])


def _is_better(evidence: Evidence, rival: int, pick: int, share: float, n_candidates: int) -> bool:
    """The data chose both, so each possible pick has a `share` of delta for all its rivals."""
    limit = evidence.regrets(rival, np.array([pick]), share / (n_candidates - 1), share)
    return not limit.exceed(-_ROUNDING)[0]
