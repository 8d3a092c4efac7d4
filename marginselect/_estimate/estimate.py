"""The result that users hold, and its stored form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .text import as_html, as_text

_VERSION = 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Estimate:
    """How well the refitted model scores on new rows, judged from every fold. Print it.

    The figures allow for the choice among candidates. They are approximate: unlike those of a
    `Certificate`, they rest on a bootstrap and on simulations, not on a proof. All are in the
    scorer's units, so that higher is better and a loss is negative.

    Attributes
    ----------
    score : float
        The estimate of the true score; NaN if there is none.
    lower_bound : float
        The true score is below this in about `delta` of samples at most; `-inf` if withheld.
    interval : (float, float)
        A two-sided interval at the same level; infinite if withheld.
    withheld : str or None
        Why there is no bound, and what to do about it.
    others : mapping
        From the name of each other listed scorer to its `Estimate`. Each holds on its own.
    against, lead_bound : str or None, float or None
        The candidate named by `against`, and how much better than its refit the model is at least.
        The lead is None for a metric on which it is not known to hold.
    uncorrected_score : float
        The score of the pooled out-of-fold predictions, which the choice flatters.
    scorer, title, is_loss, best_name : str, str, bool, str
        The scorer's name, the metric in words, whether the scorer negates it, and the pick's name.
    delta, n_settings : float, int
        The level, and the number of settings of enclosing searches that share it.
    n_rows, n_groups, n_splits, n_candidates, n_copies : int
        What the search had. `n_groups` is 0 without groups; `n_copies` counts suspected copies.
    """

    __module__ = "marginselect._estimate"  # the path in users' pickles

    score: float = math.nan
    lower_bound: float = -math.inf
    interval: tuple[float, float] = (-math.inf, math.inf)
    withheld: str | None = None
    others: Mapping[str, Estimate] = frozendict()
    against: str | None = None
    lead_bound: float | None = None
    uncorrected_score: float = math.nan
    scorer: str = "score"
    title: str = "score"
    is_loss: bool = False
    best_name: str = ""
    delta: float = 0.05
    n_settings: int = 1
    n_rows: int = 0
    n_groups: int = 0
    n_splits: int = 0
    n_candidates: int = 0
    n_copies: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The estimate as plain values for JSON.

        Returns
        -------
        record : dict
            It has a format `version`. None stands for a figure that is NaN or infinite.
        """
        record = {name: _finite(value) for name, value in vars(self).items()}
        record["interval"] = [_finite(end) for end in self.interval]
        record["others"] = {name: other.to_dict() for name, other in self.others.items()}
        return {"version": _VERSION, "approximate": True, **record}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Estimate:
        """Read what `to_dict` wrote. A damaged record raises ValueError.

        Returns
        -------
        estimate : Estimate
        """
        if not isinstance(record, Mapping) or record.get("approximate") is not True:
            raise ValueError("This is not an estimate's record.")
        if record.get("version") != _VERSION:
            raise ValueError("This estimate is damaged, or from a newer marginselect. Upgrade.")
        if odd := record.keys() ^ cls().to_dict().keys():
            raise ValueError(f"This estimate's record lacks or adds the keys {sorted(odd)}.")
        values = {own.name: _read(own.name, record[own.name], own.default) for own in fields(cls)}
        estimate = cls(**values)
        low, high = estimate.interval
        is_ordered = low <= estimate.lower_bound <= estimate.score <= high
        if not (0 < estimate.delta < 1 and (is_ordered or estimate.withheld)):
            raise ValueError("This estimate's record has figures that contradict each other.")
        return estimate

    def __reduce__(self) -> tuple[object, ...]:
        return Estimate.from_dict, (self.to_dict(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimate) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.scorer, self.interval))

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _read(name: str, value: Any, default: Any) -> Any:
    """A field from its record. Its default shows its type, and replaces None for a figure."""
    if name == "others" and isinstance(value, Mapping):
        return frozendict({key: Estimate.from_dict(other) for key, other in value.items()})
    if name == "interval" and isinstance(value, list) and len(value) == 2:
        return tuple(_read("interval's end", *pair) for pair in zip(value, default, strict=True))
    if value is None and _finite(default) is None:
        return default
    kind = float if name == "lead_bound" else str if default is None else type(default)
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if (kind in (int, bool) and type(value) is kind) or (kind is str and isinstance(value, str)):
        return kind(value)
    raise ValueError(f"This estimate's record has an impossible {name}: {value!r:.80}.")
