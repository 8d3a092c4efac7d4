"""What a reader must know beside the bounds: what widens them, and what they are about."""

import math

from . import units
from .certificate import Certificate
from .names import harmless
from .standings import variants
from .units import count, title

_FEW_ROWS = 30


def caveats(certificate: Certificate) -> list[str]:
    said = []
    trivial_loss = unbeaten_trivial_loss(certificate)
    if trivial_loss is not None and not units.is_undefined(certificate):
        said.append(
            "The bound does not show that it beats the best constant prediction, whose "
            f"{title(certificate)} on those rows was "
            f"{units.observed(certificate, trivial_loss)}."
        )
    parts = units.reported(certificate)
    said += _few_units(certificate)
    said += _classes(parts)
    said += _weighting(parts)
    said += dict.fromkeys(harmless(part.caveat) for part in parts if part.caveat)
    return said + _procedure(certificate)


def unbeaten_trivial_loss(certificate: Certificate) -> float | None:
    """The loss of the best constant prediction, if the risk bound is not below it."""
    trivial_loss = certificate.trivial_loss
    # On rows of one class, as in a subgroup, a constant is perfect and no yardstick.
    if certificate.withheld or not trivial_loss or certificate.risk_bound < trivial_loss:
        return None
    return trivial_loss


def _few_units(certificate: Certificate) -> list[str]:
    if certificate.n_validation >= _FEW_ROWS:
        return []
    unit = "group" if certificate.grouped else "row"
    why = f"The bounds are wide because they rest on only {count(certificate.n_validation, unit)}"
    if certificate.grouped:
        why += ", and more rows in a group do not make up for that"
    advice = f"{'Test' if certificate.on_test_rows else 'Validate'} on more {unit}s"
    if certificate.n_splits > 1:
        advice = (
            f"Only the last split is certified, so put more {unit}s in it, with fewer splits or "
            "with validation_size=0.5 in place of cv"
        )
    return [
        f"{why}. {advice}. Even with no mistake, it takes about 30 to prove an error under 10%."
    ]


def _classes(parts: list[Certificate]) -> list[str]:
    said, row = [], f"{units.rows(parts[0])} row"
    unseen = [part for part in parts if part.n_unseen_classes]
    if unseen:
        n_unseen = max(part.n_unseen_classes for part in unseen)
        said.append(
            f"Classes with no {row} ({n_unseen:,} of them) count as always wrong in the bounds "
            f"on {_titles(unseen)}."
        )
    rarest = min(part.rarest_class_rows or _FEW_ROWS for part in parts)
    if rarest < _FEW_ROWS <= parts[0].n_rows:
        said.append(f"One class has only {count(rarest, row)}, which widens the bounds.")
    averaged = [part for part in parts if part.n_class_bounds > 2]
    if averaged:
        said.append(
            f"The bounds on {_titles(averaged)} average {averaged[0].n_class_bounds:,} bounds, "
            "one for each class, which widens them."
        )
    return said


def _weighting(parts: list[Certificate]) -> list[str]:
    said = []
    if parts[0].grouped and not all(part.is_error_rate for part in parts):
        said.append("Every group counts equally, however many rows it has.")
    for part in parts:
        if part.weight_cap is not None:
            said.append(f"A row's weight above {part.weight_cap:g} counts as {part.weight_cap:g}.")
            break
    return said


def passed_over(certificate: Certificate) -> list[str]:
    """Why candidates that look better here may have lost."""
    said = []
    if certificate.selection == "simplest":
        said.append("The pick is the earliest contender, as selection='simplest' asks.")
    elif certificate.selection == "callable":
        said.append("A function of your own made the pick.")
    if certificate.stopped:
        stopped = count(len(certificate.stopped), "candidate")
        said.append(f"A race stopped {stopped} early, which could then not be picked.")
    pairs = zip(certificate.errors, certificate.mean_scores, strict=False)
    n_cut_short = sum(not math.isnan(loss) and math.isnan(mean) for loss, mean in pairs)
    if (n_failed := n_cut_short - len(certificate.stopped)) > 0:
        said.append(
            f"{count(n_failed, 'candidate')} failed on another split, and could not be picked."
        )
    return said


def _procedure(certificate: Certificate) -> list[str]:
    said = passed_over(certificate)
    if certificate.n_copies:
        said.append(
            f"The bounds also hold with {count(certificate.n_copies, 'validation row')} set aside "
            "as suspected copies of other rows. If all n rows are independent, declare it with "
            "groups=np.arange(n)."
        )
    if certificate.dropped:
        said.append(
            f"The certificate covers the {count(certificate.n_counted, 'finalist')} of a race on "
            "the training rows, and says nothing about the dropped candidates."
        )
    if variants(certificate):
        said.append(
            f"Thresholds do not change a model's {title(certificate)}, so its bounds allow for "
            f"{count(certificate.n_counted, 'model')}."
        )
    if certificate.n_splits > 1:
        said.append(
            f"The pick used all {certificate.n_splits} splits. These figures are about the models "
            "trained and validated on the last one."
        )
    if certificate.n_settings > 1:
        said.append(
            f"The bounds allow for the {certificate.n_settings:,} settings of the enclosing search."
        )
    if certificate.n_subgroups > 1:
        said.append(
            f"These rows are one of {certificate.n_subgroups:,} subgroups, whose bounds hold "
            "together. The pick is the same for all."
        )
    if certificate.approximate:
        said.append(
            "Steps before the selector may have been fitted on the validation rows, so these "
            "bounds are not proved. Fit the selector again for proved ones."
        )
    if certificate.refitted:
        pointer = "selector.certify(X_test, y_test) certifies the refitted one on new rows."
        if certificate.has_estimate:
            pointer = "For the refitted one, estimate_ has an approximate score."
        said.append(
            "The model that predicts was then refitted on all rows. These figures describe "
            f"validated_estimator_, the model before that refit. {pointer}"
        )
        if certificate.requirements:
            said.append("No requirement is proved for the refitted model.")
    if certificate.vc_bound is not None and certificate.vc_bound < 1:
        error = "error" if certificate.weight_cap is None else "unweighted error"
        said.append(
            f"The VC bound on its {error}, which uses the training rows alone, is "
            f"{units.percent_upward(certificate.vc_bound)}, if those too are independent draws."
        )
    return said


def _titles(parts: list[Certificate]) -> str:
    return " and ".join(map(title, parts))
