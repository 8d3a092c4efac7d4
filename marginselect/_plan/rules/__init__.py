"""Rules that score several candidates with the work of fewer, and change no output."""

from collections.abc import Collection, Hashable

from ..._inputs.estimators import Estimator, fingerprint, library
from ..._private import has_callbacks
from . import boosters, boosting, forests, neighbours, pruning, svc, thresholds
from .depths import across_depths
from .rule import Rule, Shortcut, Workload

__all__ = ["RULES", "Rule", "Shortcut", "Workload", "rule_for"]

RULES = (
    across_depths(forests.FOREST),
    forests.BAGGING,
    boosting.ADABOOST,
    boosting.GRADIENT,
    boosting.HISTOGRAM,
    boosters.XGBOOST,
    boosters.LIGHTGBM,
    neighbours.NEIGHBOURS,
    across_depths(pruning.PRUNING),
    svc.RBF_KERNEL,
    thresholds.THRESHOLDS,
)
# By name, so that optional libraries need no import. A user's subclass has another library.
_BY_TYPE = {name: rule for rule in RULES for name in rule.types}


def rule_for(
    classifier: Estimator, fit_arguments: Collection[str], is_small: bool = False
) -> tuple[Rule, Hashable] | None:
    """The rule that applies, and a key that is equal for the classifiers it can fit together."""
    rule = _BY_TYPE.get(f"{library(classifier)}.{type(classifier).__name__}")
    if rule is None or has_callbacks(classifier):
        return None
    if set(fit_arguments) - {"sample_weight"} and not rule.takes_any_argument:
        return None
    params = classifier.get_params(deep=False)
    if not rule.applies(params):
        return None
    varies = rule.varies + rule.varies_if_small if is_small else rule.varies
    fixed = [(name, value) for name, value in params.items() if name not in varies]
    return rule, fingerprint((type(classifier), fixed))
