"""What a fitted candidate scores on some rows, and what the metrics observe of each row."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Real

import numpy as np

from .._inputs.folds import Fold
from .._inputs.rows import Rows, private_copy
from .._labels import Labels, check_same_kind
from .._metrics import Holdout, LossOutOfRange, Metric
from ..bounds.arguments import Floats, Positions
from .failures import Failure
from .recipe import Fitted
from .responses import NoShortcut, Responses, StandIn, known_classes
from .scorers import ONLY_COLUMN, Scorer

type Scores = dict[str, float]  # by column of cv_results_
type Observations = dict[str, np.ndarray]  # by the scorer's name, and MISTAKES

MISTAKES = ""


@dataclass(frozen=True)
class Report:
    """What scoring found out about a candidate on a fold. `score` is the picking scorer's.

    A candidate whose `failure` came from a scorer may still have `observations`.
    """

    score: float = np.nan
    scores: Scores = field(default_factory=dict)
    train_scores: Scores = field(default_factory=dict)
    block_scores: dict[str, Floats] = field(default_factory=dict)
    observations: Observations = field(default_factory=dict)
    failure: Failure | None = None


@dataclass(frozen=True, eq=False)
class Scoring:
    """The scorers of a search, with the one that picks first.

    `refit` names the picking score among those of a callable that returns a dict. With
    `on_training`, the training rows are scored too. Unless `is_strict`, a scorer that does not
    pick may fail without failing the candidate.
    """

    scorers: tuple[Scorer, ...]
    classes: Labels
    refit: str | None = None
    on_training: bool = False
    is_strict: bool = False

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

    def report(self, responses: Responses, fold: Fold, fitted: Fitted | None = None) -> Report:
        """`fitted` is the whole candidate, and `fold` holds its raw rows, if `needs_model`."""
        observations: Observations = {}
        try:
            if fold.is_certified:
                self._observe(responses, fold.validation, observations)
            scores = self.scores(responses, fold.validation, fitted)
            train_scores = {}
            if self.on_training and fitted is not None:
                train_scores = self.scores(responses_of(fitted, fold.train), fold.train, fitted)
            block_scores = self._block_scores(responses, fold, fitted, scores)
            score = scores[self.picking_column(scores)]
        except NoShortcut:
            raise
        except Exception as error:
            return Report(observations=observations, failure=Failure.of(error))
        return Report(score, scores, train_scores, block_scores, observations)

    def observations(self, responses: Responses, rows: Rows) -> Observations:
        observations: Observations = {}
        self._observe(responses, rows, observations)
        return observations

    def scores(self, responses: Responses, rows: Rows, fitted: Fitted | None) -> Scores:
        scores = self._score(self.scorers[0], responses, rows, fitted)
        for scorer in self.scorers[1:]:
            try:
                scores |= self._score(scorer, responses, rows, fitted)
            except NoShortcut, LossOutOfRange:
                raise
            except Exception as error:
                if self.is_strict:
                    raise
                message = f"The scorer {scorer.name} failed, and scores error_score: {error!r}"
                warnings.warn(message, UserWarning, stacklevel=1)
        return scores

    def _observe(self, responses: Responses, rows: Rows, found: Observations) -> None:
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
                except Exception:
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
        self, responses: Responses, fold: Fold, fitted: Fitted | None, scores: Scores
    ) -> dict[str, Floats]:
        """NaN where a block cannot be scored, as when it lacks a class."""
        if not fold.blocks:
            return {}
        found = {column: np.full(len(fold.blocks), np.nan) for column in scores}
        for scorer in self.scorers:
            if scorer.metric is not None and scorer.column in found:
                found[scorer.column] = self._by_metric(scorer, scorer.metric, responses, fold)
                continue
            for position, block in enumerate(fold.blocks):
                try:
                    block_scores = self._score(scorer, responses, fold.validation, fitted, block)
                except Exception:
                    continue
                for column in block_scores.keys() & found.keys():
                    found[column][position] = block_scores[column]
        return found

    def _by_metric(
        self, scorer: Scorer, metric: Metric, responses: Responses, fold: Fold
    ) -> Floats:
        """The scorer itself takes thirty times as long on a block, most of it to check input."""
        observed = self._observe_one(metric, responses, fold.validation)
        weights, _ = scorer.weights(fold)
        holdout = Holdout(fold.validation.labels, self.classes, weights=weights)
        scores = [metric.score(observed[block], holdout.subset(block)) for block in fold.blocks]
        return np.array(scores)

    def _score(
        self,
        scorer: Scorer,
        responses: Responses,
        all_rows: Rows,
        fitted: Fitted | None,
        block: Positions | None = None,
    ) -> Scores:
        rows = all_rows if block is None else all_rows.subset(block)
        arguments = rows.arguments(scorer.route)
        weights = np.asarray(arguments["sample_weight"]) if "sample_weight" in arguments else None
        if weights is not None and not weights.any():
            raise ValueError(
                "sample_weight is zero on every validation row, in every class, so nothing can be "
                "scored. Drop the rows of weight zero."
            )
        if scorer.is_accuracy:  # accuracy_score takes longer to check its input than a small fit
            right = ~responses.mistakes(all_rows.labels, self.classes)
            right = right if block is None else right[block]
            return {scorer.column: float(np.average(right, weights=weights))}
        y = private_copy(rows.y)
        if scorer.needs_model and fitted is not None:
            result = scorer.function(fitted.model, fitted.inputs(rows), y, **arguments)
            return _as_scores(scorer, result)
        try:
            stand_in = StandIn(responses, all_rows.labels, block)
            return _as_scores(scorer, scorer.function(stand_in, None, y, **arguments))
        except AttributeError as error:  # name the user's model, not its stand-in
            error.args = (str(error).replace("StandIn", type(responses.like).__name__),)
            raise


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
