"""A scikit-learn scorer taken apart, for the families of metrics to recognise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics

from .._labels import Labels
from .._private import metric_function, unwrapped
from .holdout import class_codes

# These two functions are reached only through their scorers.
_LIKELIHOOD_RATIOS = {
    "positive_likelihood_ratio": "positive_likelihood_ratio",
    "negative_likelihood_ratio": "neg_negative_likelihood_ratio",
}
_LOSS_ENDINGS = ("_loss", "_error", "_deviance", "negative_likelihood_ratio")
_SCORE_ENDINGS = ("_score", "_corrcoef", "positive_likelihood_ratio")


@dataclass(frozen=True)
class Request:
    """What a scorer computes.

    It calls `function` with `keywords` on the output of the first of `methods` that a classifier
    has, and multiplies the result by `sign`.
    """

    function: Callable[..., float]
    sign: int
    keywords: Mapping[str, object]
    methods: tuple[str, ...]
    classes: Labels
    name: str | None

    @property
    def computes(self) -> str:
        """The function's name if it is one of scikit-learn's metrics, and otherwise empty."""
        name = getattr(self.function, "__name__", "")
        if name in _LIKELIHOOD_RATIOS:
            theirs = metric_function(metrics.get_scorer(_LIKELIHOOD_RATIOS[name]))
        else:
            theirs = unwrapped(getattr(metrics, name, None))
        return name if self.function is theirs else ""

    def require_right_sign(self) -> None:
        if self.sign == 1 and self.computes.endswith(_LOSS_ENDINGS):
            raise ValueError(
                f"{self._subject} would pick the worst candidate, since {self.computes} is a loss. "
                "Pass greater_is_better=False to make_scorer."
            )
        if self.sign == -1 and self.computes.endswith(_SCORE_ENDINGS):
            raise ValueError(
                f"{self._subject} would pick the worst candidate, since a higher {self.computes} "
                "is better. Remove greater_is_better=False from make_scorer."
            )

    def has_only(self, *handled: str, **defaults: bool | None) -> bool:
        """Whether each keyword is among `handled`, or has the value given in `defaults`."""
        for keyword, value in self.keywords.items():
            if keyword in handled:
                continue
            if keyword not in defaults or value is not defaults[keyword]:
                return False
        return True

    def listed_positions(self) -> tuple[int, ...]:
        """Where the keyword `labels` has its entries among the classes; empty if one is not."""
        positions = class_codes(np.ravel(np.asarray(self.keywords["labels"])), self.classes)
        if np.any(positions == len(self.classes)):
            return ()
        return tuple(positions.tolist())

    def has_all_labels(self) -> bool:
        """Whether the keyword `labels`, if given, lists exactly the classes."""
        if self.keywords.get("labels") is None:
            return True
        return self.listed_positions() == tuple(range(len(self.classes)))

    def title(self, usual: str) -> str:
        """The user's own name for the scorer, if it has one."""
        if self.name is None or self.name in metrics.get_scorer_names():
            return usual
        return self.name

    def words(self, kind: str, title: str) -> dict[str, Any]:
        """The fields that every metric takes from its scorer."""
        name = self.name or kind
        return {"name": name, "kind": kind, "title": self.title(title), "methods": self.methods}

    def positive_position(self) -> int:
        label = self.keywords.get("pos_label", 1)
        classes = self.classes.tolist()
        if label not in classes:
            response = "" if self.methods == ("predict",) else f", response_method={self.methods}"
            raise ValueError(
                f"{self._subject} has pos_label={label!r}, which is not one of the classes "
                f"{classes[:10]}. Name the class with make_scorer({self.function.__name__}, "
                f"pos_label=...{response})."
            )
        return classes.index(label)

    def require_two_classes(self, alternative: str) -> None:
        if len(self.classes) > 2:
            raise ValueError(
                f"{self._subject} is for two classes, but there are {len(self.classes)}. Use "
                f"{alternative}."
            )

    def require_scores(self) -> None:
        if self.methods[0] == "predict":
            raise ValueError(
                f"{self._subject} needs scores, but it asks for predicted labels. Pass "
                "response_method='predict_proba' to make_scorer."
            )

    @property
    def _subject(self) -> str:
        return f"The scorer {self.name or self.function.__name__!r}"
