"""What every vectorised scorer does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .._labels import Labels
from ..bounds.arguments import Floats, Integers


@dataclass(frozen=True, eq=False)
class Weightings:
    """Each row of `counts` says how often each block counts; `blocks` gives each row's block."""

    weights: Floats | None
    blocks: Integers
    counts: Floats
    resolution: int | None = None

    def totals(self, keys: Integers, n_keys: int, values: np.ndarray | None = None) -> Floats:
        """For each weighting and key, the weight of the rows with that key, times any `values`."""
        return self.counts @ self.by_block(keys, n_keys, values)

    def by_block(self, keys: Integers, n_keys: int, values: np.ndarray | None = None) -> Floats:
        weights, n_blocks = self.weights, self.counts.shape[1]
        if values is not None:
            weights = values if weights is None else values * weights
        cells = keys if n_blocks == 1 else self.blocks.astype(np.intp, copy=False) * n_keys + keys
        table = np.bincount(cells, weights, n_blocks * n_keys).reshape(-1, n_keys)
        return table.astype(float, copy=False)

    def first(self) -> Weightings:
        """The first weighting alone, as a single block."""
        weights = self.counts[0][self.blocks] * (1 if self.weights is None else self.weights)
        return Weightings(weights, np.zeros_like(self.blocks), np.ones((1, 1)))

    def of_rows(self, rows: Integers) -> Weightings:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, weights=weights, blocks=self.blocks[rows])


@dataclass(frozen=True, eq=False)
class VectorScorer(ABC):
    """A scorer that works on class codes and on *outputs*: responses reduced to an entry a row.

    `options` are the metric function's keywords, defaults included. `positive` is the code of the
    positive class out of two.
    """

    kind: str
    sign: int
    methods: tuple[str, ...]
    classes: Labels
    positive: int
    options: dict[str, Any]
    reads: ClassVar[str] = "scores"
    is_ranking: ClassVar[bool] = False

    @property
    def value_range(self) -> tuple[float, float]:
        """The least and the most that the metric can be, before its sign."""
        return 0, 1

    @property
    def follows_threshold(self) -> bool:
        """Whether a model can gain much by predicting one class more often, with no more skill."""
        return False

    @property
    def has_lead(self) -> bool:
        """Whether a bootstrap's bound on the difference of two refits was measured to hold."""
        return False

    @property
    def ignores_class_shares(self) -> bool:
        """Whether no model gains on another by favouring the classes that a sample has most of."""
        return False

    @property
    def is_ratio(self) -> bool:
        return "likelihood ratio" in self.kind

    @property
    def is_higher_on_few_rows(self) -> bool:
        return self.kind == "average precision"

    def score_to_beat(self, codes: Integers, weights: Floats) -> float:
        """What always predicting the positive class scores, if weak models tend towards that."""
        return -np.inf

    def title(self, name: str) -> str:
        """The metric in words, with the scorer's `name` if its keywords say more."""
        words, average = self.kind, self.options.get("average")
        labels = self.options.get("labels")
        if average == "macro" and labels is not None and len(labels) == 1:
            return f"{words} for class {next(iter(labels))}"
        if average == "binary" or (self.is_ranking and self.positive == 0):
            words += f" for class {self.classes.tolist()[self.positive]}"
        elif average and (len(self.classes) > 2 or not self.is_ranking):
            words = f"{average}-averaged {words}"
        keywords = ("max_fpr", "adjusted", "weights", "beta", "loss", "k")
        is_unusual = labels is not None or any(
            np.any(self.options.get(keyword)) for keyword in keywords
        )
        is_paired = self.options.get("multi_class") == "ovo"
        return f"{words} ({name})" if is_unusual or is_paired else words

    @abstractmethod
    def is_valid(self) -> bool:
        """Whether the options are served, and scikit-learn takes them without a complaint."""

    def reduce(self, method: str, response: np.ndarray, codes: Integers) -> np.ndarray | None:
        """The outputs, or None for a response that scikit-learn must judge."""
        n_classes = len(self.classes)
        is_margin = n_classes == 2 and method == "decision_function"
        shape = (len(codes),) if is_margin else (len(codes), n_classes)
        if response.shape != shape or response.dtype.kind not in "fiu":
            return None
        if not np.isfinite(response).all():
            return None
        if is_margin:
            return response if self.positive == 1 else -1.0 * response
        return response[:, self.positive].copy() if n_classes == 2 else response

    def score(self, codes: Integers, outputs: np.ndarray, weights: Floats | None = None) -> float:
        """What the scorer returns, or NaN wherever it might warn, raise or round otherwise."""
        if weights is not None and (weights.dtype == np.float32 or not weights.min() >= 0):
            return np.nan
        if not np.bincount(codes, weights, len(self.classes)).all():
            return np.nan
        return self._score(codes, outputs, weights)

    def scores(
        self,
        codes: Integers,
        outputs: np.ndarray,
        weights: Floats | None,
        blocks: Integers,
        counts: Floats,
        resolution: int | None = None,
    ) -> Floats:
        """A score for each row of `counts`, which says how often each block of rows counts.

        NaN where the metric is undefined. With a `resolution`, a ranking is cut into that many
        levels at most, which is quicker. All scores are then shifted so that the first is exact.
        """
        draws = Weightings(weights, blocks, counts, resolution)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sign * self._values(codes, outputs, draws)

    def extreme_rows(self, outputs: np.ndarray) -> tuple[Integers, np.ndarray]:
        """Integers and outputs of rows among which are the worst and the best for this model."""
        codes = np.arange(len(self.classes))
        if outputs.ndim == 1:
            return codes.repeat(2), np.tile([outputs.min(), outputs.max()], len(codes))
        rows = np.concatenate([outputs.argmin(axis=0), outputs.argmax(axis=0)])
        return np.tile(codes, 2), outputs[rows]

    def value(self, codes: Integers, outputs: np.ndarray, weights: Floats | None) -> float:
        """The score of all rows as `scores` gives it, even where scikit-learn would warn."""
        one_block = np.zeros(len(codes), dtype=np.intp)
        return float(self.scores(codes, outputs, weights, one_block, np.ones((1, 1)))[0])

    def _score(self, codes: Integers, outputs: np.ndarray, weights: Floats | None) -> float:
        return self.value(codes, outputs, weights)

    def _lists_all_classes(self) -> bool:
        listed = self.options.get("labels")
        return listed is None or np.asarray(listed).tolist() == self.classes.tolist()

    @abstractmethod
    def _values(self, codes: Integers, outputs: np.ndarray, draws: Weightings) -> Floats: ...
