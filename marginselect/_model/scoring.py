"""What a fitted candidate scores on some rows, and what the metrics observe of each row."""

import math
import time
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real

import numpy as np

from .._inputs.folds import Fold
from .._inputs.rows import Rows, private_copy
from .._labels import Labels, check_same_kind
from .._metrics import LossOutOfRange, Metric
from .._scores import VectorScorer, vectorise
from ..bounds.arguments import Floats, Positions
from .absent_classes import allowing_absent_classes
from .outcome import Outcome
from .recipe import Fitted
from .responses import NoShortcut, Responses, StandIn, known_classes
from .scorers import ONLY_COLUMN, Scorer

type Scores = dict[str, float]  # by column of cv_results_

MISTAKES = ""


@dataclass(frozen=True, eq=False)
class Scoring:
    """The scorers of a search, with the one that picks first.

    `refit` names the picking score among those of a callable that returns a dict. With
    `on_training`, the training rows are scored too. Unless `is_strict`, a scorer that does not
    pick may fail without failing the candidate. If it `keeps_outputs`, outcomes hold those of
    the vectorised scorers on every fold.
    """

    scorers: tuple[Scorer, ...]
    classes: Labels
    refit: str | None = None
    on_training: bool = False
    is_strict: bool = False
    keeps_outputs: bool = False
    has_thresholds: bool = False  # some of which will flag no row, which is worth no warning

    @cached_property
    def vectors(self) -> dict[str, VectorScorer]:
        """By name, the scorers that have a vectorised form. It spares scikit-learn's checks of the
        input, which take longer than a small fit.
        """
        found = {}
        for scorer in self.scorers:
            vector = vectorise(scorer.function, self.classes)
            if vector is not None and scorer.route.keys() <= {"sample_weight"}:
                found[scorer.name] = vector
        return found

    @cached_property
    def needs_model(self) -> bool:
        """Whether validation outputs are not enough, so that no shortcut can serve."""
        return self.on_training or any(scorer.needs_model for scorer in self.scorers)

    def picking_column(self, columns: Collection[str]) -> str:
        if self.scorers[0].column in columns or not columns:
            return self.scorers[0].column
        if self.refit is None:
            return next(iter(columns))
        if self.refit not in columns:
            raise ValueError(f"refit={self.refit!r} must name one of the scores {list(columns)}.")
        return self.refit

    def outcome(
        self, index: int, responses: Responses, fold: Fold, fitted: Fitted | None
    ) -> Outcome:
        """`fitted` is the candidate's ordinary fit, and `fold` holds its raw rows."""
        start = time.perf_counter()
        observations: dict[str, np.ndarray] = {}
        try:
            if fold.is_observed:
                self._observe(responses, fold.validation, observations)
            outputs = {}
            is_count = all(scorer.is_accuracy for scorer in self.scorers)  # which needs no outputs
            if self.keeps_outputs or fold.blocks or not is_count:
                outputs = self.outputs(responses, fold.validation)
            scores = self.scores(responses, fold.validation, fitted, outputs)
            train_scores = {}
            if self.on_training and fitted is not None:
                train_scores = self.scores(responses_of(fitted, fold.train), fold.train, fitted)
            block_scores = self._block_scores(responses, fold, fitted, scores, outputs)
            score = scores[self.picking_column(scores)]
        except NoShortcut:
            raise
        except Exception as error:
            return replace(Outcome.of_error(index, fold.number, error), observations=observations)
        return Outcome(
            index,
            fold.number,
            "ok",
            score,
            scores,
            train_scores,
            block_scores,
            observations,
            outputs if self.keeps_outputs else {},
            score_time=time.perf_counter() - start,
            fitted=fitted if fold.keeps_model else None,
        )

    def observations(self, responses: Responses, rows: Rows) -> dict[str, np.ndarray]:
        observations: dict[str, np.ndarray] = {}
        self._observe(responses, rows, observations)
        return observations

    def outputs(self, responses: Responses, rows: Rows) -> dict[str, np.ndarray]:
        """What each vectorised scorer reads of each row. Any that fails is left to scikit-learn."""
        found: dict[str, np.ndarray] = {}
        known = known_classes(responses.like, self.classes)
        if not set(known.tolist()) <= set(self.classes.tolist()):  # as a frozen model may
            return found
        codes, labels = rows.codes(self.classes), None
        for name, vector in self.vectors.items():
            offered = [method for method in vector.methods if hasattr(responses.like, method)]
            output = labels if vector.reads == "labels" else None
            if output is None and offered:
                try:
                    response = responses.output(offered[0], self.classes)
                except NoShortcut:
                    raise
                except Exception:  # the scorer will meet it again, and fail alone
                    continue
                output = vector.reduce(offered[0], response, codes)
            if output is not None:
                found[name] = output
            if vector.reads == "labels":
                labels = output
        return found

    def scores(
        self,
        responses: Responses,
        rows: Rows,
        fitted: Fitted | None,
        outputs: Mapping[str, np.ndarray] = frozendict(),
    ) -> Scores:
        scores = self._score(self.scorers[0], responses, rows, fitted, outputs)
        for scorer in self.scorers[1:]:
            try:
                scores |= self._score(scorer, responses, rows, fitted, outputs)
            except NoShortcut, LossOutOfRange:
                raise
            except Exception as error:
                if self.is_strict:
                    raise
                message = f"The scorer {scorer.name} failed, and scores error_score: {error!r}"
                warnings.warn(message, UserWarning, stacklevel=1)
        return scores

    def _observe(self, responses: Responses, rows: Rows, found: dict[str, np.ndarray]) -> None:
        known = known_classes(responses.like, self.classes)
        if known.tolist() != self.classes.tolist():  # a frozen model may spell them otherwise
            check_same_kind(known, "The candidate's classes_", self.classes, "y")
        found[MISTAKES] = responses.mistakes(rows.labels, self.classes)
        for scorer in self.scorers:
            if scorer.is_accuracy:
                found[scorer.name] = found[MISTAKES]
            elif scorer.metric is not None:
                try:
                    found[scorer.name] = self._observe_one(scorer.metric, responses, rows)
                except NoShortcut, LossOutOfRange:
                    raise
                except Exception:  # it then gets no bound, and meets no requirement
                    if scorer is self.scorers[0]:
                        raise

    def _observe_one(self, metric: Metric, responses: Responses, rows: Rows) -> np.ndarray:
        offered = [method for method in metric.methods if hasattr(responses.like, method)]
        if not offered:
            raise AttributeError(
                f"{metric.name} needs {' or '.join(metric.methods)}, which "
                f"{type(responses.like).__name__} does not have."
            )
        output = responses.output(offered[0], self.classes)
        if len(output) != len(rows):
            raise ValueError(f"{offered[0]} gave shape {output.shape} for {len(rows)} rows.")
        return metric.observe(offered[0], output, rows.labels, self.classes)

    def _block_scores(
        self,
        responses: Responses,
        fold: Fold,
        fitted: Fitted | None,
        scores: Scores,
        outputs: Mapping[str, np.ndarray],
    ) -> dict[str, Floats]:
        """NaN where a block cannot be scored, as when it lacks a class."""
        if not fold.blocks:
            return {}
        found = {column: np.full(len(fold.blocks), np.nan) for column in scores}
        for scorer in self.scorers:
            if scorer.name in outputs and scorer.column in found:
                rows = np.concatenate(fold.blocks)
                blocks = np.repeat(range(len(fold.blocks)), list(map(len, fold.blocks)))
                weights = _weights(scorer, fold.validation)
                found[scorer.column] = self.vectors[scorer.name].scores(
                    fold.validation.codes(self.classes)[rows],
                    outputs[scorer.name][rows],
                    None if weights is None else weights[rows],
                    blocks,
                    counts=np.eye(len(fold.blocks)),
                )
                continue
            for position, block in enumerate(fold.blocks):
                with suppress(Exception):  # NaN is no evidence against a candidate
                    block_scores = self._score(
                        scorer, responses, fold.validation, fitted, {}, block
                    )
                    for column in block_scores.keys() & found.keys():
                        found[column][position] = block_scores[column]
        return found

    def _score(
        self,
        scorer: Scorer,
        responses: Responses,
        all_rows: Rows,
        fitted: Fitted | None,
        outputs: Mapping[str, np.ndarray],
        block: Positions | None = None,
    ) -> Scores:
        rows = all_rows if block is None else all_rows.subset(block)
        weights = _weights(scorer, rows)
        if weights is not None and not weights.any():
            raise ValueError(
                "sample_weight is zero on every validation row, in every class, so nothing can be "
                "scored. Drop the rows of weight zero."
            )
        if scorer.name in outputs:
            codes = rows.codes(self.classes)
            vector = self.vectors[scorer.name]
            score = vector.score(codes, outputs[scorer.name], weights)
            if math.isnan(score) and self.has_thresholds and vector.reads == "labels":
                score = vector.value(codes, outputs[scorer.name], weights)
            if not math.isnan(score):
                return {scorer.column: score}
        if scorer.is_accuracy and block is None:  # this also serves rows that lack a class
            right = ~responses.mistakes(rows.labels, self.classes)
            return {scorer.column: float(np.average(right, weights=weights))}
        arguments = rows.arguments(scorer.route)
        y = private_copy(rows.y)
        if scorer.needs_model and fitted is not None:
            result = scorer.function(fitted.model, fitted.inputs(rows), y, **arguments)
            return _as_scores(scorer, result)
        try:
            stand_in = StandIn(responses, all_rows.labels, block)
            function = allowing_absent_classes(scorer.function, rows.labels, stand_in.classes_)
            return _as_scores(scorer, function(stand_in, None, y, **arguments))
        except AttributeError as error:  # name the user's model, not its stand-in
            error.args = (str(error).replace("StandIn", type(responses.like).__name__),)
            raise


def _weights(scorer: Scorer, rows: Rows) -> Floats | None:
    weights = rows.arguments(scorer.route).get("sample_weight")
    return None if weights is None else np.asarray(weights)


def responses_of(fitted: Fitted, rows: Rows) -> Responses:
    return Responses(fitted.model, partial(fitted.inputs, rows))


def error_rate(fitted: Fitted, rows: Rows, classes: Labels) -> float:
    return float(responses_of(fitted, rows).mistakes(rows.labels, classes).mean())


def _as_scores(scorer: Scorer, result: object) -> Scores:
    if isinstance(result, Mapping) and scorer.column == ONLY_COLUMN:
        return {column: _as_number(value) for column, value in result.items()}
    return {scorer.column: _as_number(result)}


def _as_number(score: object) -> float:
    array = np.asarray(score)
    if not isinstance(score, Real) and (array.size != 1 or array.dtype.kind not in "biuf"):
        raise ValueError(f"scoring must return a number; got {score!r}.")
    return float(array.item())
