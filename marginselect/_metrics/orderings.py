"""Which scorers read only the order of scores. Some of them have no bound, and so no `Metric`."""

from sklearn.metrics import average_precision_score, roc_auc_score, top_k_accuracy_score

from .._private import scorer_parts, unwrapped


def ranks_classes(scorer: object) -> bool:
    """Whether it ranks the rows of one class against others, and so needs two."""
    parts = scorer_parts(scorer)
    functions = map(unwrapped, (roc_auc_score, average_precision_score))
    return parts is not None and parts[0] in functions


def may_score_calibration(scorer: object) -> bool:
    """Whether the values of probabilities may matter, as to log loss, and not only their order."""
    parts = scorer_parts(scorer)
    if parts is None:
        return True
    function, _, _, methods = parts
    reads_order = ranks_classes(scorer) or function is unwrapped(top_k_accuracy_score)
    return methods != ("predict",) and not reads_order
