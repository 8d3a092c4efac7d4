"""What a worker does: carry out part of a plan on one fold, and report on each candidate."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from numpy.typing import ArrayLike

from .._inputs.estimators import Classifier, Estimator, Transformer
from .._inputs.folds import Fold
from .._model.recipe import fit_classifier
from .._model.responses import NoShortcut, Responses
from .._model.scoring import Scoring
from .._model.stages import Stage, Transform
from .._plan.rules import Rule, Shortcut, Workload
from .._plan.tree import Job, Member, Node, Prefix, is_outer, members_of
from .outcome import NOTHING_YET, Outcome, Standing, Status
from .threads import spare_cores


@dataclass(frozen=True, eq=False)
class Progress:
    """A fold on its way down the plan: its rows after the stages so far, and what those fitted.

    `raw` is the fold before any stage, kept only for scorers that take the whole model. The stages
    took `elapsed` seconds, of which `seconds` is one candidate's share.
    """

    fold: Fold
    raw: Fold | None = None
    steps: tuple[Estimator | None, ...] = ()
    seconds: float = 0.0
    elapsed: float = 0.0


@dataclass(frozen=True)
class Shared:
    """A prefix without the work behind it: its stage, and the candidates that share it."""

    stage: Stage
    indices: tuple[int, ...]

    @classmethod
    def of(cls, prefix: Prefix) -> Shared:
        return cls(prefix.stage, tuple(member.index for member in members_of([prefix])))


@dataclass
class Worker:
    """`threads` is how many cores it has. Only a model that beats `to_beat` is sent back."""

    scoring: Scoring
    threads: int = 1
    to_beat: Standing = NOTHING_YET

    def run_all(self, nodes: Sequence[Node], progress: Progress) -> Iterator[Outcome]:
        for node in nodes:
            if isinstance(node, Job):
                yield from self._run_job(node, progress)
            else:
                yield from self._run_behind(node, progress)

    def _run_behind(self, prefix: Prefix, progress: Progress) -> Iterator[Outcome]:
        below = self.open(Shared.of(prefix), progress)
        if isinstance(below, Progress):
            yield from self.run_all(prefix.children, below)
        else:
            yield from below

    def open(self, shared: Shared, progress: Progress) -> Progress | list[Outcome]:
        """The fold after this stage, or a failure for every candidate behind it."""
        fold, stage, indices = progress.fold, shared.stage, shared.indices
        start = time.perf_counter()
        try:
            step, train = stage.fit(fold.train)
            validation = fold.validation
            if isinstance(stage, Transform):
                validation = stage.apply(cast(Transformer, step), validation)
            elif train.is_kernel:
                validation = replace(validation, columns=train.columns)
        except Exception as error:
            failed = Outcome.of_error(-1, fold.number, error, "failed")
            failed = replace(failed, is_outer_failure=is_outer(stage))
            return [replace(failed, index=index) for index in indices]
        elapsed = time.perf_counter() - start
        return Progress(
            replace(fold, train=train, validation=validation),
            (progress.raw or fold) if self.scoring.needs_model else None,
            (*progress.steps, step),
            progress.seconds + elapsed / len(indices),
            progress.elapsed + elapsed,
        )

    def _run_job(self, job: Job, progress: Progress) -> Iterator[Outcome]:
        """Ordinary fits cover whatever the rule leaves, and explain any error."""
        served: dict[int, Outcome] = {}
        rule_error = None
        if job.rule is not None:
            rule_error = self._run_rule(job.rule, job.members, progress, served)
        for member in job.members:
            if member.index in served:
                yield served.pop(member.index)
            else:
                yield replace(self._fit_alone(member, progress), rule_error=rule_error)

    def _run_rule(
        self,
        rule: Rule,
        members: tuple[Member, ...],
        progress: Progress,
        served: dict[int, Outcome],
    ) -> str | None:
        """Add to `served` what the rule can give. Returns its error, if it broke."""
        train, route = progress.fold.train, members[0].recipe.route
        workload = Workload(
            train.features,
            cast(ArrayLike, train.y),
            progress.fold.validation.features,
            cast(ArrayLike | None, train.arguments(route).get("sample_weight")),
            partial(fit_classifier, train=train, route=route),
            self.threads,
        )
        classifiers = [cast(Classifier, member.recipe.classifier) for member in members]
        error_summary = None
        start = time.perf_counter()
        try:
            for position, shortcut in rule.fit(classifiers, workload):
                outcome = self._take_shortcut(members[position], shortcut, progress)
                if outcome is not None:
                    served[outcome.index] = replace(outcome, shortcut=rule.name)
        except Exception as error:
            error_summary = f"{rule.name}: {type(error).__name__}: {error}"
        fit_time = time.perf_counter() - start - sum(own.score_time for own in served.values())
        for index, outcome in served.items():
            served[index] = replace(outcome, fit_time=progress.seconds + fit_time / len(served))
        return error_summary

    def _take_shortcut(
        self, member: Member, shortcut: Shortcut, progress: Progress
    ) -> Outcome | None:
        model = shortcut.like if shortcut.is_ordinary else None
        features = progress.fold.validation.features if shortcut.is_ordinary else None
        responses = Responses(shortcut.like, features, shortcut.outputs)
        try:
            outcome = self._score(member, model, responses, progress)
        except NoShortcut:
            return None
        if outcome.report.failure is not None:
            raise outcome.report.failure.error
        return outcome

    def _fit_alone(self, member: Member, progress: Progress) -> Outcome:
        fold, recipe = progress.fold, member.recipe
        start = time.perf_counter()
        try:
            with spare_cores([recipe.classifier], self.threads):
                model = fit_classifier(recipe.classifier, fold.train, recipe.route)
        except Exception as error:
            outcome = Outcome.of_error(member.index, fold.number, error, "failed")
            return replace(outcome, fit_time=time.perf_counter() - start)
        fit_time = progress.seconds + time.perf_counter() - start
        responses = Responses(model, fold.validation.features)
        return replace(self._score(member, model, responses, progress), fit_time=fit_time)

    def _score(
        self, member: Member, model: Classifier | None, responses: Responses, progress: Progress
    ) -> Outcome:
        """`model` is the classifier's ordinary fit, if there is one."""
        start = time.perf_counter()
        fold = progress.raw or progress.fold
        fitted = None if model is None else member.recipe.assemble(progress.steps, model)
        report = self.scoring.report(responses, fold, fitted)
        status: Status = "ok" if report.failure is None else "failed"
        seconds = time.perf_counter() - start
        outcome = Outcome(member.index, fold.number, status, report, score_time=seconds)
        if status == "failed" or not fold.is_certified or outcome.standing < self.to_beat:
            return outcome
        self.to_beat = outcome.standing
        return replace(outcome, fitted=fitted)
