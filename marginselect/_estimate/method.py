"""From out-of-fold outputs to an `Estimate`, with no bound where the bootstrap is known to fail."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..bounds.arguments import Mask
from .bootstrap import Figures, OutOfFold, bootstrap
from .estimate import Estimate

_FEWEST_UNITS, _FEWEST_UNITS_A_FOLD = 20, 3
_RARE = 6  # a resample often leaves out no row of a class with fewer


def assess(
    search: Estimate,
    samples: Mapping[str, OutOfFold],
    seed: int,
    *,
    set_aside: Sequence[Mask] = (),
    n_dropped: int = 0,
    against: int | None = None,
    others_steer: bool = False,
) -> Estimate:
    """Fill in the figures of an estimate that so far describes the `search` and any flaw in it.

    The first of the `samples` is the picking scorer's. The figures must also hold without each
    mask of rows in `set_aside`. Candidates that were dropped without an output share delta.
    """
    n_compared = len(next(iter(samples.values())).outputs)
    delta = search.delta / search.n_settings * n_compared / (n_compared + n_dropped)
    if n_dropped:  # the lead was false too often after such a race
        against = None
    versions = [bootstrap(list(samples.values()), delta, seed, against, others_steer)]
    for rows in set_aside:
        fewer = [replace(sample, weights=sample.weights * ~rows) for sample in samples.values()]
        versions.append(bootstrap(fewer, delta, seed, against, others_steer))
    first, *others = (
        _estimate(replace(search, scorer=name), sample, figures)
        for (name, sample), *figures in zip(samples.items(), *versions, strict=True)
    )
    return replace(first, others=frozendict({other.scorer: other for other in others}))


def _estimate(search: Estimate, sample: OutOfFold, versions: Sequence[Figures]) -> Estimate:
    scorer = sample.scorer
    least, most = sorted(scorer.sign * end for end in scorer.value_range)
    score = float(np.clip(min(figures.score for figures in versions), least, most))
    lower = min(figures.lower_bound for figures in versions)
    low = min(figures.interval[0] for figures in versions)
    high = max(figures.interval[1] for figures in versions)
    estimate = replace(
        search,
        title="sample-weighted " * sample.is_weighted + scorer.title(search.scorer),
        is_loss=scorer.sign < 0,
        score=score,
        uncorrected_score=versions[0].uncorrected,
        withheld=search.withheld or _failure(sample, lower, least),
    )
    if estimate.withheld:
        return estimate
    lower, low, high = np.clip([lower, low, high], least, most).tolist()
    lead = min(-math.inf if figures.lead is None else figures.lead for figures in versions)
    has_lead = scorer.has_lead and lead > -math.inf and search.against != search.best_name
    lead_bound = float(max(lead, least - most)) if has_lead else None
    return replace(estimate, lower_bound=lower, interval=(low, high), lead_bound=lead_bound)


def _failure(sample: OutOfFold, lower: float, least: float) -> str | None:
    if sample.scorer.is_ratio:
        return "one row can move a likelihood ratio without limit. List recall for each class."
    if sample.n_units < _FEWEST_UNITS:
        return (
            f"the data count as only {math.floor(sample.n_units + 1e-9)} independent rows or "
            f"groups of equal weight, and a bootstrap needs {_FEWEST_UNITS}."
        )
    if np.median(sample.units_a_fold) < _FEWEST_UNITS_A_FOLD:
        return (
            "the folds hold so few rows or groups, as with leave-one-out, that their pooled "
            "predictions can mislead. Use cv=5."
        )
    has_rare_class = np.bincount(sample.codes).min() < _RARE
    if not math.isfinite(lower) or (lower <= least and has_rare_class):
        return "a class has so few rows that many resamples have none to score. Collect more."
    if lower <= sample.scorer.score_to_beat(sample.codes, sample.weights):
        return (
            "the model is not clearly better than always predicting the positive class, and then "
            "a refit can score far below its folds. List roc_auc or balanced_accuracy."
        )
    return None
