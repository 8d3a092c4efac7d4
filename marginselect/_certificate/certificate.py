"""The certificate as users hold it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .names import shorten
lazy from . import html, planning, records, tables, text, units  # they import this module


class CertificateWithheldWarning(UserWarning):
    """The validation rows cannot support a bound, so the certificate claims nothing."""

    __module__ = "marginselect._certificate"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """What a validation set proves about the candidate picked on it.

    Print it for a few plain sentences. Each bound fails with probability at most `delta`.

    A certificate is about one metric, and states it as a *loss*: how far a score falls short of
    a perfect one. For accuracy that is the error rate, for F1 it is 1 - F1, and for a scorer
    such as "neg_brier_score" it is the score without its minus sign.

    Attributes
    ----------
    best_index : int
        The position of the pick; `best_name` is its name.
    names, errors : tuple
        Each candidate's name and validation loss (NaN if it has none). `scores` gives the same
        in the scorer's units.
    risk_bound : float
        The pick's true loss is at most this.
    score_bound : float
        The same claim in the scorer's units and sign: the pick's true score is at least this.
        It is `-inf` if the scorer that picked has no bound.
    oracle_bound : float
        The pick's true loss is at most this far above the best candidate's.
    compares : bool
        False if the scorer has no bound on a difference. Then `oracle_bound` is infinite, every
        candidate is a contender, and none is a `better_rival`.
    contenders : tuple of int
        Candidates among which is a best one. They include the pick.
    better_rival : int or None
        A candidate that is provably better than the pick.
    against : int or None
        The candidate that was named in advance as the one to beat.
    lead_bound : float or None
        The pick's true score is at least this much better than that candidate's. If negative, it
        is how much worse the pick can be. It is `-inf` if the two could not be compared.
    subgroups : dict
        With `by`, a certificate of the same pick for each value. They hold together, because
        `delta` is divided by their `n_subgroups`. `subgroup_items` has the same as pairs.
    metric : str
        What the losses and bounds measure, such as "error", "balanced_error" or "roc_auc".
    scorer, title : str
        The scorer's name, and the words for what it measures.
    lower_is_better, in_percent : bool
        Whether `title` names the loss and not the score, and whether it reads as a percentage.
    is_error_rate : bool
        Whether the loss is the share of wrong answers.
    caveat : str or None
        A sentence that belongs beside every bound on this metric.
    perfect_score, worst_loss : float
        A score is `perfect_score` minus a loss, and a loss lies between 0 and `worst_loss`.
    trivial_loss : float or None
        The validation loss of the best constant prediction, where that is a useful yardstick.
    others : dict of str to Certificate
        Certificates for the same pick on the other scorers that have a bound.
    unbounded_scorer : str or None
        The scorer that picked, if it has no bound. The certificate is then on error rate.
    unbounded_scores : dict of str to tuple
        For each scorer without a bound, every candidate's score on the validation rows.
    mean_scores : tuple
        With several splits, each candidate's mean over them of the score that picked.
    ineligible : tuple of int
        Candidates that could not be picked.
    requirements : tuple of (str, float)
        The scorers on which the pick had to reach a target provably, and those targets.
    delta : float
        The failure probability of each bound.
    n_validation, n_rows : int
        The numbers of independent validation units (groups if `grouped`, else rows) and of rows.
    on_test_rows : bool
        Whether the pick was fixed before these rows were read, so that no selection is allowed for.
    n_unlabelled : int
        Rows without a label, on which all candidates agree. If the call had any, `risk_bound` is
        trivial, `errors` are NaN, and `loss_differences` has each loss minus the pick's.
    weight_cap : float or None
        If set, the metric is weighted, and a weight above this counts as this.
    weights_ignored : bool
        Whether the rows have weights that the metric does not use.
    n_unseen_classes : int
        The classes that the metric needs and that have no validation row. Each counts as always
        wrong.
    rarest_class_rows : int or None
        The fewest validation rows in any of the remaining classes that the metric needs.
    n_class_bounds : int
        If above 1, each bound is an average of this many, one a class, which makes it wider.
    n_copies : int
        Validation rows that may be copies of other rows. The bounds hold with and without them.
    dropped : tuple of int
        Candidates that a race removed on training rows alone. The certificate is about the rest.
    unfinished : tuple of int
        Candidates that were not run or timed out. Like failed ones, they count toward the
        allowance for selection and are not compared with the pick.
    stopped : tuple of int
        Candidates that a race over the folds stopped. They are compared, but could not be picked.
    selection : {"best", "simplest", "callable"}
        The rule by which a search picked.
    repeats : tuple of (int, int)
        Each candidate that is the same model as an earlier one, and that one.
    n_counted : int
        The candidates among which `delta` is divided: all but the dropped ones and the repeats.
    disagreements, tie_widths : tuple
        What `required_validation_size` extrapolates from. For error rate, the number of rows and
        the largest share on which the pick and a contender differ. For other metrics, the oracle
        bound if the pick tied with its rivals, and if they were identical to it.
    withheld : str or None
        Why the bounds are trivial, and how to get real ones.
    vc_bound, vc_dimension : float or None
        The bound on error rate from the training error, and the capacity it used. None from
        `certify`.
    vc_obstacle : str or None
        Why `vc_bound` is infinite.
    n_splits, n_settings : int
        The splits behind the pick, and the settings of an enclosing search that share `delta`.
    refitted, has_estimate : bool
        Whether the model that predicts was refitted after validation, and has an `estimate_`.
    approximate : bool
        True only for a certificate stored by version 0.1.0, if steps of an enclosing Pipeline
        were fitted on the validation rows. The proofs do not cover that.
    """

    __module__ = "marginselect._certificate"  # the path in users' pickles

    best_index: int
    names: tuple[str, ...]
    errors: tuple[float, ...]
    risk_bound: float
    oracle_bound: float
    contenders: tuple[int, ...]
    metric: str
    delta: float
    n_validation: int
    n_rows: int
    grouped: bool
    n_unseen_classes: int
    disagreements: tuple[tuple[int, float], ...]
    withheld: str | None = None
    vc_bound: float | None = None
    vc_dimension: float | None = None
    vc_obstacle: str | None = None
    n_splits: int = 1
    n_settings: int = 1
    refitted: bool = False
    approximate: bool = False
    scorer: str = "accuracy"
    title: str = "error"
    lower_is_better: bool = True
    in_percent: bool = True
    perfect_score: float = 1.0
    worst_loss: float = 1.0
    trivial_loss: float | None = None
    better_rival: int | None = None
    others: Mapping[str, Certificate] = field(default_factory=dict)
    unbounded_scorer: str | None = None
    requirements: tuple[tuple[str, float], ...] = ()
    weight_cap: float | None = None
    weights_ignored: bool = False
    rarest_class_rows: int | None = None
    n_class_bounds: int = 1
    n_copies: int = 0
    dropped: tuple[int, ...] = ()
    unfinished: tuple[int, ...] = ()
    tie_widths: tuple[float, float] | None = None
    repeats: tuple[tuple[int, int], ...] = ()
    compares: bool = True
    is_error_rate: bool = False
    caveat: str | None = None
    unbounded_scores: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    mean_scores: tuple[float, ...] = ()
    ineligible: tuple[int, ...] = ()
    has_estimate: bool = False
    on_test_rows: bool = False
    against: int | None = None
    lead_bound: float | None = None
    n_unlabelled: int = 0
    loss_differences: tuple[float, ...] = ()
    n_subgroups: int = 1
    subgroup_items: tuple[tuple[str | int | float | bool | None, Certificate], ...] = ()
    stopped: tuple[int, ...] = ()
    selection: str = "best"

    @property
    def subgroups(self) -> Mapping[Any, Certificate]:
        return Subgroups(self.subgroup_items)

    @property
    def n_counted(self) -> int:
        return len(self.names) - len({*self.dropped, *dict(self.repeats)})

    @property
    def best_name(self) -> str:
        return self.names[self.best_index]

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(self.perfect_score - loss for loss in self.errors)

    @property
    def score_bound(self) -> float:
        if self.unbounded_scorer is not None:
            return -math.inf
        return self.perfect_score - self.risk_bound

    def required_validation_size(self, oracle_bound: float) -> int:
        """Estimate the validation rows (or groups) that bring the oracle bound under a target.

        The target is a difference between two scores, in the scorer's units. The estimate assumes
        that the pick ties with its contenders. It is the present size if the target is met.

        Returns
        -------
        size : int
        """
        return planning.required_validation_size(self, oracle_bound)

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values: NaN and infinity become None.

        Returns
        -------
        record : dict
        """
        return records.to_record(self)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Certificate:
        """The certificate that `to_dict` made this record of, in this version or an earlier one.

        A damaged record raises ValueError.

        Returns
        -------
        certificate : Certificate
        """
        return records.from_record(record)

    def __getstate__(self) -> dict[str, object]:
        return {"version": records.VERSION, **vars(self)}

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update(vars(Certificate(**records.migrated(state))))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.best_index, self.names, self.risk_bound, self.oracle_bound))

    def __repr__(self) -> str:
        return (
            f"<Certificate of {shorten(self.best_name, 200)!r} among {len(self.names)}: "
            f"risk_bound={units.rounded(self.risk_bound, 4)}, "
            f"oracle_bound={units.rounded(self.oracle_bound, 4)}"
            f"{', withheld' if self.withheld else ''}>"
        )

    def __str__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        return html.as_html(self)


class Subgroups(dict[Any, Certificate]):
    """A certificate for each value of `by`. They print as one table."""

    def __repr__(self) -> str:
        return text.aligned(tables.subgroup_table(self)) if self else "{}"

    def _repr_html_(self) -> str | None:
        return html.page(html.table(tables.subgroup_table(self))) if self else None
